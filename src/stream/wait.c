#include "stream/wait.h"

#include "handles/spoilage.h"
#include "os/process.h"
#include "stream/calls.gen.h"
#include "stream/event.h"

#include <stdio.h>

#define PRINTING_AT_EXIT_NS UINT64_C(5000000000)

void fcu_have_driver_print(fcu_streams *context)
{
    fcu_errand errand = fcu_errand_begin(context);
    if (context->quiet || FCU_TRY(StreamCreate, &context->quiet, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS)
        (void)FCU_TRY(StreamSynchronize, context->quiet);
    fcu_errand_end(errand);
}

static void catch_up_with_driver(fcu_streams *context)
{
    if (context->first_freeing)
        (void)fcu_show_frees(context);
    if (FCU_LIKELY(fcu_kernels_print == FCU_NONE_PRINT))
        return;
    fcu_have_driver_print(context);
    /* The driver writes through C's buffer, which keeps the text if the output is a pipe. A full pipe blocks. */
    fcu_unlock(&fcu_order_lock);
    (void)fflush(stdout);
    fcu_lock(&fcu_order_lock);
}

bool fcu_catch_up(fcu_call *call, fcu_streams *context)
{
    catch_up_with_driver(context);
    return fcu_conclude_wait(call);
}

typedef struct {
    fcu_stream *stream;
    const fcu_deadline *deadline;
    uint64_t issued;
    uint64_t end; /* once there is a mark to wait for instead */
} stream_wait;

/* A stream that another thread feeds is never idle, so a long wait turns to a mark. One that may time out does so only
   if it has seen that happen, since its caller may repeat it without end, and marks would fill the stream's queue. */
static CUresult query_or_mark(void *value)
{
    enum { LONG_WAIT_NS = 2000000 };
    stream_wait *wait = value;
    fcu_stream *stream = wait->stream;
    CUresult status = fcu_query_stream(stream->native);
    if (status != CUDA_ERROR_NOT_READY || !wait->deadline->start || fcu_now() - wait->deadline->start < LONG_WAIT_NS)
        return status;
    fcu_lock(&fcu_order_lock);
    uint64_t issued = stream->issued;
    if ((wait->deadline->timeout_ns == UINT64_MAX || issued != wait->issued) && fcu_stream_present(stream) > issued &&
        !fcu_is_known_done(stream, stream->issued))
        wait->end = stream->issued;
    fcu_unlock(&fcu_order_lock);
    return wait->end ? CUDA_SUCCESS : status;
}

bool fcu_await_stream(fcu_call *call, fcu_stream *stream, fcu_deadline *deadline)
{
    if ((fcu_may_be_capturing(stream) || stream == stream->context->legacy) && fcu_stream_is_capturing(stream))
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                        "the stream is in a capture, or is the legacy one while a blocking stream is, so its work "
                        "cannot end. Wait after the graph's launch instead. The capture is unharmed.");
    fcu_confirm_signs(stream->context);
    if (!fcu_await_queueing(call, stream, deadline))
        return false;
    stream_wait wait = {stream, deadline, stream->issued, 0};
    fcu_unlock(&fcu_order_lock);
    fcu_errand errand = fcu_errand_begin(stream->context);
    bool done = fcu_poll(call, query_or_mark, &wait, deadline);
    fcu_errand_end(errand);
    fcu_lock(&fcu_order_lock);
    if (wait.end)
        return fcu_await(call, stream, wait.end, deadline);
    if (done)
        fcu_stream_complete(stream, wait.issued);
    return done;
}

uint64_t fcu_stream_end(fcu_stream *stream)
{
    if (!fcu_stream_is_at_hand(stream, stream->context))
        return stream->issued;
    fcu_errand errand = fcu_errand_begin(stream->context);
    CUresult status = fcu_query_stream(stream->native);
    fcu_errand_end(errand);
    fcu_log_clear();
    if (status != CUDA_SUCCESS)
        return fcu_stream_present(stream);
    fcu_stream_complete(stream, stream->issued);
    return stream->issued;
}

bool fcu_await_known_streams(fcu_call *call, fcu_streams *context, fcu_deadline *deadline)
{
    size_t count = 0;
    fcu_confirm_signs(context);
    for (const fcu_stream *stream = context->first; stream; stream = stream->next)
        count++;
    for (const fcu_stream *stream = context->first_departed; stream; stream = stream->next_departed)
        count++;
    fcu_place *ends = fcu_scratch(call, count, sizeof *ends);
    if (!ends)
        return false;
    count = 0;
    for (fcu_stream *stream = context->first; stream; stream = stream->next)
        ends[count++] = (fcu_place){fcu_stream_keep(stream), fcu_stream_end(stream)};
    for (fcu_stream *stream = context->first_departed; stream; stream = stream->next_departed)
        ends[count++] = (fcu_place){fcu_stream_keep(stream), stream->issued};
    return fcu_await_places(call, ends, count, deadline);
}

/* Any way to wait for a whole context would break it. */
static bool has_capture(const fcu_streams *context)
{
    for (const fcu_stream *stream = fcu_first_capturing; stream; stream = stream->next_capturing)
        if (stream->context == context)
            return true;
    for (fcu_stream *stream = context->first; stream; stream = stream->next) {
        /* The legacy stream answers for every blocking one, even those that flatcu has not seen. */
        bool may_ask =
            stream == context->legacy || (!stream->thread && (stream->was_capturing || stream->is_given_out));
        if (stream->joining || (may_ask && fcu_stream_is_capturing(stream)))
            return true;
    }
    return false;
}

