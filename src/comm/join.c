/* Making communicators. Each joins on a thread of its own, which has its first turn. */
#include "comm/calls.gen.h"

#include "comm/exit.h"
#include "comm/keeper.h"
#include "comm/launcher.h"
#include "comm/rendezvous.h"
#include "context/exiting.h"
#include "os/memory.h"
#include "os/process.h"

#include <stdio.h>

#define DEFAULT_COMM_TIMEOUT_NS UINT64_C(600000000000)
enum { MOST_RANKS = 1 << 20, NET_NAME_BYTES = 64, SPLIT_NAP_NS = 1000000 };

typedef struct {
    fcu_comm *comm;   /* NULL for a rank with no color */
    fcu_comm *parent; /* of a split, with its turn */
    int32_t color, key;
    fcu_nccl_id id;
    fcu_nccl_config config;
    char net_name[NET_NAME_BYTES];
    fcu_meeting meeting; /* its path is empty if the id is known */
} joining;

static int init_in_nccl(joining *join)
{
    fcu_comm *comm = join->comm;
    if ((*join->meeting.path && !fcu_rendezvous(&join->meeting, comm, &join->id)) || comm->has_failed)
        return 0;
    fcu_comm_count_visit(comm);
    int result = fcu_comm_settle(comm, fcu_nccl.CommInitRankConfig((fcu_nccl_comm *)&comm->native, comm->size, join->id,
                                                                   comm->rank, &join->config));
    fcu_comm_count_visit(comm);
    return result;
}

/* NCCL splits only a communicator that has no work. */
static void await_quiet_parent(fcu_comm *parent)
{
    for (;; fcu_sleep(SPLIT_NAP_NS)) {
        fcu_lock(&fcu_order_lock);
        bool is_over = parent->has_failed || fcu_comm_is_idle(parent);
        fcu_unlock(&fcu_order_lock);
        if (is_over)
            return;
    }
}

static void split_in_nccl(joining *join)
{
    fcu_comm *parent = join->parent;
    fcu_comm *comm = join->comm;
    fcu_nccl_comm volatile made = NULL;
    int rank = 0;
    int size = 0;
    await_quiet_parent(parent);
    if (!parent->has_failed) {
        fcu_comm_count_visit(parent);
        int result = fcu_nccl.CommSplit(parent->native, join->color, join->key, (fcu_nccl_comm *)&made, &join->config);
        result = fcu_comm_settle(parent, result);
        fcu_comm_count_visit(parent);
        if (result)
            fcu_comm_fail_in_nccl(parent, result);
    }
    if (!comm)
        return;
    comm->native = made;
    if (parent->has_failed || !made || fcu_nccl.CommUserRank(made, &rank) || fcu_nccl.CommCount(made, &size)) {
        fcu_comm_fail(comm, "the split failed. %s", parent->has_failed ? parent->reason : "");
        return;
    }
    comm->rank = rank;
    comm->size = size;
}

static void *join_in_background(void *value)
{
    joining *join = value;
    fcu_comm *comms[] = {join->parent, join->comm};
    fcu_errand errand = fcu_errand_begin((join->parent ? join->parent : join->comm)->streams);
    int result = join->parent ? 0 : init_in_nccl(join);
    if (join->parent)
        split_in_nccl(join);
    fcu_errand_end(errand);
    if (result)
        fcu_comm_fail_in_nccl(join->comm, result);
    bool has_joined = join->comm && !join->comm->has_failed;
    fcu_comm_close_first_at_exit(has_joined);
    if (has_joined)
        join->comm->has_joined = true;
    fcu_meeting_end(&join->meeting);
    fcu_free(join);
    for (size_t i = 0; i < FCU_COUNT_OF(comms); i++) {
        if (comms[i]) {
            fcu_comm_end_turn(comms[i]);
            fcu_comm_release(comms[i]);
        }
    }
    return fcu_end_own_thread();
}

/* In scratch memory. NULL after recording the failure. */
static joining *plan_joining(fcu_call *call, const fcu_comm_options *options)
{
    if (fcu_comms_are_exiting) {
        fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                 "the process is exiting, and has closed its communicators. Do this work before main returns.");
        return NULL;
    }
    joining *join = fcu_nccl_load(call) ? fcu_scratch(call, 1, sizeof *join) : NULL;
    if (!join)
        return NULL;
    fcu_nccl_config *config = &join->config;
    *config = options->nccl;
    config->size = sizeof *config;
    config->magic = FCU_NCCL_CONFIG_MAGIC;
    config->version = FCU_NCCL_CONFIG_VERSION;
    config->blocking = 1;
    /* Communicators that share would be aborted together, and unseen. */
    config->splitShare = 0;
    config->shrinkShare = config->nvlinkCentricSched = FCU_NCCL_UNSET;
    if (snprintf(join->net_name, NET_NAME_BYTES, "%s", config->netName ? config->netName : "") < NET_NAME_BYTES)
        return join;
    fcu_fail(call, FCU_ERROR_INVALID_VALUE, "the network's name has more than %d bytes.", NET_NAME_BYTES - 1);
    return NULL;
}

