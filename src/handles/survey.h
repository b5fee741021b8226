/* Looking at objects that the call has not pinned. Each visitor runs while no object can come or go, so it must be
   quick, and may use no handle. */
#ifndef FCU_HANDLES_SURVEY_H
#define FCU_HANDLES_SURVEY_H

#include "handles/object.h"

/* False ends the survey. */
typedef bool (*fcu_visitor)(const fcu_object *object, void *data);

/* Visits all that a pinned root owns, live or stale, and then the root. False if a visitor ended it. */
bool fcu_visit_tree(const fcu_object *root, fcu_visitor visit, void *data);

/* The same for what it owns directly, newest first. */
bool fcu_visit_parts(const fcu_object *owner, fcu_visitor visit, void *data);

/* For a visitor. */
static inline bool fcu_has_parts(const fcu_object *object)
{
    return object->first_child != NULL;
}

/* Visits the object that fcu_find means, if there is one. */
void fcu_visit_native(int32_t kind, void *native, fcu_visitor visit, void *data);

/* Visits each live object whose handle the program has yet to end. */
void fcu_visit_unended(fcu_visitor visit, void *data);

/* fcu_is_within and `owner`, for objects that another thread may be giving to a new owner. */
bool fcu_owns(const fcu_object *root, const fcu_object *object);
fcu_object *fcu_owner_of(const fcu_object *object);

/* Whether it is stale, and the driver is to be told nothing of its end. */
bool fcu_is_abandoned(const fcu_object *object);

/* The handle of the newest object that this one owns, or 0. */
uint64_t fcu_newest_part(const fcu_object *object);

/* Has the object that fcu_find means count as its owner's newest. */
void fcu_make_newest_part(int32_t kind, void *native);

/* Gives the earlier attachment, which no visitor is reading any more. */
fcu_attachment *fcu_swap_attachment(fcu_object *object, fcu_attachment *attachment);

#endif
