/* Created and primary contexts, and each thread's stack of them. */
#include "../stream/capture.h"

enum { STACK_LIMIT = 1024 };

static _Thread_local CUcontext stack[STACK_LIMIT];
static _Thread_local size_t depth;

static CUcontext top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult given_or_current(CUcontext *context)
{
    if (!*context)
        *context = top();
    return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* Enough for the queries that still work after a fault. */
static CUresult existing(CUcontext *context)
{
    SIM_TRY(given_or_current(context));
    return (*context)->object.dormant ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_SUCCESS;
}

CUresult sim_context(CUcontext *context)
{
    SIM_TRY(existing(context));
    return (*context)->device->fault;
}

CUresult sim_current_context(CUcontext *context)
{
    *context = NULL;
    return sim_context(context);
}

const SimDevice *sim_current_device(void)
{
    return top() ? top()->device : NULL;
}

static CUcontext new_dormant_context(SimDevice *device)
{
    CUcontext context = sim_object_new(SIM_CUcontext, sizeof *context, NULL, NULL);
    context->device = device;
    sim_object_set_dormant(context, true);
    return context;
}

static void activate(CUcontext context)
{
    sim_object_set_dormant(context, false);
    context->id = sim_next_id();
    context->legacy_stream = sim_stream_new_default(context);
}

static void deactivate(CUcontext context)
{
    while (context->busy_queues.count)
        sim_context_wait(context);
    sim_object_destroy_owned(context);
    sim_object_set_dormant(context, true);
    free(context->thread_streams.items);
    free(context->busy_queues.items);
    *context = (struct CUctx_st){.object = context->object, .device = context->device};
}

CUcontext sim_context_new(SimDevice *device)
{
    CUcontext context = new_dormant_context(device);
    activate(context);
    return context;
}

void sim_context_destroy(CUcontext context)
{
    deactivate(context);
    sim_object_destroy(context);
    if (top() == context)
        depth--;
}

static CUresult check_flags(unsigned flags)
{
    unsigned schedule = flags & CU_CTX_SCHED_MASK;
    SIM_REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK) && !(schedule & (schedule - 1)));
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxPushCurrent, 4000, CUcontext context)
{
    SIM_REQUIRE(context);
    if (depth == STACK_LIMIT)
        sim_crash("%d contexts are pushed on one thread", STACK_LIMIT);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxPopCurrent, 4000, CUcontext *context)
{
    if (context)
        *context = top();
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxSetCurrent, 4000, CUcontext context)
{
    if (depth)
        depth--;
    return context ? sim_cuCtxPushCurrent_v4000(context) : CUDA_SUCCESS;
}

SIM_MODEL(cuCtxGetCurrent, 4000, CUcontext *context)
{
    SIM_REQUIRE(context);
    *context = top();
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxCreate, 3020, CUcontext *context, unsigned flags, CUdevice ordinal)
{
    SimDevice *device;
    SIM_REQUIRE(context);
    SIM_TRY(sim_device(ordinal, &device));
    SIM_TRY(check_flags(flags));
    SIM_TRY(device->fault);
    *context = sim_context_new(device);
    (*context)->flags = flags;
    return sim_cuCtxPushCurrent_v4000(*context);
}

/* Execution affinity needs MPS, which is not running. */
SIM_MODEL(cuCtxCreate, 11040, CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
          CUdevice ordinal)
{
    SIM_REQUIRE(count >= 0);
    if (affinities && count)
        return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    return sim_cuCtxCreate_v3020(context, flags, ordinal);
}

SIM_MODEL(cuCtxCreate, 12050, CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice ordinal)
{
    CUctxCreateParams given = parameters ? *parameters : (CUctxCreateParams){0};
    size_t count =
        given.execAffinityParams && given.numExecAffinityParams > 0 ? (size_t)given.numExecAffinityParams : 0;
    sim_record("execAffinityParams", given.execAffinityParams, count * sizeof(CUexecAffinityParam));
    sim_record("cigParams", given.cigParams, given.cigParams ? sizeof(CUctxCigParam) : 0);
    SIM_REQUIRE(!given.execAffinityParams || !given.cigParams);
    if (given.cigParams)
        return CUDA_ERROR_NOT_SUPPORTED;
    return sim_cuCtxCreate_v11040(context, given.execAffinityParams, given.numExecAffinityParams, flags, ordinal);
}

