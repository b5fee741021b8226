/* Reservations, allocation handles and multicast objects. */
#include <cuda.h>
#include <cudaTypedefs.h>

#include "array_tools.h"
#include "memory_checks.h"
#include "sim/sim.h"

static uint64_t new_granule(void)
{
    uint64_t allocation;
    assert_ok(fcuMemCreate(&allocation, granularity(), OPTIONS(ALLOCATION_ON_DEVICE), 0));
    return allocation;
}

TEST(memory_keeps_its_contents_from_one_mapping_to_the_next)
{
    uint64_t allocation = new_granule(), unit = granularity(), address, flags;
    assert_ok(fcuMemAddressReserve(&address, 2 * unit, 4 * unit, 0, 0));
    ck_assert_uint_eq(address % (4 * unit), 0);
    assert_ok(fcuMemMap(address + unit, unit, 0, allocation, 0));
    assert_ok(fcuMemGetAccess(&flags, ON_DEVICE, 0, address + unit));
    ck_assert_uint_eq(flags, FCU_MEM_ACCESS_FLAGS_PROT_NONE);
    assert_ok(fcuMemSetAccess(address + unit, unit, OPTIONS(ACCESS(0, READ_WRITE))));
    assert_ok(fcuMemGetAccess(&flags, ON_DEVICE, 0, address + unit));
    ck_assert_uint_eq(flags, READ_WRITE);
    write_word(address + unit, 8);
    assert_ok(fcuMemUnmap(address + unit, unit));
    assert_ok(fcuMemAddressFree(address, 2 * unit));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemAddressFree(address, 2 * unit), "whole reservation", "fcuMemUnmap");

    address = map_granule(allocation);
    ck_assert_uint_eq(read_word(address), 8);
    unmap_granule(address);
    assert_ok(fcuMemRelease(allocation));
}

static void map_with_word(uint64_t address, uint32_t word)
{
    uint64_t allocation = new_granule();
    assert_ok(fcuMemMap(address, granularity(), 0, allocation, 0));
    assert_ok(fcuMemSetAccess(address, granularity(), OPTIONS(ACCESS(0, READ_WRITE))));
    assert_ok(fcuMemRelease(allocation));
    write_word(address, word);
}

TEST(a_range_that_leaves_its_reservation_harms_no_other)
{
    uint64_t unit = granularity(), own;
    CUdeviceptr foreign;
    assert_ok(fcuMemAddressReserve(&own, unit, 0, 0, 0));
    ck_assert_int_eq(DRIVER(cuMemAddressReserve, 10020)(&foreign, 2 * unit, 0, own + unit, 0), CUDA_SUCCESS);
    map_with_word(own, 1);
    map_with_word(foreign, 2);
    map_with_word(foreign + unit, 3);
    const uint64_t ranges[][2] = {{own, 2 * unit},      {own, UINT64_C(1) << 63},     {own, -unit},
                                  {foreign, -2 * unit}, {foreign, UINT64_C(1) << 50}, {unit, UINT64_C(1) << 63}};
    for (size_t i = 0; i < LENGTH(ranges); i++) {
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemUnmap(ranges[i][0], ranges[i][1]), "another library's");
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemSetAccess(ranges[i][0], ranges[i][1], OPTIONS(ACCESS(0, 0))),
                     "another library's");
    }
    ck_assert(read_word(own) == 1 && read_word(foreign) == 2 && read_word(foreign + unit) == 3);
    unmap_granule(own);
    assert_ok(fcuMemUnmap(foreign, 2 * unit));
    assert_ok(fcuMemAddressFree(foreign, 2 * unit));
}

#define PEER_ROW(to, from)                                                                                             \
    COPY_END(MEMCPY3D_PEER, DST, DEVICE, to), COPY_END(MEMCPY3D_PEER, SRC, DEVICE, from),                              \
        FLOAT_ROWS(MEMCPY3D_PEER, 1, 1), FCU_OPT_MEMCPY3D_PEER_DEPTH, 1

TEST(a_copy_between_peers_needs_no_context_for_a_mapping)
{
    uint64_t allocation = new_granule(), mapped = map_granule(allocation), plain = device_memory(4);
    write_word(mapped, 6);
    assert_ok(fcuMemcpy3DPeer(test_context(), OPTIONS(PEER_ROW(plain, mapped))));
    assert_ok(fcuCtxSynchronize(test_context()));
    assert_ok(fcuMemcpy3DPeerAsync(OPTIONS(PEER_ROW(mapped + 4, plain)), test_stream()));
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert_uint_eq(read_word(mapped + 4), 6);
    assert_ok(fcuMemSetAccess(mapped, granularity(), OPTIONS(ACCESS(0, 0))));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemcpy3DPeer(test_context(), OPTIONS(PEER_ROW(plain, mapped))));
    unmap_granule(mapped);
    assert_ok(fcuMemRelease(allocation));
}

