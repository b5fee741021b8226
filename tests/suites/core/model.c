/* Threads create, use, destroy, reset and capture at random, and a model says which handles are live. A call that
   overlaps a destroy may go either way; any other has one right answer. */
#include "graph_tools.h"

#include "sim/sim.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4, STEPS = 4000, SEEDS = 4, RECENT = 48, MOST_OBJECTS = 2 * THREADS * STEPS };

typedef enum { CONTEXT, PRIMARY, STREAM, EVENT, MODULE, FUNCTION, LAUNCH, GRAPH, NODE, EXEC, KINDS } kind;

typedef struct object {
    uint64_t handle;
    kind kind;
    const struct object *owner;
    const struct object *kernel; /* that a graph or executable graph launches */
    const void *user;            /* the one thread that may use it, or NULL for any. Any may destroy it. */
    _Atomic bool ending, ended;  /* set before its destroy is called, and after that returns */
    _Atomic int destroys;
} object;

static struct {
    object all[MOST_OBJECTS];
    _Atomic size_t count;
    object *_Atomic recent[KINDS][RECENT];
    _Atomic unsigned made[KINDS], sure_to_work, sure_to_fail;
    object *primary;
    int releases_due, retains;
} model;
static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local uint64_t random_state;

static unsigned draw(unsigned bound)
{
    return draw_below(&random_state, bound);
}

static bool is_ending(const object *it)
{
    return it && (it->ending || is_ending(it->owner));
}

static bool has_ended(const object *it)
{
    return it && (it->ended || has_ended(it->owner));
}

static void judge(int32_t status, bool stale_before, bool ending_after, const char *call)
{
    bool right = status ? status == FCU_ERROR_INVALID_HANDLE && ending_after : !stale_before;
    ck_assert_msg(right, "%s gave %d: %s", call, status, error_message(status));
    model.sure_to_work += !ending_after;
    model.sure_to_fail += stale_before;
}

/* Makes a call that needs two objects, either of which may be NULL, and says whether it worked. */
#define WORKS(first, second, call)                                                                                     \
    __extension__({                                                                                                    \
        bool stale_ = has_ended(first) || has_ended(second);                                                           \
        int32_t status_ = (call);                                                                                      \
        judge(status_, stale_, is_ending(first) || is_ending(second), #call);                                          \
        !status_;                                                                                                      \
    })

static object *enter(object made)
{
    object *it = &model.all[model.count++];
    *it = made;
    model.recent[made.kind][model.made[made.kind]++ % RECENT] = it;
    return it;
}

/* Mostly a live one, or the model would soon hold nothing else. */
static object *pick(kind wanted)
{
    object *it = NULL;
    for (int tries = draw(5) ? RECENT : 1; tries && (!it || has_ended(it)); tries--)
        it = model.recent[wanted][draw(RECENT)];
    return it;
}

static const object *context_of(const object *it)
{
    return it->owner ? context_of(it->owner) : it;
}

static bool is_ours(const object *it)
{
    return !it->user || it->user == &random_state;
}

static void retain_primary(void)
{
    uint64_t handle;
    assert_ok(fcuDevicePrimaryCtxRetain(&handle, 0));
    if (!model.retains++)
        model.primary = enter((object){handle, .kind = PRIMARY});
    ck_assert_uint_eq(handle, model.primary->handle);
}

/* The releases that a reset left due come first. */
static void release_primary(void)
{
    bool last = !model.releases_due && model.retains == 1;
    if (!model.releases_due && !model.retains) {
        assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuDevicePrimaryCtxRelease(0), "one too many");
        return;
    }
    --*(model.releases_due ? &model.releases_due : &model.retains);
    if (last)
        model.primary->ending = true;
    assert_ok(fcuDevicePrimaryCtxRelease(0));
    if (last)
        model.primary->ended = true;
}

static void reset_primary(void)
{
    model.primary->ending = true;
    assert_ok(fcuDevicePrimaryCtxReset(0));
    model.primary->ended = true;
    model.releases_due += model.retains;
    model.retains = 0;
}

