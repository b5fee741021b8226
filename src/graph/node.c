/* Adding and changing a node of any type. */
#include "graph/node.h"
#include "graph/calls.gen.h"

#include "buffer/recording.h"
#include "driver/host_mappings.h"
#include "graph/capture.h"
#include "graph/exec.h"
#include "memory/batch.h"
#include "memory/features.h"
#include "os/memory.h"

enum { MORE_BODIES_VERSION = 12080 };

static bool moves_child(const fcu_node_params *params)
{
    return params->driver.type == CU_GRAPH_NODE_TYPE_GRAPH &&
           params->driver.graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE;
}

static bool prepare_child(fcu_call *call, const fcu_object *parent, fcu_node_params *params)
{
    const char *what = params->generic ? "FCU_OPT_CHILD_GRAPH_NODE_GRAPH" : "child";
    /* The driver accepts other values, and flatcu would not know whose the graph had become. */
    if (!fcu_at_most(call, (uint32_t)params->driver.graph.ownership, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE,
                     "FCU_OPT_CHILD_GRAPH_NODE_OWNERSHIP") ||
        !fcu_pin(call, params->child, FCU_HANDLE_GRAPH, what, &params->subject))
        return false;
    fcu_object *child = params->subject;
    params->driver.graph.graph = child->native;
    for (; parent; parent = parent->owner)
        if (parent->native == child->native)
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "%s is the node's own graph, or one around it, and no graph can hold itself. Pass a clone.",
                            what);
    if (!moves_child(params))
        return fcu_pin_contents(call, child) && fcu_need_clonable(call, child->native);
    return (child->origin == FCU_MADE && !fcu_is_being_captured(child)) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "%s is borrowed, or is being captured, and so is not the caller's to move.", what);
}

static bool prepare_conditional(fcu_call *call, const CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
    if (conditional->type == CU_GRAPH_COND_TYPE_SWITCH)
        return fcu_need_version(call, "FCU_GRAPH_COND_TYPE_SWITCH", MORE_BODIES_VERSION) &&
               fcu_at_most(call, conditional->size, FCU_MAX_LIST, "FCU_OPT_CONDITIONAL_NODE_SIZE");
    return conditional->type != CU_GRAPH_COND_TYPE_IF || conditional->size != 2 ||
           fcu_need_version(call, "an if node with two bodies", MORE_BODIES_VERSION);
}

static bool has_semaphores(fcu_call *call, const CUexternalSemaphore *semaphores, unsigned int count)
{
    return semaphores || !count ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "there are %u elements of parameters, and no semaphores.", count);
}

static bool check_copies(fcu_call *call, const CUDA_MEMCPY_BATCH_NODE_PARAMS *batch)
{
    if (!batch->dsts || !batch->srcs || !batch->sizes || !batch->attrsIdxs)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "one of the FCU_OPT_MEMCPY_BATCH_NODE_ lists is empty.");
    return fcu_check_sizes(call, batch->sizes, batch->count, "one of FCU_OPT_MEMCPY_BATCH_NODE_SIZES") &&
           fcu_check_starts(call, batch->attrsIdxs, batch->numAttrs, batch->count,
                            "FCU_OPT_MEMCPY_BATCH_NODE_ATTRS_IDXS") &&
           fcu_check(call, fcu_check_batch_access(batch->dsts, batch->srcs, batch->sizes, batch->count));
}

static bool default_context(const fcu_call *call, CUcontext *context)
{
    if (!*context && call->context)
        *context = call->context->native;
    return true;
}

/* Turns what the caller gave into what the driver takes. */
static bool prepare(fcu_call *call, fcu_token_keeper keeper, fcu_node_params *params)
{
    CUgraphNodeParams *any = &params->driver;
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return fcu_prepare_kernel_node(call, params);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return default_context(call, &any->memcpy.copyCtx) &&
               fcu_check(call, fcu_check_box_access(&any->memcpy.copyParams));
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return default_context(call, &any->memset.ctx);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return default_context(call, &any->memOp.ctx);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return default_context(call, &any->conditional.ctx) && prepare_conditional(call, &any->conditional);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        return default_context(call, &any->memcpyBatch.ctx) && check_copies(call, &any->memcpyBatch);
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH:
        return default_context(call, &any->fabricCpyBatch.ctx);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return fcu_need_pool_properties(call, &any->alloc.poolProps) &&
               fcu_need_access(call, any->alloc.accessDescs, any->alloc.accessDescCount);
    case CU_GRAPH_NODE_TYPE_HOST:
        return fcu_wrap_host_call(call, keeper, any);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return prepare_child(call, keeper.graph, params);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return has_semaphores(call, any->extSemSignal.extSemArray, any->extSemSignal.numExtSems);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return has_semaphores(call, any->extSemWait.extSemArray, any->extSemWait.numExtSems);
    default:
        return true;
    }
}

static bool explain(fcu_call *call, const fcu_node_params *params)
{
    return params->driver.type == CU_GRAPH_NODE_TYPE_KERNEL && fcu_explain_kernel_node(call, params);
}

