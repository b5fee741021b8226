/* The life of a communicator. */
#include "comm.h"

#include <stdarg.h>
#include <sys/random.h>
#include <unistd.h>

#include "../memory/allocation.h"

enum { MOST_RANKS = 256, CLOSING_NAP_NS = 10000000 };

_Atomic int sim_nccl_release = 22809;

static fcu_nccl_comm open_comms; /* under sim_lock */
static pthread_mutex_t warning_lock = PTHREAD_MUTEX_INITIALIZER;
static char warning[SIM_LOG_LINE_SIZE];

int sim_nccl_warn(int result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&warning_lock);
    (void)vsnprintf(warning, sizeof warning, format, arguments);
    pthread_mutex_unlock(&warning_lock);
    va_end(arguments);
    return result;
}

const char *ncclGetLastError(fcu_nccl_comm comm)
{
    static _Thread_local char copy[sizeof warning];
    (void)comm;
    pthread_mutex_lock(&warning_lock);
    memcpy(copy, warning, sizeof copy);
    pthread_mutex_unlock(&warning_lock);
    return copy;
}

const char *ncclGetErrorString(int result)
{
    static const char *const texts[] = {"no error",         "CUDA error",    "system error",      "internal error",
                                        "invalid argument", "invalid usage", "remote rank exited"};
    return (size_t)result < SIM_COUNT(texts) ? texts[result] : "unknown error";
}

int ncclGetVersion(int *version)
{
    *version = sim_nccl_release;
    return 0;
}

int ncclGetUniqueId(fcu_nccl_id *id)
{
    *id = (fcu_nccl_id){{0}};
    return getrandom(id->bytes, sizeof(uint64_t), 0) == sizeof(uint64_t) ? 0 : SIM_NCCL_SYSTEM_ERROR;
}

