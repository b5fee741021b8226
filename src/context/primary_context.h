/* What other parts of flatcu need of a primary context. */
#ifndef FCU_CONTEXT_PRIMARY_CONTEXT_H
#define FCU_CONTEXT_PRIMARY_CONTEXT_H

#include "handles/call.h"

/* Takes a retain for a green context, which no fcuDevicePrimaryCtxRelease can take away. */
bool fcu_primary_keep(fcu_call *call, CUdevice device, fcu_object **context);

/* Does nothing if a reset has come between. */
bool fcu_primary_let_go(fcu_call *call, fcu_object *context);

/* Counts threads of flatcu's own that hold the context for long. A reset waits for them, so they must look out for one
   and then hurry. */
void fcu_primary_count_holders(CUdevice device, int change);
bool fcu_primary_reset_is_wanted(CUdevice device);

/* Once the exit has parked those threads, a reset must not wait for them. */
void fcu_primary_give_up_on_holders(void);

/* As fcu_spare, for good. False if the object is no primary context. */
bool fcu_primary_spare(const fcu_object *object);

#endif
