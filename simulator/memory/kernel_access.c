/* Memory as running kernels see it. They do not hold the lock, so one of their own guards the set of allocations. */
#include <stdatomic.h>

#include "../core/entry.h"
#include "../engine/engine.h"
#include "allocation.h"

/* Freed memory is kept a while, so that a stale pointer does not reach the next allocation. flatcu's own tests go
 * without that, because they measure the heap. */
enum { REMEMBERED = 256, KEPT_BYTES = 32 << 20 };

typedef struct {
    CUdeviceptr base;
    size_t size;
    void *storage;
} Freed;

static pthread_rwlock_t in_use = PTHREAD_RWLOCK_INITIALIZER;
/* Held on the way in, so that readers cannot keep a writer out for good. */
static pthread_mutex_t door = PTHREAD_MUTEX_INITIALIZER;
static Freed freed[REMEMBERED];
static uint64_t freed_count, released_count, kept_bytes;

uint64_t sim_memory_enter(void)
{
    pthread_mutex_lock(&door);
    pthread_rwlock_rdlock(&in_use);
    pthread_mutex_unlock(&door);
    return freed_count;
}

void sim_memory_exclude_kernels(void)
{
    pthread_mutex_lock(&door);
    pthread_rwlock_wrlock(&in_use);
    pthread_mutex_unlock(&door);
}

void sim_memory_leave(void)
{
    pthread_rwlock_unlock(&in_use);
}

static void release_oldest(void)
{
    Freed *oldest = &freed[released_count++ % REMEMBERED];
    kept_bytes -= oldest->storage ? oldest->size : 0;
    free(oldest->storage);
    oldest->storage = NULL;
}

void sim_memory_retire(const SimAllocation *allocation)
{
    bool keeps = !sim_observer && allocation->storage && allocation->size <= KEPT_BYTES;
    while (freed_count - released_count == REMEMBERED || (keeps && kept_bytes + allocation->size > KEPT_BYTES))
        release_oldest();
    freed[freed_count++ % REMEMBERED] = (Freed){allocation->base, allocation->size, keeps ? allocation->storage : NULL};
    kept_bytes += keeps ? allocation->size : 0;
    if (!keeps)
        free(allocation->storage);
    free((void *)allocation->written);
}

void sim_memory_written(const void *memory, size_t size)
{
    if (!sim_settings()->engine.finds_unwritten)
        return;
    sim_memory_enter();
    const SimAllocation *allocation = sim_allocation_at((uintptr_t)memory);
    size_t start = allocation ? (uintptr_t)memory - allocation->base : 0;
    for (size_t i = start; allocation && allocation->written && i < sim_min(start + size, allocation->size); i++)
        atomic_store_explicit(&allocation->written[i], 1, memory_order_relaxed);
    sim_memory_leave();
}

bool sim_host_region(const SimRun *run, uint64_t address, SimRegion *region)
{
    const SimAllocation *allocation = sim_allocation_at(address);
    if (!allocation)
        return false;
    const SimDevice *device = run->context->device;
    CUmemAccess_flags access = allocation->access.of_device[device->ordinal];
    *region = (SimRegion){.base = allocation->base,
                          .size = allocation->size,
                          .host = sim_pointer(allocation->base),
                          .space = PTX_GLOBAL,
                          .read_only = allocation->type == SIM_MEMORY_MAPPED && access == CU_MEM_ACCESS_FLAGS_PROT_READ,
                          .written = allocation->written};
    if (allocation->type == SIM_MEMORY_MAPPED)
        return access != CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return allocation->type != SIM_MEMORY_DEVICE || allocation->device == device ||
           run->peer_devices >> allocation->device->ordinal & 1;
}

void sim_host_describe(uint64_t address, char *text, size_t size)
{
    const SimAllocation *near = sim_allocation_at(address);
    for (uint64_t back = 1; !near && back <= sim_min(freed_count, REMEMBERED); back++) {
        const Freed *gone = &freed[(freed_count - back) % REMEMBERED];
        if (address - gone->base < gone->size) {
            (void)snprintf(text, size, "at offset %llu of an allocation of %zu bytes that has been freed",
                           address - gone->base, gone->size);
            return;
        }
    }
    for (uint64_t reach = 1; !near && reach <= 1 << 20 && reach < address; reach *= 2)
        if (!(near = sim_allocation_in(address - reach, reach)) && reach < SIM_ALLOCATION_GAP)
            near = sim_allocation_in(address, reach);
    if (near)
        (void)snprintf(text, size, "at offset %lld of the allocation of %zu bytes at 0x%llx, on device %d",
                       (long long)(address - near->base), near->size, near->base, near->device->ordinal);
    else
        (void)snprintf(text, size, "%s",
                       address < 1 << 16 ? "null, or close to it"
                                         : "in no allocation. If it is the host's, copy the data to the device");
}

uint64_t sim_host_malloc(const SimRun *run, uint64_t size)
{
    CUcontext context = run->context;
    SimAllocation *allocation = NULL;
    pthread_mutex_lock(&sim_lock);
    size_t limit = sim_context_limit(context, CU_LIMIT_MALLOC_HEAP_SIZE);
    if (size && size <= limit - sim_min(limit, context->heap_bytes) &&
        sim_allocate(&allocation, SIM_MEMORY_DEVICE, size, context, context) == CUDA_SUCCESS) {
        allocation->from_kernel = true;
        context->heap_bytes += size;
    }
    uint64_t address = allocation ? allocation->base : 0;
    pthread_mutex_unlock(&sim_lock);
    return address;
}

bool sim_host_free(const SimRun *run, uint64_t address)
{
    pthread_mutex_lock(&sim_lock);
    SimAllocation *allocation = sim_allocation_at(address);
    bool valid =
        allocation && allocation->from_kernel && allocation->base == address && allocation->context == run->context;
    if (valid) {
        run->context->heap_bytes -= allocation->size;
        sim_object_destroy(allocation);
    }
    pthread_mutex_unlock(&sim_lock);
    return valid;
}
