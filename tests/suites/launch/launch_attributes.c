#include "graph_tools.h"
#include "sim/sim.h"
#include "work.h"

#include <cudaTypedefs.h>
#include <pthread.h>

#define KEY(name) FCU_OPT_LAUNCH_ATTRIBUTE_##name

static void skip_unless_clusters(void)
{
    int32_t supported;
    skip_unless_driver(11080);
    assert_ok(fcuDeviceGetAttribute(&supported, FCU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0));
    if (!supported)
        skip("the device has no clusters");
}

TEST(attributes_combine_in_one_launch)
{
    skip_unless_clusters();
    uint64_t stream = test_stream();
    uint32_t *out = shared_memory(128 * sizeof *out);
    assert_ok(fcuLaunchKernelEx(test_kernel("fill"), SHAPE_1D(4, 32), stream, ARGS(ADDRESS(out), 9, 128),
                                OPTIONS(KEY(PRIORITY), (uint64_t)-1, KEY(CLUSTER_DIM_X), 2, KEY(MEM_SYNC_DOMAIN),
                                        FCU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE)));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(out[127], 9);
    if (!on_simulator())
        return;
    CUlaunchAttribute seen[3];
    ck_assert_uint_eq(SIM(recorded_data)("cuLaunchKernelEx", "attrs", seen, sizeof seen), sizeof seen);
    ck_assert(seen[0].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && seen[0].value.clusterDim.x == 2);
    ck_assert(seen[0].value.clusterDim.y == 1 && seen[0].value.clusterDim.z == 1);
    ck_assert(seen[1].id == CU_LAUNCH_ATTRIBUTE_PRIORITY && seen[1].value.priority == -1);
    ck_assert(seen[2].id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN && seen[2].value.memSyncDomain == 1);
}

TEST(the_newest_attributes_are_taken)
{
    skip_unless_clusters();
    skip_unless_driver(13000);
    uint64_t stream = test_stream();
    shared_word *word = shared_memory(sizeof *word);
    assert_ok(fcuLaunchKernelEx(
        test_kernel("increment"), SHAPE_1D(4, 1), stream, ARGS(ADDRESS(word), 1),
        OPTIONS(KEY(CLUSTER_DIM_X), 2, KEY(CLUSTER_SCHEDULING_POLICY_PREFERENCE), FCU_CLUSTER_SCHEDULING_POLICY_SPREAD,
                KEY(PROGRAMMATIC_STREAM_SERIALIZATION_ALLOWED), 1, KEY(MEM_SYNC_DOMAIN_MAP_REMOTE), 1,
                KEY(SHARED_MEM_CARVEOUT), 50, KEY(NVLINK_UTIL_CENTRIC_SCHEDULING), 0)));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 1);
}

TEST(a_cluster_that_does_not_fit_is_explained)
{
    skip_unless_clusters();
    uint64_t empty = test_kernel("empty");
    assert_fails(FCU_ERROR_INVALID_CLUSTER_SIZE,
                 fcuLaunchKernelEx(empty, SHAPE_1D(5, 1), 0, NO_ARGS, OPTIONS(KEY(CLUSTER_DIM_X), 2)),
                 "CLUSTER_DIM_X is 2", "grid_x, which is 5");
    assert_fails(FCU_ERROR_INVALID_CLUSTER_SIZE,
                 fcuLaunchKernelEx(empty, SHAPE_1D(16, 1), 0, NO_ARGS, OPTIONS(KEY(CLUSTER_DIM_X), 16)), "16 blocks",
                 "NON_PORTABLE_CLUSTER_SIZE_ALLOWED");
    assert_fails(FCU_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                 fcuLaunchKernelEx(empty, SHAPE_1D(100000, 1024), 0, NO_ARGS, OPTIONS(KEY(COOPERATIVE), 1)),
                 "holds at most");
}

TEST(a_launch_records_its_events)
{
    skip_unless_clusters();
    skip_unless_driver(12030);
    const uint64_t keys[] = {KEY(PROGRAMMATIC_EVENT_EVENT), KEY(LAUNCH_COMPLETION_EVENT_EVENT)};
    uint64_t stream = test_stream(), empty = test_kernel("empty");
    for (size_t i = 0; i < LENGTH(keys); i++) {
        uint64_t event = test_event(FCU_EVENT_DISABLE_TIMING);
        shared_word *hold = hold_stream(stream);
        assert_ok(fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), stream, NO_ARGS, OPTIONS(keys[i], event)));
        ck_assert_int_eq(fcuEventQuery(event), FCU_ERROR_NOT_READY);
        *hold = 1;
        assert_ok(fcuEventSynchronize(event));
        assert_fails(FCU_ERROR_INVALID_HANDLE,
                     fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), stream, NO_ARGS, OPTIONS(keys[i], 0)), "EVENT");
        assert_fails(FCU_ERROR_INVALID_HANDLE,
                     fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), stream, NO_ARGS, OPTIONS(keys[i], stream)),
                     "not an event");
    }
}

