#include "sim/sim.h"
#include "work.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

TEST(a_timed_wait_ends_with_the_time_or_the_work)
{
    uint64_t stream = test_stream(), event = test_event(0);
    shared_word *word = shared_memory(sizeof *word), *hold = hold_stream(stream);
    queue_increment(stream, word);
    assert_ok(fcuEventRecord(event, stream));
    ck_assert_int_eq(fcuStreamSynchronizeFor(stream, 0), FCU_ERROR_NOT_READY);
    ck_assert_int_eq(fcuStreamSynchronizeFor(stream, 2 * MILLISECONDS), FCU_ERROR_NOT_READY);
    ck_assert_int_eq(fcuEventSynchronizeFor(event, 2 * MILLISECONDS), FCU_ERROR_NOT_READY);
    *hold = 1;
    assert_ok(fcuEventSynchronizeFor(event, UINT64_MAX));
    ck_assert_uint_eq(*word, 1);
    queue_increment(stream, word);
    assert_ok(fcuStreamSynchronizeFor(stream, UINT64_MAX));
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuStreamSynchronizeFor(stream, 0));
}

typedef struct {
    uint64_t stream;
    shared_word *first, *second;
    atomic_bool is_waiting;
} feeding;

/* The second gate stays shut, so the stream is never idle. */
static void *feed(void *argument)
{
    feeding *fed = argument;
    uint64_t records = SIM(calls)("cuEventRecord");
    fed->is_waiting = true;
    while (SIM(calls)("cuEventRecord") == records)
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
    assert_ok(
        fcuLaunch(test_kernel("wait_for_flag"), SHAPE_1D(1, 1), fed->stream, ARGS(ADDRESS(fed->second)), UINT64_MAX));
    *fed->first = 1;
    return NULL;
}

TEST(a_wait_ends_though_another_thread_adds_work, .alone = true, .once = true, .timeout = 20)
{
    skip_unless_simulator();
    pthread_t feeder;
    feeding fed = {test_stream(), .second = shared_memory(sizeof *fed.second)};
    fed.first = hold_stream(fed.stream);
    ck_assert_int_eq(pthread_create(&feeder, NULL, feed, &fed), 0);
    while (!fed.is_waiting)
        sched_yield();
    assert_ok(fcuStreamSynchronizeFor(fed.stream, UINT64_MAX));
    ck_assert_int_eq(pthread_join(feeder, NULL), 0);
    *fed.second = 1;
}

TEST(a_long_wait_sleeps_between_its_queries, .once = true)
{
    uint64_t stream = test_stream(), before = SIM(calls)("cuStreamQuery");
    hold_stream(stream);
    ck_assert_int_eq(fcuStreamSynchronizeFor(stream, 100 * MILLISECONDS), FCU_ERROR_NOT_READY);
    ck_assert_uint_lt(SIM(calls)("cuStreamQuery") - before, 10000);
}

TEST(waits_and_tokens_leave_a_capture_whole)
{
    uint64_t graph, notifier, captured = test_stream(), other = test_stream(), event = test_event(0);
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuEventRecord(event, other));
    assert_ok(fcuStreamBeginCapture(captured, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuStreamSynchronizeFor(other, UINT64_MAX));
    assert_ok(fcuEventSynchronizeFor(event, UINT64_MAX));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamNotify(captured, notifier, 1),
                 "after the graph's launch");
    assert_ok(fcuStreamNotify(other, notifier, 2));
    assert_ok(fcuStreamEndCapture(captured, &graph));
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuNotifierDestroy(notifier));
}

static void expect_token(uint64_t notifier, uint64_t expected, int32_t expected_status)
{
    uint64_t token, count;
    int32_t status;
    ck_assert(becomes_readable(notifier));
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert_uint_eq(count, 1);
    ck_assert_uint_eq(token, expected);
    ck_assert_int_eq(status, expected_status);
}

