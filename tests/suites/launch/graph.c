/* The shape of graphs, and who owns their parts. */
#include "graph_tools.h"
#include "sim/sim.h"

#include <cudaTypedefs.h>

#define PROGRAMMATIC_EDGE (FCU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC | FCU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC << 16)

TEST(edges_are_added_listed_and_removed)
{
    uint64_t graph = test_graph(), a = add_empty(graph, FIRST), b = add_empty(graph, AFTER(a));
    uint64_t c = add_empty(graph, FIRST), from[3] = {0}, to[3] = {0}, edges[3] = {9, 9, 9}, count;
    assert_ok(fcuGraphAddDependencies(graph, &c, &b, NULL, 1));
    assert_ok(fcuGraphGetEdges(graph, from, to, edges, 3, &count));
    ck_assert(count == 2 && from[0] + from[1] == a + c && to[0] == b && to[1] == b && !edges[0] && edges[2] == 9);
    assert_ok(fcuGraphGetRootNodes(graph, from, 3, &count));
    ck_assert(count == 2 && from[0] + from[1] == a + c);
    assert_ok(fcuGraphNodeGetDependentNodes(a, to, NULL, 3, &count));
    ck_assert(count == 1 && to[0] == b);
    to[1] = 9;
    assert_ok(fcuGraphGetNodes(graph, to, 1, &count));
    ck_assert(count == 3 && to[1] == 9);

    assert_ok(fcuGraphRemoveDependencies(graph, &a, &b, NULL, 1));
    assert_ok(fcuGraphNodeGetDependencies(b, from, edges, 3, &count));
    ck_assert(count == 1 && from[0] == c);
    assert_ok(fcuGraphDebugDotPrint(graph, scratch_path("graph.dot"), 0));
    assert_contains(read_file(scratch_path("graph.dot"), NULL), "digraph", "->");

    assert_ok(fcuGraphDestroyNode(c));
    assert_stale(c);
    ck_assert_uint_eq(count_nodes(graph), 2);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphAddEmptyNode(&count, graph, AFTER(a, c)), "dependencies[1]",
                 "stale");
    assert_ok(fcuGraphDestroy(graph));
    assert_stale(a);
}

TEST(edge_data_is_kept_or_refused)
{
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), a = add_fill(graph, word, 1), b = add_fill(graph, word, 2);
    uint64_t edge = 1 << 24, node, count;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddDependencies(graph, &a, &b, &edge, 1), "edges[0]", "from_port");
    edge = PROGRAMMATIC_EDGE;
    if (driver_version() < 12030) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuGraphAddDependencies(graph, &a, &b, &edge, 1), "12.3");
        return;
    }
    assert_ok(fcuGraphAddDependencies(graph, &a, &b, &edge, 1));
    edge = 0;
    assert_ok(fcuGraphNodeGetDependencies(b, &node, &edge, 1, &count));
    ck_assert(node == a && edge == PROGRAMMATIC_EDGE);
    assert_fails(FCU_ERROR_LOSSY_QUERY, fcuGraphNodeGetDependencies(b, &node, NULL, 1, &count), "edges is NULL");
    assert_ok(fcuGraphRemoveDependencies(graph, &a, &b, &edge, 1));
    assert_ok(fcuGraphGetEdges(graph, NULL, NULL, NULL, 0, &count));
    ck_assert_uint_eq(count, 0);
}

TEST(a_clone_outlives_its_graph)
{
    shared_word *words = shared_memory(8);
    uint64_t graph = test_graph(), node = add_fill(graph, words, 7), clone, copy, host;
    assert_ok(fcuGraphAddHostNode(&host, graph, FIRST, OPTIONS(HOST_KEYS(words + 1))));
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphNodeFindInClone(&copy, node, clone));
    assert_ok(fcuGraphDestroy(graph));
    ck_assert_int_eq(type_of(copy), FCU_GRAPH_NODE_TYPE_KERNEL);
    uint64_t exec = instantiate(clone);
    assert_ok(fcuGraphDestroy(clone));
    run_exec(exec);
    ck_assert(words[0] == 7 && words[1] == 1);
}

