/* Finding what each node uses, and keeping that with the node. */
#include "buffer/recording.h"
#include "code/calls.gen.h"
#include "driver/pointer.h"
#include "error/failure.h"
#include "graph/capture.h"
#include "graph/node.h"
#include "graph/outline.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "handles/survey.h"
#include "memory/graph_memory.h"
#include "os/memory.h"

/* A node's attachment. */
typedef struct {
    fcu_attachment attachment;
    size_t count;
    fcu_node_use items[];
} node_record;

/* What must be destroyed for an object to end: a function ends with its module, a level with its mipmapped array. */
static const fcu_object *lifetime_of(const fcu_object *object)
{
    while (object && object->origin != FCU_MADE && object->kind != FCU_HANDLE_MODULE &&
           object->kind != FCU_HANDLE_CONTEXT)
        object = object->owner;
    return object;
}

typedef struct {
    size_t count;
    fcu_node_use items[2];
    bool is_green;
} found_uses;

static bool note_lifetime(const fcu_object *object, void *data)
{
    found_uses *found = data;
    found->is_green = object->owner && object->owner->kind == FCU_HANDLE_GREEN_CONTEXT;
    object = lifetime_of(object);
    if (object)
        found->items[found->count++] = (fcu_node_use){.identity = object->handle, .kind = object->kind};
    /* To the driver, what was made through a green context belongs to its primary one. */
    if (object && object->context && object->context != object)
        found->items[found->count++] =
            (fcu_node_use){.identity = fcu_outermost_context(object->context)->handle, .kind = FCU_HANDLE_CONTEXT};
    return true;
}

static bool add_object(fcu_call *call, fcu_uses *uses, int32_t kind, void *native)
{
    found_uses found = {0};
    fcu_visit_native(kind, native, note_lifetime, &found);
    return fcu_append_uses(call, uses, found.items, found.count);
}

static bool add_context(fcu_call *call, fcu_uses *uses, CUcontext named)
{
    return add_object(call, uses, FCU_HANDLE_CONTEXT, named || !call->context ? named : call->context->native);
}

/* In a clone, it is one of the `hidden` contexts of the original. */
static bool add_hidden_context(fcu_call *call, fcu_uses *uses, CUcontext named, const fcu_uses *hidden)
{
    if (hidden && hidden->count)
        return fcu_append_uses(call, uses, hidden->items, hidden->count);
    size_t first = uses->count;
    bool added = add_context(call, uses, named);
    for (size_t i = first; i < uses->count; i++)
        uses->items[i].is_hidden = true;
    return added;
}

/* A primary context's function also runs in its green contexts, and a node stays in the one that it was made in. */
static bool add_if_green(fcu_call *call, fcu_uses *uses, CUcontext native)
{
    found_uses found = {0};
    fcu_visit_native(FCU_HANDLE_CONTEXT, native, note_lifetime, &found);
    return !found.is_green || fcu_append_uses(call, uses, found.items, found.count);
}

static bool add_kernel(fcu_call *call, fcu_uses *uses, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel, bool is_clone)
{
    uintptr_t code = kernel->func ? (uintptr_t)kernel->func : (uintptr_t)kernel->kern;
    fcu_node_use use = {.identity = code, .kind = FCU_USES_KERNEL, .is_library_kernel = !kernel->func};
    if (!fcu_append_uses(call, uses, &use, 1) || !add_object(call, uses, FCU_HANDLE_FUNCTION, kernel->func))
        return false;
    if (kernel->kern)
        return add_object(call, uses, FCU_HANDLE_KERNEL, kernel->kern) && add_context(call, uses, kernel->ctx);
    return add_if_green(call, uses, kernel->ctx) &&
           add_if_green(call, uses, call->context && !is_clone ? call->context->native : NULL);
}

static bool add_memory(fcu_call *call, fcu_uses *uses, CUdeviceptr address)
{
    fcu_node_use use = {.identity = fcu_buffer_id_at(address), .address = address, .kind = FCU_USES_MEMORY};
    use.has_context = use.identity && fcu_context_at(address);
    return !use.identity || fcu_append_uses(call, uses, &use, 1);
}

/* Of a copy's two ends, a pageable one has added nothing. */
static bool note_if_staged(fcu_uses *uses, size_t first)
{
    if (uses->count == first + 1 && uses->items[first].kind == FCU_USES_MEMORY)
        uses->items[first].is_staged = true;
    return true;
}

