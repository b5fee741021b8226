/* The short way for the usual launch on buffers: nothing on another stream conflicts with it, so it needs no wait
   and no job. That takes half the instructions, which is what keeps a launch as fast as the driver's. */
#ifndef FCU_LAUNCH_DIRECT_H
#define FCU_LAUNCH_DIRECT_H

#include "buffer/job.h"
#include "launch/launch.h"
#include "launch/shared_memory.h"

enum { FCU_DIRECT_ARGUMENTS = 16, FCU_DIRECT_BYTES = 256, FCU_REMEMBERED_LAUNCHES = 32 };

typedef struct {
    size_t offset; /* among the arguments */
    uint64_t given, address;
} fcu_pointer_argument;

/* What was found out about a function's latest launch. */
typedef struct {
    uint64_t era, function;
    const fcu_signature *signature;
    uint64_t named; /* the stream's handle, or 0 */
    fcu_stream *stream;
    size_t bytes;
    uint64_t digest; /* 0 until it is needed */
    fcu_pointer_argument *pointers_end;
    fcu_access **uses_end;
    uint64_t marks[FCU_DIRECT_ARGUMENTS];
    fcu_pointer_argument pointers[FCU_DIRECT_ARGUMENTS];
    fcu_access *uses[FCU_DIRECT_ARGUMENTS + 1];
} fcu_known_launch;

/* A loop of launches checks each once an era. */
extern FCU_HIDDEN fcu_known_launch fcu_known_launches[FCU_REMEMBERED_LAUNCHES];

/* Needs fcu_order_lock, and the launch's `signature` and `named`. False if the launch needs a job. */
bool fcu_learn_launch(fcu_call *call, fcu_known_launch *launch, const fcu_object *function, const uint64_t *marks,
                      const char *args);

/* On a stream that has company. */
void fcu_mark_before_launch(fcu_known_launch *launch);

static FCU_ALWAYS_INLINE bool fcu_has_same_arguments(const fcu_known_launch *launch, const uint64_t *marks,
                                                     uint64_t count, const char *args)
{
    for (uint64_t i = 0; i < count; i++)
        if (marks[i] != launch->marks[i])
            return false;
    for (const fcu_pointer_argument *pointer = launch->pointers; pointer < launch->pointers_end; pointer++)
        if (memcmp(args + pointer->offset, &pointer->given, sizeof pointer->given) != 0)
            return false;
    return true;
}

/* Needs fcu_order_lock, newly taken. NULL if the launch needs a job. */
static FCU_ALWAYS_INLINE fcu_known_launch *fcu_know_launch(fcu_call *call, const fcu_object *function,
                                                           const fcu_signature *signature, uint64_t stream,
                                                           const uint64_t *marks, const char *args)
{
    uint64_t handle = atomic_load_explicit(&function->handle, memory_order_relaxed);
    fcu_known_launch *launch = &fcu_known_launches[handle % FCU_REMEMBERED_LAUNCHES];
    fcu_note_repeat();
    if (FCU_LIKELY(launch->era == fcu_era && launch->function == handle && launch->signature == signature &&
                   launch->named == stream && fcu_has_same_arguments(launch, marks, signature->count, args) &&
                   (stream ? fcu_is_still_ready(launch->stream) : fcu_ready_stream(call, 0) == launch->stream)))
        return launch;
    launch->signature = signature;
    launch->named = stream;
    return fcu_learn_launch(call, launch, function, marks, args) ? launch : NULL;
}

/* False, with nothing done, if it is any other launch; the status then says nothing. The stream and the function must
   have been used. */
static FCU_ALWAYS_INLINE bool fcu_launch_directly(fcu_call *call, fcu_object *function, const fcu_shape *shape,
                                                  uint64_t stream, const void *args, const uint64_t *marks,
                                                  uint64_t count)
{
    const fcu_signature *signature = (const fcu_signature *)function->attachment;
    if (FCU_UNLIKELY(!call->context || !signature || signature->count != count || !marks || !args || !shape->grid[0] ||
                     !shape->grid[1] || !shape->grid[2]))
        return false;
    fcu_lock(&fcu_order_lock);
    fcu_known_launch *launch = fcu_know_launch(call, function, signature, stream, marks, args);
    if (FCU_UNLIKELY(!launch)) {
        fcu_unlock(&fcu_order_lock);
        return false;
    }
    alignas(16) char packed[FCU_DIRECT_BYTES];
    memcpy(packed, args, launch->bytes);
    const fcu_pointer_argument *pointers_end = launch->pointers_end;
    for (const fcu_pointer_argument *pointer = launch->pointers; pointer < pointers_end; pointer++)
        memcpy(packed + pointer->offset, &pointer->address, sizeof pointer->address);
    fcu_stream *record = launch->stream;
    if (fcu_has_company(record))
        fcu_mark_before_launch(launch);
    uint64_t number = ++record->issued;
    for (fcu_access *const *use = launch->uses; use < launch->uses_end; use++)
        (*use)->number = number;
    atomic_store_explicit(&record->is_queueing, true, memory_order_relaxed);
    fcu_unlock(&fcu_order_lock);
    (void)((!shape->shared_bytes || fcu_allow_shared_memory(call, function, shape->shared_bytes)) &&
           fcu_launch_plain(call, function, shape, record->native, packed, signature->sizes, count));
    atomic_store_explicit(&record->is_queueing, false, memory_order_release);
    return true;
}

#endif
