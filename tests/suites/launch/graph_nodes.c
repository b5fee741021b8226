/* Each type of node: added, read back, changed in the graph and in an executable one, and run. */
#include "graph_tools.h"
#include "sim/sim.h"

#include <cudaTypedefs.h>

TEST(a_kernel_node)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), node = add_fill(graph, word, 1), fill = test_kernel("fill");
    assert_ok(fcuGraphKernelNodeSetParams(test_context(), node,
                                          OPTIONS(FILL_KEYS(fill, word, 2), FCU_OPT_KERNEL_NODE_BLOCK_DIM_X, 32)));
    uint64_t shape[] = {FCU_OPT_KERNEL_NODE_FUNC,       0, FCU_OPT_KERNEL_NODE_BLOCK_DIM_X, 0,
                        FCU_OPT_KERNEL_NODE_GRID_DIM_Z, 0};
    assert_ok(fcuGraphKernelNodeGetParams(node, PAIRS(shape)));
    ck_assert(shape[1] == fill && shape[3] == 32 && shape[5] == 1);

    uint64_t exec = instantiate(graph);
    run_exec(exec);
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuGraphExecKernelNodeSetParams(exec, node, OPTIONS(FILL_KEYS(fill, word, 3))));
    run_exec(exec);
    ck_assert_uint_eq(*word, 3);
}

TEST(kernel_arguments_are_checked_and_read_back_packed)
{
    uint64_t context = test_context(), graph = test_graph(), node, saxpy = test_kernel("saxpy"), x = device_memory(4);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddKernelNode(context, &node, graph, FIRST, NO_OPTIONS),
                 "FCU_OPT_KERNEL_NODE_FUNC");
    assert_fails(FCU_ERROR_INVALID_CONTEXT,
                 fcuGraphAddKernelNode(0, &node, graph, FIRST, OPTIONS(KERNEL_KEYS(saxpy, 1, 2.0F, x, x))), "context");
    assert_fails(
        FCU_ERROR_INVALID_VALUE,
        fcuGraphAddKernelNode(context, &node, graph, FIRST,
                              OPTIONS(KERNEL_KEYS(saxpy, 1, 2.0F, x, x), FCU_OPT_KERNEL_NODE_BLOCK_DIM_X, 5000)),
        "block_x is 5000");
    uint64_t cut[] = {KERNEL_KEYS(saxpy, 1, 2.0F, x, x)};
    cut[5]--;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddKernelNode(context, &node, graph, FIRST, PAIRS(cut)),
                 "add up to 24");
    ck_assert_uint_eq(count_nodes(graph), 0);

    uint64_t sizes[4], keys[] = {KERNEL_KEYS(test_kernel("use_shared"), x, 9)};
    assert_ok(fcuGraphAddKernelNode(context, &node, graph, FIRST, PAIRS(keys)));
    char bytes[16];
    uint64_t wanted[] = {FCU_OPT_KERNEL_NODE_ARGS_COUNT,        0,
                         FCU_OPT_KERNEL_NODE_ARG_SIZES_COUNT,   0,
                         FCU_OPT_KERNEL_NODE_ARGS_ADDRESS,      ADDRESS(bytes),
                         FCU_OPT_KERNEL_NODE_ARGS_SIZE,         sizeof bytes,
                         FCU_OPT_KERNEL_NODE_ARG_SIZES_ADDRESS, ADDRESS(sizes),
                         FCU_OPT_KERNEL_NODE_ARG_SIZES_SIZE,    LENGTH(sizes)};
    assert_ok(fcuGraphKernelNodeGetParams(node, PAIRS(wanted)));
    ck_assert(wanted[1] == 12 && wanted[3] == 2 && sizes[0] == 8 && sizes[1] == 4);
    ck_assert(memcmp(bytes, PACKED(x, 9), 12) == 0);
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphAddKernelNode(context, &node, graph, FIRST, OPTIONS(KERNEL_KEYS(saxpy, 1, 2.0, x, x))),
                 "argument 1", "8 bytes");
}

TEST(a_node_runs_a_kernel_of_a_library)
{
    skip_unless_driver(12000);
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), library, kernel, node, exec;
    assert_ok(fcuLibraryLoadFromFile(&library, test_module_path(), NO_OPTIONS));
    assert_ok(fcuLibraryGetKernel(&kernel, library, "fill"));
    assert_ok(fcuGraphAddKernelNode(test_context(), &node, graph, FIRST, OPTIONS(FILL_KEYS(kernel, word, 4))));
    uint64_t wanted[] = {FCU_OPT_KERNEL_NODE_FUNC, 0, FCU_OPT_KERNEL_NODE_KERN, 0};
    assert_ok(fcuGraphKernelNodeGetParams(node, PAIRS(wanted)));
    ck_assert(wanted[1] == kernel && wanted[3] == kernel);
    run_exec(exec = instantiate(graph));
    ck_assert_uint_eq(*word, 4);
    assert_ok(fcuLibraryUnload(library));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, test_stream()), "a library", "destroyed");
}

