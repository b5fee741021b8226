#include "memory/deferred.h"

#include "handles/lifetime.h"
#include "handles/pin.h"

/* Having it is the mark. */
static fcu_attachment mapped = {fcu_keep_attachment};

void fcu_note_mapping(fcu_call *call, const CUarrayMapInfo *change)
{
    uint64_t handle = change->resourceType == CU_RESOURCE_TYPE_ARRAY
                          ? fcu_find(FCU_HANDLE_ARRAY, change->resource.array)
                          : fcu_find(FCU_HANDLE_MIPMAPPED_ARRAY, change->resource.mipmap);
    fcu_object *array = fcu_try_pin(call, handle);
    if (array && array->origin == FCU_MADE)
        array->attachment = change->memOperationType == CU_MEM_OPERATION_TYPE_MAP ? &mapped : NULL;
}

static bool need_mapped(fcu_call *call, fcu_object *object, void *unused)
{
    (void)unused;
    if (object->kind != FCU_HANDLE_ARRAY)
        return true;
    /* A level or a plane is mapped with the whole. */
    const fcu_object *whole = object;
    while (whole->owner && (whole->owner->kind == FCU_HANDLE_ARRAY || whole->owner->kind == FCU_HANDLE_MIPMAPPED_ARRAY))
        whole = whole->owner;
    CUDA_ARRAY3D_DESCRIPTOR shape = {0};
    if (whole->origin == FCU_MADE && !whole->attachment)
        (void)FCU_TRY(Array3DGetDescriptor, &shape, object->native);
    return !(shape.Flags & CUDA_ARRAY3D_DEFERRED_MAPPING) ||
           fcu_fail(call, FCU_ERROR_NOT_MAPPED,
                    "array 0x%" PRIx64 " has deferred mapping, and no memory yet. Map some with fcuMemMapArrayAsync.",
                    object->handle);
}

bool fcu_need_mapped_arrays(fcu_call *call)
{
    /* A captured copy runs later, when the array may have memory. */
    return call->is_captured || fcu_check_pinned(call, need_mapped, NULL);
}
