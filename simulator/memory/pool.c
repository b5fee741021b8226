/* Memory pools. Every location's pools are those of a device. */
#include "pool.h"

#include "../stream/capture.h"

static CUmemoryPool default_pools[SIM_MAX_DEVICES], chosen_pools[SIM_MAX_DEVICES];

CUresult sim_pool_new(CUmemoryPool *result, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    if (!device->has_pools)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUmemoryPool pool = *result = sim_object_new(SIM_CUmemoryPool, sizeof *pool, NULL, NULL);
    pool->device = device;
    pool->access.of_device[ordinal] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    for (int i = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES; i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    return CUDA_SUCCESS;
}

static void raise_usage(CUmemoryPool pool, CUmemPool_attribute current, uint64_t bytes)
{
    for (uint64_t *figure = &pool->attributes[current]; figure <= &pool->attributes[current + 1]; figure++)
        *figure = *figure > bytes ? *figure : bytes;
}

CUresult sim_pool_allocate(CUmemoryPool pool, SimAllocation **allocation, size_t size, CUcontext context)
{
    uint64_t used = pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] + size;
    if (pool->max_size && used > pool->max_size)
        return CUDA_ERROR_OUT_OF_MEMORY;
    SIM_TRY(sim_allocate(allocation, SIM_MEMORY_POOL, size, context, NULL));
    (*allocation)->pool = pool;
    raise_usage(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, used);
    raise_usage(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, used);
    return CUDA_SUCCESS;
}

void sim_pool_take_back(CUmemoryPool pool, size_t size)
{
    pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] -= size;
    if (pool->destroyed && !pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT])
        sim_object_destroy(pool);
}

SIM_MODEL(cuMemPoolCreate, 11020, CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    SIM_REQUIRE(pool && properties && properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    SIM_TRY(sim_pool_new(pool, properties->location.id));
    (*pool)->handle_types = properties->handleTypes;
    (*pool)->max_size = properties->maxSize;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemPoolDestroy, 11020, CUmemoryPool pool)
{
    CUdevice ordinal = pool->device->ordinal;
    SIM_REQUIRE(pool != default_pools[ordinal] && !pool->destroyed);
    SIM_REQUIRE(!pool->imported || pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] == pool->leaving);
    if (pool->leaving)
        sim_crash("a pool is destroyed while a free of its memory is queued");
    if (chosen_pools[ordinal] == pool)
        chosen_pools[ordinal] = NULL;
    pool->destroyed = true;
    sim_pool_take_back(pool, 0);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGetDefaultMemPool, 11020, CUmemoryPool *pool, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    SIM_REQUIRE(pool);
    if (!default_pools[ordinal]) {
        SIM_TRY(sim_pool_new(&default_pools[ordinal], ordinal));
        sim_object_set_dormant(default_pools[ordinal], true);
    }
    *pool = default_pools[ordinal];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGetMemPool, 11020, CUmemoryPool *pool, CUdevice ordinal)
{
    SIM_TRY(sim_cuDeviceGetDefaultMemPool_v11020(pool, ordinal));
    if (chosen_pools[ordinal])
        *pool = chosen_pools[ordinal];
    return CUDA_SUCCESS;
}

CUresult sim_current_pool(SimDevice *device, CUmemoryPool *pool)
{
    return sim_cuDeviceGetMemPool_v11020(pool, device->ordinal);
}

SIM_MODEL(cuDeviceSetMemPool, 11020, CUdevice ordinal, CUmemoryPool pool)
{
    SIM_REQUIRE(pool->device->ordinal == ordinal && !pool->imported);
    chosen_pools[ordinal] = pool;
    return CUDA_SUCCESS;
}

static CUresult check_place(const CUmemLocation *location, CUmemAllocationType type)
{
    SIM_REQUIRE(location && location->type == CU_MEM_LOCATION_TYPE_DEVICE && type == CU_MEM_ALLOCATION_TYPE_PINNED);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemGetDefaultMemPool, 13000, CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    SIM_TRY(check_place(location, type));
    return sim_cuDeviceGetDefaultMemPool_v11020(pool, location->id);
}

SIM_MODEL(cuMemGetMemPool, 13000, CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    SIM_TRY(check_place(location, type));
    return sim_cuDeviceGetMemPool_v11020(pool, location->id);
}

SIM_MODEL(cuMemSetMemPool, 13000, CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool)
{
    SIM_TRY(check_place(location, type));
    return sim_cuDeviceSetMemPool_v11020(location->id, pool);
}

SIM_MODEL(cuMemPoolTrimTo, 11020, CUmemoryPool pool, size_t keep)
{
    uint64_t used = pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT];
    uint64_t *reserved = &pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT];
    *reserved = sim_min(*reserved, keep > used ? keep : used);
    return CUDA_SUCCESS;
}

/* 0 for an attribute that is none. */
static size_t pool_attribute_width(CUmemPool_attribute attribute)
{
    if (attribute < CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES || attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return 0;
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t);
}

SIM_MODEL(cuMemPoolGetAttribute, 11020, CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    if (value && attribute == CU_MEMPOOL_ATTR_MAX_POOL_SIZE && sim_version() >= 13020) {
        *(uint64_t *)value = pool->max_size;
        return CUDA_SUCCESS;
    }
    if (value && attribute == CU_MEMPOOL_ATTR_LOCALITY_DOMAIN_ID && sim_version() >= 13040) {
        *(int *)value = -1;
        return CUDA_SUCCESS;
    }
    SIM_REQUIRE(value && pool_attribute_width(attribute));
    SIM_TRY(sim_capture_unsafe_call());
    uint64_t answer = pool->attributes[attribute] - (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT ? pool->leaving : 0);
    memcpy(value, &answer, pool_attribute_width(attribute));
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemPoolSetAttribute, 11020, CUmemoryPool pool, CUmemPool_attribute attribute, void *given)
{
    uint64_t value = 0;
    SIM_REQUIRE(given && pool_attribute_width(attribute));
    memcpy(&value, given, pool_attribute_width(attribute));
    bool is_mark = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    SIM_REQUIRE(is_mark ? !value : attribute <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    pool->attributes[attribute] = is_mark ? pool->attributes[attribute - 1] : value;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemPoolSetAccess, 11020, CUmemoryPool pool, const CUmemAccessDesc *list, size_t count)
{
    SimAccess access = pool->access;
    SIM_TRY(sim_set_access(&access, list, count));
    if (access.of_device[pool->device->ordinal] != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return CUDA_ERROR_INVALID_DEVICE;
    pool->access = access;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuMemPoolGetAccess, 11020, CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    SIM_REQUIRE(flags);
    SIM_TRY(sim_check_device_location(location));
    *flags = pool->access.of_device[location->id];
    return CUDA_SUCCESS;
}
