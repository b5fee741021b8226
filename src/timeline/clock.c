#include "timeline/clock.h"

#include "driver/context_id.h"
#include "driver/journal.h"
#include "handles/call.h"
#include "os/process.h"

enum {
    ANCHOR_AGE_NS = 200000000,
    /* An event that takes longer than this to be seen says too little about when it happened. */
    PROMPT_EVENT_NS = 30000,
    ANCHOR_ATTEMPTS = 4,
};

fcu_clock_visit fcu_clock_enter(const fcu_clock *clock)
{
    fcu_clock_visit visit = {fcu_driver.CtxPushCurrent(clock->context) == CUDA_SUCCESS, CU_STREAM_CAPTURE_MODE_RELAXED};
    (void)FCU_TRY(ThreadExchangeStreamCaptureMode, &visit.mode);
    return visit;
}

void fcu_clock_leave(fcu_clock_visit visit)
{
    (void)FCU_TRY(ThreadExchangeStreamCaptureMode, &visit.mode);
    if (visit.pushed)
        fcu_pop_context();
    fcu_log_clear();
}

CUevent fcu_clock_new_event(const fcu_clock *clock)
{
    CUevent event = NULL;
    fcu_clock_visit visit = fcu_clock_enter(clock);
    CUresult status = FCU_TRY(EventCreate, &event, CU_EVENT_DEFAULT);
    fcu_clock_leave(visit);
    return status == CUDA_SUCCESS ? event : NULL;
}

/* Says whether the event was seen promptly. A late one is better than none. */
static bool try_anchor(fcu_clock *clock)
{
    CUevent event = clock->next_anchor ? clock->next_anchor : fcu_clock_new_event(clock);
    uint64_t start = fcu_now();
    CUresult status = event ? fcu_unwatched_driver.EventRecord(event, clock->quiet) : CUDA_ERROR_OUT_OF_MEMORY;
    bool is_recorded = status == CUDA_SUCCESS;
    uint64_t now = fcu_now();
    for (status = CUDA_ERROR_NOT_READY; is_recorded && status == CUDA_ERROR_NOT_READY && now - start < PROMPT_EVENT_NS;
         now = fcu_now())
        status = fcu_unwatched_driver.EventQuery(event);
    bool is_prompt = status == CUDA_SUCCESS && now - start < PROMPT_EVENT_NS;
    if (is_prompt || (is_recorded && !clock->anchor)) {
        CUevent earlier = clock->anchor;
        clock->anchor = event;
        clock->anchor_time = now;
        event = earlier;
    }
    clock->next_anchor = event;
    return is_prompt;
}

void fcu_clock_check(fcu_clock *clock)
{
    if (clock->anchor && fcu_now() - clock->checked_time < ANCHOR_AGE_NS)
        return;
    for (int i = 0; i < ANCHOR_ATTEMPTS && !try_anchor(clock); i++)
        continue;
    clock->checked_time = fcu_now();
}

bool fcu_clock_open(fcu_clock *clock, CUcontext context)
{
    *clock = (fcu_clock){.context = context};
    (void)FCU_TRY(CtxGetId, context, &clock->id);
    fcu_clock_visit visit = fcu_clock_enter(clock);
    if (FCU_TRY(StreamCreate, &clock->quiet, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS)
        fcu_clock_check(clock);
    fcu_clock_leave(visit);
    if (clock->anchor)
        return true;
    fcu_clock_close(clock);
    return false;
}

void fcu_clock_close(const fcu_clock *clock)
{
    fcu_clock_visit visit = fcu_clock_enter(clock);
    fcu_clock_end_event(clock->anchor);
    fcu_clock_end_event(clock->next_anchor);
    if (clock->quiet)
        (void)fcu_unwatched_driver.StreamDestroy(clock->quiet);
    fcu_clock_leave(visit);
}

void fcu_clock_end_event(CUevent event)
{
    if (event)
        (void)fcu_unwatched_driver.EventDestroy(event);
}

bool fcu_clock_is_lost(const fcu_clock *clock)
{
    return fcu_has_lost_id(clock->context, clock->id);
}

CUresult fcu_clock_advance(uint64_t *time, CUevent from, CUevent to)
{
    float milliseconds = 0;
    /* The older form queries both events, which takes 30 times as long, and holds up launches meanwhile. */
    CUresult status = fcu_driver.EventElapsedTime_v12080 ? fcu_driver.EventElapsedTime_v12080(&milliseconds, from, to)
                                                         : FCU_TRY(EventElapsedTime_v2000, &milliseconds, from, to);
    /* Only a query is sure to tell of a fault, after which the event never happens. */
    CUresult queried = status == CUDA_ERROR_NOT_READY ? fcu_unwatched_driver.EventQuery(to) : CUDA_SUCCESS;
    status = queried == CUDA_SUCCESS ? status : queried;
    *time += (uint64_t)(int64_t)((double)milliseconds * 1e6);
    return status;
}