static bool add_end_of_copy(fcu_call *call, fcu_uses *uses, CUmemorytype type, const void *host, CUdeviceptr device,
                            CUarray array)
{
    return type == CU_MEMORYTYPE_ARRAY ? add_object(call, uses, FCU_HANDLE_ARRAY, array)
                                       : add_memory(call, uses, type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
}

static bool add_allocation(fcu_call *call, fcu_uses *uses, CUdeviceptr start, size_t bytes)
{
    fcu_node_use use = {.identity = start, .address = start + bytes, .kind = FCU_USES_ALLOCATION};
    return fcu_append_uses(call, uses, &use, 1);
}

static bool add_semaphores(fcu_call *call, fcu_uses *uses, CUexternalSemaphore *semaphores, unsigned int count)
{
    for (unsigned int i = 0; i < count; i++)
        if (!add_object(call, uses, FCU_HANDLE_EXTERNAL_SEMAPHORE, semaphores[i]))
            return false;
    return true;
}

static bool add_operations(fcu_call *call, fcu_uses *uses, const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch)
{
    for (unsigned int i = 0; i < batch->count; i++) {
        const CUstreamBatchMemOpParams *each = &batch->paramArray[i];
        bool has_address =
            each->operation != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES && each->operation != CU_STREAM_MEM_OP_BARRIER;
        /* Waits and writes keep it in the same place. */
        CUdeviceptr address = each->operation == CU_STREAM_MEM_OP_ATOMIC_REDUCTION ? each->atomicReduction.address
                                                                                   : each->waitValue.address;
        size_t first = uses->count;
        if (!has_address)
            continue;
        if (!add_memory(call, uses, address) ||
            (uses->count == first &&
             !fcu_append_uses(call, uses, &(fcu_node_use){.address = address, .kind = FCU_USES_NOTHING}, 1)))
            return false;
        uses->items[first].is_operand = true;
    }
    return add_context(call, uses, batch->ctx);
}

static bool add_copies(fcu_call *call, fcu_uses *uses, const CUDA_MEMCPY_BATCH_NODE_PARAMS *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        size_t first = uses->count;
        if (!add_memory(call, uses, batch->dsts[i]) || !add_memory(call, uses, batch->srcs[i]))
            return false;
        (void)note_if_staged(uses, first);
    }
    return true;
}

static bool add_operand(fcu_call *call, fcu_uses *uses, const CUfabricCpyOperand *operand)
{
    return operand->type != CU_FABRIC_COPY_OPERAND_TYPE_POINTER || add_memory(call, uses, operand->op.ptr.ptr);
}

static bool add_fabric_copies(fcu_call *call, fcu_uses *uses, const CUDA_FABRIC_CPY_BATCH_NODE_PARAMS *batch)
{
    for (size_t i = 0; i < batch->numOps; i++)
        if (!add_operand(call, uses, &batch->opList[i].src) || !add_operand(call, uses, &batch->opList[i].dst))
            return false;
    return true;
}

static bool add_named_context(fcu_call *call, fcu_uses *uses, CUgraphNodeParams params)
{
    CUcontext *named = fcu_node_context(&params);
    return !named || !*named ||
           (add_object(call, uses, FCU_HANDLE_CONTEXT, *named) &&
            add_object(call, uses, FCU_HANDLE_GREEN_CONTEXT, *named));
}

