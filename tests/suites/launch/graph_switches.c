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

static uint64_t add_memset(uint64_t graph, const uint64_t *dependencies, uint64_t count)
{
    uint64_t node;
    assert_ok(fcuGraphAddMemsetNode(&node, graph, dependencies, count, OPTIONS(MEMSET_KEYS(device_memory(4), 1)),
                                    test_context()));
    return node;
}

static uint64_t add_kernel_after(uint64_t graph, uint64_t earlier)
{
    uint64_t node = add_fill(graph, shared_memory(4), 1);
    assert_ok(fcuGraphAddDependencies(graph, &earlier, &node, NULL, 1));
    return node;
}

static void assert_stays_on(uint64_t graph, uint64_t node)
{
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuGraphNodeSetEnabled(instantiate(graph), node, 0), "out of order",
                 "spare memory");
}

TEST(a_memset_stays_on_where_the_driver_would_drop_its_edges)
{
    skip_unless_driver(11060);
    uint64_t graph = test_graph(), first = add_memset(graph, FIRST), second = add_memset(graph, AFTER(first)), child;
    assert_stays_on(graph, first);
    assert_stays_on(graph, second);
    uint64_t last = add_kernel_after(graph, second);
    assert_ok(fcuGraphNodeSetEnabled(instantiate(graph), second, 0));

    uint64_t branch = add_kernel_after(graph, first);
    assert_stays_on(graph, second);
    assert_ok(fcuGraphRemoveDependencies(graph, &first, &branch, NULL, 1));
    assert_stays_on(graph, second);
    assert_ok(fcuGraphAddDependencies(graph, &branch, &last, NULL, 1));
    assert_stays_on(graph, second);
    assert_ok(fcuGraphDestroyNode(branch));

    uint64_t inner = test_graph();
    add_fill(inner, shared_memory(4), 1);
    assert_ok(fcuGraphAddChildGraphNode(&child, graph, AFTER(last), inner));
    assert_stays_on(graph, second);
}

typedef enum { SLOW_FILL, SLOW_COPY, SLOW_UPLOAD, SLOW_HOST_FUNCTION, SLOW_KERNEL, SLOW_KINDS } slow_work;

typedef struct {
    uint64_t stream, words, device, source, spare;
    shared_word *pinned;
} chain_memory;

/* Gives the word that it writes last, and that does not then hold 7. */
static uint64_t queue_slow_work(const chain_memory *on, slow_work kind)
{
    switch (kind) {
    case SLOW_FILL:
        assert_ok(fcuMemsetD32Async(on->device, 1, on->words, on->stream));
        break;
    case SLOW_COPY:
    case SLOW_UPLOAD:
        assert_ok(fcuMemcpyAsync(on->device, kind == SLOW_COPY ? on->source : ADDRESS(on->pinned), 4 * on->words,
                                 on->stream));
        break;
    case SLOW_HOST_FUNCTION:
        assert_ok(fcuLaunchHostFunc(on->stream, count_slowly, on->pinned));
        return ADDRESS(on->pinned);
    default:
        assert_ok(fcuLaunchKernel(test_kernel("fill"), SHAPE_1D((on->words + 31) / 32, 32), on->stream,
                                  ARGS(on->device, 1U, (uint32_t)on->words)));
    }
    return on->device + 4 * (on->words - 1);
}

static uint64_t latest_node(uint64_t stream)
{
    int32_t status;
    uint64_t node;
    assert_ok(fcuStreamGetCaptureInfo(stream, &status, NULL, NULL, &node, NULL, 1, &(uint64_t){0}));
    return node;
}

/* Slow work, a memset that is off, and a kernel that writes 7 over that work. If the kernel is off, a copy does. */
static void assert_chain_keeps_order(const chain_memory *on, slow_work kind, bool is_captured, bool has_kernel)
{
    uint64_t graph, exec, word = is_captured ? 0 : queue_slow_work(on, kind);
    assert_ok(fcuStreamBeginCapture(on->stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    word = is_captured ? queue_slow_work(on, kind) : word;
    assert_ok(fcuMemsetD32Async(on->spare, 0, 1, on->stream));
    uint64_t memset_node = latest_node(on->stream);
    assert_ok(fcuLaunchKernel(test_kernel("fill"), SHAPE_1D(1, 1), on->stream, ARGS(word, 7U, 1U)));
    uint64_t kernel_node = latest_node(on->stream);
    assert_ok(fcuStreamEndCapture(on->stream, &graph));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, 0));
    assert_ok(fcuGraphNodeSetEnabled(exec, memset_node, 0));
    assert_ok(fcuGraphNodeSetEnabled(exec, kernel_node, has_kernel));
    for (int round = 0; round < 3; round++) {
        if (!is_captured)
            (void)queue_slow_work(on, kind);
        assert_ok(fcuGraphLaunch(exec, on->stream));
        if (!has_kernel)
            assert_ok(fcuMemcpyAsync(word, on->spare, 4, on->stream));
        assert_ok(fcuCtxSynchronize(test_context()));
        ck_assert_msg(read_word(word) == 7, "work %d, captured %d, kernel %d", kind, is_captured, has_kernel);
    }
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphDestroy(graph));
}

TEST(a_memset_that_is_off_before_a_kernel_keeps_a_chains_order, .timeout = 60)
{
    skip_unless_driver(11060);
    uint64_t words = on_gpu() ? 16 << 20 : 32;
    chain_memory on = {
        test_stream(),           words, device_memory(4 * words), device_memory(4 * words), device_memory(4),
        shared_memory(4 * words)};
    assert_ok(fcuMemsetD32(test_context(), on.source, 1, words));
    assert_ok(fcuMemsetD32(test_context(), on.spare, 7, 1));
    for (unsigned variant = 0; variant < 4 * SLOW_KINDS; variant++)
        assert_chain_keeps_order(&on, variant / 4, variant & 1, variant & 2);
}
