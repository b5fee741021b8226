/* The caller's references are flatcu's retains, over one reference in the driver. A graph's are the driver's. */
#include "graph/user_object.h"

#include "graph/calls.gen.h"
#include "graph/edges.h"
#include "os/memory.h"
#include "stream/host_call.h"

/* The driver lets a graph release references that it never had, and so frees the object under its other holders. */
typedef struct graph_references {
    uint64_t graph;
    uint64_t count;
    struct graph_references *next;
} graph_references;

/* The object's attachment. */
typedef struct holders {
    fcu_attachment attachment;
    graph_references *graphs;
    struct holders *next, **link;
} holders;

static fcu_mutex holders_lock = FCU_MUTEX_INIT;
static holders *all_holders;

void fcu_clear_user_objects(const fcu_object *graph)
{
    fcu_lock(&holders_lock);
    for (const holders *object = all_holders; object; object = object->next)
        for (graph_references *each = object->graphs; each; each = each->next)
            if (each->graph == graph->handle)
                each->count = 0;
    fcu_unlock(&holders_lock);
}

static void drop_holders(fcu_attachment *attachment)
{
    holders *object = (holders *)attachment;
    fcu_lock(&holders_lock);
    *object->link = object->next;
    if (object->next)
        object->next->link = object->link;
    fcu_unlock(&holders_lock);
    for (graph_references *each = object->graphs, *next = NULL; each; each = next) {
        next = each->next;
        fcu_free(each);
    }
    fcu_free(attachment);
}

static CUresult release_in_driver(fcu_object *object)
{
    return FCU_TRY(UserObjectRelease, object->native, 1);
}

static void CUDA_CB run_destructor(void *host_call)
{
    if (((fcu_host_call *)host_call)->function)
        fcu_host_call_run(host_call);
    fcu_free(host_call);
}

static bool check_count(fcu_call *call, uint64_t count)
{
    return (count && count <= INT32_MAX) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "count is %" PRIu64 ", and must be from 1 to %d.", count, INT32_MAX);
}

bool fcu_do_UserObjectCreate(fcu_call *call, uint64_t *object, void *user_data, fcuHostFn destroy, uint64_t count,
                             uint32_t flags)
{
    if (!check_count(call, count))
        return false;
    fcu_host_call *destructor = fcu_calloc(1, sizeof *destructor);
    if (!destructor)
        return fcu_fail_out_of_memory(call);
    CUuserObject native = NULL;
    if (!FCU_DRIVER(call, UserObjectCreate, &native, destructor, run_destructor, 1, flags)) {
        fcu_free(destructor);
        return !(flags & CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) &&
               fcu_explain(call, "flags must have FCU_USER_OBJECT_NO_DESTRUCTOR_SYNC.");
    }
    if (!fcu_adopt(call, (fcu_creation){FCU_HANDLE_USER_OBJECT, native, .destroy = release_in_driver}, object))
        return false;
    /* Only now, because the data stays the caller's if this call fails. */
    *destructor = (fcu_host_call){destroy, user_data, 0};
    return fcu_retain(call, fcu_kept_object(*object), (uint32_t)count);
}

bool fcu_do_UserObjectRetain(fcu_call *call, fcu_object *object, unsigned int count)
{
    if (!check_count(call, count) || !fcu_retain(call, object, count))
        return false;
    if (object->origin == FCU_MADE || FCU_DRIVER(call, UserObjectRetain, object->native, count))
        return true;
    fcu_release(call, object, count);
    return false;
}

/* The references keep the driver's object until they are released, whatever becomes of its handle. */
static int32_t release_borrowed(const uint64_t *arguments)
{
    return (int32_t)FCU_TRY(UserObjectRelease, FCU_AS_NATIVE(arguments[0]), (unsigned int)arguments[1]);
}

