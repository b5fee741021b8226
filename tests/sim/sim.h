/* The simulated driver's controls, which tests reach with dlsym. No CUDA header is needed.
 *
 * Functions go by their plain names ("cuMemAlloc"), and objects by their native addresses. A name that the simulator
 * does not know aborts, so that a typo cannot pass. */
#ifndef FLATCU_SIM_H
#define FLATCU_SIM_H

#include <stdint.h>

#define FLATCU_SIM_ALWAYS UINT64_MAX

/* Lets `skip` calls of `function` through, then fails `count` of them with `status`, before they have any effect.
 * NULL means any function but the lookup and the error texts. A count of 0 takes the rule back. */
void flatcu_sim_fail(const char *function, uint64_t skip, uint64_t count, int32_t status);
/* How many calls have been failed that way. */
uint64_t flatcu_sim_failed_calls(void);
/* The function of the latest of them, or "". */
const char *flatcu_sim_failed_function(void);
/* Calls so far, failed ones included. NULL is as above. */
uint64_t flatcu_sim_calls(const char *function);
/* Those of any function that this thread has made. flatcu's own threads may call at any time. */
uint64_t flatcu_sim_own_calls(void);

/* Waits for the destructors of the user objects that have ended, which run on threads of their own. */
void flatcu_sim_await_destructors(void);

/* How often ncclCommAbort has been called. */
uint64_t flatcu_sim_nccl_aborts(void);

/* Has each destruction or abort of a communicator take so long. The second counts those that have ended. */
void flatcu_sim_slow_nccl_closing(uint64_t nanoseconds);
uint64_t flatcu_sim_nccl_closings(void);

/* Has ncclCommInitRankConfig call the function before it makes a communicator. */
void flatcu_sim_run_as_nccl_starts(void (*run)(void));

/* What ncclGetVersion gives. */
void flatcu_sim_set_nccl_release(int32_t version);

/* Live objects of a driver type ("CUstream"), or "allocation"; NULL counts all. */
uint64_t flatcu_sim_live_objects(const char *kind);
uint64_t flatcu_sim_pinned_bytes(void);
uint64_t flatcu_sim_device_bytes(void);

/* The signature version of the latest call of `function`, or 0 if there was none. */
int32_t flatcu_sim_recorded_version(const char *function);
/* An argument of that call, by its name in cudaTypedefs.h. Signed values are sign-extended. */
uint64_t flatcu_sim_recorded_value(const char *function, const char *parameter);
/* The struct, list or text that the argument was or pointed to, on entry. Returns its full size. */
uint64_t flatcu_sim_recorded_data(const char *function, const char *parameter, void *data, uint64_t capacity);
/* The next successful call of `function` ends by writing these bytes through `parameter`. */
void flatcu_sim_answer(const char *function, const char *parameter, const void *data, uint64_t size);

/* Work queued on the stream from now on waits until the result is released. `context` serves streams 0 to 2, and 0
 * there is the current one. */
uint64_t flatcu_sim_hold_stream(uint64_t context, uint64_t stream);
void flatcu_sim_release_stream(uint64_t hold);

#endif