TEST(a_captured_kernel_needs_its_library_too)
{
    skip_unless_driver(12000);
    uint64_t stream = test_stream(), library, kernel, graphs[2], exec, prepared;
    for (int how = 0; how < 4; how++) {
        assert_ok(fcuLibraryLoadFromFile(&library, test_module_path(), NO_OPTIONS));
        assert_ok(fcuLibraryGetKernel(&kernel, library, "empty"));
        assert_ok(fcuLaunchCreate(&prepared, kernel, SHAPE_1D(1, 1), NULL, 0, NO_OPTIONS));
        assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
        assert_ok(how == 0   ? fcuLaunchKernel(kernel, SHAPE_1D(1, 1), stream, NO_ARGS)
                  : how == 1 ? fcuLaunch(kernel, SHAPE_1D(1, 1), stream, NO_ARGS, UINT64_MAX)
                  : how == 2 ? fcuLaunchRun(prepared, stream, NULL, 0)
                             : fcuLaunchSubmit(prepared, stream, NULL, 0, UINT64_MAX));
        assert_ok(fcuStreamEndCapture(stream, graphs));
        assert_ok(fcuGraphClone(graphs + 1, *graphs));
        run_exec(instantiate(*graphs));
        assert_ok(fcuLibraryUnload(library));
        for (int i = 0; i < 2; i++) {
            assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graphs[i], 0),
                         "destroyed");
            assert_ok(fcuGraphDestroy(graphs[i]));
        }
    }
}

TEST(what_a_failed_call_has_captured_needs_its_module_too)
{
    skip_unless_simulator();
    skip_unless_driver(12030);
    uint64_t stream = test_stream(), module = own_module(test_context()), graph, exec;
    /* The simulator finds out only after the kernel's node that it cannot record another process's event. */
    uint64_t event;
    assert_ok(fcuIpcOpenEventHandle(test_context(), &event, (char[FCU_IPC_HANDLE_SIZE]){0}, FCU_IPC_HANDLE_SIZE));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuLaunchKernelEx(function_of(module, "empty"), SHAPE_1D(1, 1), stream, NO_ARGS,
                                   OPTIONS(FCU_OPT_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT_EVENT, event)),
                 "fcuLaunchKernelEx");
    assert_ok(fcuModuleUnload(module));
    assert_ok(fcuEventRecord(test_event(0), stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "a module");
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuEventDestroy(event));
}

TEST(a_copy_gives_back_no_array_that_it_did_not_use)
{
    shared_word *word = shared_memory(4);
    uint64_t context = test_context(), array, node, wanted[] = {FCU_OPT_MEMCPY3D_SRC_ARRAY, 1};
    assert_ok(fcuArrayCreate(context, &array,
                             OPTIONS(FCU_OPT_ARRAY_DESCRIPTOR_WIDTH, 4, FCU_OPT_ARRAY_DESCRIPTOR_FORMAT,
                                     FCU_AD_FORMAT_FLOAT, FCU_OPT_ARRAY_DESCRIPTOR_NUM_CHANNELS, 1)));
    assert_ok(fcuGraphAddMemcpyNode(&node, test_graph(), FIRST,
                                    OPTIONS(COPY_KEYS(word, device_memory(4)), wanted[0], array), context));
    assert_ok(fcuArrayDestroy(array));
    assert_ok(fcuGraphMemcpyNodeGetParams(node, PAIRS(wanted)));
    ck_assert_uint_eq(wanted[1], 0);
}

TEST(kernel_attributes_are_set_and_copied)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), node = add_fill(graph, word, 1), other = add_fill(graph, word, 1);
    uint64_t wanted[] = {FCU_OPT_LAUNCH_ATTRIBUTE_COOPERATIVE, 0};
    assert_ok(fcuGraphKernelNodeSetAttribute(node, OPTIONS(FCU_OPT_LAUNCH_ATTRIBUTE_COOPERATIVE, 1)));
    assert_ok(fcuGraphKernelNodeCopyAttributes(other, node));
    assert_ok(fcuGraphKernelNodeGetAttribute(other, PAIRS(wanted)));
    ck_assert_uint_eq(wanted[1], 1);
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphKernelNodeSetAttribute(node, OPTIONS(FCU_OPT_LAUNCH_ATTRIBUTE_SYNC_POLICY, 1)), "SYNC_POLICY");
    if (driver_version() < 12040)
        return;
    uint64_t updatable[] = {FCU_OPT_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE_DEVICE_UPDATABLE, 1,
                            FCU_OPT_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE_DEV_NODE, 0};
    assert_ok(fcuGraphKernelNodeSetAttribute(add_fill(graph, word, 1), PAIRS(updatable)));
    ck_assert_uint_ne(updatable[3], 0);
}