SIM_MODEL(cuCtxDestroy, 4000, CUcontext context)
{
    SIM_REQUIRE(context);
    if (sim_whole_context(context) == context->device->primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    sim_context_destroy(context);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxGetId, 12000, CUcontext context, unsigned long long *id)
{
    SIM_REQUIRE(id);
    SIM_TRY(existing(&context));
    *id = context->id;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxGetDevice, 13000, CUdevice *ordinal, CUcontext context)
{
    SIM_REQUIRE(ordinal);
    SIM_TRY(given_or_current(&context));
    SIM_TRY(sim_object_check(context, SIM_CUcontext));
    *ordinal = context->device->ordinal;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxGetDevice, 2000, CUdevice *ordinal)
{
    return sim_cuCtxGetDevice_v13000(ordinal, NULL);
}

SIM_MODEL(cuCtxGetFlags, 7000, unsigned *flags)
{
    CUcontext context = NULL;
    SIM_REQUIRE(flags);
    SIM_TRY(existing(&context));
    *flags = context->flags;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxSetFlags, 12010, unsigned flags)
{
    CUcontext context = NULL;
    SIM_TRY(existing(&context));
    SIM_TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxGetApiVersion, 3020, CUcontext context, unsigned *version)
{
    SIM_REQUIRE(version);
    SIM_TRY(existing(&context));
    *version = 3020;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuCtxSynchronize, 13000, CUcontext context)
{
    SIM_TRY(sim_context(&context));
    SIM_TRY(sim_capture_forbid_in(context));
    return sim_context_wait(context);
}

SIM_MODEL(cuCtxSynchronize, 2000, void)
{
    return sim_cuCtxSynchronize_v13000(NULL);
}

static CUresult primary_of(CUdevice ordinal, CUcontext *context)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    if (!device->primary)
        device->primary = new_dormant_context(device);
    *context = device->primary;
    return CUDA_SUCCESS;
}

CUresult sim_primary_retain(CUcontext *context, CUdevice ordinal)
{
    CUcontext primary;
    SIM_REQUIRE(context);
    SIM_TRY(primary_of(ordinal, &primary));
    SIM_TRY(primary->device->fault);
    if (primary->object.dormant)
        activate(primary);
    primary->device->primary_retains++;
    *context = primary;
    return CUDA_SUCCESS;
}

CUresult sim_primary_release(CUdevice ordinal)
{
    CUcontext primary;
    SIM_TRY(primary_of(ordinal, &primary));
    SimDevice *device = primary->device;
    if (!device->primary_retains)
        return CUDA_ERROR_INVALID_CONTEXT;
    /* Waiting lets other threads in, and one of them may retain the context. */
    while (device->primary_retains == 1 && primary->busy_queues.count)
        sim_context_wait(primary);
    if (--device->primary_retains == 0)
        deactivate(primary);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDevicePrimaryCtxRetain, 7000, CUcontext *context, CUdevice ordinal)
{
    return sim_primary_retain(context, ordinal);
}

SIM_MODEL(cuDevicePrimaryCtxRelease, 11000, CUdevice ordinal)
{
    return sim_primary_release(ordinal);
}

SIM_MODEL(cuDevicePrimaryCtxReset, 11000, CUdevice ordinal)
{
    CUcontext primary;
    SIM_TRY(primary_of(ordinal, &primary));
    deactivate(primary);
    primary->device->primary_resets++;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDevicePrimaryCtxSetFlags, 11000, CUdevice ordinal, unsigned flags)
{
    CUcontext primary;
    SIM_TRY(primary_of(ordinal, &primary));
    SIM_TRY(check_flags(flags));
    primary->flags = flags;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDevicePrimaryCtxGetState, 7000, CUdevice ordinal, unsigned *flags, int *active)
{
    CUcontext primary;
    SIM_REQUIRE(flags && active);
    SIM_TRY(primary_of(ordinal, &primary));
    *flags = primary->flags;
    *active = !primary->object.dormant;
    return CUDA_SUCCESS;
}
