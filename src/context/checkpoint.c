/* An operation's object is the driver's record of it, which lasts until the operation is complete. */
#include "context/calls.gen.h"

#include "driver/context_id.h"
#include "os/memory.h"

/* The attachment. They are the primary contexts that the operation's streams are in. */
typedef struct {
    fcu_attachment attachment;
    size_t count;
    struct {
        CUcontext native;
        unsigned long long id;
    } items[];
} operation_contexts;

/* Keeps a record from being read, or completed again, while it is completed. */
static fcu_mutex operations_lock = FCU_MUTEX_INIT;

static bool has_lost_streams(const fcu_object *operation)
{
    const operation_contexts *contexts = (const operation_contexts *)operation->attachment;
    for (size_t i = 0; i < contexts->count; i++)
        if (fcu_has_lost_id(contexts->items[i].native, contexts->items[i].id))
            return true;
    return false;
}

static CUresult complete(fcu_object *operation)
{
    return FCU_TRY(CheckpointOperationComplete, ((const CUcheckpointCustomStorageInfo *)operation->native)->handle);
}

static bool adopt(fcu_call *call, CUcheckpointCustomStorageInfo *record, fcu_checkpoint_storage *storage)
{
    if (!storage || !record)
        return true;
    operation_contexts *contexts = fcu_calloc(1, sizeof *contexts + record->deviceCount * sizeof *contexts->items);
    if (!contexts) {
        (void)FCU_TRY(CheckpointOperationComplete, record->handle);
        return fcu_fail_out_of_memory(call);
    }
    contexts->attachment.drop = fcu_free_attachment;
    contexts->count = record->deviceCount;
    for (size_t i = 0; i < contexts->count; i++)
        if (FCU_TRY(StreamGetCtx_v9020, record->perDeviceData[i].stream, &contexts->items[i].native) == CUDA_SUCCESS)
            (void)FCU_TRY(CtxGetId, contexts->items[i].native, &contexts->items[i].id);
    fcu_creation creation = {FCU_HANDLE_CHECKPOINT_OPERATION, record, .destroy = complete,
                             .attachment = &contexts->attachment};
    return fcu_adopt(call, creation, &storage->operation);
}

bool fcu_do_CheckpointProcessCheckpoint(fcu_call *call, int pid, CUcheckpointCheckpointArgs *arguments,
                                        fcu_checkpoint_storage *storage)
{
    CUcheckpointCustomStorageInfo *record = NULL;
    CUcheckpointCheckpointArgs whole = *arguments;
    whole.customStorageInfo_out = storage ? &record : NULL;
    return FCU_DRIVER(call, CheckpointProcessCheckpoint, pid, &whole) && adopt(call, record, storage);
}

bool fcu_do_CheckpointProcessRestore(fcu_call *call, int pid, CUcheckpointRestoreArgs *arguments,
                                     fcu_checkpoint_storage *storage)
{
    CUcheckpointCustomStorageInfo *record = NULL;
    CUcheckpointRestoreArgs whole = *arguments;
    whole.customStorageInfo_out = storage ? &record : NULL;
    return FCU_DRIVER(call, CheckpointProcessRestore, pid, &whole) && adopt(call, record, storage);
}

static void unlock(void *unused)
{
    (void)unused;
    fcu_unlock(&operations_lock);
}

/* NULL after recording the failure. */
static const CUcheckpointCustomStorageInfo *claim(fcu_call *call, fcu_object *operation)
{
    fcu_lock(&operations_lock);
    if (fcu_at_end(call, unlock, NULL) && !operation->live)
        fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "another thread has just completed the operation.");
    if (!call->status && has_lost_streams(operation)) {
        fcu_retire(call, operation, NULL);
        fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                 "the operation has ended, unfinished, with the primary context of one of its streams. Retain each "
                 "device's primary context, and reset none, until an operation is complete.");
    }
    return call->status ? NULL : operation->native;
}

static bool meet_stream(fcu_call *call, CUstream native, uint64_t *stream)
{
    CUcontext context = NULL;
    uint64_t ctx = 0;
    fcu_object *owner = NULL;
    return FCU_DRIVER(call, StreamGetCtx_v9020, native, &context) &&
           fcu_meet(call, FCU_HANDLE_CONTEXT, context, NULL, &ctx) &&
           fcu_pin(call, ctx, FCU_HANDLE_CONTEXT, "the stream's context", &owner) &&
           fcu_meet(call, FCU_HANDLE_STREAM, native, owner, stream);
}

bool fcu_do_CheckpointOperationGetMemory(fcu_call *call, fcu_object *operation, uint64_t *addresses, uint64_t *sizes,
                                         uint64_t *streams, uint64_t capacity, uint64_t *count)
{
    const CUcheckpointCustomStorageInfo *record = claim(call, operation);
    if (!record)
        return false;
    for (uint64_t i = 0; i < record->deviceCount && i < capacity; i++) {
        addresses[i] = record->perDeviceData[i].devPtr;
        sizes[i] = record->perDeviceData[i].size;
        if (!meet_stream(call, record->perDeviceData[i].stream, &streams[i]))
            return false;
    }
    *count = record->deviceCount;
    return true;
}

bool fcu_do_CheckpointOperationComplete(fcu_call *call, fcu_object *operation)
{
    const CUcheckpointCustomStorageInfo *record = claim(call, operation);
    size_t count = record ? record->deviceCount : 0;
    uint64_t *streams = record ? fcu_scratch(call, count, sizeof *streams) : NULL;
    if (!streams)
        return false;
    for (size_t i = 0; i < count; i++)
        streams[i] = fcu_find(FCU_HANDLE_STREAM, record->perDeviceData[i].stream);
    if (!fcu_check(call, complete(operation)))
        return false;
    for (size_t i = 0; i < count; i++) {
        fcu_object *stream = fcu_try_pin(call, streams[i]);
        if (stream)
            fcu_retire(call, stream, NULL);
    }
    fcu_retire(call, operation, NULL);
    return true;
}
