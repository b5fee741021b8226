#include "context/context.h"

#include "context/calls.gen.h"
#include "handles/spoilage.h"

/* The driver pops a context that it destroys if that is current, and this may be any thread: so make sure it is. */
static CUresult destroy_context(fcu_object *context)
{
    CUresult status = fcu_driver.CtxPushCurrent(context->native);
    if (status != CUDA_SUCCESS)
        return status;
    status = FCU_TRY(CtxDestroy, context->native);
    CUcontext current = NULL;
    if (status != CUDA_SUCCESS && fcu_driver.CtxGetCurrent(&current) == CUDA_SUCCESS && current == context->native)
        fcu_pop_context();
    return status;
}

static bool create(fcu_call *call, CUcontext *native, CUctxCreateParams *parameters, uint32_t flags, CUdevice device)
{
    if (!fcu_driver.CtxCreate_v12050)
        return FCU_DRIVER(call, CtxCreate_v11040, native, parameters->execAffinityParams,
                          parameters->numExecAffinityParams, flags, device);
    bool plain = !parameters->execAffinityParams && !parameters->cigParams;
    return FCU_DRIVER(call, CtxCreate_v12050, native, plain ? NULL : parameters, flags, device);
}

bool fcu_adopt_context(fcu_call *call, CUcontext native, uint64_t *ctx)
{
    if (fcu_adopt(call, (fcu_creation){.kind = FCU_HANDLE_CONTEXT, .native = native, .destroy = destroy_context}, ctx))
        return true;
    fcu_pop_context();
    return false;
}

bool fcu_do_CtxCreate(fcu_call *call, uint64_t *ctx, CUctxCreateParams *parameters, unsigned int flags, CUdevice device)
{
    CUcontext native = NULL;
    return create(call, &native, parameters, flags, device) && fcu_adopt_context(call, native, ctx);
}

bool fcu_do_CtxDestroy(fcu_call *call, uint64_t ctx)
{
    fcu_object *context = NULL;
    if (!fcu_pin(call, ctx, FCU_HANDLE_CONTEXT, "ctx", &context))
        return false;
    if (fcu_retains(context))
        return fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
                        "ctx is a primary context, which others may share. Call fcuDevicePrimaryCtxRelease instead.");
    if (context->owner && context->owner->kind == FCU_HANDLE_GREEN_CONTEXT)
        return fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
                        "ctx belongs to a green context, and ends with it. Call fcuGreenCtxDestroy instead.");
    if (!fcu_destroy(call, context))
        return false;
    CUcontext current = NULL;
    if (!fcu_in_callback() && fcu_driver.CtxGetCurrent(&current) == CUDA_SUCCESS && current == context->native)
        fcu_pop_context();
    return true;
}

bool fcu_do_CtxPopCurrent(fcu_call *call, uint64_t *ctx)
{
    uint64_t current = 0;
    CUcontext popped = NULL;
    if (!fcu_current_handle(call, &current) || !FCU_DRIVER(call, CtxPopCurrent, &popped))
        return false;
    if (ctx)
        *ctx = current;
    return true;
}

bool fcu_do_CtxGetCurrent(fcu_call *call, uint64_t *ctx)
{
    return fcu_current_handle(call, ctx);
}

/* The older forms of these two ask about the current context, which the call has entered. */

bool fcu_do_CtxGetDevice(fcu_call *call, CUdevice *device, CUcontext ctx)
{
    return fcu_driver.CtxGetDevice_v13000 ? FCU_DRIVER(call, CtxGetDevice_v13000, device, ctx)
                                          : FCU_DRIVER(call, CtxGetDevice_v2000, device);
}

bool fcu_do_CtxSynchronize(fcu_call *call, CUcontext ctx)
{
    fcu_end_green_turn();
    CUresult status =
        fcu_driver.CtxSynchronize_v13000 ? fcu_driver.CtxSynchronize_v13000(ctx) : fcu_driver.CtxSynchronize_v2000();
    return fcu_check(call, status) && fcu_conclude_wait(call);
}

bool fcu_do_CtxGetDefaultStream(fcu_call *call, uint64_t ctx, uint64_t *stream)
{
    return fcu_use_context(call, ctx) && fcu_special_stream(call, NULL, call->context, stream);
}
