/* A kernel's limit on dynamic shared memory. */
#ifndef FCU_LAUNCH_SHARED_MEMORY_H
#define FCU_LAUNCH_SHARED_MEMORY_H

#include "handles/call.h"

/* Raises it if it is below this. It asks the driver only for more than it has asked before. */
bool fcu_allow_shared_memory(fcu_call *call, fcu_object *function, unsigned int shared_bytes);
bool fcu_has_allowed_shared_memory(const fcu_object *function, unsigned int shared_bytes);

#endif
