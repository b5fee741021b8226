/* Turning an executable graph's nodes off and on, and refusing those that the driver cannot turn off. */
#include "graph/calls.gen.h"

#include "graph/exec.h"

/* How the nodes of one graph are joined. */
typedef struct {
    const fcu_outlined_node *next;
    bool has_dependency;
} chain_link;

/* Leaves *links NULL unless all the nodes form one chain. */
static bool find_chain(fcu_call *call, const fcu_outline *outline, CUgraph graph, const chain_link **links)
{
    fcu_node_list from;
    fcu_node_list to;
    chain_link *found = fcu_scratch(call, outline->count, sizeof *found);
    if (!found || !fcu_list_edges(call, graph, &from, &to))
        return false;
    bool is_chain = outline->count == outline->outermost.count && to.count + 1 == outline->count;
    for (size_t i = 0; is_chain && i < to.count; i++) {
        const fcu_outlined_node *source = fcu_find_outlined(outline, from.nodes[i]);
        const fcu_outlined_node *target = fcu_find_outlined(outline, to.nodes[i]);
        is_chain =
            source && target && !found[source - outline->nodes].next && !found[target - outline->nodes].has_dependency;
        if (is_chain) {
            found[source - outline->nodes].next = target;
            found[target - outline->nodes].has_dependency = true;
        }
    }
    *links = is_chain ? found : NULL;
    return true;
}

static bool is_cooperative(CUgraphNode kernel)
{
    CUkernelNodeAttrValue value = {0};
    (void)FCU_TRY(GraphKernelNodeGetAttribute, kernel, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
    fcu_log_clear();
    return value.cooperative;
}

/* A memset that is off loses its waits for the device's other queues. Only a kernel after it in a chain has none. */
bool fcu_note_what_must_stay_on(fcu_call *call, fcu_outline *outline, CUgraph graph)
{
    const chain_link *links = NULL;
    bool has_memsets = false;
    for (fcu_outlined_node *node = outline->nodes; node < outline->nodes + outline->count; node++) {
        if (!FCU_DRIVER(call, GraphNodeGetType, node->native, &node->type))
            return false;
        node->must_stay_on = node->type == CU_GRAPH_NODE_TYPE_KERNEL && is_cooperative(node->native);
        has_memsets |= node->type == CU_GRAPH_NODE_TYPE_MEMSET;
    }
    if (has_memsets && !find_chain(call, outline, graph, &links))
        return false;
    for (size_t i = 0; has_memsets && i < outline->count; i++)
        if (outline->nodes[i].type == CU_GRAPH_NODE_TYPE_MEMSET)
            outline->nodes[i].must_stay_on =
                !links || !links[i].next || links[i].next->type != CU_GRAPH_NODE_TYPE_KERNEL;
    return true;
}

static bool need_may_be_off(fcu_call *call, fcu_object *exec, const fcu_object *node)
{
    const fcu_exec_state *state = fcu_exec_state_of(exec);
    const fcu_outlined_node *known = state ? fcu_find_outlined(&state->outline, node->native) : NULL;
    if (!known || !known->must_stay_on)
        return true;
    if (known->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return fcu_fail(
            call, FCU_ERROR_NOT_SUPPORTED,
            "the node is a cooperative kernel, and the device would fault if it were off. Give the kernel an "
            "argument that has it return at once.");
    return fcu_fail(
        call, FCU_ERROR_NOT_SUPPORTED,
        "the driver would run work out of order if this memset were off. It keeps the order only in a graph "
        "with no branch and no inner graph, where a kernel comes next. Fill with a kernel, or point the "
        "memset at spare memory with fcuGraphExecMemsetNodeSetParams.");
}

bool fcu_do_GraphNodeSetEnabled(fcu_call *call, fcu_object *exec, fcu_object *node, unsigned int enabled)
{
    if ((!enabled && !need_may_be_off(call, exec, node)) || !fcu_exec_pin_uses(call, exec) ||
        !fcu_exec_ready_node(call, exec, node, enabled) ||
        !FCU_DRIVER(call, GraphNodeSetEnabled, exec->native, node->native, enabled))
        return false;
    fcu_exec_note_switch(exec, node, enabled);
    return fcu_exec_note_stack(call, fcu_exec_state_of(exec));
}
