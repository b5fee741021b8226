/* Giving objects handles, and ending them. Every object passed here must be pinned by the call. */
#ifndef FCU_HANDLES_LIFETIME_H
#define FCU_HANDLES_LIFETIME_H

#include "handles/call.h"

/* An object that the call has just made. Leave out what the kind's description settles. */
typedef struct {
    int32_t kind;
    void *native;
    fcu_object *owner;          /* else the call's context, for kinds that live in one */
    fcu_destroyer destroy;      /* else the kind's */
    fcu_attachment *attachment; /* optional */
    bool counted;               /* the call took one reference; if flatcu knows the object, this is a retain */
    bool held;                  /* the new object is held, for the caller to pass to fcu_let_go */
} fcu_creation;

/* On failure, the driver's object is destroyed and the attachment dropped. */
bool fcu_adopt(fcu_call *call, fcu_creation creation, uint64_t *handle);

/* The handle of an object that a query gave, borrowing it if it is new; 0 for NULL. `owner` is as in fcu_creation. */
bool fcu_meet(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle);

/* As fcu_meet, for an object that is certainly this owner's own. Another owner's at that address is one that the driver
   has destroyed, perhaps a moment ago and on another thread, and it goes stale. */
bool fcu_meet_part(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle);

/* fcu_meet over an array of the driver's pointers, for as many as fit in `handles`. */
bool fcu_meet_all(fcu_call *call, int32_t kind, const void *natives, uint64_t count, fcu_object *owner,
                  uint64_t *handles, uint64_t capacity);

/* The handle that a query would give, perhaps stale, or 0 if flatcu has never met the object. */
uint64_t fcu_find(int32_t kind, void *native);

/* Whether a stale handle of this object still waits for calls in flight. */
bool fcu_is_pending(int32_t kind, const void *native);

/* The handle of stream 0, 1 or 2 in one context. */
bool fcu_special_stream(fcu_call *call, CUstream stream, fcu_object *context, uint64_t *handle);

bool fcu_import(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle);

/* Gives a graph, with its handle and all that it owns, to another owner or to none. As FCU_MADE it is the caller's to
   destroy, and as FCU_BORROWED the owner's. False, recording nothing, if either of the two is stale. */
bool fcu_transfer(fcu_object *object, fcu_object *owner, fcu_origin origin);

/* Returns the object's attachment: this one, or the one that another thread set first, after dropping this one. */
fcu_attachment *fcu_attach(fcu_object *object, fcu_attachment *attachment);

/* The handle, and all that it owns, goes stale now. The driver's object is destroyed when the last call that uses it
   ends, which is usually this one; its status is then the destruction's. Refuses what flatcu did not make. */
bool fcu_destroy(fcu_call *call, fcu_object *object);

/* As fcu_destroy, for an object of any origin and with this destroyer. With NULL, the driver is told nothing, about
   the object or what it owned. False, recording nothing, if the handle was stale already. */
bool fcu_retire(fcu_call *call, fcu_object *object, fcu_destroyer destroy);

/* Destroys a held object, live or not, if it is flatcu's to destroy, and makes it stale in any case. */
void fcu_abandon(fcu_object *object);

/* For a held object, live or not, that the driver has destroyed by itself, with all that it owned. */
void fcu_write_off(fcu_object *object);

/* For a held object, live or not, that the driver would crash on destroying. Its handle still ends as usual. */
void fcu_spare(fcu_object *object);

/* Drops a borrowed object. */
bool fcu_forget(fcu_call *call, fcu_object *object);

/* Counted objects hold one reference in the driver, however many the caller takes. The last release destroys one
   that flatcu made; one that it had borrowed stays live, and the caller of fcu_release must drop that reference. */
bool fcu_retain(fcu_call *call, fcu_object *object, uint32_t count);
bool fcu_release(fcu_call *call, fcu_object *object, uint32_t count);
uint32_t fcu_retains(const fcu_object *object);

#endif
