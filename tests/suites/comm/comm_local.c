/* Communicators within one process: one rank for the checks, and a rank on each of several devices. */
#include "../tools/comm_tools.h"
#include "sim/sim.h"

#include <cudaTypedefs.h>
#include <pthread.h>
#include <unistd.h>

enum { RANKS = 3 };

static uint64_t one_rank(void)
{
    uint64_t comm;
    uint64_t context = test_context();
    skip_unless_nccl();
    assert_ok(fcuCommInitAll(&comm, &context, 1, NO_OPTIONS));
    return kept_comm(comm);
}

/* Its joining is not under that timeout, and it waits for no other rank, so only a held stream can make it late. */
static uint64_t impatient_rank(uint64_t timeout_ns)
{
    uint64_t comm;
    assert_ok(fcuCommSplit(&comm, one_rank(), 0, 0, OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, timeout_ns), FOREVER));
    assert_ok(fcuCommWait(kept_comm(comm), FOREVER));
    return comm;
}

static void make_ranks(uint64_t *comms, uint64_t *contexts)
{
    set_variable("FLATCU_SIM_DEVICES", "3");
    skip_unless_devices(RANKS);
    skip_unless_nccl();
    for (int32_t i = 0; i < RANKS; i++)
        contexts[i] = context_of_device(i);
    assert_ok(fcuCommInitAll(comms, contexts, RANKS, NO_OPTIONS));
    for (int32_t i = 0; i < RANKS; i++)
        assert_ok(fcuCommWait(kept_comm(comms[i]), FOREVER));
}

#define REFUSED(call, ...) assert_fails(FCU_ERROR_INVALID_VALUE, call, __VA_ARGS__)

static void check_operands(uint64_t comm)
{
    uint64_t context = test_context();
    uint64_t four = int_buffer(context, INTS(1, 2, 3, 4));
    uint64_t two = int_buffer(context, INTS(0, 0));
    uint64_t floats = typed_buffer(context, FCU_TYPE_FLOAT32, (float[]){0, 0}, 8);
    uint64_t shorts = typed_buffer(context, FCU_TYPE_INT16, (int16_t[]){0, 0}, 4);
    uint64_t complex = typed_buffer(context, FCU_TYPE_COMPLEX64, (float[]){0, 0}, 8);
    uint64_t untyped = new_buffer(2, 0);
    uint64_t memory = device_memory(16);
    REFUSED(fcuCommAllReduce(comm, four, two, WHOLE, 0, AT_ONCE), "recv has 2 elements", "needs 4");
    REFUSED(fcuCommAllReduce(comm, two, four, WHOLE, 0, AT_ONCE), "recv has 4 elements", "needs 2");
    REFUSED(fcuCommAllReduce(comm, four, four, 5, 0, 0, AT_ONCE), "send has 4 elements");
    REFUSED(fcuCommAllReduce(comm, two, floats, WHOLE, 0, AT_ONCE), "float32", "int32");
    REFUSED(fcuCommAllReduce(comm, shorts, shorts, WHOLE, 0, AT_ONCE), "sum of int16");
    REFUSED(fcuCommAllReduce(comm, complex, complex, WHOLE, FCU_COMM_PRODUCT, AT_ONCE), "product of complex64");
    REFUSED(fcuCommAllReduce(comm, untyped, untyped, WHOLE, 0, AT_ONCE), "no known type");
    REFUSED(fcuCommAllReduce(comm, two, two, WHOLE, 5, AT_ONCE), "reduction is 5");
    REFUSED(fcuCommAllReduce(comm, two, view_of(two, 0, 2, FCU_BUFFER_READ_ONLY), WHOLE, 0, AT_ONCE), "recv");
    REFUSED(fcuCommAllReduce(comm, int_view(four, 0, 2), int_view(four, 1, 2), WHOLE, 0, AT_ONCE), "overlap");
    REFUSED(fcuCommAllToAll(comm, two, two, WHOLE, AT_ONCE), "overlap");
    REFUSED(fcuCommBroadcast(comm, two, two, WHOLE, 1, AT_ONCE), "root is 1");
    REFUSED(fcuCommSend(comm, two, WHOLE, -1, AT_ONCE), "peer is -1");
    REFUSED(fcuCommSend(comm, two, WHOLE, 0, AT_ONCE), "to itself");
    REFUSED(fcuCommAllGather(comm, memory, memory, WHOLE, AT_ONCE), "count must be given");
    REFUSED(fcuCommAllGather(comm, 0, memory, 1, 0, AT_ONCE), "send is 0");
    REFUSED(fcuCommAllGather(comm, memory, memory, UINT64_MAX / 2, FCU_TYPE_INT32, AT_ONCE), "no memory holds");
    REFUSED(fcuCommAllReduce(comm, memory + 1, memory + 1, 1, FCU_TYPE_INT32, 0, AT_ONCE), "aligned");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommAllGather(comm, comm, two, WHOLE, AT_ONCE), "send");

    assert_ok(fcuCommAllGather(comm, shorts, shorts, WHOLE, AT_ONCE));
    assert_ok(fcuCommAllReduce(comm, int_view(two, 0, 0), int_view(four, 0, 0), WHOLE, 0, AT_ONCE));
    assert_ok(fcuCommAllReduce(comm, four, two, 1, 0, FCU_COMM_SUM, AT_ONCE));
    assert_ints(two, 1, 0);
}

