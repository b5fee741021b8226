/* A simulated NCCL. Ranks talk over sockets in the abstract namespace, which leave no files and close when a process
   dies. Like NCCL, it waits on the host when ranks first connect, and after an error its work hangs until an abort. */
#ifndef SIM_COMM_H
#define SIM_COMM_H

#include <stdatomic.h>

#include "../../src/comm/nccl.h"
#include "../stream/stream.h"

#ifdef FLATCU_LINKED_SIMULATOR
/* The program may link the real NCCL too. */
#define SIM_DECLARE_NCCL(result, name, ...) result nccl##name(__VA_ARGS__) __asm__("sim_nccl" #name);
#else
#define SIM_DECLARE_NCCL(result, name, ...) __attribute__((visibility("default"))) result nccl##name(__VA_ARGS__);
#endif
FCU_NCCL_FUNCTIONS(SIM_DECLARE_NCCL)

enum { SIM_NCCL_CUDA_ERROR = 1, SIM_NCCL_SYSTEM_ERROR, SIM_NCCL_INTERNAL_ERROR };
enum { SIM_NCCL_INVALID_USAGE = 5, SIM_NCCL_REMOTE_ERROR };

/* Each pair of ranks has a socket for each. */
typedef enum { SIM_LANE_HOST, SIM_LANE_COLLECTIVE, SIM_LANE_MESSAGE, SIM_LANES } SimLane;

/* What one rank's host tells another's. */
typedef enum { SIM_WILL_COLLECT, SIM_WILL_SEND, SIM_WILL_RECEIVE, SIM_WILL_SPLIT, SIM_INTENTIONS } SimIntention;

typedef struct {
    int32_t intention, color, key;
} SimGreeting;

typedef struct {
    int out[SIM_LANES], in[SIM_LANES]; /* the same sockets, except for a rank's own */
    bool was_told[SIM_INTENTIONS], has_told[SIM_INTENTIONS];
    SimGreeting split;
} SimPeer;

struct ncclComm {
    _Atomic size_t references;
    _Atomic bool is_aborted;
    _Atomic size_t visitors; /* threads that are in a call which waits for other ranks */
    _Atomic size_t captured; /* its operations that graphs have */
    _Atomic int error;
    uint64_t name;
    int rank, size, splits;
    SimPeer *peers;
    CUcontext context;
    pthread_mutex_t running;

    /* Its operations run in order, whatever their streams. sim_lock guards these. */
    SimWork *latest;
    CUgraphNode latest_node;
    cuuint64_t latest_capture;

    /* The last rank in a process cleans up for the others. For each device that it then touches, this has the number
       of the first reset which is fatal. */
    uint64_t fatal_reset[SIM_MAX_DEVICES];
    fcu_nccl_comm next_open;
};

/* Sets the text of ncclGetLastError, and returns `result`. */
int sim_nccl_warn(int result, const char *format, ...) SIM_PRINTF(2);

extern _Atomic uint64_t sim_nccl_aborts;
extern _Atomic int sim_nccl_release;
extern _Atomic uint64_t sim_nccl_closing_ns, sim_nccl_closings;
extern void (*sim_nccl_while_starting)(void);
void sim_comm_release(fcu_nccl_comm comm);

/* The next three wait without sim_lock, and return NCCL's results. */

/* Makes the sockets to every rank. `device` tells apart the GPUs of all machines. */
int sim_comm_connect(fcu_nccl_comm comm, fcu_nccl_comm parent, uint64_t device);
int sim_comm_tell(fcu_nccl_comm comm, int peer, SimGreeting greeting);
int sim_comm_hear(fcu_nccl_comm comm, int rank, SimIntention intention);

/* What both ends must agree on. */
typedef struct {
    int32_t kind, type, reduction, root;
    uint64_t bytes;
} SimLabel;

typedef struct {
    int peer;
    SimLane lane;
    bool is_incoming;
    SimLabel label, heard;
    char *data;
    size_t size, moved; /* `moved` counts the label too */
} SimTransfer;

/* Moves them all at once, though in order on each socket. */
int sim_comm_transfer(fcu_nccl_comm comm, SimTransfer *transfers, size_t count);

/* 0 for no type. */
size_t sim_nccl_type_size(int type);
/* Combines `ranks` arrays that lie one after another. */
void sim_nccl_reduce(void *result, const char *arrays, size_t count, int ranks, int type, int reduction);

#endif