TEST(a_refused_launch_does_no_harm_to_an_event_that_a_capture_has)
{
    skip_unless_clusters();
    skip_unless_driver(12030);
    const uint64_t keys[] = {KEY(PROGRAMMATIC_EVENT_EVENT), KEY(LAUNCH_COMPLETION_EVENT_EVENT)};
    uint64_t captured = test_stream(), other = test_stream(), empty = test_kernel("empty"), graph;
    for (size_t i = 0; i < 2 * LENGTH(keys); i++) {
        uint64_t event = test_event(FCU_EVENT_DISABLE_TIMING), key = keys[i / 2];
        assert_ok(fcuStreamBeginCapture(captured, FCU_STREAM_CAPTURE_MODE_GLOBAL));
        assert_ok(fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), captured, NO_ARGS, OPTIONS(key, event)));
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuLaunchKernelEx(empty, SHAPE_1D(1, 4000), i % 2 ? other : captured,
                                                                NO_ARGS, OPTIONS(key, event)));
        if (fcuStreamEndCapture(captured, &graph) == FCU_SUCCESS)
            assert_ok(fcuGraphDestroy(graph));
        assert_ok(fcuEventRecord(event, other));
        assert_ok(fcuEventSynchronize(event));
    }
}

TEST(a_captured_launchs_event_brings_in_another_stream, .alone = true)
{
    skip_unless_clusters();
    skip_unless_driver(12030);
    uint64_t stream = test_stream(), branch = test_stream(), empty = test_kernel("empty"), graph;
    uint64_t event = test_event(FCU_EVENT_DISABLE_TIMING), joined = test_event(FCU_EVENT_DISABLE_TIMING);
    shared_word *word = shared_memory(sizeof *word);
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 2; i++)
        assert_ok(fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), stream, NO_ARGS,
                                    OPTIONS(KEY(LAUNCH_COMPLETION_EVENT_EVENT), event)));
    assert_fails(FCU_ERROR_CAPTURED_EVENT, fcuEventSynchronizeFor(event, 0));
    assert_ok(fcuStreamWaitEvent(branch, event, 0));
    queue_increment(branch, word);
    assert_ok(fcuEventRecord(joined, branch));
    assert_ok(fcuStreamWaitEvent(stream, joined, 0));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    uint64_t exec = instantiate(graph);
    run_on(stream, exec);
    ck_assert_uint_eq(*word, 1);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphDestroy(graph));
}

typedef struct {
    uint64_t launch, stream, buffer;
    _Atomic int32_t status;
} submitter;

static void *submit_often(void *data)
{
    submitter *own = data;
    for (int i = 0; i < 3000 && !own->status; i++)
        own->status = fcuLaunchSubmit(own->launch, own->stream, PACKED(own->buffer, 4), 12, UINT64_MAX);
    return NULL;
}

