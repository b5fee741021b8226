/* Uploading and launching executable graphs. A launch counts as all that the graph does to buffers. */
#include "graph/calls.gen.h"

#include "buffer/job.h"
#include "debug/launches.h"
#include "graph/exec.h"
#include "stream/registry.h"

/* Another library's may have any of the nodes that crash an upload, and needs one only for a launch from the device. */
static bool skips_upload(fcu_object *exec)
{
    const fcu_exec_state *state = fcu_exec_state_of(exec);
    cuuint64_t flags = 0;
    if (state)
        return state->skips_upload;
    (void)FCU_TRY(GraphExecGetFlags, exec->native, &flags);
    return !(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
}

bool fcu_do_GraphUpload(fcu_call *call, fcu_object *exec, CUstream stream)
{
    return fcu_exec_pin_uses(call, exec) &&
           (skips_upload(exec) || (fcu_exec_need_addresses(call, exec) &&
                                   fcu_check(call, fcu_exec_queue(call, exec, fcu_driver.GraphUpload, stream))));
}

static bool queue_graph(fcu_call *call, fcu_object *exec, CUstream stream)
{
    uint64_t handle = exec->handle;
    fcu_exec_state *state = fcu_exec_state_of(exec);
    bool is_first = state && state->is_unlaunched;
    if (!FCU_NEED(call, GraphLaunch) || (is_first && !fcu_exec_ready_memory(call, state, stream)) ||
        (FCU_UNLIKELY(fcu_under.each_launch) &&
         !fcu_watch_launch(call, fcu_exec_title(exec), NULL, NULL, stream, NULL)))
        return false;
    /* The first title is worked out while the device runs. */
    CUresult status = fcu_exec_queue(call, exec, fcu_driver.GraphLaunch, stream);
    bool queued =
        fcu_journal_launch(call, status, FCU_JOURNAL_NAMED, fcu_exec_title(exec), stream, &handle, sizeof handle);
    if (queued && is_first)
        fcu_exec_note_launch(state);
    return queued;
}

/* Each block is a touch for each range in its summary. */
static size_t count_touches(const fcu_footprint *footprint)
{
    size_t count = 0;
    for (size_t i = 0; footprint && i < footprint->count; i++)
        for (const fcu_shadow *each = footprint->items[i].recording->shadows; each; each = each->next_of_recording)
            count += each->summary.count;
    return count;
}

/* Whether the block only stands for a module that kernels came from. The nodes' own records tell if they still do. */
static bool is_only_code(fcu_shadow *shadow)
{
    const fcu_block *block = shadow->block;
    return block->guard != block->heap->context->handle && shadow->summary.count == 1 &&
           fcu_accesses(&shadow->summary)->span.kind == FCU_UNORDERED;
}

static bool touch_block(fcu_job *job, fcu_shadow *shadow)
{
    if (!fcu_block_pin(job->call, shadow->block))
        return !job->call->status &&
               (is_only_code(shadow) ||
                fcu_fail(job->call, FCU_ERROR_INVALID_HANDLE,
                         "the graph uses a buffer whose context or module has been destroyed. Capture it again."));
    for (uint32_t i = 0; i < shadow->summary.count; i++)
        fcu_job_touch(job, shadow->block, fcu_accesses(&shadow->summary)[i].span);
    return true;
}

static bool touch_all(fcu_job *job, const fcu_footprint *footprint)
{
    job->touches = fcu_scratch(job->call, count_touches(footprint), sizeof *job->touches);
    for (size_t i = 0; job->touches && footprint && i < footprint->count; i++)
        for (fcu_shadow *each = footprint->items[i].recording->shadows; each; each = each->next_of_recording)
            if (!touch_block(job, each))
                return false;
    return job->touches != NULL;
}

static bool need_no_capture(const fcu_job *job)
{
    return !job->recording ||
           fcu_fail(job->call, FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                    "the launch would be part of a capture, by its stream or because it needs what that writes, and "
                    "a graph's launch cannot be captured. Capture the graph's work itself. The capture is unharmed.");
}

static void tell_blocks(fcu_job *job)
{
    fcu_job_finish(job);
    for (const fcu_touch *touch = job->touches; touch < job->touches + job->count; touch++)
        if (FCU_UNLIKELY(touch->block->after_launch) &&
            !touch->block->after_launch(job->call, touch->block, job->stream))
            return;
}

static bool launch_in_order(fcu_job *job, fcu_object *exec)
{
    fcu_call *call = job->call;
    fcu_job_lock(job, NULL);
    if (touch_all(job, (const fcu_footprint *)fcu_original(exec)->companion) && fcu_job_place(job) &&
        need_no_capture(job)) {
        fcu_stream_bring_into_play(job->stream);
        if (fcu_job_begin(job) && queue_graph(call, exec, job->stream->native))
            tell_blocks(job);
    }
    return fcu_job_close(job);
}

static bool use_exec(fcu_call *call, uint64_t handle, fcu_object **exec)
{
    return fcu_use(call, handle, FCU_HANDLE_GRAPH_EXEC, "exec", exec) && fcu_guard_graph_exec(call, *exec) &&
           fcu_enter(call) && fcu_exec_pin_uses(call, *exec) && fcu_exec_need_addresses(call, *exec) &&
           fcu_exec_need_stack(call, fcu_exec_state_of(*exec));
}

bool fcu_do_GraphSubmit(fcu_call *call, uint64_t exec, uint64_t stream, uint64_t timeout_ns)
{
    fcu_job job;
    fcu_object *object = NULL;
    return fcu_job_name_stream(call, &job, stream, timeout_ns) && use_exec(call, exec, &object) &&
           launch_in_order(&job, object);
}

bool fcu_do_GraphLaunch(fcu_call *call, uint64_t exec, uint64_t stream)
{
    fcu_job job;
    fcu_object *object = NULL;
    if (!fcu_job_name_stream(call, &job, stream ? stream : FCU_STREAM_LEGACY, UINT64_MAX) ||
        !use_exec(call, exec, &object))
        return false;
    if (fcu_original(object)->companion)
        return launch_in_order(&job, object);
    CUstream native = stream <= FCU_LAST_SPECIAL_STREAM ? FCU_AS_NATIVE(stream) : fcu_kept_object(stream)->native;
    return queue_graph(call, object, native);
}
