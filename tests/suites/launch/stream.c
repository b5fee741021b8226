#include "sim/sim.h"
#include "work.h"

#include <time.h>

#define KEY(name) FCU_OPT_LAUNCH_ATTRIBUTE_##name

TEST(a_stream_keeps_what_it_was_made_with)
{
    uint64_t stream, context, green = 1;
    uint32_t flags;
    int32_t priority;
    assert_ok(fcuStreamCreateWithPriority(test_context(), &stream, FCU_STREAM_NON_BLOCKING, -1));
    assert_ok(fcuStreamGetFlags(stream, &flags));
    assert_ok(fcuStreamGetPriority(stream, &priority));
    assert_ok(fcuStreamGetCtx(stream, &context, &green));
    ck_assert(flags == FCU_STREAM_NON_BLOCKING && priority == -1 && context == test_context() && green == 0);
    assert_ok(fcuStreamDestroy(stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamQuery(stream), "stale");
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuStreamGetCtx(0, &context, NULL), "no current context");
}

TEST(streams_have_ids_and_a_device_where_the_driver_tells)
{
    uint64_t first, second, stream = test_stream();
    int32_t device = -1;
    if (driver_version() < 12000) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuStreamGetId(stream, &first), "12.0");
    } else {
        assert_ok(fcuStreamGetId(stream, &first));
        assert_ok(fcuStreamGetId(test_stream(), &second));
        ck_assert_uint_ne(first, second);
    }
    if (driver_version() < 12080)
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuStreamGetDevice(stream, &device), "12.8");
    else
        assert_ok(fcuStreamGetDevice(stream, &device));
    ck_assert_int_eq(device, 0);
}

TEST(a_destroyed_streams_work_still_runs)
{
    uint64_t stream;
    shared_word *word = shared_memory(sizeof *word);
    assert_ok(fcuStreamCreate(test_context(), &stream, 0));
    shared_word *hold = hold_stream(stream);
    queue_increment(stream, word);
    assert_ok(fcuStreamDestroy(stream));
    ck_assert_uint_eq(*word, 0);
    *hold = 1;
    /* Meanwhile the flag alone orders the kernel after the read above, which ThreadSanitizer must see. */
    nanosleep(&(struct timespec){.tv_nsec = 20 * MILLISECONDS}, NULL);
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert_uint_eq(*word, 1);
}

TEST(an_event_orders_two_streams)
{
    uint64_t first = test_stream(), second = test_stream(), event = test_event(FCU_EVENT_DISABLE_TIMING);
    shared_word *word = shared_memory(sizeof *word), *hold = hold_stream(first);
    assert_ok(fcuEventRecordWithFlags(event, first, FCU_EVENT_RECORD_DEFAULT));
    assert_ok(fcuStreamWaitEvent(second, event, FCU_EVENT_WAIT_DEFAULT));
    queue_increment(second, word);
    ck_assert_int_eq(fcuStreamSynchronizeFor(second, 5 * MILLISECONDS), FCU_ERROR_NOT_READY);
    ck_assert_int_eq(fcuStreamQuery(second), FCU_ERROR_NOT_READY);
    ck_assert_int_eq(fcuEventQuery(event), FCU_ERROR_NOT_READY);
    *hold = 1;
    assert_ok(fcuStreamSynchronize(second));
    assert_ok(fcuStreamQuery(second));
    assert_ok(fcuEventQuery(event));
    ck_assert_uint_eq(*word, 1);
}

TEST(events_time_the_work_between_them)
{
    uint64_t stream = test_stream(), spin = test_kernel("spin"), start = test_event(0), end;
    float milliseconds;
    assert_ok(fcuEventCreate(test_context(), &end, FCU_EVENT_BLOCKING_SYNC));
    assert_ok(fcuEventRecord(start, stream));
    assert_ok(fcuLaunchKernel(spin, SHAPE_1D(1, 1), stream, ARGS(3 * MILLISECONDS)));
    assert_ok(fcuEventRecord(end, stream));
    assert_ok(fcuEventSynchronize(end));
    assert_ok(fcuEventElapsedTime(&milliseconds, start, end));
    ck_assert_float_ge(milliseconds, 2.5F);
    assert_ok(fcuEventDestroy(end));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEventElapsedTime(&milliseconds, start, end), "end", "stale");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEventRecord(stream, start), "is an event, not a stream");
}

