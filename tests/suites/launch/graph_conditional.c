/* Conditional nodes, and the graphs that are their bodies. */
#include "graph_tools.h"
#include "sim/sim.h"

/* Gives the status, so that a caller can expect a refusal. */
static int32_t add_conditional(uint64_t graph, uint64_t handle, int32_t type, uint64_t *bodies, uint64_t count)
{
    uint64_t node;
    return fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0,
                           OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_CONDITIONAL,
                                   FCU_OPT_CONDITIONAL_NODE_HANDLE, handle, FCU_OPT_CONDITIONAL_NODE_TYPE, type,
                                   FCU_OPT_CONDITIONAL_NODE_SIZE, count, FCU_OPT_CONDITIONAL_NODE_GRAPH_OUT_ADDRESS,
                                   ADDRESS(bodies), FCU_OPT_CONDITIONAL_NODE_GRAPH_OUT_SIZE, count));
}

TEST(a_while_node_loops_over_a_captured_body)
{
    skip_unless_driver(12030);
    shared_word *state = shared_memory(8);
    uint64_t graph = test_graph(), stream = test_stream(), handle, body, module, ended;
    assert_ok(fcuModuleLoad(test_context(), &module, source_path("tests/kernels/conditional.gen.ptx")));
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 1, FCU_GRAPH_COND_ASSIGN_DEFAULT));
    assert_ok(add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_WHILE, &body, 1));
    assert_ok(fcuStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(
        fcuLaunchKernel(function_of(module, "collatz_step"), SHAPE_1D(1, 1), stream, ARGS(handle, ADDRESS(state))));
    assert_ok(fcuStreamEndCapture(stream, &ended));
    ck_assert_uint_eq(ended, body);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphDestroy(body), "borrowed");

    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphDestroy(graph));
    assert_stale(body);
    state[0] = 27;
    run_exec(exec);
    ck_assert(state[0] == 1 && state[1] == 111);
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, stream), "a module");
}

/* The bare driver faults on the undefined value, when one launch follows another. */
TEST(a_condition_with_no_default_starts_as_0)
{
    skip_unless_driver(12030);
    shared_word *word = shared_memory(4);
    uint64_t stream = test_stream(), handle, body;
    for (int round = 0; round < 12; round++) {
        uint64_t graph = test_graph();
        assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 1, 0));
        assert_ok(add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_IF, &body, 1));
        add_fill(body, word, 1);
        uint64_t exec = instantiate(graph);
        for (int launch = 0; launch < 8; launch++)
            assert_ok(fcuGraphLaunch(exec, stream));
        assert_ok(fcuStreamSynchronize(stream));
    }
    ck_assert_uint_eq(*word, 0);
}

TEST(under_the_sanitizer_the_first_handle_runs_a_kernel_and_harms_no_capture, .alone = true, .once = true)
{
    set_variable("NV_SANITIZER_INJECTION_PORT_BASE", "1");
    skip_unless_simulator();
    skip_unless_driver(12030);
    uint64_t graph = test_graph(), stream = test_stream(), handle, ended;
    uint64_t launches = SIM(calls)("cuLaunchKernel"), waits = SIM(calls)("cuStreamSynchronize");
    assert_ok(fcuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 2; i++) {
        assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 0, 0));
        ck_assert_uint_eq(SIM(calls)("cuLaunchKernel"), launches + 1);
        ck_assert_uint_eq(SIM(calls)("cuStreamSynchronize"), waits + 1);
    }
    assert_ok(fcuStreamEndCapture(stream, &ended));
}

TEST(a_failed_capture_into_a_body_loses_the_graph_around_it)
{
    skip_unless_driver(12030);
    uint64_t graph = test_graph(), stream = test_stream(), handle, body, ended;
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 0, 0));
    assert_ok(add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_IF, &body, 1));
    assert_ok(fcuStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &ended));
    assert_stale(graph);
}

