#include "driver/headers.h"
#include "image/format.h"
#include "os/memory.h"
#include "os/padded.h"

#include <inttypes.h>

#include <errno.h>

enum { DRIVER_ALIGNMENT = 8 };

const char *fcu_image_format_name(fcu_image_format format)
{
    static const char *const names[] = {
        [FCU_IMAGE_UNKNOWN] = "of an unknown format",
        [FCU_IMAGE_PTX] = "PTX",
        [FCU_IMAGE_CUBIN] = "a cubin",
        [FCU_IMAGE_FATBIN] = "a fatbin",
        [FCU_IMAGE_OBJECT] = "a host object",
        [FCU_IMAGE_ARCHIVE] = "an archive",
    };
    return names[format];
}

static int32_t use_copy(fcu_image *image, void *copy)
{
    image->data = image->copy = copy;
    if (copy)
        return CUDA_SUCCESS;
    fcu_image_refuse(image, "the host has no memory for a copy of the image (%zu bytes)", image->size);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static int32_t prepare_binary(fcu_image *image, fcu_bytes bytes, bool passed_checks)
{
    if (!passed_checks)
        return image->lacked_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_IMAGE;
    if ((uintptr_t)bytes.start % DRIVER_ALIGNMENT == 0)
        return CUDA_SUCCESS;
    void *copy = fcu_malloc(image->size);
    return use_copy(image, copy ? memcpy(copy, bytes.start, image->size) : NULL);
}

/* Only the driver can judge a format that flatcu doesn't know. If the image was cut short, the driver looks for the
   rest, so zeros follow it as far as any image may reach. They take address space and no memory. */
static int32_t prepare_unknown(fcu_image *image, fcu_bytes bytes)
{
    image->format = FCU_IMAGE_UNKNOWN;
    return use_copy(image, fcu_padded_copy(bytes.start, image->size, FCU_IMAGE_SIZE_LIMIT + 1));
}

static bool looks_binary(const fcu_decoded_text *decoded)
{
    enum { SAMPLE_SIZE = 256, DELETE = 0x7f };
    for (size_t i = 0; i < decoded->length && i < SAMPLE_SIZE; i++) {
        unsigned char byte = (unsigned char)decoded->text[i];
        if (byte == DELETE || (byte < ' ' && (byte < '\t' || byte > '\r')))
            return true;
    }
    return decoded->stopped_at_nul;
}

static int32_t prepare_text(fcu_image *image, fcu_bytes bytes)
{
    fcu_decoded_text decoded;
    errno = 0;
    if (!fcu_decode_text(&decoded, bytes.start, image->size)) {
        if (errno != EINVAL)
            return use_copy(image, NULL);
        fcu_image_refuse(image, "this system's iconv lacks the text's encoding, so save it as UTF-8");
        return CUDA_ERROR_INVALID_IMAGE;
    }
    bool is_ptx = fcu_ptx_read_header(image, decoded.text) ||
                  (decoded.stopped_at_nul && strncmp(decoded.text, "//", 2) == 0); /* in the opening comment */
    if (is_ptx && !decoded.stopped_at_nul) {
        fcu_ptx_clean(&decoded);
        image->format = FCU_IMAGE_PTX;
        image->size = decoded.length + 1;
        return use_copy(image, decoded.text);
    }
    bool is_unknown = !is_ptx && looks_binary(&decoded);
    if (is_ptx)
        fcu_image_refuse(image,
                         "the PTX goes on after a NUL that follows %zu bytes of text, and the driver would ignore the "
                         "rest. Pass the size of the text alone",
                         decoded.length);
    else if (!is_unknown)
        fcu_ptx_refuse_other_text(image, decoded.text);
    fcu_free(decoded.text);
    return is_unknown ? prepare_unknown(image, bytes) : CUDA_ERROR_INVALID_IMAGE;
}

/* Also when the image ends inside the magic number. */
static bool has_magic(fcu_bytes bytes, const char *magic)
{
    return memcmp(bytes.start, magic, bytes.size < strlen(magic) ? bytes.size : strlen(magic)) == 0;
}

static bool check_cubin(fcu_image *image, fcu_bytes bytes)
{
    fcu_image_target target;
    if (!fcu_check_cubin(image, bytes, "the cubin", &target))
        return false;
    fcu_image_add_target(image, target);
    return true;
}

static int32_t prepare_by_format(fcu_image *image, fcu_bytes bytes)
{
    if (has_magic(bytes, FCU_ELF_MAGIC) && fcu_elf_is_cubin(bytes)) {
        image->format = FCU_IMAGE_CUBIN;
        return prepare_binary(image, bytes, check_cubin(image, bytes));
    }
    if (has_magic(bytes, FCU_ELF_MAGIC)) {
        image->format = FCU_IMAGE_OBJECT;
        return prepare_binary(image, bytes, fcu_check_object(image, bytes, "the object"));
    }
    if (has_magic(bytes, FCU_FATBIN_MAGIC)) {
        if (!fcu_fatbin_is_readable(bytes))
            return prepare_unknown(image, bytes);
        uint64_t size = 0;
        image->format = FCU_IMAGE_FATBIN;
        return prepare_binary(image, bytes, fcu_check_fatbin(image, bytes, "the fatbin", &size));
    }
    if (has_magic(bytes, FCU_ARCHIVE_MAGIC)) {
        image->format = FCU_IMAGE_ARCHIVE;
        return prepare_binary(image, bytes, fcu_check_archive(image, bytes));
    }
    /* The runtime's wrapper of a fatbin, and the fatbin of toolkits before 4.0. The driver follows their pointers. */
    if (fcu_bytes_start_with(bytes, "\xb1\x43\x62\x46") || fcu_bytes_start_with(bytes, "\x01\x5a\xe5\x1e")) {
        fcu_image_refuse(image, "the image is a fatbin's wrapper, which holds addresses that cannot be checked. Pass "
                                "the fatbin that it points at, and that fatbin's size");
        return CUDA_ERROR_INVALID_IMAGE;
    }
    return prepare_text(image, bytes);
}

int32_t fcu_image_prepare(fcu_image *image, const void *bytes, uint64_t size, uint64_t gpu_families)
{
    *image = (fcu_image){.data = bytes, .size = (size_t)size, .gpu_families = gpu_families};
    if (size == 0) {
        fcu_image_refuse(image, "the image is empty (0 bytes). Check the step that made it, and pass its size");
        return CUDA_ERROR_INVALID_IMAGE;
    }
    if (!bytes) {
        fcu_image_refuse(image, "the image's address is NULL");
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (size > FCU_IMAGE_SIZE_LIMIT) {
        fcu_image_refuse(image, "the image's size, %" PRIu64 ", is over the limit of %" PRIu64 " bytes", size,
                         FCU_IMAGE_SIZE_LIMIT);
        return CUDA_ERROR_INVALID_VALUE;
    }
    return prepare_by_format(image, (fcu_bytes){bytes, size});
}

void fcu_image_release(fcu_image *image)
{
    if (image->format == FCU_IMAGE_UNKNOWN)
        fcu_padded_free(image->copy, FCU_IMAGE_SIZE_LIMIT + 1);
    else
        fcu_free(image->copy);
    image->data = image->copy = NULL;
}