/* `hidden` is NULL but for a node of a clone. */
static bool find_uses(fcu_call *call, const CUgraphNodeParams *params, const fcu_uses *hidden, fcu_uses *uses)
{
    const CUDA_MEMCPY3D *copy = &params->memcpy.copyParams;
    if (!add_named_context(call, uses, *params))
        return false;
    size_t first = uses->count;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return add_kernel(call, uses, &params->kernel, hidden != NULL);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return add_end_of_copy(call, uses, copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray) &&
               add_end_of_copy(call, uses, copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray) &&
               note_if_staged(uses, first) && add_hidden_context(call, uses, params->memcpy.copyCtx, hidden);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return add_memory(call, uses, params->memset.dst) && add_hidden_context(call, uses, params->memset.ctx, hidden);
    case CU_GRAPH_NODE_TYPE_HOST:
        return fcu_append_uses(call, uses, &(fcu_node_use){.kind = FCU_USES_HOST_CALL}, 1);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return add_object(call, uses, FCU_HANDLE_EVENT, params->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return add_object(call, uses, FCU_HANDLE_EVENT, params->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return add_semaphores(call, uses, params->extSemSignal.extSemArray, params->extSemSignal.numExtSems);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return add_semaphores(call, uses, params->extSemWait.extSemArray, params->extSemWait.numExtSems);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return add_allocation(call, uses, params->alloc.dptr, params->alloc.bytesize);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return fcu_append_uses(call, uses, &(fcu_node_use){.identity = params->free.dptr, .kind = FCU_USES_FREE}, 1);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return add_operations(call, uses, &params->memOp);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return add_context(call, uses, params->conditional.ctx);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
        return add_copies(call, uses, &params->memcpyBatch) && add_hidden_context(call, uses, NULL, hidden);
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH:
        return add_fabric_copies(call, uses, &params->fabricCpyBatch) && add_hidden_context(call, uses, NULL, hidden);
    default:
        /* Whatever else a newer type does, it runs in the context that it was captured in. */
        return params->type <= CU_GRAPH_NODE_TYPE_CONDITIONAL || add_hidden_context(call, uses, NULL, hidden);
    }
}

bool fcu_find_uses(fcu_call *call, const CUgraphNodeParams *params, fcu_uses *uses)
{
    return find_uses(call, params, NULL, uses);
}

static bool make_record(fcu_call *call, const CUgraphNodeParams *params, const fcu_uses *hidden,
                        fcu_attachment **record)
{
    fcu_uses uses = {0};
    bool made = find_uses(call, params, hidden, &uses);
    size_t bytes = uses.count * sizeof *uses.items;
    *record = NULL;
    if (made && bytes) {
        node_record *kept = fcu_malloc(sizeof *kept + bytes);
        if (kept) {
            *kept = (node_record){{fcu_free_attachment}, uses.count};
            memcpy(kept->items, uses.items, bytes);
            *record = &kept->attachment;
        }
        made = kept || fcu_fail_out_of_memory(call);
    }
    fcu_clear_uses(&uses);
    return made;
}

bool fcu_make_record(fcu_call *call, const CUgraphNodeParams *params, fcu_attachment **record)
{
    return make_record(call, params, NULL, record);
}

void fcu_replace_record(fcu_object *node, fcu_attachment *record)
{
    fcu_free(fcu_swap_attachment(node, record));
}

bool fcu_record_allocation(fcu_call *call, fcu_object *node, const CUgraphNodeParams *params)
{
    fcu_attachment *record = NULL;
    if (!fcu_await_first_launch(call, params->alloc.dptr) || !fcu_make_record(call, params, &record))
        return false;
    fcu_replace_record(node, record);
    return true;
}

/* The object lasts as long as its owner, which the call has pinned, and so a million nodes need no pins. */
static fcu_object *meet_part(fcu_call *call, int32_t kind, void *native, fcu_object *owner)
{
    uint64_t handle = 0;
    return fcu_meet_part(call, kind, native, owner, &handle) ? fcu_kept_object(handle) : NULL;
}

/* The driver makes nodes whose parameters it will not give. Those count as empty. */
static bool describe(fcu_call *call, CUgraphNode node, CUgraphNodeParams *params)
{
    fcu_call quiet;
    fcu_begin_pure(&quiet, call->name);
    bool muted = fcu_failure_mute(true);
    if (!fcu_driver_describe_node(&quiet, node, params))
        params->type = CU_GRAPH_NODE_TYPE_EMPTY;
    fcu_failure_mute(muted);
    return quiet.status == FCU_ERROR_INVALID_VALUE || quiet.status == FCU_ERROR_NOT_SUPPORTED ||
           fcu_check(call, (CUresult)quiet.status);
}

/* A captured launch of a library's kernel may name only its function, which then has to lead to the library. */
static bool meet_launched_function(fcu_call *call)
{
    if (!call->is_captured)
        return true;
    const fcu_object *prepared = fcu_first_pinned(call, FCU_HANDLE_LAUNCH);
    const fcu_object *kernel = prepared ? prepared->owner : fcu_first_pinned(call, FCU_HANDLE_KERNEL);
    uint64_t function = 0;
    return !kernel || kernel->kind != FCU_HANDLE_KERNEL ||
           fcu_do_KernelGetFunction(call, call->context->handle, &function, kernel->handle);
}

static bool survey_graph(fcu_call *call, fcu_object *graph, const fcu_uses *hidden);

static bool survey_node(fcu_call *call, fcu_object *graph, CUgraphNode node, const fcu_uses *hidden)
{
    CUgraphNodeParams params = {0};
    fcu_attachment *record = NULL;
    fcu_object *object = meet_part(call, FCU_HANDLE_GRAPH_NODE, node, graph);
    if (!object || object->attachment || fcu_newest_part(object))
        return object != NULL;
    if (!describe(call, node, &params))
        return false;
    if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        fcu_object *child = meet_part(call, FCU_HANDLE_GRAPH, params.graph.graph, object);
        return child && survey_graph(call, child, hidden);
    }
    if (params.type == CU_GRAPH_NODE_TYPE_KERNEL && !params.kernel.kern && !meet_launched_function(call))
        return false;
    if (params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        return fcu_record_allocation(call, object, &params);
    if (!make_record(call, &params, hidden, &record))
        return false;
    fcu_replace_record(object, record);
    return true;
}

static bool survey_graph(fcu_call *call, fcu_object *graph, const fcu_uses *hidden)
{
    fcu_node_list list;
    if (!fcu_list_nodes(call, graph->native, &list))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!survey_node(call, graph, list.nodes[i], hidden))
            return false;
    return true;
}

