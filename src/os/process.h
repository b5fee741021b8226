/* The process and its clock. */
#ifndef FCU_OS_PROCESS_H
#define FCU_OS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* Has the function run in each child that this process forks from now on. */
void fcu_at_fork(void (*in_child)(void));

/* As atexit, but safe while another thread forks. */
bool fcu_at_exit(void (*run)(void));

/* Windows ends all other threads before it runs a library's exit handlers, which then must not wait for one. */
bool fcu_exit_has_ended_threads(void);

uint32_t fcu_process_id(void);

/* Differs between processes, and between copies of the library in one. */
uint64_t fcu_random(void);

/* Nanoseconds on a clock that never steps. */
uint64_t fcu_now(void);
void fcu_sleep(uint64_t nanoseconds);

/* Lets another thread have the processor, if one is waiting for it. */
void fcu_yield(void);

#endif
