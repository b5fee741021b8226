#include "transfer/staging.h"

#include "driver/pointer.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "os/memory.h"

static unsigned long long id_of(const void *memory)
{
    unsigned long long id = 0;
    return fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, &id, (uintptr_t)memory) == CUDA_SUCCESS ? id : ~0ULL;
}

/* Users cannot know of these objects, so they cannot be blamed for resetting the context under them. */
static bool was_reset(const fcu_lane *lane)
{
    unsigned long long id = lane->memory ? id_of(lane->memory) : ~0ULL;
    return id != ~0ULL && lane->memory_id != ~0ULL && id != lane->memory_id;
}

static void destroy_lane(fcu_lane *lane)
{
    for (int i = 0; i < FCU_LANE_BUFFERS; i++)
        if (lane->done[i])
            (void)FCU_TRY(EventDestroy, lane->done[i]);
    if (lane->stream)
        (void)FCU_TRY(StreamDestroy, lane->stream);
    if (lane->memory)
        (void)FCU_TRY(MemFreeHost, lane->memory);
    *lane = (fcu_lane){0};
}

bool fcu_lane_prepare(fcu_lane *lane)
{
    if (was_reset(lane))
        *lane = (fcu_lane){0};
    if (lane->memory)
        return true;
    bool ready = FCU_TRY(StreamCreate, &lane->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
    for (int i = 0; ready && i < FCU_LANE_BUFFERS; i++)
        ready = FCU_TRY(EventCreate, &lane->done[i], CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
    void *memory = NULL;
    if (!ready || FCU_TRY(MemHostAlloc, &memory, (size_t)FCU_LANE_BUFFERS * FCU_BUFFER_BYTES, 0) != CUDA_SUCCESS) {
        destroy_lane(lane);
        fcu_log_clear();
        return false;
    }
    lane->memory = memory;
    lane->memory_id = id_of(memory);
    return true;
}

static CUresult destroy_staging(fcu_object *object)
{
    fcu_staging *staging = (fcu_staging *)object->attachment;
    for (int i = 0; i < FCU_MAX_COPY_THREADS; i++)
        if (!was_reset(&staging->lanes[i]))
            destroy_lane(&staging->lanes[i]);
    return CUDA_SUCCESS;
}

/* The staging is an object that its context owns, and that is found by that context's address. */
static uint64_t find_or_make(fcu_call *call)
{
    static fcu_mutex making = FCU_MUTEX_INIT;
    fcu_lock(&making);
    uint64_t handle = fcu_find(FCU_HANDLE_INTERNAL, call->context);
    fcu_staging *staging = handle ? NULL : fcu_calloc(1, sizeof *staging);
    if (staging) {
        staging->attachment.drop = fcu_free_attachment;
        fcu_creation creation = {.kind = FCU_HANDLE_INTERNAL,
                                 .native = call->context,
                                 .owner = call->context,
                                 .destroy = destroy_staging,
                                 .attachment = &staging->attachment};
        fcu_adopt(call, creation, &handle);
    }
    fcu_unlock(&making);
    return handle;
}

static void give_back(void *staging)
{
    ((fcu_staging *)staging)->busy = false;
}

fcu_staging *fcu_staging_borrow(fcu_call *call)
{
    const fcu_object *object = fcu_try_pin(call, find_or_make(call));
    fcu_staging *staging = object ? (fcu_staging *)object->attachment : NULL;
    if (!staging || atomic_exchange(&staging->busy, true) || !fcu_at_end(call, give_back, staging))
        return NULL;
    return fcu_lane_prepare(&staging->lanes[0]) ? staging : NULL;
}
