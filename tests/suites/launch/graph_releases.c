/* What graphs gained from CUDA 13.1 to 13.5. */
#include "buffer_tools.h"
#include "graph_tools.h"
#include "memory_checks.h"
#include "release.h"

#define TYPE(name) FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_##name
#define LIST(key, array) key##_ADDRESS, ADDRESS(array), key##_SIZE, LENGTH(array)

static uint64_t add_node(uint64_t graph, uint64_t *options, uint64_t count)
{
    uint64_t node;
    assert_ok(fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0, options, count));
    return node;
}

static uint64_t parameter_of(uint64_t node, uint64_t key)
{
    uint64_t options[] = {key, 0};
    assert_ok(fcuGraphNodeGetParams(node, PAIRS(options)));
    return options[1];
}

TEST(graphs_and_nodes_have_numbers, .alone = true, .once = true)
{
    use_release(13010);
    uint64_t graph = test_graph(), nodes[] = {add_empty(graph, FIRST), add_empty(graph, FIRST)}, holder, for_tools[2];
    uint32_t ids[3], local[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(fcuGraphNodeGetContainingGraph(nodes[i], &holder));
        ck_assert_uint_eq(holder, graph);
        assert_ok(fcuGraphNodeGetLocalId(nodes[i], &local[i]));
        assert_ok(fcuGraphNodeGetToolsId(nodes[i], &for_tools[i]));
    }
    assert_ok(fcuGraphGetId(graph, &ids[0]));
    assert_ok(fcuGraphGetId(test_graph(), &ids[1]));
    assert_ok(fcuGraphExecGetId(instantiate(graph), &ids[2]));
    ck_assert(local[0] != local[1] && for_tools[0] != for_tools[1] && ids[0] != ids[1] && ids[2]);
}

TEST(one_query_reads_a_node_of_any_type, .alone = true, .once = true)
{
    use_release(13020);
    shared_word *word = shared_memory(sizeof *word);
    uint64_t graph = test_graph(), kernel = add_fill(graph, word, 7), args[2], child, inner;
    ck_assert_uint_eq(parameter_of(kernel, FCU_OPT_GRAPH_NODE_TYPE), FCU_GRAPH_NODE_TYPE_KERNEL);
    ck_assert_uint_eq(parameter_of(kernel, FCU_OPT_KERNEL_NODE_FUNC), test_kernel("fill"));
    assert_ok(fcuGraphNodeGetParams(
        kernel, OPTIONS(FCU_OPT_KERNEL_NODE_ARGS_ADDRESS, ADDRESS(args), FCU_OPT_KERNEL_NODE_ARGS_SIZE, sizeof args)));
    ck_assert(args[0] == ADDRESS(word) && (uint32_t)args[1] == 7);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphNodeGetParams(kernel, OPTIONS(FCU_OPT_HOST_NODE_FN, 0)),
                 "HOST_NODE_FN");

    uint64_t host =
        add_node(graph, OPTIONS(TYPE(HOST), HOST_KEYS(word), FCU_OPT_HOST_NODE_SYNC_MODE, FCU_HOST_TASK_SPINWAIT));
    ck_assert_uint_eq(parameter_of(host, FCU_OPT_HOST_NODE_FN), ADDRESS(count_callback));
    ck_assert_uint_eq(parameter_of(host, FCU_OPT_HOST_NODE_USER_DATA), ADDRESS(word));

    assert_ok(fcuGraphAddChildGraphNode(&child, graph, FIRST, test_graph()));
    assert_ok(fcuGraphChildGraphNodeGetGraph(child, &inner));
    ck_assert_uint_eq(parameter_of(child, FCU_OPT_CHILD_GRAPH_NODE_GRAPH), inner);
}

