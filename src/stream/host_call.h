/* A user's host function. A graph names one by a token, because a launch that the driver fails partway may leave host
   nodes queued that outlive the graph. Those then find nothing, and do nothing. */
#ifndef FCU_STREAM_HOST_CALL_H
#define FCU_STREAM_HOST_CALL_H

#include "handles/call.h"

typedef struct {
    fcuHostFn function;
    void *user_data;
    uint64_t context; /* what ctx 0 stands for inside it; may be 0 */
} fcu_host_call;

void fcu_host_call_run(const fcu_host_call *user);

/* NULL after recording the failure. */
void *fcu_host_token_new(fcu_call *call, fcu_host_call user);
/* With those that it has replaced. It takes NULL. */
void CUDA_CB fcu_host_token_end(void *token);

/* For an executable graph's node. Its launches run one after another, so the earlier token ends when this one runs. */
void fcu_host_token_replace(void **latest, void *token);

/* All zeros once the token has ended. */
fcu_host_call fcu_host_token_find(const void *token);

/* The function to give the driver, with a token as its data. */
void CUDA_CB fcu_host_token_run(void *token);

/* A token that lasts as long as the graph, its clones and their executables. NULL after recording the failure. */
void *fcu_host_token_in_graph(fcu_call *call, CUgraph graph, fcu_host_call user);

/* Gives up the reference that the graph has for one of its nodes. It must have one, unless the token is NULL. */
void fcu_host_token_leave(void *token, CUgraph graph);

#endif
