#include "comm/keeper.h"

#include "comm/exit.h"
#include "comm/registration.h"
#include "comm/submit.h"
#include "context/exiting.h"
#include "context/primary_context.h"
#include "handles/pin.h"
#include "os/process.h"

#define KEEPER_NAP_NS UINT64_C(10000000)
#define KEEPER_ROUND_NS UINT64_C(100000000)
#define LEAVING_NCCL_NS UINT64_C(200000000)   /* a call that stays longer is stuck there, and only an abort ends it */
#define WORK_AT_EXIT_NS UINT64_C(5000000000)  /* in place of a longer timeout */
#define CLOSING_NCCL_NS UINT64_C(10000000000) /* for NCCL's destruction, which may wait for other ranks */
#define GRAPHS_ENDING_NS UINT64_C(1000000000) /* for graphs that the exit finds on their way out */

static void keeper_nap(uint64_t nanoseconds)
{
    fcu_sleep(nanoseconds);
    if (fcu_comms_are_given_up)
        fcu_park_at_exit();
}

/* How long a counter has stood still. */
typedef struct {
    uint64_t count, since;
} stall_clock;

/* `count` was read after `asked`. So however this thread is delayed, the result is never too long. */
static uint64_t stalled_for(stall_clock *clock, bool is_waiting, uint64_t count, uint64_t asked)
{
    if (is_waiting && clock->count == count && clock->since)
        return asked - clock->since;
    *clock = (stall_clock){count, is_waiting ? fcu_now() : 0};
    return 0;
}

/* The program wants the device back, and so will not wait long. */
static bool is_hurried(const fcu_comm *comm)
{
    return fcu_comms_are_exiting || fcu_primary_reset_is_wanted(comm->device);
}

static bool comm_is_idle_now(fcu_comm *comm)
{
    fcu_lock(&fcu_order_lock);
    bool is_idle = fcu_comm_is_idle(comm);
    fcu_unlock(&fcu_order_lock);
    return is_idle;
}

static void time_out(fcu_comm *comm, uint64_t waited_ns, const char *for_what, const char *causes)
{
    fcu_comm_fail(comm, "rank %d waited %.3g s for %s. %s If they only need longer, raise the communicator's timeout.",
                  (int)comm->rank, (double)waited_ns / 1e9, for_what, causes);
}

static void check_on_comm(fcu_comm *comm, stall_clock *call_clock, stall_clock *work_clock, uint64_t now)
{
    int result = 0;
    if (fcu_comm_notice_reset(comm))
        return;
    if (comm->has_joined && !fcu_nccl.CommGetAsyncError(comm->native, &result) && result &&
        result != FCU_NCCL_IN_PROGRESS) {
        fcu_comm_fail_in_nccl(comm, result);
        return;
    }
    fcu_lock(&fcu_order_lock);
    bool is_idle = fcu_comm_is_idle(comm);
    uint64_t progress = comm->progress;
    fcu_unlock(&fcu_order_lock);

    uint64_t limit = is_hurried(comm) && comm->timeout_ns > WORK_AT_EXIT_NS ? WORK_AT_EXIT_NS : comm->timeout_ns;
    uint64_t visits = comm->visits;
    bool call_is_stuck = stalled_for(call_clock, visits % 2, visits, now) >= limit;
    if (call_is_stuck && !comm->has_joined)
        time_out(comm, limit, "the other ranks to join", "One has not started, has ended, or has another id or size.");
    else if (call_is_stuck)
        time_out(comm, limit, "the other ranks to connect",
                 "One has ended or makes other calls, or one thread drives several ranks without a group.");
    else if (stalled_for(work_clock, !is_idle, progress, now) >= limit)
        time_out(comm, limit, "the other ranks to finish an operation", "One has ended, or makes other calls.");
}

/* NCCL has started its runtime by the time that it gives a communicator's address, long before the ranks have met. */
static void nap_beside_nccl(const fcu_comm *comm)
{
    static _Atomic bool nccl_has_started;
    keeper_nap(KEEPER_NAP_NS);
    if (nccl_has_started || comm->visits % 2 == 0)
        return;
    if (comm->native)
        nccl_has_started = true;
    fcu_comm_close_first_at_exit(false);
}

