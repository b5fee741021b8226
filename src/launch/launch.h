/* What every way of launching a kernel shares. */
#ifndef FCU_LAUNCH_LAUNCH_H
#define FCU_LAUNCH_LAUNCH_H

#include "code/arguments.h"
#include "debug/launches.h"
#include "stream/attributes.h"

/* From the seven parameters of an export that takes a shape. */
#define FCU_SHAPE_OF_PARAMETERS ((fcu_shape){{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes})

/* After the driver has refused a launch, in its context: adds the limit that the shape passes, if it passes one.
   Returns false. */
bool fcu_explain_launch(fcu_call *call, const fcu_object *function, const fcu_shape *shape) FCU_COLD;

/* The same for a launch with attributes, and for a cooperative one. */
bool fcu_explain_launch_with(fcu_call *call, const fcu_object *function, const fcu_shape *shape,
                             const CUlaunchAttribute *attributes, uint64_t count) FCU_COLD;

static FCU_ALWAYS_INLINE CUlaunchConfig fcu_launch_config(const fcu_shape *shape, CUstream stream,
                                                          CUlaunchAttribute *attributes, unsigned int count)
{
    return (CUlaunchConfig){.gridDimX = shape->grid[0],
                            .gridDimY = shape->grid[1],
                            .gridDimZ = shape->grid[2],
                            .blockDimX = shape->block[0],
                            .blockDimY = shape->block[1],
                            .blockDimZ = shape->block[2],
                            .sharedMemBytes = shape->shared_bytes,
                            .hStream = stream,
                            .attrs = attributes,
                            .numAttrs = count};
}

/* The driver's newer function is the faster one. */
static FCU_ALWAYS_INLINE CUresult fcu_send_kernel(const fcu_object *function, const fcu_shape *shape, CUstream stream,
                                                  void **pointers, void **buffer)
{
    if (FCU_UNLIKELY(!fcu_driver.LaunchKernelEx))
        return fcu_driver.LaunchKernel(function->native, shape->grid[0], shape->grid[1], shape->grid[2],
                                       shape->block[0], shape->block[1], shape->block[2], shape->shared_bytes, stream,
                                       pointers, buffer);
    CUlaunchConfig config = fcu_launch_config(shape, stream, NULL, 0);
    return fcu_driver.LaunchKernelEx(&config, function->native, pointers, buffer);
}

/* Every driver that describes kernels also takes a launch's context from its stream. */
static FCU_ALWAYS_INLINE bool fcu_stream_suffices(const fcu_signature *signature, CUstream stream)
{
    return FCU_LIKELY(signature->from_driver) && FCU_LIKELY((uintptr_t)stream > FCU_LAST_SPECIAL_STREAM);
}

/* A launch with no attributes, of arguments whose sizes have been checked. They are packed, or else laid out as the
 * driver wants them. It enters the context only if it must. */
static FCU_ALWAYS_INLINE bool fcu_launch_arranged(fcu_call *call, const fcu_object *function, const fcu_shape *shape,
                                                  CUstream stream, const void *args, bool is_laid_out,
                                                  const uint64_t *sizes, uint64_t count)
{
    const fcu_signature *signature = (const fcu_signature *)function->attachment;
    if (!fcu_stream_suffices(signature, stream) && !fcu_enter(call))
        return false;

    /* The driver takes one buffer faster than a pointer to each argument. */
    size_t bytes = signature->buffer_bytes;
    void *buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)args, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                      CU_LAUNCH_PARAM_END};
    void **pointers = NULL;
    if (FCU_UNLIKELY(!bytes || !args)) {
        if (!fcu_point_at_arguments(call, args, sizes, count, &pointers))
            return false;
    } else if (signature->padded && !is_laid_out) {
        buffer[1] = fcu_lay_out_arguments(call, signature, args);
        if (!buffer[1])
            return false;
    }
    return (FCU_NEED(call, LaunchKernel) && fcu_before_kernel(call, signature, shape, stream, args) &&
            fcu_after_kernel(call, signature, shape, stream,
                             fcu_send_kernel(function, shape, stream, pointers, pointers ? NULL : buffer))) ||
           (fcu_enter(call) && fcu_explain_launch(call, function, shape));
}

static FCU_ALWAYS_INLINE bool fcu_launch_plain(fcu_call *call, const fcu_object *function, const fcu_shape *shape,
                                               CUstream stream, const void *args, const uint64_t *sizes, uint64_t count)
{
    return fcu_launch_arranged(call, function, shape, stream, args, false, sizes, count);
}

/* Needs the context entered, and checked arguments. */
bool fcu_launch_with(fcu_call *call, const fcu_object *function, const fcu_shape *shape, CUstream stream,
                     void **pointers, CUlaunchAttribute *attributes, unsigned int count);

#endif
