/* Launches that Go enters with one pointer and leaves with one integer. */
#ifndef FLATCU_GO_LAUNCH_H
#define FLATCU_GO_LAUNCH_H

#include "outcome.h"

typedef struct {
    uint64_t words[8];
} go_packed;

typedef struct {
    uint64_t function, stream;
    const uint64_t *sizes;
    uint64_t count;
    uint32_t grid[3], block[3], shared;
    go_packed args;
} go_launch_frame;

typedef struct {
    uint64_t launch, stream, bytes;
    go_packed args;
} go_submit_frame;

/* Each gives a status that has no message, or a negative ticket for go_redeem. */
int32_t go_launch(const go_launch_frame *frame);
int32_t go_submit(const go_submit_frame *frame);

outcome go_redeem(int32_t ticket);

#endif
