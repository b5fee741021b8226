#include "graph_tools.h"
#include "sim/sim.h"
#include "work.h"
#include <cudaTypedefs.h>

static void times_ten(void *word)
{
    *(shared_word *)word *= 10;
}

TEST(a_host_function_runs_in_stream_order)
{
    uint64_t stream = test_stream();
    shared_word *word = shared_memory(sizeof *word);
    queue_increment(stream, word);
    assert_ok(fcuLaunchHostFunc(stream, times_ten, (void *)word));
    queue_increment(stream, word);
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 11);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuLaunchHostFunc(stream, NULL, NULL), "function");
}

static uint64_t capture_times_ten(uint64_t stream, shared_word *word)
{
    uint64_t graph;
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuLaunchHostFunc(stream, times_ten, (void *)word));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    return graph;
}

TEST(a_captured_host_function_runs_in_each_launch_and_outlives_its_graph)
{
    shared_word word = 1, other = 1;
    uint64_t exec, stream = test_stream(), graph = capture_times_ten(stream, &word);
    assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, 0));
    assert_ok(fcuGraphDestroy(graph));
    /* This would take over the first one's memory, had that been freed. */
    graph = capture_times_ten(stream, &other);
    for (int i = 0; i < 3; i++)
        assert_ok(fcuGraphLaunch(exec, stream));
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert(word == 1000 && other == 1);
}

/* The driver does this after a launch that it has failed partway. */
TEST(a_host_node_that_runs_after_its_graph_has_ended_does_nothing)
{
    skip_unless_simulator();
    shared_word word = 1, other = 1;
    uint64_t stream = test_stream(), graph = capture_times_ten(stream, &word), node, count;
    CUDA_HOST_NODE_PARAMS queued;
    assert_ok(fcuGraphGetNodes(graph, &node, 1, &count));
    assert_ok(DRIVER(cuGraphHostNodeGetParams, 10000)((CUgraphNode)native_of(node), &queued));
    queued.fn(queued.userData);
    assert_ok(fcuGraphDestroy(graph));
    SIM(await_destructors)();
    graph = capture_times_ten(stream, &other);
    queued.fn(queued.userData);
    assert_ok(fcuGraphDestroy(graph));
    ck_assert(word == 10 && other == 1);
}

TEST(each_queued_launch_runs_the_host_function_that_it_had)
{
    shared_word *words = shared_memory(4 * sizeof *words);
    uint64_t stream = test_stream(), graph = test_graph(), node, clone;
    assert_ok(fcuGraphAddHostNode(&node, graph, FIRST, OPTIONS(HOST_KEYS(words))));
    assert_ok(fcuGraphClone(&clone, graph));
    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphHostNodeSetParams(node, OPTIONS(HOST_KEYS(NULL))));
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(20 * MILLISECONDS)));
    assert_ok(fcuGraphLaunch(exec, stream));
    for (int i = 1; i < 4; i++) {
        assert_ok(fcuGraphExecHostNodeSetParams(exec, node, OPTIONS(HOST_KEYS(words + i))));
        assert_ok(fcuGraphLaunch(exec, stream));
        assert_ok(fcuGraphLaunch(exec, stream));
    }
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuGraphDestroyNode(node));
    run_exec(instantiate(clone));
    assert_ok(fcuGraphDestroy(clone));
    ck_assert(words[0] == 2 && words[1] == 2 && words[2] == 2 && words[3] == 2);
}

TEST(changing_a_copy_of_a_host_node_leaves_the_others_their_function)
{
    shared_word *words = shared_memory(3 * sizeof *words);
    uint64_t graph = test_graph(), parent = test_graph(), node, clone, holder, child, copy, count;
    assert_ok(fcuGraphAddHostNode(&node, graph, FIRST, OPTIONS(HOST_KEYS(words))));
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphAddChildGraphNode(&holder, parent, FIRST, graph));
    assert_ok(fcuGraphChildGraphNodeGetGraph(holder, &child));
    assert_ok(fcuGraphGetNodes(clone, &copy, 1, &count));
    assert_ok(fcuGraphHostNodeSetParams(copy, OPTIONS(HOST_KEYS(words + 1))));
    assert_ok(fcuGraphGetNodes(child, &copy, 1, &count));
    assert_ok(fcuGraphHostNodeSetParams(copy, OPTIONS(HOST_KEYS(words + 2))));
    run_exec(instantiate(clone));
    run_exec(instantiate(parent));
    assert_ok(fcuGraphDestroy(clone));
    assert_ok(fcuGraphDestroy(parent));
    run_exec(instantiate(graph));
    ck_assert(words[0] == 1 && words[1] == 1 && words[2] == 1);
}

static void try_the_driver(void *status)
{
    *(shared_word *)status = (uint32_t)fcuStreamQuery(0);
}

