#include "buffer/view.h"

#include "buffer/calls.gen.h"
#include "buffer/era.h"
#include "handles/reports/names.h"
#include "marshal/type.h"
#include "os/memory.h"

static fcu_light_list handles;

/* Of a view whose handle is stale. */
static void end_view(fcu_view *view)
{
    fcu_block *block = view->buffer.block;
    if (view->next)
        view->next->previous = view->previous;
    *(view->previous ? &view->previous->next : &block->views) = view->next;
    fcu_light_recycle(&handles, view->handle);
    if (block->spare_view)
        fcu_free(view);
    else
        block->spare_view = view;
    fcu_block_release(block);
}

void fcu_buffer_withdraw(uint64_t handle)
{
    fcu_view *view = fcu_light_revoke(handle, FCU_HANDLE_BUFFER);
    if (view)
        end_view(view);
}

static void revoke_views(fcu_block *block)
{
    for (const fcu_view *view = block->views, *next = NULL; view; view = next) {
        next = view->next;
        fcu_buffer_withdraw(view->handle);
    }
}

bool fcu_buffer_issue(fcu_call *call, const fcu_buffer *buffer, uint64_t *handle)
{
    fcu_block *block = buffer->block;
    fcu_view *view = block->spare_view ? block->spare_view : fcu_malloc(sizeof *view);
    if (!view)
        return fcu_fail_out_of_memory(call);
    block->spare_view = NULL;
    *view = (fcu_view){.buffer = *buffer, .next = block->views};
    if (!fcu_light_issue(call, &handles, FCU_HANDLE_BUFFER, view, &view->handle)) {
        fcu_free(view);
        return false;
    }
    if (view->next)
        view->next->previous = view;
    fcu_block_keep(block)->views = view;
    block->heap->revoke_views = revoke_views;
    *handle = view->handle;
    return true;
}

bool fcu_block_pin_slowly(fcu_call *call, const fcu_block *block)
{
    const fcu_object *guard = block->heap->closed ? NULL : fcu_try_pin(call, block->guard);
    if (guard && !call->context)
        call->context = guard->context;
    return guard != NULL;
}

bool fcu_buffer_narrow(fcu_call *call, fcu_buffer *buffer, uint64_t offset, uint64_t bytes)
{
    if (offset > buffer->bytes || bytes > buffer->bytes - offset)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "%" PRIu64 " bytes from offset %" PRIu64 " are not all within the buffer, which has %" PRIu64
                        ".",
                        bytes, offset, buffer->bytes);
    buffer->offset += offset;
    buffer->bytes = bytes;
    return true;
}

bool fcu_buffer_check_type(fcu_call *call, uint32_t type, uint64_t bytes)
{
    char name[FCU_TYPE_NAME_BYTES];
    if (!fcu_type_is_valid(type))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "type is 0x%" PRIx32 ", and must be an FCU_TYPE_ constant, perhaps with more lanes.", type);
    return bytes % fcu_type_bytes(type) == 0 ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "%" PRIu64 " bytes are not a whole number of %s, which has %" PRIu64 ".", bytes,
                    fcu_type_name(type, name), fcu_type_bytes(type));
}

bool fcu_buffer_check_flags(fcu_call *call, uint32_t flags, uint32_t allowed)
{
    return !(flags & ~allowed) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "flags has 0x%" PRIx32 ", and this call takes only the FCU_BUFFER_ flags in 0x%" PRIx32 ".",
                    flags & ~allowed, allowed);
}

bool fcu_buffer_need_writable(fcu_call *call, const fcu_buffer *buffer, const char *what)
{
    return !(buffer->flags & FCU_BUFFER_READ_ONLY) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s is read-only. Copy it to a buffer of your own first.", what);
}

bool fcu_block_expose(fcu_call *call, fcu_block *block)
{
    if (block->kind == FCU_FOREIGN)
        return true;
    if (!fcu_index_add(call, block))
        return false;
    block->is_exposed = true;
    block->born_in = NULL;
    block->when_alone = NULL;
    return true;
}

void fcu_add_buffer_name(fcu_text *text, const fcu_block *block, fcu_span span)
{
    uint64_t oldest = 0;
    for (const fcu_view *view = block->views; view; view = view->next) {
        uint64_t address = fcu_buffer_address(&view->buffer);
        if (!fcu_overlap(span, (fcu_span){address, address + view->buffer.bytes, FCU_READS}))
            continue;
        if (fcu_add_name(text, view->handle, "buffer \"", "\""))
            return;
        oldest = view->handle;
    }
    fcu_text_add(text, oldest ? "buffer 0x%" PRIx64 : "the memory at 0x%" PRIx64, oldest ? oldest : block->address);
}

bool fcu_do_BufferView(fcu_call *call, uint64_t *view, uint64_t buffer, uint64_t offset, uint64_t bytes, uint32_t type,
                       uint32_t flags)
{
    if (!fcu_buffer_check_type(call, type, bytes) ||
        !fcu_buffer_check_flags(call, flags, FCU_BUFFER_READ_ONLY | FCU_BUFFER_UNORDERED))
        return false;
    fcu_lock(&fcu_order_lock);
    const fcu_buffer *whole = fcu_buffer_find(call, buffer, "buffer");
    fcu_buffer part = whole ? *whole : (fcu_buffer){0};
    part.type = type;
    part.flags |= flags;
    bool made = whole && fcu_buffer_narrow(call, &part, offset, bytes) && fcu_buffer_issue(call, &part, view);
    fcu_unlock(&fcu_order_lock);
    return made;
}

bool fcu_do_BufferGetInfo(fcu_call *call, uint64_t *ctx, uint64_t *bytes, uint32_t *type, uint32_t *flags,
                          uint64_t buffer)
{
    fcu_lock(&fcu_order_lock);
    const fcu_buffer *found = fcu_buffer_find(call, buffer, "buffer");
    if (found && ctx)
        *ctx = call->context->handle;
    if (found && bytes)
        *bytes = found->bytes;
    if (found && type)
        *type = found->type;
    if (found && flags)
        *flags = found->flags;
    fcu_unlock(&fcu_order_lock);
    return found != NULL;
}

static void end_view_now(fcu_later *work, fcu_call *call)
{
    (void)call;
    bool is_borrowed = fcu_lock_briefly();
    fcu_era++;
    end_view((fcu_view *)work);
    fcu_unlock_after_brief(is_borrowed);
}

FCU_FLATTEN bool fcu_do_BufferDestroy(fcu_call *call, uint64_t buffer)
{
    static const fcu_later_kind ending = {NULL, end_view_now};
    fcu_view *view = fcu_light_revoke(buffer, FCU_HANDLE_BUFFER);
    if (!view)
        return fcu_light_refuse(call, buffer, FCU_HANDLE_BUFFER, "buffer");
    /* A context's end may be waiting for another thread's call, and its buffers are stale all the same. */
    bool was_live = fcu_is_live(view->buffer.block->heap->context->handle);
    if (fcu_in_callback())
        fcu_do_later(&view->later, &ending);
    else
        end_view_now(&view->later, call);
    return was_live || fcu_light_refuse(call, buffer, FCU_HANDLE_BUFFER, "buffer");
}
