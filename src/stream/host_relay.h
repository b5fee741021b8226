/* A user's host function in another library's graph. Nothing says when that graph's last launch has ended, so a token
   could never end. A relay keeps nothing for the node: the driver gets the user's own data, and one of a fixed set of
   entry points, each of which stands for one function in one context. */
#ifndef FCU_STREAM_HOST_RELAY_H
#define FCU_STREAM_HOST_RELAY_H

#include "handles/call.h"

/* The function to give the driver. NULL after recording the failure. */
CUhostFn fcu_host_relay_to(fcu_call *call, fcuHostFn function, uint64_t context);

/* The user's function, or `entry` itself if that is no relay. */
fcuHostFn fcu_host_relay_target(CUhostFn entry);

#endif
