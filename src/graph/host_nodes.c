#include "graph/host_nodes.h"

#include "graph/edges.h"
#include "handles/pin.h"
#include "marshal/values.h"
#include "os/memory.h"

bool fcu_wrap_host_call(fcu_call *call, const fcu_object *graph, CUgraphNodeParams *params)
{
    CUDA_HOST_NODE_PARAMS_v2 *host = &params->host;
    if (!host->fn)
        return fcu_refuse_null(call, "FCU_OPT_HOST_NODE_FN");
    fcu_host_call user = {host->fn, host->userData, call->context ? call->context->handle : 0};
    host->fn = fcu_host_token_run;
    host->userData = graph ? fcu_host_token_in_graph(call, graph->native, user) : fcu_host_token_new(call, user);
    return host->userData != NULL;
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

/* On its way it drops the entries of handles that have ended, whose last tokens stay for good. */
static fcu_exec_token **find_link(fcu_exec_token **link, uint64_t exec, uint64_t node)
{
    while (*link && ((*link)->exec != exec || (*link)->node != node)) {
        fcu_exec_token *passed = *link;
        if (passed->exec == exec || fcu_is_live(passed->exec)) {
            link = &passed->next;
        } else {
            *link = passed->next;
            fcu_free(passed);
        }
    }
    return link;
}

void fcu_keep_exec_token(fcu_exec_token **list, fcu_object *exec, fcu_object *node, void *token)
{
    /* For host nodes that another library made, where nothing says when the last launch has ended. */
    static fcu_exec_token *of_others;
    static fcu_mutex lock = FCU_MUTEX_INIT;
    fcu_exec_token wanted = {.exec = fcu_original(exec)->handle, .node = fcu_original(node)->handle};
    fcu_lock(&lock);
    fcu_exec_token **link = find_link(list ? list : &of_others, wanted.exec, wanted.node);
    /* With no memory for an entry, the token never ends. */
    fcu_exec_token *kept = *link ? *link : fcu_malloc(sizeof *kept);
    if (kept) {
        if (!*link)
            *kept = wanted;
        *link = kept;
        fcu_host_token_replace(&kept->token, token);
    }
    fcu_unlock(&lock);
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
