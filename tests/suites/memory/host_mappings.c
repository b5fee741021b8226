/* Copies of host memory from fcuMemCreate, which the driver crashes on where the host must touch it and may not. */
#include "array_tools.h"
#include "graph_tools.h"
#include "memory_checks.h"

enum { NONE = FCU_MEM_ACCESS_FLAGS_PROT_NONE, READ = FCU_MEM_ACCESS_FLAGS_PROT_READ };

#define REFUSED(call, ...) assert_fails(FCU_ERROR_INVALID_VALUE, call, __VA_ARGS__)
#define SHUT(call) REFUSED(call, "fcuMemSetAccess", "or for a device")

static void unmap_host_granules(void *start)
{
    uint64_t address = (uintptr_t)start;
    assert_ok(fcuCtxSynchronize(test_context()));
    assert_ok(fcuMemUnmap(address, 2 * granularity()));
    assert_ok(fcuMemAddressFree(address, 3 * granularity()));
}

/* Two granules that allow no access, and after them one with no memory. */
static uint64_t map_host_granules(void)
{
    uint64_t unit = granularity(), address, allocation;
    skip_unless_driver(12020);
    assert_ok(fcuMemAddressReserve(&address, 3 * unit, 0, 0, 0));
    for (uint64_t at = address; at < address + 2 * unit; at += unit) {
        assert_ok(fcuMemCreate(&allocation, unit,
                               OPTIONS(FCU_OPT_MEM_ALLOCATION_PROP_TYPE, PINNED,
                                       FCU_OPT_MEM_ALLOCATION_PROP_LOCATION_TYPE, FCU_MEM_LOCATION_TYPE_HOST_NUMA),
                               0));
        assert_ok(fcuMemMap(at, unit, 0, allocation, 0));
        assert_ok(fcuMemRelease(allocation));
    }
    at_test_end(unmap_host_granules, (void *)(uintptr_t)address);
    return address;
}

static void allow_host(uint64_t granule, uint64_t flags)
{
    assert_ok(fcuMemSetAccess(granule, granularity(),
                              OPTIONS(FCU_OPT_MEM_ACCESS_DESC_ITEM, 0, FCU_OPT_MEM_ACCESS_DESC_LOCATION_TYPE,
                                      FCU_MEM_LOCATION_TYPE_HOST_NUMA, FCU_OPT_MEM_ACCESS_DESC_FLAGS, flags)));
}

static void allow_device(uint64_t granule, uint64_t flags)
{
    assert_ok(fcuMemSetAccess(granule, granularity(), OPTIONS(ACCESS(0, flags))));
}

static int32_t copy_box(uint64_t to, uint64_t from, uint64_t pitch, uint64_t first_row, uint64_t rows)
{
    return fcuMemcpy3DAsync(OPTIONS(COPY_END(MEMCPY3D, DST, DEVICE, to), COPY_END(MEMCPY3D, SRC, DEVICE, from),
                                    FCU_OPT_MEMCPY3D_SRC_PITCH, pitch, FCU_OPT_MEMCPY3D_SRC_Y, first_row,
                                    FCU_OPT_MEMCPY3D_SRC_HEIGHT, first_row + rows, FCU_OPT_MEMCPY3D_DST_PITCH, 16,
                                    FLOAT_ROWS(MEMCPY3D, 4, rows), FCU_OPT_MEMCPY3D_DEPTH, 1),
                            test_stream());
}

static int32_t copy_in_batch(uint64_t to, uint64_t from)
{
    return fcuMemcpyBatchAsync(&to, &from, &(uint64_t){4}, 1,
                               OPTIONS(FCU_OPT_MEMCPY_ATTRIBUTES_ITEM, 0, FCU_OPT_MEMCPY_ATTRIBUTES_SRC_ACCESS_ORDER,
                                       FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM),
                               &(uint64_t){0}, 1, test_stream());
}

