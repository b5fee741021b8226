#include "stream/marks.h"

#include "driver/journal.h"
#include "error/status.h"
#include "handles/pin.h"
#include "stream/barrier.h"

enum { QUEUEING_NS = 100000, AFTER_SIGN_NS = 100000000 };

FCU_NOINLINE bool fcu_stream_is_capturing(fcu_stream *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    bool is_special = (uintptr_t)stream->native <= FCU_LAST_SPECIAL_STREAM;
    fcu_errand errand = is_special ? fcu_errand_begin(stream->context) : (fcu_errand){0};
    CUresult result = FCU_TRY(StreamIsCapturing, stream->native, &status);
    if (is_special)
        fcu_errand_end(errand);
    stream->was_capturing = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
    return stream->was_capturing;
}

bool fcu_ask_capture(fcu_call *call, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph)
{
    return fcu_driver.StreamGetCaptureInfo_v12030
               ? FCU_DRIVER(call, StreamGetCaptureInfo_v12030, stream, status, id, graph, NULL, NULL, NULL)
               : FCU_DRIVER(call, StreamGetCaptureInfo_v11030, stream, status, id, graph, NULL, NULL);
}

void fcu_stream_complete(fcu_stream *stream, uint64_t number)
{
    if (stream->completed < number) {
        atomic_store_explicit(&stream->completed, number, memory_order_release);
        stream->is_overdue = false;
        if (stream->evident <= number)
            fcu_stream_set_evident(stream, 0);
        stream->paced = stream->paced < number ? number : stream->paced;
    }
}

static CUresult query(fcu_stream *stream, const fcu_mark *mark)
{
    fcu_errand errand = fcu_errand_begin(stream->context);
    CUresult status = fcu_query_event(mark->event->native);
    fcu_errand_end(errand);
    if (status == CUDA_SUCCESS)
        fcu_stream_complete(stream, mark->number);
    return status;
}

/* A wait that times out leaves its mark wanted, and nothing else may ever ask about it. */
static FCU_NOINLINE fcu_mark *find_passed_mark(fcu_stream *stream)
{
    fcu_mark *oldest = stream->marks;
    for (fcu_mark *mark = stream->marks; mark < stream->marks + FCU_MARKS; mark++)
        if (mark->number < oldest->number)
            oldest = mark;
    bool has_passed = !stream->is_lane && query(stream, oldest) == CUDA_SUCCESS;
    fcu_log_clear();
    return has_passed ? oldest : NULL;
}

/* The oldest that nobody waits for. If there is none the newest moves on, which only makes its waiters wait longer. */
static fcu_mark *choose_mark(fcu_stream *stream)
{
    fcu_mark *oldest = NULL;
    fcu_mark *newest = stream->marks;
    for (fcu_mark *mark = stream->marks; mark < stream->marks + FCU_MARKS; mark++) {
        if (mark->number <= stream->completed)
            return mark;
        if (!mark->wanted && (!oldest || mark->number < oldest->number))
            oldest = mark;
        if (mark->number > newest->number)
            newest = mark;
    }
    oldest = oldest ? oldest : find_passed_mark(stream);
    return oldest ? oldest : newest;
}

/* That is one call of the driver's, and needs no lock. */
static void let_queueing_end(const fcu_stream *stream)
{
    fcu_deadline patience = *FCU_NO_DEADLINE;
    while (FCU_UNLIKELY(stream->is_queueing))
        (void)fcu_pause(NULL, &patience);
}

bool fcu_await_queueing(fcu_call *call, const fcu_stream *stream, fcu_deadline *deadline)
{
    /* However short the timeout, another thread's launch is worth waiting for. */
    fcu_deadline brief = {QUEUEING_NS, 0};
    fcu_deadline *limit = deadline->timeout_ns < QUEUEING_NS ? &brief : deadline;
    bool has_time = true;
    while (has_time && stream->is_queueing) {
        fcu_unlock(&fcu_order_lock);
        do
            has_time = fcu_pause(call, limit);
        while (has_time && stream->is_queueing);
        fcu_lock(&fcu_order_lock);
    }
    return has_time;
}

static void drain(const fcu_stream *stream)
{
    fcu_errand errand = fcu_errand_begin(stream->context);
    (void)FCU_TRY(StreamSynchronize, stream->native);
    fcu_errand_end(errand);
    fcu_log_clear();
}

CUevent fcu_stream_promise_mark(fcu_call *call, fcu_stream *stream, uint64_t number)
{
    fcu_mark *mark = choose_mark(stream);
    if (!mark->event && !fcu_check(call, fcu_event_borrow(stream->context, &mark->event)))
        return NULL;
    mark->number = stream->marked = number;
    mark->wanted = false;
    return mark->event->native;
}

