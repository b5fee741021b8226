/* Memory pools, and allocating in stream order. */
#include "memory_checks.h"
#include "sim/sim.h"
#include "work.h"

#include <cudaTypedefs.h>

static uint64_t pool_attribute(uint64_t pool, int32_t attribute)
{
    uint64_t value = UINT64_MAX;
    assert_ok(fcuMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

static uint64_t used_bytes(uint64_t pool)
{
    return pool_attribute(pool, FCU_MEMPOOL_ATTR_USED_MEM_CURRENT);
}

static uint64_t new_pool(void)
{
    uint64_t pool;
    assert_ok(fcuMemPoolCreate(&pool, OPTIONS(POOL_ON_DEVICE)));
    return pool;
}

static uint64_t allocate_from(uint64_t pool, uint64_t stream)
{
    uint64_t address;
    assert_ok(fcuMemAllocFromPoolAsync(&address, MEBIBYTE, pool, stream));
    assert_ok(fcuStreamSynchronize(stream));
    return address;
}

static void free_and_wait(uint64_t address, uint64_t stream)
{
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_ok(fcuStreamSynchronize(stream));
}

TEST(a_pool_keeps_freed_memory_until_it_is_trimmed)
{
    uint64_t pool = new_pool(), stream = test_stream();
    assert_ok(fcuMemPoolSetAttribute(pool, FCU_MEMPOOL_ATTR_RELEASE_THRESHOLD, UINT64_MAX - 1));
    ck_assert_uint_eq(pool_attribute(pool, FCU_MEMPOOL_ATTR_RELEASE_THRESHOLD), UINT64_MAX - 1);
    uint64_t address = allocate_from(pool, stream);
    write_word(address, 5);
    ck_assert_uint_eq(read_word(address), 5);
    ck_assert_uint_eq(used_bytes(pool), MEBIBYTE);
    free_and_wait(address, stream);
    ck_assert_uint_eq(used_bytes(pool), 0);
    ck_assert_uint_ge(pool_attribute(pool, FCU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), MEBIBYTE);
    assert_ok(fcuMemPoolTrimTo(pool, 0));
    ck_assert_uint_eq(pool_attribute(pool, FCU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
    assert_ok(fcuMemPoolDestroy(pool));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemPoolTrimTo(pool, 0));
}

TEST(a_switch_refuses_a_value_that_would_be_cut)
{
    uint64_t pool = new_pool();
    int32_t reuse = FCU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemPoolSetAttribute(pool, reuse, UINT64_C(1) << 32), "value");
    ck_assert_uint_eq(pool_attribute(pool, reuse), 1);
    assert_ok(fcuMemPoolSetAttribute(pool, reuse, 0));
    ck_assert_uint_eq(pool_attribute(pool, reuse), 0);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_device_allocates_from_its_current_pool)
{
    uint64_t pool = new_pool(), stream = test_stream(), standard, current, address;
    assert_ok(fcuDeviceGetDefaultMemPool(&standard, 0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemPoolDestroy(standard), "borrowed");
    assert_ok(fcuDeviceSetMemPool(0, pool));
    assert_ok(fcuDeviceGetMemPool(&current, 0));
    ck_assert_uint_eq(current, pool);
    assert_ok(fcuMemAllocAsync(&address, 64, stream));
    ck_assert_uint_eq(pointer_attribute(FCU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address), pool);
    free_and_wait(address, stream);
    assert_ok(fcuMemPoolDestroy(pool));
    assert_ok(fcuDeviceGetMemPool(&current, 0));
    ck_assert_uint_eq(current, standard);
}

TEST(a_location_has_a_current_pool)
{
    uint64_t standard, found;
    if (driver_version() < 13000) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMemGetMemPool(&found, ON_DEVICE, 0, PINNED), "13.0");
        return;
    }
    uint64_t pool = new_pool();
    assert_ok(fcuMemSetMemPool(ON_DEVICE, 0, PINNED, pool));
    assert_ok(fcuMemGetMemPool(&found, ON_DEVICE, 0, PINNED));
    ck_assert_uint_eq(found, pool);
    assert_ok(fcuDeviceGetDefaultMemPool(&standard, 0));
    assert_ok(fcuMemGetDefaultMemPool(&found, ON_DEVICE, 0, PINNED));
    ck_assert_uint_eq(found, standard);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(access_is_set_for_each_item)
{
    uint64_t pool = new_pool();
    int32_t flags;
    assert_ok(fcuMemPoolSetAccess(pool, OPTIONS(ACCESS(0, READ_WRITE))));
    assert_ok(fcuMemPoolGetAccess(&flags, pool, ON_DEVICE, 0));
    ck_assert_int_eq(flags, READ_WRITE);
    for (uint64_t given = 0; on_simulator() && given <= READ_WRITE; given += READ_WRITE) {
        assert_ok(fcuMemPoolSetAccess(pool, OPTIONS(ACCESS(0, READ_WRITE), ACCESS(1, given))));
        assert_ok(fcuMemPoolGetAccess(&flags, pool, ON_DEVICE, 1));
        ck_assert_int_eq(flags, given);
    }
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(the_host_can_open_its_pool_to_a_device)
{
    skip_unless_gpu();
    skip_unless_driver(13000);
    uint64_t pool;
    int32_t before, after;
    assert_ok(fcuMemPoolCreate(
        &pool, OPTIONS(FCU_OPT_MEM_POOL_PROPS_ALLOC_TYPE, PINNED, FCU_OPT_MEM_POOL_PROPS_LOCATION_TYPE, ON_HOST)));
    assert_ok(fcuMemPoolGetAccess(&before, pool, ON_DEVICE, 0));
    assert_ok(fcuMemPoolSetAccess(pool, OPTIONS(ACCESS(0, READ_WRITE))));
    assert_ok(fcuMemPoolGetAccess(&after, pool, ON_DEVICE, 0));
    ck_assert(before == FCU_MEM_ACCESS_FLAGS_PROT_NONE && after == READ_WRITE);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(properties_are_honoured_or_refused_by_name)
{
    uint64_t pool, address, limited[] = {POOL_ON_DEVICE, FCU_OPT_MEM_POOL_PROPS_MAX_SIZE, UINT64_C(32) * MEBIBYTE};
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemPoolCreate(&pool, NO_OPTIONS), "ALLOC_TYPE");
    if (driver_version() < 12020) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMemPoolCreate(&pool, PAIRS(limited)), "MAX_SIZE", "12.2");
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuMemPoolCreate(&pool, OPTIONS(POOL_ON_DEVICE, FCU_OPT_MEM_POOL_PROPS_HANDLE_TYPES,
                                                     FCU_MEM_HANDLE_TYPE_FABRIC)),
                     "FABRIC", "12.3");
        return;
    }
    assert_ok(fcuMemPoolCreate(&pool, PAIRS(limited)));
    assert_fails(FCU_ERROR_OUT_OF_MEMORY,
                 fcuMemAllocFromPoolAsync(&address, UINT64_C(128) * MEBIBYTE, pool, test_stream()));
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(memory_outlives_its_context_and_its_pool)
{
    uint64_t pool = new_pool(), ctx, stream;
    assert_ok(fcuCtxCreate(&ctx, NO_OPTIONS, 0, 0));
    assert_ok(fcuStreamCreate(ctx, &stream, 0));
    uint64_t address = allocate_from(pool, stream);
    write_word(address, 6);
    assert_ok(fcuCtxDestroy(ctx));
    ck_assert_uint_eq(used_bytes(pool), MEBIBYTE);
    assert_ok(fcuMemPoolDestroy(pool));
    ck_assert_uint_eq(pointer_attribute(FCU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address), 0);
    ck_assert_uint_eq(read_word(address), 6);
    assert_ok(fcuMemFree(test_context(), address));
    assert_unknown(address);
}

TEST(pools_and_their_memory_end_in_any_order)
{
    enum { POOLS = 2, ALLOCATIONS = 4, ENDINGS = POOLS + ALLOCATIONS, ROUNDS = 30 };
    uint64_t stream = test_stream(), before = on_simulator() ? SIM(live_objects)("CUmemoryPool") : 0;
    for (unsigned round = 0, draw = 1; round < ROUNDS; round++) {
        uint64_t things[ENDINGS] = {new_pool(), new_pool()};
        for (size_t i = POOLS; i < ENDINGS; i++)
            things[i] = allocate_from(things[i % POOLS], stream);
        for (size_t left = ENDINGS; left;) {
            draw = draw * 1103515245 + 12345;
            size_t i = (draw >> 16) % ENDINGS;
            if (things[i]) {
                assert_ok(i < POOLS   ? fcuMemPoolDestroy(things[i])
                          : round % 3 ? fcuMemFreeAsync(things[i], stream)
                                      : fcuMemFree(test_context(), things[i]));
                things[i] = 0;
                left--;
            }
        }
    }
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuMemPoolDestroy(new_pool()));
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUmemoryPool"), before);
}