TEST(a_host_node_that_was_imported_alone_takes_a_function)
{
    shared_word *status = shared_memory(sizeof *status);
    CUgraph native = NULL;
    uint64_t graph, node = import_a_host_node_alone(&native);
    uint64_t given[] = {FCU_OPT_HOST_NODE_FN, ADDRESS(try_the_driver), FCU_OPT_HOST_NODE_USER_DATA, ADDRESS(status)};
    uint64_t read[] = {FCU_OPT_HOST_NODE_FN, 0, FCU_OPT_HOST_NODE_USER_DATA, 0};
    assert_ok(fcuGraphHostNodeSetParams(node, given, 2));
    assert_ok(fcuGraphHostNodeGetParams(node, read, 2));
    ck_assert_mem_eq(read, given, sizeof given);
    assert_ok(fcuHandleForget(node));
    assert_ok(fcuHandleImport(0, &graph, FCU_HANDLE_GRAPH, ADDRESS(native)));
    run_exec(instantiate(graph));
    ck_assert_uint_eq(*status, FCU_ERROR_NOT_PERMITTED);
    assert_ok(fcuHandleForget(graph));
    assert_ok(DRIVER(cuGraphDestroy, 10000)(native));
}

/* The node never runs, so any addresses will do. */
TEST(other_libraries_host_nodes_take_256_different_functions, .alone = true, .once = true)
{
    CUgraph native = NULL;
    uint64_t node = import_a_host_node_alone(&native), read[] = {FCU_OPT_HOST_NODE_FN, 0};
    for (uint64_t i = 0; i < 1000; i++) {
        assert_ok(fcuGraphHostNodeSetParams(
            node, OPTIONS(FCU_OPT_HOST_NODE_FN, 1 + i % 256, FCU_OPT_HOST_NODE_USER_DATA, i)));
        assert_ok(fcuGraphHostNodeGetParams(node, read, 1));
        ck_assert_uint_eq(read[1], 1 + i % 256);
    }
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphHostNodeSetParams(node, OPTIONS(FCU_OPT_HOST_NODE_FN, 257)), "256",
                 "vary its data");
    assert_ok(fcuHandleForget(node));
    assert_ok(DRIVER(cuGraphDestroy, 10000)(native));
}

TEST(a_graph_that_never_runs_frees_its_host_function)
{
    uint64_t before = SIM(live_objects)("CUuserObject"), graph = capture_times_ten(test_stream(), NULL);
    ck_assert_uint_eq(SIM(live_objects)("CUuserObject"), before + 1);
    assert_ok(fcuGraphDestroy(graph));
    ck_assert_uint_eq(SIM(live_objects)("CUuserObject"), before);
}

typedef struct {
    _Atomic uint64_t stream;
    _Atomic int32_t status, runs;
} callback_record;

static void record_callback(uint64_t stream, int32_t status, void *data)
{
    callback_record *record = data;
    record->stream = stream;
    record->status = status;
    record->runs++;
}

TEST(a_stream_callback_gets_the_streams_handle)
{
    callback_record record = {.status = -1};
    uint64_t stream = test_stream();
    assert_ok(fcuStreamAddCallback(stream, record_callback, &record, 0));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert(record.stream == stream && record.status == 0 && record.runs == 1);
}

TEST(after_a_fault_a_callback_runs_and_a_host_function_does_not, .alone = true, .once = true)
{
    static callback_record record;
    static shared_word word = 1;
    uint64_t notifier, token, count = 0, stream = test_stream();
    int32_t status;
    assert_ok(fcuNotifierCreate(&notifier));
    shared_word *hold = hold_stream(stream);
    queue_trap(stream);
    assert_ok(fcuLaunchHostFunc(stream, times_ten, (void *)&word));
    assert_ok(fcuStreamAddCallback(stream, record_callback, &record, 0));
    assert_ok(fcuStreamNotify(stream, notifier, 1));
    *hold = 1;
    ck_assert(becomes_readable(notifier));
    assert_ok(fcuNotifierRead(notifier, &token, &status, 1, &count));
    ck_assert(record.status == FCU_ERROR_LAUNCH_FAILED && record.runs == 1 && word == 1);
}

typedef struct {
    uint64_t memory, event, stream, module;
    int32_t freed, destroyed[3], refused[2];
    char message[512];
} chores;

static void do_chores(void *data)
{
    chores *c = data;
    uint64_t address;
    c->freed = fcuMemFree(0, c->memory);
    c->destroyed[0] = fcuEventDestroy(c->event);
    c->destroyed[1] = fcuModuleUnload(c->module);
    c->destroyed[2] = fcuStreamDestroy(c->stream);
    c->refused[0] = fcuStreamQuery(0);
    c->refused[1] = fcuMemAlloc(0, &address, 1);
    (void)fcuGetErrorMessage(c->refused[1], c->message, sizeof c->message, NULL);
}

TEST(a_callback_may_free_and_destroy_and_nothing_else)
{
    chores c = {.module = own_module(test_context())};
    uint64_t bytes;
    assert_ok(fcuMemAlloc(test_context(), &c.memory, 256));
    assert_ok(fcuEventCreate(test_context(), &c.event, 0));
    assert_ok(fcuStreamCreate(test_context(), &c.stream, 0));
    uint64_t events = on_simulator() ? SIM(live_objects)("CUevent") : 0;
    assert_ok(fcuLaunchHostFunc(c.stream, do_chores, &c));
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert(!c.freed && !c.destroyed[0] && !c.destroyed[1] && !c.destroyed[2]);
    ck_assert(c.refused[0] == FCU_ERROR_NOT_PERMITTED && c.refused[1] == FCU_ERROR_NOT_PERMITTED);
    assert_contains(c.message, "fcuMemAlloc", "inside a callback");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEventQuery(c.event), "stale");
    ck_assert_int_ne(fcuMemGetAddressRange(test_context(), NULL, &bytes, c.memory), 0);
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUevent"), events - 1);
}
