/* Edge data and lists of nodes, between the caller and the driver. */
#ifndef FCU_GRAPH_EDGES_H
#define FCU_GRAPH_EDGES_H

#include "handles/call.h"

/* The graph that a node belongs to, or that an import of a graph stands for. NULL for a node that was imported alone.
 */
fcu_object *fcu_graph_of(fcu_object *object);

/* *data is NULL if every edge is a plain one, which is all that a driver before 12.3 has. */
bool fcu_read_edges(fcu_call *call, const uint64_t *edges, uint64_t count, const CUgraphEdgeData **data);

/* Refuses data that does not suit the edge's ends, on some of which the driver crashes. */
bool fcu_check_edge(fcu_call *call, CUgraphNode from, CUgraphNodeType to, CUgraphEdgeData data);

/* Nodes, and the edges to them. `data` is NULL if every edge is a plain one. */
typedef struct {
    const CUgraphNode *nodes;
    const CUgraphEdgeData *data;
    size_t count;
} fcu_node_list;

/* Checks the edges to a capture's next node, which is yet to come. */
bool fcu_check_open_edges(fcu_call *call, fcu_node_list after);

/* Gives as much as fits. With nowhere to put it, edge data is refused rather than lost. */
bool fcu_give_nodes(fcu_call *call, fcu_object *graph, fcu_node_list list, uint64_t *nodes, uint64_t *edges,
                    uint64_t capacity);

/* All of a graph's nodes, in scratch memory. */
bool fcu_list_nodes(fcu_call *call, CUgraph graph, fcu_node_list *list);

/* Those that one node comes directly after, likewise. */
bool fcu_list_dependencies(fcu_call *call, CUgraphNode node, fcu_node_list *list);

/* Both ends of all of its edges, likewise. */
bool fcu_list_edges(fcu_call *call, CUgraph graph, fcu_node_list *from, fcu_node_list *to);

/* A sink is a node that no other comes after. An update takes them in the order in which they last became sinks, which
   the driver does not tell, so flatcu keeps a graph's parts in that order. This is for nodes that may just have. */
void fcu_note_sinks(const CUgraphNode *nodes, size_t count);
/* The same for those before a node that is about to be destroyed. */
bool fcu_note_sinks_before(fcu_call *call, CUgraphNode node);

/* Refuses a graph if these, its edges, form a cycle. */
bool fcu_need_no_cycle(fcu_call *call, const fcu_object *graph, fcu_node_list from, fcu_node_list to);

#endif