TEST(memset_and_copy_nodes)
{
    shared_word *words = shared_memory(12);
    uint64_t context = test_context(), graph = test_graph(), memory = device_memory(4), fill, copy;
    assert_ok(fcuGraphAddMemsetNode(&fill, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), context));
    assert_ok(fcuGraphAddMemcpyNode(&copy, graph, AFTER(fill), OPTIONS(COPY_KEYS(words, memory)), context));
    assert_ok(fcuGraphMemsetNodeSetParams(fill, OPTIONS(MEMSET_KEYS(memory, 2))));
    assert_ok(fcuGraphMemcpyNodeSetParams(copy, OPTIONS(COPY_KEYS(words + 1, memory))));
    uint64_t value[] = {FCU_OPT_MEMSET_NODE_VALUE, 0}, target[] = {FCU_OPT_MEMCPY3D_DST_HOST, 0};
    assert_ok(fcuGraphMemsetNodeGetParams(fill, PAIRS(value)));
    assert_ok(fcuGraphMemcpyNodeGetParams(copy, PAIRS(target)));
    ck_assert(value[1] == 2 && target[1] == ADDRESS(words + 1));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphMemsetNodeGetParams(copy, PAIRS(value)), "fcuGraphNodeGetType");

    uint64_t exec = instantiate(graph);
    run_exec(exec);
    assert_ok(fcuGraphExecMemsetNodeSetParams(exec, fill, OPTIONS(MEMSET_KEYS(memory, 3)), context));
    assert_ok(fcuGraphExecMemcpyNodeSetParams(exec, copy, OPTIONS(COPY_KEYS(words + 2, memory)), context));
    run_exec(exec);
    ck_assert(words[0] == 0 && words[1] == 2 && words[2] == 3);
}

TEST(a_host_node)
{
    shared_word *words = shared_memory(12);
    uint64_t graph = test_graph(), node, stream = test_stream();
    uint64_t wanted[] = {FCU_OPT_HOST_NODE_FN, 0, FCU_OPT_HOST_NODE_USER_DATA, 0};
    assert_ok(fcuGraphAddHostNode(&node, graph, FIRST, OPTIONS(HOST_KEYS(words))));
    assert_ok(fcuGraphHostNodeSetParams(node, OPTIONS(HOST_KEYS(words + 1))));
    assert_ok(fcuGraphHostNodeGetParams(node, PAIRS(wanted)));
    ck_assert(wanted[1] == ADDRESS(count_callback) && wanted[3] == ADDRESS(words + 1));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    run_exec(exec);

    /* The launch outlasts all that flatcu has a handle of. */
    assert_ok(fcuGraphExecHostNodeSetParams(exec, node, OPTIONS(HOST_KEYS(words + 2))));
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(20 * MILLISECONDS)));
    assert_ok(fcuGraphLaunch(exec, stream));
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert(words[0] == 0 && words[1] == 2 && words[2] == 1);
}

static bool was_recorded(uint64_t event)
{
    float milliseconds;
    return fcuEventElapsedTime(&milliseconds, event, event) == FCU_SUCCESS;
}

TEST(an_event_record_node)
{
    uint64_t graph = test_graph(), events[] = {test_event(0), test_event(0), test_event(0)}, node, event;
    assert_ok(fcuGraphAddEventRecordNode(&node, graph, FIRST, events[0]));
    assert_ok(fcuGraphEventRecordNodeSetEvent(node, events[1]));
    assert_ok(fcuGraphEventRecordNodeGetEvent(node, &event));
    ck_assert_uint_eq(event, events[1]);
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    ck_assert(!was_recorded(events[0]) && was_recorded(events[1]) && !was_recorded(events[2]));
    assert_ok(fcuGraphExecEventRecordNodeSetEvent(exec, node, events[2]));
    run_exec(exec);
    ck_assert(was_recorded(events[2]));
}

TEST(an_event_wait_node)
{
    uint64_t graph = test_graph(), events[] = {test_event(0), test_event(0)}, node, event;
    uint64_t held = test_stream(), stream = test_stream();
    assert_ok(fcuGraphAddEventWaitNode(&node, graph, FIRST, events[1]));
    assert_ok(fcuGraphEventWaitNodeSetEvent(node, events[0]));
    assert_ok(fcuGraphEventWaitNodeGetEvent(node, &event));
    ck_assert_uint_eq(event, events[0]);
    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphExecEventWaitNodeSetEvent(exec, node, events[1]));
    shared_word *gate = hold_stream(held);
    assert_ok(fcuEventRecord(events[1], held));
    assert_ok(fcuGraphLaunch(exec, stream));
    ck_assert_int_eq(fcuStreamSynchronizeFor(stream, 20 * MILLISECONDS), FCU_ERROR_NOT_READY);
    *gate = 1;
    assert_ok(fcuStreamSynchronize(stream));
}

