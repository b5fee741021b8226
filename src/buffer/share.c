/* Sharing a buffer with another process. A pooled block moves to memory of its own if it can, so that the other process
   gets nothing else and needs nothing more of this one. Otherwise it is offered where it is. */
#include "buffer/calls.gen.h"

#include "buffer/import.h"
#include "buffer/job.h"
#include "buffer/loan.h"
#include "buffer/offer.h"
#include "heap/pool.h"

_Static_assert(sizeof(fcu_buffer_share) == FCU_BUFFER_SHARE_SIZE, "the header promises this size");

static const char magic[sizeof((fcu_buffer_share){0}).magic] = {'f', 'c', 'u', 'B'};

static bool is_movable(const fcu_block *block)
{
    return block->kind == FCU_POOLED && !block->is_exposed && !block->shadows;
}

static bool should_move(const fcu_block *block)
{
    enum { ROUNDING = 2 << 20 };
    fcu_heap *heap = block->heap;
    return is_movable(block) &&
           (!heap->is_exportable || heap->export_refusal ||
            block->bytes + ROUNDING <= fcu_free_on_device(heap) + fcu_heap_cached(heap, &heap->on_device));
}

static void swap_memory(fcu_block *pooled, fcu_block *plain)
{
    fcu_block was = *pooled;
    fcu_index_remove(plain);
    pooled->address = plain->address;
    pooled->kind = FCU_PLAIN;
    pooled->stalls = true;
    plain->address = was.address;
    plain->kind = FCU_POOLED;
    plain->stalls = plain->is_unwanted = false;
}

/* The job has the whole block, for writing. */
static bool move_out_of_pool(fcu_job *job, fcu_block *block)
{
    fcu_call *call = job->call;
    fcu_block *plain = fcu_job_make_block(job, FCU_PLAIN, block->bytes);
    if (!plain)
        return false;
    const fcu_stream *stream = fcu_heap_copying_stream(call, block->heap);
    if (stream && fcu_job_begin_on_host(job)) {
        bool copied = FCU_DRIVER(call, MemcpyAsync, plain->address, block->address, block->bytes, stream->native) &&
                      FCU_DRIVER(call, StreamSynchronize, stream->native);
        fcu_job_finish(job);
        if (copied && is_movable(block))
            swap_memory(block, plain);
    }
    fcu_block_release(plain);
    return !call->status;
}

static bool name_memory(fcu_call *call, fcu_block *block, fcu_buffer_share *made)
{
    if (block->kind != FCU_POOLED)
        return FCU_DRIVER(call, IpcGetMemHandle, &made->allocation, block->address) ||
               fcu_explain(call, "The driver cannot share the kind of memory that this buffer wraps. Share a copy.");
    return fcu_offer_block(call, block, &made->offer, &made->exported) ||
           fcu_explain(
               call, "The buffer cannot move out of the pool either, since %s. Make it with FCU_BUFFER_SHAREABLE.",
               is_movable(block) ? "the device has no room for a copy" : "a graph or another library has its address");
}

static bool share(fcu_job *job, const fcu_buffer *buffer, fcu_buffer_share *made)
{
    fcu_call *call = job->call;
    fcu_block *block = buffer->ledger;
    *made = (fcu_buffer_share){.version = FCU_SHARE_VERSION,
                               .type = buffer->type,
                               .flags = buffer->flags & (FCU_BUFFER_READ_ONLY | FCU_BUFFER_UNORDERED),
                               .bytes = buffer->bytes};
    memcpy(made->magic, magic, sizeof magic);
    if (!buffer->bytes)
        return true;
    if (buffer->flags & FCU_BUFFER_PINNED || buffer->is_variable)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "pinned memory and modules' variables cannot be shared. Share a copy on the device.");
    bool moves = should_move(block);
    if (moves)
        fcu_job_touch(job, block, (fcu_span){block->address, block->address + block->bytes, FCU_WRITES});
    if (!fcu_job_place_outside_capture(job) || !fcu_enter(call) || !fcu_relax_capture(call) ||
        !(moves ? move_out_of_pool(job, block) : fcu_job_await(job)) || !name_memory(call, block, made) ||
        !fcu_block_expose(call, block))
        return false;
    block->is_wild = block->is_unwanted = true;
    made->offset = fcu_buffer_address(buffer) - block->address;
    return true;
}

bool fcu_do_BufferShare(fcu_call *call, fcu_buffer_share *made, uint64_t buffer, uint64_t timeout_ns)
{
    fcu_job job;
    fcu_buffer found;
    if (!fcu_job_open(call, &job, 0, FCU_TOUCHES_PER_BUFFER + 1, timeout_ns))
        return false;
    (void)(fcu_job_take(&job, buffer, "buffer", 0, UINT64_MAX, false, &found) && share(&job, &found, made));
    return fcu_job_close(&job);
}

static bool check_share(fcu_call *call, const fcu_buffer_share *given)
{
    if (memcmp(given->magic, magic, sizeof magic) != 0)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "share is not what fcuBufferShare gave.");
    if (given->version != FCU_SHARE_VERSION)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "share has format %" PRIu32 ", and this flatcu reads %d. Use one release in both processes.",
                        given->version, FCU_SHARE_VERSION);
    return fcu_buffer_check_type(call, given->type, given->bytes) &&
           fcu_buffer_check_flags(call, given->flags, FCU_BUFFER_READ_ONLY | FCU_BUFFER_UNORDERED);
}

static bool open_memory(fcu_call *call, fcu_buffer_share *given, CUdeviceptr *start)
{
    if (!given->offer.door)
        return FCU_DRIVER(call, IpcOpenMemHandle, start, given->allocation, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) ||
               fcu_explain(call, "A shared buffer opens only in another process, and only while its maker keeps it.");
    if (fcu_is_own_offer(&given->offer))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "a shared buffer opens only in another process.");
    return fcu_import_open(call, &given->offer, &given->exported, start);
}

bool fcu_do_BufferOpen(fcu_call *call, uint64_t *buffer, fcu_buffer_share *given)
{
    CUdeviceptr start = 0;
    if (!check_share(call, given) || !fcu_relax_capture(call) || (given->bytes && !open_memory(call, given, &start)))
        return false;
    fcu_loan_ending ending = given->offer.door ? FCU_CLOSE_IMPORT : FCU_CLOSE_IPC;
    fcu_loan_terms terms = {
        start + given->offset, given->bytes, given->type, given->flags, start ? ending : FCU_LEAVE_MEMORY, start, NULL};
    return fcu_lend(call, &terms, buffer);
}