static void check_groups(uint64_t comm)
{
    uint64_t a = int_buffer(test_context(), INTS(1));
    uint64_t b = int_buffer(test_context(), INTS(2));
    uint64_t group = new_group();
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
    assert_ok(fcuCommAllGather(comm, a, b, WHOLE, 0, group, 0));
    assert_ok(fcuCommAllGather(comm, b, a, WHOLE, 0, group, 0));
    REFUSED(fcuCommGroupSubmit(group, FOREVER), "writes bytes that another");
    assert_ints(b, 2);

    group = new_group();
    assert_ok(fcuCommSend(comm, a, WHOLE, 0, new_stream(), group, 0));
    assert_ok(fcuCommRecv(comm, b, WHOLE, 0, new_stream(), group, 0));
    REFUSED(fcuCommGroupSubmit(group, FOREVER), "two streams");

    /* Neighbours do not clash, and a read does with a write that starts inside it. */
    uint64_t row = int_buffer(test_context(), INTS(1, 2, 3, 4, 5, 6));
    group = new_group();
    assert_ok(fcuCommAllGather(comm, int_view(row, 0, 3), int_view(row, 3, 3), WHOLE, 0, group, 0));
    assert_ok(fcuCommAllGather(comm, int_view(row, 0, 1), a, WHOLE, 0, group, 0));
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
    assert_ints(row, 1, 2, 3, 1, 2, 3);
    assert_ok(fcuCommAllGather(comm, b, int_view(row, 2, 1), WHOLE, 0, group, 0));
    REFUSED(fcuCommGroupSubmit(group, FOREVER), "writes bytes that another");

    /* A group keeps its buffers. */
    group = new_group();
    assert_ok(fcuCommSend(comm, a, WHOLE, 0, 0, group, 0));
    assert_ok(fcuCommRecv(comm, b, WHOLE, 0, 0, group, 0));
    assert_ok(fcuBufferDestroy(a));
    int_buffer(test_context(), INTS(9));
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
    assert_ok(fcuCommGroupDestroy(group));
    assert_ints(b, 1);
}

TEST(bad_operations_are_refused_and_harm_nothing, .alone = true)
{
    uint64_t comm = one_rank();
    check_operands(comm);
    check_groups(comm);
}

/* The keeper may be the one that frees them. */
static void await_used_bytes(uint64_t wanted)
{
    while (statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED) != wanted)
        nap(MILLISECONDS);
}

static int32_t reduce_in_a_loop(uint64_t comm, uint64_t own, uint64_t sum, uint64_t stream)
{
    int32_t status = 0;
    for (int i = 0; i < 5 && !status; i++)
        status = fcuCommAllReduce(comm, own, sum, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER);
    return status;
}

