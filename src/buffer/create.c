/* Making buffers, and what a context's memory is used for. */
#include "buffer/calls.gen.h"

#include "buffer/fill.h"
#include "buffer/guard.h"
#include "buffer/job.h"
#include "heap/pool.h"

static fcu_memory_kind kind_for(uint32_t flags)
{
    return flags & FCU_BUFFER_PINNED ? FCU_PINNED : flags & FCU_BUFFER_SHAREABLE ? FCU_PLAIN : FCU_POOLED;
}

static fcu_block *make_block(fcu_job *job, uint64_t bytes, uint32_t flags)
{
    if (bytes)
        return fcu_job_make_block(job, kind_for(flags), bytes);
    fcu_heap *heap = fcu_heap_of(job->call, job->call->context);
    return heap ? fcu_block_make_foreign(job->call, heap, sizeof(fcu_block)) : NULL;
}

/* The next allocation may start at any multiple of 256, and a sanitizer would take an overrun for a use of that one.
   One more byte keeps it away. */
static uint64_t gap_for_sanitizer(uint64_t bytes)
{
    enum { ALLOCATION_ALIGNMENT = 256 };
    return bytes && bytes % ALLOCATION_ALIGNMENT == 0;
}

/* Needs the lock. */
static fcu_block *take_from_cache(fcu_call *call, const fcu_buffer *wanted, uint64_t stream)
{
    const fcu_streams *context = (const fcu_streams *)call->context->companion;
    if (FCU_UNLIKELY(!context || !context->heap || !wanted->bytes || fcu_under.debug || fcu_context_was_reset(context)))
        return NULL;
    const fcu_stream *ready = fcu_ready_stream(call, stream);
    return ready ? fcu_block_reuse((fcu_heap *)context->heap, kind_for(wanted->flags), wanted->bytes, ready) : NULL;
}

static bool issue_first_view(fcu_call *call, fcu_buffer *buffer, fcu_block *block, uint64_t *handle)
{
    buffer->block = buffer->ledger = block;
    bool issued = fcu_buffer_issue(call, buffer, handle);
    fcu_block_release(block);
    return issued;
}

/* The usual temporary needs no job. False, with nothing done, for any other buffer; the status then says nothing. */
static FCU_FLATTEN bool create_from_cache(fcu_call *call, uint64_t *handle, fcu_buffer *buffer, uint64_t stream)
{
    bool is_borrowed = fcu_lock_briefly();
    fcu_block *block = take_from_cache(call, buffer, stream);
    if (FCU_LIKELY(block))
        (void)issue_first_view(call, buffer, block, handle);
    fcu_unlock_after_brief(is_borrowed);
    return block != NULL;
}

/* The call has used the stream. */
static bool create(fcu_call *call, uint64_t *handle, fcu_buffer buffer, uint64_t stream, uint64_t timeout_ns,
                   bool *is_guarded)
{
    if (FCU_LIKELY(create_from_cache(call, handle, &buffer, stream)))
        return !call->status;
    fcu_job job = fcu_job_on(call, stream, (fcu_deadline){timeout_ns, 0});
    fcu_job_lock(&job, NULL);
    bool is_placed = fcu_job_place(&job);
    /* A graph's buffers take turns at the same memory. */
    *is_guarded = FCU_UNLIKELY(fcu_under.debug) && buffer.bytes && buffer.bytes <= INT64_MAX && !job.recording;
    buffer.bytes = *is_guarded ? fcu_guarded_size(buffer.bytes) : buffer.bytes;
    uint64_t gap = FCU_UNLIKELY(fcu_under.sanitizer) ? gap_for_sanitizer(buffer.bytes) : 0;
    fcu_block *block = is_placed ? make_block(&job, buffer.bytes + gap, buffer.flags) : NULL;
    if (block)
        (void)issue_first_view(call, &buffer, block, handle);
    return fcu_job_close(&job);
}

static bool use_own_stream(fcu_call *call, uint64_t stream)
{
    CUstream native = NULL;
    return fcu_use_stream(call, stream, "stream", &native) &&
           (stream <= FCU_LAST_SPECIAL_STREAM || fcu_kept_object(stream)->context == call->context ||
            fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
                     "stream is in another context than ctx. Name one of its own, or 0."));
}

bool fcu_do_BufferCreate(fcu_call *call, uint64_t ctx, uint64_t *buffer, uint64_t bytes, uint32_t type, uint32_t flags,
                         uint64_t stream, uint64_t timeout_ns)
{
    if (!fcu_buffer_check_type(call, type, bytes) ||
        !fcu_buffer_check_flags(call, flags, FCU_BUFFER_PINNED | FCU_BUFFER_ZEROED | FCU_BUFFER_SHAREABLE))
        return false;
    if (flags & FCU_BUFFER_PINNED && flags & FCU_BUFFER_SHAREABLE)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "only a buffer on the device can be shareable, not a pinned one.");
    fcu_buffer wanted = {.bytes = bytes, .type = type, .flags = flags & ~(uint32_t)FCU_BUFFER_ZEROED};
    bool is_guarded = false;
    if (!fcu_use_context(call, ctx) || !use_own_stream(call, stream) ||
        !create(call, buffer, wanted, stream, timeout_ns, &is_guarded))
        return false;
    if ((!is_guarded || fcu_guard_buffer(call, *buffer, bytes, stream)) &&
        (!(flags & FCU_BUFFER_ZEROED) || fcu_fill(call, *buffer, "", 1, stream, timeout_ns, true)))
        return true;
    fcu_lock(&fcu_order_lock);
    fcu_buffer_withdraw(*buffer);
    fcu_unlock(&fcu_order_lock);
    return false;
}

bool fcu_do_BufferGetStatistics(fcu_call *call, fcu_buffer_statistics *statistics)
{
    fcu_lock(&fcu_order_lock);
    const fcu_heap *heap = fcu_heap_of(call, call->context);
    if (heap)
        *statistics = (fcu_buffer_statistics){
            .blocks = heap->live.count,
            .device_used = heap->on_device.used,
            .device_peak = heap->on_device.peak,
            .device_cached = fcu_heap_cached(heap, &heap->on_device),
            .device_cache_limit = fcu_pool_limit(heap) + heap->on_device.cache.limit,
            .in_graphs = heap->in_graphs,
            .pinned_used = heap->on_host.used,
            .pinned_peak = heap->on_host.peak,
            .pinned_cached = fcu_heap_cached(heap, &heap->on_host),
        };
    fcu_unlock(&fcu_order_lock);
    return heap != NULL;
}

bool fcu_do_BufferTrim(fcu_call *call, uint64_t ctx, uint64_t timeout_ns)
{
    fcu_deadline deadline = {timeout_ns, 0};
    if (!fcu_use_context(call, ctx))
        return false;
    fcu_lock(&fcu_order_lock);
    fcu_heap *heap = fcu_heap_of(call, call->context);
    bool trimmed = heap && fcu_heap_trim(call, heap, &heap->on_host, &deadline) &&
                   fcu_heap_trim(call, heap, &heap->on_device, &deadline);
    fcu_unlock(&fcu_order_lock);
    return trimmed;
}
