#include "handles/thread_stream.h"

#include "handles/pin.h"
#include "handles/reports/fault.h"
#include "os/memory.h"

/* The contexts in which this thread has used stream 2. */
typedef struct visited {
    uint64_t context;
    struct visited *next;
} visited;

static _Thread_local visited *first_visited;
static _Thread_local enum { UNUSED, WATCHED, OVER } stage;

void (*_Atomic fcu_end_thread_capture)(void);

/* Says whether the stream may be left in a capture that has failed. The driver ends none after a fault, and one that
   the stream has only joined is not this thread's to end. */
static bool settle_stream(void)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult status = FCU_TRY(StreamIsCapturing, CU_STREAM_PER_THREAD, &capture);
    if (fcu_end_thread_capture && (status != CUDA_SUCCESS || capture)) {
        fcu_end_thread_capture();
        status = FCU_TRY(StreamIsCapturing, CU_STREAM_PER_THREAD, &capture);
    }
    if (status == CUDA_SUCCESS && !capture)
        (void)FCU_TRY(StreamSynchronize, CU_STREAM_PER_THREAD);
    return capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED || fcu_is_fault((int32_t)status);
}

static bool settle_in(uint64_t handle)
{
    fcu_call call;
    bool is_left = false;
    const fcu_object *context =
        fcu_begin(&call, "a thread's end", FCU_BEGIN_FINALIZER) ? fcu_try_pin(&call, handle) : NULL;
    if (context && fcu_relax_capture(&call) && fcu_driver.CtxPushCurrent(context->native) == CUDA_SUCCESS) {
        is_left = settle_stream();
        fcu_pop_context();
    }
    (void)fcu_end(&call);
    return is_left;
}

static void settle_all(void *unused)
{
    (void)unused;
    bool has_failed_capture = false;
    stage = OVER;
    while (first_visited) {
        visited *each = first_visited;
        first_visited = each->next;
        if (!fcu_forked)
            has_failed_capture |= settle_in(each->context);
        fcu_free(each);
    }
    if (has_failed_capture)
        fcu_skip_thread_cleanup(fcu_relax_thread);
}

static bool has_visited(uint64_t context)
{
    for (visited **link = &first_visited; *link;) {
        visited *each = *link;
        if (each->context == context)
            return true;
        if (fcu_is_live(each->context)) {
            link = &each->next;
        } else {
            *link = each->next;
            fcu_free(each);
        }
    }
    return false;
}

/* The context is known only once the call has entered it. */
static void note_context(void *value)
{
    const fcu_object *context = ((const fcu_call *)value)->context;
    if (stage == UNUSED)
        stage = fcu_before_thread_cleanup(settle_all) ? WATCHED : OVER;
    visited *added = stage == WATCHED && context && !has_visited(context->handle) ? fcu_malloc(sizeof *added) : NULL;
    if (added) {
        *added = (visited){context->handle, first_visited};
        first_visited = added;
    }
}

bool fcu_watch_thread_stream(fcu_call *call)
{
    return fcu_this_thread.callback_depth || fcu_at_end(call, note_context, call);
}
