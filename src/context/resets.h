/* The driver's reset of a primary context, and keeping it apart from another library's cleanup. That would crash on the
   streams and memory which a reset takes away, whether it came before the cleanup or during it. */
#ifndef FCU_CONTEXT_RESETS_H
#define FCU_CONTEXT_RESETS_H

#include "driver/entries.h"

#include <stdbool.h>

enum { FCU_MAX_DEVICES = 1024 };

/* One primary context, from one reset to the next. */
typedef struct {
    CUdevice device;
    CUcontext native;
    unsigned long long id;
    uint64_t resets;
} fcu_context_life;

fcu_context_life fcu_present_life(CUdevice device, CUcontext native);

/* From driver 12.0 on, this also sees another library's reset. */
bool fcu_life_has_ended(const fcu_context_life *life);

/* Counts threads that will clean up in the device's context. A reset waits for them, so they must look out for one, and
   then begin or give up. */
void fcu_count_cleaners(CUdevice device, int change);
bool fcu_reset_is_waiting(CUdevice device);

/* Between these flatcu resets no device, so check the lives after the first. */
void fcu_cleanup_begin(void);
void fcu_cleanup_end(void);

/* If a cleanup is stuck, this resets nothing, and the thread's log says why. */
CUresult fcu_reset_natively(CUdevice device);

#endif
