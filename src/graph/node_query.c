/* Reading a node of any type. */
#include "graph/calls.gen.h"

#include "context/calls.gen.h"
#include "graph/host_nodes.h"
#include "graph/node.h"

/* The driver gives back an array that a copy named and did not use, even if that has been destroyed since. */
static void drop_unused_arrays(CUgraphNodeParams *params)
{
    CUDA_MEMCPY3D *copy = &params->memcpy.copyParams;
    if (params->type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return;
    if (copy->srcMemoryType != CU_MEMORYTYPE_ARRAY)
        copy->srcArray = NULL;
    if (copy->dstMemoryType != CU_MEMORYTYPE_ARRAY)
        copy->dstArray = NULL;
}

bool fcu_get_node(fcu_call *call, fcu_object *node, CUgraphNodeParams *params)
{
    if (!fcu_pin_contents(call, node))
        return false;
    if (!fcu_driver_get_node(call, node->native, params))
        return call->status == FCU_ERROR_INVALID_VALUE &&
               fcu_explain(call, "Check the node's type with fcuGraphNodeGetType.");
    fcu_unwrap_host_call(params);
    drop_unused_arrays(params);
    return true;
}

/* The key has a context, also where the driver gives a green one. */
static bool replace_green_context(fcu_call *call, CUcontext *context)
{
    fcu_object *green = context && *context ? fcu_try_pin(call, fcu_find(FCU_HANDLE_GREEN_CONTEXT, *context)) : NULL;
    uint64_t handle = 0;
    if (!green)
        return true;
    if (!fcu_do_CtxFromGreenCtx(call, &handle, green))
        return false;
    *context = fcu_kept_object(handle)->native;
    return true;
}

static bool flatten(fcu_call *call, const fcu_options *wanted, fcu_object *node, fcu_node_params *params)
{
    CUgraphNodeParams *any = &params->driver;
    uint64_t body = 0;
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return fcu_flatten_kernel_node(call, wanted, params);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return fcu_meet(call, FCU_HANDLE_GRAPH, any->graph.graph, node, &params->child);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        for (unsigned int i = 0; any->conditional.phGraph_out && i < any->conditional.size; i++)
            if (!fcu_meet(call, FCU_HANDLE_GRAPH, any->conditional.phGraph_out[i], node, &body))
                return false;
        return true;
    default:
        fcu_unwrap_host_call(any);
        drop_unused_arrays(any);
        return replace_green_context(call, fcu_node_context(any));
    }
}

bool fcu_do_GraphNodeGetParams(fcu_call *call, uint64_t node, uint64_t *options, uint64_t option_count)
{
    fcu_object *object = NULL;
    fcu_options wanted;
    fcu_node_params params = {0};
    return fcu_pin(call, node, FCU_HANDLE_GRAPH_NODE, "node", &object) &&
           fcu_options_open(call, &wanted, options, option_count) && fcu_claim_GRAPH_NODE(call, &wanted) &&
           fcu_options_close(call, &wanted) && fcu_pin_contents(call, object) &&
           FCU_DRIVER(call, GraphNodeGetParams, object->native, &params.driver) &&
           flatten(call, &wanted, fcu_original(object), &params) && fcu_write_GRAPH_NODE(call, &wanted, &params) &&
           fcu_options_check_results(call, &wanted);
}
