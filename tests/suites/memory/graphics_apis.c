/* Sharing with EGL, VDPAU and Direct3D. The simulator has none of them, so there the tests look at what the driver
   received. */
#include "array_tools.h"
#include "driver/headers.h"
#include "memory_checks.h"
#include "opengl.h"
#include "release.h"

enum { SIDE = 64, PITCH = 4 * SIDE };

#define FRAME(key) FCU_OPT_EGL_FRAME_##key
#define PITCHED_FRAME(address, planes)                                                                                 \
    FRAME(FRAME_TYPE), FCU_EGL_FRAME_TYPE_PITCH, FRAME(PITCH_0), address, FRAME(WIDTH), SIDE, FRAME(HEIGHT), SIDE,     \
        FRAME(DEPTH), 1, FRAME(PITCH), PITCH, FRAME(PLANE_COUNT), planes, FRAME(NUM_CHANNELS), 4,                      \
        FRAME(EGL_COLOR_FORMAT), FCU_EGL_COLOR_FORMAT_ARGB, FRAME(CU_FORMAT), FCU_AD_FORMAT_UNSIGNED_INT8

/* Stands for any object of a graphics API's. */
static char theirs;

static void *some_egl_stream(void)
{
    return on_gpu() ? egl_stream() : &theirs;
}

/* What the simulator will give back is what it was given. */
static void echo_frame(const char *function)
{
    CUeglFrame frame;
    if (on_gpu())
        return;
    SIM(recorded_data)("cuEGLStreamProducerPresentFrame", "frame", &frame, sizeof frame);
    SIM(answer)(function, "frame", &frame, sizeof frame);
}

TEST(a_frame_goes_through_an_egl_stream_and_back, .alone = true, .once = true)
{
    uint64_t ctx = test_context(), stream = test_stream(), pixels = device_memory(PITCH * SIDE), consumer, producer,
             resource;
    uint64_t frame[] = {FRAME(PITCH_0), 0, FRAME(WIDTH), 0, FRAME(PITCH_1), 0};
    void *channel = some_egl_stream();
    write_word(pixels, 0x11223344);
    assert_ok(fcuEGLStreamConsumerConnectWithFlags(ctx, &consumer, channel, FCU_EGL_RESOURCE_LOCATION_VIDMEM));
    assert_ok(fcuEGLStreamProducerConnect(ctx, &producer, channel, SIDE, SIDE));
    if (on_simulator())
        SIM(fail)("cuEGLStreamConsumerAcquireFrame", 0, 1, FCU_ERROR_LAUNCH_TIMEOUT);
    assert_fails(FCU_ERROR_TIMEOUT, fcuEGLStreamConsumerAcquireFrame(consumer, &resource, stream, 1000), "Try again");

    assert_ok(fcuEGLStreamProducerPresentFrame(producer, OPTIONS(PITCHED_FRAME(pixels, 1)), stream));
    assert_ok(fcuEGLStreamConsumerAcquireFrame(consumer, &resource, stream, FCU_EGL_INFINITE_TIMEOUT));
    echo_frame("cuGraphicsResourceGetMappedEglFrame");
    assert_ok(fcuGraphicsResourceGetMappedEglFrame(PAIRS(frame), resource, 0, 0));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert(frame[3] == SIDE && !frame[5]);
    ck_assert_uint_eq(read_word(frame[1]), 0x11223344);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphicsUnregisterResource(resource));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEGLStreamConsumerReleaseFrame(producer, resource, stream),
                 "a producer's");
    assert_ok(fcuEGLStreamConsumerReleaseFrame(consumer, resource, stream));
    ck_assert(!is_live(resource));

    echo_frame("cuEGLStreamProducerReturnFrame");
    assert_ok(fcuEGLStreamProducerReturnFrame(producer, PAIRS(frame), stream));
    ck_assert_uint_eq(frame[1], pixels);
    assert_ok(fcuEGLStreamProducerDisconnect(producer));
    assert_ok(fcuEGLStreamConsumerDisconnect(consumer));
}

TEST(each_end_of_an_egl_stream_takes_only_its_own_calls, .alone = true, .once = true)
{
    uint64_t ctx = new_context(0), consumer, producer, resource, stream;
    void *channel = some_egl_stream();
    assert_ok(fcuCtxGetDefaultStream(ctx, &stream));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuEGLStreamConsumerConnect(ctx, &consumer, NULL), "egl_stream");
    assert_ok(fcuEGLStreamConsumerConnect(ctx, &consumer, channel));
    assert_ok(fcuEGLStreamProducerConnect(ctx, &producer, channel, SIDE, SIDE));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEGLStreamProducerDisconnect(consumer), "a consumer's");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuEGLStreamConsumerAcquireFrame(producer, &resource, stream, 0),
                 "a producer's");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuEGLStreamProducerPresentFrame(producer, OPTIONS(PITCHED_FRAME(1, 2)), stream), "PITCH_1");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuEGLStreamProducerPresentFrame(producer, OPTIONS(PITCHED_FRAME(1, 4)), stream), "PLANE_COUNT");
    assert_ok(fcuCtxDestroy(ctx));
    ck_assert(!is_live(consumer) && !is_live(producer));
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUeglStreamConnection"), 0);
}

TEST(an_egl_images_memory_cannot_be_freed, .once = true)
{
    skip_unless_simulator();
    uint64_t resource, pixels = device_memory(4), frame[] = {FRAME(PITCH_0), 0};
    CUeglFrame pitched = {
        .frame.pPitch = {(void *)(uintptr_t)pixels}, .planeCount = 1, .frameType = CU_EGL_FRAME_TYPE_PITCH};
    assert_ok(fcuGraphicsEGLRegisterImage(test_context(), &resource, &theirs, 0));
    SIM(answer)("cuGraphicsResourceGetMappedEglFrame", "frame", &pitched, sizeof pitched);
    assert_ok(fcuGraphicsResourceGetMappedEglFrame(PAIRS(frame), resource, 0, 0));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), frame[1]), "a graphics resource's");
    assert_ok(fcuGraphicsUnregisterResource(resource));
}