TEST(a_node_keeps_new_attributes, .alone = true, .once = true)
{
    use_release(13020);
    uint64_t node = add_fill(test_graph(), shared_memory(4), 1);
    uint64_t modes[] = {FCU_OPT_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE, 1,
                        FCU_OPT_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE, 2};
    assert_ok(fcuGraphKernelNodeSetAttribute(node, PAIRS(modes)));
    modes[1] = modes[3] = 0;
    assert_ok(fcuGraphKernelNodeGetAttribute(node, PAIRS(modes)));
    ck_assert(modes[1] == FCU_LAUNCH_PORTABLE_CLUSTER_MODE_REQUIRE_PORTABLE &&
              modes[3] == FCU_SHARED_MEMORY_MODE_ALLOW_NON_PORTABLE);
}

TEST(a_node_uses_the_context_that_it_names, .alone = true, .once = true)
{
    use_release(13040);
    uint64_t graph = test_graph(), context = new_context(0), event = test_event(0), exec;
    uint64_t node = add_node(graph, OPTIONS(TYPE(EVENT_RECORD), FCU_OPT_EVENT_RECORD_NODE_EVENT, event));
    assert_ok(fcuGraphNodeSetParams(
        test_context(), node,
        OPTIONS(TYPE(EVENT_RECORD), FCU_OPT_EVENT_RECORD_NODE_EVENT, event, FCU_OPT_EVENT_RECORD_NODE_CTX, context)));
    ck_assert_uint_eq(parameter_of(node, FCU_OPT_EVENT_RECORD_NODE_CTX), context);
    if (on_simulator())
        ck_assert(SIM(recorded_version)("cuGraphAddNode") == 13040 &&
                  SIM(recorded_version)("cuGraphNodeSetParams") == 13040);
    assert_ok(fcuCtxDestroy(context));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "a context");
}

TEST(a_node_runs_a_batch_of_copies, .alone = true, .once = true)
{
    use_release(13050);
    uint64_t source, graph = test_graph(), clone, exec, node, read[2];
    assert_ok(fcuMemAlloc(test_context(), &source, 8));
    write_word(source, 5);
    write_word(source + 4, 6);
    uint64_t dsts[] = {device_memory(4), device_memory(4)}, srcs[] = {source + 4, source}, sizes[] = {4, 4},
             starts[] = {0};
    uint64_t options[] = {TYPE(MEMCPY_BATCH),
                          LIST(FCU_OPT_MEMCPY_BATCH_NODE_DSTS, dsts),
                          LIST(FCU_OPT_MEMCPY_BATCH_NODE_SRCS, srcs),
                          LIST(FCU_OPT_MEMCPY_BATCH_NODE_SIZES, sizes),
                          LIST(FCU_OPT_MEMCPY_BATCH_NODE_ATTRS_IDXS, starts),
                          FCU_OPT_MEMCPY_ATTRIBUTES_ITEM,
                          0,
                          FCU_OPT_MEMCPY_ATTRIBUTES_SRC_ACCESS_ORDER,
                          FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    assert_ok(
        fcuGraphNodeGetParams(add_node(graph, PAIRS(options)), OPTIONS(LIST(FCU_OPT_MEMCPY_BATCH_NODE_SRCS, read))));
    ck_assert_mem_eq(read, srcs, sizeof srcs);
    run_exec(instantiate(graph));
    ck_assert(read_word(dsts[0]) == 6 && read_word(dsts[1]) == 5);

    uint64_t *dsts_size = &options[5];
    *dsts_size = 0;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0, PAIRS(options)),
                 "empty");
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuMemFree(test_context(), source));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiate(test_context(), &exec, clone, 0), "freed");
}

typedef struct {
    uint64_t node;
    int32_t answer;
} change;

static int32_t hear_change(void *heard, uint64_t node, int32_t status)
{
    ((change *)heard)->node = status == FCU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE ? node : 0;
    return ((change *)heard)->answer;
}

