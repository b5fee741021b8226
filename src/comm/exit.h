/* What a rank has sent may still be in its own queues, and an exit unloads NCCL's runtime, which crashes a thread that
   is still in there. So an exit first waits for the keepers to close every communicator. */
#ifndef FCU_COMM_EXIT_H
#define FCU_COMM_EXIT_H

#include <stdbool.h>
#include <stddef.h>

extern _Atomic bool fcu_comms_are_exiting;

/* The exit waits for no more operations, even those that come along. */
extern _Atomic bool fcu_comms_are_overdue;

/* The exit has stopped waiting, so a keeper must not enter NCCL or the driver any more. */
extern _Atomic bool fcu_comms_are_given_up;

/* The exit waits longer for the second kind: keepers that wait for NCCL, while it waits for no other rank. Only a busy
   device makes that slow. */
extern _Atomic size_t fcu_keepers_at_work, fcu_keepers_sure_to_end;

/* Puts that wait before every exit handler that there is so far. NCCL adds handlers until one communicator has joined,
   so call it before each joining and whenever that has come further. */
void fcu_comm_close_first_at_exit(bool has_joined);

#endif
