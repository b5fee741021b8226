#include "stream/record.h"

#include "os/memory.h"

_Atomic size_t fcu_streams_with_signs;
fcu_mutex fcu_order_lock = FCU_MUTEX_INIT;

uint64_t fcu_thread_number(void)
{
    static uint64_t last;
    static _Thread_local uint64_t own;
    if (!own)
        own = ++last;
    return own;
}

fcu_stream *fcu_stream_new(fcu_call *call, fcu_streams *context, CUstream native)
{
    static uint64_t last_id;
    fcu_stream *stream = fcu_malloc(sizeof *stream);
    if (!stream) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *stream = (fcu_stream){.context = context, .native = native, .references = 1, .id = ++last_id};
    context->references++;
    return stream;
}

FCU_NOINLINE void fcu_stream_free(fcu_stream *stream)
{
    fcu_stream_set_evident(stream, 0);
    for (int i = 0; i < FCU_MARKS; i++)
        if (stream->marks[i].event)
            fcu_event_give_back(stream->context, stream->marks[i].event);
    fcu_streams_release(stream->context);
    fcu_free(stream);
}

void fcu_streams_release(fcu_streams *context)
{
    if (--context->references)
        return;
    for (fcu_event *event = context->events, *next = NULL; event; event = next) {
        next = event->next;
        fcu_free(event);
    }
    fcu_free(context);
}

fcu_errand fcu_errand_begin(const fcu_streams *context)
{
    fcu_errand errand = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    CUcontext current = NULL;
    errand.relaxed = FCU_TRY(ThreadExchangeStreamCaptureMode, &errand.mode) == CUDA_SUCCESS;
    (void)fcu_driver.CtxGetCurrent(&current);
    /* An errand has no caller to tell, and must not run in another context. So only a lasting failure stops this, as
       for a context that is gone. */
    for (int tries = 0; current != context->native && !errand.pushed && tries < 2; tries++)
        errand.pushed = fcu_driver.CtxPushCurrent(context->native) == CUDA_SUCCESS;
    return errand;
}

void fcu_errand_end(fcu_errand errand)
{
    if (errand.pushed)
        fcu_pop_context();
    if (errand.relaxed)
        (void)fcu_driver.ThreadExchangeStreamCaptureMode(&errand.mode);
}

CUresult fcu_event_borrow(fcu_streams *context, fcu_event **event)
{
    *event = context->spare;
    if (*event) {
        context->spare = (*event)->next_spare;
        return CUDA_SUCCESS;
    }
    fcu_event *made = fcu_calloc(1, sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fcu_errand errand = fcu_errand_begin(context);
    CUresult status = FCU_TRY(EventCreate, &made->native, CU_EVENT_DISABLE_TIMING);
    fcu_errand_end(errand);
    if (status != CUDA_SUCCESS) {
        fcu_free(made);
        return status;
    }
    made->next = context->events;
    *event = context->events = made;
    return CUDA_SUCCESS;
}

void fcu_event_give_back(fcu_streams *context, fcu_event *event)
{
    event->next_spare = context->spare;
    context->spare = event;
}
