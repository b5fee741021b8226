#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000 };

void sim_crash(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "simulated driver: %s\n", text);
    abort();
}

static void *allocated(void *memory)
{
    if (!memory)
        sim_crash("out of host memory");
    return memory;
}

void *sim_zeroed(size_t size)
{
    return allocated(calloc(1, size ? size : 1));
}

void *sim_duplicate(const void *data, size_t size)
{
    char *copy = allocated(malloc(size + 1));
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

void *sim_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count * 2 + 1;
    return allocated(realloc(items, *capacity * item_size));
}

char *sim_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    char *data = NULL;
    size_t capacity = 0;
    *size = 0;
    while (*size == capacity) {
        data = sim_grow(data, *size, &capacity, 1);
        *size += fread(data + *size, 1, capacity - *size, file);
    }
    data[*size] = '\0';
    if (ferror(file)) {
        free(data);
        data = NULL;
    }
    (void)fclose(file);
    return data;
}

bool sim_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
#ifdef _WIN32
    return pthread_create(thread, NULL, run, argument) == 0;
#else
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
#endif
}

uint64_t sim_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void sim_sleep_ns(uint64_t nanoseconds)
{
    struct timespec left = {(time_t)(nanoseconds / NS_PER_SECOND), (long)(nanoseconds % NS_PER_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        ;
}

uint64_t sim_next_id(void)
{
    static _Atomic uint64_t latest;
    return ++latest;
}

uint64_t sim_thread_id(void)
{
    static _Thread_local uint64_t id;
    if (!id)
        id = sim_next_id();
    return id;
}
