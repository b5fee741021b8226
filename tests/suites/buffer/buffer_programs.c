/* Random programs on buffers, each held against a model that runs it call by call on the host. */
#include "buffer_tools.h"

#include <pthread.h>
#include <stdlib.h>

enum { SLOTS = 8, STREAMS = 6, THREADS = 3, GRAPHS = 2, GRAPH_STEPS = 24, STEPS = 120, MOST_WORDS = 3000 };

/* Past this, memory comes straight from the driver's pool. */
#define LARGE_WORDS (5 * MIB)

typedef struct {
    uint64_t handle;
    float *model;
    uint64_t words;
} slot;

/* What a step does to the model. With no source it fills. */
typedef struct {
    float *to;
    const float *from;
    uint64_t words;
    float value;
    bool adds;
} effect;

typedef struct {
    uint64_t exec;
    effect effects[GRAPH_STEPS];
    int count;
} graph;

typedef struct {
    uint64_t random;
    uint32_t view_flags; /* of the views that queued work goes through */
    slot slots[SLOTS];
    uint64_t streams[STREAMS];
    uint64_t favourite, loyalty;
    graph graphs[GRAPHS];
    graph *capturing;
    uint64_t lanes[2];
    void *models[(GRAPH_STEPS + 1) * STEPS];
    int model_count;
    int step;
    int first_wrong_step;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int turn; /* the thread that takes the next step */
} program;

static uint64_t below(program *p, uint64_t limit)
{
    p->random = next_random(p->random);
    return (p->random >> 33) % limit;
}

static float *new_model(program *p, uint64_t words)
{
    return p->models[p->model_count++] = calloc(words, sizeof(float));
}

static void apply(effect done)
{
    if (done.from && !done.adds)
        memmove(done.to, done.from, done.words * sizeof(float));
    for (uint64_t i = 0; i < done.words && (done.adds || !done.from); i++)
        done.to[i] = done.from ? done.to[i] + done.from[i] : done.value;
}

static void happen(program *p, effect done)
{
    if (p->capturing)
        p->capturing->effects[p->capturing->count++] = done;
    else
        apply(done);
}

/* Work stays on one stream for a while, as it does in programs, since a launch then takes a shorter way. */
static uint64_t any_stream(program *p)
{
    if (p->capturing)
        return below(p, 3) ? p->lanes[below(p, 2)] : 0;
    p->favourite = below(p, p->loyalty) ? p->favourite : below(p, STREAMS);
    return p->streams[p->favourite];
}

static slot part_of(program *p, const slot *whole, uint64_t words, uint32_t flags)
{
    uint64_t first = below(p, whole->words - words + 1);
    slot part = {0, whole->model + first, words};
    assert_ok(fcuBufferView(&part.handle, whole->handle, 4 * first, 4 * words, FCU_TYPE_UNTYPED, flags));
    return part;
}

static slot *any_slot(program *p)
{
    return &p->slots[below(p, SLOTS)];
}

static uint64_t some_words(program *p, uint64_t most)
{
    return below(p, 1 + p->loyalty) ? most : 1 + below(p, most);
}

static slot any_part(program *p, uint32_t flags)
{
    const slot *whole = any_slot(p);
    return part_of(p, whole, some_words(p, whole->words), flags);
}

static void replace(slot *old, slot new)
{
    if (old->handle)
        assert_ok(fcuBufferDestroy(old->handle));
    *old = new;
}

/* Few sizes, so that dropped memory is reused. */
static slot make(program *p)
{
    uint64_t words = MOST_WORDS >> 3 * below(p, 3);
    uint32_t flags = below(p, 5) ? 0 : FCU_BUFFER_PINNED;
    slot made = {0, new_model(p, words), words};
    if (!flags && !p->capturing && !below(p, 8)) {
        uint64_t large;
        assert_ok(
            fcuBufferCreate(test_context(), &large, 4 * LARGE_WORDS, FCU_TYPE_UNTYPED, 0, any_stream(p), FOREVER));
        assert_ok(fcuBufferView(&made.handle, large, 0, 4 * words, FCU_TYPE_UNTYPED, 0));
        assert_ok(fcuBufferDestroy(large));
        assert_ok(fcuBufferFill(made.handle, &(float){0}, 4, any_stream(p), FOREVER));
    } else {
        assert_ok(fcuBufferCreate(test_context(), &made.handle, 4 * words, FCU_TYPE_UNTYPED, flags | FCU_BUFFER_ZEROED,
                                  any_stream(p), FOREVER));
    }
    happen(p, (effect){made.model, NULL, words, 0, false});
    return made;
}

static void renew(program *p)
{
    slot *old = any_slot(p);
    replace(old, (slot){0});
    *old = make(p);
}

static void keep_a_view(program *p)
{
    slot view = any_part(p, 0);
    replace(any_slot(p), view);
}

