/* Launching a graph whose nodes use memory that has been freed. */
#include "graph_tools.h"
#include "memory_checks.h"
#include "sim/sim.h"

static uint64_t add_download(uint64_t graph, void *to, uint64_t from)
{
    uint64_t node;
    assert_ok(fcuGraphAddMemcpyNode(&node, graph, FIRST, OPTIONS(COPY_KEYS(to, from)), test_context()));
    return node;
}

TEST(a_launch_over_freed_memory_is_refused_where_the_driver_would_look_for_it)
{
    uint64_t context = test_context(), copying = test_graph(), filling = test_graph(), memory, fill;
    uint32_t *pageable = host_memory(sizeof *pageable);
    assert_ok(fcuMemAlloc(context, &memory, 4));
    assert_ok(fcuUpload(memory, &(uint32_t){7}, 4, test_stream()));
    uint64_t copy = add_download(copying, pageable, memory);
    assert_ok(fcuGraphAddMemsetNode(&fill, filling, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), context));
    uint64_t launched = instantiate(copying), unlaunched = instantiate(filling);
    run_exec(launched);
    ck_assert_uint_eq(*pageable, 7);
    assert_ok(fcuMemFree(context, memory));

    const char *name = format_text("node 0x%llx", (unsigned long long)copy);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(launched, 0), name, "has been freed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphUpload(unlaunched, 0), "has been freed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(unlaunched, 0), "has been freed");
    assert_ok(fcuGraphExecMemsetNodeSetParams(unlaunched, fill, OPTIONS(MEMSET_KEYS(device_memory(4), 1)), context));
    run_exec(unlaunched);
}

/* It has run once. */
static uint64_t exec_that_reads(uint64_t address)
{
    uint64_t graph = test_graph();
    add_download(graph, shared_memory(4), address);
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    return exec;
}

static void assert_stays_refused(uint64_t exec)
{
    uint64_t stream = test_stream();
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(exec, stream), "node 0x", "has been freed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphSubmit(exec, stream, UINT64_MAX), "has been freed");
    assert_ok(fcuStreamSynchronize(stream));
}

TEST(a_later_launch_is_refused_until_the_node_has_other_memory)
{
    uint64_t context = test_context(), graph = test_graph(), other = device_memory(4), memory, node;
    assert_ok(fcuMemAlloc(context, &memory, 1024));
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory + 512, 1)), context));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    assert_ok(fcuMemFree(context, memory));
    assert_stays_refused(exec);
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(other, 5)), context));
    run_exec(exec);
    ck_assert_uint_eq(read_word(other), 5);
}

TEST(a_later_launch_is_refused_after_a_free_in_stream_order)
{
    uint64_t stream = test_stream(), memories[2];
    assert_ok(fcuMemAllocAsync(&memories[0], 1024, stream));
    assert_ok(fcuMemAlloc(test_context(), &memories[1], 1024));
    for (size_t i = 0; i < LENGTH(memories); i++) {
        assert_ok(fcuStreamSynchronize(stream));
        uint64_t exec = exec_that_reads(memories[i] + 512);
        shared_word *gate = hold_stream(stream);
        assert_ok(fcuMemFreeAsync(memories[i], stream));
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(exec, stream), "has been freed");
        *gate = 1;
        assert_ok(fcuStreamSynchronize(stream));
        assert_stays_refused(exec);
    }
}

TEST(a_later_launch_is_refused_once_host_memory_is_freed_or_unpinned)
{
    uint64_t context = test_context(), graph = test_graph(), source = device_memory(4);
    void *pinned, *registered = host_memory(4096);
    assert_ok(fcuMemAllocHost(context, &pinned, 4));
    assert_ok(fcuMemHostRegister(context, registered, 4096, 0));
    add_download(graph, pinned, source);
    uint64_t to_pinned = instantiate(graph);
    graph = test_graph();
    add_download(graph, registered, source);
    uint64_t to_registered = instantiate(graph);
    run_exec(to_pinned);
    assert_ok(fcuMemFreeHost(context, pinned));
    assert_stays_refused(to_pinned);
    run_exec(to_registered);
    assert_ok(fcuMemHostUnregister(context, registered));
    assert_stays_refused(to_registered);
    assert_ok(fcuMemHostRegister(context, registered, 4096, 0));
    assert_stays_refused(to_registered);
    assert_ok(fcuMemHostUnregister(context, registered));
}

