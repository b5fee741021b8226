#include "handles/listing.h"

typedef struct {
    const fcu_object *root;
    bool (*is_wanted)(const fcu_object *object);
    uint64_t *handles;
    size_t count, capacity;
} wanted_objects;

/* Counts them, and lists as many as fit. */
static bool list_if_wanted(const fcu_object *object, void *data)
{
    wanted_objects *list = data;
    bool is_wanted = object != list->root && object->live && list->is_wanted(object);
    if (is_wanted && list->count < list->capacity)
        list->handles[list->count] = object->handle;
    list->count += is_wanted;
    return true;
}

const uint64_t *fcu_list_within(fcu_call *call, fcu_survey survey, const fcu_object *root,
                                bool (*is_wanted)(const fcu_object *object))
{
    wanted_objects list = {.root = root, .is_wanted = is_wanted};
    survey(root, list_if_wanted, &list);
    list = (wanted_objects){root, is_wanted, fcu_scratch(call, list.count + 1, sizeof(uint64_t)), 0, list.count};
    if (list.handles && list.capacity)
        survey(root, list_if_wanted, &list);
    return list.handles;
}