static void fill(program *p)
{
    slot to = any_part(p, p->view_flags);
    float value = (float)below(p, 100);
    if (below(p, 2))
        launch_fill(to.handle, word_of(value), any_stream(p));
    else
        assert_ok(fcuBufferFill(to.handle, &value, sizeof value, any_stream(p), FOREVER));
    happen(p, (effect){to.model, NULL, to.words, value, false});
    assert_ok(fcuBufferDestroy(to.handle));
}

static void combine(program *p, const slot *target, const slot *source)
{
    uint64_t words = some_words(p, target->words < source->words ? target->words : source->words);
    slot to = part_of(p, target, words, p->view_flags);
    slot from = part_of(p, source, words, p->view_flags);
    uintptr_t distance =
        to.model > from.model ? ADDRESS(to.model) - ADDRESS(from.model) : ADDRESS(from.model) - ADDRESS(to.model);
    bool adds = distance >= 4 * words && below(p, 3);
    if (adds)
        launch_add(from.handle, to.handle, any_stream(p));
    else
        assert_ok(fcuBufferCopy(to.handle, from.handle, any_stream(p), FOREVER));
    happen(p, (effect){to.model, from.model, words, 0, adds});
    assert_ok(fcuBufferDestroy(to.handle));
    assert_ok(fcuBufferDestroy(from.handle));
}

static void add_or_copy(program *p)
{
    const slot *target = any_slot(p);
    combine(p, target, any_slot(p));
}

static void use_a_temporary(program *p)
{
    slot temporary = make(p);
    combine(p, &temporary, any_slot(p));
    combine(p, any_slot(p), &temporary);
    assert_ok(fcuBufferDestroy(temporary.handle));
}

static void upload(program *p)
{
    slot to = any_part(p, 0);
    float *values = new_model(p, to.words);
    float source[MOST_WORDS];
    for (uint64_t i = 0; i < to.words; i++)
        source[i] = values[i] = (float)below(p, 100);
    assert_ok(fcuBufferUpload(to.handle, 0, source, 4 * to.words, any_stream(p), FOREVER));
    memset(source, 0xff, sizeof source);
    happen(p, (effect){to.model, values, to.words, 0, false});
    assert_ok(fcuBufferDestroy(to.handle));
}

static void delay(program *p)
{
    uint64_t nanoseconds = below(p, 2 * MILLISECONDS);
    launch_delay(nanoseconds, any_stream(p));
}

static void compare(program *p, const slot *part, uint64_t stream)
{
    float copy[MOST_WORDS];
    void *got = copy;
    uint32_t flags;
    assert_ok(fcuBufferGetInfo(NULL, NULL, NULL, &flags, part->handle));
    if (flags & FCU_BUFFER_PINNED && below(p, 2))
        assert_ok(fcuBufferMap(&got, part->handle, FCU_BUFFER_READ, FOREVER));
    else
        assert_ok(fcuBufferDownload(copy, part->handle, 0, 4 * part->words, stream, FOREVER));
    if (memcmp(got, part->model, 4 * part->words) != 0 && !p->first_wrong_step)
        p->first_wrong_step = p->step + 1;
}

static void look(program *p)
{
    slot part = any_part(p, 0);
    compare(p, &part, below(p, 2) ? any_stream(p) : 0);
    assert_ok(fcuBufferDestroy(part.handle));
}

/* Streams from 3 on are created ones. */
static uint64_t *a_created_stream(program *p)
{
    return &p->streams[3 + below(p, STREAMS - 3)];
}

static void fill_through_the_address(program *p)
{
    slot to = any_part(p, 0);
    uint64_t stream = *a_created_stream(p);
    uint64_t address;
    float value = (float)below(p, 100);
    assert_ok(fcuBufferAcquire(&address, to.handle, FCU_BUFFER_WRITE, stream, FOREVER));
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(below(p, MILLISECONDS))));
    assert_ok(fcuMemsetD32Async(address, word_of(value), to.words, stream));
    apply((effect){to.model, NULL, to.words, value, false});
    assert_ok(fcuBufferDestroy(to.handle));
}

static void renew_a_stream(program *p)
{
    uint64_t *stream = a_created_stream(p);
    assert_ok(fcuStreamDestroy(*stream));
    assert_ok(fcuStreamCreate(test_context(), stream, FCU_STREAM_NON_BLOCKING));
}

static void join(uint64_t waiter, uint64_t stream)
{
    uint64_t event;
    assert_ok(fcuEventCreate(test_context(), &event, FCU_EVENT_DISABLE_TIMING));
    assert_ok(fcuEventRecord(event, stream));
    assert_ok(fcuStreamWaitEvent(waiter, event, 0));
    assert_ok(fcuEventDestroy(event));
}