/* A real driver gives the same address again, and its copy would still follow the old allocation's record. */
TEST(a_new_allocation_does_not_stand_in_for_one_that_was_freed)
{
    uint64_t context = test_context(), graph = test_graph(), memory;
    assert_ok(fcuMemAlloc(context, &memory, 4096));
    add_download(graph, host_memory(4), memory);
    uint64_t staged = instantiate(graph), direct = exec_that_reads(memory);
    assert_ok(fcuMemFree(context, memory));
    (void)device_memory(4096);
    assert_stays_refused(staged);
    assert_stays_refused(direct);
}

TEST(a_later_launch_is_refused_while_its_range_is_unmapped)
{
    uint64_t allocation;
    assert_ok(fcuMemCreate(&allocation, granularity(), OPTIONS(ALLOCATION_ON_DEVICE), 0));
    uint64_t address = map_granule(allocation), exec = exec_that_reads(address);
    assert_ok(fcuMemUnmap(address, granularity()));
    assert_stays_refused(exec);
    assert_ok(fcuMemMap(address, granularity(), 0, allocation, 0));
    assert_ok(fcuMemSetAccess(address, granularity(), OPTIONS(ACCESS(0, READ_WRITE))));
    run_exec(exec);
    unmap_granule(address);
    assert_ok(fcuMemRelease(allocation));
}

TEST(a_later_launch_is_refused_once_a_variables_module_is_unloaded)
{
    uint64_t module = own_module(test_context()), address;
    assert_ok(fcuModuleGetGlobal(&address, NULL, module, "answer"));
    uint64_t exec = exec_that_reads(address);
    assert_ok(fcuModuleUnload(module));
    assert_stays_refused(exec);
}

TEST(a_graph_may_read_what_another_allocates_anew_for_each_launch)
{
    shared_word *word = shared_memory(4);
    uint64_t allocating = test_graph(), reading = test_graph(), stream = test_stream(), reads = 0, node;
    uint64_t keys[] = {FCU_OPT_MEM_ALLOC_NODE_DPTR, 0, FCU_OPT_MEM_ALLOC_NODE_BYTESIZE, 256, POOL_ON_DEVICE};
    assert_ok(fcuGraphAddMemAllocNode(&node, allocating, FIRST, PAIRS(keys)));
    uint64_t allocates = instantiate(allocating);
    for (uint32_t round = 1; round <= 3; round++) {
        assert_ok(fcuGraphLaunch(allocates, stream));
        assert_ok(fcuMemsetD32Async(keys[1], round, 1, stream));
        if (!reads) {
            add_download(reading, word, keys[1]);
            reads = instantiate(reading);
        }
        assert_ok(fcuGraphLaunch(reads, stream));
        assert_ok(fcuMemFreeAsync(keys[1], stream));
        assert_ok(fcuStreamSynchronize(stream));
        ck_assert_uint_eq(*word, round);
    }
}