/* Gives the clone that the driver has just put in a node its handle, and its nodes their records. */
static bool take_in_clone(fcu_call *call, fcu_object *node, fcu_object *original)
{
    CUgraph native = NULL;
    uint64_t handle = 0;
    fcu_object *child = NULL;
    return FCU_DRIVER(call, GraphChildGraphNodeGetGraph, node->native, &native) &&
           fcu_meet(call, FCU_HANDLE_GRAPH, native, node, &handle) &&
           fcu_pin(call, handle, FCU_HANDLE_GRAPH, "the child graph", &child) &&
           fcu_survey_clone(call, child, original);
}

static bool take_in_graphs(fcu_call *call, fcu_object *node, const fcu_node_params *params)
{
    const CUDA_CONDITIONAL_NODE_PARAMS *conditional = &params->driver.conditional;
    if (moves_child(params)) {
        /* If another thread has destroyed it meanwhile, it is the node's all the same. */
        if (!fcu_transfer(params->subject, node, FCU_BORROWED))
            fcu_write_off(params->subject);
        return true;
    }
    if (params->driver.type == CU_GRAPH_NODE_TYPE_GRAPH)
        return take_in_clone(call, node, params->subject);
    uint64_t body = 0;
    for (unsigned int i = 0; params->driver.type == CU_GRAPH_NODE_TYPE_CONDITIONAL && i < conditional->size; i++)
        if (!fcu_meet(call, FCU_HANDLE_GRAPH, conditional->phGraph_out[i], node, &body))
            return false;
    return true;
}

/* The driver crashes when it refuses the data of a new node's edge. So the edges from the first that has data on are
   taken off the list, to be added in a second step. */
static fcu_node_list take_marked_edges(fcu_node_list *after)
{
    static const CUgraphEdgeData none;
    fcu_node_list all = *after;
    if (!all.data)
        return (fcu_node_list){0};
    size_t plain = 0;
    while (plain < all.count && memcmp(&all.data[plain], &none, sizeof none) == 0)
        plain++;
    *after = (fcu_node_list){all.nodes, NULL, plain};
    return (fcu_node_list){all.nodes + plain, all.data + plain, all.count - plain};
}

static bool add_marked_edges(fcu_call *call, fcu_object *graph, fcu_object *node, fcu_node_list marked)
{
    CUgraphNode *ends = fcu_scratch(call, marked.count, sizeof(CUgraphNode));
    for (size_t i = 0; ends && i < marked.count; i++)
        ends[i] = node->native;
    if (ends &&
        FCU_DRIVER(call, GraphAddDependencies_v12030, graph->native, marked.nodes, ends, marked.data, marked.count))
        return true;
    (void)fcu_note_sinks_before(call, node->native);
    if (FCU_TRY(GraphDestroyNode, node->native) != CUDA_SUCCESS)
        return fcu_explain(call,
                           "The node, 0x%" PRIx64 ", stays with some edges missing, since no node can "
                           "leave a graph that allocates or frees memory.",
                           node->handle);
    fcu_retire(call, node, NULL);
    return false;
}

bool fcu_add_node(fcu_call *call, uint64_t *node, fcu_object *graph, fcu_node_list after, fcu_node_params *params)
{
    CUgraphNode native = NULL;
    fcu_attachment *record = NULL;
    fcu_node_list marked = take_marked_edges(&after);
    graph = fcu_original(graph);
    for (size_t i = 0; i < marked.count; i++)
        if (!fcu_check_edge(call, marked.nodes[i], params->driver.type, marked.data[i]))
            return false;
    if (!prepare(call, (fcu_token_keeper){.graph = graph}, params) || !fcu_make_record(call, &params->driver, &record))
        return false;
    if (!fcu_driver_add_node(call, &native, graph->native, after, params)) {
        fcu_free(record);
        fcu_drop_host_token(graph, fcu_host_token_in(&params->driver));
        return explain(call, params);
    }
    if (!fcu_adopt(call, (fcu_creation){FCU_HANDLE_GRAPH_NODE, native, graph, .attachment = record}, node))
        return false;
    /* The pinned graph keeps it. */
    fcu_object *object = fcu_kept_object(*node);
    /* Such a node cannot be destroyed again. */
    if (params->driver.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !fcu_record_allocation(call, object, &params->driver))
        return false;
    if (take_in_graphs(call, object, params))
        return !marked.count || add_marked_edges(call, graph, object, marked);
    (void)fcu_note_sinks_before(call, native);
    fcu_retire(call, object, fcu_kinds[FCU_HANDLE_GRAPH_NODE].destroy);
    return false;
}

static bool refuse_move(fcu_call *call)
{
    return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "FCU_OPT_CHILD_GRAPH_NODE_OWNERSHIP can move a graph only into a new node, with fcuGraphAddNode.");
}

