/* The threads that help with large copies. They start when first needed, and sleep when idle. */
#ifndef FCU_TRANSFER_WORKERS_H
#define FCU_TRANSFER_WORKERS_H

enum { FCU_MAX_COPY_THREADS = 16 };

/* How many threads one copy may use, the caller's included: the usable processors, capped by FLATCU_COPY_THREADS. */
unsigned fcu_copy_threads(void);

/* Runs `work` here as number 0, and on up to `threads - 1` other threads, numbered from 1. Those that have not begun
   when this one's is done never do, so any one of them must be able to finish the job. Returns when all have. */
void fcu_work_together(unsigned threads, void (*work)(void *job, unsigned number), void *job);

#endif
