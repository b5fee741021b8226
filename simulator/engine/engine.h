/* Runs a kernel's PTX. */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#include "../core/settings.h"
#include "../ptx/program.h"

typedef struct {
    unsigned x, y, z;
} SimDimensions;

typedef struct {
    SimDimensions grid, block;
    unsigned shared_bytes;
} SimShape;

typedef struct {
    const PtxProgram *program;
    const PtxFunction *kernel;
    SimShape shape;
    const unsigned char *parameters;
    size_t parameter_bytes;
    size_t resident_blocks; /* how many a GPU would hold at once */
    bool cooperative;
    CUcontext context;
    unsigned peer_devices;
} SimRun;

/* Call it without the lock. After a fault, `message` says what happened, in at most PTX_MESSAGE_SIZE bytes. */
CUresult sim_run_kernel(const SimRun *run, char *message);

/* What new memory is filled with. */
enum { SIM_JUNK = 0xA5 };

/* Addresses that a kernel may use, and the host's memory behind them. */
typedef struct {
    uint64_t base, size;
    unsigned char *host;
    size_t lane_stride;
    PtxSpace space;
    bool read_only;
    _Atomic unsigned char *written; /* a flag for each byte, or NULL */
} SimRegion;

/* What the engine needs of the driver. No memory is freed between sim_memory_enter and sim_memory_leave, and the
 * former returns a number that changes whenever some has been. */
uint64_t sim_memory_enter(void);
void sim_memory_leave(void);
bool sim_host_region(const SimRun *run, uint64_t address, SimRegion *region);
/* Completes "the address is ...". */
void sim_host_describe(uint64_t address, char *text, size_t size);

/* These take the lock, so they are called after sim_memory_leave. */
uint64_t sim_host_malloc(const SimRun *run, uint64_t size);
bool sim_host_free(const SimRun *run, uint64_t address);
bool sim_host_set_condition(uint64_t handle, unsigned value);
/* The fault that has ended all work on the device, if any. */
CUresult sim_host_fault(const SimRun *run);

#endif