TEST(a_memory_operation_node)
{
    shared_word *words = shared_memory(8);
    uint64_t context = test_context(), graph = test_graph(), node;
    if (driver_version() < 11070) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuGraphAddBatchMemOpNode(context, &node, graph, FIRST, OPTIONS(WRITE_KEYS(words, 1))), "11.7");
        return;
    }
    assert_ok(fcuGraphAddBatchMemOpNode(context, &node, graph, FIRST, OPTIONS(WRITE_KEYS(words, 1))));
    assert_ok(fcuGraphBatchMemOpNodeSetParams(context, node, OPTIONS(WRITE_KEYS(words, 2), WRITE_KEYS(words + 1, 3))));
    uint64_t wanted[] = {
        FCU_OPT_STREAM_MEM_OP_COUNT, 0, FCU_OPT_STREAM_MEM_OP_ITEM, 0, FCU_OPT_STREAM_MEM_OP_WRITE_VALUE_VALUE, 0};
    assert_ok(fcuGraphBatchMemOpNodeGetParams(node, PAIRS(wanted)));
    ck_assert(wanted[1] == 2 && wanted[5] == 2);
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    ck_assert(words[0] == 2 && words[1] == 3);
    assert_ok(fcuGraphExecBatchMemOpNodeSetParams(exec, node, OPTIONS(WRITE_KEYS(words, 4), WRITE_KEYS(words + 1, 5))));
    run_exec(exec);
    ck_assert(words[0] == 4 && words[1] == 5);
}

static uint64_t graph_memory(int32_t attribute)
{
    uint64_t bytes;
    assert_ok(fcuDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

TEST(a_graph_allocates_and_frees)
{
    enum { BYTES = 1 << 20 };
    shared_word *word = shared_memory(4);
    uint64_t context = test_context(), graph = test_graph(), allocation, fill, copy, release, address;
    uint64_t keys[] = {FCU_OPT_MEM_ALLOC_NODE_DPTR,          0,
                       FCU_OPT_MEM_ALLOC_NODE_BYTESIZE,      BYTES,
                       FCU_OPT_MEM_POOL_PROPS_ALLOC_TYPE,    FCU_MEM_ALLOCATION_TYPE_PINNED,
                       FCU_OPT_MEM_POOL_PROPS_LOCATION_TYPE, FCU_MEM_LOCATION_TYPE_DEVICE};
    uint64_t wanted[] = {FCU_OPT_MEM_ALLOC_NODE_DPTR, 0, FCU_OPT_MEM_ALLOC_NODE_BYTESIZE, 0};
    assert_ok(fcuGraphAddMemAllocNode(&allocation, graph, FIRST, PAIRS(keys)));
    assert_ok(fcuGraphAddMemsetNode(&fill, graph, AFTER(allocation), OPTIONS(MEMSET_KEYS(keys[1], 8)), context));
    assert_ok(fcuGraphAddMemcpyNode(&copy, graph, AFTER(fill), OPTIONS(COPY_KEYS(word, keys[1])), context));
    assert_ok(fcuGraphAddMemFreeNode(&release, graph, AFTER(copy), keys[1]));
    assert_ok(fcuGraphMemAllocNodeGetParams(allocation, PAIRS(wanted)));
    assert_ok(fcuGraphMemFreeNodeGetParams(release, &address));
    ck_assert(wanted[1] == keys[1] && wanted[3] == BYTES && address == keys[1]);

    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphDestroyNode(fill), "still there");
    ck_assert_int_eq(type_of(fill), FCU_GRAPH_NODE_TYPE_MEMSET);
    for (int i = 0; i < 2; i++) {
        uint64_t exec = instantiate(graph);
        *word = 0;
        run_exec(exec);
        ck_assert_uint_eq(*word, 8);
        assert_ok(fcuGraphExecDestroy(exec));
    }
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuDeviceGraphMemTrim(0));
    ck_assert_uint_eq(graph_memory(FCU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0);
    ck_assert_uint_ge(graph_memory(FCU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH), BYTES);
    assert_ok(fcuDeviceSetGraphMemAttribute(0, FCU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, 0));
    ck_assert_uint_eq(graph_memory(FCU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH), 0);
}

/* The address comes back as the first value. */
TEST(a_graphs_allocation_cannot_be_freed_before_its_first_launch)
{
    uint64_t graph = test_graph(), freeing = test_graph(), stream = test_stream(), node;
    uint64_t keys[] = {ALLOCATION_KEYS};
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
    assert_ok(fcuGraphAddMemFreeNode(&node, freeing, FIRST, keys[1]));
    uint64_t allocates = instantiate(graph), frees = instantiate(freeing);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(frees, stream), "has been launched");
    run_exec(allocates);
    assert_fails(FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE, fcuGraphExecUpdate(frees, freeing, NO_OPTIONS), "Instantiate");
    freeing = test_graph();
    assert_ok(fcuGraphAddMemFreeNode(&node, freeing, FIRST, keys[1]));
    assert_ok(fcuGraphExecUpdate(frees, freeing, NO_OPTIONS));
    run_exec(frees);

    graph = test_graph();
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
    assert_ok(fcuGraphExecDestroy(instantiate(graph)));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFree(test_context(), keys[1]), "has been launched");
    assert_ok(fcuGraphDestroy(graph));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(keys[1], stream), "has been launched");
}

