/* What graphs hold beside nodes: user objects, conditional handles and memory. */
#include "../engine/engine.h"
#include "../memory/allocation.h"
#include "graph.h"

typedef struct {
    CUhostFn function;
    void *data;
} Destructor;

typedef struct {
    SimOperation operation;
    CUuserObject object;
    Destructor destructor;
} Life;

struct CUuserObject_st {
    SimObject object;
    SimOperation *life;
};

static unsigned running_destructors;
static pthread_cond_t destructor_ended = PTHREAD_COND_INITIALIZER;

void sim_await_destructors(void)
{
    pthread_mutex_lock(&sim_lock);
    while (running_destructors)
        pthread_cond_wait(&destructor_ended, &sim_lock);
    pthread_mutex_unlock(&sim_lock);
}

static void *run_destructor(void *value)
{
    Destructor destructor = *(Destructor *)value;
    free(value);
    sim_in_callback = true;
    destructor.function(destructor.data);
    pthread_mutex_lock(&sim_lock);
    running_destructors--;
    pthread_cond_broadcast(&destructor_ended);
    pthread_mutex_unlock(&sim_lock);
    return NULL;
}

static void end_life(SimOperation *operation)
{
    Life *life = (Life *)operation;
    pthread_t thread;
    sim_object_destroy(life->object);
    running_destructors++;
    if (pthread_create(&thread, NULL, run_destructor, sim_duplicate(&life->destructor, sizeof life->destructor)) != 0 ||
        pthread_detach(thread) != 0)
        sim_crash("cannot start a thread");
}

SIM_MODEL(cuUserObjectCreate, 11030, CUuserObject *result, void *data, CUhostFn destroy, unsigned count, unsigned flags)
{
    static const SimOperationType type = {.run = sim_run_nothing, .finalize = end_life};
    SIM_REQUIRE(result && destroy && count && count <= INT32_MAX && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    Life *life = sim_operation_new(&type, sizeof *life);
    life->operation.references = count;
    life->destructor = (Destructor){destroy, data};
    *result = life->object = sim_object_new(SIM_CUuserObject, sizeof **result, NULL, NULL);
    life->object->life = &life->operation;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuUserObjectRetain, 11030, CUuserObject object, unsigned count)
{
    SIM_REQUIRE(count && count <= INT32_MAX);
    object->life->references += count;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuUserObjectRelease, 11030, CUuserObject object, unsigned count)
{
    SIM_REQUIRE(count && count <= object->life->references);
    object->life->references -= count - 1;
    sim_operation_release(object->life);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGraphRetainUserObject, 11030, CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    SIM_REQUIRE(count && flags <= CU_GRAPH_USER_OBJECT_MOVE);
    if (!flags)
        SIM_TRY(sim_cuUserObjectRetain_v11030(object, count));
    SIM_APPEND(graph->user_objects, (SimReferences){object->life, count});
    return CUDA_SUCCESS;
}

/* Like the driver, this takes from the object's other holders what the graph does not have. */
SIM_MODEL(cuGraphReleaseUserObject, 11030, CUgraph graph, CUuserObject object, unsigned count)
{
    size_t left = count;
    for (size_t i = graph->user_objects.count; left && i--;) {
        SimReferences *held = &graph->user_objects.items[i];
        size_t taken = held->life == object->life ? sim_min(left, held->count) : 0;
        held->count -= taken;
        left -= taken;
        if (!held->count)
            *held = graph->user_objects.items[--graph->user_objects.count];
    }
    return sim_cuUserObjectRelease_v11030(object, count);
}

static SIM_LIST(SimCondition *) conditions;

static void forget_condition(SimOperation *operation)
{
    for (size_t i = conditions.count; i--;)
        if (&conditions.items[i]->operation == operation)
            conditions.items[i] = conditions.items[--conditions.count];
}

bool sim_host_set_condition(uint64_t handle, unsigned value)
{
    bool known = false;
    pthread_mutex_lock(&sim_lock);
    for (size_t i = 0; i < conditions.count; i++)
        known |= handle == (uintptr_t)&conditions.items[i]->value;
    if (known)
        *(unsigned *)sim_pointer(handle) = value;
    pthread_mutex_unlock(&sim_lock);
    return known;
}

static CUresult reset_condition(SimOperation *operation, CUresult fault)
{
    SimCondition *condition = (SimCondition *)operation;
    condition->value = condition->initial;
    return fault;
}

SIM_MODEL(cuGraphConditionalHandleCreate, 12030, CUgraphConditionalHandle *handle, CUgraph graph, CUcontext context,
          unsigned initial, unsigned flags)
{
    static const SimOperationType type = {.run = reset_condition, .finalize = forget_condition};
    SIM_REQUIRE(handle && context && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    SimCondition *condition = sim_operation_new(&type, sizeof *condition);
    /* With no flag the value is undefined, and a GPU's is not always 0. */
    condition->initial = flags ? initial : 1;
    SIM_APPEND(conditions, condition);
    SIM_APPEND(graph->conditions, &condition->operation);
    *handle = (uintptr_t)&condition->value;
    return CUDA_SUCCESS;
}

/* All devices share these. An allocation node has its memory from when it is added until its last copy is gone. */
static cuuint64_t figures[CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH + 1];

typedef struct {
    SimOperation operation;
    SimAllocation *allocation;
    uint64_t id;
    size_t size;
} Memory;

static void free_memory(SimOperation *operation)
{
    const Memory *memory = (Memory *)operation;
    figures[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] -= memory->size;
    if (memory->allocation->object.alive && memory->allocation->id == memory->id)
        sim_object_destroy(memory->allocation);
}

CUresult sim_graph_allocate(SimOperation **result, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params)
{
    static const SimOperationType type = {.run = sim_run_nothing, .finalize = free_memory};
    struct CUctx_st place = {0};
    SimAllocation *allocation;
    SIM_REQUIRE(params->bytesize && params->poolProps.allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
    SIM_REQUIRE(params->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    SIM_TRY(sim_device(params->poolProps.location.id, &place.device));
    SIM_TRY(sim_allocate(&allocation, SIM_MEMORY_POOL, params->bytesize, &place, NULL));
    allocation->is_a_nodes = true;
    Memory *memory = sim_operation_new(&type, sizeof *memory);
    *memory = (Memory){memory->operation, allocation, allocation->id, params->bytesize};
    cuuint64_t used = figures[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] += params->bytesize;
    for (size_t i = 0; i < SIM_COUNT(figures); i++)
        figures[i] = figures[i] > used ? figures[i] : used;
    params->dptr = allocation->base;
    *result = &memory->operation;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGraphMemTrim, 11040, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    figures[CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT] = figures[CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGetGraphMemAttribute, 11040, CUdevice ordinal, CUgraphMem_attribute attribute, void *value)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    SIM_REQUIRE(value && (size_t)attribute < SIM_COUNT(figures));
    *(cuuint64_t *)value = figures[attribute];
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceSetGraphMemAttribute, 11040, CUdevice ordinal, CUgraphMem_attribute attribute, void *value)
{
    SimDevice *device;
    SIM_TRY(sim_device(ordinal, &device));
    SIM_REQUIRE(value && !*(cuuint64_t *)value);
    SIM_REQUIRE(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    figures[attribute] = figures[attribute - 1];
    return CUDA_SUCCESS;
}
