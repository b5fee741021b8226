#include "memory/calls.gen.h"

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

/* The driver crashes on a batch of several copies in a green context. */
static bool goes_one_by_one(const fcu_call *call, size_t count)
{
    return count > 1 && call->context->owner && call->context->owner->kind == FCU_HANDLE_GREEN_CONTEXT;
}

static CUresult queue_batch(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *items, size_t *starts, size_t item_count, size_t *refused,
                            CUstream stream)
{
    return fcu_driver.MemcpyBatchAsync_v13000
               ? fcu_driver.MemcpyBatchAsync_v13000(dsts, srcs, sizes, count, items, starts, item_count, stream)
               : fcu_driver.MemcpyBatchAsync_v12080(dsts, srcs, sizes, count, items, starts, item_count, refused,
                                                    stream);
}

bool fcu_do_MemcpyBatchAsync(fcu_call *call, CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                             CUmemcpyAttributes *items, size_t item_count, size_t *starts, size_t start_count,
                             CUstream stream)
{
    if (!check_starts(call, starts, start_count, item_count, count) ||
        !fcu_check_sizes(call, sizes, count, "one of sizes"))
        return false;
    size_t refused = SIZE_MAX;
    if (!goes_one_by_one(call, count))
        return fcu_check(call, queue_batch(dsts, srcs, sizes, count, items, starts, item_count, &refused, stream)) ||
               explain_batch(call, stream, refused);
    for (size_t i = 0, item = 0; i < count; i++) {
        item += item + 1 < item_count && starts[item + 1] == i;
        if (!fcu_check(call, queue_batch(dsts + i, srcs + i, sizes + i, 1, items + item, starts, 1, &refused, stream)))
            return explain_batch(call, stream, i);
    }
    return true;
}

static CUresult queue_boxes(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *refused, unsigned long long flags,
                            CUstream stream)
{
    return fcu_driver.Memcpy3DBatchAsync_v13000
               ? fcu_driver.Memcpy3DBatchAsync_v13000(count, copies, flags, stream)
               : fcu_driver.Memcpy3DBatchAsync_v12080(count, copies, refused, flags, stream);
}

bool fcu_do_Memcpy3DBatchAsync(fcu_call *call, size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags,
                               CUstream stream)
{
    size_t refused = SIZE_MAX;
    if (!goes_one_by_one(call, count))
        return fcu_check(call, queue_boxes(count, copies, &refused, flags, stream)) ||
               explain_batch(call, stream, refused);
    for (size_t i = 0; i < count; i++)
        if (!fcu_check(call, queue_boxes(1, copies + i, &refused, flags, stream)))
            return explain_batch(call, stream, i);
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
