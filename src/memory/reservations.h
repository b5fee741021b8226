/* The driver lets a range run on from one reservation into any other, such as NCCL's, and unmaps that too. */
#ifndef FCU_MEMORY_RESERVATIONS_H
#define FCU_MEMORY_RESERVATIONS_H

#include "handles/call.h"

/* Refuses a range unless it is all within reservations that flatcu has made, or all within others' that the driver
   knows. Either may lie end to end. */
bool fcu_need_reserved(fcu_call *call, CUdeviceptr address, size_t bytes);

#endif