/* The driver destroys a child node's graph, and makes another. */
static bool set_child(fcu_call *call, fcu_object *node, fcu_node_params *params)
{
    CUgraph native = NULL;
    if (fcu_is_being_captured(node))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE, "a child graph cannot be replaced during a capture.");
    if (!FCU_DRIVER(call, GraphChildGraphNodeGetGraph, node->native, &native))
        return false;
    fcu_object *earlier = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, native));
    if (!fcu_driver_set_node(call, node->native, params))
        return false;
    /* It leaves the node first, so that its stale handle is not taken for that of a successor at the same address. */
    if (earlier && fcu_transfer(earlier, NULL, FCU_BORROWED))
        fcu_retire(call, earlier, NULL);
    return take_in_clone(call, node, params->subject);
}

/* A copy or memset that is changed with no context stays in the one that it has. */
static bool keep_context(fcu_call *call, fcu_object *node, CUgraphNodeType type)
{
    if (call->context || (type != CU_GRAPH_NODE_TYPE_MEMCPY && type != CU_GRAPH_NODE_TYPE_MEMSET))
        return true;
    fcu_uses *uses = fcu_new_uses(call);
    return uses && fcu_collect_uses(call, node, uses) && fcu_enter_any(call, uses);
}

bool fcu_set_node(fcu_call *call, fcu_object *node, fcu_node_params *params)
{
    fcu_attachment *record = NULL;
    node = fcu_original(node);
    if (moves_child(params))
        return refuse_move(call);
    const fcu_object *graph = fcu_graph_of(node);
    if (!keep_context(call, node, params->driver.type) || !prepare(call, (fcu_token_keeper){.graph = graph}, params))
        return false;
    if (params->driver.type == CU_GRAPH_NODE_TYPE_GRAPH)
        return set_child(call, node, params);
    if (!fcu_make_record(call, &params->driver, &record))
        return false;
    void *earlier = params->driver.type == CU_GRAPH_NODE_TYPE_HOST ? fcu_host_token_held_for(node) : NULL;
    if (!fcu_driver_set_node(call, node->native, params)) {
        fcu_free(record);
        fcu_drop_host_token(graph, fcu_host_token_in(&params->driver));
        return explain(call, params);
    }
    if (earlier)
        fcu_drop_host_token(graph, earlier);
    fcu_replace_record(node, record);
    return true;
}

static bool change_exec_node(fcu_call *call, fcu_object *exec, fcu_object *node, fcu_node_params *params)
{
    if (params->driver.type != CU_GRAPH_NODE_TYPE_GRAPH)
        return fcu_driver_set_exec_node(call, exec->native, node->native, params);
    fcu_footprint_change change = {.heir = exec, .node = fcu_original(node)->handle};
    bool changed = fcu_footprint_propose(call, &change, params->subject) &&
                   fcu_driver_set_exec_node(call, exec->native, node->native, params);
    fcu_footprint_settle(&change, changed);
    return changed;
}

bool fcu_set_exec_node(fcu_call *call, fcu_object *exec, fcu_object *node, fcu_node_params *params)
{
    if (moves_child(params))
        return refuse_move(call);
    fcu_uses *uses = fcu_new_uses(call);
    const fcu_exec_state *state = fcu_exec_state_of(exec);
    fcu_token_keeper keeper = {.exec_tokens = state ? state->tokens : NULL};
    if (!uses || !prepare(call, keeper, params))
        return false;
    void *token = fcu_host_token_in(&params->driver);
    fcu_object *child = params->driver.type == CU_GRAPH_NODE_TYPE_GRAPH ? params->subject : NULL;
    bool found = child ? fcu_collect_uses(call, child, uses) && fcu_need_whole_clusters(call, uses)
                       : fcu_find_uses(call, &params->driver, NULL, uses);
    if (!found || !fcu_exec_file_uses(call, exec, node, child, uses)) {
        fcu_drop_host_token(NULL, token);
        return false;
    }
    if (!change_exec_node(call, exec, node, params)) {
        fcu_drop_host_token(NULL, token);
        explain(call, params);
        return call->status == FCU_ERROR_INVALID_VALUE &&
               fcu_explain(call, "The node must be one of the graph that was instantiated, from before that call.");
    }
    if (token)
        fcu_keep_exec_token(keeper.exec_tokens, node, token);
    fcu_exec_replace_uses(exec, node, uses);
    return fcu_exec_note_stack(call, fcu_exec_state_of(exec));
}

bool fcu_do_GraphAddNode(fcu_call *call, uint64_t *node, fcu_object *graph, CUgraphNode *dependencies,
                         const uint64_t *edges, size_t count, fcu_node_params *params)
{
    fcu_node_list after = {dependencies, NULL, count};
    params->generic = true;
    return fcu_read_edges(call, edges, count, &after.data) && fcu_add_node(call, node, graph, after, params);
}

bool fcu_do_GraphNodeSetParams(fcu_call *call, fcu_object *node, fcu_node_params *params)
{
    params->generic = true;
    return fcu_set_node(call, node, params);
}

bool fcu_do_GraphExecNodeSetParams(fcu_call *call, fcu_object *exec, fcu_object *node, fcu_node_params *params)
{
    params->generic = true;
    return fcu_set_exec_node(call, exec, node, params);
}
