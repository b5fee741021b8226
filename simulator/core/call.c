/* What happens around every call: admission, and the behaviour where no model is. */
#include <stdatomic.h>

#include "../device/device.h"
#include "entry.h"

pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;
_Thread_local bool sim_in_callback;
const SimObserver *sim_observer;

static bool initialized;
static atomic_bool forked;

/* Unused on Windows, where pthread_atfork is an empty macro. */
__attribute__((unused)) static void mark_forked(void)
{
    forked = true;
}

void sim_mark_initialized(void)
{
    initialized = true;
    (void)pthread_atfork(NULL, NULL, mark_forked);
}

void sim_record(const char *name, const void *data, size_t size)
{
    if (sim_observer)
        sim_observer->record(name, data, size);
}

static SimObject *object_of(const SimArgument *argument)
{
    bool default_stream = argument->kind == SIM_CUstream && argument->value <= (uintptr_t)CU_STREAM_PER_THREAD;
    return argument->role == SIM_ROLE_HANDLE && !default_stream ? sim_pointer(argument->value) : NULL;
}

static CUresult check_handle(const SimCall *call, const SimArgument *argument)
{
    const SimObject *object = object_of(argument);
    bool means_current = argument->kind == SIM_CUcontext || !strcmp(call->function->name, "cuGreenCtxGetId");
    if (!object && (argument->kind == SIM_CUstream || means_current))
        return CUDA_SUCCESS;
    bool kernel_as_function = object && argument->kind == SIM_CUfunction && object->kind == SIM_CUkernel;
    bool takes_kernels = strstr(call->function->name, "cuLaunchKernel") != NULL;
    return sim_object_check(object, kernel_as_function && takes_kernels ? SIM_CUkernel : argument->kind);
}

static CUresult admit(const SimCall *call)
{
    unsigned traits = call->function->traits;
    if (sim_observer)
        SIM_TRY(sim_observer->enter(call));
    if (!initialized && !(traits & SIM_BEFORE_INIT))
        return CUDA_ERROR_NOT_INITIALIZED;
    if (sim_in_callback && !(traits & SIM_UNCOUNTED))
        return CUDA_ERROR_NOT_PERMITTED;
    for (const SimArgument *argument = call->arguments; argument->name; argument++)
        if (argument->role == SIM_ROLE_HANDLE)
            SIM_TRY(check_handle(call, argument));
    return CUDA_SUCCESS;
}

static bool takes_a_fake(const SimCall *call)
{
    for (const SimArgument *argument = call->arguments; argument->name; argument++)
        if (object_of(argument) && object_of(argument)->fake)
            return true;
    return false;
}

/* A modelled node cannot take what has no model, and must not seem to have let go of what it uses. */
static bool changes_a_modelled_node(const SimCall *call)
{
    for (const SimArgument *argument = call->arguments; argument->name; argument++)
        if (argument->kind == SIM_CUgraphNode && object_of(argument) && !object_of(argument)->fake)
            return strstr(call->function->name, "NodeSet") != NULL;
    return false;
}

static void act_without_model(const SimCall *call)
{
    SimObject *last_object = NULL;
    for (const SimArgument *argument = call->arguments; argument->name; argument++) {
        void *result = sim_pointer(argument->value);
        if (argument->role == SIM_ROLE_HANDLE) {
            last_object = object_of(argument);
        } else if (argument->role == SIM_ROLE_OUTPUT && result) {
            memset(result, 0, argument->size);
        } else if (argument->role == SIM_ROLE_NEW_OBJECT && result) {
            void *object = sim_object_new_fake(argument->kind);
            memcpy(result, &object, sizeof object);
        }
    }
    if (call->function->traits & SIM_DESTROYS && last_object && last_object->fake)
        sim_object_destroy(last_object);
}

/* Any other function with no model is refused, except in flatcu's own tests, which only look at its arguments. */
static bool changes_no_result(const char *name)
{
    static const char *const names[] = {"cuCtxResetPersistingL2Cache",
                                        "cuCtxSetSharedMemConfig",
                                        "cuCtxGetSharedMemConfig",
                                        "cuFuncLoad",
                                        "cuFuncSetCacheConfig",
                                        "cuFuncSetSharedMemConfig",
                                        "cuKernelSetCacheConfig",
                                        "cuProfilerStart",
                                        "cuProfilerStop",
                                        "cuStreamAttachMemAsync",
                                        "cuDeviceGetExecAffinitySupport"};
    for (size_t i = 0; i < SIM_COUNT(names); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool sim_enter(SimCall *call, bool modelled)
{
    /* A thread that was not copied into the child may hold the lock. */
    if (forked) {
        call->status = CUDA_ERROR_NOT_INITIALIZED;
        return false;
    }
    pthread_mutex_lock(&sim_lock);
    call->status = admit(call);
    if (call->status != CUDA_SUCCESS)
        return false;
    if (modelled && !takes_a_fake(call))
        return true;
    /* With no model, a conditional node would get no bodies, and a user object would end under its graph. */
    if (sim_observer && (changes_a_modelled_node(call) || !strcmp(call->function->name, "cuGraphAddNode") ||
                         !strcmp(call->function->name, "cuGraphRetainUserObject")))
        call->status = CUDA_ERROR_INVALID_VALUE;
    else if (sim_observer || changes_no_result(call->function->name))
        act_without_model(call);
    else
        call->status = sim_unsupported("the function", call->function->name);
    return false;
}

/* The current context's fault if it is this one, or else that of any device. */
static void log_fault(CUresult status)
{
    const SimDevice *faulted = NULL, *current = sim_current_device();
    for (const SimDevice *device = sim_devices; device < sim_devices + sim_device_count; device++)
        if (device->fault == status && *device->fault_message && (!faulted || device == current))
            faulted = device;
    if (faulted)
        sim_log(status, "%s", faulted->fault_message);
}

CUresult sim_leave(SimCall *call)
{
    if (forked)
        return call->status;
    if (call->status == CUDA_SUCCESS) {
        if (sim_observer)
            sim_observer->succeed(call);
    } else if (call->status != CUDA_ERROR_NOT_READY && !(call->function->traits & SIM_UNCOUNTED)) {
        const char *name = sim_status_name(call->status);
        log_fault(call->status);
        sim_log(call->status, "Returning %d (%s) from %s", (int)call->status, name ? name : "?", call->function->name);
    }
    sim_unlock_and_deliver_logs();
    return call->status;
}
