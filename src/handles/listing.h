/* Lists of what a pinned object owns, for work that may not be done inside a survey. */
#ifndef FCU_HANDLES_LISTING_H
#define FCU_HANDLES_LISTING_H

#include "handles/call.h"
#include "handles/survey.h"

/* fcu_visit_tree or fcu_visit_parts. */
typedef bool (*fcu_survey)(const fcu_object *root, fcu_visitor visit, void *data);

/* The handles of the live ones that are wanted, in scratch memory, up to a 0. NULL after recording the failure. */
const uint64_t *fcu_list_within(fcu_call *call, fcu_survey survey, const fcu_object *root,
                                bool (*is_wanted)(const fcu_object *object));

#endif
