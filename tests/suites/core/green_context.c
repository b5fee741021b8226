/* Device resources, and the green contexts made of them. */
#include "elsewhere.h"
#include "graph_tools.h"
#include "green_tools.h"
#include "ordering.h"
#include "sim/sim.h"

#include <pthread.h>
#include <time.h>

static uint64_t sm_count(uint64_t resource)
{
    uint64_t results[] = {FCU_OPT_DEV_RESOURCE_TYPE, 0, FCU_OPT_DEV_RESOURCE_SM_COUNT, 0};
    assert_ok(fcuDevResourceGetInfo(resource, PAIRS(results)));
    ck_assert_uint_eq(results[1], FCU_DEV_RESOURCE_TYPE_SM);
    return results[3];
}

static uint64_t stream_in(uint64_t green)
{
    uint64_t stream, owner;
    if (driver_version() >= 12050)
        assert_ok(fcuGreenCtxStreamCreate(&stream, green, FCU_STREAM_NON_BLOCKING, 0));
    else
        assert_ok(fcuStreamCreate(context_of(green), &stream, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuStreamGetGreenCtx(stream, &owner));
    ck_assert_uint_eq(owner, green);
    return stream;
}

static bool primary_is_active(void)
{
    uint32_t flags;
    int32_t active;
    assert_ok(fcuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

TEST(an_older_driver_has_none)
{
    skip_unless_driver_before(12040);
    uint64_t resource;
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuDeviceGetDevResource(0, &resource, FCU_DEV_RESOURCE_TYPE_SM),
                 "12.4");
}

TEST(a_split_shares_out_the_whole)
{
    uint64_t whole = whole_device(), groups[3] = {0}, possible, count, rest, own, again, description;
    int32_t multiprocessors;
    assert_ok(fcuDeviceGetAttribute(&multiprocessors, FCU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    assert_ok(fcuCtxGetDevResource(test_context(), &own, FCU_DEV_RESOURCE_TYPE_SM));
    assert_ok(fcuCtxGetDevResource(test_context(), &again, FCU_DEV_RESOURCE_TYPE_SM));
    ck_assert(whole_device() == whole && again == own);
    ck_assert(sm_count(whole) == (uint64_t)multiprocessors && sm_count(own) == sm_count(whole));

    assert_ok(fcuDevSmResourceSplitByCount(NULL, 0, &possible, whole, &rest, 0, 8));
    ck_assert(possible >= 2 && !rest);
    assert_ok(fcuDevSmResourceSplitByCount(groups, 2, &count, whole, &rest, 0, 8));
    ck_assert(count == 2 && !groups[2]);
    ck_assert_uint_eq(sm_count(groups[0]) + sm_count(groups[1]) + sm_count(rest), sm_count(whole));
    assert_ok(fcuDevResourceGenerateDesc(&description, groups, 2));
    assert_ok(fcuHandleForget(description));
    assert_fails(FCU_ERROR_INVALID_RESOURCE_CONFIGURATION,
                 fcuDevSmResourceSplitByCount(&again, 1, &count, rest, NULL, 0, 8), "make a green context");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuDevSmResourceSplitByCount(NULL, 0, &count, whole, NULL, 0, 9999),
                 "min_count");
    assert_fails(FCU_ERROR_INVALID_RESOURCE_TYPE, fcuDeviceGetDevResource(0, &again, 77), "type");

    uint64_t smallest[] = {FCU_OPT_DEV_RESOURCE_SM_MIN_SM_PARTITION_SIZE, 0};
    if (driver_version() >= 13000) {
        assert_ok(fcuDevResourceGetInfo(whole, PAIRS(smallest)));
        ck_assert(smallest[1] && smallest[1] <= sm_count(groups[0]));
    } else {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuDevResourceGetInfo(whole, PAIRS(smallest)), "13.0");
    }
    assert_ok(fcuHandleForget(whole));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuDevResourceGenerateDesc(&description, &rest, 1), "resources");
}

TEST(green_contexts_order_their_work_with_events)
{
    uint64_t first = new_green(), second = new_green(), event, resource, none = 1;
    uint64_t producer = stream_in(first), consumer = stream_in(second);
    assert_ok(fcuGreenCtxGetDevResource(first, &resource, FCU_DEV_RESOURCE_TYPE_SM));
    ck_assert_uint_eq(sm_count(resource), 16);
    assert_ok(fcuCtxGetDevResource(context_of(first), &resource, FCU_DEV_RESOURCE_TYPE_SM));
    ck_assert_uint_eq(sm_count(resource), 16);
    assert_ok(fcuStreamGetGreenCtx(test_stream(), &none));
    ck_assert_uint_eq(none, 0);

    assert_ok(fcuEventCreate(test_context(), &event, FCU_EVENT_DISABLE_TIMING));
    uint64_t value = write_slowly(producer);
    assert_ok(fcuGreenCtxRecordEvent(first, event));
    assert_ok(fcuGreenCtxWaitEvent(second, event));
    assert_follows(consumer, value);
    if (driver_version() >= 13000) {
        uint64_t id, other_id, current_id;
        assert_ok(fcuGreenCtxGetId(first, &id));
        assert_ok(fcuGreenCtxGetId(second, &other_id));
        assert_ok(fcuCtxSetCurrent(context_of(first)));
        assert_ok(fcuGreenCtxGetId(0, &current_id));
        ck_assert(id != other_id && id == current_id);
    }
    assert_ok(fcuGreenCtxDestroy(first));
    assert_ok(fcuGreenCtxDestroy(second));
    assert_ok(fcuEventDestroy(event));
}

TEST(a_green_contexts_stream_takes_a_batch_of_copies)
{
    skip_unless_driver(12080);
    uint32_t words[] = {1, 2, 3, 0, 0, 0};
    uint64_t green = new_green(), stream = stream_in(green), memory;
    assert_ok(fcuMemAllocAsync(&memory, sizeof words, stream));
    uint64_t to[] = {memory + 20, memory + 16, memory + 12}, from[] = {memory, memory + 4, memory + 8};
    uint64_t sizes[] = {4, 4, 4}, starts[] = {0, 2};
    assert_ok(fcuUpload(memory, words, sizeof words, stream));
    assert_ok(
        fcuMemcpyBatchAsync(to, from, sizes, 3,
                            OPTIONS(FCU_OPT_MEMCPY_ATTRIBUTES_ITEM, 0, FCU_OPT_MEMCPY_ATTRIBUTES_SRC_ACCESS_ORDER,
                                    FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM, FCU_OPT_MEMCPY_ATTRIBUTES_ITEM, 0,
                                    FCU_OPT_MEMCPY_ATTRIBUTES_SRC_ACCESS_ORDER, FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM),
                            starts, 2, stream));
    assert_ok(fcuDownload(words, memory, sizeof words, stream));
    ck_assert(words[3] == 3 && words[4] == 2 && words[5] == 1);

#define BOX(key) FCU_OPT_MEMCPY3D_BATCH_OP_##key
    /* Every other word of the second half goes to the start. */
    assert_ok(fcuMemcpy3DBatchAsync(OPTIONS(BOX(ITEM), 0, BOX(SRC_TYPE), FCU_MEMCPY_OPERAND_TYPE_POINTER, BOX(SRC_PTR),
                                            memory + 12, BOX(SRC_PTR_ROW_LENGTH), 8, BOX(DST_TYPE),
                                            FCU_MEMCPY_OPERAND_TYPE_POINTER, BOX(DST_PTR), memory, BOX(EXTENT_WIDTH), 4,
                                            BOX(EXTENT_HEIGHT), 2, BOX(EXTENT_DEPTH), 1, BOX(SRC_ACCESS_ORDER),
                                            FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM),
                                    0, stream));
    assert_ok(fcuDownload(words, memory, sizeof words, stream));
    ck_assert(words[0] == 3 && words[1] == 1 && words[2] == 3);
    assert_ok(fcuMemFreeAsync(memory, stream));
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuGreenCtxDestroy(green));
}

