/* The contexts that NCCL's cleanup of a communicator reaches into. The last of its ranks in a process cleans up for
   them all, and flatcu is not told which those are, so any device that has had one of several ranks counts. */
#ifndef FCU_COMM_FOOTING_H
#define FCU_COMM_FOOTING_H

#include "context/resets.h"

/* One primary context, from one reset to the next. */
typedef struct {
    CUdevice device;
    CUcontext native;
    unsigned long long id;
} fcu_context_life;

typedef struct {
    fcu_context_life own;
    bool has_other_ranks, is_closing;
    uint64_t lives_lost_before;
} fcu_footing;

/* Leave each once, when NCCL has no more to do for its communicator. flatcu resets none of its contexts until then. */
fcu_footing fcu_take_footing(CUdevice device, CUcontext native, bool has_other_ranks);
void fcu_leave_footing(const fcu_footing *footing);

/* Nothing of the program's is in the way any more, so a reset waits longer. It may be said again. */
void fcu_note_closing(fcu_footing *footing);

/* To another library's reset, which shows from driver 12.0 on. NCCL would then crash in the cleanup. */
bool fcu_footing_is_lost(const fcu_footing *footing);

#endif
