/* Cubins, fatbins, objects and archives: whole, cut short and damaged. */
#include "harness.h"
#include "image_samples.h"
#include "sim/sim.h"

#include <stdlib.h>

static int32_t load(struct image image)
{
    uint64_t module;
    return fcuModuleLoadData(test_context(), &module, IMAGE(image));
}

/* Each in memory of exactly its size, so that a sanitizer sees a read past the end. */
static void assert_cuts_are_refused(struct image image, uint64_t from, uint64_t step, const char *words)
{
    for (uint64_t size = from; size < image.size; size += step) {
        struct image cut = {memcpy(malloc(size), image.bytes, size), size};
        int32_t status = load(cut);
        free(cut.bytes);
        assert_fails(FCU_ERROR_INVALID_IMAGE, status, words);
    }
    assert_fails(FCU_ERROR_INVALID_IMAGE, load((struct image){image.bytes, image.size - 1}), words);
}

static struct image cubin_for_this_gpu(void)
{
    unsigned family = gpu_architecture() / 10;
    if (family != 8 && family != 9)
        skip("the test kernels have cubins for sm_80 and sm_90 only");
    return built_image(format_text("kernels.sm_%u0.cubin", family));
}

TEST(cubins_and_fatbins_load_at_any_address)
{
    const struct image images[] = {cubin_for_this_gpu(), built_image("kernels.fatbin")};
    for (size_t i = 0; i < LENGTH(images); i++) {
        unsigned char *room = host_memory(images[i].size + 1);
        ck_assert_uint_eq(answer_of(images[i]), 42);
        ck_assert_uint_eq(answer_of((struct image){memcpy(room + 1, IMAGE(images[i])), images[i].size}), 42);
        ck_assert_uint_eq(answer_of((struct image){memcpy(room, IMAGE(images[i])), images[i].size + 1}), 42);
    }
}

TEST(a_fatbin_of_ptx_loads)
{
    uint64_t module;
    struct image fatbin = fatbin_around(file_image("symbols.ptx"), FATBIN_PTX, 52);
    assert_ok(fcuModuleLoadFatBinary(test_context(), &module, IMAGE(fatbin)));
    ck_assert_uint_eq(result_in(module, "read_answer"), 42);
    assert_ok(fcuModuleUnload(module));
}

TEST(every_cut_of_every_format_is_refused, .once = true)
{
    struct image fatbin = fatbin_around(hollow_cubin(), FATBIN_CUBIN, 90);
    assert_cuts_are_refused(hollow_cubin(), 1, 1, "the cubin is cut short");
    assert_cuts_are_refused(fatbin, 1, 1, "the fatbin is cut short");
    assert_cuts_are_refused(object_around(fatbin), 20, 1, "the object is cut short");
    assert_cuts_are_refused(archive_around(object_around(fatbin)), 9, 1, "the archive is cut short");
}

TEST(cuts_of_the_compilers_output_are_refused, .once = true)
{
    assert_cuts_are_refused(built_image("kernels.sm_90.cubin"), 1, 61, "the cubin is cut short");
    assert_cuts_are_refused(built_image("kernels.fatbin"), 1, 251, "the fatbin is cut short");
}

TEST(a_cut_inside_a_whole_container_is_found, .once = true)
{
    struct image cubin = hollow_cubin();
    struct image fatbin = fatbin_around(cubin, FATBIN_CUBIN, 90);
    struct image object = object_around(fatbin);
    cubin.size -= 8;
    fatbin.size -= 8;
    object.size -= 8;
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(fatbin_around(cubin, FATBIN_CUBIN, 90)), "a cubin in the fatbin is cut");
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(object_around(fatbin)), "a fatbin in the object is cut");
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(archive_around(object)), "an object in the archive is cut");
}

TEST(an_archive_cut_between_members_is_found, .once = true)
{
    /* An index of one symbol, in a member at byte 4096. */
    struct image archive = archive_around(patched(text_image("12345678"), 0, 8, 0x0010000001000000));
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(patched(archive, 8, 2, '/' | ' ' << 8)), "cut short", "from byte 4096");
}

struct damage {
    uint64_t offset;
    unsigned width;
    uint64_t value;
    const char *words;
};

static void assert_each_is_refused(struct image image, const struct damage *damages, size_t count)
{
    for (const struct damage *each = damages; each < damages + count; each++)
        assert_fails(FCU_ERROR_INVALID_IMAGE, load(patched(image, each->offset, each->width, each->value)),
                     each->words);
}

