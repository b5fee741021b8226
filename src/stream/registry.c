#include "stream/registry.h"

#include "driver/context_id.h"
#include "image/input.h"
#include "os/memory.h"
#include "stream/barrier.h"
#include "stream/calls.gen.h"

fcu_streams *fcu_all_streams;
fcu_stream *fcu_first_capturing;

_Thread_local uint64_t fcu_current_stream;
static fcu_condition synchronized = FCU_CONDITION_INIT;

void fcu_note_capture_end(fcu_stream *stream)
{
    if (!stream->capturing_thread)
        return;
    fcu_stream **link = &fcu_first_capturing;
    while (*link != stream)
        link = &(*link)->next_capturing;
    *link = stream->next_capturing;
    stream->capturing_thread = 0;
}

static void close_stream(fcu_stream *stream)
{
    fcu_streams *context = stream->context;
    fcu_note_capture_end(stream);
    stream->is_gone = true;
    if (stream->lane) {
        stream->lane->is_gone = true;
        fcu_stream_release(stream->lane);
        stream->lane = NULL;
    }
    context->in_play -= stream->is_in_play;
    if (stream->next)
        stream->next->previous = stream->previous;
    *(stream->previous ? &stream->previous->next : &context->first) = stream->next;
    fcu_stream_release(stream);
}

static void forget_departed(fcu_streams *context)
{
    for (fcu_stream **link = &context->first_departed, *stream = NULL; (stream = *link);) {
        if (fcu_is_done(stream, stream->issued)) {
            *link = stream->next_departed;
            fcu_stream_release(stream);
        } else {
            link = &stream->next_departed;
        }
    }
}

/* An exit waits for kernels' text, and a driver with no event for a whole context leaves it only the streams' marks. */
static void remember_departed(fcu_stream *stream)
{
    fcu_streams *context = stream->context;
    if (fcu_driver.CtxRecordEvent || fcu_kernels_print != FCU_SOME_PRINT)
        return;
    (void)fcu_stream_present(stream);
    stream->next_departed = context->first_departed;
    context->first_departed = fcu_stream_keep(stream);
    forget_departed(context);
}

static void leave_stream(fcu_companion *companion, bool abandoned)
{
    fcu_stream *stream = (fcu_stream *)companion;
    fcu_lock(&fcu_order_lock);
    if (!--stream->handles && !stream->is_gone) {
        /* An import's stream has all its marks, and may be gone. */
        if (!abandoned && stream->handle) {
            fcu_stream_seal(stream);
            remember_departed(stream);
        }
        close_stream(stream);
    }
    fcu_stream_release(stream);
    fcu_unlock(&fcu_order_lock);
}

static fcu_stream *open_stream(fcu_call *call, fcu_streams *context, CUstream native)
{
    fcu_stream *stream = fcu_stream_new(call, context, native);
    if (!stream)
        return NULL;
    stream->companion.leave = leave_stream;
    stream->next = context->first;
    if (stream->next)
        stream->next->previous = stream;
    context->first = stream;
    return stream;
}

bool fcu_context_was_reset(const fcu_streams *context)
{
    return fcu_has_lost_id(context->native, context->id);
}

static void destroy_natives(fcu_streams *context)
{
    fcu_errand errand = fcu_errand_begin(context);
    for (const fcu_stream *stream = context->first; stream; stream = stream->next)
        if (stream->is_private)
            (void)FCU_TRY(StreamDestroy, stream->native);
    for (const fcu_event *event = context->events; event; event = event->next) {
        /* Its token arrives with this end, though another library may keep the context and its work going. */
        if (event->is_watched)
            (void)FCU_TRY(EventSynchronize, event->native);
        (void)FCU_TRY(EventDestroy, event->native);
    }
    if (context->quiet)
        (void)FCU_TRY(StreamDestroy, context->quiet);
    fcu_errand_end(errand);
}

static void close_context(fcu_streams *context, bool abandoned)
{
    context->closed = abandoned;
    /* Another library may keep the context going, and a pool's end counts on its frees. A heap's end waits for them. */
    if (context->heap)
        context->heap->leave(context->heap, abandoned);
    else if (!abandoned && context->has_watched_frees)
        (void)fcu_barrier_unlocking(context);
    context->closed = true;
    if (!abandoned)
        destroy_natives(context);
    (void)fcu_show_frees(context);
    forget_departed(context);
    while (context->first)
        close_stream(context->first);
    fcu_streams **link = &fcu_all_streams;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    fcu_streams_release(context);
}

