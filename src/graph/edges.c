/* The shape of a graph: its nodes and edges. */
#include "graph/edges.h"

#include "graph/calls.gen.h"
#include "graph/uses.h"
#include "handles/survey.h"

#include <stdlib.h>

enum { EDGE_BITS = 24, EDGE_DATA_VERSION = 12030 };

fcu_object *fcu_graph_of(fcu_object *object)
{
    while (object && object->kind != FCU_HANDLE_GRAPH)
        object = object->owner;
    return object ? fcu_original(object) : NULL;
}

bool fcu_read_edges(fcu_call *call, const uint64_t *edges, uint64_t count, const CUgraphEdgeData **data)
{
    CUgraphEdgeData *list = NULL;
    for (uint64_t i = 0; edges && i < count; i++) {
        uint64_t edge = edges[i];
        if (!edge)
            continue;
        if (edge >> EDGE_BITS)
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "edges[%" PRIu64 "] is 0x%" PRIx64 ", and must be from_port | to_port << 8 | type << 16, "
                            "each below 256, in a 64-bit integer.",
                            i, edge);
        if (!list && fcu_need_version(call, "edge data other than 0", EDGE_DATA_VERSION))
            list = fcu_scratch(call, count, sizeof *list);
        if (!list)
            return false;
        list[i] = (CUgraphEdgeData){
            .from_port = (uint8_t)edge, .to_port = (uint8_t)(edge >> 8), .type = (uint8_t)(edge >> 16)};
    }
    *data = list;
    return true;
}

/* For an edge with data, the driver looks into the kernels at its ends. */
static bool pin_end(fcu_call *call, CUgraphNode native)
{
    fcu_object *node = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH_NODE, native));
    return !node || fcu_pin_contents(call, node);
}

bool fcu_check_edge(fcu_call *call, CUgraphNode from, CUgraphNodeType to, CUgraphEdgeData data)
{
    CUgraphNodeType source = CU_GRAPH_NODE_TYPE_KERNEL;
    if ((data.from_port || data.type) && !(pin_end(call, from) && FCU_DRIVER(call, GraphNodeGetType, from, &source)))
        return false;
    return (source == CU_GRAPH_NODE_TYPE_KERNEL && (!data.type || to == CU_GRAPH_NODE_TYPE_KERNEL)) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "only an edge from a kernel node has a port, and only one between two has a type.");
}

static int compare_nodes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(CUgraphNode));
}

bool fcu_check_open_edges(fcu_call *call, fcu_node_list after)
{
    if (!after.data)
        return true;
    CUgraphNode *sorted = fcu_scratch(call, after.count, sizeof(CUgraphNode));
    if (!sorted)
        return false;
    memcpy((void *)sorted, (const void *)after.nodes, after.count * sizeof(CUgraphNode));
    qsort((void *)sorted, after.count, sizeof(CUgraphNode), compare_nodes);
    for (size_t i = 0; i < after.count; i++) {
        if (i && sorted[i] == sorted[i - 1])
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "dependencies has one node twice.");
        if (!fcu_check_edge(call, after.nodes[i], CU_GRAPH_NODE_TYPE_KERNEL, after.data[i]))
            return false;
    }
    return true;
}

bool fcu_give_nodes(fcu_call *call, fcu_object *graph, fcu_node_list list, uint64_t *nodes, uint64_t *edges,
                    uint64_t capacity)
{
    for (size_t i = 0; i < list.count && i < capacity; i++) {
        CUgraphEdgeData data = list.data ? list.data[i] : (CUgraphEdgeData){0};
        uint64_t edge = data.from_port | (uint64_t)data.to_port << 8 | (uint64_t)data.type << 16;
        if (edges)
            edges[i] = edge;
        else if (edge)
            return fcu_fail(call, FCU_ERROR_LOSSY_QUERY,
                            "an edge has data, as that of a dependent launch does, and edges is NULL. Pass an array "
                            "for it.");
    }
    return fcu_meet_all(call, FCU_HANDLE_GRAPH_NODE, (const void *)list.nodes, list.count, fcu_graph_of(graph), nodes,
                        capacity);
}

/* Each of the driver's queries in one form. Only the query of edges has sources. */
typedef CUresult (*node_query)(void *subject, CUgraphNode *sources, CUgraphNode *nodes, CUgraphEdgeData *data,
                               size_t *count);

#define NODE_QUERY(name, expression)                                                                                   \
    static CUresult name(void *subject, CUgraphNode *sources, CUgraphNode *nodes, CUgraphEdgeData *data,               \
                         size_t *count)                                                                                \
    {                                                                                                                  \
        (void)sources;                                                                                                 \
        (void)data;                                                                                                    \
        return expression;                                                                                             \
    }
