/* From several sources, or relocatable code, to a loaded module in one step. */
#include "parameters/table.h"
#include "toolkit/made_up.h"
#include "toolkit/real.h"

static const char user[] = "extern __device__ int answer(int); __global__ void k(int *out) { *out = answer(6); }";
static const char library[] =
    "__device__ int answer(int n) { return n * 7; } __global__ void other(const char *text) {}";
static const char parent[] = "__global__ void child(int *out) { *out = 42; }\n"
                             "__global__ void k(int *out) { child<<<1, 1>>>(out); }";

#define UNIT(text)                                                                                                     \
    FCU_OPT_COMPILE_UNIT_ITEM, 0, FCU_OPT_COMPILE_UNIT_SOURCE_ADDRESS, ADDRESS(text),                                  \
        FCU_OPT_COMPILE_UNIT_SOURCE_SIZE, strlen(text)

static void assert_answers(uint64_t module)
{
    uint64_t kernel, out = device_memory(4);
    int32_t result = 0;
    assert_ok(fcuModuleGetFunction(&kernel, module, "k"));
    ck_assert_str_eq(description_of(kernel), "k(int32 *out)");
    assert_ok(fcuMemsetD32(test_context(), out, 0, 1));
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), 0, ARGS(out)));
    assert_ok(fcuMemcpyDtoH(test_context(), &result, out, sizeof result));
    ck_assert_int_eq(result, 42);
    assert_ok(fcuModuleUnload(module));
}

/* The last is for PTX, which the driver links. */
static const char *const ways[] = {"", "-dlto", "-dlto\n-arch=compute_75"};

TEST(several_sources_become_one_module, .once = true)
{
    uint64_t module, kernel, program;
    skip_unless_installed("nvrtc");
    for (size_t i = 0; i < LENGTH(ways); i++) {
        assert_ok(fcuModuleCompile(test_context(), &module, NULL, user, ways[i], NULL, OPTIONS(UNIT(library))));
        assert_ok(fcuModuleGetFunction(&kernel, module, "other"));
        ck_assert_str_eq(description_of(kernel), "other(const int8 *text)");
        assert_answers(module);
    }
    assert_ok(fcuCompile(&program, 0, user, "-arch=compute_80", NULL, OPTIONS(UNIT(library))));
    struct image image = take_image(program);
    assert_ok(fcuModuleLoadData(test_context(), &module, image.bytes, image.size));
    assert_answers(module);
}

TEST(a_failure_names_its_source_or_its_symbol, .once = true)
{
    uint64_t module;
    skip_unless_installed("nvrtc");
    assert_fails(
        FCU_ERROR_COMPILATION_FAILED,
        fcuModuleCompile(test_context(), &module, NULL, user, NULL, NULL, OPTIONS(UNIT(library), UNIT("oops"))),
        "source3.cu(1)");
    assert_fails(FCU_ERROR_COMPILATION_FAILED,
                 fcuModuleCompile(test_context(), &module, NULL, user, "-rdc=true\n-arch=compute_80", NULL, NO_OPTIONS),
                 "could not link source.cu", "answer");
    assert_fails(FCU_ERROR_COMPILATION_FAILED,
                 fcuModuleCompile(test_context(), &module, NULL, parent, "-arch=sm_90", NULL, NO_OPTIONS), "-rdc=true");
}

TEST(a_kernel_launches_a_kernel, .once = true)
{
    uint64_t module;
    skip_unless_gpu();
    skip_unless_installed("cudadevrt");
    const char *flags[] = {"-rdc=true", "-dlto", "-rdc=true\n-arch=compute_90"};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        assert_ok(fcuModuleCompile(test_context(), &module, NULL, parent, flags[i], NULL, NO_OPTIONS));
        assert_answers(module);
    }
}

TEST(a_relocatable_cubin_still_goes_to_the_drivers_linker, .once = true)
{
    uint64_t link, module, program, size;
    skip_unless_installed("nvrtc");
    assert_ok(fcuLinkCreate(test_context(), NO_OPTIONS, &link));
    for (int i = 0; i < 2; i++) {
        assert_ok(fcuCompile(&program, 0, i ? library : user, "-rdc=true", NULL, NO_OPTIONS));
        struct image image = take_image(program);
        assert_ok(fcuLinkAddData(link, is_cubin(image) ? FCU_JIT_INPUT_CUBIN : FCU_JIT_INPUT_PTX, image.bytes,
                                 image.size, NULL, NO_OPTIONS));
    }
    assert_ok(fcuLinkComplete(link, NULL, 0, &size, NO_OPTIONS));
    char *linked = host_memory(size);
    assert_ok(fcuLinkComplete(link, linked, size, &size, NO_OPTIONS));
    assert_ok(fcuLinkDestroy(link));
    assert_ok(fcuModuleLoadData(test_context(), &module, linked, size));
    assert_ok(fcuModuleGetFunction(&(uint64_t){0}, module, "other"));
    assert_ok(fcuModuleUnload(module));
}

