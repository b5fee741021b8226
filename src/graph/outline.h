/* A graph's nodes at every depth, in the orders by which the driver pairs them with another graph's. An update or a new
   child graph gives an executable graph other parameters, but the program goes on naming the nodes that it began with.
 */
#ifndef FCU_GRAPH_OUTLINE_H
#define FCU_GRAPH_OUTLINE_H

#include "graph/edges.h"
#include "graph/uses.h"

typedef struct {
    size_t first, count;
} fcu_node_range;

typedef struct {
    CUgraphNode native;
    uint64_t name;        /* its handle, or its address if flatcu has not met it */
    size_t in_update;     /* the node that has this place when its graph is put in the order of an update */
    fcu_node_range inner; /* of its child graph or its bodies */
    bool has_parts;
    bool is_off, is_cooperative; /* in an executable graph */
} fcu_outlined_node;

typedef struct {
    fcu_outlined_node *nodes; /* each graph's together, as the driver lists them */
    size_t *slots;            /* by a hash of a node's address: its place, counted from 1 */
    size_t count, capacity;   /* a power of two, and half the number of slots */
    fcu_node_range outermost;
    bool follows_edges; /* for `in_update` */
} fcu_outline;

/* It is freed when the call ends. NULL after recording the failure. Without `for_update`, no node changes places. */
fcu_outline *fcu_outline_graph(fcu_call *call, fcu_object *graph, bool for_update);
void fcu_clear_outline(fcu_outline *outline);

/* NULL if it has no such node. */
fcu_outlined_node *fcu_find_outlined(const fcu_outline *outline, CUgraphNode node);

static inline void fcu_file_under(fcu_node_use *use, const fcu_outlined_node *node)
{
    use->node = node->name;
    use->is_off = node->is_off;
}

/* Files the uses that were collected from `graph` under the names of their nodes' twins. `parent` is the
   node that gets it as a new child, or NULL for an update. */
bool fcu_pair_uses(fcu_call *call, const fcu_outline *twins, const fcu_outlined_node *parent, fcu_object *graph,
                   fcu_uses *uses);

/* fcu_note_sinks, before a capture lets go of the nodes that its next one would come after. */
bool fcu_note_sinks_of_capture(fcu_call *call, CUstream stream);

bool fcu_copy_order_of_sinks(fcu_call *call, fcu_object *clone, fcu_object *original);

#endif