TEST(a_green_context_takes_what_it_owns_with_it)
{
    uint64_t green = new_green(), ctx = context_of(green), stream = stream_in(green), resource, current;
    assert_ok(fcuGreenCtxGetDevResource(green, &resource, FCU_DEV_RESOURCE_TYPE_SM));
    assert_ok(fcuCtxSetCurrent(ctx));
    assert_ok(fcuCtxGetCurrent(&current));
    ck_assert(current == ctx && context_of(green) == ctx && ctx != test_context());
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuCtxDestroy(ctx), "fcuGreenCtxDestroy");
    assert_ok(fcuGreenCtxDestroy(green));
    assert_ok(fcuCtxGetCurrent(&current));
    ck_assert_uint_eq(current, 0);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCtxSynchronize(ctx));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuDevResourceGetInfo(resource, NO_OPTIONS));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGreenCtxDestroy(green));
}

TEST(the_primary_context_lasts_as_long_as_a_green_one, .alone = true, .once = true)
{
    uint64_t primary, green = new_green(), stream = stream_in(green);
    assert_ok(fcuDevicePrimaryCtxRetain(&primary, 0));
    assert_ok(fcuDevicePrimaryCtxRelease(0));
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuDevicePrimaryCtxRelease(0), "one too many");
    assert_ok(fcuStreamSynchronize(stream));
    assert_ok(fcuGreenCtxDestroy(green));
    ck_assert(!primary_is_active());
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCtxSynchronize(primary));

    green = new_green();
    stream = stream_in(green);
    assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGreenCtxDestroy(green));
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuDevicePrimaryCtxRelease(0), "one too many");
    if (on_simulator())
        ck_assert_uint_eq(SIM(live_objects)("CUgreenCtx") + SIM(live_objects)("CUstream"), 0);
}

static void *destroy_elsewhere(void *green)
{
    assert_ok(fcuGreenCtxDestroy(*(uint64_t *)green));
    return NULL;
}

