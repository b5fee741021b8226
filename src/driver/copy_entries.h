/* The driver's copies of memory that has an address, for the parts of flatcu that stand in for them. Each row has an
   entry point, its parameters, their names, and its form, for which the user of the list defines a macro. */
#ifndef FCU_DRIVER_COPY_ENTRIES_H
#define FCU_DRIVER_COPY_ENTRIES_H

#include "driver/entries.h"

// clang-format off
/* Each of these is for stream 0, and has a twin with Async in its name and a stream at the end. */
#define FCU_TWIN_COPIES(X) \
    X(Memcpy, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes), ANY_COPY) \
    X(MemcpyHtoD, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes), HOST_TO_DEVICE) \
    X(MemcpyDtoH, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes), DEVICE_TO_HOST) \
    X(MemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes), DEVICE_TO_DEVICE) \
    X(MemcpyPeer, (CUdeviceptr to, CUcontext there, CUdeviceptr from, CUcontext here, size_t bytes), \
      (to, there, from, here, bytes), DEVICE_TO_DEVICE) \
    X(MemcpyHtoA, (CUarray to, size_t at, const void *from, size_t bytes), (to, at, from, bytes), HOST_TO_ARRAY) \
    X(MemcpyAtoH, (void *to, CUarray from, size_t at, size_t bytes), (to, from, at, bytes), ARRAY_TO_HOST) \
    X(Memcpy2D, (const CUDA_MEMCPY2D *copy), (copy), RECTANGLE) \
    X(Memcpy3D, (const CUDA_MEMCPY3D *copy), (copy), BOX) \
    X(Memcpy3DPeer, (const CUDA_MEMCPY3D_PEER *copy), (copy), BOX)

/* These have no twin, and their stream comes before their form. */
#define FCU_LONE_COPIES(X) \
    X(MemcpyAtoD, (CUdeviceptr to, CUarray from, size_t at, size_t bytes), (to, from, at, bytes), NULL, ARRAY_TO_DEVICE) \
    X(MemcpyDtoA, (CUarray to, size_t at, CUdeviceptr from, size_t bytes), (to, at, from, bytes), NULL, DEVICE_TO_ARRAY) \
    X(Memcpy2DUnaligned, (const CUDA_MEMCPY2D *copy), (copy), NULL, RECTANGLE) \
    X(MemcpyWithAttributesAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *how, CUstream stream), \
      (to, from, bytes, how, stream), stream, BATCH_OF_ONE) \
    X(MemcpyBatchAsync_v12080, (FCU_BATCH, size_t *refused, CUstream stream), (FCU_BATCH_NAMES, refused, stream), stream, BATCH) \
    X(MemcpyBatchAsync_v13000, (FCU_BATCH, CUstream stream), (FCU_BATCH_NAMES, stream), stream, BATCH) \
    X(Memcpy3DBatchAsync_v12080, (size_t count, FCU_BOXES, size_t *refused, unsigned long long flags, CUstream stream), \
      (count, boxes, refused, flags, stream), stream, BOXES(count)) \
    X(Memcpy3DBatchAsync_v13000, (size_t count, FCU_BOXES, unsigned long long flags, CUstream stream), \
      (count, boxes, flags, stream), stream, BOXES(count)) \
    X(Memcpy3DWithAttributesAsync, (FCU_BOXES, unsigned long long flags, CUstream stream), (boxes, flags, stream), stream, BOXES(1))

#define FCU_BATCH CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *how, size_t *starts, size_t ways
#define FCU_BATCH_NAMES to, from, sizes, count, how, starts, ways
#define FCU_BOXES CUDA_MEMCPY3D_BATCH_OP *boxes
// clang-format on

/* Gives both twins of a row to a macro for the lone ones. */
#define FCU_UNWRAPPED(...) __VA_ARGS__
#define FCU_BOTH_TWINS(X, entry, parameters, arguments, form)                                                          \
    X(entry, parameters, arguments, NULL, form)                                                                        \
    X(entry##Async, (FCU_UNWRAPPED parameters, CUstream stream), (FCU_UNWRAPPED arguments, stream), stream, form)

#endif
