/* However often a caller retains a primary context, flatcu holds one reference in the driver, and counts the rest on
   the handle. */
#include "context/primary_context.h"

#include "context/calls.gen.h"
#include "context/resets.h"
#include "error/failure.h"
#include "handles/listing.h"
#include "handles/ties.h"
#include "os/process.h"

enum { POLL_NANOSECONDS = 100000 };

typedef struct {
    CUcontext _Atomic native; /* the same for as long as the process lives */
    _Atomic bool resetting;   /* a reset waits for calls in flight */
    _Atomic bool is_spared;   /* the driver would crash on ending it */
    _Atomic int resets_wanted, holders;
    uint64_t retains_before_reset; /* of handles that a reset made stale; their releases are still due */
    uint32_t green_retains;        /* those of the live handle's retains that green contexts hold */
} primary;

static primary primaries[FCU_MAX_DEVICES];
static fcu_mutex primaries_lock = FCU_MUTEX_INIT;
static _Atomic bool holders_are_given_up;

static CUdevice device_of(const fcu_object *context)
{
    CUdevice device = 0;
    while (primaries[device].native != context->native)
        device++;
    return device;
}

static CUresult release(fcu_object *context)
{
    CUdevice device = device_of(context);
    return primaries[device].is_spared ? CUDA_SUCCESS : FCU_TRY(DevicePrimaryCtxRelease, device);
}

bool fcu_primary_spare(const fcu_object *object)
{
    for (primary *each = primaries; object->kind == FCU_HANDLE_CONTEXT && each < primaries + FCU_MAX_DEVICES; each++) {
        if (each->native == object->native) {
            each->is_spared = true;
            return true;
        }
    }
    return false;
}

static CUresult reset(fcu_object *context)
{
    CUdevice device = device_of(context);
    CUresult status = primaries[device].is_spared ? CUDA_ERROR_ILLEGAL_STATE : fcu_reset_natively(device);
    if (fcu_retains(context))
        (void)release(context);
    primaries[device].resetting = false;
    return status;
}

void fcu_primary_count_holders(CUdevice device, int change)
{
    primaries[device].holders += change;
}

void fcu_primary_give_up_on_holders(void)
{
    holders_are_given_up = true;
}

bool fcu_primary_reset_is_wanted(CUdevice device)
{
    return primaries[device].resets_wanted;
}

static bool check_device(fcu_call *call, CUdevice device)
{
    int count = 0;
    return FCU_DRIVER(call, DeviceGetCount, &count) &&
           ((device >= 0 && device < count && device < FCU_MAX_DEVICES) ||
            fcu_fail(call, FCU_ERROR_INVALID_DEVICE, "device is %d, and the ordinals here run from 0 to %d.", device,
                     count - 1));
}

/* Lets calls in flight end, and destructions that callbacks queued run. */
static void pause_unlocked(fcu_call *call, CUdevice device)
{
    fcu_unlock(&primaries_lock);
    fcu_ties_cut(primaries[device].native);
    fcu_reclaim(call);
    fcu_sleep(POLL_NANOSECONDS);
    fcu_lock(&primaries_lock);
}

static fcu_object *pin_primary(fcu_call *call, CUdevice device)
{
    return fcu_try_pin(call, fcu_find(FCU_HANDLE_CONTEXT, primaries[device].native));
}

static bool retain_natively(fcu_call *call, CUdevice device)
{
    CUcontext native = NULL;
    if (!FCU_DRIVER(call, DevicePrimaryCtxRetain, &native, device))
        return false;
    primaries[device].native = native;
    return true;
}

static bool retain(fcu_call *call, uint64_t *ctx, CUdevice device, bool for_green)
{
    if (!check_device(call, device))
        return false;
    fcu_lock(&primaries_lock);
    /* A reset that ran later would destroy what the new handle owned, behind its back. */
    while (primaries[device].resetting)
        pause_unlocked(call, device);
    fcu_lock(&fcu_context_birth_lock);
    bool retained = retain_natively(call, device);
    fcu_creation creation = {
        .kind = FCU_HANDLE_CONTEXT, .native = primaries[device].native, .destroy = release, .counted = true};
    retained = retained && fcu_adopt(call, creation, ctx);
    fcu_unlock(&fcu_context_birth_lock);
    primaries[device].green_retains += retained && for_green;
    fcu_unlock(&primaries_lock);
    return retained;
}

bool fcu_do_DevicePrimaryCtxRetain(fcu_call *call, uint64_t *ctx, int32_t device)
{
    return retain(call, ctx, device, false);
}

bool fcu_primary_keep(fcu_call *call, CUdevice device, fcu_object **context)
{
    uint64_t handle = 0;
    return retain(call, &handle, device, true) &&
           fcu_pin(call, handle, FCU_HANDLE_CONTEXT, "the primary context", context);
}

static bool is_active(fcu_call *call, CUdevice device, int *active)
{
    unsigned int flags = 0;
    return FCU_DRIVER(call, DevicePrimaryCtxGetState, device, &flags, active);
}

