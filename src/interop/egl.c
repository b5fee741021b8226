/* EGL's images, fences and streams. A consumer's connection owns the frames that it has acquired. */
#include "interop/calls.gen.h"

#include "interop/graphics.h"

enum { MAX_PLANES = 3 };

/* A connection's attachment, which says which end of the stream it is. */
typedef struct {
    fcu_attachment attachment;
    const char *noun;
    fcu_destroyer disconnect;
} stream_end;

/* The driver takes a connection by its address, and may write there. */
#define CONNECTION(object) (&(CUeglStreamConnection){(object)->native})

static CUresult disconnect_consumer(fcu_object *connection)
{
    return FCU_TRY(EGLStreamConsumerDisconnect, CONNECTION(connection));
}

static CUresult disconnect_producer(fcu_object *connection)
{
    return FCU_TRY(EGLStreamProducerDisconnect, CONNECTION(connection));
}

static stream_end consumer = {{fcu_keep_attachment}, "a consumer", disconnect_consumer};
static stream_end producer = {{fcu_keep_attachment}, "a producer", disconnect_producer};

static bool adopt(fcu_call *call, stream_end *end, CUeglStreamConnection native, uint64_t *connection)
{
    fcu_creation creation = {.kind = FCU_HANDLE_EGL_CONNECTION,
                             .native = native,
                             .destroy = end->disconnect,
                             .attachment = &end->attachment};
    return fcu_adopt(call, creation, connection);
}

static bool is_of(fcu_call *call, const fcu_object *connection, const stream_end *end)
{
    const stream_end *own = (const stream_end *)connection->attachment;
    return own == end ||
           fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "connection is %s's, and must be %s's.", own->noun, end->noun);
}

static bool disconnect(fcu_call *call, uint64_t connection, const stream_end *end)
{
    fcu_object *object = NULL;
    return fcu_pin(call, connection, FCU_HANDLE_EGL_CONNECTION, "connection", &object) && is_of(call, object, end) &&
           fcu_destroy(call, object);
}

/* The driver gives the status of a kernel that ran too long, which is sticky and asks for a restart. */
static bool check_wait(fcu_call *call, CUresult status)
{
    return status == CUDA_ERROR_LAUNCH_TIMEOUT ? fcu_fail(call, FCU_ERROR_TIMEOUT, "no frame came in time. Try again.")
                                               : fcu_check(call, status);
}

static void clear_unused_planes(CUeglFrame *frame)
{
    for (unsigned int i = frame->planeCount; i < MAX_PLANES; i++)
        frame->frame.pPitch[i] = NULL;
}

bool fcu_do_GraphicsEGLRegisterImage(fcu_call *call, uint64_t *resource, void *image, unsigned int flags)
{
    CUgraphicsResource native = NULL;
    return fcu_not_null(call, image, "image") && FCU_DRIVER(call, GraphicsEGLRegisterImage, &native, image, flags) &&
           fcu_adopt_resource(call, native, resource);
}

bool fcu_do_GraphicsResourceGetMappedEglFrame(fcu_call *call, CUeglFrame *frame, fcu_object *resource,
                                              unsigned int index, unsigned int mip_level)
{
    if (!FCU_DRIVER(call, GraphicsResourceGetMappedEglFrame, frame, resource->native, index, mip_level))
        return false;
    clear_unused_planes(frame);
    uint64_t array = 0;
    /* A stream's frame may be the memory that this program presented, which a finalizer must be able to free. */
    bool is_image = fcu_original(resource)->owner->kind != FCU_HANDLE_EGL_CONNECTION;
    bool is_noted = true;
    for (size_t i = 0; is_noted && i < frame->planeCount && i < MAX_PLANES; i++)
        is_noted = frame->frameType == CU_EGL_FRAME_TYPE_ARRAY
                       ? fcu_meet_mapped(call, resource, FCU_HANDLE_ARRAY, frame->frame.pArray[i], &array)
                       : !is_image || fcu_note_mapped_memory(call, resource, (uintptr_t)frame->frame.pPitch[i]);
    return is_noted;
}

bool fcu_do_EventCreateFromEGLSync(fcu_call *call, CUevent *event, void *sync, unsigned int flags)
{
    return fcu_not_null(call, sync, "sync") && FCU_DRIVER(call, EventCreateFromEGLSync, event, sync, flags);
}

