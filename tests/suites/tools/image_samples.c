#include "image_samples.h"

#include "harness.h"

static struct image blank(uint64_t size)
{
    return (struct image){host_memory(size), size};
}

static void put(unsigned char *at, unsigned width, uint64_t value)
{
    for (unsigned i = 0; i < width; i++)
        at[i] = (unsigned char)(value >> 8 * i);
}

static void put_image(unsigned char *at, struct image image)
{
    memcpy(at, image.bytes, image.size);
}

struct image text_image(const char *text)
{
    return (struct image){(unsigned char *)format_text("%s", text), strlen(text)};
}

const char *image_path(const char *name)
{
    return source_path(format_text("tests/images/%s", name));
}

struct image file_image(const char *name)
{
    return text_image(read_file(image_path(name), NULL));
}

struct image patched(struct image image, uint64_t offset, unsigned width, uint64_t value)
{
    struct image copy = blank(image.size);
    put_image(copy.bytes, image);
    put(copy.bytes + offset, width, value);
    return copy;
}

static struct image elf_around(struct image contents, unsigned machine)
{
    enum { NAMES = 64, CONTENTS = SAMPLE_SECTIONS + 5 * 64 };
    static const char names[] = "\0__nv_relfatbin";
    const struct {
        uint64_t name, type, offset, size, link;
    } sections[] = {{0, 0, 0, 0, 0},
                    {0, 3, NAMES, sizeof names, 0},
                    {0, 2, SAMPLE_SYMBOLS, 48, 1},
                    {0, 4, SAMPLE_RELOCATIONS, 24, 2},
                    {1, 1, CONTENTS, contents.size, 0}};
    struct image elf = blank(CONTENTS + contents.size);
    put_image(elf.bytes, text_image("\177ELF\2\1\1\101\10"));
    put(elf.bytes + 16, 2, 1);
    put(elf.bytes + 18, 2, machine);
    put(elf.bytes + 20, 4, 1);
    put(elf.bytes + 32, 8, SAMPLE_SEGMENTS);
    put(elf.bytes + 40, 8, SAMPLE_SECTIONS);
    const unsigned counts[] = {64, 56, 1, 64, LENGTH(sections), 1};
    for (size_t i = 0; i < LENGTH(counts); i++)
        put(elf.bytes + 52 + 2 * i, 2, counts[i]);
    memcpy(elf.bytes + NAMES, names, sizeof names);
    for (size_t i = 0; i < LENGTH(sections); i++) {
        unsigned char *entry = elf.bytes + SAMPLE_SECTIONS + 64 * i;
        put(entry, 4, sections[i].name);
        put(entry + 4, 4, sections[i].type);
        put(entry + 24, 8, sections[i].offset);
        put(entry + 32, 8, sections[i].size);
        put(entry + 40, 4, sections[i].link);
    }
    put_image(elf.bytes + CONTENTS, contents);
    return elf;
}

struct image hollow_cubin(void)
{
    return elf_around(blank(64), 190);
}

struct image object_around(struct image fatbin)
{
    return elf_around(fatbin, 62);
}

struct image fatbin_around(struct image code, unsigned kind, unsigned architecture)
{
    uint64_t padded_size = (code.size + (kind == FATBIN_PTX) + 7) / 8 * 8;
    /* As fatbinary writes it, a cubin's header has no room for options. */
    uint64_t start = kind == FATBIN_PTX ? FATBIN_CODE : FATBIN_ENTRY + 64;
    struct image fatbin = blank(start + padded_size);
    put(fatbin.bytes, 8, 0x00100001ba55ed50);
    put(fatbin.bytes + 8, 8, fatbin.size - FATBIN_ENTRY);
    unsigned char *entry = fatbin.bytes + FATBIN_ENTRY;
    put(entry, 4, 0x01010000 | kind);
    put(entry + 4, 4, start - FATBIN_ENTRY);
    put(entry + 8, 8, padded_size);
    if (kind == FATBIN_PTX) { /* where its options are described, and then where they are */
        put(entry + 20, 4, 64);
        put(entry + 64, 4, 72);
    }
    put(entry + 24, 4, kind == FATBIN_PTX ? 0x70000 : 0x10008); /* the code's version */
    put(entry + 28, 4, architecture);
    put(entry + 40, 8, 0x11); /* 64-bit, for Linux */
    put_image(fatbin.bytes + start, code);
    return fatbin;
}