TEST(a_pool_that_waits_for_its_memory_is_no_longer_current)
{
    uint64_t pool = new_pool(), stream = test_stream(), address = allocate_from(pool, stream), current, by_default;
    uint64_t destroys = on_simulator() ? SIM(calls)("cuMemPoolDestroy") : 0;
    assert_ok(fcuDeviceSetMemPool(0, pool));
    assert_ok(fcuMemPoolDestroy(pool));
    assert_ok(fcuDeviceGetMemPool(&current, 0));
    assert_ok(fcuDeviceGetDefaultMemPool(&by_default, 0));
    ck_assert_uint_eq(current, by_default);
    ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == destroys);
    assert_ok(fcuMemFree(test_context(), address));
    ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == destroys + 1);
}

TEST(a_pool_waits_for_a_free_that_is_queued)
{
    uint64_t pool = new_pool(), stream = test_stream(), address = allocate_from(pool, stream);
    uint64_t destroys = on_simulator() ? SIM(calls)("cuMemPoolDestroy") : 0;
    shared_word *gate = hold_stream(stream);
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_ok(fcuMemPoolDestroy(pool));
    ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == destroys);
    *gate = 1;
    assert_ok(fcuStreamSynchronize(stream));
    assert_unknown(address);
    ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == destroys + 1);
}

