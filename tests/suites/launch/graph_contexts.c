/* Executable graphs that outlive another context: one that their nodes are in, or one that has launched them. */
#include "graph_tools.h"
#include "green_tools.h"

#include <pthread.h>
#include <unistd.h>

typedef enum { DESTROYED, GREEN, RELEASED, RESET } ending;

typedef struct {
    ending how;
    uint64_t own, other, green;
} two_contexts;

static two_contexts make_two(ending how)
{
    two_contexts two = {.how = how, .own = how >= RELEASED ? new_context(0) : test_context()};
    if (how == GREEN)
        two.other = context_of(two.green = new_green());
    else if (how == DESTROYED)
        two.other = new_context(0);
    else
        assert_ok(fcuDevicePrimaryCtxRetain(&two.other, 0));
    return two;
}

static void end_other(two_contexts two)
{
    if (two.how == RESET)
        assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_ok(two.how == DESTROYED ? fcuCtxDestroy(two.other)
              : two.how == GREEN   ? fcuGreenCtxDestroy(two.green)
                                   : fcuDevicePrimaryCtxRelease(0));
}

static shared_word ends;

/* The executable graph alone has its user object, whose end tells that the driver has destroyed it. */
static uint64_t watched_exec(uint64_t context, uint64_t graph)
{
    uint64_t object, exec;
    ends = 0;
    assert_ok(fcuUserObjectCreate(&object, &ends, count_callback, 1, FCU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    assert_ok(fcuGraphRetainUserObject(graph, object, 1, 0));
    assert_ok(fcuGraphInstantiate(context, &exec, graph, 0));
    assert_ok(fcuGraphReleaseUserObject(graph, object, 1));
    assert_ok(fcuUserObjectRelease(object, 1));
    return exec;
}

static void assert_driver_ends_it(void)
{
    assert_reaches(&ends, 1);
}

static uint64_t new_graph(void)
{
    uint64_t graph;
    assert_ok(fcuGraphCreate(&graph, 0));
    return graph;
}

static uint64_t add_kernel_in(two_contexts two, uint64_t graph)
{
    uint64_t node, function = function_of(own_module(two.other), "empty");
    assert_ok(fcuGraphAddKernelNode(two.other, &node, graph, FIRST, OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, function)));
    return node;
}

static uint64_t add_record_in(two_contexts two, uint64_t graph)
{
    uint64_t node, event;
    assert_ok(fcuEventCreate(two.other, &event, 0));
    assert_ok(fcuGraphAddEventRecordNode(&node, graph, FIRST, event));
    return node;
}

static uint64_t word_in(uint64_t context)
{
    uint64_t memory;
    assert_ok(fcuMemAlloc(context, &memory, 4));
    return memory;
}

static uint64_t add_memset_in(two_contexts two, uint64_t graph)
{
    uint64_t node;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(word_in(two.other), 1)), two.other));
    return node;
}

static uint64_t add_memset_of_its_memory(two_contexts two, uint64_t graph)
{
    uint64_t node;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(word_in(two.other), 1)), two.own));
    return node;
}

static uint64_t add_copy_from_its_memory(two_contexts two, uint64_t graph)
{
    static uint32_t word;
    uint64_t node;
    assert_ok(fcuGraphAddMemcpyNode(&node, graph, FIRST, OPTIONS(COPY_KEYS(&word, word_in(two.other))), two.own));
    return node;
}

static void assert_only_a_handle_is_left(uint64_t context, uint64_t exec, uint64_t graph, uint64_t node)
{
    uint64_t other = new_graph(), native, later[8];
    uint32_t is_on;
    /* One of these may get its address. */
    for (size_t i = 0; i < LENGTH(later); i++)
        assert_ok(fcuGraphInstantiate(context, &later[i], other, 0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), "node 0x", "a context", "instantiate another");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphUpload(exec, 0), "a context");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphExecUpdate(exec, other, NO_OPTIONS), "a context");
    assert_fails(FCU_ERROR_INVALID_HANDLE,
                 fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(8, 1)), context), "a context");
    if (driver_version() >= 11060)
        assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphNodeGetEnabled(exec, node, &is_on), "a context");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuHandleNative(&native, exec), "ended with a context");
    assert_ok(fcuGraphExecDestroy(exec));
    for (size_t i = 0; i < LENGTH(later); i++)
        assert_ok(fcuGraphExecDestroy(later[i]));
    assert_ok(fcuGraphDestroy(other));
    assert_ok(fcuGraphDestroy(graph));
}

