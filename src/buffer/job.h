/* One piece of work on buffers, put in order with all the rest. Every use has these steps:

       if (!fcu_job_open(...)) return false;
       if (fcu_job_use(...) && fcu_job_place(...) && fcu_job_begin(...)) call the driver;
       return fcu_job_close(...);

   fcu_order_lock is held from the first to the last, except between a begin that succeeds and the close. Placing
   and beginning may let go of it for a while. */
#ifndef FCU_BUFFER_JOB_H
#define FCU_BUFFER_JOB_H

#include "buffer/era.h"
#include "buffer/recording.h"
#include "buffer/view.h"
#include "stream/registry.h"

typedef struct {
    fcu_block *block;
    uint64_t base; /* the block's address when the span was set */
    fcu_span span;
    fcu_shadow *shadow;
} fcu_touch;

typedef struct {
    fcu_call *call;
    fcu_deadline deadline;
    uint64_t named; /* the stream's handle, or 0 */
    fcu_touch *touches;
    size_t count;

    /* Set by fcu_job_place. */
    fcu_stream *stream;
    fcu_recording *recording; /* if the stream is capturing */
    fcu_stream *lane;

    /* May be set before the begin. */
    bool is_unseen;  /* see fcu_access */
    bool stays_open; /* bare work will follow on the stream */
    bool only_waits; /* the stream follows other work, and nothing has to follow it */
    bool is_brief;   /* to wait for it too costs next to nothing, so the work before it needs no event of its own */
    uint32_t steps;  /* how many more calls of the driver's than one it queues */

    /* Set by the begin. */
    uint64_t number; /* its place on the stream */
    fcu_stream *queueing;
    CUevent promise;
    bool is_on_host;
} fcu_job;

/* An event stands for all the work before it. So if another stream might want to wait for this one's latest work but
   not for its next, that needs an event now. It cannot if both touch the same bytes in the same way, as the digest
   tells. */
static FCU_ALWAYS_INLINE bool fcu_has_company(const fcu_stream *stream)
{
    return stream->context->in_play > (size_t)stream->is_in_play;
}

static inline uint64_t fcu_digest_span(uint64_t digest, uint64_t begin, uint64_t end, fcu_use_kind kind)
{
    return digest * UINT64_C(0x9e3779b97f4a7c15) + (begin ^ end << 8 ^ kind);
}

/* The same for work that repeats, from its uses in the histories. */
static inline uint64_t fcu_digest_uses(fcu_access *const *use, fcu_access *const *end)
{
    uint64_t digest = 0;
    for (; use < end; use++)
        digest = fcu_digest_span(digest, (*use)->span.begin, (*use)->span.end, (*use)->span.kind);
    return digest;
}

static inline void fcu_mark_if_distinct(fcu_stream *stream, uint64_t digest)
{
    if (digest != stream->latest)
        fcu_stream_mark(stream);
    stream->latest = digest;
}

/* What can change about a stream that fcu_ready_stream gave, while only work that repeats takes the lock. */
static FCU_ALWAYS_INLINE bool fcu_is_still_ready(fcu_stream *stream)
{
    return !stream->is_queueing && stream->issued - stream->paced < FCU_PACE &&
           (FCU_LIKELY(!fcu_may_be_capturing(stream)) || stream == stream->context->legacy ||
            !fcu_stream_is_capturing(stream));
}

/* For work that repeats, and needs no job: the stream that it names or implies, if that is not capturing, has room, and
   has no call queueing on it. Otherwise NULL. */
static inline fcu_stream *fcu_ready_stream(fcu_call *call, uint64_t handle)
{
    if (FCU_UNLIKELY(fcu_first_capturing))
        return NULL;
    handle = handle ? handle : fcu_implied_stream(call, call->context);
    const fcu_object *object = handle > FCU_LAST_SPECIAL_STREAM ? fcu_kept_object(handle) : NULL;
    const fcu_streams *context = (const fcu_streams *)call->context->companion;
    bool is_legacy = object ? !object->native : handle != FCU_STREAM_PER_THREAD;
    fcu_stream *stream = is_legacy ? (context ? context->legacy : NULL)
                         : object  ? (fcu_stream *)object->companion
                                   : NULL;
    return stream && stream->is_in_play && !stream->is_shared && fcu_is_still_ready(stream) ? stream : NULL;
}

