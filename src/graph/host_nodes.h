/* How long the tokens of host nodes last. A node that is changed in a loop must not pile them up. */
#ifndef FCU_GRAPH_HOST_NODES_H
#define FCU_GRAPH_HOST_NODES_H

#include "stream/host_call.h"

/* The latest token that one node of an executable graph was given. */
typedef struct fcu_exec_token {
    uint64_t exec, node;
    void *token;
    struct fcu_exec_token *next;
} fcu_exec_token;

/* Puts a token in the place of the caller's function. `graph` is NULL for an executable graph's node, and for one that
   was imported alone. */
bool fcu_wrap_host_call(fcu_call *call, const fcu_object *graph, CUgraphNodeParams *params);

/* These two give NULL for a node of another type, or with another library's function. */
void *fcu_host_token_in(const CUgraphNodeParams *params);
void *fcu_host_token_of(CUgraphNode node);

/* Where to keep a node's token. `list` is the executable graph's, if it has one. NULL after recording the failure. */
fcu_exec_token *fcu_exec_token_of(fcu_call *call, fcu_exec_token **list, fcu_object *exec, fcu_object *node);

/* The destructor of a user object whose data is the head of a list, on the heap. */
void CUDA_CB fcu_end_exec_tokens(void *list);

#endif
