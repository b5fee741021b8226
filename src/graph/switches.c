/* Turning an executable graph's nodes off and on, and refusing those that the driver cannot turn off. */
#include "graph/calls.gen.h"

#include "graph/exec.h"

static bool is_cooperative(CUgraphNode kernel)
{
    CUkernelNodeAttrValue value = {0};
    (void)FCU_TRY(GraphKernelNodeGetAttribute, kernel, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value);
    fcu_log_clear();
    return value.cooperative;
}

bool fcu_note_cooperative_kernels(fcu_call *call, fcu_outline *outline)
{
    for (fcu_outlined_node *node = outline->nodes; node < outline->nodes + outline->count; node++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        if (!FCU_DRIVER(call, GraphNodeGetType, node->native, &type))
            return false;
        node->is_cooperative = type == CU_GRAPH_NODE_TYPE_KERNEL && is_cooperative(node->native);
    }
    return true;
}

static bool need_may_be_off(fcu_call *call, fcu_object *exec, const fcu_object *node)
{
    const fcu_exec_state *state = fcu_exec_state_of(exec);
    const fcu_outlined_node *known = state ? fcu_find_outlined(&state->outline, node->native) : NULL;
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    if (known && known->is_cooperative)
        return fcu_fail(
            call, FCU_ERROR_NOT_SUPPORTED,
            "the node is a cooperative kernel, and the device would fault if it were off. Give the kernel an "
            "argument that has it return at once.");
    /* Even alone before a kernel, it loses the wait for the stream's earlier work. */
    return FCU_DRIVER(call, GraphNodeGetType, node->native, &type) &&
           (type != CU_GRAPH_NODE_TYPE_MEMSET ||
            fcu_fail(
                call, FCU_ERROR_NOT_SUPPORTED,
                "the node is a memset, and the driver would run the work around it out of order if it were off. Fill "
                "with a kernel, or point the memset at spare memory with fcuGraphExecMemsetNodeSetParams."));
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
