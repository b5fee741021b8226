#include "launch/shared_memory.h"

#include "launch/calls.gen.h"
#include "os/memory.h"

/* A function's companion. */
typedef struct {
    fcu_companion companion;
    _Atomic unsigned int bytes;
} allowance;

static bool raise_limit(fcu_call *call, CUfunction function, unsigned int shared_bytes)
{
    int limit = 0;
    int fixed = 0;
    int most = 0;
    CUdevice device = 0;
    if (!FCU_DRIVER(call, FuncGetAttribute, &limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function))
        return false;
    if (shared_bytes <= (unsigned int)limit)
        return true;
    if (!FCU_DRIVER(call, FuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function) ||
        !FCU_DRIVER(call, CtxGetDevice_v2000, &device) ||
        !FCU_DRIVER(call, DeviceGetAttribute, &most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device))
        return false;
    if ((int64_t)shared_bytes + fixed > most)
        return fcu_fail(
            call, FCU_ERROR_INVALID_VALUE,
            "shared_bytes is %u and the kernel declares %d more, but this device's limit for a block is %d.",
            shared_bytes, fixed, most);
    return FCU_DRIVER(call, FuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      (int)shared_bytes);
}

bool fcu_do_FuncReserveSharedMemory(fcu_call *call, CUfunction function, unsigned int shared_bytes)
{
    /* Without it, a thread that wants less could undo what another has just raised. */
    static fcu_mutex raising = FCU_MUTEX_INIT;
    fcu_lock(&raising);
    bool raised = raise_limit(call, function, shared_bytes);
    fcu_unlock(&raising);
    return raised;
}

static void leave_function(fcu_companion *companion, bool abandoned)
{
    (void)abandoned;
    fcu_free(companion);
}

/* If memory is short, the next launch asks again. */
static void remember(fcu_object *function, unsigned int shared_bytes)
{
    fcu_companion *none = NULL;
    allowance *made = function->companion ? NULL : fcu_calloc(1, sizeof *made);
    if (made) {
        made->companion.leave = leave_function;
        if (!atomic_compare_exchange_strong(&function->companion, &none, &made->companion))
            fcu_free(made);
    }
    if (function->companion)
        ((allowance *)function->companion)->bytes = shared_bytes;
}

bool fcu_has_allowed_shared_memory(const fcu_object *function, unsigned int shared_bytes)
{
    const allowance *known = (const allowance *)function->companion;
    return known && shared_bytes <= known->bytes;
}

bool fcu_allow_shared_memory(fcu_call *call, fcu_object *function, unsigned int shared_bytes)
{
    if (fcu_has_allowed_shared_memory(function, shared_bytes))
        return true;
    /* A library's kernel has a function, and a limit, in each context. */
    CUfunction native = function->native;
    bool is_kernel = function->kind == FCU_HANDLE_KERNEL;
    if (!fcu_enter(call) || (is_kernel && !FCU_DRIVER(call, KernelGetFunction, &native, function->native)) ||
        !fcu_do_FuncReserveSharedMemory(call, native, shared_bytes))
        return false;
    if (!is_kernel)
        remember(function, shared_bytes);
    return true;
}
