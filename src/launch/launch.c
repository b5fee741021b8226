#include "launch/calls.gen.h"

#include "launch/launch.h"
#include "stream/event.h"

typedef struct {
    CUstream stream;
    fcu_object *function;
    void **pointers;
} checked_launch;

static inline bool check_launch(fcu_call *call, uint64_t function, uint64_t stream, const void *args,
                                const uint64_t *arg_sizes, uint64_t arg_count, checked_launch *launch)
{
    return fcu_use_stream(call, stream, "stream", &launch->stream) &&
           fcu_use_launchable(call, function, "function", &launch->function) && fcu_enter(call) &&
           fcu_unpack_arguments(call, launch->function, args, arg_sizes, arg_count, &launch->pointers);
}

/* NULL for an attribute that records none. The call has pinned it. */
static fcu_object *event_in(fcu_call *call, const CUlaunchAttribute *attribute)
{
    CUevent const *event = fcu_event_place_in(attribute);
    return event ? fcu_try_pin(call, fcu_find(FCU_HANDLE_EVENT, *event)) : NULL;
}

bool fcu_launch_with(fcu_call *call, const fcu_object *function, const fcu_shape *shape, CUstream stream,
                     void **pointers, CUlaunchAttribute *attributes, unsigned int count)
{
    CUlaunchConfig config = fcu_launch_config(shape, stream, attributes, count);
    const fcu_signature *signature = (const fcu_signature *)function->attachment;
    for (unsigned int i = 0; i < count; i++) {
        fcu_object *event = event_in(call, &attributes[i]);
        if (event && !fcu_ready_event_for_launch(call, event, stream))
            return false;
    }
    if (!(FCU_NEED(call, LaunchKernelEx) && fcu_before_kernel(call, signature, shape, stream, *pointers) &&
          fcu_after_kernel(call, signature, shape, stream,
                           fcu_driver.LaunchKernelEx(&config, function->native, pointers, NULL))))
        return fcu_explain_launch_with(call, function, shape, attributes, count);
    for (unsigned int i = 0; i < count; i++) {
        fcu_object *event = event_in(call, &attributes[i]);
        if (event)
            fcu_note_event_of_launch(event, stream);
    }
    return true;
}

bool fcu_do_LaunchKernel(fcu_call *call, uint64_t function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
                         uint32_t block_x, uint32_t block_y, uint32_t block_z, uint32_t shared_bytes, uint64_t stream,
                         const void *args, const uint64_t *arg_sizes, uint64_t arg_count)
{
    CUstream native_stream = NULL;
    fcu_object *kernel = NULL;
    uint64_t bytes = 0;
    if (!fcu_use_stream(call, stream, "stream", &native_stream) ||
        !fcu_use_launchable(call, function, "function", &kernel))
        return false;
    if (FCU_UNLIKELY(!fcu_sizes_are_known_to_match(kernel, arg_sizes, arg_count)) &&
        !(fcu_enter(call) && fcu_check_argument_sizes(call, kernel, arg_sizes, arg_count, &bytes)))
        return false;
    return fcu_launch_plain(call, kernel, &FCU_SHAPE_OF_PARAMETERS, native_stream, args, arg_sizes, arg_count);
}

bool fcu_do_LaunchKernelEx(fcu_call *call, uint64_t function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
                           uint32_t block_x, uint32_t block_y, uint32_t block_z, uint32_t shared_bytes, uint64_t stream,
                           const void *args, const uint64_t *arg_sizes, uint64_t arg_count,
                           CUlaunchAttribute *attributes, unsigned int count)
{
    checked_launch launch = {0};
    return fcu_check_attributes(call, attributes, count, FCU_FOR_LAUNCH) &&
           check_launch(call, function, stream, args, arg_sizes, arg_count, &launch) &&
           fcu_launch_with(call, launch.function, &FCU_SHAPE_OF_PARAMETERS, launch.stream, launch.pointers, attributes,
                           count);
}

bool fcu_do_LaunchCooperativeKernel(fcu_call *call, uint64_t function, uint32_t grid_x, uint32_t grid_y,
                                    uint32_t grid_z, uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                    uint32_t shared_bytes, uint64_t stream, const void *args, const uint64_t *arg_sizes,
                                    uint64_t arg_count)
{
    checked_launch launch = {0};
    const fcu_shape *shape = &FCU_SHAPE_OF_PARAMETERS;
    if (!check_launch(call, function, stream, args, arg_sizes, arg_count, &launch))
        return false;
    const fcu_signature *signature = (const fcu_signature *)launch.function->attachment;
    return (fcu_before_kernel(call, signature, shape, launch.stream, args) &&
            fcu_after_kernel(call, signature, shape, launch.stream,
                             FCU_TRY(LaunchCooperativeKernel, launch.function->native, grid_x, grid_y, grid_z, block_x,
                                     block_y, block_z, shared_bytes, launch.stream, launch.pointers))) ||
           fcu_explain_launch_with(call, launch.function, shape, NULL, 0);
}