static bool drop_retain(fcu_call *call, fcu_object *context, CUdevice device)
{
    uint32_t retains = fcu_retains(context);
    if (!fcu_release(call, context, 1))
        return false;
    if (retains > 1 || context->origin == FCU_MADE)
        return true;

    /* It was borrowed before it was retained, and is borrowed again, unless its maker has let go meanwhile. */
    int active = 0;
    if (!fcu_check(call, release(context)) || !is_active(call, device, &active))
        return false;
    if (!active)
        fcu_write_off(context);
    return true;
}

static bool release_one(fcu_call *call, CUdevice device)
{
    if (primaries[device].retains_before_reset) {
        primaries[device].retains_before_reset--;
        return true;
    }
    fcu_object *context = pin_primary(call, device);
    if (!context || fcu_retains(context) == primaries[device].green_retains)
        return fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
                        "flatcu holds no retain of device %d's primary context, so this release is one too many. It "
                        "would have taken the context from its other users.",
                        device);
    return drop_retain(call, context, device);
}

bool fcu_primary_let_go(fcu_call *call, fcu_object *context)
{
    CUdevice device = device_of(context);
    fcu_lock(&primaries_lock);
    bool live = context->live;
    primaries[device].green_retains -= live;
    bool released = !live || drop_retain(call, context, device);
    fcu_unlock(&primaries_lock);
    return released;
}

bool fcu_do_DevicePrimaryCtxRelease(fcu_call *call, CUdevice device)
{
    if (!check_device(call, device))
        return false;
    fcu_lock(&primaries_lock);
    bool released = release_one(call, device);
    fcu_unlock(&primaries_lock);
    return released;
}

/* flatcu may have borrowed the context without knowing it for a primary one. Only a retain tells its address. */
static bool learn_address(fcu_call *call, CUdevice device)
{
    int active = 0;
    if (primaries[device].native)
        return true;
    return is_active(call, device, &active) &&
           (!active || (retain_natively(call, device) && FCU_DRIVER(call, DevicePrimaryCtxRelease, device)));
}

static bool start_reset(fcu_call *call, CUdevice device)
{
    primary *state = &primaries[device];
    if (state->is_spared)
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                        "the context has a failed capture that the driver would crash on ending. Restart the process.");
    if (!learn_address(call, device))
        return false;
    /* Calls may still be in flight under a handle that was released earlier. */
    while (fcu_is_pending(FCU_HANDLE_CONTEXT, state->native))
        pause_unlocked(call, device);
    fcu_object *context = pin_primary(call, device);
    if (!context)
        return fcu_check(call, fcu_reset_natively(device));
    state->resetting = true;
    if (fcu_retire(call, context, reset)) {
        state->retains_before_reset += fcu_retains(context) - state->green_retains;
        state->green_retains = 0;
        fcu_ties_cut(state->native);
        return true;
    }
    state->resetting = false;
    return fcu_check(call, fcu_reset_natively(device));
}

static bool may_keep_communicator(const fcu_object *object)
{
    return object->origin == FCU_MADE && (object->kind == FCU_HANDLE_COMM || object->kind == FCU_HANDLE_GRAPH_EXEC);
}

/* In a call of its own, so that the object is gone when this returns. */
static void destroy_now(const char *name, uint64_t handle)
{
    fcu_call call;
    bool muted = fcu_failure_mute(true);
    fcu_object *object = fcu_begin(&call, name, FCU_BEGIN_FINALIZER) ? fcu_try_pin(&call, handle) : NULL;
    if (object)
        (void)fcu_destroy(&call, object);
    (void)fcu_end(&call);
    fcu_failure_mute(muted);
}

/* The context stays meanwhile, so that after a refusal the program can still destroy all that is in the way. The reset
   itself would wait for this pin of it, which is therefore another call's. */
static bool close_communicators(fcu_call *call, CUdevice device)
{
    fcu_call own;
    const fcu_object *context = fcu_begin(&own, call->name, FCU_BEGIN_DRIVER) ? pin_primary(&own, device) : NULL;
    const uint64_t *handle = context ? fcu_list_within(&own, fcu_visit_tree, context, may_keep_communicator) : NULL;
    for (; handle && *handle; handle++)
        destroy_now(call->name, *handle);
    call->status = fcu_end(&own);
    return !call->status && fcu_check(call, fcu_await_no_claims(device));
}

static bool reset_unclaimed(fcu_call *call, CUdevice device)
{
    fcu_lock(&primaries_lock);
    bool started = start_reset(call, device);
    fcu_unlock(&primaries_lock);
    while (started && primaries[device].resetting && primaries[device].holders && !holders_are_given_up)
        fcu_sleep(POLL_NANOSECONDS);
    return started;
}

bool fcu_do_DevicePrimaryCtxReset(fcu_call *call, CUdevice device)
{
    if (!check_device(call, device))
        return false;
    primaries[device].resets_wanted++;
    bool started = (holders_are_given_up || !fcu_is_claimed(device) || close_communicators(call, device)) &&
                   reset_unclaimed(call, device);
    primaries[device].resets_wanted--;
    return started;
}
