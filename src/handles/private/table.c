#include "handles/private/table.h"

#include "flatcu.h"
#include "os/compiler.h"
#include "os/memory.h"
#include "os/process.h"

#define GENERATION_MASK ((UINT64_C(1) << FCU_GENERATION_BITS) - 1)

enum { CHUNK_SLOTS = 1 << FCU_CHUNK_BITS, FIRST_BUCKET_BITS = 8, OBJECTS_PER_BUCKET = 2 };

fcu_object *_Atomic fcu_table_chunks[FCU_MAX_HANDLES >> FCU_CHUNK_BITS];
fcu_mutex fcu_table_lock = FCU_MUTEX_INIT;

/* The first slots stay unused, so that no handle cut short can pass for a special stream. */
static uint32_t next_new_slot = FCU_LAST_SPECIAL_STREAM + 1;
static fcu_object *free_slots;
static uint64_t first_generation;

static fcu_object *first_buckets[1 << FIRST_BUCKET_BITS];
static fcu_object **buckets = first_buckets;
static unsigned bucket_bits = FIRST_BUCKET_BITS;
static size_t indexed_count;

static uint64_t make_handle(uint64_t generation, uint64_t index)
{
    return FCU_HANDLE_MARKER | (generation & GENERATION_MASK) << FCU_INDEX_BITS | (index & (FCU_MAX_HANDLES - 1));
}

/* How many handles the slot gave out before this one. */
static uint64_t age_of(uint64_t handle)
{
    return ((handle >> FCU_INDEX_BITS) - first_generation) & GENERATION_MASK;
}

bool fcu_table_renew(fcu_object *slot)
{
    if (age_of(slot->handle) == GENERATION_MASK)
        return false;
    slot->handle = make_handle((slot->handle >> FCU_INDEX_BITS) + 1, slot->handle);
    return true;
}

FCU_NOINLINE fcu_object *fcu_table_new_slot(void)
{
    if (next_new_slot == FCU_MAX_HANDLES)
        return NULL;
    if (!fcu_table_chunks[0])
        first_generation = fcu_random();
    if (!fcu_table_slot(next_new_slot))
        fcu_table_chunks[next_new_slot >> FCU_CHUNK_BITS] = fcu_calloc(CHUNK_SLOTS, sizeof(fcu_object));
    fcu_object *slot = fcu_table_slot(next_new_slot);
    if (slot)
        slot->handle = make_handle(first_generation, next_new_slot++);
    return slot;
}

static fcu_object *take_slot(void)
{
    while (free_slots) {
        fcu_object *slot = free_slots;
        free_slots = slot->next_in_bucket;
        if (fcu_table_renew(slot))
            return slot;
    }
    return fcu_table_new_slot();
}

static fcu_object **bucket_of(const void *native)
{
    return &buckets[((uintptr_t)native * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bucket_bits)];
}

/* Imports stay out: no query gives them, and a million imports of one stream would all share a bucket. */
static bool is_indexed(const fcu_object *object)
{
    return object->origin != FCU_IMPORTED;
}

static void add_to_bucket(fcu_object *object)
{
    fcu_object **bucket = bucket_of(object->native);
    object->next_in_bucket = *bucket;
    *bucket = object;
}

/* If memory is short the chains just get longer. */
static void grow_buckets(void)
{
    size_t old_count = (size_t)1 << bucket_bits;
    fcu_object **old = buckets;
    fcu_object **grown = fcu_calloc(2 * old_count, sizeof(fcu_object *));
    if (!grown)
        return;
    buckets = grown;
    bucket_bits++;
    for (size_t i = 0; i < old_count; i++) {
        for (fcu_object *object = old[i], *next = NULL; object; object = next) {
            next = object->next_in_bucket;
            add_to_bucket(object);
        }
    }
    if (old != first_buckets)
        fcu_free(old);
}

static void join_siblings(fcu_object *object)
{
    fcu_object *owner = object->owner;
    object->previous_sibling = NULL;
    object->next_sibling = owner ? owner->first_child : NULL;
    if (object->next_sibling)
        object->next_sibling->previous_sibling = object;
    if (owner)
        owner->first_child = object;
}

static void link_to_owner(fcu_object *object, fcu_object *owner)
{
    object->owner = owner;
    join_siblings(object);
}

static void leave_siblings(fcu_object *object)
{
    if (object->next_sibling)
        object->next_sibling->previous_sibling = object->previous_sibling;
    if (object->previous_sibling)
        object->previous_sibling->next_sibling = object->next_sibling;
    else if (object->owner)
        object->owner->first_child = object->next_sibling;
}

