#include "injection.h"

#include "sim/sim.h"
#include "wrap.h"

#include <stddef.h>

static _Atomic fault_kind armed_kind;
static _Atomic uint64_t armed_index = NO_FAULT;
static uint64_t calls_before;
static _Atomic uint64_t events;
static _Atomic bool struck;

void arm_fault(fault_kind kind, uint64_t index)
{
    armed_kind = kind;
    armed_index = index;
    events = 0;
    calls_before = SIM(calls)(NULL);
    if (kind == DRIVER_CALL)
        SIM(fail)(NULL, index, 1, fault_status());
}

uint64_t disarm_fault(void)
{
    armed_index = NO_FAULT;
    SIM(fail)(NULL, 0, 0, 0);
    return armed_kind == DRIVER_CALL ? SIM(calls)(NULL) - calls_before : events;
}

bool fault_has_struck(void)
{
    return struck || *struck_function();
}

int32_t fault_status(void)
{
    return armed_kind == DRIVER_CALL ? FCU_ERROR_UNKNOWN : FCU_ERROR_OUT_OF_MEMORY;
}

const char *struck_function(void)
{
    return SIM(failed_function)();
}

static bool fails_now(fault_kind kind)
{
    bool due = kind == armed_kind && events++ == armed_index;
    if (due)
        struck = true;
    return due;
}

bool allocation_fails(void)
{
    return fails_now(ALLOCATION);
}

WRAP(bool, fcu_thread_start, void *(*run)(void *), void *argument)
{
    return !fails_now(THREAD_START) && __real_fcu_thread_start(run, argument);
}

/* So that a large copy is staged, by several workers, on any machine. */
WRAP(unsigned, fcu_usable_processors, void)
{
    return 4;
}
