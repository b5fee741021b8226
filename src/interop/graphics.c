#include "interop/graphics.h"

#include "handles/survey.h"
#include "interop/calls.gen.h"
#include "memory/graphics_memory.h"
#include "os/memory.h"

/* With no OpenGL context, the driver's status seldom points that way. */
static bool explain_opengl(fcu_call *call)
{
    return fcu_explain(call, "The calling thread needs a current OpenGL context on an NVIDIA GPU, and any object "
                             "named must be that context's and have its storage.");
}

CUdevice *fcu_room_for_devices(fcu_call *call, unsigned int *room)
{
    int count = 0;
    if (!FCU_DRIVER(call, DeviceGetCount, &count))
        return NULL;
    *room = (unsigned int)count;
    return fcu_scratch(call, *room, sizeof(CUdevice));
}

bool fcu_do_GLGetDevices(fcu_call *call, int32_t *devices, uint64_t capacity, uint64_t *count, CUGLDeviceList which)
{
    unsigned int room = 0;
    unsigned int found = 0;
    CUdevice *all = fcu_room_for_devices(call, &room);
    if (!all || !(FCU_DRIVER(call, GLGetDevices, &found, all, room, which) || explain_opengl(call)))
        return false;
    fcu_give_list(all, found, sizeof *all, devices, capacity, count);
    return true;
}

/* Under a sanitizer, the attachment of a resource that flatcu has registered. */
typedef struct {
    fcu_attachment attachment;
    _Atomic bool is_mapped; /* as far as flatcu has seen */
} registered_resource;

/* The driver refuses to unregister a mapped resource, and then crashes on a second try. Another library may have mapped
   it, but a sanitizer would report the needless try. */
static CUresult unregister(fcu_object *object)
{
    CUgraphicsResource resource = object->native;
    const registered_resource *state = (const registered_resource *)object->attachment;
    if (!state || state->is_mapped)
        (void)FCU_TRY(GraphicsUnmapResources, 1, &resource, NULL);
    fcu_log_clear();
    return FCU_TRY(GraphicsUnregisterResource, resource);
}

bool fcu_adopt_resource(fcu_call *call, CUgraphicsResource native, uint64_t *resource)
{
    fcu_creation creation = {.kind = FCU_HANDLE_GRAPHICS_RESOURCE, .native = native, .destroy = unregister};
    registered_resource *state = fcu_under.sanitizer ? fcu_calloc(1, sizeof *state) : NULL;
    if (state) {
        state->attachment.drop = fcu_free_attachment;
        creation.attachment = &state->attachment;
    }
    return fcu_adopt(call, creation, resource);
}

static bool note_mapped(const fcu_object *resource, void *is_mapped)
{
    if (resource->attachment)
        ((registered_resource *)resource->attachment)->is_mapped = *(bool *)is_mapped;
    return true;
}

bool fcu_do_GraphicsGLRegisterBuffer(fcu_call *call, uint64_t *resource, unsigned int buffer, unsigned int flags)
{
    CUgraphicsResource native = NULL;
    return (FCU_DRIVER(call, GraphicsGLRegisterBuffer, &native, buffer, flags) || explain_opengl(call)) &&
           fcu_adopt_resource(call, native, resource);
}

bool fcu_do_GraphicsGLRegisterImage(fcu_call *call, uint64_t *resource, unsigned int image, unsigned int target,
                                    unsigned int flags)
{
    CUgraphicsResource native = NULL;
    return (FCU_DRIVER(call, GraphicsGLRegisterImage, &native, image, target, flags) || explain_opengl(call)) &&
           fcu_adopt_resource(call, native, resource);
}

/* A mapping is an internal object below its resource, known by the same address. It owns the resource's arrays, so
   that they go stale when it ends. */
static fcu_object *current_mapping(fcu_call *call, CUgraphicsResource resource)
{
    return fcu_try_pin(call, fcu_find(FCU_HANDLE_INTERNAL, resource));
}

