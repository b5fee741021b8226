#include "graph/inner.h"

#include "handles/pin.h"
#include "handles/survey.h"

typedef struct {
    const fcu_object *root;
    uint64_t *handles;
    size_t count, capacity;
} inner_graphs;

/* Counts them, and lists as many as fit. */
static bool list_if_inner(const fcu_object *object, void *data)
{
    inner_graphs *inner = data;
    bool is_inner = object != inner->root && object->live && object->kind == FCU_HANDLE_GRAPH &&
                    object->owner->kind == FCU_HANDLE_GRAPH_NODE;
    if (is_inner && inner->count < inner->capacity)
        inner->handles[inner->count] = object->handle;
    inner->count += is_inner;
    return true;
}

typedef bool (*object_survey)(const fcu_object *root, fcu_visitor visit, void *data);

static bool visit_graphs(fcu_call *call, object_survey survey, const fcu_object *root, fcu_graph_visitor visit,
                         void *data)
{
    inner_graphs inner = {.root = root};
    survey(root, list_if_inner, &inner);
    inner = (inner_graphs){root, fcu_scratch(call, inner.count, sizeof(uint64_t)), 0, inner.count};
    if (inner.handles && inner.capacity)
        survey(root, list_if_inner, &inner);
    for (size_t i = 0; inner.handles && i < inner.capacity; i++) {
        const fcu_object *live = fcu_try_pin(call, inner.handles[i]);
        if (call->status || (live && !visit(call, live, data)))
            return false;
    }
    return inner.handles != NULL;
}

bool fcu_visit_inner_graphs(fcu_call *call, fcu_object *graph, fcu_graph_visitor visit, void *data)
{
    return visit_graphs(call, fcu_visit_tree, fcu_original(graph), visit, data);
}

bool fcu_visit_graphs_of_node(fcu_call *call, const fcu_object *node, fcu_graph_visitor visit, void *data)
{
    return visit_graphs(call, fcu_visit_parts, node, visit, data);
}
