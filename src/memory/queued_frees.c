#include "memory/queued_frees.h"

#include "driver/pointer.h"
#include "handles/callback.h"
#include "memory/graphics_memory.h"
#include "os/memory.h"

typedef struct queued_free {
    CUdeviceptr address;
    unsigned long long buffer;
    struct queued_free *next;
} queued_free;

enum { BUCKETS = 251, ALIGNMENT = 256 };

static fcu_mutex lock = FCU_MUTEX_INIT;
static queued_free *buckets[BUCKETS];
static _Atomic size_t count;

static queued_free **bucket_of(CUdeviceptr address)
{
    return &buckets[address / ALIGNMENT % BUCKETS];
}

/* 0 for memory that has been freed. */
static unsigned long long buffer_at(CUdeviceptr address)
{
    unsigned long long buffer = fcu_buffer_id_at(address);
    fcu_log_clear();
    return buffer;
}

/* Forgets the frees in its bucket that are over. Needs the lock. */
static bool is_queued(CUdeviceptr address)
{
    for (queued_free **link = bucket_of(address); *link;) {
        queued_free *each = *link;
        if (buffer_at(each->address) != each->buffer) {
            *link = each->next;
            fcu_free(each);
            count--;
        } else if (each->address == address) {
            return true;
        } else {
            link = &each->next;
        }
    }
    return false;
}

static bool refuse(fcu_call *call, CUdeviceptr address)
{
    return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "address 0x%llx has been freed already.", address);
}

bool (*_Atomic fcu_is_heap_memory)(uint64_t address);

bool fcu_need_no_buffer(fcu_call *call, CUdeviceptr address)
{
    bool (*is_heap_memory)(uint64_t) = fcu_is_heap_memory;
    return !is_heap_memory || !is_heap_memory(address) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "address 0x%llx is a buffer's memory, which only fcuBufferDestroy frees.", address);
}

bool fcu_is_free_queued(CUdeviceptr address)
{
    if (FCU_LIKELY(!count))
        return false;
    fcu_lock(&lock);
    bool queued = is_queued(address);
    fcu_unlock(&lock);
    return queued;
}

bool fcu_need_no_queued_free(fcu_call *call, CUdeviceptr address)
{
    return fcu_need_no_buffer(call, address) && fcu_need_no_graphics_memory(call, address) &&
           (!(fcu_is_postponed(FCU_AWAITS_CAPTURE_END, address) || fcu_is_free_queued(address)) ||
            refuse(call, address));
}

bool fcu_free_in_stream(fcu_call *call, CUdeviceptr address, CUstream stream)
{
    /* The memory of pools and graphs has no context. */
    CUcontext context = NULL;
    (void)FCU_TRY(PointerGetAttribute, &context, CU_POINTER_ATTRIBUTE_CONTEXT, address);
    fcu_log_clear();
    if (FCU_LIKELY(!context))
        return FCU_DRIVER(call, MemFreeAsync, address, stream);

    queued_free *entry = fcu_malloc(sizeof *entry);
    if (!entry)
        return fcu_fail_out_of_memory(call);
    *entry = (queued_free){address, buffer_at(address), NULL};
    fcu_lock(&lock);
    /* First, since a graph's launch may hear of the free before the driver's call has returned. */
    count++;
    bool queued = (!is_queued(address) || refuse(call, address)) && FCU_DRIVER(call, MemFreeAsync, address, stream);
    if (queued) {
        entry->next = *bucket_of(address);
        *bucket_of(address) = entry;
    } else {
        count--;
    }
    fcu_unlock(&lock);
    if (!queued)
        fcu_free(entry);
    return queued;
}
