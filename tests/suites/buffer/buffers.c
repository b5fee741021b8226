/* Each call on a buffer by itself, and what it refuses. */
#include "buffer_tools.h"

#include "sim/sim.h"
#include <sched.h>

static const uint32_t kinds[] = {0, FCU_BUFFER_PINNED, FCU_BUFFER_SHAREABLE};

static uint32_t *counting(uint64_t words)
{
    uint32_t *values = host_memory(4 * words);
    for (uint64_t i = 0; i < words; i++)
        values[i] = (uint32_t)i;
    return values;
}

TEST(bytes_make_a_round_trip_at_every_size)
{
    static const uint64_t sizes[] = {0, 1, 1024, 1025, 64 * KIB, 64 * KIB + 1, 1500 * KIB};
    for (size_t k = 0; k < LENGTH(kinds); k++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            uint64_t words = sizes[i], buffer = new_buffer(words + 2, kinds[k] | FCU_BUFFER_ZEROED);
            uint32_t *sent = counting(words + 1), *got = host_memory(4 * (words + 2));
            assert_ok(fcuBufferUpload(buffer, 4, sent + 1, 4 * words, 0, FOREVER));
            assert_ok(fcuBufferDownload(got, buffer, 0, 4 * (words + 1), 0, FOREVER));
            ck_assert(memcmp(got, sent, 4 * (words + 1)) == 0);
            ck_assert_uint_eq(word_at(buffer, words + 1), 0);
        }
    }
}

/* These four are alone, since no download returns early once a module that may print has been loaded. */
TEST(a_few_bytes_of_any_value_come_down_right, .alone = true)
{
    unsigned char sent[72], got[sizeof sent];
    uint64_t buffer, stream = new_stream();
    assert_ok(fcuBufferCreate(test_context(), &buffer, sizeof sent, 0, 0, 0, FOREVER));
    for (size_t round = 0; round < 40 * sizeof sent; round++) {
        size_t bytes = 1 + round % (sizeof sent - 3), offset = round % 4;
        for (size_t i = 0; i < sizeof sent; i++)
            sent[i] = (unsigned char)(round % 5 ? round * 7 + i : round);
        assert_ok(fcuBufferUpload(buffer, 0, sent, sizeof sent, stream, FOREVER));
        assert_ok(fcuBufferDownload(got, buffer, offset, bytes, 0, FOREVER));
        ck_assert(memcmp(got, sent + offset, bytes) == 0);
    }
}

TEST(a_few_bytes_need_no_word_from_the_driver_unless_a_stream_is_named, .alone = true)
{
    skip_unless_simulator();
    uint64_t buffer = new_buffer(1, 0), stream = new_stream();
    uint32_t got;
    assert_ok(fcuBufferFill(buffer, "abcd", 4, stream, FOREVER));
    SIM(fail)("cuEventQuery", 0, FLATCU_SIM_ALWAYS, FCU_ERROR_NOT_READY);
    assert_ok(fcuBufferDownload(&got, buffer, 0, sizeof got, 0, SOON));
    ck_assert(memcmp(&got, "abcd", sizeof got) == 0);
    assert_fails(FCU_ERROR_NOT_READY, fcuBufferDownload(&got, buffer, 0, sizeof got, stream, SLOW));
    SIM(fail)("cuEventQuery", 0, 0, 0);
}

TEST(work_whose_result_has_been_read_is_done_to_every_question, .alone = true)
{
    uint64_t buffer = new_buffer(1, 0), stream = new_stream();
    for (int round = 0; round < rounds_of(4000); round++) {
        launch_fill(buffer, round, stream);
        ck_assert_uint_eq(word_at(buffer, 0), round);
        assert_ok(round % 3 == 0   ? fcuStreamQuery(stream)
                  : round % 3 == 1 ? fcuStreamSynchronizeFor(stream, 0)
                                   : fcuBufferWait(buffer, FCU_BUFFER_WRITE, 0));
    }
}

