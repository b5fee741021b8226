#include "copy.h"
#include "../stream/capture.h"
#include "allocation.h"

/* The end of a copy from pageable memory is staged, and reaches the device after the call has returned. */
enum { STAGED_BYTES = 1 << 16, STAGING_DELAY_NS = 100000 };

typedef enum { ON_DEVICE, ANYWHERE } Place;
typedef enum { SYNCHRONOUS, ASYNCHRONOUS } Timing;

static CUresult run_copy(SimOperation *operation, CUresult fault)
{
    SimCopy *copy = (SimCopy *)operation;
    if (copy->staged)
        sim_sleep_ns(STAGING_DELAY_NS);
    memmove(sim_pointer(copy->destination), copy->staged ? copy->staged : sim_pointer(copy->source), copy->size);
    sim_memory_written(sim_pointer(copy->destination), copy->size);
    return fault;
}

static void finalize_copy(SimOperation *operation)
{
    free(((SimCopy *)operation)->staged);
}

static SimOperation *new_copy(CUdeviceptr destination, CUdeviceptr source, size_t size, bool staged)
{
    static const SimOperationType type = {
        .node_type = CU_GRAPH_NODE_TYPE_MEMCPY, .run = run_copy, .finalize = finalize_copy};
    SimCopy *copy = sim_operation_new(&type, sizeof *copy);
    *copy = (SimCopy){copy->operation, destination, source, size, NULL};
    if (staged)
        copy->staged = sim_duplicate(sim_pointer(source), size);
    sim_operation_need(&copy->operation, destination, size);
    sim_operation_need(&copy->operation, source, size);
    return &copy->operation;
}

static CUresult check_end(CUdeviceptr address, size_t size, Place place)
{
    SIM_REQUIRE(address);
    return place == ON_DEVICE || sim_allocation_at(address) ? sim_check_range(address, size) : CUDA_SUCCESS;
}

static bool on_device(const SimAllocation *allocation)
{
    return allocation && !sim_allocation_is_host(allocation) && allocation->type != SIM_MEMORY_MANAGED;
}

static CUresult copy_from_pageable(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream, Timing timing)
{
    size_t head = size - sim_min(size, STAGED_BYTES);
    if (head || timing == SYNCHRONOUS)
        SIM_TRY(sim_stream_run(stream, new_copy(to, from, head, false)));
    return sim_stream_submit(stream, new_copy(to + head, from + head, size - head, true));
}

static CUresult copy(CUdeviceptr to, Place to_place, CUdeviceptr from, Place from_place, size_t size, CUstream stream,
                     Timing timing)
{
    SIM_TRY(sim_stream(&stream));
    if (!size)
        return CUDA_SUCCESS;
    SIM_TRY(check_end(to, size, to_place));
    SIM_TRY(check_end(from, size, from_place));
    const SimAllocation *destination = sim_allocation_at(to), *source = sim_allocation_at(from);
    bool between_devices = on_device(destination) && on_device(source);
    if (stream->capture || between_devices || (timing == ASYNCHRONOUS && destination && source))
        return sim_stream_submit(stream, new_copy(to, from, size, false));
    if (!source && on_device(destination))
        return copy_from_pageable(to, from, size, stream, timing);
    return sim_stream_run(stream, new_copy(to, from, size, false));
}