bool fcu_meet_mapped(fcu_call *call, fcu_object *resource, int32_t kind, void *native, uint64_t *handle)
{
    uint64_t made = 0;
    if (!fcu_meet(call, FCU_HANDLE_INTERNAL, resource->native, resource, &made))
        return false;
    fcu_object *mapping = fcu_try_pin(call, made);
    if (!mapping) {
        /* The mapping before this one is still waiting for a call in flight. */
        fcu_creation fresh = {.kind = FCU_HANDLE_INTERNAL, .native = resource->native, .owner = resource};
        if (!fcu_adopt(call, fresh, &made))
            return false;
        mapping = fcu_try_pin(call, made);
    }
    return mapping ? fcu_meet(call, kind, native, mapping, handle)
                   : fcu_fail(call, FCU_ERROR_NOT_MAPPED, "another thread has just unmapped the resource.");
}

bool fcu_note_mapped_memory(fcu_call *call, fcu_object *resource, CUdeviceptr address)
{
    uint64_t note = 0;
    return fcu_meet_mapped(call, resource, FCU_HANDLE_INTERNAL, fcu_name_graphics_memory(address), &note);
}

bool fcu_do_GraphicsMapResources(fcu_call *call, unsigned int count, CUgraphicsResource *resources, CUstream stream)
{
    if (!FCU_DRIVER(call, GraphicsMapResources, count, resources, stream))
        return false;
    for (unsigned int i = 0; i < count; i++)
        fcu_visit_native(FCU_HANDLE_GRAPHICS_RESOURCE, resources[i], note_mapped, &(bool){true});
    return true;
}

bool fcu_do_GraphicsUnmapResources(fcu_call *call, unsigned int count, CUgraphicsResource *resources, CUstream stream)
{
    if (!FCU_DRIVER(call, GraphicsUnmapResources, count, resources, stream))
        return false;
    for (unsigned int i = 0; i < count; i++) {
        fcu_visit_native(FCU_HANDLE_GRAPHICS_RESOURCE, resources[i], note_mapped, &(bool){false});
        fcu_object *mapping = current_mapping(call, resources[i]);
        if (mapping)
            fcu_retire(call, mapping, NULL);
    }
    return true;
}

bool fcu_do_GraphicsResourceGetMappedPointer(fcu_call *call, CUdeviceptr *address, size_t *bytes, fcu_object *resource)
{
    return FCU_DRIVER(call, GraphicsResourceGetMappedPointer, address, bytes, resource->native) &&
           fcu_note_mapped_memory(call, resource, *address);
}

bool fcu_do_GraphicsSubResourceGetMappedArray(fcu_call *call, uint64_t *array, fcu_object *resource,
                                              unsigned int array_index, unsigned int mip_level)
{
    CUarray native = NULL;
    return FCU_DRIVER(call, GraphicsSubResourceGetMappedArray, &native, resource->native, array_index, mip_level) &&
           fcu_meet_mapped(call, resource, FCU_HANDLE_ARRAY, native, array);
}

bool fcu_do_GraphicsResourceGetMappedMipmappedArray(fcu_call *call, uint64_t *mipmap, fcu_object *resource)
{
    CUmipmappedArray native = NULL;
    return FCU_DRIVER(call, GraphicsResourceGetMappedMipmappedArray, &native, resource->native) &&
           fcu_meet_mapped(call, resource, FCU_HANDLE_MIPMAPPED_ARRAY, native, mipmap);
}

bool fcu_do_StreamBeginCaptureToCig(fcu_call *call, CUstream stream, CUstreamCigParam *target)
{
    return fcu_not_null(call, target->streamSharedData, "FCU_OPT_STREAM_CIG_STREAM_SHARED_DATA") &&
           FCU_DRIVER(call, StreamBeginCaptureToCig, stream, &(CUstreamCigCaptureParams){target});
}
