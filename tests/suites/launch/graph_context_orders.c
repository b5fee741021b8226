/* Seeded graphs with nodes in several contexts, which end in any order. A call may be refused, but none may crash, and
   the driver must destroy every executable graph. */
#include "graph_tools.h"
#include "green_tools.h"

enum { PLACES = 5, GRAPHS = 24, MOST_NODES = 3, STEPS = 40 };

/* A context, and what nodes may use of it. */
typedef struct {
    uint64_t context, green, stream, function, event, array, memory[3];
} place;

typedef enum {
    KERNEL,
    LIBRARY_KERNEL,
    MEMSET,
    COPY,
    ARRAY_COPY,
    RECORD,
    WAIT,
    WRITE,
    HOST,
    ALLOCATION,
    CHILD_GRAPH,
    CONDITIONAL,
    TYPES
} node_type;

typedef struct {
    uint64_t graph, exec, nodes[MOST_NODES];
    node_type types[MOST_NODES];
    int count;
} sample;

static place places[PLACES];
static uint64_t random_state, library_kernel;
static shared_word host_calls, objects_ended;

static unsigned draw(unsigned bound)
{
    return draw_below(&random_state, bound);
}

/* The first is the likeliest, so that some graphs outlive the others. */
static place *any_place(void)
{
    unsigned index = draw(2) ? 0 : draw(PLACES);
    printf(" @%u", index);
    return &places[index];
}

/* To a copy, an address that has been freed would be a host pointer, which flatcu takes on trust. */
static uint64_t any_memory(void)
{
    const place *owner = any_place();
    while (!is_live(owner->context))
        owner = any_place();
    unsigned kind = draw(LENGTH(owner->memory));
    printf(".%u", kind);
    return owner->memory[kind];
}

