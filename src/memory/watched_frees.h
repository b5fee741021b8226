/* The driver does not say whether frees are still queued for a pool that other processes can share. So while such a
   pool exists, each free is given a place in its stream's order of work. */
#ifndef FCU_MEMORY_WATCHED_FREES_H
#define FCU_MEMORY_WATCHED_FREES_H

#include "handles/call.h"

/* Those that the driver still has, even with no handle. */
extern _Atomic size_t fcu_shareable_pools;

/* In place of fcu_free_in_stream. The call has used the stream that `handle` names. */
bool fcu_free_under_watch(fcu_call *call, CUdeviceptr address, uint64_t handle);

/* Whether they have all happened, and the driver has seen that. It does not wait. */
bool fcu_watched_frees_are_over(void);

#endif
