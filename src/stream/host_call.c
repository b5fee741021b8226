#include "stream/host_call.h"

#include "handles/callback.h"
#include "os/memory.h"

/* A token is an entry's generation, which is never 0, above its index. */
typedef struct {
    fcu_host_call user;
    void *replaced;      /* the token before it, which a queued launch may still have */
    CUuserObject holder; /* which ends it, if it is a graph's */
    uint32_t generation;
    uint32_t next_free;
} token_entry;

enum { INDEX_BITS = 32, FIRST_ENTRIES = 16 };

static fcu_mutex lock = FCU_MUTEX_INIT;
static token_entry *entries;
static uint32_t capacity, first_free; /* which is the capacity if none is free */

void fcu_host_call_run(const fcu_host_call *user)
{
    uint64_t outer_context = fcu_callback_enter(user->context);
    user->function(user->user_data);
    fcu_callback_leave(outer_context);
}

static bool add_entries(void)
{
    uint32_t larger = capacity ? 2 * capacity : FIRST_ENTRIES;
    token_entry *grown = larger > capacity ? fcu_realloc(entries, larger * sizeof *grown) : NULL;
    if (!grown)
        return false;
    for (entries = grown; capacity < larger; capacity++)
        entries[capacity] = (token_entry){.generation = 1, .next_free = capacity + 1};
    return true;
}

void *fcu_host_token_new(fcu_call *call, fcu_host_call user)
{
    uint64_t token = 0;
    fcu_lock(&lock);
    if (first_free < capacity || add_entries()) {
        token_entry *entry = &entries[first_free];
        token = (uint64_t)entry->generation << INDEX_BITS | first_free;
        first_free = entry->next_free;
        entry->user = user;
    }
    fcu_unlock(&lock);
    if (!token)
        fcu_fail_out_of_memory(call);
    return FCU_AS_NATIVE(token);
}

/* Needs the lock. NULL once the token has ended. */
static token_entry *entry_of(const void *token)
{
    token_entry *entry = token ? &entries[(uint32_t)(uintptr_t)token] : NULL;
    return entry && entry->generation == (uintptr_t)token >> INDEX_BITS ? entry : NULL;
}

/* Needs the lock. */
static void end_from(const void *token)
{
    for (token_entry *entry = entry_of(token); entry; entry = entry_of(token)) {
        token = entry->replaced;
        *entry = (token_entry){.generation = entry->generation % UINT32_MAX + 1, .next_free = first_free};
        first_free = (uint32_t)(entry - entries);
    }
}

void CUDA_CB fcu_host_token_end(void *token)
{
    fcu_lock(&lock);
    end_from(token);
    fcu_unlock(&lock);
}

void fcu_host_token_replace(void **latest, void *token)
{
    fcu_lock(&lock);
    entry_of(token)->replaced = *latest;
    *latest = token;
    fcu_unlock(&lock);
}

fcu_host_call fcu_host_token_find(const void *token)
{
    fcu_lock(&lock);
    const token_entry *entry = entry_of(token);
    fcu_host_call user = entry ? entry->user : (fcu_host_call){0};
    fcu_unlock(&lock);
    return user;
}

void CUDA_CB fcu_host_token_run(void *token)
{
    fcu_host_call user = {0};
    fcu_lock(&lock);
    token_entry *entry = entry_of(token);
    if (entry) {
        user = entry->user;
        end_from(entry->replaced);
        entry->replaced = NULL;
    }
    fcu_unlock(&lock);
    if (user.function)
        fcu_host_call_run(&user);
}

void *fcu_host_token_in_graph(fcu_call *call, CUgraph graph, fcu_host_call user)
{
    CUuserObject holder = NULL;
    void *token = fcu_host_token_new(call, user);
    if (!token)
        return NULL;
    if (!FCU_DRIVER(call, UserObjectCreate, &holder, token, fcu_host_token_end, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)) {
        fcu_host_token_end(token);
        return NULL;
    }
    if (!FCU_DRIVER(call, GraphRetainUserObject, graph, holder, 1, CU_GRAPH_USER_OBJECT_MOVE)) {
        (void)FCU_TRY(UserObjectRelease, holder, 1);
        return NULL;
    }
    fcu_lock(&lock);
    token_entry *entry = entry_of(token);
    if (entry)
        entry->holder = holder;
    fcu_unlock(&lock);
    return token;
}

void fcu_host_token_leave(void *token, CUgraph graph)
{
    fcu_lock(&lock);
    const token_entry *entry = entry_of(token);
    CUuserObject holder = entry ? entry->holder : NULL;
    fcu_unlock(&lock);
    if (holder)
        (void)FCU_TRY(GraphReleaseUserObject, graph, holder, 1);
}
