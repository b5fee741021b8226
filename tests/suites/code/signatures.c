/* What the compiler tells of a kernel's parameters, and finding things by their names in the source. */
#include "parameters/table.h"
#include "sim/sim.h"
#include "toolkit/real.h"

static uint64_t compile(const char *source, const char *flags, const char *instances)
{
    uint64_t module;
    skip_unless_installed("nvrtc");
    assert_ok(fcuModuleCompile(test_context(), &module, NULL, source, flags, instances, NO_OPTIONS));
    return module;
}

static uint64_t load(struct image image)
{
    uint64_t module;
    assert_ok(fcuModuleLoadData(test_context(), &module, image.bytes, image.size));
    return module;
}

static struct image image_of(const char *source, const char *flags)
{
    uint64_t program;
    skip_unless_installed("nvrtc");
    assert_ok(fcuCompile(&program, 0, source, flags, NULL, NO_OPTIONS));
    return take_image(program);
}

static uint64_t kernel_in(uint64_t module, const char *name)
{
    uint64_t kernel;
    assert_ok(fcuModuleGetFunction(&kernel, module, name));
    return kernel;
}

#define assert_kernel(module, name, expected) ck_assert_str_eq(description_of(kernel_in(module, name)), expected)

/* As nvcc would have made it. */
static struct image without_types(struct image image)
{
    uint64_t size = 0;
    while (size < image.size && strncmp(image.bytes + size, "\n//flatcu1 ", 11) != 0)
        size++;
    ck_assert_uint_lt(size, image.size);
    return (struct image){image.bytes, size};
}

static void assert_echoes(uint64_t kernel, const struct row *row, uint64_t in, uint64_t out)
{
    unsigned char packed[sizeof row->bytes + sizeof out], echoed[sizeof row->bytes];
    assert_ok(fcuMemcpyHtoD(test_context(), in, row->bytes, row->byte_count));
    assert_ok(fcuMemsetD8(test_context(), out, 0xee, sizeof echoed));
    memcpy(packed, row->flags ? (const void *)&in : row->bytes, row->size);
    memcpy(packed + row->size, &out, sizeof out);
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), 0, packed, (uint64_t[]){row->size, sizeof out}, 2));
    assert_ok(fcuMemcpyDtoH(test_context(), echoed, out, sizeof echoed));
    ck_assert_msg(memcmp(echoed, row->bytes, row->byte_count) == 0 && echoed[row->byte_count] == 0xee, "%s",
                  row->kernel);
}

TEST(each_type_of_the_table_is_described_and_arrives, .once = true)
{
    skip_unless_driver(12040);
    skip_unless_installed("cuda_fp8.h");
    struct image image = image_of(echo_source(), NULL);
    uint64_t typed = load(image), foreign = load(without_types(image)), in = device_memory(64), out = device_memory(64);
    for (const struct row *row = parameter_table(); row->kernel; row++) {
        uint64_t kernel = kernel_in(typed, row->kernel), declared = kernel_in(foreign, row->kernel), offset, size;
        const char *declaration = format_text("%s value, unsigned char *out", row->declaration);
        assert_ok(fcuFuncDeclare(kernel, declaration));
        assert_matches_row(kernel, row, FCU_SIGNATURE_COMPILED);
        assert_ok(fcuFuncGetParamInfo(kernel, 0, &offset, &size));
        ck_assert_uint_eq(size, row->size);
        assert_echoes(kernel, row, in, out);
        assert_ok(fcuFuncDeclare(declared, declaration));
        assert_matches_row(declared, row, FCU_SIGNATURE_DECLARED);
    }
    assert_ok(fcuModuleUnload(typed));
    assert_ok(fcuModuleUnload(foreign));
}