static void capture(program *p)
{
    static void (*const steps[])(program *) = {fill,   add_or_copy, add_or_copy, use_a_temporary, use_a_temporary,
                                               upload, delay};
    graph *made = &p->graphs[below(p, GRAPHS)];
    if (made->exec)
        assert_ok(fcuGraphExecDestroy(made->exec));
    *made = (graph){0};
    uint64_t first = below(p, STREAMS - 3);
    p->lanes[0] = p->streams[3 + first];
    p->lanes[1] = p->streams[3 + (first + 1) % (STREAMS - 3)];
    begin_capture(p->lanes[0]);
    join(p->lanes[1], p->lanes[0]);
    p->capturing = made;
    for (int i = 0; i < GRAPH_STEPS / 3; i++)
        steps[below(p, LENGTH(steps))](p);
    p->capturing = NULL;
    join(p->lanes[0], p->lanes[1]);
    made->exec = end_capture(p->lanes[0]);
}

static void replay(program *p)
{
    const graph *chosen = &p->graphs[below(p, GRAPHS)];
    if (chosen->exec)
        assert_ok(fcuGraphSubmit(chosen->exec, any_stream(p), FOREVER));
    for (int i = 0; i < chosen->count; i++)
        apply(chosen->effects[i]);
}

static void take_a_step(program *p)
{
    static void (*const steps[])(program *) = {renew,           keep_a_view,     fill,        fill,
                                               add_or_copy,     add_or_copy,     add_or_copy, add_or_copy,
                                               use_a_temporary, use_a_temporary, upload,      delay,
                                               delay,           delay,           look,        fill_through_the_address,
                                               renew_a_stream,  capture,         replay,      replay};
    steps[below(p, LENGTH(steps))](p);
}

typedef struct {
    program *p;
    int number;
} player;

/* The threads take turns, so the calls have one order. Each has its own stream 2. */
static void *play(void *argument)
{
    program *p = ((player *)argument)->p;
    pthread_mutex_lock(&p->lock);
    while (p->step < STEPS) {
        if (p->turn != ((player *)argument)->number) {
            pthread_cond_wait(&p->changed, &p->lock);
            continue;
        }
        take_a_step(p);
        p->step++;
        p->turn = below(p, 4) ? p->turn : (int)below(p, THREADS);
        pthread_cond_broadcast(&p->changed);
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

static void clear_away(program *p)
{
    for (int i = 0; i < SLOTS; i++)
        replace(&p->slots[i], (slot){0});
    for (int i = 0; i < GRAPHS; i++)
        if (p->graphs[i].exec)
            assert_ok(fcuGraphExecDestroy(p->graphs[i].exec));
    for (int i = 3; i < STREAMS; i++)
        assert_ok(fcuStreamDestroy(p->streams[i]));
    for (int i = 0; i < p->model_count; i++)
        free(p->models[i]);
    free(p);
}

/* The step after which a result was first wrong, counting from 1, or 0. */
static int run_random_program(uint64_t seed, uint32_t view_flags)
{
    program *p = calloc(1, sizeof *p);
    p->random = seed;
    p->view_flags = view_flags;
    p->loyalty = seed % 2 ? 1 : 16;
    p->streams[1] = FCU_STREAM_LEGACY;
    p->streams[2] = FCU_STREAM_PER_THREAD;
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->changed, NULL);
    for (int i = 3; i < STREAMS; i++)
        assert_ok(fcuStreamCreate(test_context(), &p->streams[i], FCU_STREAM_NON_BLOCKING));
    for (int i = 0; i < SLOTS; i++)
        p->slots[i] = make(p);
    pthread_t threads[THREADS];
    player players[THREADS];
    for (int i = 0; i < THREADS; i++) {
        players[i] = (player){p, i};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, play, &players[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        compare(p, &p->slots[i], 0);
    int wrong = p->first_wrong_step;
    clear_away(p);
    return wrong;
}

static void prepare(void)
{
    set_variable("FLATCU_SIM_LAG", "500");
    (void)new_buffer(1, 0);
}

/* FLATCU_TEST_SEEDS asks for more. */
static void assert_programs_hold(uint64_t first_seed)
{
    const char *setting = getenv("FLATCU_TEST_SEEDS");
    prepare();
    uint64_t seeds = setting ? strtoull(setting, NULL, 10) : (uint64_t)(on_gpu() ? 100 : rounds_of(16));
    uint64_t used = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
        int step = run_random_program(seed, 0);
        ck_assert_msg(!step, "seed %d gave a wrong result at step %d", (int)seed, step);
    }
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), used);
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_USED), 0);
}

TEST(each_gives_the_result_of_running_it_call_by_call, .alone = true, .timeout = 600)
{
    assert_programs_hold(1);
}

TEST(so_they_do_on_a_device_with_no_pools, .alone = true, .once = true, .timeout = 600)
{
    set_variable("FLATCU_SIM_POOLS", "0");
    skip_unless_simulator();
    assert_programs_hold(1000000);
}

TEST(with_the_ordering_taken_out_they_fail, .alone = true, .once = true)
{
#ifdef __SANITIZE_THREAD__
    skip("its kernels race on purpose");
#endif
    prepare();
    uint64_t seed = 1;
    while (seed < 100 && !run_random_program(seed, FCU_BUFFER_UNORDERED))
        seed++;
    ck_assert_uint_lt(seed, 100);
}
