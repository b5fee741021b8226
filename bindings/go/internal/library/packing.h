/* Defines a pair of the functions in frames.h, which GO_ENTRY names, with what fcuLaunch and fcuLaunchSubmit mean in
   the file that includes it. A frame is on a goroutine's stack, which moves if the library calls back into Go, so it is
   read first and never written. */
#include "frames.h"

#include <string.h>

enum { GO_WORD = 8 };

static inline void go_pack(char *packed, const go_packing *packing, const char *args)
{
    for (size_t word = 0; word < packing->words; word++)
        memcpy(packed + packing->to[word], args + word * GO_WORD, GO_WORD);
    for (size_t i = 0; i < packing->buffers; i++) {
        size_t word = packing->buffer_words[i];
        const uint64_t *handle = NULL;
        memcpy((void *)&handle, args + word * GO_WORD, GO_WORD);
        if (handle)
            memcpy(packed + packing->to[word], handle, GO_WORD);
    }
}

int32_t GO_ENTRY(launch)(const go_launch_frame *frame)
{
    char packed[GO_MOST_WORDS * GO_WORD];
    const go_packing *packing = frame->packing;
    const go_shape *shape = frame->shape;
    go_pack(packed, packing, frame->args);
    int32_t status =
        fcuLaunch(packing->function, shape->grid[0] + 1, shape->grid[1] + 1, shape->grid[2] + 1, shape->block[0] + 1,
                  shape->block[1] + 1, shape->block[2] + 1, shape->shared < UINT32_MAX ? shape->shared : UINT32_MAX,
                  frame->stream, packed, packing->sizes, packing->count, 0);
    return status ? go_ticket_for(status) : status;
}

int32_t GO_ENTRY(submit)(const go_submit_frame *frame)
{
    char packed[GO_MOST_WORDS * GO_WORD];
    go_pack(packed, frame->packing, frame->args);
    int32_t status = fcuLaunchSubmit(frame->launch, frame->stream, packed, frame->packing->bytes, 0);
    return status ? go_ticket_for(status) : status;
}
