/* Texture and surface objects are no handles, but the driver's keep pointing at an array that has been destroyed. So
   each that flatcu makes over an array has a note of that array's handle, which lives in its context. */
#include "memory/calls.gen.h"

#include "handles/lifetime.h"
#include "handles/pin.h"
#include "handles/turns.h"
#include "os/memory.h"

typedef enum { TEXTURE, SURFACE } object_type;

typedef struct {
    fcu_attachment attachment;
    uint64_t array;
} array_note;

/* Green contexts share the objects of their primary one. */
static fcu_object *home_of(const fcu_call *call)
{
    const fcu_object *green = fcu_green_context_of(call->context);
    return green && green->owner ? green->owner : call->context;
}

/* The driver numbers these objects from 1 in each context. The top bit keeps a name apart from any address. */
static void *name_of(const fcu_call *call, object_type type, uint64_t value)
{
    uint64_t context = home_of(call)->handle % FCU_MAX_HANDLES;
    return FCU_AS_NATIVE(UINT64_C(1) << 63 | (value << 1 | type) << FCU_INDEX_BITS | context);
}

static fcu_object *find_note(fcu_call *call, object_type type, uint64_t value)
{
    return fcu_try_pin(call, fcu_find(FCU_HANDLE_INTERNAL, name_of(call, type, value)));
}

static bool end_note(fcu_call *call, fcu_object *note)
{
    if (note)
        fcu_retire(call, note, NULL);
    return true;
}

static bool take_note(fcu_call *call, object_type type, uint64_t value, const CUDA_RESOURCE_DESC *resource)
{
    bool is_mipmap = resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    if (!is_mipmap && resource->resType != CU_RESOURCE_TYPE_ARRAY)
        return end_note(call, find_note(call, type, value));
    uint64_t array = is_mipmap ? fcu_find(FCU_HANDLE_MIPMAPPED_ARRAY, resource->res.mipmap.hMipmappedArray)
                               : fcu_find(FCU_HANDLE_ARRAY, resource->res.array.hArray);
    /* Only an import knows this array, and its maker keeps it alive. */
    if (!array)
        return end_note(call, find_note(call, type, value));
    array_note *note = fcu_malloc(sizeof *note);
    if (!note)
        return fcu_fail_out_of_memory(call);
    *note = (array_note){{fcu_free_attachment}, array};
    fcu_creation creation = {.kind = FCU_HANDLE_INTERNAL,
                             .native = name_of(call, type, value),
                             .owner = home_of(call),
                             .attachment = &note->attachment};
    uint64_t handle = 0;
    return fcu_adopt(call, creation, &handle);
}

/* Pins the array too, so that it lasts while the query gives it. */
static bool has_its_array(fcu_call *call, object_type type, uint64_t value)
{
    const fcu_object *note = find_note(call, type, value);
    return !note || fcu_try_pin(call, ((const array_note *)note->attachment)->array) ||
           fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                    "this %s's array has been destroyed or unmapped. Destroy the object, and make another.",
                    type == TEXTURE ? "texture" : "surface");
}

/* After a query, since the driver may answer for an object of the other type that has this number. */
static bool gave_no_lost_array(fcu_call *call, object_type type, uint64_t value, const CUDA_RESOURCE_DESC *resource)
{
    return (resource->resType != CU_RESOURCE_TYPE_ARRAY && resource->resType != CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) ||
           find_note(call, type, value) || has_its_array(call, type == TEXTURE ? SURFACE : TEXTURE, value);
}

bool fcu_do_TexObjectCreate(fcu_call *call, CUtexObject *texture, CUDA_RESOURCE_DESC *resource,
                            CUDA_TEXTURE_DESC *sampling, CUDA_RESOURCE_VIEW_DESC *view)
{
    if (!FCU_DRIVER(call, TexObjectCreate, texture, resource, sampling, view))
        return false;
    if (take_note(call, TEXTURE, *texture, resource))
        return true;
    (void)FCU_TRY(TexObjectDestroy, *texture);
    return false;
}

bool fcu_do_SurfObjectCreate(fcu_call *call, CUsurfObject *surface, CUDA_RESOURCE_DESC *resource)
{
    if (!FCU_DRIVER(call, SurfObjectCreate, surface, resource))
        return call->status == FCU_ERROR_INVALID_VALUE &&
               fcu_explain(call, "A surface needs an array made by fcuArray3DCreate with FCU_ARRAY3D_SURFACE_LDST.");
    if (take_note(call, SURFACE, *surface, resource))
        return true;
    (void)FCU_TRY(SurfObjectDestroy, *surface);
    return false;
}

/* The note is found first: once the driver has destroyed the object, another thread may get its number. */
bool fcu_do_TexObjectDestroy(fcu_call *call, CUtexObject texture)
{
    fcu_object *note = find_note(call, TEXTURE, texture);
    return FCU_DRIVER(call, TexObjectDestroy, texture) && end_note(call, note);
}

bool fcu_do_SurfObjectDestroy(fcu_call *call, CUsurfObject surface)
{
    fcu_object *note = find_note(call, SURFACE, surface);
    return FCU_DRIVER(call, SurfObjectDestroy, surface) && end_note(call, note);
}

bool fcu_do_TexObjectGetResourceDesc(fcu_call *call, CUDA_RESOURCE_DESC *resource, CUtexObject texture)
{
    return has_its_array(call, TEXTURE, texture) && FCU_DRIVER(call, TexObjectGetResourceDesc, resource, texture) &&
           gave_no_lost_array(call, TEXTURE, texture, resource);
}

bool fcu_do_SurfObjectGetResourceDesc(fcu_call *call, CUDA_RESOURCE_DESC *resource, CUsurfObject surface)
{
    return has_its_array(call, SURFACE, surface) && FCU_DRIVER(call, SurfObjectGetResourceDesc, resource, surface) &&
           gave_no_lost_array(call, SURFACE, surface, resource);
}
