/* Code images. The driver takes an address alone and trusts what it finds there, so flatcu checks first. */
#ifndef FCU_IMAGE_IMAGE_H
#define FCU_IMAGE_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FCU_IMAGE_SIZE_LIMIT (UINT64_C(1) << 31)

typedef enum {
    FCU_IMAGE_UNKNOWN, /* binary, and maybe of a format that is newer than flatcu */
    FCU_IMAGE_PTX,
    FCU_IMAGE_CUBIN,
    FCU_IMAGE_FATBIN,
    FCU_IMAGE_OBJECT,
    FCU_IMAGE_ARCHIVE,
} fcu_image_format;

typedef struct {
    uint32_t architecture; /* 90 for sm_90 */
    char suffix;           /* 'a' for sm_90a, or 0 */
    bool is_ptx;
} fcu_image_target;

enum { FCU_IMAGE_MAX_TARGETS = 24 };

typedef struct {
    fcu_image_format format;
    const void *data; /* for the driver: the caller's bytes where they will do, else `copy` */
    size_t size;      /* with PTX's final NUL */
    void *copy;
    uint32_t ptx_major, ptx_minor; /* the newest version of PTX inside, or 0 */
    fcu_image_target targets[FCU_IMAGE_MAX_TARGETS];
    size_t target_count;
    uint64_t gpu_families;
    uint64_t unpacked_size; /* of its compressed cubins for those GPUs */
    bool lacked_memory;
    bool needs_link;   /* a cubin's variable points at a function that it lacks, on which the driver crashes */
    char problem[320]; /* why it was refused */
} fcu_image;

/* Returns 0, or the status to fail with, and then `problem` is set and there is nothing to release.
   Reads no byte outside the `size` at `bytes`, which need no alignment, and takes time in proportion to `size` and to
   what it unpacks. That is the cubins for `gpu_families`, whose bit 9 stands for sm_90 to sm_99. */
int32_t fcu_image_prepare(fcu_image *image, const void *bytes, uint64_t size, uint64_t gpu_families);
void fcu_image_release(fcu_image *image);

/* "a cubin" */
const char *fcu_image_format_name(fcu_image_format format);

#endif
