#include "heap/pool.h"

#include "driver/loader.h"
#include "memory/pool.h"
#include "os/door.h"
#include "stream/registry.h"

enum {
    /* A stream's freed memory is reused for other streams only beyond this many times the size that is wanted. Sooner
       would tie the streams together, and later would let a host that runs ahead of the device fill its memory. */
    FREED_AHEAD = 3,
    /* This part of the device's memory is given back before the drop returns, and less a moment later. */
    PROMPT_FRACTION = 64,
    MOST_PEERS = 64,
};

/* The driver's threshold counts the memory in use too. */
static void adjust_threshold(fcu_heap *heap, bool always)
{
    uint64_t step = fcu_pool_limit(heap) / 4;
    if (!always && heap->pooled >= heap->threshold_base && heap->pooled - heap->threshold_base < 2 * step)
        return;
    heap->threshold_base = heap->pooled > step ? heap->pooled - step : 0;
    cuuint64_t threshold = heap->threshold_base + fcu_pool_limit(heap);
    (void)FCU_TRY(MemPoolSetAttribute, heap->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
}

static CUresult create_pool(fcu_heap *heap, CUmemAllocationHandleType handle_types)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .handleTypes = handle_types,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = heap->device}};
    return FCU_TRY(MemPoolCreate, &heap->pool, &properties);
}

static bool gives_memory_back(const fcu_heap *heap)
{
    CUdeviceptr address = 0;
    CUstream stream = heap->allocating->native;
    return FCU_TRY(MemAllocFromPoolAsync, &address, 1, heap->pool, stream) == CUDA_SUCCESS &&
           FCU_TRY(MemFreeAsync, address, stream) == CUDA_SUCCESS &&
           FCU_TRY(StreamSynchronize, stream) == CUDA_SUCCESS &&
           FCU_TRY(MemPoolTrimTo, heap->pool, 0) == CUDA_SUCCESS && !fcu_pool_reserved(heap);
}

/* NVIDIA says that such a pool keeps all its memory. From 13.0 on it does not, and older drivers are put to the test.
 */
static bool create_exportable(fcu_heap *heap)
{
    const CUmemAllocationHandleType descriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    int types = 0;
    (void)FCU_TRY(DeviceGetAttribute, &types, CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES, heap->device);
    bool is_made = types & descriptor && create_pool(heap, descriptor) == CUDA_SUCCESS;
    bool suits = is_made && (fcu_driver_version() >= FCU_TRIMS_EXPORTABLE_POOLS || gives_memory_back(heap));
    if (is_made && !suits)
        (void)FCU_TRY(MemPoolDestroy, heap->pool);
    fcu_log_clear();
    return suits;
}

static bool open_in_context(fcu_call *call, fcu_heap *heap)
{
    int has_pools = 0;
    size_t total = 0;
    if (!FCU_DRIVER(call, CtxGetDevice_v2000, &heap->device) ||
        !FCU_DRIVER(call, DeviceTotalMem, &total, heap->device) ||
        !FCU_DRIVER(call, DeviceGetAttribute, &has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, heap->device))
        return false;
    heap->device_bytes = total;
    heap->exported = -1;
    if (!has_pools)
        return true;
    heap->allocating = fcu_stream_of_our_own(call, heap->context);
    heap->is_exportable = heap->allocating && create_exportable(heap);
    if (!heap->allocating || (!heap->is_exportable && !fcu_check(call, create_pool(heap, CU_MEM_HANDLE_TYPE_NONE))))
        return false;
    /* The driver must not make the allocating stream wait for others. */
    int allowed = 0;
    adjust_threshold(heap, true);
    if (FCU_DRIVER(call, MemPoolSetAttribute, heap->pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &allowed))
        return true;
    (void)FCU_TRY(MemPoolDestroy, heap->pool);
    return false;
}

bool fcu_pool_open(fcu_call *call, fcu_heap *heap)
{
    fcu_errand errand = fcu_errand_begin(heap->context);
    bool opened = open_in_context(call, heap);
    fcu_errand_end(errand);
    return opened;
}

