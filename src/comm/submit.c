#include "comm/submit.h"

#include "comm/part.h"
#include "comm/repeat.h"
#include "comm/report.h"
#include "context/exiting.h"
#include "os/memory.h"

enum { SEEN_PROBES = 8 };

/* The arrays follow it in memory. */
typedef struct fcu_submission {
    _Atomic size_t references;
    _Atomic bool is_done;
    int result; /* NCCL's */
    size_t count, part_count;
    fcu_operation *given;
    fcu_step *steps;
    fcu_part *parts;
} fcu_submission;

/* The slot that has it, or else one to put it in. */
static uint64_t *seen_slot(fcu_comm *comm, uint64_t signature)
{
    uint64_t *slot = NULL;
    for (uint64_t i = 0; i < SEEN_PROBES; i++) {
        slot = &comm->seen[(signature + i) % FCU_COMM_SEEN_SLOTS];
        if (*slot == signature || !*slot)
            break;
    }
    return slot;
}

static bool is_seen(fcu_comm *comm, uint64_t signature)
{
    return *seen_slot(comm, signature) == signature;
}

static void release_submission(fcu_submission *work)
{
    if (--work->references)
        return;
    for (fcu_part *part = work->parts; part < work->parts + work->part_count; part++) {
        fcu_part_release(part);
        fcu_comm_release(part->comm);
    }
    fcu_free(work);
}

void fcu_comm_drop_unclaimed(fcu_comm *comm)
{
    fcu_submission *work = atomic_exchange(&comm->unclaimed, NULL);
    if (work)
        release_submission(work);
}

static bool add_to_parts(fcu_call *call, fcu_submission *work, const fcu_operation *operation)
{
    fcu_part *part = work->parts;
    fcu_object *object = NULL;
    while (part < work->parts + work->part_count && part->comm->handle != operation->comm)
        part++;
    if (part == work->parts + work->part_count) {
        if (!fcu_pin(call, operation->comm, FCU_HANDLE_COMM, "comm", &object))
            return false;
        work->parts[work->part_count++].comm = fcu_comm_keep(object->native);
    }
    if (operation->stream && part->named && operation->stream != part->named)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "the group names two streams for one communicator. Its operations run as one, so name one.");
    part->named = operation->stream ? operation->stream : part->named;
    part->count++;
    return true;
}

/* Sorts the operations into parts. NULL after recording the failure. */
static fcu_submission *plan_submission(fcu_call *call, const fcu_operation *operations, size_t count)
{
    size_t each = 2 * sizeof *operations + sizeof(fcu_step) + sizeof(fcu_part) +
                  (FCU_TOUCHES_PER_OPERATION + 1) * sizeof(fcu_touch);
    fcu_submission *work = fcu_calloc(1, sizeof *work + count * each);
    if (!work) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    work->references = 1;
    work->count = count;
    work->given = memcpy(work + 1, operations, count * sizeof *operations);
    fcu_operation *sorted = work->given + count;
    fcu_step *steps = work->steps = (fcu_step *)(sorted + count);
    work->parts = (fcu_part *)(steps + count);
    fcu_touch *touches = (fcu_touch *)(work->parts + count);
    for (size_t i = 0; i < count; i++) {
        if (!add_to_parts(call, work, &operations[i])) {
            release_submission(work);
            return NULL;
        }
    }
    for (fcu_part *part = work->parts; part < work->parts + work->part_count; part++) {
        part->operations = sorted;
        part->steps = steps;
        part->touches = touches;
        for (size_t i = 0; i < count; i++)
            if (operations[i].comm == part->comm->handle)
                *sorted++ = operations[i];
        steps += part->count;
        touches += part->count * FCU_TOUCHES_PER_OPERATION + 1;
    }
    return work;
}