static void lose_the_context_of_each_node(ending how)
{
    uint64_t (*adders[])(two_contexts, uint64_t) = {add_kernel_in, add_memset_in, add_record_in,
                                                    add_memset_of_its_memory, add_copy_from_its_memory};
    /* A green context's events and memory are its primary one's. */
    for (size_t i = 0; i < (how == GREEN ? 2 : LENGTH(adders)); i++) {
        two_contexts two = make_two(how);
        uint64_t graph = new_graph(), node = adders[i](two, graph), exec = watched_exec(two.own, graph);
        assert_ok(fcuGraphLaunch(exec, 0));
        assert_ok(fcuCtxSynchronize(two.own));
        end_other(two);
        assert_driver_ends_it();
        assert_only_a_handle_is_left(two.own, exec, graph, node);
        if (how >= RELEASED)
            assert_ok(fcuCtxDestroy(two.own));
    }
}

TEST(a_graph_ends_in_the_driver_before_the_context_of_a_node, .alone = true, .once = true)
{
    lose_the_context_of_each_node(DESTROYED);
}

TEST(a_graph_ends_in_the_driver_before_a_nodes_green_context, .alone = true, .once = true)
{
    lose_the_context_of_each_node(GREEN);
}

TEST(a_graph_ends_in_the_driver_before_the_last_release_or_a_reset, .alone = true, .once = true)
{
    lose_the_context_of_each_node(RELEASED);
    lose_the_context_of_each_node(RESET);
}

static void end_a_context_under_a_launch(ending how)
{
    for (int spins_first = 0; spins_first < 2; spins_first++) {
        two_contexts two = make_two(how);
        uint64_t graph = new_graph(), nodes[2] = {add_kernel_in(two, graph)};
        assert_ok(fcuGraphAddKernelNode(two.own, &nodes[1], graph, FIRST,
                                        OPTIONS(KERNEL_KEYS(test_kernel("spin"), 200 * MILLISECONDS))));
        assert_ok(fcuGraphAddDependencies(graph, &nodes[spins_first], &nodes[!spins_first], NULL, 1));
        uint64_t exec = watched_exec(two.own, graph);
        assert_ok(fcuGraphLaunch(exec, test_stream()));
        end_other(two);
        assert_ok(fcuCtxSynchronize(two.own));
        assert_driver_ends_it();
        assert_only_a_handle_is_left(two.own, exec, graph, nodes[0]);
    }
}

TEST(a_nodes_context_may_end_while_the_graph_runs, .alone = true, .once = true)
{
    end_a_context_under_a_launch(DESTROYED);
    end_a_context_under_a_launch(GREEN);
}

TEST(a_graph_that_ends_together_with_a_nodes_green_context_is_not_left_behind, .alone = true, .once = true)
{
    uint64_t primary, graph = new_graph();
    assert_ok(fcuDevicePrimaryCtxRetain(&primary, 0));
    add_kernel_in((two_contexts){.other = context_of(new_green())}, graph);
    uint64_t exec = watched_exec(primary, graph);
    assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_stale(exec);
    assert_driver_ends_it();
    assert_ok(fcuGraphDestroy(graph));
}

static void *destroy_context(void *context)
{
    assert_ok(fcuCtxDestroy(*(uint64_t *)context));
    return NULL;
}

TEST(another_thread_may_end_the_context_under_calls_on_the_graph, .alone = true, .once = true)
{
    for (int round = 0; round < (on_simulator() ? 200 : 6); round++) {
        two_contexts two = make_two(DESTROYED);
        uint64_t graph = new_graph(), node = add_record_in(two, graph), exec = watched_exec(two.own, graph);
        pthread_t ender;
        ck_assert(!pthread_create(&ender, NULL, destroy_context, &two.other));
        while (round % 2 && !fcuGraphExecUpdate(exec, graph, NO_OPTIONS))
            continue;
        assert_ok(fcuGraphExecDestroy(exec));
        pthread_join(ender, NULL);
        assert_ok(fcuGraphDestroyNode(node));
        assert_ok(fcuGraphDestroy(graph));
        assert_ok(fcuCtxSynchronize(two.own));
        assert_driver_ends_it();
    }
}

static void destroy_and_forget(void *handles)
{
    assert_ok(fcuGraphExecDestroy(((uint64_t *)handles)[0]));
    assert_ok(fcuHandleForget(((uint64_t *)handles)[1]));
}

