#include "context/resets.h"

#include "driver/context_id.h"
#include "driver/log.h"
#include "os/process.h"
#include "os/thread.h"

#define RESET_PATIENCE_NS UINT64_C(10000000000)
enum { CLEANUP_NAP_NS = 1000000 };

/* It is held over each reset. */
static fcu_mutex reset_lock = FCU_MUTEX_INIT;
static struct {
    _Atomic uint64_t done;
    _Atomic int waiting, cleaners;
} device_resets[FCU_MAX_DEVICES];
static _Atomic size_t cleanups;

fcu_context_life fcu_present_life(CUdevice device, CUcontext native)
{
    fcu_context_life life = {.device = device, .native = native, .resets = device_resets[device].done};
    (void)FCU_TRY(CtxGetId, native, &life.id);
    return life;
}

bool fcu_life_has_ended(const fcu_context_life *life)
{
    return life->resets != device_resets[life->device].done || fcu_has_lost_id(life->native, life->id);
}

void fcu_count_cleaners(CUdevice device, int change)
{
    device_resets[device].cleaners += change;
}

bool fcu_reset_is_waiting(CUdevice device)
{
    return device_resets[device].waiting;
}

void fcu_cleanup_begin(void)
{
    fcu_lock(&reset_lock);
    cleanups++;
    fcu_unlock(&reset_lock);
}

void fcu_cleanup_end(void)
{
    cleanups--;
}

static bool try_reset(CUdevice device, CUresult *status)
{
    fcu_lock(&reset_lock);
    bool is_clear = !cleanups && !device_resets[device].cleaners;
    if (is_clear) {
        device_resets[device].done++;
        *status = FCU_TRY(DevicePrimaryCtxReset, device);
    }
    fcu_unlock(&reset_lock);
    return is_clear;
}

CUresult fcu_reset_natively(CUdevice device)
{
    CUresult status = CUDA_SUCCESS;
    uint64_t start = fcu_now();
    device_resets[device].waiting++;
    while (!try_reset(device, &status)) {
        if (fcu_now() - start >= RESET_PATIENCE_NS) {
            status =
                fcu_log_refusal(CUDA_ERROR_ILLEGAL_STATE,
                                "NCCL is still closing a communicator, and would crash under a reset, so only "
                                "the context's objects have gone. Have the other ranks close theirs, and call again.");
            break;
        }
        fcu_sleep(CLEANUP_NAP_NS);
    }
    device_resets[device].waiting--;
    return status;
}