TEST(attributes_are_set_read_and_copied)
{
    uint64_t stream = test_stream(), copy = test_stream(), window = device_memory(1 << 16);
    uint64_t given[] = {KEY(ACCESS_POLICY_WINDOW_BASE_PTR),
                        window,
                        KEY(ACCESS_POLICY_WINDOW_NUM_BYTES),
                        1 << 16,
                        KEY(ACCESS_POLICY_WINDOW_HIT_RATIO),
                        bits_of(0.5),
                        KEY(ACCESS_POLICY_WINDOW_HIT_PROP),
                        FCU_ACCESS_PROPERTY_PERSISTING,
                        KEY(ACCESS_POLICY_WINDOW_MISS_PROP),
                        FCU_ACCESS_PROPERTY_STREAMING,
                        KEY(SYNC_POLICY),
                        FCU_SYNC_POLICY_YIELD};
    uint64_t read[LENGTH(given)];
    for (size_t i = 0; i < LENGTH(given); i++)
        read[i] = i % 2 ? 0 : given[i];
    assert_ok(fcuStreamSetAttribute(stream, PAIRS(given)));
    assert_ok(fcuStreamCopyAttributes(copy, stream));
    assert_ok(fcuStreamGetAttribute(copy, PAIRS(read)));
    for (size_t i = 0; i < LENGTH(given); i++)
        ck_assert_uint_eq(read[i], given[i]);
}

TEST(a_refused_attribute_changes_none)
{
    uint64_t stream = test_stream(), window = device_memory(4096), read[] = {KEY(ACCESS_POLICY_WINDOW_NUM_BYTES), 1};
    uint64_t given[] = {
        KEY(SYNC_POLICY), 99, KEY(ACCESS_POLICY_WINDOW_BASE_PTR), window, KEY(ACCESS_POLICY_WINDOW_NUM_BYTES), 4096};
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuStreamSetAttribute(stream, PAIRS(given)), "SYNC_POLICY");
    given[0] = KEY(COOPERATIVE);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuStreamSetAttribute(stream, PAIRS(given)),
                 "COOPERATIVE does not apply to a stream");
    assert_ok(fcuStreamGetAttribute(stream, PAIRS(read)));
    ck_assert_uint_eq(read[1], 0);
}

TEST(the_priority_is_an_attribute_from_12_0)
{
    uint64_t stream = test_stream(), option[] = {KEY(PRIORITY), (uint64_t)-1};
    int32_t priority;
    if (driver_version() < 12000) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuStreamSetAttribute(stream, PAIRS(option)), "PRIORITY");
        return;
    }
    assert_ok(fcuStreamSetAttribute(stream, PAIRS(option)));
    assert_ok(fcuStreamGetPriority(stream, &priority));
    assert_ok(fcuStreamGetAttribute(stream, PAIRS(option)));
    ck_assert(priority == -1 && (int64_t)option[1] == -1);
}

TEST(managed_memory_attaches_to_a_stream)
{
    uint64_t managed, stream = test_stream();
    assert_ok(fcuMemAllocManaged(test_context(), &managed, 4096, FCU_MEM_ATTACH_HOST));
    shared_word *word = (shared_word *)(uintptr_t)managed;
    *word = 1;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuStreamAttachMemAsync(stream, managed, 0, 0), "FCU_MEM_ATTACH_SINGLE");
    assert_ok(fcuStreamAttachMemAsync(stream, managed, 0, FCU_MEM_ATTACH_SINGLE));
    queue_increment(stream, word);
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 2);
    if (on_simulator())
        ck_assert_uint_eq(SIM(recorded_value)("cuStreamAttachMemAsync", "dptr"), managed);
    assert_ok(fcuMemFree(test_context(), managed));
}
