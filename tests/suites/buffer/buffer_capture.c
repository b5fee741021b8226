/* Buffers in captures and graphs. */
#include "buffer_tools.h"
#include "graph_tools.h"
#include "sim/sim.h"

#include <cudaTypedefs.h>

TEST(work_that_names_no_stream_is_in_the_graph)
{
    uint64_t stream = new_stream(), x = new_buffer(4, 0), sum = new_buffer(4, FCU_BUFFER_ZEROED);
    launch_fill(x, word_of(1), 0);
    begin_capture(stream);
    uint64_t zeros = new_buffer(4, FCU_BUFFER_ZEROED), uploaded = new_buffer(4, 0), copy = new_buffer(4, 0);
    assert_ok(fcuBufferUpload(uploaded, 0, (float[]){10, 10, 10, 10}, 16, 0, FOREVER));
    launch_add(x, zeros, 0);
    launch_add(zeros, uploaded, 0);
    assert_ok(fcuBufferCopy(copy, uploaded, 0, FOREVER));
    launch_add(copy, sum, 0);
    uint64_t exec = end_capture(stream);
    assert_all_words(sum, 0);
    for (int i = 0; i < 3; i++)
        assert_ok(fcuGraphLaunch(exec, i ? stream : 0));
    assert_all_words(sum, word_of(33));
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(so_is_work_on_another_stream_that_needs_what_the_capture_writes)
{
    uint64_t stream = new_stream(), other = new_stream(), x = new_buffer(4, 0), y = new_buffer(4, FCU_BUFFER_ZEROED);
    uint64_t apart = new_buffer(4, 0);
    begin_capture(stream);
    launch_fill(x, word_of(2), stream);
    launch_add(x, y, other);
    launch_fill(apart, 5, other);
    assert_all_words(apart, 5);
    uint64_t exec = end_capture(stream);
    assert_all_words(y, 0);
    assert_ok(fcuGraphSubmit(exec, 0, FOREVER));
    assert_all_words(y, word_of(2));
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(temporaries_share_memory_and_end_with_the_graph)
{
    const uint64_t words = 5 * MIB;
    uint64_t stream = new_stream(), sum = new_buffer(4, FCU_BUFFER_ZEROED);
    uint64_t before = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    begin_capture(stream);
    for (int i = 1; i <= 20; i++) {
        uint64_t temporary = new_buffer(words, 0), head = view_of(temporary, 0, 4, 0);
        launch_fill(head, word_of((float)i), 0);
        launch_add(head, sum, 0);
        assert_ok(fcuBufferDestroy(temporary));
        assert_ok(fcuBufferDestroy(head));
    }
    uint64_t exec = end_capture(stream);
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), before + 4 * words);
    ck_assert_uint_ge(statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS), 4 * words);
    assert_ok(fcuGraphSubmit(exec, 0, FOREVER));
    assert_ok(fcuGraphExecDestroy(exec));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), before);
    assert_all_words(sum, word_of(210));
}

TEST(a_dropped_temporary_is_handed_on_once_though_the_unfinished_graph_is_launched)
{
    skip_unless_driver(12000);
    uint64_t stream = new_stream(), sum = new_buffer(4, FCU_BUFFER_ZEROED), graph, unfinished;
    int32_t status;
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    uint64_t dropped = new_buffer(4, 0);
    launch_fill(dropped, word_of(1), 0);
    assert_ok(fcuBufferDestroy(dropped));
    assert_ok(fcuStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL, 0, NULL));
    assert_ok(fcuGraphInstantiateWithParams(test_context(), &unfinished, graph, NO_OPTIONS));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuGraphSubmit(unfinished, stream, FOREVER));
    uint64_t two = new_buffer(4, 0), three = new_buffer(4, 0);
    launch_fill(two, word_of(2), 0);
    launch_fill(three, word_of(3), 0);
    launch_add(two, sum, 0);
    launch_add(three, sum, 0);
    uint64_t exec = end_capture(stream);
    assert_ok(fcuGraphSubmit(exec, 0, FOREVER));
    assert_all_words(sum, word_of(5));
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphExecDestroy(unfinished));
}

