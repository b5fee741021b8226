/* Copies of rectangles and boxes, and all copies to and from arrays. */
#include "allocation.h"
#include "array.h"

/* One end of a copy: its first byte, and the steps to the next row and slice. */
typedef struct {
    CUdeviceptr start;
    size_t row_step, slice_step;
    bool pageable;
    size_t extent; /* 0 unless it is in an allocation */
} End;

typedef struct {
    SimOperation operation;
    CUDA_MEMCPY3D parameters;
    End to, from;
} BoxCopy;

/* The fields that the driver's struct has once for each end. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, pitch, height;
} BoxPlace;

#define PLACE(box, end)                                                                                                \
    ((BoxPlace){(box)->end##MemoryType, (box)->end##Host, (box)->end##Device, (box)->end##Array, (box)->end##XInBytes, \
                (box)->end##Y, (box)->end##Z, (box)->end##Pitch, (box)->end##Height})

static bool fits(size_t offset, size_t length, size_t limit)
{
    return length <= limit && offset <= limit - length;
}

static CUresult find_end(End *end, BoxPlace place, const CUDA_MEMCPY3D *box)
{
    CUdeviceptr base = place.type == CU_MEMORYTYPE_HOST ? (uintptr_t)place.host : place.device;
    bool in_array = place.type == CU_MEMORYTYPE_ARRAY;
    SIM_REQUIRE(place.type >= CU_MEMORYTYPE_HOST && place.type <= CU_MEMORYTYPE_UNIFIED);
    if (in_array) {
        SIM_TRY(sim_check_array(place.array));
        base = (uintptr_t)place.array->bytes;
        place.pitch = sim_array_row_bytes(place.array);
        place.height = sim_extent(place.array->shape.Height);
        SIM_REQUIRE(fits(place.z, box->Depth, sim_extent(place.array->shape.Depth)));
    }
    SIM_REQUIRE(base && place.pitch <= INT32_MAX);
    SIM_REQUIRE((!in_array && box->Height == 1) || fits(place.x, box->WidthInBytes, place.pitch));
    SIM_REQUIRE((!in_array && box->Depth == 1) || fits(place.y, box->Height, place.height));
    size_t slice = place.pitch * place.height;
    CUdeviceptr start = base + place.z * slice + place.y * place.pitch + place.x;
    *end = (End){start, place.pitch, slice, !in_array && place.type != CU_MEMORYTYPE_DEVICE && !sim_allocation_at(base),
                 0};
    if (in_array || end->pageable)
        return CUDA_SUCCESS;
    end->extent = (box->Depth - 1) * slice + (box->Height - 1) * place.pitch + box->WidthInBytes;
    return sim_check_range(start, end->extent);
}

static void *row_of(End end, size_t y, size_t z)
{
    return sim_pointer(end.start + z * end.slice_step + y * end.row_step);
}

static CUresult run_box_copy(SimOperation *operation, CUresult fault)
{
    const BoxCopy *copy = (BoxCopy *)operation;
    for (size_t z = 0; z < copy->parameters.Depth; z++)
        for (size_t y = 0; y < copy->parameters.Height; y++) {
            memmove(row_of(copy->to, y, z), row_of(copy->from, y, z), copy->parameters.WidthInBytes);
            sim_memory_written(row_of(copy->to, y, z), copy->parameters.WidthInBytes);
        }
    return fault;
}

static const SimOperationType box_copy_type = {.node_type = CU_GRAPH_NODE_TYPE_MEMCPY, .run = run_box_copy};

CUresult sim_box_copy_new(SimOperation **operation, const CUDA_MEMCPY3D *box)
{
    End to, from;
    SIM_REQUIRE(box && box->WidthInBytes && box->Height && box->Depth && !box->srcLOD && !box->dstLOD);
    SIM_REQUIRE(box->Height <= INT32_MAX && box->Depth <= INT32_MAX);
    SIM_TRY(find_end(&to, PLACE(box, dst), box));
    SIM_TRY(find_end(&from, PLACE(box, src), box));
    BoxCopy *copy = sim_operation_new(&box_copy_type, sizeof *copy);
    *copy = (BoxCopy){copy->operation, *box, to, from};
    sim_operation_need(&copy->operation, to.start, to.extent);
    sim_operation_need(&copy->operation, from.start, from.extent);
    *operation = &copy->operation;
    return CUDA_SUCCESS;
}

const CUDA_MEMCPY3D *sim_box_copy_parameters(const SimOperation *operation)
{
    return operation && operation->type == &box_copy_type ? &((const BoxCopy *)operation)->parameters : NULL;
}

CUresult sim_copy_box(const CUDA_MEMCPY3D *box, CUstream stream, bool synchronous)
{
    SimOperation *operation;
    SIM_TRY(sim_stream(&stream));
    SIM_REQUIRE(box);
    if (!box->WidthInBytes || !box->Height || !box->Depth)
        return CUDA_SUCCESS;
    SIM_TRY(sim_box_copy_new(&operation, box));
    const BoxCopy *copy = (BoxCopy *)operation;
    bool waits = synchronous || (!stream->capture && (copy->to.pageable || copy->from.pageable));
    return waits ? sim_stream_run(stream, operation) : sim_stream_submit(stream, operation);
}

#define END_FIELDS(copy, end)                                                                                          \
    .end##MemoryType = (copy)->end##MemoryType, .end##Host = (copy)->end##Host, .end##Device = (copy)->end##Device,    \
    .end##Array = (copy)->end##Array, .end##XInBytes = (copy)->end##XInBytes, .end##Y = (copy)->end##Y,                \
    .end##Pitch = (copy)->end##Pitch
#define RECTANGLE_FIELDS(copy)                                                                                         \
    END_FIELDS(copy, src), END_FIELDS(copy, dst), .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height

static CUresult copy_rectangle(const CUDA_MEMCPY2D *copy, CUstream stream, bool synchronous)
{
    SIM_REQUIRE(copy);
    return sim_copy_box(&(CUDA_MEMCPY3D){RECTANGLE_FIELDS(copy), .Depth = 1}, stream, synchronous);
}

static bool is_mapping(CUmemorytype type, CUdeviceptr address)
{
    const SimAllocation *allocation = sim_allocation_at(address);
    return (type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED) && allocation && allocation->physical;
}

static CUresult copy_to_peer(const CUDA_MEMCPY3D_PEER *copy, CUstream stream, bool synchronous)
{
    SIM_REQUIRE(copy);
    CUcontext to = copy->dstContext, from = copy->srcContext;
    if ((!to && is_mapping(copy->dstMemoryType, copy->dstDevice)) ||
        (!from && is_mapping(copy->srcMemoryType, copy->srcDevice)))
        sim_crash("a copy between peers names no context for mapped memory");
    SIM_TRY(sim_context(&to));
    SIM_TRY(sim_context(&from));
    CUDA_MEMCPY3D box = {RECTANGLE_FIELDS(copy),       .srcZ = copy->srcZ,           .dstZ = copy->dstZ,
                         .srcHeight = copy->srcHeight, .dstHeight = copy->dstHeight, .Depth = copy->Depth};
    return sim_copy_box(&box, stream, synchronous);
}

#define BOX_MODELS(name, version, Struct, function)                                                                    \
    SIM_MODEL(name, version, const Struct *copy)                                                                       \
    {                                                                                                                  \
        return function(copy, NULL, true);                                                                             \
    }                                                                                                                  \
    SIM_MODEL(name##Async, version, const Struct *copy, CUstream stream)                                               \
    {                                                                                                                  \
        return function(copy, stream, false);                                                                          \
    }

/* The header renames these to their _v2 forms. */
#undef cuMemcpy2D
#undef cuMemcpy3D
#undef cuMemcpy3DPeer
BOX_MODELS(cuMemcpy2D, 3020, CUDA_MEMCPY2D, copy_rectangle)
BOX_MODELS(cuMemcpy3D, 3020, CUDA_MEMCPY3D, sim_copy_box)
BOX_MODELS(cuMemcpy3DPeer, 4000, CUDA_MEMCPY3D_PEER, copy_to_peer)

