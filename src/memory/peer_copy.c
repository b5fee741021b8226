#include "driver/pointer.h"
#include "memory/calls.gen.h"

/* The driver finds a missing context from the memory, and crashes on a mapping, which has none. */
static void supply_context(const fcu_call *call, CUcontext *context, CUmemorytype type, const void *host,
                           CUdeviceptr device)
{
    CUdeviceptr address = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    if (!*context && call->context && type != CU_MEMORYTYPE_ARRAY && fcu_buffer_id_at(address) &&
        !fcu_is_pool_memory(address) && !fcu_context_at(address))
        *context = call->context->native;
}

static CUDA_MEMCPY3D_PEER *with_contexts(const fcu_call *call, CUDA_MEMCPY3D_PEER *copy)
{
    supply_context(call, &copy->srcContext, copy->srcMemoryType, copy->srcHost, copy->srcDevice);
    supply_context(call, &copy->dstContext, copy->dstMemoryType, copy->dstHost, copy->dstDevice);
    return copy;
}

bool fcu_do_Memcpy3DPeer(fcu_call *call, CUDA_MEMCPY3D_PEER *copy)
{
    return FCU_DRIVER(call, Memcpy3DPeer, with_contexts(call, copy));
}

bool fcu_do_Memcpy3DPeerAsync(fcu_call *call, CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    return FCU_DRIVER(call, Memcpy3DPeerAsync, with_contexts(call, copy), stream);
}
