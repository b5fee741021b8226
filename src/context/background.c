#include "context/background.h"

#include "context/exiting.h"
#include "handles/pin.h"
#include "os/process.h"

enum { VISITS_AT_EXIT_NS = 1000000000 };

static _Atomic bool visits_are_over;
static _Atomic size_t visits;

/* The driver shuts down after this, and must not be called meanwhile. */
static void end_visits(void)
{
    visits_are_over = true;
    fcu_await_threads_at_exit(&visits, VISITS_AT_EXIT_NS);
    fcu_forbid_thread_ends();
}

bool fcu_visits_are_over(void)
{
    return visits_are_over;
}

bool fcu_background_start(void *(*run)(void *), void *argument)
{
    static _Atomic bool has_exit_handler;
    if (!has_exit_handler)
        has_exit_handler = fcu_at_exit(end_visits);
    return !visits_are_over && fcu_thread_start(run, argument);
}

void fcu_visit(const char *visitor, uint64_t context, void (*run)(void *argument), void *argument)
{
    visits++;
    if (visits_are_over) {
        visits--;
        fcu_park_at_exit();
    }
    fcu_call call;
    if (fcu_begin(&call, visitor, FCU_BEGIN_FINALIZER)) {
        fcu_work_in_background();
        if (fcu_try_pin(&call, context))
            run(argument);
    }
    (void)fcu_end(&call);
    visits--;
}
