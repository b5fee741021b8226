#include "handles/spoilage.h"

#include "handles/callback.h"

static _Atomic size_t spoilers;
static _Atomic bool spoilage_is_untold;
static fcu_mutex spoilage_lock = FCU_MUTEX_INIT;
static char spoilage_reason[1400];

void fcu_spoil(const char *reason)
{
    fcu_lock(&spoilage_lock);
    if (!spoilers++) {
        fcu_give_text(reason, spoilage_reason, sizeof spoilage_reason, NULL);
        spoilage_is_untold = true;
    }
    fcu_unlock(&spoilage_lock);
}

void fcu_stop_spoiling(void)
{
    spoilers--;
}

void fcu_note_spoilage_told(void)
{
    spoilage_is_untold = false;
}

bool fcu_is_spoiled(void)
{
    if (FCU_LIKELY(!spoilers && !spoilage_is_untold))
        return false;
    fcu_note_spoilage_told();
    return true;
}

bool fcu_need_unspoiled(fcu_call *call)
{
    if (!fcu_is_spoiled())
        return true;
    fcu_lock(&spoilage_lock);
    fcu_fail(call, FCU_ERROR_COMM_FAILED, "a communicator has failed: %s", spoilage_reason);
    fcu_unlock(&spoilage_lock);
    return fcu_explain(call, "Its unfinished operations wrote no right results. Waits fail until it is destroyed.");
}

bool fcu_conclude_wait(fcu_call *call)
{
    fcu_resume(FCU_AWAITS_WAIT);
    return fcu_need_unspoiled(call);
}
