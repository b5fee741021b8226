/* Executable graphs, and what happens when something that a graph uses is destroyed first. */
#include "graph_tools.h"

#include <cudaTypedefs.h>
#include <inttypes.h>

static uint64_t stack_limit(void)
{
    uint64_t bytes;
    assert_ok(fcuCtxGetLimit(test_context(), &bytes, FCU_LIMIT_STACK_SIZE));
    return bytes;
}

TEST(a_launch_brings_back_the_stack_limit_that_its_graph_was_made_with, .alone = true)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), execs[3];
    const uint64_t limits[] = {2048, 1024, 256};
    add_fill(graph, word, 1);
    for (size_t i = 0; i < LENGTH(limits); i++) {
        assert_ok(fcuCtxSetLimit(test_context(), FCU_LIMIT_STACK_SIZE, limits[i]));
        execs[i] = instantiate(graph);
    }
    for (int round = 0; round < 2; round++) {
        assert_ok(fcuCtxSetLimit(test_context(), FCU_LIMIT_STACK_SIZE, 256));
        for (size_t i = LENGTH(limits); i-- > 0;) {
            *word = 0;
            run_exec(execs[i]);
            ck_assert_uint_eq(*word, 1);
            ck_assert(stack_limit() == limits[i]);
        }
    }
    /* A limit that was higher for a while is not brought back. */
    for (uint64_t limit = 8192; limit >= 2048; limit /= 4) {
        assert_ok(fcuCtxSetLimit(test_context(), FCU_LIMIT_STACK_SIZE, limit));
        run_exec(execs[0]);
        ck_assert_uint_eq(stack_limit(), limit);
    }
}

TEST(a_node_that_is_changed_under_a_higher_stack_limit_keeps_that, .alone = true)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), node = add_fill(graph, word, 1), exec = instantiate(graph), captured;
    uint64_t fill = test_kernel("fill"), stream = test_stream();
    assert_ok(fcuCtxSetLimit(test_context(), FCU_LIMIT_STACK_SIZE, 4096));
    /* Asking for the limit does no harm to a capture. */
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuGraphExecKernelNodeSetParams(exec, node, OPTIONS(FILL_KEYS(fill, word, 2))));
    assert_ok(fcuStreamEndCapture(stream, &captured));
    assert_ok(fcuGraphDestroy(captured));
    assert_ok(fcuCtxSetLimit(test_context(), FCU_LIMIT_STACK_SIZE, 1024));
    run_exec(exec);
    ck_assert(*word == 2 && stack_limit() == 4096);
}

TEST(an_update_takes_parameters_or_names_the_node)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), same = test_graph(), other = test_graph(), host;
    uint64_t result[] = {FCU_OPT_GRAPH_EXEC_UPDATE_RESULT, 9, FCU_OPT_GRAPH_EXEC_UPDATE_ERROR_NODE, 9};
    add_fill(graph, word, 1);
    add_fill(same, word, 2);
    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphExecUpdate(exec, same, PAIRS(result)));
    ck_assert(result[1] == FCU_GRAPH_EXEC_UPDATE_SUCCESS && result[3] == 0);
    assert_ok(fcuGraphAddHostNode(&host, other, FIRST, OPTIONS(HOST_KEYS(word))));
    assert_fails(FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE, fcuGraphExecUpdate(exec, other, PAIRS(result)), "another type");
    ck_assert(result[1] == FCU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED && result[3] == host);
    assert_ok(fcuGraphUpload(exec, 0));
    run_exec(exec);
    ck_assert_uint_eq(*word, 2);
}