static void change_primary(void)
{
    unsigned choice = draw(8);
    pthread_mutex_lock(&primary_lock);
    (choice < 3 ? retain_primary : choice < 7 ? release_primary : reset_primary)();
    pthread_mutex_unlock(&primary_lock);
}

static void capture(const object *kernel)
{
    const object *context = context_of(kernel);
    uint64_t handle, graph;
    if (!WORKS(context, NULL, fcuStreamCreate(context->handle, &handle, FCU_STREAM_NON_BLOCKING)))
        return;
    const object *stream = enter((object){handle, STREAM, context, .user = &random_state});
    if (!WORKS(stream, NULL, fcuStreamBeginCapture(handle, FCU_STREAM_CAPTURE_MODE_RELAXED)))
        return;
    bool launched = WORKS(stream, kernel, fcuLaunchKernel(kernel->handle, SHAPE_1D(1, 1), handle, NO_ARGS));
    if (WORKS(stream, NULL, fcuStreamEndCapture(handle, &graph)))
        enter((object){graph, GRAPH, .kernel = launched ? kernel : NULL, .user = &random_state});
}

static void create_in_context(const object *context)
{
    static const char ptx[] = ".version 6.3\n.target sm_52\n.address_size 64\n.visible .entry empty() { ret; }";
    uint64_t handle;
    kind wanted = STREAM + draw(3);
    if (WORKS(context, NULL,
              wanted == STREAM  ? fcuStreamCreate(context->handle, &handle, FCU_STREAM_NON_BLOCKING)
              : wanted == EVENT ? fcuEventCreate(context->handle, &handle, 0)
                                : fcuModuleLoadData(context->handle, &handle, ptx, sizeof ptx)))
        enter((object){handle, wanted, .owner = context});
}

/* The primary context stays current after it has ended, and is current again once it is retained. */
static void use_as_current(const object *primary)
{
    if (!WORKS(primary, NULL, fcuCtxPushCurrent(primary->handle)))
        return;
    for (int i = 0; i < 8; i++) {
        int32_t status = fcuStreamSynchronize(0);
        ck_assert_msg(!status || (status == FCU_ERROR_CONTEXT_IS_DESTROYED && primary->ending), "%s",
                      error_message(status));
    }
    assert_ok(fcuCtxPopCurrent(NULL));
}

static void use_graph(const object *graph)
{
    const object *context = graph->kernel ? context_of(graph->kernel) : NULL;
    uint64_t handle;
    if (!context || draw(2)) {
        if (WORKS(graph, NULL, fcuGraphAddEmptyNode(&handle, graph->handle, FIRST)))
            enter((object){handle, NODE, graph, .user = graph->user});
    } else if (WORKS(graph, graph->kernel, fcuGraphInstantiate(context->handle, &handle, graph->handle, 0))) {
        enter((object){handle, EXEC, context, graph->kernel, .user = graph->user});
    }
}

static void use(const object *it)
{
    const object *other = pick(EVENT);
    uint64_t handle;
    int32_t type;
    switch (it->kind) {
    case PRIMARY:
        (draw(2) ? use_as_current : create_in_context)(it);
        break;
    case CONTEXT:
        create_in_context(it);
        break;
    case STREAM:
        if (other && other->owner == it->owner)
            WORKS(it, other, fcuEventRecord(other->handle, it->handle));
        WORKS(it, NULL, fcuStreamSynchronize(it->handle));
        break;
    case EVENT:
        WORKS(it, NULL, fcuEventSynchronize(it->handle));
        break;
    case MODULE:
        if (WORKS(it, NULL, fcuModuleGetFunction(&handle, it->handle, "empty")))
            enter((object){handle, FUNCTION, .owner = it});
        break;
    case FUNCTION:
        if (draw(2))
            capture(it);
        else if (WORKS(it, NULL, fcuLaunchCreate(&handle, it->handle, SHAPE_1D(1, 1), NULL, 0, NO_OPTIONS)))
            enter((object){handle, LAUNCH, .owner = it});
        break;
    case LAUNCH:
        WORKS(it, NULL, fcuLaunchRun(it->handle, 0, NULL, 0));
        break;
    case GRAPH:
        use_graph(it);
        break;
    case NODE:
        WORKS(it, NULL, fcuGraphNodeGetType(it->handle, &type));
        break;
    default:
        WORKS(it, it->kernel, fcuGraphLaunch(it->handle, 0));
    }
}

