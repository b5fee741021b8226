/* Devices and their contexts. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include "../core/model.h"

uint64_t sim_device_bytes(void);

typedef struct {
    CUdevice ordinal;
    int physical;   /* its place before CUDA_VISIBLE_DEVICES */
    int capability; /* 90 for 9.0 */
    bool has_pools;
    uint64_t used_bytes;
    _Atomic CUresult fault; /* sticky */
    char fault_message[SIM_LOG_LINE_SIZE];
    CUcontext primary;
    uint64_t primary_retains, primary_resets;
} SimDevice;

typedef struct SimQueue SimQueue;

/* A primary context keeps its address for good, and is dormant while it is not active. */
struct CUctx_st {
    SimObject object;
    SimDevice *device;
    unsigned long long id;
    unsigned flags;
    CUstream legacy_stream;
    SIM_LIST(CUstream) thread_streams;
    SIM_LIST(SimQueue *) busy_queues;
    CUgreenCtx green; /* if this stands for one */
    CUfunc_cache cache_config;
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1]; /* 0 for the default */
    size_t heap_bytes;                                    /* that kernels have allocated */
    unsigned peer_devices;                                /* a bit for each that it may reach */
};

extern SimDevice sim_devices[];
extern int sim_device_count;

CUresult sim_device(CUdevice ordinal, SimDevice **device);
int sim_device_attribute(const SimDevice *device, CUdevice_attribute attribute);

/* Turns NULL into the current context, and checks that the context can take work. */
CUresult sim_context(CUcontext *context);
CUresult sim_current_context(CUcontext *context);
/* NULL if no usable context is current. */
const SimDevice *sim_current_device(void);

size_t sim_context_limit(CUcontext context, CUlimit limit);

CUcontext sim_context_new(SimDevice *device);
/* Waits for its work, and pops it if it is current. */
void sim_context_destroy(CUcontext context);
CUresult sim_primary_retain(CUcontext *context, CUdevice ordinal);
CUresult sim_primary_release(CUdevice ordinal);

/* Green contexts share their primary context's events, modules and memory. */
static inline CUcontext sim_whole_context(CUcontext context)
{
    return context->green ? context->device->primary : context;
}

#endif