#define WITH_EDGE_DATA(entry, ...)                                                                                     \
    (fcu_driver.entry##_v12030 ? fcu_driver.entry##_v12030(subject, __VA_ARGS__, data, count)                          \
                               : fcu_driver.entry##_v10000(subject, __VA_ARGS__, count))

NODE_QUERY(all_nodes, FCU_TRY(GraphGetNodes, subject, nodes, count))
NODE_QUERY(root_nodes, fcu_driver.GraphGetRootNodes(subject, nodes, count))
NODE_QUERY(all_edges, WITH_EDGE_DATA(GraphGetEdges, sources, nodes))
NODE_QUERY(dependencies_of, WITH_EDGE_DATA(GraphNodeGetDependencies, nodes))
NODE_QUERY(dependents_of, WITH_EDGE_DATA(GraphNodeGetDependentNodes, nodes))

/* Gives the full length, and fetches the first `capacity` elements. */
static bool fetch(fcu_call *call, node_query query, void *subject, uint64_t capacity, fcu_node_list *list,
                  fcu_node_list *sources, uint64_t *length)
{
    size_t count = 0;
    if (!fcu_check(call, query(subject, NULL, NULL, NULL, &count)))
        return false;
    *length = count;
    count = count < capacity ? count : capacity;
    if (!count)
        return true;
    CUgraphNode *nodes = fcu_scratch(call, 2 * count, sizeof(CUgraphNode));
    CUgraphEdgeData *data = nodes ? fcu_scratch(call, count, sizeof *data) : NULL;
    if (!data)
        return false;
    CUgraphNode *from = nodes + count;
    if (!fcu_check(call, query(subject, from, nodes, data, &count)))
        return false;
    *list = (fcu_node_list){nodes, data, count};
    if (sources)
        *sources = (fcu_node_list){from, NULL, count};
    return true;
}

bool fcu_list_nodes(fcu_call *call, CUgraph graph, fcu_node_list *list)
{
    uint64_t length = 0;
    *list = (fcu_node_list){0};
    return fetch(call, all_nodes, graph, UINT64_MAX, list, NULL, &length);
}

bool fcu_list_dependencies(fcu_call *call, CUgraphNode node, fcu_node_list *list)
{
    uint64_t length = 0;
    *list = (fcu_node_list){0};
    return fetch(call, dependencies_of, node, UINT64_MAX, list, NULL, &length);
}

bool fcu_list_edges(fcu_call *call, CUgraph graph, fcu_node_list *from, fcu_node_list *to)
{
    uint64_t length = 0;
    *from = *to = (fcu_node_list){0};
    return fetch(call, all_edges, graph, UINT64_MAX, to, from, &length);
}

static bool answer(fcu_call *call, node_query query, fcu_object *subject, uint64_t *nodes, uint64_t *edges,
                   uint64_t capacity, uint64_t *count)
{
    fcu_node_list list = {0};
    return fetch(call, query, subject->native, capacity, &list, NULL, count) &&
           fcu_give_nodes(call, subject, list, nodes, edges, capacity);
}

bool fcu_do_GraphGetNodes(fcu_call *call, fcu_object *graph, uint64_t *nodes, uint64_t capacity, uint64_t *count)
{
    return answer(call, all_nodes, graph, nodes, NULL, capacity, count);
}

bool fcu_do_GraphGetRootNodes(fcu_call *call, fcu_object *graph, uint64_t *nodes, uint64_t capacity, uint64_t *count)
{
    return answer(call, root_nodes, graph, nodes, NULL, capacity, count);
}

bool fcu_do_GraphNodeGetDependencies(fcu_call *call, fcu_object *node, uint64_t *nodes, uint64_t *edges,
                                     uint64_t capacity, uint64_t *count)
{
    return answer(call, dependencies_of, node, nodes, edges, capacity, count);
}

bool fcu_do_GraphNodeGetDependentNodes(fcu_call *call, fcu_object *node, uint64_t *nodes, uint64_t *edges,
                                       uint64_t capacity, uint64_t *count)
{
    return answer(call, dependents_of, node, nodes, edges, capacity, count);
}

bool fcu_do_GraphGetEdges(fcu_call *call, fcu_object *graph, uint64_t *from, uint64_t *to, uint64_t *edges,
                          uint64_t capacity, uint64_t *count)
{
    fcu_node_list sources = {0};
    fcu_node_list targets = {0};
    return fetch(call, all_edges, graph->native, capacity, &targets, &sources, count) &&
           fcu_give_nodes(call, graph, targets, to, edges, capacity) &&
           fcu_give_nodes(call, graph, sources, from, NULL, capacity);
}

static bool check_edges(fcu_call *call, CUgraphNode *from, CUgraphNode *to, const CUgraphEdgeData *data, size_t count)
{
    for (size_t i = 0; data && i < count; i++) {
        CUgraphNodeType target = CU_GRAPH_NODE_TYPE_EMPTY;
        if ((data[i].type && !pin_end(call, to[i])) || !FCU_DRIVER(call, GraphNodeGetType, to[i], &target) ||
            !fcu_check_edge(call, from[i], target, data[i]))
            return false;
    }
    return true;
}

void fcu_note_sinks(const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fcu_make_newest_part(FCU_HANDLE_GRAPH_NODE, nodes[i]);
}

/* The driver takes away the first edge each time, and moves the last one into its place. */
bool fcu_note_sinks_before(fcu_call *call, CUgraphNode node)
{
    fcu_node_list before;
    if (!fcu_list_dependencies(call, node, &before))
        return false;
    for (size_t i = 0; i < before.count; i++)
        fcu_note_sinks(&before.nodes[i ? before.count - i : 0], 1);
    return true;
}

#define CHANGE_EDGES(entry)                                                                                            \
    (data || fcu_driver.entry##_v12030 ? FCU_DRIVER(call, entry##_v12030, graph, from, to, data, count)                \
                                       : FCU_DRIVER(call, entry##_v10000, graph, from, to, count))

bool fcu_do_GraphAddDependencies(fcu_call *call, CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                 const uint64_t *edges, size_t count)
{
    const CUgraphEdgeData *data = NULL;
    return fcu_read_edges(call, edges, count, &data) && check_edges(call, from, to, data, count) &&
           CHANGE_EDGES(GraphAddDependencies);
}

bool fcu_do_GraphRemoveDependencies(fcu_call *call, CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                    const uint64_t *edges, size_t count)
{
    const CUgraphEdgeData *data = NULL;
    if (!fcu_read_edges(call, edges, count, &data) || !CHANGE_EDGES(GraphRemoveDependencies))
        return false;
    fcu_note_sinks(from, count);
    return true;
}
