/* An exit takes flatcu's threads out of NCCL and the driver before those shut down. */
#include "../tools/comm_tools.h"
#include "sim/sim.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

static uint64_t (*count_closings)(void);

static void need_one_closing(void)
{
    if (count_closings() != 1)
        _Exit(EXIT_FAILURE);
}

/* While there is a graph, the keeper does not wait for the abort. */
CHILD(exits_during_a_slow_abort)
{
    uint64_t context, comm, stream, data, graph;
    count_closings = SIM(nccl_closings);
    ck_assert_int_eq(atexit(need_one_closing), 0);
    SIM(slow_nccl_closing)(500 * MILLISECONDS);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuCommInitAll(&comm, &context, 1, NO_OPTIONS));
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuBufferCreate(context, &data, 4, FCU_TYPE_INT32, FCU_BUFFER_ZEROED, 0, FOREVER));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuCommAbort(comm));
    while (!SIM(nccl_aborts)())
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
    nanosleep(&(struct timespec){0, 50 * MILLISECONDS}, NULL);
    assert_ok(fcuGraphDestroy(graph));
}

TEST(an_exit_waits_for_an_abort_that_has_outlasted_the_keepers_wait, .once = true)
{
    skip_unless_simulator();
    run_child(exits_during_a_slow_abort);
}

static _Atomic bool nccl_is_starting;

static void add_handler_as_nccl_does(void)
{
    nccl_is_starting = atexit(need_one_closing) == 0;
}

CHILD(exits_before_any_communicator_has_joined)
{
    char id[FCU_COMM_ID_SIZE];
    uint64_t context, comm;
    count_closings = SIM(nccl_closings);
    SIM(run_as_nccl_starts)(add_handler_as_nccl_does);
    SIM(slow_nccl_closing)(500 * MILLISECONDS);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuCommGetUniqueId(id, sizeof id));
    assert_ok(fcuCommInitRank(context, &comm, 2, id, sizeof id, 0, NO_OPTIONS));
    while (!nccl_is_starting)
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
    assert_ok(fcuCommAbort(comm));
    while (!SIM(nccl_aborts)())
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
}

TEST(an_exit_waits_before_the_handlers_that_nccl_added_as_it_started, .once = true)
{
    skip_unless_simulator();
    run_child(exits_before_any_communicator_has_joined);
}

/* The joining thread would otherwise put flatcu's wait first again. */
static void add_handler_and_let_main_exit(void)
{
    add_handler_as_nccl_does();
    nanosleep(&(struct timespec){0, 100 * MILLISECONDS}, NULL);
}

CHILD(exits_as_nccl_adds_a_handler)
{
    char id[FCU_COMM_ID_SIZE];
    uint64_t context, comm;
    count_closings = SIM(nccl_closings);
    SIM(run_as_nccl_starts)(add_handler_and_let_main_exit);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuCommGetUniqueId(id, sizeof id));
    assert_ok(fcuCommInitRank(context, &comm, 2, id, sizeof id, 0, NO_OPTIONS));
    while (!nccl_is_starting)
        sched_yield();
}

TEST(even_before_one_that_nccl_has_only_just_added, .once = true)
{
    skip_unless_simulator();
    run_child(exits_as_nccl_adds_a_handler);
}

static _Atomic bool cleanup_has_begun, cleanup_has_ended;

static void clean_up_slowly(void *unused)
{
    (void)unused;
    cleanup_has_begun = true;
    nanosleep(&(struct timespec){0, 300 * MILLISECONDS}, NULL);
    cleanup_has_ended = true;
}

static void need_ended_cleanup(void)
{
    if (!cleanup_has_ended)
        _Exit(EXIT_FAILURE);
}

static void add_cleanup_as_a_runtime_does(void)
{
    static pthread_key_t key;
    if (pthread_key_create(&key, clean_up_slowly) || pthread_setspecific(key, &key) || atexit(need_ended_cleanup))
        _Exit(EXIT_FAILURE);
}

CHILD(exits_as_the_joining_thread_ends)
{
    uint64_t context, comm;
    SIM(run_as_nccl_starts)(add_cleanup_as_a_runtime_does);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuCommInitAll(&comm, &context, 1, NO_OPTIONS));
    while (!cleanup_has_begun)
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
}

TEST(an_exit_waits_for_the_cleanup_of_a_thread_that_is_ending, .once = true)
{
    skip_unless_simulator();
    run_child(exits_as_the_joining_thread_ends);
}

/* Once the communicator is aborted, the rest is quick. */
static uint64_t (*count_aborts)(void);

static void take_a_second(void *unused)
{
    (void)unused;
    if (!count_aborts())
        nanosleep(&(struct timespec){1, 0}, NULL);
}

CHILD(exits_with_a_long_queue)
{
    uint64_t context, comm, stream, data;
    count_closings = SIM(nccl_closings);
    count_aborts = SIM(nccl_aborts);
    ck_assert_int_eq(atexit(need_one_closing), 0);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(fcuCommInitAll(&comm, &context, 1, NO_OPTIONS));
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuBufferCreate(context, &data, 4, FCU_TYPE_INT32, FCU_BUFFER_ZEROED, 0, FOREVER));
    for (int i = 0; i < 20; i++) {
        assert_ok(fcuLaunchHostFunc(stream, take_a_second, NULL));
        assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
    }
}

TEST(an_exit_aborts_a_queue_that_outlasts_its_wait, .once = true)
{
    skip_unless_simulator();
    run_child(exits_with_a_long_queue);
}

static uint64_t contexts[2];

static void reset_after_flatcus_handler(void)
{
    uint64_t comm;
    if (fcuCommInitAll(&comm, contexts, 1, NO_OPTIONS) != FCU_ERROR_ILLEGAL_STATE ||
        fcuDevicePrimaryCtxReset(0) != FCU_SUCCESS)
        _Exit(EXIT_FAILURE);
}

/* Its closing starts so late that the keeper is still waiting for it when the exit gives up. */
CHILD(exits_with_a_closing_that_outlasts_the_wait)
{
    uint64_t comms[2], streams[2], data[2], group;
    count_aborts = SIM(nccl_aborts);
    SIM(slow_nccl_closing)(20000 * MILLISECONDS);
    for (int32_t rank = 0; rank < 2; rank++)
        assert_ok(fcuDevicePrimaryCtxRetain(&contexts[rank], rank));
    ck_assert_int_eq(atexit(reset_after_flatcus_handler), 0);
    assert_ok(fcuCommInitAll(comms, contexts, 2, NO_OPTIONS));
    assert_ok(fcuCommGroupCreate(&group));
    for (int rank = 0; rank < 2; rank++) {
        assert_ok(fcuStreamCreate(contexts[rank], &streams[rank], FCU_STREAM_NON_BLOCKING));
        assert_ok(fcuBufferCreate(contexts[rank], &data[rank], 4, FCU_TYPE_INT32, FCU_BUFFER_ZEROED, 0, FOREVER));
        assert_ok(fcuCommAllReduce(comms[rank], data[rank], data[rank], WHOLE, FCU_COMM_SUM, streams[rank], group, 0));
    }
    for (int i = 0; i < 7; i++) {
        assert_ok(fcuLaunchHostFunc(streams[0], take_a_second, NULL));
        assert_ok(fcuCommGroupSubmit(group, FOREVER));
    }
}

TEST(a_later_exit_handler_waits_for_no_communicator_and_gets_no_new_one, .once = true)
{
    skip_unless_simulator();
    run_child(exits_with_a_closing_that_outlasts_the_wait, "FLATCU_SIM_DEVICES=2");
}
