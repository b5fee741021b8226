#include "os/thread.h"

#include "os/compiler.h"
#include "os/lending.h"
#include "os/process.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void fcu_mutex_init(fcu_mutex *mutex)
{
    *mutex = (fcu_mutex){.takings = 0};
    pthread_mutex_init(&mutex->system, NULL);
    pthread_mutex_init(&mutex->line, NULL);
}

void fcu_mutex_destroy(fcu_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->system);
    pthread_mutex_destroy(&mutex->line);
}

static bool spin_for(pthread_mutex_t *mutex)
{
    enum { FIRST_PAUSE_NS = 128, LONGEST_PAUSE_NS = 16384 };
    for (uint64_t pause = FIRST_PAUSE_NS; pause <= LONGEST_PAUSE_NS; pause *= 2) {
        for (uint64_t end = fcu_now() + pause; fcu_now() < end;)
            continue;
        if (pthread_mutex_trylock(mutex) == 0)
            return true;
    }
    return false;
}

static void wait_in_line(fcu_mutex *mutex)
{
    enum { NAP_NS = 50000, MOST_NAPS = 64 };
    pthread_mutex_lock(&mutex->line);
    for (int naps = 0; pthread_mutex_trylock(&mutex->system) != 0; naps++) {
        if (naps == MOST_NAPS) {
            pthread_mutex_lock(&mutex->system);
            break;
        }
        fcu_sleep(NAP_NS);
    }
    pthread_mutex_unlock(&mutex->line);
}

/* Locks are held for less time than it takes to wake a sleeper, or to move their data to another core. So of the
   waiters only the first in line tries, and seldom, which lets many threads get as much done as a few. */
static FCU_NOINLINE void contend_for(fcu_mutex *mutex)
{
    enum { MOST_SPINNING = 2 };
    if (++mutex->contenders > MOST_SPINNING || !spin_for(&mutex->system))
        wait_in_line(mutex);
    mutex->contenders--;
}

void fcu_lock(fcu_mutex *mutex)
{
    if (FCU_UNLIKELY(pthread_mutex_trylock(&mutex->system) != 0))
        contend_for(mutex);
    fcu_note_taking(mutex);
}

void fcu_unlock(fcu_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->system);
}

void fcu_condition_wait(fcu_condition *condition, fcu_mutex *mutex)
{
    pthread_cond_wait(condition, &mutex->system);
    fcu_note_taking(mutex);
}

void fcu_condition_wake_one(fcu_condition *condition)
{
    pthread_cond_signal(condition);
}

void fcu_condition_wake_all(fcu_condition *condition)
{
    pthread_cond_broadcast(condition);
}

void fcu_once(fcu_once_flag *flag, void (*function)(void))
{
    pthread_once(flag, function);
}

static bool start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    /* A blocked fault kills the process, and runtimes that protect pages rely on handling them. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);

    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(thread, attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

bool fcu_thread_start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    bool started = start(&thread, NULL, run, argument);
    if (started)
        pthread_detach(thread);
    return started;
}

struct task {
    void (*run)(void *);
    void *argument;
};

static void *run_task(void *data)
{
    const struct task *task = data;
    task->run(task->argument);
    return NULL;
}

bool fcu_thread_run_with_stack(void (*run)(void *), void *argument, size_t stack_bytes)
{
    pthread_t thread;
    pthread_attr_t attributes;
    struct task task = {run, argument};
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started =
        pthread_attr_setstacksize(&attributes, stack_bytes) == 0 && start(&thread, &attributes, run_task, &task);
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    return started;
}

bool fcu_at_thread_exit(fcu_exit_hook *hook, void *value)
{
    static fcu_mutex creation = FCU_MUTEX_INIT;
    if (!hook->created) {
        fcu_lock(&creation);
        if (!hook->created)
            hook->created = pthread_key_create(&hook->key, hook->run) == 0;
        fcu_unlock(&creation);
    }
    return hook->created && pthread_setspecific(hook->key, value) == 0;
}

/* What C++ destroys its thread_local objects with, which comes before the destructors of keys. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"))) int __cxa_thread_atexit_impl(void (*run)(void *), void *argument,
                                                                    void *address_in_library);

static bool run_first_at_end(void (*run)(void *unused), bool of_main_thread)
{
    static char in_this_library;
    return (syscall(SYS_gettid) == getpid()) == of_main_thread &&
           __cxa_thread_atexit_impl(run, NULL, &in_this_library) == 0;
}

bool fcu_before_thread_cleanup(void (*run)(void *unused))
{
    return run_first_at_end(run, false);
}

bool fcu_before_exit_handlers(void (*run)(void *unused))
{
    return run_first_at_end(run, true);
}

typedef struct {
    void (*use_library)(void);
    bool is_librarys[PTHREAD_KEYS_MAX];
} key_search;

/* Keys are small numbers in glibc, and one that is not in use has no value. */
static void *find_keys(void *argument)
{
    key_search *search = argument;
    /* An allocator may have a key too. */
    void *volatile block = malloc(1);
    free(block);
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++)
        search->is_librarys[key] = !pthread_getspecific(key);
    search->use_library();
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++)
        search->is_librarys[key] &= pthread_getspecific(key) != NULL;
    return NULL;
}

void fcu_skip_thread_cleanup(void (*use_library)(void))
{
    key_search search = {.use_library = use_library};
    pthread_t thread;
    if (!start(&thread, NULL, find_keys, &search) || pthread_join(thread, NULL) != 0)
        return;
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++)
        if (search.is_librarys[key])
            (void)pthread_setspecific(key, NULL);
}