/* The driver keeps the graphs, which is not for a leak checker to see. A callback puts both ends off. */
CHILD(forgets_a_context_that_its_maker_has_ended)
{
    CUcontext native = NULL;
    two_contexts two = {.own = test_context()};
    ck_assert(!DRIVER(cuCtxCreate, 3020)(&native, 0, 0));
    assert_ok(fcuCtxGetCurrent(&two.other));
    uint64_t graph = new_graph(), stream = test_stream();
    add_record_in(two, graph);
    uint64_t early = instantiate(graph), late = instantiate(graph);
    ck_assert(!DRIVER(cuCtxDestroy, 4000)(native));
    uint64_t handles[] = {early, two.other};
    assert_ok(fcuLaunchHostFunc(stream, destroy_and_forget, handles));
    assert_ok(fcuStreamSynchronize(stream));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(late, stream), "a context");
    assert_ok(fcuGraphExecDestroy(late));
    _exit(PASSED);
}

TEST(a_graph_is_left_to_the_driver_if_another_library_has_ended_a_nodes_context, .once = true)
{
    run_child(forgets_a_context_that_its_maker_has_ended);
}

TEST(a_context_that_new_parameters_bring_in_counts_unless_they_are_refused, .alone = true, .once = true)
{
    uint64_t refused = new_context(0), taken = new_context(0), graph = test_graph(), memory = device_memory(4), node;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), test_context()));
    uint64_t empty = add_empty(graph, FIRST), exec = watched_exec(test_context(), graph);
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphExecMemsetNodeSetParams(exec, empty, OPTIONS(MEMSET_KEYS(memory, 2)), refused), "node");
    assert_ok(fcuCtxDestroy(refused));
    run_exec(exec);
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(memory, 3)), taken));
    assert_ok(fcuCtxDestroy(taken));
    assert_driver_ends_it();
    assert_only_a_handle_is_left(test_context(), exec, graph, node);
}

TEST(a_green_contexts_event_can_be_replaced_after_its_end, .once = true)
{
    two_contexts two = make_two(GREEN);
    uint64_t graph = test_graph(), node = add_record_in(two, graph), exec = watched_exec(two.own, graph);
    run_exec(exec);
    end_other(two);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), "an event");
    assert_ok(fcuGraphExecEventRecordNodeSetEvent(exec, node, test_event(0)));
    run_exec(exec);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_driver_ends_it();
}

#define DEVICE_COPY_KEYS(to, from)                                                                                     \
    FCU_OPT_MEMCPY3D_SRC_MEMORY_TYPE, FCU_MEMORYTYPE_DEVICE, FCU_OPT_MEMCPY3D_SRC_DEVICE, from,                        \
        FCU_OPT_MEMCPY3D_DST_MEMORY_TYPE, FCU_MEMORYTYPE_DEVICE, FCU_OPT_MEMCPY3D_DST_DEVICE, to,                      \
        FCU_OPT_MEMCPY3D_WIDTH_IN_BYTES, 4, FCU_OPT_MEMCPY3D_HEIGHT, 1, FCU_OPT_MEMCPY3D_DEPTH, 1

TEST(a_copy_can_get_a_new_destination_after_the_context_of_the_old_one, .once = true)
{
    two_contexts two = make_two(DESTROYED);
    uint64_t graph = test_graph(), from = device_memory(4), to = device_memory(4), node;
    uint32_t word = 7;
    assert_ok(fcuMemcpyHtoD(two.own, from, &word, sizeof word));
    assert_ok(fcuGraphAddMemcpyNode(&node, graph, FIRST, OPTIONS(DEVICE_COPY_KEYS(word_in(two.other), from)), two.own));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    end_other(two);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(exec, 0), "has been freed");
    assert_ok(fcuGraphExecMemcpyNodeSetParams(exec, node, OPTIONS(DEVICE_COPY_KEYS(to, from)), two.own));
    run_exec(exec);
    word = 0;
    assert_ok(fcuMemcpyDtoH(two.own, &word, to, sizeof word));
    ck_assert_uint_eq(word, 7);
}

TEST(a_memset_keeps_the_memory_that_a_green_context_allocated, .once = true)
{
    two_contexts two = make_two(GREEN);
    uint64_t graph = test_graph(), memory = word_in(two.other), node;
    uint32_t word = 0;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 9)), two.own));
    uint64_t exec = instantiate(graph);
    end_other(two);
    run_exec(exec);
    assert_ok(fcuMemcpyDtoH(two.own, &word, memory, sizeof word));
    ck_assert_uint_eq(word, 9);
    assert_ok(fcuMemFree(two.own, memory));
}

