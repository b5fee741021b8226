/* Shares a launch's blocks among threads.
 *
 * Blocks run side by side until one does something whose outcome depends on order: an atomic operation on global
 * memory, printf, or a fault. For that it needs the turn. The turn goes to the blocks in the order of their numbers,
 * and each keeps it until it ends or starts to wait. So results do not depend on how many threads there are. */
#include <fenv.h>

#include "warp.h"

enum {
    BLOCKS_AHEAD_PER_THREAD = 4,
    PARKED_BYTES = 256 << 20,
    HELP_AFTER_NS = 200000,
    /* A grid that only waits sleeps this many times as long as it runs. */
    IDLE_RATIO = 15,
    SHORTEST_SLEEP_NS = 200000,
    LONGEST_IDLE_SLEEP_NS = 5000000,
};

typedef struct {
    SimGrid grid;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t total, admitted;
    SimBlock *first, *last, *spare;
    SimBlock *turn; /* NULL for the next to be admitted */
    size_t resident, parked, most_parked;
    uint64_t started_ns, round_started_ns, asked_sleep_ns, owed_sleep_ns;
    bool progressed, ended, helped;
    SIM_LIST(pthread_t) helpers;
    CUresult status;
    char *message;
} Schedule;

static SimBlock *admit(Schedule *schedule)
{
    SimBlock *block = schedule->spare;
    if (block)
        schedule->spare = block->next;
    else
        block = sim_block_new(&schedule->grid);
    block->previous = schedule->last;
    block->next = NULL;
    block->parked = false;
    *(schedule->last ? &schedule->last->next : &schedule->first) = block;
    schedule->last = block;
    schedule->turn = schedule->turn ? schedule->turn : block;
    schedule->resident++;
    return block;
}

static void end_round(Schedule *schedule)
{
    uint64_t now = sim_now_ns();
    uint64_t idle_ns =
        schedule->progressed ? 0 : sim_min((now - schedule->round_started_ns) * IDLE_RATIO, LONGEST_IDLE_SLEEP_NS);
    schedule->owed_sleep_ns += schedule->asked_sleep_ns ? schedule->asked_sleep_ns : idle_ns;
    schedule->round_started_ns = now;
    schedule->asked_sleep_ns = 0;
    schedule->progressed = false;
}

static void pass_turn(Schedule *schedule, SimBlock *next)
{
    bool room = schedule->parked < schedule->most_parked;
    schedule->turn = next;
    if (next ? next->parked || room : room && schedule->admitted < schedule->total)
        return;
    schedule->turn = schedule->first;
    end_round(schedule);
}

static void retire(Schedule *schedule, SimBlock *block)
{
    *(block->previous ? &block->previous->next : &schedule->first) = block->next;
    *(block->next ? &block->next->previous : &schedule->last) = block->previous;
    schedule->resident--;
    schedule->parked -= block->parked;
    schedule->progressed = true;
    if (schedule->turn == block)
        pass_turn(schedule, block->next);
    block->next = schedule->spare;
    schedule->spare = block;
    schedule->ended |= !schedule->resident && schedule->admitted == schedule->total;
}

static void end_with(Schedule *schedule, CUresult status, const char *message)
{
    if (schedule->ended)
        return;
    schedule->ended = true;
    schedule->status = status;
    (void)snprintf(schedule->message, PTX_MESSAGE_SIZE, "%s", message);
}

static void settle(Schedule *schedule, SimBlock *block, SimOutcome outcome)
{
    block->running = false;
    if (outcome == SIM_BLOCK_DONE) {
        retire(schedule, block);
    } else if (outcome == SIM_BLOCK_FAULT && schedule->turn == block) {
        end_with(schedule, block->fault, block->message);
    } else if (outcome == SIM_BLOCK_IDLE) {
        schedule->parked += !block->parked;
        schedule->progressed |= block->progressed;
        schedule->asked_sleep_ns += block->sleep_ns - sim_min(block->sleep_ns, schedule->asked_sleep_ns);
        block->parked = true;
        block->progressed = false;
        block->sleep_ns = 0;
        pass_turn(schedule, block->next);
    }
    pthread_cond_broadcast(&schedule->changed);
}

/* NULL once the launch has ended. */
static SimBlock *take_block(Schedule *schedule, bool *is_new)
{
    for (; !schedule->ended; pthread_cond_wait(&schedule->changed, &schedule->lock)) {
        size_t ahead = (size_t)schedule->grid.settings.threads * BLOCKS_AHEAD_PER_THREAD;
        *is_new = !schedule->turn || schedule->turn->running;
        if (!*is_new)
            return schedule->turn;
        if (schedule->admitted < schedule->total && (!schedule->turn || schedule->resident - schedule->parked < ahead))
            return admit(schedule);
    }
    return NULL;
}

static void *work(void *argument);

/* A short kernel ends before threads would have started. */
static void call_for_help(Schedule *schedule)
{
    if (schedule->helped || sim_now_ns() - schedule->started_ns < HELP_AFTER_NS)
        return;
    schedule->helped = true;
    uint64_t wanted = sim_min(schedule->grid.settings.threads - 1, schedule->total - schedule->admitted);
    for (pthread_t thread; schedule->helpers.count < wanted && sim_thread_start(&thread, work, schedule);)
        SIM_APPEND(schedule->helpers, thread);
}

