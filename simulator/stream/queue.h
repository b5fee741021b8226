/* How work runs: in order within a queue, on threads of the simulator's own. Waits release the lock. */
#ifndef SIM_QUEUE_H
#define SIM_QUEUE_H

#include "../device/device.h"

typedef struct SimOperation SimOperation;

typedef struct {
    CUgraphNodeType node_type; /* what a capture makes of it */
    /* Called without the lock; an error becomes the device's sticky fault. */
    CUresult (*run)(SimOperation *operation, CUresult fault);
    bool runs_after_fault;
    void (*finalize)(SimOperation *operation); /* may be NULL */
} SimOperationType;

typedef struct {
    CUdeviceptr start;
    size_t size;
} SimRange;

/* The first member of something that a stream can do. It never changes, so queues and graphs share it. */
struct SimOperation {
    const SimOperationType *type;
    size_t references;
    SIM_LIST(SimRange) needs; /* allocated memory that it touches, which may be freed before it runs */
};

/* NULL is the operation that does nothing. */
void *sim_operation_new(const SimOperationType *type, size_t size);
SimOperation *sim_operation_retain(SimOperation *operation);
void sim_operation_release(SimOperation *operation);
/* While it is being made. Pageable memory is left out. */
void sim_operation_need(SimOperation *operation, CUdeviceptr start, size_t size);
/* Without the lock. It faults if what the operation needs has been freed. */
CUresult sim_operation_run(SimOperation *operation, CUresult fault);
/* The `run` of an operation that matters only for how long it lives. */
CUresult sim_run_nothing(SimOperation *operation, CUresult fault);

/* One run of an operation. NULL is work that is done. */
typedef struct SimWork SimWork;
struct SimWork {
    size_t references;
    bool done;
    uint64_t finished_ns;
    pthread_cond_t finished;
    SimOperation *operation;
    SIM_LIST(SimWork *) prerequisites;
    SimWork *next;
};

/* Work in no queue, which stays pending until sim_work_finish, which also releases it. */
SimWork *sim_work_new_gate(void);
void sim_work_finish(SimWork *work);
void sim_work_wait(SimWork *work);
void sim_work_release(SimWork *work);

/* A blocking queue takes turns with its context's legacy queue. */
SimQueue *sim_queue_new(CUcontext context, bool blocking);
/* Pending work still runs. */
void sim_queue_close(SimQueue *queue);
/* Takes over the reference to the operation. The caller releases the result. */
SimWork *sim_queue_add(SimQueue *queue, SimOperation *operation, SimWork *prerequisite);
/* Work that ends after all that the context has now, in closed queues too. The caller releases the result. */
SimWork *sim_context_end(CUcontext context);
/* Adds the operation and waits for it. This and sim_context_wait return the device's fault. */
CUresult sim_queue_run(SimQueue *queue, SimOperation *operation);
bool sim_queue_is_idle(const SimQueue *queue);
/* Waits for what the context's queues hold now. */
CUresult sim_context_wait(CUcontext context);

#endif
