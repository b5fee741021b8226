#include "context/stack_limit.h"

#include "context/calls.gen.h"
#include "handles/pin.h"
#include "os/memory.h"

typedef struct fcu_stack_need {
    uint64_t context;
    size_t bytes;
    bool is_fresh; /* within one fcu_note_stack_needs */
} stack_need;

_Atomic uint64_t fcu_stack_lowerings;

bool fcu_do_CtxSetLimit(fcu_call *call, CUlimit limit, size_t value)
{
    size_t before = 0;
    if ((limit == CU_LIMIT_STACK_SIZE && !FCU_DRIVER(call, CtxGetLimit, &before, limit)) ||
        !FCU_DRIVER(call, CtxSetLimit, limit, value))
        return false;
    fcu_stack_lowerings += value < before;
    return true;
}

/* 0 if the driver will not say, as after a fault. */
static size_t stack_limit_of(const fcu_object *context)
{
    size_t bytes = 0;
    if (fcu_driver.CtxPushCurrent(context->native) == CUDA_SUCCESS) {
        (void)FCU_TRY(CtxGetLimit, &bytes, CU_LIMIT_STACK_SIZE);
        fcu_pop_context();
    }
    fcu_log_clear();
    return bytes;
}

static bool note_need(fcu_call *call, fcu_object *object, void *data)
{
    fcu_stack_needs *needs = data;
    size_t at = 0;
    if (!object->context)
        return true;
    while (at < needs->count && needs->items[at].context != object->context->handle)
        at++;
    if (at == needs->count) {
        stack_need *grown = fcu_realloc(needs->items, (at + 1) * sizeof *grown);
        if (!grown)
            return fcu_fail_out_of_memory(call);
        grown[at] = (stack_need){.context = object->context->handle};
        *needs = (fcu_stack_needs){grown, at + 1};
    }
    stack_need *need = &needs->items[at];
    size_t bytes = need->is_fresh ? 0 : stack_limit_of(object->context);
    need->bytes = bytes > need->bytes ? bytes : need->bytes;
    need->is_fresh = true;
    return true;
}

bool fcu_note_stack_needs(fcu_call *call, fcu_stack_needs *needs)
{
    for (size_t i = 0; i < needs->count; i++)
        needs->items[i].is_fresh = false;
    return fcu_check_pinned(call, note_need, needs);
}

static bool raise_limit(fcu_call *call, const fcu_object *context, size_t bytes)
{
    if (!fcu_relax_capture(call) || !FCU_DRIVER(call, CtxPushCurrent, context->native))
        return false;
    bool is_raised = FCU_DRIVER(call, CtxSetLimit, CU_LIMIT_STACK_SIZE, bytes);
    fcu_pop_context();
    return is_raised || fcu_explain(call,
                                    "The graph needs the stack limit of %zu bytes that it was made with. Instantiate "
                                    "it again to run it with less.",
                                    bytes);
}

bool fcu_meet_stack_needs(fcu_call *call, const fcu_stack_needs *needs)
{
    for (size_t i = 0; !call->status && i < needs->count; i++) {
        const fcu_object *context = fcu_try_pin(call, needs->items[i].context);
        if (context && stack_limit_of(context) < needs->items[i].bytes)
            (void)raise_limit(call, context, needs->items[i].bytes);
    }
    return !call->status;
}
