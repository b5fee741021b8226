/* Under a trace, standing in for the driver's copies and fills, whichever part of flatcu makes them. */
#include "timeline/copies.h"

#include "driver/copy_entries.h"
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
#define A_SHAPED_COPY(depth)                                                                                           \
    A_COPY(is_on_host(copy->srcMemoryType, copy->srcDevice), is_on_host(copy->dstMemoryType, copy->dstDevice),         \
           copy->WidthInBytes * copy->Height * (depth))

#define WORK_OF_ANY_COPY A_COPY(is_on_host(CU_MEMORYTYPE_UNIFIED, from), is_on_host(CU_MEMORYTYPE_UNIFIED, to), bytes)
#define WORK_OF_BATCH_OF_ONE WORK_OF_ANY_COPY
#define WORK_OF_HOST_TO_DEVICE A_COPY(true, false, bytes)
#define WORK_OF_HOST_TO_ARRAY WORK_OF_HOST_TO_DEVICE
#define WORK_OF_DEVICE_TO_HOST A_COPY(false, true, bytes)
#define WORK_OF_ARRAY_TO_HOST WORK_OF_DEVICE_TO_HOST
#define WORK_OF_DEVICE_TO_DEVICE A_COPY(false, false, bytes)
#define WORK_OF_ARRAY_TO_DEVICE WORK_OF_DEVICE_TO_DEVICE
#define WORK_OF_DEVICE_TO_ARRAY WORK_OF_DEVICE_TO_DEVICE
#define WORK_OF_RECTANGLE A_SHAPED_COPY(1)
#define WORK_OF_BOX A_SHAPED_COPY(copy->Depth)
#define WORK_OF_BATCH A_BATCH(sum_of_sizes(sizes, count))
#define WORK_OF_BOXES(count) A_BATCH(bytes_of_boxes(boxes, count))
#define WORK_OF_FILL(size) ((fcu_work){"fill", "fill", .bytes = (size)})

// clang-format off
#define TIMED_TWINS(X) \
    FCU_TWIN_COPIES(X) \
    X(MemsetD8, (CUdeviceptr to, unsigned char value, size_t count), (to, value, count), FILL(count)) \
    X(MemsetD16, (CUdeviceptr to, unsigned short value, size_t count), (to, value, count), FILL(2 * count)) \
    X(MemsetD32, (CUdeviceptr to, unsigned int value, size_t count), (to, value, count), FILL(4 * count)) \
    X(MemsetD2D8, (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height), \
      (to, pitch, value, width, height), FILL(width * height)) \
    X(MemsetD2D16, (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height), \
      (to, pitch, value, width, height), FILL(2 * width * height)) \
    X(MemsetD2D32, (CUdeviceptr to, size_t pitch, unsigned int value, size_t width, size_t height), \
      (to, pitch, value, width, height), FILL(4 * width * height))

#define TIMED_ALONE(X) \
    FCU_LONE_COPIES(X) \
    X(MemcpyAtoA, (CUarray to, size_t at, CUarray from, size_t start, size_t bytes), (to, at, from, start, bytes), NULL, \
      DEVICE_TO_DEVICE)
// clang-format on

static fcu_piece *begin_in_current_context(CUstream stream)
{
    CUcontext context = NULL;
    (void)fcu_driver.CtxGetCurrent(&context);
    return fcu_timeline_begin(context, stream);
}

#define DEFINE_TIMED(entry, parameters, arguments, stream, form)                                                       \
    static CUresult timed_##entry parameters                                                                           \
    {                                                                                                                  \
        fcu_work work = WORK_OF_##form;                                                                                \
        fcu_piece *piece = begin_in_current_context(stream);                                                           \
        CUresult status = untimed_driver.entry arguments;                                                              \
        fcu_timeline_end(piece, status == CUDA_SUCCESS ? &work : NULL);                                                \
        return status;                                                                                                 \
    }
#define DEFINE_TIMED_TWINS(...) FCU_BOTH_TWINS(DEFINE_TIMED, __VA_ARGS__)
TIMED_TWINS(DEFINE_TIMED_TWINS)
TIMED_ALONE(DEFINE_TIMED)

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
#define INSTALL_TIMED(entry, ...) STAND_IN(entry, timed_##entry)
#define INSTALL_TIMED_TWINS(...) FCU_BOTH_TWINS(INSTALL_TIMED, __VA_ARGS__)
    TIMED_TWINS(INSTALL_TIMED_TWINS)
    TIMED_ALONE(INSTALL_TIMED)
    STAND_IN(StreamWaitEvent, timed_wait)
    STAND_IN(StreamDestroy, timed_stream_end)
}

bool fcu_timeline_enter(const char *name, const char *layout, const uint64_t *values, size_t count)
{
    if (!fcu_watch_traced_driver)
        fcu_watch_traced_driver = time_copies;
    return fcu_trace_enter(name, layout, values, count);
}
