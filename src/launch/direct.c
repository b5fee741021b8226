#include "launch/direct.h"

#include "code/module_block.h"

enum { LONGEST_HISTORY = 8 };

fcu_known_launch fcu_known_launches[FCU_REMEMBERED_LAUNCHES];

/* An entry that an earlier argument has found must stay what it is. */
static FCU_NOINLINE fcu_access *enter_once(const fcu_known_launch *launch, fcu_history *history, fcu_span span,
                                           fcu_stream *stream)
{
    for (fcu_access *const *use = launch->uses; use < launch->uses_end; use++)
        if ((uintptr_t)*use - (uintptr_t)fcu_accesses(history) < history->count * sizeof **use)
            return NULL;
    fcu_era++;
    return fcu_history_enter(history, span, stream);
}

static FCU_ALWAYS_INLINE bool learn_use(fcu_known_launch *launch, fcu_block *block, fcu_span span, fcu_stream *stream)
{
    fcu_access *use = NULL;
    if (block->has_writer || block->readers || block->born_in || block->history.count > LONGEST_HISTORY ||
        !fcu_history_find_repeat(&block->history, span, stream, &use))
        return false;
    use = use ? use : enter_once(launch, &block->history, span, stream);
    *launch->uses_end++ = use;
    return use != NULL;
}

static FCU_ALWAYS_INLINE bool learn_buffer(fcu_known_launch *launch, const fcu_parameter *parameter, bool is_const,
                                           fcu_pointer_argument *pointer, fcu_stream *stream)
{
    const fcu_view *view = fcu_light_find(pointer->given, FCU_HANDLE_BUFFER);
    const fcu_buffer *buffer = view ? &view->buffer : NULL;
    if (!buffer || buffer->block != buffer->ledger || buffer->block->guard != stream->context->handle ||
        buffer->flags & FCU_BUFFER_UNORDERED)
        return false;
    uint64_t address = pointer->address = fcu_buffer_address(buffer);
    bool is_read_only = buffer->flags & FCU_BUFFER_READ_ONLY;
    bool suits = launch->signature->origin < FCU_SIGNATURE_DECLARED
                     ? is_const || !is_read_only
                     : fcu_array_surely_suits(parameter, buffer->type, address, is_const || is_read_only);
    fcu_use_kind kind = is_const || parameter->flags & FCU_PARAMETER_CONST ? FCU_READS : FCU_WRITES;
    return suits && learn_use(launch, buffer->block, (fcu_span){address, address + buffer->bytes, kind}, stream);
}

static FCU_ALWAYS_INLINE bool learn_pointer(fcu_known_launch *launch, const fcu_parameter *parameter, uint64_t mark,
                                            const char *args, fcu_stream *stream)
{
    fcu_pointer_argument *pointer = launch->pointers_end++;
    pointer->offset = launch->bytes;
    memcpy(&pointer->given, args + launch->bytes, sizeof pointer->given);
    if (mark == FCU_ARG_BUFFER || mark == FCU_ARG_CONST_BUFFER)
        return learn_buffer(launch, parameter, mark == FCU_ARG_CONST_BUFFER, pointer, stream);
    uint64_t kind = mark - (uint32_t)mark;
    pointer->address = pointer->given;
    return (kind == FCU_ARG_ARRAY || kind == FCU_ARG_CONST_ARRAY) &&
           fcu_array_surely_suits(parameter, (uint32_t)mark, pointer->given, kind == FCU_ARG_CONST_ARRAY);
}

bool fcu_learn_launch(fcu_call *call, fcu_known_launch *launch, const fcu_object *function, const uint64_t *marks,
                      const char *args)
{
    fcu_stream *stream = launch->stream = fcu_ready_stream(call, launch->named);
    const fcu_signature *signature = launch->signature;
    const fcu_object *module = function->owner;
    const fcu_module_link *link =
        module && module->kind == FCU_HANDLE_MODULE ? (const fcu_module_link *)module->companion : NULL;
    launch->function = 0;
    /* The padded size is at least the packed one, and 0 if it is unknown. */
    if (!stream || !link || !link->block || !signature->known || signature->count > FCU_DIRECT_ARGUMENTS ||
        signature->buffer_bytes - 1 >= FCU_DIRECT_BYTES)
        return false;
    launch->bytes = 0;
    launch->pointers_end = launch->pointers;
    launch->uses_end = launch->uses;
    for (uint64_t i = 0; i < signature->count; launch->bytes += signature->sizes[i++]) {
        uint64_t mark = launch->marks[i] = marks[i];
        if (mark != signature->sizes[i] && (mark < FCU_ARG_BUFFER || signature->sizes[i] != sizeof(uint64_t) ||
                                            !learn_pointer(launch, &signature->parameters[i], mark, args, stream)))
            return false;
    }
    if (!learn_use(launch, link->block, (fcu_span){0, UINT64_MAX, FCU_UNORDERED}, stream))
        return false;
    launch->digest = 0;
    for (fcu_access *const *use = launch->uses; use < launch->uses_end; use++)
        (*use)->is_unseen = false;
    launch->era = fcu_era;
    launch->function = function->handle;
    return true;
}

void fcu_mark_before_launch(fcu_known_launch *launch)
{
    if (!launch->digest)
        launch->digest = fcu_digest_uses(launch->uses, launch->uses_end);
    fcu_mark_if_distinct(launch->stream, launch->digest);
}
