/* Whole graphs. */
#include "graph/calls.gen.h"

#include "debug/sanitizer.h"
#include "graph/capture.h"
#include "graph/edges.h"
#include "graph/host_nodes.h"
#include "graph/node.h"
#include "graph/uses.h"

bool fcu_do_GraphClone(fcu_call *call, uint64_t *clone, fcu_object *graph)
{
    CUgraph native = NULL;
    fcu_object *object = NULL;
    if (!fcu_pin_contents(call, graph) || !fcu_need_clonable(call, graph->native) ||
        !FCU_DRIVER(call, GraphClone, &native, graph->native) ||
        !fcu_adopt(call, (fcu_creation){.kind = FCU_HANDLE_GRAPH, .native = native}, clone) ||
        !fcu_pin(call, *clone, FCU_HANDLE_GRAPH, "the clone", &object))
        return false;
    if (fcu_survey_clone(call, object, graph))
        return true;
    fcu_retire(call, object, fcu_kinds[FCU_HANDLE_GRAPH].destroy);
    return false;
}

bool fcu_do_GraphConditionalHandleCreate(fcu_call *call, CUgraphConditionalHandle *handle, CUgraph graph, CUcontext ctx,
                                         unsigned int default_value, unsigned int flags)
{
    /* The value would be undefined, and the device faults on some. */
    if (!flags) {
        default_value = 0;
        flags = CU_GRAPH_COND_ASSIGN_DEFAULT;
    }
    return (!fcu_under.sanitizer || fcu_run_first_kernel(call)) &&
           FCU_DRIVER(call, GraphConditionalHandleCreate, handle, graph, ctx, default_value, flags);
}

bool fcu_do_GraphNodeFindInClone(fcu_call *call, uint64_t *node, CUgraphNode original, fcu_object *clone)
{
    CUgraphNode native = NULL;
    return FCU_DRIVER(call, GraphNodeFindInClone, &native, original, clone->native) &&
           fcu_meet(call, FCU_HANDLE_GRAPH_NODE, native, fcu_original(clone), node);
}

bool fcu_do_GraphDebugDotPrint(fcu_call *call, fcu_object *graph, const char *path, unsigned int flags)
{
    if (!fcu_pin_contents(call, graph))
        return false;
    if (FCU_DRIVER(call, GraphDebugDotPrint, graph->native, path, flags))
        return true;
    return call->status == FCU_ERROR_OPERATING_SYSTEM && fcu_explain(call, "Check that \"%s\" can be written.", path);
}

/* The driver goes first, unlike in other destroys, because it may refuse. */
bool fcu_do_GraphDestroyNode(fcu_call *call, fcu_object *node)
{
    if (node->origin != FCU_MADE)
        return fcu_destroy(call, node);
    if (fcu_is_being_captured(node))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                        "the node's graph, or one inside the node, is being captured. End the capture first.");
    void *token = fcu_host_token_held_for(node);
    bool destroyed = fcu_note_sinks_before(call, node->native) && FCU_DRIVER(call, GraphDestroyNode, node->native);
    if (destroyed) {
        fcu_drop_host_token(fcu_graph_of(node), token);
        fcu_retire(call, node, NULL);
    }
    if (call->status == FCU_ERROR_INVALID_VALUE || call->status == FCU_ERROR_NOT_SUPPORTED)
        fcu_explain(call, "No node can leave a graph that allocates or frees memory. This one is still there.");
    return destroyed;
}

bool fcu_do_DeviceSetGraphMemAttribute(fcu_call *call, CUdevice device, CUgraphMem_attribute attribute,
                                       cuuint64_t value)
{
    return FCU_DRIVER(call, DeviceSetGraphMemAttribute, device, attribute, &value);
}