static void open_place(place *at, int index)
{
    *at = (place){.green = index >= 3 && driver_version() >= 12040 ? new_green() : 0};
    at->context = at->green ? context_of(at->green) : index ? new_context(0) : test_context();
    at->function = function_of(own_module(at->context), "empty");
    assert_ok(fcuStreamCreate(at->context, &at->stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuEventCreate(at->context, &at->event, 0));
    assert_ok(fcuArrayCreate(at->context, &at->array,
                             OPTIONS(FCU_OPT_ARRAY_DESCRIPTOR_WIDTH, 4, FCU_OPT_ARRAY_DESCRIPTOR_FORMAT,
                                     FCU_AD_FORMAT_FLOAT, FCU_OPT_ARRAY_DESCRIPTOR_NUM_CHANNELS, 1)));
    assert_ok(fcuMemAlloc(at->context, &at->memory[0], 4));
    void *pinned;
    assert_ok(fcuMemHostAlloc(at->context, &pinned, 4, FCU_MEMHOSTALLOC_PORTABLE | FCU_MEMHOSTALLOC_DEVICEMAP));
    at->memory[1] = ADDRESS(pinned);
    assert_ok(fcuMemAllocAsync(&at->memory[2], 4, at->stream));
    assert_ok(fcuStreamSynchronize(at->stream));
}

static void finish_work(void)
{
    for (int i = 0; i < PLACES; i++)
        if (is_live(places[i].context))
            assert_ok(fcuCtxSynchronize(places[i].context));
}

static void close_place(const place *at)
{
    printf("\nend @%d", (int)(at - places));
    fflush(stdout);
    finish_work();
    assert_ok(at->green ? fcuGreenCtxDestroy(at->green) : fcuCtxDestroy(at->context));
}

static int32_t put_copy(uint64_t exec, uint64_t graph, uint64_t *node, uint64_t context, bool to_array)
{
    uint64_t from = any_memory(), to = to_array ? any_place()->array : any_memory();
    uint64_t keys[] = {FCU_OPT_MEMCPY3D_SRC_MEMORY_TYPE,
                       FCU_MEMORYTYPE_UNIFIED,
                       FCU_OPT_MEMCPY3D_SRC_DEVICE,
                       from,
                       FCU_OPT_MEMCPY3D_DST_MEMORY_TYPE,
                       to_array ? FCU_MEMORYTYPE_ARRAY : FCU_MEMORYTYPE_UNIFIED,
                       to_array ? FCU_OPT_MEMCPY3D_DST_ARRAY : FCU_OPT_MEMCPY3D_DST_DEVICE,
                       to,
                       FCU_OPT_MEMCPY3D_WIDTH_IN_BYTES,
                       4,
                       FCU_OPT_MEMCPY3D_HEIGHT,
                       1,
                       FCU_OPT_MEMCPY3D_DEPTH,
                       1};
    fflush(stdout);
    return exec ? fcuGraphExecMemcpyNodeSetParams(exec, *node, PAIRS(keys), context)
                : fcuGraphAddMemcpyNode(node, graph, FIRST, PAIRS(keys), context);
}

static int32_t add_allocation(uint64_t graph, uint64_t *node)
{
    uint64_t keys[] = {ALLOCATION_KEYS};
    int32_t status = fcuGraphAddMemAllocNode(node, graph, FIRST, PAIRS(keys));
    return status ? status : fcuGraphAddMemFreeNode(node, graph, AFTER(*node), keys[1]);
}

static int32_t put_node(uint64_t exec, uint64_t graph, uint64_t *node, node_type type);

static int32_t put_child(uint64_t exec, uint64_t graph, uint64_t *node)
{
    uint64_t child, inner;
    assert_ok(fcuGraphCreate(&child, 0));
    (void)put_node(0, child, &inner, MEMSET);
    int32_t status = exec ? fcuGraphExecChildGraphNodeSetParams(exec, *node, child)
                          : fcuGraphAddChildGraphNode(node, graph, FIRST, child);
    assert_ok(fcuGraphDestroy(child));
    return status;
}

/* Adds a node, or with an executable graph gives that node new parameters. */
static int32_t put_node(uint64_t exec, uint64_t graph, uint64_t *node, node_type type)
{
    printf(" type %d", type);
    const place *at = any_place();
    uint64_t context = at->context, address = type == MEMSET ? any_memory() : at->memory[0];
    uint64_t function = type == KERNEL ? any_place()->function : library_kernel;
    fflush(stdout);
    switch (type) {
    case KERNEL:
    case LIBRARY_KERNEL:
        return exec ? fcuGraphExecKernelNodeSetParams(exec, *node, OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, function))
                    : fcuGraphAddKernelNode(context, node, graph, FIRST, OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, function));
    case MEMSET:
        return exec ? fcuGraphExecMemsetNodeSetParams(exec, *node, OPTIONS(MEMSET_KEYS(address, 1)), context)
                    : fcuGraphAddMemsetNode(node, graph, FIRST, OPTIONS(MEMSET_KEYS(address, 1)), context);
    case COPY:
    case ARRAY_COPY:
        return put_copy(exec, graph, node, context, type == ARRAY_COPY);
    case RECORD:
        return exec ? fcuGraphExecEventRecordNodeSetEvent(exec, *node, at->event)
                    : fcuGraphAddEventRecordNode(node, graph, FIRST, at->event);
    case WAIT:
        return exec ? fcuGraphExecEventWaitNodeSetEvent(exec, *node, at->event)
                    : fcuGraphAddEventWaitNode(node, graph, FIRST, at->event);
    case WRITE:
        return exec ? fcuGraphExecBatchMemOpNodeSetParams(exec, *node, OPTIONS(WRITE_KEYS(address, 1)))
                    : fcuGraphAddBatchMemOpNode(context, node, graph, FIRST, OPTIONS(WRITE_KEYS(address, 1)));
    case HOST:
        return exec ? fcuGraphExecHostNodeSetParams(exec, *node, OPTIONS(HOST_KEYS(&host_calls)))
                    : fcuGraphAddHostNode(node, graph, FIRST, OPTIONS(HOST_KEYS(&host_calls)));
    case CHILD_GRAPH:
        return put_child(exec, graph, node);
    case ALLOCATION:
        return exec ? FCU_SUCCESS : add_allocation(graph, node);
    default:
        return exec || driver_version() < 12030 ? FCU_SUCCESS : put_node(0, add_if_body(graph), node, KERNEL);
    }
}