static uint64_t stream_of(uint64_t context)
{
    uint64_t stream;
    assert_ok(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    return stream;
}

/* It cannot be uploaded, since it allocates. */
static uint64_t graph_with_a_host_node(shared_word *calls)
{
    uint64_t graph = new_graph(), node;
    uint64_t keys[] = {ALLOCATION_KEYS};
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
    assert_ok(fcuGraphAddMemFreeNode(&node, graph, AFTER(node), keys[1]));
    assert_ok(fcuGraphAddHostNode(&node, graph, AFTER(node), OPTIONS(HOST_KEYS(calls))));
    return graph;
}

static void outlive_the_contexts_of_launches(ending how)
{
    shared_word *calls = shared_memory(4);
    uint64_t graph = graph_with_a_host_node(calls), exec = watched_exec(test_context(), graph);
    assert_ok(fcuGraphDestroy(graph));
    for (uint32_t round = 1; round <= 3; round++) {
        two_contexts two = make_two(how);
        run_on(stream_of(two.other), exec);
        ck_assert_uint_eq(*calls, round);
        end_other(two);
    }
    ck_assert_uint_eq(ends, 0);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_driver_ends_it();
}

TEST(a_graph_outlives_the_contexts_that_launch_it, .once = true)
{
    outlive_the_contexts_of_launches(DESTROYED);
}

TEST(a_graph_outlives_the_green_contexts_that_launch_it, .once = true)
{
    outlive_the_contexts_of_launches(GREEN);
}

TEST(host_nodes_outlive_the_context_that_uploaded_them, .once = true)
{
    shared_word *calls = shared_memory(4);
    uint64_t context = new_context(0), graph = test_graph(), stream = stream_of(context), node;
    assert_ok(fcuGraphAddHostNode(&node, graph, FIRST, OPTIONS(HOST_KEYS(calls))));
    uint64_t uploaded = instantiate(graph), at_once = uploaded;
    assert_ok(fcuGraphUpload(uploaded, stream));
    if (driver_version() >= 12000)
        assert_ok(
            fcuGraphInstantiateWithParams(test_context(), &at_once, graph,
                                          OPTIONS(FCU_OPT_GRAPH_INSTANTIATE_UPLOAD_STREAM, stream,
                                                  FCU_OPT_GRAPH_INSTANTIATE_FLAGS, FCU_GRAPH_INSTANTIATE_FLAG_UPLOAD)));
    assert_ok(fcuCtxDestroy(context));
    run_exec(uploaded);
    run_exec(at_once);
    ck_assert_uint_eq(*calls, 2);
    assert_ok(fcuGraphExecDestroy(at_once));
}

TEST(a_graph_whose_module_has_gone_as_well_can_be_repaired, .once = true)
{
    uint64_t graph = test_graph(), other = test_graph(), module = own_module(test_context()), node;
    shared_word *word = shared_memory(4);
    assert_ok(fcuGraphAddKernelNode(test_context(), &node, graph, FIRST,
                                    OPTIONS(FILL_KEYS(function_of(module, "fill"), word, 1))));
    add_fill(other, word, 2);
    uint64_t exec = watched_exec(test_context(), graph), context = new_context(0);
    run_on(stream_of(context), exec);
    assert_ok(fcuModuleUnload(module));
    assert_ok(fcuCtxDestroy(context));
    assert_ok(fcuGraphExecUpdate(exec, other, NO_OPTIONS));
    run_exec(exec);
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_driver_ends_it();
}

TEST(a_launch_in_another_context_keeps_its_place_in_the_stream, .once = true)
{
    shared_word *word = shared_memory(4);
    uint64_t context = new_context(0), stream = stream_of(context), graph = test_graph(), event = test_event(0), node;
    uint64_t spin = test_kernel("spin"), fill = test_kernel("fill"), before = test_stream();
    assert_ok(
        fcuGraphAddKernelNode(test_context(), &node, graph, FIRST, OPTIONS(KERNEL_KEYS(spin, 10 * MILLISECONDS))));
    assert_ok(fcuGraphAddKernelNode(test_context(), &node, graph, AFTER(node),
                                    OPTIONS(KERNEL_KEYS(test_kernel("increment"), ADDRESS(word), 1))));
    uint64_t exec = instantiate(graph);
    for (uint32_t value = 10; value <= 30; value += 10) {
        assert_ok(fcuLaunchKernel(spin, SHAPE_1D(1, 1), before, ARGS(40 * MILLISECONDS)));
        assert_ok(fcuLaunchKernel(fill, SHAPE_1D(1, 1), before, ARGS(ADDRESS(word), value, 1)));
        assert_ok(fcuEventRecord(event, before));
        assert_ok(fcuStreamWaitEvent(stream, event, 0));
        run_on(stream, exec);
        ck_assert_uint_eq(*word, value + 1);
    }
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuGraphLaunch(exec, stream), "captur");
    assert_ok(fcuCtxDestroy(context));
    run_exec(exec);
    ck_assert_uint_eq(*word, 32);
}
