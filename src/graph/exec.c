/* Executable graphs. Each has its own record of what its nodes use, because it outlives its graph and changes alone. */
#include "graph/calls.gen.h"

#include "buffer/recording.h"
#include "graph/exec.h"
#include "graph/inner.h"
#include "handles/survey.h"
#include "os/memory.h"

static void drop_state(fcu_attachment *attachment)
{
    fcu_exec_state *state = (fcu_exec_state *)attachment;
    fcu_exec_clear_contexts(state);
    fcu_clear_outline(&state->outline);
    fcu_clear_uses(&state->by_node);
    fcu_clear_uses(&state->distinct);
    fcu_clear_uses(&state->updated);
    fcu_free(state->stack_needs.items);
    fcu_mutex_destroy(&state->lock);
    fcu_free(state);
}

/* What an executable graph takes from a graph, when it is made or updated. */
typedef struct {
    fcu_object *source;
    fcu_uses *uses, *distinct;
    fcu_outline *outline; /* only when it is made */
    fcu_exec_token **tokens;
    CUgraph graph;
    CUuserObject holder;
    uint64_t foreign_stream; /* one of another context, on which it is to be uploaded */
    bool skips_upload, frees_on_launch, is_for_device, is_uploaded;
} inheritance;

static void take_back_holder(void *value)
{
    const inheritance *lent = value;
    if (lent->graph)
        (void)FCU_TRY(GraphReleaseUserObject, lent->graph, lent->holder, 1);
    (void)FCU_TRY(UserObjectRelease, lent->holder, 1);
}

/* An executable graph can get a user object only from its graph, which therefore holds this one during the call. */
static bool lend_holder(fcu_call *call, CUgraph graph, inheritance *lent)
{
    lent->tokens = fcu_calloc(1, sizeof(fcu_exec_token *));
    if (!lent->tokens)
        return fcu_fail_out_of_memory(call);
    if (!FCU_DRIVER(call, UserObjectCreate, &lent->holder, lent->tokens, fcu_end_exec_tokens, 1,
                    CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)) {
        fcu_free(lent->tokens);
        return false;
    }
    if (!fcu_at_end(call, take_back_holder, lent) ||
        !FCU_DRIVER(call, GraphRetainUserObject, graph, lent->holder, 1, 0))
        return false;
    lent->graph = graph;
    return true;
}

/* NULL after recording the failure. */
static inheritance *prepare(fcu_call *call, fcu_object *graph)
{
    inheritance *result = fcu_scratch(call, 1, sizeof *result);
    fcu_uses *uses = result ? fcu_new_uses(call) : NULL;
    fcu_uses *distinct = uses ? fcu_new_uses(call) : NULL;
    if (!distinct || !fcu_collect_uses(call, graph, uses) ||
        !fcu_append_uses(call, distinct, uses->items, uses->count) || !fcu_pin_collected(call, graph, distinct) ||
        !fcu_need_whole_clusters(call, distinct))
        return NULL;
    result->source = graph;
    result->uses = uses;
    result->distinct = distinct;
    for (size_t i = 0; i < uses->count; i++)
        if (uses->items[i].kind == FCU_USES_HOST_CALL)
            return lend_holder(call, graph->native, result) ? result : NULL;
    return result;
}

static void move_uses(fcu_uses *to, fcu_uses *from)
{
    fcu_clear_uses(to);
    *to = *from;
    *from = (fcu_uses){0};
}

static void inherit(fcu_exec_state *state, const inheritance *from, bool is_update)
{
    fcu_sort_uses_by_node(from->uses);
    fcu_lock(&state->lock);
    move_uses(&state->by_node, from->uses);
    if (is_update)
        move_uses(&state->updated, from->distinct);
    state->has_replaced = false;
    state->changed = true;
    state->is_unlaunched = true;
    state->has_addresses_to_check = state->by_node.count != 0;
    state->title = NULL;
    state->tokens = from->tokens;
    fcu_unlock(&state->lock);
    fcu_note_graph_taken(from->source);
}

/* In a call of its own, which enters the stream's context. */
static bool upload_elsewhere(fcu_call *call, fcu_object *exec, uint64_t stream)
{
    fcu_call own;
    CUstream native = NULL;
    if (fcu_begin(&own, call->name, FCU_BEGIN_DRIVER) && fcu_use_stream(&own, stream, "the upload's stream", &native) &&
        fcu_enter(&own))
        (void)fcu_do_GraphUpload(&own, exec, native);
    call->status = fcu_end(&own);
    return !call->status;
}

static bool complete(fcu_call *call, fcu_object *made, const inheritance *from)
{
    if (!fcu_exec_reserve_contexts(call, made, from->distinct))
        return false;
    fcu_exec_add_contexts(made, from->distinct);
    return fcu_footprint_inherit(call, made, from->source) && fcu_exec_note_stack(call, fcu_exec_state_of(made)) &&
           (!from->foreign_stream || upload_elsewhere(call, made, from->foreign_stream));
}

static bool adopt(fcu_call *call, CUgraphExec native, const inheritance *from, uint64_t *exec)
{
    fcu_exec_state *state = fcu_calloc(1, sizeof *state);
    if (!state) {
        (void)FCU_TRY(GraphExecDestroy, native);
        return fcu_fail_out_of_memory(call);
    }
    state->attachment.drop = drop_state;
    fcu_mutex_init(&state->lock);
    state->outline = *from->outline;
    *from->outline = (fcu_outline){0};
    inherit(state, from, false);
    state->stack_lowerings = fcu_stack_lowerings;
    state->skips_upload = from->skips_upload;
    state->has_been_queued = from->is_uploaded;
    state->frees_on_launch = from->frees_on_launch;
    fcu_creation creation = {FCU_HANDLE_GRAPH_EXEC, native, call->context, fcu_destroy_exec,
                             .attachment = &state->attachment};
    fcu_object *made = NULL;
    if (!fcu_adopt(call, creation, exec) || !fcu_pin(call, *exec, FCU_HANDLE_GRAPH_EXEC, "the new graph", &made))
        return false;
    if (complete(call, made, from))
        return true;
    fcu_retire(call, made, fcu_destroy_exec);
    return false;
}