TEST(other_frees_seldom_have_a_launch_ask_the_driver, .alone = true, .once = true)
{
    enum { ROUNDS = 100 };
    skip_unless_simulator();
    uint64_t exec = exec_that_reads(device_memory(4)), stream = test_stream(), questions = 0, others[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        assert_ok(fcuMemAllocAsync(&others[i], 4, stream));
    for (int i = 0; i < ROUNDS; i++) {
        assert_ok(fcuMemFreeAsync(others[i], stream));
        uint64_t before = SIM(calls)("cuPointerGetAttributes");
        assert_ok(fcuGraphLaunch(exec, stream));
        questions += SIM(calls)("cuPointerGetAttributes") - before;
    }
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_lt(questions, ROUNDS / 10);
}

TEST(a_later_launch_over_what_another_library_freed_faults_on_the_simulator, .alone = true, .once = true)
{
    skip_unless_simulator();
    uint64_t graph = test_graph(), stream = test_stream(), memory, node;
    assert_ok(fcuMemAlloc(test_context(), &memory, 4));
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), test_context()));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    assert_ok(fcuCtxPushCurrent(test_context()));
    ck_assert_int_eq(DRIVER(cuMemFree, 3020)(memory), CUDA_SUCCESS);
    assert_ok(fcuCtxPopCurrent(NULL));
    assert_ok(fcuGraphLaunch(exec, stream));
    assert_fails(FCU_ERROR_ILLEGAL_ADDRESS, fcuStreamSynchronize(stream));
}

typedef struct {
    uint64_t graph, node, memory;
} filling;

static filling new_filling(void)
{
    filling made = {.graph = test_graph()};
    assert_ok(fcuMemAlloc(test_context(), &made.memory, 4));
    assert_ok(
        fcuGraphAddMemsetNode(&made.node, made.graph, FIRST, OPTIONS(MEMSET_KEYS(made.memory, 1)), test_context()));
    return made;
}

static void free_memory_of(filling old)
{
    assert_ok(fcuMemFree(test_context(), old.memory));
}

static void assert_refills_without(uint64_t exec, uint64_t node, filling replaced)
{
    uint64_t other = device_memory(4);
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, node, OPTIONS(MEMSET_KEYS(other, 5)), test_context()));
    free_memory_of(replaced);
    run_exec(exec);
    ck_assert_uint_eq(read_word(other), 5);
}

TEST(a_later_launch_needs_the_memory_of_an_update_and_not_what_that_replaced)
{
    filling first = new_filling(), second = new_filling();
    uint64_t exec = instantiate(first.graph);
    assert_ok(fcuGraphExecUpdate(exec, second.graph, NULL, 0));
    free_memory_of(first);
    run_exec(exec);
    free_memory_of(second);
    assert_stays_refused(exec);
}

TEST(an_updates_memory_may_be_freed_once_the_node_has_other_memory)
{
    filling first = new_filling(), second = new_filling();
    uint64_t exec = instantiate(first.graph);
    assert_ok(fcuGraphExecUpdate(exec, second.graph, NULL, 0));
    run_exec(exec);
    assert_refills_without(exec, first.node, second);
    free_memory_of(first);
}

TEST(a_new_childs_memory_may_be_freed_once_the_inner_node_has_other_memory)
{
    filling first = new_filling(), second = new_filling();
    uint64_t graph = test_graph(), count = 0, node, child, inner;
    assert_ok(fcuGraphAddChildGraphNode(&node, graph, FIRST, first.graph));
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
    assert_ok(fcuGraphGetNodes(child, &inner, 1, &count));
    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, node, second.graph));
    run_exec(exec);
    assert_refills_without(exec, inner, second);
    free_memory_of(first);
}

/* The same with a copy from the memory, since no memset can be off. */
static filling new_download(void)
{
    filling made = {.graph = test_graph()};
    assert_ok(fcuMemAlloc(test_context(), &made.memory, 4));
    made.node = add_download(made.graph, shared_memory(4), made.memory);
    return made;
}

TEST(a_node_that_is_off_needs_no_memory)
{
    skip_unless_driver(11060);
    filling only = new_download();
    uint64_t exec = instantiate(only.graph);
    assert_ok(fcuGraphNodeSetEnabled(exec, only.node, 0));
    free_memory_of(only);
    run_exec(exec);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphNodeSetEnabled(exec, only.node, 1), "has been freed");
}

