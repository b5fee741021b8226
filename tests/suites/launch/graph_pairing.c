/* After an update or a new child graph, each node needs the memory of the one that the driver paired it with. */
#include "graph_tools.h"
#include "memory_checks.h"

enum { FILLS = 5 };

/* For each fill, the earlier ones that it comes after, as bits. */
typedef struct {
    unsigned after[FILLS];
} shape;

typedef struct {
    uint64_t graph, memories[FILLS];
} fills;

static unsigned below(unsigned *seed, unsigned limit)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (*seed >> 16) % limit;
}

static void shuffle(int *order, unsigned *seed)
{
    for (int i = 0; i < FILLS; i++) {
        int other = (int)below(seed, (unsigned)i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}

/* An edge or a node that comes and goes changes the order of the sinks. */
static void add_and_remove(uint64_t graph, const uint64_t *nodes, unsigned *seed)
{
    int order[FILLS];
    shuffle(order, seed);
    uint64_t before[] = {nodes[order[0]], nodes[order[1]], nodes[order[2]], nodes[order[3]]};
    uint64_t passing = add_empty(graph, before, 1 + below(seed, LENGTH(before)));
    if (below(seed, 2))
        assert_ok(fcuGraphRemoveDependencies(graph, before, &passing, NULL, 1));
    assert_ok(fcuGraphDestroyNode(passing));
}

static void build_by_nodes(fills *made, const shape *wanted, unsigned *seed)
{
    uint64_t nodes[FILLS];
    int order[FILLS];
    shuffle(order, seed);
    made->graph = test_graph();
    for (const int *i = order; i < order + FILLS; i++)
        assert_ok(fcuGraphAddMemsetNode(&nodes[*i], made->graph, FIRST, OPTIONS(MEMSET_KEYS(made->memories[*i], 1)),
                                        test_context()));
    for (int from = 0; from < FILLS; from++)
        for (const int *to = order; to < order + FILLS; to++)
            if (wanted->after[*to] >> from & 1)
                assert_ok(fcuGraphAddDependencies(made->graph, &nodes[from], &nodes[*to], NULL, 1));
    while (below(seed, 2))
        add_and_remove(made->graph, nodes, seed);
}

/* Each fill has a stream of its own, and comes after no other. */
static void build_by_capture(fills *made, unsigned *seed)
{
    uint64_t origin, streams[FILLS], event;
    int order[FILLS];
    assert_ok(fcuEventCreate(test_context(), &event, FCU_EVENT_DISABLE_TIMING));
    assert_ok(fcuStreamCreate(test_context(), &origin, 0));
    assert_ok(fcuStreamBeginCapture(origin, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuEventRecord(event, origin));
    for (int i = 0; i < FILLS; i++) {
        assert_ok(fcuStreamCreate(test_context(), &streams[i], 0));
        assert_ok(fcuStreamWaitEvent(streams[i], event, 0));
        assert_ok(fcuMemsetD32Async(made->memories[i], 1, 1, streams[i]));
    }
    shuffle(order, seed);
    for (const int *i = order; i < order + FILLS; i++) {
        if (below(seed, 4) == 0)
            assert_ok(
                fcuStreamUpdateCaptureDependencies(streams[*i], NULL, NULL, 0, FCU_STREAM_SET_CAPTURE_DEPENDENCIES));
        assert_ok(fcuEventRecord(event, streams[*i]));
        assert_ok(fcuStreamWaitEvent(origin, event, 0));
    }
    assert_ok(fcuStreamEndCapture(origin, &made->graph));
    assert_ok(fcuEventDestroy(event));
    assert_ok(fcuStreamDestroy(origin));
    for (int i = 0; i < FILLS; i++)
        assert_ok(fcuStreamDestroy(streams[i]));
}

static fills build(const shape *wanted, bool may_capture, unsigned *seed)
{
    fills made;
    uint64_t clone;
    for (int i = 0; i < FILLS; i++) {
        assert_ok(fcuMemAlloc(test_context(), &made.memories[i], 4));
        assert_ok(fcuMemsetD32(test_context(), made.memories[i], 0, 1));
    }
    if (may_capture && below(seed, 2))
        build_by_capture(&made, seed);
    else
        build_by_nodes(&made, wanted, seed);
    if (below(seed, 3))
        return made;
    assert_ok(fcuGraphClone(&clone, made.graph));
    assert_ok(fcuGraphDestroy(made.graph));
    made.graph = clone;
    return made;
}

/* Gives the node that has the fills as its child now. */
static uint64_t wrap(fills *made)
{
    uint64_t outer = test_graph(), node;
    assert_ok(fcuGraphAddChildGraphNode(&node, outer, FIRST, made->graph));
    assert_ok(fcuGraphDestroy(made->graph));
    made->graph = outer;
    return node;
}

static void free_one(fills *made, int index)
{
    assert_ok(fcuMemFree(test_context(), made->memories[index]));
    made->memories[index] = 0;
}

static void discard(fills *made)
{
    assert_ok(fcuGraphDestroy(made->graph));
    for (int i = 0; i < FILLS; i++)
        if (made->memories[i])
            free_one(made, i);
}

/* The driver shows a node's twin by the memory that it leaves alone. */
static int only_unfilled(const fills *made)
{
    unsigned unfilled = 0;
    for (int i = 0; i < FILLS; i++)
        unfilled |= (unsigned)!read_word(made->memories[i]) << i;
    ck_assert_msg(__builtin_popcount(unfilled) == 1, "the words that are still 0 are those of mask 0x%x", unfilled);
    return __builtin_ctz(unfilled);
}

static void assert_needs_all_but_the_twins_memory(uint64_t exec, uint64_t node, fills *second, unsigned *seed)
{
    uint64_t stream;
    assert_ok(fcuCtxGetDefaultStream(test_context(), &stream));
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(device_memory(4), 1)), test_context()));
    run_on(stream, exec);
    int twin = only_unfilled(second);
    free_one(second, twin);
    run_on(stream, exec);
    free_one(second, (twin + 1 + (int)below(seed, FILLS - 1)) % FILLS);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(exec, stream), "has been freed");
}

