/* Executable graphs. Each is a private clone, whose nodes a launch queues one after another. */
#include "../code/module.h"
#include "../memory/allocation.h"
#include "../stream/capture.h"
#include "graph.h"

struct CUgraphExec_st {
    SimObject object;
    unsigned long long flags;
    CUgraph graph;
    bool has_run;
    CUcontext context;
    CUcontext first_context, latest_context; /* of its uploads and launches */
    SIM_LIST(CUcontext) node_contexts;
    size_t stack_bytes;
};

typedef SIM_LIST(CUgraphNode) Nodes;
typedef SIM_LIST(SimOperation *) Steps;

/* In an order that respects the edges; without those on or after a cycle. */
static Nodes in_order(CUgraph graph)
{
    Nodes ready = {0};
    size_t *arrived = sim_zeroed(graph->nodes.count * sizeof *arrived);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.items[i]->dependencies.count)
            SIM_APPEND(ready, graph->nodes.items[i]);
    for (size_t i = 0; i < ready.count; i++)
        for (size_t j = 0; j < ready.items[i]->dependents.count; j++) {
            CUgraphNode dependent = ready.items[i]->dependents.items[j].node;
            if (++arrived[dependent->index] == dependent->dependencies.count)
                SIM_APPEND(ready, dependent);
        }
    free(arrived);
    return ready;
}

static void finalize_executable(void *object)
{
    CUgraphExec executable = object;
    sim_object_destroy(executable->graph);
    free(executable->node_contexts.items);
}

static bool is_gone(CUcontext context)
{
    return context && sim_object_check(context, SIM_CUcontext);
}

static bool has_event(CUgraphNodeParams params)
{
    return params.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || params.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

static void note_node_contexts(CUgraphExec executable, CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        CUgraphNodeParams params = sim_node_params(node);
        if (params.type == CU_GRAPH_NODE_TYPE_KERNEL && params.kernel.func && !params.kernel.func->object.fake)
            SIM_APPEND(executable->node_contexts, sim_whole_context(params.kernel.func->module->context));
        if (has_event(params) && !params.eventWait.event->object.fake)
            SIM_APPEND(executable->node_contexts, sim_whole_context(params.eventWait.event->context));
        const SimAllocation *memory = params.type == CU_GRAPH_NODE_TYPE_MEMSET ? sim_allocation_at(params.memset.dst)
                                      : params.type == CU_GRAPH_NODE_TYPE_MEMCPY
                                          ? sim_allocation_at(params.memcpy.copyParams.srcDevice)
                                          : NULL;
        if (memory && memory->context)
            SIM_APPEND(executable->node_contexts, sim_whole_context(memory->context));
        for (size_t j = 0; j < node->bodies.count; j++)
            note_node_contexts(executable, node->bodies.items[j]);
    }
}

