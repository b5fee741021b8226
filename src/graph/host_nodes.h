/* How long the tokens of host nodes last. A node that is changed in a loop must not pile them up. */
#ifndef FCU_GRAPH_HOST_NODES_H
#define FCU_GRAPH_HOST_NODES_H

#include "stream/host_call.h"

/* The latest token that one node of an executable graph was given. */
typedef struct fcu_exec_token {
    uint64_t node;
    void *token;
    struct fcu_exec_token *next;
} fcu_exec_token;

/* What would end a node's token. It has neither where the graph is another library's, and flatcu does not know it. */
typedef struct {
    const fcu_object *graph;
    fcu_exec_token **exec_tokens;
} fcu_token_keeper;

/* Puts a token in the place of the caller's function, or a relay if nothing would end a token. */
bool fcu_wrap_host_call(fcu_call *call, fcu_token_keeper keeper, CUgraphNodeParams *params);

/* Gives a node of any type back what the caller gave. */
void fcu_unwrap_host_call(CUgraphNodeParams *params);

/* NULL for a node of another type, or with another library's function. */
void *fcu_host_token_in(const CUgraphNodeParams *params);

/* For a token that a node has given up or refused, or NULL. `graph` is NULL for an executable graph's. */
void fcu_drop_host_token(const fcu_object *graph, void *token);

/* The token that a node's graph holds a reference to for its sake, or NULL. */
void *fcu_host_token_held_for(fcu_object *node);

/* A node of an executable graph has taken the token. `list` is that graph's. */
void fcu_keep_exec_token(fcu_exec_token **list, fcu_object *node, void *token);

/* The destructor of a user object whose data is the head of a list, on the heap. */
void CUDA_CB fcu_end_exec_tokens(void *list);

#endif