typedef enum { BY_UPDATE, BY_UPDATE_OF_A_CHILD, BY_NEW_CHILD } change;

/* Says whether the driver could pair the two graphs. */
static bool check_pairing(change how, unsigned seed)
{
    shape wanted = {0};
    bool has_edges = below(&seed, 2);
    for (int i = 0; has_edges && i < FILLS; i++)
        wanted.after[i] = below(&seed, 1U << i);
    fills first = build(&wanted, !has_edges, &seed), second = build(&wanted, !has_edges, &seed);
    uint64_t parent = how == BY_UPDATE ? 0 : wrap(&first), graph = first.graph, nodes[FILLS], count;
    if (how == BY_UPDATE_OF_A_CHILD)
        (void)wrap(&second);
    if (parent)
        assert_ok(fcuGraphChildGraphNodeGetGraph(parent, &graph));
    assert_ok(fcuGraphGetNodes(graph, nodes, FILLS, &count));
    uint64_t exec = instantiate(first.graph);
    int32_t status = how == BY_NEW_CHILD ? fcuGraphExecChildGraphNodeSetParams(exec, parent, second.graph)
                                         : fcuGraphExecUpdate(exec, second.graph, NO_OPTIONS);
    if (status)
        assert_fails(FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE, status);
    else
        assert_needs_all_but_the_twins_memory(exec, nodes[below(&seed, FILLS)], &second, &seed);
    assert_ok(fcuGraphExecDestroy(exec));
    discard(&first);
    discard(&second);
    return !status;
}

static void check_pairings(change how)
{
    unsigned seeds = (unsigned)rounds_of(400), paired = 0;
    for (unsigned seed = 1; seed <= seeds; seed++)
        paired += check_pairing(how, seed * 2654435761U);
    ck_assert_uint_gt(paired, seeds / 5);
}

TEST(an_update_gives_each_node_its_twins_memory, .timeout = 120)
{
    check_pairings(BY_UPDATE);
}

TEST(so_it_does_inside_a_child_graph, .timeout = 120)
{
    check_pairings(BY_UPDATE_OF_A_CHILD);
}

TEST(a_new_child_gives_each_node_its_twins_memory, .timeout = 120)
{
    check_pairings(BY_NEW_CHILD);
}

/* The bare driver's fill is the first sink, and flatcu's own the second. */
static uint64_t capture_with_the_bare_driver(uint64_t memory, bool lists_the_first, uint64_t *own)
{
    uint64_t origin = test_stream(), side = test_stream(), elsewhere = device_memory(4), event, graph, node;
    int32_t status;
    assert_ok(fcuEventCreate(test_context(), &event, FCU_EVENT_DISABLE_TIMING));
    assert_ok(fcuStreamBeginCapture(origin, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuEventRecord(event, origin));
    assert_ok(fcuStreamWaitEvent(side, event, 0));
    assert_ok(fcuMemsetD32Async(memory, 1, 1, side));
    assert_ok(fcuStreamGetCaptureInfo(side, &status, NULL, NULL, own, NULL, 1, &(uint64_t){0}));
    assert_ok(fcuEventRecord(event, side));
    assert_ok(fcuCtxPushCurrent(test_context()));
    ck_assert_int_eq(DRIVER(cuMemsetD32Async, 3020)(elsewhere, 1, 1, (CUstream)native_of(origin)), CUDA_SUCCESS);
    assert_ok(fcuCtxPopCurrent(NULL));
    if (lists_the_first)
        assert_ok(fcuStreamGetCaptureInfo(origin, &status, NULL, NULL, &node, NULL, 1, &(uint64_t){0}));
    assert_ok(fcuStreamWaitEvent(origin, event, 0));
    assert_ok(fcuStreamEndCapture(origin, &graph));
    assert_ok(fcuEventDestroy(event));
    return graph;
}

TEST(nodes_that_another_library_captured_are_paired_too)
{
    uint64_t memory, node, twin;
    assert_ok(fcuMemAlloc(test_context(), &memory, 4));
    uint64_t first = capture_with_the_bare_driver(device_memory(4), true, &node);
    uint64_t second = capture_with_the_bare_driver(memory, false, &twin), exec = instantiate(first);
    assert_ok(fcuGraphExecUpdate(exec, second, NO_OPTIONS));
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(device_memory(4), 1)), test_context()));
    assert_ok(fcuMemFree(test_context(), memory));
    run_exec(exec);
    assert_ok(fcuGraphDestroy(first));
    assert_ok(fcuGraphDestroy(second));
}