TEST(a_cubins_tables_must_point_inside_it, .once = true)
{
    enum { CONTENTS = SAMPLE_SECTIONS + 4 * 64 };
    const struct damage damages[] = {
        {4, 1, 1, "not 64-bit"},
        {32, 8, UINT64_MAX - 8, "its segment table takes"},
        {40, 8, UINT64_MAX - 8, "its section table takes"},
        {54, 2, 8, "segment table have the wrong size"},
        {58, 2, 8, "no section table"},
        {60, 2, 0, "a section that isn't there"},
        {62, 2, 5, "a section that isn't there"},
        {SAMPLE_SEGMENTS + 32, 8, 1 << 20, "a segment takes"},
        {CONTENTS, 4, 1000, "a section's name"},
        {CONTENTS + 24, 8, UINT64_MAX, "a section takes"},
        {SAMPLE_SECTIONS + 2 * 64 + 40, 4, 5, "points at another"},
        {SAMPLE_SYMBOLS + 24, 4, 1000, "a symbol's name"},
        {SAMPLE_SYMBOLS + 30, 2, 5, "a symbol lies in a section"},
        {SAMPLE_RELOCATIONS + 12, 4, 2, "a relocation names"},
    };
    assert_each_is_refused(hollow_cubin(), damages, LENGTH(damages));
}

static uint64_t number_in(struct image image, uint64_t offset, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, image.bytes + offset, width);
    return number;
}

/* As the assemblers of CUDA 12.0 to 12.2 leave it. */
static struct image with_stray_links(struct image cubin, uint64_t link)
{
    enum { SYMBOL_TABLE = 2 };
    uint64_t sections = number_in(cubin, 40, 8), count = number_in(cubin, 60, 2), changed = 0;
    for (uint64_t at = sections; at < sections + 64 * count; at += 64) {
        if (number_in(cubin, sections + 64 * number_in(cubin, at + 40, 4) + 4, 4) == SYMBOL_TABLE) {
            cubin = patched(cubin, at + 40, 4, link);
            changed++;
        }
    }
    ck_assert_uint_gt(changed, 0);
    return cubin;
}

TEST(stray_links_to_the_symbol_table_are_harmless)
{
    struct image cubin = cubin_for_this_gpu();
    ck_assert_uint_eq(answer_of(with_stray_links(cubin, 1)), 42);
    ck_assert_uint_eq(answer_of(with_stray_links(cubin, number_in(cubin, 60, 2))), 42);
    unsigned other = gpu_architecture() / 10 == 8 ? 90 : 80;
    struct image foreign = with_stray_links(built_image(format_text("kernels.sm_%u.cubin", other)), 1);
    assert_fails(FCU_ERROR_NO_BINARY_FOR_GPU, load(fatbin_around(foreign, FATBIN_CUBIN, other)));
}

TEST(a_fatbins_entries_must_lie_inside_it, .once = true)
{
    const struct damage damages[] = {
        {6, 2, 0, "its header has the wrong size"},
        {8, 8, UINT64_MAX, "its code takes"},
        {FATBIN_ENTRY + 4, 4, 0, "an entry's header has the wrong size"},
        {FATBIN_ENTRY + 8, 8, UINT64_MAX - 79, "an entry's code takes"},
        {FATBIN_ENTRY + 16, 4, 9, "compressed code is larger"},
        {FATBIN_ENTRY + 20, 4, 0, "name or options"},
        {FATBIN_ENTRY + 20, 4, 1000, "name or options"},
        {FATBIN_ENTRY + 36, 4, 1000, "name or options"},
        {FATBIN_CODE + 7, 1, 'x', "PTX has no end"},
    };
    assert_each_is_refused(fatbin_around(text_image("1234567"), FATBIN_PTX, 52), damages, LENGTH(damages));
}

TEST(what_holds_code_but_cannot_be_loaded_is_named, .once = true)
{
    struct image object = object_around(fatbin_around(hollow_cubin(), FATBIN_CUBIN, 90));
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(object), "a host object", "fcuLinkCreate");
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(archive_around(object)), "an archive", "fcuLinkCreate");
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(patched(hollow_cubin(), 0, 8, 0x1466243b1)), "a fatbin's wrapper");
}

TEST(compressed_code_that_points_at_a_function_it_lacks_must_be_linked_first)
{
    enum { ARCHITECTURE_AT = FATBIN_ENTRY + 28, PACKED_SIZE_AT = FATBIN_ENTRY + 16 };
    uint64_t module, library;
    const char *names[] = {"unlinked.size.fatbin", "unlinked.speed.fatbin"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        struct image image = patched(built_image(names[i]), ARCHITECTURE_AT, 4, gpu_architecture());
        assert_fails(FCU_ERROR_INVALID_IMAGE, fcuModuleLoadData(test_context(), &module, IMAGE(image)), "Link it");
        if (driver_version() >= 12000)
            assert_fails(FCU_ERROR_INVALID_IMAGE, fcuLibraryLoadData(&library, IMAGE(image), NO_OPTIONS), "Link it");
        /* The driver judges code for another GPU, and code that does not unpack. */
        struct image others[] = {patched(image, ARCHITECTURE_AT, 4, 35), patched(image, PACKED_SIZE_AT, 4, 300)};
        for (size_t k = 0; k < LENGTH(others); k++) {
            int32_t status = fcuModuleLoadData(test_context(), &module, IMAGE(others[k]));
            ck_assert(status != FCU_SUCCESS && !strstr(error_message(status), "Link it"));
        }
    }
}

