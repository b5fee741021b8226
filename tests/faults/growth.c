/* Loops that change one object for ever, in which flatcu's own memory must not grow. */
#include "graph_tools.h"
#include "injection.h"

#include "sim/sim.h"

#include <cudaTypedefs.h>

enum { WARM_UP = 20, ROUNDS = 300, ALLOWED_BYTES = 1024 };

typedef struct {
    uint64_t graph, node, exec, stream;
} host_graph;

/* Each round must have the host function add 1 to the word that it is given. */
static host_graph assert_no_growth(void (*round)(host_graph *, shared_word *), host_graph subject)
{
    static shared_word words[WARM_UP + ROUNDS];
    int64_t bytes = 0;
    uint64_t holders = 0;
    subject.stream = test_stream();
    for (size_t i = 0; i < LENGTH(words); i++) {
        words[i] = 0;
        round(&subject, &words[i]);
        SIM(await_destructors)();
        if (i == WARM_UP) {
            bytes = own_heap_bytes();
            holders = SIM(live_objects)("CUuserObject");
        }
    }
    for (size_t i = 0; i < LENGTH(words); i++)
        ck_assert_uint_eq(words[i], 1);
    ck_assert_int_le(own_heap_bytes() - bytes, ALLOWED_BYTES);
    ck_assert_uint_eq(SIM(live_objects)("CUuserObject"), holders);
    return subject;
}

static host_graph new_host_graph(void)
{
    skip_unless_simulator();
    host_graph made = {.graph = test_graph()};
    assert_ok(fcuGraphAddHostNode(&made.node, made.graph, FIRST, OPTIONS(HOST_KEYS(NULL))));
    made.exec = instantiate(made.graph);
    return made;
}

static void change_the_exec(host_graph *subject, shared_word *word)
{
    assert_ok(fcuGraphExecHostNodeSetParams(subject->exec, subject->node, OPTIONS(HOST_KEYS(NULL))));
    assert_ok(fcuGraphExecHostNodeSetParams(subject->exec, subject->node, OPTIONS(HOST_KEYS(word))));
    run_on(subject->stream, subject->exec);
}

TEST(changing_an_executable_graphs_host_node, .alone = true, .once = true)
{
    assert_no_growth(change_the_exec, new_host_graph());
}

static uint64_t instantiate_elsewhere(CUgraph graph)
{
    CUgraphExec native = NULL;
    uint64_t exec;
    assert_ok(DRIVER(cuCtxPushCurrent, 4000)((CUcontext)native_of(test_context())));
    assert_ok(DRIVER(cuGraphInstantiateWithFlags, 11040)(&native, graph, 0));
    assert_ok(DRIVER(cuCtxPopCurrent, 4000)(NULL));
    assert_ok(fcuHandleImport(test_context(), &exec, FCU_HANDLE_GRAPH_EXEC, ADDRESS(native)));
    return exec;
}

static void destroy_elsewhere(uint64_t exec)
{
    CUgraphExec native = (CUgraphExec)native_of(exec);
    assert_ok(fcuHandleForget(exec));
    assert_ok(DRIVER(cuGraphExecDestroy, 10000)(native));
}

static void change_an_imported_exec(host_graph *subject, shared_word *word)
{
    subject->exec = instantiate_elsewhere((CUgraph)native_of(subject->graph));
    change_the_exec(subject, word);
    destroy_elsewhere(subject->exec);
}

TEST(changing_a_host_node_of_another_librarys_executable_graph, .alone = true, .once = true)
{
    assert_no_growth(change_an_imported_exec, new_host_graph());
}

static void change_an_imported_node(host_graph *subject, shared_word *word)
{
    CUgraph graph = NULL;
    uint64_t node = import_a_host_node_alone(&graph);
    assert_ok(fcuGraphHostNodeSetParams(node, OPTIONS(HOST_KEYS(word))));
    assert_ok(fcuHandleForget(node));
    uint64_t exec = instantiate_elsewhere(graph);
    run_on(subject->stream, exec);
    destroy_elsewhere(exec);
    assert_ok(DRIVER(cuGraphDestroy, 10000)(graph));
}

TEST(changing_host_nodes_that_were_imported_alone, .alone = true, .once = true)
{
    skip_unless_simulator();
    assert_no_growth(change_an_imported_node, (host_graph){0});
}

static void change_the_graph(host_graph *subject, shared_word *word)
{
    assert_ok(fcuGraphHostNodeSetParams(subject->node, OPTIONS(HOST_KEYS(word))));
    assert_ok(fcuGraphExecUpdate(subject->exec, subject->graph, NO_OPTIONS));
    run_on(subject->stream, subject->exec);
}

TEST(changing_a_graphs_host_node, .alone = true, .once = true)
{
    assert_no_growth(change_the_graph, new_host_graph());
}

static void add_and_destroy(host_graph *subject, shared_word *word)
{
    uint64_t node, exec;
    assert_ok(fcuGraphAddHostNode(&node, subject->graph, FIRST, OPTIONS(HOST_KEYS(word))));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, subject->graph, 0));
    assert_ok(fcuGraphDestroyNode(node));
    run_on(subject->stream, exec);
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(adding_and_destroying_host_nodes, .alone = true, .once = true)
{
    skip_unless_simulator();
    assert_no_growth(add_and_destroy, (host_graph){.graph = test_graph()});
}

static void pass_to_a_clone(host_graph *subject, shared_word *word)
{
    host_graph earlier = *subject;
    uint64_t exec;
    assert_ok(fcuGraphClone(&subject->graph, earlier.graph));
    assert_ok(fcuGraphNodeFindInClone(&subject->node, earlier.node, subject->graph));
    assert_ok(fcuGraphHostNodeSetParams(subject->node, OPTIONS(HOST_KEYS(word))));
    assert_ok(fcuGraphDestroy(earlier.graph));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, subject->graph, 0));
    run_on(subject->stream, exec);
    assert_ok(fcuGraphExecDestroy(exec));
}

TEST(changing_the_host_node_of_each_clone_in_a_chain, .alone = true, .once = true)
{
    assert_ok(fcuGraphDestroy(assert_no_growth(pass_to_a_clone, new_host_graph()).graph));
}

static void be_refused(host_graph *subject, shared_word *word)
{
    uint64_t node, other = add_empty(subject->graph, FIRST);
    assert_ok(fcuGraphExecHostNodeSetParams(subject->exec, subject->node, OPTIONS(HOST_KEYS(word))));
    SIM(fail)("cuGraphExecHostNodeSetParams", 0, 1, FCU_ERROR_INVALID_VALUE);
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuGraphExecHostNodeSetParams(subject->exec, subject->node, OPTIONS(HOST_KEYS(NULL))));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphHostNodeSetParams(other, OPTIONS(HOST_KEYS(NULL))));
    SIM(fail)("cuGraphAddHostNode", 0, 1, FCU_ERROR_INVALID_VALUE);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGraphAddHostNode(&node, subject->graph, FIRST, OPTIONS(HOST_KEYS(NULL))));
    assert_ok(fcuGraphDestroyNode(other));
    run_on(subject->stream, subject->exec);
}

TEST(host_functions_that_the_driver_refuses, .alone = true, .once = true)
{
    assert_no_growth(be_refused, new_host_graph());
}