TEST(many_reservations_are_told_apart_in_any_order)
{
    enum { COUNT = 40, STEP = 7 };
    uint64_t unit = granularity(), addresses[COUNT];
    for (int i = 0; i < COUNT; i++) {
        assert_ok(fcuMemAddressReserve(&addresses[i], unit, 0, 0, 0));
        map_with_word(addresses[i], i);
    }
    for (int i = 0; i < COUNT; i++) {
        uint64_t address = addresses[i * STEP % COUNT];
        unmap_granule(address);
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemUnmap(address, unit), "only 0 are reserved");
    }
}

TEST(one_call_spans_reservations_that_lie_end_to_end)
{
    uint64_t unit = granularity(), first, second;
    assert_ok(fcuMemAddressReserve(&first, 2 * unit, 0, 0, 0));
    assert_ok(fcuMemAddressFree(first, 2 * unit));
    assert_ok(fcuMemAddressReserve(&first, unit, 0, first, 0));
    assert_ok(fcuMemAddressReserve(&second, unit, 0, first + unit, 0));
    bool are_adjacent = second == first + unit;
    if (are_adjacent) {
        map_with_word(first, 1);
        map_with_word(second, 2);
        assert_ok(fcuMemSetAccess(first, 2 * unit, OPTIONS(ACCESS(0, READ_WRITE))));
        assert_ok(fcuMemUnmap(first, 2 * unit));
    }
    assert_ok(fcuMemAddressFree(first, unit));
    assert_ok(fcuMemAddressFree(second, unit));
    if (!are_adjacent)
        skip("the driver did not take the hint");
}

TEST(a_handle_lasts_until_its_last_release)
{
    uint64_t allocation = new_granule(), address = map_granule(allocation), again, native, borrowed;
    assert_ok(fcuMemRetainAllocationHandle(&again, address + 12));
    ck_assert_uint_eq(again, allocation);
    assert_ok(fcuMemRelease(allocation));
    assert_ok(fcuHandleNative(&native, allocation));
    assert_ok(fcuHandleImport(0, &borrowed, FCU_HANDLE_ALLOCATION, native));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemRelease(borrowed), "borrowed");
    assert_ok(fcuMemRelease(allocation));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemRelease(allocation));

    /* The mapping alone keeps the memory. */
    write_word(address, 9);
    assert_ok(fcuMemRetainAllocationHandle(&again, address));
    ck_assert_uint_ne(again, allocation);
    unmap_granule(address);
    address = map_granule(again);
    assert_ok(fcuMemRelease(again));
    ck_assert_uint_eq(read_word(address), 9);
    unmap_granule(address);
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUmemGenericAllocationHandle"), 0);
}

TEST(an_allocation_outlives_the_context_and_tells_its_properties)
{
    uint64_t ctx, allocation;
    assert_ok(fcuCtxCreate(&ctx, NO_OPTIONS, 0, 0));
    assert_ok(
        fcuMemCreate(&allocation, granularity(),
                     OPTIONS(ALLOCATION_ON_DEVICE, FCU_OPT_MEM_ALLOCATION_PROP_REQUESTED_HANDLE_TYPES, DESCRIPTOR), 0));
    uint64_t address = map_granule(allocation);
    write_word(address, 10);
    assert_ok(fcuCtxDestroy(ctx));
    ck_assert_uint_eq(read_word(address), 10);
    uint64_t found[] = {FCU_OPT_MEM_ALLOCATION_PROP_REQUESTED_HANDLE_TYPES, 9, FCU_OPT_MEM_ALLOCATION_PROP_LOCATION_ID,
                        9};
    assert_ok(fcuMemGetAllocationPropertiesFromHandle(PAIRS(found), allocation));
    ck_assert(found[1] == DESCRIPTOR && found[3] == 0);
    unmap_granule(address);
    assert_ok(fcuMemRelease(allocation));
}

typedef struct {
    uint64_t allocation, mapped, unit, pool, pooled, stream;
} garbage;

static void collect(void *data)
{
    const garbage *all = data;
    assert_ok(fcuMemRelease(all->allocation));
    assert_ok(fcuMemUnmap(all->mapped, all->unit));
    assert_ok(fcuMemAddressFree(all->mapped, all->unit));
    assert_ok(fcuMemPoolDestroy(all->pool));
    assert_ok(fcuMemFreeAsync(all->pooled, all->stream));
}

