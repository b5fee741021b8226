#include "memory/graph_memory.h"

#include "driver/pointer.h"
#include "os/memory.h"

typedef struct unlaunched {
    CUdeviceptr address;
    struct unlaunched *next;
} unlaunched;

enum { BUCKETS = 251, ALIGNMENT = 256 };

static fcu_mutex lock = FCU_MUTEX_INIT;
static unlaunched *buckets[BUCKETS];
static _Atomic size_t count;

/* Needs the lock. */
static unlaunched **link_to(CUdeviceptr address)
{
    unlaunched **link = &buckets[address / ALIGNMENT % BUCKETS];
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

bool fcu_await_first_launch(fcu_call *call, CUdeviceptr address)
{
    fcu_lock(&lock);
    unlaunched **link = link_to(address);
    if (!*link && (*link = fcu_malloc(sizeof **link))) {
        **link = (unlaunched){address, NULL};
        count++;
    }
    bool noted = *link;
    fcu_unlock(&lock);
    return noted || fcu_fail_out_of_memory(call);
}

void fcu_note_allocated(CUdeviceptr address)
{
    if (FCU_LIKELY(!count))
        return;
    fcu_lock(&lock);
    unlaunched **link = link_to(address);
    unlaunched *entry = *link;
    if (entry) {
        *link = entry->next;
        count--;
    }
    fcu_unlock(&lock);
    fcu_free(entry);
}

bool fcu_need_allocated(fcu_call *call, CUdeviceptr address)
{
    if (FCU_LIKELY(!count))
        return true;
    fcu_lock(&lock);
    bool is_unlaunched = *link_to(address);
    fcu_unlock(&lock);
    /* Another library may have launched the graph, or the address may have gone to another allocation. */
    return !is_unlaunched || fcu_starts_an_allocation(address) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "address 0x%llx is that of a graph's allocation, and has no memory to free until that graph has "
                    "been launched.",
                    address);
}
