/* Adding, changing and reading nodes. The functions of each type are those for any type, with part of the union. */
#include "graph.h"

static void add_body(CUgraphNode node, CUgraph body)
{
    SIM_APPEND(node->bodies, body);
    body->parent = node;
}

static CUresult check_child(CUgraph parent, const CUDA_CHILD_GRAPH_NODE_PARAMS *child)
{
    SIM_TRY(sim_object_check(child->graph, SIM_CUgraph));
    SIM_REQUIRE(!child->graph->object.fake);
    if (child->graph == parent)
        sim_crash("a graph is made its own child");
    bool refused = child->ownership ? child->graph->parent != NULL : child->graph->has_memory_nodes;
    return refused ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

static bool has_condition(CUgraph graph, CUgraphConditionalHandle handle)
{
    for (; graph; graph = graph->parent ? graph->parent->graph : NULL)
        for (size_t i = 0; i < graph->conditions.count; i++)
            if (handle == (uintptr_t) & ((SimCondition *)graph->conditions.items[i])->value)
                return true;
    return false;
}

static CUresult check_conditional(CUgraph graph, const CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
    unsigned most = conditional->type == CU_GRAPH_COND_TYPE_WHILE || sim_version() < 12080 ? 1
                    : conditional->type == CU_GRAPH_COND_TYPE_IF                           ? 2
                                                                                           : 1U << 16;
    SIM_REQUIRE(has_condition(graph, conditional->handle));
    SIM_REQUIRE(conditional->ctx && (unsigned)conditional->type <= CU_GRAPH_COND_TYPE_SWITCH);
    SIM_REQUIRE(conditional->size && conditional->size <= most);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphAddNode, 12030, CUgraphNode *result, CUgraph graph, const CUgraphNode *dependencies,
          const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    SimOperation *operation;
    SIM_REQUIRE(result && params);
    SIM_TRY(sim_graph_check_nodes(graph, dependencies, count));
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        SIM_TRY(check_child(graph, &params->graph));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        SIM_TRY(check_conditional(graph, &params->conditional));
    SIM_TRY(sim_node_operation(&operation, params));
    CUgraphNode node = *result = sim_graph_add_node(graph, operation);
    for (size_t i = 0; i < count; i++)
        sim_graph_add_edge(dependencies[i], node, edges ? edges[i] : (CUgraphEdgeData){0});
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        add_body(node, params->graph.ownership ? params->graph.graph : sim_graph_clone(params->graph.graph, false));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        while (node->bodies.count < params->conditional.size)
            add_body(node, sim_graph_new(NULL));
        params->conditional.phGraph_out = node->bodies.items;
    }
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphAddNode, 12020, CUgraphNode *result, CUgraph graph, const CUgraphNode *dependencies, size_t count,
          CUgraphNodeParams *params)
{
    return sim_cuGraphAddNode_v12030(result, graph, dependencies, NULL, count, params);
}

SIM_MODEL(cuGraphNodeSetParams, 12020, CUgraphNode node, CUgraphNodeParams *params)
{
    SimOperation *operation;
    SIM_REQUIRE(params && params->type == sim_node_type(node) && params->type != CU_GRAPH_NODE_TYPE_CONDITIONAL);
    SIM_REQUIRE(params->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && params->type != CU_GRAPH_NODE_TYPE_MEM_FREE);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        SIM_TRY(check_child(node->graph, &params->graph));
        if (params->graph.graph == node->bodies.items[0])
            return CUDA_ERROR_NOT_SUPPORTED;
        sim_object_destroy(node->bodies.items[--node->bodies.count]);
        add_body(node, sim_graph_clone(params->graph.graph, false));
        return CUDA_SUCCESS;
    }
    SIM_TRY(sim_node_operation(&operation, params));
    sim_operation_release(node->operation);
    node->operation = operation;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphAddNode, 13040, CUgraphNode *result, CUgraph graph, const CUgraphNode *dependencies,
          const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    return sim_cuGraphAddNode_v12030(result, graph, dependencies, edges, count, params);
}

SIM_MODEL(cuGraphNodeSetParams, 13040, CUgraphNode node, CUgraphNodeParams *params)
{
    return sim_cuGraphNodeSetParams_v12020(node, params);
}