/* What the event stood for before is done too, once the stream is. */
void fcu_stream_keep_promise(const fcu_stream *stream, CUevent event)
{
    if (FCU_TRY(EventRecord, event, stream->native) != CUDA_SUCCESS && !stream->is_lane)
        drain(stream);
}

static CUresult record_mark(fcu_stream *stream)
{
    let_queueing_end(stream);
    fcu_mark *mark = choose_mark(stream);
    CUresult status = mark->event ? CUDA_SUCCESS : fcu_event_borrow(stream->context, &mark->event);
    if (status != CUDA_SUCCESS)
        return status;
    fcu_errand errand = fcu_errand_begin(stream->context);
    status = FCU_TRY(EventRecord, mark->event->native, stream->native);
    fcu_errand_end(errand);
    if (status == CUDA_SUCCESS) {
        mark->number = stream->marked = stream->issued;
        mark->wanted = false;
    }
    /* Another thread has begun a capture since the question. */
    stream->was_capturing |= status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    return status;
}

void fcu_stream_mark(fcu_stream *stream)
{
    if (stream->marked == stream->issued || (fcu_is_known_done(stream, stream->issued) && !stream->freed_at) ||
        record_mark(stream) == CUDA_SUCCESS || stream->is_lane)
        return;
    drain(stream);
    fcu_stream_complete(stream, stream->issued);
}

static bool is_of_another_thread(const fcu_stream *stream)
{
    return stream->thread && stream->thread != fcu_thread_number();
}

static void pass_barrier(fcu_stream *stream)
{
    let_queueing_end(stream);
    (void)fcu_barrier(stream->context);
    fcu_stream_complete(stream, stream->issued);
}

static bool is_within_reach(fcu_stream *stream)
{
    return !stream->is_gone && !stream->context->closed && !is_of_another_thread(stream) && !stream->joining &&
           (stream->is_lane || !fcu_stream_is_capturing(stream));
}

bool fcu_stream_is_at_hand(fcu_stream *stream, const fcu_streams *context)
{
    return stream->context == context && !stream->is_shared && !stream->is_queueing && is_within_reach(stream);
}

void fcu_stream_seal(fcu_stream *stream)
{
    if (stream->lane && fcu_stream_is_capturing(stream))
        fcu_stream_seal(stream->lane);
    if ((stream->has_open_use || stream->marked != stream->issued) && is_within_reach(stream)) {
        stream->issued += stream->has_open_use;
        fcu_stream_mark(stream);
    }
}

FCU_NOINLINE uint64_t fcu_stream_present(fcu_stream *stream)
{
    if (is_within_reach(stream)) {
        stream->issued++;
        fcu_stream_mark(stream);
    } else if (is_of_another_thread(stream) && !stream->context->closed) {
        pass_barrier(stream);
    }
    return stream->issued;
}

static fcu_mark *first_mark_from(fcu_stream *stream, uint64_t number)
{
    fcu_mark *first = NULL;
    for (fcu_mark *mark = stream->marks; mark < stream->marks + FCU_MARKS; mark++)
        if (mark->number >= number && (!first || mark->number < first->number))
            first = mark;
    return first;
}