static CUresult instantiate(CUgraphExec *result, CUgraph graph, unsigned long long flags)
{
    CUcontext context;
    SIM_TRY(sim_current_context(&context));
    SIM_REQUIRE(result);
    Nodes nodes = in_order(graph);
    free(nodes.items);
    if (nodes.count != graph->nodes.count && flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        sim_crash("a graph with a cycle is instantiated for a launch from the device");
    if (nodes.count != graph->nodes.count)
        return sim_log(CUDA_ERROR_INVALID_VALUE, "The graph has a cycle");
    *result = sim_object_new(SIM_CUgraphExec, sizeof **result, context, finalize_executable);
    (*result)->flags = flags;
    (*result)->context = context;
    (*result)->stack_bytes = sim_context_limit(context, CU_LIMIT_STACK_SIZE);
    (*result)->graph = sim_graph_clone(graph, true);
    note_node_contexts(*result, graph);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphInstantiateWithFlags, 11040, CUgraphExec *result, CUgraph graph, unsigned long long flags)
{
    SIM_TRY(sim_capture_forbid_graph(graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    return instantiate(result, graph, flags);
}

static void check_upload(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t j = 0; j < node->dependencies.count; j++)
            if (node->dependencies.items[j].data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER &&
                sim_node_type(node) != CU_GRAPH_NODE_TYPE_KERNEL)
                sim_crash("a graph is uploaded in which the start of a kernel leads to other work");
        for (size_t j = 0; j < node->bodies.count; j++)
            check_upload(node->bodies.items[j]);
    }
}

/* The driver lets this one take a graph that is still being captured. */
SIM_MODEL(cuGraphInstantiateWithParams, 12000, CUgraphExec *result, CUgraph graph,
          CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    SIM_REQUIRE(params);
    CUresult status = instantiate(result, graph, params->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
    if (!status && params->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        check_upload(graph);
    params->hErrNode_out = NULL;
    params->result_out = status ? CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

SIM_MODEL(cuGraphExecGetFlags, 12000, CUgraphExec executable, cuuint64_t *flags)
{
    SIM_REQUIRE(flags);
    *flags = executable->flags;
    return CUDA_SUCCESS;
}

static void let_go_of_user_objects(CUgraphExec executable)
{
    if (executable->graph->user_objects.count && is_gone(executable->latest_context))
        sim_crash("a graph lets go of its user objects after the context of its latest launch has gone");
}

SIM_MODEL(cuGraphExecDestroy, 10000, CUgraphExec executable)
{
    for (size_t i = 0; i < executable->node_contexts.count; i++)
        if (is_gone(executable->node_contexts.items[i]))
            sim_crash("an executable graph is destroyed after the context of one of its nodes");
    let_go_of_user_objects(executable);
    sim_object_destroy(executable);
    return CUDA_SUCCESS;
}

/* One launch of a conditional node. */
typedef struct {
    SimOperation operation;
    SimOperation *described; /* keeps the condition, which may be that of a graph that is gone */
    CUDA_CONDITIONAL_NODE_PARAMS params;
    Steps bodies[];
} Branch;

static CUresult run_branch(SimOperation *operation, CUresult fault)
{
    const Branch *branch = (Branch *)operation;
    const unsigned *value = sim_pointer(branch->params.handle);
    do {
        unsigned body = branch->params.type == CU_GRAPH_COND_TYPE_SWITCH ? *value : !*value;
        if (body >= branch->params.size)
            break;
        for (size_t i = 0; !fault && i < branch->bodies[body].count; i++)
            fault = sim_operation_run(branch->bodies[body].items[i], fault);
    } while (!fault && branch->params.type == CU_GRAPH_COND_TYPE_WHILE);
    return fault;
}

static void finalize_branch(SimOperation *operation)
{
    const Branch *branch = (Branch *)operation;
    for (const Steps *body = branch->bodies; body < branch->bodies + branch->params.size; body++) {
        for (size_t i = 0; i < body->count; i++)
            sim_operation_release(body->items[i]);
        free(body->items);
    }
    sim_operation_release(branch->described);
}

/* Takes over the reference. */
static void emit(SimOperation *operation, CUstream stream, Steps *body)
{
    if (body)
        SIM_APPEND(*body, operation);
    else
        (void)sim_stream_submit(stream, operation);
}

/* Queues a graph's work, or appends it to the body of a conditional node. */
static void play(CUgraph graph, CUstream stream, Steps *body)
{
    static const SimOperationType branch_type = {.run = run_branch, .finalize = finalize_branch};
    for (size_t i = 0; i < graph->conditions.count; i++)
        emit(sim_operation_retain(graph->conditions.items[i]), stream, body);
    Nodes nodes = in_order(graph);
    for (size_t i = 0; i < nodes.count; i++) {
        CUgraphNode node = nodes.items[i];
        CUgraphNodeParams params = sim_node_params(node);
        if (has_event(params) && params.eventWait.event->object.fake)
            continue;
        if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
            play(params.graph.graph, stream, body);
        } else if (params.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
            (void)sim_event_record(params.eventRecord.event, stream);
        } else if (params.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
            sim_work_release(sim_queue_add(stream->queue, NULL, params.eventWait.event->record));
        } else if (params.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
            Branch *branch = sim_operation_new(&branch_type, sizeof *branch + node->bodies.count * sizeof(Steps));
            branch->described = sim_operation_retain(node->operation);
            branch->params = params.conditional;
            for (size_t j = 0; j < node->bodies.count; j++)
                play(node->bodies.items[j], stream, &branch->bodies[j]);
            emit(&branch->operation, stream, body);
        } else if (node->operation && !node->disabled) {
            emit(sim_operation_retain(node->operation), stream, body);
        }
    }
    free(nodes.items);
    /* The launch keeps these to its end. A condition is reset once more, which nothing sees. */
    for (size_t i = 0; i < graph->user_objects.count; i++)
        emit(sim_operation_retain(graph->user_objects.items[i].life), stream, body);
    for (size_t i = 0; i < graph->conditions.count; i++)
        emit(sim_operation_retain(graph->conditions.items[i]), stream, body);
}

static CUresult upload(CUgraphExec executable, CUstream stream)
{
    SIM_TRY(sim_stream(&stream));
    sim_graph_touch(executable->graph);
    SIM_TRY(sim_capture_forbid(stream));
    for (size_t i = 0; is_gone(executable->first_context) && i < executable->graph->nodes.count; i++)
        if (sim_node_type(executable->graph->nodes.items[i]) == CU_GRAPH_NODE_TYPE_HOST)
            sim_crash("host nodes are used after the context that first took them has gone");
    if (!executable->first_context)
        executable->first_context = stream->context;
    executable->latest_context = sim_whole_context(stream->context);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphUpload, 11010, CUgraphExec executable, CUstream stream)
{
    check_upload(executable->graph);
    return upload(executable, stream);
}

static void give_memory(CUgraphExec executable, CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNodeParams params = sim_node_params(graph->nodes.items[i]);
        SimAllocation *made = params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? sim_allocation_at(params.alloc.dptr) : NULL;
        SimAllocation *freed = params.type == CU_GRAPH_NODE_TYPE_MEM_FREE ? sim_allocation_at(params.free.dptr) : NULL;
        if (made && made->has_memory && !executable->has_run &&
            executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
            sim_crash("a graph allocates over what an earlier executable graph has left");
        if (made)
            made->has_memory = true;
        if (freed)
            freed->has_memory = false;
        if (params.type == CU_GRAPH_NODE_TYPE_GRAPH)
            give_memory(executable, params.graph.graph);
    }
}

SIM_MODEL(cuGraphLaunch, 10000, CUgraphExec executable, CUstream stream)
{
    SIM_TRY(upload(executable, stream));
    SIM_TRY(sim_stream(&stream));
    if (sim_context_limit(executable->context, CU_LIMIT_STACK_SIZE) < executable->stack_bytes)
        return sim_log(CUDA_ERROR_LAUNCH_FAILED, "The stack's limit is lower than when the graph was instantiated");
    if (executable->graph->has_memory_nodes)
        give_memory(executable, executable->graph);
    executable->has_run = true;
    play(executable->graph, stream, NULL);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphExecUpdate, 12000, CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    SIM_REQUIRE(info);
    let_go_of_user_objects(executable);
    return sim_graph_update(executable->graph, graph, true, info);
}

SIM_MODEL(cuGraphExecUpdate, 10020, CUgraphExec executable, CUgraph graph, CUgraphNode *node,
          CUgraphExecUpdateResult *result)
{
    CUgraphExecUpdateResultInfo info;
    SIM_REQUIRE(node && result);
    CUresult status = sim_graph_update(executable->graph, graph, false, &info);
    *node = info.errorNode;
    *result = info.result;
    return status;
}

static CUgraphNode find_copy(CUgraph graph, CUgraphNode original)
{
    CUgraphNode found = NULL;
    for (size_t i = 0; !found && i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        found = node->cloned_id == original->id ? node : NULL;
        for (size_t j = 0; !found && j < node->bodies.count; j++)
            found = find_copy(node->bodies.items[j], original);
    }
    return found;
}

CUresult sim_exec_set_node(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams *params)
{
    SimOperation *operation;
    CUgraphExecUpdateResultInfo info;
    CUgraphNode copy = find_copy(executable->graph, node);
    SIM_REQUIRE(copy && sim_node_type(copy) == params->type && params->type != CU_GRAPH_NODE_TYPE_CONDITIONAL);
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return sim_graph_update(copy->bodies.items[0], params->graph.graph, false, &info);
    SIM_TRY(sim_node_operation(&operation, params));
    sim_operation_release(copy->operation);
    copy->operation = operation;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeSetEnabled, 11060, CUgraphExec executable, CUgraphNode node, unsigned enabled)
{
    CUgraphNode copy = find_copy(executable->graph, node);
    SIM_REQUIRE(copy && sim_node_type(copy) <= CU_GRAPH_NODE_TYPE_MEMSET);
    copy->disabled = !enabled;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphNodeGetEnabled, 11060, CUgraphExec executable, CUgraphNode node, unsigned *enabled)
{
    CUgraphNode copy = find_copy(executable->graph, node);
    SIM_REQUIRE(enabled && copy && sim_node_type(copy) <= CU_GRAPH_NODE_TYPE_MEMSET);
    *enabled = !copy->disabled;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphExecGetId, 13010, CUgraphExec executable, unsigned *id)
{
    SIM_REQUIRE(id);
    *id = (unsigned)executable->graph->id;
    return CUDA_SUCCESS;
}