/* With its context current, a loop of all-reduces takes a shortcut from its third round. */
TEST(what_changes_after_a_loop_of_all_reduces_counts, .alone = true, .once = true)
{
    uint64_t comm = one_rank(), stream = new_stream(), other = new_stream(), group = new_group(), previous;
    uint64_t own = int_buffer(test_context(), INTS(1)), sum = int_buffer(test_context(), INTS(0));
    assert_ok(fcuCtxSetCurrent(test_context()));
    assert_ok(reduce_in_a_loop(comm, own, sum, stream));
    launch_delay(SLOW, other);
    launch_increment(own, other);
    assert_ok(reduce_in_a_loop(comm, own, sum, stream));
    begin_capture(stream);
    assert_ok(reduce_in_a_loop(comm, own, sum, stream));
    uint64_t exec = end_capture(stream);
    assert_ints(sum, 2);
    launch_increment(own, stream);
    assert_ok(fcuGraphLaunch(exec, stream));
    assert_ints(sum, 3);
    assert_ok(fcuGraphExecDestroy(exec));

    assert_ok(reduce_in_a_loop(comm, own, sum, 0));
    assert_ok(fcuCommAllReduce(comm, own, sum, WHOLE, FCU_COMM_SUM, 0, group, 0));
    assert_ok(fcuStreamSetCurrent(&previous, other));
    shared_word *gate = hold_stream(other);
    assert_ok(reduce_in_a_loop(comm, own, sum, 0));
    assert_fails(FCU_ERROR_NOT_READY, fcuBufferWait(sum, FCU_BUFFER_READ, SLOW));
    *gate = 1;
    assert_ok(fcuStreamSetCurrent(&previous, previous));

    assert_ok(reduce_in_a_loop(comm, own, sum, stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, reduce_in_a_loop(stream, own, sum, stream), "comm");
    assert_ok(fcuStreamDestroy(stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, reduce_in_a_loop(comm, own, sum, stream), "stream");
    assert_ok(reduce_in_a_loop(comm, own, sum, other));
    assert_ok(fcuCommDestroy(comm));
    assert_fails(FCU_ERROR_INVALID_HANDLE, reduce_in_a_loop(comm, own, sum, other), "comm");
    assert_ints(sum, 3);
}

TEST(a_loop_of_all_reduces_gets_nccls_failure, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t comm = one_rank(), stream = new_stream(), data = int_buffer(test_context(), INTS(1));
    assert_ok(fcuCtxSetCurrent(test_context()));
    shared_word *gate = hold_stream(stream);
    queue_trap(stream);
    assert_ok(reduce_in_a_loop(comm, data, data, stream));
    *gate = 1;
    ck_assert(DRIVER(cuStreamSynchronize, 2000)((CUstream)native_of(stream)) != CUDA_SUCCESS);
    assert_fails(FCU_ERROR_COMM_FAILED, reduce_in_a_loop(comm, data, data, stream), "fcuCommAllReduce", "NCCL reports");
    assert_fails(FCU_ERROR_COMM_FAILED, reduce_in_a_loop(comm, data, data, stream), "can only be destroyed");
}

TEST(a_repeated_operation_follows_a_buffer_that_sharing_has_moved, .alone = true, .once = true)
{
    char share[FCU_BUFFER_SHARE_SIZE];
    uint64_t comm = one_rank(), stream = new_stream();
    uint64_t own = int_buffer(test_context(), INTS(0)), sum = int_buffer(test_context(), INTS(0));
    for (int32_t round = 1; round <= 4; round++) {
        if (round == 3)
            assert_ok(fcuBufferShare(share, sizeof share, own, FOREVER));
        launch_increment(own, stream);
        for (int i = 0; i < 2; i++)
            assert_ok(fcuCommAllReduce(comm, own, sum, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
        assert_ints(sum, round);
    }
}

TEST(a_registration_keeps_its_buffer_until_it_or_the_communicator_ends, .alone = true, .once = true)
{
    uint64_t comm = one_rank();
    uint64_t registration;
    new_buffer(1, 0);
    uint64_t before = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    for (int round = 0; round < 3; round++) {
        bool ends_comm = round == 2;
        uint64_t buffer = new_buffer(KIB, round ? FCU_BUFFER_SHAREABLE : 0);
        REFUSED(fcuCommRegister(&registration, comm, buffer, 8 * KIB, FOREVER), "bytes");
        assert_ok(fcuCommRegister(&registration, comm, buffer, UINT64_MAX, FOREVER));
        assert_ok(fcuBufferDestroy(buffer));
        ck_assert_uint_gt(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), before);
        assert_ok(ends_comm ? fcuCommDestroy(comm) : fcuCommDeregister(registration));
        await_used_bytes(before);
        assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommDeregister(registration));
    }
}

static void end_in_callback(void *comms)
{
    uint64_t *handles = comms;
    handles[0] = (uint64_t)fcuCommDestroy(handles[0]);
    handles[1] = (uint64_t)fcuCommAbort(handles[1]);
}

TEST(finalizers_may_come_in_any_order_and_place, .alone = true, .once = true)
{
    uint64_t comms[2], last, stream;
    skip_unless_nccl();
    uint64_t context = context_of_device(0);
    for (int i = 0; i < 2; i++)
        assert_ok(fcuCommInitAll(&comms[i], &context, 1, NO_OPTIONS));
    assert_ok(fcuStreamCreate(context, &stream, 0));
    assert_ok(fcuLaunchHostFunc(stream, end_in_callback, comms));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert(!comms[0] && !comms[1]);

    uint64_t group = new_group();
    uint64_t data = int_buffer(context, INTS(1));
    assert_ok(fcuCommInitAll(&last, &context, 1, NO_OPTIONS));
    assert_ok(fcuCommAllReduce(last, data, data, WHOLE, FCU_COMM_SUM, stream, group, 0));
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
    assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommDestroy(last));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommGroupSubmit(group, FOREVER));
    assert_ok(fcuCommGroupDestroy(group));
    assert_ints(int_buffer(context_of_device(0), INTS(3)), 3);
}