static const char many_kinds[] =
    "struct Opaque;\n"
    "namespace a::b { __constant__ int t[4] = {1, 2, 3, 4}; __device__ double d;\n"
    "  __global__ void k(int n, const float (*rows)[4], Opaque *o, int *out = nullptr) { *out = t[n] + d; }\n"
    "  extern \"C\" __global__ void plain(float *__restrict__ x) {} }\n"
    "namespace c { __global__ void k(char letter); }\n"
    "__global__ void c::k(char letter) {}\n"
    "namespace { __global__ void hidden(short /* a, b */ s, unsigned) {} }\n"
    "static __global__ void __launch_bounds__(32) bounded(const int3 size) {}\n"
    "template <class T, int N> __global__ void scale(T *x, T by) {}\n"
    "template __global__ void scale<double, -3>(double *, double);\n"
    "template <class T> __global__ void only(const T *x, float4 v) {}\n"
    "#define MAKE(name) extern \"C\" __global__ void name(unsigned char byte) {}\n"
    "MAKE(made)\n"
    "#if 0\n__global__ void gone() {}\n#else\n__global__ void chosen(bool yes) {}\n#endif\n"
    "const char *text = \"__global__ void quoted() {}\";\n"
    "__global__ void twin(int) {}\n__global__ void twin(float) {}\n"
    "#define int long\n#define float double\n"
    "__global__ void late(float real) {}\n";

TEST(kernels_and_variables_are_found_by_their_names_in_the_source, .once = true)
{
    uint64_t kernel, address, size;
    uint64_t module = compile(many_kinds, "-default-device", "scale<short,1>\n&only<Opaque>");
    assert_kernel(module, "a::b::k", "a::b::k(int32 n, const float32 *, void *o, int32 *out)");
    assert_kernel(module, "b::k", "a::b::k(int32 n, const float32 *, void *o, int32 *out)");
    assert_kernel(module, "a::b::plain", "plain(float32 *x)");
    assert_kernel(module, "::c::k", "c::k(int8)");
    assert_kernel(module, "hidden", "hidden(int16 s, uint32)");
    assert_kernel(module, "bounded", "bounded(int32x3 size)");
    assert_kernel(module, "scale< short, 1 >", "scale<short, 1>(int16 *x, int16 by)");
    assert_kernel(module, "scale<double,-3>", "scale<double, -3>(float64 *x, float64 by)");
    assert_kernel(module, "only", "only<Opaque>(const void *x, float32x4 v)");
    assert_kernel(module, "made", "made(uint8)");
    assert_kernel(module, "chosen", "chosen(bool yes)");
    assert_kernel(module, "late", "late(float64 real)");
    assert_kernel(module, "_Z4twini", "twin(4 bytes)");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "k"), "more than one kernel", "_ZN1c1kEc");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "twin"), "_Z4twini", "_Z4twinf");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "scale"), "template arguments");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "gone"), "a::b::k, c::k");

    int32_t values[4];
    assert_ok(fcuModuleGetGlobal(&address, &size, module, "a::b::t"));
    assert_ok(fcuMemcpyDtoH(test_context(), values, address, size));
    ck_assert(size == sizeof values && values[3] == 4);
    assert_ok(fcuModuleGetGlobal(NULL, &size, module, "d"));
    ck_assert_uint_eq(size, sizeof(double));
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetGlobal(NULL, NULL, module, "c::t"), "no variable named \"c::t\"");
    assert_ok(fcuModuleUnload(module));
}

static const char in_namespaces[] =
    "namespace std { __device__ int v; __global__ void flat(int n) { v = n; } template <class T> struct pair { T t; "
    "};\n"
    "  namespace deep { __global__ void below(short s) {} } }\n"
    "namespace lib { inline namespace v1 { __device__ long t; __global__ void k(float x) { t = x; } struct S {};\n"
    "  extern \"C\" __global__ void plain(char c) {}\n"
    "  template <class T, class U> __global__ void both(T *t) {} } }\n"
    "namespace other { __global__ void k(double x) {} }\n"
    "template __global__ void lib::both<lib::S, const lib::S *>(lib::S *);\n"
    "template __global__ void lib::both<std::pair<int>, std::pair<lib::S>>(std::pair<int> *);\n";

