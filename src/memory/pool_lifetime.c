/* The driver crashes some time after it has destroyed a pool whose memory was still allocated, or at once if a free is
   still queued. Finalizers run in any order, so such a pool only loses its handle, and lingers until a later free or
   wait finds it empty. */
#include "driver/loader.h"
#include "handles/callback.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "memory/pool.h"
#include "memory/watched_frees.h"
#include "os/memory.h"
#include "os/thread.h"

/* NVIDIA does not promise that a trim takes anything from a shareable pool. */
typedef enum { PLAIN_POOL, UNTRIMMED_POOL, IMPORTED_POOL } pool_kind;

/* The attachment. */
typedef struct {
    fcu_attachment attachment;
    pool_kind kind; /* an export changes it, under the lock */
    CUmemLocation location;
    CUmemAllocationType type;
    CUresult refusal; /* of an export, by the system; under the lock */
} pool_origin;

typedef struct lingering {
    CUmemoryPool pool;
    pool_kind kind;
    struct lingering *next;
} lingering;

static fcu_mutex lock = FCU_MUTEX_INIT;
static lingering *first_lingering;

static lingering **link_to(CUmemoryPool pool)
{
    lingering **link = &first_lingering;
    while (*link && (*link)->pool != pool)
        link = &(*link)->next;
    return link;
}

static bool is_zero(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    cuuint64_t bytes = 1;
    return FCU_TRY(MemPoolGetAttribute, pool, attribute, &bytes) == CUDA_SUCCESS && !bytes;
}

/* What the driver counts as used leaves out frees that are still queued, and includes what cuMemFree has freed. A trim
   is right about both, where it works. The driver itself refuses to destroy an imported pool whose memory is allocated.
   This gives CUDA_ERROR_NOT_READY if only frees are left, and CUDA_ERROR_INVALID_VALUE if more is. */
static CUresult destroy_if_empty(CUmemoryPool pool, pool_kind kind)
{
    if (kind == IMPORTED_POOL)
        return fcu_destroy_watched_pool(pool, true);
    if (FCU_TRY(MemPoolTrimTo, pool, 0) == CUDA_SUCCESS && is_zero(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT))
        return fcu_destroy_watched_pool(pool, false);
    if (!is_zero(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT))
        return CUDA_ERROR_INVALID_VALUE;
    return kind == UNTRIMMED_POOL ? fcu_destroy_watched_pool(pool, true) : CUDA_ERROR_NOT_READY;
}

static bool must_linger(CUresult status)
{
    return status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_NOT_READY;
}

static int32_t try_again(const uint64_t *arguments)
{
    fcu_call call;
    fcu_begin_pure(&call, "fcuMemPoolDestroy");
    fcu_relax_capture(&call);
    fcu_lock(&lock);
    lingering **link = link_to(FCU_AS_NATIVE(arguments[0]));
    lingering *entry = *link;
    CUresult status = destroy_if_empty(entry->pool, entry->kind);
    bool stays = must_linger(status);
    if (!stays) {
        *link = entry->next;
        fcu_free(entry);
    }
    fcu_unlock(&lock);
    fcu_occasion occasion = status == CUDA_ERROR_NOT_READY ? FCU_AWAITS_WAIT : FCU_AWAITS_FREE;
    if (stays)
        fcu_postpone(&call, (fcu_postponed){try_again, {arguments[0]}, occasion});
    return fcu_end(&call);
}

/* As the driver does when it destroys a pool. */
static void stop_being_current(CUmemoryPool pool, pool_origin *origin)
{
    CUmemoryPool current = NULL;
    if (origin->location.type == CU_MEM_LOCATION_TYPE_DEVICE && origin->type == CU_MEM_ALLOCATION_TYPE_PINNED) {
        if (FCU_TRY(DeviceGetMemPool, &current, origin->location.id) == CUDA_SUCCESS && current == pool &&
            FCU_TRY(DeviceGetDefaultMemPool, &current, origin->location.id) == CUDA_SUCCESS)
            (void)FCU_TRY(DeviceSetMemPool, origin->location.id, current);
    } else if (FCU_TRY(MemGetMemPool, &current, &origin->location, origin->type) == CUDA_SUCCESS && current == pool &&
               FCU_TRY(MemGetDefaultMemPool, &current, &origin->location, origin->type) == CUDA_SUCCESS) {
        (void)FCU_TRY(MemSetMemPool, &origin->location, origin->type, current);
    }
}

