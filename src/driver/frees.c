/* Standing in for the driver's calls that end memory or access to it, so that each counts, whichever part of flatcu
 * makes it. */
#include "driver/frees.h"

#include "driver/journal.h"
#include "os/thread.h"

#include <stdatomic.h>

enum { FREE_SLOT_BITS = 12, UNKNOWN_START_SLOT = 1 << FREE_SLOT_BITS, EVERY_ADDRESS_SLOT };

_Atomic uint64_t fcu_free_count;

/* The lock keeps a slot's count from going back. None is taken under it. */
static fcu_mutex free_count_lock = FCU_MUTEX_INIT;
static _Atomic uint64_t count_at_latest_free[EVERY_ADDRESS_SLOT + 1];

uint16_t fcu_free_slot_of(CUdeviceptr start)
{
    return start ? (uint16_t)(start * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FREE_SLOT_BITS)) : UNKNOWN_START_SLOT;
}

bool fcu_may_be_freed_since(uint16_t slot, uint64_t count)
{
    return slot == UNKNOWN_START_SLOT || count_at_latest_free[slot] > count ||
           count_at_latest_free[EVERY_ADDRESS_SLOT] > count;
}

static void count_free(uint16_t slot)
{
    fcu_lock(&free_count_lock);
    uint64_t count = fcu_free_count + 1;
    atomic_store_explicit(&count_at_latest_free[slot], count, memory_order_relaxed);
    atomic_store_explicit(&fcu_free_count, count, memory_order_release);
    fcu_unlock(&free_count_lock);
}

/* Each entry point, and the slot of what it ends. Only those that loops call often are worth a slot of their own. */
// clang-format off
#define ENDING_MEMORY(X) \
    X(MemFree, (CUdeviceptr address), (address), fcu_free_slot_of(address)) \
    X(MemFreeAsync, (CUdeviceptr address, CUstream stream), (address, stream), fcu_free_slot_of(address)) \
    X(MemFreeHost, (void *address), (address), EVERY_ADDRESS_SLOT) \
    X(MemHostUnregister, (void *address), (address), EVERY_ADDRESS_SLOT) \
    X(MemUnmap, (CUdeviceptr address, size_t bytes), (address, bytes), EVERY_ADDRESS_SLOT) \
    X(MemSetAccess, (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count), \
      (address, bytes, access, count), EVERY_ADDRESS_SLOT) \
    X(IpcCloseMemHandle, (CUdeviceptr address), (address), EVERY_ADDRESS_SLOT) \
    X(ModuleUnload, (CUmodule module), (module), EVERY_ADDRESS_SLOT) \
    X(LibraryUnload, (CUlibrary library), (library), EVERY_ADDRESS_SLOT) \
    X(CtxDestroy, (CUcontext context), (context), EVERY_ADDRESS_SLOT) \
    X(DevicePrimaryCtxRelease, (CUdevice device), (device), EVERY_ADDRESS_SLOT) \
    X(DevicePrimaryCtxReset, (CUdevice device), (device), EVERY_ADDRESS_SLOT) \
    X(GraphicsUnmapResources, (unsigned count, CUgraphicsResource *resources, CUstream stream), \
      (count, resources, stream), EVERY_ADDRESS_SLOT) \
    X(GraphicsUnregisterResource, (CUgraphicsResource resource), (resource), EVERY_ADDRESS_SLOT)
// clang-format on

#define DEFINE_COUNTED(entry, parameters, arguments, slot)                                                             \
    static CUresult counted_##entry parameters                                                                         \
    {                                                                                                                  \
        CUresult status = fcu_unwatched_driver.entry arguments;                                                        \
        if (status == CUDA_SUCCESS)                                                                                    \
            count_free(slot);                                                                                          \
        return status;                                                                                                 \
    }
ENDING_MEMORY(DEFINE_COUNTED)

void fcu_frees_watch_driver(void)
{
#define INSTALL_COUNTED(entry, ...) fcu_driver.entry = fcu_driver.entry ? counted_##entry : NULL;
    ENDING_MEMORY(INSTALL_COUNTED)
}
