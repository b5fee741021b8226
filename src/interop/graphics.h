/* What the graphics APIs share. */
#ifndef FCU_INTEROP_GRAPHICS_H
#define FCU_INTEROP_GRAPHICS_H

#include "handles/call.h"

bool fcu_adopt_resource(fcu_call *call, CUgraphicsResource native, uint64_t *resource);

/* The handle of a resource's array, which goes stale when the resource is unmapped or ends. */
bool fcu_meet_mapped(fcu_call *call, fcu_object *resource, int32_t kind, void *native, uint64_t *handle);

/* Keeps flatcu from freeing the memory at this address for as long. */
bool fcu_note_mapped_memory(fcu_call *call, fcu_object *resource, CUdeviceptr address);

/* Scratch memory for every device, since the driver counts only those that it has room for. NULL after a failure. */
CUdevice *fcu_room_for_devices(fcu_call *call, unsigned int *room);

#endif
