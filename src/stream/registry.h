/* Finding the record of a stream, and which stream is meant by none. All of it needs fcu_order_lock. */
#ifndef FCU_STREAM_REGISTRY_H
#define FCU_STREAM_REGISTRY_H

#include "handles/context.h"
#include "stream/marks.h"

/* Of a pinned context. NULL after recording the failure. */
fcu_streams *fcu_streams_of(fcu_call *call, fcu_object *context);

/* By another library. Users cannot know of flatcu's own streams and memory, so they cannot be blamed for that. */
bool fcu_context_was_reset(const fcu_streams *context);

/* Every context that has them. */
extern fcu_streams *fcu_all_streams;

/* Of a stream that the call has passed to fcu_use_stream, in the call's context. NULL after recording the failure. */
fcu_stream *fcu_stream_of(fcu_call *call, uint64_t handle);

/* Streams that only flatcu knows, such as those of a pool. NULL after recording the failure. */
fcu_stream *fcu_stream_of_our_own(fcu_call *call, fcu_streams *context);

/* The program uses this stream for kernels. With two such, work that could overlap is worth an event. */
static inline void fcu_stream_bring_into_play(fcu_stream *stream)
{
    stream->context->in_play += !stream->is_in_play;
    stream->is_in_play = true;
}

/* The streams on which flatcu has begun a capture that is still open, newest first. */
extern fcu_stream *fcu_first_capturing;

/* The driver's wait for the current context, during which no capture begins. Lets go of the lock meanwhile. */
bool fcu_synchronize_natively(fcu_call *call, fcu_streams *context);

/* False spares the question to the driver. */
static FCU_ALWAYS_INLINE bool fcu_may_be_capturing(const fcu_stream *stream)
{
    return FCU_UNLIKELY(fcu_first_capturing) || FCU_UNLIKELY(stream->is_shared) ||
           FCU_UNLIKELY(stream->was_capturing) ||
           FCU_UNLIKELY(atomic_load_explicit(&stream->is_given_out, memory_order_relaxed));
}

void fcu_note_capture_end(fcu_stream *stream);

/* Where this thread is capturing in that context, or NULL. */
fcu_stream *fcu_own_capture(const fcu_streams *context);

/* What this thread gave to fcuStreamSetCurrent, which may be stale by now. */
extern FCU_HIDDEN _Thread_local uint64_t fcu_current_stream;

/* What work in that context uses if it names no stream: this thread's capture, else its current stream, else 0. */
uint64_t fcu_implied_stream(fcu_call *call, const fcu_object *context);

/* The rest take the lock themselves, if they need it. */

/* These go around a call of the driver's that brings a stream into a capture. The first gives what fcu_stream_of does.
   The second notes a capture that this thread has begun, if `begun` is not 0 but the stream's handle. */
fcu_stream *fcu_before_capture(fcu_call *call, uint64_t handle);
void fcu_after_capture(fcu_stream *stream, uint64_t begun);

/* From here on, other streams can join the capture on this one. */
void fcu_note_captured_event(CUstream native);

/* Another library is given the stream's native pointer. */
void fcu_stream_give_out(fcu_object *object);

/* A handle is about to be forgotten, which is the last moment at which its stream surely exists. */
void fcu_stream_take_leave(fcu_object *object);

/* To walk the handles of the contexts that have streams, from 0 until it gives 0. It takes the lock itself. */
uint64_t fcu_context_after(uint64_t handle);

#endif