TEST(small_downloads_pin_no_more_memory_beside_one_that_is_held_up, .alone = true)
{
    uint64_t held = new_buffer(1, 0), other = new_buffer(1, FCU_BUFFER_ZEROED), stream = new_stream();
    uint64_t pinned[4];
    uint32_t got;
    launch_fill(held, 1, stream);
    for (size_t i = 0; i < LENGTH(pinned); i++)
        pinned[i] = new_buffer(KIB, FCU_BUFFER_PINNED);
    for (size_t i = 0; i < LENGTH(pinned); i++)
        assert_ok(fcuBufferDestroy(pinned[i]));
    ck_assert_uint_eq(word_at(other, 0), 0);
    shared_word *flag = hold_stream(stream);
    launch_fill(held, 2, stream);
    assert_fails(FCU_ERROR_NOT_READY, fcuBufferDownload(&got, held, 0, sizeof got, 0, SLOW));
    for (int i = 0; i < 1000; i++)
        ck_assert_uint_eq(word_at(other, 0), 0);
    ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_CACHED), 32 * KIB);
    *flag = 1;
}

TEST(a_buffer_tells_what_it_is)
{
    uint64_t buffer, view, context, bytes;
    uint32_t type, flags;
    assert_ok(fcuBufferCreate(test_context(), &buffer, 24, FCU_TYPE_FLOAT64, FCU_BUFFER_PINNED, 0, FOREVER));
    assert_ok(fcuBufferView(&view, buffer, 8, 4, FCU_TYPE_INT16, FCU_BUFFER_READ_ONLY));
    assert_ok(fcuBufferDestroy(buffer));
    assert_ok(fcuBufferGetInfo(&context, &bytes, &type, &flags, view));
    ck_assert(context == test_context() && bytes == 4 && type == FCU_TYPE_INT16);
    ck_assert_uint_eq(flags, FCU_BUFFER_PINNED | FCU_BUFFER_READ_ONLY);
    assert_ok(fcuBufferDestroy(view));
}

TEST(an_empty_buffer_takes_every_call)
{
    uint64_t empty = new_buffer(0, FCU_BUFFER_ZEROED), address = 1;
    launch_increment(empty, 0);
    assert_ok(fcuBufferCopy(empty, new_buffer(0, FCU_BUFFER_PINNED), 0, FOREVER));
    assert_ok(fcuBufferFill(empty, "abc", 3, 0, FOREVER));
    assert_ok(fcuBufferWait(empty, FCU_BUFFER_WRITE, FOREVER));
    assert_ok(fcuBufferGetAddress(&address, empty, FOREVER));
    ck_assert_uint_eq(address, 0);
}

TEST(a_fill_takes_any_pattern_at_any_offset)
{
    static const uint64_t lengths[] = {1, 2, 3, 4, 8, 12, 16, 64, 65, 100};
    static const char pattern[] = "The quick brown fox jumps over the lazy dog, and does it once more, "
                                  "since nobody saw it the first time.";
    enum { REPEATS = 37, WORDS = 1024 };
    for (size_t k = 0; k < 2; k++) {
        for (size_t i = 0; i < 3 * LENGTH(lengths); i++) {
            uint64_t length = lengths[i / 3], offset = i % 3, view;
            uint64_t buffer = new_buffer(WORDS, kinds[k] | FCU_BUFFER_ZEROED);
            char got[4 * WORDS], expected[4 * WORDS] = {0};
            assert_ok(fcuBufferView(&view, buffer, offset, REPEATS * length, FCU_TYPE_UNTYPED, 0));
            assert_ok(fcuBufferFill(view, pattern, length, 0, FOREVER));
            assert_ok(fcuBufferDestroy(view));
            for (uint64_t at = 0; at < REPEATS * length; at++)
                expected[offset + at] = pattern[at % length];
            assert_ok(fcuBufferDownload(got, buffer, 0, sizeof got, 0, FOREVER));
            ck_assert(memcmp(got, expected, sizeof got) == 0);
        }
    }
}

TEST(an_overlapping_copy_is_a_memmove)
{
    const uint64_t words = 100000;
    for (size_t i = 0; i < 4; i++) {
        uint64_t buffer = new_buffer(words, kinds[i / 2]), to = i % 2, from = 1 - to;
        uint32_t *expected = counting(words), *got = host_memory(4 * words);
        assert_ok(fcuBufferUpload(buffer, 0, expected, 4 * words, 0, FOREVER));
        assert_ok(fcuBufferCopy(view_of(buffer, to, words - 1, 0), view_of(buffer, from, words - 1, 0), 0, FOREVER));
        memmove(expected + to, expected + from, 4 * (words - 1));
        assert_ok(fcuBufferDownload(got, buffer, 0, 4 * words, 0, FOREVER));
        ck_assert(memcmp(got, expected, 4 * words) == 0);
    }
}

