/* IPC handles and shareable handles. */
#include <unistd.h>

#include "memory_checks.h"
#include "sim/sim.h"
#include "work.h"

typedef struct {
    char memory[FCU_IPC_HANDLE_SIZE], event[FCU_IPC_HANDLE_SIZE];
} ipc_handles;

static ipc_handles export_both(uint64_t address, uint64_t *event)
{
    ipc_handles handles;
    *event = test_event(FCU_EVENT_INTERPROCESS | FCU_EVENT_DISABLE_TIMING);
    assert_ok(fcuIpcGetMemHandle(test_context(), handles.memory, sizeof handles.memory, address));
    assert_ok(fcuIpcGetEventHandle(handles.event, sizeof handles.event, *event));
    ck_assert(memchr(handles.memory, 0, sizeof handles.memory));
    return handles;
}

static void open_both(const ipc_handles *handles, uint64_t *address, uint64_t *event)
{
    assert_ok(fcuIpcOpenMemHandle(test_context(), address, handles->memory, sizeof handles->memory,
                                  FCU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    assert_ok(fcuIpcOpenEventHandle(test_context(), event, handles->event, sizeof handles->event));
}

CHILD(answers_through_shared_memory)
{
    uint64_t address, event;
    open_both((const ipc_handles *)read_file(runner_setting("HANDLES"), NULL), &address, &event);
    assert_ok(fcuEventSynchronize(event));
    write_word(address, read_word(address) + 1);
    assert_ok(fcuEventDestroy(event));
    assert_ok(fcuIpcCloseMemHandle(test_context(), address));
    assert_unknown(address);
}

TEST(another_process_opens_memory_and_an_event)
{
    skip_unless_gpu();
    uint64_t address = device_memory(MEBIBYTE), stream = test_stream(), event, opened;
    ipc_handles handles = export_both(address, &event);
    write_file(scratch_path("handles"), &handles, sizeof handles);
    assert_ok(fcuMemsetD32Async(address, 41, 1, stream));
    assert_ok(fcuEventRecord(event, stream));
    run_child(answers_through_shared_memory, format_text("HANDLES=%s", scratch_path("handles")));
    ck_assert_uint_eq(read_word(address), 42);
    assert_fails(FCU_ERROR_INVALID_CONTEXT,
                 fcuIpcOpenMemHandle(test_context(), &opened, handles.memory, sizeof handles.memory,
                                     FCU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                 "another process");
}

TEST(an_address_inside_an_allocation_has_no_handle)
{
    char handle[FCU_IPC_HANDLE_SIZE];
    uint64_t address = device_memory(MEBIBYTE);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuIpcGetMemHandle(test_context(), handle, sizeof handle, address + 4096),
                 "4096 bytes into", format_text("0x%llx,", (unsigned long long)address));
    assert_ok(fcuIpcGetMemHandle(test_context(), handle, sizeof handle, address));
}

TEST(another_context_waits_for_an_interprocess_event)
{
    uint64_t context = new_context(0), stream = test_stream(), waiter, word;
    uint64_t event = test_event(FCU_EVENT_INTERPROCESS | FCU_EVENT_DISABLE_TIMING);
    assert_ok(fcuStreamCreate(context, &waiter, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuMemAlloc(context, &word, 4));
    /* A first use can load a kernel, which waits for those that run. */
    assert_ok(fcuMemsetD32Async(word, 0, 1, waiter));
    for (int whole = 0; whole <= is_available("fcuCtxWaitEvent"); whole++) {
        shared_word *gate = hold_stream(stream);
        assert_ok(fcuEventRecord(event, stream));
        assert_ok(whole ? fcuCtxWaitEvent(context, event) : fcuStreamWaitEvent(waiter, event, 0));
        assert_ok(fcuMemsetD32Async(word, 1, 1, waiter));
        ck_assert_int_eq(fcuStreamSynchronizeFor(waiter, 20 * MILLISECONDS), FCU_ERROR_NOT_READY);
        *gate = 1;
        assert_ok(fcuStreamSynchronize(waiter));
        assert_ok(fcuEventQuery(event));
    }
    assert_ok(fcuCtxDestroy(context));
}

TEST(ipc_handles_reach_the_driver_whole)
{
    skip_unless_simulator();
    uint64_t address, event, answer = 0x7000;
    ipc_handles handles = export_both(device_memory(64), &event), received;
    SIM(answer)("cuIpcOpenMemHandle", "pdptr", &answer, sizeof answer);
    open_both(&handles, &address, &event);
    SIM(recorded_data)("cuIpcOpenMemHandle", "handle", received.memory, sizeof received.memory);
    SIM(recorded_data)("cuIpcOpenEventHandle", "handle", received.event, sizeof received.event);
    ck_assert_mem_eq(&received, &handles, sizeof handles);
    assert_ok(fcuIpcCloseMemHandle(test_context(), address));
    ck_assert_uint_eq(SIM(recorded_value)("cuIpcCloseMemHandle", "dptr"), answer);
    assert_ok(fcuEventDestroy(event));
}

TEST(what_ipc_cannot_share_is_explained)
{
    uint64_t ctx = test_context(), stream = test_stream(), address;
    char handle[FCU_IPC_HANDLE_SIZE] = "";
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuIpcOpenMemHandle(ctx, &address, handle, strlen(handle), 1), "exactly 64");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuIpcGetMemHandle(ctx, handle, 63, device_memory(64)), "needs 64");
    assert_ok(fcuMemAllocAsync(&address, 64, stream));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuIpcGetMemHandle(ctx, handle, sizeof handle, address), "memory pool",
                 "fcuMemPoolExportPointer");
    assert_ok(fcuMemFreeAsync(address, stream));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuIpcGetMemHandle(ctx, handle, sizeof handle, ADDRESS(handle)),
                 "only memory");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuIpcGetEventHandle(handle, sizeof handle, test_event(0)),
                 "FCU_EVENT_INTERPROCESS");
}

