/* A small all-reduce, against bare NCCL. Run it alone for one rank, or under a launcher for more. */
#include "bench.h"

#include "comm/nccl.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

enum { ELEMENTS = 256 };

static fcu_nccl_functions nccl;
static fcu_nccl_comm bare_comm;
static uint64_t comm, stream, buffers[2], addresses[2];
static CUstream native_stream;
static PFN_cuStreamSynchronize_v2000 synchronize;

static int calls;
static bool counts_the_wait, waits_for_each;

static void bare_nccl(void)
{
    MUST(nccl.AllReduce((void *)addresses[0], (void *)addresses[1], ELEMENTS, FCU_NCCL_FLOAT32, FCU_COMM_SUM, bare_comm,
                        native_stream));
}

static void with_addresses(void)
{
    MUST(fcuCommAllReduce(comm, addresses[0], addresses[1], ELEMENTS, FCU_TYPE_FLOAT32, FCU_COMM_SUM, stream, 0,
                          UINT64_MAX));
}

static void with_buffers(void)
{
    MUST(fcuCommAllReduce(comm, buffers[0], buffers[1], UINT64_MAX, 0, FCU_COMM_SUM, stream, 0, UINT64_MAX));
}

static void wait_for(void (*all_reduce)(void))
{
    MUST(all_reduce == bare_nccl ? (int32_t)synchronize(native_stream) : fcuStreamSynchronize(stream));
}

static double time_calls(void *state)
{
    void (*all_reduce)(void) = *(void (**)(void))state;
    double start = seconds_now();
    for (int i = 0; i < calls; i++) {
        all_reduce();
        if (waits_for_each)
            wait_for(all_reduce);
    }
    double queued = seconds_now();
    wait_for(all_reduce);
    return ((counts_the_wait ? seconds_now() : queued) - start) / calls;
}

/* The same library as flatcu's, whose communicator carries the id. */
static void start_bare_nccl(uint64_t context, int32_t rank, int32_t size)
{
    char path[4096];
    fcu_nccl_id id;
    MUST(fcuDriverGetPath(path, sizeof path, NULL));
    void *library = dlopen(path, RTLD_NOW);
    if (!dlsym(library, "ncclAllReduce")) {
        MUST(fcuToolkitFind(path, sizeof path, NULL, "nccl", NULL, 0));
        library = dlopen(path, RTLD_NOW);
    }
#define RESOLVE(result, name, ...) *(void **)&nccl.name = dlsym(library, "nccl" #name);
    FCU_NCCL_FUNCTIONS(RESOLVE)
    uint64_t carrier = 0;
    MUST(fcuCommGetUniqueId(&id, sizeof id));
    MUST(fcuBufferCreate(context, &carrier, sizeof id, 0, 0, 0, UINT64_MAX));
    MUST(fcuBufferUpload(carrier, 0, &id, sizeof id, 0, UINT64_MAX));
    MUST(fcuCommBroadcast(comm, carrier, carrier, UINT64_MAX, 0, 0, 0, 0, UINT64_MAX));
    MUST(fcuBufferDownload(&id, carrier, 0, sizeof id, 0, UINT64_MAX));
    MUST(nccl.CommInitRankConfig(&bare_comm, size, id, rank, NULL));
}

int main(void)
{
    int32_t rank, size, local_rank, devices, version;
    uint64_t context;
    MUST(fcuCommGetLaunchInfo(&rank, &size, &local_rank));
    MUST(fcuDeviceGetCount(&devices));
    MUST(fcuDevicePrimaryCtxRetain(&context, devices ? local_rank % devices : 0));
    MUST(fcuCtxSetCurrent(context));
    if (fcuCommGetVersion(&version) == FCU_ERROR_TOOLKIT_NOT_FOUND)
        return puts("NCCL is not installed.") < 0;
    MUST(fcuCommInitFromFile(context, &comm, size, NULL, rank, NULL, 0));
    start_bare_nccl(context, rank, size);
    MUST(fcuStreamCreate(context, &stream, FCU_STREAM_NON_BLOCKING));
    MUST(BARE(cuStreamCreate, 2000)(&native_stream, CU_STREAM_NON_BLOCKING));
    synchronize = BARE(cuStreamSynchronize, 2000);
    for (int i = 0; i < 2; i++) {
        MUST(fcuBufferCreate(context, &buffers[i], ELEMENTS * sizeof(float), FCU_TYPE_FLOAT32, FCU_BUFFER_ZEROED, 0,
                             UINT64_MAX));
        MUST(fcuBufferGetAddress(&addresses[i], buffers[i], UINT64_MAX));
    }

    static void (*ways[])(void) = {bare_nccl, with_addresses, with_buffers};
    const char *const measures[] = {"to queue one", "for each of many, until they are done", "to queue one and wait"};
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        contender contenders[] = {{.name = "ncclAllReduce", time_calls, &ways[0]},
                                  {.name = "fcuCommAllReduce, addresses", time_calls, &ways[1]},
                                  {.name = "fcuCommAllReduce, buffers", time_calls, &ways[2]}};
        /* Ranks that share a device take milliseconds for each. */
        calls = size <= devices ? 100 : i == 0 ? 16 : 4;
        counts_the_wait = i > 0;
        waits_for_each = i == 2;
        race(contenders, COUNT_OF(contenders), size <= devices ? 301 : i == 0 ? 15 : 5);
        if (rank == 0) {
            printf("NCCL %d, %d ranks, %d floats, %s:\n", version, size, ELEMENTS, measures[i]);
            print_times(contenders, COUNT_OF(contenders), 1e6, "µs");
        }
    }
    MUST(nccl.CommDestroy(bare_comm));
    MUST(fcuCommDestroy(comm));
    return 0;
}
