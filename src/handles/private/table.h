/* Objects entering and leaving their slots, and the way back from the driver's objects to them. */
#ifndef FCU_HANDLES_PRIVATE_TABLE_H
#define FCU_HANDLES_PRIVATE_TABLE_H

#include "handles/private/slots.h"
#include "os/thread.h"

extern fcu_mutex fcu_table_lock;

/* The rest need the lock. */

/* Enters an object, live unless its owner is stale. NULL when the table is full or memory is short. */
fcu_object *fcu_table_insert(int32_t kind, void *native, fcu_object *owner, fcu_origin origin);
void fcu_table_remove(fcu_object *object);
/* Puts an object that has no context, with all that it owns, under another owner, or under none. */
void fcu_table_move(fcu_object *root, fcu_object *owner);
void fcu_table_make_newest(fcu_object *object);

/* A slot that has never been used, for good; NULL as above. */
fcu_object *fcu_table_new_slot(void);
bool fcu_table_has_new_slots(void);

/* Gives a slot its next handle. False if it has used them all, and so retires. This one needs no lock. */
bool fcu_table_renew(fcu_object *slot);

/* Counts a use on an object and its owners, which then wait for it. */
void fcu_table_hold(fcu_object *object);
void fcu_table_unhold(fcu_object *object);

/* The object that a query for this native means: a live one, else one whose destruction is pending, else NULL.
   Special streams are told apart by their owner. */
fcu_object *fcu_table_find(int32_t kind, void *native, const fcu_object *owner);

/* Walks the live objects, from NULL until it gives NULL. */
fcu_object *fcu_table_next_live(const fcu_object *object);

bool fcu_table_holds_stale(int32_t kind, const void *native);
bool fcu_table_has_issued(uint64_t handle);

/* Walks a tree with children before their owner, so that the root comes last. */
fcu_object *fcu_tree_first(fcu_object *root);
fcu_object *fcu_tree_next(const fcu_object *object, const fcu_object *root);

#endif