static void unlink_from_owner(fcu_object *object)
{
    leave_siblings(object);
    object->owner = NULL;
}

void fcu_table_make_newest(fcu_object *object)
{
    leave_siblings(object);
    join_siblings(object);
}

static fcu_object *context_for(fcu_object *object)
{
    if (object->kind == FCU_HANDLE_CONTEXT && object->origin != FCU_IMPORTED)
        return object;
    /* A graph has none, even while a stream's capture owns it. */
    return object->owner && object->kind != FCU_HANDLE_GRAPH ? object->owner->context : NULL;
}

fcu_object *fcu_table_insert(int32_t kind, void *native, fcu_object *owner, fcu_origin origin)
{
    fcu_object *object = take_slot();
    if (!object)
        return NULL;
    object->native = native;
    object->kind = (uint8_t)kind;
    object->origin = (uint8_t)origin;
    atomic_store_explicit(&object->is_hollow, false, memory_order_relaxed);
    object->retains = 0;
    object->destroy = origin == FCU_MADE ? fcu_kinds[kind].destroy : NULL;
    link_to_owner(object, owner);
    object->context = context_for(object);
    if (is_indexed(object)) {
        if (++indexed_count > (size_t)OBJECTS_PER_BUCKET << bucket_bits)
            grow_buckets();
        add_to_bucket(object);
    }
    if (!owner || owner->live)
        atomic_store_explicit(&object->live, object->handle, memory_order_release);
    return object;
}

void fcu_table_remove(fcu_object *object)
{
    if (object->name)
        fcu_free(atomic_exchange(&object->name, NULL));
    unlink_from_owner(object);
    if (is_indexed(object)) {
        fcu_object **link = bucket_of(object->native);
        while (*link != object)
            link = &(*link)->next_in_bucket;
        *link = object->next_in_bucket;
        indexed_count--;
    }
    object->next_in_bucket = free_slots;
    free_slots = object;
}

void fcu_table_move(fcu_object *root, fcu_object *owner)
{
    for (fcu_object *above = root->owner; above; above = above->owner)
        above->holds -= root->holds;
    unlink_from_owner(root);
    link_to_owner(root, owner);
    for (fcu_object *above = owner; above; above = above->owner)
        above->holds += root->holds;
}

void fcu_table_hold(fcu_object *object)
{
    for (; object; object = object->owner)
        object->holds++;
}

void fcu_table_unhold(fcu_object *object)
{
    for (; object; object = object->owner)
        object->holds--;
}

fcu_object *fcu_table_next_live(const fcu_object *object)
{
    uint32_t index = object ? ((uint32_t)object->handle & (FCU_MAX_HANDLES - 1)) + 1 : 0;
    while (index < next_new_slot && fcu_table_slot(index) && !fcu_table_slot(index)->live)
        index++;
    return index < next_new_slot ? fcu_table_slot(index) : NULL;
}

bool fcu_table_has_new_slots(void)
{
    return next_new_slot < FCU_MAX_HANDLES;
}

fcu_object *fcu_table_find(int32_t kind, void *native, const fcu_object *owner)
{
    bool special = kind == FCU_HANDLE_STREAM && (uintptr_t)native <= FCU_LAST_SPECIAL_STREAM;
    fcu_object *stale = NULL;
    for (fcu_object *object = *bucket_of(native); object; object = object->next_in_bucket) {
        if (object->native != native || object->kind != kind || object->is_hollow ||
            (special && object->owner != owner))
            continue;
        if (object->live)
            return object;
        stale = object;
    }
    return stale;
}

bool fcu_table_holds_stale(int32_t kind, const void *native)
{
    for (const fcu_object *object = *bucket_of(native); object; object = object->next_in_bucket)
        if (object->native == native && object->kind == kind && !object->live)
            return true;
    return false;
}

bool fcu_table_has_issued(uint64_t handle)
{
    const fcu_object *slot = fcu_table_slot(handle);
    return slot && slot->handle && handle >> (FCU_INDEX_BITS + FCU_GENERATION_BITS) == 1 &&
           age_of(handle) <= age_of(slot->handle);
}

fcu_object *fcu_tree_first(fcu_object *root)
{
    while (root->first_child)
        root = root->first_child;
    return root;
}

fcu_object *fcu_tree_next(const fcu_object *object, const fcu_object *root)
{
    if (object == root)
        return NULL;
    return object->next_sibling ? fcu_tree_first(object->next_sibling) : object->owner;
}