TEST(a_switch_node_runs_one_body)
{
    skip_unless_driver(12030);
    shared_word *words = shared_memory(12);
    uint64_t graph = test_graph(), handle, bodies[3];
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 1, FCU_GRAPH_COND_ASSIGN_DEFAULT));
    if (driver_version() < 12080) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_SWITCH, bodies, 3), "SWITCH", "12.8");
        return;
    }
    assert_ok(add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_SWITCH, bodies, 3));
    for (int i = 0; i < 3; i++)
        add_fill(bodies[i], words + i, 1);
    run_exec(instantiate(graph));
    ck_assert(words[0] == 0 && words[1] == 1 && words[2] == 0);
}

static int32_t add_after(uint64_t graph, uint64_t kernel, uint64_t edge, uint64_t handle)
{
    uint64_t node;
    return fcuGraphAddNode(test_context(), &node, graph, &kernel, &edge, 1,
                           OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_CONDITIONAL,
                                   FCU_OPT_CONDITIONAL_NODE_HANDLE, handle, FCU_OPT_CONDITIONAL_NODE_SIZE, 1));
}

TEST(a_conditional_node_with_edge_data_may_be_refused)
{
    enum { PROGRAMMATIC = 1 << 16 | FCU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC };
    skip_unless_driver(12030);
    uint64_t graph = test_graph(), kernel = add_fill(graph, shared_memory(4), 1), clone, other, foreign, own;
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphClone(&other, graph));
    assert_ok(fcuGraphNodeFindInClone(&kernel, kernel, clone));
    assert_ok(fcuGraphConditionalHandleCreate(&foreign, other, test_context(), 0, 0));
    assert_fails(FCU_ERROR_INVALID_VALUE, add_after(clone, kernel, FCU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, foreign));
    assert_fails(FCU_ERROR_INVALID_VALUE, add_after(clone, kernel, FCU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, 0));
    assert_fails(FCU_ERROR_INVALID_VALUE, add_after(clone, kernel, 0, foreign));
    assert_ok(fcuGraphConditionalHandleCreate(&own, clone, test_context(), 0, 0));
    assert_fails(FCU_ERROR_INVALID_VALUE, add_after(clone, kernel, PROGRAMMATIC, own), "between two");
    ck_assert_uint_eq(count_nodes(clone), 1);
    assert_ok(fcuGraphDestroy(other));
    assert_ok(fcuGraphDestroy(clone));
}

TEST(no_capture_begins_inside_one_that_has_failed)
{
    skip_unless_driver(12030);
    uint64_t graph = test_graph(), outer = test_stream(), inner = test_stream(), handle, body, ended;
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 0, 0));
    assert_ok(add_conditional(graph, handle, FCU_GRAPH_COND_TYPE_IF, &body, 1));
    assert_ok(fcuStreamBeginCaptureToGraph(outer, graph, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(outer));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED,
                 fcuStreamBeginCaptureToGraph(inner, body, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_RELAXED), "around");
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(outer, &ended));
    assert_stale(body);
}

/* A capture, and on another stream one into the body of its conditional node. */
typedef struct {
    uint64_t outer, inner, graph, body;
} nest;

static nest begin_nest(int32_t mode)
{
    nest made = {.outer = test_stream(), .inner = test_stream()};
    uint64_t node, count;
    assert_ok(fcuStreamBeginCapture(made.outer, mode));
    assert_ok(fcuStreamGetCaptureInfo(made.outer, &(int32_t){0}, NULL, &made.graph, NULL, NULL, 0, NULL));
    made.body = add_if_body(made.graph);
    assert_ok(fcuGraphGetNodes(made.graph, &node, 1, &count));
    assert_ok(fcuStreamUpdateCaptureDependencies(made.outer, &node, NULL, 1, FCU_STREAM_SET_CAPTURE_DEPENDENCIES));
    assert_ok(fcuStreamBeginCaptureToGraph(made.inner, made.body, NULL, NULL, 0, mode));
    return made;
}

static void spoil(uint64_t stream)
{
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
}

static void assert_no_capture(void)
{
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert(device_memory(4));
}

TEST(a_body_is_captured_inside_a_capture_and_ends_first)
{
    skip_unless_driver(12030);
    shared_word *word = shared_memory(4);
    uint64_t ended;
    (void)test_kernel("increment");
    nest both = begin_nest(FCU_STREAM_CAPTURE_MODE_GLOBAL);
    queue_increment(both.inner, word);
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuStreamEndCapture(both.outer, &ended), "End that one first");
    assert_ok(fcuStreamEndCapture(both.inner, &ended));
    queue_increment(both.outer, word);
    assert_ok(fcuStreamEndCapture(both.outer, &ended));
    ck_assert_uint_eq(ended, both.graph);
    run_exec(instantiate(ended));
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuGraphDestroy(ended));
}

