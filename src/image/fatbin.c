/* A fatbin is a header and then entries, each a header of its own and the code for one architecture. */
#include "image/unpack.h"
#include "os/memory.h"

#include <inttypes.h>

enum { HEADER_SIZE = 16, KNOWN_VERSION = 1, SMALLEST_ENTRY_HEADER = 48, OPTIONS_HEADER_SIZE = 8 };
enum { KIND_PTX = 1, KIND_CUBIN = 2 };
enum { FLAGS_COMPRESSED = 0xf000, FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000 };
enum { FLAG_ARCHITECTURE_SPECIFIC = 0x100000, FLAG_FAMILY_SPECIFIC = 0x200000 };

bool fcu_fatbin_is_readable(fcu_bytes bytes)
{
    return bytes.size < HEADER_SIZE || fcu_bytes_number(bytes, 4, 2) == KNOWN_VERSION;
}

/* Text in an entry's header is a 32-bit offset from the header's start, and a 32-bit size. */
static bool has_text_at(fcu_bytes entry, uint64_t field)
{
    return fcu_bytes_contain(entry, field, OPTIONS_HEADER_SIZE) &&
           fcu_bytes_contain(entry, fcu_bytes_number(entry, field, 4), fcu_bytes_number(entry, field + 4, 4));
}

static void note_target(fcu_image *image, fcu_bytes entry, bool is_ptx)
{
    uint64_t flags = fcu_bytes_number(entry, 40, 8);
    fcu_image_target target = {.architecture = (uint32_t)fcu_bytes_number(entry, 28, 4), .is_ptx = is_ptx};
    if (flags & (FLAG_ARCHITECTURE_SPECIFIC | FLAG_FAMILY_SPECIFIC))
        target.suffix = flags & FLAG_ARCHITECTURE_SPECIFIC ? 'a' : 'f';
    fcu_image_add_target(image, target);

    uint32_t minor = (uint32_t)fcu_bytes_number(entry, 24, 2);
    uint32_t major = (uint32_t)fcu_bytes_number(entry, 26, 2);
    if (is_ptx && (major > image->ptx_major || (major == image->ptx_major && minor > image->ptx_minor))) {
        image->ptx_major = major;
        image->ptx_minor = minor;
    }
}

static bool is_for_these_gpus(const fcu_image *image, fcu_bytes entry)
{
    uint64_t family = fcu_bytes_number(entry, 28, 4) / 10;
    return family < 64 && image->gpu_families >> family & 1;
}

/* The driver loads no other GPU's cubin, so that one's need of a link does no harm. */
static bool check_inner_cubin(fcu_image *image, fcu_bytes entry, fcu_bytes cubin)
{
    bool earlier_needs_link = image->needs_link;
    fcu_image_target as_in_the_entry;
    bool is_sound = !fcu_bytes_start_with(cubin, FCU_ELF_MAGIC) ||
                    fcu_check_cubin(image, cubin, "a cubin in the fatbin", &as_in_the_entry);
    if (!is_for_these_gpus(image, entry))
        image->needs_link = earlier_needs_link;
    return is_sound;
}

static bool unpack(fcu_unpacked *out, fcu_bytes packed, uint64_t flags)
{
    if (flags & FLAG_LZ4)
        fcu_unpack_lz4(out, packed);
    return !(flags & FLAG_ZSTD) || fcu_unpack_zstd(out, packed);
}

/* What does not unpack is left to the driver, which refuses it unless its method is a newer one. */
static bool check_packed_cubin(fcu_image *image, fcu_bytes entry, fcu_bytes packed)
{
    enum { UNPACKED_SIZE_AT = 56, GREATEST_RATIO = 1 << 15 };
    bool has_size = fcu_bytes_number(entry, 4, 4) >= UNPACKED_SIZE_AT + 8;
    uint64_t size = has_size ? fcu_bytes_number(entry, UNPACKED_SIZE_AT, 8) : 0;
    if (!size || size > GREATEST_RATIO * packed.size || !is_for_these_gpus(image, entry))
        return true;
    if (size > FCU_IMAGE_SIZE_LIMIT - image->unpacked_size)
        return fcu_image_refuse(image, "the image's cubins unpack to more than the limit of %" PRIu64 " bytes",
                                FCU_IMAGE_SIZE_LIMIT);
    image->unpacked_size += size;
    fcu_unpacked out = {fcu_malloc(size), size, 0};
    image->lacked_memory = !out.start || !unpack(&out, packed, fcu_bytes_number(entry, 40, 8));
    bool is_sound = image->lacked_memory
                        ? fcu_image_refuse(image, "the host has no memory to unpack a cubin (%" PRIu64 " bytes)", size)
                        : out.length < size || check_inner_cubin(image, entry, (fcu_bytes){out.start, size});
    fcu_free(out.start);
    return is_sound;
}

static bool check_entry(fcu_image *image, fcu_bytes entry, fcu_bytes code, const char *whole)
{
    uint64_t kind = fcu_bytes_number(entry, 0, 2);
    if (kind != KIND_PTX && kind != KIND_CUBIN)
        return true;
    /* A cubin may have no options. PTX always has them, if only empty ones. */
    uint64_t options = fcu_bytes_number(entry, 20, 4);
    if (!has_text_at(entry, 32) || ((options != 0 || kind == KIND_PTX) && !has_text_at(entry, options)))
        return fcu_image_damaged(image, whole, "an entry's name or options lie outside it");
    note_target(image, entry, kind == KIND_PTX);

    uint64_t compressed_size = fcu_bytes_number(entry, 16, 4);
    if (compressed_size > code.size)
        return fcu_image_damaged(image, whole, "an entry's compressed code is larger than the entry");
    if (compressed_size != 0 || fcu_bytes_number(entry, 40, 8) & FLAGS_COMPRESSED)
        return kind == KIND_PTX || check_packed_cubin(image, entry, fcu_bytes_part(code, 0, compressed_size));
    if (kind == KIND_PTX)
        return memchr(code.start, '\0', code.size) || fcu_image_damaged(image, whole, "an entry's PTX has no end");
    return check_inner_cubin(image, entry, code);
}

bool fcu_check_fatbin(fcu_image *image, fcu_bytes bytes, const char *whole, uint64_t *size)
{
    if (!fcu_image_require(image, bytes, whole, "its header", 0, HEADER_SIZE))
        return false;
    uint64_t at = fcu_bytes_number(bytes, 6, 2);
    uint64_t contents_size = fcu_bytes_number(bytes, 8, 8);
    if (at < HEADER_SIZE)
        return fcu_image_damaged(image, whole, "its header has the wrong size");
    if (!fcu_image_require(image, bytes, whole, "its code", at, contents_size))
        return false;
    bytes.size = *size = at + contents_size;

    while (at < bytes.size) {
        if (!fcu_image_require(image, bytes, whole, "an entry's header", at, SMALLEST_ENTRY_HEADER))
            return false;
        uint64_t header_size = fcu_bytes_number(bytes, at + 4, 4);
        uint64_t code_size = fcu_bytes_number(bytes, at + 8, 8);
        if (header_size < SMALLEST_ENTRY_HEADER)
            return fcu_image_damaged(image, whole, "an entry's header has the wrong size");
        if (!fcu_image_require(image, bytes, whole, "an entry's code", at + header_size, code_size) ||
            !check_entry(image, fcu_bytes_part(bytes, at, header_size + code_size),
                         fcu_bytes_part(bytes, at + header_size, code_size), whole))
            return false;
        at += header_size + code_size;
    }
    return true;
}
