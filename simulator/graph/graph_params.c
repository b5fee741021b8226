/* From a node's parameters to its operation, and back. */
#include "../code/launch.h"
#include "../code/library.h"
#include "../core/entry.h"
#include "../memory/array.h"
#include "../memory/copy.h"
#include "../stream/memop.h"
#include "../stream/stream.h"
#include "graph.h"

/* A node that the launch of its graph carries out itself, or that has no effect here. */
typedef struct {
    SimOperation operation;
    CUgraphNodeParams params;
    SimOperation *held; /* its allocation or its condition */
    void *lists[5];
} Described;

static void finalize_described(SimOperation *operation)
{
    Described *described = (Described *)operation;
    sim_operation_release(described->held);
    for (size_t i = 0; i < SIM_COUNT(described->lists); i++)
        free(described->lists[i]);
}

static CUresult run_copies(SimOperation *operation, CUresult fault)
{
    const CUDA_MEMCPY_BATCH_NODE_PARAMS *batch = &((Described *)operation)->params.memcpyBatch;
    for (size_t i = 0; i < batch->count; i++) {
        memmove(sim_pointer(batch->dsts[i]), sim_pointer(batch->srcs[i]), batch->sizes[i]);
        sim_memory_written(sim_pointer(batch->dsts[i]), batch->sizes[i]);
    }
    return fault;
}

static CUresult check_described(const CUgraphNodeParams *params)
{
    const CUDA_MEMCPY_BATCH_NODE_PARAMS *batch = &params->memcpyBatch;
    /* The tests look at its parameters alone. */
    if (params->type == CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH)
        return sim_observer ? CUDA_SUCCESS : sim_unsupported("a node of", "fabric copies");
    if (params->type != CU_GRAPH_NODE_TYPE_MEMCPY_BATCH)
        return (unsigned)params->type <= CU_GRAPH_NODE_TYPE_CONDITIONAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < batch->count; i++) {
        SIM_TRY(sim_check_range(batch->dsts[i], batch->sizes[i]));
        SIM_TRY(sim_check_range(batch->srcs[i], batch->sizes[i]));
    }
    return CUDA_SUCCESS;
}

#define KEEP(slot, list, count)                                                                                        \
    ((list) = described->lists[slot] = (count) ? sim_duplicate(list, (count) * sizeof(__typeof__(*(list)))) : NULL)

static CUresult describe_node(SimOperation **operation, CUgraphNodeParams *params)
{
    static SimOperationType types[CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH + 1];
    SimOperation *held = NULL;
    SIM_TRY(check_described(params));
    if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        SIM_TRY(sim_graph_allocate(&held, &params->alloc));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        held = sim_operation_retain(sim_pointer(params->conditional.handle - offsetof(SimCondition, value)));
    if (!types[params->type].run)
        types[params->type] = (SimOperationType){
            params->type, params->type == CU_GRAPH_NODE_TYPE_MEMCPY_BATCH ? run_copies : sim_run_nothing, false,
            finalize_described};
    Described *described = sim_operation_new(&types[params->type], sizeof *described);
    described->params = *params;
    described->held = held;
    CUgraphNodeParams *kept = &described->params;
    if (kept->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        KEEP(0, kept->alloc.accessDescs, kept->alloc.accessDescCount);
    } else if (kept->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL) {
        KEEP(0, kept->extSemSignal.extSemArray, kept->extSemSignal.numExtSems);
        KEEP(1, kept->extSemSignal.paramsArray, kept->extSemSignal.numExtSems);
    } else if (kept->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT) {
        KEEP(0, kept->extSemWait.extSemArray, kept->extSemWait.numExtSems);
        KEEP(1, kept->extSemWait.paramsArray, kept->extSemWait.numExtSems);
    } else if (kept->type == CU_GRAPH_NODE_TYPE_MEMCPY_BATCH) {
        KEEP(0, kept->memcpyBatch.dsts, kept->memcpyBatch.count);
        KEEP(1, kept->memcpyBatch.srcs, kept->memcpyBatch.count);
        KEEP(2, kept->memcpyBatch.sizes, kept->memcpyBatch.count);
        KEEP(3, kept->memcpyBatch.attrs, kept->memcpyBatch.numAttrs);
        KEEP(4, kept->memcpyBatch.attrsIdxs, kept->memcpyBatch.numAttrs);
        for (size_t i = 0; i < kept->memcpyBatch.count; i++) {
            sim_operation_need(&described->operation, kept->memcpyBatch.dsts[i], kept->memcpyBatch.sizes[i]);
            sim_operation_need(&described->operation, kept->memcpyBatch.srcs[i], kept->memcpyBatch.sizes[i]);
        }
    } else if (kept->type == CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH) {
        KEEP(0, kept->fabricCpyBatch.opList, kept->fabricCpyBatch.numOps);
    }
    *operation = &described->operation;
    return CUDA_SUCCESS;
}

