#include "memory/reservations.h"

#include "driver/pointer.h"
#include "memory/calls.gen.h"
#include "os/memory.h"

typedef struct {
    CUdeviceptr start, end;
} reservation;

enum { FIRST_CAPACITY = 16 };

static fcu_mutex lock = FCU_MUTEX_INIT;
static reservation *reservations; /* in order, and apart */
static size_t count, capacity;

/* This and the next four need the lock. */
static size_t first_ending_after(CUdeviceptr address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (reservations[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives the place that the range then has. */
static size_t forget_overlapping(reservation range)
{
    size_t first = first_ending_after(range.start);
    size_t end = first;
    while (end < count && reservations[end].start < range.end)
        end++;
    if (end > first)
        memmove(reservations + first, reservations + end, (count - end) * sizeof *reservations);
    count -= end - first;
    return first;
}

static bool make_room(fcu_call *call)
{
    if (count < capacity)
        return true;
    size_t larger = capacity ? 2 * capacity : FIRST_CAPACITY;
    reservation *grown = fcu_realloc(reservations, larger * sizeof *grown);
    if (!grown)
        return fcu_fail_out_of_memory(call);
    reservations = grown;
    capacity = larger;
    return true;
}

/* Any that it overlaps was given back without flatcu. */
static void remember(reservation made)
{
    size_t place = forget_overlapping(made);
    memmove(reservations + place + 1, reservations + place, (count++ - place) * sizeof *reservations);
    reservations[place] = made;
}

/* Where the reservations of flatcu's own that follow each other from the address on end; that address if none do. */
static CUdeviceptr end_of_own(CUdeviceptr address, CUdeviceptr enough)
{
    for (size_t i = first_ending_after(address); i < count && reservations[i].start <= address && address < enough; i++)
        address = reservations[i].end;
    return address;
}

/* The same for those of others. */
static CUdeviceptr end_of_known(CUdeviceptr address, CUdeviceptr enough)
{
    while (address < enough) {
        CUdeviceptr start = 0;
        size_t bytes = 0;
        (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, &start, address);
        (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, &bytes, address);
        if (start + bytes <= address)
            break;
        address = start + bytes;
    }
    return address;
}

bool fcu_need_reserved(fcu_call *call, CUdeviceptr address, size_t bytes)
{
    CUdeviceptr wanted_end = bytes > UINT64_MAX - address ? UINT64_MAX : address + bytes;
    fcu_lock(&lock);
    CUdeviceptr end = end_of_own(address, wanted_end);
    fcu_unlock(&lock);
    end = end > address ? end : end_of_known(address, wanted_end);
    return bytes <= end - address ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "bytes is %zu, and only %llu are reserved from address 0x%llx on. What lies beyond may be another "
                    "library's memory.",
                    bytes, end - address, address);
}

bool fcu_do_MemAddressReserve(fcu_call *call, CUdeviceptr *address, size_t bytes, size_t alignment,
                              CUdeviceptr wanted_address, unsigned long long flags)
{
    fcu_lock(&lock);
    bool reserved =
        make_room(call) && FCU_DRIVER(call, MemAddressReserve, address, bytes, alignment, wanted_address, flags);
    if (reserved)
        remember((reservation){*address, *address + bytes});
    fcu_unlock(&lock);
    return reserved;
}

bool fcu_do_MemAddressFree(fcu_call *call, CUdeviceptr address, size_t bytes)
{
    fcu_lock(&lock);
    bool freed = FCU_DRIVER(call, MemAddressFree, address, bytes);
    if (freed)
        (void)forget_overlapping((reservation){address, address + bytes});
    fcu_unlock(&lock);
    if (call->status == FCU_ERROR_INVALID_VALUE)
        fcu_explain(call, "Pass the address and size of a whole reservation, after fcuMemUnmap of all that is in it.");
    return freed;
}