SIM_MODEL(cuGraphNodeGetParams, 13020, CUgraphNode node, CUgraphNodeParams *params)
{
    SIM_REQUIRE(params);
    *params = sim_node_params(node);
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        params->conditional.phGraph_out = node->bodies.items;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphExecNodeSetParams, 12020, CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *params)
{
    SIM_REQUIRE(params);
    return sim_exec_set_node(executable, node, params);
}

/* Where one type's struct lies in the union. */
typedef struct {
    CUgraphNodeType type;
    size_t offset, size;
} Part;

#define PART(kind, field, Type) ((Part){CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, field), sizeof(Type)})

static CUgraphNodeParams *widen(CUgraphNodeParams *params, Part part, const void *given)
{
    if (!given)
        return NULL;
    params->type = part.type;
    memcpy((char *)params + part.offset, given, part.size);
    return params;
}

#define WIDE(part, given) widen(&(CUgraphNodeParams){0}, part, given)

static CUresult get(CUgraphNode node, Part part, void *result)
{
    SIM_REQUIRE(result && sim_node_type(node) == part.type);
    CUgraphNodeParams params = sim_node_params(node);
    memcpy(result, (char *)&params + part.offset, part.size);
    return CUDA_SUCCESS;
}

/* After the part and the address of the given value come the function's own parameters. */
#define ADD(name, version, part, given, ...)                                                                           \
    SIM_MODEL(name, version, CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, __VA_ARGS__)           \
    {                                                                                                                  \
        return sim_cuGraphAddNode_v12020(node, graph, dependencies, count, WIDE(part, given));                         \
    }
#define SET(name, version, part, given, ...)                                                                           \
    SIM_MODEL(name, version, CUgraphNode node, __VA_ARGS__)                                                            \
    {                                                                                                                  \
        return sim_cuGraphNodeSetParams_v12020(node, WIDE(part, given));                                               \
    }
#define SET_IN_EXEC(name, version, part, given, ...)                                                                   \
    SIM_MODEL(name, version, CUgraphExec executable, CUgraphNode node, __VA_ARGS__)                                    \
    {                                                                                                                  \
        return sim_cuGraphExecNodeSetParams_v12020(executable, node, WIDE(part, given));                               \
    }
#define GET(name, version, kind, field, Type)                                                                          \
    SIM_MODEL(name, version, CUgraphNode node, __typeof__(Type) *result)                                               \
    {                                                                                                                  \
        return get(node, PART(kind, field, Type), (void *)result);                                                     \
    }

