#include "memory/virtual_memory.h"

#include "memory/calls.gen.h"
#include "memory/deferred.h"
#include "memory/features.h"
#include "memory/reservations.h"

bool fcu_adopt_allocation(fcu_call *call, CUmemGenericAllocationHandle native, uint64_t *handle)
{
    fcu_creation creation = {.kind = FCU_HANDLE_ALLOCATION, .native = FCU_AS_NATIVE(native), .counted = true};
    return fcu_adopt(call, creation, handle);
}

static bool need_properties(fcu_call *call, const CUmemAllocationProp *properties)
{
    return fcu_need_location(call, properties->location) &&
           fcu_need_handle_types(call, properties->requestedHandleTypes) &&
           (!(properties->allocFlags.usage & CU_MEM_CREATE_USAGE_HW_DECOMPRESS) ||
            fcu_need_version(call, "FCU_MEM_CREATE_USAGE_HW_DECOMPRESS", 12080));
}

bool fcu_do_MemGetAllocationGranularity(fcu_call *call, size_t *granularity, CUmemAllocationProp *properties,
                                        CUmemAllocationGranularity_flags option)
{
    return need_properties(call, properties) &&
           FCU_DRIVER(call, MemGetAllocationGranularity, granularity, properties, option);
}

static bool explain_size(fcu_call *call, size_t bytes, const CUmemAllocationProp *properties)
{
    size_t unit = 0;
    if (call->status == FCU_ERROR_INVALID_VALUE)
        (void)FCU_TRY(MemGetAllocationGranularity, &unit, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    if (unit && bytes % unit)
        fcu_explain(call, "bytes is %zu, and must be a multiple of %zu, which fcuMemGetAllocationGranularity gives.",
                    bytes, unit);
    return false;
}

bool fcu_do_MemCreate(fcu_call *call, uint64_t *allocation, size_t bytes, CUmemAllocationProp *properties,
                      unsigned long long flags)
{
    CUmemGenericAllocationHandle native = 0;
    return need_properties(call, properties) &&
           (FCU_DRIVER(call, MemCreate, &native, bytes, properties, flags) || explain_size(call, bytes, properties)) &&
           fcu_adopt_allocation(call, native, allocation);
}

bool fcu_do_MemRetainAllocationHandle(fcu_call *call, uint64_t *allocation, CUdeviceptr address)
{
    CUmemGenericAllocationHandle native = 0;
    return FCU_DRIVER(call, MemRetainAllocationHandle, &native, FCU_AS_NATIVE(address)) &&
           fcu_adopt_allocation(call, native, allocation);
}

bool fcu_do_MemRelease(fcu_call *call, uint64_t allocation)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, allocation, FCU_HANDLE_ALLOCATION, "allocation", &object))
        return false;
    /* For what is borrowed, fcu_destroy has the refusal. */
    return object->origin == FCU_MADE ? fcu_release(call, object, 1) : fcu_destroy(call, object);
}

bool fcu_do_MemSetAccess(fcu_call *call, CUdeviceptr address, size_t bytes, CUmemAccessDesc *access, size_t count)
{
    return fcu_need_access(call, access, count) && fcu_need_reserved(call, address, bytes) &&
           FCU_DRIVER(call, MemSetAccess, address, bytes, access, count);
}

bool fcu_do_MemGetAccess(fcu_call *call, unsigned long long *flags, CUmemLocation location, CUdeviceptr address)
{
    return fcu_need_location(call, location) && FCU_DRIVER(call, MemGetAccess, flags, &location, address);
}

bool fcu_do_MulticastCreate(fcu_call *call, uint64_t *multicast, CUmulticastObjectProp *properties)
{
    CUmemGenericAllocationHandle native = 0;
    if (!fcu_need_handle_types(call, properties->handleTypes))
        return false;
    if (FCU_DRIVER(call, MulticastCreate, &native, properties))
        return fcu_adopt_allocation(call, native, multicast);
    if (call->status == FCU_ERROR_NOT_SUPPORTED)
        fcu_explain(call, "Multicast needs devices that have FCU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED.");
    return false;
}

bool fcu_do_MemUnmap(fcu_call *call, CUdeviceptr address, size_t bytes)
{
    return fcu_need_reserved(call, address, bytes) && FCU_DRIVER(call, MemUnmap, address, bytes);
}

bool fcu_do_MemMapArrayAsync(fcu_call *call, CUarrayMapInfo *changes, unsigned int count, CUstream stream)
{
    if (!FCU_DRIVER(call, MemMapArrayAsync, changes, count, stream))
        return false;
    for (unsigned int i = 0; i < count; i++)
        fcu_note_mapping(call, &changes[i]);
    return true;
}
