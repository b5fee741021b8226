/* Graphs of operations. */
#ifndef SIM_GRAPH_H
#define SIM_GRAPH_H

#include "../stream/queue.h"

typedef struct {
    CUgraphNode node; /* the other end */
    CUgraphEdgeData data;
} SimEdge;

typedef SIM_LIST(SimEdge) SimEdges;

struct CUgraphNode_st {
    SimObject object;
    CUgraph graph;
    size_t index;           /* in the graph's list */
    uint64_t id, cloned_id; /* its own, and that of the node that it was cloned from */
    uint64_t sink_since;    /* an id from when it last became a node that none comes after */
    bool disabled;
    SimOperation *operation;
    SimEdges dependencies, dependents;
    SIM_LIST(CUgraph) bodies;          /* of a child or conditional node, which owns them */
    CUkernelNodeAttrValue *attributes; /* by id, once one is set */
};

/* References to a user object, which are references to the operation whose end runs its destructor. */
typedef struct {
    SimOperation *life;
    size_t count;
} SimReferences;

struct CUgraph_st {
    SimObject object;
    SIM_LIST(CUgraphNode) nodes;
    SIM_LIST(SimReferences) user_objects;
    SIM_LIST(SimOperation *) conditions;
    CUgraphNode parent;
    uint64_t id;
    bool capturing, has_memory_nodes;
    bool is_lost; /* a body whose capture failed, which the real driver has then destroyed */
};

/* What a conditional handle points to. */
typedef struct {
    SimOperation operation;
    unsigned value, initial;
} SimCondition;

enum { SIM_NODE_ATTRIBUTES = CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE + 1 };

CUgraph sim_graph_new(void *owner);
/* Takes over the reference to the operation; NULL makes an empty node. */
CUgraphNode sim_graph_add_node(CUgraph graph, SimOperation *operation);
void sim_graph_add_edge(CUgraphNode from, CUgraphNode to, CUgraphEdgeData data);
void sim_graph_note_sinks(const CUgraphNode *nodes, size_t count);
CUresult sim_graph_check_nodes(CUgraph graph, const CUgraphNode *nodes, size_t count);
/* Hands out an edge's data. With nowhere to put it, anything but the default is a lossy query. */
CUresult sim_edge_report(CUgraphEdgeData data, CUgraphEdgeData *result);
/* A dormant copy is not counted among the live objects. */
CUgraph sim_graph_clone(CUgraph graph, bool dormant);
/* Gives a graph one reference to each of another's user objects and conditions, in place of its own. */
void sim_graph_share(CUgraph to, CUgraph from);
/* Releases its user objects and conditions. */
void sim_graph_release_shared(CUgraph graph);
/* Crashes, as the driver does, if a node's function or event has been destroyed. */
void sim_graph_touch(CUgraph graph);
CUgraphNodeType sim_node_type(CUgraphNode node);

/* Checks a node's parameters, and makes its operation. */
CUresult sim_node_operation(SimOperation **operation, CUgraphNodeParams *params);
CUgraphNodeParams sim_node_params(CUgraphNode node);
/* Gives an allocation node its memory, which lasts as long as the operation. */
CUresult sim_graph_allocate(SimOperation **result, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params);
/* Gives `graph` the other's parameters. Nodes are paired along the edges from the sinks, or else in their order. */
CUresult sim_graph_update(CUgraph graph, CUgraph other, bool by_edges, CUgraphExecUpdateResultInfo *info);
CUresult sim_exec_set_node(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *params);

/* Waits for the destructors of the user objects that have ended. Takes the lock. */
void sim_await_destructors(void);

#endif
