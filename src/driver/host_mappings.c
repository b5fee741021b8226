#include "driver/host_mappings.h"

#include "driver/copy_entries.h"
#include "driver/log.h"
#include "driver/pointer.h"

static fcu_driver_entries unguarded_driver;
static _Atomic bool has_mapped_host_memory;

/* A device's memory or an array, which the host never touches; host memory that a device can reach; and the rest. */
typedef enum { END_ON_DEVICE, END_PINNED, END_PAGEABLE } end_kind;

typedef struct {
    end_kind kind;
    unsigned long long of_host, of_devices; /* the access flags of a host mapping */
    CUdeviceptr mapping_end;                /* 0 for other memory */
} copy_end;

static unsigned long long access_from(CUmemLocationType type, int id, CUdeviceptr address)
{
    unsigned long long flags = 0;
    return FCU_TRY(MemGetAccess, &flags, &(CUmemLocation){.type = type, .id = id}, address) == CUDA_SUCCESS
               ? flags
               : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

static copy_end look_at_end(CUdeviceptr address)
{
    unsigned int type = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &type, address);
    if (type != CU_MEMORYTYPE_HOST)
        return (copy_end){.kind = type ? END_ON_DEVICE : END_PAGEABLE};
    if (fcu_context_at(address) || fcu_is_pool_memory(address) || !fcu_is_mapped_allocation(address))
        return (copy_end){.kind = END_PINNED};

    /* Asked about CU_MEM_LOCATION_TYPE_HOST, the driver may answer for a device. */
    copy_end end = {.of_host = access_from(CU_MEM_LOCATION_TYPE_HOST_NUMA, 0, address)};
    int devices = 0;
    (void)FCU_TRY(DeviceGetCount, &devices);
    while (devices--)
        end.of_devices |= access_from(CU_MEM_LOCATION_TYPE_DEVICE, devices, address);
    end.kind = end.of_devices ? END_PINNED : END_PAGEABLE;
    end.mapping_end = fcu_end_of_mapping_at(address);
    return end;
}

bool fcu_is_shut_host_mapping(CUdeviceptr address)
{
    if (!has_mapped_host_memory)
        return false;
    copy_end end = look_at_end(address);
    fcu_log_clear();
    return end.mapping_end && !end.of_host && !end.of_devices;
}

static bool is_copied_by_host(copy_end end, end_kind other, bool is_batch)
{
    return !end.of_devices || (other != END_ON_DEVICE && end.of_host) || (is_batch && other == END_PAGEABLE);
}

static CUresult check_mappings(CUdeviceptr start, size_t bytes, bool is_written, end_kind other, bool is_batch)
{
    unsigned long long needed = is_written ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
    for (CUdeviceptr address = start; address - start < bytes;) {
        copy_end end = look_at_end(address);
        fcu_log_clear();
        if (!end.mapping_end && (address == start || end.kind != END_PAGEABLE))
            break;
        if (!end.mapping_end)
            return fcu_log_refusal(CUDA_ERROR_INVALID_VALUE,
                                   "the copy runs past mapped host memory, which ends at 0x%llx.", address);
        if (is_copied_by_host(end, other, is_batch) && (end.of_host & needed) != needed)
            return fcu_log_refusal(CUDA_ERROR_INVALID_VALUE,
                                   "the copy has the host %s the mapped memory at 0x%llx, which it may not. Allow "
                                   "that with fcuMemSetAccess, for FCU_MEM_LOCATION_TYPE_HOST_NUMA%s.",
                                   is_written ? "write" : "read", address,
                                   end.of_host || end.of_devices ? "" : " or for a device");
        address = end.mapping_end;
    }
    return CUDA_SUCCESS;
}

/* An address of 0 stands for an array. */
static CUresult check_row(CUdeviceptr to, CUdeviceptr from, size_t bytes, bool is_batch)
{
    CUresult status = check_mappings(to, bytes, true, from ? look_at_end(from).kind : END_ON_DEVICE, is_batch);
    return status ? status : check_mappings(from, bytes, false, to ? look_at_end(to).kind : END_ON_DEVICE, is_batch);
}

/* The first and the last row of one end of a box. What lies between its rows need not be memory. */
typedef struct {
    CUdeviceptr first, last;
} outer_rows;

static outer_rows rows_from(CUdeviceptr first, size_t pitch, size_t slice_rows, size_t height, size_t depth)
{
    return first ? (outer_rows){first, first + ((depth - 1) * slice_rows + height - 1) * pitch} : (outer_rows){0};
}

static CUresult check_outer_rows(outer_rows to, outer_rows from, size_t bytes, bool is_batch)
{
    CUresult status = check_row(to.first, from.first, bytes, is_batch);
    return status ? status : check_row(to.last, from.last, bytes, is_batch);
}

