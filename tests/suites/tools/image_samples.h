/* Small images of each format, built in memory. They last until the test ends. */
#ifndef SUITES_IMAGE_SAMPLES_H
#define SUITES_IMAGE_SAMPLES_H

#include <stdint.h>

struct image {
    unsigned char *bytes;
    uint64_t size;
};

/* As two parameters of a call. */
#define IMAGE(image) (image).bytes, (image).size

/* Where the parts of a sample ELF file start. Its sections are: none, names, symbols, relocations, contents. */
enum { SAMPLE_SYMBOLS = 128, SAMPLE_RELOCATIONS = 176, SAMPLE_SEGMENTS = 200, SAMPLE_SECTIONS = 256 };
enum { FATBIN_PTX = 1, FATBIN_CUBIN = 2, FATBIN_ENTRY = 16, FATBIN_UNPACKED_SIZE = 72, FATBIN_CODE = 96 };

/* Without its NUL. */
struct image text_image(const char *text);
/* A file of tests/images. */
const char *image_path(const char *name);
struct image file_image(const char *name);
/* A copy with a little-endian number written over `width` bytes. */
struct image patched(struct image image, uint64_t offset, unsigned width, uint64_t value);

/* Well formed, but with too little in them for a real driver. */
struct image hollow_cubin(void);
struct image object_around(struct image fatbin);

/* These three do for a real driver when their contents do. */
struct image fatbin_around(struct image code, unsigned kind, unsigned architecture);
struct image archive_around(struct image object);
/* The cubin is in LZ4's format, though no smaller for that. */
struct image compressed_fatbin_around(struct image cubin, unsigned architecture);

/* The test kernels from the toolkit's compilers: "kernels.sm_80.cubin". Skips the test where there are none. */
struct image built_image(const char *name);
/* Completes and destroys the link. */
struct image completed(uint64_t link);

unsigned gpu_architecture(void);

/* Runs a kernel whose one parameter is the address of its result. */
uint32_t result_of(uint64_t function);
uint32_t result_in(uint64_t module, const char *kernel);
/* Loads the image, and runs its read_answer. */
uint32_t answer_of(struct image image);

#endif
