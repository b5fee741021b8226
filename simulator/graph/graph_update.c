/* Giving one graph the parameters of another with the same shape. */
#include "graph.h"

#include <stdlib.h>

/* A graph's nodes in the order in which they are paired. */
typedef struct {
    CUgraphNode *nodes;
    size_t *places; /* by each node's index, counted from 1 */
    size_t count;
} Pairing;

static int compare_sink_ages(const void *left, const void *right)
{
    uint64_t a = (*(const CUgraphNode *)left)->sink_since, b = (*(const CUgraphNode *)right)->sink_since;
    return (a > b) - (a < b);
}

static void place_next(Pairing *order, CUgraphNode node)
{
    if (order->places[node->index])
        return;
    order->nodes[order->count++] = node;
    order->places[node->index] = order->count;
}

static Pairing pairing_of(CUgraph graph, bool by_edges)
{
    size_t count = graph->nodes.count, sinks = 0;
    Pairing order = {sim_zeroed(count * sizeof(CUgraphNode)), sim_zeroed(count * sizeof(size_t)), 0};
    for (size_t i = 0; by_edges && i < count; i++)
        if (!graph->nodes.items[i]->dependents.count)
            order.nodes[sinks++] = graph->nodes.items[i];
    qsort((void *)order.nodes, sinks, sizeof(CUgraphNode), compare_sink_ages);
    for (size_t i = 0; i < sinks; i++)
        place_next(&order, order.nodes[i]);
    for (size_t i = 0; i < order.count; i++)
        for (size_t j = 0; j < order.nodes[i]->dependencies.count; j++)
            place_next(&order, order.nodes[i]->dependencies.items[j].node);
    for (size_t i = 0; i < count; i++)
        place_next(&order, graph->nodes.items[i]);
    return order;
}

static CUgraphExecUpdateResultInfo compare_twins(const Pairing *own, const Pairing *others, size_t place)
{
    CUgraphNode node = own->nodes[place], twin = others->nodes[place];
    if (node->dependencies.count != twin->dependencies.count)
        return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, twin, NULL};
    for (size_t j = 0; j < node->dependencies.count; j++) {
        CUgraphNode before = twin->dependencies.items[j].node;
        if (own->places[node->dependencies.items[j].node->index] != others->places[before->index])
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, twin, before};
    }
    if (sim_node_type(node) != sim_node_type(twin) || node->bodies.count != twin->bodies.count)
        return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, twin, NULL};
    return (CUgraphExecUpdateResultInfo){0};
}

/* With `apply`, the first graph takes the parameters of the second. */
static CUgraphExecUpdateResultInfo compare_graphs(CUgraph graph, CUgraph other, bool by_edges, bool apply)
{
    if (graph->nodes.count != other->nodes.count)
        return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    CUgraphExecUpdateResultInfo info = {0};
    Pairing own = pairing_of(graph, by_edges), others = pairing_of(other, by_edges);
    for (size_t i = 0; !info.result && i < own.count; i++) {
        CUgraphNode node = own.nodes[i], twin = others.nodes[i];
        info = compare_twins(&own, &others, i);
        for (size_t j = 0; !info.result && j < node->bodies.count; j++)
            info = compare_graphs(node->bodies.items[j], twin->bodies.items[j], by_edges, apply);
        if (apply) {
            sim_operation_release(node->operation);
            node->operation = sim_operation_retain(twin->operation);
        }
    }
    if (apply)
        sim_graph_share(graph, other);
    free((void *)own.nodes);
    free(own.places);
    free((void *)others.nodes);
    free(others.places);
    return info;
}

CUresult sim_graph_update(CUgraph graph, CUgraph other, bool by_edges, CUgraphExecUpdateResultInfo *info)
{
    sim_graph_touch(other);
    *info = compare_graphs(graph, other, by_edges, false);
    if (info->result)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    compare_graphs(graph, other, by_edges, true);
    return CUDA_SUCCESS;
}