static uint64_t capture_memset(uint64_t stream, uint64_t address, uint32_t value)
{
    uint64_t graph = 0;
    assert_ok(fcuMemsetD32Async(address, value, 1, stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    return graph;
}

TEST(a_recapture_replaces_what_the_nodes_use, .alone = true, .once = true)
{
    use_release(13030);
    uint64_t stream = test_stream(), first, second, node, count, exec;
    change heard = {0};
    assert_ok(fcuMemAlloc(test_context(), &first, 4));
    assert_ok(fcuMemAlloc(test_context(), &second, 4));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    uint64_t graph = capture_memset(stream, first, 1);
    assert_ok(fcuGraphGetNodes(graph, &node, 1, &count));

    assert_ok(fcuStreamBeginRecaptureToGraph(stream, FCU_STREAM_CAPTURE_MODE_RELAXED, graph, hear_change, &heard));
    assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuGraphMemsetNodeGetParams(node, NO_OPTIONS), "captured anew");
    ck_assert_uint_eq(capture_memset(stream, second, 2), graph);
    ck_assert_uint_eq(heard.node, node);
    assert_ok(fcuMemFree(test_context(), first));
    run_exec(instantiate(graph));
    ck_assert_uint_eq(read_word(second), 2);
    assert_ok(fcuMemFree(test_context(), second));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "freed");
}

static void do_nothing(void *unused)
{
    (void)unused;
}

TEST(a_recapture_lets_go_of_user_objects_and_buffers, .alone = true, .once = true)
{
    use_release(13030);
    uint64_t stream = test_stream(), first = new_buffer(4, 0), second = new_buffer(4, 0), graph, object;
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    launch_fill(first, 1, stream);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuUserObjectCreate(&object, NULL, do_nothing, 1, FCU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    assert_ok(fcuGraphRetainUserObject(graph, object, 1, 0));

    assert_ok(fcuStreamBeginRecaptureToGraph(stream, FCU_STREAM_CAPTURE_MODE_RELAXED, graph, NULL, NULL));
    launch_fill(second, 2, stream);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphReleaseUserObject(graph, object, 1), "was given 0");
    assert_ok(fcuGraphLaunch(instantiate(graph), stream));
    assert_all_words(second, 2);
}

static uint64_t capture_count(uint64_t stream, shared_word *word)
{
    uint64_t graph = 0;
    assert_ok(fcuLaunchHostFunc(stream, count_callback, (void *)word));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    return graph;
}

TEST(changing_a_host_node_in_a_recapture_leaves_an_executable_graph_its_function, .alone = true, .once = true)
{
    use_release(13030);
    shared_word *words = shared_memory(3 * sizeof *words);
    uint64_t stream = test_stream(), node, count;
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    uint64_t graph = capture_count(stream, words), exec = instantiate(graph);
    assert_ok(fcuGraphGetNodes(graph, &node, 1, &count));
    assert_ok(fcuStreamBeginRecaptureToGraph(stream, FCU_STREAM_CAPTURE_MODE_RELAXED, graph, NULL, NULL));
    assert_ok(fcuGraphHostNodeSetParams(node, OPTIONS(HOST_KEYS(words + 1))));
    ck_assert_uint_eq(capture_count(stream, words + 2), graph);
    run_exec(exec);
    run_exec(instantiate(graph));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert(words[0] == 1 && words[1] == 0 && words[2] == 1);
}

TEST(a_recapture_that_fails_destroys_its_graph, .alone = true, .once = true)
{
    simulate_release(13030);
    uint64_t stream = test_stream(), address = device_memory(4), ended;
    change refusing = {.answer = FCU_ERROR_NOT_SUPPORTED};
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    uint64_t graph = capture_memset(stream, address, 1);
    assert_ok(fcuStreamBeginRecaptureToGraph(stream, FCU_STREAM_CAPTURE_MODE_RELAXED, graph, hear_change, &refusing));
    assert_ok(fcuMemsetD32Async(address, 2, 1, stream));
    assert_fails(FCU_ERROR_GRAPH_RECAPTURE_FAILURE, fcuStreamEndCapture(stream, &ended), "new graph");
    assert_stale(graph);
    ck_assert_uint_eq(SIM(live_objects)("CUgraph"), 0);
}