TEST(a_copy_crosses_contexts_and_devices)
{
    int32_t devices;
    uint64_t context, there, stream = new_stream(), here = new_buffer(8, 0), back = new_buffer(8, 0);
    assert_ok(fcuDeviceGetCount(&devices));
    assert_ok(fcuCtxCreate(&context, NO_OPTIONS, 0, devices - 1));
    assert_ok(fcuCtxPopCurrent(NULL));
    assert_ok(fcuBufferCreate(context, &there, 32, FCU_TYPE_UNTYPED, 0, 0, FOREVER));
    launch_delay(SLOW, stream);
    launch_fill(here, 7, stream);
    assert_ok(fcuBufferCopy(there, here, 0, FOREVER));
    launch_delay(SLOW, stream);
    assert_ok(fcuBufferCopy(back, there, stream, FOREVER));
    assert_ok(fcuCtxDestroy(context));
    assert_all_words(back, 7);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuBufferWait(there, FCU_BUFFER_READ, 0), "stale");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuBufferDestroy(there), "stale");
}

TEST(mistakes_are_named)
{
    uint64_t buffer = new_buffer(4, 0), frozen = view_of(buffer, 0, 4, FCU_BUFFER_READ_ONLY), made, floats, ints;
    uint64_t context = test_context();
    void *host;
    char bytes[32];
    const int32_t refused = FCU_ERROR_INVALID_VALUE;
    assert_fails(refused, fcuBufferCreate(context, &made, 6, FCU_TYPE_FLOAT32, 0, 0, FOREVER), "6 bytes", "float32");
    assert_fails(refused, fcuBufferCreate(context, &made, 8, 12345, 0, 0, FOREVER), "FCU_TYPE_");
    assert_fails(refused, fcuBufferCreate(context, &made, 8, 0, FCU_BUFFER_REGISTER, 0, FOREVER), "flags");
    assert_fails(refused, fcuBufferView(&made, buffer, 12, 8, 0, 0), "offset 12", "has 16");
    assert_fails(refused, fcuBufferView(&made, buffer, UINT64_MAX, 2, 0, 0), "within");
    assert_fails(refused, fcuBufferDownload(bytes, buffer, 0, 17, 0, FOREVER), "17 bytes");
    assert_fails(refused, fcuBufferUpload(buffer, 0, NULL, 4, 0, FOREVER), "src");
    assert_fails(refused, fcuBufferUpload(frozen, 0, "abcd", 4, 0, FOREVER), "read-only");
    assert_fails(refused, fcuBufferFill(view_of(frozen, 0, 1, 0), "a", 1, 0, FOREVER), "read-only");
    assert_fails(refused, fcuBufferFill(buffer, "abc", 3, 0, FOREVER), "divide");
    assert_fails(refused, fcuBufferCopy(buffer, new_buffer(3, 0), 0, FOREVER), "16 bytes", "12");
    assert_ok(fcuBufferView(&floats, buffer, 0, 8, FCU_TYPE_FLOAT32, 0));
    assert_ok(fcuBufferView(&ints, buffer, 8, 8, FCU_TYPE_INT32, 0));
    assert_fails(refused, fcuBufferCopy(floats, ints, 0, FOREVER), "float32", "int32");
    assert_ok(fcuBufferDestroy(floats));
    assert_ok(fcuBufferDestroy(ints));
    assert_fails(refused, fcuBufferMap(&host, buffer, FCU_BUFFER_READ, FOREVER), "FCU_BUFFER_PINNED");
    assert_fails(refused, fcuBufferWait(buffer, 2, FOREVER), "access");
    assert_fails(refused, fcuBufferWrap(context, &made, 0, 8, 0, 0, 0, 0), "address 0x0");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuBufferDestroy(ints), "stale");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuBufferDestroy(new_stream()), "is a stream, not a buffer");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamDestroy(buffer), "is a buffer, not a stream");
    assert_fails(FCU_ERROR_INVALID_HANDLE,
                 fcuLaunch(test_kernel("increment"), SHAPE_1D(1, 1), 0, PACKED(ints, 1),
                           (uint64_t[]){FCU_ARG_BUFFER, 4}, 2, FOREVER),
                 "stale", "argument 0");
}

