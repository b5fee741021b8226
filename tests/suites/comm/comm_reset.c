/* NCCL's cleanup crashes in a context that has been reset, so no reset comes before it. */
#include "../tools/comm_tools.h"
#include "graph_tools.h"
#include "sim/sim.h"

static uint64_t graph_of_new_comm(uint64_t context, uint64_t *comm)
{
    uint64_t stream, graph, data = int_buffer(context, INTS(1));
    assert_ok(fcuCommInitAll(comm, &context, 1, NO_OPTIONS));
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuCommAllReduce(*comm, data, data, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    return graph;
}

static void reset_and_use(int32_t device)
{
    assert_ok(fcuDevicePrimaryCtxReset(device));
    assert_ints(int_buffer(context_of_device(device), INTS(3)), 3);
}

static void await_abort(uint64_t count)
{
    while (on_simulator() && SIM(nccl_aborts)() < count)
        nap(MILLISECONDS);
    nap(50 * MILLISECONDS);
}

static void assert_closings(uint64_t count)
{
    if (on_simulator())
        ck_assert_uint_eq(SIM(nccl_closings)(), count);
}

TEST(a_reset_waits_for_the_closing_that_the_end_of_its_graphs_sets_off, .alone = true, .once = true)
{
    skip_unless_nccl();
    if (on_simulator())
        SIM(slow_nccl_closing)(100 * MILLISECONDS);
    for (uint64_t aborts = 0; aborts < 2; aborts++) {
        uint64_t context = context_of_device(0), comm, exec;
        uint64_t graph = graph_of_new_comm(context, &comm);
        assert_ok(fcuGraphInstantiate(context, &exec, graph, 0));
        assert_ok(fcuGraphDestroy(graph));
        if (aborts)
            assert_ok(fcuCommAbort(comm));
        await_abort(aborts);
        reset_and_use(0);
        assert_closings(aborts + 1);
    }
}

TEST(a_graph_may_outlive_the_last_release_of_its_communicators_context, .alone = true, .once = true)
{
    uint64_t context, comm;
    skip_unless_simulator();
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    uint64_t graph = graph_of_new_comm(context, &comm);
    assert_ok(fcuDevicePrimaryCtxRelease(0));
    nap(100 * MILLISECONDS);
    assert_ok(fcuGraphDestroy(graph));
    reset_and_use(0);
    assert_closings(1);
}

static void assert_reset_is_refused(void)
{
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuDevicePrimaryCtxReset(0), "the graphs", "other ranks", "call again");
}

TEST(a_reset_is_refused_until_the_graphs_of_its_communicators_are_destroyed, .alone = true, .once = true)
{
    uint64_t graphs[2], comms[2];
    skip_unless_nccl();
    for (int i = 0; i < 2; i++)
        graphs[i] = graph_of_new_comm(context_of_device(0), &comms[i]);
    assert_ok(fcuCommAbort(comms[0]));
    await_abort(1);
    assert_reset_is_refused();
    assert_ints(int_buffer(context_of_device(0), INTS(2)), 2);
    for (int i = 0; i < 2; i++)
        assert_ok(fcuGraphDestroy(graphs[i]));
    reset_and_use(0);
    assert_closings(2);
}

TEST(a_refused_reset_leaves_the_context_for_another_devices_executable_graph, .alone = true, .once = true)
{
    set_variable("FLATCU_SIM_DEVICES", "2");
    skip_unless_simulator();
    uint64_t context = context_of_device(0), data = int_buffer(context, INTS(5)), comm, exec, memory, node;
    uint64_t graph = graph_of_new_comm(context, &comm);
    assert_ok(fcuMemAlloc(context, &memory, 4));
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), context));
    assert_ok(fcuGraphInstantiate(context_of_device(1), &exec, graph, 0));
    assert_ok(fcuGraphDestroy(graph));
    assert_reset_is_refused();
    assert_ints(data, 5);
    assert_ok(fcuGraphExecDestroy(exec));
    reset_and_use(0);
    assert_closings(1);
}

TEST(a_reset_is_refused_until_the_processes_other_ranks_are_destroyed, .alone = true, .once = true)
{
    uint64_t comms[2];
    set_variable("FLATCU_SIM_DEVICES", "3");
    skip_unless_simulator();
    assert_ok(fcuCommInitAll(comms, (uint64_t[]){context_of_device(0), context_of_device(1)}, 2, NO_OPTIONS));
    for (int rank = 0; rank < 2; rank++)
        assert_ok(fcuCommWait(comms[rank], FOREVER));
    reset_and_use(2);
    assert_reset_is_refused();
    assert_ok(fcuCommDestroy(comms[1]));
    reset_and_use(0);
    assert_closings(2);
    reset_and_use(1);
}

TEST(a_reset_gives_up_on_a_closing_that_is_stuck, .alone = true, .once = true)
{
    uint64_t comm;
    set_variable("FLATCU_SIM_DEVICES", "2");
    skip_unless_simulator();
    SIM(slow_nccl_closing)(FOREVER);
    uint64_t graph = graph_of_new_comm(context_of_device(0), &comm);
    assert_ok(fcuCommAbort(comm));
    await_abort(1);
    assert_ok(fcuGraphDestroy(graph));
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuDevicePrimaryCtxReset(0), "still closing", "call again");
    reset_and_use(1);
    SIM(slow_nccl_closing)(0);
    while (fcuDevicePrimaryCtxReset(0) == FCU_ERROR_ILLEGAL_STATE)
        nap(10 * MILLISECONDS);
    reset_and_use(0);
    ck_assert_uint_eq(SIM(nccl_closings)(), 1);
}