TEST(instantiation_has_flags_and_gives_reasons)
{
    skip_unless_driver(12000);
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), a = add_fill(graph, word, 1), b = add_empty(graph, AFTER(a)), exec, flags;
    uint64_t keys[] = {FCU_OPT_GRAPH_INSTANTIATE_RESULT_OUT,
                       9,
                       FCU_OPT_GRAPH_INSTANTIATE_UPLOAD_STREAM,
                       test_stream(),
                       FCU_OPT_GRAPH_INSTANTIATE_FLAGS,
                       FCU_GRAPH_INSTANTIATE_FLAG_UPLOAD | FCU_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH};
    assert_ok(fcuGraphInstantiateWithParams(test_context(), &exec, graph, PAIRS(keys)));
    assert_ok(fcuGraphExecGetFlags(exec, &flags));
    ck_assert(keys[1] == FCU_GRAPH_INSTANTIATE_SUCCESS && flags == FCU_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphAddDependencies(graph, &b, &a, NULL, 1));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiateWithParams(test_context(), &exec, graph, PAIRS(keys)));
    ck_assert(keys[1] == FCU_GRAPH_INSTANTIATE_INVALID_STRUCTURE && exec == 0);
}

TEST(a_graph_for_the_device_may_have_no_cycle)
{
    skip_unless_driver(12000);
    uint64_t graph = test_graph(), first, second = add_fill(graph, shared_memory(4), 1), exec;
    assert_ok(fcuGraphAddMemsetNode(&first, graph, FIRST, OPTIONS(MEMSET_KEYS(device_memory(4), 1)), test_context()));
    assert_ok(fcuGraphAddDependencies(graph, (uint64_t[]){first, second}, (uint64_t[]){second, first}, NULL, 2));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphInstantiate(test_context(), &exec, graph, FCU_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH), "cycle");
}

TEST(forgetting_a_function_or_a_child_hides_no_unload)
{
    shared_word *word = shared_memory(4);
    uint64_t context = test_context(), module = own_module(context), graph = test_graph(), outer = test_graph();
    uint64_t fill = function_of(module, "fill"), node, child, inner, clone, refused;
    uint64_t asked[] = {FCU_OPT_KERNEL_NODE_FUNC, 0};
    assert_ok(fcuGraphAddKernelNode(context, &node, graph, FIRST, OPTIONS(FILL_KEYS(fill, word, 1))));
    assert_ok(fcuGraphAddChildGraphNode(&child, outer, FIRST, graph));
    assert_ok(fcuGraphChildGraphNodeGetGraph(child, &inner));
    assert_ok(fcuHandleForget(fill));
    assert_ok(fcuHandleForget(inner));
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphKernelNodeGetParams(node, PAIRS(asked)));
    assert_ok(fcuModuleUnload(module));
    assert_stale(asked[1]);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(context, &refused, clone, 0), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(context, &refused, outer, 0), "a module");
    assert_ok(fcuGraphDestroy(clone));
}

TEST(a_function_is_not_taken_for_another_librarys_that_had_its_address)
{
    static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry k()\n{\nret;\n}\n";
    uint64_t context = test_context(), graph = test_graph(), imported, node, module;
    uint64_t asked[] = {FCU_OPT_KERNEL_NODE_FUNC, 0};
    CUmodule theirs;
    CUfunction function;
    assert_ok(fcuCtxPushCurrent(context));
    ck_assert_int_eq(DRIVER(cuModuleLoadData, 2000)(&theirs, ptx), 0);
    ck_assert_int_eq(DRIVER(cuModuleGetFunction, 2000)(&function, theirs, "k"), 0);
    assert_ok(fcuHandleImport(context, &imported, FCU_HANDLE_FUNCTION, ADDRESS(function)));
    assert_ok(fcuGraphAddKernelNode(context, &node, graph, FIRST, OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, imported)));
    assert_ok(fcuHandleForget(imported));
    assert_ok(fcuGraphKernelNodeGetParams(node, PAIRS(asked)));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert_int_eq(DRIVER(cuModuleUnload, 2000)(theirs), 0);
    assert_ok(fcuCtxPopCurrent(NULL));

    assert_ok(fcuModuleLoadData(context, &module, ptx, sizeof ptx));
    uint64_t ours = function_of(module, "k");
    assert_ok(fcuModuleUnload(module));
    assert_stale(ours);
    (void)fcuHandleForget(asked[1]);
}