static bool await_context(fcu_call *call, fcu_streams *context, fcu_deadline *deadline)
{
    fcu_confirm_signs(context);
    if (has_capture(context))
        return fcu_await_known_streams(call, context, deadline);
    if (!fcu_driver.CtxRecordEvent)
        return fcu_await_known_streams(call, context, deadline) &&
               (has_capture(context) || fcu_synchronize_natively(call, context));
    fcu_event *event = NULL;
    if (!fcu_check(call, fcu_event_borrow(context, &event)))
        return false;
    bool done = FCU_DRIVER(call, CtxRecordEvent, context->native, event->native);
    if (done) {
        fcu_unlock(&fcu_order_lock);
        done = fcu_poll(call, fcu_query_event, event->native, deadline);
        fcu_lock(&fcu_order_lock);
    }
    fcu_event_give_back(context, event);
    return done;
}

bool fcu_do_StreamQuery(fcu_call *call, CUstream stream)
{
    bool may_be_evident = fcu_streams_with_signs;
    CUresult status = fcu_query_stream(stream);
    if (status != CUDA_ERROR_NOT_READY || !may_be_evident)
        return fcu_check(call, status);
    fcu_lock(&fcu_order_lock);
    fcu_streams *context = call->context->companion ? fcu_streams_of(call, call->context) : NULL;
    if (context)
        fcu_confirm_signs(context);
    fcu_unlock(&fcu_order_lock);
    return !call->status && fcu_check(call, context ? fcu_query_stream(stream) : status);
}

bool fcu_do_StreamSynchronize(fcu_call *call, CUstream stream)
{
    fcu_end_green_turn();
    return FCU_DRIVER(call, StreamSynchronize, stream) && fcu_conclude_wait(call);
}

bool fcu_do_EventSynchronize(fcu_call *call, CUevent event)
{
    fcu_end_green_turn();
    return FCU_DRIVER(call, EventSynchronize, event) && fcu_conclude_wait(call);
}

bool fcu_do_CtxSynchronizeFor(fcu_call *call, uint64_t ctx, uint64_t timeout_ns)
{
    if (!fcu_use_context(call, ctx) || !fcu_enter(call) || !fcu_relax_capture(call))
        return false;
    fcu_lock(&fcu_order_lock);
    fcu_streams *context = fcu_streams_of(call, call->context);
    if (context && await_context(call, context, &(fcu_deadline){timeout_ns, 0}))
        (void)fcu_catch_up(call, context);
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

bool fcu_do_StreamSynchronizeFor(fcu_call *call, uint64_t stream, uint64_t timeout_ns)
{
    CUstream native = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call))
        return false;
    fcu_lock(&fcu_order_lock);
    fcu_stream *record = fcu_stream_of(call, stream);
    if (record && fcu_await_stream(call, record, &(fcu_deadline){timeout_ns, 0}))
        (void)fcu_catch_up(call, record->context);
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

bool fcu_do_EventSynchronizeFor(fcu_call *call, fcu_object *event, uint64_t timeout_ns)
{
    if (fcu_event_is_captured(event))
        return fcu_fail(call, FCU_ERROR_CAPTURED_EVENT,
                        "the event was last recorded in a capture, where it only joins streams. Record it again "
                        "outside one. The capture is unharmed.");
    if (!fcu_relax_capture(call) || !fcu_poll(call, fcu_query_event, event->native, &(fcu_deadline){timeout_ns, 0}))
        return false;
    fcu_lock(&fcu_order_lock);
    /* An event that was met in another library's graph has no context that flatcu knows. */
    fcu_streams *context = call->context ? fcu_streams_of(call, call->context) : NULL;
    if (context)
        (void)fcu_catch_up(call, context);
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

/* The driver's own wait, which await_context needs with an old driver, has no timeout. */
static void print_after_work(fcu_call *call, fcu_deadline *deadline)
{
    fcu_lock(&fcu_order_lock);
    fcu_streams *context = fcu_streams_of(call, call->context);
    if (context) {
        (void)(fcu_driver.CtxRecordEvent ? await_context : fcu_await_known_streams)(call, context, deadline);
        catch_up_with_driver(context);
    }
    fcu_unlock(&fcu_order_lock);
}

/* A kernel may never end, and the exit must. */
static void print_what_is_left(void)
{
    if (fcu_forked || fcu_exit_has_ended_threads() || fcu_in_callback())
        return;
    fcu_deadline deadline = {PRINTING_AT_EXIT_NS, 0};
    for (uint64_t context = fcu_context_after(0); context; context = fcu_context_after(context)) {
        fcu_call call;
        if (fcu_begin(&call, "flatcu's exit handler", FCU_BEGIN_DRIVER) && fcu_use_context(&call, context) &&
            fcu_enter(&call) && fcu_relax_capture(&call))
            print_after_work(&call, &deadline);
        (void)fcu_end(&call);
    }
}

/* Handlers run in reverse, so this one comes before the driver's own. */
void fcu_print_at_exit(void)
{
    static _Atomic bool has_handler;
    if (fcu_kernels_print == FCU_SOME_PRINT && !has_handler && fcu_at_exit(print_what_is_left))
        has_handler = true;
}
