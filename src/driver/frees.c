/* Standing in for the driver's calls that end memory or access to it, whichever part of flatcu makes them. Each counts,
   and two of one address take turns. */
#include "driver/frees.h"

#include "driver/journal.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdatomic.h>

enum { FREE_NAP_NS = 100000 };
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

/* The driver crashes on a second free that overlaps the first, which may be the janitor's at an address that the
   program once had. A free can take long, so one that finds another address in its slot goes on without a turn. */
static _Atomic CUdeviceptr *take_turn_to_free(CUdeviceptr address)
{
    static _Atomic CUdeviceptr being_freed[UNKNOWN_START_SLOT];
    for (; address; fcu_sleep(FREE_NAP_NS)) {
        _Atomic CUdeviceptr *turn = &being_freed[fcu_free_slot_of(address)];
        CUdeviceptr found = 0;
        if (atomic_compare_exchange_strong(turn, &found, address))
            return turn;
        if (found != address)
            break;
    }
    return NULL;
}

/* Each entry point, the start of what it ends or 0, and whether that has a slot of its own. Only those that loops call
   often are worth one. */
// clang-format off
#define ENDING_MEMORY(X) \
    X(MemFree, (CUdeviceptr address), (address), address, true) \
    X(MemFreeAsync, (CUdeviceptr address, CUstream stream), (address, stream), address, true) \
    X(MemFreeHost, (void *address), (address), (uintptr_t)address, false) \
    X(MemHostUnregister, (void *address), (address), (uintptr_t)address, false) \
    X(MemUnmap, (CUdeviceptr address, size_t bytes), (address, bytes), address, false) \
    X(MemSetAccess, (CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access, size_t count), \
      (address, bytes, access, count), 0, false) \
    X(IpcCloseMemHandle, (CUdeviceptr address), (address), address, false) \
    X(ModuleUnload, (CUmodule module), (module), 0, false) \
    X(LibraryUnload, (CUlibrary library), (library), 0, false) \
    X(CtxDestroy, (CUcontext context), (context), 0, false) \
    X(DevicePrimaryCtxRelease, (CUdevice device), (device), 0, false) \
    X(DevicePrimaryCtxReset, (CUdevice device), (device), 0, false) \
    X(GraphicsUnmapResources, (unsigned count, CUgraphicsResource *resources, CUstream stream), \
      (count, resources, stream), 0, false) \
    X(GraphicsUnregisterResource, (CUgraphicsResource resource), (resource), 0, false)
// clang-format on

#define DEFINE_COUNTED(entry, parameters, arguments, start, has_slot)                                                  \
    static CUresult counted_##entry parameters                                                                         \
    {                                                                                                                  \
        _Atomic CUdeviceptr *turn = take_turn_to_free(start);                                                          \
        CUresult status = fcu_unwatched_driver.entry arguments;                                                        \
        if (turn)                                                                                                      \
            atomic_store_explicit(turn, 0, memory_order_release);                                                      \
        if (status == CUDA_SUCCESS)                                                                                    \
            count_free((has_slot) ? fcu_free_slot_of(start) : EVERY_ADDRESS_SLOT);                                     \
        return status;                                                                                                 \
    }
ENDING_MEMORY(DEFINE_COUNTED)

void fcu_frees_watch_driver(void)
{
#define INSTALL_COUNTED(entry, ...) fcu_driver.entry = fcu_driver.entry ? counted_##entry : NULL;
    ENDING_MEMORY(INSTALL_COUNTED)
}
