/* Capture, and who owns its graph. */
#include "graph_tools.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <pthread.h>

typedef struct {
    int32_t status;
    uint64_t id, graph, nodes[2], edges[2], count;
} capture_info;

static capture_info info_of(uint64_t stream)
{
    capture_info info = {0};
    assert_ok(
        fcuStreamGetCaptureInfo(stream, &info.status, &info.id, &info.graph, info.nodes, info.edges, 2, &info.count));
    return info;
}

static capture_info capture_increment(uint64_t stream, shared_word *word)
{
    (void)test_kernel("increment");
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    queue_increment(stream, word);
    return info_of(stream);
}

TEST(a_capture_lends_its_graph_and_then_hands_it_over)
{
    shared_word *words = shared_memory(8);
    uint64_t stream = test_stream(), graph;
    capture_info info = capture_increment(stream, words);
    ck_assert(info.status == FCU_STREAM_CAPTURE_STATUS_ACTIVE && info.id && info.count == 1);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphDestroy(info.graph), "borrowed");
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuGraphDestroyNode(info.nodes[0]), "End the capture");
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuStreamBeginCapture(stream, 0), "one capture at a time");

    uint64_t fill = add_fill(info.graph, words + 1, 10);
    assert_ok(fcuStreamUpdateCaptureDependencies(stream, &fill, NULL, 1, FCU_STREAM_ADD_CAPTURE_DEPENDENCIES));
    capture_info later = info_of(stream);
    ck_assert(later.graph == info.graph && later.count == 2 && later.nodes[0] + later.nodes[1] == info.nodes[0] + fill);
    queue_increment(stream, words + 1);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    ck_assert(graph == info.graph && words[0] == 0);
    later = info_of(stream);
    ck_assert(later.status == FCU_STREAM_CAPTURE_STATUS_NONE && !later.graph && !later.count);

    assert_ok(fcuStreamDestroy(stream));
    ck_assert_int_eq(type_of(info.nodes[0]), FCU_GRAPH_NODE_TYPE_KERNEL);
    run_exec(instantiate(graph));
    ck_assert(words[0] == 1 && words[1] == 11);
    assert_ok(fcuGraphDestroy(graph));
    assert_stale(fill);
}

TEST(a_forked_stream_shares_the_capture)
{
    shared_word *word = shared_memory(4);
    uint64_t origin = test_stream(), fork = test_stream(), event = test_event(0), graph;
    assert_ok(fcuStreamBeginCapture(origin, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuEventRecord(event, origin));
    assert_ok(fcuStreamWaitEvent(fork, event, 0));
    queue_increment(fork, word);
    capture_info info = info_of(fork);
    assert_ok(fcuEventRecord(event, fork));
    assert_ok(fcuStreamWaitEvent(origin, event, 0));
    assert_ok(fcuStreamDestroy(fork));
    assert_ok(fcuStreamEndCapture(origin, &graph));
    ck_assert(graph == info.graph && type_of(info.nodes[0]) == FCU_GRAPH_NODE_TYPE_KERNEL);
    assert_ok(fcuGraphDestroy(graph));
}

TEST(the_graph_goes_stale_with_a_capture_that_is_lost)
{
    shared_word *word = shared_memory(4);
    uint64_t stream = test_stream(), graph;
    int32_t status;
    capture_info info = capture_increment(stream, word);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
    assert_ok(fcuStreamIsCapturing(stream, &status));
    ck_assert_int_eq(status, FCU_STREAM_CAPTURE_STATUS_INVALIDATED);
    assert_stale(info.graph);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &graph), "begin again");

    info = capture_increment(stream, word);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &graph));
    assert_stale(info.nodes[0]);
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuStreamEndCapture(stream, &graph), "not capturing");

    info = capture_increment(stream, word);
    assert_ok(fcuStreamDestroy(stream));
    assert_stale(info.graph);
    assert_stale(info.nodes[0]);
}

TEST(a_capture_adds_to_a_graph_or_loses_it)
{
    shared_word *word = shared_memory(4);
    uint64_t stream = test_stream(), graph = test_graph(), fill = add_fill(graph, word, 10), ended;
    if (driver_version() < 12030) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, 0), "12.3");
        return;
    }
    assert_ok(fcuStreamBeginCaptureToGraph(stream, graph, &fill, NULL, 1, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_ILLEGAL_STATE,
                 fcuStreamBeginCaptureToGraph(test_stream(), graph, &fill, NULL, 1, FCU_STREAM_CAPTURE_MODE_RELAXED),
                 "only one capture", "join it");
    queue_increment(stream, word);
    assert_ok(fcuStreamEndCapture(stream, &ended));
    ck_assert_uint_eq(ended, graph);
    run_exec(instantiate(graph));
    ck_assert_uint_eq(*word, 11);

    assert_ok(fcuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &ended));
    assert_stale(graph);

    /* A finalizer may come for the graph at any time. */
    for (int stream_goes_first = 0; stream_goes_first < 2; stream_goes_first++) {
        assert_ok(fcuStreamBeginCaptureToGraph(stream, graph = test_graph(), NULL, NULL, 0, 0));
        assert_ok(fcuGraphDestroy(graph));
        queue_increment(stream, word);
        assert_ok(stream_goes_first ? fcuStreamDestroy(stream) : fcuStreamEndCapture(stream, &ended));
    }
}

static void *destroy_events(void *stop)
{
    uint64_t event;
    while (!*(atomic_bool *)stop) {
        assert_ok(fcuEventCreate(test_context(), &event, 0));
        assert_ok(fcuEventDestroy(event));
    }
    return NULL;
}