/* A graph that adds a dropped buffer of ones to the sum. */
static uint64_t capture_addition(uint64_t sum)
{
    uint64_t stream = new_stream(), ones = new_buffer(4, 0), graph;
    launch_fill(ones, word_of(1), 0);
    begin_capture(stream);
    launch_add(ones, sum, 0);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuBufferDestroy(ones));
    return graph;
}

static void assert_adds(uint64_t exec, uint64_t sum)
{
    uint64_t first = new_stream(), second = new_stream();
    launch_fill(new_buffer(4, 0), word_of(100), 0);
    launch_delay(SLOW, first);
    launch_fill(sum, word_of(5), first);
    launch_delay(2 * SLOW, second);
    assert_ok(fcuGraphLaunch(exec, second));
    assert_all_words(sum, word_of(6));
}

TEST(clones_children_and_updates_keep_and_order_the_buffers)
{
    uint64_t sum = new_buffer(4, 0), other_sum = new_buffer(4, 0), clone, parent, node, exec;
    uint64_t graph = capture_addition(sum);
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuGraphCreate(&parent, 0));
    assert_ok(fcuGraphAddChildGraphNode(&node, parent, NULL, 0, clone));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, parent, 0));
    assert_ok(fcuGraphDestroy(parent));
    assert_adds(exec, sum);
    assert_ok(fcuGraphExecDestroy(exec));

    assert_ok(fcuGraphInstantiate(test_context(), &exec, clone, 0));
    assert_ok(fcuGraphDestroy(clone));
    uint64_t kept = statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS);
    graph = capture_addition(other_sum);
    assert_ok(fcuGraphExecUpdate(exec, graph, NO_OPTIONS));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS), kept);
    assert_adds(exec, other_sum);
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(no_wait_or_drop_breaks_a_capture)
{
    uint64_t stream = new_stream(), other = new_stream(), x = new_buffer(4, 0), earlier = new_buffer(4, 0), address;
    uint64_t exposed = new_buffer(8 * MIB, 0), pinned = new_buffer(4, FCU_BUFFER_PINNED);
    uint32_t word;
    const int32_t refused = FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    assert_ok(fcuBufferGetAddress(&address, exposed, FOREVER));
    launch_delay(SLOW, stream);
    launch_fill(earlier, 3, stream);
    begin_capture(stream);
    launch_fill(x, 1, 0);
    assert_all_words(earlier, 3);
    assert_fails(refused, fcuBufferDownload(&word, x, 0, 4, 0, FOREVER), "unharmed");
    assert_fails(refused, fcuBufferDownload(&word, earlier, 0, 4, stream, FOREVER), "unharmed");
    assert_fails(refused, fcuBufferWait(x, FCU_BUFFER_READ, FOREVER), "unharmed");
    assert_fails(refused, fcuStreamSynchronizeFor(stream, 0), "unharmed");
    assert_fails(FCU_ERROR_CAPTURED_EVENT, fcuEventSynchronizeFor(event_behind(stream), 0), "unharmed");
    assert_ok(fcuStreamSynchronizeFor(other, FOREVER));
    assert_ok(fcuCtxSynchronizeFor(test_context(), FOREVER));
    assert_ok(fcuBufferDestroy(exposed));
    assert_ok(fcuBufferDestroy(pinned));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    uint64_t exec = end_capture(stream);
    assert_ok(fcuGraphSubmit(exec, 0, FOREVER));
    assert_all_words(x, 1);
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(the_default_stream_is_refused_beside_a_blocking_capture)
{
    uint64_t blocking, x = new_buffer(4, FCU_BUFFER_ZEROED), y = new_buffer(4, 0);
    assert_ok(fcuStreamCreate(test_context(), &blocking, FCU_STREAM_DEFAULT));
    begin_capture(blocking);
    launch_fill(y, 1, 0);
    assert_all_words(x, 0);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_IMPLICIT, fcuBufferFill(x, "a", 1, FCU_STREAM_LEGACY, FOREVER), "unharmed");
    assert_ok(fcuGraphExecDestroy(end_capture(blocking)));
    assert_ok(fcuStreamDestroy(blocking));
}