static void close_descriptor(const char *blob)
{
    int32_t descriptor;
    memcpy(&descriptor, blob, sizeof descriptor);
    ck_assert_int_eq(close(descriptor), 0);
}

TEST(an_allocation_travels_as_a_file_descriptor)
{
    uint64_t allocation, imported;
    char room[] = "<1234>", *unaligned = room + 1;
    assert_ok(
        fcuMemCreate(&allocation, granularity(),
                     OPTIONS(ALLOCATION_ON_DEVICE, FCU_OPT_MEM_ALLOCATION_PROP_REQUESTED_HANDLE_TYPES, DESCRIPTOR), 0));
    uint64_t address = map_granule(allocation);
    write_word(address, 14);
    unmap_granule(address);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemExportToShareableHandle(room, 3, allocation, DESCRIPTOR, 0), "needs 4");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemExportToShareableHandle(room, 4, allocation, 3, 0), "type is 3");
    assert_ok(fcuMemExportToShareableHandle(unaligned, 5, allocation, DESCRIPTOR, 0));
    ck_assert(room[0] == '<' && room[5] == '>');
    assert_ok(fcuMemImportFromShareableHandle(&imported, unaligned, 4, DESCRIPTOR));
    close_descriptor(unaligned);
    assert_ok(fcuMemRelease(allocation));
    address = map_granule(imported);
    ck_assert_uint_eq(read_word(address), 14);
    unmap_granule(address);
    assert_ok(fcuMemRelease(imported));
}

TEST(a_pool_travels_first_and_then_its_allocations)
{
    uint64_t stream = test_stream(), pool, imported, address, copy;
    char descriptor[4], data[64];
    assert_ok(fcuMemPoolCreate(&pool, OPTIONS(POOL_ON_DEVICE, FCU_OPT_MEM_POOL_PROPS_HANDLE_TYPES, DESCRIPTOR)));
    assert_ok(fcuMemAllocFromPoolAsync(&address, 64, pool, stream));
    assert_ok(fcuStreamSynchronize(stream));
    write_word(address, 15);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemPoolExportPointer(data, sizeof data, address), "already exported");
    assert_ok(fcuMemPoolExportToShareableHandle(descriptor, sizeof descriptor, pool, DESCRIPTOR, 0));
    assert_ok(fcuMemPoolExportPointer(data, sizeof data, address));
    assert_ok(fcuMemPoolImportFromShareableHandle(&imported, descriptor, sizeof descriptor, DESCRIPTOR, 0));
    close_descriptor(descriptor);
    assert_ok(fcuMemPoolSetAccess(imported, OPTIONS(ACCESS(0, READ_WRITE))));
    assert_ok(fcuMemPoolImportPointer(&copy, imported, data, sizeof data));
    ck_assert(copy != address && read_word(copy) == 15);
    assert_ok(fcuMemPoolDestroy(imported));
    ck_assert_uint_eq(pointer_attribute(FCU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, copy), 0);
    uint64_t pools = on_simulator() ? SIM(live_objects)("CUmemoryPool") : 0;
    assert_ok(fcuMemFree(test_context(), copy));
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUmemoryPool"), pools - 1);
    assert_ok(fcuMemFree(test_context(), address));
    assert_ok(fcuMemPoolDestroy(pool));
}

