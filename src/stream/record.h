/* All that flatcu knows of a stream. Work that uses buffers is numbered as it is queued, so a place in the order of
   work is a record and a number. fcu_order_lock guards all of this. */
#ifndef FCU_STREAM_RECORD_H
#define FCU_STREAM_RECORD_H

#include "handles/call.h"

/* It is taken before the table's lock, never in a callback, and never held over a wait for the device. */
extern fcu_mutex fcu_order_lock;

typedef struct fcu_stream fcu_stream;

typedef struct fcu_event {
    CUevent native;
    bool is_watched; /* a token waits for it */
    struct fcu_event *next_spare;
    struct fcu_event *next;
} fcu_event;

/* A context's companion. */
typedef struct fcu_streams {
    fcu_companion companion;
    CUcontext native;
    uint64_t handle;
    unsigned long long id; /* the driver's, or 0 before 12.0 */
    size_t references;
    bool closed;               /* the context is gone, with all its work */
    bool was_forgotten;        /* so it is closed only to flatcu, and its work goes on */
    bool has_watched_frees;    /* see memory/watched_frees.h */
    bool has_run_first_kernel; /* for compute-sanitizer */
    uint64_t signs_seen;       /* see marks.h */
    fcu_stream *first;
    fcu_stream *legacy;
    fcu_stream *first_freeing;  /* these have a reference each */
    fcu_stream *first_departed; /* so do these, which are gone but may still print */
    size_t in_play;             /* the streams that the program made, or runs kernels on */
    size_t synchronizing;       /* calls that are in the driver's wait for the whole context */
    CUstream quiet;             /* never has work */
    fcu_event *events;          /* all of them */
    fcu_event *spare;
    fcu_companion *heap;
    struct fcu_streams *next;
} fcu_streams;

/* An event that stands for a stream's work up to a number. */
typedef struct {
    fcu_event *event;
    uint64_t number;
    bool wanted; /* the host waits for it, so it must not move on */
} fcu_mark;

/* From its own number `from` on, a stream comes after that number of the stream with this id. */
typedef struct {
    uint64_t id, number, from;
} fcu_remembered_wait;

enum { FCU_MARKS = 8, FCU_REMEMBERED_WAITS = 4 };

struct fcu_stream {
    fcu_companion companion;
    fcu_streams *context;
    CUstream native;
    size_t references;
    uint64_t issued, marked;
    _Atomic uint64_t completed; /* written under the lock, and read by a poll without it */
    uint64_t paced;             /* where the host last waited for the queue to shorten, or `completed` if later */
    uint64_t latest;            /* a digest of the bytes that the latest work touched */
    bool is_gone;               /* only its marks are left */
    bool is_shared;             /* it may end unseen, so each piece of work is marked at once */
    bool is_private;            /* flatcu made it for itself */
    bool is_lane;               /* its part in one capture, where nothing ever completes */
    bool is_in_play;
    bool has_open_use; /* work through a bare address may follow */
    bool was_capturing;
    _Atomic bool is_queueing;  /* a call has its number, and is giving the driver its work with no lock */
    bool is_overdue;           /* a download timed out on it, and nothing has been seen to end since */
    _Atomic bool is_given_out; /* another library has its pointer, and may capture it */
    uint64_t evident;          /* the latest work whose sign is still to be confirmed, or 0 */
    uint64_t sign_number;      /* that sign's, among its context's */
    uint64_t before_lull;      /* the work that a lull must follow */
    uint64_t id;
    uint64_t thread; /* whose stream 2 it is, or 0 */
    size_t joining;  /* calls that are bringing it into a capture */
    size_t handles;
    uint64_t handle; /* if flatcu made it for the program */
    fcu_mark marks[FCU_MARKS];
    fcu_remembered_wait waited[FCU_REMEMBERED_WAITS];

    /* A capture that flatcu began on it. */
    uint64_t capturing_thread;
    uint64_t capturing_handle;
    fcu_stream *next_capturing;
    bool may_branch; /* an event has been recorded in it */

    fcu_stream *lane;    /* its part in the latest capture in which it used buffers, with a reference */
    uint64_t capture_id; /* of a lane: the driver's */

    /* Pool memory that was freed on it, and that the driver has not yet seen to be free. */
    uint64_t freed_bytes, freed_at;
    uint64_t showing; /* the free that is next to be shown to the driver, or 0 */
    fcu_stream *next_freeing;

    fcu_stream *next_departed;
    fcu_stream *next, *previous;
};

/* In place of a number: whatever the stream has when someone first waits for it. */
#define FCU_STILL_OPEN UINT64_MAX

/* Never 0, and unlike a thread's address, never that of a later thread. */
uint64_t fcu_thread_number(void);

/* With one reference, and in no list. NULL after recording the failure. */
fcu_stream *fcu_stream_new(fcu_call *call, fcu_streams *context, CUstream native);
void fcu_stream_free(fcu_stream *stream);
void fcu_streams_release(fcu_streams *context);

/* How many have `evident` work. It may be read with no lock. */
extern FCU_HIDDEN _Atomic size_t fcu_streams_with_signs;

static inline void fcu_stream_set_evident(fcu_stream *stream, uint64_t number)
{
    if (number && !stream->evident)
        fcu_streams_with_signs++;
    else if (!number && stream->evident)
        fcu_streams_with_signs--;
    stream->evident = number;
}

static inline fcu_stream *fcu_stream_keep(fcu_stream *stream)
{
    stream->references++;
    return stream;
}

static inline void fcu_stream_release(fcu_stream *stream)
{
    if (!--stream->references)
        fcu_stream_free(stream);
}

/* Between these two, the context is current and nothing that is done can break a capture. */
typedef struct {
    bool pushed, relaxed;
    CUstreamCaptureMode mode;
} fcu_errand;
fcu_errand fcu_errand_begin(const fcu_streams *context);
void fcu_errand_end(fcu_errand errand);

/* An event of the context's own, until it is given back. */
CUresult fcu_event_borrow(fcu_streams *context, fcu_event **event);
void fcu_event_give_back(fcu_streams *context, fcu_event *event);

#endif
