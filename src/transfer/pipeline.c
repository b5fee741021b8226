#include "transfer/pipeline.h"

#include "os/bulk_copy.h"

/* A piece costs the GPU some 10 µs whatever its size, but the first and last of each lane overlap with nothing. So
   pieces are small near the two ends of a copy: this fraction of the way to the nearer one. */
enum { SMALLEST_PIECE = 512 << 10, EDGE_FRACTION = 8, PIECE_UNIT = 64 << 10, BYTES_PER_THREAD = 1 << 20 };

/* With this many threads on this much, memory is the limit: an upload then gains by leaving its buffers in the cache,
   from where the GPU can read them, and so by using few. */
enum { SATURATING_THREADS = 8, SATURATING_BYTES = 128 << 20, CACHED_BUFFERS = 2 };

typedef struct {
    const fcu_copy *copy;
    fcu_staging *staging;
    CUcontext context;
    bool through_cache;
    _Atomic size_t next_offset;
    _Atomic CUresult status;
} job;

typedef struct {
    size_t offset;
    size_t bytes; /* 0 for none */
} piece;

static piece piece_at(const fcu_copy *copy, size_t offset)
{
    size_t left = copy->bytes - offset;
    size_t bytes = (offset < left ? offset : left) / EDGE_FRACTION / PIECE_UNIT * PIECE_UNIT;
    bytes = bytes < SMALLEST_PIECE ? SMALLEST_PIECE : bytes > FCU_BUFFER_BYTES ? FCU_BUFFER_BYTES : bytes;
    return (piece){offset, left < bytes ? left : bytes};
}

static piece take_piece(job *shared)
{
    for (size_t offset = shared->next_offset; shared->status == CUDA_SUCCESS;) {
        piece part = piece_at(shared->copy, offset);
        if (atomic_compare_exchange_weak(&shared->next_offset, &offset, offset + part.bytes))
            return part;
    }
    return (piece){0};
}

static bool succeeded(job *shared, CUresult status)
{
    CUresult none = CUDA_SUCCESS;
    if (status != CUDA_SUCCESS)
        atomic_compare_exchange_strong(&shared->status, &none, status);
    return status == CUDA_SUCCESS;
}

static char *buffer_of(const fcu_lane *lane, unsigned turn)
{
    return lane->memory + (size_t)(turn % FCU_LANE_BUFFERS) * FCU_BUFFER_BYTES;
}

static bool queue_piece(job *shared, const fcu_lane *lane, unsigned turn, piece part)
{
    CUdeviceptr device = shared->copy->device + part.offset;
    CUresult status = shared->copy->upward
                          ? FCU_TRY(MemcpyHtoDAsync, device, buffer_of(lane, turn), part.bytes, lane->stream)
                          : FCU_TRY(MemcpyDtoHAsync, buffer_of(lane, turn), device, part.bytes, lane->stream);
    return succeeded(shared, status) &&
           succeeded(shared, FCU_TRY(EventRecord, lane->done[turn % FCU_LANE_BUFFERS], lane->stream));
}

static bool await_piece(job *shared, const fcu_lane *lane, unsigned turn)
{
    return succeeded(shared, FCU_TRY(EventSynchronize, lane->done[turn % FCU_LANE_BUFFERS]));
}

/* Both directions return whether the lane's stream is known to be idle. */

static bool send_pieces(job *shared, const fcu_lane *lane)
{
    unsigned buffers = shared->through_cache ? CACHED_BUFFERS : FCU_LANE_BUFFERS;
    unsigned sent = 0;
    for (piece part = take_piece(shared); part.bytes; part = take_piece(shared), sent++) {
        unsigned turn = sent % buffers;
        if (sent >= buffers && !await_piece(shared, lane, turn))
            return false;
        if (shared->through_cache)
            fcu_bulk_copy_to_cache(buffer_of(lane, turn), shared->copy->host + part.offset, part.bytes);
        else
            fcu_bulk_copy(buffer_of(lane, turn), shared->copy->host + part.offset, part.bytes);
        if (!queue_piece(shared, lane, turn, part))
            return false;
    }
    return !sent || await_piece(shared, lane, (sent - 1) % buffers);
}

static bool fetch_pieces(job *shared, const fcu_lane *lane)
{
    piece parts[FCU_LANE_BUFFERS];
    unsigned queued = 0;
    for (unsigned turn = 0;; turn++) {
        /* One more each turn, so that the first thread does not take all the pieces of a small copy. */
        for (int i = 0; i < 2 && queued - turn < FCU_LANE_BUFFERS; i++) {
            piece next = parts[queued % FCU_LANE_BUFFERS] = take_piece(shared);
            if (next.bytes && !queue_piece(shared, lane, queued++, next))
                return false;
        }
        if (turn == queued)
            return true;
        if (!await_piece(shared, lane, turn))
            return false;
        piece part = parts[turn % FCU_LANE_BUFFERS];
        fcu_bulk_copy(shared->copy->host + part.offset, buffer_of(lane, turn), part.bytes);
    }
}

static void run_lane(job *shared, const fcu_lane *lane)
{
    if (!(shared->copy->upward ? send_pieces(shared, lane) : fetch_pieces(shared, lane)))
        (void)FCU_TRY(StreamSynchronize, lane->stream);
}

static void work(void *argument, unsigned number)
{
    job *shared = argument;
    fcu_lane *lane = &shared->staging->lanes[number];
    if (number == 0) {
        run_lane(shared, lane);
        return;
    }
    /* A worker that cannot get ready leaves its share to the others. Its capture mode is nobody else's, and stays. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (FCU_TRY(ThreadExchangeStreamCaptureMode, &mode) != CUDA_SUCCESS ||
        fcu_driver.CtxPushCurrent(shared->context) != CUDA_SUCCESS)
        return;
    if (fcu_lane_prepare(lane))
        run_lane(shared, lane);
    fcu_pop_context();
}

bool fcu_copy_staged(fcu_call *call, const fcu_copy *copy, fcu_staging *staging, unsigned threads)
{
    job shared = {.copy = copy, .staging = staging, .context = call->context->native};
    if (threads > copy->bytes / BYTES_PER_THREAD)
        threads = (unsigned)(copy->bytes / BYTES_PER_THREAD);
    shared.through_cache = threads >= SATURATING_THREADS && copy->bytes >= SATURATING_BYTES;
    fcu_work_together(threads, work, &shared);
    return fcu_check(call, shared.status) ||
           fcu_explain(call, "The copy stopped partway, so the destination holds only some of the data.");
}