#define GET_AND_SET(Name, version, kind, field, Type)                                                                  \
    GET(cuGraph##Name##NodeGetParams, version, kind, field, Type)                                                      \
    SET(cuGraph##Name##NodeSetParams, version, PART(kind, field, Type), given, const Type *given)
#define STRUCT_MODELS(Name, version, exec_version, kind, field, Type)                                                  \
    GET_AND_SET(Name, version, kind, field, Type)                                                                      \
    ADD(cuGraphAdd##Name##Node, version, PART(kind, field, Type), given, size_t count, const Type *given)              \
    SET_IN_EXEC(cuGraphExec##Name##NodeSetParams, exec_version, PART(kind, field, Type), given, const Type *given)

/* These take a context too, which the simulator has no use for. */
#define CONTEXT_MODELS(Name, kind, field, Type)                                                                        \
    GET_AND_SET(Name, 10000, kind, field, Type)                                                                        \
    ADD(cuGraphAdd##Name##Node, 10000, PART(kind, field, Type), ctx ? given : NULL, size_t count, const Type *given,   \
        CUcontext ctx)                                                                                                 \
    SET_IN_EXEC(cuGraphExec##Name##NodeSetParams, 10020, PART(kind, field, Type), ctx ? given : NULL,                  \
                const Type *given, CUcontext ctx)

#define EVENT_MODELS(Name, kind, field)                                                                                \
    ADD(cuGraphAdd##Name##Node, 11010, PART(kind, field, CUevent), &event, size_t count, CUevent event)                \
    GET(cuGraph##Name##NodeGetEvent, 11010, kind, field, CUevent)                                                      \
    SET(cuGraph##Name##NodeSetEvent, 11010, PART(kind, field, CUevent), &event, CUevent event)                         \
    SET_IN_EXEC(cuGraphExec##Name##NodeSetEvent, 11010, PART(kind, field, CUevent), &event, CUevent event)

/* The header renames these to their _v2 forms. */
#undef cuGraphAddKernelNode
#undef cuGraphKernelNodeGetParams
#undef cuGraphKernelNodeSetParams
#undef cuGraphExecKernelNodeSetParams
STRUCT_MODELS(Kernel, 10000, 10010, KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS_v1)
STRUCT_MODELS(Kernel, 12000, 12000, KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS_v2)
STRUCT_MODELS(Host, 10000, 10020, HOST, host, CUDA_HOST_NODE_PARAMS)
STRUCT_MODELS(ExternalSemaphoresSignal, 11020, 11020, EXT_SEMAS_SIGNAL, extSemSignal, CUDA_EXT_SEM_SIGNAL_NODE_PARAMS)
STRUCT_MODELS(ExternalSemaphoresWait, 11020, 11020, EXT_SEMAS_WAIT, extSemWait, CUDA_EXT_SEM_WAIT_NODE_PARAMS)
STRUCT_MODELS(BatchMemOp, 11070, 11070, BATCH_MEM_OP, memOp, CUDA_BATCH_MEM_OP_NODE_PARAMS)
CONTEXT_MODELS(Memcpy, MEMCPY, memcpy.copyParams, CUDA_MEMCPY3D)
CONTEXT_MODELS(Memset, MEMSET, memset, CUDA_MEMSET_NODE_PARAMS)
EVENT_MODELS(EventRecord, EVENT_RECORD, eventRecord)
EVENT_MODELS(EventWait, WAIT_EVENT, eventWait)
ADD(cuGraphAddEmptyNode, 10000, ((Part){CU_GRAPH_NODE_TYPE_EMPTY, 0, 0}), "", size_t count)
ADD(cuGraphAddChildGraphNode, 10000, PART(GRAPH, graph, CUgraph), &child, size_t count, CUgraph child)
GET(cuGraphChildGraphNodeGetGraph, 10000, GRAPH, graph, CUgraph)
SET_IN_EXEC(cuGraphExecChildGraphNodeSetParams, 11010, PART(GRAPH, graph, CUgraph), &child, CUgraph child)
ADD(cuGraphAddMemFreeNode, 11040, PART(MEM_FREE, free, CUdeviceptr), &address, size_t count, CUdeviceptr address)
GET(cuGraphMemFreeNodeGetParams, 11040, MEM_FREE, free, CUdeviceptr)
GET(cuGraphMemAllocNodeGetParams, 11040, MEM_ALLOC, alloc, CUDA_MEM_ALLOC_NODE_PARAMS)

SIM_MODEL(cuGraphAddMemAllocNode, 11040, CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
          size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *given)
{
    CUgraphNodeParams *params = WIDE(PART(MEM_ALLOC, alloc, *given), given);
    SIM_TRY(sim_cuGraphAddNode_v12020(node, graph, dependencies, count, params));
    given->dptr = params->alloc.dptr;
    return CUDA_SUCCESS;
}

/* Attributes are kept, and mean nothing. */
static CUresult attributes_of(CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue **attributes)
{
    SIM_REQUIRE(sim_node_params(node).type == CU_GRAPH_NODE_TYPE_KERNEL && (unsigned)id < SIM_NODE_ATTRIBUTES);
    if (!node->attributes)
        node->attributes = sim_zeroed(SIM_NODE_ATTRIBUTES * sizeof *node->attributes);
    *attributes = &node->attributes[id];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphKernelNodeGetAttribute, 11000, CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue *value)
{
    CUkernelNodeAttrValue *kept;
    SIM_REQUIRE(value);
    SIM_TRY(attributes_of(node, id, &kept));
    *value = *kept;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphKernelNodeSetAttribute, 11000, CUgraphNode node, CUkernelNodeAttrID id,
          const CUkernelNodeAttrValue *value)
{
    CUkernelNodeAttrValue *kept;
    SIM_REQUIRE(value);
    SIM_TRY(attributes_of(node, id, &kept));
    *kept = *value;
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE && value->deviceUpdatableKernelNode.deviceUpdatable)
        kept->deviceUpdatableKernelNode.devNode = (CUgraphDeviceNode)node;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphKernelNodeCopyAttributes, 11000, CUgraphNode to, CUgraphNode from)
{
    CUkernelNodeAttrValue *source, *target;
    SIM_TRY(attributes_of(from, CU_LAUNCH_ATTRIBUTE_IGNORE, &source));
    SIM_TRY(attributes_of(to, CU_LAUNCH_ATTRIBUTE_IGNORE, &target));
    memmove(target, source, SIM_NODE_ATTRIBUTES * sizeof *source);
    return CUDA_SUCCESS;
}
