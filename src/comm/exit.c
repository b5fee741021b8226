#include "comm/exit.h"

#include "context/exiting.h"
#include "context/primary_context.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdatomic.h>

#define OPERATIONS_AT_EXIT_NS UINT64_C(10000000000)
#define KEEPERS_AT_EXIT_NS UINT64_C(5000000000)
#define SURE_KEEPERS_AT_EXIT_NS UINT64_C(60000000000)

_Atomic bool fcu_comms_are_exiting, fcu_comms_are_overdue, fcu_comms_are_given_up;
_Atomic size_t fcu_keepers_at_work, fcu_keepers_sure_to_end;

static _Atomic bool closing_stays_first;

static void close_comms_at_exit(void)
{
    if (atomic_exchange(&fcu_comms_are_exiting, true))
        return;
    fcu_forbid_thread_ends();
    fcu_await_threads_at_exit(&fcu_keepers_at_work, OPERATIONS_AT_EXIT_NS);
    fcu_comms_are_overdue = true;
    fcu_await_threads_at_exit(&fcu_keepers_at_work, KEEPERS_AT_EXIT_NS);
    fcu_await_threads_at_exit(&fcu_keepers_sure_to_end, SURE_KEEPERS_AT_EXIT_NS);
    fcu_comms_are_given_up = true;
    fcu_primary_give_up_on_holders();
}

/* NCCL may have added a handler just now, with no time for ours to get ahead of it. */
static void close_comms_if_nccl_is_starting(void *unused)
{
    (void)unused;
    if (!closing_stays_first)
        close_comms_at_exit();
}

void fcu_comm_close_first_at_exit(bool has_joined)
{
    static _Atomic bool watches_main_thread;
    if (closing_stays_first || fcu_comms_are_exiting)
        return;
    if (!watches_main_thread && fcu_before_exit_handlers(close_comms_if_nccl_is_starting))
        watches_main_thread = true;
    if (fcu_at_exit(close_comms_at_exit) && has_joined)
        closing_stays_first = true;
}
