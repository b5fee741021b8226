/* The driver keeps a pointer to the context that first took a graph's host nodes, and one to that of its latest launch
   or upload, and crashes on following either once that context is gone. So work for a context that the graph may
   outlive goes to a stream in the graph's own, in order with the stream that was named. */
#include "graph/exec.h"
#include "handles/context.h"

/* A green context will do for a launch if its primary one does, but not for host nodes. */
static bool needs_detour(const fcu_object *exec, const fcu_exec_state *state, const fcu_object *context)
{
    if (state->tokens && !state->has_been_queued)
        return !fcu_exec_ends_with(exec, state, context);
    return !fcu_exec_ends_with(exec, state, fcu_outermost_context(context));
}

typedef struct {
    CUevent ready, done;
} detour_events;

static CUresult work_at_home(const fcu_object *exec, fcu_exec_state *state, fcu_exec_work work, detour_events *events)
{
    CUresult status = fcu_driver.CtxPushCurrent(fcu_outermost_context(exec->context)->native);
    if (status)
        return status;
    status = state->home_stream ? CUDA_SUCCESS : FCU_TRY(StreamCreate, &state->home_stream, CU_STREAM_NON_BLOCKING);
    status = status ? status : FCU_TRY(EventCreate, &events->done, CU_EVENT_DISABLE_TIMING);
    status = status ? status : FCU_TRY(StreamWaitEvent, state->home_stream, events->ready, 0);
    status = status ? status : work(exec->native, state->home_stream);
    status = status ? status : FCU_TRY(EventRecord, events->done, state->home_stream);
    fcu_pop_context();
    return status;
}

static CUresult take_detour(const fcu_object *exec, fcu_exec_state *state, fcu_exec_work work, CUstream stream)
{
    detour_events events = {0};
    CUresult status = FCU_TRY(EventCreate, &events.ready, CU_EVENT_DISABLE_TIMING);
    status = status ? status : FCU_TRY(EventRecord, events.ready, stream);
    status = status ? status : work_at_home(exec, state, work, &events);
    status = status ? status : FCU_TRY(StreamWaitEvent, stream, events.done, 0);
    if (events.ready)
        (void)FCU_TRY(EventDestroy, events.ready);
    if (events.done)
        (void)FCU_TRY(EventDestroy, events.done);
    return status;
}

CUresult fcu_exec_queue(const fcu_call *call, fcu_object *exec, fcu_exec_work work, CUstream stream)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return work(exec->native, stream);
    /* The driver gives the refusal for a stream in a capture. */
    bool is_direct = FCU_LIKELY(call->context == exec->context) || !needs_detour(exec, state, call->context) ||
                     fcu_is_in_capture(stream);
    CUresult status = is_direct ? work(exec->native, stream) : take_detour(exec, state, work, stream);
    state->has_been_queued |= status == CUDA_SUCCESS;
    return status;
}