TEST(an_unloaded_module_is_an_error_until_the_node_is_changed)
{
    shared_word *word = shared_memory(4);
    uint64_t context = test_context(), module = own_module(context), graph = test_graph(), outer = test_graph();
    uint64_t node, clone, child, refused;
    assert_ok(
        fcuGraphAddKernelNode(context, &node, graph, FIRST, OPTIONS(FILL_KEYS(function_of(module, "fill"), word, 1))));
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphAddChildGraphNode(&child, outer, FIRST, graph));
    uint64_t exec = instantiate(graph), updated = instantiate(graph), nested = instantiate(outer);
    assert_ok(fcuModuleUnload(module));

    const char *name = format_text("node 0x%llx", (unsigned long long)node);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), name, "a module", "destroyed");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphUpload(nested, 0), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(context, &refused, clone, 0), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphClone(&refused, outer), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphExecUpdate(exec, graph, NO_OPTIONS), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphAddChildGraphNode(&refused, outer, FIRST, graph), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphDebugDotPrint(graph, scratch_path("dot"), 0), "a module");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphKernelNodeGetParams(node, NO_OPTIONS), "a module");
    assert_ok(fcuGraphDestroy(clone));

    assert_ok(fcuGraphExecKernelNodeSetParams(exec, node, OPTIONS(FILL_KEYS(test_kernel("fill"), word, 2))));
    run_exec(exec);
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuGraphKernelNodeSetParams(context, node, OPTIONS(FILL_KEYS(test_kernel("fill"), word, 3))));
    assert_ok(fcuGraphExecUpdate(updated, graph, NO_OPTIONS));
    assert_ok(fcuGraphExecChildGraphNodeSetParams(nested, child, graph));
    run_exec(updated);
    run_exec(nested);
    ck_assert_uint_eq(*word, 3);
}

TEST(a_destroyed_event_and_freed_memory_are_errors)
{
    uint64_t context = test_context(), graph = test_graph(), event, memory, node, refused;
    assert_ok(fcuEventCreate(context, &event, 0));
    assert_ok(fcuGraphAddEventRecordNode(&node, graph, FIRST, event));
    uint64_t exec = instantiate(graph);
    assert_ok(fcuEventDestroy(event));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(exec, 0), "an event", "destroyed");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(context, &refused, graph, 0), "an event");
    assert_ok(fcuGraphDestroyNode(node));

    assert_ok(fcuMemAlloc(context, &memory, 4));
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(memory, 1)), context));
    assert_ok(fcuMemFree(context, memory));
    memory = device_memory(4);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiate(context, &refused, graph, 0), "has been freed");
    assert_ok(fcuGraphMemsetNodeSetParams(node, OPTIONS(MEMSET_KEYS(memory, 1))));
    run_exec(instantiate(graph));
}

TEST(what_an_update_brought_in_is_needed_until_the_next)
{
    uint64_t graph = test_graph(), first, second, node;
    assert_ok(fcuEventCreate(test_context(), &first, 0));
    assert_ok(fcuEventCreate(test_context(), &second, 0));
    assert_ok(fcuGraphAddEventRecordNode(&node, graph, FIRST, first));
    uint64_t updated = instantiate(graph), plain = instantiate(graph);
    assert_ok(fcuGraphExecUpdate(updated, graph, NO_OPTIONS));
    assert_ok(fcuGraphExecEventRecordNodeSetEvent(updated, node, second));
    assert_ok(fcuGraphExecEventRecordNodeSetEvent(plain, node, second));
    assert_ok(fcuGraphEventRecordNodeSetEvent(node, second));
    assert_ok(fcuEventDestroy(first));
    run_exec(plain);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(updated, 0), "latest update", "an event");
    assert_ok(fcuGraphExecUpdate(updated, graph, NO_OPTIONS));
    run_exec(updated);
    assert_ok(fcuEventDestroy(second));
}

TEST(an_executable_graph_ends_with_its_context)
{
    uint64_t context = new_context(0), graph = test_graph(), node, own, refused;
    uint64_t function = function_of(own_module(context), "empty");
    assert_ok(fcuGraphAddKernelNode(context, &node, graph, FIRST, OPTIONS(FCU_OPT_KERNEL_NODE_FUNC, function)));
    assert_ok(fcuGraphInstantiate(context, &own, graph, 0));
    uint64_t foreign = instantiate(graph);
    assert_ok(fcuCtxDestroy(context));
    assert_stale(own);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphLaunch(foreign, 0), "destroyed");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &refused, graph, 0), "destroyed");
    assert_ok(fcuGraphExecDestroy(foreign));
    assert_ok(fcuGraphDestroy(graph));
}

