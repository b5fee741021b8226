#include "context/exiting.h"

#include "handles/call.h"
#include "os/process.h"

#define ENDS_AT_EXIT_NS UINT64_C(5000000000)
enum { EXIT_NAP_NS = 1000000 };

static _Atomic bool ends_are_forbidden;
static _Atomic size_t ending_threads;

void fcu_await_threads_at_exit(const _Atomic size_t *at_work, uint64_t patience_ns)
{
    for (uint64_t start = fcu_now();
         *at_work && !fcu_forked && !fcu_exit_has_ended_threads() && fcu_now() - start < patience_ns;)
        fcu_sleep(EXIT_NAP_NS);
}

void fcu_park_at_exit(void)
{
    for (;;)
        fcu_sleep(UINT32_MAX);
}

static void count_thread_end(void *round);
static fcu_exit_hook thread_end_hook = {.run = count_thread_end};
static char first_round, second_round;

/* A hook that is set anew runs again, after every other library's. */
static void count_thread_end(void *round)
{
    if (round == &second_round || !fcu_at_thread_exit(&thread_end_hook, &second_round))
        ending_threads--;
}

void *fcu_end_own_thread(void)
{
    ending_threads++;
    if (ends_are_forbidden) {
        ending_threads--;
        fcu_park_at_exit();
    }
    if (!fcu_at_thread_exit(&thread_end_hook, &first_round))
        ending_threads--;
    return NULL;
}

void fcu_forbid_thread_ends(void)
{
    ends_are_forbidden = true;
    fcu_await_threads_at_exit(&ending_threads, ENDS_AT_EXIT_NS);
}
