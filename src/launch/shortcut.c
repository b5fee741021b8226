/* A launch in a loop that otherwise only makes and drops buffers. The driver's launch leaves the processor's caches
   cold, so each instruction and barrier here shows in the time. This way has about half those of a whole call, to which
   it leaves all that is unusual. */
#include "handles/pair.h"
#include "launch/calls.gen.h"
#include "launch/known.h"
#include "launch/prepared.h"
#include "launch/shared_memory.h"
#include "os/lending.h"

/* No status is negative. */
enum { NOT_TAKEN = -1 };

typedef struct {
    const char *name;
    uint64_t key, stream;
    fcu_known_launch *known;
    fcu_pair pins; /* on the key and the stream */
    const char *args;
} request;

static FCU_ALWAYS_INLINE bool begin(request *asked)
{
    asked->stream = asked->stream ? asked->stream : fcu_current_stream;
    uint64_t second = asked->stream > FCU_LAST_SPECIAL_STREAM ? asked->stream : asked->key;
    fcu_known_launch *known = &fcu_known_launches[asked->key % FCU_KNOWN_LAUNCHES];
    FCU_KEEP_IN_REGISTER(known);
    asked->known = known;
    if (FCU_UNLIKELY(!asked->key || !asked->args || !fcu_pair_announce(&asked->pins, known->slots[0], known->slots[1])))
        return false;
    if (FCU_LIKELY(fcu_borrow(&fcu_order_lock))) {
        if (FCU_LIKELY(asked->pins.first->live == asked->key && asked->pins.second->live == second))
            return true;
        fcu_give_back(&fcu_order_lock);
    }
    (void)fcu_pair_withdraw(asked->pins.hazards);
    return false;
}

/* The whole call that follows does what has waited for the pins. */
static FCU_COLD FCU_NOINLINE int32_t decline(fcu_hazards *hazards)
{
    fcu_give_back(&fcu_order_lock);
    (void)fcu_pair_withdraw(hazards);
    return NOT_TAKEN;
}

static FCU_ALWAYS_INLINE fcu_known_launch *recall(const request *asked, int32_t kind)
{
    fcu_known_launch *known = asked->known;
    return FCU_LIKELY(known->age == fcu_age) && FCU_LIKELY(known->key == asked->key) &&
                   FCU_LIKELY(known->named == asked->stream) && FCU_LIKELY(known->suits_shortcut) &&
                   FCU_LIKELY(asked->pins.first->kind == kind)
               ? known
               : NULL;
}

static FCU_NOINLINE bool lay_out_anew(char *to, fcu_known_launch *known, const fcu_object *function, const char *args)
{
    return fcu_know_buffers(known, function, args) && fcu_lay_out_known(to, known, args);
}

static FCU_COLD FCU_NOINLINE int32_t end_in_a_call(const char *name, fcu_object *function, const fcu_shape *shape,
                                                   fcu_stream *stream, CUresult result)
{
    fcu_call call;
    fcu_begin_after_pair(&call, name, function->context);
    (void)(fcu_after_kernel(&call, (const fcu_signature *)function->attachment, shape, stream->native, result) ||
           (fcu_enter(&call) && fcu_explain_launch(&call, function, shape)));
    atomic_store_explicit(&stream->is_queueing, false, memory_order_release);
    return fcu_end(&call);
}

static FCU_COLD FCU_NOINLINE int32_t reclaim_in_a_call(const char *name)
{
    fcu_call call;
    fcu_begin_after_pair(&call, name, NULL);
    return fcu_end(&call);
}

static FCU_NOINLINE CUresult queue_in_context(const fcu_object *function, const fcu_shape *shape, CUstream stream,
                                              void **buffer)
{
    CUcontext current = NULL;
    CUresult result = fcu_driver.CtxGetCurrent(&current);
    bool pushes = result == CUDA_SUCCESS && current != function->context->native;
    if (pushes)
        result = fcu_driver.CtxPushCurrent(function->context->native);
    if (result != CUDA_SUCCESS)
        return result;
    result = fcu_send_kernel(function, shape, stream, NULL, buffer);
    if (pushes)
        fcu_pop_context();
    return result;
}

