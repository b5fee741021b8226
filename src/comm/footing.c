#include "comm/footing.h"

#include "driver/context_id.h"
#include "os/thread.h"

static fcu_mutex footing_lock = FCU_MUTEX_INIT;
static fcu_context_life lives_with_ranks[FCU_MAX_DEVICES]; /* each has a claim on its device */
static uint64_t lives_lost;
static size_t footings_with_ranks;

/* These two need footing_lock. */
static void forget_life(fcu_context_life *life)
{
    life->native = NULL;
    fcu_count_claims(life->device, -1);
}

static uint64_t count_lost_lives(void)
{
    for (fcu_context_life *life = lives_with_ranks; life < lives_with_ranks + FCU_MAX_DEVICES; life++) {
        if (life->native && fcu_has_lost_id(life->native, life->id)) {
            forget_life(life);
            lives_lost++;
        }
    }
    return lives_lost;
}

fcu_footing fcu_take_footing(CUdevice device, CUcontext native, bool has_other_ranks)
{
    fcu_footing footing = {.own = {device, native, 0}, .has_other_ranks = has_other_ranks};
    (void)FCU_TRY(CtxGetId, native, &footing.own.id);
    fcu_count_claims(device, 1);
    if (!has_other_ranks)
        return footing;
    fcu_lock(&footing_lock);
    footing.lives_lost_before = count_lost_lives();
    fcu_count_claims(device, !lives_with_ranks[device].native);
    lives_with_ranks[device] = footing.own;
    footings_with_ranks++;
    fcu_unlock(&footing_lock);
    return footing;
}

void fcu_leave_footing(const fcu_footing *footing)
{
    fcu_lock(&footing_lock);
    bool is_last = footing->has_other_ranks && !--footings_with_ranks;
    for (fcu_context_life *life = lives_with_ranks; is_last && life < lives_with_ranks + FCU_MAX_DEVICES; life++)
        if (life->native)
            forget_life(life);
    fcu_unlock(&footing_lock);
    fcu_count_claims(footing->own.device, -1);
    fcu_closings -= footing->is_closing;
}

void fcu_note_closing(fcu_footing *footing)
{
    fcu_closings += !footing->is_closing;
    footing->is_closing = true;
}

bool fcu_footing_is_lost(const fcu_footing *footing)
{
    if (!footing->has_other_ranks)
        return fcu_has_lost_id(footing->own.native, footing->own.id);
    fcu_lock(&footing_lock);
    bool is_lost = count_lost_lives() != footing->lives_lost_before;
    fcu_unlock(&footing_lock);
    return is_lost;
}
