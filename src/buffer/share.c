/* Sharing a buffer with another process. The driver shares no pool memory this way, so such a block first moves. */
#include "buffer/calls.gen.h"

#include "buffer/job.h"
#include "buffer/loan.h"

_Static_assert(sizeof(fcu_buffer_share) == FCU_BUFFER_SHARE_SIZE, "the header promises this size");

static const char magic[sizeof((fcu_buffer_share){0}).magic] = {'f', 'c', 'u', 'B'};

static bool need_movable(fcu_call *call, const fcu_block *block)
{
    return (!block->is_exposed && !block->shadows) ||
           fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                    "sharing would move the buffer out of the pool, but %s. Share it before that, make it with "
                    "FCU_BUFFER_SHAREABLE, or share a copy.",
                    block->shadows ? "a graph uses it where it is" : "its address has been given out");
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
    fcu_block *plain = need_movable(call, block) ? fcu_job_make_block(job, FCU_PLAIN, block->bytes) : NULL;
    if (!plain)
        return false;
    const fcu_stream *stream = fcu_heap_copying_stream(call, block->heap);
    if (stream && fcu_job_begin_on_host(job)) {
        bool copied = FCU_DRIVER(call, MemcpyAsync, plain->address, block->address, block->bytes, stream->native) &&
                      FCU_DRIVER(call, StreamSynchronize, stream->native);
        fcu_job_finish(job);
        if (copied && block->kind == FCU_POOLED && need_movable(call, block))
            swap_memory(block, plain);
    }
    fcu_block_release(plain);
    return !call->status;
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
    bool moves = block->kind == FCU_POOLED;
    if (moves)
        fcu_job_touch(job, block, (fcu_span){block->address, block->address + block->bytes, FCU_WRITES});
    if (!fcu_job_place_outside_capture(job) || !fcu_enter(call) || !fcu_relax_capture(call) ||
        !(moves ? move_out_of_pool(job, block) : fcu_job_await(job)) || !fcu_block_expose(call, block))
        return false;
    block->is_wild = block->is_unwanted = true;
    made->offset = fcu_buffer_address(buffer) - block->address;
    return FCU_DRIVER(call, IpcGetMemHandle, &made->allocation, block->address) ||
           fcu_explain(call, "The driver cannot share the kind of memory that this buffer wraps. Share a copy.");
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

bool fcu_do_BufferOpen(fcu_call *call, uint64_t *buffer, fcu_buffer_share *given)
{
    CUdeviceptr start = 0;
    if (!check_share(call, given) || !fcu_relax_capture(call))
        return false;
    if (given->bytes &&
        !FCU_DRIVER(call, IpcOpenMemHandle, &start, given->allocation, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
        return fcu_explain(call, "A shared buffer opens only in another process, and only while its maker keeps it.");
    fcu_loan_terms terms = {start + given->offset,
                            given->bytes,
                            given->type,
                            given->flags,
                            start ? FCU_CLOSE_IPC : FCU_LEAVE_MEMORY,
                            start,
                            NULL};
    fcu_lock(&fcu_order_lock);
    bool lent = fcu_lend(call, &terms, buffer);
    fcu_unlock(&fcu_order_lock);
    if (!lent && start)
        (void)FCU_TRY(IpcCloseMemHandle, start);
    return lent;
}