bool fcu_survey_node(fcu_call *call, fcu_object *graph, CUgraphNode node)
{
    return survey_node(call, graph, node, NULL);
}

bool fcu_clear_records(fcu_call *call, fcu_object *graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fcu_object *node = meet_part(call, FCU_HANDLE_GRAPH_NODE, nodes[i], graph);
        if (!node)
            return false;
        fcu_replace_record(node, NULL);
        for (fcu_object *inner = NULL; (inner = fcu_try_pin(call, fcu_newest_part(node)));) {
            fcu_transfer(inner, NULL, FCU_BORROWED);
            fcu_retire(call, inner, NULL);
        }
    }
    return !call->status;
}

bool fcu_survey_clone(fcu_call *call, fcu_object *clone, fcu_object *original)
{
    fcu_uses *uses = fcu_new_uses(call);
    if (!uses || !fcu_collect_uses(call, original, uses) || !fcu_footprint_inherit(call, clone, original))
        return false;
    size_t contexts = 0;
    for (size_t i = 0; i < uses->count; i++)
        if (uses->items[i].is_hidden)
            uses->items[contexts++] = uses->items[i];
    uses->count = contexts;
    fcu_condense_uses(uses);
    return survey_graph(call, clone, uses) && fcu_copy_order_of_sinks(call, clone, original);
}

typedef struct {
    fcu_call *call;
    const fcu_object *root;
    fcu_uses *uses;
} collection;

static bool collect(const fcu_object *object, void *data)
{
    const collection *into = data;
    /* A stale root is pinned, and so whole. Below a live one, what is stale has left the graph. */
    bool counts = object->kind == FCU_HANDLE_GRAPH_NODE && (object->live || !into->root->live);
    const node_record *record = counts ? (const node_record *)object->attachment : NULL;
    size_t first = into->uses->count;
    bool collected = !record || fcu_append_uses(into->call, into->uses, record->items, record->count);
    for (size_t i = first; i < into->uses->count; i++)
        into->uses->items[i].node = object->handle;
    return collected;
}

bool fcu_collect_uses(fcu_call *call, fcu_object *root, fcu_uses *uses)
{
    root = fcu_original(root);
    return fcu_visit_tree(root, collect, &(collection){call, root, uses});
}

bool fcu_pin_collected(fcu_call *call, fcu_object *root, fcu_uses *uses)
{
    if (fcu_is_being_recaptured(root))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE, "the graph is being captured anew. End that capture first.");
    fcu_condense_uses(uses);
    return fcu_pin_uses(call, uses) && fcu_enter_any(call, uses);
}

bool fcu_pin_contents(fcu_call *call, fcu_object *root)
{
    fcu_uses uses = {0};
    bool pinned = fcu_collect_uses(call, root, &uses) && fcu_pin_collected(call, root, &uses);
    fcu_clear_uses(&uses);
    return pinned;
}