TEST(a_launch_checks_buffers_and_arrays_against_the_kernels_types)
{
    uint64_t module = own_module(test_context()), saxpy = function_of(module, "saxpy"), floats, ints, frozen, address;
    uint64_t memory = new_buffer(4, FCU_BUFFER_ZEROED);
    assert_ok(fcuFuncDeclare(saxpy, "int n, float a, const float *x, float *y"));
    assert_ok(fcuBufferView(&floats, memory, 0, 4, FCU_TYPE_FLOAT32, 0));
    assert_ok(fcuBufferView(&ints, memory, 4, 4, FCU_TYPE_INT32, 0));
    assert_ok(fcuBufferView(&frozen, memory, 8, 4, FCU_TYPE_FLOAT32, FCU_BUFFER_READ_ONLY));
    assert_ok(fcuBufferGetAddress(&address, memory, FOREVER));
#define RUN(x, x_mark, y, y_mark)                                                                                      \
    fcuLaunch(saxpy, SHAPE_1D(1, 1), 0, PACKED(1, 1.0f, x, y), (uint64_t[]){4, 4, x_mark, y_mark}, 4, FOREVER)
    assert_ok(RUN(frozen, FCU_ARG_BUFFER, floats, FCU_ARG_BUFFER));
    assert_ok(RUN(address + 12, FCU_ARG_CONST_ARRAY + FCU_TYPE_FLOAT32, floats, FCU_ARG_BUFFER));
    assert_fails(FCU_ERROR_INVALID_VALUE, RUN(ints, FCU_ARG_BUFFER, floats, FCU_ARG_BUFFER), "int32", "float32");
    assert_fails(FCU_ERROR_INVALID_VALUE, RUN(floats, FCU_ARG_BUFFER, frozen, FCU_ARG_BUFFER), "read-only");
    assert_fails(FCU_ERROR_INVALID_VALUE, RUN(address, FCU_ARG_ARRAY + FCU_TYPE_INT64, floats, FCU_ARG_BUFFER),
                 "int64");
    assert_fails(FCU_ERROR_INVALID_VALUE, RUN(address + 2, FCU_ARG_ARRAY, floats, FCU_ARG_BUFFER), "align");
    assert_ok(fcuBufferDestroy(floats));
    assert_ok(fcuBufferDestroy(ints));
    assert_ok(fcuBufferDestroy(frozen));
    assert_ok(fcuModuleUnload(module));
}

TEST(a_launch_raises_the_limit_on_shared_memory)
{
    const int words = 20000;
    uint64_t module = own_module(test_context()), sum = new_buffer(1, 0);
    assert_ok(fcuLaunch(function_of(module, "use_shared"), 1, 1, 1, 1, 1, 1, 4 * words, 0, PACKED(sum, words),
                        (uint64_t[]){FCU_ARG_BUFFER, 4}, 2, FOREVER));
    assert_all_words(sum, words * (words + 1) / 2);
    assert_ok(fcuModuleUnload(module));
}

TEST(a_prepared_launch_takes_buffers)
{
    uint64_t launch, buffer = new_buffer(4, FCU_BUFFER_ZEROED), stream = new_stream();
    assert_ok(fcuLaunchCreate(&launch, test_kernel("increment"), SHAPE_1D(1, 4), (uint64_t[]){FCU_ARG_BUFFER, 4}, 2,
                              NO_OPTIONS));
    launch_delay(SLOW, stream);
    assert_ok(fcuLaunchSubmit(launch, stream, PACKED(buffer, 4), 12, FOREVER));
    assert_ok(fcuLaunchSubmit(launch, 0, PACKED(buffer, 4), 12, FOREVER));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuLaunchRun(launch, 0, PACKED(buffer, 4), 12), "fcuLaunchSubmit");
    assert_ok(fcuLaunchDestroy(launch));
    assert_all_words(buffer, 2);
}

static uint64_t take_token(uint64_t notifier)
{
    uint64_t token, count;
    int32_t status;
    ck_assert(becomes_readable(notifier));
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert(count == 1 && status == FCU_SUCCESS);
    return token;
}

