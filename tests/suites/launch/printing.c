/* A kernel's text has appeared when a wait returns, even where C would keep it in a buffer. */
#include "buffer_tools.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Prints "hi!", and is taken to write its argument. */
static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);\n"
                          ".global .align 1 .b8 text[5] = {104, 105, 33, 10, 0};\n"
                          ".visible .entry greet(.param .u64 unused)\n"
                          "{\n"
                          "    .reg .b64 %rd<3>;\n"
                          "    mov.u64 %rd1, text;\n"
                          "    cvta.global.u64 %rd2, %rd1;\n"
                          "    {\n"
                          "    .param .b64 format;\n"
                          "    .param .b64 values;\n"
                          "    .param .b32 count;\n"
                          "    st.param.b64 [format], %rd2;\n"
                          "    st.param.b64 [values], 0;\n"
                          "    call.uni (count), vprintf, (format, values);\n"
                          "    }\n"
                          "    ret;\n"
                          "}\n";

static uint64_t greet, stream, buffer;

static void print_to_file(void)
{
    uint64_t context, module;
    static char held[BUFSIZ];
    ck_assert(freopen(getenv("OUTPUT"), "wb", stdout) && !setvbuf(stdout, held, _IOFBF, sizeof held));
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuModuleLoadData(context, &module, ptx, sizeof ptx));
    assert_ok(fcuModuleGetFunction(&greet, module, "greet"));
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuBufferCreate(context, &buffer, 4, FCU_TYPE_UNTYPED, 0, stream, FOREVER));
}

static void launch_greet(void)
{
    assert_ok(fcuLaunch(greet, SHAPE_1D(1, 1), stream, &buffer, &(uint64_t){FCU_ARG_BUFFER}, 1, FOREVER));
}

/* The harness's own reports are among them. */
static int greetings_in(const char *path)
{
    uint64_t size;
    int count = 0;
    for (const char *at = read_file(path, &size); (at = strstr(at, "hi!")); at++)
        count++;
    return count;
}

CHILD(waits_in_each_way)
{
    uint64_t event = test_event(0);
    uint32_t word;
    const char *path = getenv("OUTPUT");
    print_to_file();
    launch_greet();
    assert_ok(fcuStreamSynchronizeFor(stream, FOREVER));
    ck_assert_int_eq(greetings_in(path), 1);
    launch_greet();
    assert_ok(fcuEventRecord(event, stream));
    assert_ok(fcuEventSynchronizeFor(event, FOREVER));
    ck_assert_int_eq(greetings_in(path), 2);
    launch_greet();
    assert_ok(fcuCtxSynchronizeFor(test_context(), FOREVER));
    ck_assert_int_eq(greetings_in(path), 3);
    launch_greet();
    assert_ok(fcuBufferWait(buffer, FCU_BUFFER_READ, FOREVER));
    ck_assert_int_eq(greetings_in(path), 4);
    launch_greet();
    assert_ok(fcuBufferDownload(&word, buffer, 0, sizeof word, 0, FOREVER));
    ck_assert_int_eq(greetings_in(path), 5);
    uint64_t notifier, token, count;
    int32_t status;
    assert_ok(fcuNotifierCreate(&notifier));
    launch_greet();
    assert_ok(fcuStreamNotify(stream, notifier, 1));
    ck_assert(becomes_readable(notifier));
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert_int_eq(greetings_in(path), 6);
}

TEST(every_wait_shows_a_kernels_text)
{
    run_child(waits_in_each_way, format_text("OUTPUT=%s", scratch_path("waited.txt")));
}

static void outlast_main(void *unused)
{
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

CHILD(ends_with_no_wait)
{
    print_to_file();
    assert_ok(fcuLaunchHostFunc(stream, outlast_main, NULL));
    launch_greet();
}

static const char *output_at_exit(void)
{
#ifdef _WIN32
    skip("Windows ends the driver's threads before a library hears of the exit");
#endif
    return scratch_path("ended.txt");
}

TEST(so_does_the_end_of_the_program)
{
    const char *path = output_at_exit();
    run_child(ends_with_no_wait, format_text("OUTPUT=%s", path));
    ck_assert_int_eq(greetings_in(path), 1);
}

CHILD(ends_after_a_bare_launch)
{
    print_to_file();
    assert_ok(fcuLaunchHostFunc(stream, outlast_main, NULL));
    assert_ok(fcuLaunchKernel(greet, SHAPE_1D(1, 1), stream, ARGS(ADDRESS(NULL))));
}

TEST(a_bare_launch_gets_its_text_at_exit_too)
{
    const char *path = output_at_exit();
    run_child(ends_after_a_bare_launch, format_text("OUTPUT=%s", path));
    ck_assert_int_eq(greetings_in(path), 1);
}

CHILD(ends_after_destroying_the_stream)
{
    print_to_file();
    assert_ok(fcuLaunchHostFunc(stream, outlast_main, NULL));
    assert_ok(fcuLaunchKernel(greet, SHAPE_1D(1, 1), stream, ARGS(ADDRESS(NULL))));
    assert_ok(fcuStreamDestroy(stream));
}

TEST(and_so_does_one_whose_stream_is_gone)
{
    const char *path = output_at_exit();
    run_child(ends_after_destroying_the_stream, format_text("OUTPUT=%s", path));
    ck_assert_int_eq(greetings_in(path), 1);
}

CHILD(ends_with_work_that_never_does)
{
    uint64_t context, word;
    print_to_file();
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuMemAlloc(context, &word, 4));
    assert_ok(fcuMemsetD32Async(word, 0, 1, stream));
    launch_greet();
    assert_ok(fcuStreamWaitValue32(stream, word, 1, FCU_STREAM_WAIT_VALUE_EQ));
}

TEST(an_exit_gives_up_on_work_that_never_ends_and_keeps_the_text, .once = true)
{
    const char *path = output_at_exit();
    run_child(ends_with_work_that_never_does, format_text("OUTPUT=%s", path));
    ck_assert_int_eq(greetings_in(path), 1);
}
