/* Threads that share a graph, and threads that end. */
#include "elsewhere.h"
#include "graph_tools.h"
#include "memory_checks.h"

#include <pthread.h>
#include <time.h>

enum { THREADS = 4, ROUNDS = 150 };

static _Atomic uint64_t latest_node;
static _Atomic unsigned destroyed_nodes;

static void on_threads(void *(*run)(void *), void *argument)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run, argument), 0);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
}

static bool worked_unless_stale(int32_t status)
{
    ck_assert_msg(status == FCU_SUCCESS || status == FCU_ERROR_INVALID_HANDLE, "%s", error_message(status));
    return status == FCU_SUCCESS;
}

static void *build_and_destroy(void *graph)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t earlier = latest_node, node, clone;
        int32_t type;
        if (!worked_unless_stale(fcuGraphAddEmptyNode(&node, *(uint64_t *)graph, AFTER(earlier))))
            node = add_empty(*(uint64_t *)graph, FIRST);
        latest_node = node;
        worked_unless_stale(fcuGraphNodeGetType(earlier, &type));
        if (round % 16 == 0) {
            assert_ok(fcuGraphClone(&clone, *(uint64_t *)graph));
            assert_ok(fcuGraphDestroy(clone));
        }
        if (round % 4)
            destroyed_nodes += worked_unless_stale(fcuGraphDestroyNode(latest_node));
    }
    return NULL;
}

TEST(threads_add_and_destroy_the_nodes_of_one_graph, .once = true)
{
    uint64_t graph = test_graph();
    destroyed_nodes = 0;
    on_threads(build_and_destroy, &graph);
    ck_assert_uint_eq(count_nodes(graph), THREADS * ROUNDS - destroyed_nodes);
    run_exec(instantiate(graph));
}

typedef struct {
    uint64_t graph, stream;
    shared_word *word;
    _Atomic unsigned started;
} shared_capture;

static void *capture_or_add(void *value)
{
    shared_capture *capture = value;
    bool captures = capture->started++ % 2;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t last, count;
        int32_t status;
        if (captures) {
            queue_increment(capture->stream, capture->word);
            continue;
        }
        assert_ok(fcuStreamGetCaptureInfo(capture->stream, &status, NULL, NULL, &last, NULL, 1, &count));
        add_empty(capture->graph, &last, count);
    }
    return NULL;
}

TEST(threads_add_nodes_to_a_graph_while_others_capture_into_it, .once = true)
{
    shared_capture capture = {.stream = test_stream(), .word = shared_memory(sizeof(shared_word))};
    int32_t status;
    uint64_t graph;
    ck_assert(test_kernel("increment"));
    assert_ok(fcuStreamBeginCapture(capture.stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuStreamGetCaptureInfo(capture.stream, &status, NULL, &capture.graph, NULL, NULL, 0, NULL));
    on_threads(capture_or_add, &capture);
    assert_ok(fcuStreamEndCapture(capture.stream, &graph));
    ck_assert_uint_eq(count_nodes(graph), THREADS * ROUNDS);
    run_exec(instantiate(graph));
    ck_assert_uint_eq(*capture.word, THREADS / 2 * ROUNDS);
    assert_ok(fcuGraphDestroy(graph));
}

static void *use_stream_2_and_end(void *word)
{
    uint64_t address;
    assert_ok(fcuCtxPushCurrent(test_context()));
    assert_ok(fcuMemAllocAsync(&address, 4096, FCU_STREAM_PER_THREAD));
    assert_ok(fcuMemFreeAsync(address, FCU_STREAM_PER_THREAD));
    assert_ok(fcuLaunchHostFunc(FCU_STREAM_PER_THREAD, count_slowly, word));
    assert_ok(fcuCtxPopCurrent(NULL));
    return NULL;
}

TEST(a_thread_ends_after_its_work_on_stream_2, .once = true)
{
    static shared_word word;
#ifdef _WIN32
    skip("a thread cannot wait as it ends on Windows");
#endif
    ck_assert(test_context());
    for (unsigned round = 1; round <= 10; round++) {
        on_threads(use_stream_2_and_end, &word);
        ck_assert_uint_eq(word, round * THREADS);
    }
}

typedef struct {
    int32_t mode;
    bool fails;
    uint64_t graph, address;
} left_capture;

static void *capture_stream_2_and_end(void *argument)
{
    left_capture *left = argument;
    int32_t status;
    assert_ok(fcuCtxPushCurrent(test_context()));
    assert_ok(fcuMemAllocAsync(&left->address, 4096, FCU_STREAM_PER_THREAD));
    assert_ok(fcuStreamBeginCapture(FCU_STREAM_PER_THREAD, left->mode));
    assert_ok(fcuMemsetD32Async(left->address, 0, 1, FCU_STREAM_PER_THREAD));
    assert_ok(fcuStreamGetCaptureInfo(FCU_STREAM_PER_THREAD, &status, NULL, &left->graph, NULL, NULL, 0, NULL));
    assert_ok(fcuMemFreeAsync(left->address, FCU_STREAM_PER_THREAD));
    if (left->fails)
        assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(FCU_STREAM_PER_THREAD));
    assert_ok(fcuCtxPopCurrent(NULL));
    return NULL;
}