static uint64_t mix(uint64_t name, uint64_t value)
{
    return (name + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* As with NCCL, ranks that give different host names may share a device. */
static uint64_t identify_device(CUcontext context)
{
    uint64_t identity = (uint64_t)context->device->physical;
    for (const char *host = sim_settings()->nccl_host; host && *host; host++)
        identity = mix(identity << 8, (unsigned char)*host);
    return identity;
}

static fcu_nccl_comm comm_new(CUcontext context, uint64_t name, int size, int rank)
{
    fcu_nccl_comm comm = sim_zeroed(sizeof *comm);
    *comm = (struct ncclComm){.references = 1, .name = name, .rank = rank, .size = size, .context = context};
    pthread_mutex_init(&comm->running, NULL);
    comm->peers = sim_zeroed((size_t)size * sizeof *comm->peers);
    for (SimPeer *peer = comm->peers; peer < comm->peers + size; peer++)
        for (int lane = 0; lane < SIM_LANES; lane++)
            peer->in[lane] = peer->out[lane] = -1;
    pthread_mutex_lock(&sim_lock);
    comm->fatal_reset[context->device->ordinal] = context->device->primary_resets + 1;
    comm->next_open = open_comms;
    open_comms = comm;
    pthread_mutex_unlock(&sim_lock);
    return comm;
}

void sim_comm_release(fcu_nccl_comm comm)
{
    if (--comm->references)
        return;
    for (const SimPeer *peer = comm->peers; peer < comm->peers + comm->size; peer++) {
        for (int lane = 0; lane < SIM_LANES; lane++) {
            if (peer->in[lane] >= 0)
                close(peer->in[lane]);
            if (peer->out[lane] != peer->in[lane])
                close(peer->out[lane]);
        }
    }
    pthread_mutex_destroy(&comm->running);
    free(comm->peers);
    free(comm);
}

static int check_config(const fcu_nccl_config *config)
{
    if (!config)
        return 0;
    if (config->magic != FCU_NCCL_CONFIG_MAGIC || config->size != sizeof *config)
        return sim_nccl_warn(FCU_NCCL_INVALID_ARGUMENT, "The config was not initialized");
    if (config->minCTAs != FCU_NCCL_UNSET && config->maxCTAs != FCU_NCCL_UNSET && config->minCTAs > config->maxCTAs)
        return sim_nccl_warn(FCU_NCCL_INVALID_ARGUMENT, "Invalid config min/max CTAs %d/%d", config->minCTAs,
                             config->maxCTAs);
    return 0;
}

void (*sim_nccl_while_starting)(void);

int ncclCommInitRankConfig(fcu_nccl_comm *made, int size, fcu_nccl_id id, int rank, fcu_nccl_config *config)
{
    CUcontext context;
    uint64_t name;
    int result = check_config(config);
    if (result || size > MOST_RANKS)
        return result ? result : sim_nccl_warn(FCU_NCCL_INVALID_ARGUMENT, "At most %d ranks are simulated", MOST_RANKS);
    pthread_mutex_lock(&sim_lock);
    CUresult status = sim_current_context(&context);
    pthread_mutex_unlock(&sim_lock);
    if (status != CUDA_SUCCESS)
        return sim_nccl_warn(SIM_NCCL_CUDA_ERROR, "CUDA failure %d", (int)status);
    if (sim_nccl_while_starting)
        sim_nccl_while_starting();
    memcpy(&name, id.bytes, sizeof name);
    fcu_nccl_comm comm = comm_new(context, name, size, rank);
    comm->visitors++;
    __atomic_store_n(made, comm, __ATOMIC_SEQ_CST);
    result = sim_comm_connect(comm, NULL, identify_device(context));
    comm->visitors--;
    return result;
}

static int split(fcu_nccl_comm parent, int color, int key, fcu_nccl_comm *made)
{
    int result = 0, size = 0, rank = 0;
    for (int peer = 0; peer < parent->size && !result; peer++)
        result = sim_comm_tell(parent, peer, (SimGreeting){SIM_WILL_SPLIT, color, key});
    for (int peer = 0; peer < parent->size && !result; peer++) {
        result = sim_comm_hear(parent, peer, SIM_WILL_SPLIT);
        parent->peers[peer].has_told[SIM_WILL_SPLIT] = false;
        SimGreeting other = parent->peers[peer].split;
        size += other.color == color;
        rank += other.color == color && (other.key < key || (other.key == key && peer < parent->rank));
    }
    parent->splits++;
    if (result || color < 0)
        return result;
    *made = comm_new(parent->context, mix(mix(parent->name, (uint64_t)parent->splits), (uint64_t)color), size, rank);
    return sim_comm_connect(*made, parent, identify_device(parent->context));
}

int ncclCommSplit(fcu_nccl_comm parent, int color, int key, fcu_nccl_comm *made, fcu_nccl_config *config)
{
    int result = check_config(config);
    *made = NULL;
    parent->visitors++;
    result = result ? result : split(parent, color, key, made);
    parent->visitors--;
    return result;
}

int ncclCommCount(fcu_nccl_comm comm, int *size)
{
    *size = comm->size;
    return 0;
}

int ncclCommUserRank(fcu_nccl_comm comm, int *rank)
{
    *rank = comm->rank;
    return 0;
}

int ncclCommGetAsyncError(fcu_nccl_comm comm, int *error)
{
    *error = comm->error;
    return 0;
}

_Atomic uint64_t sim_nccl_closing_ns, sim_nccl_closings;

static void clean_up(fcu_nccl_comm comm)
{
    fcu_nccl_comm *link = &open_comms;
    while (*link != comm)
        link = &(*link)->next_open;
    *link = comm->next_open;
    fcu_nccl_comm heir = open_comms;
    while (heir && heir->name != comm->name)
        heir = heir->next_open;
    for (int device = 0; device < SIM_MAX_DEVICES; device++) {
        uint64_t fatal = comm->fatal_reset[device];
        if (fatal && heir)
            heir->fatal_reset[device] = fatal;
        else if (fatal && sim_devices[device].primary_resets >= fatal)
            sim_crash("a communicator is freed in a context that has been reset");
    }
}

int ncclCommDestroy(fcu_nccl_comm comm)
{
    if (comm->visitors)
        sim_crash("a communicator is freed while another thread is in a call with it");
    pthread_mutex_lock(&sim_lock);
    sim_work_wait(comm->latest);
    sim_work_release(comm->latest);
    comm->latest = NULL;
    pthread_mutex_unlock(&sim_lock);
    while (comm->captured)
        sim_sleep_ns(CLOSING_NAP_NS);
    for (uint64_t slept = 0; slept < sim_nccl_closing_ns; slept += CLOSING_NAP_NS)
        sim_sleep_ns(CLOSING_NAP_NS);
    pthread_mutex_lock(&sim_lock);
    clean_up(comm);
    pthread_mutex_unlock(&sim_lock);
    sim_comm_release(comm);
    sim_nccl_closings++;
    return 0;
}

int ncclCommRegister(fcu_nccl_comm comm, void *memory, size_t bytes, void **handle)
{
    pthread_mutex_lock(&sim_lock);
    CUresult status = sim_check_range((uintptr_t)memory, bytes);
    bool is_pooled = status == CUDA_SUCCESS && sim_allocation_at((uintptr_t)memory)->pool;
    pthread_mutex_unlock(&sim_lock);
    if (is_pooled)
        return sim_nccl_warn(SIM_NCCL_CUDA_ERROR, "CUDA failure %d", (int)CUDA_ERROR_INVALID_VALUE);
    *handle = status == CUDA_SUCCESS ? comm : NULL;
    return *handle ? 0 : sim_nccl_warn(FCU_NCCL_INVALID_ARGUMENT, "%p is not device memory of that size", memory);
}

int ncclCommDeregister(fcu_nccl_comm comm, void *handle)
{
    if (handle != comm)
        sim_crash("ncclCommDeregister was given another communicator's handle");
    return 0;
}
