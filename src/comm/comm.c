#include "comm/comm.h"

#include "comm/calls.gen.h"
#include "driver/journal.h"
#include "handles/spoilage.h"
#include "os/memory.h"
#include "os/process.h"
#include "stream/registry.h"

#include <stdio.h>

void fcu_comm_release(fcu_comm *comm)
{
    if (--comm->references)
        return;
    fcu_free(comm->known);
    fcu_free(comm);
}

/* If it has been destroyed already, the failure is only told once. */
static void spoil_results(fcu_comm *comm)
{
    fcu_spoil(comm->reason);
    comm->has_spoiled = fcu_is_live(comm->handle);
    if (!comm->has_spoiled)
        fcu_stop_spoiling();
}

void fcu_comm_fail(fcu_comm *comm, const char *format, ...)
{
    fcu_lock(&fcu_order_lock);
    if (!comm->has_failed) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(comm->reason, sizeof comm->reason, format, arguments);
        va_end(arguments);
        if (!comm->is_abandoned && !fcu_comm_is_idle(comm))
            spoil_results(comm);
        comm->has_failed = true;
    }
    fcu_unlock(&fcu_order_lock);
}

void fcu_comm_fail_in_nccl(fcu_comm *comm, int result)
{
    char reason[FCU_COMM_REASON_BYTES];
    fcu_comm_fail(comm, "%s", fcu_nccl_reason(reason, result));
}

static bool has_lost_context(const fcu_comm *comm)
{
    return comm->streams->closed || fcu_context_was_reset(comm->streams);
}

bool fcu_comm_notice_reset(fcu_comm *comm)
{
    fcu_lock(&fcu_order_lock);
    bool is_lost = comm->streams && has_lost_context(comm);
    fcu_unlock(&fcu_order_lock);
    if (is_lost)
        fcu_comm_fail(comm, FCU_COMM_RESET_REASON);
    return is_lost;
}

void fcu_comm_stop_spoiling(fcu_comm *comm)
{
    fcu_lock(&fcu_order_lock);
    if (comm->has_spoiled)
        fcu_stop_spoiling();
    if (comm->has_spoiled && comm->is_abandoned)
        fcu_note_spoilage_told();
    comm->has_spoiled = false;
    fcu_unlock(&fcu_order_lock);
}

bool fcu_comm_refuse(fcu_call *call, const fcu_comm *comm)
{
    fcu_note_spoilage_told();
    fcu_fail(call, FCU_ERROR_COMM_FAILED, "%s", comm->reason);
    return fcu_explain(call, "The communicator can only be destroyed now.");
}

bool fcu_comm_await_turn(fcu_call *call, fcu_comm *comm, fcu_deadline *deadline)
{
    do {
        if (comm->has_failed)
            return fcu_comm_refuse(call, comm);
        if (!fcu_pause(call, deadline))
            return false;
    } while (!fcu_comm_try_turn(comm));
    return true;
}

int fcu_comm_settle(fcu_comm *comm, int result)
{
    /* Only the keeper sets a failure and then aborts, and it leaves time to notice. */
    while (result == FCU_NCCL_IN_PROGRESS && !comm->has_failed) {
        fcu_yield();
        (void)fcu_nccl.CommGetAsyncError(comm->native, &result);
    }
    return result;
}

/* So many events would crowd the journal, which learns only of the newest one's end. */
static bool mark_work(fcu_comm *comm, const fcu_stream *stream)
{
    fcu_event *event = NULL;
    uint64_t position = atomic_load_explicit(&fcu_journal_length, memory_order_relaxed);
    if (fcu_event_borrow(comm->streams, &event) != CUDA_SUCCESS)
        return false;
    if (fcu_unwatched_driver.EventRecord(event->native, stream->native) != CUDA_SUCCESS) {
        fcu_event_give_back(comm->streams, event);
        return false;
    }
    event->next_spare = NULL;
    *(comm->oldest ? &comm->newest->next_spare : &comm->oldest) = event;
    comm->newest = event;
    comm->newest_key = fcu_stream_key(stream->native, comm->streams->native);
    comm->newest_position = position;
    comm->events++;
    return true;
}

static void forget_unmarked(fcu_comm *comm)
{
    if (comm->unmarked.stream)
        fcu_stream_release(comm->unmarked.stream);
    comm->unmarked.stream = NULL;
}