TEST(names_may_be_in_std_or_in_an_inline_namespace, .once = true)
{
    uint64_t kernel, size, module = compile(in_namespaces, NULL, NULL);
    assert_kernel(module, "std::flat", "std::flat(int32 n)");
    assert_kernel(module, "flat", "std::flat(int32 n)");
    assert_kernel(module, "std::deep::below", "std::deep::below(int16 s)");
    assert_kernel(module, "lib::k", "lib::v1::k(float32 x)");
    assert_kernel(module, "::lib::k", "lib::v1::k(float32 x)");
    assert_kernel(module, "lib :: v1 :: k", "lib::v1::k(float32 x)");
    assert_kernel(module, "lib::plain", "plain(int8 c)");
    assert_kernel(module, "lib::both<lib::S, const lib::S *>",
                  "lib::v1::both<lib::v1::S, const lib::v1::S *>(struct(1) *t)");
    assert_kernel(module, "both<std::pair<int>, std::pair<lib::S> >",
                  "lib::v1::both<std::pair<int>, std::pair<lib::v1::S>>(struct(4) *t)");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "k"), "more than one kernel");
    const char *absent[] = {"::k", "::v1::k", "v1::lib::k", "li::k", "other::v1::k", "lib", "lib::", "both<int, int>"};
    for (size_t i = 0; i < LENGTH(absent); i++)
        assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, absent[i]), "no kernel named");
    assert_ok(fcuModuleGetGlobal(NULL, &size, module, "std::v"));
    ck_assert_uint_eq(size, 4);
    assert_ok(fcuModuleGetGlobal(NULL, &size, module, "lib::t"));
    ck_assert_uint_eq(size, sizeof(long));
    assert_ok(fcuModuleUnload(module));
}

TEST(a_template_with_two_instances_is_not_taken_for_either, .once = true)
{
    uint64_t kernel;
    uint64_t module = compile("#define real float\ntemplate <class T> struct Box { T item; };\n"
                              "template <class T> __global__ void k(T) {}",
                              NULL, "k<real>\nk<Box<int>>\nk<int (*)[2]>");
    assert_fails(FCU_ERROR_NOT_FOUND, fcuModuleGetFunction(&kernel, module, "k"), "more than one kernel");
    assert_kernel(module, "k<real>", "k<float>(float32)");
    assert_kernel(module, "k<Box<int>>", "k<Box<int>>(struct(4))");
    assert_kernel(module, "k<int (*)[2]>", "k(int32 *)");
    assert_ok(fcuModuleUnload(module));
}

