/* Device and pinned memory, and what can be asked about an address. */
#include "memory_checks.h"
#include "work.h"

#include <pthread.h>
#include <time.h>

TEST(device_memory_is_found_until_it_is_freed)
{
    uint64_t ctx = test_context(), address, base, bytes, available, total;
    assert_ok(fcuMemAlloc(ctx, &address, MEBIBYTE));
    assert_ok(fcuMemGetInfo(ctx, &available, &total));
    ck_assert(available && available <= total - MEBIBYTE);
    assert_ok(fcuMemGetAddressRange(ctx, &base, &bytes, address + 100));
    ck_assert(base == address && bytes == MEBIBYTE);
    assert_ok(fcuMemFree(ctx, address));
    assert_unknown(address);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(ctx, address), "fcuMemFree");
    assert_fails(FCU_ERROR_OUT_OF_MEMORY, fcuMemAlloc(ctx, &address, UINT64_C(1) << 45));
    ck_assert_uint_eq(address, 0);
}

TEST(pitched_rows_are_padded)
{
    uint64_t ctx = test_context(), address, pitch;
    assert_ok(fcuMemAllocPitch(ctx, &address, &pitch, 100, 3, 4));
    ck_assert(pitch > 100 && pitch % 32 == 0);
    ck_assert_uint_ge(pointer_attribute(FCU_POINTER_ATTRIBUTE_RANGE_SIZE, address), 3 * pitch);
    assert_ok(fcuMemFree(ctx, address));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemAllocPitch(ctx, &address, &pitch, 100, 3, (UINT64_C(1) << 32) + 4),
                 "element_bytes");
}

static void assert_device_reaches(void *host)
{
    uint64_t address;
    assert_ok(fcuMemHostGetDevicePointer(test_context(), &address, host, 0));
    write_word(address, 77);
    ck_assert_uint_eq(*(uint32_t *)host, 77);
    ck_assert_uint_eq(pointer_attribute(FCU_POINTER_ATTRIBUTE_MEMORY_TYPE, ADDRESS(host)), FCU_MEMORYTYPE_HOST);
}

TEST(the_device_reaches_pinned_memory)
{
    uint64_t ctx = test_context();
    void *plain, *mapped, *own = host_memory(8192);
    uint32_t flags;
    assert_ok(fcuMemAllocHost(ctx, &plain, 64));
    assert_ok(fcuMemHostAlloc(ctx, &mapped, 64, FCU_MEMHOSTALLOC_DEVICEMAP));
    assert_ok(fcuMemHostRegister(ctx, own, 8192, FCU_MEMHOSTREGISTER_DEVICEMAP));
    assert_fails(FCU_ERROR_HOST_MEMORY_ALREADY_REGISTERED, fcuMemHostRegister(ctx, own, 8192, 0));
    assert_device_reaches(plain);
    assert_device_reaches(mapped);
    assert_device_reaches(own);
    assert_ok(fcuMemHostGetFlags(ctx, &flags, mapped));
    ck_assert(flags & FCU_MEMHOSTALLOC_DEVICEMAP);

    assert_ok(fcuMemFreeHost(ctx, plain));
    assert_ok(fcuMemFreeHost(ctx, mapped));
    assert_ok(fcuMemHostUnregister(ctx, own));
    assert_unknown(ADDRESS(mapped));
    assert_unknown(ADDRESS(own));
}