bool fcu_do_UserObjectRelease(fcu_call *call, fcu_object *object, unsigned int count)
{
    if (!check_count(call, count) || !fcu_release(call, object, count))
        return false;
    if (object->origin == FCU_MADE)
        return true;
    if (fcu_in_callback())
        return fcu_postpone(call, (fcu_postponed){release_borrowed, {(uintptr_t)object->native, count}, 0});
    return FCU_DRIVER(call, UserObjectRelease, object->native, count);
}

/* Finds or adds the graph's entry, and drops those of graphs that are gone. Needs holders_lock. */
static graph_references *references_of(fcu_call *call, fcu_object *object, fcu_object *graph)
{
    if (!object->attachment) {
        holders *none = fcu_calloc(1, sizeof *none);
        if (!none) {
            fcu_fail_out_of_memory(call);
            return NULL;
        }
        *none = (holders){.attachment = {drop_holders}, .next = all_holders, .link = &all_holders};
        if (all_holders)
            all_holders->link = &none->next;
        all_holders = none;
        fcu_attach(object, &none->attachment);
    }
    uint64_t handle = fcu_original(graph)->handle;
    graph_references **link = &((holders *)object->attachment)->graphs;
    for (graph_references *each = *link; each && each->graph != handle; each = *link) {
        if (fcu_is_live(each->graph)) {
            link = &each->next;
        } else {
            *link = each->next;
            fcu_free(each);
        }
    }
    if (!*link) {
        *link = fcu_calloc(1, sizeof **link);
        if (*link)
            (*link)->graph = handle;
        else
            fcu_fail_out_of_memory(call);
    }
    return *link;
}

bool fcu_do_GraphRetainUserObject(fcu_call *call, fcu_object *graph, fcu_object *object, unsigned int count,
                                  unsigned int flags)
{
    bool moves = flags & CU_GRAPH_USER_OBJECT_MOVE;
    if (!check_count(call, count))
        return false;
    if (moves && count > fcu_retains(object))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "that would move %u references, and the caller holds %" PRIu32 ".", count, fcu_retains(object));
    fcu_lock(&holders_lock);
    graph_references *held = references_of(call, object, graph);
    bool retained = held && FCU_DRIVER(call, GraphRetainUserObject, graph->native, object->native, count,
                                       flags & ~(unsigned int)CU_GRAPH_USER_OBJECT_MOVE);
    if (retained)
        held->count += count;
    fcu_unlock(&holders_lock);
    return retained && (!moves || fcu_do_UserObjectRelease(call, object, count));
}

/* A graph that has gone meanwhile has released them itself. */
static int32_t release_from_graph_later(const uint64_t *arguments)
{
    fcu_call call;
    fcu_object *graph = NULL;
    if (fcu_begin(&call, "fcuGraphReleaseUserObject", FCU_BEGIN_FINALIZER) && fcu_take_turn(&call, arguments, 1) &&
        fcu_pin(&call, arguments[0], FCU_HANDLE_GRAPH, "graph", &graph))
        (void)FCU_TRY(GraphReleaseUserObject, graph->native, FCU_AS_NATIVE(arguments[1]), (unsigned int)arguments[2]);
    return fcu_end(&call);
}

static bool release_from_graph(fcu_call *call, fcu_object *graph, CUuserObject object, unsigned int count)
{
    if (!fcu_in_callback())
        return FCU_DRIVER(call, GraphReleaseUserObject, graph->native, object, count);
    uint64_t handle = fcu_original(graph)->handle;
    return fcu_postpone(call, (fcu_postponed){release_from_graph_later, {handle, (uintptr_t)object, count}, 0});
}

bool fcu_do_GraphReleaseUserObject(fcu_call *call, fcu_object *graph, fcu_object *object, unsigned int count)
{
    if (!check_count(call, count))
        return false;
    fcu_lock(&holders_lock);
    graph_references *held = references_of(call, object, graph);
    if (held && count > held->count)
        fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                 "that would release %u references, and this graph was given %" PRIu64 ".", count, held->count);
    else if (held && release_from_graph(call, graph, object->native, count))
        held->count -= count;
    fcu_unlock(&holders_lock);
    return !call->status;
}