TEST(an_array_must_suit_its_pointer, .once = true)
{
    const struct {
        const char *kernel;
        uint32_t type;
        uint64_t offset, kind;
        const char *refusal;
    } cases[] = {
        {"ints", FCU_TYPE_INT32, 4, FCU_ARG_CONST_ARRAY, NULL},
        {"ints", FCU_TYPE_UNTYPED, 0, FCU_ARG_ARRAY, NULL},
        {"ints", FCU_TYPE_INT64, 0, FCU_ARG_ARRAY, "an array of int64, and ints takes const int32 *x"},
        {"ints", FCU_TYPE_UINT32, 0, FCU_ARG_ARRAY, "an array of uint32"},
        {"ints", FCU_TYPE_UNTYPED, 2, FCU_ARG_ARRAY, "aligned to 4 bytes"},
        {"pairs", FCU_TYPE_COMPLEX64, 8, FCU_ARG_ARRAY, NULL},
        {"pairs", FCU_TYPE_FLOAT64, 0, FCU_ARG_ARRAY, "an array of float64"},
        {"quads", FCU_TYPE_FLOAT32, 16, FCU_ARG_ARRAY, NULL},
        {"quads", FCU_TYPE_FLOAT32, 4, FCU_ARG_ARRAY, "aligned to 16 bytes"},
        {"quads", FCU_TYPE_FLOAT32, 0, FCU_ARG_CONST_ARRAY, "float32x4 *x there, which is not const"},
        {"text", FCU_TYPE_UINT8, 1, FCU_ARG_ARRAY, NULL},
        {"any", FCU_TYPE_FLOAT16, 2, FCU_ARG_ARRAY, NULL},
        {"number", FCU_TYPE_FLOAT64, 0, FCU_ARG_ARRAY, "takes float64 x there, by value"},
    };
    uint64_t memory = device_memory(64);
    uint64_t module = compile("namespace std { typedef int int32_t; }\n"
                              "__global__ void ints(const std::int32_t *x) {} __global__ void pairs(float2 *x) {}\n"
                              "__global__ void quads(float4 *x) {} __global__ void text(char *x) {}\n"
                              "__global__ void any(void *x) {} __global__ void number(double x) {}",
                              NULL, NULL);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        uint64_t address = memory + cases[i].offset, mark = cases[i].kind + cases[i].type;
        int32_t status =
            fcuLaunch(kernel_in(module, cases[i].kernel), SHAPE_1D(1, 1), 0, &address, &mark, 1, UINT64_MAX);
        if (cases[i].refusal)
            assert_fails(FCU_ERROR_INVALID_VALUE, status, "argument 0", cases[i].refusal);
        else
            assert_ok(status);
    }
    assert_ok(fcuModuleUnload(module));
}

TEST(a_module_for_the_simulator_is_ptx_whatever_the_flags_say, .once = true)
{
    uint64_t module, program;
    skip_unless_simulator();
    skip_unless_installed("nvrtc");
    assert_ok(fcuModuleCompile(test_context(), &module, &program, saxpy_source, "-arch=sm_80", NULL, NO_OPTIONS));
    assert_ok(fcuModuleUnload(module));
    assert_runs_saxpy(take_image(program));
}

TEST(a_kernel_in_a_header_has_its_types, .once = true)
{
    const char header[] = "namespace lost { extern \"C\" __global__ void unnameable(int) {} }\n"
                          "__global__ void k(const double *x) {}";
    write_file(scratch_path("kernels.cuh"), header, strlen(header));
    uint64_t module = compile("#include <kernels.cuh>", format_text("-I%s", scratch_path(".")), NULL);
    assert_kernel(module, "k", "k(const float64 *)");
    assert_kernel(module, "unnameable", "unnameable(4 bytes)");
    assert_ok(fcuModuleUnload(module));
}

TEST(asking_for_types_leaves_no_trace_and_fails_no_source, .once = true)
{
    char log[256];
    uint64_t module, program, count;
    const char *source = "[[deprecated]] __global__ void k(long4 *x) {} // no line end \\";
    skip_unless_driver(12040);
    skip_unless_installed("nvrtc");
    assert_ok(fcuModuleCompile(test_context(), &module, &program, source, NULL, NULL, NO_OPTIONS));
    assert_ok(fcuProgramGetLog(log, sizeof log, NULL, program));
    ck_assert_msg(!strstr(log, "flatcu") && !strstr(take_image(program).bytes, "__fcu"), "%s", log);
    assert_ok(fcuModuleGetFunctionCount(&count, module));
    ck_assert_uint_eq(count, 1);
    assert_contains(description_of(kernel_in(module, "k")), "x4 *x");
    assert_ok(fcuModuleUnload(module));

    module = compile(saxpy_source, "-std=c++03", NULL);
    assert_kernel(module, "saxpy", "saxpy(4 bytes, 4 bytes, 8 bytes, 8 bytes)");
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_COMPILATION_FAILED,
                 fcuModuleCompile(test_context(), &module, &program, "__global__ void k() {", NULL, NULL, NO_OPTIONS),
                 "expected a \"}\"");
    ck_assert(!strstr(error_message(FCU_ERROR_COMPILATION_FAILED), "flatcu") && !module && !program);
}

