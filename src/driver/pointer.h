#ifndef FCU_DRIVER_POINTER_H
#define FCU_DRIVER_POINTER_H

#include "driver/entries.h"

/* For an address that the driver may not know. Its call for one attribute would then fail, which a sanitizer reports;
   the one for several succeeds. A buffer's id is then 0, as it is for pageable memory. */
static inline CUresult fcu_pointer_attribute(CUpointer_attribute attribute, void *value, CUdeviceptr address)
{
    return FCU_TRY(PointerGetAttributes, 1, &attribute, &value, address);
}

/* The driver never reuses this number. */
static inline unsigned long long fcu_buffer_id_at(CUdeviceptr address)
{
    unsigned long long id = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, &id, address);
    return id;
}

/* 0 where there is none, and before driver 11.7. One mapping may hold many small allocations. */
static inline CUdeviceptr fcu_end_of_mapping_at(CUdeviceptr address)
{
    CUdeviceptr start = 0;
    size_t bytes = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, &start, address);
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, &bytes, address);
    return start <= address && address - start < bytes ? start + bytes : 0;
}

/* NULL for other memory. */
static inline CUmemoryPool fcu_pool_at(CUdeviceptr address)
{
    CUmemoryPool pool = NULL;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (void *)&pool, address);
    return pool;
}

/* NULL for a pool's memory, a graph's or a mapping. */
static inline CUcontext fcu_context_at(CUdeviceptr address)
{
    CUcontext context = NULL;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_CONTEXT, (void *)&context, address);
    return context;
}

static inline bool fcu_is_pool_memory(CUdeviceptr address)
{
    return fcu_pool_at(address) != NULL;
}

/* From cuMemCreate. The driver's call fails for other memory, which a sanitizer reports, so rule that out first. */
static inline bool fcu_is_mapped_allocation(CUdeviceptr address)
{
    CUmemGenericAllocationHandle allocation = 0;
    return FCU_TRY(MemRetainAllocationHandle, &allocation, (void *)(uintptr_t)address) == CUDA_SUCCESS &&
           FCU_TRY(MemRelease, allocation) == CUDA_SUCCESS;
}

/* The driver does not give the start of what came from a pool on the host. */
static inline bool fcu_starts_an_allocation(CUdeviceptr address)
{
    CUdeviceptr start = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, &start, address);
    return (start && start == address) ||
           (fcu_is_pool_memory(address) && fcu_buffer_id_at(address - 1) != fcu_buffer_id_at(address));
}

#endif
