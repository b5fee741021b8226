/* Queueing operations. The first of each kind makes NCCL wait on the host for the other ranks, where no signal reaches
   it. So that one goes to another thread, and if the call's time runs out meanwhile, the same call claims it later. */
#ifndef FCU_COMM_SUBMIT_H
#define FCU_COMM_SUBMIT_H

#include "comm/operation.h"

bool fcu_comm_submit(fcu_call *call, const fcu_operation *operation, uint64_t timeout_ns);
bool fcu_comm_submit_group(fcu_call *call, const fcu_operation *operations, size_t count, uint64_t timeout_ns);

/* For a communicator whose work is over for good. */
void fcu_comm_drop_unclaimed(fcu_comm *comm);

/* After NCCL has refused a single operation with this result. Returns false. */
bool fcu_comm_end_turn_in_failure(fcu_call *call, fcu_comm *comm, int result) FCU_COLD;

#endif
