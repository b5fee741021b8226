#include "launch/ordered.h"

#include "code/module_block.h"
#include "heap/pool.h"
#include "launch/calls.gen.h"
#include "launch/direct.h"
#include "launch/shared_memory.h"
#include "launch/strided.h"
#include "stream/registry.h"

/* So many, and no launch needs the heap. */
enum { USUAL_ARGUMENTS = 16, USUAL_BYTES = 256 };

typedef struct {
    const fcu_block *block;
    uint64_t offset;
    char *place; /* among the arguments */
} buffer_argument;

typedef struct {
    fcu_job *job;
    const fcu_launch_plan *plan;
    char *args; /* a copy, in which addresses take the place of handles */
    buffer_argument *buffers;
    size_t buffer_count;
} launch;

static bool is_buffer(uint64_t mark)
{
    return mark == FCU_ARG_BUFFER || mark == FCU_ARG_CONST_BUFFER;
}

static uint64_t size_of(uint64_t mark)
{
    uint64_t kind = fcu_argument_mark(mark);
    bool is_array = is_buffer(mark % FCU_ARG_VIEW_AXIS) || kind == FCU_ARG_ARRAY || kind == FCU_ARG_CONST_ARRAY;
    return is_array ? sizeof(uint64_t) + mark / FCU_ARG_VIEW_AXIS * FCU_VIEW_BYTES_PER_AXIS : mark;
}

bool fcu_check_marks(fcu_call *call, fcu_launch_plan *plan)
{
    if (!fcu_at_most(call, plan->count, FCU_MAX_ARGUMENT_BYTES, "arg_count") ||
        (plan->count && !fcu_not_null(call, plan->marks, "arg_sizes")))
        return false;
    uint64_t *sizes = fcu_scratch(call, plan->count, sizeof *sizes);
    for (uint64_t i = 0; sizes && i < plan->count; i++)
        sizes[i] = size_of(plan->marks[i]);
    plan->sizes = sizes;
    return sizes && fcu_check_argument_sizes(call, plan->function, sizes, plan->count, &plan->bytes);
}

static bool fits(const launch *run, uint64_t index, const char *place, uint64_t room, uint64_t *before)
{
    return run->plan->marks[index] < FCU_ARG_VIEW_AXIS ||
           fcu_measure_view(run->job->call, run->plan->function, index, place, room, before);
}

static bool take_array(const launch *run, uint64_t index, const char *place, uint64_t address)
{
    uint64_t before = 0;
    fcu_call *call = run->job->call;
    uint64_t mark = run->plan->marks[index];
    return (fcu_buffer_check_type(call, (uint32_t)mark, 0) ||
            fcu_explain(call, "That is in arg_sizes[%" PRIu64 "].", index)) &&
           fits(run, index, place, address ? UINT64_MAX : 0, &before) &&
           fcu_check_array_argument(call, run->plan->function, index, (uint32_t)mark, address,
                                    fcu_argument_mark(mark) == FCU_ARG_CONST_ARRAY);
}

static bool refuse_handle(fcu_call *call, uint64_t index)
{
    return fcu_explain(call, "It is argument %" PRIu64 " (counting from 0).", index);
}

static bool take_buffer(launch *run, uint64_t index, char *place, uint64_t handle)
{
    fcu_call *call = run->job->call;
    const fcu_object *function = run->plan->function;
    const fcu_buffer *buffer = fcu_buffer_find(call, handle, "an argument");
    if (!buffer)
        return refuse_handle(call, index);
    /* The caller's word that it is only read counts where nothing is known that could contradict it. */
    const fcu_signature *signature = (const fcu_signature *)function->attachment;
    bool is_read = fcu_argument_mark(run->plan->marks[index]) == FCU_ARG_CONST_BUFFER;
    bool is_read_only = is_read ? signature->origin >= FCU_SIGNATURE_DECLARED : buffer->flags & FCU_BUFFER_READ_ONLY;
    uint64_t before = 0;
    if (!fcu_check_array_argument(call, function, index, buffer->type, fcu_buffer_address(buffer), is_read_only) ||
        !fits(run, index, place, buffer->bytes, &before))
        return false;
    fcu_block *ledger = buffer->ledger;
    if (FCU_UNLIKELY(ledger->guard != call->context->handle) && ledger->kind == FCU_POOLED) {
        const fcu_heap *own = fcu_heap_of(call, call->context);
        if (!own || !fcu_pool_admit(call, ledger->heap, own->device))
            return false;
    }
    fcu_job_use(run->job, buffer, !is_read && !fcu_parameter_is_const(signature, index));
    run->buffers[run->buffer_count++] = (buffer_argument){buffer->block, buffer->offset + before, place};
    return true;
}

