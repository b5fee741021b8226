/* Uploads and downloads. */
#include "buffer/calls.gen.h"

#include "buffer/arrival.h"
#include "buffer/job.h"
#include "image/input.h"
#include "stream/wait.h"
#include "transfer/transfer.h"

enum {
    /* The driver takes this much into its queue at once, however busy the stream is. */
    LARGEST_QUEUED_UPLOAD = 4096,
    /* Up to here, a download through a pinned block is faster than the driver's. */
    LARGEST_BOUNCED_DOWNLOAD = 256 << 10,
};

static fcu_stream *copying_stream(fcu_call *call)
{
    fcu_heap *heap = fcu_heap_of(call, call->context);
    return heap ? fcu_heap_copying_stream(call, heap) : NULL;
}

static bool copy_now(fcu_job *job, const fcu_buffer *buffer, void *host, bool upward)
{
    const fcu_stream *stream = copying_stream(job->call);
    if (!stream || !fcu_job_begin_on_host(job))
        return false;
    if (!(buffer->flags & FCU_BUFFER_PINNED))
        return fcu_transfer_now(job->call, &(fcu_copy){host, fcu_buffer_address(buffer), buffer->bytes, upward},
                                stream->native);
    memmove(upward ? fcu_buffer_on_host(buffer) : host, upward ? host : fcu_buffer_on_host(buffer), buffer->bytes);
    return true;
}

static bool upload(fcu_job *job, const fcu_buffer *buffer, const void *source)
{
    fcu_call *call = job->call;
    char pageable[LARGEST_QUEUED_UPLOAD];
    if (!fcu_job_place(job) || !fcu_enter(call))
        return false;
    /* Who has the address may take the upload for complete, on any stream. */
    bool is_queued =
        buffer->bytes <= sizeof pageable && !(buffer->flags & FCU_BUFFER_PINNED) && !buffer->ledger->is_wild;
    if (!is_queued && !job->recording)
        return copy_now(job, buffer, (void *)source, true);
    /* The driver would read pinned memory only later, and a graph reads its source in each launch. */
    char *copy = job->recording ? fcu_job_use_bounce(job, buffer->bytes, false) : pageable;
    job->is_unseen = true;
    return copy && fcu_relax_capture(call) && fcu_job_begin(job) &&
           FCU_DRIVER(call, MemcpyHtoDAsync, fcu_buffer_address(buffer), memcpy(copy, source, buffer->bytes),
                      buffer->bytes, job->stream->native);
}

/* A copy that is queued behind the work that it waits for starts sooner than the host could start it. This gives the
   stream for that, or NULL. A wait that has timed out would only pile more copies on it. */
static fcu_stream *stream_to_follow(const fcu_job *job, const fcu_buffer *buffer)
{
    fcu_stream *stream = job->stream;
    if (!job->deadline.timeout_ns || (!job->named && buffer->ledger->is_wild))
        return NULL;
    if (!job->named) {
        fcu_history *history = &buffer->ledger->history;
        stream = NULL;
        for (const fcu_access *each = fcu_accesses(history); each < fcu_accesses(history) + history->count; each++)
            if (fcu_conflict(each->span, job->touches->span) && each->number == each->stream->issued &&
                !fcu_is_known_done(each->stream, each->number) && !each->stream->is_private)
                stream = each->stream;
        if (!stream || !fcu_stream_is_at_hand(stream, job->stream->context) ||
            (stream->handle && !fcu_try_pin(job->call, stream->handle)))
            return NULL;
    }
    return stream->is_overdue ? NULL : stream;
}

static bool follows_only(const fcu_job *job, const fcu_buffer *buffer, const fcu_stream *stream)
{
    fcu_history *history = &buffer->ledger->history;
    for (const fcu_access *each = fcu_accesses(history); each < fcu_accesses(history) + history->count; each++)
        if (fcu_conflict(each->span, job->touches->span) && !fcu_is_known_after(stream, each->stream, each->number))
            return false;
    return true;
}

static bool download_small(fcu_job *job, const fcu_buffer *buffer, void *target)
{
    fcu_call *call = job->call;
    char *bounce = fcu_job_use_bounce(job, buffer->bytes, true);
    fcu_stream *stream = bounce ? stream_to_follow(job, buffer) : NULL;
    if (!stream) {
        stream = bounce && fcu_job_await(job) ? copying_stream(call) : NULL;
        job->deadline = *FCU_NO_DEADLINE;
    }
    if (!stream)
        return false;
    fcu_stream_release(job->stream);
    job->stream = fcu_stream_keep(stream);
    job->is_brief = follows_only(job, buffer, stream);
    if (!fcu_job_begin(job))
        return false;
    /* Only the driver's own wait prints kernels' text, and a stream that is named is awaited whole. */
    fcu_arrival arrival;
    fcu_sign *sign =
        !job->named && fcu_kernels_print == FCU_NONE_PRINT ? fcu_watch_arrival(&arrival, bounce, buffer->bytes) : NULL;
    bool queued = FCU_DRIVER(call, MemcpyDtoHAsync, bounce, fcu_buffer_address(buffer), buffer->bytes, stream->native);
    fcu_job_finish(job);
    if (!queued || !fcu_await_or_sign(call, stream, job->number, sign, &job->deadline)) {
        stream->is_overdue = true;
        return false;
    }
    memcpy(target, sign && sign->has_appeared ? arrival.copy : bounce, buffer->bytes);
    return true;
}

static bool download(fcu_job *job, const fcu_buffer *buffer, void *target)
{
    if (!fcu_job_place_outside_capture(job) || !fcu_enter(job->call))
        return false;
    if (buffer->bytes <= LARGEST_BOUNCED_DOWNLOAD && !(buffer->flags & FCU_BUFFER_PINNED)) {
        if (!download_small(job, buffer, target))
            return false;
    } else {
        if (!copy_now(job, buffer, target, false))
            return false;
        fcu_job_finish(job);
    }
    return fcu_catch_up(job->call, job->stream->context);
}

static bool take(fcu_job *job, uint64_t handle, uint64_t offset, uint64_t bytes, bool writes, fcu_buffer *buffer)
{
    return fcu_at_most(job->call, bytes, UINT64_MAX - 1, "bytes") &&
           fcu_job_take(job, handle, "buffer", offset, bytes, writes, buffer) && bytes;
}

bool fcu_do_BufferUpload(fcu_call *call, uint64_t buffer, uint64_t offset, const void *src, uint64_t bytes,
                         uint64_t stream, uint64_t timeout_ns)
{
    fcu_job job;
    fcu_buffer target;
    if (!fcu_has_memory(call, src, bytes, "src") ||
        !fcu_job_open(call, &job, stream, FCU_TOUCHES_PER_BUFFER + 1, timeout_ns))
        return false;
    (void)(take(&job, buffer, offset, bytes, true, &target) && upload(&job, &target, src));
    return fcu_job_close(&job);
}

bool fcu_do_BufferDownload(fcu_call *call, void *dst, uint64_t buffer, uint64_t offset, uint64_t bytes, uint64_t stream,
                           uint64_t timeout_ns)
{
    fcu_job job;
    fcu_buffer source;
    if (!fcu_has_memory(call, dst, bytes, "dst") ||
        !fcu_job_open(call, &job, stream, FCU_TOUCHES_PER_BUFFER + 1, timeout_ns))
        return false;
    (void)(take(&job, buffer, offset, bytes, false, &source) && download(&job, &source, dst));
    return fcu_job_close(&job);
}