TEST(a_child_graph_belongs_to_its_node)
{
    shared_word *words = shared_memory(8);
    uint64_t graph = test_graph(), inner = test_graph(), node, child, again, grandchild, count;
    add_fill(inner, words, 5);
    assert_ok(fcuGraphAddChildGraphNode(&node, graph, FIRST, inner));
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &again));
    ck_assert(child == again && child != inner);
    assert_ok(fcuGraphGetNodes(child, &grandchild, 1, &count));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphDestroy(child), "borrowed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddChildGraphNode(&again, graph, FIRST, graph), "hold itself");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddChildGraphNode(&again, child, FIRST, graph), "hold itself");

    uint64_t exec = instantiate(graph), other = test_graph();
    run_exec(exec);
    add_fill(other, words + 1, 6);
    assert_ok(fcuGraphExecChildGraphNodeSetParams(exec, node, other));
    run_exec(exec);
    ck_assert(words[0] == 5 && words[1] == 6);

    if (driver_version() >= 12020) {
        assert_ok(fcuGraphNodeSetParams(
            test_context(), node,
            OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_GRAPH, FCU_OPT_CHILD_GRAPH_NODE_GRAPH, other)));
        assert_stale(child);
        assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
        ck_assert_uint_eq(count_nodes(child), 1);
    }
    assert_ok(fcuGraphDestroyNode(node));
    assert_stale(child);
    assert_stale(grandchild);
}

TEST(a_moved_graph_keeps_its_handles)
{
    uint64_t graph = test_graph(), inner = test_graph(), leaf = add_empty(inner, FIRST), node, child;
    uint64_t move[] = {FCU_OPT_GRAPH_NODE_TYPE,
                       FCU_GRAPH_NODE_TYPE_GRAPH,
                       FCU_OPT_CHILD_GRAPH_NODE_GRAPH,
                       inner,
                       FCU_OPT_CHILD_GRAPH_NODE_OWNERSHIP,
                       FCU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
    if (driver_version() < 12090) {
        assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                     fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0, PAIRS(move)), "needs a driver");
        return;
    }
    assert_ok(fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0, PAIRS(move)));
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
    ck_assert(child == inner && type_of(leaf) == FCU_GRAPH_NODE_TYPE_EMPTY);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphDestroy(inner), "borrowed");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddNode(test_context(), &node, graph, NULL, NULL, 0, PAIRS(move)),
                 "not the caller's to move");
    assert_ok(fcuGraphDestroy(graph));
    assert_stale(leaf);
}

TEST(a_long_chain_is_built_and_listed, .once = true)
{
    uint64_t length = rounds_of(100000);
    uint64_t graph = test_graph(), last = add_empty(graph, FIRST), count, clone;
    for (uint64_t i = 1; i < length; i++)
        last = add_empty(graph, AFTER(last));
    uint64_t *nodes = host_memory(length * sizeof *nodes);
    assert_ok(fcuGraphGetNodes(graph, nodes, length, &count));
    ck_assert(count == length && nodes[length - 1] == last);
    assert_ok(fcuGraphClone(&clone, graph));
    ck_assert_uint_eq(count_nodes(clone), length);
    assert_ok(fcuGraphDestroy(clone));
}

static void wait_until_counted(const shared_word *word)
{
    uint64_t stream = test_stream();
    for (int i = 0; !*word && i < 5000; i++) {
        assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(MILLISECONDS)));
        assert_ok(fcuStreamSynchronize(stream));
    }
}

