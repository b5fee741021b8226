/* The control interface of sim.h. */
#include "../../simulator/graph/graph.h"
#include "../../simulator/memory/allocation.h"
#include "../../simulator/stream/stream.h"
#include "observer.h"
#include "sim.h"

static SimObserved *lock_function(const char *name)
{
    pthread_mutex_lock(&sim_lock);
    if (!name)
        return sim_observed(&sim_any_function);
    const SimEntry *entry = sim_first_entry(name);
    if (!entry)
        sim_crash("there is no function called %s", name);
    return sim_observed(entry->function);
}

static uint64_t unlock_with(uint64_t result)
{
    pthread_mutex_unlock(&sim_lock);
    return result;
}

void flatcu_sim_fail(const char *function, uint64_t skip, uint64_t count, int32_t status)
{
    lock_function(function)->failure = (SimFailure){skip, count, (CUresult)status};
    pthread_mutex_unlock(&sim_lock);
}

uint64_t flatcu_sim_failed_calls(void)
{
    pthread_mutex_lock(&sim_lock);
    return unlock_with(sim_failed_calls);
}

const char *flatcu_sim_failed_function(void)
{
    pthread_mutex_lock(&sim_lock);
    return sim_pointer(unlock_with((uintptr_t)sim_failed_function));
}

uint64_t flatcu_sim_calls(const char *function)
{
    return unlock_with(lock_function(function)->calls);
}

uint64_t flatcu_sim_own_calls(void)
{
    return sim_own_calls;
}

void flatcu_sim_await_destructors(void)
{
    sim_await_destructors();
}

uint64_t flatcu_sim_live_objects(const char *kind)
{
    pthread_mutex_lock(&sim_lock);
    return unlock_with(sim_object_count(kind));
}

#ifndef _WIN32
#include "../../simulator/comm/comm.h"

uint64_t flatcu_sim_nccl_aborts(void)
{
    return sim_nccl_aborts;
}

void flatcu_sim_slow_nccl_closing(uint64_t nanoseconds)
{
    sim_nccl_closing_ns = nanoseconds;
}

uint64_t flatcu_sim_nccl_closings(void)
{
    return sim_nccl_closings;
}

void flatcu_sim_run_as_nccl_starts(void (*run)(void))
{
    sim_nccl_while_starting = run;
}

void flatcu_sim_set_nccl_release(int32_t version)
{
    sim_nccl_release = version;
}
#endif

uint64_t flatcu_sim_pinned_bytes(void)
{
    pthread_mutex_lock(&sim_lock);
    return unlock_with(sim_pinned_bytes);
}

uint64_t flatcu_sim_device_bytes(void)
{
    pthread_mutex_lock(&sim_lock);
    uint64_t bytes = 0;
    for (int ordinal = 0; ordinal < sim_device_count; ordinal++)
        bytes += sim_devices[ordinal].used_bytes;
    return unlock_with(bytes);
}

int32_t flatcu_sim_recorded_version(const char *function)
{
    return (int32_t)unlock_with((uint64_t)lock_function(function)->recorded_version);
}

static const SimDatum *lock_recorded(const char *function, const char *parameter)
{
    const SimData *recorded = &lock_function(function)->recorded;
    for (size_t i = 0; i < recorded->count; i++)
        if (strcmp(recorded->items[i].name, parameter) == 0)
            return &recorded->items[i];
    sim_crash("no call of %s with a parameter %s is recorded", function, parameter);
}

uint64_t flatcu_sim_recorded_value(const char *function, const char *parameter)
{
    return unlock_with(lock_recorded(function, parameter)->value);
}

uint64_t flatcu_sim_recorded_data(const char *function, const char *parameter, void *data, uint64_t capacity)
{
    const SimDatum *datum = lock_recorded(function, parameter);
    if (capacity && datum->size)
        memcpy(data, datum->data, sim_min(capacity, datum->size));
    return unlock_with(datum->size);
}

void flatcu_sim_answer(const char *function, const char *parameter, const void *data, uint64_t size)
{
    SimData *answers = &lock_function(function)->answers;
    SIM_APPEND(*answers, (SimDatum){sim_duplicate(parameter, strlen(parameter)), 0, sim_duplicate(data, size), size});
    pthread_mutex_unlock(&sim_lock);
}

uint64_t flatcu_sim_hold_stream(uint64_t context, uint64_t stream)
{
    pthread_mutex_lock(&sim_lock);
    CUstream held = sim_pointer(stream);
    if (sim_stream_in(sim_pointer(context), &held) != CUDA_SUCCESS)
        sim_crash("the stream to hold is not usable, or has no context");
    SimWork *gate = sim_work_new_gate();
    sim_work_release(sim_queue_add(held->queue, NULL, gate));
    return unlock_with((uintptr_t)gate);
}

void flatcu_sim_release_stream(uint64_t hold)
{
    pthread_mutex_lock(&sim_lock);
    sim_work_finish(sim_pointer(hold));
    pthread_mutex_unlock(&sim_lock);
}