/* Sends and receives between a rank and itself pair up within the group. */
static bool check_own_messages(fcu_call *call, const fcu_part *part)
{
    int32_t rank = part->comm->rank;
    int64_t unmatched = 0;
    uint64_t bytes = 0;
    for (const fcu_step *step = part->steps; step < part->steps + part->count; step++) {
        if ((step->kind == FCU_SEND || step->kind == FCU_RECV) && step->peer == rank) {
            unmatched += step->kind == FCU_SEND ? 1 : -1;
            bytes += step->send.bytes - step->recv.bytes;
        }
    }
    return (!unmatched && !bytes) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "what rank %d sends to itself, it must receive in the same group, with the same size.", (int)rank);
}

static bool prepare_submission(fcu_call *call, fcu_submission *work, fcu_deadline *deadline)
{
    for (fcu_part *part = work->parts; part < work->parts + work->part_count; part++)
        if (!fcu_part_prepare(call, part, deadline) || !check_own_messages(call, part))
            return false;
    return fcu_check_steps_apart(call, work->steps, work->count);
}

static void let_go_of_parts(fcu_submission *work, size_t turns)
{
    for (size_t i = 0; i < turns; i++) {
        fcu_part_let_go_of_stream(&work->parts[i]);
        fcu_comm_end_turn(work->parts[i].comm);
    }
}

static int queue_parts(const fcu_submission *work)
{
    const fcu_part *end = work->parts + work->part_count;
    int result = fcu_nccl.GroupStart();
    if (result)
        return result;
    for (fcu_part *part = work->parts; part < end; part++) {
        fcu_errand errand = fcu_errand_begin(part->comm->streams);
        part->piece = fcu_comm_before_steps(part->comm, part->stream->native);
        for (size_t i = 0; !result && i < part->count; i++)
            result = fcu_step_queue(&part->steps[i], part->comm, part->stream->native);
        fcu_errand_end(errand);
    }
    int ended = fcu_nccl.GroupEnd();
    result = result ? result : ended;
    for (const fcu_part *part = work->parts; part < end && ended == FCU_NCCL_IN_PROGRESS; part++) {
        int settled = fcu_comm_settle(part->comm, ended);
        result = result && result != FCU_NCCL_IN_PROGRESS ? result : settled;
    }
    return result;
}

static bool breaks_comm(int result)
{
    return result && result != FCU_NCCL_INVALID_ARGUMENT;
}

static void note_part(const fcu_part *part, int result)
{
    bool is_queued = !result && !part->is_captured;
    fcu_errand errand = fcu_errand_begin(part->comm->streams);
    fcu_comm_after_steps(part->comm, part->stream->native, part->piece, part->steps, is_queued ? part->count : 0);
    if (!result)
        *seen_slot(part->comm, part->signature) = part->signature;
    if (is_queued) {
        fcu_lock(&fcu_order_lock);
        (void)fcu_comm_note_work(part->comm, part->stream, 0);
        fcu_unlock(&fcu_order_lock);
    }
    fcu_errand_end(errand);
}

/* Gives the work to NCCL, and ends the turns. */
static void issue_submission(fcu_submission *work)
{
    const fcu_part *end = work->parts + work->part_count;
    /* NCCL replaces the current context, so one is pushed for it even if it is current already. */
    bool pushed = fcu_driver.CtxPushCurrent(work->parts->comm->streams->native) == CUDA_SUCCESS;
    fcu_errand errand = fcu_errand_begin(work->parts->comm->streams);
    for (const fcu_part *part = work->parts; part < end; part++)
        fcu_comm_count_visit(part->comm);
    work->result = queue_parts(work);
    for (const fcu_part *part = work->parts; part < end; part++) {
        fcu_comm_count_visit(part->comm);
        if (breaks_comm(work->result))
            fcu_comm_fail_in_nccl(part->comm, work->result);
        note_part(part, work->result);
    }
    fcu_errand_end(errand);
    if (pushed)
        fcu_pop_context();
    let_go_of_parts(work, work->part_count);
    work->is_done = true;
}

static void *issue_in_background(void *work)
{
    fcu_call call;
    if (fcu_begin(&call, "flatcu's thread for NCCL", FCU_BEGIN_FINALIZER))
        fcu_work_in_background();
    issue_submission(work);
    (void)fcu_end(&call);
    release_submission(work);
    return fcu_end_own_thread();
}

