/* Allocating and freeing in stream order. A capture can free only what a graph allocated, yet a finalizer may free
   anything at any time: such a free waits until the capture has ended. Its stream may be gone, too. */
#include "driver/pointer.h"
#include "memory/calls.gen.h"
#include "memory/graph_memory.h"
#include "memory/pool.h"
#include "memory/queued_frees.h"
#include "memory/watched_frees.h"
#include "stream/barrier.h"
#include "stream/registry.h"

static void wait_in_every_context(void)
{
    for (uint64_t handle = fcu_context_after(0); handle; handle = fcu_context_after(handle)) {
        fcu_call call;
        const fcu_object *context =
            fcu_begin(&call, "a barrier", FCU_BEGIN_FINALIZER) ? fcu_try_pin(&call, handle) : NULL;
        if (context && context->companion)
            (void)fcu_barrier((const fcu_streams *)context->companion);
        (void)fcu_end(&call);
    }
}

/* The work of a stream that is gone may still be running. Like cuMemFree for other memory, this waits for it. */
static bool free_without_stream(fcu_call *call, CUdeviceptr address)
{
    wait_in_every_context();
    if (!fcu_need_allocated(call, address) || !fcu_relax_capture(call) || !FCU_DRIVER(call, MemFree, address))
        return false;
    fcu_resume(FCU_AWAITS_FREE);
    return true;
}

/* The address, the stream, and the stream's context if it was known. Other memory than a pool's has ended with that. */
static int32_t replay(const uint64_t *arguments)
{
    int32_t status = fcuMemFreeAsync(arguments[0], arguments[1]);
    if (status != FCU_ERROR_INVALID_HANDLE || !arguments[2])
        return status;
    fcu_call call;
    if (fcu_begin(&call, "fcuMemFreeAsync", FCU_BEGIN_FINALIZER) && fcu_use_context(&call, arguments[2]) &&
        fcu_enter(&call))
        free_without_stream(&call, arguments[0]);
    return fcu_end(&call);
}

/* In no context, since the memory may outlast it. */
static bool postpone_free(fcu_call *call, CUdeviceptr address, uint64_t stream, fcu_occasion occasion)
{
    fcu_call apart;
    fcu_begin_pure(&apart, call->name);
    fcu_postpone(&apart,
                 (fcu_postponed){replay, {address, stream, call->context ? call->context->handle : 0}, occasion});
    call->status = fcu_end(&apart);
    return !call->status;
}

static bool free_after_capture(fcu_call *call, CUdeviceptr address, CUstream stream)
{
    if (!fcu_starts_an_allocation(address))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "address 0x%llx is not the start of an allocation.", address);
    uint64_t handle = 0;
    if (!((uintptr_t)stream <= FCU_LAST_SPECIAL_STREAM ? fcu_special_stream(call, stream, call->context, &handle)
                                                       : fcu_meet(call, FCU_HANDLE_STREAM, stream, NULL, &handle)))
        return false;
    return postpone_free(call, address, handle, FCU_AWAITS_CAPTURE_END);
}

static bool free_in_order(fcu_call *call, CUdeviceptr address, CUstream stream, uint64_t handle)
{
    if (!address)
        return true;
    if (!fcu_need_no_queued_free(call, address))
        return false;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    /* Work on the legacy stream would break the capture of a blocking one. */
    if (FCU_TRY(StreamIsCapturing, stream, &capture) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
        capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return free_after_capture(call, address, stream);
    if (capture == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        CUresult status = fcu_driver.MemFreeAsync(address, stream);
        return status == CUDA_ERROR_INVALID_VALUE ? free_after_capture(call, address, stream) : fcu_check(call, status);
    }
    if (!fcu_need_allocated(call, address) || !fcu_free_under_watch(call, address, stream, handle))
        return false;
    fcu_resume(FCU_AWAITS_FREE);
    return true;
}

bool fcu_do_MemFree(fcu_call *call, CUdeviceptr address)
{
    if (!fcu_need_no_queued_free(call, address) || !fcu_need_allocated(call, address) ||
        !FCU_DRIVER(call, MemFree, address))
        return false;
    fcu_resume(FCU_AWAITS_FREE);
    return true;
}

bool fcu_do_MemFreeHost(fcu_call *call, void *address)
{
    return fcu_need_no_buffer(call, (uintptr_t)address) && FCU_DRIVER(call, MemFreeHost, address);
}

static int32_t free_on_held_stream(const uint64_t *arguments)
{
    fcu_object *stream = FCU_AS_NATIVE(arguments[1]);
    fcu_call call;
    if (fcu_begin(&call, "fcuMemFreeAsync", FCU_BEGIN_FINALIZER)) {
        call.context = stream->context;
        if (fcu_enter(&call) && fcu_relax_capture(&call))
            free_in_order(&call, arguments[0], stream->native, stream->handle);
    }
    int32_t status = fcu_end(&call);
    fcu_let_go(stream);
    return status;
}

/* A finalizer often destroys the stream next, or its context, so the stream is held until the free is on it. */
static bool free_after_callback(fcu_call *call, uint64_t address, uint64_t stream)
{
    if (stream <= FCU_LAST_SPECIAL_STREAM)
        return fcu_use_context(call, 0) && fcu_special_stream(call, FCU_AS_NATIVE(stream), call->context, &stream) &&
               postpone_free(call, address, stream, FCU_AWAITS_NOTHING);
    fcu_object *pinned = fcu_kept_object(stream);
    fcu_hold(pinned);
    call->context = NULL;
    if (fcu_postpone(call, (fcu_postponed){free_on_held_stream, {address, (uintptr_t)pinned}, 0}))
        return true;
    fcu_let_go(pinned);
    return false;
}

bool fcu_do_MemFreeAsync(fcu_call *call, uint64_t address, uint64_t stream)
{
    CUstream native = NULL;
    if (FCU_UNLIKELY(fcu_is_stale(stream))) {
        if (fcu_in_callback())
            return postpone_free(call, address, stream, FCU_AWAITS_NOTHING);
        if (fcu_is_pool_memory(address))
            return fcu_need_no_queued_free(call, address) && free_without_stream(call, address);
    }
    if (!fcu_use_stream(call, stream, "stream", &native))
        return false;
    if (fcu_in_callback())
        return free_after_callback(call, address, stream);
    return fcu_enter(call) && fcu_relax_capture(call) && free_in_order(call, address, native, stream);
}

bool fcu_do_MemAllocAsync(fcu_call *call, CUdeviceptr *address, size_t bytes, CUstream stream)
{
    /* For captures that another library ended. */
    fcu_resume(FCU_AWAITS_CAPTURE_END);
    if (FCU_DRIVER(call, MemAllocAsync, address, bytes, stream)) {
        fcu_note_allocated(*address);
        return true;
    }
    CUdevice device = 0;
    return FCU_TRY(CtxGetDevice_v2000, &device) == CUDA_SUCCESS && fcu_explain_missing_pools(call, device);
}

bool fcu_do_MemAllocFromPoolAsync(fcu_call *call, CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                  CUstream stream)
{
    fcu_resume(FCU_AWAITS_CAPTURE_END);
    if (!FCU_DRIVER(call, MemAllocFromPoolAsync, address, bytes, pool, stream))
        return false;
    fcu_note_allocated(*address);
    return true;
}
