/* Threads of flatcu's own that visit a context now and then. The program cannot know of them, so its destruction of
   the context waits for a visit to end, and so does its exit. */
#ifndef FCU_CONTEXT_BACKGROUND_H
#define FCU_CONTEXT_BACKGROUND_H

#include "handles/call.h"

/* As fcu_thread_start. False too once the process is exiting. A thread that ends does so by fcu_end_own_thread. */
bool fcu_background_start(void *(*run)(void *), void *argument);

/* On such a thread, with no lock held: runs the function if the context is live, and keeps the context meanwhile. Once
   the process is exiting, it never returns. */
void fcu_visit(const char *visitor, uint64_t context, void (*run)(void *argument), void *argument);

/* Whether the process is exiting, so that there will be no more visits. */
bool fcu_visits_are_over(void);

#endif
