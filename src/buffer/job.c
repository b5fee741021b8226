#include "buffer/job.h"

#include "buffer/traced_order.h"
#include "stream/wait.h"

static fcu_condition block_is_free = FCU_CONDITION_INIT;

bool fcu_job_name_stream(fcu_call *call, fcu_job *job, uint64_t stream, uint64_t timeout_ns)
{
    CUstream native = NULL;
    *job = fcu_job_on(call, stream, (fcu_deadline){timeout_ns, 0});
    return fcu_use_stream(call, stream, "stream", &native);
}

void fcu_job_lock(fcu_job *job, fcu_touch *room)
{
    job->touches = room;
    job->call->holds_others_up = true;
    fcu_lock(&fcu_order_lock);
}

bool fcu_job_open(fcu_call *call, fcu_job *job, uint64_t stream, size_t touches, uint64_t timeout_ns)
{
    fcu_touch *room =
        fcu_job_name_stream(call, job, stream, timeout_ns) ? fcu_scratch(call, touches, sizeof *room) : NULL;
    if (room)
        fcu_job_lock(job, room);
    return room != NULL;
}

bool fcu_job_take(fcu_job *job, uint64_t handle, const char *what, uint64_t offset, uint64_t bytes, bool writes,
                  fcu_buffer *buffer)
{
    const fcu_buffer *found = fcu_buffer_find(job->call, handle, what);
    if (!found)
        return false;
    *buffer = *found;
    if ((writes && !fcu_buffer_need_writable(job->call, buffer, what)) ||
        !fcu_buffer_narrow(job->call, buffer, offset, bytes == UINT64_MAX ? buffer->bytes : bytes))
        return false;
    fcu_job_use(job, buffer, writes);
    return true;
}

/* The turn on a capture's graph, or on a green context, is awaited without the lock. The job has claimed nothing yet.
 */
static bool use_stream_in_turn(fcu_job *job, uint64_t handle)
{
    fcu_call *call = job->call;
    CUstream native = NULL;
    bool may_wait = fcu_green_context_of(call->context) || (handle != job->named && fcu_watch_stream);
    if (FCU_UNLIKELY(may_wait)) {
        fcu_unlock(&fcu_order_lock);
        call->holds_others_up = false;
    }
    bool used = handle == job->named || fcu_use_stream(call, handle, "the implied stream", &native);
    if (FCU_UNLIKELY(may_wait)) {
        used = used && (!fcu_green_context_of(call->context) || fcu_enter(call));
        fcu_job_lock(job, job->touches);
    }
    return used;
}

static bool set_stream(fcu_job *job, uint64_t handle)
{
    fcu_call *call = job->call;
    if (!use_stream_in_turn(job, handle))
        return false;
    fcu_stream *stream = fcu_stream_of(call, handle);
    if (!stream)
        return false;
    if (job->stream)
        fcu_stream_release(job->stream);
    job->stream = fcu_stream_keep(stream);
    return (uintptr_t)stream->native > FCU_LAST_SPECIAL_STREAM || fcu_enter(call);
}

/* The stream of this thread's capture, if that writes what the job touches. */
static const fcu_stream *capture_in_the_way(const fcu_job *job)
{
    const fcu_stream *own = fcu_first_capturing ? fcu_own_capture(job->stream->context) : NULL;
    for (size_t i = 0; own && i < job->count; i++)
        if (fcu_capture_writes(job->call, own, job->touches[i].block, job->touches[i].span))
            return own;
    return NULL;
}

static bool find_stream(fcu_job *job)
{
    fcu_call *call = job->call;
    if (!call->context && !fcu_use_context(call, 0))
        return false;
    return set_stream(job, job->named ? job->named : fcu_implied_stream(call, call->context));
}

static bool is_capturing(fcu_stream *stream)
{
    return fcu_may_be_capturing(stream) && fcu_stream_is_capturing(stream);
}

bool fcu_job_place(fcu_job *job)
{
    fcu_call *call = job->call;
    if (!find_stream(job))
        return false;
    if (FCU_LIKELY(!is_capturing(job->stream))) {
        const fcu_stream *own = FCU_UNLIKELY(fcu_first_capturing) ? capture_in_the_way(job) : NULL;
        if (FCU_LIKELY(!own))
            return !call->status;
        if (!set_stream(job, own->capturing_handle))
            return false;
    }
    if (job->stream == job->stream->context->legacy)
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_IMPLICIT,
                        "a blocking stream is capturing, which work on the default stream would break. Name another "
                        "stream, or capture one that has FCU_STREAM_NON_BLOCKING. The capture is unharmed.");
    if (!fcu_recording_of(call, job->stream, &job->recording))
        return false;
    job->recording->references++;
    fcu_stream *lane = fcu_lane_of(call, job->recording, job->stream);
    job->lane = lane ? fcu_stream_keep(lane) : NULL;
    return lane != NULL;
}

