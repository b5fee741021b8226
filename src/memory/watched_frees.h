/* The driver does not say whether frees are still queued for a pool that processes can share. So each free of such a
   pool's memory is given a place in its stream's order of work. */
#ifndef FCU_MEMORY_WATCHED_FREES_H
#define FCU_MEMORY_WATCHED_FREES_H

#include "handles/call.h"

/* From now until the pool is destroyed. False if there is no memory for that. */
bool fcu_watch_frees(CUmemoryPool pool);

/* In place of fcu_free_in_stream, for any memory. The call has used the stream, which `handle` names. */
bool fcu_free_under_watch(fcu_call *call, CUdeviceptr address, CUstream native, uint64_t handle);

/* In place of cuMemPoolDestroy, for any pool. If it `may_have_frees` and one has yet to happen, it gives
   CUDA_ERROR_NOT_READY instead. */
CUresult fcu_destroy_watched_pool(CUmemoryPool pool, bool may_have_frees);

#endif