TEST(wrapped_memory_is_given_back_only_after_its_work)
{
    uint64_t address = device_memory(16), stream = new_stream(), notifier, wrapped, count;
    (void)new_buffer(1, 0);
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuBufferWrap(test_context(), &wrapped, address, 16, FCU_TYPE_UINT32, 0, notifier, 77));
    shared_word *flag = hold_stream(stream);
    launch_fill(wrapped, 5, stream);
    assert_ok(fcuBufferDestroy(wrapped));
    assert_fails(FCU_ERROR_NOT_READY, fcuStreamSynchronizeFor(stream, SLOW));
    assert_ok(fcuNotifierRead(notifier, NULL, NULL, 0, &count));
    ck_assert_uint_eq(count, 0);
    *flag = 1;
    ck_assert_uint_eq(take_token(notifier), 77);
    assert_ok(fcuStreamQuery(stream));
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(ordinary_host_memory_can_be_pinned_as_a_buffer)
{
    uint32_t *words = counting(1024);
    uint64_t notifier, wrapped;
    void *mapped;
    assert_ok(fcuNotifierCreate(&notifier));
    for (int round = 0; round < 2; round++) {
        assert_ok(fcuBufferWrap(test_context(), &wrapped, ADDRESS(words), 4096, 0, FCU_BUFFER_REGISTER, notifier, 1));
        launch_delay(SLOW, 0);
        launch_increment(wrapped, 0);
        assert_ok(fcuBufferMap(&mapped, wrapped, FCU_BUFFER_READ, FOREVER));
        ck_assert(mapped == words && words[9] == 10U + round);
        assert_ok(fcuBufferDestroy(wrapped));
        take_token(notifier);
    }
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(it_can_be_pinned_again_as_soon_as_it_is_dropped)
{
    uint32_t *words = counting(1024);
    uint64_t notifier, wrapped;
    assert_ok(fcuNotifierCreate(&notifier));
    for (uint64_t round = 0; round < 3; round++) {
        assert_ok(fcuBufferWrap(test_context(), &wrapped, ADDRESS(words + round), 4000, 0, FCU_BUFFER_REGISTER,
                                round == 2 ? notifier : 0, 1));
        launch_delay(SLOW, 0);
        launch_increment(wrapped, 0);
        assert_ok(fcuBufferDestroy(wrapped));
    }
    take_token(notifier);
    ck_assert_uint_eq(words[9], 12);
    assert_ok(fcuNotifierDestroy(notifier));
}

CHILD(increments_a_shared_buffer)
{
    uint64_t buffer;
    const char *share = read_file(runner_setting("SHARE"), NULL);
    assert_ok(fcuBufferOpen(test_context(), &buffer, share, FCU_BUFFER_SHARE_SIZE));
    assert_all_words(buffer, 41);
    launch_increment(buffer, 0);
    assert_ok(fcuBufferWait(buffer, FCU_BUFFER_READ, FOREVER));
    assert_ok(fcuBufferDestroy(buffer));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
}

TEST(another_process_opens_a_part_of_a_pooled_buffer)
{
    skip_unless_gpu();
    char share[FCU_BUFFER_SHARE_SIZE];
    uint64_t buffer = new_buffer(64, FCU_BUFFER_ZEROED), part = view_of(buffer, 5, 3, 0), stream = new_stream();
    launch_delay(SLOW, stream);
    launch_fill(part, 41, stream);
    assert_ok(fcuBufferShare(share, sizeof share, part, FOREVER));
    write_file(scratch_path("share"), share, sizeof share);
    run_child(increments_a_shared_buffer, format_text("SHARE=%s", scratch_path("share")));
    assert_all_words(part, 42);
    ck_assert(word_at(buffer, 4) == 0 && word_at(buffer, 8) == 0);
}

TEST(sharing_keeps_a_buffers_bytes_and_views)
{
    char share[FCU_BUFFER_SHARE_SIZE], again[FCU_BUFFER_SHARE_SIZE];
    uint64_t buffer = new_buffer(64, 0), part = view_of(buffer, 5, 3, 0), stream = new_stream(), opened;
    launch_delay(SLOW, stream);
    launch_fill(buffer, 41, stream);
    assert_ok(fcuBufferShare(share, sizeof share, part, FOREVER));
    launch_increment(part, stream);
    ck_assert(word_at(buffer, 4) == 41 && word_at(buffer, 5) == 42 && word_at(buffer, 63) == 41);
    assert_ok(fcuBufferShare(again, sizeof again, part, FOREVER));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuBufferShare(again, sizeof again, new_buffer(1, FCU_BUFFER_PINNED), FOREVER), "pinned");
    share[4]++;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuBufferOpen(test_context(), &opened, share, sizeof share), "format 2");
    share[0]++;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuBufferOpen(test_context(), &opened, share, sizeof share),
                 "fcuBufferShare");
}

