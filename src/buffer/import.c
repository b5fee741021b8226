/* The driver gives the same pool and address for each import of them, and counts none, so this does. */
#include "buffer/import.h"

#include "os/door.h"
#include "os/memory.h"

typedef struct imported {
    fcu_pool_offer offer;
    CUmemoryPool pool;
    CUdeviceptr address;
    size_t openings;
    int connection; /* its maker keeps the memory until this closes */
    struct imported *next;
} imported;

static fcu_mutex lock = FCU_MUTEX_INIT;
static imported *imports;

static bool ask_maker(fcu_call *call, const fcu_pool_offer *offer, int *connection, int *descriptor)
{
    fcu_door_request request = {{offer->pool, offer->address, offer->secret}};
    switch (fcu_door_knock(offer->door, &request, connection, descriptor)) {
    case FCU_DOOR_ADMITTED:
        return true;
    case FCU_DOOR_REFUSED:
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "the buffer's maker has dropped it, or runs as another user. It must keep the buffer until "
                        "this process has opened it.");
    case FCU_DOOR_ABSENT:
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "the buffer's maker has ended, or is on another machine or in a container with a network of "
                        "its own. Between such containers, share a buffer that has FCU_BUFFER_SHAREABLE.");
    case FCU_DOOR_SILENT:
        return fcu_fail(call, FCU_ERROR_TIMEOUT,
                        "the buffer's maker does not answer. It may be stopped, or out of file descriptors.");
    default:
        return fcu_fail(call, FCU_ERROR_OPERATING_SYSTEM,
                        "the system gave no file descriptor. Drop other shared buffers, or raise the limit.");
    }
}

/* This and the next three need the lock. */
static CUmemoryPool pool_in_use(const fcu_pool_offer *offer)
{
    const imported *each = imports;
    while (each && (each->offer.door != offer->door || each->offer.pool != offer->pool))
        each = each->next;
    return each ? each->pool : NULL;
}

static imported **link_to_import(CUdeviceptr address)
{
    imported **link = &imports;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

static bool admit_device(fcu_call *call, CUmemoryPool pool)
{
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return FCU_DRIVER(call, CtxGetDevice_v2000, &access.location.id) &&
           (FCU_DRIVER(call, MemPoolSetAccess, pool, &access, 1) ||
            fcu_explain(call, "Device %d cannot reach the device that has the buffer.", access.location.id));
}

static bool import_block(fcu_call *call, imported *made, CUmemPoolPtrExportData *exported, int descriptor)
{
    made->pool = pool_in_use(&made->offer);
    bool is_first = !made->pool;
    if (is_first && !FCU_DRIVER(call, MemPoolImportFromShareableHandle, &made->pool, FCU_AS_NATIVE(descriptor),
                                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0))
        return fcu_explain(call, "The maker's pool did not open. This process must see the device that it is on.");
    if (admit_device(call, made->pool) && FCU_DRIVER(call, MemPoolImportPointer, &made->address, made->pool, exported))
        return true;
    if (is_first)
        (void)FCU_TRY(MemPoolDestroy, made->pool);
    return false;
}

bool fcu_import_open(fcu_call *call, const fcu_pool_offer *offer, CUmemPoolPtrExportData *exported,
                     CUdeviceptr *address)
{
    int descriptor = -1;
    imported *made = fcu_malloc(sizeof *made);
    if (!made)
        return fcu_fail_out_of_memory(call);
    *made = (imported){.offer = *offer};
    if (!ask_maker(call, offer, &made->connection, &descriptor)) {
        fcu_free(made);
        return false;
    }
    fcu_lock(&lock);
    imported **link = import_block(call, made, exported, descriptor) ? link_to_import(made->address) : NULL;
    bool is_new = link && !*link;
    if (is_new)
        *link = made;
    if (link) {
        (*link)->openings++;
        *address = made->address;
    }
    fcu_unlock(&lock);
    fcu_descriptor_close(descriptor);
    if (!is_new) {
        fcu_door_leave(made->connection);
        fcu_free(made);
    }
    return link != NULL;
}

void fcu_import_close(CUdeviceptr address, bool abandoned)
{
    fcu_lock(&lock);
    imported **link = link_to_import(address);
    imported *ended = *link;
    if (ended && !--ended->openings) {
        *link = ended->next;
        if (!abandoned && FCU_TRY(MemFree, address) == CUDA_SUCCESS && !pool_in_use(&ended->offer))
            (void)FCU_TRY(MemPoolDestroy, ended->pool);
        fcu_door_leave(ended->connection);
        fcu_free(ended);
    }
    fcu_unlock(&lock);
}
