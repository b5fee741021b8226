/* Finding a cycle in a graph within a graph, or in one for the device. The driver can miss one there, and crashes. */
#include "graph/edges.h"

#include <stdlib.h>

/* One end of an edge. */
typedef struct {
    uintptr_t node;
    uintptr_t target; /* of a source */
    size_t waiting;   /* of a node's first target: how many of the edges into it are not yet reached */
} edge_end;

static int compare_ends(const void *left, const void *right)
{
    uintptr_t a = ((const edge_end *)left)->node;
    uintptr_t b = ((const edge_end *)right)->node;
    return (a > b) - (a < b);
}

/* The node's first end in a sorted list, or `count` if it has none. */
static size_t first_end(const edge_end *ends, size_t count, uintptr_t node)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ends[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && ends[low].node == node ? low : count;
}

/* An edge is reached once all the edges into its source are. Those in a cycle never are. */
static bool all_are_reached(const edge_end *sources, edge_end *targets, size_t *queue, size_t count)
{
    size_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        targets[first_end(targets, count, targets[i].node)].waiting++;
        if (first_end(targets, count, sources[i].node) == count)
            queue[reached++] = i;
    }
    for (size_t done = 0; done < reached; done++) {
        uintptr_t node = sources[queue[done]].target;
        if (--targets[first_end(targets, count, node)].waiting)
            continue;
        for (size_t i = first_end(sources, count, node); i < count && sources[i].node == node; i++)
            queue[reached++] = i;
    }
    return reached == count;
}

bool fcu_need_no_cycle(fcu_call *call, const fcu_object *graph, fcu_node_list from, fcu_node_list to)
{
    edge_end *sources = fcu_scratch(call, 2 * to.count, sizeof *sources);
    size_t *queue = sources ? fcu_scratch(call, to.count, sizeof *queue) : NULL;
    if (!queue)
        return false;
    edge_end *targets = sources + to.count;
    for (size_t i = 0; i < to.count; i++) {
        sources[i] = (edge_end){.node = (uintptr_t)from.nodes[i], .target = (uintptr_t)to.nodes[i]};
        targets[i].node = (uintptr_t)to.nodes[i];
    }
    qsort(sources, to.count, sizeof *sources, compare_ends);
    qsort(targets, to.count, sizeof *targets, compare_ends);
    if (all_are_reached(sources, targets, queue, to.count))
        return true;
    if (!graph->owner || graph->owner->kind != FCU_HANDLE_GRAPH_NODE)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "the graph has edges that form a cycle. Remove one of them.");
    return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "the graph inside node 0x%" PRIx64 " has edges that form a cycle. Remove one of them.",
                    graph->owner->handle);
}