TEST(one_thread_drives_several_devices_in_a_group, .alone = true)
{
    uint64_t comms[RANKS], contexts[RANKS], sums[RANKS], rings[RANKS], current;
    make_ranks(comms, contexts);
    uint64_t group = new_group();
    for (int32_t i = 0; i < RANKS; i++) {
        uint64_t own = int_buffer(contexts[i], INTS(1 + i));
        sums[i] = int_buffer(contexts[i], INTS(0));
        rings[i] = int_buffer(contexts[i], INTS(0));
        assert_ok(fcuCommSend(comms[i], own, WHOLE, (i + 1) % RANKS, 0, group, 0));
        assert_ok(fcuCommAllReduce(comms[i], own, sums[i], WHOLE, FCU_COMM_SUM, 0, group, 0));
        assert_ok(fcuCommRecv(comms[i], rings[i], WHOLE, (i + RANKS - 1) % RANKS, 0, group, 0));
    }
    /* With a timeout, NCCL connects on another thread. */
    assert_ok(fcuCommGroupSubmit(group, FOREVER - 1));
    for (int32_t i = 0; i < RANKS; i++) {
        assert_ints(sums[i], 6);
        assert_ints(rings[i], i ? i : RANKS);
    }
    assert_ok(fcuCtxGetCurrent(&current));
    ck_assert_uint_eq(current, 0);

    uint64_t stream;
    assert_ok(fcuStreamCreate(contexts[1], &stream, 0));
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuCommSend(comms[0], sums[0], WHOLE, 1, stream, 0, FOREVER), "stream");
    REFUSED(fcuCommSend(comms[0], sums[1], WHOLE, 1, AT_ONCE), "send is on device 1");
    REFUSED(fcuCommAllToAll(comms[0], sums[0], rings[0], WHOLE, AT_ONCE), "3 equal shares");
}

