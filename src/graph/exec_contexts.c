/* An executable graph's ties to other contexts than its own. The driver crashes on following one that is gone. */
#include "error/failure.h"
#include "graph/exec.h"
#include "handles/pin.h"

void fcu_exec_note_context(fcu_exec_state *state, uint64_t context)
{
    if (!state)
        return;
    if (!state->first_context)
        state->first_context = context;
    atomic_store_explicit(&state->latest_context, context, memory_order_relaxed);
}

static bool upload_in_own_context(fcu_call *call, fcu_object *exec)
{
    CUstream stream = NULL;
    if (!fcu_exec_pin_uses(call, exec) || !fcu_exec_need_addresses(call, exec) ||
        !FCU_DRIVER(call, StreamCreate, &stream, CU_STREAM_NON_BLOCKING))
        return false;
    if (FCU_DRIVER(call, GraphUpload, exec->native, stream))
        fcu_exec_note_context(fcu_exec_state_of(exec), exec->context->handle);
    (void)FCU_TRY(StreamDestroy, stream);
    return !call->status;
}

bool fcu_exec_need_latest_context(fcu_call *call, fcu_object *exec)
{
    const fcu_exec_state *state = fcu_exec_state_of(exec);
    uint64_t latest = state ? state->latest_context : 0;
    if (!latest || latest == exec->context->handle || fcu_try_pin(call, latest))
        return true;
    if (call->status || (!state->skips_upload && upload_in_own_context(call, exec)))
        return !call->status;
    if (!call->status)
        fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "the graph cannot be uploaded.");
    return fcu_explain(call,
                       "It needs a launch or an upload first, since the context of its latest one (0x%" PRIx64
                       ") has been "
                       "destroyed. Instantiate the graph anew.",
                       latest);
}

static bool is_gone(const fcu_object *exec, uint64_t context)
{
    return context && context != exec->owner->handle && !fcu_is_live(context);
}

static bool has_lost_context(const fcu_object *exec, const fcu_uses *uses)
{
    for (size_t i = 0; i < uses->count; i++)
        if (uses->items[i].kind == FCU_HANDLE_CONTEXT && is_gone(exec, uses->items[i].identity))
            return true;
    return false;
}

static bool leaves_latest_context(fcu_object *exec)
{
    fcu_call call;
    bool muted = fcu_failure_mute(true);
    if (fcu_begin(&call, "fcuGraphExecDestroy", FCU_BEGIN_FINALIZER))
        (void)fcu_exec_need_latest_context(&call, exec);
    int32_t status = fcu_end(&call);
    fcu_failure_mute(muted);
    return status == FCU_SUCCESS;
}

CUresult fcu_destroy_exec(fcu_object *exec)
{
    const fcu_exec_state *state = (fcu_exec_state *)exec->attachment;
    bool is_left = has_lost_context(exec, &state->by_node) || has_lost_context(exec, &state->updated) ||
                   is_gone(exec, fcu_host_nodes_context(state)) ||
                   (is_gone(exec, state->latest_context) && !leaves_latest_context(exec));
    return is_left ? CUDA_SUCCESS : FCU_TRY(GraphExecDestroy, exec->native);
}