static const char typed_saxpy[] = "saxpy(int32 n, float32 a, const float32 *x, float32 *y)";

TEST(the_types_travel_with_the_image)
{
    uint64_t module, library, kernel, function;
    struct image image = image_of(saxpy_source, NULL);
    write_file(scratch_path("saved"), image.bytes, image.size);
    assert_ok(fcuModuleLoad(test_context(), &module, scratch_path("saved")));
    if (driver_version() >= 12040) {
        assert_ok(fcuModuleEnumerateFunctions(&function, 1, &(uint64_t){0}, module));
        ck_assert_str_eq(description_of(function), typed_saxpy);
    }
    assert_kernel(module, "saxpy", typed_saxpy);
    assert_ok(fcuModuleUnload(module));
    if (driver_version() < 12000)
        return;
    assert_ok(fcuLibraryLoadData(&library, image.bytes, image.size, NO_OPTIONS));
    assert_ok(fcuLibraryGetKernel(&kernel, library, "saxpy"));
    ck_assert_str_eq(description_of(kernel), typed_saxpy);
    assert_ok(fcuKernelGetFunction(test_context(), &function, kernel));
    ck_assert_str_eq(description_of(function), typed_saxpy);
    assert_ok(fcuLibraryUnload(library));
}

TEST(types_that_no_longer_fit_edited_ptx_are_dropped, .once = true)
{
    const char *ptx =
        ".version 7.0\n.target sm_52\n.address_size 64\n.entry k(.param .u64 x) { ret; }\n//flatcu1 kernel k ";
    const char *lines[][2] = {{"0,81922,8,0,1,x", "k(float64 x)"}, {"0,73730,4,0,1,x", "k(8 bytes)"},
                              {"0,73730,8,0,1,x", "k(8 bytes)"},   {"1,73730,8,4,0,x", "k(8 bytes)"},
                              {"0,81922,8,0,1,x 0", "k(8 bytes)"}, {"0,5,8", "k(8 bytes)"}};
    for (size_t i = 0; i < LENGTH(lines); i++) {
        const char *text = format_text("%s%s  \r\n \r\n.entry added() { ret; }", ptx, lines[i][0]);
        uint64_t module = load((struct image){text, strlen(text)});
        assert_kernel(module, "k", lines[i][1]);
        assert_ok(fcuModuleUnload(module));
    }
}

TEST(a_cubins_sizes_are_checked_on_every_driver_with_no_call_that_fails)
{
    uint64_t size, x = device_memory(4);
    const char *cubin = read_file(build_path("sim/kernels.sm_90.cubin"), &size);
    if (!size || !on_simulator())
        skip("needs the simulator, and the toolkit's ptxas");
    uint64_t module = load((struct image){cubin, size}), before = SIM(calls)("cuFuncGetParamInfo");
    assert_kernel(module, "saxpy", "saxpy(4 bytes, 4 bytes, 8 bytes, 8 bytes)");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuLaunchKernel(kernel_in(module, "saxpy"), SHAPE_1D(1, 1), 0, ARGS(1, 2.0, x, x)), "argument 1",
                 "saxpy takes 4 bytes");
    ck_assert_uint_eq(SIM(calls)("cuFuncGetParamInfo") - before, driver_version() < 12040 ? 0 : 4);
    assert_ok(fcuModuleUnload(module));
}

TEST(a_parameter_of_over_4_kib_has_its_size, .once = true)
{
    const char *source = "struct Big { char bytes[20000]; }; __global__ void k(int a, Big big, char c) {}";
    assert_contains(without_types(image_of(source, "-arch=compute_80")).bytes, "[20000]");
    struct image cubin = image_of(source, "-arch=sm_80");
    assert_contains(cubin.bytes + without_types(cubin).size, " 0,0,20000,0,1,big ");
}
