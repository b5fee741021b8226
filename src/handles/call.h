/* One call through the ABI, from fcu_begin to fcu_end. Its steps return false after recording why, so they chain
   with &&, and fcu_end undoes whatever they did. */
#ifndef FCU_HANDLES_CALL_H
#define FCU_HANDLES_CALL_H

#include "driver/entries.h"
#include "driver/loader.h"
#include "driver/log.h"
#include "flatcu.h"
#include "handles/private/hazards.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

/* Something to do when the call ends, latest first. */
typedef struct fcu_cleanup {
    void (*run)(void *value);
    void *value;
    struct fcu_cleanup *next;
} fcu_cleanup;

struct fcu_call {
    const char *name;
    int32_t status;
    bool finalizing;    /* it destroys or frees, so a driver that has shut down counts as success */
    bool wants_context; /* it named stream 0, 1 or 2 */
    bool entered;       /* `context` is current */
    bool pushed;
    bool is_captured;     /* its stream is in one of flatcu's captures */
    bool is_uncaptured;   /* it has made sure that its stream is in no capture at all */
    bool holds_others_up; /* it has a lock or a claim, and so must not wait for a turn */
    fcu_object *context;
    fcu_hazards *hazards;
    uint32_t first_slot;
    uint32_t scratch_used;
    uint64_t destroyed; /* the handle whose destruction gives this call its status */
    fcu_cleanup *cleanups;
    alignas(16) char scratch[1024];
};

/* What a call needs before it can start. */
typedef enum {
    FCU_BEGIN_DRIVER,    /* a working driver, and not to be in a callback */
    FCU_BEGIN_FINALIZER, /* a working driver */
    FCU_BEGIN_LOCAL,     /* nothing, though it may use handles */
} fcu_begin_mode;

bool fcu_begin_slowly(fcu_call *call, fcu_begin_mode mode) FCU_COLD;
void fcu_run_cleanups(fcu_call *call);
void fcu_reclaim(fcu_call *call);

/* In a call: this thread is flatcu's own, so a destruction that the program asks for waits for its calls. */
void fcu_work_in_background(void);

/* Undoes a push of flatcu's own. */
void fcu_pop_context(void);

/* For calls that touch no handle, driver or lock, and so work even in a forked child. */
static inline bool fcu_begin_pure(fcu_call *call, const char *name)
{
    memset(call, 0, offsetof(fcu_call, scratch));
    call->name = name;
    return true;
}

static inline void fcu_begin_with(fcu_call *call, fcu_hazards *hazards)
{
    hazards->log->length = 0;
    call->hazards = hazards;
    call->first_slot = hazards->used;
}

static inline bool fcu_begin(fcu_call *call, const char *name, fcu_begin_mode mode)
{
    const fcu_thread thread = fcu_this_thread;
    fcu_begin_pure(call, name);
    call->finalizing = mode == FCU_BEGIN_FINALIZER;
    if (FCU_UNLIKELY(!thread.hazards || thread.callback_depth ||
                     !atomic_load_explicit(&fcu_driver_ready, memory_order_acquire)))
        return fcu_begin_slowly(call, mode);
    fcu_begin_with(call, thread.hazards);
    return true;
}

static inline int32_t fcu_end(fcu_call *call)
{
    if (call->cleanups)
        fcu_run_cleanups(call);
    if (call->pushed)
        fcu_pop_context();
    fcu_hazards *hazards = call->hazards;
    if (FCU_UNLIKELY(!hazards))
        return call->status;
    uint32_t first = call->first_slot;
    if (hazards->used > first) {
        for (uint32_t slot = hazards->used - 1; slot > first; slot--)
            atomic_store_explicit(&hazards->slots[slot], NULL, memory_order_release);
        hazards->used = first;
        /* The one full barrier, before the flag is read. */
        hazards->slots[first] = NULL;
    }
    if (FCU_UNLIKELY(hazards->owes_reclaim || atomic_load_explicit(&fcu_work_queued, memory_order_relaxed)))
        fcu_reclaim(call);
    return call->status;
}

/* Failing. Each returns false. A cause starts in lower case and ends with a full stop; a remedy follows it. */
bool fcu_fail(fcu_call *call, int32_t status, const char *format, ...) FCU_PRINTF(3, 4) FCU_COLD;
bool fcu_fail_in_driver(fcu_call *call, CUresult status) FCU_COLD;
bool fcu_fail_out_of_memory(fcu_call *call) FCU_COLD;
bool fcu_fail_to_load(fcu_call *call) FCU_COLD;
bool fcu_fail_too_old(fcu_call *call, const char *what, int32_t version) FCU_COLD;

/* Adds a line to the message of the call that has just failed. */
bool fcu_explain(fcu_call *call, const char *format, ...) FCU_PRINTF(2, 3) FCU_COLD;

static inline bool fcu_check(fcu_call *call, CUresult status)
{
    return FCU_LIKELY(status == CUDA_SUCCESS) || fcu_fail_in_driver(call, status);
}

/* `entry` is a member of fcu_driver: MemAlloc, or CtxCreate_v12050 where there are several forms. */
#define FCU_NEED(call, entry) (FCU_LIKELY(fcu_driver.entry) || fcu_fail_too_old(call, FCU_ENTRY_##entry))
#define FCU_DRIVER(call, entry, ...) (FCU_NEED(call, entry) && fcu_check(call, fcu_driver.entry(__VA_ARGS__)))

static inline bool fcu_need_version(fcu_call *call, const char *what, int32_t version)
{
    return fcu_driver_version() >= version || fcu_fail_too_old(call, what, version);
}

/* Zeroed memory, aligned to 16 bytes, that lasts until the call ends. NULL after recording the failure. */
void *fcu_scratch(fcu_call *call, uint64_t count, size_t size);

/* If even this fails, the function runs at once. */
bool fcu_at_end(fcu_call *call, void (*run)(void *value), void *value);

/* Lets the rest of the call do what would otherwise break a capture, on this thread or another. */
bool fcu_relax_capture(fcu_call *call);

/* The same for good, on a thread of flatcu's own. */
void fcu_relax_thread(void);

#endif
