/* Keeping a correct program clear of compute-sanitizer's own faults. */
#ifndef FCU_DEBUG_SANITIZER_H
#define FCU_DEBUG_SANITIZER_H

#include "handles/call.h"

/* Under the sanitizer, a kernel in a conditional node's body may fault, with the bare driver too, unless the context
   has run some kernel before the graph was made. So this runs an empty one, once in the call's context. */
bool fcu_run_first_kernel(fcu_call *call);

#endif