TEST(its_address_can_be_freed_once_another_librarys_pool_has_it, .alone = true)
{
    skip_unless_simulator();
    skip_unless_driver_before(12020);
    uint64_t stream = test_stream(), node;
    uint64_t keys[] = {ALLOCATION_KEYS};
    CUDA_MEM_ALLOC_NODE_PARAMS reused = {.bytesize = 256};
    assert_ok(DRIVER(cuMemAllocAsync, 11020)(&reused.dptr, 256, (CUstream)native_of(stream)));
    SIM(answer)("cuGraphAddMemAllocNode", "nodeParams", &reused, sizeof reused);
    assert_ok(fcuGraphAddMemAllocNode(&node, test_graph(), FIRST, PAIRS(keys)));
    ck_assert_uint_eq(keys[1], reused.dptr);
    assert_ok(fcuMemFreeAsync(reused.dptr, stream));
}

TEST(an_event_from_another_librarys_graph_can_be_waited_for)
{
    CUevent their_event;
    CUgraph their_graph;
    CUgraphNode their_node;
    uint64_t graph, node, count, event;
    assert_ok(fcuCtxPushCurrent(test_context()));
    assert_ok(DRIVER(cuEventCreate, 2000)(&their_event, 0));
    assert_ok(DRIVER(cuGraphCreate, 10000)(&their_graph, 0));
    assert_ok(DRIVER(cuGraphAddEventRecordNode, 11010)(&their_node, their_graph, NULL, 0, their_event));
    assert_ok(fcuCtxPopCurrent(NULL));

    assert_ok(fcuHandleImport(test_context(), &graph, FCU_HANDLE_GRAPH, ADDRESS(their_graph)));
    assert_ok(fcuGraphGetNodes(graph, &node, 1, &count));
    assert_ok(fcuGraphEventRecordNodeGetEvent(node, &event));
    assert_ok(fcuEventRecord(event, test_stream()));
    assert_ok(fcuEventSynchronizeFor(event, UINT64_MAX));
    assert_ok(fcuEventQuery(event));
    assert_ok(fcuHandleForget(event));
    assert_ok(fcuHandleForget(graph));
    assert_ok(DRIVER(cuGraphDestroy, 10000)(their_graph));
    assert_ok(DRIVER(cuEventDestroy, 4000)(their_event));
}

TEST(a_second_executable_graph_may_allocate_over_what_the_first_left)
{
    uint64_t graph = test_graph(), stream = test_stream(), node, exec, start;
    uint64_t keys[] = {ALLOCATION_KEYS};
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
    for (uint32_t round = 0; round < 200; round++) {
        uint32_t read = 0;
        assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, FCU_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
        assert_ok(fcuGraphUpload(exec, stream));
        assert_ok(fcuGraphLaunch(exec, stream));
        assert_ok(fcuGraphExecDestroy(exec));
        assert_ok(fcuPointerGetAttribute(&start, FCU_POINTER_ATTRIBUTE_RANGE_START_ADDR, keys[1]));
        assert_ok(fcuUpload(keys[1], &round, sizeof round, stream));
        assert_ok(fcuDownload(&read, keys[1], sizeof read, stream));
        ck_assert(start == keys[1] && read == round);
    }
    assert_ok(fcuMemFree(test_context(), keys[1]));
}

