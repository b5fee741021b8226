/* Launches that Go enters with one pointer and leaves with one integer. */
#ifndef FLATCU_GO_FRAMES_H
#define FLATCU_GO_FRAMES_H

#include <stdint.h>

enum { GO_MOST_WORDS = 32 };

typedef struct {
    uint64_t function, bytes, count;
    const uint64_t *sizes;
    const _Atomic uint32_t *closed[2], *scopes;
    uint64_t default_stream;
    uint32_t words, buffers;
    uint8_t to[GO_MOST_WORDS], buffer_words[GO_MOST_WORDS];
} go_packing;

typedef struct {
    uint32_t grid[3], block[3];
    uint64_t shared;
} go_shape;

typedef struct {
    const go_packing *packing;
    const uint64_t *stream; /* NULL for none */
    const char *args;
    const go_shape *shape;
} go_launch_frame;

typedef struct {
    const go_packing *packing;
    const uint64_t *stream;
    const char *args;
    const uint64_t *launch;
} go_submit_frame;

/* Each gives a status that has no message, or a ticket. FCU_ERROR_NOT_READY leaves the launch to Go. These two call
   through the table of entries. */
int32_t go_launch(const go_launch_frame *frame);
int32_t go_submit(const go_submit_frame *frame);

/* These have the program's own library inlined, and exist only with that. */
int32_t go_launch_inlined(const go_launch_frame *frame);
int32_t go_submit_inlined(const go_submit_frame *frame);

/* Keeps this thread's message under a negative number, for go_redeem. */
__attribute__((cold)) int32_t go_ticket_for(int32_t status);

#endif
