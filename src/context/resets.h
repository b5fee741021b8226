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

/* Those that are to begin soon, or have not ended. A reset of any device gives them a few seconds. */
extern _Atomic size_t fcu_expected_cleanups;

/* Between these flatcu does not reset the device, so check its life after the first. */
void fcu_cleanup_begin(CUdevice device);
void fcu_cleanup_end(CUdevice device);

/* If a cleanup is stuck, these give up, and the thread's log says why. */
CUresult fcu_await_cleanups(CUdevice device);
CUresult fcu_reset_natively(CUdevice device);

#endif
