/* Virtual memory. A reservation is host memory, which mapping copies into and unmapping copies out of, so an
   allocation has one mapping at a time. */
#include "virtual_memory.h"

enum { GRANULARITY = 2 << 20 };

typedef struct {
    void *storage;
    CUdeviceptr base;
    size_t size;
} Reservation;

static SIM_LIST(Reservation) reservations;

static Reservation *reservation_of(CUdeviceptr address, size_t size)
{
    for (size_t i = 0; i < reservations.count; i++) {
        Reservation *each = &reservations.items[i];
        if (address - each->base < each->size && size <= each->size - (address - each->base))
            return each;
    }
    return NULL;
}

SIM_MODEL(cuMemAddressReserve, 10020, CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
          unsigned long long flags)
{
    (void)hint;
    SIM_REQUIRE(address && size && size % GRANULARITY == 0 && !(alignment & (alignment - 1)) && !flags);
    alignment = alignment > GRANULARITY ? alignment : GRANULARITY;
    void *storage = size <= sim_device_bytes() && alignment <= sim_device_bytes() ? malloc(size + alignment) : NULL;
    if (!storage)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = sim_round_up((uintptr_t)storage, alignment);
    SIM_APPEND(reservations, (Reservation){storage, *address, size});
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemAddressFree, 10020, CUdeviceptr address, size_t size)
{
    Reservation *reservation = reservation_of(address, size);
    SIM_REQUIRE(reservation && reservation->size == size && !sim_allocation_in(address, size));
    free(reservation->storage);
    *reservation = reservations.items[--reservations.count];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemGetAllocationGranularity, 10020, size_t *granularity, const CUmemAllocationProp *properties,
          CUmemAllocationGranularity_flags option)
{
    SIM_REQUIRE(granularity && properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    *granularity = GRANULARITY;
    return sim_is_host_node(&properties->location) ? CUDA_SUCCESS : sim_check_device_location(&properties->location);
}

SIM_MODEL(cuMemCreate, 10020, CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
          unsigned long long flags)
{
    size_t unit;
    SIM_TRY(sim_cuMemGetAllocationGranularity_v10020(&unit, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SIM_REQUIRE(handle && size && size % unit == 0 && !flags);
    if (size > sim_device_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    SimPhysical *physical = sim_object_new(SIM_CUmemGenericAllocationHandle, sizeof *physical, NULL, NULL);
    physical->properties = *properties;
    physical->size = size;
    physical->references = 1;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult sim_physical(CUmemGenericAllocationHandle handle, SimPhysical **physical)
{
    *physical = sim_pointer(handle);
    SIM_TRY(sim_object_check(*physical, SIM_CUmemGenericAllocationHandle));
    return (*physical)->object.fake ? sim_unsupported("memory of", "a multicast object") : CUDA_SUCCESS;
}

static void destroy_if_unused(SimPhysical *physical)
{
    if (physical->references || physical->mapped)
        return;
    free(physical->bytes);
    sim_object_destroy(physical);
}

SIM_MODEL(cuMemRelease, 10020, CUmemGenericAllocationHandle handle)
{
    SimPhysical *physical = sim_pointer(handle);
    SIM_TRY(sim_object_check(physical, SIM_CUmemGenericAllocationHandle));
    if (physical->object.fake) {
        sim_object_destroy(physical);
        return CUDA_SUCCESS;
    }
    if (!physical->references--)
        sim_crash("the allocation handle 0x%llx is released once too often", handle);
    destroy_if_unused(physical);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemRetainAllocationHandle, 11000, CUmemGenericAllocationHandle *handle, void *address)
{
    const SimAllocation *mapping = sim_allocation_at((uintptr_t)address);
    SIM_REQUIRE(handle && mapping && mapping->physical);
    mapping->physical->references++;
    *handle = (uintptr_t)mapping->physical;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemGetAllocationPropertiesFromHandle, 10020, CUmemAllocationProp *properties,
          CUmemGenericAllocationHandle handle)
{
    SimPhysical *physical;
    SIM_TRY(sim_physical(handle, &physical));
    SIM_REQUIRE(properties);
    *properties = physical->properties;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemMap, 10020, CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
          unsigned long long flags)
{
    SimPhysical *physical;
    SIM_TRY(sim_physical(handle, &physical));
    SIM_REQUIRE(address % GRANULARITY == 0 && size == physical->size && !offset && !flags &&
                reservation_of(address, size) && !sim_allocation_in(address, size));
    if (physical->mapped)
        return sim_unsupported("a second mapping of", "an allocation");
    physical->mapped = true;
    if (physical->bytes)
        memcpy(sim_pointer(address), physical->bytes, size);
    struct CUctx_st of_device = {.device = &sim_devices[physical->properties.location.id]};
    SimAllocation *mapping = sim_allocation_adopt(sim_pointer(address), SIM_MEMORY_MAPPED, size, &of_device, NULL);
    mapping->physical = physical;
    mapping->is_mapped_on_host = sim_is_host_node(&physical->properties.location);
    return CUDA_SUCCESS;
}

static CUresult check_whole_mappings(CUdeviceptr address, size_t size)
{
    SIM_REQUIRE(size);
    for (size_t done = 0; done < size;) {
        const SimAllocation *mapping = sim_allocation_at(address + done);
        SIM_REQUIRE(mapping && mapping->physical && mapping->base == address + done && mapping->size <= size - done);
        done += mapping->size;
    }
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemUnmap, 10020, CUdeviceptr address, size_t size)
{
    SIM_TRY(check_whole_mappings(address, size));
    for (SimAllocation *mapping; (mapping = sim_allocation_in(address, size));) {
        SimPhysical *physical = mapping->physical;
        free(physical->bytes);
        physical->bytes = sim_duplicate(sim_pointer(mapping->base), mapping->size);
        physical->mapped = false;
        sim_object_destroy(mapping);
        destroy_if_unused(physical);
    }
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemSetAccess, 10020, CUdeviceptr address, size_t size, const CUmemAccessDesc *list, size_t count)
{
    SIM_TRY(check_whole_mappings(address, size));
    SIM_REQUIRE(list && count);
    for (size_t done = 0; done < size;) {
        SimAllocation *mapping = sim_allocation_at(address + done);
        SimAccess access = mapping->access;
        for (const CUmemAccessDesc *each = list; each < list + count; each++) {
            if (mapping->is_mapped_on_host && sim_is_host_node(&each->location))
                access.of_host = each->flags;
            else
                SIM_TRY(sim_set_access(&access, each, 1));
        }
        mapping->access = access;
        done += mapping->size;
    }
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemGetAccess, 10020, unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address)
{
    const SimAllocation *mapping = sim_allocation_at(address);
    SIM_REQUIRE(flags && mapping && mapping->physical);
    bool is_host = sim_is_host_node(location);
    SIM_TRY(is_host ? CUDA_SUCCESS : sim_check_device_location(location));
    *flags = is_host ? mapping->access.of_host : mapping->access.of_device[location->id];
    return CUDA_SUCCESS;
}
