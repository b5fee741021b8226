/* Sharing with OpenGL. The simulator has none, so there the tests look at what the driver received. */
#include "array_tools.h"
#include "opengl.h"
#include "sim/sim.h"

enum { SIDE = 16, COUNT = SIDE * SIDE };

TEST(opengl_names_its_device)
{
    int32_t devices[] = {-1, -1};
    uint64_t count, counted;
    if (on_gpu())
        use_opengl();
    for (uint64_t capacity = 0; capacity <= 2; capacity += 2) {
        if (on_simulator())
            SIM(answer)("cuGLGetDevices", "pCudaDeviceCount", &(uint32_t){1}, sizeof(uint32_t));
        assert_ok(fcuGLGetDevices(devices, capacity, capacity ? &count : &counted, FCU_GL_DEVICE_LIST_ALL));
    }
    ck_assert(counted == 1 && count == 1 && devices[0] == 0 && devices[1] == -1);
}

TEST(wgl_is_for_windows)
{
    int32_t device;
    if (is_available("fcuWGLGetDevice"))
        skip("this driver has WGL");
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuWGLGetDevice(&device, &device), "Windows");
}

TEST(with_no_opengl_context_the_message_asks_for_one, .alone = true, .once = true)
{
    uint64_t ctx = test_context(), resource;
    if (on_simulator())
        SIM(fail)("cuGraphicsGLRegisterBuffer", 0, 1, FCU_ERROR_INVALID_GRAPHICS_CONTEXT);
    int32_t status = fcuGraphicsGLRegisterBuffer(ctx, &resource, 1, 0);
    ck_assert_int_ne(status, 0);
    assert_contains(error_message(status), "current OpenGL context");
}

TEST(opengl_reads_what_was_written_to_its_buffer)
{
    uint64_t resource, address, bytes = COUNT * sizeof(float);
    uint32_t buffer = 7;
    if (on_gpu()) {
        use_opengl();
        buffer = opengl_buffer(COUNT);
    } else {
        address = device_memory(bytes);
        SIM(answer)("cuGraphicsResourceGetMappedPointer", "pDevPtr", &address, sizeof address);
        SIM(answer)("cuGraphicsResourceGetMappedPointer", "pSize", &bytes, sizeof bytes);
    }
    assert_ok(fcuGraphicsGLRegisterBuffer(test_context(), &resource, buffer, FCU_GRAPHICS_REGISTER_FLAGS_NONE));
    assert_ok(fcuGraphicsResourceSetMapFlags(resource, FCU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD));

    /* No context is current, so stream 0 is that of the resource's. */
    assert_ok(fcuGraphicsMapResources(1, &resource, 0));
    assert_ok(fcuGraphicsResourceGetMappedPointer(&address, &bytes, resource));
    ck_assert_uint_eq(bytes, COUNT * sizeof(float));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), address), "a graphics resource's");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(address, test_stream()), "a graphics resource's");
    assert_ok(fcuMemcpyHtoD(test_context(), address, numbered_floats(COUNT), bytes));
    assert_ok(fcuGraphicsUnmapResources(1, &resource, 0));

    if (on_gpu()) {
        assert_floats(read_opengl_buffer(buffer, COUNT), numbered_floats(COUNT), COUNT);
        assert_fails(FCU_ERROR_NOT_MAPPED, fcuGraphicsResourceGetMappedPointer(&address, NULL, resource));
    } else {
        ck_assert_uint_eq(SIM(recorded_value)("cuGraphicsGLRegisterBuffer", "buffer"), buffer);
        ck_assert_uint_eq(SIM(recorded_value)("cuGraphicsResourceSetMapFlags", "flags"),
                          FCU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD);
    }
    assert_ok(fcuGraphicsUnregisterResource(resource));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphicsMapResources(1, &resource, 0), "resources[0]");
}

