/* Waiting for a place in a stream's order of work, on the device or on the host. An event is recorded only when
   someone is about to wait, or soon could not ask. All of it needs fcu_order_lock. */
#ifndef FCU_STREAM_MARKS_H
#define FCU_STREAM_MARKS_H

#include "stream/poll.h"
#include "stream/record.h"

/* Whether the driver would take work on it for part of a capture, or refuse it because of one. */
bool fcu_stream_is_capturing(fcu_stream *stream);

/* The driver's own answer, which needs no lock. `id` may be NULL. */
bool fcu_ask_capture(fcu_call *call, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph);

/* Has an event stand for all its numbered work. If the driver will not record one, this waits for the work instead. */
void fcu_stream_mark(fcu_stream *stream);

/* For the next work of a shared stream: takes the mark for it, or gives NULL after recording the failure. Pass the
   result to the second, which needs no lock, once the work is queued. */
CUevent fcu_stream_promise_mark(fcu_call *call, fcu_stream *stream, uint64_t number);
void fcu_stream_keep_promise(const fcu_stream *stream, CUevent event);

/* Waits until no call is queueing work on it, and lets go of the lock meanwhile. */
bool fcu_await_queueing(fcu_call *call, const fcu_stream *stream, fcu_deadline *deadline);

/* As fcu_stream_mark, and for the bare work too, before a capture or a destruction puts the stream out of reach. */
void fcu_stream_seal(fcu_stream *stream);

/* A number for all that the stream has now. */
uint64_t fcu_stream_present(fcu_stream *stream);

static inline bool fcu_is_known_done(const fcu_stream *stream, uint64_t number)
{
    return number <= stream->completed || stream->context->closed;
}

void fcu_stream_complete(fcu_stream *stream, uint64_t number);

/* Whether flatcu may give it work of its own, in a call that is in this context but has not named it. */
bool fcu_stream_is_at_hand(fcu_stream *stream, const fcu_streams *context);

/* Asks the driver, and does not wait. After a fault of the device, all work is done. */
bool fcu_is_done(fcu_stream *stream, uint64_t number);

/* Another library's capture may hide the stream's earlier work from every question. The second then waits for it. */
bool fcu_is_hidden(fcu_stream *stream, uint64_t number);
void fcu_pass_if_hidden(fcu_stream *stream, uint64_t number);

/* Whether the later work of `waiter` is known to come after that place. */
bool fcu_is_known_after(const fcu_stream *waiter, const fcu_stream *stream, uint64_t number);

/* Makes it so. The context of `waiter` must be current. */
bool fcu_order_after(fcu_call *call, fcu_stream *waiter, fcu_stream *stream, uint64_t number);

/* An effect of the awaited work that the host can see before it hears of that work's end, and that is all it needs.
   Earlier kernels are over by then, but what earlier copies wrote may still be on the bus. */
typedef struct fcu_sign {
    bool (*appears)(struct fcu_sign *sign); /* sets has_appeared, and gives it */
    bool has_appeared;
} fcu_sign;

/* Waits on the host, and lets go of the lock meanwhile. The caller must have a reference to the stream. */
bool fcu_await_or_sign(fcu_call *call, fcu_stream *stream, uint64_t number, fcu_sign *sign, fcu_deadline *deadline);

void fcu_confirm_signs_slowly(fcu_streams *context);

/* A program that has seen the result of some work must not then hear that it is not ready. So before a question about
   a context or a stream, this lets the driver catch up, which takes microseconds. It may let go of the lock. */
static inline void fcu_confirm_signs(fcu_streams *context)
{
    if (fcu_streams_with_signs)
        fcu_confirm_signs_slowly(context);
}

static inline bool fcu_await(fcu_call *call, fcu_stream *stream, uint64_t number, fcu_deadline *deadline)
{
    return fcu_await_or_sign(call, stream, number, NULL, deadline);
}

/* Marks a place now, if the stream is one that another library can capture or hide. The janitor would do that at any
   moment, and a capture that began between its question and its record would break. */
void fcu_mark_for_janitor(fcu_stream *stream, uint64_t number);

/* The driver gives freed pool memory to no one else until one of its own waits has covered the free, and a query does
   not count. The first notes a free that has just been queued. The second shows the driver those that have happened,
   and says whether that was all. */
void fcu_note_free(fcu_stream *stream, uint64_t bytes);
bool fcu_show_frees(fcu_streams *context);

/* As fcu_is_done, and shows the driver too. The context must not be closed. */
bool fcu_show_done(fcu_stream *stream, uint64_t number);

typedef struct {
    fcu_stream *stream;
    uint64_t number;
} fcu_place;

/* For each in turn. It releases their streams, even if it fails. */
bool fcu_await_places(fcu_call *call, const fcu_place *places, size_t count, fcu_deadline *deadline);

/* A launch into a full queue blocks where no signal reaches it. This waits first, so that the queue never fills. */
enum { FCU_PACE = 448 };
bool fcu_pace_slowly(fcu_call *call, fcu_stream *stream, fcu_deadline *deadline);

static inline bool fcu_pace(fcu_call *call, fcu_stream *stream, fcu_deadline *deadline)
{
    return FCU_LIKELY(stream->issued - stream->paced < FCU_PACE) || fcu_pace_slowly(call, stream, deadline);
}

#endif