/* Says whether it has ended in good order. The keeper then has the turn. */
static bool watch_comm(fcu_comm *comm)
{
    stall_clock call_clock = {0};
    stall_clock work_clock = {0};
    for (uint64_t checked = 0; !comm->has_failed; nap_beside_nccl(comm)) {
        bool is_unwanted = fcu_comms_are_exiting || !fcu_is_live(comm->handle);
        bool graphs_may_run = comm->graphs && !fcu_comms_are_exiting && comm->context->live;
        uint64_t now = fcu_now();
        if (is_unwanted && !comm->graphs)
            fcu_note_closing(&comm->footing);
        if (comm->is_abandoned || fcu_comms_are_overdue || (is_unwanted && comm->unclaimed) ||
            (is_hurried(comm) && !comm->has_joined)) {
            fcu_comm_fail(comm, "the communicator was aborted.");
            break;
        }
        if (is_unwanted && !graphs_may_run && fcu_comm_try_turn(comm)) {
            if (!comm->has_failed && !comm->unclaimed && comm_is_idle_now(comm))
                return true;
            fcu_comm_end_turn(comm);
        }
        if (now - checked >= KEEPER_ROUND_NS) {
            checked = now;
            check_on_comm(comm, &call_clock, &work_clock, now);
            fcu_comm_end_dropped_registrations(comm);
        }
    }
    return false;
}

/* Says whether it has the turn. If not, the thread that has it is stuck in NCCL. */
static bool let_caller_leave(fcu_comm *comm)
{
    stall_clock clock = {0};
    while (!fcu_comm_try_turn(comm)) {
        uint64_t now = fcu_now();
        uint64_t visits = comm->visits;
        if (stalled_for(&clock, visits % 2 && comm->native, visits, now) > LEAVING_NCCL_NS)
            return false;
        nap_beside_nccl(comm);
    }
    return true;
}

/* NCCL would wait for them too, but could then not be kept from waking up in a context that has been reset. */
static bool outlast_graphs(const fcu_comm *comm)
{
    for (stall_clock clock = {0}; comm->graphs; keeper_nap(KEEPER_NAP_NS))
        if (stalled_for(&clock, fcu_comms_are_exiting, 0, fcu_now()) >= GRAPHS_ENDING_NS ||
            fcu_footing_is_lost(&comm->footing))
            return false;
    return true;
}

static void *clean_up_in_nccl(fcu_comm *comm, bool is_aborted)
{
    if (outlast_graphs(comm) && !fcu_footing_is_lost(&comm->footing)) {
        fcu_note_closing(&comm->footing);
        (void)(is_aborted ? fcu_nccl.GroupEnd() : fcu_nccl.CommDestroy(comm->native));
    }
    fcu_leave_footing(&comm->footing);
    comm->is_closed = true;
    fcu_comm_release(comm);
    return fcu_end_own_thread();
}

static void *destroy_in_nccl(void *value)
{
    fcu_relax_thread();
    return clean_up_in_nccl(value, false);
}

/* An abort stops its kernels and tells a thread that is in NCCL to leave, and then frees what that thread is using. A
   group holds the second part back until its end. */
static void *abort_in_nccl(void *value)
{
    fcu_comm *comm = value;
    fcu_relax_thread();
    (void)fcu_nccl.GroupStart();
    (void)fcu_nccl.CommAbort(comm->native);
    while (comm->visits % 2)
        keeper_nap(KEEPER_NAP_NS / 10);
    return clean_up_in_nccl(comm, true);
}

static bool closing_is_sure_to_end(const fcu_comm *comm, bool is_in_order)
{
    return !is_in_order || comm->size == 1;
}

