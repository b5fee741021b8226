#include "handles/survey.h"

#include "handles/private/table.h"

bool fcu_visit_tree(const fcu_object *root, fcu_visitor visit, void *data)
{
    fcu_lock(&fcu_table_lock);
    const fcu_object *each = fcu_tree_first((fcu_object *)root);
    while (each && visit(each, data))
        each = fcu_tree_next(each, root);
    fcu_unlock(&fcu_table_lock);
    return !each;
}

bool fcu_visit_parts(const fcu_object *owner, fcu_visitor visit, void *data)
{
    fcu_lock(&fcu_table_lock);
    const fcu_object *each = owner->first_child;
    while (each && visit(each, data))
        each = each->next_sibling;
    fcu_unlock(&fcu_table_lock);
    return !each;
}

void fcu_visit_native(int32_t kind, void *native, fcu_visitor visit, void *data)
{
    fcu_lock(&fcu_table_lock);
    const fcu_object *object = native ? fcu_table_find(kind, native, NULL) : NULL;
    if (object)
        (void)visit(object, data);
    fcu_unlock(&fcu_table_lock);
}

static bool is_programs_to_end(const fcu_object *object)
{
    return object->kind != FCU_HANDLE_INTERNAL && !fcu_kinds[object->kind].part &&
           (object->origin != FCU_BORROWED || object->retains);
}

void fcu_visit_unended(fcu_visitor visit, void *data)
{
    fcu_lock(&fcu_table_lock);
    const fcu_object *each = fcu_table_next_live(NULL);
    while (each && (!is_programs_to_end(each) || visit(each, data)))
        each = fcu_table_next_live(each);
    fcu_unlock(&fcu_table_lock);
}

bool fcu_owns(const fcu_object *root, const fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    bool owns = fcu_is_within(object, root);
    fcu_unlock(&fcu_table_lock);
    return owns;
}

fcu_object *fcu_owner_of(const fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    fcu_object *owner = object->owner;
    fcu_unlock(&fcu_table_lock);
    return owner;
}

bool fcu_is_abandoned(const fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    while (object->owner && !object->owner->live)
        object = object->owner;
    bool is_abandoned = !object->live && !object->destroy;
    fcu_unlock(&fcu_table_lock);
    return is_abandoned;
}

uint64_t fcu_newest_part(const fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    uint64_t handle = object->first_child ? object->first_child->handle : 0;
    fcu_unlock(&fcu_table_lock);
    return handle;
}

void fcu_make_newest_part(int32_t kind, void *native)
{
    fcu_lock(&fcu_table_lock);
    fcu_object *object = fcu_table_find(kind, native, NULL);
    if (object && object->live)
        fcu_table_make_newest(object);
    fcu_unlock(&fcu_table_lock);
}

fcu_attachment *fcu_swap_attachment(fcu_object *object, fcu_attachment *attachment)
{
    fcu_lock(&fcu_table_lock);
    fcu_attachment *earlier = atomic_exchange(&object->attachment, attachment);
    fcu_unlock(&fcu_table_lock);
    return earlier;
}