TEST(a_wait_for_the_context_spares_a_blocking_stream_that_flatcu_has_not_seen)
{
    CUstream theirs;
    CUgraph graph;
    uint64_t context = new_context(0);
    assert_ok(fcuCtxPushCurrent(context));
    ck_assert_int_eq(DRIVER(cuStreamCreate, 2000)(&theirs, CU_STREAM_DEFAULT), 0);
    ck_assert_int_eq(DRIVER(cuStreamBeginCapture, 10010)(theirs, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    assert_ok(fcuCtxSynchronizeFor(context, FOREVER));
    ck_assert_int_eq(DRIVER(cuStreamEndCapture, 10000)(theirs, &graph), 0);
    ck_assert_int_eq(DRIVER(cuGraphDestroy, 10000)(graph), 0);
    ck_assert_int_eq(DRIVER(cuStreamDestroy, 4000)(theirs), 0);
    assert_ok(fcuCtxPopCurrent(NULL));
    assert_ok(fcuCtxDestroy(context));
}

static void drop_behind_a_small_fill(uint64_t buffer, uint64_t stream)
{
    uint64_t word;
    assert_ok(fcuBufferView(&word, buffer, 0, 4, 0, 0));
    launch_fill(word, 1, stream);
    assert_ok(fcuBufferDestroy(word));
    assert_ok(fcuBufferDestroy(buffer));
}

TEST(a_trim_gets_past_work_that_another_librarys_capture_hides, .alone = true)
{
    CUstream theirs;
    CUgraph graph;
    assert_ok(fcuCtxPushCurrent(test_context()));
    ck_assert_int_eq(DRIVER(cuStreamCreate, 2000)(&theirs, CU_STREAM_DEFAULT), 0);
    launch_fill(new_buffer(4, 0), 1, 0);
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        uint64_t dropped = is_pinned ? new_buffer(4, FCU_BUFFER_PINNED) : new_buffer(32 * MIB, 0);
        /* The real driver may hold up this thread too, which could then not open a gate. */
        shared_word *gate = on_simulator() ? hold_stream(FCU_STREAM_LEGACY) : NULL;
        drop_behind_a_small_fill(dropped, 0);
        ck_assert_int_eq(DRIVER(cuStreamBeginCapture, 10010)(theirs, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
        if (gate) {
            assert_fails(FCU_ERROR_NOT_READY, fcuBufferTrim(test_context(), 10 * MILLISECONDS));
            *gate = 1;
        }
        assert_ok(fcuBufferTrim(test_context(), FOREVER));
        ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_CACHED), 0);
        ck_assert_int_eq(DRIVER(cuStreamEndCapture, 10000)(theirs, &graph), 0);
        ck_assert_int_eq(DRIVER(cuGraphDestroy, 10000)(graph), 0);
    }
    ck_assert_int_eq(DRIVER(cuStreamDestroy, 4000)(theirs), 0);
    assert_ok(fcuCtxPopCurrent(NULL));
}

/* The janitor's record could fall just after another library has begun a capture, and would break that. */
TEST(a_drop_leaves_the_janitor_nothing_to_record_on_a_stream_that_others_can_capture, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t streams[] = {FCU_STREAM_LEGACY, new_stream()};
    ck_assert(native_of(streams[1]));
    for (int i = 0; i < 4; i++) {
        bool is_pinned = i >= 2;
        uint64_t stream = streams[i % 2];
        uint64_t dropped = is_pinned ? new_buffer(4, FCU_BUFFER_PINNED) : new_buffer(32 * MIB, 0);
        shared_word *gate = hold_stream(stream);
        drop_behind_a_small_fill(dropped, stream);
        /* This takes it out of the cache. */
        if (is_pinned)
            assert_fails(FCU_ERROR_NOT_READY, fcuBufferTrim(test_context(), 0));
        uint64_t records = SIM(calls)("cuEventRecord");
        assert_fails(FCU_ERROR_NOT_READY, fcuBufferTrim(test_context(), 10 * MILLISECONDS));
        *gate = 1;
        assert_ok(fcuBufferTrim(test_context(), FOREVER));
        ck_assert_uint_eq(SIM(calls)("cuEventRecord"), records);
    }
}

TEST(another_librarys_capture_keeps_its_buffers_and_survives_drops)
{
    uint64_t stream = new_stream(), ones = new_buffer(4, 0), sum = new_buffer(4, FCU_BUFFER_ZEROED), address;
    uint64_t exposed = new_buffer(8 * MIB, 0), before = statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS);
    CUstream native = (CUstream)(uintptr_t)native_of(stream);
    CUgraph graph;
    CUgraphExec exec;
    assert_ok(fcuBufferGetAddress(&address, exposed, FOREVER));
    launch_delay(SLOW, stream);
    launch_fill(ones, word_of(1), stream);
    assert_ok(fcuCtxPushCurrent(test_context()));
    ck_assert_int_eq(DRIVER(cuStreamBeginCapture, 10010)(native, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    launch_add(ones, sum, stream);
    assert_ok(fcuBufferDestroy(ones));
    assert_ok(fcuBufferDestroy(exposed));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    assert_ok(fcuCtxSynchronizeFor(test_context(), FOREVER));
    ck_assert_int_eq(DRIVER(cuStreamEndCapture, 10000)(native, &graph), 0);
    ck_assert_int_eq(DRIVER(cuGraphInstantiateWithFlags, 11040)(&exec, graph, 0), 0);
    ck_assert_int_eq(DRIVER(cuGraphDestroy, 10000)(graph), 0);
    launch_fill(new_buffer(4, 0), word_of(100), stream);
    launch_delay(SLOW, stream);
    ck_assert_int_eq(DRIVER(cuGraphLaunch, 10000)(exec, native), 0);
    assert_all_words(sum, word_of(1));
    ck_assert_int_eq(DRIVER(cuGraphExecDestroy, 10000)(exec), 0);
    assert_ok(fcuCtxPopCurrent(NULL));
    while (statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS) != before)
        assert_ok(fcuCtxSynchronize(test_context()));
}

TEST(a_capture_that_fails_gives_its_buffers_back)
{
    uint64_t stream = new_stream(), graph;
    (void)new_buffer(1, 0);
    uint64_t before = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    begin_capture(stream);
    uint64_t temporary = new_buffer(4, FCU_BUFFER_ZEROED);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuBufferFill(temporary, "a", 1, 0, FOREVER));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &graph));
    launch_fill(temporary, 1, 0);
    assert_all_words(temporary, 1);
    assert_ok(fcuBufferDestroy(temporary));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), before);
}

