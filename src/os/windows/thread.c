#include "os/thread.h"

#include "os/lending.h"
#include "os/memory.h"

#include <windows.h>

_Static_assert(sizeof(fcu_system_mutex) == sizeof(SRWLOCK) && sizeof(fcu_condition) == sizeof(CONDITION_VARIABLE) &&
                   sizeof(fcu_once_flag) == sizeof(INIT_ONCE),
               "each stands for one of Windows' own");

void fcu_mutex_init(fcu_mutex *mutex)
{
    *mutex = (fcu_mutex){.takings = 0};
    InitializeSRWLock((SRWLOCK *)&mutex->system);
}

void fcu_mutex_destroy(fcu_mutex *mutex)
{
    (void)mutex;
}

void fcu_lock(fcu_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)&mutex->system);
    fcu_note_taking(mutex);
}

void fcu_unlock(fcu_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)&mutex->system);
}

void fcu_condition_wait(fcu_condition *condition, fcu_mutex *mutex)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)&mutex->system, INFINITE, 0);
    fcu_note_taking(mutex);
}

void fcu_condition_wake_one(fcu_condition *condition)
{
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void fcu_condition_wake_all(fcu_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void fcu_once(fcu_once_flag *flag, void (*function)(void))
{
    BOOL first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &first, NULL) && first) {
        function();
        InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
    }
}

struct start {
    void *(*run)(void *);
    void *argument;
};

static DWORD WINAPI begin(void *data)
{
    struct start start = *(struct start *)data;
    fcu_free(data);
    start.run(start.argument);
    return 0;
}

bool fcu_thread_start(void *(*run)(void *), void *argument)
{
    struct start *start = fcu_malloc(sizeof *start);
    if (!start)
        return false;
    *start = (struct start){run, argument};
    HANDLE thread = CreateThread(NULL, 0, begin, start, 0, NULL);
    if (thread)
        CloseHandle(thread);
    else
        fcu_free(start);
    return thread != NULL;
}

struct task {
    void (*run)(void *);
    void *argument;
};

static DWORD WINAPI run_task(void *data)
{
    const struct task *task = data;
    task->run(task->argument);
    return 0;
}

bool fcu_thread_run_with_stack(void (*run)(void *), void *argument, size_t stack_bytes)
{
    struct task task = {run, argument};
    HANDLE thread = CreateThread(NULL, stack_bytes, run_task, &task, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread) {
        WaitForSingleObject(thread, INFINITE);
        CloseHandle(thread);
    }
    return thread != NULL;
}

/* Few, as each is defined statically. */
enum { MAX_HOOKS = 8, HOOK_ROUNDS = 2 };
static fcu_exit_hook *_Atomic hooks[MAX_HOOKS];

static void create(fcu_exit_hook *hook)
{
    static size_t count;
    hook->key = count < MAX_HOOKS ? TlsAlloc() : TLS_OUT_OF_INDEXES;
    if (hook->key == TLS_OUT_OF_INDEXES)
        return;
    hooks[count++] = hook;
    hook->created = true;
}

bool fcu_at_thread_exit(fcu_exit_hook *hook, void *value)
{
    static fcu_mutex creation = FCU_MUTEX_INIT;
    fcu_lock(&creation);
    if (!hook->created)
        create(hook);
    fcu_unlock(&creation);
    return hook->created && TlsSetValue(hook->key, value);
}

static void run_exit_hooks(void)
{
    for (size_t i = 0; i < MAX_HOOKS && hooks[i]; i++) {
        /* As elsewhere, a hook that sets itself anew runs again. */
        for (int round = 0; round < HOOK_ROUNDS; round++) {
            void *value = TlsGetValue(hooks[i]->key);
            if (value && TlsSetValue(hooks[i]->key, NULL))
                hooks[i]->run(value);
        }
    }
}

static void NTAPI hear_loader(void *module, DWORD event, void *reserved)
{
    (void)reserved;
    HMODULE pinned = NULL;
    /* flatcu's threads and the driver's callbacks may still call in after a FreeLibrary. */
    if (event == DLL_PROCESS_ATTACH)
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, module, &pinned);
    else if (event == DLL_THREAD_DETACH)
        run_exit_hooks();
}

/* Unlike DllMain, this works in the static library too. The loader calls these in the order of their sections' names,
   so hooks run before the C runtime, in .CRT$XLD, frees the thread's variables. */
__attribute__((used, section(".CRT$XLB"))) static const PIMAGE_TLS_CALLBACK loader_callback = hear_loader;

/* A thread's last code runs under the loader's lock here, where it must not wait. A fiber-local callback comes earlier,
   but a wait there deadlocks too, at least under Wine. */
bool fcu_before_thread_cleanup(void (*run)(void *unused))
{
    (void)run;
    return false;
}

bool fcu_before_exit_handlers(void (*run)(void *unused))
{
    (void)run;
    return false;
}

void fcu_skip_thread_cleanup(void (*use_library)(void))
{
    (void)use_library;
}