TEST(a_user_object_lasts_while_anything_holds_it)
{
    shared_word *ended = shared_memory(4);
    uint64_t graph = test_graph(), object;
    add_empty(graph, FIRST);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuUserObjectCreate(&object, ended, count_callback, 1, 0),
                 "NO_DESTRUCTOR_SYNC");
    assert_ok(fcuUserObjectCreate(&object, ended, count_callback, 1, FCU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    assert_ok(fcuUserObjectRetain(object, 2));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuUserObjectRelease(object, 4), "holds 3");
    assert_ok(fcuGraphRetainUserObject(graph, object, 2, 0));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphReleaseUserObject(graph, object, 3), "was given 2");
    assert_ok(fcuGraphReleaseUserObject(graph, object, 2));
    assert_ok(fcuUserObjectRelease(object, 2));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphRetainUserObject(graph, object, 2, FCU_GRAPH_USER_OBJECT_MOVE),
                 "holds 1");
    assert_ok(fcuGraphRetainUserObject(graph, object, 1, FCU_GRAPH_USER_OBJECT_MOVE));
    assert_stale(object);

    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphDestroy(graph));
    run_exec(exec);
    ck_assert_uint_eq(*ended, 0);
    assert_ok(fcuGraphExecDestroy(exec));
    wait_until_counted(ended);
    ck_assert_uint_eq(*ended, 1);
}

TEST(a_device_updatable_node_is_never_copied)
{
    skip_unless_driver(12040);
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), parent = test_graph(), node, child, clone;
    uint64_t updatable[] = {FCU_OPT_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE_DEVICE_UPDATABLE, 1};
    uint64_t fill = add_fill(graph, word, 1);
    assert_ok(fcuGraphAddChildGraphNode(&node, parent, FIRST, graph));
    assert_ok(fcuGraphKernelNodeSetAttribute(fill, PAIRS(updatable)));
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphAddChildGraphNode(&clone, parent, FIRST, graph), "device-updatable");
    assert_ok(fcuGraphChildGraphNodeGetGraph(node, &child));
    assert_ok(fcuGraphKernelNodeSetAttribute(add_fill(child, word, 1), PAIRS(updatable)));
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphClone(&clone, parent), "device-updatable");
    run_exec(instantiate(parent));
    ck_assert_uint_eq(*word, 1);
}

TEST(a_clones_memset_does_not_use_the_context_of_another_node)
{
    uint64_t context = new_context(0), graph = test_graph(), address = device_memory(4), event, node, clone;
    assert_ok(fcuEventCreate(context, &event, 0));
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(address, 1)), test_context()));
    assert_ok(fcuGraphAddEventRecordNode(&node, graph, FIRST, event));
    assert_ok(fcuGraphClone(&clone, graph));
    assert_ok(fcuGraphNodeFindInClone(&node, node, clone));
    assert_ok(fcuGraphEventRecordNodeSetEvent(node, test_event(0)));
    assert_ok(fcuCtxDestroy(context));
    run_exec(instantiate(clone));
    assert_ok(fcuGraphDestroy(clone));
}

TEST(an_unknown_ownership_leaves_the_child_with_the_caller)
{
    skip_unless_driver(12090);
    uint64_t parent = test_graph(), child = test_graph(), node;
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphAddNode(test_context(), &node, parent, NULL, NULL, 0,
                                 OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_GRAPH,
                                         FCU_OPT_CHILD_GRAPH_NODE_GRAPH, child, FCU_OPT_CHILD_GRAPH_NODE_OWNERSHIP, 2)),
                 "FCU_OPT_CHILD_GRAPH_NODE_OWNERSHIP is 2");
    ck_assert_uint_eq(count_nodes(parent), 0);
    assert_ok(fcuGraphDestroy(parent));
    assert_ok(fcuGraphDestroy(child));
}