TEST(a_graph_that_allocates_has_no_memory_operation_on_a_pools_memory)
{
    skip_unless_driver(11070);
    uint64_t graph = test_graph(), stream = test_stream(), pooled, write, node, owner;
    uint64_t keys[] = {ALLOCATION_KEYS};
    shared_word *word = shared_memory(sizeof *word);
    assert_ok(fcuMemAllocAsync(&pooled, 4, stream));
    assert_ok(fcuGraphAddBatchMemOpNode(test_context(), &write, graph, FIRST, OPTIONS(WRITE_KEYS(pooled, 1))));
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, AFTER(write), PAIRS(keys)));
    uint64_t exec = instantiate(graph);
    for (int i = 0; i < 2; i++)
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(exec, stream), "a pool's memory", "fcuMemAlloc");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuPointerGetAttribute(&owner, FCU_POINTER_ATTRIBUTE_CONTEXT, keys[1]));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(keys[1], stream), "has been launched");
    assert_ok(fcuGraphExecDestroy(exec));

    assert_ok(fcuGraphBatchMemOpNodeSetParams(test_context(), write, OPTIONS(WRITE_KEYS(word, 2))));
    run_on(stream, instantiate(graph));
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuMemFreeAsync(keys[1], stream));
    assert_ok(fcuMemFreeAsync(pooled, stream));
}

/* 0 stands for the graph's own allocation. */
static void assert_refuses_operand(uint64_t address)
{
    uint64_t graph = test_graph(), write, node;
    uint64_t keys[] = {ALLOCATION_KEYS};
    assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
    assert_ok(fcuGraphAddBatchMemOpNode(test_context(), &write, graph, AFTER(node),
                                        OPTIONS(WRITE_KEYS(address ? address : keys[1], 1))));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphLaunch(instantiate(graph), test_stream()), "a graph's or managed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(keys[1], test_stream()), "has been launched");
}

TEST(a_graph_that_allocates_has_none_on_a_graphs_or_managed_memory)
{
    skip_unless_driver(11070);
    uint64_t other = test_graph(), node, managed;
    uint64_t keys[] = {ALLOCATION_KEYS};
    assert_ok(fcuGraphAddMemAllocNode(&node, other, FIRST, PAIRS(keys)));
    run_exec(instantiate(other));
    assert_ok(fcuMemAllocManaged(test_context(), &managed, 4, FCU_MEM_ATTACH_GLOBAL));
    assert_refuses_operand(0);
    assert_refuses_operand(keys[1]);
    assert_refuses_operand(managed);
    assert_ok(fcuMemFree(test_context(), keys[1]));
    assert_ok(fcuMemFree(test_context(), managed));
}

TEST(another_library_may_have_launched_a_graph_that_it_has)
{
    assert_ok(fcuCtxPushCurrent(test_context()));
    for (int is_theirs = 0; is_theirs < 2; is_theirs++) {
        uint64_t graph = test_graph(), node;
        uint64_t keys[] = {ALLOCATION_KEYS};
        CUgraph native = (CUgraph)(uintptr_t)native_of(graph);
        CUgraphExec exec;
        if (is_theirs) {
            assert_ok(DRIVER(cuGraphCreate, 10000)(&native, 0));
            assert_ok(fcuHandleImport(test_context(), &graph, FCU_HANDLE_GRAPH, ADDRESS(native)));
        }
        assert_ok(fcuGraphAddMemAllocNode(&node, graph, FIRST, PAIRS(keys)));
        assert_ok(DRIVER(cuGraphInstantiateWithFlags, 11040)(&exec, native, 0));
        assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemFreeAsync(keys[1], 0), "has been launched");
        assert_ok(DRIVER(cuGraphLaunch, 10000)(exec, NULL));
        assert_ok(fcuStreamSynchronize(0));
        assert_ok(fcuMemFree(test_context(), keys[1]));
        assert_ok(DRIVER(cuGraphExecDestroy, 10000)(exec));
        if (is_theirs) {
            assert_ok(fcuHandleForget(graph));
            assert_ok(DRIVER(cuGraphDestroy, 10000)(native));
        }
    }
    assert_ok(fcuCtxPopCurrent(NULL));
}

TEST(an_allocation_that_the_driver_is_too_old_for_names_the_version)
{
    skip_unless_driver_before(12020);
    uint64_t node;
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                 fcuGraphAddMemAllocNode(&node, test_graph(), FIRST,
                                         OPTIONS(FCU_OPT_MEM_ALLOC_NODE_BYTESIZE, 8, FCU_OPT_MEM_POOL_PROPS_ALLOC_TYPE,
                                                 FCU_MEM_ALLOCATION_TYPE_PINNED, FCU_OPT_MEM_POOL_PROPS_LOCATION_TYPE,
                                                 FCU_MEM_LOCATION_TYPE_HOST_NUMA)),
                 "12.2");
}

#define SEMAPHORE_KEYS(WAY, semaphore, value)                                                                          \
    FCU_OPT_EXT_SEM_##WAY##_NODE_EXT_SEM_ARRAY_ADDRESS, ADDRESS(&(semaphore)),                                         \
        FCU_OPT_EXT_SEM_##WAY##_NODE_EXT_SEM_ARRAY_SIZE, 1, FCU_OPT_EXTERNAL_SEMAPHORE_##WAY##_ITEM, 0,                \
        FCU_OPT_EXTERNAL_SEMAPHORE_##WAY##_FENCE_VALUE, value

