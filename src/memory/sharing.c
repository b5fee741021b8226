#include "memory/calls.gen.h"

#include "driver/pointer.h"
#include "memory/features.h"
#include "memory/pool.h"
#include "memory/virtual_memory.h"
#include "stream/event.h"

static bool explain_unshareable(fcu_call *call, CUdeviceptr address)
{
    int capable = 0;
    if (call->status != FCU_ERROR_INVALID_VALUE)
        return false;
    (void)FCU_TRY(PointerGetAttribute, &capable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, address);
    if (fcu_is_pool_memory(address))
        return fcu_explain(call,
                           "This memory came from a memory pool, which IPC handles cannot share. Allocate it with "
                           "fcuMemAlloc, or use fcuMemPoolExportToShareableHandle and fcuMemPoolExportPointer.");
    return !capable && fcu_explain(call, "IPC handles share only memory from fcuMemAlloc or fcuMemAllocPitch. Memory "
                                         "from fcuMemCreate is shared with fcuMemExportToShareableHandle.");
}

bool fcu_do_IpcGetMemHandle(fcu_call *call, CUipcMemHandle *ipc_handle, CUdeviceptr address)
{
    CUdeviceptr start = 0;
    if (!FCU_DRIVER(call, IpcGetMemHandle, ipc_handle, address))
        return explain_unshareable(call, address);
    /* The driver takes any address, and the handle has no room for the offset. */
    return FCU_DRIVER(call, MemGetAddressRange, &start, NULL, address) &&
           (start == address ||
            fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                     "address 0x%llx is %llu bytes into its allocation, and the handle would open at the start. Pass "
                     "the start, 0x%llx, and have the other process add that offset.",
                     address, address - start, start));
}

/* Adds a line if the driver refused an argument, which it does under any of these statuses. */
static bool explain_refusal(fcu_call *call, const char *rule)
{
    bool refused = call->status == FCU_ERROR_INVALID_VALUE || call->status == FCU_ERROR_INVALID_HANDLE ||
                   call->status == FCU_ERROR_INVALID_CONTEXT;
    return refused && fcu_explain(call, "%s", rule);
}

static bool explain_opening(fcu_call *call)
{
    return explain_refusal(call, "An IPC handle opens only in another process, and only while what it names exists.");
}

bool fcu_do_IpcOpenMemHandle(fcu_call *call, CUdeviceptr *address, CUipcMemHandle ipc_handle, unsigned int flags)
{
    return FCU_DRIVER(call, IpcOpenMemHandle, address, ipc_handle, flags) || explain_opening(call);
}

bool fcu_do_IpcGetEventHandle(fcu_call *call, CUipcEventHandle *ipc_handle, CUevent event)
{
    return FCU_DRIVER(call, IpcGetEventHandle, ipc_handle, event) ||
           explain_refusal(call, "The event must be made with FCU_EVENT_INTERPROCESS and FCU_EVENT_DISABLE_TIMING.");
}

bool fcu_do_IpcOpenEventHandle(fcu_call *call, uint64_t *event, CUipcEventHandle ipc_handle)
{
    CUevent native = NULL;
    return (FCU_DRIVER(call, IpcOpenEventHandle, &native, ipc_handle) || explain_opening(call)) &&
           fcu_adopt_event(call, native, true, event);
}

typedef struct {
    size_t size;
    union {
        int descriptor;
        uint32_t kernel_mode;
        void *windows;
        CUmemFabricHandle fabric;
    } as;
} shareable_handle;

static bool choose_form(fcu_call *call, shareable_handle *handle, CUmemAllocationHandleType type)
{
    memset(handle, 0, sizeof *handle);
    handle->size = type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ? sizeof handle->as.descriptor
                   : type == CU_MEM_HANDLE_TYPE_WIN32               ? sizeof handle->as.windows
                   : type == CU_MEM_HANDLE_TYPE_WIN32_KMT           ? sizeof handle->as.kernel_mode
                   : type == CU_MEM_HANDLE_TYPE_FABRIC              ? sizeof handle->as.fabric
                                                                    : 0;
    if (!handle->size)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "type is %d, and must be one of FCU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, _WIN32, _WIN32_KMT "
                        "and _FABRIC.",
                        (int)type);
    return fcu_need_handle_types(call, type);
}

/* The room is checked first, because a descriptor that could not be handed over would leak. */
static bool prepare_export(fcu_call *call, shareable_handle *handle, CUmemAllocationHandleType type, const void *room,
                           uint64_t size)
{
    return choose_form(call, handle, type) && fcu_blob_fits(call, handle->size, room, size, "shareable");
}

static bool hand_over(const shareable_handle *handle, void *room)
{
    memcpy(room, &handle->as, handle->size);
    return true;
}

