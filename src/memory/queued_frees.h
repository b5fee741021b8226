/* cuMemAlloc's memory stays allocated for a while after cuMemFreeAsync. The driver accepts a second free meanwhile, and
   crashes in a later wait. */
#ifndef FCU_MEMORY_QUEUED_FREES_H
#define FCU_MEMORY_QUEUED_FREES_H

#include "handles/call.h"

/* Whether a buffer's block starts at an address. The heap sets it, once it has such a block. */
extern bool (*_Atomic fcu_is_heap_memory)(uint64_t address);

/* A buffer's memory ends with the buffer alone. */
bool fcu_need_no_buffer(fcu_call *call, CUdeviceptr address);

bool fcu_is_free_queued(CUdeviceptr address);

/* Before any free of device memory. It takes in the checks above, and that for a graphics resource. */
bool fcu_need_no_queued_free(fcu_call *call, CUdeviceptr address);

/* In place of cuMemFreeAsync outside a capture. */
bool fcu_free_in_stream(fcu_call *call, CUdeviceptr address, CUstream stream);

#endif
