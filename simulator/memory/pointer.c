/* Questions about addresses. */
#include "pool.h"
#include "virtual_memory.h"

#define ANSWER(type, value) (*(type *)result = (value), CUDA_SUCCESS)

/* An unknown address gets the answers of an allocation that is all zero. */
static CUresult answer(void *result, CUpointer_attribute attribute, CUdeviceptr address, const SimAllocation *known)
{
    const SimAllocation *allocation = known ? known : &(SimAllocation){0};
    bool host = sim_allocation_is_host(allocation), managed = allocation->type == SIM_MEMORY_MANAGED;
    CUcontext current;
    SIM_REQUIRE(result);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER(CUcontext, allocation->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER(unsigned, !known ? 0 : host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return ANSWER(CUdeviceptr, known && sim_current_context(&current) == CUDA_SUCCESS ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER(void *, host || managed || !known ? sim_pointer(address) : NULL);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return ANSWER(unsigned long long, allocation->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER(unsigned, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER(int, known ? known->device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return ANSWER(unsigned, known && known->type == SIM_MEMORY_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return ANSWER(CUdeviceptr, allocation->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return ANSWER(size_t, allocation->size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return ANSWER(unsigned, known != NULL);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return ANSWER(unsigned, known ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return ANSWER(CUmemoryPool, allocation->pool);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return ANSWER(unsigned, allocation->sync_memops);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return ANSWER(uint64_t, allocation->physical ? allocation->physical->properties.requestedHandleTypes
                                : allocation->pool   ? allocation->pool->handle_types
                                                     : 0);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        return ANSWER(unsigned, 0);
    default: /* 13.5 has 22, the locality domain, which is -1 for none. */
        return attribute == 22 && sim_version() >= 13050 ? ANSWER(int, -1) : CUDA_ERROR_INVALID_VALUE;
    }
}

static const SimAllocation *known_at(CUdeviceptr address)
{
    const SimAllocation *allocation = sim_allocation_at(address);
    /* A pool may hand its memory out again as soon as the free is queued. */
    bool is_taken_back =
        allocation && (allocation->is_a_nodes ? !allocation->has_memory : allocation->pool && allocation->free_queued);
    return is_taken_back ? NULL : allocation;
}

SIM_MODEL(cuPointerGetAttribute, 4000, void *result, CUpointer_attribute attribute, CUdeviceptr address)
{
    const SimAllocation *allocation = known_at(address);
    CUcontext current;
    SIM_REQUIRE(allocation);
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        SIM_TRY(sim_current_context(&current));
    SIM_TRY(answer(result, attribute, address, allocation));
    SIM_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || *(void **)result);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuPointerGetAttributes, 7000, unsigned count, CUpointer_attribute *attributes, void **results,
          CUdeviceptr address)
{
    SIM_REQUIRE(count && attributes && results);
    for (unsigned i = 0; i < count; i++)
        SIM_TRY(answer(results[i], attributes[i], address, known_at(address)));
    return CUDA_SUCCESS;
}

SIM_MODEL(cuPointerSetAttribute, 6000, const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    SimAllocation *allocation = sim_allocation_at(address);
    SIM_REQUIRE(value && allocation && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    allocation->sync_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemGetAddressRange, 3020, CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    const SimAllocation *allocation = sim_allocation_at(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation->base;
    if (size)
        *size = allocation->size;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemHostGetFlags, 2030, unsigned *flags, void *pointer)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    const SimAllocation *allocation = sim_allocation_at((uintptr_t)pointer);
    SIM_REQUIRE(flags && allocation && sim_allocation_is_host(allocation));
    *flags = allocation->flags;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemHostGetDevicePointer, 3020, CUdeviceptr *address, void *pointer, unsigned flags)
{
    SIM_REQUIRE(address && !flags);
    SIM_TRY(sim_cuMemHostGetFlags_v2030(&flags, pointer));
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}