/* The earliest mark at or after a number that is not known to be done. */
static CUresult find_mark(fcu_stream *stream, uint64_t number, fcu_mark **found)
{
    let_queueing_end(stream);
    if (stream->marked < number) {
        CUresult status = is_within_reach(stream) ? record_mark(stream) : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        if (status != CUDA_SUCCESS)
            return status;
    }
    *found = first_mark_from(stream, number);
    return *found ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

FCU_NOINLINE bool fcu_is_done(fcu_stream *stream, uint64_t number)
{
    if (fcu_is_known_done(stream, number))
        return true;
    if (stream->is_lane || stream->is_queueing || number == FCU_STILL_OPEN)
        return false;
    fcu_mark *mark = NULL;
    CUresult status = find_mark(stream, number, &mark);
    if (status == CUDA_SUCCESS) {
        mark->wanted = true;
        status = query(stream, mark);
    }
    fcu_log_clear();
    const fcu_status_info *info = status == CUDA_SUCCESS ? NULL : fcu_status_find((int32_t)status);
    return status == CUDA_SUCCESS || status == CUDA_ERROR_DEINITIALIZED || (info && info->sticky);
}

bool fcu_is_hidden(fcu_stream *stream, uint64_t number)
{
    return stream->marked < number && !fcu_is_known_done(stream, number) && !stream->is_lane &&
           !is_within_reach(stream);
}

void fcu_pass_if_hidden(fcu_stream *stream, uint64_t number)
{
    if (fcu_is_hidden(stream, number))
        pass_barrier(stream);
}

bool fcu_is_known_after(const fcu_stream *waiter, const fcu_stream *stream, uint64_t number)
{
    size_t slot = stream->id % FCU_REMEMBERED_WAITS;
    return waiter == stream || fcu_is_known_done(stream, number) ||
           (waiter->waited[slot].id == stream->id && waiter->waited[slot].number >= number);
}

bool fcu_order_after(fcu_call *call, fcu_stream *waiter, fcu_stream *stream, uint64_t number)
{
    fcu_mark *mark = NULL;
    fcu_remembered_wait *remembered = &waiter->waited[stream->id % FCU_REMEMBERED_WAITS];
    if (remembered->id == stream->id && remembered->from <= waiter->completed)
        fcu_stream_complete(stream, remembered->number);
    if (waiter != stream)
        fcu_pass_if_hidden(stream, number);
    if (fcu_is_known_after(waiter, stream, number))
        return true;
    CUresult found = find_mark(stream, number, &mark);
    if (found != CUDA_SUCCESS)
        return fcu_check(call, found);
    if (!stream->is_lane && query(stream, mark) == CUDA_SUCCESS)
        return true;
    fcu_log_clear();
    if (!FCU_DRIVER(call, StreamWaitEvent, waiter->native, mark->event->native, 0))
        return false;
    *remembered = (fcu_remembered_wait){stream->id, mark->number, waiter->issued + 1};
    return true;
}

/* A context that is being destroyed cannot be pinned, and its events last only while the lock is held. */
static bool await_closing(fcu_call *call, fcu_stream *stream, uint64_t number, fcu_deadline *deadline)
{
    bool has_time = true;
    while (has_time && !fcu_is_done(stream, number)) {
        fcu_unlock(&fcu_order_lock);
        has_time = fcu_pause(call, deadline);
        fcu_lock(&fcu_order_lock);
    }
    return has_time;
}

static bool is_about_to_end(fcu_stream *stream, uint64_t number)
{
    /* While work is being queued, a mark may have its new number and still its old recording. */
    bool can_ask = !fcu_is_known_done(stream, number) && !stream->is_queueing;
    const fcu_mark *mark = can_ask ? first_mark_from(stream, number) : NULL;
    return mark && query(stream, mark) == CUDA_ERROR_NOT_READY;
}

/* Whatever goes wrong, the caller's own question meets too. */
static void confirm_sign(fcu_stream *stream)
{
    fcu_call quiet;
    fcu_deadline deadline = {AFTER_SIGN_NS, 0};
    uint64_t number = fcu_stream_keep(stream)->evident;
    fcu_begin_pure(&quiet, "flatcu");
    while (!quiet.status && is_about_to_end(stream, number)) {
        fcu_unlock(&fcu_order_lock);
        (void)fcu_pause(&quiet, &deadline);
        fcu_lock(&fcu_order_lock);
    }
    fcu_log_clear();
    if (stream->evident == number)
        fcu_stream_set_evident(stream, 0);
    fcu_stream_release(stream);
}

/* Signs that other threads see meanwhile are left, or this might never end. */
void fcu_confirm_signs_slowly(fcu_streams *context)
{
    uint64_t seen = context->signs_seen;
    for (fcu_stream *stream = context->first; stream;) {
        bool is_due = stream->evident && stream->sign_number <= seen;
        if (is_due)
            confirm_sign(stream);
        stream = is_due ? context->first : stream->next;
    }
}

typedef struct {
    const fcu_stream *stream;
    uint64_t number;
    CUevent event;
    fcu_sign *sign;
} awaited_mark;

/* Once another thread has seen the mark pass, it may use the event for later work. */
static CUresult query_awaited(void *value)
{
    const awaited_mark *awaited = value;
    if (awaited->sign && awaited->sign->appears(awaited->sign))
        return CUDA_SUCCESS;
    CUresult status = fcu_query_event(awaited->event);
    return status == CUDA_ERROR_NOT_READY && awaited->stream->completed >= awaited->number ? CUDA_SUCCESS : status;
}

bool fcu_await_or_sign(fcu_call *call, fcu_stream *stream, uint64_t number, fcu_sign *sign, fcu_deadline *deadline)
{
    fcu_mark *mark = NULL;
    if (number <= stream->evident && !fcu_is_known_done(stream, number))
        confirm_sign(stream);
    if (!fcu_is_known_done(stream, number) && !fcu_await_queueing(call, stream, deadline))
        return false;
    fcu_pass_if_hidden(stream, number);
    if (fcu_is_known_done(stream, number))
        return true;
    bool is_pinned = call->context && call->context->handle == stream->context->handle;
    if (!is_pinned && !fcu_try_pin(call, stream->context->handle))
        return !call->status && await_closing(call, stream, number, deadline);
    CUresult found = find_mark(stream, number, &mark);
    if (found != CUDA_SUCCESS)
        return fcu_check(call, found);
    mark->wanted = true;
    awaited_mark awaited = {stream, mark->number, mark->event->native, mark->number == number ? sign : NULL};
    uint64_t position = fcu_journal_length;
    fcu_unlock(&fcu_order_lock);
    fcu_errand errand = fcu_errand_begin(stream->context);
    bool done = fcu_poll(call, query_awaited, &awaited, deadline);
    fcu_errand_end(errand);
    fcu_lock(&fcu_order_lock);
    if (done && sign && sign->has_appeared) {
        fcu_journal_note_done((uintptr_t)awaited.event, position);
        fcu_stream_set_evident(stream, number > stream->evident ? number : stream->evident);
        stream->sign_number = ++stream->context->signs_seen;
    } else if (done) {
        fcu_stream_complete(stream, awaited.number);
    }
    return done;
}

bool fcu_await_places(fcu_call *call, const fcu_place *places, size_t count, fcu_deadline *deadline)
{
    bool done = true;
    for (size_t i = 0; i < count; i++) {
        done = done && fcu_await(call, places[i].stream, places[i].number, deadline);
        fcu_stream_release(places[i].stream);
    }
    return done;
}

void fcu_mark_for_janitor(fcu_stream *stream, uint64_t number)
{
    bool may_be_taken = stream == stream->context->legacy || stream->is_given_out;
    if (may_be_taken && stream->marked < number && !fcu_is_known_done(stream, number) &&
        fcu_stream_is_at_hand(stream, stream->context)) {
        (void)record_mark(stream);
        fcu_log_clear();
    }
}

void fcu_note_free(fcu_stream *stream, uint64_t bytes)
{
    if (!stream->freed_at) {
        stream->next_freeing = stream->context->first_freeing;
        stream->context->first_freeing = fcu_stream_keep(stream);
    }
    stream->freed_bytes += bytes;
    stream->freed_at = ++stream->issued;
    fcu_mark_for_janitor(stream, stream->freed_at);
}

static void show_passed_mark(const fcu_stream *stream, const fcu_mark *mark)
{
    fcu_errand errand = fcu_errand_begin(stream->context);
    (void)FCU_TRY(EventSynchronize, mark->event->native);
    fcu_errand_end(errand);
}

bool fcu_show_done(fcu_stream *stream, uint64_t number)
{
    if (!fcu_is_done(stream, number))
        return false;
    const fcu_mark *mark = number && !stream->is_queueing ? first_mark_from(stream, number) : NULL;
    if (mark && query(stream, mark) == CUDA_SUCCESS)
        show_passed_mark(stream, mark);
    return true;
}

/* It stays with one free until that has happened, since the latest may always be ahead of the device. */
static bool show_frees(fcu_stream *stream)
{
    fcu_mark *mark = NULL;
    if (stream->is_queueing)
        return false;
    stream->showing = stream->showing ? stream->showing : stream->freed_at;
    if (find_mark(stream, stream->showing, &mark) != CUDA_SUCCESS)
        return stream->is_gone || !stream->was_capturing || fcu_is_known_done(stream, stream->freed_at);
    mark->wanted = true;
    if (query(stream, mark) == CUDA_ERROR_NOT_READY)
        return false;
    show_passed_mark(stream, mark);
    stream->showing = 0;
    return mark->number >= stream->freed_at;
}

bool fcu_show_frees(fcu_streams *context)
{
    for (fcu_stream **link = &context->first_freeing, *stream = *link; stream; stream = *link) {
        if (!context->closed && !show_frees(stream)) {
            link = &stream->next_freeing;
            continue;
        }
        *link = stream->next_freeing;
        stream->freed_at = stream->freed_bytes = stream->showing = 0;
        fcu_stream_release(stream);
    }
    fcu_log_clear();
    return !context->first_freeing;
}

bool fcu_pace_slowly(fcu_call *call, fcu_stream *stream, fcu_deadline *deadline)
{
    fcu_mark *mark = NULL;
    if (!fcu_await(call, stream, stream->paced, deadline))
        return false;
    stream->paced = stream->issued;
    if (fcu_is_known_done(stream, stream->paced))
        return true;
    CUresult found = find_mark(stream, stream->paced, &mark);
    if (found != CUDA_SUCCESS)
        return fcu_check(call, found);
    mark->wanted = true;
    return true;
}