static CUresult destroy_pool(fcu_object *object)
{
    CUmemoryPool pool = object->native;
    pool_origin *origin = (pool_origin *)object->attachment;
    if (origin->kind != IMPORTED_POOL)
        stop_being_current(pool, origin);
    CUresult status = origin->refusal ? CUDA_ERROR_INVALID_VALUE : destroy_if_empty(pool, origin->kind);
    if (!must_linger(status))
        return status;

    /* Its memory then goes back to the system as it is freed. */
    (void)FCU_TRY(MemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){0});
    if (origin->refusal)
        return FCU_TRY(MemPoolTrimTo, pool, 0);
    lingering *entry = fcu_malloc(sizeof *entry);
    if (!entry)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fcu_lock(&lock);
    *entry = (lingering){pool, origin->kind, first_lingering};
    first_lingering = entry;
    fcu_unlock(&lock);
    return (CUresult)try_again(&(uint64_t){(uintptr_t)pool});
}

bool fcu_adopt_pool(fcu_call *call, CUmemoryPool native, const CUmemPoolProps *properties, uint64_t *handle)
{
    fcu_resume(FCU_AWAITS_FREE);
    fcu_resume(FCU_AWAITS_WAIT);
    pool_origin *origin = fcu_malloc(sizeof *origin);
    bool is_shareable = !properties || properties->handleTypes;
    if (!origin || (is_shareable && !fcu_watch_frees(native))) {
        fcu_free(origin);
        (void)FCU_TRY(MemPoolDestroy, native);
        return fcu_fail_out_of_memory(call);
    }
    bool is_untrimmed = is_shareable && fcu_driver_version() < FCU_TRIMS_EXPORTABLE_POOLS;
    pool_kind kind = is_untrimmed ? UNTRIMMED_POOL : PLAIN_POOL;
    *origin =
        properties
            ? (pool_origin){{fcu_free_attachment}, kind, properties->location, properties->allocType, CUDA_SUCCESS}
            : (pool_origin){.attachment = {fcu_free_attachment}, .kind = IMPORTED_POOL};
    fcu_creation creation = {FCU_HANDLE_MEMORY_POOL, native, .destroy = destroy_pool,
                             .attachment = &origin->attachment};
    return fcu_adopt(call, creation, handle);
}

CUresult fcu_export_pool(fcu_call *call, void *shareable, CUmemoryPool pool, CUmemAllocationHandleType type,
                         unsigned long long flags)
{
    const fcu_object *object = fcu_try_pin(call, fcu_find(FCU_HANDLE_MEMORY_POOL, pool));
    pool_origin *origin = object ? (pool_origin *)object->attachment : NULL;
    fcu_lock(&lock);
    CUresult status = origin && origin->refusal ? origin->refusal
                                                : FCU_TRY(MemPoolExportToShareableHandle, shareable, pool, type, flags);
    if (origin && fcu_is_refusal_by_system(status))
        origin->refusal = status;
    if (origin && origin->kind == PLAIN_POOL && status == CUDA_SUCCESS)
        origin->kind = UNTRIMMED_POOL;
    fcu_unlock(&lock);
    return status;
}

bool fcu_meet_pool_of_memory(fcu_call *call, CUmemoryPool native, uint64_t *handle)
{
    *handle = native ? fcu_find(FCU_HANDLE_MEMORY_POOL, native) : 0;
    if (*handle)
        return true;
    fcu_lock(&lock);
    bool destroyed = *link_to(native);
    fcu_unlock(&lock);
    return destroyed || fcu_meet(call, FCU_HANDLE_MEMORY_POOL, native, NULL, handle);
}
