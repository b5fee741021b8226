/* An executable graph faults on the device if the stack's limit is lower than when it was made. The driver raises the
   limit for a kernel that needs more, and flatcu does so for such a graph. */
#ifndef FCU_CONTEXT_STACK_LIMIT_H
#define FCU_CONTEXT_STACK_LIMIT_H

#include "handles/call.h"

/* Grows whenever flatcu lowers a limit. */
extern _Atomic uint64_t fcu_stack_lowerings;

/* In the context of each object that the call has pinned, undoes the lowerings since the count was this. */
bool fcu_restore_stack_limits(fcu_call *call, uint64_t count);

#endif
