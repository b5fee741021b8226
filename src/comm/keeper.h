/* Each communicator has a thread that watches for errors and timeouts, and that ends it in NCCL, so that no call of the
   program's has to wait for that. */
#ifndef FCU_COMM_KEEPER_H
#define FCU_COMM_KEEPER_H

#include "comm/comm.h"

/* The communicator has its handle, and its context is pinned. */
bool fcu_comm_start_keeper(fcu_call *call, fcu_comm *comm);

/* Runs the function on a thread of its own. */
bool fcu_comm_start_thread(fcu_call *call, void *(*run)(void *), void *argument);

#endif
