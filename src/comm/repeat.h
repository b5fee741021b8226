/* The short way for an operation that a loop repeats: it has been checked, and nothing on another stream conflicts with
   it, so it needs no wait and no job. All of this needs the communicator's turn. */
#ifndef FCU_COMM_REPEAT_H
#define FCU_COMM_REPEAT_H

#include "comm/report.h"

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

static FCU_ALWAYS_INLINE bool fcu_find_known_use(const fcu_known_use *known, const fcu_stream *stream, fcu_access **use)
{
    fcu_block *block = known->block;
    return known->slot->live == known->handle && block->address == known->block_address && !block->has_writer &&
           !block->readers && !block->born_in && fcu_history_find_repeat(&block->history, known->span, stream, use) &&
           *use;
}

/* Needs fcu_order_lock. Gives it the next number of its stream, or NULL if it needs a job. */
static FCU_ALWAYS_INLINE fcu_stream *fcu_place_known_operation(fcu_call *call, const fcu_comm *comm,
                                                               const fcu_known_operation *known)
{
    fcu_access *uses[2];
    size_t count = known->use_count;
    fcu_stream *stream = fcu_ready_stream(call, known->operation.stream);
    if (FCU_UNLIKELY(!stream || stream->context != comm->streams))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (FCU_UNLIKELY(!fcu_find_known_use(&known->uses[i], stream, &uses[i])))
            return NULL;
    if (fcu_has_company(stream))
        fcu_mark_if_distinct(stream, fcu_digest_uses(uses, uses + count));
    uint64_t number = ++stream->issued;
    for (size_t i = 0; i < count; i++) {
        uses[i]->number = number;
        uses[i]->is_unseen = false;
    }
    atomic_store_explicit(&stream->is_queueing, true, memory_order_relaxed);
    return stream;
}

/* False, with nothing done, if it is any other operation. Otherwise `result` gets NCCL's. */
static FCU_ALWAYS_INLINE bool fcu_repeat_operation(fcu_call *call, fcu_comm *comm, const fcu_operation *operation,
                                                   int *result)
{
    const fcu_known_operation *known = comm->known ? fcu_place_of_operation(comm, operation) : NULL;
    if (FCU_UNLIKELY(!known || comm->unclaimed || memcmp(&known->operation, operation, sizeof *operation) != 0))
        return false;
    fcu_lock(&fcu_order_lock);
    fcu_stream *stream = fcu_place_known_operation(call, comm, known);
    uint64_t number = stream ? stream->issued : 0;
    /* With no event to record, it can be noted beforehand, which spares taking the lock again. */
    bool is_noted = stream && fcu_comm_note_rushed_work(comm, stream, number);
    fcu_unlock(&fcu_order_lock);
    if (FCU_UNLIKELY(!stream))
        return false;

    *result = fcu_step_queue_alone(&known->step, comm, stream->native, false);
    atomic_store_explicit(&stream->is_queueing, false, memory_order_release);
    if (!is_noted && !*result) {
        fcu_lock(&fcu_order_lock);
        is_noted = fcu_comm_note_work(comm, stream, number);
        fcu_unlock(&fcu_order_lock);
        if (!is_noted)
            fcu_comm_refuse(call, comm);
    }
    return true;
}

#endif