TEST(a_node_that_is_off_needs_no_memory_though_its_graph_is_gone)
{
    skip_unless_driver(11060);
    for (int launches = 0; launches < 2; launches++) {
        filling only = new_download();
        uint64_t exec = instantiate(only.graph);
        if (launches)
            run_exec(exec);
        assert_ok(fcuGraphNodeSetEnabled(exec, only.node, 0));
        assert_ok(fcuGraphExecMemcpyNodeSetParams(exec, only.node, OPTIONS(COPY_KEYS(shared_memory(4), only.memory)),
                                                  test_context()));
        assert_ok(fcuGraphDestroy(only.graph));
        free_memory_of(only);
        run_exec(exec);
    }
}

TEST(a_node_that_is_off_needs_no_memory_of_an_update_until_it_is_on_again)
{
    skip_unless_driver(11060);
    filling first = new_download(), second = new_download();
    uint64_t exec = instantiate(first.graph);
    assert_ok(fcuGraphExecUpdate(exec, second.graph, NULL, 0));
    assert_ok(fcuGraphNodeSetEnabled(exec, first.node, 1));
    run_exec(exec);
    assert_ok(fcuGraphNodeSetEnabled(exec, first.node, 0));
    free_memory_of(second);
    run_exec(exec);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphNodeSetEnabled(exec, first.node, 1),
                 format_text("node 0x%llx", (unsigned long long)first.node), "has been freed");
    free_memory_of(first);
}

TEST(a_node_stays_off_through_an_update)
{
    skip_unless_driver(11060);
    filling first = new_download(), second = new_download();
    uint64_t exec = instantiate(first.graph);
    assert_ok(fcuGraphNodeSetEnabled(exec, first.node, 0));
    assert_ok(fcuGraphExecUpdate(exec, second.graph, NULL, 0));
    free_memory_of(first);
    free_memory_of(second);
    run_exec(exec);
}

TEST(turning_one_node_on_needs_no_memory_of_another_that_is_off)
{
    skip_unless_driver(11060);
    filling first = new_download(), second = new_download();
    uint64_t other = add_fill(first.graph, shared_memory(4), 1), exec = instantiate(first.graph);
    shared_word *word = shared_memory(4);
    add_fill(second.graph, word, 7);
    assert_ok(fcuGraphExecUpdate(exec, second.graph, NULL, 0));
    run_exec(exec);
    assert_ok(fcuGraphNodeSetEnabled(exec, first.node, 0));
    free_memory_of(second);
    for (unsigned int round = 0; round < 4; round++) {
        *word = 0;
        assert_ok(fcuGraphNodeSetEnabled(exec, other, round != 1));
        run_exec(exec);
        ck_assert_uint_eq(*word, round != 1 ? 7 : 0);
    }
    free_memory_of(first);
}

TEST(a_new_child_replaces_the_memory_of_a_child_inside_it_and_no_other)
{
    skip_unless_driver(11060);
    filling inner = new_filling(), newer = new_filling(), outer = new_filling();
    uint64_t middle = test_graph(), count = 0, node, child, inner_node;
    assert_ok(fcuGraphAddChildGraphNode(&node, middle, FIRST, inner.graph));
    assert_ok(fcuGraphAddChildGraphNode(&node, outer.graph, FIRST, middle));
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
    assert_ok(fcuGraphGetNodes(child, &inner_node, 1, &count));
    uint64_t exec = instantiate(outer.graph);
    assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, inner_node, newer.graph));
    assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, node, middle));
    run_exec(exec);
    free_memory_of(newer);
    run_exec(exec);
    free_memory_of(outer);
    assert_stays_refused(exec);
    free_memory_of(inner);
}

TEST(a_later_launch_needs_the_memory_of_a_conditional_body)
{
    skip_unless_driver(12040);
    uint64_t graph = test_graph(), memory, node;
    assert_ok(fcuMemAlloc(test_context(), &memory, 4));
    assert_ok(fcuGraphAddMemsetNode(&node, add_if_body(graph), FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), test_context()));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    assert_ok(fcuMemFree(test_context(), memory));
    assert_stays_refused(exec);
}
