/* What the checks of each image format share. A check returns false after it has set the image's problem. */
#ifndef FCU_IMAGE_FORMAT_H
#define FCU_IMAGE_FORMAT_H

#include "image/image.h"
#include "marshal/encoding.h"
#include "os/compiler.h"

#include <string.h>

#define FCU_ELF_MAGIC "\177ELF"
#define FCU_FATBIN_MAGIC "\x50\xed\x55\xba"
#define FCU_ARCHIVE_MAGIC "!<arch>\n"

typedef struct {
    const unsigned char *start;
    uint64_t size;
} fcu_bytes;

static inline bool fcu_bytes_contain(fcu_bytes bytes, uint64_t offset, uint64_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset;
}

static inline fcu_bytes fcu_bytes_part(fcu_bytes bytes, uint64_t offset, uint64_t size)
{
    return (fcu_bytes){bytes.start + offset, size};
}

static inline fcu_bytes fcu_bytes_from(fcu_bytes bytes, uint64_t offset)
{
    return fcu_bytes_part(bytes, offset, bytes.size - offset);
}

static inline bool fcu_bytes_start_with(fcu_bytes bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

/* The little-endian number of `width` bytes at `offset`, which the caller has found to be in bounds. */
static inline uint64_t fcu_bytes_number(fcu_bytes bytes, uint64_t offset, unsigned width)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < width; i++)
        number |= (uint64_t)bytes.start[offset + i] << 8 * i;
    return number;
}

bool fcu_image_refuse(fcu_image *image, const char *format, ...) FCU_PRINTF(2, 3);

/* `whole` names the bytes in messages: "the cubin". */
bool fcu_image_damaged(fcu_image *image, const char *whole, const char *fault);
bool fcu_image_require(fcu_image *image, fcu_bytes bytes, const char *whole, const char *part, uint64_t offset,
                       uint64_t size);

void fcu_image_add_target(fcu_image *image, fcu_image_target target);

bool fcu_elf_is_cubin(fcu_bytes bytes);
bool fcu_check_cubin(fcu_image *image, fcu_bytes bytes, const char *whole, fcu_image_target *target);
bool fcu_check_object(fcu_image *image, fcu_bytes bytes, const char *whole);
bool fcu_check_archive(fcu_image *image, fcu_bytes bytes);

/* False for a version whose layout flatcu doesn't know. */
bool fcu_fatbin_is_readable(fcu_bytes bytes);
/* `size` gets the fatbin's own size, since more bytes may follow it. */
bool fcu_check_fatbin(fcu_image *image, fcu_bytes bytes, const char *whole, uint64_t *size);

/* Reads the version and the target. False, with no problem set, when the text does not start as PTX must. */
bool fcu_ptx_read_header(fcu_image *image, const char *text);
/* Makes comments and quoted names ASCII, in place, and keeps every line's number. */
void fcu_ptx_clean(fcu_decoded_text *ptx);
/* Says what the text is instead of PTX. */
void fcu_ptx_refuse_other_text(fcu_image *image, const char *text);

#endif