/* On success, the thread has the turns that the caller had. */
static bool start_joining(fcu_call *call, const joining *plan)
{
    joining *join = fcu_malloc(sizeof *join);
    if (!join)
        return fcu_fail_out_of_memory(call);
    *join = *plan;
    join->config.netName = *join->net_name ? join->net_name : NULL;
    fcu_comm *comms[] = {plan->parent, plan->comm};
    for (size_t i = 0; i < FCU_COUNT_OF(comms); i++)
        if (comms[i])
            fcu_comm_keep(comms[i]);
    if (join->comm && *join->meeting.path)
        fcu_meeting_book(&join->meeting, join->comm->rank);
    if (fcu_comm_start_thread(call, join_in_background, join))
        return true;
    fcu_meeting_end(&join->meeting);
    for (size_t i = 0; i < FCU_COUNT_OF(comms); i++)
        if (comms[i])
            comms[i]->references--;
    fcu_free(join);
    return false;
}

/* NCCL uses the CUDA runtime, which would move its work there in any case. */
static bool find_primary_device(fcu_call *call, const fcu_object *context, CUdevice *device)
{
    CUcontext primary = NULL;
    unsigned flags = 0;
    int is_active = 0;
    if (!fcu_check(call, fcu_driver.CtxPushCurrent(context->native)))
        return false;
    bool has_device = FCU_DRIVER(call, CtxGetDevice_v2000, device);
    fcu_pop_context();
    if (!has_device || !FCU_DRIVER(call, DevicePrimaryCtxGetState, *device, &flags, &is_active) ||
        (is_active && !(FCU_DRIVER(call, DevicePrimaryCtxRetain, &primary, *device) &&
                        FCU_DRIVER(call, DevicePrimaryCtxRelease, *device))))
        return false;
    return primary == context->native ||
           fcu_fail(call, FCU_ERROR_INVALID_CONTEXT,
                    "NCCL works only in a device's primary context. Pass one from fcuDevicePrimaryCtxRetain.");
}

static void drop_comm(fcu_attachment *attachment)
{
    fcu_comm_release((fcu_comm *)attachment);
}

static void withdraw_comm(fcu_call *call, uint64_t handle)
{
    fcu_object *object = fcu_try_pin(call, handle);
    if (object) {
        ((fcu_comm *)object->native)->is_abandoned = true;
        (void)fcu_retire(call, object, NULL);
    }
}

static bool make_comm(fcu_call *call, fcu_object *context, joining *join, int32_t size, int32_t rank,
                      uint64_t timeout_ns, uint64_t *handle)
{
    CUdevice device = 0;
    if (!find_primary_device(call, context, &device))
        return false;
    fcu_comm *comm = fcu_malloc(sizeof *comm);
    if (!comm)
        return fcu_fail_out_of_memory(call);
    *comm =
        (fcu_comm){.attachment = {drop_comm},
                   .references = 2,
                   .timeout_ns = timeout_ns ? timeout_ns : DEFAULT_COMM_TIMEOUT_NS,
                   .device = device,
                   .footing = fcu_take_footing(device, context->native, (join->parent ? join->parent->size : size) > 1),
                   .context = context,
                   .rank = rank,
                   .size = size,
                   .is_taken = true};
    join->comm = comm;
    fcu_comm_close_first_at_exit(false);
    fcu_creation creation = {
        .kind = FCU_HANDLE_COMM, .native = comm, .owner = context, .attachment = &comm->attachment};
    bool has_keeper = fcu_adopt(call, creation, &comm->handle) && fcu_comm_start_keeper(call, comm);
    bool made = has_keeper && start_joining(call, join);
    if (!has_keeper)
        fcu_leave_footing(&comm->footing);
    *handle = comm->handle;
    if (!made) {
        withdraw_comm(call, comm->handle);
        fcu_comm_fail(comm, "the communicator could not be made.");
        fcu_comm_end_turn(comm);
    }
    fcu_comm_release(comm);
    return made;
}

static bool check_place(fcu_call *call, int64_t size, int32_t rank)
{
    if (size < 1 || size > MOST_RANKS)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "size is %" PRId64 ", and must be from 1 to %d.", size,
                        MOST_RANKS);
    return (rank >= 0 && rank < size) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "rank is %d, and must be from 0 to %d.", (int)rank, (int)size - 1);
}