TEST(a_forbidden_call_fails_only_the_outer_capture)
{
    skip_unless_driver(12030);
    uint64_t ended, memory;
    nest both = begin_nest(FCU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuMemAlloc(test_context(), &memory, 4));
    assert_ok(fcuStreamEndCapture(both.inner, &ended));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(both.outer, &ended));
    assert_stale(both.body);
    assert_no_capture();
}

TEST(a_capture_that_has_lost_a_body_ends_even_with_a_loose_branch)
{
    skip_unless_driver(12030);
    shared_word *word = shared_memory(4);
    uint64_t branch = test_stream(), event = test_event(0), ended;
    (void)test_kernel("increment");
    nest both = begin_nest(FCU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(fcuEventRecord(event, both.outer));
    assert_ok(fcuStreamWaitEvent(branch, event, 0));
    queue_increment(branch, word);
    spoil(both.inner);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(both.inner, &ended));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(both.outer, &ended), "body", "Begin again");
    assert_no_capture();
}

TEST(the_streams_of_nested_captures_are_destroyed_in_either_order)
{
    skip_unless_driver(12030);
    for (int i = 0; i < 4; i++) {
        nest both = begin_nest(i < 2 ? FCU_STREAM_CAPTURE_MODE_RELAXED : FCU_STREAM_CAPTURE_MODE_GLOBAL);
        assert_ok(fcuStreamDestroy(i % 2 ? both.inner : both.outer));
        assert_ok(fcuStreamDestroy(i % 2 ? both.outer : both.inner));
        assert_stale(both.graph);
        assert_no_capture();
    }
}

TEST(a_reset_ends_nested_captures, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t context;
    nest both = begin_nest(FCU_STREAM_CAPTURE_MODE_RELAXED);
    assert_ok(fcuDevicePrimaryCtxReset(0));
    ck_assert_uint_eq(SIM(calls)("cuDevicePrimaryCtxReset"), 1);
    assert_stale(both.graph);
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
}

TEST(when_both_captures_fail_the_outer_one_is_left_in_the_driver, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t ended;
    nest both = begin_nest(FCU_STREAM_CAPTURE_MODE_RELAXED);
    spoil(both.inner);
    spoil(both.outer);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(both.inner, &ended));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(both.outer, &ended), "Restart");
    assert_ok(fcuStreamDestroy(both.outer));
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuDevicePrimaryCtxReset(0), "Restart");
    assert_ok(fcuDevicePrimaryCtxRelease(0));
}

TEST(so_it_is_when_their_context_is_destroyed, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t context = new_context(0), graph = test_graph(), targets[] = {graph, add_if_body(graph)}, streams[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(fcuStreamCreate(context, &streams[i], FCU_STREAM_NON_BLOCKING));
        assert_ok(fcuStreamBeginCaptureToGraph(streams[i], targets[i], NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    }
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuCtxSynchronize(context));
    assert_ok(fcuCtxDestroy(context));
    assert_stale(graph);
}

/* Whether the driver takes such a body is its own affair. */
TEST(a_body_with_the_outer_graphs_handle_is_refused_or_outlives_that_graph, .alone = true)
{
    skip_unless_driver(12040);
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), body = add_if_body(graph), handle, inner, exec;
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 1, FCU_GRAPH_COND_ASSIGN_DEFAULT));
    assert_ok(add_conditional(body, handle, FCU_GRAPH_COND_TYPE_IF, &inner, 1));
    add_empty(inner, FIRST);
    add_fill(body, word, 7);
    int32_t status = fcuGraphInstantiate(test_context(), &exec, body, 0);
    assert_ok(fcuGraphDestroy(graph));
    if (!status) {
        run_exec(exec);
        assert_ok(fcuGraphExecDestroy(exec));
    }
    ck_assert_uint_eq(*word, status ? 0 : 7);
}
