#include "comm_tools.h"

void skip_unless_nccl(void)
{
    int32_t version;
    set_variable("NCCL_SOCKET_IFNAME", "lo");
    set_variable("NCCL_IB_DISABLE", "1");
    set_variable("NCCL_RAS_ENABLE", "0");
    if (on_gpu() && fcuCommGetVersion(&version) == FCU_ERROR_TOOLKIT_NOT_FOUND)
        skip("NCCL is not installed");
    assert_ok(fcuCommGetVersion(&version));
    ck_assert_int_ge(version, 22200);
}

static void release_device(void *device)
{
    (void)fcuDevicePrimaryCtxRelease((int32_t)(intptr_t)device);
}

uint64_t context_of_device(int32_t device)
{
    uint64_t context;
    assert_ok(fcuDevicePrimaryCtxRetain(&context, device));
    at_test_end(release_device, (void *)(intptr_t)device);
    return context;
}

static void end_handle(void *value)
{
    uint64_t handle = (uintptr_t)value;
    (void)(fcuCommDestroy(handle) && fcuCommGroupDestroy(handle) && fcuBufferDestroy(handle));
}

uint64_t kept_comm(uint64_t comm)
{
    at_test_end(end_handle, (void *)(uintptr_t)comm);
    return comm;
}

uint64_t new_group(void)
{
    uint64_t group;
    assert_ok(fcuCommGroupCreate(&group));
    return kept_comm(group);
}

uint64_t typed_buffer(uint64_t context, uint32_t type, const void *bytes, uint64_t size)
{
    uint64_t buffer;
    assert_ok(fcuBufferCreate(context, &buffer, size, type, 0, 0, FOREVER));
    assert_ok(fcuBufferUpload(buffer, 0, bytes, size, 0, FOREVER));
    return kept_comm(buffer);
}

uint64_t int_buffer(uint64_t context, const int32_t *values, size_t count)
{
    return typed_buffer(context, FCU_TYPE_INT32, values, count * sizeof *values);
}

uint64_t int_view(uint64_t buffer, uint64_t first, uint64_t count)
{
    uint64_t view;
    assert_ok(fcuBufferView(&view, buffer, 4 * first, 4 * count, FCU_TYPE_INT32, 0));
    return kept_comm(view);
}

void check_ints(const char *file, int line, uint64_t buffer, const int32_t *expected, size_t count)
{
    int32_t *found = host_memory(count * sizeof *found);
    ck_assert_uint_eq(words_in(buffer), count);
    assert_ok(fcuBufferDownload(found, buffer, 0, count * sizeof *found, 0, FOREVER));
    for (size_t i = 0; i < count; i++)
        if (found[i] != expected[i])
            fail_at(file, line, "assert_ints", "element %d is %d, not %d", (int)i, found[i], expected[i]);
}
