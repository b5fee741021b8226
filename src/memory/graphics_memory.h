/* A mapped graphics resource's memory is the graphics API's. While the mapping lasts, an internal object below it
   stands for that memory. */
#ifndef FCU_MEMORY_GRAPHICS_MEMORY_H
#define FCU_MEMORY_GRAPHICS_MEMORY_H

#include "handles/call.h"

/* The native name to give that object, or NULL if the driver does not know the address. */
void *fcu_name_graphics_memory(CUdeviceptr address);

/* Before a free. */
bool fcu_need_no_graphics_memory(fcu_call *call, CUdeviceptr address);

#endif
