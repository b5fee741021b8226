/* Loans of one allocation may overlap each other, or a buffer of flatcu's own whose address has left it. So their work
   is ordered in one block for the whole allocation, and each loan is a block that only knows when it may end. */
#include "buffer/loan.h"

#include "buffer/calls.gen.h"
#include "buffer/import.h"
#include "heap/janitor.h"

typedef struct {
    fcu_block block;
    fcu_block *allocation;
    fcu_loan_terms terms;
} loan;

static void carry_out_ending(const fcu_loan_terms *terms)
{
    if (terms->ending == FCU_UNREGISTER)
        (void)FCU_TRY(MemHostUnregister, FCU_AS_NATIVE(terms->to_end));
    else if (terms->ending == FCU_CLOSE_IPC)
        (void)FCU_TRY(IpcCloseMemHandle, terms->to_end);
    else if (terms->ending == FCU_CLOSE_IMPORT)
        fcu_import_close(terms->to_end, false);
}

static void end_loan(fcu_block *block, bool abandoned)
{
    const loan *ended = (loan *)block;
    if (ended->terms.ending == FCU_CLOSE_IMPORT && abandoned)
        fcu_import_close(ended->terms.to_end, true);
    if (ended->terms.ending != FCU_LEAVE_MEMORY && !abandoned) {
        fcu_errand errand = fcu_errand_begin(block->heap->context);
        carry_out_ending(&ended->terms);
        fcu_errand_end(errand);
    }
    if (ended->terms.notice)
        fcu_notice_deliver(ended->terms.notice, CUDA_SUCCESS);
    fcu_lock(&fcu_order_lock);
    fcu_block_release(ended->allocation);
    fcu_unlock(&fcu_order_lock);
}

/* Memory that the driver does not know all counts as one allocation, at 0. */
static void describe(fcu_buffer *buffer, uint64_t *address, CUdeviceptr *start)
{
    unsigned int memory_type = 0;
    CUdeviceptr on_device = 0;
    void *on_host = NULL;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *values[] = {&memory_type, start, &on_device, (void *)&on_host};
    (void)FCU_TRY(PointerGetAttributes, FCU_COUNT_OF(attributes), attributes, values, *address);
    if (memory_type == CU_MEMORYTYPE_HOST && on_device && on_host) {
        buffer->flags |= FCU_BUFFER_PINNED;
        buffer->to_host = (uintptr_t)on_host - on_device;
        *address = on_device;
    }
}

/* With a reference for the caller. NULL after recording the failure. */
static fcu_block *allocation_at(fcu_call *call, fcu_heap *heap, uint64_t start, bool is_wild)
{
    fcu_block *block = fcu_index_find(heap, start);
    if (block && block->references)
        return fcu_block_keep(block);
    block = fcu_block_make_foreign(call, heap, sizeof *block);
    if (!block)
        return NULL;
    block->address = start;
    block->is_wild = is_wild;
    if (fcu_index_add(call, block))
        return block;
    fcu_block_release(block);
    return NULL;
}

static bool issue_loan(fcu_call *call, const fcu_loan_terms *terms, uint64_t *buffer)
{
    fcu_buffer lent = {.bytes = terms->bytes, .type = terms->type, .flags = terms->flags};
    uint64_t address = terms->address;
    CUdeviceptr start = 0;
    if (address)
        describe(&lent, &address, &start);
    fcu_heap *heap = fcu_heap_of(call, call->context);
    /* No unseen work can be using memory that the device could not reach until now. */
    lent.ledger = heap ? allocation_at(call, heap, start, terms->ending != FCU_UNREGISTER) : NULL;
    if (!lent.ledger)
        return false;
    lent.block = fcu_block_make_foreign(call, heap, sizeof(loan));
    if (lent.block)
        lent.block->address = address;
    bool issued = lent.block && fcu_buffer_issue(call, &lent, buffer);
    if (issued) {
        ((loan *)lent.block)->allocation = fcu_block_keep(lent.ledger);
        ((loan *)lent.block)->terms = *terms;
        lent.block->end = end_loan;
        lent.block->stalls = terms->ending != FCU_LEAVE_MEMORY;
        /* The driver's other endings wait for bare work themselves. */
        lent.block->is_exposed = terms->ending == FCU_CLOSE_IMPORT;
    }
    if (lent.block)
        fcu_block_release(lent.block);
    fcu_block_release(lent.ledger);
    return issued;
}