/* The driver's three structs for boxes name their fields alike. */
#define ROWS_OF_END(end, z, slice_rows, depth)                                                                         \
    rows_from(copy->end##MemoryType == CU_MEMORYTYPE_ARRAY                                                             \
                  ? 0                                                                                                  \
                  : (copy->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->end##Host : copy->end##Device) +   \
                        ((z) * (slice_rows) + copy->end##Y) * copy->end##Pitch + copy->end##XInBytes,                  \
              copy->end##Pitch, slice_rows, copy->Height, depth)
#define ACCESS_OF_RECTANGLE                                                                                            \
    check_outer_rows(ROWS_OF_END(dst, 0, 0, 1), ROWS_OF_END(src, 0, 0, 1), copy->Height ? copy->WidthInBytes : 0, false)
#define ACCESS_OF_BOX                                                                                                  \
    check_outer_rows(ROWS_OF_END(dst, copy->dstZ, copy->dstHeight, copy->Depth),                                       \
                     ROWS_OF_END(src, copy->srcZ, copy->srcHeight, copy->Depth),                                       \
                     copy->Height && copy->Depth ? copy->WidthInBytes : 0, false)

CUresult fcu_check_box_access(const CUDA_MEMCPY3D *copy)
{
    return has_mapped_host_memory ? ACCESS_OF_BOX : CUDA_SUCCESS;
}

CUresult fcu_check_batch_access(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes, size_t count)
{
    CUresult status = CUDA_SUCCESS;
    for (size_t i = 0; has_mapped_host_memory && !status && i < count; i++)
        status = check_row(to[i], from[i], sizes[i], true);
    return status;
}

static outer_rows rows_of_operand(const CUmemcpy3DOperand *operand, CUextent3D extent)
{
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return (outer_rows){0};
    return rows_from(operand->op.ptr.ptr, operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent.width,
                     operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent.height, extent.height,
                     extent.depth);
}

/* Beside an array the extent counts its elements. Taking those for bytes checks less, and never more. */
static CUresult check_boxes(const CUDA_MEMCPY3D_BATCH_OP *boxes, size_t count)
{
    CUresult status = CUDA_SUCCESS;
    for (const CUDA_MEMCPY3D_BATCH_OP *box = boxes; !status && box < boxes + count; box++)
        status = check_outer_rows(rows_of_operand(&box->dst, box->extent), rows_of_operand(&box->src, box->extent),
                                  box->extent.height && box->extent.depth ? box->extent.width : 0, true);
    return status;
}

#define ACCESS_OF_ANY_COPY check_row((uintptr_t)to, (uintptr_t)from, bytes, false)
#define ACCESS_OF_HOST_TO_DEVICE ACCESS_OF_ANY_COPY
#define ACCESS_OF_DEVICE_TO_HOST ACCESS_OF_ANY_COPY
#define ACCESS_OF_DEVICE_TO_DEVICE ACCESS_OF_ANY_COPY
#define ACCESS_OF_HOST_TO_ARRAY check_row(0, (uintptr_t)from, bytes, false)
#define ACCESS_OF_DEVICE_TO_ARRAY ACCESS_OF_HOST_TO_ARRAY
#define ACCESS_OF_ARRAY_TO_HOST check_row((uintptr_t)to, 0, bytes, false)
#define ACCESS_OF_ARRAY_TO_DEVICE ACCESS_OF_ARRAY_TO_HOST
#define ACCESS_OF_BATCH_OF_ONE check_row(to, from, bytes, true)
#define ACCESS_OF_BATCH fcu_check_batch_access(to, from, sizes, count)
#define ACCESS_OF_BOXES(count) check_boxes(boxes, count)

#define DEFINE_GUARDED(entry, parameters, arguments, stream, form)                                                     \
    static CUresult guarded_##entry parameters                                                                         \
    {                                                                                                                  \
        CUresult status = FCU_UNLIKELY(has_mapped_host_memory) ? ACCESS_OF_##form : CUDA_SUCCESS;                      \
        return status ? status : unguarded_driver.entry arguments;                                                     \
    }
#define DEFINE_GUARDED_TWINS(...) FCU_BOTH_TWINS(DEFINE_GUARDED, __VA_ARGS__)
FCU_TWIN_COPIES(DEFINE_GUARDED_TWINS)
FCU_LONE_COPIES(DEFINE_GUARDED)

static CUresult guarded_MemMap(CUdeviceptr address, size_t bytes, size_t offset,
                               CUmemGenericAllocationHandle allocation, unsigned long long flags)
{
    unsigned int type = 0;
    CUresult status = unguarded_driver.MemMap(address, bytes, offset, allocation, flags);
    if (status == CUDA_SUCCESS)
        (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, &type, address);
    if (type == CU_MEMORYTYPE_HOST)
        has_mapped_host_memory = true;
    return status;
}

void fcu_host_mappings_watch_driver(void)
{
    unguarded_driver = fcu_driver;
#define INSTALL_GUARDED(entry, ...) fcu_driver.entry = fcu_driver.entry ? guarded_##entry : NULL;
#define INSTALL_GUARDED_TWINS(...) FCU_BOTH_TWINS(INSTALL_GUARDED, __VA_ARGS__)
    FCU_TWIN_COPIES(INSTALL_GUARDED_TWINS)
    FCU_LONE_COPIES(INSTALL_GUARDED)
    INSTALL_GUARDED(MemMap, )
}
