#include "handles/private/reclaim.h"

#include "handles/call.h"
#include "handles/private/queue.h"
#include "handles/private/table.h"
#include "handles/private/untying.h"
#include "os/process.h"

enum { BACKGROUND_NAP_NS = 50000 };

static fcu_object *root_of(const fcu_later *work)
{
    return (fcu_object *)((const char *)work - offsetof(fcu_object, destruction));
}

static void dismiss_companion(fcu_object *object, bool abandoned)
{
    fcu_companion *companion = atomic_exchange(&object->companion, NULL);
    if (companion)
        companion->leave(companion, abandoned);
}

static CUresult destroy_in_context(fcu_object *object, fcu_destroyer destroy)
{
    /* A context's own destroyer decides for itself what should be current. */
    bool pushed = object->context && object->context != object &&
                  fcu_driver.CtxPushCurrent(object->context->native) == CUDA_SUCCESS;
    fcu_log_clear();
    CUresult status = destroy(object);
    if (pushed)
        fcu_pop_context();
    return status;
}

void fcu_destroy_ahead(fcu_object *object)
{
    (void)destroy_in_context(object, fcu_kinds[object->kind].destroy);
}

static fcu_context_watcher *_Atomic first_watcher;

void fcu_watch_context_ends(fcu_context_watcher *watcher)
{
    static fcu_mutex watchers_lock = FCU_MUTEX_INIT;
    fcu_lock(&watchers_lock);
    const fcu_context_watcher *each = first_watcher;
    while (each && each != watcher)
        each = each->next;
    if (!each) {
        watcher->next = first_watcher;
        first_watcher = watcher;
    }
    fcu_unlock(&watchers_lock);
}

static void announce_context_ends(fcu_object *root, bool abandoned)
{
    for (const fcu_context_watcher *watcher = first_watcher; watcher; watcher = watcher->next)
        for (const fcu_object *each = fcu_tree_first(root); each; each = fcu_tree_next(each, root))
            if (each->context == each)
                watcher->before_end(each, abandoned);
}

/* What the root owned is destroyed one by one, because a released primary context may live on for other users. */
static CUresult destroy_tree(fcu_object *root)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = fcu_driver_ready && FCU_TRY(ThreadExchangeStreamCaptureMode, &mode) == CUDA_SUCCESS;
    announce_context_ends(root, false);
    for (fcu_object *object = fcu_tree_first(root); object; object = fcu_tree_next(object, root))
        dismiss_companion(object, false);
    for (fcu_object *object = fcu_tree_first(root); object != root; object = fcu_tree_next(object, root))
        if (object->destroy && !fcu_kinds[object->kind].part)
            (void)destroy_in_context(object, object->destroy);
    CUresult status = destroy_in_context(root, root->destroy);
    if (relaxed)
        (void)fcu_driver.ThreadExchangeStreamCaptureMode(&mode);
    return status;
}

static void drop_attachments(fcu_object *root)
{
    for (fcu_object *object = fcu_tree_first(root); object; object = fcu_tree_next(object, root)) {
        dismiss_companion(object, true);
        fcu_attachment *attachment = object->attachment;
        if (attachment) {
            object->attachment = NULL;
            attachment->drop(attachment);
        }
    }
}

static void remove_tree(fcu_object *root)
{
    fcu_table_unhold(root->owner);
    for (fcu_object *object = fcu_tree_first(root), *next = NULL; object; object = next) {
        next = fcu_tree_next(object, root);
        fcu_table_remove(object);
    }
}

static bool is_unused(const fcu_later *work)
{
    const fcu_object *root = root_of(work);
    /* The hold may be a background call's, as when it is unloading a module, and that call is worth waiting for. */
    bool is_claimed = fcu_this_thread.hazards->claim == root;
    return (is_claimed || !root->holds) && !fcu_hazards_protect(root) && !root->holds;
}

static void destroy_unused(fcu_later *work, fcu_call *call)
{
    fcu_object *root = root_of(work);
    CUresult status = CUDA_SUCCESS;
    if (root->destroy)
        status = destroy_tree(root);
    else
        announce_context_ends(root, true);
    if (root->handle == call->destroyed && !call->status && status != CUDA_ERROR_DEINITIALIZED)
        fcu_check(call, status);
    drop_attachments(root);
    fcu_lock(&fcu_table_lock);
    remove_tree(root);
    fcu_unlock(&fcu_table_lock);
}

static const fcu_later_kind destruction = {is_unused, destroy_unused};

void fcu_doom(fcu_object *root, fcu_destroyer destroy)
{
    if (destroy)
        fcu_ties_warn(root);
    else
        fcu_ties_cut_tree(root);
    for (fcu_object *object = fcu_tree_first(root); object != root; object = fcu_tree_next(object, root))
        atomic_store_explicit(&object->live, 0, memory_order_release);
    root->live = 0;
    root->destroy = destroy;
    /* Its owners must outlast its destruction. */
    fcu_table_hold(root->owner);
    fcu_queue_add(&root->destruction, &destruction);
    fcu_this_thread.hazards->owes_reclaim = true;
}

void fcu_doom_in_call(fcu_call *call, fcu_object *root, fcu_destroyer destroy)
{
    fcu_doom(root, destroy);
    call->destroyed = root->handle;
    if (!fcu_this_thread.callback_depth && !call->hazards->claim)
        call->hazards->claim = root;
}

void fcu_cancel_destructions(const fcu_object *root)
{
    for (const fcu_later *work = fcu_queue_first(); work; work = work->next)
        if (work->kind == &destruction && fcu_is_within(root_of(work), root))
            root_of(work)->destroy = NULL;
}

/* The program may count on its destruction being over when its call returns, unless another call of its own delays it.
   Lets go of the lock meanwhile. */
static fcu_later *take_due(fcu_hazards *own)
{
    for (;;) {
        own->awaits_background = false;
        fcu_later *work = fcu_queue_take_due();
        if (own->claim && work == &own->claim->destruction)
            own->claim = NULL;
        if (work || !own->awaits_background || fcu_exit_has_ended_threads())
            return work;
        fcu_unlock(&fcu_table_lock);
        fcu_sleep(BACKGROUND_NAP_NS);
        fcu_lock(&fcu_table_lock);
    }
}

void fcu_work_in_background(void)
{
    fcu_lock(&fcu_table_lock);
    fcu_this_thread.hazards->is_background = true;
    fcu_unlock(&fcu_table_lock);
}

void fcu_reclaim(fcu_call *call)
{
    /* The debt stays this thread's too, since the callback may run inside a call of its own, which has ties. */
    if (fcu_this_thread.callback_depth) {
        if (call->hazards->owes_reclaim)
            fcu_work_queued = true;
        return;
    }
    /* Work that it took up unasked would delay the destruction of that work's owner. */
    if (call->hazards->is_background && !call->hazards->owes_reclaim)
        return;
    call->hazards->owes_reclaim = false;
    if (fcu_work_queued)
        fcu_work_queued = false;
    fcu_lock(&fcu_table_lock);
    fcu_ties_undo();
    for (fcu_later *work = take_due(call->hazards); work; work = take_due(call->hazards)) {
        /* The driver may take long. */
        fcu_unlock(&fcu_table_lock);
        work->kind->run(work, call);
        fcu_lock(&fcu_table_lock);
    }
    call->hazards->claim = NULL;
    fcu_unlock(&fcu_table_lock);
}
