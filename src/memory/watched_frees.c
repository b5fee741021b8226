#include "memory/watched_frees.h"

#include "memory/queued_frees.h"
#include "stream/registry.h"

_Atomic size_t fcu_shareable_pools;

/* The driver may have these already. fcu_order_lock guards it. */
static size_t unplaced_frees;

bool fcu_free_under_watch(fcu_call *call, CUdeviceptr address, uint64_t handle)
{
    fcu_lock(&fcu_order_lock);
    fcu_stream *stream = fcu_stream_of(call, handle);
    if (stream) {
        fcu_stream_keep(stream);
        unplaced_frees++;
        fcu_unlock(&fcu_order_lock);
        bool is_queued = fcu_free_in_stream(call, address, stream->native);
        fcu_lock(&fcu_order_lock);
        if (is_queued && !stream->is_gone)
            fcu_note_free(stream, 0);
        if (is_queued && !stream->is_gone && stream->is_shared)
            fcu_stream_mark(stream);
        unplaced_frees--;
        fcu_stream_release(stream);
    }
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

bool fcu_watched_frees_are_over(void)
{
    fcu_lock(&fcu_order_lock);
    bool are_over = !unplaced_frees;
    for (fcu_streams *context = fcu_all_streams; context && are_over; context = context->next)
        are_over = !context->first_freeing || fcu_context_was_reset(context) || fcu_show_frees(context);
    fcu_unlock(&fcu_order_lock);
    return are_over;
}