bool fcu_job_place_outside_capture(fcu_job *job)
{
    if (!find_stream(job))
        return false;
    if ((job->named && is_capturing(job->stream)) || capture_in_the_way(job))
        return fcu_fail(job->call, FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                        "captured work has not run, so the host cannot wait for it or read what it writes. Do so after "
                        "the graph's launch, or capture a copy to a pinned buffer. The capture is unharmed.");
    return !job->call->status;
}

fcu_block *fcu_job_make_block(fcu_job *job, fcu_memory_kind kind, uint64_t bytes)
{
    fcu_call *call = job->call;
    fcu_heap *heap = fcu_heap_of(call, call->context);
    bool shares = job->recording && kind == FCU_POOLED;
    fcu_block *block = heap && shares ? fcu_recording_reuse(job->recording, heap, bytes) : NULL;
    if (block || !heap)
        return block;
    block = fcu_block_make(call, heap, kind, bytes, job->recording ? NULL : job->stream, &job->deadline);
    if (!block || !shares || fcu_recording_adopt(call, job->recording, block))
        return block;
    fcu_block_release(block);
    return NULL;
}

char *fcu_job_use_bounce(fcu_job *job, uint64_t bytes, bool writes)
{
    enum { SMALLEST_BOUNCE = 4096 };
    fcu_block *block = fcu_job_make_block(job, FCU_PINNED, bytes < SMALLEST_BOUNCE ? SMALLEST_BOUNCE : bytes);
    if (!block)
        return NULL;
    fcu_buffer bounce = fcu_buffer_of(block, bytes);
    fcu_job_use(job, &bounce, writes);
    fcu_block_release(block);
    return fcu_buffer_on_host(&bounce);
}

static bool is_free(const fcu_job *job)
{
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        if (touch->block->has_writer || (touch->block->readers && touch->span.kind != FCU_READS))
            return false;
    return true;
}

/* The lock may have been let go since the touch, and so the block may have moved. */
static void catch_up_with(fcu_touch *touch, const fcu_recording *recording)
{
    fcu_block *block = touch->block;
    if (FCU_UNLIKELY(block->address != touch->base)) {
        touch->span.begin += block->address - touch->base;
        touch->span.end += block->address - touch->base;
        touch->base = block->address;
    }
    if (FCU_UNLIKELY(block->born_in) && block->born_in != recording) {
        block->born_in = NULL;
        block->when_alone = NULL;
    }
}

static bool await_conflicts(fcu_job *job)
{
    for (fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++) {
        catch_up_with(touch, job->recording);
        if (!fcu_history_await(job->call, &touch->block->history, touch->span, false, &job->deadline))
            return false;
    }
    return true;
}

/* Another library's graph is launched unseen, so what it needs must be done now, and any stream may touch its blocks.
 */
static bool hand_to_foreign_graph(fcu_job *job)
{
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        touch->block->is_wild = true;
    return await_conflicts(job);
}

/* Calls that race take effect one after the other. */
static bool await_turn(fcu_job *job, const fcu_stream *stream)
{
    while (FCU_UNLIKELY(stream->is_queueing || !is_free(job))) {
        /* Queueing ends with no lock and no wake-up, so only a block is worth sleeping for. */
        if (!is_free(job))
            fcu_condition_wait(&block_is_free, &fcu_order_lock);
        else if (!fcu_await_queueing(job->call, stream, &job->deadline))
            return false;
    }
    return true;
}

static uint64_t digest_of(const fcu_job *job)
{
    uint64_t digest = 0;
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        digest = fcu_digest_span(digest, touch->span.begin, touch->span.end, touch->span.kind);
    return digest;
}

static fcu_history *history_of(const fcu_touch *touch)
{
    return touch->shadow ? &touch->shadow->history : &touch->block->history;
}

static bool order(fcu_job *job, fcu_touch *touch, fcu_stream *stream)
{
    fcu_call *call = job->call;
    catch_up_with(touch, job->recording);
    touch->shadow = job->recording ? fcu_shadow_of(call, job->recording, touch->block) : NULL;
    if ((job->recording && !touch->shadow) ||
        !(fcu_tracing() && !touch->shadow ? fcu_order_in_trace(call, touch->block, touch->span, stream)
                                          : fcu_history_order(call, history_of(touch), touch->span, stream)) ||
        !fcu_history_reserve(call, history_of(touch)))
        return false;
    if (!touch->shadow || fcu_history_reserve(call, &touch->shadow->summary))
        return true;
    history_of(touch)->reserved--;
    return false;
}

