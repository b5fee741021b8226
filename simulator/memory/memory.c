/* Allocating and freeing device, managed and pinned memory. */
#include "../stream/capture.h"
#include "allocation.h"

enum { PITCH_ALIGNMENT = 512 };

static CUresult allocate(SimAllocation **allocation, SimMemoryType type, size_t size, const void *result)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    SIM_REQUIRE(result && size);
    SIM_TRY(sim_capture_unsafe_call());
    context = sim_whole_context(context);
    return sim_allocate(allocation, type, size, context, context);
}

static CUresult allocate_address(CUdeviceptr *address, SimMemoryType type, size_t size)
{
    SimAllocation *allocation;
    SIM_TRY(allocate(&allocation, type, size, address));
    *address = allocation->base;
    return CUDA_SUCCESS;
}

static CUresult find_start(SimAllocation **allocation, CUdeviceptr address, unsigned types)
{
    *allocation = sim_allocation_at(address);
    if (*allocation && (*allocation)->base == address && types & 1U << (*allocation)->type &&
        !(*allocation)->free_queued)
        return (*allocation)->device->fault;
    return sim_log(CUDA_ERROR_INVALID_VALUE, "Address 0x%llx does not start an allocation of that kind", address);
}

/* Freeing waits for the context's work, and for pool memory for the device's primary context's. */
static CUresult release(CUdeviceptr address, unsigned types)
{
    SimAllocation *allocation;
    SIM_TRY(find_start(&allocation, address, types));
    SIM_TRY(sim_capture_unsafe_call());
    CUcontext context = allocation->context ? allocation->context : allocation->device->primary;
    if (allocation->is_being_freed)
        sim_crash("memory is freed while another thread is freeing it");
    allocation->is_being_freed = true;
    CUresult status = context ? sim_context_wait(context) : CUDA_SUCCESS;
    allocation = sim_allocation_at(address);
    if (allocation)
        allocation->is_being_freed = false;
    SIM_TRY(status);
    SIM_TRY(find_start(&allocation, address, types));
    sim_object_destroy(allocation);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemAlloc, 3020, CUdeviceptr *address, size_t size)
{
    return allocate_address(address, SIM_MEMORY_DEVICE, size);
}

SIM_MODEL(cuMemAllocPitch, 3020, CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element)
{
    SIM_REQUIRE(pitch && width <= INT32_MAX && (element == 4 || element == 8 || element == 16));
    *pitch = sim_round_up(width, PITCH_ALIGNMENT);
    return allocate_address(address, SIM_MEMORY_DEVICE, *pitch * sim_min(height, UINT32_MAX));
}

SIM_MODEL(cuMemAllocManaged, 6000, CUdeviceptr *address, size_t size, unsigned flags)
{
    SIM_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate_address(address, SIM_MEMORY_MANAGED, size);
}

SIM_MODEL(cuMemFree, 3020, CUdeviceptr address)
{
    unsigned types = 1U << SIM_MEMORY_DEVICE | 1U << SIM_MEMORY_MANAGED | 1U << SIM_MEMORY_POOL;
    SimAllocation *allocation = sim_allocation_at(address);
    if (allocation && allocation->is_a_nodes && allocation->base == address)
        return sim_take_from_node(allocation);
    return address ? release(address, types) : CUDA_SUCCESS;
}

SIM_MODEL(cuMemHostAlloc, 2020, void **pointer, size_t size, unsigned flags)
{
    SimAllocation *allocation;
    SIM_REQUIRE(flags <= (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED));
    if (pointer && !size) {
        CUcontext context;
        *pointer = NULL;
        return sim_current_context(&context);
    }
    SIM_TRY(allocate(&allocation, SIM_MEMORY_PINNED, size, pointer));
    allocation->flags = flags | CU_MEMHOSTALLOC_DEVICEMAP;
    *pointer = sim_pointer(allocation->base);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemAllocHost, 3020, void **pointer, size_t size)
{
    return sim_cuMemHostAlloc_v2020(pointer, size, 0);
}

SIM_MODEL(cuMemFreeHost, 2000, void *pointer)
{
    return pointer ? release((uintptr_t)pointer, 1U << SIM_MEMORY_PINNED) : CUDA_SUCCESS;
}

SIM_MODEL(cuMemHostRegister, 6050, void *pointer, size_t size, unsigned flags)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    SIM_REQUIRE(pointer && size && size <= sim_device_bytes() && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    SIM_TRY(sim_capture_unsafe_call());
    const SimAllocation *known = sim_allocation_in((uintptr_t)pointer, size);
    if (known && known->type == SIM_MEMORY_REGISTERED)
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    SIM_REQUIRE(!known);
    sim_allocation_adopt(pointer, SIM_MEMORY_REGISTERED, size, context, context)->flags =
        flags | CU_MEMHOSTREGISTER_DEVICEMAP;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemHostUnregister, 4000, void *pointer)
{
    if (pointer && !sim_allocation_at((uintptr_t)pointer))
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return release((uintptr_t)pointer, 1U << SIM_MEMORY_REGISTERED);
}

SIM_MODEL(cuMemGetInfo, 3020, size_t *available, size_t *total)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    if (available)
        *available = sim_device_bytes() - context->device->used_bytes;
    if (total)
        *total = sim_device_bytes();
    return CUDA_SUCCESS;
}