TEST(a_compressed_cubin_is_checked_too)
{
    uint64_t link;
    struct image cubin = hollow_cubin(), cut = {cubin.bytes, cubin.size - 8};
    struct image damaged = compressed_fatbin_around(patched(cubin, SAMPLE_SYMBOLS + 24, 4, 1000), gpu_architecture());
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(compressed_fatbin_around(cut, gpu_architecture())),
                 "a cubin in the fatbin is cut short");
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(damaged), "a cubin in the fatbin", "a symbol's name");
    assert_ok(fcuLinkCreate(test_context(), NO_OPTIONS, &link));
    assert_fails(FCU_ERROR_INVALID_IMAGE,
                 fcuLinkAddData(link, FCU_JIT_INPUT_OBJECT, IMAGE(object_around(damaged)), NULL, NO_OPTIONS),
                 "a symbol's name");
    assert_ok(fcuLinkDestroy(link));
    assert_fails(FCU_ERROR_NO_BINARY_FOR_GPU, load(compressed_fatbin_around(cut, 35)), "a cubin for sm_35");
}

TEST(a_sound_compressed_cubin_reaches_the_driver)
{
    struct image fatbin = compressed_fatbin_around(cubin_for_this_gpu(), gpu_architecture() / 10 * 10);
    if (on_gpu()) {
        ck_assert_uint_eq(answer_of(fatbin), 42);
    } else {
        uint64_t loads = SIM(calls)("cuModuleLoadDataEx");
        assert_fails(FCU_ERROR_NOT_SUPPORTED, load(fatbin));
        ck_assert_uint_eq(SIM(calls)("cuModuleLoadDataEx"), loads + 1);
    }
}

TEST(cubins_that_would_unpack_past_the_limit_are_refused, .once = true)
{
    struct image fatbin = compressed_fatbin_around((struct image){host_memory(1 << 17), 1 << 17}, gpu_architecture());
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(patched(fatbin, FATBIN_UNPACKED_SIZE, 8, (UINT64_C(1) << 31) + 1)),
                 "unpack to more", "2147483648");
}

TEST(an_unknown_format_is_left_to_the_driver, .once = true)
{
    assert_fails(FCU_ERROR_INVALID_IMAGE, load(text_image("\x1f\x8b\x08")), "that flatcu knows", "unpack");
}

TEST(the_driver_may_read_far_past_an_unknown_format, .alone = true, .once = true)
{
    uint64_t module;
    /* The simulator reads a fatbin of version 2 as one of version 1, and so looks for this cubin a GiB further on. */
    struct image newer = patched(fatbin_around(hollow_cubin(), FATBIN_CUBIN, 90), 4, 2, 2);
    newer = patched(patched(newer, 8, 8, (1 << 30) + hollow_cubin().size), FATBIN_ENTRY + 4, 4, 1 << 30);
    skip_unless_simulator();
    assert_fails(FCU_ERROR_INVALID_IMAGE, fcuModuleLoadData(test_context(), &module, IMAGE(newer)),
                 "update the driver");
    ck_assert_uint_eq(SIM(calls)("cuModuleLoadDataEx"), 1);
}

TEST(code_for_another_gpu_names_both_architectures)
{
    unsigned gpu = gpu_architecture();
    unsigned other = gpu / 10 == 8 ? 90 : 80;
    struct image cubin = built_image(format_text("kernels.sm_%u.cubin", other));
    const char *holds = format_text("holds a cubin for sm_%u,", other);
    const char *is = format_text("the GPU is sm_%u", gpu);
    assert_fails(FCU_ERROR_NO_BINARY_FOR_GPU, load(cubin), holds, is);
    assert_fails(FCU_ERROR_NO_BINARY_FOR_GPU, load(fatbin_around(cubin, FATBIN_CUBIN, other)), holds, is);
}

TEST(the_old_cubin_abi_names_its_architecture_too, .once = true)
{
    skip_unless_simulator();
    struct image old = patched(patched(built_image("kernels.sm_80.cubin"), 7, 2, 0x0733), 48, 4, 0x4b0d64);
    assert_fails(FCU_ERROR_NO_BINARY_FOR_GPU, load(old), "a cubin for sm_100a");
}

TEST(an_image_over_the_limit_is_refused_unread, .once = true)
{
    assert_fails(FCU_ERROR_INVALID_VALUE, load((struct image){host_memory(1), (UINT64_C(1) << 31) + 1}), "limit",
                 "2147483648");
    assert_fails(FCU_ERROR_INVALID_VALUE, load((struct image){NULL, 1}), "image", "NULL");
}
