/* An executable graph faults on the device if the stack's limit is lower than when it was made. The driver raises the
   limit for a kernel that needs more, and flatcu does so for such a graph. */
#ifndef FCU_CONTEXT_STACK_LIMIT_H
#define FCU_CONTEXT_STACK_LIMIT_H

#include "handles/call.h"

/* Grows whenever flatcu lowers a limit. */
extern _Atomic uint64_t fcu_stack_lowerings;

/* The highest limit that was noted in each of some contexts. All zero is empty, and `items` is for fcu_free. */
typedef struct {
    struct fcu_stack_need *items;
    size_t count;
} fcu_stack_needs;

/* Notes the present limit in the context of each object that the call has pinned. */
bool fcu_note_stack_needs(fcu_call *call, fcu_stack_needs *needs);

bool fcu_meet_stack_needs(fcu_call *call, const fcu_stack_needs *needs);

#endif