static void destroy(object *it)
{
    static int32_t (*const destroyers[KINDS])(uint64_t) = {
        [CONTEXT] = fcuCtxDestroy,    [STREAM] = fcuStreamDestroy, [EVENT] = fcuEventDestroy,
        [MODULE] = fcuModuleUnload,   [LAUNCH] = fcuLaunchDestroy, [GRAPH] = fcuGraphDestroy,
        [NODE] = fcuGraphDestroyNode, [EXEC] = fcuGraphExecDestroy};
    if (!destroyers[it->kind] || (it->kind == NODE && !is_ours(it)))
        return;
    it->ending = true;
    if (WORKS(it, NULL, destroyers[it->kind](it->handle)))
        ck_assert_msg(!it->destroys++, "an object was destroyed twice");
    /* Whoever did it, it is done. */
    it->ended = true;
}

static void *take_steps(void *seed)
{
    random_state = (uintptr_t)seed;
    for (int step = 0; step < STEPS; step++) {
        unsigned choice = draw(100);
        object *it = pick(draw(KINDS));
        uint64_t handle;
        if (choice < 1) {
            assert_ok(fcuCtxCreate(&handle, NO_OPTIONS, 0, 0));
            assert_ok(fcuCtxPopCurrent(NULL));
            enter((object){handle, .kind = CONTEXT});
        } else if (choice < 5) {
            change_primary();
        } else if (it && choice < 15) {
            destroy(it);
        } else if (it && is_ours(it)) {
            use(it);
        }
        assert_ok(fcuCtxGetCurrent(&handle));
        ck_assert_uint_eq(handle, 0);
    }
    return NULL;
}

static int compare_handles(const void *left, const void *right)
{
    uint64_t a = ((const object *)left)->handle, b = ((const object *)right)->handle;
    return (a > b) - (a < b);
}

static void check_all_and_clean_up(void)
{
    uint64_t native;
    for (object *it = model.all; it < model.all + model.count; it++)
        WORKS(it, NULL,
              it->kind == LAUNCH ? fcuLaunchRun(it->handle, 0, NULL, 0) : fcuHandleNative(&native, it->handle));
    for (object *it = model.all; it < model.all + model.count; it++)
        if (it->kind == CONTEXT || it->kind == GRAPH)
            destroy(it);
    while (model.releases_due || model.retains)
        release_primary();

    /* Only a query gives a handle twice. */
    qsort(model.all, model.count, sizeof *model.all, compare_handles);
    for (const object *it = model.all + 1; it < model.all + model.count; it++)
        ck_assert(it->handle != it[-1].handle || (it->kind == FUNCTION && it->owner == it[-1].owner));
}

TEST(handles_are_live_exactly_when_the_model_says_so, .alone = true)
{
    skip_unless_simulator();
    assert_ok(fcuInit(0));
    uint64_t objects = SIM(live_objects)(NULL);
    const char *chosen = getenv("MODEL_SEED");
    uintptr_t first = chosen ? strtoul(chosen, NULL, 10) : 1;
    for (uintptr_t seed = first; seed < first + rounds_of(SEEDS); seed++) {
        pthread_t threads[THREADS];
        printf("seed %lu\n", (unsigned long)seed);
        memset(&model, 0, sizeof model);
        retain_primary();
        for (uintptr_t i = 0; i < THREADS; i++)
            ck_assert(!pthread_create(&threads[i], NULL, take_steps, (void *)(seed * THREADS + i)));
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        for (kind each = 0; each < KINDS; each++)
            ck_assert_msg(model.made[each] > 10, "only %u objects of kind %d were made", model.made[each], each);
        ck_assert(model.sure_to_work > STEPS && model.sure_to_fail > STEPS / 10);
        check_all_and_clean_up();
        ck_assert_uint_eq(SIM(live_objects)(NULL), objects);
    }
}