static void leave_context(fcu_companion *companion, bool abandoned)
{
    fcu_streams *context = (fcu_streams *)companion;
    fcu_lock(&fcu_order_lock);
    context->was_forgotten = abandoned;
    close_context(context, abandoned || fcu_context_was_reset(context));
    fcu_unlock(&fcu_order_lock);
}

fcu_streams *fcu_streams_of(fcu_call *call, fcu_object *context)
{
    fcu_streams *streams = (fcu_streams *)context->companion;
    if (FCU_LIKELY(streams && !fcu_context_was_reset(streams)))
        return streams;
    if (streams)
        close_context(streams, true);
    context->companion = NULL;
    streams = fcu_malloc(sizeof *streams);
    if (!streams) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *streams = (fcu_streams){.companion = {leave_context},
                             .native = context->native,
                             .handle = context->handle,
                             .references = 1,
                             .next = fcu_all_streams};
    (void)FCU_TRY(CtxGetId, streams->native, &streams->id);
    streams->legacy = open_stream(call, streams, CU_STREAM_LEGACY);
    if (!streams->legacy) {
        fcu_free(streams);
        return NULL;
    }
    fcu_all_streams = streams;
    context->companion = &streams->companion;
    return streams;
}

static void close_per_thread_streams(void *thread)
{
    if (fcu_forked)
        return;
    fcu_lock(&fcu_order_lock);
    for (const fcu_streams *context = fcu_all_streams; context; context = context->next) {
        for (fcu_stream *stream = context->first, *next = NULL; stream; stream = next) {
            next = stream->next;
            if (stream->thread == (uintptr_t)thread)
                close_stream(stream);
        }
    }
    fcu_unlock(&fcu_order_lock);
}

/* A stream that flatcu did not make may have several handles, and stream 2 has none. */
static fcu_stream *find_or_open_shared(fcu_call *call, fcu_streams *context, CUstream native)
{
    static fcu_exit_hook hook = {.run = close_per_thread_streams};
    uint64_t thread = native == CU_STREAM_PER_THREAD ? fcu_thread_number() : 0;
    for (fcu_stream *stream = context->first; stream; stream = stream->next)
        if (stream->native == native && stream->thread == thread)
            return stream;
    if (thread && !fcu_at_thread_exit(&hook, FCU_AS_NATIVE(thread))) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    fcu_stream *stream = open_stream(call, context, native);
    if (stream) {
        stream->is_shared = true;
        stream->thread = thread;
    }
    return stream;
}

static fcu_stream *accompany(fcu_call *call, fcu_object *object)
{
    fcu_streams *context = fcu_streams_of(call, object->context);
    bool is_ours = object->origin == FCU_MADE;
    fcu_stream *stream = !context  ? NULL
                         : is_ours ? open_stream(call, context, object->native)
                                   : find_or_open_shared(call, context, object->native);
    if (!stream)
        return NULL;
    if (is_ours) {
        stream->handle = object->handle;
        fcu_stream_bring_into_play(stream);
    }
    stream->handles++;
    object->companion = &fcu_stream_keep(stream)->companion;
    return stream;
}

fcu_stream *fcu_stream_of(fcu_call *call, uint64_t handle)
{
    fcu_object *object = handle <= FCU_LAST_SPECIAL_STREAM ? NULL : fcu_original(fcu_kept_object(handle));
    CUstream native = object ? object->native : FCU_AS_NATIVE(handle);
    if (object && (uintptr_t)native > FCU_LAST_SPECIAL_STREAM)
        return object->companion ? (fcu_stream *)object->companion : accompany(call, object);
    fcu_streams *context = fcu_streams_of(call, object ? object->context : call->context);
    if (!context)
        return NULL;
    return native == CU_STREAM_PER_THREAD ? find_or_open_shared(call, context, native) : context->legacy;
}

fcu_stream *fcu_stream_of_our_own(fcu_call *call, fcu_streams *context)
{
    CUstream native = NULL;
    fcu_errand errand = fcu_errand_begin(context);
    fcu_stream *stream =
        FCU_DRIVER(call, StreamCreate, &native, CU_STREAM_NON_BLOCKING) ? open_stream(call, context, native) : NULL;
    if (stream)
        stream->is_private = true;
    else if (native)
        (void)FCU_TRY(StreamDestroy, native);
    fcu_errand_end(errand);
    return stream;
}

bool fcu_synchronize_natively(fcu_call *call, fcu_streams *context)
{
    fcu_end_green_turn();
    context->synchronizing++;
    fcu_unlock(&fcu_order_lock);
    bool done = fcu_check(call, fcu_driver.CtxSynchronize_v2000());
    fcu_lock(&fcu_order_lock);
    context->synchronizing--;
    fcu_condition_wake_all(&synchronized);
    return done;
}

