#include "graph/host_nodes.h"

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

void *fcu_host_token_of(CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_HOST_NODE_PARAMS host = {0};
    bool is_ours = FCU_TRY(GraphNodeGetType, node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_HOST &&
                   FCU_TRY(GraphHostNodeGetParams, node, &host) == CUDA_SUCCESS && host.fn == fcu_host_token_run;
    return is_ours ? host.userData : NULL;
}

fcu_exec_token *fcu_exec_token_of(fcu_call *call, fcu_exec_token **list, fcu_object *exec, fcu_object *node)
{
    /* For host nodes that another library made, where nothing says when the last launch has ended. */
    static fcu_exec_token *kept_for_good;
    static fcu_mutex lock = FCU_MUTEX_INIT;
    list = list ? list : &kept_for_good;
    fcu_exec_token wanted = {.exec = fcu_original(exec)->handle, .node = fcu_original(node)->handle};
    fcu_lock(&lock);
    fcu_exec_token *found = wanted.next = *list;
    while (found && (found->exec != wanted.exec || found->node != wanted.node))
        found = found->next;
    if (!found) {
        found = fcu_malloc(sizeof *found);
        if (found) {
            *found = wanted;
            *list = found;
        }
    }
    fcu_unlock(&lock);
    if (!found)
        fcu_fail_out_of_memory(call);
    return found;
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
