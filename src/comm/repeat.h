/* The short way for an operation that a loop repeats: it has been checked, and nothing on another stream conflicts with
   it, so it needs no wait and no job. All of this needs the communicator's turn. */
#ifndef FCU_COMM_REPEAT_H
#define FCU_COMM_REPEAT_H

#include "comm/report.h"
#include "os/lending.h"

enum { FCU_REMEMBERED_OPERATIONS = 32 };

typedef struct {
    const fcu_object *slot;
    uint64_t handle;
    fcu_block *block;       /* lasts only while the handle is live */
    uint64_t block_address; /* which sharing the buffer changes */
    fcu_span span;
} fcu_known_use;

typedef struct fcu_known_operation {
    fcu_operation operation;
    fcu_step step; /* on bare addresses */
    size_t use_count;

    /* Found in this era. */
    uint64_t era, digest;
    uint64_t named; /* the handle that the call or its thread gave for the stream */
    bool suits_shortcut;
    fcu_stream *stream;
    fcu_access *accesses[2];

    fcu_known_use uses[2];
} fcu_known_operation;

/* After a job has queued it, with fcu_order_lock. */
void fcu_remember_operation(fcu_comm *comm, const fcu_operation *operation, const fcu_step *step);

static inline fcu_known_operation *fcu_place_of_operation(const fcu_comm *comm, const fcu_operation *operation)
{
    /* Addresses differ only in their middle bits, and handles in their low ones. */
    uint64_t mixed = (operation->send + 3 * operation->recv + operation->kind) * UINT64_C(0x9e3779b97f4a7c15);
    return &comm->known[mixed / (UINT64_MAX / FCU_REMEMBERED_OPERATIONS + 1)];
}

/* Borrows fcu_order_lock if it can, and says so; else takes it. */
static FCU_ALWAYS_INLINE bool fcu_lock_for_repeat(void)
{
    if (FCU_LIKELY(fcu_seems_lent(&fcu_order_lock) && !fcu_work_queued && fcu_borrow(&fcu_order_lock)))
        return true;
    fcu_lock(&fcu_order_lock);
    fcu_note_repeat();
    return false;
}

/* Its entry, or NULL. */
static FCU_ALWAYS_INLINE fcu_known_operation *fcu_recall_operation(const fcu_comm *comm, const fcu_operation *operation)
{
    fcu_known_operation *known = comm->known ? fcu_place_of_operation(comm, operation) : NULL;
    return FCU_LIKELY(known && !comm->unclaimed && memcmp(&known->operation, operation, sizeof *operation) == 0) ? known
                                                                                                                 : NULL;
}

/* For one of this era, whose stream is ready. It lets go of fcu_order_lock, and gives NCCL's result. */
static FCU_ALWAYS_INLINE int fcu_issue_known_operation(fcu_comm *comm, const fcu_known_operation *known,
                                                       bool is_borrowed)
{
    fcu_stream *stream = known->stream;
    if (fcu_has_company(stream))
        fcu_mark_if_distinct(stream, known->digest);
    uint64_t number = ++stream->issued;
    for (size_t i = 0; i < known->use_count; i++)
        known->accesses[i]->number = number;
    atomic_store_explicit(&stream->is_queueing, true, memory_order_relaxed);
    /* With no event to record, it can be noted beforehand, which spares taking the lock again. */
    bool is_noted = fcu_comm_note_rushed_work(comm, stream, number);
    fcu_give_back_or_lend(&fcu_order_lock, is_borrowed);

    int result = fcu_step_queue_alone(&known->step, comm, stream->native, false);
    atomic_store_explicit(&stream->is_queueing, false, memory_order_release);
    if (is_noted || result)
        return result;
    is_borrowed = fcu_lock_for_repeat();
    is_noted = fcu_comm_note_work(comm, stream, number);
    fcu_give_back_or_lend(&fcu_order_lock, is_borrowed);
    /* It has failed meanwhile, and keeps that reason. */
    return is_noted ? 0 : FCU_NCCL_INTERNAL_ERROR;
}

/* False, with nothing done, if it is any other operation. Otherwise `result` gets NCCL's. */
bool fcu_repeat_operation(fcu_call *call, fcu_comm *comm, const fcu_operation *operation, int *result);

#endif