TEST(a_fabric_handle_is_imported_by_its_address)
{
    skip_unless_simulator();
    uint64_t pool;
    char fabric[64] = "";
    int32_t status = driver_version() < 12030 ? FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER : FCU_ERROR_INVALID_VALUE;
    assert_fails(status, fcuMemPoolImportFromShareableHandle(&pool, fabric, 64, FCU_MEM_HANDLE_TYPE_FABRIC, 0));
    if (status == FCU_ERROR_INVALID_VALUE)
        ck_assert_uint_ne(SIM(recorded_value)("cuMemPoolImportFromShareableHandle", "handle"), 0);
}

TEST(a_range_becomes_a_dma_buf)
{
    uint64_t bytes = UINT64_C(2) * MEBIBYTE, address = device_memory(bytes), ctx = test_context();
    int32_t type = FCU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD;
    char descriptor[4];
    if (driver_version() < 11070) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuMemGetHandleForAddressRange(ctx, descriptor, 4, address, bytes, type, 0), "11.7");
        return;
    }
    if (on_gpu() && !attribute_of_device(FCU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED))
        skip("this device has no dma-buf");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemGetHandleForAddressRange(ctx, descriptor, 4, address, bytes, 2, 0),
                 "type is 2");
    assert_ok(fcuMemGetHandleForAddressRange(ctx, descriptor, 4, address, bytes, type, 0));
    close_descriptor(descriptor);
}

TEST(a_range_that_runs_past_its_memory_is_no_dma_buf)
{
    uint64_t pooled, stream = test_stream();
    int32_t descriptor;
    skip_unless_driver(12080);
    assert_ok(fcuMemAllocAsync(&pooled, 65536, stream));
    const uint64_t addresses[] = {pooled, device_memory(MEBIBYTE)};
    const uint64_t sizes[] = {UINT64_C(1) << 46, UINT64_C(0x8000000080000000), -UINT64_C(65536)};
    for (size_t i = 0; i < LENGTH(addresses) * LENGTH(sizes); i++)
        assert_fails(FCU_ERROR_INVALID_VALUE,
                     fcuMemGetHandleForAddressRange(test_context(), &descriptor, 4, addresses[i % 2], sizes[i / 2],
                                                    FCU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1),
                     "have memory from");
    assert_ok(fcuMemFreeAsync(pooled, stream));
}

TEST(a_managed_pools_memory_is_no_dma_buf)
{
    uint64_t pool, address, stream = test_stream();
    int32_t descriptor;
    skip_unless_driver(13000);
    if (on_gpu()) {
        assert_ok(fcuMemGetDefaultMemPool(&pool, ON_DEVICE, 0, FCU_MEM_ALLOCATION_TYPE_MANAGED));
        assert_ok(fcuMemAllocFromPoolAsync(&address, 65536, pool, stream));
    } else {
        assert_ok(fcuMemAllocManaged(test_context(), &address, 65536, FCU_MEM_ATTACH_GLOBAL));
    }
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemGetHandleForAddressRange(test_context(), &descriptor, 4, address, UINT64_C(2) * MEBIBYTE,
                                                FCU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1),
                 "managed");
    assert_ok(on_gpu() ? fcuMemFreeAsync(address, stream) : fcuMemFree(test_context(), address));
    assert_ok(fcuStreamSynchronize(stream));
}
