/* The driver's reset of a primary context, which must not come before NCCL has closed its communicators there. That
   closing would crash on the streams and memory which a reset takes away. */
#ifndef FCU_CONTEXT_RESETS_H
#define FCU_CONTEXT_RESETS_H

#include "driver/entries.h"

#include <stdbool.h>

enum { FCU_MAX_DEVICES = 1024 };

/* While a device has any, flatcu does not reset its primary context, and no release ends that. */
void fcu_count_claims(CUdevice device, int change);
bool fcu_is_claimed(CUdevice device);

/* Communicators, on any device, that will close with no more help from the program. A reset waits longer while there is
 * one. */
extern _Atomic size_t fcu_closings;

/* If a claim stays, these give up, and the thread's log says why. */
CUresult fcu_await_no_claims(CUdevice device);
CUresult fcu_reset_natively(CUdevice device);

#endif