static uint64_t last_node_of(uint64_t stream)
{
    int32_t status;
    uint64_t node, count;
    assert_ok(fcuStreamGetCaptureInfo(stream, &status, NULL, NULL, &node, NULL, 1, &count));
    ck_assert_uint_eq(count, 1);
    return node;
}

static bool comes_after(uint64_t node, uint64_t earlier)
{
    uint64_t nodes[8], count;
    assert_ok(fcuGraphNodeGetDependencies(node, nodes, NULL, LENGTH(nodes), &count));
    for (uint64_t i = 0; i < count; i++)
        if (nodes[i] == earlier || comes_after(nodes[i], earlier))
            return true;
    return false;
}

static uint64_t stream_after(uint64_t event)
{
    uint64_t stream = new_stream();
    assert_ok(fcuStreamWaitEvent(stream, event, 0));
    return stream;
}

static void rejoin_and_discard(uint64_t origin, uint64_t branch)
{
    assert_ok(fcuStreamWaitEvent(origin, event_behind(branch), 0));
    assert_ok(fcuGraphExecDestroy(end_capture(origin)));
}

TEST(a_branch_waits_for_the_nodes_that_it_needs_and_no_others)
{
    uint64_t origin = new_stream(), x = new_buffer(4, 0), y = new_buffer(4, 0), z = new_buffer(4, 0);
    begin_capture(origin);
    launch_fill(x, 1, origin);
    uint64_t branch = stream_after(event_behind(origin));
    launch_fill(y, 1, origin);
    uint64_t writes_y = last_node_of(origin);
    launch_fill(z, 1, origin);
    uint64_t writes_z = last_node_of(origin);
    launch_increment(x, branch);
    ck_assert(!comes_after(last_node_of(branch), writes_y));
    launch_increment(y, branch);
    ck_assert(comes_after(last_node_of(branch), writes_y) && !comes_after(last_node_of(branch), writes_z));
    rejoin_and_discard(origin, branch);
}