static void *submit_often(void *group)
{
    for (int i = 0; i < 10; i++)
        assert_ok(fcuCommGroupSubmit(*(uint64_t *)group, FOREVER));
    return NULL;
}

TEST(threads_may_submit_groups_that_list_communicators_in_opposite_orders, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t comms[] = {one_rank(), one_rank(), one_rank()}, groups[] = {new_group(), new_group()};
    uint64_t stream = new_stream(), data[3], part;
    for (int i = 0; i < 3; i++)
        data[i] = int_buffer(test_context(), INTS(i));
    for (int i = 0; i < 3; i++) {
        assert_ok(fcuCommAllGather(comms[i], data[i], data[i], WHOLE, 0, groups[0], 0));
        assert_ok(fcuCommAllGather(comms[2 - i], data[2 - i], data[2 - i], WHOLE, 0, groups[1], 0));
    }
    /* A split that waits for work has the middle one's turn, so both threads get as far as that. */
    uint64_t hold = SIM(hold_stream)(0, native_of(stream));
    assert_ok(fcuCommAllGather(comms[1], data[1], data[1], WHOLE, stream, 0, FOREVER));
    assert_ok(fcuCommSplit(&part, comms[1], FCU_COMM_NO_COLOR, 0, NO_OPTIONS, FOREVER));
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        ck_assert(!pthread_create(&threads[i], NULL, submit_often, &groups[i]));
    nap(SLOW);
    SIM(release_stream)(hold);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_ints(data[2], 2);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Lets each operation run a quarter of the timeout after the last. False if a stall has made one later than that. */
static bool outlasts_its_timeout(uint64_t timeout_ns)
{
    uint64_t comm = impatient_rank(timeout_ns), data = int_buffer(test_context(), INTS(1)), stream = new_stream();
    uint64_t holds[10], events[LENGTH(holds)], earlier = now_ns(), longest = 0;
    int32_t status = 0;
    for (size_t i = 0; i < LENGTH(holds); i++) {
        holds[i] = SIM(hold_stream)(0, native_of(stream));
        status = status ? status : fcuCommAllGather(comm, data, data, WHOLE, stream, 0, FOREVER);
        events[i] = event_behind(stream);
    }
    for (size_t i = 0; i < LENGTH(holds); i++) {
        nap(timeout_ns / 4);
        uint64_t released = now_ns();
        SIM(release_stream)(holds[i]);
        (void)fcuEventSynchronize(events[i]);
        uint64_t gap = now_ns() - earlier;
        longest = gap > longest ? gap : longest;
        earlier = released;
    }
    status = fcuCommWait(comm, FOREVER);
    ck_assert_msg(!status || longest >= timeout_ns, "%s", error_message(status));
    assert_ok(fcuCommAbort(comm));
    return !status;
}

TEST(the_timeout_is_for_each_operation_and_not_for_the_queue, .alone = true, .once = true)
{
    skip_unless_simulator();
    for (uint64_t timeout_ns = 200 * MILLISECONDS; !outlasts_its_timeout(timeout_ns);)
        timeout_ns *= 3;
}

TEST(a_failure_after_the_destroy_is_told_once, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t comm = impatient_rank(300 * MILLISECONDS), bystander = one_rank();
    uint64_t memory = device_memory(4), stream = new_stream(), idle = new_stream();
    uint64_t hold = SIM(hold_stream)(0, native_of(stream));
    assert_ok(fcuCommAllGather(comm, memory, memory, 4, 0, stream, 0, FOREVER));
    assert_ok(fcuCommDestroy(comm));
    while (!SIM(nccl_aborts)())
        nap(MILLISECONDS);
    assert_ok(fcuCommAbort(bystander));
    assert_fails(FCU_ERROR_COMM_FAILED, fcuStreamSynchronize(idle), "waited 0.3 s");
    SIM(release_stream)(hold);
    assert_ok(fcuStreamSynchronize(stream));
}

TEST(a_fault_names_the_operations_and_fails_the_wait_for_them, .alone = true, .once = true)
{
    uint64_t comm = one_rank(), data = int_buffer(test_context(), INTS(1)), stream = new_stream(), group = new_group();
    assert_ok(fcuHandleSetName(comm, "world"));
    assert_ok(fcuHandleSetName(stream, "steps"));
    assert_ok(fcuCommBroadcast(comm, data, data, WHOLE, 0, stream, 0, FOREVER));
    assert_ok(fcuCommWait(comm, FOREVER));
    shared_word *gate = hold_stream(stream);
    queue_trap(stream);
    for (int i = 0; i < 3; i++)
        assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
    assert_ok(fcuCommAllGather(comm, data, data, WHOLE, stream, group, 0));
    assert_ok(fcuCommAllGather(comm, 0, 0, 0, 0, stream, group, 0));
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
    *gate = 1;
    assert_fails(FCU_ERROR_LAUNCH_FAILED, fcuCommWait(comm, FOREVER),
                 "first:\n  \"world\", NCCL group on stream \"steps\"\n"
                 "  \"world\", NCCL all-reduce on stream \"steps\" (3 launches)\n  trap_kernel");
    ck_assert(!strstr(error_message(FCU_ERROR_LAUNCH_FAILED), "broadcast"));
}

CHILD(has_its_context_reset)
{
    uint64_t comm = one_rank(), context = test_context(), memory = device_memory(4), part;
    CUcontext native;
    assert_ok(fcuCommAllGather(comm, memory, memory, 4, 0, AT_ONCE));
    assert_ok(fcuCommWait(comm, FOREVER));
    ck_assert(!DRIVER(cuDevicePrimaryCtxReset, 11000)(0) && !DRIVER(cuDevicePrimaryCtxRetain, 7000)(&native, 0));
    assert_ints(int_buffer(context, INTS(3)), 3);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommAllGather(comm, memory, memory, 4, 0, AT_ONCE), "has reset");
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommSplit(&part, comm, 0, 0, NO_OPTIONS, FOREVER), "has reset");
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(comm, FOREVER), "has reset");
    assert_ok(fcuCommDestroy(comm));
    assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_ints(int_buffer(context_of_device(0), INTS(4)), 4);
    /* NCCL would crash on the memory that has gone, so its own stays, which is not for a leak checker to see. */
    ck_assert_uint_eq(SIM(nccl_aborts)(), 0);
    _exit(PASSED);
}

