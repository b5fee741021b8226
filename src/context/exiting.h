/* How flatcu's own threads keep out of the way of the process's exit, in which the driver and NCCL shut down. */
#ifndef FCU_CONTEXT_EXITING_H
#define FCU_CONTEXT_EXITING_H

#include <stddef.h>
#include <stdint.h>

/* For an exit handler: waits until no thread is at work, or none can be any more. */
void fcu_await_threads_at_exit(const _Atomic size_t *at_work, uint64_t patience_ns);

/* In place of going on once the process is exiting. */
_Noreturn void fcu_park_at_exit(void);

/* The driver cleans up after a thread that has called it, which must not overlap the exit. So such a thread returns
   the result of the first function, and an exit handler calls the second. That waits for the threads that are ending,
   and has later ones park. */
void *fcu_end_own_thread(void);
void fcu_forbid_thread_ends(void);

#endif