TEST(another_thread_may_destroy_the_current_one_while_it_works, .alone = true, .once = true)
{
    uint64_t kernel = test_kernel("spin"), green = new_green(), address;
    assert_ok(fcuCtxSetCurrent(context_of(green)));
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), stream_in(green), ARGS(UINT64_C(20000000))));
    on_a_new_thread(destroy_elsewhere, &green);
    assert_fails(FCU_ERROR_CONTEXT_IS_DESTROYED, fcuMemAlloc(0, &address, 1));
    assert_ok(fcuCtxSynchronize(test_context()));
    assert_ok(fcuCtxSetCurrent(0));
}

static void destroy_green(void *green, int32_t level, const char *message, uint64_t length)
{
    (void)level, (void)message, (void)length;
    if (*(uint64_t *)green && !fcuGreenCtxDestroy(*(uint64_t *)green))
        *(uint64_t *)green = 0;
}

TEST(a_callback_may_destroy_one, .alone = true, .once = true)
{
    skip_unless_driver(12090);
    uint64_t green = new_green(), callback;
    int32_t device;
    assert_ok(fcuLogsRegisterCallback(destroy_green, &green, &callback));
    assert_fails(FCU_ERROR_INVALID_DEVICE, fcuDeviceGet(&device, 99));
    assert_ok(fcuLogsUnregisterCallback(callback));
    ck_assert(!green && !primary_is_active());
}

TEST(a_stream_names_its_green_and_its_primary_context)
{
    uint64_t green = new_green(), primary = test_context(), stream = stream_in(green), ctx, owner;
    assert_ok(fcuStreamGetCtx(stream, &ctx, &owner));
    ck_assert(ctx == primary && owner == green);
    assert_ok(fcuGreenCtxDestroy(green));
}

TEST(a_node_made_in_one_ends_with_it_in_clones_too)
{
    uint64_t green = new_green(), graphs[] = {test_graph(), test_graph()}, node, made;
    uint64_t address = device_memory(4), clones[LENGTH(graphs)], parents[] = {test_graph(), test_graph()};
    assert_ok(fcuGraphAddKernelNode(context_of(green), &node, graphs[0], FIRST,
                                    OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, test_kernel("empty"))));
    assert_ok(fcuGraphAddMemsetNode(&node, graphs[1], FIRST, OPTIONS(MEMSET_KEYS(address, 1)), context_of(green)));
    for (size_t i = 0; i < LENGTH(graphs); i++) {
        assert_ok(fcuGraphAddMemsetNode(&node, graphs[i], FIRST, OPTIONS(MEMSET_KEYS(address, 1)), test_context()));
        assert_ok(fcuGraphClone(&clones[i], graphs[i]));
        assert_ok(fcuGraphAddChildGraphNode(&node, parents[i], FIRST, clones[i]));
    }
    uint64_t exec = instantiate(parents[0]);
    run_exec(exec);
    assert_ok(fcuGreenCtxDestroy(green));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), "a context", "destroyed");
    for (size_t i = 0; i < LENGTH(graphs); i++) {
        assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &made, graphs[i], 0), "a context");
        assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &made, clones[i], 0), "a context");
        assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &made, parents[i], 0), "a context");
        assert_ok(fcuGraphDestroy(clones[i]));
    }
}

static struct {
    uint64_t green;
    pthread_t thread;
    _Atomic bool started, returned, overlapped;
} rival;

static void *call_as_rival(void *unused)
{
    uint64_t resource;
    assert_ok(fcuGreenCtxGetDevResource(rival.green, &resource, FCU_DEV_RESOURCE_TYPE_SM));
    rival.returned = true;
    return unused;
}

static uint64_t start_rival_and_linger(int32_t block_size)
{
    (void)block_size;
    if (!atomic_exchange(&rival.started, true) && !pthread_create(&rival.thread, NULL, call_as_rival, NULL)) {
        nanosleep(&(struct timespec){.tv_nsec = 50 * MILLISECONDS}, NULL);
        rival.overlapped = rival.returned;
    }
    return 0;
}

TEST(calls_on_one_green_context_take_turns, .once = true)
{
    int32_t grid, block;
    rival.green = new_green();
    uint64_t function = function_of(own_module(context_of(rival.green)), "empty");
    assert_ok(fcuOccupancyMaxPotentialBlockSize(&grid, &block, function, start_rival_and_linger, 0, 0));
    ck_assert(rival.started && !pthread_join(rival.thread, NULL));
    ck_assert(rival.returned && !rival.overlapped);
    assert_ok(fcuGreenCtxDestroy(rival.green));
}

static void *wait_for_stream(void *stream)
{
    rival.started = true;
    return synchronize(stream);
}

TEST(a_wait_leaves_a_green_context_to_other_threads, .once = true)
{
    uint64_t green = new_green(), stream = stream_in(green);
    shared_word *release = hold_stream(stream);
    rival.started = false;
    ck_assert(!pthread_create(&rival.thread, NULL, wait_for_stream, &stream));
    while (!rival.started)
        nanosleep(&(struct timespec){.tv_nsec = 10 * MILLISECONDS}, NULL);
    ck_assert_int_eq(fcuStreamQuery(stream), FCU_ERROR_NOT_READY);
    *release = 1;
    ck_assert(!pthread_join(rival.thread, NULL));
    assert_ok(fcuGreenCtxDestroy(green));
}
