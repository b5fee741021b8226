/* A graph's allocation has its address from when its node is made, but no memory until a launch. The driver crashes on
   freeing it before that. */
#ifndef FCU_MEMORY_GRAPH_MEMORY_H
#define FCU_MEMORY_GRAPH_MEMORY_H

#include "handles/call.h"

bool fcu_await_first_launch(fcu_call *call, CUdeviceptr address);

/* A launch or a pool has given the address memory. */
void fcu_note_allocated(CUdeviceptr address);

bool fcu_need_allocated(fcu_call *call, CUdeviceptr address);

#endif