static void expect_no_token(uint64_t notifier)
{
    uint64_t token, count;
    int32_t status;
    int64_t descriptor;
    assert_ok(fcuNotifierGetDescriptor(&descriptor, notifier));
    ck_assert(!os_wait_readable(descriptor, 0));
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert_uint_eq(count, 0);
}

TEST(the_descriptor_is_readable_while_tokens_are_held)
{
    uint64_t notifier, count, stream = test_stream();
    assert_ok(fcuNotifierCreate(&notifier));
    for (int round = 0; round < 2; round++) {
        shared_word *hold = hold_stream(stream);
        assert_ok(fcuStreamNotify(stream, notifier, UINT64_MAX));
        assert_ok(fcuStreamNotify(stream, notifier, 0));
        expect_no_token(notifier);
        *hold = 1;
        assert_ok(fcuStreamSynchronize(stream));
        assert_ok(fcuNotifierRead(notifier, NULL, NULL, 0, &count));
        ck_assert_uint_eq(count, 2);
        expect_token(notifier, UINT64_MAX, 0);
        expect_token(notifier, 0, 0);
        expect_no_token(notifier);
    }
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(tokens_from_many_streams_arrive_once_each, .once = true)
{
    enum { STREAMS = 4, TOKENS = 1000, ROOM = 7 };
    uint64_t notifier, streams[STREAMS], next[STREAMS], tokens[ROOM], count;
    int32_t statuses[ROOM];
    assert_ok(fcuNotifierCreate(&notifier));
    for (uint64_t i = 0; i < STREAMS; i++) {
        streams[i] = test_stream();
        next[i] = i;
    }
    for (uint64_t token = 0; token < TOKENS; token++)
        assert_ok(fcuStreamNotify(streams[token % STREAMS], notifier, token));
    for (uint64_t seen = 0; seen < TOKENS; seen += count) {
        ck_assert(becomes_readable(notifier));
        assert_ok(fcuNotifierRead(notifier, tokens, statuses, ROOM, &count));
        for (uint64_t i = 0; i < count; i++) {
            ck_assert(tokens[i] == next[tokens[i] % STREAMS] && statuses[i] == 0);
            next[tokens[i] % STREAMS] += STREAMS;
        }
    }
    expect_no_token(notifier);
    assert_ok(fcuNotifierDestroy(notifier));
}

enum { CROWD = 100 };

static void expect_crowd(uint64_t notifier, int32_t expected)
{
    for (uint64_t i = 0; i < CROWD; i++) {
        uint64_t token, count;
        int32_t status;
        ck_assert(becomes_readable(notifier));
        assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
        ck_assert(count == 1 && status == expected);
    }
}

/* The driver would block at the 57th callback, until the stream was let go. So may its making or destroying a stream.
 */
TEST(a_crowd_of_busy_streams_gets_tokens_without_blocking)
{
    uint64_t notifier, event, followers[CROWD], stream = test_stream();
    for (uint64_t i = 0; i < CROWD; i++)
        assert_ok(fcuStreamCreate(test_context(), &followers[i], FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuEventCreate(test_context(), &event, FCU_EVENT_DISABLE_TIMING));
    shared_word *hold = hold_stream(stream);
    assert_ok(fcuEventRecord(event, stream));
    for (uint64_t i = 0; i < CROWD; i++) {
        assert_ok(fcuStreamWaitEvent(followers[i], event, 0));
        assert_ok(fcuStreamNotify(followers[i], notifier, i));
        if (on_simulator())
            assert_ok(fcuStreamDestroy(followers[i]));
    }
    assert_fails(FCU_ERROR_NOT_READY, fcuStreamSynchronizeFor(stream, 2000000));
    expect_no_token(notifier);
    *hold = 1;
    expect_crowd(notifier, FCU_SUCCESS);
    for (uint64_t i = 0; on_gpu() && i < CROWD; i++)
        assert_ok(fcuStreamDestroy(followers[i]));
    assert_ok(fcuEventDestroy(event));
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(a_crowd_of_tokens_outlasts_its_context_and_carries_a_fault, .alone = true, .once = true)
{
    uint64_t notifier, own, context = new_context(0), spin = function_of(own_module(context), "spin");
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuStreamCreate(context, &own, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuLaunchKernel(spin, SHAPE_1D(1, 1), own, ARGS(30 * MILLISECONDS)));
    for (uint64_t i = 0; i < CROWD; i++)
        assert_ok(fcuStreamNotify(own, notifier, i));
    assert_ok(fcuCtxDestroy(context));
    expect_crowd(notifier, FCU_SUCCESS);

    uint64_t stream = test_stream();
    shared_word *hold = hold_stream(stream);
    queue_trap(stream);
    for (uint64_t i = 0; i < CROWD; i++)
        assert_ok(fcuStreamNotify(stream, notifier, i));
    *hold = 1;
    expect_crowd(notifier, FCU_ERROR_LAUNCH_FAILED);
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(a_notifier_may_go_before_its_tokens)
{
    uint64_t notifier, successor, stream = test_stream();
    assert_ok(fcuNotifierCreate(&notifier));
    shared_word *hold = hold_stream(stream);
    assert_ok(fcuStreamNotify(stream, notifier, 1));
    assert_ok(fcuNotifierDestroy(notifier));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamNotify(stream, notifier, 2), "stale");
    /* It gets the same descriptor, which the late token must not touch. */
    assert_ok(fcuNotifierCreate(&successor));
    *hold = 1;
    assert_ok(fcuStreamSynchronize(stream));
    expect_no_token(successor);
    assert_ok(fcuNotifierDestroy(successor));
}

static uint64_t notify_after_long_work(uint64_t context)
{
    uint64_t notifier, stream, spin = function_of(own_module(context), "spin");
    assert_ok(fcuNotifierCreate(&notifier));
    assert_ok(fcuStreamCreate(context, &stream, 0));
    assert_ok(fcuLaunchKernel(spin, SHAPE_1D(1, 1), stream, ARGS(30 * MILLISECONDS)));
    assert_ok(fcuStreamNotify(stream, notifier, 5));
    return notifier;
}

TEST(a_context_may_go_before_its_tokens, .alone = true, .once = true)
{
    uint64_t context = new_context(0), notifier = notify_after_long_work(context);
    assert_ok(fcuCtxDestroy(context));
    expect_token(notifier, 5, 0);
    expect_no_token(notifier);
    assert_ok(fcuNotifierDestroy(notifier));

    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    notifier = notify_after_long_work(context);
    assert_ok(fcuDevicePrimaryCtxReset(0));
    expect_token(notifier, 5, 0);
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(tokens_and_waits_carry_a_fault, .alone = true, .once = true)
{
    uint64_t notifier, stream = test_stream();
    assert_ok(fcuNotifierCreate(&notifier));
    shared_word *hold = hold_stream(stream);
    queue_trap(stream);
    assert_ok(fcuStreamNotify(stream, notifier, 1));
    *hold = 1;
    expect_token(notifier, 1, FCU_ERROR_LAUNCH_FAILED);
    assert_fails(FCU_ERROR_LAUNCH_FAILED, fcuStreamSynchronizeFor(stream, UINT64_MAX), "sticky");
    assert_ok(fcuStreamNotify(stream, notifier, 2));
    expect_token(notifier, 2, FCU_ERROR_LAUNCH_FAILED);
    expect_no_token(notifier);
    assert_ok(fcuNotifierDestroy(notifier));
}

TEST(a_token_that_could_not_be_queued_never_arrives, .alone = true, .once = true)
{
    uint64_t notifier, stream = test_stream();
    assert_ok(fcuNotifierCreate(&notifier));
    SIM(fail)("cuStreamAddCallback", 0, 1, FCU_ERROR_OUT_OF_MEMORY);
    assert_fails(FCU_ERROR_OUT_OF_MEMORY, fcuStreamNotify(stream, notifier, 1));
    assert_ok(fcuStreamSynchronize(stream));
    expect_no_token(notifier);
    assert_ok(fcuNotifierDestroy(notifier));
}