/* The other thread's destroys also finish those that this one has begun. */
TEST(a_graph_takes_the_next_capture_at_once, .once = true)
{
    static atomic_bool stop;
    pthread_t thread;
    skip_unless_driver(12030);
    uint64_t stream = test_stream(), graph = test_graph(), ended;
    int32_t status = FCU_SUCCESS;
    ck_assert_int_eq(pthread_create(&thread, NULL, destroy_events, &stop), 0);
    for (int round = 0; round < rounds_of(20000) && !status; round++) {
        status = fcuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, FCU_STREAM_CAPTURE_MODE_RELAXED);
        status = status ? status : fcuStreamEndCapture(stream, &ended);
    }
    stop = true;
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_ok(status);
}

TEST(what_is_destroyed_during_a_capture_is_an_error_after_it)
{
    uint64_t context = test_context(), stream = test_stream(), module = own_module(context), graph, memory, exec;
    uint64_t function = function_of(module, "empty");
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuLaunchKernel(function, SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_ok(fcuModuleUnload(module));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(context, &exec, graph, 0), "a module", "destroyed");
    assert_ok(fcuGraphDestroy(graph));

    assert_ok(fcuMemAlloc(context, &memory, 8));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuMemcpyDtoDAsync(memory, memory + 4, 4, stream));
    assert_ok(fcuMemFree(context, memory));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiate(context, &exec, graph, 0), "has been freed");
    assert_ok(fcuGraphDestroy(graph));
}

TEST(the_relaxed_mode_allows_an_allocation)
{
    shared_word *word = shared_memory(4);
    uint64_t stream = test_stream(), graph;
    int32_t mode = FCU_STREAM_CAPTURE_MODE_RELAXED;
    capture_increment(stream, word);
    assert_ok(fcuThreadExchangeStreamCaptureMode(&mode));
    ck_assert_int_eq(mode, FCU_STREAM_CAPTURE_MODE_GLOBAL);
    (void)device_memory(4);
    assert_ok(fcuThreadExchangeStreamCaptureMode(&mode));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuGraphDestroy(graph));
}

TEST(of_the_special_streams_only_2_is_captured)
{
    shared_word *word = shared_memory(4);
    uint64_t graph;
    assert_ok(fcuCtxSetCurrent(test_context()));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamBeginCapture(0, 0), "fcuStreamCreate");
    capture_info info = capture_increment(2, word);
    assert_ok(fcuStreamEndCapture(2, &graph));
    ck_assert(graph == info.graph && count_nodes(graph) == 1);
    assert_ok(fcuGraphDestroy(graph));
}

/* The bare destroy stands for another thread's, caught after the driver's part and before flatcu's. */
TEST(a_capture_at_the_address_of_a_destroyed_graph_is_followed)
{
    uint64_t stream = test_stream(), earlier, native, module, kernel, graph, exec;
    skip_unless_simulator();
    capture_info info = capture_increment(stream, shared_memory(4));
    assert_ok(fcuStreamEndCapture(stream, &earlier));
    assert_ok(fcuHandleNative(&native, earlier));
    assert_ok(fcuModuleLoad(test_context(), &module, test_module_path()));
    assert_ok(fcuModuleGetFunction(&kernel, module, "empty"));
    ck_assert(!DRIVER(cuGraphDestroy, 10000)((CUgraph)(uintptr_t)native));

    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_stale(earlier);
    assert_stale(info.nodes[0]);
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "a module");
    assert_ok(fcuGraphDestroy(graph));
}

/* Only the first launch of a kernel has to enter its context. */
TEST(the_capture_of_a_kernel_that_has_run_before_is_followed)
{
    uint64_t stream = test_stream(), module, kernel, graph, exec;
    assert_ok(fcuModuleLoad(test_context(), &module, test_module_path()));
    assert_ok(fcuModuleGetFunction(&kernel, module, "empty"));
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "a module");
    assert_ok(fcuGraphDestroy(graph));
}

TEST(edges_with_data_need_distinct_nodes_whose_kernels_exist)
{
    skip_unless_driver(12030);
    const int32_t mode = FCU_STREAM_CAPTURE_MODE_RELAXED;
    uint64_t edges[] = {FCU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC << 16 | FCU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                        FCU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC};
    uint64_t graph = test_graph(), stream = test_stream(), module = own_module(test_context()), nodes[2];
    assert_ok(fcuGraphAddKernelNode(test_context(), nodes, graph, FIRST,
                                    OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, function_of(module, "empty"))));
    nodes[1] = nodes[0];
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuStreamBeginCaptureToGraph(stream, graph, nodes, edges, 2, mode), "twice");
    assert_ok(fcuModuleUnload(module));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamBeginCaptureToGraph(stream, graph, nodes, edges, 1, mode),
                 "destroyed");
}

TEST(a_capture_into_a_graph_begins_with_edges_that_have_data)
{
    skip_unless_driver(12030);
    uint64_t edges[] = {FCU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, 0}, graph = test_graph(), stream = test_stream();
    shared_word *words = shared_memory(8);
    uint64_t nodes[] = {add_fill(graph, words, 1), add_fill(graph, words + 1, 2)}, ended, from[2], to[2], found[2],
             count;
    assert_ok(fcuStreamBeginCaptureToGraph(stream, graph, nodes, edges, 2, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuLaunchKernel(test_kernel("empty"), SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_ok(fcuStreamEndCapture(stream, &ended));
    assert_ok(fcuGraphGetEdges(graph, from, to, found, 2, &count));
    ck_assert_uint_eq(count, 2);
    for (int i = 0; i < 2; i++)
        ck_assert_uint_eq(found[i], edges[from[i] == nodes[1]]);
}
