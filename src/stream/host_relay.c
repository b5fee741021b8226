#include "stream/host_relay.h"

#include "handles/pin.h"
#include "stream/host_call.h"

// clang-format off
#define FOUR(each, n) each(n##0) each(n##1) each(n##2) each(n##3)
#define SIXTEEN(each, n) FOUR(each, n##0) FOUR(each, n##1) FOUR(each, n##2) FOUR(each, n##3)
#define SIXTY_FOUR(each, n) SIXTEEN(each, n##0) SIXTEEN(each, n##1) SIXTEEN(each, n##2) SIXTEEN(each, n##3)
#define EACH_RELAY(each) SIXTY_FOUR(each, 0) SIXTY_FOUR(each, 1) SIXTY_FOUR(each, 2) SIXTY_FOUR(each, 3)
// clang-format on

#define NUMBER(n) RELAY_##n,
enum { EACH_RELAY(NUMBER) RELAYS };

static fcu_mutex lock = FCU_MUTEX_INIT;
/* Filled from the start. A relay's function never changes, since any node may still have it. */
static fcu_host_call targets[RELAYS];

static FCU_NOINLINE void relay(void *user_data, size_t number)
{
    fcu_lock(&lock);
    fcu_host_call user = {targets[number].function, user_data, targets[number].context};
    fcu_unlock(&lock);
    fcu_host_call_run(&user);
}

#define DEFINE(n)                                                                                                      \
    static void CUDA_CB relay_##n(void *user_data)                                                                     \
    {                                                                                                                  \
        relay(user_data, RELAY_##n);                                                                                   \
    }
EACH_RELAY(DEFINE)

#define NAME(n) relay_##n,
static const CUhostFn relays[RELAYS] = {EACH_RELAY(NAME)};

static bool can_stand_for(const fcu_host_call *target, fcuHostFn function, uint64_t context)
{
    return !target->function || (target->function == function &&
                                 (target->context == context || (target->context && !fcu_is_live(target->context))));
}

CUhostFn fcu_host_relay_to(fcu_call *call, fcuHostFn function, uint64_t context)
{
    size_t number = 0;
    fcu_lock(&lock);
    while (number < RELAYS && !can_stand_for(&targets[number], function, context))
        number++;
    if (number < RELAYS)
        targets[number] = (fcu_host_call){.function = function, .context = context};
    fcu_unlock(&lock);
    if (number < RELAYS)
        return relays[number];
    fcu_fail(call, FCU_ERROR_INVALID_VALUE,
             "other libraries' host nodes have been given %d different functions, which is the limit. Reuse one, and "
             "vary its data.",
             RELAYS);
    return NULL;
}

fcuHostFn fcu_host_relay_target(CUhostFn entry)
{
    fcuHostFn function = entry;
    fcu_lock(&lock);
    for (size_t number = 0; number < RELAYS && targets[number].function; number++)
        if (relays[number] == entry)
            function = targets[number].function;
    fcu_unlock(&lock);
    return function;
}