bool fcu_do_EGLStreamConsumerConnect(fcu_call *call, uint64_t *connection, void *egl_stream)
{
    CUeglStreamConnection native = NULL;
    return fcu_not_null(call, egl_stream, "egl_stream") &&
           FCU_DRIVER(call, EGLStreamConsumerConnect, &native, egl_stream) &&
           adopt(call, &consumer, native, connection);
}

bool fcu_do_EGLStreamConsumerConnectWithFlags(fcu_call *call, uint64_t *connection, void *egl_stream,
                                              unsigned int flags)
{
    CUeglStreamConnection native = NULL;
    return fcu_not_null(call, egl_stream, "egl_stream") &&
           FCU_DRIVER(call, EGLStreamConsumerConnectWithFlags, &native, egl_stream, flags) &&
           adopt(call, &consumer, native, connection);
}

bool fcu_do_EGLStreamConsumerAcquireFrame(fcu_call *call, fcu_object *connection, uint64_t *resource, CUstream stream,
                                          unsigned int timeout_us)
{
    CUgraphicsResource native = NULL;
    return is_of(call, connection, &consumer) &&
           check_wait(call,
                      fcu_driver.EGLStreamConsumerAcquireFrame(CONNECTION(connection), &native, &stream, timeout_us)) &&
           fcu_meet_part(call, FCU_HANDLE_GRAPHICS_RESOURCE, native, connection, resource);
}

bool fcu_do_EGLStreamConsumerReleaseFrame(fcu_call *call, fcu_object *connection, fcu_object *resource, CUstream stream)
{
    resource = fcu_original(resource);
    if (!is_of(call, connection, &consumer))
        return false;
    if (resource->owner != connection)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "resource is no frame that this connection has acquired.");
    if (!FCU_DRIVER(call, EGLStreamConsumerReleaseFrame, CONNECTION(connection), resource->native, &stream))
        return false;
    fcu_retire(call, resource, NULL);
    return true;
}

bool fcu_do_EGLStreamConsumerDisconnect(fcu_call *call, uint64_t connection)
{
    return disconnect(call, connection, &consumer);
}

bool fcu_do_EGLStreamProducerConnect(fcu_call *call, uint64_t *connection, void *egl_stream, int width, int height)
{
    CUeglStreamConnection native = NULL;
    return fcu_not_null(call, egl_stream, "egl_stream") &&
           FCU_DRIVER(call, EGLStreamProducerConnect, &native, egl_stream, width, height) &&
           adopt(call, &producer, native, connection);
}

static bool has_planes(fcu_call *call, const CUeglFrame *frame)
{
    if (!frame->planeCount || frame->planeCount > MAX_PLANES)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "FCU_OPT_EGL_FRAME_PLANE_COUNT is %u, and must be from 1 to %d.",
                        frame->planeCount, MAX_PLANES);
    for (unsigned int i = 0; i < frame->planeCount; i++)
        if (!frame->frame.pPitch[i])
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "the frame has %u planes, and FCU_OPT_EGL_FRAME_%s_%u is 0.",
                            frame->planeCount, frame->frameType == CU_EGL_FRAME_TYPE_ARRAY ? "ARRAY" : "PITCH", i);
    return true;
}

bool fcu_do_EGLStreamProducerPresentFrame(fcu_call *call, fcu_object *connection, CUeglFrame *frame, CUstream stream)
{
    return is_of(call, connection, &producer) && has_planes(call, frame) &&
           FCU_DRIVER(call, EGLStreamProducerPresentFrame, CONNECTION(connection), *frame, &stream);
}

bool fcu_do_EGLStreamProducerReturnFrame(fcu_call *call, fcu_object *connection, CUeglFrame *frame, CUstream stream)
{
    if (!is_of(call, connection, &producer) ||
        !check_wait(call, fcu_driver.EGLStreamProducerReturnFrame(CONNECTION(connection), frame, &stream)))
        return false;
    clear_unused_planes(frame);
    return true;
}

bool fcu_do_EGLStreamProducerDisconnect(fcu_call *call, uint64_t connection)
{
    return disconnect(call, connection, &producer);
}
