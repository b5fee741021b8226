/* One rank of a communicator. NCCL's own are not safe for threads, so whoever calls NCCL with one has its turn. They
   are of NCCL's blocking kind, because the other kind starts a thread for each operation. So what may wait for
   another rank runs on a thread of flatcu's, and the keeper breaks it off. */
#ifndef FCU_COMM_COMM_H
#define FCU_COMM_COMM_H

#include "comm/footing.h"
#include "comm/library.h"
#include "heap/block.h"

enum { FCU_COMM_SEEN_SLOTS = 512, FCU_COMM_MOST_EVENTS = 1024 };

typedef struct fcu_comm {
    fcu_attachment attachment;
    _Atomic size_t references;
    uint64_t handle, timeout_ns;
    CUdevice device;
    fcu_footing footing;
    fcu_object *context; /* the keeper holds these two for as long as anyone can have a turn */
    fcu_streams *streams;
    _Atomic fcu_nccl_comm native; /* NCCL sets it while it joins, so that it can be aborted */
    _Atomic int32_t rank, size;   /* the size is 0 until it is known, and is set last */

    _Atomic bool is_taken;
    _Atomic bool has_joined;
    _Atomic bool has_failed;   /* set under fcu_order_lock, after the reason */
    _Atomic bool is_abandoned; /* by fcuCommAbort, so the program expects no results */
    _Atomic bool is_closed;    /* NCCL has let go of it, or has been left with it for good */
    _Atomic uint64_t visits;   /* odd while a thread is in NCCL */
    _Atomic size_t graphs;
    _Atomic bool has_dropped_registrations;
    char reason[FCU_COMM_REASON_BYTES];

    /* The turn guards these. */
    uint64_t seen[FCU_COMM_SEEN_SLOTS]; /* the signatures of work for which NCCL has made its connections */
    struct fcu_known_operation *known;
    struct fcu_registration *_Atomic registrations;
    uint64_t capture_id;
    fcu_block *in_capture; /* stands for it in that capture, which keeps the block */

    /* fcu_order_lock guards these. */
    fcu_event *oldest, *newest;           /* behind its unfinished operations */
    uint64_t newest_key, newest_position; /* of that one's stream, in the journal */
    size_t events;
    fcu_place unmarked; /* the latest operation, if there were too many for an event */
    uint64_t progress;
    bool has_spoiled;
    struct fcu_submission *_Atomic unclaimed; /* its call ran out of time, and has yet to be repeated */
} fcu_comm;

static inline fcu_comm *fcu_comm_keep(fcu_comm *comm)
{
    comm->references++;
    return comm;
}

void fcu_comm_release(fcu_comm *comm);

/* The first reason stays. If work is unfinished, every wait fails from now on. These take fcu_order_lock. */
void fcu_comm_fail(fcu_comm *comm, const char *format, ...) FCU_PRINTF(2, 3);
void fcu_comm_fail_in_nccl(fcu_comm *comm, int result);

/* Whether another library has reset its context, and so freed memory that NCCL still counts on. It has then failed. */
bool fcu_comm_notice_reset(fcu_comm *comm);
#define FCU_COMM_RESET_REASON "another library has reset the communicator's context."

/* Waits succeed again, once one call has told of the failure. */
void fcu_comm_stop_spoiling(fcu_comm *comm);

/* Records its failure as the call's. Returns false. */
bool fcu_comm_refuse(fcu_call *call, const fcu_comm *comm) FCU_COLD;

static inline bool fcu_comm_try_turn(fcu_comm *comm)
{
    return !atomic_exchange(&comm->is_taken, true);
}

static inline void fcu_comm_end_turn(fcu_comm *comm)
{
    atomic_store_explicit(&comm->is_taken, false, memory_order_release);
}

bool fcu_comm_await_turn(fcu_call *call, fcu_comm *comm, fcu_deadline *deadline) FCU_COLD;

/* Also waits for it to join, and refuses one that has failed. */
static inline bool fcu_comm_take_turn(fcu_call *call, fcu_comm *comm, fcu_deadline *deadline)
{
    if (FCU_UNLIKELY(!fcu_comm_try_turn(comm)) && !fcu_comm_await_turn(call, comm, deadline))
        return false;
    if (FCU_LIKELY(!comm->has_failed))
        return true;
    fcu_comm_end_turn(comm);
    return fcu_comm_refuse(call, comm);
}

/* Call it before and after NCCL, so that the keeper sees a call that is stuck. */
static inline void fcu_comm_count_visit(fcu_comm *comm)
{
    atomic_store_explicit(&comm->visits, atomic_load_explicit(&comm->visits, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* NCCL_COMM_BLOCKING=0 overrules flatcu, and NCCL's calls then return before they are complete. */
int fcu_comm_settle(fcu_comm *comm, int result);

/* The rest need fcu_order_lock. */

/* A stream's queue holds fewer, so only a rush of small operations has so many. They would feel an event's cost. */
static inline bool fcu_comm_is_rushed(const fcu_comm *comm)
{
    return comm->events >= FCU_COMM_MOST_EVENTS;
}

/* Has the keeper watch what has just been queued. `number` is its place on the stream, or 0 if it has none. The
   stream's context must be current. False if the communicator has failed meanwhile. */
bool fcu_comm_note_work(fcu_comm *comm, fcu_stream *stream, uint64_t number);

/* The same for the next operation of a rush, which may be still to queue. False, with nothing done, for any other. */
static inline bool fcu_comm_note_rushed_work(fcu_comm *comm, const fcu_stream *stream, uint64_t number)
{
    if (!fcu_comm_is_rushed(comm) || comm->unmarked.stream != stream || comm->has_failed)
        return false;
    comm->unmarked.number = number;
    return true;
}

/* Asks the driver, and does not wait. */
bool fcu_comm_is_idle(fcu_comm *comm);

#endif
