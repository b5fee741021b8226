#include "memory/graphics_memory.h"

#include "driver/pointer.h"
#include "handles/lifetime.h"
#include "handles/pin.h"

static _Atomic bool has_seen_graphics_memory;

/* By its id, since another library may end the mapping and the address be used again. The high bit keeps the name
   apart from any address, and from a texture's. */
static void *graphics_name_at(CUdeviceptr address)
{
    uint64_t buffer = fcu_buffer_id_at(address);
    return buffer ? FCU_AS_NATIVE(UINT64_C(1) << 62 | buffer) : NULL;
}

void *fcu_name_graphics_memory(CUdeviceptr address)
{
    has_seen_graphics_memory = true;
    return graphics_name_at(address);
}

bool fcu_need_no_graphics_memory(fcu_call *call, CUdeviceptr address)
{
    void *name = FCU_UNLIKELY(has_seen_graphics_memory) ? graphics_name_at(address) : NULL;
    uint64_t note = name ? fcu_find(FCU_HANDLE_INTERNAL, name) : 0;
    return !note || !fcu_is_live(note) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "address 0x%llx is a graphics resource's memory, which its graphics API frees. Unmap or unregister "
                    "the resource instead.",
                    address);
}