/* Stream 2 is another stream on another thread. */
static bool needs_own_thread(const fcu_submission *work, const fcu_deadline *deadline)
{
    bool may_wait = false;
    for (const fcu_part *part = work->parts; part < work->parts + work->part_count; part++) {
        if (part->stream->thread)
            return false;
        may_wait |= part->comm->size > 1 && !is_seen(part->comm, part->signature);
    }
    return may_wait && deadline->timeout_ns != UINT64_MAX;
}

static bool refuse_failed_parts(fcu_call *call, const fcu_submission *work)
{
    for (const fcu_part *part = work->parts; part < work->parts + work->part_count; part++)
        if (part->comm->has_failed)
            return fcu_comm_refuse(call, part->comm);
    return true;
}

static bool conclude_submission(fcu_call *call, const fcu_submission *work)
{
    /* Even what has failed may be running, and its buffers must outlast it. */
    for (const fcu_part *part = work->parts; part < work->parts + work->part_count; part++)
        if (!fcu_part_conclude(call, part))
            fcu_comm_fail(part->comm, "an operation could not be put in order with other work.");
    return refuse_failed_parts(call, work) && fcu_nccl_check(call, work->result);
}

/* Of the calls that wait for it, one gets it. */
static bool claim_submission(fcu_call *call, fcu_submission *work, fcu_deadline *deadline)
{
    while (!work->is_done)
        if (!refuse_failed_parts(call, work) || !fcu_pause(call, deadline))
            return false;
    size_t claimed = 0;
    fcu_lock(&fcu_order_lock);
    for (const fcu_part *part = work->parts; part < work->parts + work->part_count; part++)
        claimed += atomic_compare_exchange_strong(&part->comm->unclaimed, &(fcu_submission *){work}, NULL);
    fcu_unlock(&fcu_order_lock);
    work->references -= claimed;
    return claimed ? conclude_submission(call, work)
                   : refuse_failed_parts(call, work) && fcu_check(call, CUDA_ERROR_NOT_READY);
}

static bool issue_elsewhere(fcu_call *call, fcu_submission *work, fcu_deadline *deadline)
{
    work->references += 1 + work->part_count;
    for (const fcu_part *part = work->parts; part < work->parts + work->part_count; part++)
        part->comm->unclaimed = work;
    if (!fcu_thread_start(issue_in_background, work)) {
        work->references--;
        issue_submission(work);
    }
    return claim_submission(call, work, deadline);
}

/* What an earlier call has left on one of the communicators, with a reference; or NULL. */
static fcu_submission *find_unclaimed(const fcu_submission *work)
{
    fcu_submission *earlier = NULL;
    fcu_lock(&fcu_order_lock);
    for (const fcu_part *part = work->parts; !earlier && part < work->parts + work->part_count; part++)
        earlier = part->comm->has_failed ? NULL : part->comm->unclaimed;
    if (earlier)
        earlier->references++;
    fcu_unlock(&fcu_order_lock);
    return earlier;
}

static bool resume_submission(fcu_call *call, const fcu_submission *work, fcu_submission *earlier,
                              fcu_deadline *deadline)
{
    bool is_same =
        earlier->count == work->count && !memcmp(earlier->given, work->given, work->count * sizeof *work->given);
    bool resumed = is_same
                       ? claim_submission(call, earlier, deadline)
                       : fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                                  "an earlier operation was interrupted while NCCL had it, and the other ranks count "
                                  "on it. Repeat that call with the same arguments, or abort the communicator.");
    release_submission(earlier);
    return resumed;
}

/* All or none: to wait for one while it has another could deadlock with a group that lists them the other way round. */
static bool take_turns(fcu_call *call, fcu_submission *work, fcu_deadline *deadline)
{
    for (size_t turns = 0; turns < work->part_count;) {
        fcu_comm *comm = work->parts[turns].comm;
        if (!comm->has_failed && fcu_comm_try_turn(comm)) {
            turns++;
            continue;
        }
        let_go_of_parts(work, turns);
        turns = 0;
        if (!fcu_comm_take_turn(call, comm, deadline))
            return false;
        fcu_comm_end_turn(comm);
    }
    return true;
}

