#include "stream/lookout.h"

#include "context/background.h"
#include "context/exiting.h"
#include "os/memory.h"
#include "os/process.h"
#include "stream/poll.h"
#include "stream/wait.h"

enum { NAP_NS = 200000 };

typedef struct watch {
    fcu_streams *context;
    fcu_event *event;
    CUstreamCallback callback;
    void *notice;
    CUresult status;
    struct watch *next;
} watch;

static watch *newest; /* under fcu_order_lock */
static _Atomic bool has_thread;

static void query_watched(void *value)
{
    watch *watched = value;
    if (watched->context->closed)
        return;
    fcu_errand errand = fcu_errand_begin(watched->context);
    watched->status = fcu_query_event(watched->event->native);
    fcu_errand_end(errand);
    /* The driver would do so before a callback. */
    if (watched->status == CUDA_SUCCESS && fcu_kernels_print != FCU_NONE_PRINT) {
        fcu_lock(&fcu_order_lock);
        if (!watched->context->closed)
            fcu_have_driver_print(watched->context);
        fcu_unlock(&fcu_order_lock);
    }
    fcu_log_clear();
}

/* It lets go of the lock meanwhile. */
static void ask_about(watch *watched)
{
    if (watched->context->closed) {
        watched->status = CUDA_SUCCESS;
        return;
    }
    fcu_unlock(&fcu_order_lock);
    fcu_visit("flatcu's lookout", watched->context->handle, query_watched, watched);
    fcu_lock(&fcu_order_lock);
}

/* It asks about the newest first and delivers the oldest first, which keeps a stream's tokens in order. */
static void deliver_what_is_done(void)
{
    watch *done = NULL;
    for (watch *each = newest; each; each = each->next)
        ask_about(each);
    for (watch **link = &newest, *each = NULL; (each = *link);) {
        if (each->status == CUDA_ERROR_NOT_READY) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        each->next = done;
        done = each;
    }
    for (watch *next = NULL; done; done = next) {
        next = done->next;
        done->callback(NULL, done->status, done->notice);
        if (!done->context->closed) {
            done->event->is_watched = false;
            fcu_event_give_back(done->context, done->event);
        }
        fcu_streams_release(done->context);
        fcu_free(done);
    }
}

static void *keep_watch(void *unused)
{
    (void)unused;
    for (bool has_more = true; has_more;) {
        fcu_sleep(NAP_NS);
        fcu_lock(&fcu_order_lock);
        deliver_what_is_done();
        has_more = newest != NULL;
        has_thread = has_more;
        fcu_unlock(&fcu_order_lock);
    }
    return fcu_end_own_thread();
}

bool fcu_lookout_is_busy(void)
{
    return has_thread;
}

static CUresult mark_end(fcu_streams *context, CUstream stream, fcu_event **event)
{
    fcu_errand errand = fcu_errand_begin(context);
    CUresult status = fcu_event_borrow(context, event);
    if (status == CUDA_SUCCESS && (status = FCU_TRY(EventRecord, (*event)->native, stream)) != CUDA_SUCCESS)
        fcu_event_give_back(context, *event);
    fcu_errand_end(errand);
    return status;
}

CUresult fcu_look_out_for(fcu_call *call, CUstream stream, CUstreamCallback callback, void *notice)
{
    watch *added = fcu_malloc(sizeof *added);
    fcu_event *event = NULL;
    fcu_lock(&fcu_order_lock);
    has_thread = has_thread || fcu_background_start(keep_watch, NULL);
    fcu_streams *context = added && has_thread ? fcu_streams_of(call, call->context) : NULL;
    CUresult status = context ? mark_end(context, stream, &event) : CUDA_ERROR_OUT_OF_MEMORY;
    if (status == CUDA_SUCCESS) {
        context->references++;
        event->is_watched = true;
        *added = (watch){context, event, callback, notice, CUDA_ERROR_NOT_READY, newest};
        newest = added;
    } else {
        fcu_free(added);
    }
    fcu_unlock(&fcu_order_lock);
    return status;
}
