#include "comm/footing.h"

#include "os/thread.h"

#include <string.h>

static fcu_mutex footing_lock = FCU_MUTEX_INIT;
static fcu_context_life lives_with_ranks[FCU_MAX_DEVICES];
static uint64_t lives_lost;
static size_t footings_with_ranks;

/* Needs footing_lock. */
static uint64_t count_lost_lives(void)
{
    for (fcu_context_life *life = lives_with_ranks; life < lives_with_ranks + FCU_MAX_DEVICES; life++) {
        if (life->native && fcu_life_has_ended(life)) {
            life->native = NULL;
            lives_lost++;
        }
    }
    return lives_lost;
}

fcu_footing fcu_take_footing(CUdevice device, CUcontext native, bool has_other_ranks)
{
    fcu_footing footing = {.own = fcu_present_life(device, native), .has_other_ranks = has_other_ranks};
    if (!has_other_ranks)
        return footing;
    fcu_lock(&footing_lock);
    footing.lives_lost_before = count_lost_lives();
    lives_with_ranks[device] = footing.own;
    footings_with_ranks++;
    fcu_unlock(&footing_lock);
    return footing;
}

void fcu_leave_footing(const fcu_footing *footing)
{
    fcu_lock(&footing_lock);
    if (footing->has_other_ranks && !--footings_with_ranks)
        memset(lives_with_ranks, 0, sizeof lives_with_ranks);
    fcu_unlock(&footing_lock);
}

bool fcu_footing_is_lost(const fcu_footing *footing)
{
    if (!footing->has_other_ranks)
        return fcu_life_has_ended(&footing->own);
    fcu_lock(&footing_lock);
    bool is_lost = count_lost_lives() != footing->lives_lost_before;
    fcu_unlock(&footing_lock);
    return is_lost;
}

void fcu_clean_up_on(const fcu_footing *footing, void (*clean_up)(void *argument), void *argument)
{
    bool is_reached[FCU_MAX_DEVICES];
    fcu_lock(&footing_lock);
    for (CUdevice device = 0; device < FCU_MAX_DEVICES; device++)
        is_reached[device] =
            device == footing->own.device || (footing->has_other_ranks && lives_with_ranks[device].native);
    fcu_unlock(&footing_lock);
    for (CUdevice device = 0; device < FCU_MAX_DEVICES; device++)
        if (is_reached[device])
            fcu_cleanup_begin(device);
    if (!fcu_footing_is_lost(footing))
        clean_up(argument);
    for (CUdevice device = 0; device < FCU_MAX_DEVICES; device++)
        if (is_reached[device])
            fcu_cleanup_end(device);
}
