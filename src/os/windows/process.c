#define _CRT_RAND_S
#include "os/process.h"

#include <stdlib.h>
#include <windows.h>

enum { NANOSECONDS_PER_SECOND = 1000000000, NANOSECONDS_PER_MILLISECOND = 1000000, NANOSECONDS_PER_TIMER_UNIT = 100 };

/* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack. */
enum { HIGH_RESOLUTION_TIMER = 2 };

/* Windows has no fork. */
void fcu_at_fork(void (*in_child)(void))
{
    (void)in_child;
}

bool fcu_at_exit(void (*run)(void))
{
    return atexit(run) == 0;
}

bool fcu_exit_has_ended_threads(void)
{
    typedef BOOLEAN(NTAPI * query)(void);
    /* No header declares it. */
    query ask = (query)(void (*)(void))GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    return ask && ask();
}

uint32_t fcu_process_id(void)
{
    return GetCurrentProcessId();
}

uint64_t fcu_random(void)
{
    unsigned high = 0;
    unsigned low = 0;
    if (rand_s(&high) == 0 && rand_s(&low) == 0)
        return (uint64_t)high << 32 | low;
    return fcu_now() ^ (uintptr_t)&fcu_random;
}

uint64_t fcu_now(void)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)(ticks.QuadPart / rate.QuadPart * NANOSECONDS_PER_SECOND +
                      ticks.QuadPart % rate.QuadPart * NANOSECONDS_PER_SECOND / rate.QuadPart);
}

/* Sleep may round up to 16 ms, so it serves only where there is no finer timer. */
void fcu_sleep(uint64_t nanoseconds)
{
    const LARGE_INTEGER from_now = {.QuadPart = -(LONGLONG)(nanoseconds / NANOSECONDS_PER_TIMER_UNIT) - 1};
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(nanoseconds / NANOSECONDS_PER_MILLISECOND) + 1);
    if (timer)
        CloseHandle(timer);
}

void fcu_yield(void)
{
    SwitchToThread();
}