TEST(a_capture_on_stream_2_ends_with_its_thread)
{
#ifdef _WIN32
    skip("a thread cannot call the driver as it ends on Windows");
#endif
    uint64_t legacy;
    assert_ok(fcuCtxGetDefaultStream(test_context(), &legacy));
    for (int32_t mode = FCU_STREAM_CAPTURE_MODE_GLOBAL; mode <= FCU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        for (int fails = 0; fails < 2; fails++) {
            left_capture left = {.mode = mode, .fails = fails};
            on_a_new_thread(capture_stream_2_and_end, &left);
            assert_stale(left.graph);
            assert_ok(fcuStreamSynchronize(legacy));
            assert_unknown(left.address);
        }
    }
}

static void *join_a_capture_and_fail_it(void *event)
{
    assert_ok(fcuCtxPushCurrent(test_context()));
    assert_ok(fcuStreamWaitEvent(FCU_STREAM_PER_THREAD, *(uint64_t *)event, 0));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(FCU_STREAM_PER_THREAD));
    return NULL;
}

TEST(a_thread_can_end_in_a_failed_capture_that_it_joined, .alone = true, .once = true)
{
    uint64_t stream = test_stream(), event, graph;
    assert_ok(fcuEventCreate(test_context(), &event, 0));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(fcuEventRecord(event, stream));
    on_a_new_thread(join_a_capture_and_fail_it, &event);
    assert_fails(FCU_ERROR_STREAM_CAPTURE_INVALIDATED, fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuCtxSynchronize(test_context()));
}

static void *fail_a_capture_and_fault(void *unused)
{
    uint64_t stream = test_stream();
    assert_ok(fcuCtxPushCurrent(test_context()));
    uint64_t trap = test_kernel("trap_kernel");
    assert_ok(fcuStreamBeginCapture(FCU_STREAM_PER_THREAD, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuStreamSynchronize(FCU_STREAM_PER_THREAD));
    assert_ok(fcuLaunchKernel(trap, SHAPE_1D(1, 1), stream, NO_ARGS));
    assert_fails(FCU_ERROR_LAUNCH_FAILED, fcuStreamSynchronize(stream));
    return unused;
}

TEST(a_thread_can_end_in_a_failed_capture_after_a_fault, .alone = true, .once = true)
{
    ck_assert(test_context());
    on_a_new_thread(fail_a_capture_and_fault, NULL);
    assert_fails(FCU_ERROR_LAUNCH_FAILED, fcuCtxSynchronize(test_context()), "must restart");
}