static uint64_t new_exported_pool(int32_t *descriptor)
{
    uint64_t pool, type = FCU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    assert_ok(fcuMemPoolCreate(&pool, OPTIONS(POOL_ON_DEVICE, FCU_OPT_MEM_POOL_PROPS_HANDLE_TYPES, type)));
    assert_ok(fcuMemPoolExportToShareableHandle(descriptor, sizeof *descriptor, pool, (int32_t)type, 0));
    return pool;
}

TEST(an_exported_pool_waits_for_a_queued_free_though_no_trim_empties_it, .alone = true)
{
    int32_t descriptor;
    uint64_t streams[] = {test_stream(), FCU_STREAM_LEGACY, FCU_STREAM_PER_THREAD};
    assert_ok(fcuCtxPushCurrent(test_context()));
    if (on_simulator())
        SIM(fail)("cuMemPoolTrimTo", 0, UINT64_MAX, FCU_ERROR_NOT_SUPPORTED);
    for (uint64_t i = 0; i < LENGTH(streams); i++) {
        uint64_t pool = new_exported_pool(&descriptor), address = allocate_from(pool, streams[i]);
        shared_word *gate = hold_stream(streams[i]);
        assert_ok(fcuMemFreeAsync(address, streams[i]));
        assert_ok(fcuMemPoolDestroy(pool));
        ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == i);
        *gate = 1;
        assert_ok(fcuStreamSynchronize(streams[i]));
        assert_unknown(address);
        ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == i + 1);
    }
    assert_ok(fcuCtxPopCurrent(NULL));
}

