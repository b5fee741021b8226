/* Defines a pair of the functions in frames.h, which GO_ENTRY names, with what fcuLaunch and fcuLaunchSubmit mean in
   the file that includes it. A frame is on a goroutine's stack, which moves if the library calls back into Go, so it is
   read first and never written. */
#include "frames.h"

#include <string.h>

enum { GO_WORD = 8 };

/* The library keeps a closed module's handles while it has work. */
static inline int go_is_quick(const go_packing *packing)
{
    return __builtin_expect(packing->closed[0] && !(*packing->closed[0] | *packing->closed[1]), 1);
}

/* As Context.queue. */
static inline uint64_t go_queue(const go_packing *packing, const uint64_t *stream)
{
    return stream ? *stream : *packing->scopes ? 0 : packing->default_stream;
}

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
    if (!go_is_quick(packing))
        return FCU_ERROR_NOT_READY;
    go_pack(packed, packing, frame->args);
    int32_t status =
        fcuLaunch(packing->function, shape->grid[0] + 1, shape->grid[1] + 1, shape->grid[2] + 1, shape->block[0] + 1,
                  shape->block[1] + 1, shape->block[2] + 1, shape->shared < UINT32_MAX ? shape->shared : UINT32_MAX,
                  go_queue(packing, frame->stream), packed, packing->sizes, packing->count, 0);
    return status ? go_ticket_for(status) : status;
}

int32_t GO_ENTRY(submit)(const go_submit_frame *frame)
{
    char packed[GO_MOST_WORDS * GO_WORD];
    const go_packing *packing = frame->packing;
    if (!packing || !go_is_quick(packing))
        return FCU_ERROR_NOT_READY;
    go_pack(packed, packing, frame->args);
    int32_t status = fcuLaunchSubmit(*frame->launch, go_queue(packing, frame->stream), packed, packing->bytes, 0);
    return status ? go_ticket_for(status) : status;
}
