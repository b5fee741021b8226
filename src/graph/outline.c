#include "graph/outline.h"

#include "graph/inner.h"
#include "handles/pin.h"
#include "handles/survey.h"
#include "os/memory.h"

void fcu_clear_outline(fcu_outline *outline)
{
    fcu_free(outline->nodes);
    fcu_free(outline->slots);
    *outline = (fcu_outline){0};
}

static void clear_outline_at_end(void *outline)
{
    fcu_clear_outline(outline);
}

/* The node's, or the empty one that it would get. */
static size_t *slot_of_node(const fcu_outline *outline, CUgraphNode node)
{
    for (uint64_t hash = (uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15) >> 32;; hash++) {
        size_t *slot = &outline->slots[hash & (2 * outline->capacity - 1)];
        if (!*slot || outline->nodes[*slot - 1].native == node)
            return slot;
    }
}

fcu_outlined_node *fcu_find_outlined(const fcu_outline *outline, CUgraphNode node)
{
    size_t place = outline->count ? *slot_of_node(outline, node) : 0;
    return place ? &outline->nodes[place - 1] : NULL;
}

static bool grow_outline(fcu_call *call, fcu_outline *outline, size_t more)
{
    if (more <= outline->capacity - outline->count)
        return true;
    size_t capacity = 1;
    while (capacity < outline->count + more)
        capacity *= 2;
    fcu_outlined_node *nodes = fcu_realloc(outline->nodes, capacity * sizeof *nodes);
    if (nodes)
        outline->nodes = nodes;
    size_t *slots = nodes ? fcu_calloc(2 * capacity, sizeof *slots) : NULL;
    if (!slots)
        return fcu_fail_out_of_memory(call);
    fcu_free(outline->slots);
    outline->slots = slots;
    outline->capacity = capacity;
    for (size_t place = 0; place < outline->count; place++)
        *slot_of_node(outline, nodes[place].native) = place + 1;
    return true;
}

/* What is worked out for each node of one graph. */
typedef struct {
    size_t by_age;        /* the node that has this place among the graph's parts, newest first */
    size_t edges, source; /* into it, and where one of them comes from */
    bool has_dependents, is_placed;
} node_notes;

/* The latest graph of an outline. */
typedef struct {
    fcu_outline *whole;
    fcu_node_range range;
    node_notes *notes;
    size_t met, placed;
} one_graph;

/* Its index in the graph, or the count if it is not there. */
static size_t index_in(const one_graph *graph, CUgraphNode native)
{
    size_t place = *slot_of_node(graph->whole, native);
    return place > graph->range.first ? place - 1 - graph->range.first : graph->range.count;
}

/* A destroyed node that a call still uses may have left its address to a newer one. */
static bool name_node(const fcu_object *part, void *data)
{
    one_graph *graph = data;
    size_t index = part->kind == FCU_HANDLE_GRAPH_NODE ? index_in(graph, part->native) : graph->range.count;
    fcu_outlined_node *node = &graph->whole->nodes[graph->range.first + index];
    if (index == graph->range.count || node->name != (uintptr_t)node->native || (!part->live && part->owner->live))
        return true;
    node->name = part->handle;
    node->has_parts = fcu_has_parts(part);
    graph->notes[graph->met++].by_age = index;
    return true;
}

static void place_next(one_graph *graph, size_t index)
{
    if (index == graph->range.count || graph->notes[index].is_placed)
        return;
    graph->notes[index].is_placed = true;
    graph->whole->nodes[graph->range.first + graph->placed++].in_update = graph->range.first + index;
}

static bool note_edges(fcu_call *call, one_graph *graph, CUgraph native)
{
    fcu_node_list from;
    fcu_node_list to;
    if (!fcu_list_edges(call, native, &from, &to))
        return false;
    for (size_t i = 0; i < to.count; i++) {
        node_notes *target = &graph->notes[index_in(graph, to.nodes[i])];
        target->edges++;
        target->source = index_in(graph, from.nodes[i]);
        graph->notes[target->source].has_dependents = true;
    }
    return true;
}

/* The driver's list of all the edges does not keep the order of those into one node. */
static bool place_dependencies(fcu_call *call, one_graph *graph, size_t place)
{
    const node_notes *notes = &graph->notes[place - graph->range.first];
    fcu_node_list before = {0};
    if (notes->edges == 1)
        place_next(graph, notes->source);
    else if (notes->edges && !fcu_list_dependencies(call, graph->whole->nodes[place].native, &before))
        return false;
    for (size_t i = 0; i < before.count; i++)
        place_next(graph, index_in(graph, before.nodes[i]));
    return true;
}

/* The driver pairs the sinks, and from each pair the nodes before them, in the order of the edges. */
static bool order_for_update(fcu_call *call, one_graph *graph, CUgraph native)
{
    if (!note_edges(call, graph, native))
        return false;
    for (size_t age = graph->met; age--;)
        if (!graph->notes[graph->notes[age].by_age].has_dependents)
            place_next(graph, graph->notes[age].by_age);
    for (size_t i = 0; i < graph->range.count; i++)
        if (!graph->notes[i].has_dependents)
            place_next(graph, i);
    for (size_t i = 0; i < graph->placed; i++)
        if (!place_dependencies(call, graph, graph->whole->nodes[graph->range.first + i].in_update))
            return false;
    /* No sink comes after the nodes of a cycle. */
    for (size_t i = 0; i < graph->range.count; i++)
        place_next(graph, i);
    return true;
}

static bool append_graph(fcu_call *call, const fcu_object *object, void *data)
{
    fcu_outline *outline = data;
    fcu_node_list list;
    if (!fcu_list_nodes(call, object->native, &list) || !grow_outline(call, outline, list.count))
        return false;
    if (!list.count)
        return true;
    /* One more, for a node that another thread has captured since. */
    one_graph graph = {
        outline, {outline->count, list.count}, .notes = fcu_scratch(call, list.count + 1, sizeof(node_notes))};
    if (!graph.notes)
        return false;
    for (size_t i = 0; i < list.count; i++) {
        size_t place = outline->count++;
        outline->nodes[place] = (fcu_outlined_node){list.nodes[i], (uintptr_t)list.nodes[i], .in_update = place};
        *slot_of_node(outline, list.nodes[i]) = place + 1;
    }
    (void)fcu_visit_parts(object, name_node, &graph);
    return !outline->follows_edges || order_for_update(call, &graph, object->native);
}

static bool append_inner_graphs(fcu_call *call, fcu_outline *outline, size_t place)
{
    const fcu_outlined_node *node = &outline->nodes[place];
    size_t first = outline->count;
    if (node->has_parts && !fcu_visit_graphs_of_node(call, fcu_kept_object(node->name), append_graph, outline))
        return false;
    outline->nodes[place].inner = (fcu_node_range){first, outline->count - first};
    return true;
}

fcu_outline *fcu_outline_graph(fcu_call *call, fcu_object *graph, bool for_update)
{
    fcu_outline *outline = fcu_scratch(call, 1, sizeof *outline);
    if (!outline || !fcu_at_end(call, clear_outline_at_end, outline))
        return NULL;
    /* The older form of an update pairs the nodes in the order in which they were added. */
    outline->follows_edges = for_update && fcu_driver.GraphExecUpdate_v12000;
    if (!append_graph(call, fcu_original(graph), outline))
        return NULL;
    outline->outermost.count = outline->count;
    for (size_t place = 0; place < outline->count; place++)
        if (!append_inner_graphs(call, outline, place))
            return NULL;
    return outline;
}