TEST(an_imported_pool_waits_for_a_queued_free, .alone = true)
{
    char data[64];
    int32_t descriptor;
    uint64_t stream = test_stream(), pool = new_exported_pool(&descriptor), imported, copy;
    uint64_t address = allocate_from(pool, stream);
    assert_ok(fcuMemPoolExportPointer(data, sizeof data, address));
    assert_ok(fcuMemPoolImportFromShareableHandle(&imported, &descriptor, sizeof descriptor,
                                                  FCU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    assert_ok(fcuMemPoolImportPointer(&copy, imported, data, sizeof data));
    shared_word *gate = hold_stream(stream);
    assert_ok(fcuMemFreeAsync(copy, stream));
    assert_ok(fcuMemPoolDestroy(imported));
    ck_assert(!on_simulator() || !SIM(calls)("cuMemPoolDestroy"));
    *gate = 1;
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert(!on_simulator() || SIM(calls)("cuMemPoolDestroy") == 1);
    free_and_wait(address, stream);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_queued_free_is_over_when_a_context_that_another_library_keeps_is_released, .alone = true)
{
    CUcontext theirs;
    int32_t descriptor;
    uint64_t context, stream;
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    ck_assert_int_eq(DRIVER(cuDevicePrimaryCtxRetain, 7000)(&theirs, 0), 0);
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    static shared_word word;
    uint64_t pool = new_exported_pool(&descriptor), address = allocate_from(pool, stream);
    for (int i = 0; i < 20; i++)
        assert_ok(fcuLaunchHostFunc(stream, count_slowly, &word));
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_ok(fcuDevicePrimaryCtxRelease(0));
    ck_assert_uint_eq(word, 20);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_pool_outlasts_a_free_in_a_context_that_was_forgotten, .alone = true)
{
    skip_unless_simulator();
    CUcontext theirs;
    int32_t descriptor;
    static shared_word word;
    uint64_t context, stream, pool = new_exported_pool(&descriptor);
    ck_assert_int_eq(DRIVER(cuCtxCreate, 3020)(&theirs, 0, 0), 0);
    assert_ok(fcuCtxGetCurrent(&context));
    assert_ok(fcuCtxGetDefaultStream(context, &stream));
    uint64_t address = allocate_from(pool, stream);
    for (int i = 0; i < 20; i++)
        assert_ok(fcuLaunchHostFunc(stream, count_slowly, &word));
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_ok(fcuHandleForget(context));
    SIM(fail)("cuMemPoolTrimTo", 0, UINT64_MAX, FCU_ERROR_NOT_SUPPORTED);
    assert_ok(fcuMemPoolDestroy(pool));
    ck_assert_uint_eq(SIM(calls)("cuMemPoolDestroy"), 0);
}

TEST(streams_that_free_a_shareable_pools_memory_leave_nothing, .alone = true)
{
    skip_unless_simulator();
    int32_t descriptor;
    uint64_t pool = new_exported_pool(&descriptor), stream;
    for (int i = 0; i < 50; i++) {
        assert_ok(fcuStreamCreate(test_context(), &stream, FCU_STREAM_NON_BLOCKING));
        free_and_wait(allocate_from(pool, stream), stream);
        assert_ok(fcuStreamDestroy(stream));
    }
    ck_assert_uint_lt(SIM(live_objects)("CUevent"), 25);
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_free_during_a_capture_waits_for_its_end)
{
    uint64_t pool = new_pool(), stream, legacy, graph, inner;
    assert_ok(fcuStreamCreate(test_context(), &stream, FCU_STREAM_DEFAULT));
    assert_ok(fcuCtxGetDefaultStream(test_context(), &legacy));
    uint64_t first = allocate_from(pool, stream), second = allocate_from(pool, stream);
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuMemFreeAsync(first, stream));
    assert_ok(fcuMemFreeAsync(second, legacy));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(first + 8, stream), "not the start");
    assert_ok(fcuMemAllocAsync(&inner, 64, stream));
    assert_ok(fcuMemFreeAsync(inner, stream));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(first, stream), "freed already");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), first), "freed already");
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert_uint_eq(used_bytes(pool), 0);
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuStreamDestroy(stream));
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_host_pools_memory_can_be_freed_during_a_capture)
{
    skip_unless_gpu();
    skip_unless_driver(13000);
    uint64_t pool, stream = test_stream(), graph;
    assert_ok(fcuMemPoolCreate(
        &pool, OPTIONS(FCU_OPT_MEM_POOL_PROPS_ALLOC_TYPE, PINNED, FCU_OPT_MEM_POOL_PROPS_LOCATION_TYPE, ON_HOST)));
    uint64_t first = allocate_from(pool, stream), second = allocate_from(pool, stream);
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(second + 8, stream), "not the start");
    assert_ok(fcuMemFreeAsync(second, stream));
    assert_ok(fcuMemFreeAsync(first, stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert_uint_eq(used_bytes(pool), 0);
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_free_during_a_capture_outlasts_the_stream)
{
    uint64_t pool = new_pool(), stream, plain;
    for (int32_t mode = FCU_STREAM_CAPTURE_MODE_GLOBAL; mode <= FCU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        assert_ok(fcuStreamCreate(test_context(), &stream, FCU_STREAM_NON_BLOCKING));
        assert_ok(fcuMemAlloc(test_context(), &plain, MEBIBYTE));
        uint64_t pooled = allocate_from(pool, stream);
        assert_ok(fcuStreamBeginCapture(stream, mode));
        assert_ok(fcuMemFreeAsync(pooled, stream));
        assert_ok(fcuMemFreeAsync(plain, stream));
        assert_ok(fcuStreamDestroy(stream));
        assert_unknown(pooled);
        assert_unknown(plain);
    }
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_free_on_a_stream_that_is_gone_comes_after_its_work)
{
    shared_word *word = shared_memory(sizeof *word);
    uint64_t pool = new_pool(), context = new_context(0), stream, elsewhere, plain = device_memory(4);
    assert_ok(fcuStreamCreate(test_context(), &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuStreamCreate(context, &elsewhere, FCU_STREAM_NON_BLOCKING));
    uint64_t first = allocate_from(pool, stream), second = allocate_from(pool, elsewhere);
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(20 * MILLISECONDS)));
    queue_increment(stream, word);
    assert_ok(fcuStreamDestroy(stream));
    assert_ok(fcuMemFreeAsync(first, stream));
    ck_assert_uint_eq(*word, 1);
    assert_unknown(first);
    assert_ok(fcuCtxDestroy(context));
    assert_ok(fcuMemFreeAsync(second, elsewhere));
    assert_unknown(second);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemFreeAsync(plain, stream), "stale");
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_queued_free_cannot_be_repeated)
{
    uint64_t stream = test_stream(), address;
    assert_ok(fcuMemAlloc(test_context(), &address, 64));
    shared_word *release = hold_stream(stream);
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(address, stream), "freed already");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), address), "freed already");
    *release = 1;
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuMemAlloc(test_context(), &address, 64));
    assert_ok(fcuMemFree(test_context(), address));
}

