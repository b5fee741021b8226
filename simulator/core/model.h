/* What every model is written with. One lock guards all of the simulator's state, and models run holding it. */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#define CUDA_ENABLE_DEPRECATED
#include "driver/headers.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "object.h"
#include "settings.h"
#include "support.h"

/* Opens the model of one signature of a function, which then replaces the generated behaviour:
 *
 *     SIM_MODEL(cuMemAlloc, 3020, CUdeviceptr *address, size_t bytes) { ... }
 *
 * Handles passed by value are already checked: live, of the right kind, and not NULL unless contexts or streams. */
#define SIM_MODEL(name, version, ...)                                                                                  \
    extern PFN_##name##_v##version sim_model_##name##_v##version;                                                      \
    CUresult CUDAAPI sim_##name##_v##version(__VA_ARGS__);                                                             \
    __attribute__((constructor)) static void register_##name##_v##version(void)                                        \
    {                                                                                                                  \
        sim_model_##name##_v##version = sim_##name##_v##version;                                                       \
    }                                                                                                                  \
    CUresult CUDAAPI sim_##name##_v##version(__VA_ARGS__)

#define SIM_TRY(call)                                                                                                  \
    do {                                                                                                               \
        CUresult tried = (call);                                                                                       \
        if (tried != CUDA_SUCCESS)                                                                                     \
            return tried;                                                                                              \
    } while (0)

/* Refuses the call with CUDA_ERROR_INVALID_VALUE unless the condition holds. */
#define SIM_REQUIRE(condition) SIM_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

extern pthread_mutex_t sim_lock;
/* Set while a host function or stream callback runs, where driver calls are forbidden. */
extern _Thread_local bool sim_in_callback;

/* The driver version that is simulated. */
int sim_version(void);
/* Lets calls past the "not initialized" check, in this process and not in its children. */
void sim_mark_initialized(void);
/* Adds data that the arguments reach only indirectly to the record of the running call. */
void sim_record(const char *name, const void *data, size_t size);
enum { SIM_LOG_LINE_SIZE = 960 };
/* Adds a line to the driver's log, and returns `status`. */
CUresult sim_log(CUresult status, const char *format, ...) SIM_PRINTF(2);
/* Prints what the user must see, if the simulated version has no log to give it in. */
void sim_tell(const char *text);
/* For what a real driver would do but the simulator cannot. */
CUresult sim_unsupported(const char *what, const char *name);

#endif
