/* Allocating and freeing in stream order. */
#include "../stream/capture.h"
#include "pool.h"

/* Holds an allocation loosely: a reset may destroy it first, and its address may be reused. */
typedef struct {
    SimOperation operation;
    SimAllocation *allocation;
    uint64_t id;
} MemoryStep;

/* A free takes effect when its last user lets go: at once in a stream, and with the graph in a capture. */
static void finalize_free(SimOperation *operation)
{
    MemoryStep *step = (MemoryStep *)operation;
    if (!step->allocation->object.alive || step->allocation->id != step->id)
        return;
    if (step->allocation->pool)
        step->allocation->pool->leaving -= step->allocation->size;
    sim_object_destroy(step->allocation);
}

static CUresult submit(CUstream stream, const SimOperationType *type, SimAllocation *allocation)
{
    MemoryStep *step = sim_operation_new(type, sizeof *step);
    step->allocation = allocation;
    step->id = allocation->id;
    return sim_stream_submit(stream, &step->operation);
}

static CUresult pool_stream(CUstream *stream)
{
    SIM_TRY(sim_stream(stream));
    return (*stream)->context->device->has_pools ? sim_capture_check(*stream) : CUDA_ERROR_NOT_SUPPORTED;
}

SIM_MODEL(cuMemAllocFromPoolAsync, 11020, CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    static const SimOperationType type = {.node_type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .run = sim_run_nothing};
    SimAllocation *allocation;
    SIM_TRY(pool_stream(&stream));
    SIM_REQUIRE(address && !pool->imported);
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    SIM_TRY(stream->capture ? sim_allocate(&allocation, SIM_MEMORY_POOL, size, stream->context, NULL)
                            : sim_pool_allocate(pool, &allocation, size, stream->context));
    *address = allocation->base;
    return stream->capture ? submit(stream, &type, allocation) : CUDA_SUCCESS;
}

SIM_MODEL(cuMemAllocAsync, 11020, CUdeviceptr *address, size_t size, CUstream stream)
{
    CUmemoryPool pool;
    SIM_TRY(pool_stream(&stream));
    SIM_TRY(sim_current_pool(stream->context->device, &pool));
    return sim_cuMemAllocFromPoolAsync_v11020(address, size, pool, stream);
}

SIM_MODEL(cuMemFreeAsync, 11020, CUdeviceptr address, CUstream stream)
{
    static const SimOperationType type = {
        .node_type = CU_GRAPH_NODE_TYPE_MEM_FREE, .run = sim_run_nothing, .finalize = finalize_free};
    SIM_TRY(pool_stream(&stream));
    if (!address)
        return CUDA_SUCCESS;
    SIM_TRY(sim_check_range(address, 1));
    SimAllocation *allocation = sim_allocation_at(address);
    SIM_REQUIRE(allocation->base == address);
    bool of_graph = allocation->type == SIM_MEMORY_POOL && !allocation->pool;
    SIM_REQUIRE(of_graph || (!stream->capture && (allocation->pool || allocation->type == SIM_MEMORY_DEVICE)));
    if (allocation->is_a_nodes && !stream->capture)
        return sim_take_from_node(allocation);
    allocation->free_queued = true;
    if (allocation->pool)
        allocation->pool->leaving += allocation->size;
    return submit(stream, &type, allocation);
}