#define COPY_MODELS(name, version, To, to_place, From, from_place)                                                     \
    SIM_MODEL(name, version, To to, From from, size_t size)                                                            \
    {                                                                                                                  \
        return copy((uintptr_t)to, to_place, (uintptr_t)from, from_place, size, NULL, SYNCHRONOUS);                    \
    }                                                                                                                  \
    SIM_MODEL(name##Async, version, To to, From from, size_t size, CUstream stream)                                    \
    {                                                                                                                  \
        return copy((uintptr_t)to, to_place, (uintptr_t)from, from_place, size, stream, ASYNCHRONOUS);                 \
    }

/* The header renames these to their _v2 forms. */
#undef cuMemcpyHtoD
#undef cuMemcpyDtoH
#undef cuMemcpyDtoD
#undef cuMemcpy
COPY_MODELS(cuMemcpyHtoD, 3020, CUdeviceptr, ON_DEVICE, const void *, ANYWHERE)
COPY_MODELS(cuMemcpyDtoH, 3020, void *, ANYWHERE, CUdeviceptr, ON_DEVICE)
COPY_MODELS(cuMemcpyDtoD, 3020, CUdeviceptr, ON_DEVICE, CUdeviceptr, ON_DEVICE)
COPY_MODELS(cuMemcpy, 4000, CUdeviceptr, ANYWHERE, CUdeviceptr, ANYWHERE)

SIM_MODEL(cuMemcpyPeerAsync, 4000, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
          size_t size, CUstream stream)
{
    SIM_TRY(sim_context(&to_context));
    SIM_TRY(sim_context(&from_context));
    return copy(to, ON_DEVICE, from, ON_DEVICE, size, stream, ASYNCHRONOUS);
}

/* It is ordered with the work of all three contexts. */
SIM_MODEL(cuMemcpyPeer, 4000, CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
          size_t size)
{
    CUcontext current;
    SIM_TRY(sim_current_context(&current));
    SIM_TRY(sim_context(&to_context));
    SIM_TRY(sim_context(&from_context));
    SIM_TRY(sim_stream_run(to_context->legacy_stream, NULL));
    SIM_TRY(sim_stream_run(from_context->legacy_stream, NULL));
    SIM_TRY(copy(to, ON_DEVICE, from, ON_DEVICE, size, NULL, SYNCHRONOUS));
    return sim_stream_run(current->legacy_stream, NULL);
}

static CUresult run_fill(SimOperation *operation, CUresult fault)
{
    const CUDA_MEMSET_NODE_PARAMS *fill = &((SimFill *)operation)->parameters;
    size_t row_bytes = fill->width * fill->elementSize;
    for (size_t y = 0; y < fill->height; y++) {
        char *row = sim_pointer(fill->dst + y * fill->pitch);
        memcpy(row, &fill->value, fill->elementSize);
        for (size_t done = fill->elementSize; done < row_bytes; done *= 2)
            memcpy(row + done, row, sim_min(done, row_bytes - done));
        sim_memory_written(row, row_bytes);
    }
    return fault;
}

CUresult sim_fill_new(SimOperation **operation, CUDA_MEMSET_NODE_PARAMS parameters)
{
    static const SimOperationType type = {.node_type = CU_GRAPH_NODE_TYPE_MEMSET, .run = run_fill};
    size_t element = parameters.elementSize, row_bytes = parameters.width * element, gaps = parameters.height - 1;
    SIM_REQUIRE((element == 1 || element == 2 || element == 4) && parameters.dst % element == 0);
    SIM_REQUIRE(parameters.width && parameters.width <= sim_device_bytes() && parameters.height);
    SIM_REQUIRE(!gaps || (parameters.pitch >= row_bytes && parameters.pitch % element == 0 &&
                          gaps <= sim_device_bytes() / parameters.pitch));
    SIM_TRY(sim_check_range(parameters.dst, gaps * parameters.pitch + row_bytes));
    SimFill *fill = sim_operation_new(&type, sizeof *fill);
    fill->parameters = parameters;
    sim_operation_need(&fill->operation, parameters.dst, gaps * parameters.pitch + row_bytes);
    *operation = &fill->operation;
    return CUDA_SUCCESS;
}

/* Even the synchronous forms wait only when they fill host memory. */
static CUresult fill(CUDA_MEMSET_NODE_PARAMS parameters, CUstream stream, Timing timing)
{
    SimOperation *operation;
    SIM_TRY(sim_stream(&stream));
    if (!parameters.width || !parameters.height)
        return CUDA_SUCCESS;
    SIM_TRY(sim_fill_new(&operation, parameters));
    bool waits = timing == SYNCHRONOUS && !on_device(sim_allocation_at(parameters.dst));
    return waits ? sim_stream_run(stream, operation) : sim_stream_submit(stream, operation);
}

#define FILL_MODELS(bits, Value)                                                                                       \
    SIM_MODEL(cuMemsetD##bits, 3020, CUdeviceptr to, Value value, size_t count)                                        \
    {                                                                                                                  \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, NULL, SYNCHRONOUS);               \
    }                                                                                                                  \
    SIM_MODEL(cuMemsetD##bits##Async, 3020, CUdeviceptr to, Value value, size_t count, CUstream stream)                \
    {                                                                                                                  \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, stream, ASYNCHRONOUS);            \
    }                                                                                                                  \
    SIM_MODEL(cuMemsetD2D##bits, 3020, CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height)         \
    {                                                                                                                  \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}, NULL, SYNCHRONOUS);      \
    }                                                                                                                  \
    SIM_MODEL(cuMemsetD2D##bits##Async, 3020, CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height,  \
              CUstream stream)                                                                                         \
    {                                                                                                                  \
        return fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}, stream, ASYNCHRONOUS);   \
    }

FILL_MODELS(8, unsigned char)
FILL_MODELS(16, unsigned short)
FILL_MODELS(32, unsigned)
