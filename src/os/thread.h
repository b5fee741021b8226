/* Threads and locks. Locks, conditions and once-flags of static storage need only their initializer. */
#ifndef FCU_OS_THREAD_H
#define FCU_OS_THREAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
/* Windows' own are a pointer each, and start as zeros. Its header would claim too many names for all to include it. */
typedef struct {
    void *state;
} fcu_system_mutex, fcu_condition, fcu_once_flag;
typedef unsigned long fcu_thread_key;
// clang-format off
#define FCU_MUTEX_INIT {.system = {0}}
#define FCU_CONDITION_INIT {0}
#define FCU_ONCE_INIT {0}
// clang-format on
#else
#include <pthread.h>

typedef pthread_mutex_t fcu_system_mutex;
typedef pthread_cond_t fcu_condition;
typedef pthread_once_t fcu_once_flag;
typedef pthread_key_t fcu_thread_key;
// clang-format off
#define FCU_MUTEX_INIT {.system = PTHREAD_MUTEX_INITIALIZER, .line = PTHREAD_MUTEX_INITIALIZER}
// clang-format on
#define FCU_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define FCU_ONCE_INIT PTHREAD_ONCE_INIT
#endif

typedef struct {
    fcu_system_mutex system;
    uint64_t takings; /* tells a holder whether anyone has had the lock since it last did */
    _Atomic unsigned contenders;
    _Atomic bool is_lent, has_borrower; /* see lending.h */
    fcu_system_mutex line;              /* held by the first of those that wait */
} fcu_mutex;

void fcu_mutex_init(fcu_mutex *mutex);
void fcu_mutex_destroy(fcu_mutex *mutex);
void fcu_lock(fcu_mutex *mutex);
void fcu_unlock(fcu_mutex *mutex);

void fcu_condition_wait(fcu_condition *condition, fcu_mutex *mutex);
void fcu_condition_wake_one(fcu_condition *condition);
void fcu_condition_wake_all(fcu_condition *condition);

void fcu_once(fcu_once_flag *flag, void (*function)(void));

/* Starts a detached thread that takes none of the program's signals. */
bool fcu_thread_start(void *(*run)(void *), void *argument);

/* Runs the function on such a thread with a stack of this size, and waits for it. False if none could start. */
bool fcu_thread_run_with_stack(void (*run)(void *), void *argument, size_t stack_bytes);

/* A function to run when a thread ends. Define one statically, as {.run = function}. */
typedef struct {
    void (*run)(void *value);
    _Atomic bool created;
    fcu_thread_key key;
} fcu_exit_hook;

/* Has the hook run with this value, which is not NULL, when the calling thread ends. */
bool fcu_at_thread_exit(fcu_exit_hook *hook, void *value);

/* Has the function run when the calling thread ends, before any library's hooks of that kind. False where it will not:
   on the main thread, whose end is the process's, and on Windows. */
bool fcu_before_thread_cleanup(void (*run)(void *unused));

/* On the main thread, has the function run before every exit handler, if that thread is the one to exit. False on any
   other thread, and on Windows. */
bool fcu_before_exit_handlers(void (*run)(void *unused));

/* From a function given to fcu_before_thread_cleanup: takes away this thread's hooks of a library, which are those that
   `use_library` sets up on a new thread. What they would have freed is lost. */
void fcu_skip_thread_cleanup(void (*use_library)(void));

#endif