static bool promise_mark(fcu_job *job, fcu_stream *stream)
{
    job->promise = stream->is_shared ? fcu_stream_promise_mark(job->call, stream, job->number) : NULL;
    return job->promise || !stream->is_shared;
}

/* All or nothing. */
static bool add_to_histories(fcu_job *job, fcu_stream *stream)
{
    fcu_touch *end = job->touches;
    while (end < job->touches + job->count && order(job, end, stream))
        end++;
    job->number = stream->issued + 1 + job->steps;
    bool is_ordered = end == job->touches + job->count && promise_mark(job, stream);
    fcu_access access = {
        .is_unseen = job->is_unseen, .stream = stream, .number = job->stays_open ? FCU_STILL_OPEN : job->number};
    for (const fcu_touch *touch = job->touches; touch < end; touch++) {
        access.span = touch->span;
        if (is_ordered && (touch->shadow || !job->only_waits))
            fcu_history_add(history_of(touch), access);
        else
            history_of(touch)->reserved--;
        if (touch->shadow && is_ordered && !fcu_summary_covers(touch->shadow, touch->span))
            fcu_history_add(&touch->shadow->summary, (fcu_access){.span = touch->span});
        else if (touch->shadow)
            touch->shadow->summary.reserved--;
    }
    stream->has_open_use |= job->stays_open;
    return is_ordered;
}

bool fcu_job_begin(fcu_job *job)
{
    fcu_stream *stream = job->lane ? job->lane : job->stream;
    bool is_ready = job->lane ? !job->recording->is_foreign || hand_to_foreign_graph(job)
                              : fcu_pace(job->call, stream, &job->deadline);
    if (!is_ready || !await_turn(job, stream))
        return false;
    if (!job->lane && !job->is_brief && fcu_has_company(stream))
        fcu_mark_if_distinct(stream, digest_of(job));
    if (!add_to_histories(job, stream))
        return false;
    stream->issued = job->number;
    atomic_store_explicit(&stream->is_queueing, true, memory_order_relaxed);
    job->queueing = stream;
    fcu_unlock(&fcu_order_lock);
    return true;
}

static bool touches_wild_block(const fcu_job *job)
{
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        if (touch->block->is_wild && touch->span.kind != FCU_UNORDERED)
            return true;
    return false;
}

bool fcu_job_await(fcu_job *job)
{
    fcu_call *call = job->call;
    bool bare_work_is_over =
        job->named ? fcu_await_stream(call, job->stream, &job->deadline)
                   : !touches_wild_block(job) || fcu_await_known_streams(call, job->stream->context, &job->deadline);
    return bare_work_is_over && await_conflicts(job);
}

static void claim_blocks(const fcu_job *job, bool claims)
{
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++) {
        if (touch->span.kind == FCU_READS)
            touch->block->readers += claims ? 1 : UINT32_MAX;
        else
            touch->block->has_writer = claims;
    }
    if (!claims)
        fcu_condition_wake_all(&block_is_free);
}

bool fcu_job_begin_on_host(fcu_job *job)
{
    if (!fcu_job_await(job))
        return false;
    while (!is_free(job))
        fcu_condition_wait(&block_is_free, &fcu_order_lock);
    claim_blocks(job, true);
    /* The long wait held up no other thread. This one is for what they have added since. */
    job->is_on_host = await_conflicts(job);
    if (job->is_on_host)
        fcu_unlock(&fcu_order_lock);
    else
        claim_blocks(job, false);
    return job->is_on_host;
}

void fcu_job_finish(fcu_job *job)
{
    if (job->queueing && job->promise)
        fcu_stream_keep_promise(job->queueing, job->promise);
    if (job->queueing)
        atomic_store_explicit(&job->queueing->is_queueing, false, memory_order_release);
    job->queueing = NULL;
    fcu_lock(&fcu_order_lock);
    if (job->is_on_host)
        claim_blocks(job, false);
    job->is_on_host = false;
}

bool fcu_job_close(fcu_job *job)
{
    if (job->queueing || job->is_on_host)
        fcu_job_finish(job);
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        fcu_block_release(touch->block);
    if (job->recording)
        fcu_recording_release(job->recording);
    if (job->lane)
        fcu_stream_release(job->lane);
    if (job->stream)
        fcu_stream_release(job->stream);
    fcu_unlock(&fcu_order_lock);
    return !job->call->status;
}
