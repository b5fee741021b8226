#include "comm/registration.h"

#include "comm/calls.gen.h"
#include "comm/operation.h"
#include "driver/pointer.h"
#include "os/memory.h"

/* The communicator's turn guards the list. */
typedef struct fcu_registration {
    uint64_t handle;
    void *native;
    fcu_block *block; /* NULL for a bare address */
    struct fcu_registration *next;
} fcu_registration;

static void free_registration(fcu_registration *registration)
{
    fcu_lock(&fcu_order_lock);
    if (registration->block)
        fcu_block_release(registration->block);
    fcu_unlock(&fcu_order_lock);
    fcu_free(registration);
}

static void deregister_in_nccl(const fcu_comm *comm, fcu_registration *registration)
{
    fcu_errand errand = fcu_errand_begin(comm->streams);
    if (registration->native)
        (void)fcu_nccl.CommDeregister(comm->native, registration->native);
    fcu_errand_end(errand);
    free_registration(registration);
}

void fcu_comm_end_dropped_registrations(fcu_comm *comm)
{
    /* While this has the turn, a call with no time to wait would fail. */
    if (!comm->has_dropped_registrations || !fcu_comm_try_turn(comm))
        return;
    fcu_lock(&fcu_order_lock);
    bool is_idle = !comm->has_failed && fcu_comm_is_idle(comm);
    fcu_unlock(&fcu_order_lock);
    if (is_idle)
        comm->has_dropped_registrations = false;
    fcu_registration *kept = NULL;
    for (fcu_registration *each = comm->registrations, *next = NULL; each; each = next) {
        next = each->next;
        if (is_idle && !fcu_is_live(each->handle)) {
            deregister_in_nccl(comm, each);
        } else {
            each->next = kept;
            kept = each;
        }
    }
    comm->registrations = kept;
    fcu_comm_end_turn(comm);
}

void fcu_comm_forget_registrations(fcu_comm *comm)
{
    for (fcu_registration *each = atomic_exchange(&comm->registrations, NULL), *next = NULL; each; each = next) {
        next = each->next;
        free_registration(each);
    }
}

/* Turns a buffer into its address, which then stays. */
static bool keep_registered_buffer(fcu_call *call, const fcu_comm *comm, fcu_registration *registration,
                                   uint64_t *memory, uint64_t *bytes)
{
    fcu_buffer buffer;
    fcu_lock(&fcu_order_lock);
    if (fcu_comm_find_buffer(call, comm, *memory, "memory", &buffer) &&
        fcu_buffer_narrow(call, &buffer, 0, *bytes == UINT64_MAX ? buffer.bytes : *bytes) &&
        fcu_block_expose(call, buffer.block)) {
        registration->block = fcu_block_keep(buffer.block);
        *memory = fcu_buffer_address(&buffer);
        *bytes = buffer.bytes;
    }
    fcu_unlock(&fcu_order_lock);
    return !call->status;
}

/* NCCL 2.32 fails on a pool's memory, and no result depends on a registration. */
static bool register_in_nccl(fcu_call *call, const fcu_comm *comm, uint64_t address, uint64_t bytes, void **native)
{
    return !bytes || fcu_is_pool_memory(address) ||
           fcu_nccl_check(call, fcu_nccl.CommRegister(comm->native, FCU_AS_NATIVE(address), bytes, native));
}

static bool register_in_turn(fcu_call *call, fcu_object *object, uint64_t memory, uint64_t bytes, uint64_t *handle)
{
    fcu_comm *comm = object->native;
    fcu_registration *registration = fcu_calloc(1, sizeof *registration);
    if (!registration)
        return fcu_fail_out_of_memory(call);
    fcu_creation creation = {.kind = FCU_HANDLE_COMM_REGISTRATION, .native = registration, .owner = object};
    if ((fcu_names_buffer(memory) && !keep_registered_buffer(call, comm, registration, &memory, &bytes)) ||
        !register_in_nccl(call, comm, memory, bytes, &registration->native) || !fcu_adopt(call, creation, handle)) {
        deregister_in_nccl(comm, registration);
        return false;
    }
    registration->handle = *handle;
    registration->next = comm->registrations;
    comm->registrations = registration;
    return true;
}

bool fcu_do_CommRegister(fcu_call *call, uint64_t *registration, uint64_t comm, uint64_t memory, uint64_t bytes,
                         uint64_t timeout_ns)
{
    fcu_object *object = NULL;
    if (!fcu_use(call, comm, FCU_HANDLE_COMM, "comm", &object) || !fcu_enter(call) || !fcu_relax_capture(call))
        return false;
    if (!fcu_names_buffer(memory) && (!memory || fcu_names_buffer(bytes)))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "memory must be a buffer, or an address with its size in bytes.");
    (void)fcu_comm_notice_reset(object->native);
    if (!fcu_comm_take_turn(call, object->native, &(fcu_deadline){timeout_ns, 0}))
        return false;
    bool registered = register_in_turn(call, object, memory, bytes, registration);
    fcu_comm_end_turn(object->native);
    return registered;
}

bool fcu_do_CommDeregister(fcu_call *call, uint64_t registration)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, registration, FCU_HANDLE_COMM_REGISTRATION, "registration", &object) ||
        !fcu_destroy(call, object))
        return false;
    fcu_comm *comm = object->owner->native;
    comm->has_dropped_registrations = true;
    if (!fcu_in_callback() && !fcu_comm_notice_reset(comm))
        fcu_comm_end_dropped_registrations(comm);
    return true;
}
