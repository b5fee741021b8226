/* Finding what a node uses, from its parameters. */
#include "driver/pointer.h"
#include "graph/node.h"
#include "graph/uses.h"
#include "handles/survey.h"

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

/* To the driver, what was made through a green context belongs to its primary one. */
static bool note_outermost(const fcu_object *context, void *data)
{
    found_uses *found = data;
    found->items[found->count++] =
        (fcu_node_use){.identity = fcu_outermost_context(context)->handle, .kind = FCU_HANDLE_CONTEXT};
    return true;
}

static bool note_lifetime(const fcu_object *object, void *data)
{
    found_uses *found = data;
    found->is_green = object->owner && object->owner->kind == FCU_HANDLE_GREEN_CONTEXT;
    object = lifetime_of(object);
    if (object)
        found->items[found->count++] = (fcu_node_use){.identity = object->handle, .kind = object->kind};
    return !object || !object->context || object->context == object || note_outermost(object->context, found);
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

/* The driver puts a copy or a memset in the context of its memory, whichever one it is given. This looks at the uses
   from `first` on, up to `most` of them. */
static bool add_contexts_of_memory(fcu_call *call, fcu_uses *uses, size_t first, size_t most)
{
    for (size_t i = first, end = uses->count; i < end && i - first < most; i++) {
        found_uses found = {0};
        if (uses->items[i].has_context)
            fcu_visit_native(FCU_HANDLE_CONTEXT, fcu_context_at(uses->items[i].address), note_outermost, &found);
        if (!fcu_append_uses(call, uses, found.items, found.count))
            return false;
    }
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

bool fcu_find_uses(fcu_call *call, const CUgraphNodeParams *params, const fcu_uses *hidden, fcu_uses *uses)
{
    const CUDA_MEMCPY3D *copy = &params->memcpy.copyParams;
    if (!add_named_context(call, uses, *params))
        return false;
    size_t first = uses->count;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return add_kernel(call, uses, &params->kernel, hidden != NULL);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        /* Only the source's context counts, unless that is pageable. */
        return add_end_of_copy(call, uses, copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcArray) &&
               add_end_of_copy(call, uses, copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstArray) &&
               note_if_staged(uses, first) && add_contexts_of_memory(call, uses, first, 1) &&
               add_hidden_context(call, uses, params->memcpy.copyCtx, hidden);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return add_memory(call, uses, params->memset.dst) && add_contexts_of_memory(call, uses, first, 1) &&
               add_hidden_context(call, uses, params->memset.ctx, hidden);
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
        return add_copies(call, uses, &params->memcpyBatch) && add_contexts_of_memory(call, uses, first, SIZE_MAX) &&
               add_hidden_context(call, uses, NULL, hidden);
    case CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH:
        return add_fabric_copies(call, uses, &params->fabricCpyBatch) &&
               add_contexts_of_memory(call, uses, first, SIZE_MAX) && add_hidden_context(call, uses, NULL, hidden);
    default:
        /* Whatever else a newer type does, it runs in the context that it was captured in. */
        return params->type <= CU_GRAPH_NODE_TYPE_CONDITIONAL || add_hidden_context(call, uses, NULL, hidden);
    }
}