TEST(a_graphs_memory_is_freed_after_each_launch, .once = true)
{
    uint64_t stream = test_stream(), address, graph, exec;
    skip_unless_gpu();
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuMemAllocAsync(&address, 64, stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, 0));
    for (int launch = 0; launch < 3; launch++) {
        assert_ok(fcuGraphLaunch(exec, stream));
        assert_ok(fcuMemFreeAsync(address, stream));
    }
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphDestroy(graph));
}

TEST(a_pool_whose_export_the_system_refused_is_left_alone, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t pool;
    int32_t descriptor, type = FCU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    assert_ok(fcuMemPoolCreate(&pool, OPTIONS(POOL_ON_DEVICE, FCU_OPT_MEM_POOL_PROPS_HANDLE_TYPES, type)));
    SIM(fail)("cuMemPoolExportToShareableHandle", 0, 1, FCU_ERROR_NOT_PERMITTED);
    for (int i = 0; i < 2; i++)
        assert_fails(FCU_ERROR_NOT_PERMITTED,
                     fcuMemPoolExportToShareableHandle(&descriptor, sizeof descriptor, pool, type, 0));
    assert_ok(fcuMemPoolDestroy(pool));
    ck_assert(!is_live(pool) && !SIM(calls)("cuMemPoolDestroy"));
}

TEST(a_device_without_pools_says_so, .alone = true)
{
    skip_unless_simulator();
    set_variable("FLATCU_SIM_POOLS", "0");
    uint64_t result;
    const char *cause = "Device 0 has no memory pools";
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuMemAllocAsync(&result, 64, test_stream()), cause, "fcuMemAlloc instead");
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuMemPoolCreate(&result, OPTIONS(POOL_ON_DEVICE)), cause);
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuDeviceGetDefaultMemPool(&result, 0), cause);
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuDeviceGetMemPool(&result, 0), cause);
}
