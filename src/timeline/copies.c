/* Under a trace, standing in for the driver's copies and fills, whichever part of flatcu makes them. */
#include "timeline/copies.h"

#include "driver/pointer.h"
#include "handles/call.h"
#include "timeline/timeline.h"

static fcu_driver_entries untimed_driver;

static const char *copy_name(bool from_host, bool to_host)
{
    static const char *const names[2][2] = {{"device to device", "device to host"}, {"host to device", "host to host"}};
    return names[from_host][to_host];
}

static bool is_on_host(CUmemorytype type, CUdeviceptr address)
{
    unsigned int found = type;
    if (type == CU_MEMORYTYPE_UNIFIED)
        (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &found, address);
    return !found || found == CU_MEMORYTYPE_HOST;
}

static uint64_t sum_of_sizes(const size_t *sizes, size_t count)
{
    uint64_t sum = 0;
    while (count)
        sum += sizes[--count];
    return sum;
}

/* A box with an array at either end is measured in elements of a size that is not at hand, and counts as nothing. */
static uint64_t bytes_of_boxes(const CUDA_MEMCPY3D_BATCH_OP *boxes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        if (boxes[i].src.type == CU_MEMCPY_OPERAND_TYPE_POINTER && boxes[i].dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER)
            sum += boxes[i].extent.width * boxes[i].extent.height * boxes[i].extent.depth;
    return sum;
}

#define A_BATCH(size) ((fcu_work){"copy", "batch of copies", .bytes = (size)})
#define A_COPY(from_host, to_host, size) ((fcu_work){"copy", copy_name(from_host, to_host), .bytes = (size)})
#define A_FILL(size) ((fcu_work){"fill", "fill", .bytes = (size)})
#define ANY_COPY A_COPY(is_on_host(CU_MEMORYTYPE_UNIFIED, from), is_on_host(CU_MEMORYTYPE_UNIFIED, to), bytes)
#define SHAPED_COPY(depth)                                                                                             \
    A_COPY(is_on_host(copy->srcMemoryType, copy->srcDevice), is_on_host(copy->dstMemoryType, copy->dstDevice),         \
           copy->WidthInBytes * copy->Height * (depth))

/* Each of these has a form for stream 0, and one with Async in its name and a stream at the end. */
// clang-format off
#define TIMED(X) \
    X(Memcpy, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes), ANY_COPY) \
    X(MemcpyHtoD, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes), A_COPY(true, false, bytes)) \
    X(MemcpyDtoH, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes), A_COPY(false, true, bytes)) \
    X(MemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes), A_COPY(false, false, bytes)) \
    X(MemcpyPeer, (CUdeviceptr to, CUcontext there, CUdeviceptr from, CUcontext here, size_t bytes), \
      (to, there, from, here, bytes), A_COPY(false, false, bytes)) \
    X(MemcpyHtoA, (CUarray to, size_t at, const void *from, size_t bytes), (to, at, from, bytes), A_COPY(true, false, bytes)) \
    X(MemcpyAtoH, (void *to, CUarray from, size_t at, size_t bytes), (to, from, at, bytes), A_COPY(false, true, bytes)) \
    X(Memcpy2D, (const CUDA_MEMCPY2D *copy), (copy), SHAPED_COPY(1)) \
    X(Memcpy3D, (const CUDA_MEMCPY3D *copy), (copy), SHAPED_COPY(copy->Depth)) \
    X(Memcpy3DPeer, (const CUDA_MEMCPY3D_PEER *copy), (copy), SHAPED_COPY(copy->Depth)) \
    X(MemsetD8, (CUdeviceptr to, unsigned char value, size_t count), (to, value, count), A_FILL(count)) \
    X(MemsetD16, (CUdeviceptr to, unsigned short value, size_t count), (to, value, count), A_FILL(2 * count)) \
    X(MemsetD32, (CUdeviceptr to, unsigned int value, size_t count), (to, value, count), A_FILL(4 * count)) \
    X(MemsetD2D8, (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height), \
      (to, pitch, value, width, height), A_FILL(width * height)) \
    X(MemsetD2D16, (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height), \
      (to, pitch, value, width, height), A_FILL(2 * width * height)) \
    X(MemsetD2D32, (CUdeviceptr to, size_t pitch, unsigned int value, size_t width, size_t height), \
      (to, pitch, value, width, height), A_FILL(4 * width * height))

