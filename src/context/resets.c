#include "context/resets.h"

#include "driver/log.h"
#include "os/process.h"
#include "os/thread.h"

#define CLOSING_TO_BEGIN_NS UINT64_C(3000000000)
#define CLOSING_TO_END_NS UINT64_C(15000000000)
enum { CLAIM_NAP_NS = 1000000 };

static _Atomic int claims_of[FCU_MAX_DEVICES];

_Atomic size_t fcu_closings;

void fcu_count_claims(CUdevice device, int change)
{
    static fcu_mutex claims_lock = FCU_MUTEX_INIT;
    static bool is_retained[FCU_MAX_DEVICES];
    fcu_lock(&claims_lock);
    int claims = claims_of[device] + change;
    if (claims && !is_retained[device])
        is_retained[device] = FCU_TRY(DevicePrimaryCtxRetain, &(CUcontext){0}, device) == CUDA_SUCCESS;
    if (!claims && is_retained[device])
        is_retained[device] = FCU_TRY(DevicePrimaryCtxRelease, device) != CUDA_SUCCESS;
    claims_of[device] = claims;
    fcu_unlock(&claims_lock);
}

bool fcu_is_claimed(CUdevice device)
{
    return claims_of[device] != 0;
}

CUresult fcu_await_no_claims(CUdevice device)
{
    for (uint64_t start = fcu_now(), busy_at = start; claims_of[device]; fcu_sleep(CLAIM_NAP_NS)) {
        uint64_t now = fcu_now();
        if (fcu_closings)
            busy_at = now;
        if (now - busy_at > CLOSING_TO_BEGIN_NS)
            return fcu_log_refusal(CUDA_ERROR_ILLEGAL_STATE,
                                   "NCCL has yet to close a communicator, and cannot after a reset. Destroy the graphs "
                                   "that have its operations and this process's other ranks, and call again.");
        if (now - start > CLOSING_TO_END_NS)
            return fcu_log_refusal(CUDA_ERROR_ILLEGAL_STATE,
                                   "NCCL is still closing a communicator, and would crash under a reset. Have the "
                                   "other ranks close theirs, and call again.");
    }
    return CUDA_SUCCESS;
}

/* Another thread may have made a communicator while the context was still live. */
CUresult fcu_reset_natively(CUdevice device)
{
    CUresult status = fcu_await_no_claims(device);
    return status == CUDA_SUCCESS ? FCU_TRY(DevicePrimaryCtxReset, device) : status;
}