static bool take_arguments(launch *run)
{
    const fcu_launch_plan *plan = run->plan;
    char *place = run->args;
    for (uint64_t i = 0; i < plan->count; place += plan->sizes[i++]) {
        uint64_t mark = fcu_argument_mark(plan->marks[i]);
        uint64_t value = 0;
        if (!mark)
            continue;
        memcpy(&value, place, sizeof value);
        if (!(value && is_buffer(mark) ? take_buffer(run, i, place, value) : take_array(run, i, place, value)))
            return false;
    }
    return true;
}

static bool take_module(fcu_job *job, fcu_object *function)
{
    fcu_object *module = fcu_original(function)->owner;
    if (!module || module->kind != FCU_HANDLE_MODULE)
        return true;
    fcu_block *block = fcu_module_block(job->call, fcu_original(module));
    if (block)
        fcu_job_touch(job, block, (fcu_span){0, UINT64_MAX, FCU_UNORDERED});
    return block != NULL;
}

static bool queue(const launch *run)
{
    fcu_call *call = run->job->call;
    const fcu_launch_plan *plan = run->plan;
    CUstream stream = run->job->stream->native;
    for (const buffer_argument *each = run->buffers; each < run->buffers + run->buffer_count; each++) {
        uint64_t address = each->block->address + each->offset;
        memcpy(each->place, &address, sizeof address);
    }
    if (plan->shape->shared_bytes && !fcu_allow_shared_memory(call, plan->function, plan->shape->shared_bytes))
        return false;
    if (!plan->attribute_count)
        return fcu_launch_plain(call, plan->function, plan->shape, stream, run->args, plan->sizes, plan->count);
    void **pointers = NULL;
    return fcu_point_at_arguments(call, run->args, plan->sizes, plan->count, &pointers) && fcu_enter(call) &&
           fcu_launch_with(call, plan->function, plan->shape, stream, pointers, plan->attributes,
                           plan->attribute_count);
}

bool fcu_launch_in_order(fcu_call *call, const fcu_launch_plan *plan, uint64_t stream, const void *args,
                         uint64_t timeout_ns)
{
    fcu_job *job = &(fcu_job){.call = call, .deadline = {timeout_ns, 0}, .named = stream};
    alignas(16) char bytes[USUAL_BYTES];
    buffer_argument buffers[USUAL_ARGUMENTS];
    fcu_touch usual_touches[FCU_TOUCHES_PER_BUFFER * USUAL_ARGUMENTS + 1];
    launch run = {job, plan, bytes, buffers, 0};
    fcu_touch *touches = usual_touches;
    if (FCU_UNLIKELY(plan->count > USUAL_ARGUMENTS || plan->bytes > USUAL_BYTES)) {
        run.args = fcu_scratch(call, plan->bytes, 1);
        run.buffers = run.args ? fcu_scratch(call, plan->count, sizeof *buffers) : NULL;
        touches = run.buffers ? fcu_scratch(call, FCU_TOUCHES_PER_BUFFER * plan->count + 1, sizeof *touches) : NULL;
    }
    if (!touches || (plan->count && !fcu_not_null(call, args, "args")))
        return false;
    if (plan->count)
        memcpy(run.args, args, plan->bytes);
    const uint32_t *grid = plan->shape->grid;
    fcu_job_lock(job, touches);
    if (take_arguments(&run) && grid[0] && grid[1] && grid[2] && take_module(job, plan->function) &&
        fcu_job_place(job)) {
        fcu_stream_bring_into_play(job->stream);
        (void)(fcu_job_begin(job) && queue(&run));
    }
    return fcu_job_close(job);
}

bool fcu_do_Launch(fcu_call *call, uint64_t function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
                   uint32_t block_x, uint32_t block_y, uint32_t block_z, uint32_t shared_bytes, uint64_t stream,
                   const void *args, const uint64_t *arg_sizes, uint64_t arg_count, uint64_t timeout_ns)
{
    CUstream native = NULL;
    fcu_object *kernel = NULL;
    const fcu_shape *shape = &FCU_SHAPE_OF_PARAMETERS;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_use_launchable(call, function, "function", &kernel))
        return false;
    if (FCU_LIKELY(fcu_launch_directly(call, function, kernel, shape, stream, args, arg_sizes, arg_count)))
        return !call->status;
    fcu_launch_plan plan = {kernel, shape, arg_sizes, .count = arg_count};
    return (kernel->attachment || !call->context || fcu_enter(call)) && fcu_check_marks(call, &plan) &&
           fcu_launch_in_order(call, &plan, stream, args, timeout_ns);
}
