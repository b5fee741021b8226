#include "graph.h"
#include "../stream/capture.h"

void sim_graph_release_shared(CUgraph graph)
{
    for (size_t i = 0; i < graph->user_objects.count; i++)
        for (size_t j = 0; j < graph->user_objects.items[i].count; j++)
            sim_operation_release(graph->user_objects.items[i].life);
    for (size_t i = 0; i < graph->conditions.count; i++)
        sim_operation_release(graph->conditions.items[i]);
    graph->user_objects.count = graph->conditions.count = 0;
}

static void finalize_graph(void *object)
{
    CUgraph graph = object;
    sim_graph_release_shared(graph);
    free(graph->nodes.items);
    free(graph->user_objects.items);
    free(graph->conditions.items);
}

static void finalize_node(void *object)
{
    CUgraphNode node = object;
    for (size_t i = 0; i < node->bodies.count; i++) {
        if (node->bodies.items[i]->is_lost || node->bodies.items[i]->capturing)
            sim_crash("a graph is destroyed around a body whose capture has failed, or is open");
        sim_object_destroy(node->bodies.items[i]);
    }
    sim_operation_release(node->operation);
    free(node->dependencies.items);
    free(node->dependents.items);
    free(node->bodies.items);
    free(node->attributes);
}

CUgraphNodeType sim_node_type(CUgraphNode node)
{
    return node->operation ? node->operation->type->node_type : CU_GRAPH_NODE_TYPE_EMPTY;
}

CUgraph sim_graph_new(void *owner)
{
    CUgraph graph = sim_object_new(SIM_CUgraph, sizeof *graph, owner, finalize_graph);
    graph->id = sim_next_id();
    return graph;
}

CUgraphNode sim_graph_add_node(CUgraph graph, SimOperation *operation)
{
    CUgraphNode node = sim_object_new(SIM_CUgraphNode, sizeof *node, graph, finalize_node);
    node->graph = graph;
    node->index = graph->nodes.count;
    node->id = node->sink_since = sim_next_id();
    node->operation = operation;
    graph->has_memory_nodes |=
        sim_node_type(node) == CU_GRAPH_NODE_TYPE_MEM_ALLOC || sim_node_type(node) == CU_GRAPH_NODE_TYPE_MEM_FREE;
    SIM_APPEND(graph->nodes, node);
    return node;
}

void sim_graph_add_edge(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data)
{
    SIM_APPEND(from->dependents, (SimEdge){to, data});
    SIM_APPEND(to->dependencies, (SimEdge){from, data});
}

void sim_graph_note_sinks(const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i]->sink_since = sim_next_id();
}

CUresult sim_graph_check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count)
{
    SIM_REQUIRE(nodes || !count);
    for (size_t i = 0; i < count; i++) {
        SIM_TRY(sim_object_check(nodes[i], SIM_CUgraphNode));
        SIM_REQUIRE(!nodes[i]->object.fake && nodes[i]->graph == graph);
    }
    return CUDA_SUCCESS;
}

CUresult sim_edge_report(CUgraphEdgeData data, CUgraphEdgeData *result)
{
    if (result)
        *result = data;
    return result || !(data.from_port | data.to_port | data.type) ? CUDA_SUCCESS : CUDA_ERROR_LOSSY_QUERY;
}

SIM_MODEL(cuGraphCreate, 10000, CUgraph *graph, unsigned flags)
{
    SIM_REQUIRE(graph && !flags);
    *graph = sim_graph_new(NULL);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphDestroy, 10000, CUgraph graph)
{
    if (graph->capturing)
        return CUDA_ERROR_ILLEGAL_STATE;
    SIM_REQUIRE(!graph->parent);
    sim_object_destroy(graph);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeGetType, 10000, CUgraphNode node, CUgraphNodeType *type)
{
    SIM_REQUIRE(type);
    *type = sim_node_type(node);
    return CUDA_SUCCESS;
}