struct image compressed_fatbin_around(struct image cubin, unsigned architecture)
{
    /* One run of literal bytes, whose length is 15 and then a sum of bytes. */
    uint64_t full_bytes = (cubin.size - 15) / 255;
    struct image packed = blank(2 + full_bytes + cubin.size);
    packed.bytes[0] = 0xf0;
    memset(packed.bytes + 1, 255, full_bytes);
    put(packed.bytes + 1 + full_bytes, 1, (cubin.size - 15) % 255);
    put_image(packed.bytes + 2 + full_bytes, cubin);
    struct image fatbin = fatbin_around(packed, FATBIN_CUBIN, architecture);
    put(fatbin.bytes + FATBIN_ENTRY + 16, 4, packed.size);
    put(fatbin.bytes + FATBIN_ENTRY + 40, 8, 0x2011);
    put(fatbin.bytes + FATBIN_UNPACKED_SIZE, 8, cubin.size);
    return fatbin;
}

struct image archive_around(struct image object)
{
    struct image header = text_image(format_text("!<arch>\n%-48s%-10u`\n", "member.o/", (unsigned)object.size));
    struct image archive = blank(header.size + object.size);
    put_image(archive.bytes, header);
    put_image(archive.bytes + header.size, object);
    return archive;
}

struct image built_image(const char *name)
{
    struct image image;
    image.bytes = (unsigned char *)read_file(build_path(format_text("sim/%s", name)), &image.size);
    if (!image.size)
        skip("needs the toolkit's compilers");
    return image;
}

struct image completed(uint64_t link)
{
    uint64_t size;
    assert_ok(fcuLinkComplete(link, NULL, 0, &size, NO_OPTIONS));
    struct image cubin = blank(size);
    assert_ok(fcuLinkComplete(link, IMAGE(cubin), &size, NO_OPTIONS));
    assert_ok(fcuLinkDestroy(link));
    return cubin;
}

unsigned gpu_architecture(void)
{
    int32_t major;
    int32_t minor;
    assert_ok(fcuDeviceGetAttribute(&major, FCU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    assert_ok(fcuDeviceGetAttribute(&minor, FCU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    return (unsigned)(major * 10 + minor);
}

uint32_t result_of(uint64_t function)
{
    uint64_t address = device_memory(sizeof(uint32_t));
    uint64_t stream = test_stream();
    uint32_t result = 0;
    assert_ok(fcuLaunchKernel(function, SHAPE_1D(1, 1), stream, ARGS(address)));
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuMemcpyDtoH(test_context(), &result, address, sizeof result));
    return result;
}

uint32_t result_in(uint64_t module, const char *kernel)
{
    uint64_t function;
    assert_ok(fcuModuleGetFunction(&function, module, kernel));
    return result_of(function);
}

uint32_t answer_of(struct image image)
{
    uint64_t module;
    assert_ok(fcuModuleLoadData(test_context(), &module, IMAGE(image)));
    /* The simulator runs no cubin, but reads its variables. */
    bool runs = on_gpu() || memcmp(image.bytes, "\177ELF", 4) != 0;
    uint64_t address;
    uint32_t answer = runs ? result_in(module, "read_answer") : 0;
    if (!runs) {
        assert_ok(fcuModuleGetGlobal(&address, NULL, module, "answer"));
        assert_ok(fcuMemcpyDtoH(test_context(), &answer, address, sizeof answer));
    }
    assert_ok(fcuModuleUnload(module));
    return answer;
}
