#include "heap/heap.h"

#include "driver/loader.h"
#include "heap/cache.h"
#include "heap/janitor.h"
#include "heap/pool.h"
#include "os/memory.h"
#include "stream/barrier.h"
#include "stream/registry.h"

/* The device's cache is small, because the driver cannot take it back for another library. */
#define DEVICE_CACHE_BYTES (UINT64_C(64) << 20)
#define HOST_CACHE_BYTES (UINT64_C(2) << 30)

/* Dropped blocks may wait for their work up to this, or a few times the size that is wanted. */
#define LEAVING_BYTES (UINT64_C(1) << 30)
enum { LEAVING_BLOCKS = 3 };

#define LARGEST_BLOCK (UINT64_C(1) << 56)

static void append_all(fcu_block_list *to, fcu_block_list *from)
{
    while (from->first) {
        fcu_block *block = from->first;
        fcu_list_remove(from, block, FCU_IN_HEAP);
        fcu_list_append(to, fcu_block_keep(block), FCU_IN_HEAP);
    }
}

/* Work in other contexts may use them too. */
static void await_work(fcu_heap *heap, const fcu_block_list *blocks)
{
    (void)fcu_barrier_unlocking(heap->context);
    for (fcu_stream *stream = heap->context->first; stream; stream = stream->next)
        stream->completed = stream->issued;
    for (fcu_block *block = blocks->first; block; block = block->in_heap.next) {
        fcu_history_close(&block->history);
        fcu_call quiet;
        fcu_deadline forever = *FCU_NO_DEADLINE;
        fcu_begin_pure(&quiet, "flatcu");
        while (!fcu_history_is_over(&block->history, true)) {
            fcu_unlock(&fcu_order_lock);
            (void)fcu_pause(&quiet, &forever);
            fcu_lock(&fcu_order_lock);
        }
    }
}

static void free_memory(fcu_heap *heap, const fcu_block_list *blocks, bool abandoned)
{
    fcu_unlock(&fcu_order_lock);
    for (fcu_block *block = blocks->first; block; block = block->in_heap.next) {
        if (block->end)
            block->end(block, abandoned);
        else if (!abandoned && block->kind != FCU_FOREIGN)
            fcu_pool_free_now(block);
    }
    fcu_pool_close(heap, abandoned);
    fcu_lock(&fcu_order_lock);
}

/* A graph, or a call that is being refused, may refer to a block a little longer. */
static void close_heap(fcu_companion *companion, bool abandoned)
{
    fcu_heap *heap = (fcu_heap *)companion;
    fcu_block_list blocks = {0};
    heap->closed = true;
    heap->context->heap = NULL;
    append_all(&blocks, &heap->live);
    append_all(&blocks, &heap->leaving);
    append_all(&blocks, &heap->on_device.cache.by_age);
    append_all(&blocks, &heap->on_host.cache.by_age);
    for (fcu_block *block = blocks.first; block; block = block->in_heap.next)
        if (block->views)
            heap->revoke_views(block);
    if (!abandoned)
        await_work(heap, &blocks);
    free_memory(heap, &blocks, abandoned);
    for (fcu_block *block = blocks.first, *next = NULL; block; block = next) {
        next = block->in_heap.next;
        fcu_block_release(block);
    }
    fcu_heap_release(heap);
}

fcu_heap *fcu_heap_of(fcu_call *call, fcu_object *context)
{
    fcu_streams *streams = fcu_streams_of(call, context);
    if (!streams || FCU_LIKELY(streams->heap))
        return streams ? (fcu_heap *)streams->heap : NULL;
    fcu_heap *heap = fcu_calloc(1, sizeof *heap);
    if (!heap) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    heap->companion.leave = close_heap;
    heap->context = streams;
    heap->references = 1;
    heap->is_exact = fcu_under.sanitizer || fcu_driver_checks_accesses();
    heap->on_device.cache.limit = DEVICE_CACHE_BYTES;
    heap->on_host.cache.limit = HOST_CACHE_BYTES;
    if (!fcu_pool_open(call, heap)) {
        fcu_free(heap);
        return NULL;
    }
    streams->references++;
    streams->heap = &heap->companion;
    return heap;
}

