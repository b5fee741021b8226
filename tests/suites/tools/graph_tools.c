#include "graph_tools.h"

void count_callback(void *word)
{
    uint64_t graph;
    if (fcuGraphCreate(&graph, 0) == FCU_ERROR_NOT_PERMITTED)
        ++*(shared_word *)word;
}

static void destroy_graph(void *graph)
{
    (void)fcuGraphDestroy((uintptr_t)graph);
}

static void destroy_exec(void *exec)
{
    (void)fcuGraphExecDestroy((uintptr_t)exec);
}

uint64_t test_graph(void)
{
    uint64_t graph;
    (void)test_context();
    assert_ok(fcuGraphCreate(&graph, 0));
    at_test_end(destroy_graph, (void *)(uintptr_t)graph);
    return graph;
}

uint64_t instantiate(uint64_t graph)
{
    uint64_t exec;
    assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, 0));
    at_test_end(destroy_exec, (void *)(uintptr_t)exec);
    return exec;
}

uint64_t import_a_host_node_alone(CUgraph *graph)
{
    CUgraphNode native = NULL;
    CUDA_HOST_NODE_PARAMS params = {.fn = count_callback};
    uint64_t node;
    ck_assert(test_context() && !DRIVER(cuGraphCreate, 10000)(graph, 0));
    assert_ok(DRIVER(cuGraphAddHostNode, 10000)(&native, *graph, NULL, 0, &params));
    assert_ok(fcuHandleImport(0, &node, FCU_HANDLE_GRAPH_NODE, ADDRESS(native)));
    return node;
}

uint64_t add_empty(uint64_t graph, const uint64_t *dependencies, uint64_t count)
{
    uint64_t node;
    assert_ok(fcuGraphAddEmptyNode(&node, graph, dependencies, count));
    return node;
}

uint64_t add_fill(uint64_t graph, shared_word *word, uint32_t value)
{
    uint64_t node;
    assert_ok(fcuGraphAddKernelNode(test_context(), &node, graph, FIRST,
                                    OPTIONS(FILL_KEYS(test_kernel("fill"), word, value))));
    return node;
}

uint64_t add_if_body(uint64_t graph)
{
    uint64_t handle, node, body;
    assert_ok(fcuGraphConditionalHandleCreate(&handle, graph, test_context(), 1, FCU_GRAPH_COND_ASSIGN_DEFAULT));
    assert_ok(fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0,
                              OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_CONDITIONAL,
                                      FCU_OPT_CONDITIONAL_NODE_HANDLE, handle, FCU_OPT_CONDITIONAL_NODE_SIZE, 1,
                                      FCU_OPT_CONDITIONAL_NODE_GRAPH_OUT_ADDRESS, ADDRESS(&body),
                                      FCU_OPT_CONDITIONAL_NODE_GRAPH_OUT_SIZE, 1)));
    return body;
}

void run_on(uint64_t stream, uint64_t exec)
{
    assert_ok(fcuGraphLaunch(exec, stream));
    assert_ok(fcuStreamSynchronize(stream));
}

void run_exec(uint64_t exec)
{
    run_on(test_stream(), exec);
}

uint64_t count_nodes(uint64_t graph)
{
    uint64_t count;
    assert_ok(fcuGraphGetNodes(graph, NULL, 0, &count));
    return count;
}

int32_t type_of(uint64_t node)
{
    int32_t type;
    assert_ok(fcuGraphNodeGetType(node, &type));
    return type;
}

void assert_stale(uint64_t handle)
{
    uint64_t native;
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuHandleNative(&native, handle), "stale");
}