TEST(an_egl_images_arrays_end_with_its_resource, .once = true)
{
    skip_unless_simulator();
    uint64_t resource, event, frame[] = {FRAME(ARRAY_0), 0};
    CUeglFrame given = {.frame.pArray = {(CUarray)&theirs}, .planeCount = 1, .frameType = FCU_EGL_FRAME_TYPE_ARRAY};
    assert_ok(fcuGraphicsEGLRegisterImage(test_context(), &resource, &theirs, 0));
    assert_received("cuGraphicsEGLRegisterImage", "image", ADDRESS(&theirs));
    SIM(answer)("cuGraphicsResourceGetMappedEglFrame", "frame", &given, sizeof given);
    assert_ok(fcuGraphicsResourceGetMappedEglFrame(PAIRS(frame), resource, 0, 0));
    ck_assert_uint_eq(native_of(frame[1]), ADDRESS(&theirs));
    assert_ok(fcuGraphicsUnregisterResource(resource));
    ck_assert(!is_live(frame[1]));

    assert_ok(fcuEventCreateFromEGLSync(test_context(), &event, &theirs, FCU_EVENT_BLOCKING_SYNC));
    assert_received("cuEventCreateFromEGLSync", "sync", ADDRESS(&theirs));
    assert_ok(fcuEventDestroy(event));
}

static void destroy_current(uint64_t ctx)
{
    uint64_t current;
    assert_ok(fcuCtxGetCurrent(&current));
    ck_assert_uint_eq(current, ctx);
    assert_ok(fcuCtxDestroy(ctx));
}

TEST(vdpaus_surfaces_are_shared_with_a_context_of_its_own, .once = true)
{
    skip_unless_simulator();
    uint64_t ctx, video, output;
    int32_t device;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuVDPAUGetDevice(&device, 5, NULL), "get_proc_address");
    assert_ok(fcuVDPAUGetDevice(&device, 5, &theirs));
    assert_received("cuVDPAUGetDevice", "vdp_device", 5);
    assert_ok(fcuVDPAUCtxCreate(&ctx, 0, device, 5, &theirs));
    assert_ok(fcuGraphicsVDPAURegisterVideoSurface(ctx, &video, 6, 0));
    assert_received("cuGraphicsVDPAURegisterVideoSurface", "surface", 6);
    assert_ok(fcuGraphicsVDPAURegisterOutputSurface(ctx, &output, 7, 0));
    assert_received("cuGraphicsVDPAURegisterOutputSurface", "surface", 7);
    destroy_current(ctx);
    ck_assert(!is_live(video) && !is_live(output));
}

TEST(direct3d_names_its_devices_and_shares_resources, .once = true)
{
    uint64_t ctx, resource, count, d3d_device;
    int32_t devices[] = {-1, -1};
    if (!is_available("fcuD3D11GetDevice")) {
        assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuD3D11GetDevice(devices, &theirs), "Windows");
        return;
    }
    skip_unless_simulator();
    assert_ok(fcuD3D11GetDevice(devices, &theirs));
    assert_received("cuD3D11GetDevice", "adapter", ADDRESS(&theirs));
    SIM(answer)("cuD3D11GetDevices", "found", &(uint32_t){1}, sizeof(uint32_t));
    assert_ok(fcuD3D11GetDevices(devices, 2, &count, &theirs, FCU_D3D11_DEVICE_LIST_ALL));
    ck_assert(count == 1 && devices[0] == 0 && devices[1] == -1);
    assert_ok(fcuD3D11CtxCreate(&ctx, NULL, 0, &theirs));
    destroy_current(ctx);
    assert_ok(fcuD3D11CtxCreateOnDevice(&ctx, 0, &theirs, 0));
    SIM(answer)("cuD3D11GetDirect3DDevice", "d3d_device", &(uint64_t){ADDRESS(&theirs)}, sizeof d3d_device);
    assert_ok(fcuD3D11GetDirect3DDevice(ctx, &d3d_device));
    ck_assert_uint_eq(d3d_device, ADDRESS(&theirs));
    assert_ok(fcuGraphicsD3D11RegisterResource(ctx, &resource, &theirs, FCU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST));
    assert_received("cuGraphicsD3D11RegisterResource", "flags", FCU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST);
    destroy_current(ctx);
    ck_assert(!is_live(resource));
}

TEST(a_stream_records_into_a_list_of_commands, .alone = true, .once = true)
{
    simulate_release(13020);
    uint64_t stream = test_stream();
    uint64_t target[] = {FCU_OPT_STREAM_CIG_STREAM_SHARED_DATA_TYPE, FCU_STREAM_CIG_DATA_TYPE_D3D12_COMMAND_LIST,
                         FCU_OPT_STREAM_CIG_STREAM_SHARED_DATA, 0};
    CUstreamCigParam received;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuStreamBeginCaptureToCig(stream, PAIRS(target)), "SHARED_DATA");
    target[3] = ADDRESS(&theirs);
    assert_ok(fcuStreamBeginCaptureToCig(stream, PAIRS(target)));
    SIM(recorded_data)("cuStreamBeginCaptureToCig", "streamCigParams", &received, sizeof received);
    ck_assert(received.streamSharedData == &theirs && received.streamSharedDataType == target[1]);
    assert_ok(fcuStreamEndCaptureToCig(stream));
    assert_received("cuStreamEndCaptureToCig", "hStream", native_of(stream));
}