bool fcu_do_CommInitRank(fcu_call *call, uint64_t *comm, int32_t size, fcu_nccl_id *id, int32_t rank,
                         fcu_comm_options *options)
{
    joining *join = check_place(call, size, rank) ? plan_joining(call, options) : NULL;
    if (!join)
        return false;
    if (memcmp(id, &join->id, sizeof *id) == 0)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "id is all zeros. Pass what one rank got from fcuCommGetUniqueId.");
    join->id = *id;
    return make_comm(call, call->context, join, size, rank, options->timeout_ns, comm);
}

/* The working folder may change before the files are used. */
static bool settle_meeting_place(fcu_call *call, const char *given, char *path)
{
    char usual[FCU_PATH_CAPACITY];
    char folder[FCU_PATH_CAPACITY];
    if (!given && !fcu_launcher_meeting_place(call, usual))
        return false;
    given = given ? given : usual;
    const char *name = fcu_path_name(given);
    if (!*name || strlen(given) >= FCU_PATH_CAPACITY)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "path must end in a file's name, within %d bytes.",
                        FCU_PATH_CAPACITY);
    (void)snprintf(path, FCU_PATH_CAPACITY, "%.*s.", (int)(name - given), given);
    if (!fcu_path_resolve(folder, path))
        return fcu_fail(call, FCU_ERROR_FILE_NOT_FOUND, "the folder of %s does not exist.", given);
    return (fcu_path_join(path, folder, name) && strlen(path) < FCU_PATH_CAPACITY - FCU_RENDEZVOUS_SUFFIX_BYTES) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE, "path is too long.");
}

bool fcu_do_CommInitFromFile(fcu_call *call, uint64_t *comm, int32_t size, const char *path, int32_t rank,
                             fcu_comm_options *options)
{
    joining *join = check_place(call, size, rank) ? plan_joining(call, options) : NULL;
    return join && (size == 1 || settle_meeting_place(call, path, join->meeting.path)) &&
           (rank || fcu_nccl_check(call, fcu_nccl.GetUniqueId(&join->id))) &&
           make_comm(call, call->context, join, size, rank, options->timeout_ns, comm);
}

static bool pin_contexts_of_ranks(fcu_call *call, const uint64_t *handles, uint64_t size, fcu_object **contexts)
{
    for (uint64_t i = 0; i < size; i++) {
        CUdevice device = 0;
        if (!fcu_pin_context(call, handles[i], "contexts", &contexts[i]) ||
            !find_primary_device(call, contexts[i] = contexts[i]->context, &device))
            return false;
        for (uint64_t k = 0; k < i; k++)
            if (contexts[k]->native == contexts[i]->native)
                return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                                "device %d is listed twice. Each rank needs a device of its own.", device);
    }
    return true;
}

bool fcu_do_CommInitAll(fcu_call *call, uint64_t *comms, const uint64_t *contexts, uint64_t size, uint64_t *pairs,
                        uint64_t pair_count)
{
    fcu_options keys;
    fcu_comm_options options = {0};
    if (!fcu_at_most(call, size, MOST_RANKS, "size") || !check_place(call, (int64_t)size, 0) ||
        !fcu_options_open(call, &keys, pairs, pair_count) || !fcu_read_COMM(call, &keys, &options) ||
        !fcu_options_close(call, &keys))
        return false;
    fcu_object **objects = fcu_scratch(call, size, sizeof(fcu_object *));
    joining *join =
        objects && pin_contexts_of_ranks(call, contexts, size, objects) ? plan_joining(call, &options) : NULL;
    if (!join || !fcu_nccl_check(call, fcu_nccl.GetUniqueId(&join->id)))
        return false;
    for (int32_t rank = 0; rank < (int32_t)size; rank++) {
        if (make_comm(call, objects[rank], join, (int32_t)size, rank, options.timeout_ns, &comms[rank]))
            continue;
        while (rank--)
            withdraw_comm(call, comms[rank]);
        memset(comms, 0, size * sizeof *comms);
        return false;
    }
    return true;
}

bool fcu_do_CommSplit(fcu_call *call, uint64_t *part, fcu_object *object, int32_t color, int32_t key,
                      fcu_comm_options *options, uint64_t timeout_ns)
{
    fcu_comm *parent = object->native;
    if (color < FCU_COMM_NO_COLOR)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "color is %d, and must be FCU_COMM_NO_COLOR or from 0 up.",
                        (int)color);
    (void)fcu_comm_notice_reset(parent);
    joining *join = plan_joining(call, options);
    if (!join || !fcu_comm_take_turn(call, parent, &(fcu_deadline){timeout_ns, 0}))
        return false;
    join->parent = parent;
    join->color = color;
    join->key = key;
    uint64_t own_timeout_ns = options->timeout_ns ? options->timeout_ns : parent->timeout_ns;
    bool started = color == FCU_COMM_NO_COLOR ? start_joining(call, join)
                                              : make_comm(call, parent->context, join, 0, 0, own_timeout_ns, part);
    if (!started)
        fcu_comm_end_turn(parent);
    return started;
}
