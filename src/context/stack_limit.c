#include "context/stack_limit.h"

#include "context/calls.gen.h"
#include "handles/pin.h"
#include "os/memory.h"

typedef struct lowering {
    CUcontext context;
    size_t from_bytes;
    uint64_t count;
    struct lowering *earlier;
} lowering;

_Atomic uint64_t fcu_stack_lowerings;
static fcu_mutex lowerings_lock = FCU_MUTEX_INIT;
static lowering *latest_lowering;

/* A green context runs in its primary one. */
static CUcontext outermost_context(const fcu_object *context)
{
    while (context->owner)
        context = context->owner;
    return context->native;
}

/* It stands for the context's earlier ones that were from no more bytes, so that the list stays short. */
static void note_lowering(lowering *added)
{
    fcu_lock(&lowerings_lock);
    for (lowering **link = &latest_lowering, *each = *link; each; each = *link) {
        if (each->context == added->context && each->from_bytes <= added->from_bytes) {
            *link = each->earlier;
            fcu_free(each);
        } else {
            link = &each->earlier;
        }
    }
    added->earlier = latest_lowering;
    added->count = ++fcu_stack_lowerings;
    latest_lowering = added;
    fcu_unlock(&lowerings_lock);
}

bool fcu_do_CtxSetLimit(fcu_call *call, CUlimit limit, size_t value)
{
    size_t before = 0;
    if (limit == CU_LIMIT_STACK_SIZE && !FCU_DRIVER(call, CtxGetLimit, &before, limit))
        return false;
    if (value >= before)
        return FCU_DRIVER(call, CtxSetLimit, limit, value);
    lowering *added = fcu_malloc(sizeof *added);
    if (!added)
        return fcu_fail_out_of_memory(call);
    *added = (lowering){.context = outermost_context(call->context), .from_bytes = before};
    bool is_set = FCU_DRIVER(call, CtxSetLimit, limit, value);
    if (is_set)
        note_lowering(added);
    else
        fcu_free(added);
    return is_set;
}

static size_t most_bytes_since(const fcu_object *context, uint64_t count)
{
    CUcontext outermost = outermost_context(context);
    size_t bytes = 0;
    fcu_lock(&lowerings_lock);
    for (const lowering *each = latest_lowering; each && each->count > count; each = each->earlier)
        bytes = each->context == outermost ? each->from_bytes : bytes;
    fcu_unlock(&lowerings_lock);
    return bytes;
}

static bool restore_for(fcu_call *call, fcu_object *object, uint64_t count)
{
    size_t wanted = object->context ? most_bytes_since(object->context, count) : 0;
    size_t now = 0;
    if (!wanted || !FCU_DRIVER(call, CtxPushCurrent, object->context->native))
        return !wanted;
    bool is_enough =
        FCU_DRIVER(call, CtxGetLimit, &now, CU_LIMIT_STACK_SIZE) &&
        (now >= wanted || (fcu_relax_capture(call) && FCU_DRIVER(call, CtxSetLimit, CU_LIMIT_STACK_SIZE, wanted)) ||
         fcu_explain(call,
                     "The graph needs the stack limit of %zu bytes that it was made with. Instantiate it again "
                     "to run it with less.",
                     wanted));
    fcu_pop_context();
    return is_enough;
}

bool fcu_restore_stack_limits(fcu_call *call, uint64_t count)
{
    return fcu_check_pinned(call, restore_for, count);
}