static uint32_t objects_made;

static uint64_t build(const sample *shape, uint64_t *nodes)
{
    uint64_t graph, object;
    assert_ok(fcuGraphCreate(&graph, 0));
    for (int i = 0; i < shape->count; i++)
        printf(" -> %d;", put_node(0, graph, &nodes[i], shape->types[i]));
    assert_ok(fcuUserObjectCreate(&object, &objects_ended, count_callback, 1, FCU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    assert_ok(fcuGraphRetainUserObject(graph, object, 1, FCU_GRAPH_USER_OBJECT_MOVE));
    objects_made++;
    return graph;
}

static void make_sample(sample *made)
{
    *made = (sample){.count = 1 + (int)draw(MOST_NODES)};
    for (int i = 0; i < made->count; i++)
        made->types[i] = (node_type)draw(TYPES);
    made->graph = build(made, made->nodes);
    uint64_t context = any_place()->context;
    fflush(stdout);
    printf(" instantiate -> %d", fcuGraphInstantiate(context, &made->exec, made->graph, 0));
}

static int32_t update(const sample *chosen)
{
    uint64_t nodes[MOST_NODES], graph = build(chosen, nodes);
    fflush(stdout);
    int32_t status = fcuGraphExecUpdate(chosen->exec, graph, NO_OPTIONS);
    assert_ok(fcuGraphDestroy(graph));
    return status;
}

/* Says whether it was a launch that succeeded. */
static bool take_step(sample *samples)
{
    static const char *const names[] = {"launch", "launch", "launch", "upload", "update", "change"};
    unsigned index = draw(GRAPHS), action = draw(LENGTH(names));
    sample *chosen = &samples[index];
    unsigned node = draw((unsigned)chosen->count);
    if (!chosen->exec)
        return false;
    printf("\n%s graph %u", names[action], index);
    uint64_t stream = action <= 3 ? any_place()->stream : 0;
    fflush(stdout);
    int32_t status = action < 3    ? fcuGraphLaunch(chosen->exec, stream)
                     : action == 3 ? fcuGraphUpload(chosen->exec, stream)
                     : action == 4 ? update(chosen)
                                   : put_node(chosen->exec, 0, &chosen->nodes[node], chosen->types[node]);
    printf(" -> %d", status);
    bool is_launched = action < 3 && !status;
    /* The graphs share their memory, and on the simulator ThreadSanitizer would see them race. */
    if (is_launched && on_simulator())
        assert_ok(fcuStreamSynchronize(stream));
    return is_launched;
}

static int run_round(uint64_t seed)
{
    sample samples[GRAPHS];
    int launches = 0;
    random_state = seed;
    printf("\nseed %d", (int)seed);
    for (int i = 1; i < PLACES; i++)
        open_place(&places[i], i);
    for (int i = 0; i < GRAPHS; i++) {
        printf("\ngraph %d:", i);
        make_sample(&samples[i]);
    }
    for (unsigned closed = 0, first = draw(PLACES - 1); closed < PLACES; closed++) {
        if (closed)
            close_place(&places[1 + (first + closed) % (PLACES - 1)]);
        for (int i = 0; i < STEPS; i++)
            launches += take_step(samples);
    }
    for (int i = 0; i < GRAPHS; i++) {
        printf("\ndestroy graph %d", i);
        fflush(stdout);
        (void)fcuGraphExecDestroy(samples[i].exec);
        assert_ok(fcuGraphDestroy(samples[i].graph));
    }
    finish_work();
    return launches;
}

TEST(contexts_may_end_in_any_order_under_graphs, .alone = true, .once = true)
{
    const char *chosen = getenv("MODEL_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1, library;
    assert_ok(fcuLibraryLoadFromFile(&library, test_module_path(), NO_OPTIONS));
    assert_ok(fcuLibraryGetKernel(&library_kernel, library, "empty"));
    open_place(&places[0], 0);
    for (uint64_t seed = first; seed < first + (uint64_t)(on_gpu() ? 4 : rounds_of(40)); seed++) {
        ck_assert_int_gt(run_round(seed), 0);
        assert_reaches(&objects_ended, objects_made);
    }
}
