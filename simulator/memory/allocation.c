/* Allocations are kept in a treap by address. */
#include "allocation.h"

#include "../engine/engine.h"
#include "pool.h"

enum { ALIGNMENT = 512, JUNK_BYTES = 1 << 16 };

uint64_t sim_pinned_bytes;
static SimAllocation *root;

static uint64_t priority(const SimAllocation *allocation)
{
    uint64_t mixed = allocation->id * UINT64_C(0x9E3779B97F4A7C15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

static SimAllocation **toward(SimAllocation *from, CUdeviceptr address)
{
    return address < from->base ? &from->lower : &from->higher;
}

static void insert(SimAllocation *allocation)
{
    SimAllocation **link = &root;
    while (*link && priority(*link) > priority(allocation))
        link = toward(*link, allocation->base);
    SimAllocation *rest = *link, **lower = &allocation->lower, **higher = &allocation->higher;
    *link = allocation;
    while (rest) {
        SimAllocation ***side = rest->base < allocation->base ? &lower : &higher;
        **side = rest;
        *side = toward(rest, allocation->base);
        rest = **side;
    }
    *lower = *higher = NULL;
}

static void erase(SimAllocation *allocation)
{
    SimAllocation **link = &root, *lower = allocation->lower, *higher = allocation->higher;
    while (*link != allocation)
        link = toward(*link, allocation->base);
    while (lower && higher) {
        SimAllocation **side = priority(lower) > priority(higher) ? &lower : &higher;
        *link = *side;
        link = toward(*side, allocation->base);
        *side = *link;
    }
    *link = lower ? lower : higher;
}

SimAllocation *sim_allocation_in(CUdeviceptr address, size_t size)
{
    SimAllocation *at = root;
    while (at && (address < at->base ? at->base - address >= size : address - at->base >= at->size))
        at = *toward(at, address);
    return at;
}

SimAllocation *sim_allocation_at(CUdeviceptr address)
{
    return sim_allocation_in(address, 1);
}

CUresult sim_check_range(CUdeviceptr address, size_t size)
{
    const SimAllocation *allocation = sim_allocation_at(address);
    if (!allocation || allocation->free_queued)
        return sim_log(CUDA_ERROR_INVALID_VALUE, "Address 0x%llx is not in an allocation", address);
    while (allocation->physical) {
        const SimAllocation *next = sim_allocation_at(allocation->base + allocation->size);
        if (!allocation->access.of_device[allocation->device->ordinal] && !allocation->access.of_host)
            return sim_log(CUDA_ERROR_INVALID_VALUE, "The mapping at 0x%llx allows no access", allocation->base);
        if (!next || !next->physical || size <= next->base - address)
            break;
        allocation = next;
    }
    if (size > allocation->base + allocation->size - address)
        return sim_log(CUDA_ERROR_INVALID_VALUE, "%zu bytes at 0x%llx pass the end of the allocation", size, address);
    return CUDA_SUCCESS;
}

CUresult sim_check_device_location(const CUmemLocation *location)
{
    SimDevice *device;
    SIM_REQUIRE(location && location->type == CU_MEM_LOCATION_TYPE_DEVICE);
    return sim_device(location->id, &device);
}

bool sim_is_host_node(const CUmemLocation *location)
{
    return location && location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA && !location->id;
}

CUresult sim_set_access(SimAccess *access, const CUmemAccessDesc *list, size_t count)
{
    SIM_REQUIRE(list && count);
    for (size_t i = 0; i < count; i++)
        SIM_TRY(sim_check_device_location(&list[i].location));
    for (size_t i = 0; i < count; i++)
        access->of_device[list[i].location.id] = list[i].flags;
    return CUDA_SUCCESS;
}

static bool is_host(SimMemoryType type)
{
    return type == SIM_MEMORY_PINNED || type == SIM_MEMORY_REGISTERED;
}

bool sim_allocation_is_host(const SimAllocation *allocation)
{
    return is_host(allocation->type) || allocation->is_mapped_on_host;
}

static uint64_t *usage(SimMemoryType type, SimDevice *device)
{
    return is_host(type) ? &sim_pinned_bytes : &device->used_bytes;
}

static void finalize(void *object)
{
    SimAllocation *allocation = object;
    sim_memory_exclude_kernels();
    erase(allocation);
    sim_memory_retire(allocation);
    sim_memory_leave();
    *usage(allocation->type, allocation->device) -= allocation->size;
    if (allocation->pool)
        sim_pool_take_back(allocation->pool, allocation->size);
}

SimAllocation *sim_allocation_adopt(void *memory, SimMemoryType type, size_t size, CUcontext context, void *owner)
{
    SimAllocation *allocation = sim_object_new(SIM_allocation, sizeof *allocation, owner, finalize);
    allocation->type = type;
    allocation->base = (uintptr_t)memory;
    allocation->size = size;
    allocation->id = sim_next_id();
    allocation->context = type == SIM_MEMORY_POOL || type == SIM_MEMORY_MAPPED ? NULL : context;
    allocation->device = context->device;
    *usage(type, context->device) += size;
    if (sim_settings()->engine.finds_unwritten && (type == SIM_MEMORY_DEVICE || type == SIM_MEMORY_POOL))
        allocation->written = sim_zeroed(size);
    sim_memory_exclude_kernels();
    insert(allocation);
    sim_memory_leave();
    return allocation;
}

CUresult sim_allocate(SimAllocation **allocation, SimMemoryType type, size_t size, CUcontext context, void *owner)
{
    return sim_allocate_aligned(allocation, type, size, ALIGNMENT, context, owner);
}

CUresult sim_allocate_aligned(SimAllocation **allocation, SimMemoryType type, size_t size, size_t alignment,
                              CUcontext context, void *owner)
{
    alignment = alignment > ALIGNMENT ? alignment : ALIGNMENT;
    bool fits = size <= sim_device_bytes() && *usage(type, context->device) + size <= sim_device_bytes();
    void *storage = fits ? malloc(size + alignment + SIM_ALLOCATION_GAP) : NULL;
    if (!storage)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *memory = sim_pointer(sim_round_up((uintptr_t)storage, alignment));
    /* New memory is not zero, and a test must not pass because it was. */
    memset(memory, SIM_JUNK, sim_settings()->engine.finds_unwritten ? size : sim_min(size, JUNK_BYTES));
    *allocation = sim_allocation_adopt(memory, type, size, context, owner);
    (*allocation)->storage = storage;
    return CUDA_SUCCESS;
}