TEST(memory_is_a_resources_only_while_that_is_mapped, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t context = test_context(), resource, memory, other, bytes;
    assert_ok(fcuMemAlloc(context, &memory, 4));
    assert_ok(fcuGraphicsGLRegisterBuffer(context, &resource, 7, 0));
    for (int round = 0; round < 2; round++) {
        SIM(answer)("cuGraphicsResourceGetMappedPointer", "pDevPtr", &memory, sizeof memory);
        assert_ok(fcuGraphicsMapResources(1, &resource, 0));
        assert_ok(fcuGraphicsResourceGetMappedPointer(NULL, &bytes, resource));
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(context, memory), "a graphics resource's");
        assert_ok(fcuMemAlloc(context, &other, 4));
        assert_ok(fcuMemFree(context, other));
        assert_ok(fcuGraphicsUnmapResources(1, &resource, 0));
    }
    assert_ok(fcuMemFree(context, memory));
    assert_ok(fcuGraphicsUnregisterResource(resource));
}

static void assert_stale(uint64_t handle)
{
    uint64_t native;
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuHandleNative(&native, handle));
}

TEST(an_images_arrays_last_until_it_is_unmapped)
{
    uint64_t stream = test_stream(), resource, top, mipmap, level;
    uint32_t texture = 9;
    if (on_gpu()) {
        use_opengl();
        texture = opengl_texture(2 * SIDE, 2);
    }
    assert_ok(fcuGraphicsGLRegisterImage(test_context(), &resource, texture, GL_TEXTURE_2D, 0));
    assert_ok(fcuGraphicsMapResources(1, &resource, stream));
    assert_ok(fcuGraphicsSubResourceGetMappedArray(&top, resource, 0, 0));
    assert_ok(fcuGraphicsResourceGetMappedMipmappedArray(&mipmap, resource));
    assert_ok(fcuMipmappedArrayGetLevel(&level, mipmap, 1));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuArrayDestroy(top), "borrowed");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMipmappedArrayDestroy(mipmap), "borrowed");
    if (on_gpu()) {
        number_array(top, 2 * SIDE, 2 * SIDE);
        number_array(level, SIDE, SIDE);
    }
    assert_ok(fcuGraphicsUnmapResources(1, &resource, stream));
    assert_stale(top);
    assert_stale(mipmap);
    assert_stale(level);
    if (on_gpu()) {
        assert_floats(read_opengl_texture(texture, 0, 4 * COUNT), numbered_floats(4 * COUNT), 4 * COUNT);
        assert_floats(read_opengl_texture(texture, 1, COUNT), numbered_floats(COUNT), COUNT);
    } else {
        ck_assert_uint_eq(SIM(recorded_value)("cuGraphicsGLRegisterImage", "target"), GL_TEXTURE_2D);
    }

    assert_ok(fcuGraphicsMapResources(1, &resource, stream));
    assert_ok(fcuGraphicsSubResourceGetMappedArray(&level, resource, 0, 1));
    assert_ok(fcuArray3DGetDescriptor(NO_OPTIONS, level));
    uint64_t unmaps = on_simulator() ? SIM(calls)("cuGraphicsUnmapResources") : 0;
    assert_ok(fcuGraphicsUnregisterResource(resource));
    if (on_simulator())
        ck_assert_uint_eq(SIM(calls)("cuGraphicsUnmapResources"), unmaps + 1);
    assert_stale(level);
}

/* It would report the driver's refusal. */
TEST(under_the_sanitizer_only_a_mapped_resource_is_unmapped_at_its_end, .alone = true, .once = true)
{
    uint64_t resources[3];
    set_variable("NV_SANITIZER_INJECTION_PORT_BASE", "1");
    skip_unless_simulator();
    for (int i = 0; i < 3; i++)
        assert_ok(fcuGraphicsGLRegisterBuffer(test_context(), &resources[i], 7, 0));
    assert_ok(fcuGraphicsMapResources(2, resources, 0));
    assert_ok(fcuGraphicsUnmapResources(1, resources, 0));
    for (int i = 0; i < 3; i++) {
        assert_ok(fcuGraphicsUnregisterResource(resources[i]));
        ck_assert_uint_eq(SIM(calls)("cuGraphicsUnmapResources"), (i ? 2 : 1));
    }
}