TEST(a_graph_with_an_edge_from_a_kernels_start_can_be_uploaded)
{
    skip_unless_driver(12030);
    shared_word *words = shared_memory(2 * sizeof *words);
    uint64_t edge = FCU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, stream = test_stream(), host, child, exec;
    uint64_t graphs[] = {test_graph(), test_graph()}, kernel = add_fill(graphs[0], words, 7);
    assert_ok(fcuGraphAddHostNode(&host, graphs[0], FIRST, OPTIONS(HOST_KEYS(words + 1))));
    assert_ok(fcuGraphAddDependencies(graphs[0], &kernel, &host, &edge, 1));
    assert_ok(fcuGraphAddChildGraphNode(&child, graphs[1], FIRST, graphs[0]));
    for (size_t i = 0; i < LENGTH(graphs); i++) {
        exec = instantiate(graphs[i]);
        assert_ok(fcuGraphUpload(exec, stream));
        run_on(stream, exec);
        assert_ok(
            fcuGraphInstantiateWithParams(test_context(), &exec, graphs[i],
                                          OPTIONS(FCU_OPT_GRAPH_INSTANTIATE_FLAGS, FCU_GRAPH_INSTANTIATE_FLAG_UPLOAD,
                                                  FCU_OPT_GRAPH_INSTANTIATE_UPLOAD_STREAM, stream)));
        run_on(stream, exec);
        assert_ok(fcuGraphExecDestroy(exec));
    }
    ck_assert(words[0] == 7 && words[1] == 4);
}

static uint64_t instantiate_elsewhere(uint64_t graph, uint64_t flags, CUgraphExec *theirs)
{
    uint64_t native, imported;
    assert_ok(fcuHandleNative(&native, graph));
    assert_ok(fcuCtxPushCurrent(test_context()));
    ck_assert_int_eq(DRIVER(cuGraphInstantiateWithFlags, 11040)(theirs, (CUgraph)(uintptr_t)native, flags), 0);
    assert_ok(fcuCtxPopCurrent(NULL));
    assert_ok(fcuHandleImport(test_context(), &imported, FCU_HANDLE_GRAPH_EXEC, ADDRESS(*theirs)));
    return imported;
}

TEST(another_librarys_graph_is_uploaded_only_for_the_device)
{
    skip_unless_driver(12030);
    shared_word *words = shared_memory(2 * sizeof *words);
    for (int is_for_device = 0; is_for_device < 2; is_for_device++) {
        CUgraphExec theirs;
        uint64_t edge = FCU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, stream = test_stream(), graph = test_graph();
        uint64_t first = add_fill(graph, words, 7 + is_for_device), second = add_fill(graph, words + 1, 9);
        uint64_t uploads = on_simulator() ? SIM(calls)("cuGraphUpload") : 0;
        assert_ok(fcuGraphAddDependencies(graph, &first, &second, is_for_device ? NULL : &edge, 1));
        uint64_t exec = instantiate_elsewhere(graph, is_for_device * FCU_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH, &theirs);
        assert_ok(fcuGraphUpload(exec, stream));
        ck_assert(!on_simulator() || SIM(calls)("cuGraphUpload") == uploads + is_for_device);
        run_on(stream, exec);
        ck_assert_uint_eq(words[0], 7 + is_for_device);
        assert_ok(fcuHandleForget(exec));
        ck_assert_int_eq(DRIVER(cuGraphExecDestroy, 10000)(theirs), 0);
    }
}

TEST(a_programmatic_edge_to_a_wait_is_refused)
{
    skip_unless_driver(12030);
    uint64_t edge = FCU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC << 16 | FCU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    uint64_t graph = test_graph(), kernel = add_fill(graph, shared_memory(4), 1), event = test_event(0), wait;
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphAddNode(test_context(), &wait, graph, &kernel, &edge, 1,
                                 OPTIONS(FCU_OPT_GRAPH_NODE_TYPE, FCU_GRAPH_NODE_TYPE_WAIT_EVENT,
                                         FCU_OPT_EVENT_WAIT_NODE_EVENT, event)),
                 "between two");
    assert_ok(fcuGraphAddEventWaitNode(&wait, graph, FIRST, event));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddDependencies(graph, &kernel, &wait, &edge, 1), "between two");
    ck_assert_uint_eq(count_nodes(graph), 2);
}
