/* The driver's function for each type of node. The older structs that these take are the start of the union's arms. */
#include "graph/node.h"

#define AS_OLDER(arm) ((void *)&(arm))

/* The newer form differs only by fields at the end. */
#define KERNEL_ENTRY(call, entry, oldest, ...)                                                                         \
    (fcu_driver.entry##_v12000 ? FCU_DRIVER(call, entry##_v12000, __VA_ARGS__)                                         \
                               : FCU_DRIVER(call, entry##_v##oldest, __VA_ARGS__))

bool fcu_driver_add_node(fcu_call *call, CUgraphNode *node, CUgraph graph, fcu_node_list after, fcu_node_params *params)
{
    CUgraphNodeParams *any = &params->driver;
    if (params->generic && fcu_driver.GraphAddNode_v13040)
        return FCU_DRIVER(call, GraphAddNode_v13040, node, graph, after.nodes, NULL, after.count, any);
    if (params->generic && fcu_driver.GraphAddNode_v12030)
        return FCU_DRIVER(call, GraphAddNode_v12030, node, graph, after.nodes, NULL, after.count, any);
#define PLACE node, graph, after.nodes, after.count
    if (params->generic)
        return FCU_DRIVER(call, GraphAddNode_v12020, PLACE, any);
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return KERNEL_ENTRY(call, GraphAddKernelNode, 10000, PLACE, AS_OLDER(any->kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return FCU_DRIVER(call, GraphAddMemcpyNode, PLACE, &any->memcpy.copyParams, any->memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return FCU_DRIVER(call, GraphAddMemsetNode, PLACE, AS_OLDER(any->memset), any->memset.ctx);
    case CU_GRAPH_NODE_TYPE_HOST:
        return FCU_DRIVER(call, GraphAddHostNode, PLACE, AS_OLDER(any->host));
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return FCU_DRIVER(call, GraphAddChildGraphNode, PLACE, any->graph.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return FCU_DRIVER(call, GraphAddEventWaitNode, PLACE, any->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return FCU_DRIVER(call, GraphAddEventRecordNode, PLACE, any->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return FCU_DRIVER(call, GraphAddExternalSemaphoresSignalNode, PLACE, AS_OLDER(any->extSemSignal));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return FCU_DRIVER(call, GraphAddExternalSemaphoresWaitNode, PLACE, AS_OLDER(any->extSemWait));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return FCU_DRIVER(call, GraphAddMemAllocNode, PLACE, AS_OLDER(any->alloc));
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return FCU_DRIVER(call, GraphAddMemFreeNode, PLACE, any->free.dptr);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return FCU_DRIVER(call, GraphAddBatchMemOpNode, PLACE, AS_OLDER(any->memOp));
    default:
        return FCU_DRIVER(call, GraphAddEmptyNode, PLACE);
    }
}

bool fcu_driver_set_node(fcu_call *call, CUgraphNode node, fcu_node_params *params)
{
    CUgraphNodeParams *any = &params->driver;
    switch (params->generic ? CU_GRAPH_NODE_TYPE_EMPTY : any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return KERNEL_ENTRY(call, GraphKernelNodeSetParams, 10000, node, AS_OLDER(any->kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return FCU_DRIVER(call, GraphMemcpyNodeSetParams, node, &any->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return FCU_DRIVER(call, GraphMemsetNodeSetParams, node, AS_OLDER(any->memset));
    case CU_GRAPH_NODE_TYPE_HOST:
        return FCU_DRIVER(call, GraphHostNodeSetParams, node, AS_OLDER(any->host));
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return FCU_DRIVER(call, GraphEventWaitNodeSetEvent, node, any->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return FCU_DRIVER(call, GraphEventRecordNodeSetEvent, node, any->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return FCU_DRIVER(call, GraphExternalSemaphoresSignalNodeSetParams, node, AS_OLDER(any->extSemSignal));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return FCU_DRIVER(call, GraphExternalSemaphoresWaitNodeSetParams, node, AS_OLDER(any->extSemWait));
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return FCU_DRIVER(call, GraphBatchMemOpNodeSetParams, node, AS_OLDER(any->memOp));
    default:
        return fcu_driver.GraphNodeSetParams_v13040 ? FCU_DRIVER(call, GraphNodeSetParams_v13040, node, any)
                                                    : FCU_DRIVER(call, GraphNodeSetParams_v12020, node, any);
    }
}

bool fcu_driver_set_exec_node(fcu_call *call, CUgraphExec exec, CUgraphNode node, fcu_node_params *params)
{
    CUgraphNodeParams *any = &params->driver;
    switch (params->generic ? CU_GRAPH_NODE_TYPE_EMPTY : any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return KERNEL_ENTRY(call, GraphExecKernelNodeSetParams, 10010, exec, node, AS_OLDER(any->kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return FCU_DRIVER(call, GraphExecMemcpyNodeSetParams, exec, node, &any->memcpy.copyParams, any->memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return FCU_DRIVER(call, GraphExecMemsetNodeSetParams, exec, node, AS_OLDER(any->memset), any->memset.ctx);
    case CU_GRAPH_NODE_TYPE_HOST:
        return FCU_DRIVER(call, GraphExecHostNodeSetParams, exec, node, AS_OLDER(any->host));
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return FCU_DRIVER(call, GraphExecChildGraphNodeSetParams, exec, node, any->graph.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return FCU_DRIVER(call, GraphExecEventWaitNodeSetEvent, exec, node, any->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return FCU_DRIVER(call, GraphExecEventRecordNodeSetEvent, exec, node, any->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return FCU_DRIVER(call, GraphExecExternalSemaphoresSignalNodeSetParams, exec, node,
                          AS_OLDER(any->extSemSignal));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return FCU_DRIVER(call, GraphExecExternalSemaphoresWaitNodeSetParams, exec, node, AS_OLDER(any->extSemWait));
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return FCU_DRIVER(call, GraphExecBatchMemOpNodeSetParams, exec, node, AS_OLDER(any->memOp));
    default:
        return FCU_DRIVER(call, GraphExecNodeSetParams, exec, node, any);
    }
}

bool fcu_driver_get_node(fcu_call *call, CUgraphNode node, CUgraphNodeParams *params)
{
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return KERNEL_ENTRY(call, GraphKernelNodeGetParams, 10000, node, AS_OLDER(params->kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return FCU_DRIVER(call, GraphMemcpyNodeGetParams, node, &params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return FCU_DRIVER(call, GraphMemsetNodeGetParams, node, AS_OLDER(params->memset));
    case CU_GRAPH_NODE_TYPE_HOST:
        return FCU_DRIVER(call, GraphHostNodeGetParams, node, AS_OLDER(params->host));
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return FCU_DRIVER(call, GraphChildGraphNodeGetGraph, node, &params->graph.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return FCU_DRIVER(call, GraphEventWaitNodeGetEvent, node, &params->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return FCU_DRIVER(call, GraphEventRecordNodeGetEvent, node, &params->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return FCU_DRIVER(call, GraphExternalSemaphoresSignalNodeGetParams, node, AS_OLDER(params->extSemSignal));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return FCU_DRIVER(call, GraphExternalSemaphoresWaitNodeGetParams, node, AS_OLDER(params->extSemWait));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return FCU_DRIVER(call, GraphMemAllocNodeGetParams, node, AS_OLDER(params->alloc));
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return FCU_DRIVER(call, GraphMemFreeNodeGetParams, node, &params->free.dptr);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return !fcu_driver.GraphBatchMemOpNodeGetParams ||
               FCU_DRIVER(call, GraphBatchMemOpNodeGetParams, node, AS_OLDER(params->memOp));
    default:
        return true;
    }
}

bool fcu_driver_describe_node(fcu_call *call, CUgraphNode node, CUgraphNodeParams *params)
{
    if (!FCU_DRIVER(call, GraphNodeGetType, node, &params->type))
        return false;
    /* Only the function for any type tells of these nodes' contexts. */
    return fcu_node_context(params) && fcu_driver.GraphNodeGetParams
               ? FCU_DRIVER(call, GraphNodeGetParams, node, params)
               : fcu_driver_get_node(call, node, params);
}

CUcontext *fcu_node_context(CUgraphNodeParams *params)
{
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_HOST:
        return &params->host.ctx;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return &params->eventRecord.ctx;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return &params->extSemSignal.ctx;
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return &params->extSemWait.ctx;
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        return &params->memcpyBatch.ctx;
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH:
        return &params->fabricCpyBatch.ctx;
    default:
        return NULL;
    }
}
