/* The shape of a graph. */
#include "../stream/capture.h"
#include "graph.h"

/* The driver's way with lists: NULL counts, and what is left of the room is cleared. */
typedef struct {
    CUgraphNode *nodes;
    CUgraphEdgeData *data;
    size_t room, found;
} Answer;

static CUresult give(Answer *answer, CUgraphNode node, CUgraphEdgeData data)
{
    size_t place = answer->found++;
    if (!answer->nodes || place >= answer->room)
        return CUDA_SUCCESS;
    answer->nodes[place] = node;
    return sim_edge_report(data, answer->data ? &answer->data[place] : NULL);
}

static CUresult finish(const Answer *answer, size_t *count)
{
    SIM_REQUIRE(!answer->nodes || answer->room);
    for (size_t i = answer->found; answer->nodes && i < answer->room; i++)
        answer->nodes[i] = NULL;
    *count = sim_min(answer->nodes ? answer->room : SIZE_MAX, answer->found);
    return CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph graph, bool only_roots, CUgraphNode *nodes, size_t *count)
{
    SIM_REQUIRE(count);
    Answer answer = {nodes, NULL, *count, 0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!only_roots || !graph->nodes.items[i]->dependencies.count)
            SIM_TRY(give(&answer, graph->nodes.items[i], (CUgraphEdgeData){0}));
    return finish(&answer, count);
}

SIM_MODEL(cuGraphGetNodes, 10000, CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, false, nodes, count);
}

SIM_MODEL(cuGraphGetRootNodes, 10000, CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(graph, true, nodes, count);
}

SIM_MODEL(cuGraphGetEdges, 12030, CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
          size_t *count)
{
    SIM_REQUIRE(count && !from == !to && (from || !data));
    Answer sources = {from, data, *count, 0}, targets = {to, NULL, *count, 0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t j = 0; j < node->dependencies.count; j++) {
            SIM_TRY(give(&sources, node->dependencies.items[j].node, node->dependencies.items[j].data));
            SIM_TRY(give(&targets, node, (CUgraphEdgeData){0}));
        }
    }
    SIM_TRY(finish(&sources, count));
    return finish(&targets, count);
}

SIM_MODEL(cuGraphGetEdges, 10000, CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    return sim_cuGraphGetEdges_v12030(graph, from, to, NULL, count);
}

static CUresult list_neighbours(const SimEdges *edges, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count)
{
    SIM_REQUIRE(count && (nodes || !data));
    Answer answer = {nodes, data, *count, 0};
    for (size_t i = 0; i < edges->count; i++)
        SIM_TRY(give(&answer, edges->items[i].node, edges->items[i].data));
    return finish(&answer, count);
}

#define NEIGHBOUR_MODELS(name, list)                                                                                   \
    SIM_MODEL(name, 12030, CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *data, size_t *count)                 \
    {                                                                                                                  \
        return list_neighbours(&node->list, nodes, data, count);                                                       \
    }                                                                                                                  \
    SIM_MODEL(name, 10000, CUgraphNode node, CUgraphNode *nodes, size_t *count)                                        \
    {                                                                                                                  \
        return list_neighbours(&node->list, nodes, NULL, count);                                                       \
    }

/* The header renames these to their _v2 forms. */
#undef cuGraphNodeGetDependencies
#undef cuGraphNodeGetDependentNodes
NEIGHBOUR_MODELS(cuGraphNodeGetDependencies, dependencies)
NEIGHBOUR_MODELS(cuGraphNodeGetDependentNodes, dependents)

static size_t place_of(const SimEdges *edges, CUgraphNode node)
{
    size_t place = 0;
    while (place < edges->count && edges->items[place].node != node)
        place++;
    return place;
}

static void unlink_from(SimEdges *edges, CUgraphNode node)
{
    size_t place = place_of(edges, node);
    edges->items[place] = edges->items[--edges->count];
}

static void remove_edge(CUgraphNode from, CUgraphNode to)
{
    unlink_from(&from->dependents, to);
    unlink_from(&to->dependencies, from);
    sim_graph_note_sinks(&from, 1);
}

static CUresult check_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count, bool exist)
{
    SIM_TRY(sim_graph_check_nodes(graph, from, count));
    SIM_TRY(sim_graph_check_nodes(graph, to, count));
    for (size_t i = 0; i < count; i++)
        SIM_REQUIRE(from[i] != to[i] && (place_of(&to[i]->dependencies, from[i]) < to[i]->dependencies.count) == exist);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphAddDependencies, 12030, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
          const CUgraphEdgeData *data, size_t count)
{
    SIM_TRY(check_edges(graph, from, to, count, false));
    for (size_t i = 0; data && i < count; i++) {
        SIM_REQUIRE(!(data[i].from_port || data[i].type) || sim_node_type(from[i]) == CU_GRAPH_NODE_TYPE_KERNEL);
        if (data[i].type && sim_node_type(to[i]) == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
            sim_crash("a programmatic edge leads to a node that waits for an event");
        SIM_REQUIRE(!data[i].type || sim_node_type(to[i]) == CU_GRAPH_NODE_TYPE_KERNEL);
    }
    for (size_t i = 0; i < count; i++)
        sim_graph_add_edge(from[i], to[i], data ? data[i] : (CUgraphEdgeData){0});
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphAddDependencies, 10000, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count)
{
    return sim_cuGraphAddDependencies_v12030(graph, from, to, NULL, count);
}

/* The driver removes an edge whatever its data. */
SIM_MODEL(cuGraphRemoveDependencies, 12030, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
          const CUgraphEdgeData *data, size_t count)
{
    (void)data;
    SIM_REQUIRE(!graph->has_memory_nodes);
    for (size_t i = 0; i < count; i++) {
        SIM_TRY(check_edges(graph, &from[i], &to[i], 1, true));
        remove_edge(from[i], to[i]);
    }
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphRemoveDependencies, 10000, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count)
{
    return sim_cuGraphRemoveDependencies_v12030(graph, from, to, NULL, count);
}

SIM_MODEL(cuGraphDestroyNode, 10000, CUgraphNode node)
{
    CUgraph graph = node->graph;
    SIM_TRY(sim_capture_forbid_graph(graph, CUDA_ERROR_ILLEGAL_STATE));
    if (graph->has_memory_nodes)
        return CUDA_ERROR_NOT_SUPPORTED;
    while (node->dependencies.count)
        remove_edge(node->dependencies.items[0].node, node);
    while (node->dependents.count)
        remove_edge(node, node->dependents.items[0].node);
    CUgraphNode moved = graph->nodes.items[--graph->nodes.count];
    graph->nodes.items[moved->index = node->index] = moved;
    sim_object_destroy(node);
    return CUDA_SUCCESS;
}