SIM_MODEL(cuMemcpy2DUnaligned, 3020, const CUDA_MEMCPY2D *copy)
{
    return copy_rectangle(copy, NULL, true);
}

#define HOST(end, pointer) .end##MemoryType = CU_MEMORYTYPE_HOST, .end##Host = (pointer)
#define DEVICE(end, address) .end##MemoryType = CU_MEMORYTYPE_DEVICE, .end##Device = (address)
#define ARRAY(end, array, offset)                                                                                      \
    .end##MemoryType = CU_MEMORYTYPE_ARRAY, .end##Array = (array), .end##XInBytes = (offset)
#define ROW(to, from, bytes) (&(CUDA_MEMCPY3D){to, from, .WidthInBytes = (bytes), .Height = 1, .Depth = 1})

SIM_MODEL(cuMemcpyDtoA, 3020, CUarray to, size_t offset, CUdeviceptr from, size_t bytes)
{
    return sim_copy_box(ROW(ARRAY(dst, to, offset), DEVICE(src, from), bytes), NULL, true);
}

SIM_MODEL(cuMemcpyAtoD, 3020, CUdeviceptr to, CUarray from, size_t offset, size_t bytes)
{
    return sim_copy_box(ROW(DEVICE(dst, to), ARRAY(src, from, offset), bytes), NULL, true);
}

SIM_MODEL(cuMemcpyAtoA, 3020, CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t bytes)
{
    return sim_copy_box(ROW(ARRAY(dst, to, to_offset), ARRAY(src, from, from_offset), bytes), NULL, true);
}

SIM_MODEL(cuMemcpyHtoA, 3020, CUarray to, size_t offset, const void *from, size_t bytes)
{
    return sim_copy_box(ROW(ARRAY(dst, to, offset), HOST(src, from), bytes), NULL, true);
}

SIM_MODEL(cuMemcpyAtoH, 3020, void *to, CUarray from, size_t offset, size_t bytes)
{
    return sim_copy_box(ROW(HOST(dst, to), ARRAY(src, from, offset), bytes), NULL, true);
}

SIM_MODEL(cuMemcpyHtoAAsync, 3020, CUarray to, size_t offset, const void *from, size_t bytes, CUstream stream)
{
    return sim_copy_box(ROW(ARRAY(dst, to, offset), HOST(src, from), bytes), stream, false);
}

SIM_MODEL(cuMemcpyAtoHAsync, 3020, void *to, CUarray from, size_t offset, size_t bytes, CUstream stream)
{
    return sim_copy_box(ROW(HOST(dst, to), ARRAY(src, from, offset), bytes), stream, false);
}
