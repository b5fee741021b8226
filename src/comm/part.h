/* What a submission does on one communicator. NCCL queues a whole group at once, and may wait long for other ranks as
   it does, so no job can stay open meanwhile. Instead one job makes the stream wait before, and a second one takes the
   work's place in the histories after. */
#ifndef FCU_COMM_PART_H
#define FCU_COMM_PART_H

#include "comm/operation.h"

typedef struct {
    fcu_comm *comm;
    uint64_t named; /* the stream's handle, or 0 */
    const fcu_operation *operations;
    fcu_step *steps;
    size_t count;
    fcu_touch *touches; /* with room for FCU_TOUCHES_PER_OPERATION for each, and one more */

    /* Set by fcu_part_prepare. It keeps the touches' blocks and the stream's record, and holds the stream. */
    size_t touch_count;
    fcu_stream *stream;
    uint64_t stream_handle;
    fcu_object *held;
    bool is_captured;
    uint64_t signature;

    struct fcu_piece *piece; /* in the trace, while NCCL has it */
} fcu_part;

/* Pins the stream and the communicator, in whose context the call then runs. NULL after recording the failure. */
static FCU_ALWAYS_INLINE fcu_comm *fcu_comm_use(fcu_call *call, uint64_t comm, uint64_t stream)
{
    fcu_object *object = NULL;
    CUstream native = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_use(call, comm, FCU_HANDLE_COMM, "comm", &object))
        return NULL;
    if (FCU_LIKELY(call->context->native == object->context->native))
        return object->native;
    fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
             "the stream is of another context than the communicator, which is on device %d.",
             ((const fcu_comm *)object->native)->device);
    return NULL;
}

/* Between fcu_job_lock and fcu_job_close, with the turn, in place of fcu_job_place and fcu_job_begin. */
bool fcu_comm_begin_job(fcu_job *job, fcu_comm *comm);

/* The first job, which checks the operations too. It needs the turn. */
bool fcu_part_prepare(fcu_call *call, fcu_part *part, fcu_deadline *deadline);

/* The second. */
bool fcu_part_conclude(fcu_call *call, const fcu_part *part);

/* These undo what fcu_part_prepare did, if it did. The first needs an open call on this thread. */
void fcu_part_let_go_of_stream(fcu_part *part);
void fcu_part_release(fcu_part *part);

#endif