bool fcu_lend(fcu_call *call, const fcu_loan_terms *terms, uint64_t *buffer)
{
    fcu_lock(&fcu_order_lock);
    bool lent = issue_loan(call, terms, buffer);
    fcu_unlock(&fcu_order_lock);
    if (!lent)
        carry_out_ending(terms);
    return lent;
}

static bool check_range(fcu_call *call, uint64_t address, uint64_t bytes)
{
    return !bytes || (address && bytes <= UINT64_MAX - address) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "there cannot be %" PRIu64 " bytes at address 0x%" PRIx64 ".", bytes,
                    address);
}

static bool is_registration_near(const fcu_block *block, const void *terms)
{
    enum { LARGEST_PAGE = 1 << 16 };
    const fcu_loan_terms *wanted = terms;
    const fcu_loan_terms *dropped = block->end == end_loan ? &((const loan *)block)->terms : NULL;
    return dropped && dropped->ending == FCU_UNREGISTER &&
           dropped->address / LARGEST_PAGE <= (wanted->address + wanted->bytes - 1) / LARGEST_PAGE &&
           wanted->address / LARGEST_PAGE <= (dropped->address + dropped->bytes - 1) / LARGEST_PAGE;
}

/* To the program, a buffer that it has dropped no longer pins its memory. */
static bool await_unregistered(fcu_call *call, const fcu_loan_terms *terms)
{
    fcu_lock(&fcu_order_lock);
    bool is_free = fcu_await_dropped(call, is_registration_near, terms);
    fcu_unlock(&fcu_order_lock);
    return is_free;
}

static bool lend_registered(fcu_call *call, fcu_loan_terms *terms, bool registers, uint64_t *buffer)
{
    if (registers) {
        if (!await_unregistered(call, terms) ||
            !FCU_DRIVER(call, MemHostRegister, FCU_AS_NATIVE(terms->address), terms->bytes,
                        CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP))
            return false;
        terms->ending = FCU_UNREGISTER;
        terms->to_end = terms->address;
    }
    return fcu_lend(call, terms, buffer);
}

bool fcu_do_BufferWrap(fcu_call *call, uint64_t ctx, uint64_t *buffer, uint64_t address, uint64_t bytes, uint32_t type,
                       uint32_t flags, uint64_t notifier, uint64_t token)
{
    fcu_object *told = NULL;
    if (!fcu_use_context(call, ctx) || !fcu_buffer_check_type(call, type, bytes) ||
        !check_range(call, address, bytes) ||
        !fcu_buffer_check_flags(call, flags, FCU_BUFFER_READ_ONLY | FCU_BUFFER_UNORDERED | FCU_BUFFER_REGISTER) ||
        (notifier && !fcu_pin(call, notifier, FCU_HANDLE_NOTIFIER, "notifier", &told)) || !fcu_enter(call) ||
        !fcu_relax_capture(call))
        return false;
    bool is_host = flags & FCU_BUFFER_REGISTER;
    fcu_loan_terms terms = {address, bytes, type, .flags = is_host ? flags | FCU_BUFFER_PINNED : flags};
    terms.notice = told ? fcu_notice_new(call, told, token) : NULL;
    if (!call->status && lend_registered(call, &terms, is_host && bytes, buffer))
        return true;
    if (terms.notice)
        fcu_notice_withdraw(terms.notice);
    return false;
}