TEST(a_reset_by_another_library_fails_the_communicator, .once = true)
{
    skip_unless_simulator();
    skip_unless_driver(12000);
    run_child(has_its_context_reset);
}

TEST(a_rush_of_operations_is_still_watched, .alone = true, .once = true)
{
    uint64_t comm, context = test_context();
    skip_unless_simulator();
    uint64_t data = int_buffer(context, INTS(1));
    uint64_t streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};
    uint64_t address = device_memory(4);
    assert_ok(fcuCommInitAll(&comm, &context, 1, NO_OPTIONS));
    uint64_t first = SIM(hold_stream)(0, native_of(streams[0]));
    uint64_t last = SIM(hold_stream)(0, native_of(streams[3]));
    uint64_t events = SIM(live_objects)("CUevent");
    for (int i = 0; i < 1200; i++)
        assert_ok(fcuCommAllGather(comm, address, address, 4, 0, streams[i / 400], 0, FOREVER));
    assert_ok(fcuCommAllGather(comm, data, data, WHOLE, streams[3], 0, FOREVER));
    ck_assert_uint_lt(SIM(live_objects)("CUevent") - events, 1100);
    SIM(release_stream)(first);
    assert_ok(fcuStreamSynchronize(streams[2]));
    assert_fails(FCU_ERROR_NOT_READY, fcuCommWait(comm, SLOW));
    SIM(release_stream)(last);
    assert_ok(fcuCommWait(kept_comm(comm), FOREVER));
}
