/* Pairing one graph's nodes with another's as the driver does, and keeping the order of sinks that this needs. */
#include "graph/outline.h"

#include "graph/capture.h"
#include "handles/lifetime.h"
#include "handles/pin.h"

/* The nodes of a graph that has another shape than its twin's stay unpaired, and the driver refuses such a graph. */
static void name_after_twins(const fcu_outline *twins, const fcu_outlined_node *parent, fcu_outline *outline,
                             fcu_node_range range, fcu_node_range twin_range, bool is_update)
{
    for (size_t i = 0; i < range.count; i++) {
        fcu_outlined_node *node = &outline->nodes[outline->nodes[range.first + i].in_update];
        size_t place = twin_range.first + i;
        const fcu_outlined_node *twin =
            i < twin_range.count ? &twins->nodes[is_update ? twins->nodes[place].in_update : place] : parent;
        if (!twin)
            continue;
        node->name = twin->name;
        node->is_off = twin->is_off;
        name_after_twins(twins, twin, outline, node->inner, twin == parent ? (fcu_node_range){0} : twin->inner,
                         is_update);
    }
}

bool fcu_pair_uses(fcu_call *call, const fcu_outline *twins, const fcu_outlined_node *parent, fcu_object *graph,
                   fcu_uses *uses)
{
    fcu_outline *outline = fcu_outline_graph(call, graph, !parent);
    if (!outline)
        return false;
    name_after_twins(twins, parent, outline, outline->outermost, parent ? parent->inner : twins->outermost, !parent);
    for (fcu_node_use *use = uses->items; use < uses->items + uses->count; use++) {
        const fcu_outlined_node *node = fcu_find_outlined(outline, fcu_kept_object(use->node)->native);
        node = node ? node : parent;
        if (node)
            fcu_file_under(use, node);
    }
    return true;
}

/* Another library may have captured some of them. */
bool fcu_note_sinks_of_capture(fcu_call *call, CUstream stream)
{
    fcu_capture_info info;
    bool is_described = fcu_describe_capture(stream, &info) == CUDA_SUCCESS;
    fcu_log_clear();
    fcu_object *graph = is_described && info.graph ? fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, info.graph)) : NULL;
    uint64_t handle = 0;
    for (size_t i = 0;
         graph && i < info.count && fcu_meet_part(call, FCU_HANDLE_GRAPH_NODE, info.nodes[i], graph, &handle); i++)
        fcu_note_sinks(&info.nodes[i], 1);
    return !call->status;
}

bool fcu_copy_order_of_sinks(fcu_call *call, fcu_object *clone, fcu_object *original)
{
    const fcu_outline *model = fcu_outline_graph(call, original, true);
    const fcu_outline *copy = model ? fcu_outline_graph(call, clone, false) : NULL;
    for (size_t i = 0; copy && copy->count == model->count && i < copy->count; i++)
        fcu_note_sinks(&copy->nodes[model->nodes[i].in_update].native, 1);
    return copy != NULL;
}