TEST(an_updated_child_keeps_its_host_function)
{
    shared_word *words = shared_memory(8);
    uint64_t graph = test_graph(), inner = test_graph(), other = test_graph(), child, node;
    assert_ok(fcuGraphAddHostNode(&node, inner, FIRST, OPTIONS(HOST_KEYS(words))));
    assert_ok(fcuGraphAddHostNode(&node, other, FIRST, OPTIONS(HOST_KEYS(words + 1))));
    assert_ok(fcuGraphAddChildGraphNode(&child, graph, FIRST, inner));
    assert_ok(fcuGraphDestroy(inner));
    uint64_t exec = instantiate(graph);
    run_exec(exec);
    assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, child, other));
    assert_ok(fcuGraphDestroy(other));
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), test_stream(), ARGS(20 * MILLISECONDS)));
    assert_ok(fcuCtxSynchronize(test_context()));
    run_exec(exec);
    ck_assert(words[0] == 1 && words[1] == 1);
}

TEST(a_cycle_inside_a_child_is_refused)
{
    uint64_t inner = test_graph(), parent = test_graph(), node, exec, a = add_empty(inner, FIRST);
    uint64_t b = add_empty(inner, AFTER(a)), c = add_empty(inner, AFTER(a)), d = add_empty(inner, AFTER(b, c));
    assert_ok(fcuGraphAddChildGraphNode(&node, parent, FIRST, inner));
    run_exec(instantiate(parent));
    assert_ok(fcuGraphAddDependencies(inner, &d, &c, NULL, 1));
    assert_ok(fcuGraphAddChildGraphNode(&node, parent, FIRST, inner));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiate(test_context(), &exec, parent, 0), "cycle",
                 format_text("0x%" PRIx64, node));
    uint64_t reason[] = {FCU_OPT_GRAPH_INSTANTIATE_RESULT_OUT, 0};
    if (driver_version() < 12000)
        return;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphInstantiateWithParams(test_context(), &exec, parent, PAIRS(reason)));
    ck_assert_uint_eq(reason[1], FCU_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
}

TEST(a_part_of_a_cluster_size_is_refused, .once = true)
{
    int32_t has_clusters = 0;
    assert_ok(fcuDeviceGetAttribute(&has_clusters, FCU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0));
    if (!has_clusters)
        skip("needs clusters");
    shared_word *word = shared_memory(sizeof *word);
    uint64_t module = own_module(test_context()), fill = function_of(module, "fill"), graph = test_graph(), node, exec;
    assert_ok(fcuGraphAddKernelNode(test_context(), &node, graph, FIRST, OPTIONS(FILL_KEYS(fill, word, 7))));
    uint64_t outer = test_graph(), child;
    assert_ok(fcuGraphAddChildGraphNode(&child, outer, FIRST, graph));
    uint64_t earlier = instantiate(graph), nested = instantiate(outer);
    assert_ok(fcuGraphNodeSetEnabled(earlier, node, 0));
    assert_ok(fcuFuncSetAttribute(fill, FCU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 1));
    assert_fails(FCU_ERROR_INVALID_CLUSTER_SIZE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "1 by 0 by 0");
    assert_fails(FCU_ERROR_INVALID_CLUSTER_SIZE, fcuGraphNodeSetEnabled(earlier, node, 1), "1 by 0 by 0");
    assert_fails(FCU_ERROR_INVALID_CLUSTER_SIZE, fcuGraphExecChildGraphNodeSetParams(nested, child, graph), "1 by 0");
    assert_ok(fcuFuncSetAttribute(fill, FCU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1));
    assert_ok(fcuFuncSetAttribute(fill, FCU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1));
    run_exec(instantiate(graph));
    ck_assert_uint_eq(*word, 7);
    assert_ok(fcuModuleUnload(module));
}