static uint64_t import_semaphore(void)
{
    uint64_t semaphore;
    assert_ok(fcuImportExternalSemaphore(test_context(), &semaphore,
                                         OPTIONS(FCU_OPT_EXTERNAL_SEMAPHORE_HANDLE_DESC_TYPE,
                                                 FCU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
                                                 FCU_OPT_EXTERNAL_SEMAPHORE_HANDLE_DESC_FD, 0)));
    return semaphore;
}

/* A real semaphore needs another API. */
TEST(semaphore_nodes)
{
    skip_unless_simulator();
    uint64_t graph = test_graph(), first = import_semaphore(), second = import_semaphore(), signal, wait, found = 0;
    assert_ok(
        fcuGraphAddExternalSemaphoresSignalNode(&signal, graph, FIRST, OPTIONS(SEMAPHORE_KEYS(SIGNAL, second, 1))));
    assert_ok(fcuGraphAddExternalSemaphoresWaitNode(&wait, graph, FIRST, OPTIONS(SEMAPHORE_KEYS(WAIT, second, 1))));
    assert_ok(fcuGraphExternalSemaphoresSignalNodeSetParams(signal, OPTIONS(SEMAPHORE_KEYS(SIGNAL, first, 2))));
    assert_ok(fcuGraphExternalSemaphoresWaitNodeSetParams(wait, OPTIONS(SEMAPHORE_KEYS(WAIT, first, 3))));
    uint64_t signals[] = {SEMAPHORE_KEYS(SIGNAL, found, 0)}, waits[] = {SEMAPHORE_KEYS(WAIT, found, 0)};
    assert_ok(fcuGraphExternalSemaphoresSignalNodeGetParams(signal, PAIRS(signals)));
    assert_ok(fcuGraphExternalSemaphoresWaitNodeGetParams(wait, PAIRS(waits)));
    ck_assert(found == first && signals[7] == 2 && waits[7] == 3);

    uint64_t exec = instantiate(graph);
    assert_ok(
        fcuGraphExecExternalSemaphoresSignalNodeSetParams(exec, signal, OPTIONS(SEMAPHORE_KEYS(SIGNAL, second, 4))));
    assert_ok(fcuDestroyExternalSemaphore(first));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), "an external semaphore", "destroyed");
    assert_ok(fcuGraphExecExternalSemaphoresWaitNodeSetParams(exec, wait, OPTIONS(SEMAPHORE_KEYS(WAIT, second, 4))));
    run_exec(exec);
    assert_ok(fcuDestroyExternalSemaphore(second));
}

#define TYPE(name) FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_##name

TEST(one_function_serves_every_type)
{
    skip_unless_driver(12020);
    shared_word *words = shared_memory(12);
    uint64_t context = test_context(), graph = test_graph(), memory = device_memory(4), fill, copy, node;
    assert_ok(fcuGraphAddNode(context, &fill, graph, NULL, NULL, 0, OPTIONS(TYPE(MEMSET), MEMSET_KEYS(memory, 1))));
    assert_ok(fcuGraphAddNode(context, &copy, graph, &fill, NULL, 1, OPTIONS(TYPE(MEMCPY), COPY_KEYS(words, memory))));
    assert_ok(fcuGraphAddNode(context, &node, graph, NULL, NULL, 0, OPTIONS(TYPE(HOST), HOST_KEYS(words + 1))));
    assert_ok(fcuGraphAddNode(context, &node, graph, NULL, NULL, 0,
                              OPTIONS(TYPE(KERNEL), FILL_KEYS(test_kernel("fill"), words + 2, 9))));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphAddNode(context, &node, graph, NULL, NULL, 0, OPTIONS(TYPE(EMPTY), HOST_KEYS(words))),
                 "FCU_OPT_HOST_NODE_FN");
    assert_ok(fcuGraphNodeSetParams(context, fill, OPTIONS(TYPE(MEMSET), MEMSET_KEYS(memory, 2))));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    ck_assert(words[0] == 2 && words[1] == 1 && words[2] == 9);
    assert_ok(fcuGraphExecNodeSetParams(exec, fill, OPTIONS(TYPE(MEMSET), MEMSET_KEYS(memory, 3))));
    run_exec(exec);
    ck_assert_uint_eq(words[0], 3);
}

