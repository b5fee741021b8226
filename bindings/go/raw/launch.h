/* What Go calls to launch, and to get the message of a launch that failed. */
#ifndef FLATCU_GO_LAUNCH_H
#define FLATCU_GO_LAUNCH_H

#include "../internal/frames/frames.h"
#include "outcome.h"

/* The quickest functions for the library that is in use. */
void *go_launcher(void);
void *go_submitter(void);

outcome go_redeem(int32_t ticket);

#endif