/* After the system has refused an export, the driver frees memory twice in another, or if the pool is destroyed. */
void fcu_pool_close(const fcu_heap *heap, bool abandoned)
{
    fcu_descriptor_close(heap->exported);
    if (abandoned || !heap->pool)
        return;
    fcu_errand errand = fcu_errand_begin(heap->context);
    (void)FCU_TRY(StreamSynchronize, heap->allocating->native);
    (void)(heap->export_refusal ? FCU_TRY(MemPoolTrimTo, heap->pool, 0) : FCU_TRY(MemPoolDestroy, heap->pool));
    fcu_errand_end(errand);
}

bool fcu_pool_export(fcu_call *call, fcu_heap *heap)
{
    static uint64_t exports;
    int descriptor = -1;
    if (heap->exported >= 0)
        return true;
    CUresult status = heap->export_refusal ? heap->export_refusal
                                           : FCU_TRY(MemPoolExportToShareableHandle, &descriptor, heap->pool,
                                                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    if (fcu_is_refusal_by_system(status))
        heap->export_refusal = status;
    if (!fcu_check(call, status))
        return false;
    fcu_descriptor_keep_private(descriptor);
    heap->exported = descriptor;
    heap->export_number = ++exports;
    return true;
}

static bool has_freed(const fcu_heap *heap, fcu_stream *stream, uint64_t bytes)
{
    return stream && stream->freed_bytes >= bytes && !fcu_is_known_done(stream, stream->freed_at) &&
           fcu_stream_is_at_hand(stream, heap->context);
}

static fcu_stream *stream_to_allocate_on(const fcu_heap *heap, fcu_stream *likely, uint64_t bytes)
{
    if (has_freed(heap, likely, bytes))
        return likely;
    fcu_stream *stream = heap->context->first_freeing;
    while (stream && !has_freed(heap, stream, FREED_AHEAD * bytes))
        stream = stream->next_freeing;
    return stream ? stream : heap->allocating;
}

static CUresult allocate_pooled(fcu_block *block, fcu_stream *likely)
{
    fcu_heap *heap = block->heap;
    fcu_stream *stream = stream_to_allocate_on(heap, likely, block->bytes);
    /* A pool that must grow takes milliseconds. Only the heap's own stream is sure to last that long. */
    bool unlocks = stream == heap->allocating;
    CUdeviceptr address = 0;
    if (unlocks)
        fcu_unlock(&fcu_order_lock);
    CUresult status = FCU_TRY(MemAllocFromPoolAsync, &address, block->bytes, heap->pool, stream->native);
    if (unlocks)
        fcu_lock(&fcu_order_lock);
    if (status != CUDA_SUCCESS)
        return status;
    block->address = address;
    stream->freed_bytes -= stream->freed_bytes < block->bytes ? stream->freed_bytes : block->bytes;
    heap->pooled += block->bytes;
    adjust_threshold(heap, false);
    block->history.reserved++;
    fcu_history_add(&block->history, (fcu_access){{address, address + block->bytes, FCU_WRITES},
                                                  .is_unseen = true,
                                                  .stream = stream,
                                                  .number = ++stream->issued});
    return CUDA_SUCCESS;
}

static CUresult allocate_alone(fcu_block *block)
{
    void *host = NULL;
    CUdeviceptr device = 0;
    fcu_unlock(&fcu_order_lock);
    CUresult status = block->kind == FCU_PINNED ? FCU_TRY(MemHostAlloc, &host, block->bytes,
                                                          CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                                                : FCU_TRY(MemAlloc, &device, block->bytes);
    fcu_lock(&fcu_order_lock);
    block->address = host ? (uintptr_t)host : device;
    block->stalls = true;
    return status;
}

CUresult fcu_pool_allocate(fcu_block *block, fcu_stream *stream)
{
    fcu_errand errand = fcu_errand_begin(block->heap->context);
    CUresult status = block->kind == FCU_POOLED ? allocate_pooled(block, stream) : allocate_alone(block);
    fcu_errand_end(errand);
    return status;
}

static fcu_stream *stream_behind_work(fcu_block *block, bool is_large)
{
    fcu_heap *heap = block->heap;
    fcu_history *history = &block->history;
    if (fcu_history_precedes(history, heap->allocating) || (is_large && fcu_history_is_over(history, true)))
        return heap->allocating;
    for (uint32_t i = 0; i < history->count; i++) {
        fcu_stream *stream = fcu_accesses(history)[i].stream;
        if (fcu_history_precedes(history, stream) && fcu_stream_is_at_hand(stream, heap->context))
            return stream;
    }
    return fcu_history_is_over(history, true) ? heap->allocating : NULL;
}

bool fcu_pool_free_in_order(fcu_block *block)
{
    fcu_heap *heap = block->heap;
    uint64_t prompt = heap->device_bytes / PROMPT_FRACTION;
    fcu_stream *stream = stream_behind_work(block, block->bytes >= prompt);
    if (!stream)
        return false;
    fcu_errand errand = fcu_errand_begin(heap->context);
    /* It fails only after a fault of the device, when nothing can be freed any more. */
    (void)FCU_TRY(MemFreeAsync, block->address, stream->native);
    fcu_note_free(stream, block->bytes);
    heap->pooled -= block->bytes;
    adjust_threshold(heap, false);
    if (stream == heap->allocating && stream->freed_bytes >= prompt) {
        (void)FCU_TRY(StreamSynchronize, stream->native);
        stream->freed_bytes = 0;
        fcu_stream_complete(stream, stream->issued);
    }
    fcu_errand_end(errand);
    fcu_log_clear();
    fcu_block_free(block);
    return true;
}

void fcu_pool_free_now(const fcu_block *block)
{
    fcu_errand errand = fcu_errand_begin(block->heap->context);
    if (block->kind == FCU_PINNED)
        (void)FCU_TRY(MemFreeHost, FCU_AS_NATIVE(block->address));
    else
        (void)FCU_TRY(MemFree, block->address);
    fcu_errand_end(errand);
    fcu_log_clear();
}

static CUresult grant_access(fcu_heap *heap, CUdevice device)
{
    uint64_t bit = device < MOST_PEERS ? UINT64_C(1) << device : 0;
    if (device == heap->device || heap->peers & bit)
        return CUDA_SUCCESS;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    fcu_errand errand = fcu_errand_begin(heap->context);
    CUresult status = FCU_TRY(MemPoolSetAccess, heap->pool, &access, 1);
    fcu_errand_end(errand);
    heap->peers |= status == CUDA_SUCCESS ? bit : 0;
    return status;
}

bool fcu_pool_admit(fcu_call *call, fcu_heap *heap, CUdevice device)
{
    return fcu_check(call, grant_access(heap, device)) ||
           fcu_explain(call, "Device %d cannot reach a buffer on device %d. Copy it to one of its own first.", device,
                       heap->device);
}

bool fcu_pool_admit_if_peer(fcu_heap *heap, CUdevice device)
{
    int is_peer = 0;
    bool admitted = FCU_TRY(DeviceCanAccessPeer, &is_peer, device, heap->device) == CUDA_SUCCESS && is_peer &&
                    grant_access(heap, device) == CUDA_SUCCESS;
    fcu_log_clear();
    return admitted;
}

CUresult fcu_pool_trim(const fcu_heap *heap)
{
    if (!heap->pool)
        return CUDA_SUCCESS;
    fcu_unlock(&fcu_order_lock);
    fcu_errand errand = fcu_errand_begin(heap->context);
    CUresult status = FCU_TRY(MemPoolTrimTo, heap->pool, 0);
    fcu_errand_end(errand);
    fcu_lock(&fcu_order_lock);
    return status;
}

uint64_t fcu_pool_reserved(const fcu_heap *heap)
{
    cuuint64_t reserved = 0;
    if (!heap->pool)
        return 0;
    /* Asking the pool would otherwise break a capture. */
    fcu_errand errand = fcu_errand_begin(heap->context);
    (void)FCU_TRY(MemPoolGetAttribute, heap->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    fcu_errand_end(errand);
    return reserved;
}

uint64_t fcu_free_on_device(const fcu_heap *heap)
{
    size_t free_bytes = 0;
    size_t total = 0;
    fcu_errand errand = fcu_errand_begin(heap->context);
    (void)FCU_TRY(MemGetInfo, &free_bytes, &total);
    fcu_errand_end(errand);
    return free_bytes;
}
