/* The graphs inside a graph's nodes, at any depth. */
#ifndef FCU_GRAPH_INNER_H
#define FCU_GRAPH_INNER_H

#include "handles/call.h"

typedef bool (*fcu_graph_visitor)(fcu_call *call, const fcu_object *graph, void *data);

/* Until a visit fails. Each graph is pinned, and no lock is held, so a visit may call the driver. */
bool fcu_visit_inner_graphs(fcu_call *call, fcu_object *graph, fcu_graph_visitor visit, void *data);

/* The same for a node's child graph or bodies alone. */
bool fcu_visit_graphs_of_node(fcu_call *call, const fcu_object *node, fcu_graph_visitor visit, void *data);

#endif
