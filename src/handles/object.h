/* What a handle stands for. */
#ifndef FCU_HANDLES_OBJECT_H
#define FCU_HANDLES_OBJECT_H

#include "driver/headers.h"
#include "handles/later.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct fcu_object fcu_object;

/* Destroys the driver's object. It runs once no call uses the object, in the object's context and in relaxed
   capture mode, after all that the object owned is gone. */
typedef CUresult (*fcu_destroyer)(fcu_object *object);

/* Host memory that lives as long as an object. Make this the first member of your own struct. */
typedef struct fcu_attachment {
    void (*drop)(struct fcu_attachment *attachment);
} fcu_attachment;

/* The `drop` of one that is static. */
void fcu_keep_attachment(fcu_attachment *attachment);
/* That of one which is a single allocation, and holds nothing. */
void fcu_free_attachment(fcu_attachment *attachment);

/* What the ordering of work keeps for an object: a stream's record, a context's streams, a graph's buffers. `leave`
   runs before the driver's object is destroyed. With `abandoned`, the driver may have destroyed it already. */
typedef struct fcu_companion {
    void (*leave)(struct fcu_companion *companion, bool abandoned);
} fcu_companion;

/* It is told of each context before that context's end. `abandoned` is as above. */
typedef struct fcu_context_watcher {
    void (*before_end)(const fcu_object *context, bool abandoned);
    struct fcu_context_watcher *next;
} fcu_context_watcher;

/* For good. A second time changes nothing. */
void fcu_watch_context_ends(fcu_context_watcher *watcher);

/* For a watcher of contexts: destroys the driver's object of one that it has marked hollow. The object needs no pin,
 * but no call may use it from now on, and its own destroyer must wait for this and then skip the driver. */
void fcu_destroy_ahead(fcu_object *object);

typedef enum {
    FCU_MADE,     /* by flatcu, which destroys it */
    FCU_BORROWED, /* met in a query */
    FCU_IMPORTED, /* through fcuHandleImport; queries never give it */
} fcu_origin;

struct fcu_object {
    /* A call that has pinned the object may read these. */
    _Atomic uint64_t live; /* the handle; 0 once it is stale */
    void *native;
    fcu_object *context; /* where its calls run: itself, one of its owners, or NULL */
    fcu_object *owner;
    fcu_attachment *_Atomic attachment;
    fcu_companion *_Atomic companion;
    _Atomic uint64_t handle;
    uint8_t kind;
    uint8_t origin;
    _Atomic bool is_hollow; /* the driver's object is gone, and another may have its address */

    /* The rest is private to src/handles, and the table's lock guards it. */
    char *_Atomic name; /* the user's, or NULL */
    uint32_t retains;
    uint32_t holds; /* counted pins on it or below it, and pending destructions below it */
    fcu_destroyer destroy;
    fcu_object *first_child;
    fcu_object *next_sibling;
    fcu_object *previous_sibling;
    fcu_object *next_in_bucket; /* or the next free slot */
    fcu_later destruction;
};

/* Whether the object is `root`, or `root` owns it at any depth. */
static inline bool fcu_is_within(const fcu_object *object, const fcu_object *root)
{
    while (object && object != root)
        object = object->owner;
    return object != NULL;
}

/* The primary context of a green one that flatcu made, and any other itself. */
static inline const fcu_object *fcu_outermost_context(const fcu_object *context)
{
    for (const fcu_object *above = context->owner; above; above = above->owner)
        if (above->context == above)
            context = above;
    return context;
}

/* An import of what flatcu knows already hangs below it, and flatcu keeps its records there. */
static inline fcu_object *fcu_original(fcu_object *object)
{
    return object->owner && object->owner->kind == object->kind ? object->owner : object;
}

typedef struct {
    const char *noun; /* with its article: "an event" */
    fcu_destroyer destroy;
    bool in_context; /* belongs to the context that it was made in */
    bool part;       /* the driver destroys it with its owner, and users may destroy it alone */
    bool importable;
} fcu_kind_info;

/* By FCU_HANDLE_ value; `noun` is NULL in the gaps. */
extern const fcu_kind_info fcu_kinds[];
extern const size_t fcu_kind_count;

/* The kind of objects that flatcu keeps for itself, and whose handles no user sees. */
#define FCU_HANDLE_INTERNAL 0

/* Some of the driver's handles are integers. */
#define FCU_AS_NATIVE(value) ((void *)(uintptr_t)(value))
#define FCU_NATIVE(type, object) ((type)(uintptr_t)(object)->native)

/* Streams 0, 1 and 2 are the same values in flatcu and in the driver. */
#define FCU_LAST_SPECIAL_STREAM 2

#endif