/* Runs one stretch of the block, without the lock. */
static SimOutcome advance(Schedule *schedule, SimBlock *block)
{
    uint64_t timeout_ns = schedule->grid.settings.timeout_ns;
    if (!block->fault)
        block->fault = sim_host_fault(schedule->grid.run);
    if (!block->fault && timeout_ns && sim_now_ns() - schedule->started_ns > timeout_ns)
        sim_fault_timeout(block);
    if (block->fault)
        return SIM_BLOCK_FAULT;
    sim_block_enter_memory(block);
    SimOutcome outcome = sim_block_run(block);
    sim_memory_leave();
    return outcome;
}

static void rest(Schedule *schedule)
{
    uint64_t owed = schedule->owed_sleep_ns;
    if (owed < SHORTEST_SLEEP_NS)
        return;
    schedule->owed_sleep_ns = 0;
    pthread_mutex_unlock(&schedule->lock);
    sim_sleep_ns(owed);
    pthread_mutex_lock(&schedule->lock);
    schedule->round_started_ns = sim_now_ns();
}

static void *work(void *argument)
{
    Schedule *schedule = argument;
    /* A thread inherits its maker's rounding, and its flushing of subnormals. */
    (void)fesetenv(FE_DFL_ENV);
    pthread_mutex_lock(&schedule->lock);
    bool is_new;
    for (SimBlock *block; (block = take_block(schedule, &is_new));) {
        uint64_t number = is_new ? schedule->admitted++ : block->number;
        SimOutcome outcome = SIM_BLOCK_PAUSED;
        block->running = true;
        if (schedule->turn == block)
            rest(schedule);
        for (; outcome == SIM_BLOCK_PAUSED && !schedule->ended; is_new = false) {
            block->has_turn = schedule->turn == block;
            call_for_help(schedule);
            pthread_mutex_unlock(&schedule->lock);
            if (is_new)
                sim_block_start(block, number);
            outcome = advance(schedule, block);
            pthread_mutex_lock(&schedule->lock);
        }
        settle(schedule, block, outcome);
    }
    pthread_mutex_unlock(&schedule->lock);
    return NULL;
}

static void lay_out(SimGrid *grid, uint32_t slot, uint32_t size)
{
    grid->slots[slot] = (SimSlot){(uint32_t)grid->shared_bytes, size};
    grid->shared_bytes += sim_round_up(size, 16);
}

static SimGrid describe_grid(const SimRun *run)
{
    SimGrid grid = {.run = run, .settings = sim_settings()->engine};
    grid.threads = run->shape.block.x * run->shape.block.y * run->shape.block.z;
    grid.warp_count = (grid.threads + PTX_LANES - 1) / PTX_LANES;
    grid.slot_count = PTX_FIRST_STATIC_SLOT + run->program->shared.count;
    grid.slots = sim_zeroed(grid.slot_count * sizeof *grid.slots);
    lay_out(&grid, PTX_RESERVED_SLOT, SIM_RESERVED_SHARED_BYTES);
    lay_out(&grid, PTX_DYNAMIC_SLOT, run->shape.shared_bytes);
    for (size_t i = 0; i < run->kernel->shared_slots.count; i++) {
        uint32_t slot = run->kernel->shared_slots.items[i];
        lay_out(&grid, slot, run->program->shared.items[slot - PTX_FIRST_STATIC_SLOT].size);
    }
    return grid;
}

/* Blocks that wait stay in memory. A cooperative launch is promised that all of them can. */
static size_t most_parked(const SimGrid *grid)
{
    const PtxFunction *kernel = grid->run->kernel;
    size_t warp_bytes = sizeof(SimWarp) + kernel->rows * sizeof(PtxRow) + (size_t)kernel->local_bytes * PTX_LANES;
    size_t affordable = PARKED_BYTES / (sizeof(SimBlock) + grid->shared_bytes + grid->warp_count * warp_bytes);
    return grid->run->cooperative ? SIZE_MAX : 1 + sim_min(affordable, grid->run->resident_blocks);
}

static void free_blocks(SimBlock *block)
{
    while (block) {
        SimBlock *next = block->next;
        sim_block_free(block);
        block = next;
    }
}

CUresult sim_run_kernel(const SimRun *run, char *message)
{
    const PtxInstruction *first = run->kernel->code.items;
    if (first->run == sim_run_return && !first->guard)
        return CUDA_SUCCESS;
    SimDimensions size = run->shape.grid;
    Schedule schedule = {.grid = describe_grid(run), .total = (uint64_t)size.x * size.y * size.z, .message = message};
    schedule.most_parked = most_parked(&schedule.grid);
    schedule.started_ns = schedule.round_started_ns = sim_now_ns();
    pthread_mutex_init(&schedule.lock, NULL);
    pthread_cond_init(&schedule.changed, NULL);
    work(&schedule);
    for (size_t i = 0; i < schedule.helpers.count; i++)
        pthread_join(schedule.helpers.items[i], NULL);
    free_blocks(schedule.first);
    free_blocks(schedule.spare);
    free(schedule.helpers.items);
    free(schedule.grid.slots);
    pthread_cond_destroy(&schedule.changed);
    pthread_mutex_destroy(&schedule.lock);
    return schedule.status;
}
