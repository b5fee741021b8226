#include "stream/calls.gen.h"

#include "handles/callback.h"
#include "os/memory.h"
#include "stream/host_call.h"
#include "stream/marks.h"

static void *copy_to_heap(fcu_call *call, const void *value, size_t size)
{
    void *copy = fcu_malloc(size);
    if (copy)
        return memcpy(copy, value, size);
    fcu_fail_out_of_memory(call);
    return NULL;
}

/* The driver runs a stream callback exactly once, whatever happens to the device, so it can free its own data. */
static bool queue_once(fcu_call *call, CUstream stream, CUstreamCallback run, const void *data, size_t size,
                       unsigned int flags)
{
    void *copy = copy_to_heap(call, data, size);
    if (copy && FCU_DRIVER(call, StreamAddCallback, stream, run, copy, flags))
        return true;
    fcu_free(copy);
    return false;
}

static void CUDA_CB run_unless_failed(CUstream stream, CUresult status, void *host_call)
{
    (void)stream;
    if (status == CUDA_SUCCESS)
        fcu_host_call_run(host_call);
    fcu_free(host_call);
}

static void CUDA_CB run_and_free(void *host_call)
{
    run_unless_failed(NULL, CUDA_SUCCESS, host_call);
}

/* A stream callback has no such mode. After a device error, the data stays until the restart that the error asks for.
 */
static bool queue_in_mode(fcu_call *call, CUstream stream, fcu_host_call host_call, uint32_t sync_mode)
{
    void *copy = copy_to_heap(call, &host_call, sizeof host_call);
    if (copy && FCU_DRIVER(call, LaunchHostFunc_v13010, stream, run_and_free, copy, sync_mode))
        return true;
    fcu_free(copy);
    return false;
}

bool fcu_do_LaunchHostFuncV2(fcu_call *call, uint64_t stream, fcuHostFn function, void *user_data, uint32_t sync_mode)
{
    CUstream native = NULL;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call) ||
        !fcu_ask_capture(call, native, &capture, NULL, &graph))
        return false;
    fcu_host_call host_call = {function, user_data, call->context->handle};
    /* The driver drops a host function after a device error without a word, which would leak its data. */
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return sync_mode ? queue_in_mode(call, native, host_call, sync_mode)
                         : queue_once(call, native, run_unless_failed, &host_call, sizeof host_call, 0);
    if (capture != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_INVALIDATED, NULL);
    void *held = fcu_host_token_in_graph(call, graph, host_call);
    return held && (sync_mode ? FCU_DRIVER(call, LaunchHostFunc_v13010, native, fcu_host_token_run, held, sync_mode)
                              : FCU_DRIVER(call, LaunchHostFunc_v10000, native, fcu_host_token_run, held));
}

bool fcu_do_LaunchHostFunc(fcu_call *call, uint64_t stream, fcuHostFn function, void *user_data)
{
    return fcu_do_LaunchHostFuncV2(call, stream, function, user_data, CU_HOST_TASK_BLOCKING);
}

typedef struct {
    fcuStreamCallback function;
    void *user_data;
    uint64_t stream;
    uint64_t context;
} stream_callback;

static void CUDA_CB run_stream_callback(CUstream stream, CUresult status, void *data)
{
    (void)stream;
    stream_callback *user = data;
    uint64_t outer_context = fcu_callback_enter(user->context);
    user->function(user->stream, (int32_t)status, user->user_data);
    fcu_callback_leave(outer_context);
    fcu_free(user);
}

bool fcu_do_StreamAddCallback(fcu_call *call, uint64_t stream, fcuStreamCallback callback, void *user_data,
                              uint32_t flags)
{
    CUstream native = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call))
        return false;
    stream_callback user = {callback, user_data, stream, call->context->handle};
    return queue_once(call, native, run_stream_callback, &user, sizeof user, flags);
}
