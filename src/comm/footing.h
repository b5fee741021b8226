/* The contexts that NCCL's cleanup of a communicator reaches into. The last of its ranks in a process cleans up for
   them all, and flatcu is not told which those are, so any device that has had one of several ranks counts. */
#ifndef FCU_COMM_FOOTING_H
#define FCU_COMM_FOOTING_H

#include "context/resets.h"

typedef struct {
    fcu_context_life own;
    bool has_other_ranks;
    uint64_t lives_lost_before;
} fcu_footing;

/* Leave each once, when NCCL has no more to do for its communicator. */
fcu_footing fcu_take_footing(CUdevice device, CUcontext native, bool has_other_ranks);
void fcu_leave_footing(const fcu_footing *footing);

/* NCCL would then crash in the cleanup, so it must keep what it has. */
bool fcu_footing_is_lost(const fcu_footing *footing);

/* Runs the cleanup unless the footing is lost, and keeps resets from those contexts meanwhile. */
void fcu_clean_up_on(const fcu_footing *footing, void (*clean_up)(void *argument), void *argument);

#endif
