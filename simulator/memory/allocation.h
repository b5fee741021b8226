/* The one address space that holds all memory known to the driver. */
#ifndef SIM_ALLOCATION_H
#define SIM_ALLOCATION_H

#include "../device/device.h"

typedef enum {
    SIM_MEMORY_DEVICE,
    SIM_MEMORY_MANAGED,
    SIM_MEMORY_POOL,
    SIM_MEMORY_GLOBAL, /* a module's variable */
    SIM_MEMORY_PINNED,
    SIM_MEMORY_REGISTERED,
    SIM_MEMORY_MAPPED, /* by cuMemMap */
} SimMemoryType;

typedef struct {
    CUmemAccess_flags of_device[SIM_MAX_DEVICES], of_host;
} SimAccess;

typedef struct {
    bool read_mostly;
    bool accessed_by[1 + SIM_MAX_DEVICES]; /* the host first */
    CUmemLocation preferred, prefetched;
} SimAdvice;

typedef struct SimPhysical SimPhysical;
typedef struct SimAllocation SimAllocation;
struct SimAllocation {
    SimObject object;
    SimMemoryType type;
    CUdeviceptr base;
    size_t size;
    uint64_t id;
    unsigned flags;
    CUcontext context; /* NULL for memory that outlives contexts */
    SimDevice *device;
    void *storage; /* freed with the allocation; NULL if the bytes are someone else's */
    bool free_queued, is_being_freed;
    bool is_a_nodes, has_memory; /* a launch gives a node's allocation its memory, and a free only takes that away */
    bool sync_memops;
    bool from_kernel;
    _Atomic unsigned char *written; /* a flag for each byte, if reads are checked */
    CUmemoryPool pool;              /* NULL for a graph's memory too */
    SimPhysical *physical;          /* with `access`, of a mapping */
    SimAccess access;
    bool is_mapped_on_host;
    SimAdvice advice;
    SimAllocation *lower, *higher;
};

static inline CUresult sim_take_from_node(SimAllocation *allocation)
{
    bool had_memory = allocation->has_memory;
    allocation->has_memory = false;
    return had_memory ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

extern uint64_t sim_pinned_bytes;

/* `owner` may be NULL. Pool memory keeps only the context's device. */
CUresult sim_allocate(SimAllocation **allocation, SimMemoryType type, size_t size, CUcontext context, void *owner);
CUresult sim_allocate_aligned(SimAllocation **allocation, SimMemoryType type, size_t size, size_t alignment,
                              CUcontext context, void *owner);
/* Makes memory that exists known. It must overlap nothing. */
SimAllocation *sim_allocation_adopt(void *memory, SimMemoryType type, size_t size, CUcontext context, void *owner);

/* An allocation that overlaps the range, or NULL. */
SimAllocation *sim_allocation_in(CUdeviceptr address, size_t size);
SimAllocation *sim_allocation_at(CUdeviceptr address);
bool sim_allocation_is_host(const SimAllocation *allocation);
/* Refuses a range that is not within one allocation, or within mappings that adjoin and have been given access. */
CUresult sim_check_range(CUdeviceptr address, size_t size);

/* No allocation starts this soon after another, so a small overrun is always found. */
enum { SIM_ALLOCATION_GAP = 256 };
/* Waits until no kernel touches memory, and keeps them from it until sim_memory_leave. */
void sim_memory_exclude_kernels(void);
/* Takes over the storage of an allocation that has just ended. Kernels must be excluded. */
void sim_memory_retire(const SimAllocation *allocation);
/* For operations that write, which run without the lock. */
void sim_memory_written(const void *memory, size_t size);

CUresult sim_check_device_location(const CUmemLocation *location);
/* The one NUMA node, for virtual memory. */
bool sim_is_host_node(const CUmemLocation *location);
CUresult sim_set_access(SimAccess *access, const CUmemAccessDesc *list, size_t count);

#endif