bool fcu_comm_note_work(fcu_comm *comm, fcu_stream *stream, uint64_t number)
{
    bool is_rushed = number && fcu_comm_is_rushed(comm);
    if (FCU_UNLIKELY(comm->has_failed))
        return false;
    if (is_rushed || !mark_work(comm, stream)) {
        forget_unmarked(comm);
        comm->unmarked = (fcu_place){fcu_stream_keep(stream), number ? number : ++stream->issued};
    } else if (comm->unmarked.stream == stream) {
        forget_unmarked(comm);
    }
    return true;
}

/* After a fault of the device, nothing runs any more. */
static void drop_finished_events(fcu_comm *comm)
{
    fcu_errand errand = fcu_errand_begin(comm->streams);
    CUresult status = CUDA_SUCCESS;
    while (comm->oldest && (status = fcu_unwatched_driver.EventQuery(comm->oldest->native)) != CUDA_ERROR_NOT_READY) {
        fcu_event *over = comm->oldest;
        comm->oldest = over->next_spare;
        fcu_event_give_back(comm->streams, over);
        comm->events--;
        comm->progress++;
    }
    if (status == CUDA_SUCCESS)
        fcu_journal_add(FCU_JOURNAL_DONE, comm->newest_key, comm->newest_position, NULL, NULL, 0);
    fcu_errand_end(errand);
    fcu_log_clear();
}

bool fcu_comm_is_idle(fcu_comm *comm)
{
    if ((comm->oldest || comm->unmarked.stream) && has_lost_context(comm)) {
        comm->oldest = NULL;
        forget_unmarked(comm);
    }
    if (comm->oldest)
        drop_finished_events(comm);
    if (!comm->oldest && comm->unmarked.stream && fcu_is_done(comm->unmarked.stream, comm->unmarked.number))
        forget_unmarked(comm);
    return !comm->oldest && !comm->unmarked.stream;
}

bool fcu_do_CommGetInfo(fcu_call *call, uint64_t *ctx, int32_t *rank, int32_t *size, fcu_object *object,
                        uint64_t timeout_ns)
{
    const fcu_comm *comm = object->native;
    fcu_deadline deadline = {timeout_ns, 0};
    while (!comm->size)
        if (comm->has_failed ? !fcu_comm_refuse(call, comm) : !fcu_pause(call, &deadline))
            return false;
    if (ctx)
        *ctx = object->context->handle;
    if (rank)
        *rank = comm->rank;
    if (size)
        *size = comm->size;
    return true;
}

/* Work is also over after a fault of the device, which any query tells. */
static CUresult status_of_work(const fcu_comm *comm)
{
    if (!comm->newest || has_lost_context(comm))
        return CUDA_SUCCESS;
    fcu_errand errand = fcu_errand_begin(comm->streams);
    CUresult status = fcu_query_event(comm->newest->native);
    fcu_errand_end(errand);
    return status == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : status;
}

bool fcu_do_CommWait(fcu_call *call, fcu_object *object, uint64_t timeout_ns)
{
    fcu_comm *comm = object->native;
    fcu_deadline deadline = {timeout_ns, 0};
    (void)fcu_comm_notice_reset(comm);
    do {
        fcu_lock(&fcu_order_lock);
        bool has_failed = comm->has_failed;
        bool is_over = !has_failed && comm->has_joined && !comm->is_taken && fcu_comm_is_idle(comm);
        CUresult status = is_over ? status_of_work(comm) : CUDA_SUCCESS;
        fcu_unlock(&fcu_order_lock);
        if (has_failed || is_over)
            return is_over ? fcu_check(call, status) : fcu_comm_refuse(call, comm);
    } while (fcu_pause(call, &deadline));
    return false;
}

/* The keeper does the rest, when it finds the handle stale. */
static bool end_comm(fcu_call *call, uint64_t handle, bool aborts)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, handle, FCU_HANDLE_COMM, "comm", &object))
        return false;
    fcu_comm *comm = object->native;
    if (aborts)
        comm->is_abandoned = true;
    if (!fcu_in_callback())
        fcu_comm_stop_spoiling(comm);
    return fcu_destroy(call, object);
}

bool fcu_do_CommDestroy(fcu_call *call, uint64_t comm)
{
    return end_comm(call, comm, false);
}

bool fcu_do_CommAbort(fcu_call *call, uint64_t comm)
{
    return end_comm(call, comm, true);
}