static void destroy_buffer(void *buffer)
{
    assert_ok(fcuBufferDestroy(*(uint64_t *)buffer));
}

TEST(a_callback_may_destroy_a_buffer)
{
    uint64_t stream = new_stream(), buffer = new_buffer(256, 0);
    uint64_t used = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    assert_ok(fcuLaunchHostFunc(stream, destroy_buffer, &buffer));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), used - 1024);
}

TEST(a_context_that_ends_takes_all_its_memory_along, .alone = true, .timeout = 20)
{
    assert_ok(fcuInit(0));
    uint64_t before = SIM(live_objects)(NULL), context = new_context(0), buffers[6], address;
    for (size_t i = 0; i < LENGTH(buffers); i++)
        assert_ok(fcuBufferCreate(context, &buffers[i], MIB, 0, kinds[i % 3] | FCU_BUFFER_ZEROED, 0, FOREVER));
    assert_ok(fcuBufferGetAddress(&address, buffers[0], FOREVER));
    for (size_t i = 0; i < 2; i++)
        assert_ok(fcuBufferDestroy(buffers[i]));
    assert_ok(fcuCtxDestroy(context));
    ck_assert_uint_eq(SIM(live_objects)(NULL), before);
    ck_assert(SIM(device_bytes)() == 0 && SIM(pinned_bytes)() == 0);
}

TEST(it_is_gone_on_return_though_the_janitor_was_in_it, .alone = true, .once = true)
{
    skip_unless_simulator();
    assert_ok(fcuInit(0));
    uint64_t before = SIM(live_objects)(NULL), context = new_context(0), buffer, address, stream;
    uint64_t spin = function_of(own_module(context), "spin"), loads = SIM(calls)("cuModuleLoadDataEx");
    assert_ok(fcuBufferCreate(context, &buffer, 16 * MIB, 0, 0, 0, FOREVER));
    assert_ok(fcuBufferGetAddress(&address, buffer, FOREVER));
    /* The janitor does not look at bare work on a stream that another library has. */
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    (void)native_of(stream);
    assert_ok(fcuLaunchKernel(spin, SHAPE_1D(1, 1), stream, ARGS(10 * SLOW)));
    assert_ok(fcuBufferDestroy(buffer));
    /* That is how its barrier begins. */
    while (SIM(calls)("cuModuleLoadDataEx") == loads)
        sched_yield();
    assert_ok(fcuCtxDestroy(context));
    ck_assert_uint_eq(SIM(live_objects)(NULL), before);
}

static void trim_and_end(void)
{
    _Exit(fcuBufferTrim(test_context(), FOREVER) == FCU_SUCCESS ? PASSED : FAILED);
}

CHILD(trims_after_the_janitor_is_dismissed)
{
    uint64_t buffer = new_buffer(1, 0), address;
    ck_assert_int_eq(atexit(trim_and_end), 0);
    assert_ok(fcuBufferGetAddress(&address, buffer, FOREVER));
    assert_ok(fcuBufferDestroy(buffer));
    exit(FAILED);
}

TEST(an_exit_handler_may_trim, .once = true)
{
    run_child(trims_after_the_janitor_is_dismissed);
}

TEST(pinned_memory_that_is_kept_for_a_later_buffer_cannot_be_freed)
{
    uint64_t x = new_buffer(4, FCU_BUFFER_PINNED), address;
    assert_ok(fcuBufferAcquire(&address, x, FCU_BUFFER_WRITE, test_stream(), FOREVER));
    assert_ok(fcuBufferDestroy(x));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeHost(test_context(), (void *)(uintptr_t)address));
}

TEST(a_buffers_memory_cannot_be_freed_by_its_address)
{
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        uint64_t x = new_buffer(4, kinds[i] | FCU_BUFFER_ZEROED), stream = test_stream(), address;
        assert_ok(fcuBufferAcquire(&address, x, FCU_BUFFER_WRITE, stream, FOREVER));
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), address), "fcuBufferDestroy");
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(address, stream), "fcuBufferDestroy");
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeHost(test_context(), (void *)(uintptr_t)address),
                     "fcuBufferDestroy");
        assert_all_words(x, 0);
    }
}
