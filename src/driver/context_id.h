#ifndef FCU_DRIVER_CONTEXT_ID_H
#define FCU_DRIVER_CONTEXT_ID_H

#include "driver/entries.h"

/* A primary context's pointer outlasts a reset, and its id does not. An id of 0 is one that the driver did not give. */
static inline bool fcu_has_lost_id(CUcontext context, unsigned long long id)
{
    unsigned long long now = 0;
    CUresult status = id ? FCU_TRY(CtxGetId, context, &now) : CUDA_SUCCESS;
    return status == CUDA_SUCCESS ? now != id : status == CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

#endif
