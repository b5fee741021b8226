#include "comm/part.h"

/* The second jobs of a group must not have to wait for room on their streams. */
enum { PACE_MARGIN = 32 };

/* Stands for a communicator in a graph, which so keeps it, and has each launch watched. */
typedef struct {
    fcu_block block;
    fcu_comm *comm;
} comm_in_graph;

static bool watch_graph_launch(fcu_call *call, fcu_block *block, fcu_stream *stream)
{
    fcu_comm *comm = ((comm_in_graph *)block)->comm;
    return fcu_comm_note_work(comm, stream, stream->issued) || fcu_comm_refuse(call, comm);
}

static void leave_graphs(fcu_block *block)
{
    fcu_comm *comm = ((comm_in_graph *)block)->comm;
    comm->graphs--;
    fcu_comm_release(comm);
}

/* With a reference for the caller. NULL after recording the failure. */
static fcu_block *stand_in_for(fcu_job *job, fcu_comm *comm)
{
    if (comm->in_capture && comm->capture_id == job->recording->id)
        return fcu_block_keep(comm->in_capture);
    fcu_heap *heap = fcu_heap_of(job->call, job->call->context);
    fcu_block *block = heap ? fcu_block_make_foreign(job->call, heap, sizeof(comm_in_graph)) : NULL;
    if (block) {
        ((comm_in_graph *)block)->comm = fcu_comm_keep(comm);
        comm->graphs++;
        block->after_launch = watch_graph_launch;
        block->when_freed = leave_graphs;
    }
    return block;
}

bool fcu_comm_begin_job(fcu_job *job, fcu_comm *comm)
{
    if (!fcu_job_place(job) || !fcu_enter(job->call))
        return false;
    fcu_stream *stream = job->stream;
    if (FCU_UNLIKELY(stream->context != comm->streams || stream->context->closed))
        return fcu_fail(job->call, FCU_ERROR_COMM_FAILED, FCU_COMM_RESET_REASON);
    if (FCU_LIKELY(!job->recording)) {
        fcu_stream_bring_into_play(stream);
        return (FCU_LIKELY(stream->issued - stream->paced < FCU_PACE - PACE_MARGIN) ||
                fcu_pace_slowly(job->call, stream, &job->deadline)) &&
               fcu_job_begin(job);
    }
    fcu_block *block = stand_in_for(job, comm);
    if (!block)
        return false;
    fcu_job_touch(job, block, (fcu_span){0, 1, FCU_UNORDERED});
    fcu_block_release(block);
    if (!fcu_job_begin(job))
        return false;
    comm->in_capture = block;
    comm->capture_id = job->recording->id;
    return true;
}

static bool take_operations(fcu_job *job, fcu_part *part)
{
    for (size_t i = 0; i < part->count; i++) {
        if (!fcu_operation_take(job, part->comm, &part->operations[i], &part->steps[i]))
            return part->count > 1 &&
                   fcu_explain(job->call, "That is operation %zu (counting from 0) of rank %d in the group.", i,
                               (int)part->comm->rank);
        part->signature = fcu_step_signature(part->signature, &part->steps[i]);
    }
    return true;
}

static void keep_what_job_used(const fcu_job *job, fcu_part *part)
{
    fcu_call *call = job->call;
    for (; part->touch_count < job->count; part->touch_count++)
        fcu_block_keep(job->touches[part->touch_count].block);
    part->stream = fcu_stream_keep(job->stream);
    part->is_captured = job->recording != NULL;
    uint64_t handle = job->stream->capturing_handle;
    handle = job->recording && handle ? handle : part->named ? part->named : fcu_implied_stream(call, call->context);
    part->stream_handle = handle ? handle : FCU_STREAM_LEGACY;
    /* The call has pinned it. */
    part->held = handle > FCU_LAST_SPECIAL_STREAM ? fcu_kept_object(handle) : NULL;
}

/* Each part has a context of its own, and so a call of its own. */
static bool end_inner_call(fcu_call *outer, fcu_call *inner)
{
    int32_t status = fcu_end(inner);
    outer->status = status ? status : outer->status;
    return !status;
}

bool fcu_part_prepare(fcu_call *call, fcu_part *part, fcu_deadline *deadline)
{
    fcu_call inner;
    if (fcu_begin(&inner, call->name, FCU_BEGIN_DRIVER) && fcu_comm_use(&inner, part->comm->handle, part->named)) {
        fcu_job job = fcu_job_on(&inner, part->named, *deadline);
        fcu_job_lock(&job, part->touches);
        if (take_operations(&job, part) && fcu_comm_begin_job(&job, part->comm)) {
            fcu_job_finish(&job);
            keep_what_job_used(&job, part);
        }
        (void)fcu_job_close(&job);
        fcu_hold(part->held);
        *deadline = job.deadline;
    }
    return end_inner_call(call, &inner);
}

bool fcu_part_conclude(fcu_call *call, const fcu_part *part)
{
    fcu_call inner;
    fcu_job job;
    if (fcu_begin(&inner, call->name, FCU_BEGIN_DRIVER) && fcu_use_context(&inner, part->stream->context->handle) &&
        fcu_job_open(&inner, &job, part->stream_handle, part->touch_count + 1, UINT64_MAX)) {
        for (; job.count < part->touch_count; job.count++) {
            job.touches[job.count] = part->touches[job.count];
            fcu_block_keep(job.touches[job.count].block);
        }
        (void)(fcu_job_place(&job) && fcu_enter(&inner) && fcu_job_begin(&job));
        (void)fcu_job_close(&job);
    }
    return end_inner_call(call, &inner);
}

void fcu_part_let_go_of_stream(fcu_part *part)
{
    if (part->held)
        fcu_let_go(part->held);
    part->held = NULL;
}

void fcu_part_release(fcu_part *part)
{
    fcu_lock(&fcu_order_lock);
    while (part->touch_count)
        fcu_block_release(part->touches[--part->touch_count].block);
    if (part->stream)
        fcu_stream_release(part->stream);
    part->stream = NULL;
    fcu_unlock(&fcu_order_lock);
}