TEST(a_callback_may_free_everything)
{
    garbage all = {.allocation = new_granule(), .unit = granularity(), .stream = test_stream()};
    all.mapped = map_granule(all.allocation);
    assert_ok(fcuMemPoolCreate(&all.pool, OPTIONS(POOL_ON_DEVICE)));
    assert_ok(fcuMemAllocFromPoolAsync(&all.pooled, 64, all.pool, all.stream));
    assert_ok(fcuLaunchHostFunc(all.stream, collect, &all));
    assert_ok(fcuStreamSynchronize(all.stream));
    /* The end of that wait queued the free. */
    assert_ok(fcuStreamSynchronize(all.stream));
    assert_unknown(all.pooled);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemAddressFree(all.mapped, all.unit));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemRetainAllocationHandle(&all.allocation, all.mapped));
}

TEST(bad_properties_and_sizes_are_explained)
{
    uint64_t allocation, unit = granularity();
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemCreate(&allocation, 1000, OPTIONS(ALLOCATION_ON_DEVICE), 0),
                 "multiple of");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemCreate(&allocation, unit,
                              OPTIONS(ALLOCATION_ON_DEVICE, FCU_OPT_MEM_ALLOCATION_PROP_ALLOC_FLAGS_USAGE, 65536), 0),
                 "ALLOC_FLAGS_USAGE");
    uint64_t on_host[] = {FCU_OPT_MEM_ALLOCATION_PROP_TYPE, PINNED, FCU_OPT_MEM_ALLOCATION_PROP_LOCATION_TYPE,
                          FCU_MEM_LOCATION_TYPE_HOST_NUMA};
    if (driver_version() < 12020)
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMemCreate(&allocation, unit, PAIRS(on_host), 0), "12.2");
}

#define TWO_DEVICES FCU_OPT_MULTICAST_OBJECT_PROP_NUM_DEVICES, 2, FCU_OPT_MULTICAST_OBJECT_PROP_SIZE, 1 << 30

TEST(multicast_says_what_it_needs)
{
    uint64_t multicast;
    if (driver_version() < 12010)
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMulticastCreate(&multicast, OPTIONS(TWO_DEVICES)),
                     "12.1");
    else if (on_gpu() && !attribute_of_device(FCU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED))
        assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuMulticastCreate(&multicast, OPTIONS(TWO_DEVICES)),
                     "MULTICAST_SUPPORTED");
    else
        skip("this driver takes multicast objects");
}

#define assert_received(function, parameter, value) ck_assert_uint_eq(SIM(recorded_value)(function, parameter), value)

TEST(multicast_calls_reach_the_driver)
{
    skip_unless_simulator();
    skip_unless_driver(12010);
    uint64_t allocation = new_granule(), multicast, natives[2], unit, answer = 4096;
    SIM(answer)("cuMulticastGetGranularity", "granularity", &answer, sizeof answer);
    assert_ok(fcuMulticastGetGranularity(&unit, OPTIONS(TWO_DEVICES), FCU_MULTICAST_GRANULARITY_RECOMMENDED));
    ck_assert_uint_eq(unit, answer);
    assert_ok(fcuMulticastCreate(&multicast, OPTIONS(TWO_DEVICES)));
    CUmulticastObjectProp properties;
    SIM(recorded_data)("cuMulticastCreate", "prop", &properties, sizeof properties);
    ck_assert(properties.numDevices == 2 && properties.size == 1 << 30 && !properties.handleTypes);
    assert_ok(fcuHandleNative(&natives[0], multicast));
    assert_ok(fcuHandleNative(&natives[1], allocation));

    assert_ok(fcuMulticastAddDevice(multicast, 1));
    assert_received("cuMulticastAddDevice", "dev", 1);
    assert_ok(fcuMulticastBindMem(multicast, unit, allocation, 2 * unit, 3 * unit, 0));
    assert_received("cuMulticastBindMem", "mcHandle", natives[0]);
    assert_received("cuMulticastBindMem", "memHandle", natives[1]);
    assert_received("cuMulticastBindMem", "memOffset", 2 * unit);
    assert_ok(fcuMulticastBindAddr(multicast, unit, 5 * unit, 3 * unit, 0));
    assert_received("cuMulticastBindAddr", "memptr", 5 * unit);
    assert_ok(fcuMulticastUnbind(multicast, 1, unit, 3 * unit));
    assert_received("cuMulticastUnbind", "size", 3 * unit);
    assert_ok(fcuMemRelease(multicast));
    assert_received("cuMemRelease", "handle", natives[0]);
    assert_ok(fcuMemRelease(allocation));
}
