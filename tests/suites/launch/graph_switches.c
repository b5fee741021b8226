/* Turning an executable graph's nodes off. */
#include "graph_tools.h"
#include "memory_checks.h"

TEST(a_disabled_node_does_nothing)
{
    skip_unless_driver(11060);
    shared_word *words = shared_memory(8);
    uint64_t graph = test_graph(), node = add_fill(graph, words, 1);
    add_fill(graph, words + 1, 1);
    uint64_t exec = instantiate(graph);
    uint32_t enabled = 9;
    assert_ok(fcuGraphNodeSetEnabled(exec, node, 0));
    assert_ok(fcuGraphNodeGetEnabled(exec, node, &enabled));
    run_exec(exec);
    ck_assert(enabled == 0 && words[0] == 0 && words[1] == 1);
}

TEST(a_cooperative_kernel_stays_on)
{
    skip_unless_driver(11060);
    shared_word *word = shared_memory(4);
    uint64_t graph = test_graph(), node = add_fill(graph, word, 7);
    assert_ok(fcuGraphKernelNodeSetAttribute(node, OPTIONS(FCU_OPT_LAUNCH_ATTRIBUTE_COOPERATIVE, 1)));
    uint64_t exec = instantiate(graph);
    assert_ok(fcuGraphKernelNodeSetAttribute(node, OPTIONS(FCU_OPT_LAUNCH_ATTRIBUTE_COOPERATIVE, 0)));
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphNodeSetEnabled(exec, node, 0), "cooperative", "return at once");
    assert_ok(fcuGraphNodeSetEnabled(exec, node, 1));
    run_exec(exec);
    ck_assert_uint_eq(*word, 7);
}

/* With the memset off, the bare driver runs the kernel before the stream's earlier fill has ended. */
TEST(a_memset_stays_on_and_keeps_the_order)
{
    skip_unless_driver(11060);
    uint64_t words = on_gpu() ? 16 << 20 : 32, memory = device_memory(4 * words), last = memory + 4 * (words - 1);
    uint64_t graph = test_graph(), stream = test_stream(), node, kernel;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, FIRST, OPTIONS(MEMSET_KEYS(device_memory(4), 1)), test_context()));
    assert_ok(fcuGraphAddKernelNode(test_context(), &kernel, graph, AFTER(node),
                                    OPTIONS(KERNEL_KEYS(test_kernel("fill"), last, 7U, 1))));
    uint64_t exec = instantiate(graph);
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphNodeSetEnabled(exec, node, 0), "out of order", "spare memory");
    assert_ok(fcuGraphNodeSetEnabled(exec, node, 1));
    for (int round = 0; round < 10; round++) {
        assert_ok(fcuMemsetD32Async(memory, 1, words, stream));
        run_on(stream, exec);
        ck_assert_uint_eq(read_word(last), 7);
    }
}
