#include "graph/host_nodes.h"

#include "graph/edges.h"
#include "marshal/values.h"
#include "os/memory.h"
#include "stream/host_relay.h"

bool fcu_wrap_host_call(fcu_call *call, fcu_token_keeper keeper, CUgraphNodeParams *params)
{
    CUDA_HOST_NODE_PARAMS_v2 *host = &params->host;
    if (!host->fn)
        return fcu_refuse_null(call, "FCU_OPT_HOST_NODE_FN");
    fcu_host_call user = {host->fn, host->userData, call->context ? call->context->handle : 0};
    if (!keeper.graph && !keeper.exec_tokens) {
        host->fn = fcu_host_relay_to(call, user.function, user.context);
        return host->fn != NULL;
    }
    host->fn = fcu_host_token_run;
    host->userData =
        keeper.graph ? fcu_host_token_in_graph(call, keeper.graph->native, user) : fcu_host_token_new(call, user);
    return host->userData != NULL;
}

void fcu_unwrap_host_call(CUgraphNodeParams *params)
{
    const void *token = fcu_host_token_in(params);
    if (token) {
        fcu_host_call user = fcu_host_token_find(token);
        params->host.fn = user.function;
        params->host.userData = user.user_data;
    } else if (params->type == CU_GRAPH_NODE_TYPE_HOST) {
        params->host.fn = fcu_host_relay_target(params->host.fn);
    }
}

void *fcu_host_token_in(const CUgraphNodeParams *params)
{
    bool is_ours = params->type == CU_GRAPH_NODE_TYPE_HOST && params->host.fn == fcu_host_token_run;
    return is_ours ? params->host.userData : NULL;
}

void fcu_drop_host_token(const fcu_object *graph, void *token)
{
    if (graph)
        fcu_host_token_leave(token, graph->native);
    else
        fcu_host_token_end(token);
}

/* A graph has a reference for each node that flatcu has a record of. A recapture drops both. */
void *fcu_host_token_held_for(fcu_object *node)
{
    CUgraphNodeParams params = {0};
    bool is_held_host_node = node->attachment && fcu_graph_of(node) &&
                             FCU_TRY(GraphNodeGetType, node->native, &params.type) == CUDA_SUCCESS &&
                             params.type == CU_GRAPH_NODE_TYPE_HOST &&
                             FCU_TRY(GraphHostNodeGetParams, node->native, (void *)&params.host) == CUDA_SUCCESS;
    return is_held_host_node ? fcu_host_token_in(&params) : NULL;
}

void fcu_keep_exec_token(fcu_exec_token **list, fcu_object *node, void *token)
{
    uint64_t handle = fcu_original(node)->handle;
    while (*list && (*list)->node != handle)
        list = &(*list)->next;
    /* With no memory for an entry, the token never ends. */
    if (!*list)
        *list = fcu_calloc(1, sizeof **list);
    if (*list) {
        (*list)->node = handle;
        fcu_host_token_replace(&(*list)->token, token);
    }
}

void CUDA_CB fcu_end_exec_tokens(void *list)
{
    for (fcu_exec_token *each = *(fcu_exec_token **)list, *next = NULL; each; each = next) {
        next = each->next;
        fcu_host_token_end(each->token);
        fcu_free(each);
    }
    fcu_free(list);
}