TEST(a_cubin_that_points_at_a_function_it_lacks_must_be_linked_first, .once = true)
{
    uint64_t module, program;
    const char *table = "extern __device__ int answer(int); __device__ int (*table[])(int) = {answer};";
    skip_unless_installed("nvrtc");
    const char *sources[] = {table, "extern \"C\" __device__ int f(); __device__ int (*p)() = f;",
                             "extern __device__ int f(); __constant__ int (*p)() = f;"};
    struct image image;
    for (size_t i = 0; i < LENGTH(sources); i++) {
        assert_ok(fcuCompile(&program, -1, sources[i], "-arch=sm_90\n-rdc=true", NULL, NO_OPTIONS));
        image = take_image(program);
        assert_fails(FCU_ERROR_INVALID_IMAGE, fcuModuleLoadData(test_context(), &module, image.bytes, image.size),
                     "does not define", "fcuLinkCreate");
    }
    if (!on_simulator())
        return;
    assert_ok(
        fcuCompile(&program, -1, format_text("%s%s", table, library), "-arch=sm_90\n-rdc=true", NULL, NO_OPTIONS));
    image = take_image(program);
    assert_ok(fcuModuleLoadData(test_context(), &module, image.bytes, image.size));
    assert_ok(fcuModuleUnload(module));
}

/* The bytes of the section of k's machine code. */
static struct image machine_code(const char *flags, uint64_t link)
{
    enum { SECTION_TABLE = 5, SECTION_WORDS = 8, FLAGS = 1, OFFSET = 3, SIZE = 4, EXECUTABLE = 4 };
    uint64_t program;
    const char *source = "extern \"C\" __global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; x[4] /= x[5]; }";
    assert_ok(fcuCompile(&program, -1, source, format_text("-arch=sm_90\n%s\n%s", flags, link ? "-dlto" : ""), NULL,
                         OPTIONS(FCU_OPT_COMPILE_LINK, link)));
    const char *cubin = take_image(program).bytes;
    const uint64_t *section = (const void *)(cubin + ((const uint64_t *)(const void *)cubin)[SECTION_TABLE]);
    while (!(section[FLAGS] & EXECUTABLE))
        section += SECTION_WORDS;
    return (struct image){cubin + section[OFFSET], section[SIZE]};
}

TEST(optimizing_at_link_time_keeps_the_flags_for_arithmetic_and_the_assembler, .no_driver = true)
{
    skip_unless_installed("nvJitLink");
    const char *flags[] = {"-fmad=false", "--ftz\ntrue\n-prec-div=false", "--use_fast_math\n--fmad=false",
                           "-Xptxas\n-O0"};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        struct image plain = machine_code(flags[i], 0), linked = machine_code(flags[i], 1);
        ck_assert_msg(plain.size == linked.size && memcmp(plain.bytes, linked.bytes, plain.size) == 0, "%s", flags[i]);
    }
}

TEST(the_device_runtime_is_linked_only_where_it_is_called, .no_driver = true)
{
    uint64_t program;
    skip_unless_installed("nvJitLink");
    skip_unless_installed("cudadevrt");
    const char *flags[] = {"-arch=sm_90\n-rdc=true", "-arch=sm_90\n-dlto"};
    for (size_t i = 0; i < LENGTH(flags); i++) {
        assert_ok(fcuCompile(&program, -1, parent, flags[i], NULL, OPTIONS(FCU_OPT_COMPILE_LINK, 1)));
        struct image with = take_image(program);
        assert_ok(fcuCompile(&program, -1, library, flags[i], NULL, OPTIONS(FCU_OPT_COMPILE_LINK, 1)));
        ck_assert(is_cubin(with) && with.size > 5 * take_image(program).size);
    }
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuCompile(&program, -1, user, "-arch=compute_90", NULL, OPTIONS(UNIT(library))), "-arch=sm_90",
                 "Give a device");
}