/* The first node of another library's clone of the graph, of which flatcu is told nothing else. */
static uint64_t import_alone(CUgraph *clone, uint64_t graph)
{
    CUgraphNode native = NULL;
    uint64_t original, count, node;
    assert_ok(fcuGraphGetRootNodes(graph, &original, 1, &count));
    assert_ok(DRIVER(cuGraphClone, 10000)(clone, (CUgraph)native_of(graph)));
    assert_ok(DRIVER(cuGraphNodeFindInClone, 10000)(&native, (CUgraphNode)native_of(original), *clone));
    assert_ok(fcuHandleImport(0, &node, FCU_HANDLE_GRAPH_NODE, ADDRESS(native)));
    return node;
}

TEST(nodes_that_were_imported_alone_can_be_read_and_changed)
{
    enum { KERNEL, MEMSET, COPY, RECORD, CHILD, TYPES };
    shared_word *words = shared_memory(16);
    uint64_t context = test_context(), memory = device_memory(4), graphs[TYPES], nodes[TYPES], found, count;
    uint64_t event = test_event(0), other_event = test_event(0), inner = test_graph();
    CUgraph clones[TYPES];
    CUcontext popped;
    for (int i = 0; i < TYPES; i++)
        graphs[i] = test_graph();
    add_fill(inner, words + 3, 3);
    nodes[KERNEL] = add_fill(graphs[KERNEL], words, 1);
    assert_ok(fcuGraphAddMemsetNode(&nodes[MEMSET], graphs[MEMSET], FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), context));
    assert_ok(fcuGraphAddMemcpyNode(&nodes[COPY], graphs[COPY], FIRST, OPTIONS(COPY_KEYS(words, memory)), context));
    assert_ok(fcuGraphAddEventRecordNode(&nodes[RECORD], graphs[RECORD], FIRST, event));
    assert_ok(fcuGraphAddChildGraphNode(&nodes[CHILD], graphs[CHILD], FIRST, inner));
    assert_ok(DRIVER(cuCtxPushCurrent, 4000)((CUcontext)native_of(context)));
    for (int i = 0; i < TYPES; i++) {
        add_empty(graphs[i], AFTER(nodes[i]));
        nodes[i] = import_alone(&clones[i], graphs[i]);
        assert_ok(fcuGraphNodeGetDependentNodes(nodes[i], &found, NULL, 1, &count));
        ck_assert_int_eq(type_of(found), FCU_GRAPH_NODE_TYPE_EMPTY);
        assert_ok(fcuHandleForget(found));
    }

    assert_ok(
        fcuGraphKernelNodeSetParams(context, nodes[KERNEL], OPTIONS(FILL_KEYS(test_kernel("fill"), words + 1, 7))));
    assert_ok(fcuGraphMemsetNodeSetParams(nodes[MEMSET], OPTIONS(MEMSET_KEYS(memory, 8))));
    assert_ok(fcuGraphMemcpyNodeSetParams(nodes[COPY], OPTIONS(COPY_KEYS(words + 2, memory))));
    assert_ok(fcuGraphEventRecordNodeSetEvent(nodes[RECORD], other_event));
    assert_ok(fcuGraphChildGraphNodeGetGraph(nodes[CHILD], &found));
    ck_assert_uint_eq(count_nodes(found), 1);
    for (int i = 0; i < TYPES; i++) {
        assert_ok(fcuHandleForget(nodes[i]));
        assert_ok(fcuHandleImport(0, &found, FCU_HANDLE_GRAPH, ADDRESS(clones[i])));
        run_exec(instantiate(found));
        assert_ok(fcuHandleForget(found));
        assert_ok(DRIVER(cuGraphDestroy, 10000)(clones[i]));
    }
    assert_ok(DRIVER(cuCtxPopCurrent, 4000)(&popped));
    ck_assert(words[0] == 0 && words[1] == 7 && words[2] == 8 && words[3] == 3);
    ck_assert(was_recorded(other_event) && !was_recorded(event));
}

TEST(the_neighbour_of_an_imported_node_joins_its_graph_once_that_is_known)
{
    uint64_t graph = test_graph(), imported, neighbour, nodes[2], count;
    CUgraph native = (CUgraph)native_of(graph);
    CUgraphNode first = NULL, second = NULL;
    assert_ok(DRIVER(cuGraphAddEmptyNode, 10000)(&first, native, NULL, 0));
    assert_ok(DRIVER(cuGraphAddEmptyNode, 10000)(&second, native, &first, 1));
    assert_ok(fcuHandleImport(0, &imported, FCU_HANDLE_GRAPH_NODE, ADDRESS(first)));
    assert_ok(fcuGraphNodeGetDependentNodes(imported, &neighbour, NULL, 1, &count));
    assert_ok(fcuHandleForget(imported));
    assert_ok(fcuGraphGetNodes(graph, nodes, 2, &count));
    ck_assert(nodes[0] == neighbour || nodes[1] == neighbour);
    assert_ok(fcuGraphDestroyNode(neighbour));
    ck_assert_uint_eq(count_nodes(graph), 1);
}