static FCU_ALWAYS_INLINE int32_t repeat(const request *asked, fcu_known_launch *known, fcu_object *function,
                                        const fcu_shape *shape)
{
    alignas(16) char args[FCU_KNOWN_BYTES + FCU_KNOWN_WORD];
    const fcu_signature *signature = known->signature;
    fcu_stream *stream = known->stream;
    if (FCU_UNLIKELY((const fcu_signature *)function->attachment != signature || !shape->grid[0] || !shape->grid[1] ||
                     !shape->grid[2] ||
                     (shape->shared_bytes && !fcu_has_allowed_shared_memory(function, shape->shared_bytes)) ||
                     !fcu_is_still_ready(stream)))
        return decline(asked->pins.hazards);
    if (FCU_UNLIKELY(known->era != fcu_era || !fcu_lay_out_known(args, known, asked->args)) &&
        !lay_out_anew(args, known, function, asked->args))
        return decline(asked->pins.hazards);
    fcu_place_launch(known, stream);
    fcu_give_back(&fcu_order_lock);
    fcu_journal_fetch_ahead();

    size_t bytes = signature->buffer_bytes;
    void *buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, args, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    CUresult result = FCU_LIKELY(fcu_stream_suffices(signature, stream->native))
                          ? fcu_send_kernel(function, shape, stream->native, NULL, buffer)
                          : queue_in_context(function, shape, stream->native, buffer);
    if (FCU_UNLIKELY(result != CUDA_SUCCESS || atomic_load_explicit(&fcu_watch_stream, memory_order_relaxed)))
        return end_in_a_call(asked->name, function, shape, stream, result);
    CUcontext context = function->context->native;
    fcu_journal_add(FCU_JOURNAL_KERNEL, fcu_stream_key(stream->native, context), (uintptr_t)context, signature->title,
                    shape, sizeof *shape);
    atomic_store_explicit(&stream->is_queueing, false, memory_order_release);
    return FCU_UNLIKELY(fcu_pair_withdraw(asked->pins.hazards)) ? reclaim_in_a_call(asked->name) : FCU_SUCCESS;
}

static FCU_ALWAYS_INLINE int32_t launch_again(request *asked, const fcu_shape *shape, const uint64_t *marks,
                                              uint64_t count)
{
    if (FCU_UNLIKELY(!fcu_seems_lent(&fcu_order_lock) || !marks || !begin(asked)))
        return NOT_TAKEN;
    fcu_known_launch *known = recall(asked, FCU_HANDLE_FUNCTION);
    return FCU_LIKELY(known && count == known->signature->count && fcu_has_known_marks(known, marks, count))
               ? repeat(asked, known, asked->pins.first, shape)
               : decline(asked->pins.hazards);
}

static FCU_ALWAYS_INLINE int32_t submit_again(request *asked, uint64_t bytes)
{
    if (FCU_UNLIKELY(!fcu_seems_lent(&fcu_order_lock) || !begin(asked)))
        return NOT_TAKEN;
    fcu_known_launch *known = recall(asked, FCU_HANDLE_LAUNCH);
    const fcu_prepared_launch *prepared = asked->pins.first->native;
    return FCU_LIKELY(known && bytes == known->bytes) ? repeat(asked, known, asked->pins.first->owner, &prepared->shape)
                                                      : decline(asked->pins.hazards);
}

/* After the driver's launch, each return costs about 1% of it. So a caller in this unit, such as Go's, has no frame of
   these two to return from. */
FCU_ALWAYS_INLINE int32_t fcu_shortcut_Launch(uint64_t function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
                                              uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                              uint32_t shared_bytes, uint64_t stream, const void *args,
                                              const uint64_t *arg_sizes, uint64_t arg_count, uint64_t timeout_ns)
{
    const fcu_shape shape = FCU_SHAPE_OF_PARAMETERS;
    int32_t status =
        launch_again(&(request){"fcuLaunch", function, stream, .args = args}, &shape, arg_sizes, arg_count);
    return FCU_LIKELY(status != NOT_TAKEN)
               ? status
               : fcu_whole_Launch(function, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1],
                                  shape.block[2], shape.shared_bytes, stream, args, arg_sizes, arg_count, timeout_ns);
}

FCU_ALWAYS_INLINE int32_t fcu_shortcut_LaunchSubmit(uint64_t launch, uint64_t stream, const void *args, uint64_t bytes,
                                                    uint64_t timeout_ns)
{
    int32_t status = submit_again(&(request){"fcuLaunchSubmit", launch, stream, .args = args}, bytes);
    return FCU_LIKELY(status != NOT_TAKEN) ? status : fcu_whole_LaunchSubmit(launch, stream, args, bytes, timeout_ns);
}
