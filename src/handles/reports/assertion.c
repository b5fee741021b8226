#include "handles/reports/assertion.h"

#include "driver/entries.h"
#include "driver/log.h"
#include "driver/pointer.h"
#include "os/thread.h"

#include <inttypes.h>

enum { ASSERTION_NOTES = 16 };

/* A context pins one until its own end. The memory is flatcu's, so it can be read whatever has happened. */
static fcu_assertion_note assertion_notes[ASSERTION_NOTES];
static CUcontext note_contexts[ASSERTION_NOTES];

static bool is_note_pinned(size_t index)
{
    unsigned int type = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &type, (uintptr_t)&assertion_notes[index]);
    return type != 0;
}

static fcu_assertion_note *note_of(CUcontext context)
{
    for (size_t i = 0; i < ASSERTION_NOTES; i++)
        if (note_contexts[i] == context && is_note_pinned(i))
            return &assertion_notes[i];
    size_t spare = 0;
    while (spare < ASSERTION_NOTES && is_note_pinned(spare))
        spare++;
    if (spare == ASSERTION_NOTES || FCU_TRY(MemHostRegister, &assertion_notes[spare], sizeof *assertion_notes,
                                            CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) != CUDA_SUCCESS)
        return NULL;
    note_contexts[spare] = context;
    return &assertion_notes[spare];
}

void fcu_assertion_connect(CUcontext context, CUmodule module)
{
    static fcu_mutex lock = FCU_MUTEX_INIT;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUdeviceptr address = 0;
    CUdeviceptr variable = 0;
    size_t bytes = 0;
    CUstream stream = NULL;
    (void)FCU_TRY(ThreadExchangeStreamCaptureMode, &mode);
    fcu_lock(&lock);
    fcu_assertion_note *note = note_of(context);
    fcu_unlock(&lock);
    if (note && FCU_TRY(MemHostGetDevicePointer, &address, note, 0) == CUDA_SUCCESS &&
        FCU_TRY(ModuleGetGlobal, &variable, &bytes, module, FCU_ASSERTION_VARIABLE) == CUDA_SUCCESS &&
        bytes == sizeof address && FCU_TRY(StreamCreate, &stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
        (void)FCU_TRY(MemcpyHtoDAsync, variable, &address, sizeof address, stream);
        (void)FCU_TRY(StreamSynchronize, stream);
        (void)FCU_TRY(StreamDestroy, stream);
    }
    (void)FCU_TRY(ThreadExchangeStreamCaptureMode, &mode);
    fcu_log_clear();
}

void fcu_add_assertions(fcu_text *text)
{
    const int most = sizeof assertion_notes->file;
    for (const fcu_assertion_note *note = assertion_notes; note < assertion_notes + ASSERTION_NOTES; note++)
        if (note->line)
            fcu_text_add(text,
                         "%.*s:%" PRIu32 ": assert(%.*s) failed in %.*s, in thread (%" PRIu32 ", %" PRIu32 ", %" PRIu32
                         ") of block (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ").\n",
                         most, note->file, note->line, most, note->condition, most, note->function, note->thread[0],
                         note->thread[1], note->thread[2], note->block[0], note->block[1], note->block[2]);
}
