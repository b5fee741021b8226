#include "context/resets.h"

#include "driver/context_id.h"
#include "driver/log.h"
#include "os/process.h"
#include "os/thread.h"

#define EXPECTED_CLEANUPS_NS UINT64_C(3000000000)
#define LONGEST_CLEANUP_NS UINT64_C(15000000000)
enum { CLEANUP_NAP_NS = 1000000 };

typedef struct {
    _Atomic uint64_t resets, latest_cleanup_began;
    _Atomic size_t cleanups;
} device_resets;

/* It is held over each reset. */
static fcu_mutex reset_lock = FCU_MUTEX_INIT;
static device_resets resets_of[FCU_MAX_DEVICES];

_Atomic size_t fcu_expected_cleanups;

fcu_context_life fcu_present_life(CUdevice device, CUcontext native)
{
    fcu_context_life life = {.device = device, .native = native, .resets = resets_of[device].resets};
    (void)FCU_TRY(CtxGetId, native, &life.id);
    return life;
}

bool fcu_life_has_ended(const fcu_context_life *life)
{
    return life->resets != resets_of[life->device].resets || fcu_has_lost_id(life->native, life->id);
}

void fcu_cleanup_begin(CUdevice device)
{
    fcu_lock(&reset_lock);
    resets_of[device].latest_cleanup_began = fcu_now();
    resets_of[device].cleanups++;
    fcu_unlock(&reset_lock);
}

void fcu_cleanup_end(CUdevice device)
{
    resets_of[device].cleanups--;
}

static bool has_stuck_cleanup(const device_resets *state)
{
    uint64_t now = fcu_now();
    return state->cleanups && now > state->latest_cleanup_began + LONGEST_CLEANUP_NS;
}

CUresult fcu_await_cleanups(CUdevice device)
{
    for (const device_resets *state = &resets_of[device]; state->cleanups; fcu_sleep(CLEANUP_NAP_NS))
        if (has_stuck_cleanup(state))
            return fcu_log_refusal(CUDA_ERROR_ILLEGAL_STATE,
                                   "NCCL is still closing a communicator, and would crash under a reset, so only the "
                                   "context's objects have gone. Have the other ranks close theirs, and call again.");
    return CUDA_SUCCESS;
}

CUresult fcu_reset_natively(CUdevice device)
{
    device_resets *state = &resets_of[device];
    for (uint64_t start = fcu_now();
         fcu_expected_cleanups && !has_stuck_cleanup(state) && fcu_now() - start < EXPECTED_CLEANUPS_NS;)
        fcu_sleep(CLEANUP_NAP_NS);
    CUresult status = CUDA_SUCCESS;
    for (bool is_done = false; !is_done && (status = fcu_await_cleanups(device)) == CUDA_SUCCESS;) {
        fcu_lock(&reset_lock);
        is_done = !state->cleanups;
        if (is_done) {
            state->resets++;
            status = FCU_TRY(DevicePrimaryCtxReset, device);
        }
        fcu_unlock(&reset_lock);
    }
    return status;
}