static bool run_submission(fcu_call *call, fcu_submission *work, fcu_deadline *deadline)
{
    fcu_submission *earlier = find_unclaimed(work);
    if (earlier)
        return resume_submission(call, work, earlier, deadline);
    if (!take_turns(call, work, deadline))
        return false;
    earlier = find_unclaimed(work);
    if (earlier || !prepare_submission(call, work, deadline)) {
        let_go_of_parts(work, work->part_count);
        return earlier && resume_submission(call, work, earlier, deadline);
    }
    if (needs_own_thread(work, deadline))
        return issue_elsewhere(call, work, deadline);
    issue_submission(work);
    return conclude_submission(call, work);
}

static bool submit_in_two_jobs(fcu_call *call, const fcu_operation *operations, size_t count, fcu_deadline *deadline)
{
    fcu_submission *work = plan_submission(call, operations, count);
    bool submitted = work && run_submission(call, work, deadline);
    if (work)
        release_submission(work);
    return submitted;
}

bool fcu_comm_submit_group(fcu_call *call, const fcu_operation *operations, size_t count, uint64_t timeout_ns)
{
    return !count || submit_in_two_jobs(call, operations, count, &(fcu_deadline){timeout_ns, 0});
}

/* False, with nothing done, if NCCL may have to connect first. Otherwise `result` gets NCCL's, if it was called. */
static FCU_NOINLINE bool submit_in_one_job(fcu_call *call, fcu_comm *comm, const fcu_operation *operation,
                                           fcu_deadline *deadline, int *result)
{
    fcu_touch touches[FCU_TOUCHES_PER_OPERATION + 1];
    fcu_step step;
    fcu_job job = fcu_job_on(call, operation->stream, *deadline);
    fcu_job_lock(&job, touches);
    bool is_connected = fcu_operation_take(&job, comm, operation, &step) && !comm->unclaimed &&
                        is_seen(comm, fcu_step_signature(0, &step));
    if (is_connected && fcu_comm_begin_job(&job, comm)) {
        *result = fcu_step_queue_alone(&step, comm, job.stream->native, job.recording);
        fcu_job_finish(&job);
        if (!*result && !job.recording) {
            fcu_remember_operation(comm, operation, &step);
            (void)(fcu_comm_note_work(comm, job.stream, job.number) || fcu_comm_refuse(call, comm));
        }
    }
    bool is_sound = fcu_job_close(&job);
    call->holds_others_up = false;
    *deadline = job.deadline;
    return is_connected || !is_sound;
}

bool fcu_comm_end_turn_in_failure(fcu_call *call, fcu_comm *comm, int result)
{
    if (breaks_comm(result))
        fcu_comm_fail_in_nccl(comm, result);
    fcu_comm_end_turn(comm);
    return breaks_comm(result) ? fcu_comm_refuse(call, comm) : fcu_nccl_check(call, result);
}

bool fcu_comm_submit(fcu_call *call, const fcu_operation *operation, uint64_t timeout_ns)
{
    fcu_deadline deadline = {timeout_ns, 0};
    int result = 0;
    fcu_comm *comm = fcu_comm_use(call, operation->comm, operation->stream);
    if (!comm)
        return false;
    if (FCU_UNLIKELY(operation->kind == FCU_ALL_TO_ALL || comm->unclaimed))
        return submit_in_two_jobs(call, operation, 1, &deadline);
    if (!fcu_enter(call) || !fcu_comm_take_turn(call, comm, &deadline))
        return false;
    bool is_settled = fcu_repeat_operation(call, comm, operation, &result) ||
                      submit_in_one_job(call, comm, operation, &deadline, &result);
    if (FCU_UNLIKELY(result))
        return fcu_comm_end_turn_in_failure(call, comm, result);
    fcu_comm_end_turn(comm);
    return FCU_LIKELY(is_settled) ? !call->status : submit_in_two_jobs(call, operation, 1, &deadline);
}
