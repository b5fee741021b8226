#include "handles/private/queue.h"

#include "handles/private/table.h"
#include "os/compiler.h"

_Atomic bool fcu_work_queued;

static fcu_later *first;
static fcu_later **end = &first;

void fcu_queue_add(fcu_later *work, const fcu_later_kind *kind)
{
    *work = (fcu_later){kind, NULL};
    *end = work;
    end = &work->next;
}

FCU_NOINLINE void fcu_do_later(fcu_later *work, const fcu_later_kind *kind)
{
    fcu_lock(&fcu_table_lock);
    fcu_queue_add(work, kind);
    fcu_unlock(&fcu_table_lock);
    fcu_work_queued = true;
}

fcu_later *fcu_queue_first(void)
{
    return first;
}

fcu_later *fcu_queue_take_due(void)
{
    for (fcu_later **link = &first; *link; link = &(*link)->next) {
        fcu_later *work = *link;
        if (work->kind->is_due && !work->kind->is_due(work))
            continue;
        *link = work->next;
        if (!*link)
            end = link;
        return work;
    }
    return NULL;
}