fcu_stream *fcu_heap_copying_stream(fcu_call *call, fcu_heap *heap)
{
    if (!heap->copying)
        heap->copying = fcu_stream_of_our_own(call, heap->context);
    return heap->copying;
}

bool fcu_heap_trim(fcu_call *call, fcu_heap *heap, fcu_account *account, fcu_deadline *deadline)
{
    /* The janitor puts back in the cache what had to wait for a barrier. */
    for (int i = 0; i < 2; i++) {
        fcu_empty_cache(account);
        if (!fcu_await_janitor(call, heap, account, 0, deadline))
            return false;
    }
    if (account != &heap->on_device || !heap->pool)
        return true;
    bool trimmed = fcu_check(call, fcu_pool_trim(heap));
    fcu_trace_usage(heap);
    return trimmed;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static void refuse_for_memory(fcu_call *call, const fcu_heap *heap, const fcu_account *account, uint64_t bytes)
{
    if (account == &heap->on_host) {
        fcu_fail(call, FCU_ERROR_OUT_OF_MEMORY,
                 "the host cannot pin %.0f MiB more. This context's pinned buffers hold %.0f MiB. Drop some, or use "
                 "ordinary memory with fcuBufferUpload and fcuBufferDownload.",
                 mebibytes(bytes), mebibytes(account->used));
        return;
    }
    uint64_t free_bytes = fcu_free_on_device(heap);
    uint64_t cached = fcu_heap_cached(heap, account);
    uint64_t known = free_bytes + account->used + cached;
    fcu_fail(
        call, FCU_ERROR_OUT_OF_MEMORY,
        "device %d has no room for a buffer of %.0f MiB. Of its %.0f MiB, this context's buffers hold %.0f (graphs "
        "keep %.0f of those), flatcu has %.0f cached, %.0f are free, and other libraries, contexts and processes "
        "hold %.0f. Drop buffers or graphs that you no longer need, or have other libraries empty their caches.",
        heap->device, mebibytes(bytes), mebibytes(heap->device_bytes), mebibytes(account->used),
        mebibytes(heap->in_graphs), mebibytes(cached), mebibytes(free_bytes),
        mebibytes(heap->device_bytes > known ? heap->device_bytes - known : 0));
}

static bool give_memory(fcu_call *call, fcu_block *block, fcu_stream *stream, fcu_deadline *deadline)
{
    fcu_heap *heap = block->heap;
    fcu_account *account = fcu_account_of(heap, block->kind);
    uint64_t most_leaving = LEAVING_BLOCKS * block->bytes;
    most_leaving = most_leaving > LEAVING_BYTES ? most_leaving : LEAVING_BYTES;
    if (account->leaving > most_leaving && !fcu_await_janitor(call, heap, account, most_leaving, deadline))
        return false;
    CUresult status = fcu_pool_allocate(block, stream);
    /* Only what could help is worth waiting for. */
    if (status == CUDA_ERROR_OUT_OF_MEMORY &&
        (account == &heap->on_host || block->bytes <= fcu_free_on_device(heap) + fcu_heap_cached(heap, account))) {
        if (!fcu_heap_trim(call, heap, account, deadline))
            return false;
        status = fcu_pool_allocate(block, NULL);
    }
    if (status != CUDA_ERROR_OUT_OF_MEMORY)
        return fcu_check(call, status);
    /* A pool that could not grow far enough keeps what it got on the way. */
    if (block->kind == FCU_POOLED)
        (void)fcu_pool_trim(heap);
    refuse_for_memory(call, heap, account, block->bytes);
    return false;
}

/* The driver may have given it the address of memory that the program is about to free a second time. */
static bool index_if_alone(fcu_call *call, fcu_block *block)
{
    if (block->kind == FCU_POOLED || fcu_index_add(call, block))
        return true;
    fcu_unlock(&fcu_order_lock);
    fcu_pool_free_now(block);
    fcu_lock(&fcu_order_lock);
    return false;
}

/* The new owner knows nothing of that work, and must come after all of it. */
static void inherit_history(fcu_block *block)
{
    fcu_access *accesses = fcu_accesses(&block->history);
    for (uint32_t i = 0; i < block->history.count; i++) {
        accesses[i].span.kind = FCU_WRITES;
        accesses[i].is_unseen = true;
    }
}

static fcu_block *count_as_live(fcu_block *block, fcu_account *account)
{
    fcu_list_append(&block->heap->live, block, FCU_IN_HEAP);
    account->used += block->bytes;
    account->peak = account->used > account->peak ? account->used : account->peak;
    fcu_trace_usage(block->heap);
    return block;
}

fcu_block *fcu_block_reuse(fcu_heap *heap, fcu_memory_kind kind, uint64_t bytes, const fcu_stream *stream)
{
    fcu_account *account = fcu_account_of(heap, kind);
    if (kind == FCU_PLAIN || !fcu_cache_suits(&account->cache, bytes) || heap->is_exact)
        return NULL;
    fcu_block *block =
        fcu_cache_take(&account->cache, fcu_block_size(&account->cache, bytes), kind == FCU_PINNED ? NULL : stream);
    if (!block)
        return NULL;
    block->references = 1;
    inherit_history(block);
    return count_as_live(block, account);
}

fcu_block *fcu_block_make(fcu_call *call, fcu_heap *heap, fcu_memory_kind kind, uint64_t bytes, fcu_stream *stream,
                          fcu_deadline *deadline)
{
    fcu_account *account = fcu_account_of(heap, kind);
    if (bytes > (kind == FCU_PINNED ? LARGEST_BLOCK : heap->device_bytes)) {
        refuse_for_memory(call, heap, account, bytes);
        return NULL;
    }
    fcu_block *block = fcu_block_reuse(heap, kind, bytes, stream);
    if (block)
        return block;
    block = fcu_block_new(call, heap, kind == FCU_POOLED && !heap->pool ? FCU_PLAIN : kind, sizeof *block);
    if (!block)
        return NULL;
    block->bytes = heap->is_exact ? bytes : fcu_block_size(&account->cache, bytes);
    block->is_unwanted = kind == FCU_PLAIN || heap->is_exact;
    if (give_memory(call, block, stream, deadline) && index_if_alone(call, block))
        return count_as_live(block, account);
    fcu_block_free(block);
    return NULL;
}

fcu_block *fcu_block_make_foreign(fcu_call *call, fcu_heap *heap, size_t size)
{
    fcu_block *block = fcu_block_new(call, heap, FCU_FOREIGN, size);
    if (block)
        fcu_list_append(&heap->live, block, FCU_IN_HEAP);
    return block;
}

void fcu_block_release_slowly(fcu_block *block)
{
    fcu_heap *heap = block->heap;
    if (block->references) {
        if (!heap->closed)
            block->when_alone(block);
        return;
    }
    if (heap->closed) {
        fcu_block_free(block);
        return;
    }
    fcu_list_remove(&heap->live, block, FCU_IN_HEAP);
    if (block->kind == FCU_POOLED || block->kind == FCU_FOREIGN)
        fcu_index_remove(block);
    fcu_history_close(&block->history);
    block->when_alone = NULL;
    block->born_in = NULL;
    block->is_wild = false;
    block->secret = block->guarded_bytes = 0;
    if (block->kind != FCU_FOREIGN)
        fcu_account_of(heap, block->kind)->used -= block->bytes;
    if (block->kind != FCU_FOREIGN || block->end)
        fcu_dispose(block);
    else
        fcu_block_free(block);
    fcu_trace_usage(heap);
}