/* These have one form, on the stream that follows the arguments. */
#define TIMED_SINGLY(X) \
    X(MemcpyAtoA, (CUarray to, size_t at, CUarray from, size_t start, size_t bytes), (to, at, from, start, bytes), NULL, \
      A_COPY(false, false, bytes)) \
    X(MemcpyAtoD, (CUdeviceptr to, CUarray from, size_t at, size_t bytes), (to, from, at, bytes), NULL, \
      A_COPY(false, false, bytes)) \
    X(MemcpyDtoA, (CUarray to, size_t at, CUdeviceptr from, size_t bytes), (to, at, from, bytes), NULL, \
      A_COPY(false, false, bytes)) \
    X(Memcpy2DUnaligned, (const CUDA_MEMCPY2D *copy), (copy), NULL, SHAPED_COPY(1)) \
    X(MemcpyWithAttributesAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *how, CUstream stream), \
      (to, from, bytes, how, stream), stream, ANY_COPY) \
    X(MemcpyBatchAsync_v12080, (ROWS, size_t *refused, CUstream stream), (ROW_NAMES, refused, stream), stream, \
      A_BATCH(sum_of_sizes(sizes, count))) \
    X(MemcpyBatchAsync_v13000, (ROWS, CUstream stream), (ROW_NAMES, stream), stream, A_BATCH(sum_of_sizes(sizes, count))) \
    X(Memcpy3DBatchAsync_v12080, (size_t count, BOXES, size_t *refused, unsigned long long flags, CUstream stream), \
      (count, boxes, refused, flags, stream), stream, A_BATCH(bytes_of_boxes(boxes, count))) \
    X(Memcpy3DBatchAsync_v13000, (size_t count, BOXES, unsigned long long flags, CUstream stream), \
      (count, boxes, flags, stream), stream, A_BATCH(bytes_of_boxes(boxes, count))) \
    X(Memcpy3DWithAttributesAsync, (BOXES, unsigned long long flags, CUstream stream), (boxes, flags, stream), stream, \
      A_BATCH(bytes_of_boxes(boxes, 1)))
#define ROWS CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *how, size_t *starts, size_t ways
#define ROW_NAMES to, from, sizes, count, how, starts, ways
#define BOXES CUDA_MEMCPY3D_BATCH_OP *boxes
// clang-format on

static fcu_piece *begin_in_current_context(CUstream stream)
{
    CUcontext context = NULL;
    (void)fcu_driver.CtxGetCurrent(&context);
    return fcu_timeline_begin(context, stream);
}

#define UNWRAPPED(...) __VA_ARGS__
#define DEFINE_TIMED_FORM(entry, parameters, arguments, stream, ...)                                                   \
    static CUresult timed_##entry parameters                                                                           \
    {                                                                                                                  \
        fcu_work work = __VA_ARGS__;                                                                                   \
        fcu_piece *piece = begin_in_current_context(stream);                                                           \
        CUresult status = untimed_driver.entry arguments;                                                              \
        fcu_timeline_end(piece, status == CUDA_SUCCESS ? &work : NULL);                                                \
        return status;                                                                                                 \
    }
#define DEFINE_TIMED(entry, parameters, arguments, ...)                                                                \
    DEFINE_TIMED_FORM(entry, parameters, arguments, NULL, __VA_ARGS__)                                                 \
    DEFINE_TIMED_FORM(entry##Async, (UNWRAPPED parameters, CUstream stream), (UNWRAPPED arguments, stream), stream,    \
                      __VA_ARGS__)
TIMED(DEFINE_TIMED)
TIMED_SINGLY(DEFINE_TIMED_FORM)

/* The time that the stream waits is no part of its next work. */
static CUresult timed_wait(CUstream stream, CUevent event, unsigned int flags)
{
    fcu_traced_work *of_call = fcu_trace_work_of_call();
    if (of_call)
        of_call->adjoining = 0;
    return untimed_driver.StreamWaitEvent(stream, event, flags);
}

static CUresult timed_stream_end(CUstream stream)
{
    fcu_timeline_forget((uintptr_t)stream);
    return untimed_driver.StreamDestroy(stream);
}

static void time_copies(void)
{
    untimed_driver = fcu_driver;
#define STAND_IN(entry, function) fcu_driver.entry = fcu_driver.entry ? (function) : NULL;
#define INSTALL_TIMED_FORM(entry, ...) STAND_IN(entry, timed_##entry)
#define INSTALL_TIMED(entry, ...) STAND_IN(entry, timed_##entry) STAND_IN(entry##Async, timed_##entry##Async)
    TIMED(INSTALL_TIMED)
    TIMED_SINGLY(INSTALL_TIMED_FORM)
    STAND_IN(StreamWaitEvent, timed_wait)
    STAND_IN(StreamDestroy, timed_stream_end)
}

bool fcu_timeline_enter(const char *name, const char *layout, const uint64_t *values, size_t count)
{
    if (!fcu_watch_traced_driver)
        fcu_watch_traced_driver = time_copies;
    return fcu_trace_enter(name, layout, values, count);
}