/* The driver imports a fabric handle by its address, and the others by value in a pointer's place. */
static bool prepare_import(fcu_call *call, shareable_handle *handle, CUmemAllocationHandleType type, const void *given,
                           uint64_t size, void **argument)
{
    if (!choose_form(call, handle, type) || !fcu_blob_in(call, &handle->as, handle->size, given, size, "shareable"))
        return false;
    *argument = type == CU_MEM_HANDLE_TYPE_FABRIC      ? &handle->as.fabric
                : type == CU_MEM_HANDLE_TYPE_WIN32     ? handle->as.windows
                : type == CU_MEM_HANDLE_TYPE_WIN32_KMT ? FCU_AS_NATIVE(handle->as.kernel_mode)
                                                       : FCU_AS_NATIVE(handle->as.descriptor);
    return true;
}

bool fcu_do_MemExportToShareableHandle(fcu_call *call, void *room, uint64_t size,
                                       CUmemGenericAllocationHandle allocation, CUmemAllocationHandleType type,
                                       unsigned long long flags)
{
    shareable_handle handle;
    return prepare_export(call, &handle, type, room, size) &&
           (FCU_DRIVER(call, MemExportToShareableHandle, &handle.as, allocation, type, flags) ||
            explain_refusal(call, "The type must be among the FCU_OPT_MEM_ALLOCATION_PROP_REQUESTED_HANDLE_TYPES that "
                                  "the allocation was made with.")) &&
           hand_over(&handle, room);
}

bool fcu_do_MemImportFromShareableHandle(fcu_call *call, uint64_t *allocation, const void *given, uint64_t size,
                                         CUmemAllocationHandleType type)
{
    shareable_handle handle;
    void *argument = NULL;
    CUmemGenericAllocationHandle native = 0;
    return prepare_import(call, &handle, type, given, size, &argument) &&
           FCU_DRIVER(call, MemImportFromShareableHandle, &native, argument, type) &&
           fcu_adopt_allocation(call, native, allocation);
}

/* Over a pool's memory, the driver follows a range into the void. */
static bool need_mapped_range(fcu_call *call, CUdeviceptr address, size_t bytes)
{
    CUdeviceptr end = address;
    for (CUdeviceptr next = 0; end - address < bytes && (next = fcu_end_of_mapping_at(end));)
        end = next;
    return bytes <= end - address ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "bytes is %zu, and only %llu have memory from address 0x%llx on.",
                    bytes, end - address, address);
}

bool fcu_do_MemGetHandleForAddressRange(fcu_call *call, void *room, uint64_t size, CUdeviceptr address, size_t bytes,
                                        CUmemRangeHandleType type, unsigned long long flags)
{
    if (type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "type is %d, and must be FCU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD.",
                        (int)type);
    /* The driver refuses other managed memory, and crashes on a pool's. */
    unsigned int is_managed = 0;
    (void)FCU_TRY(PointerGetAttribute, &is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    fcu_log_clear();
    if (is_managed)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "the memory is managed, and so has no fixed pages to export.");
    shareable_handle handle;
    return need_mapped_range(call, address, bytes) &&
           (!flags || fcu_need_version(call, "a value of flags other than 0", 12080)) &&
           prepare_export(call, &handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, room, size) &&
           FCU_DRIVER(call, MemGetHandleForAddressRange, &handle.as, address, bytes, type, flags) &&
           hand_over(&handle, room);
}

bool fcu_do_MemPoolExportToShareableHandle(fcu_call *call, void *room, uint64_t size, CUmemoryPool pool,
                                           CUmemAllocationHandleType type, unsigned long long flags)
{
    shareable_handle handle;
    return prepare_export(call, &handle, type, room, size) &&
           (fcu_check(call, fcu_export_pool(call, &handle.as, pool, type, flags)) ||
            explain_refusal(call, "The type must be among the FCU_OPT_MEM_POOL_PROPS_HANDLE_TYPES that the pool was "
                                  "made with. A default pool has none.")) &&
           hand_over(&handle, room);
}

bool fcu_do_MemPoolImportFromShareableHandle(fcu_call *call, uint64_t *pool, const void *given, uint64_t size,
                                             CUmemAllocationHandleType type, unsigned long long flags)
{
    shareable_handle handle;
    void *argument = NULL;
    CUmemoryPool native = NULL;
    return prepare_import(call, &handle, type, given, size, &argument) &&
           FCU_DRIVER(call, MemPoolImportFromShareableHandle, &native, argument, type, flags) &&
           fcu_adopt_pool(call, native, NULL, pool);
}

bool fcu_do_MemPoolExportPointer(fcu_call *call, CUmemPoolPtrExportData *export_data, CUdeviceptr address)
{
    return FCU_DRIVER(call, MemPoolExportPointer, export_data, address) ||
           explain_refusal(call, "The memory must come from a pool that fcuMemPoolExportToShareableHandle has "
                                 "already exported.");
}
