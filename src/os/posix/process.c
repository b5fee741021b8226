#include "os/process.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

void fcu_at_fork(void (*in_child)(void))
{
    pthread_atfork(NULL, NULL, in_child);
}

/* A child that is forked during atexit inherits glibc's lock of the handlers, and hangs in its own exit. */
static pthread_mutex_t adding_handler = PTHREAD_MUTEX_INITIALIZER;

static void begin_adding(void)
{
    pthread_mutex_lock(&adding_handler);
}

static void end_adding(void)
{
    pthread_mutex_unlock(&adding_handler);
}

static void have_forks_wait(void)
{
    pthread_atfork(begin_adding, end_adding, end_adding);
}

bool fcu_at_exit(void (*run)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, have_forks_wait);
    begin_adding();
    bool is_added = atexit(run) == 0;
    end_adding();
    return is_added;
}

bool fcu_exit_has_ended_threads(void)
{
    return false;
}

uint32_t fcu_process_id(void)
{
    return (uint32_t)getpid();
}

uint64_t fcu_random(void)
{
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    /* Sandboxes may forbid getrandom. The time and the load address still tell two copies apart. */
    bits = (fcu_now() ^ (uintptr_t)&fcu_random) * 0x9e3779b97f4a7c15U;
    return bits ^ bits >> 32;
}

uint64_t fcu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void fcu_sleep(uint64_t nanoseconds)
{
    struct timespec span = {(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                            (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
    nanosleep(&span, NULL);
}

void fcu_yield(void)
{
    sched_yield();
}
