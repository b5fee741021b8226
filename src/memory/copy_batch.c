#include "memory/calls.gen.h"

#include "handles/turns.h"
#include "memory/batch.h"

/* Before 13.0 the driver says which copy it refused. */
static bool explain_batch(fcu_call *call, CUstream stream, size_t refused)
{
    if (refused != SIZE_MAX)
        fcu_explain(call, "The driver refused copy %zu, counting from 0.", refused);
    if (!stream || stream == CU_STREAM_LEGACY)
        fcu_explain(call, "A batch cannot go on stream 0 or 1. Use a stream from fcuStreamCreate.");
    return false;
}

static bool check_starts(fcu_call *call, const size_t *starts, size_t start_count, size_t item_count, size_t count)
{
    if (start_count != item_count || (count && !item_count))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "attribute_count is %zu, and FCU_OPT_MEMCPY_ATTRIBUTES_ITEM opens %zu items. Give at least one "
                        "item, and a start for each.",
                        start_count, item_count);
    return fcu_check_starts(call, starts, start_count, count, "attribute_starts");
}

/* There the driver crashes on a batch that copies between memory of no context, such as a pool's. So each copy goes
   alone, as an ordinary one. */
static bool is_in_green_context(const fcu_call *call, CUstream stream)
{
    return stream && stream != CU_STREAM_LEGACY && fcu_green_context_of(call->context);
}

/* An ordinary copy reads its source in the stream's order, which is too late for one that lasts only for the call. */
static bool finish_copy(fcu_call *call, CUresult status, CUmemcpySrcAccessOrder order, CUstream stream, size_t index)
{
    return (fcu_check(call, status) || explain_batch(call, stream, index)) &&
           (order != CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL || FCU_DRIVER(call, StreamSynchronize, stream));
}

bool fcu_do_MemcpyBatchAsync(fcu_call *call, CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                             CUmemcpyAttributes *items, size_t item_count, size_t *starts, size_t start_count,
                             CUstream stream)
{
    if (!check_starts(call, starts, start_count, item_count, count) ||
        !fcu_check_sizes(call, sizes, count, "one of sizes"))
        return false;
    if (is_in_green_context(call, stream)) {
        for (size_t i = 0, item = 0; i < count; i++) {
            item += item + 1 < item_count && starts[item + 1] == i;
            if (!finish_copy(call, FCU_TRY(MemcpyAsync, dsts[i], srcs[i], sizes[i], stream), items[item].srcAccessOrder,
                             stream, i))
                return false;
        }
        return true;
    }
    size_t refused = SIZE_MAX;
    CUresult status =
        fcu_driver.MemcpyBatchAsync_v13000
            ? fcu_driver.MemcpyBatchAsync_v13000(dsts, srcs, sizes, count, items, starts, item_count, stream)
            : fcu_driver.MemcpyBatchAsync_v12080(dsts, srcs, sizes, count, items, starts, item_count, &refused, stream);
    return fcu_check(call, status) || explain_batch(call, stream, refused);
}

static CUresult queue_boxes(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *refused, unsigned long long flags,
                            CUstream stream)
{
    return fcu_driver.Memcpy3DBatchAsync_v13000
               ? fcu_driver.Memcpy3DBatchAsync_v13000(count, copies, flags, stream)
               : fcu_driver.Memcpy3DBatchAsync_v12080(count, copies, refused, flags, stream);
}

/* An array has a context. Between addresses, the extent is in bytes, and rows and layers of 0 are packed. */
static CUresult queue_box_alone(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags, CUstream stream)
{
    if (box->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER || box->dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return queue_boxes(1, box, &(size_t){0}, flags, stream);
    CUextent3D extent = box->extent;
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = box->src.op.ptr.ptr,
                          .srcPitch = box->src.op.ptr.rowLength ? box->src.op.ptr.rowLength : extent.width,
                          .srcHeight = box->src.op.ptr.layerHeight ? box->src.op.ptr.layerHeight : extent.height,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = box->dst.op.ptr.ptr,
                          .dstPitch = box->dst.op.ptr.rowLength ? box->dst.op.ptr.rowLength : extent.width,
                          .dstHeight = box->dst.op.ptr.layerHeight ? box->dst.op.ptr.layerHeight : extent.height,
                          .WidthInBytes = extent.width,
                          .Height = extent.height,
                          .Depth = extent.depth};
    return FCU_TRY(Memcpy3DAsync, &copy, stream);
}

bool fcu_do_Memcpy3DBatchAsync(fcu_call *call, size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags,
                               CUstream stream)
{
    size_t refused = SIZE_MAX;
    if (!is_in_green_context(call, stream))
        return fcu_check(call, queue_boxes(count, copies, &refused, flags, stream)) ||
               explain_batch(call, stream, refused);
    for (size_t i = 0; i < count; i++)
        if (!finish_copy(call, queue_box_alone(copies + i, flags, stream), copies[i].srcAccessOrder, stream, i))
            return false;
    return true;
}

static bool has_one_item(fcu_call *call, size_t count, const char *key)
{
    return count == 1 || fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s opens %zu items, and must open one.", key, count);
}

bool fcu_do_MemcpyWithAttributesAsync(fcu_call *call, CUdeviceptr dst, CUdeviceptr src, size_t bytes,
                                      CUmemcpyAttributes *attributes, size_t item_count, CUstream stream)
{
    return has_one_item(call, item_count, "FCU_OPT_MEMCPY_ATTRIBUTES_ITEM") &&
           FCU_DRIVER(call, MemcpyWithAttributesAsync, dst, src, bytes, attributes, stream);
}

bool fcu_do_Memcpy3DWithAttributesAsync(fcu_call *call, CUDA_MEMCPY3D_BATCH_OP *copy, size_t item_count,
                                        unsigned long long flags, CUstream stream)
{
    return has_one_item(call, item_count, "FCU_OPT_MEMCPY3D_BATCH_OP_ITEM") &&
           FCU_DRIVER(call, Memcpy3DWithAttributesAsync, copy, flags, stream);
}

bool fcu_do_MemBatchDecompressAsync(fcu_call *call, CUmemDecompressParams *jobs, size_t count, unsigned int flags,
                                    size_t *error_index, CUstream stream)
{
    *error_index = SIZE_MAX;
    if (FCU_DRIVER(call, MemBatchDecompressAsync, jobs, count, flags, error_index, stream))
        return true;
    if (call->status == FCU_ERROR_NOT_SUPPORTED)
        fcu_explain(call, "FCU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK says what a device can decompress.");
    return false;
}
