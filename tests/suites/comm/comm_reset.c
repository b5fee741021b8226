/* NCCL's cleanup crashes in a context that has been reset, so the two are kept apart. */
#include "../tools/comm_tools.h"
#include "sim/sim.h"

#include <unistd.h>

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
        if (on_simulator())
            ck_assert_uint_eq(SIM(nccl_closings)(), aborts + 1);
    }
}

/* What NCCL is left with is not for a leak checker to see. */
static void end_with_closings(uint64_t count)
{
    nap(200 * MILLISECONDS);
    if (on_simulator())
        ck_assert_uint_eq(SIM(nccl_closings)(), count);
    _exit(PASSED);
}

CHILD(destroys_graphs_after_the_reset)
{
    uint64_t graphs[2], comms[2];
    skip_unless_nccl();
    for (int i = 0; i < 2; i++)
        graphs[i] = graph_of_new_comm(context_of_device(0), &comms[i]);
    assert_ok(fcuCommAbort(comms[0]));
    await_abort(1);
    reset_and_use(0);
    for (int i = 0; i < 2; i++)
        assert_ok(fcuGraphDestroy(graphs[i]));
    end_with_closings(0);
}

TEST(a_graph_may_outlive_the_reset_of_its_communicators_context, .alone = true, .once = true)
{
    skip_unless_nccl();
    run_child(destroys_graphs_after_the_reset);
}

static void make_two_ranks(uint64_t *comms)
{
    assert_ok(fcuCommInitAll(comms, (uint64_t[]){context_of_device(0), context_of_device(1)}, 2, NO_OPTIONS));
    for (int rank = 0; rank < 2; rank++)
        assert_ok(fcuCommWait(comms[rank], FOREVER));
}

CHILD(resets_one_rank_after_the_other)
{
    uint64_t comms[2];
    make_two_ranks(comms);
    reset_and_use(0);
    reset_and_use(1);
    ck_assert_uint_eq(SIM(nccl_closings)(), 1);

    /* Later ones owe nothing to those resets. */
    make_two_ranks(comms);
    for (int rank = 0; rank < 2; rank++)
        assert_ok(fcuCommDestroy(comms[rank]));
    reset_and_use(0);
    reset_and_use(1);
    end_with_closings(3);
}

TEST(the_last_rank_does_not_clean_up_in_anothers_context_that_has_been_reset, .once = true)
{
    skip_unless_simulator();
    run_child(resets_one_rank_after_the_other, "FLATCU_SIM_DEVICES=2");
}

/* With a graph, only the reset itself waits. */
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
