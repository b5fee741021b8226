#include "handles/call.h"

#include "error/failure.h"
#include "handles/private/table.h"
#include "handles/private/untying.h"
#include "handles/reports/fault.h"
#include "os/memory.h"

static void record(fcu_call *call, int32_t status, const char *format, va_list arguments) FCU_PRINTF(3, 0);
static void record(fcu_call *call, int32_t status, const char *format, va_list arguments)
{
    call->status = status;
    fcu_notice_status(status);
    fcu_failure_record(call->name, status, format, arguments);
}

bool fcu_fail(fcu_call *call, int32_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(call, status, format, arguments);
    va_end(arguments);
    return false;
}

bool fcu_explain(fcu_call *call, const char *format, ...)
{
    if (call->status == FCU_SUCCESS || call->status == FCU_ERROR_NOT_READY)
        return false;
    va_list arguments;
    va_start(arguments, format);
    fcu_failure_extend(format, arguments);
    va_end(arguments);
    return false;
}

bool fcu_fail_in_driver(fcu_call *call, CUresult status)
{
    if (status == CUDA_ERROR_DEINITIALIZED && call->finalizing)
        return false;
    if (status == CUDA_ERROR_NOT_READY) {
        call->status = FCU_ERROR_NOT_READY;
        return false;
    }
    const fcu_log *log = &fcu_thread_log;
    if (log->length && log->is_refusal) {
        fcu_fail(call, (int32_t)status, "%s", log->text);
    } else {
        fcu_fail(call, (int32_t)status, NULL);
        if (log->length)
            fcu_explain(call, "The driver said: %.*s", (int)log->length, log->text);
    }
    fcu_log_clear();
    return false;
}

bool fcu_fail_out_of_memory(fcu_call *call)
{
    return fcu_fail(call, FCU_ERROR_OUT_OF_MEMORY, "the host, not the GPU, is out of memory.");
}

bool fcu_fail_to_load(fcu_call *call)
{
    const fcu_driver_state *driver = fcu_driver_load();
    if (!driver->reason.length)
        return fcu_fail(call, driver->status, NULL);
    return fcu_fail(call, driver->status, "%s", driver->reason.data);
}

bool fcu_fail_too_old(fcu_call *call, const char *what, int32_t version)
{
    const fcu_driver_state *driver = fcu_driver_load();
    const char *remedy = "Update the NVIDIA driver.";
    if (version <= driver->version)
        remedy = "It lacks the function all the same, as drivers for other platforms or installed in part may.";
    else if (version <= driver->actual_version)
        remedy = "FLATCU_MAX_DRIVER_VERSION makes it so; raise or unset that.";
    return fcu_fail(call, FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                    "%s needs a driver for CUDA %d.%d or later, and this one is for %d.%d. %s", what,
                    FCU_VERSION_PARTS(version), FCU_VERSION_PARTS(driver->version), remedy);
}

static void leave(void *hazards)
{
    if (fcu_forked)
        return;
    fcu_lock(&fcu_table_lock);
    fcu_hazards_remove(hazards);
    if (fcu_ties_cut_thread(hazards))
        fcu_work_queued = true;
    fcu_unlock(&fcu_table_lock);
    /* Another library's destructor may still call in, and then joins again. */
    fcu_this_thread.hazards = NULL;
    fcu_free(hazards);
}

static bool join(void)
{
    static fcu_exit_hook hook = {.run = leave};
    if (fcu_this_thread.hazards)
        return true;
    fcu_hazards *hazards = fcu_calloc(1, sizeof *hazards);
    if (!hazards || !fcu_at_thread_exit(&hook, hazards)) {
        fcu_free(hazards);
        return false;
    }
    hazards->log = &fcu_thread_log;
    fcu_lock(&fcu_table_lock);
    fcu_hazards_add(hazards);
    fcu_unlock(&fcu_table_lock);
    fcu_this_thread.hazards = hazards;
    return true;
}

bool fcu_begin_slowly(fcu_call *call, fcu_begin_mode mode)
{
    if (fcu_forked)
        return fcu_fail(call, FCU_ERROR_NOT_INITIALIZED,
                        "this process was forked after its parent had loaded the driver, which cannot work in a "
                        "forked child. Spawn the process instead (in Python's multiprocessing, the \"spawn\" start "
                        "method), or fork before the first use of the GPU.");
    if (mode == FCU_BEGIN_DRIVER && fcu_this_thread.callback_depth)
        return fcu_fail(call, FCU_ERROR_NOT_PERMITTED,
                        "it was called inside a callback, where only destroying and freeing are allowed. Have the "
                        "callback signal another thread to make this call.");
    if (mode != FCU_BEGIN_LOCAL && fcu_driver_load()->status)
        return fcu_fail_to_load(call);
    if (!join())
        return fcu_fail_out_of_memory(call);
    /* A call that finds only now that it needs the driver must still let go of what it has pinned. */
    if (!call->hazards)
        fcu_begin_with(call, fcu_this_thread.hazards);
    return true;
}

/* A heap block starts with the cleanup that frees it. */
typedef struct {
    fcu_cleanup cleanup;
    alignas(16) char bytes[];
} scratch_block;

void *fcu_scratch(fcu_call *call, uint64_t count, size_t size)
{
    if (size && count > (SIZE_MAX / 2) / size) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    size_t bytes = (count * size + 15) & ~(size_t)15;
    if (bytes <= sizeof call->scratch - call->scratch_used) {
        void *memory = memset(call->scratch + call->scratch_used, 0, bytes);
        call->scratch_used += (uint32_t)bytes;
        return memory;
    }
    scratch_block *block = fcu_calloc(1, sizeof *block + bytes);
    if (!block) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    block->cleanup = (fcu_cleanup){fcu_free, block, call->cleanups};
    call->cleanups = &block->cleanup;
    return block->bytes;
}

bool fcu_at_end(fcu_call *call, void (*run)(void *value), void *value)
{
    fcu_cleanup *cleanup = fcu_scratch(call, 1, sizeof *cleanup);
    if (!cleanup) {
        run(value);
        return false;
    }
    *cleanup = (fcu_cleanup){run, value, call->cleanups};
    call->cleanups = cleanup;
    return true;
}

void fcu_run_cleanups(fcu_call *call)
{
    while (call->cleanups) {
        fcu_cleanup cleanup = *call->cleanups;
        call->cleanups = cleanup.next;
        cleanup.run(cleanup.value);
    }
}

void fcu_pop_context(void)
{
    CUcontext popped = NULL;
    /* The caller's later work would run in the wrong context, so try the driver's other way to pop. */
    if (FCU_UNLIKELY(fcu_driver.CtxPopCurrent(&popped) != CUDA_SUCCESS))
        (void)FCU_TRY(CtxSetCurrent, NULL);
}

static void restore_capture_mode(void *value)
{
    CUstreamCaptureMode mode = (CUstreamCaptureMode)(uintptr_t)value;
    (void)fcu_driver.ThreadExchangeStreamCaptureMode(&mode);
}

bool fcu_relax_capture(fcu_call *call)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    return !fcu_driver.ThreadExchangeStreamCaptureMode || (FCU_DRIVER(call, ThreadExchangeStreamCaptureMode, &mode) &&
                                                           fcu_at_end(call, restore_capture_mode, FCU_AS_NATIVE(mode)));
}

void fcu_relax_thread(void)
{
    (void)FCU_TRY(ThreadExchangeStreamCaptureMode, &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
}
