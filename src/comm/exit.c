#include "comm/exit.h"

#include "context/background.h"

#include <stdatomic.h>
#include <stdlib.h>

#define KEEPERS_AT_EXIT_NS UINT64_C(15000000000)
#define SURE_KEEPERS_AT_EXIT_NS UINT64_C(60000000000)

_Atomic bool fcu_comms_are_exiting, fcu_comms_are_given_up;
_Atomic size_t fcu_keepers_at_work, fcu_keepers_sure_to_end;

static void close_comms_at_exit(void)
{
    if (atomic_exchange(&fcu_comms_are_exiting, true))
        return;
    fcu_await_threads_at_exit(&fcu_keepers_at_work, KEEPERS_AT_EXIT_NS);
    fcu_await_threads_at_exit(&fcu_keepers_sure_to_end, SURE_KEEPERS_AT_EXIT_NS);
    fcu_comms_are_given_up = true;
}

void fcu_comm_close_first_at_exit(bool has_joined)
{
    static _Atomic bool stays_first;
    if (stays_first || fcu_comms_are_exiting)
        return;
    if (atexit(close_comms_at_exit) == 0 && has_joined)
        stays_first = true;
}