TEST(a_branch_is_not_taken_for_the_destroyed_one_whose_address_it_has)
{
    uint64_t origin = new_stream(), x = new_buffer(4, 0);
    begin_capture(origin);
    uint64_t start = event_behind(origin), first = stream_after(start);
    launch_fill(x, 1, first);
    uint64_t writer = last_node_of(first);
    assert_ok(fcuStreamWaitEvent(origin, event_behind(first), 0));
    assert_ok(fcuStreamDestroy(first));
    uint64_t second = stream_after(start);
    launch_increment(x, second);
    ck_assert(comes_after(last_node_of(second), writer));
    rejoin_and_discard(origin, second);
}

TEST(work_through_an_address_counts_after_its_branch_is_destroyed)
{
    uint64_t origin = new_stream(), x = new_buffer(4, 0), address;
    begin_capture(origin);
    uint64_t start = event_behind(origin), first = stream_after(start), second = stream_after(start);
    assert_ok(fcuBufferAcquire(&address, x, FCU_BUFFER_WRITE, first, FOREVER));
    assert_ok(fcuMemsetD32Async(address, 1, 4, first));
    uint64_t writer = last_node_of(first);
    assert_ok(fcuStreamWaitEvent(origin, event_behind(first), 0));
    assert_ok(fcuStreamDestroy(first));
    launch_increment(x, second);
    ck_assert(comes_after(last_node_of(second), writer));
    rejoin_and_discard(origin, second);
}

TEST(temporaries_that_share_memory_never_overlap_even_if_unordered)
{
    uint64_t origin = new_stream(), nodes[2];
    (void)new_buffer(1, 0);
    begin_capture(origin);
    uint64_t streams[] = {origin, stream_after(event_behind(origin))};
    for (int i = 0; i < 2; i++) {
        uint64_t temporary = new_buffer(4, 0), unordered = view_of(temporary, 0, 4, FCU_BUFFER_UNORDERED);
        launch_fill(unordered, 1, streams[i]);
        nodes[i] = last_node_of(streams[i]);
        assert_ok(fcuBufferDestroy(unordered));
        assert_ok(fcuBufferDestroy(temporary));
    }
    ck_assert(comes_after(nodes[1], nodes[0]));
    rejoin_and_discard(origin, streams[1]);
}

TEST(a_graphs_launch_does_not_break_a_capture)
{
    uint64_t stream = new_stream(), other = new_stream(), x = new_buffer(4, FCU_BUFFER_ZEROED);
    begin_capture(stream);
    launch_increment(x, 0);
    uint64_t increments = end_capture(stream);
    begin_capture(stream);
    launch_fill(x, 5, 0);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuGraphSubmit(increments, 0, FOREVER), "unharmed");
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuGraphLaunch(increments, other), "unharmed");
    uint64_t fills = end_capture(stream);
    assert_ok(fcuGraphSubmit(fills, 0, FOREVER));
    assert_all_words(x, 5);
    assert_ok(fcuGraphExecDestroy(fills));
    assert_ok(fcuGraphExecDestroy(increments));
}

