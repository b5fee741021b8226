/* A fatbin is a header and then entries, each a header of its own and the code for one architecture. */
#include "image/unpack.h"
#include "os/memory.h"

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
        return true;
    if (kind == KIND_PTX)
        return memchr(code.start, '\0', code.size) || fcu_image_damaged(image, whole, "an entry's PTX has no end");
    fcu_image_target as_in_the_entry;
    return !fcu_bytes_start_with(code, FCU_ELF_MAGIC) ||
           fcu_check_cubin(image, code, "a cubin in the fatbin", &as_in_the_entry);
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

static bool cubin_needs_link(fcu_bytes cubin)
{
    fcu_image image = {0};
    fcu_image_target target;
    return fcu_elf_is_relocatable(cubin) && fcu_check_cubin(&image, cubin, "the cubin", &target) && image.needs_link;
}

static bool unpack(fcu_unpacked *out, fcu_bytes packed, uint64_t flags)
{
    if (flags & FLAG_LZ4)
        fcu_unpack_lz4(out, packed);
    return !(flags & FLAG_ZSTD) || fcu_unpack_zstd(out, packed);
}

/* Most cubins are linked already, which their first bytes show. The driver refuses one that does not unpack. */
static bool packed_cubin_needs_link(fcu_bytes header, fcu_bytes code, bool *needs_link)
{
    enum { UNPACKED_SIZE_AT = 56, GREATEST_RATIO = 1 << 15 };
    fcu_bytes packed = fcu_bytes_part(code, 0, fcu_bytes_number(header, 16, 4));
    uint64_t flags = fcu_bytes_number(header, 40, 8);
    uint64_t size = fcu_bytes_contain(header, UNPACKED_SIZE_AT, 8) ? fcu_bytes_number(header, UNPACKED_SIZE_AT, 8) : 0;
    unsigned char start[FCU_ELF_TYPE_END];
    fcu_unpacked out = {start, sizeof start, 0};
    if (!size || size > FCU_IMAGE_SIZE_LIMIT || size > GREATEST_RATIO * packed.size)
        return true;
    if (!unpack(&out, packed, flags))
        return false;
    if (!fcu_elf_is_relocatable((fcu_bytes){start, out.length}))
        return true;
    out = (fcu_unpacked){fcu_malloc(size), size, 0};
    bool had_memory = out.start && unpack(&out, packed, flags);
    *needs_link = had_memory && cubin_needs_link((fcu_bytes){out.start, out.length});
    fcu_free(out.start);
    return had_memory;
}

bool fcu_fatbin_needs_link(fcu_bytes bytes, uint64_t families, bool *needs_link)
{
    *needs_link = false;
    uint64_t at = fcu_bytes_number(bytes, 6, 2);
    for (uint64_t end = at + fcu_bytes_number(bytes, 8, 8); at < end && !*needs_link;) {
        fcu_bytes header = fcu_bytes_part(bytes, at, fcu_bytes_number(bytes, at + 4, 4));
        fcu_bytes code = fcu_bytes_part(bytes, at + header.size, fcu_bytes_number(header, 8, 8));
        uint64_t family = fcu_bytes_number(header, 28, 4) / 10;
        at += header.size + code.size;
        if (fcu_bytes_number(header, 0, 2) != KIND_CUBIN || family >= 64 || !(families >> family & 1))
            continue;
        if (!(fcu_bytes_number(header, 40, 8) & FLAGS_COMPRESSED))
            *needs_link = cubin_needs_link(code);
        else if (!packed_cubin_needs_link(header, code, needs_link))
            return false;
    }
    return true;
}
