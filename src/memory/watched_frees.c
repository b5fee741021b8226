#include "memory/watched_frees.h"

#include "driver/pointer.h"
#include "memory/queued_frees.h"
#include "os/memory.h"
#include "stream/registry.h"

/* From so many on, those whose frees have happened are forgotten. */
enum { CROWD_OF_STREAMS = 16 };

/* A pool's latest free on one stream. */
typedef struct latest_free {
    fcu_place place;
    struct latest_free *next;
} latest_free;

typedef struct watched_pool {
    CUmemoryPool pool;
    latest_free *frees;
    size_t stream_count;
    struct watched_pool *next;
} watched_pool;

/* It is held over each free and destruction of these pools, and is taken before fcu_order_lock. */
static fcu_mutex watch_lock = FCU_MUTEX_INIT;
static watched_pool *watched_pools;
static _Atomic size_t watched_count;

bool fcu_watch_frees(CUmemoryPool pool)
{
    watched_pool *added = fcu_malloc(sizeof *added);
    if (!added)
        return false;
    fcu_lock(&watch_lock);
    *added = (watched_pool){.pool = pool, .next = watched_pools};
    watched_pools = added;
    watched_count++;
    fcu_unlock(&watch_lock);
    return true;
}

static watched_pool **link_to_watched(CUmemoryPool pool)
{
    watched_pool **link = &watched_pools;
    while (*link && (*link)->pool != pool)
        link = &(*link)->next;
    return link;
}

/* The work of a context that was forgotten goes on, and is never seen to end. */
static bool has_happened(fcu_place place)
{
    const fcu_streams *context = place.stream->context;
    if (context->closed)
        return !context->was_forgotten || place.number <= place.stream->completed;
    return fcu_context_was_reset(context) || fcu_show_done(place.stream, place.number);
}

/* Says whether none is left. */
static bool forget_frees(watched_pool *watched, bool forgets_all)
{
    fcu_lock(&fcu_order_lock);
    for (latest_free **link = &watched->frees, *each = *link; each; each = *link) {
        if (!forgets_all && !has_happened(each->place)) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        fcu_stream_release(each->place.stream);
        fcu_free(each);
        watched->stream_count--;
    }
    fcu_unlock(&fcu_order_lock);
    fcu_log_clear();
    return !watched->frees;
}

/* Needs fcu_order_lock. NULL after recording the failure. */
static latest_free *latest_free_on(fcu_call *call, watched_pool *watched, fcu_stream *stream)
{
    for (latest_free *each = watched->frees; each; each = each->next)
        if (each->place.stream == stream)
            return each;
    latest_free *added = fcu_malloc(sizeof *added);
    if (!added) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *added = (latest_free){{fcu_stream_keep(stream), 0}, watched->frees};
    watched->stream_count++;
    stream->context->has_watched_frees = true;
    return watched->frees = added;
}

static bool free_and_place(fcu_call *call, watched_pool *watched, CUdeviceptr address, uint64_t handle)
{
    if (watched->stream_count >= CROWD_OF_STREAMS)
        (void)forget_frees(watched, false);
    fcu_lock(&fcu_order_lock);
    fcu_stream *stream = fcu_stream_of(call, handle);
    latest_free *latest = stream ? latest_free_on(call, watched, stream) : NULL;
    fcu_unlock(&fcu_order_lock);
    if (!latest || !FCU_DRIVER(call, MemFreeAsync, address, stream->native))
        return false;
    fcu_lock(&fcu_order_lock);
    latest->place.number = ++stream->issued;
    if (stream->is_shared && !stream->is_gone)
        fcu_stream_mark(stream);
    fcu_unlock(&fcu_order_lock);
    return true;
}

bool fcu_free_under_watch(fcu_call *call, CUdeviceptr address, CUstream native, uint64_t handle)
{
    if (FCU_LIKELY(!watched_count))
        return fcu_free_in_stream(call, address, native);
    CUmemoryPool pool = fcu_pool_at(address);
    fcu_lock(&watch_lock);
    watched_pool *watched = *link_to_watched(pool);
    bool is_queued = watched && free_and_place(call, watched, address, handle);
    fcu_unlock(&watch_lock);
    return watched ? is_queued : fcu_free_in_stream(call, address, native);
}

CUresult fcu_destroy_watched_pool(CUmemoryPool pool, bool may_have_frees)
{
    fcu_lock(&watch_lock);
    watched_pool **link = link_to_watched(pool);
    watched_pool *watched = *link;
    bool may_end = !watched || !may_have_frees || forget_frees(watched, false);
    CUresult status = may_end ? FCU_TRY(MemPoolDestroy, pool) : CUDA_ERROR_NOT_READY;
    if (watched && may_end && status != CUDA_ERROR_INVALID_VALUE) {
        (void)forget_frees(watched, true);
        *link = watched->next;
        watched_count--;
        fcu_free(watched);
    }
    fcu_unlock(&watch_lock);
    return status;
}
