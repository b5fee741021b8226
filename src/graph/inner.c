#include "graph/inner.h"

#include "handles/listing.h"
#include "handles/pin.h"

static bool is_inner_graph(const fcu_object *object)
{
    return object->kind == FCU_HANDLE_GRAPH && object->owner->kind == FCU_HANDLE_GRAPH_NODE;
}

static bool visit_graphs(fcu_call *call, fcu_survey survey, const fcu_object *root, fcu_graph_visitor visit, void *data)
{
    const uint64_t *handle = fcu_list_within(call, survey, root, is_inner_graph);
    for (; handle && *handle; handle++) {
        const fcu_object *live = fcu_try_pin(call, *handle);
        if (call->status || (live && !visit(call, live, data)))
            return false;
    }
    return handle != NULL;
}

bool fcu_visit_inner_graphs(fcu_call *call, fcu_object *graph, fcu_graph_visitor visit, void *data)
{
    return visit_graphs(call, fcu_visit_tree, fcu_original(graph), visit, data);
}

bool fcu_visit_graphs_of_node(fcu_call *call, const fcu_object *node, fcu_graph_visitor visit, void *data)
{
    return visit_graphs(call, fcu_visit_parts, node, visit, data);
}