/* Says whether it has started a thread for that, which may outlast this call. */
static bool close_comm(fcu_comm *comm, bool is_in_order)
{
    if (!comm->native || fcu_comms_are_given_up || fcu_comm_notice_reset(comm) ||
        (is_in_order && comm->graphs && fcu_comms_are_exiting))
        return false;
    fcu_comm_keep(comm);
    fcu_keepers_sure_to_end += closing_is_sure_to_end(comm, is_in_order);
    while (!fcu_thread_start(is_in_order ? destroy_in_nccl : abort_in_nccl, comm))
        keeper_nap(KEEPER_NAP_NS);
    for (uint64_t start = fcu_now(); !comm->is_closed && !comm->graphs && fcu_now() - start < CLOSING_NCCL_NS;)
        keeper_nap(KEEPER_NAP_NS / 10);
    return true;
}

/* For the exit's sake. */
static void outlast_closing(const fcu_comm *comm, bool is_in_order)
{
    while (!comm->is_closed)
        keeper_nap(KEEPER_NAP_NS);
    fcu_keepers_sure_to_end -= closing_is_sure_to_end(comm, is_in_order);
}

static void let_go_of_streams(fcu_comm *comm)
{
    fcu_lock(&fcu_order_lock);
    fcu_streams_release(comm->streams);
    comm->streams = NULL;
    fcu_unlock(&fcu_order_lock);
}

static void let_go_of_context(fcu_comm *comm)
{
    fcu_call call;
    if (fcu_comms_are_exiting)
        return;
    let_go_of_streams(comm);
    if (fcu_begin(&call, "flatcu's keeper of a communicator", FCU_BEGIN_FINALIZER)) {
        fcu_work_in_background();
        fcu_let_go(comm->context);
    }
    (void)fcu_end(&call);
}

static void *keep_comm(void *value)
{
    fcu_comm *comm = value;
    bool is_in_order = watch_comm(comm);
    if (is_in_order)
        fcu_comm_fail(comm, "the communicator was destroyed.");
    if (!comm->graphs)
        fcu_note_closing(&comm->footing);
    /* NCCL may still be starting, and can be aborted only after that. */
    bool is_joining = !comm->has_joined;
    fcu_keepers_sure_to_end += is_joining;
    bool has_turn = is_in_order || let_caller_leave(comm);
    bool is_closing = close_comm(comm, is_in_order);
    fcu_keepers_sure_to_end -= is_joining;
    if (!is_closing)
        fcu_leave_footing(&comm->footing);
    /* The turn stays the keeper's for good. */
    while (!has_turn || !comm_is_idle_now(comm)) {
        keeper_nap(KEEPER_NAP_NS);
        has_turn = has_turn || fcu_comm_try_turn(comm);
    }
    fcu_comm_drop_unclaimed(comm);
    fcu_comm_forget_registrations(comm);
    while (!fcu_comms_are_exiting && fcu_is_live(comm->handle))
        keeper_nap(KEEPER_NAP_NS);
    fcu_comm_stop_spoiling(comm);
    let_go_of_context(comm);
    fcu_primary_count_holders(comm->device, -1);
    if (is_closing)
        outlast_closing(comm, is_in_order);
    fcu_comm_release(comm);
    fcu_keepers_at_work--;
    return fcu_end_own_thread();
}

bool fcu_comm_start_thread(fcu_call *call, void *(*run)(void *), void *argument)
{
    return fcu_thread_start(run, argument) ||
           fcu_fail(call, FCU_ERROR_OPERATING_SYSTEM, "no thread could be started for the communicator.");
}

bool fcu_comm_start_keeper(fcu_call *call, fcu_comm *comm)
{
    fcu_lock(&fcu_order_lock);
    comm->streams = fcu_streams_of(call, comm->context);
    if (comm->streams)
        comm->streams->references++;
    fcu_unlock(&fcu_order_lock);
    if (!comm->streams)
        return false;
    fcu_hold(comm->context);
    fcu_primary_count_holders(comm->device, 1);
    fcu_keepers_at_work++;
    if (fcu_comm_start_thread(call, keep_comm, fcu_comm_keep(comm)))
        return true;
    fcu_keepers_at_work--;
    fcu_primary_count_holders(comm->device, -1);
    let_go_of_streams(comm);
    fcu_let_go(comm->context);
    fcu_comm_release(comm);
    return false;
}