static CUresult launch_of(SimOperation **operation, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel)
{
    CUcontext current, context = kernel->ctx;
    if (sim_current_context(&current) == CUDA_ERROR_INVALID_CONTEXT)
        sim_crash("a kernel node is given with no current context");
    SIM_TRY(sim_context(&context));
    CUfunction function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    SIM_TRY(sim_object_check(function, kernel->func ? SIM_CUfunction : SIM_CUkernel));
    SIM_TRY(sim_function_on(&function, context->legacy_stream));
    SimShape shape = {{kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                      {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
                      kernel->sharedMemBytes};
    SIM_TRY(sim_launch_new(operation, function, shape, kernel->kernelParams, kernel->extra));
    ((SimLaunch *)*operation)->kernel = kernel->func ? NULL : kernel->kern;
    ((SimLaunch *)*operation)->green = context->green ? context : NULL;
    return CUDA_SUCCESS;
}

CUresult sim_node_operation(SimOperation **operation, CUgraphNodeParams *params)
{
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &params->memset;
    *operation = NULL;
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_of(operation, &params->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return sim_box_copy_new(operation, &params->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return sim_fill_new(operation, (CUDA_MEMSET_NODE_PARAMS){fill->dst, fill->pitch, fill->value, fill->elementSize,
                                                                 fill->width, fill->height});
    case CU_GRAPH_NODE_TYPE_HOST:
        SIM_REQUIRE(params->host.fn);
        *operation = sim_host_call_new(params->host.fn, params->host.userData);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return sim_batch_new(operation, params->memOp.count, params->memOp.paramArray, params->memOp.flags);
    default:
        return describe_node(operation, params);
    }
}

static CUDA_KERNEL_NODE_PARAMS_v3 kernel_params(const SimLaunch *launch)
{
    SimDimensions grid = launch->shape.grid, block = launch->shape.block;
    (void)sim_object_check(launch->function, SIM_CUfunction);
    return (CUDA_KERNEL_NODE_PARAMS_v3){launch->function,
                                        grid.x,
                                        grid.y,
                                        grid.z,
                                        block.x,
                                        block.y,
                                        block.z,
                                        launch->shape.shared_bytes,
                                        launch->arguments.items,
                                        NULL,
                                        launch->kernel,
                                        launch->green ? launch->green : launch->function->module->context};
}

static CUDA_MEMCPY3D copy_params(const SimOperation *operation)
{
    const SimCopy *copy = (const SimCopy *)operation;
    if (sim_box_copy_parameters(operation))
        return *sim_box_copy_parameters(operation);
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = copy->source,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = copy->destination,
                           .WidthInBytes = copy->size,
                           .Height = 1,
                           .Depth = 1};
}

CUgraphNodeParams sim_node_params(CUgraphNode node)
{
    SimOperation *operation = node->operation;
    CUgraphNodeParams params = {.type = sim_node_type(node)};
    if (!operation)
        return params;
    if (operation->type->finalize == finalize_described)
        params = ((Described *)operation)->params;
    else if (params.type == CU_GRAPH_NODE_TYPE_KERNEL)
        params.kernel = kernel_params((SimLaunch *)operation);
    else if (params.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        params.memcpy.copyParams = copy_params(operation);
    else if (params.type == CU_GRAPH_NODE_TYPE_MEMSET)
        memcpy(&params.memset, &((SimFill *)operation)->parameters, sizeof(CUDA_MEMSET_NODE_PARAMS));
    else if (params.type == CU_GRAPH_NODE_TYPE_HOST)
        params.host = (CUDA_HOST_NODE_PARAMS_v2){.fn = ((SimHostCall *)operation)->function,
                                                 .userData = ((SimHostCall *)operation)->data};
    else if (params.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        params.memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){NULL, (unsigned)((SimBatch *)operation)->count,
                                                          ((SimBatch *)operation)->steps, 0};
    if (params.type == CU_GRAPH_NODE_TYPE_GRAPH)
        params.graph.graph = node->bodies.items[0];
    return params;
}