TEST(no_copy_touches_a_mapping_that_allows_no_access)
{
    uint64_t mapped = map_host_granules(), device = device_memory(64), ctx = test_context(), stream = test_stream();
    uint64_t array = float_array(4, 0, 0, 0), node;
    uint32_t word = 0;
    SHUT(fcuMemcpy(ctx, mapped, device, 4));
    SHUT(fcuMemcpyAsync(device, mapped + 8, 4, stream));
    SHUT(fcuMemcpyHtoD(ctx, mapped, &word, 4));
    SHUT(fcuMemcpyHtoDAsync(device, (void *)(uintptr_t)mapped, 4, stream));
    SHUT(fcuMemcpyDtoH(ctx, &word, mapped, 4));
    SHUT(fcuMemcpyDtoDAsync(mapped, device, 4, stream));
    SHUT(fcuMemcpyPeerAsync(device, ctx, mapped, ctx, 4, stream));
    SHUT(fcuMemcpyDtoA(array, 0, mapped, 4));
    SHUT(fcuMemcpyAtoD(mapped, array, 0, 4));
    SHUT(fcuUpload(mapped, &word, 4, stream));
    SHUT(fcuDownload(&word, mapped, 4, stream));
    SHUT(copy_box(device, mapped, 512, 0, 1));
    SHUT(fcuMemcpy2D(ctx, OPTIONS(COPY_END(MEMCPY2D, DST, DEVICE, mapped), COPY_END(MEMCPY2D, SRC, DEVICE, device),
                                  FLOAT_ROWS(MEMCPY2D, 4, 1))));
    SHUT(fcuGraphAddMemcpyNode(&node, test_graph(), FIRST, OPTIONS(COPY_KEYS(&word, mapped)), ctx));
    if (driver_version() >= 12080)
        SHUT(copy_in_batch(device, mapped));
    assert_ok(fcuMemcpy(ctx, mapped, device, 0));
    write_word(device, 5);
    ck_assert_uint_eq(read_word(device), 5);
}

TEST(access_for_the_device_or_for_the_host_is_enough)
{
    uint64_t mapped = map_host_granules(), unit = granularity(), device = device_memory(4), ctx = test_context();
    allow_device(mapped, READ_WRITE);
    allow_host(mapped + unit, READ_WRITE);
    for (uint32_t word = 1; word <= 2; word++) {
        uint64_t granule = mapped + (word - 1) * unit;
        assert_ok(fcuMemcpy(ctx, granule, ADDRESS(&word), 4));
        assert_ok(fcuMemcpy(ctx, device, granule, 4));
        ck_assert_uint_eq(read_word(device), word);
    }
    allow_device(mapped, NONE);
    SHUT(fcuMemcpy(ctx, device, mapped, 4));
}

TEST(the_host_needs_access_where_it_does_the_copying)
{
    uint64_t mapped = map_host_granules(), device = device_memory(4), ctx = test_context();
    uint32_t word = 3;
    write_word(device, 7);
    allow_device(mapped, READ_WRITE);
    if (driver_version() >= 12080) {
        REFUSED(copy_in_batch(mapped, ADDRESS(&word)), "host write", "HOST_NUMA.");
        REFUSED(copy_in_batch(ADDRESS(&word), mapped), "host read", "HOST_NUMA.");
        assert_ok(copy_in_batch(mapped, device));
        assert_ok(fcuStreamSynchronize(test_stream()));
    }
    allow_host(mapped, READ);
    REFUSED(fcuMemcpy(ctx, mapped, ADDRESS(&word), 4), "host write");
    assert_ok(fcuMemcpy(ctx, mapped, device, 4));
    ck_assert_uint_eq(read_word(mapped), 7);
}

TEST(every_mapping_that_a_copy_reaches_counts)
{
    uint64_t mapped = map_host_granules(), unit = granularity(), device = device_memory(64), ctx = test_context();
    allow_host(mapped, READ_WRITE);
    SHUT(fcuMemcpy(ctx, device, mapped + unit - 4, 8));
    SHUT(copy_box(device, mapped, unit / 2, 2, 1));
    SHUT(copy_box(device, mapped, unit / 2, 0, 3));
    assert_ok(copy_box(device, mapped, unit / 2, 0, 2));
    allow_host(mapped + unit, READ_WRITE);
    assert_ok(fcuMemcpy(ctx, device, mapped + unit - 4, 8));
    REFUSED(fcuMemcpy(ctx, device, mapped + 2 * unit - 4, 8), "runs past");
}

TEST(the_check_leaves_a_capture_whole_and_a_launch_checks_again)
{
    uint64_t mapped = map_host_granules(), device = device_memory(4), stream = test_stream(), graph;
    allow_device(mapped, READ_WRITE);
    write_word(mapped, 9);
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    SHUT(fcuMemcpyAsync(device, mapped + granularity(), 4, stream));
    assert_ok(fcuMemcpyAsync(device, mapped, 4, stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    uint64_t exec = instantiate(graph);
    run_on(stream, exec);
    allow_device(mapped, NONE);
    REFUSED(fcuGraphLaunch(exec, stream), "allows no access");
    allow_device(mapped, READ_WRITE);
    write_word(mapped, 10);
    run_on(stream, exec);
    ck_assert_uint_eq(read_word(device), 10);
    assert_ok(fcuGraphDestroy(graph));
}