static bool examine_edges(fcu_call *call, const fcu_object *graph, void *data)
{
    inheritance *heir = data;
    fcu_node_list from;
    fcu_node_list to;
    if (!fcu_list_edges(call, graph->native, &from, &to))
        return false;
    for (size_t i = 0; i < to.count; i++)
        heir->skips_upload |= to.data[i].from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
    /* The driver finds a cycle in the outermost graph itself, unless that is to be launched from the device. */
    return (graph == heir->source && !heir->is_for_device) || fcu_need_no_cycle(call, graph, from, to);
}

/* The driver crashes in uploading most graphs with an edge from a kernel's start, and corrupts its heap in uploading an
   allocation that has memory. It launches both kinds well, and only a launch from the device needs the upload. */
static bool examine_source(fcu_call *call, inheritance *from, uint64_t flags)
{
    from->is_for_device = flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    if (!examine_edges(call, from->source, from) || !fcu_visit_inner_graphs(call, from->source, examine_edges, from))
        return false;
    for (size_t i = 0; i < from->distinct->count; i++)
        from->skips_upload |= from->distinct->items[i].kind == FCU_USES_ALLOCATION;
    from->skips_upload &= !from->is_for_device;
    from->frees_on_launch = flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    from->outline = fcu_outline_graph(call, from->source, true);
    return from->outline && fcu_note_cooperative_kernels(call, from->outline);
}

bool fcu_do_GraphInstantiate(fcu_call *call, uint64_t *exec, fcu_object *graph, unsigned long long flags)
{
    CUgraphExec native = NULL;
    inheritance *from = prepare(call, graph);
    return from && examine_source(call, from, flags) &&
           FCU_DRIVER(call, GraphInstantiateWithFlags, &native, graph->native, flags) &&
           adopt(call, native, from, exec);
}

/* Gives a node that a diagnostic will name its owner, in case this is the first that flatcu hears of it. */
static void meet_culprit(fcu_call *call, fcu_object *graph, CUgraphNode node, const char *role)
{
    uint64_t handle = 0;
    if (node && fcu_meet(call, FCU_HANDLE_GRAPH_NODE, node, fcu_original(graph), &handle))
        fcu_explain(call, "%s is 0x%" PRIx64 ".", role, handle);
}

static uint64_t foreign_upload_stream(const fcu_call *call, const CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    const fcu_object *stream = fcu_first_pinned(call, FCU_HANDLE_STREAM);
    return parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD && stream && stream->context != call->context
               ? stream->handle
               : 0;
}

bool fcu_do_GraphInstantiateWithParams(fcu_call *call, uint64_t *exec, fcu_object *graph,
                                       CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    CUgraphExec native = NULL;
    inheritance *from = prepare(call, graph);
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (!from)
        return false;
    if (!examine_source(call, from, parameters->flags)) {
        if (call->status == FCU_ERROR_INVALID_VALUE)
            parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
        return false;
    }
    from->foreign_stream = foreign_upload_stream(call, parameters);
    if (from->skips_upload || from->foreign_stream)
        parameters->flags &= ~(cuuint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    from->is_uploaded = parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    if (FCU_DRIVER(call, GraphInstantiateWithParams, &native, graph->native, parameters))
        return adopt(call, native, from, exec);
    meet_culprit(call, graph, parameters->hErrNode_out, "The node at fault");
    return false;
}

static const char *reason_for(CUgraphExecUpdateResult result)
{
    switch (result) {
    case CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED:
        return "The nodes or edges differ";
    case CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED:
        return "A node has another type";
    case CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED:
    case CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE:
        return "A node has a function that cannot replace the earlier one";
    case CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED:
        return "A node has other attributes";
    default:
        return "A node differs in a way that an update cannot follow";
    }
}

bool fcu_do_GraphExecUpdate(fcu_call *call, fcu_object *exec, fcu_object *graph, CUgraphExecUpdateResultInfo *result)
{
    const inheritance *from = prepare(call, graph);
    fcu_exec_state *state = fcu_exec_state_of(exec);
    result->result = CU_GRAPH_EXEC_UPDATE_ERROR;
    if (!from || !fcu_exec_reserve_contexts(call, exec, from->distinct) ||
        (state && !fcu_pair_uses(call, &state->outline, NULL, graph, from->uses)))
        return false;
    if (!fcu_check_frees_of_update(call, graph, from->distinct)) {
        result->result = CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
        return false;
    }
    fcu_footprint_change change = {.heir = exec};
    bool updated = fcu_footprint_propose(call, &change, graph) &&
                   (fcu_driver.GraphExecUpdate_v12000
                        ? FCU_DRIVER(call, GraphExecUpdate_v12000, exec->native, graph->native, result)
                        : FCU_DRIVER(call, GraphExecUpdate_v10020, exec->native, graph->native, &result->errorNode,
                                     &result->result));
    fcu_footprint_settle(&change, updated);
    if (updated) {
        fcu_exec_add_contexts(exec, from->distinct);
        if (state)
            inherit(state, from, true);
        return fcu_exec_note_stack(call, state);
    }
    if (call->status == FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
        fcu_explain(call, "%s. Instantiate the graph instead.", reason_for(result->result));
    meet_culprit(call, graph, result->errorNode, "The node at fault");
    meet_culprit(call, graph, result->errorFromNode, "The node that its edge comes from");
    return false;
}
