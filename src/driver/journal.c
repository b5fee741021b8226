/* Standing in for the driver's waits, so that every wait counts, whichever part of flatcu makes it. */
#include "driver/journal.h"

fcu_journal_entry fcu_journal[FCU_JOURNAL_ENTRIES];
_Atomic uint64_t fcu_journal_length;
fcu_driver_entries fcu_unwatched_driver;

uint64_t fcu_per_thread_key(CUcontext context)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t thread;
    if (!thread)
        thread = ++threads;
    return ((uintptr_t)context ^ thread << 48) | FCU_PER_THREAD_KEY;
}

static CUcontext context_or_current(CUcontext context)
{
    if (!context)
        (void)fcu_driver.CtxGetCurrent(&context);
    return context;
}

static uint64_t key_of_stream(CUstream stream)
{
    return fcu_stream_key(stream, (uintptr_t)stream > FCU_PER_THREAD_KEY ? NULL : context_or_current(NULL));
}

static uint64_t journal_position(void)
{
    return atomic_load_explicit(&fcu_journal_length, memory_order_relaxed);
}

/* A loop that asks about the same thing must not push the launches out. */
void fcu_journal_note_done(uint64_t key, uint64_t before)
{
    const fcu_journal_entry *latest = &fcu_journal[(before - 1) % FCU_JOURNAL_ENTRIES];
    if (latest->stamp != ((before - 1) << FCU_JOURNAL_KIND_BITS | FCU_JOURNAL_DONE) || latest->key != key)
        fcu_journal_add(FCU_JOURNAL_DONE, key, before, NULL, NULL, 0);
}

static void note_record(CUevent event, uint64_t key, uint64_t before)
{
    fcu_journal_add(FCU_JOURNAL_RECORD, (uintptr_t)event, key, NULL, &before, sizeof before);
}

static void note_pair(fcu_journal_kind kind, uint64_t key, const void *other)
{
    fcu_journal_add(kind, key, (uintptr_t)other, NULL, NULL, 0);
}

/* Each entry point, and what its success shows. `before` is the journal's length at its start. */
// clang-format off
#define JOURNALLED(X) \
    X(StreamSynchronize, (CUstream stream), (stream), fcu_journal_note_done(key_of_stream(stream), before)) \
    X(StreamQuery, (CUstream stream), (stream), fcu_journal_note_done(key_of_stream(stream), before)) \
    X(EventSynchronize, (CUevent event), (event), fcu_journal_note_done((uintptr_t)event, before)) \
    X(EventQuery, (CUevent event), (event), fcu_journal_note_done((uintptr_t)event, before)) \
    X(CtxSynchronize_v2000, (void), (), fcu_journal_note_done((uintptr_t)context_or_current(NULL), before)) \
    X(CtxSynchronize_v13000, (CUcontext context), (context), \
      fcu_journal_note_done((uintptr_t)context_or_current(context), before)) \
    X(MemcpyDtoH, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes), \
      fcu_journal_note_done(key_of_stream(NULL), bytes ? before : 0)) \
    X(EventRecord, (CUevent event, CUstream stream), (event, stream), note_record(event, key_of_stream(stream), before)) \
    X(EventRecordWithFlags, (CUevent event, CUstream stream, unsigned flags), (event, stream, flags), \
      note_record(event, key_of_stream(stream), flags ? 0 : before)) \
    X(CtxRecordEvent, (CUcontext context, CUevent event), (context, event), \
      note_record(event, (uintptr_t)context_or_current(context), before)) \
    X(StreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags), \
      note_pair(FCU_JOURNAL_WAIT, key_of_stream(stream), event)) \
    X(StreamDestroy, (CUstream stream), (stream), note_pair(FCU_JOURNAL_END, (uintptr_t)stream, NULL)) \
    X(EventDestroy, (CUevent event), (event), note_pair(FCU_JOURNAL_END, (uintptr_t)event, NULL))
// clang-format on

#define DEFINE_JOURNALLED(entry, parameters, arguments, note)                                                          \
    static CUresult journalled_##entry parameters                                                                      \
    {                                                                                                                  \
        uint64_t before = journal_position();                                                                          \
        CUresult status = fcu_unwatched_driver.entry arguments;                                                        \
        if (status == CUDA_SUCCESS)                                                                                    \
            (note);                                                                                                    \
        (void)before;                                                                                                  \
        return status;                                                                                                 \
    }
JOURNALLED(DEFINE_JOURNALLED)

void fcu_journal_watch_driver(void)
{
    fcu_unwatched_driver = fcu_driver;
#define INSTALL_JOURNALLED(entry, ...) fcu_driver.entry = fcu_driver.entry ? journalled_##entry : NULL;
    JOURNALLED(INSTALL_JOURNALLED)
}