void sim_graph_share(CUgraph to, CUgraph from)
{
    sim_graph_release_shared(to);
    for (size_t i = 0; i < from->user_objects.count; i++)
        if (from->user_objects.items[i].count)
            SIM_APPEND(to->user_objects, (SimReferences){sim_operation_retain(from->user_objects.items[i].life), 1});
    for (size_t i = 0; i < from->conditions.count; i++)
        SIM_APPEND(to->conditions, sim_operation_retain(from->conditions.items[i]));
}

static CUgraph duplicate(CUgraph graph, bool dormant)
{
    CUgraph copy = sim_graph_new(NULL);
    sim_object_set_dormant(copy, dormant);
    sim_graph_share(copy, graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode from = graph->nodes.items[i], to = sim_graph_add_node(copy, sim_operation_retain(from->operation));
        sim_object_set_dormant(to, dormant);
        to->cloned_id = from->id;
        to->sink_since = from->sink_since;
        if (from->attributes)
            to->attributes = sim_duplicate(from->attributes, SIM_NODE_ATTRIBUTES * sizeof *from->attributes);
        for (size_t j = 0; j < from->bodies.count; j++) {
            SIM_APPEND(to->bodies, duplicate(from->bodies.items[j], dormant));
            to->bodies.items[j]->parent = to;
        }
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        for (size_t j = 0; j < graph->nodes.items[i]->dependencies.count; j++) {
            SimEdge edge = graph->nodes.items[i]->dependencies.items[j];
            sim_graph_add_edge(copy->nodes.items[edge.node->index], copy->nodes.items[i], edge.data);
        }
    return copy;
}

CUgraph sim_graph_clone(CUgraph graph, bool dormant)
{
    sim_graph_touch(graph);
    return duplicate(graph, dormant);
}

void sim_graph_touch(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        CUgraphNodeParams params = sim_node_params(node);
        if (params.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || params.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
            (void)sim_object_check(params.eventWait.event, SIM_CUevent);
        for (size_t j = 0; j < node->bodies.count; j++)
            sim_graph_touch(node->bodies.items[j]);
    }
}

SIM_MODEL(cuGraphClone, 10000, CUgraph *copy, CUgraph graph)
{
    SIM_REQUIRE(copy);
    if (graph->has_memory_nodes || graph->conditions.count)
        return CUDA_ERROR_NOT_SUPPORTED;
    *copy = sim_graph_clone(graph, false);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeFindInClone, 10000, CUgraphNode *found, CUgraphNode original, CUgraph copy)
{
    size_t i = 0;
    while (i < copy->nodes.count && copy->nodes.items[i]->cloned_id != original->id)
        i++;
    SIM_REQUIRE(found && i < copy->nodes.count);
    *found = copy->nodes.items[i];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphDebugDotPrint, 11030, CUgraph graph, const char *path, unsigned flags)
{
    (void)flags;
    SIM_REQUIRE(path);
    sim_graph_touch(graph);
    FILE *file = fopen(path, "w");
    if (!file)
        return CUDA_ERROR_OPERATING_SYSTEM;
    fputs("digraph dot {\n", file);
    for (size_t i = 0; i < graph->nodes.count; i++)
        for (size_t j = 0; j < graph->nodes.items[i]->dependents.count; j++)
            fprintf(file, "%zu -> %zu\n", i, graph->nodes.items[i]->dependents.items[j].node->index);
    fputs("}\n", file);
    return fclose(file) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}

SIM_MODEL(cuGraphGetId, 13010, CUgraph graph, unsigned *id)
{
    SIM_REQUIRE(id);
    *id = (unsigned)graph->id;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeGetContainingGraph, 13010, CUgraphNode node, CUgraph *graph)
{
    SIM_REQUIRE(graph);
    *graph = node->graph;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeGetLocalId, 13010, CUgraphNode node, unsigned *id)
{
    SIM_REQUIRE(id);
    *id = (unsigned)node->index;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeGetToolsId, 13010, CUgraphNode node, unsigned long long *id)
{
    SIM_REQUIRE(id);
    *id = node->graph->id << 32 | node->index;
    return CUDA_SUCCESS;
}