fcu_stream *fcu_before_capture(fcu_call *call, uint64_t handle)
{
    fcu_lock(&fcu_order_lock);
    fcu_stream *stream = fcu_stream_of(call, handle);
    if (stream) {
        while (stream->context->synchronizing)
            fcu_condition_wait(&synchronized, &fcu_order_lock);
        fcu_stream_seal(stream);
        /* The capture of a blocking stream forbids all use of the legacy one. */
        fcu_stream_seal(stream->context->legacy);
        stream->joining++;
    }
    fcu_unlock(&fcu_order_lock);
    return stream;
}

void fcu_after_capture(fcu_stream *stream, uint64_t begun)
{
    fcu_lock(&fcu_order_lock);
    stream->joining--;
    stream->was_capturing = true;
    if (begun) {
        fcu_note_capture_end(stream);
        stream->capturing_thread = fcu_thread_number();
        stream->capturing_handle = begun;
        stream->may_branch = false;
        stream->next_capturing = fcu_first_capturing;
        fcu_first_capturing = stream;
    }
    fcu_unlock(&fcu_order_lock);
}

void fcu_note_captured_event(CUstream native)
{
    fcu_lock(&fcu_order_lock);
    for (fcu_stream *stream = fcu_first_capturing; stream; stream = stream->next_capturing)
        stream->may_branch |= stream->native == native;
    fcu_unlock(&fcu_order_lock);
}

fcu_stream *fcu_own_capture(const fcu_streams *context)
{
    for (fcu_stream *stream = fcu_first_capturing, *next = NULL; stream; stream = next) {
        next = stream->next_capturing;
        bool is_named = stream->capturing_handle <= FCU_LAST_SPECIAL_STREAM || fcu_is_live(stream->capturing_handle);
        if (stream->capturing_thread != fcu_thread_number() || stream->context != context || !is_named)
            continue;
        if (fcu_stream_is_capturing(stream))
            return stream;
        /* Another library has ended it. */
        fcu_note_capture_end(stream);
    }
    return NULL;
}

uint64_t fcu_implied_stream(fcu_call *call, const fcu_object *context)
{
    const fcu_stream *capturing = fcu_first_capturing ? fcu_own_capture((fcu_streams *)context->companion) : NULL;
    if (capturing)
        return capturing->capturing_handle;
    if (fcu_current_stream <= FCU_LAST_SPECIAL_STREAM)
        return fcu_current_stream;
    const fcu_object *current = fcu_try_pin(call, fcu_current_stream);
    return current && current->context == context ? fcu_current_stream : 0;
}

bool fcu_do_StreamSetCurrent(fcu_call *call, uint64_t *previous, uint64_t stream)
{
    fcu_object *object = NULL;
    if (stream > FCU_LAST_SPECIAL_STREAM && !fcu_pin(call, stream, FCU_HANDLE_STREAM, "stream", &object))
        return false;
    if (previous)
        *previous =
            fcu_current_stream <= FCU_LAST_SPECIAL_STREAM || fcu_is_live(fcu_current_stream) ? fcu_current_stream : 0;
    fcu_current_stream = stream;
    return true;
}

bool fcu_do_StreamGetCurrent(fcu_call *call, uint64_t ctx, uint64_t *stream)
{
    if (!fcu_use_context(call, ctx))
        return false;
    fcu_lock(&fcu_order_lock);
    *stream = fcu_implied_stream(call, call->context);
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

void fcu_stream_give_out(fcu_object *object)
{
    fcu_stream *stream = (fcu_stream *)fcu_original(object)->companion;
    if (stream)
        stream->is_given_out = true;
}

void fcu_stream_take_leave(fcu_object *object)
{
    fcu_lock(&fcu_order_lock);
    fcu_stream *stream = (fcu_stream *)object->companion;
    if (stream && (stream->has_open_use || stream->lane))
        fcu_stream_seal(stream);
    fcu_unlock(&fcu_order_lock);
}

uint64_t fcu_context_after(uint64_t handle)
{
    uint64_t next = 0;
    fcu_lock(&fcu_order_lock);
    for (const fcu_streams *context = fcu_all_streams; context; context = context->next)
        if (context->handle > handle && (!next || context->handle < next) && !fcu_context_was_reset(context))
            next = context->handle;
    fcu_unlock(&fcu_order_lock);
    return next;
}