/* Each buffer takes at most this many touches. */
enum { FCU_TOUCHES_PER_BUFFER = 2 };

/* `stream` is the caller's, and must be the call's first handle. On failure there is nothing to close. */
bool fcu_job_open(fcu_call *call, fcu_job *job, uint64_t stream, size_t touches, uint64_t timeout_ns);

/* The same in two steps, between which the call may pin other handles. */
bool fcu_job_name_stream(fcu_call *call, fcu_job *job, uint64_t stream, uint64_t timeout_ns);
void fcu_job_lock(fcu_job *job, fcu_touch *room);

/* In place of the first step, if the call has used the stream already. */
static inline fcu_job fcu_job_on(fcu_call *call, uint64_t stream, fcu_deadline deadline)
{
    return (fcu_job){.call = call, .deadline = deadline, .named = stream};
}

static inline void fcu_job_touch(fcu_job *job, fcu_block *block, fcu_span span)
{
    job->touches[job->count++] = (fcu_touch){fcu_block_keep(block), block->address, span, NULL};
}

/* The job keeps the buffer's block. Take its address only after the begin. */
static inline void fcu_job_use(fcu_job *job, const fcu_buffer *buffer, bool writes)
{
    uint64_t address = fcu_buffer_address(buffer);
    fcu_span span = buffer->is_variable ? FCU_EVERYTHING
                                        : (fcu_span){address, address + buffer->bytes, writes ? FCU_WRITES : FCU_READS};
    if (buffer->flags & FCU_BUFFER_UNORDERED)
        span.kind = FCU_UNORDERED;
    fcu_job_touch(job, buffer->ledger, span);
    /* A loan only needs to know when its work is over. */
    if (buffer->ledger != buffer->block)
        fcu_job_touch(job, buffer->block, (fcu_span){0, 1, FCU_UNORDERED});
}

/* Finds the bytes of a buffer, as fcu_buffer_find does, and uses them. UINT64_MAX is all from the offset on. */
bool fcu_job_take(fcu_job *job, uint64_t handle, const char *what, uint64_t offset, uint64_t bytes, bool writes,
                  fcu_buffer *buffer);

/* Settles the stream. Work on bytes that this thread's capture writes joins that capture, whatever stream it names. */
bool fcu_job_place(fcu_job *job);

/* A new block for the job's stream or capture, with a reference for the caller. NULL after recording the failure. */
fcu_block *fcu_job_make_block(fcu_job *job, fcu_memory_kind kind, uint64_t bytes);

/* Pinned memory that no other work uses. The job keeps it, as one more touch. NULL after recording the failure. */
char *fcu_job_use_bounce(fcu_job *job, uint64_t bytes, bool writes);

/* Has the stream wait for what the work conflicts with, and adds the work to the histories, where it stays even if it
   then fails. Until the finish, no other call gives the stream work or marks it. */
bool fcu_job_begin(fcu_job *job);

/* In place of fcu_job_place, for a host that reads or waits: refuses what only a graph's launch could give. */
bool fcu_job_place_outside_capture(fcu_job *job);

/* Waits on the host for what the work conflicts with, for a stream that was named, and for bare work. */
bool fcu_job_await(fcu_job *job);

/* In place of fcu_job_begin, for work that will be complete at the close. */
bool fcu_job_begin_on_host(fcu_job *job);

/* Ends what has begun, and has the lock again. */
void fcu_job_finish(fcu_job *job);

/* Finishes it if need be. Says whether the call has succeeded. */
bool fcu_job_close(fcu_job *job);

#endif