TEST(an_update_that_fails_keeps_no_buffer)
{
    uint64_t sum = new_buffer(4, 0), graph = capture_addition(sum), exec = instantiate(graph);
    assert_ok(fcuGraphDestroy(graph));
    uint64_t kept = statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS);
    graph = capture_addition(sum);
    (void)add_empty(graph, FIRST);
    assert_fails(FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE, fcuGraphExecUpdate(exec, graph, NO_OPTIONS));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS), kept);
    assert_adds(exec, sum);
}

TEST(a_child_that_is_replaced_gives_its_buffers_back)
{
    uint64_t sum = new_buffer(4, 0), parent = test_graph(), child = capture_addition(sum), node, kept = 0;
    assert_ok(fcuGraphAddChildGraphNode(&node, parent, FIRST, child));
    assert_ok(fcuGraphDestroy(child));
    uint64_t exec = instantiate(parent);
    for (int i = 0; i < 3; i++) {
        child = capture_addition(sum);
        assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, node, child));
        assert_ok(fcuGraphDestroy(child));
        kept = i ? kept : statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS);
    }
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS), kept);
    assert_adds(exec, sum);
}

TEST(a_graph_is_repaired_by_destroying_the_node_whose_module_is_gone)
{
    uint64_t stream = new_stream(), x = new_buffer(4, 0), module = own_module(test_context()), graph;
    uint64_t doomed = function_of(module, "empty");
    begin_capture(stream);
    launch_fill(x, 7, 0);
    assert_ok(fcuLaunch(doomed, SHAPE_1D(1, 1), 0, NO_ARGS, FOREVER));
    uint64_t node = last_node_of(stream);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuModuleUnload(module));
    assert_ok(fcuGraphDestroyNode(node));
    assert_ok(fcuGraphSubmit(instantiate(graph), 0, FOREVER));
    assert_all_words(x, 7);
    assert_ok(fcuGraphDestroy(graph));
}

TEST(an_idle_call_on_stream_2_breaks_no_capture)
{
    uint64_t stream = new_stream(), empty = new_buffer(0, 0);
    begin_capture(stream);
    assert_ok(fcuBufferFill(empty, "a", 1, FCU_STREAM_PER_THREAD, FOREVER));
    assert_ok(fcuGraphExecDestroy(end_capture(stream)));
}

TEST(a_body_within_another_librarys_graph_keeps_its_buffers)
{
    skip_unless_driver(12030);
    uint64_t outer = new_stream(), inner = new_stream(), x = new_buffer(4, 0), graph, body;
    uint64_t before = statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS);
    CUstream native = (CUstream)(uintptr_t)native_of(outer);
    CUgraph theirs;
    ck_assert_int_eq(DRIVER(cuStreamBeginCapture, 10010)(native, CU_STREAM_CAPTURE_MODE_RELAXED), 0);
    assert_ok(fcuStreamGetCaptureInfo(outer, &(int32_t){0}, NULL, &graph, NULL, NULL, 0, NULL));
    assert_ok(fcuStreamBeginCaptureToGraph(inner, add_if_body(graph), NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_RELAXED));
    launch_fill(x, 1, inner);
    assert_ok(fcuStreamEndCapture(inner, &body));
    ck_assert_int_eq(DRIVER(cuStreamEndCapture, 10000)(native, &theirs), 0);
    assert_ok(fcuStreamDestroy(outer));
    ck_assert_uint_gt(statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS), before);
    ck_assert_int_eq(DRIVER(cuGraphDestroy, 10000)(theirs), 0);
    while (statistic(FCU_OPT_BUFFER_STATISTICS_IN_GRAPHS) != before)
        assert_ok(fcuCtxSynchronize(test_context()));
}

TEST(a_capture_on_one_stream_records_no_event, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t stream = new_stream(), x = new_buffer(4, FCU_BUFFER_ZEROED);
    begin_capture(stream);
    uint64_t records = SIM(calls)("cuEventRecord");
    for (int i = 0; i < 10; i++)
        launch_increment(x, 0);
    ck_assert_uint_eq(SIM(calls)("cuEventRecord"), records);
    assert_ok(fcuGraphSubmit(end_capture(stream), 0, FOREVER));
    assert_all_words(x, 10);
}
