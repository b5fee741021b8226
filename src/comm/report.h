/* Operations in the message of a fault, and in the trace. */
#ifndef FCU_COMM_REPORT_H
#define FCU_COMM_REPORT_H

#include "comm/operation.h"
#include "timeline/timeline.h"
#include "trace/file.h"

extern FCU_HIDDEN const char *const fcu_operation_titles[];

void fcu_comm_trace_steps(fcu_piece *piece, const char *title, const fcu_step *steps, size_t count) FCU_COLD;

/* These go around NCCL's calls, in the communicator's context. `count` is 0 if nothing is on its way to the device. */
static inline fcu_piece *fcu_comm_before_steps(const fcu_comm *comm, CUstream stream)
{
    return fcu_tracing() ? fcu_timeline_begin(comm->streams->native, stream) : NULL;
}

static inline void fcu_comm_after_steps(const fcu_comm *comm, CUstream stream, fcu_piece *piece, const fcu_step *steps,
                                        size_t count)
{
    CUcontext context = comm->streams->native;
    const char *title = count == 1 ? fcu_operation_titles[steps->kind] : "NCCL group";
    if (FCU_LIKELY(count))
        fcu_journal_add(FCU_JOURNAL_NAMED, fcu_stream_key(stream, context), (uintptr_t)context, title, &comm->handle,
                        sizeof comm->handle);
    if (FCU_UNLIKELY(piece))
        fcu_comm_trace_steps(piece, title, steps, count);
}

/* Queues a step that is in no group, and gives NCCL's result. */
static FCU_ALWAYS_INLINE int fcu_step_queue_alone(const fcu_step *step, fcu_comm *comm, CUstream stream,
                                                  bool is_captured)
{
    fcu_piece *piece = fcu_comm_before_steps(comm, stream);
    fcu_journal_fetch_ahead();
    fcu_comm_count_visit(comm);
    int result = fcu_step_queue(step, comm, stream);
    result = FCU_UNLIKELY(result) ? fcu_comm_settle(comm, result) : 0;
    fcu_comm_count_visit(comm);
    fcu_comm_after_steps(comm, stream, piece, step, !result && !is_captured);
    return result;
}

#endif