TEST(attributes_have_their_width_and_contexts_are_handles)
{
    uint64_t base = device_memory(MEBIBYTE), address = base + 8;
    const struct {
        int32_t attribute;
        uint64_t value;
    } expected[] = {
        {FCU_POINTER_ATTRIBUTE_CONTEXT, test_context()},
        {FCU_POINTER_ATTRIBUTE_MEMORY_TYPE, FCU_MEMORYTYPE_DEVICE},
        {FCU_POINTER_ATTRIBUTE_DEVICE_POINTER, address},
        {FCU_POINTER_ATTRIBUTE_IS_MANAGED, 0},
        {FCU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 0},
        {FCU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 1},
        {FCU_POINTER_ATTRIBUTE_RANGE_START_ADDR, base},
        {FCU_POINTER_ATTRIBUTE_RANGE_SIZE, MEBIBYTE},
        {FCU_POINTER_ATTRIBUTE_MAPPED, 1},
        {FCU_POINTER_ATTRIBUTE_ACCESS_FLAGS, FCU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE},
        {FCU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 0},
    };
    int32_t attributes[LENGTH(expected)];
    uint64_t values[LENGTH(expected)], current;
    for (size_t i = 0; i < LENGTH(expected); i++)
        attributes[i] = expected[i].attribute;
    assert_ok(fcuPointerGetAttributes(LENGTH(expected), attributes, values, address));
    for (size_t i = 0; i < LENGTH(expected); i++) {
        ck_assert_uint_eq(values[i], expected[i].value);
        ck_assert_uint_eq(pointer_attribute(attributes[i], address), expected[i].value);
    }
    assert_ok(fcuCtxGetCurrent(&current));
    ck_assert_uint_eq(current, 0);
}

TEST(an_unknown_address_has_no_type_and_a_negative_device)
{
    const int32_t attributes[] = {FCU_POINTER_ATTRIBUTE_MEMORY_TYPE, FCU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    uint64_t values[] = {9, 9};
    assert_ok(fcuPointerGetAttributes(2, attributes, values, ADDRESS(values)));
    ck_assert_uint_eq(values[0], 0);
    ck_assert_int_eq((int64_t)values[1], FCU_DEVICE_INVALID);
}

TEST(synchronous_operations_can_be_demanded)
{
    uint64_t address = device_memory(64);
    for (uint64_t value = 2; value--;) {
        assert_ok(fcuPointerSetAttribute(value, FCU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
        ck_assert_uint_eq(pointer_attribute(FCU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address), value);
    }
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuPointerSetAttribute(UINT64_C(1) << 32, FCU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address), "value");
}

TEST(attributes_that_cannot_be_served_are_named)
{
    uint64_t address = device_memory(64), value;
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuPointerGetAttribute(&value, FCU_POINTER_ATTRIBUTE_P2P_TOKENS, address),
                 "P2P_TOKENS", "SYNC_MEMOPS");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuPointerGetAttribute(&value, 999, address));
    if (driver_version() < 12080)
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuPointerGetAttribute(&value, FCU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE, address),
                     "IS_HW_DECOMPRESS_CAPABLE", "12.8");
}

typedef struct {
    uint64_t context, address;
    bool is_pinned;
    _Atomic int freed, refused;
} contested_memory;

static void *free_contested(void *value)
{
    contested_memory *memory = value;
    int32_t status = memory->is_pinned ? fcuMemFreeHost(memory->context, (void *)(uintptr_t)memory->address)
                                       : fcuMemFree(memory->context, memory->address);
    memory->freed += status == FCU_SUCCESS;
    memory->refused += status == FCU_ERROR_INVALID_VALUE;
    return NULL;
}

TEST(of_two_frees_at_once_one_is_refused)
{
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        contested_memory memory = {.context = test_context(), .is_pinned = is_pinned};
        pthread_t threads[2];
        assert_ok(is_pinned ? fcuMemAllocHost(memory.context, (void **)&memory.address, 256)
                            : fcuMemAlloc(memory.context, &memory.address, 256));
        /* A free waits for the context's work, and so stays in the driver. */
        shared_word *go = hold_stream(test_stream());
        for (size_t i = 0; i < LENGTH(threads); i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, free_contested, &memory), 0);
        nanosleep(&(struct timespec){0, 50000000}, NULL);
        *go = 1;
        for (size_t i = 0; i < LENGTH(threads); i++)
            ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert(memory.freed == 1 && memory.refused == 1);
    }
}
