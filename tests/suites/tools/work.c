#include "work.h"

#include <time.h>

void nap(uint64_t nanoseconds)
{
    nanosleep(&(struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)}, NULL);
}

void assert_reaches(const shared_word *word, uint32_t count)
{
    for (int i = 0; i < 20000 && *word < count; i++)
        nap(MILLISECONDS);
    ck_assert_uint_eq(*word, count);
}

static void free_shared(void *memory)
{
    (void)fcuCtxSynchronize(test_context());
    (void)fcuMemFreeHost(test_context(), memory);
}

void *shared_memory(uint64_t bytes)
{
    void *memory = NULL;
    assert_ok(fcuMemAllocHost(test_context(), &memory, bytes));
    at_test_end(free_shared, memory);
    return memset(memory, 0, bytes);
}

static void destroy_event(void *event)
{
    (void)fcuEventDestroy(ADDRESS(event));
}

uint64_t test_event(uint32_t flags)
{
    uint64_t event = 0;
    assert_ok(fcuEventCreate(test_context(), &event, flags));
    at_test_end(destroy_event, (void *)(uintptr_t)event);
    return event;
}

static void let_go(void *flag)
{
    *(shared_word *)flag = 1;
}

shared_word *hold_stream(uint64_t stream)
{
    shared_word *flag = shared_memory(sizeof *flag);
    at_test_end(let_go, (void *)flag);
    /* Loading a kernel waits for those that run. */
    test_kernel("increment");
    test_kernel("trap_kernel");
    assert_ok(fcuLaunchKernel(test_kernel("wait_for_flag"), SHAPE_1D(1, 1), stream, ARGS(ADDRESS(flag))));
    return flag;
}

void queue_increment(uint64_t stream, shared_word *word)
{
    assert_ok(fcuLaunchKernel(test_kernel("increment"), SHAPE_1D(1, 1), stream, ARGS(ADDRESS(word), 1)));
}

void count_slowly(void *word)
{
    nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECONDS}, NULL);
    ++*(shared_word *)word;
}

void queue_trap(uint64_t stream)
{
    assert_ok(fcuLaunchKernel(test_kernel("trap_kernel"), SHAPE_1D(1, 1), stream, NO_ARGS));
}

bool becomes_readable(uint64_t notifier)
{
    int64_t descriptor = 0;
    assert_ok(fcuNotifierGetDescriptor(&descriptor, notifier));
    return os_wait_readable(descriptor, 10000);
}

uint64_t own_module(uint64_t context)
{
    uint64_t module = 0;
    assert_ok(fcuModuleLoad(context, &module, test_module_path()));
    return module;
}

uint64_t function_of(uint64_t module, const char *name)
{
    uint64_t function = 0;
    assert_ok(fcuModuleGetFunction(&function, module, name));
    return function;
}