/* Nothing makes the calls on another library's capture take turns. */
TEST(a_launch_records_its_event_in_a_capture_while_another_thread_waits_for_it, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t event = test_event(FCU_EVENT_DISABLE_TIMING), fork = test_event(FCU_EVENT_DISABLE_TIMING);
    uint64_t marks[] = {FCU_ARG_BUFFER, 4}, increment = test_kernel("increment");
    submitter trunk = {.stream = test_stream()}, branch = {.stream = test_stream()};
    CUgraph graph = NULL;
    pthread_t thread;
    assert_ok(fcuBufferCreate(test_context(), &trunk.buffer, 16, FCU_TYPE_UNTYPED, FCU_BUFFER_ZEROED, 0, UINT64_MAX));
    branch.buffer = trunk.buffer;
    assert_ok(fcuLaunchCreate(&trunk.launch, increment, SHAPE_1D(1, 4), marks, 2,
                              OPTIONS(KEY(LAUNCH_COMPLETION_EVENT_EVENT), event)));
    assert_ok(fcuLaunchCreate(&branch.launch, increment, SHAPE_1D(1, 4), marks, 2, NO_OPTIONS));
    assert_ok(DRIVER(cuStreamBeginCapture, 10010)((CUstream)native_of(trunk.stream), CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuEventRecord(fork, trunk.stream));
    assert_ok(fcuStreamWaitEvent(branch.stream, fork, 0));
    ck_assert(!pthread_create(&thread, NULL, submit_often, &branch));
    submit_often(&trunk);
    ck_assert(!pthread_join(thread, NULL) && !trunk.status && !branch.status);
    assert_ok(fcuEventRecord(fork, branch.stream));
    assert_ok(fcuStreamWaitEvent(trunk.stream, fork, 0));
    assert_ok(DRIVER(cuStreamEndCapture, 10000)((CUstream)native_of(trunk.stream), &graph));
    assert_ok(DRIVER(cuGraphDestroy, 10000)(graph));
    assert_ok(fcuBufferDestroy(trunk.buffer));
}

TEST(a_captured_launch_gives_its_device_node)
{
    skip_unless_gpu();
    skip_unless_driver(12040);
    uint64_t graph, stream = test_stream(), empty = test_kernel("empty");
    uint64_t options[] = {KEY(DEVICE_UPDATABLE_KERNEL_NODE_DEV_NODE), 0,
                          KEY(DEVICE_UPDATABLE_KERNEL_NODE_DEVICE_UPDATABLE), 1};
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuLaunchKernelEx(empty, SHAPE_1D(1, 1), stream, NO_ARGS, PAIRS(options)));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    ck_assert_uint_ne(options[1], 0);
    assert_ok(fcuGraphDestroy(graph));
}

TEST(a_bad_attribute_is_named_and_nothing_runs)
{
    skip_unless_driver(12000);
    uint64_t stream = test_stream(), increment = test_kernel("increment");
    shared_word *word = shared_memory(sizeof *word);
    struct {
        uint64_t option[2];
        const char *words;
    } cases[] = {
        {{KEY(SYNC_POLICY), FCU_SYNC_POLICY_SPIN}, "SYNC_POLICY does not apply to a launch"},
        {{KEY(MEM_SYNC_DOMAIN_MAP_REMOTE), 256}, "MEM_SYNC_DOMAIN_MAP_REMOTE"},
        {{KEY(PROGRAMMATIC_EVENT_FLAGS), 0}, "PROGRAMMATIC_EVENT_EVENT is required"},
        {{FCU_OPT_STREAM_MEM_OP_OPERATION, 1}, "STREAM_MEM_OP_OPERATION"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(
            FCU_ERROR_INVALID_VALUE,
            fcuLaunchKernelEx(increment, SHAPE_1D(1, 1), stream, ARGS(ADDRESS(word), 1), PAIRS(cases[i].option)),
            cases[i].words);
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 0);
}

TEST(an_old_driver_names_what_it_lacks)
{
    skip_unless_driver_before(12050);
    assert_fails(
        FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
        fcuLaunchKernelEx(test_kernel("empty"), SHAPE_1D(1, 1), 0, NO_ARGS, OPTIONS(KEY(SHARED_MEM_CARVEOUT), 50)),
        driver_version() < 11080 ? "11.8" : "SHARED_MEM_CARVEOUT needs a driver for CUDA 12.5");
}

TEST(occupancy_says_which_clusters_fit)
{
    uint64_t empty = test_kernel("empty"), stream = test_stream();
    int32_t size, of_two, of_largest;
    if (driver_version() < 11080)
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuOccupancyMaxPotentialClusterSize(&size, empty, SHAPE_1D(64, 256), 0, NO_OPTIONS), "11.8");
    skip_unless_clusters();
    assert_ok(fcuOccupancyMaxPotentialClusterSize(&size, empty, SHAPE_1D(64, 256), 0, NO_OPTIONS));
    ck_assert_int_eq(size, 8);
    assert_ok(fcuOccupancyMaxActiveClusters(&of_two, empty, SHAPE_1D(64, 256), stream, OPTIONS(KEY(CLUSTER_DIM_X), 2)));
    assert_ok(
        fcuOccupancyMaxActiveClusters(&of_largest, empty, SHAPE_1D(64, 256), stream, OPTIONS(KEY(CLUSTER_DIM_X), 8)));
    ck_assert_int_gt(of_largest, 0);
    ck_assert_int_gt(of_two, of_largest);
}
