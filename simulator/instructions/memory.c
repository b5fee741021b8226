/* Loads, stores, copies and addresses. */
#include <stdatomic.h>

#include "instructions.h"

/* A device that polls the host's memory is not a data race, so ThreadSanitizer hears only of its order. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define NOTE_ACQUIRE(at) __tsan_acquire((void *)(at))
#define NOTE_RELEASE(at) __tsan_release(at)
#else
#define NOTE_ACQUIRE(at) ((void)0)
#define NOTE_RELEASE(at) ((void)0)
#endif

__attribute__((no_sanitize("thread"))) static uint64_t load_strongly(const void *at, size_t size)
{
    uint64_t value = size == 8   ? __atomic_load_n((const uint64_t *)at, __ATOMIC_SEQ_CST)
                     : size == 4 ? __atomic_load_n((const uint32_t *)at, __ATOMIC_SEQ_CST)
                     : size == 2 ? __atomic_load_n((const uint16_t *)at, __ATOMIC_SEQ_CST)
                                 : __atomic_load_n((const uint8_t *)at, __ATOMIC_SEQ_CST);
    NOTE_ACQUIRE(at);
    return value;
}

__attribute__((no_sanitize("thread"))) static void store_strongly(void *at, size_t size, uint64_t value)
{
    NOTE_RELEASE(at);
    if (size == 8)
        __atomic_store_n((uint64_t *)at, value, __ATOMIC_RELEASE);
    else if (size == 4)
        __atomic_store_n((uint32_t *)at, (uint32_t)value, __ATOMIC_RELEASE);
    else if (size == 2)
        __atomic_store_n((uint16_t *)at, (uint16_t)value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint8_t *)at, (uint8_t)value, __ATOMIC_RELEASE);
}

#define LOAD_AS(type)                                                                                                  \
    SIM_EACH_LANE_QUICKLY(lanes, type value; memcpy(&value, at[l] + offset, sizeof value); result[l] = (uint64_t)value)
#define STORE_AS(type)                                                                                                 \
    SIM_EACH_LANE_QUICKLY(lanes, type value = (type)values[l]; memcpy(at[l] + offset, &value, sizeof value))

static void load_element(uint64_t *result, unsigned char *const *at, size_t offset, PtxType type, uint32_t lanes)
{
    unsigned bits = ptx_type_bits[type];
    if (bits == 32) {
        LOAD_AS(uint32_t);
    } else if (bits == 64) {
        LOAD_AS(uint64_t);
    } else if (bits == 16) {
        LOAD_AS(uint16_t);
    } else {
        LOAD_AS(uint8_t);
    }
    SimWidth width = sim_width(type);
    SIM_EACH_LANE(width.sign ? lanes : 0, result[l] = sim_extend(width, result[l]));
}

static void store_element(const uint64_t *values, unsigned char *const *at, size_t offset, size_t size, uint32_t lanes)
{
    if (size == 4) {
        STORE_AS(uint32_t);
    } else if (size == 8) {
        STORE_AS(uint64_t);
    } else if (size == 2) {
        STORE_AS(uint16_t);
    } else {
        STORE_AS(uint8_t);
    }
}

static void load_and_poll(SimWarp *warp, const PtxInstruction *in, uint32_t lanes, const SimAccessRequest *access)
{
    size_t size = access->size / in->count;
    uint64_t seen = 0;
    SIM_EACH_LANE(
        lanes, for (unsigned i = 0; i < in->count; i++) {
            uint64_t value = load_strongly(access->at[l] + i * size, size);
            SIM_OPERAND(i)[l] = sim_extend(sim_width(in->type), value);
            seen = (seen * 31 + value) * 1000003 + (uintptr_t)access->at[l];
        });
    sim_poll(warp, in, seen);
}

static SimStep load(SimWarp *warp, const PtxInstruction *in, uint32_t lanes)
{
    SimAccessRequest access;
    sim_access_of(&access, warp, in, in->count, SIM_READS);
    /* All lanes read the same parameter or constant. */
    bool uniform = in->operands[in->count] & 1 && (in->space == PTX_PARAM || in->space == PTX_CONST);
    int first = __builtin_ctz(lanes);
    uint32_t loading = uniform ? 1U << first : lanes;
    SimStep step = sim_locate(warp, in, loading, &access);
    if (step != SIM_STEP_NEXT)
        return step;
    if (access.ordered)
        load_and_poll(warp, in, loading, &access);
    for (unsigned i = 0; i < in->count; i++) {
        uint64_t *result = SIM_OPERAND(i);
        if (!access.ordered)
            load_element(result, access.at, i * (size_t)ptx_type_bits[in->type] / 8, in->type, loading);
        uint64_t value = result[first];
        SIM_EACH_LANE_QUICKLY(uniform ? lanes : 0, result[l] = value);
    }
    return SIM_STEP_NEXT;
}

static SimStep store(SimWarp *warp, const PtxInstruction *in, uint32_t lanes)
{
    SimAccessRequest access;
    size_t size = ptx_type_bits[in->type] / 8U;
    sim_access_of(&access, warp, in, 0, SIM_STORES);
    SimStep step = sim_locate(warp, in, lanes, &access);
    if (step != SIM_STEP_NEXT)
        return step;
    if (in->flags & PTX_ORDERING)
        sim_history_fence(warp);
    for (unsigned i = 0; i < in->count; i++) {
        const uint64_t *values = SIM_OPERAND(1 + i);
        if (!access.ordered)
            store_element(values, access.at, i * size, size, lanes);
        SIM_EACH_LANE(access.ordered ? lanes : 0, store_strongly(access.at[l] + i * size, size, values[l]));
    }
    warp->block->progressed |= in->space != PTX_LOCAL;
    return SIM_STEP_NEXT;
}

/* An asynchronous copy is done at once. What lies past the size of its source is zero. */
static SimStep copy_to_shared(SimWarp *warp, const PtxInstruction *in, uint32_t lanes)
{
    SimAccessRequest to, from = {.space = PTX_GLOBAL, .size = 1, .bases = SIM_OPERAND(1)};
    sim_access_of(&to, warp, in, 0, SIM_COPIES_TO);
    to.size = (uint32_t)SIM_OPERAND(2)[__builtin_ctz(lanes)];
    if (to.size != 4 && to.size != 8 && to.size != 16)
        return sim_fault(warp, in, __builtin_ctz(lanes), CUDA_ERROR_ILLEGAL_INSTRUCTION, "copies %zu bytes.", to.size);
    if (sim_locate(warp, in, lanes, &to) != SIM_STEP_NEXT)
        return SIM_STEP_FAULT;
    SIM_EACH_LANE(lanes, {
        size_t given = sim_min(in->operand_count > 3 ? (uint32_t)SIM_OPERAND(3)[l] : to.size, to.size);
        from.size = given == to.size ? given : 1;
        memset(to.at[l], 0, to.size);
        for (size_t done = 0; done < given; done += from.size) {
            from.offset = (uint64_t)(int32_t)in->target + done;
            if (sim_locate(warp, in, 1U << l, &from) != SIM_STEP_NEXT)
                return SIM_STEP_FAULT;
            memmove(to.at[l] + done, from.at[l], from.size);
        }
    });
    return SIM_STEP_NEXT;
}

static SimStep fence(SimWarp *warp, const PtxInstruction *in, SIM_UNUSED uint32_t lanes)
{
    static _Atomic unsigned all_fences;
    all_fences++;
    sim_history_fence(warp);
    sim_poll(warp, in, 0);
    return SIM_STEP_NEXT;
}

static SimStep nothing(SIM_UNUSED SimWarp *warp, SIM_UNUSED const PtxInstruction *in, SIM_UNUSED uint32_t lanes)
{
    return SIM_STEP_NEXT;
}

static bool lies_in(PtxSpace space, uint64_t address)
{
    if (space == PTX_GLOBAL)
        return address < PTX_WINDOW(0) || address >= PTX_WORKSPACE_WINDOW;
    return address - (space == PTX_PARAM ? PTX_PARAMETER_WINDOW : sim_window(space)) <= UINT32_MAX;
}

static SimStep shift_address(SimWarp *warp, const PtxInstruction *in, uint32_t lanes)
{
    uint64_t *result = SIM_OPERAND(0), shift = in->variant ? 0 - sim_window(in->space) : sim_window(in->space);
    const uint64_t *a = SIM_OPERAND(1);
    SIM_EACH_LANE_QUICKLY(lanes, result[l] = a[l] + shift);
    return SIM_STEP_NEXT;
}

/* clang-format off */
SIM_LANEWISE(sim_run_local_address, warp->frame->local_base + in->offset)
static SIM_LANEWISE(is_in_space, lies_in(in->variant, a))

enum { STORED = PTX_VALUES | PTX_BYTES, ACCESS = PTX_IN_SPACE | PTX_VECTOR | PTX_HINT | PTX_STRONG | PTX_ORDERING };

const PtxForm sim_memory_forms[] = {
    {"ld", STORED, ACCESS, "Da", load},
    {"ldu", STORED, ACCESS, "Da", load},
    {"st", STORED, ACCESS, "aS", store},
    {"cvta", PTX_SET(U64), PTX_IN_SPACE, "ds", shift_address, false},
    {"cvta.to", PTX_SET(U64), PTX_IN_SPACE, "ds", shift_address, true},
    {"isspacep.global", 0, 0, "du", is_in_space, PTX_GLOBAL},
    {"isspacep.shared", 0, 0, "du", is_in_space, PTX_SHARED},
    {"isspacep.shared::cta", 0, 0, "du", is_in_space, PTX_SHARED},
    {"isspacep.shared::cluster", 0, 0, "du", is_in_space, PTX_SHARED},
    {"isspacep.local", 0, 0, "du", is_in_space, PTX_LOCAL},
    {"isspacep.param", 0, 0, "du", is_in_space, PTX_PARAM},
    {"cp.async.global", 0, PTX_IN_SPACE | PTX_HINT, "abu?u", copy_to_shared},
    {"cp.async.commit_group", 0, 0, "", nothing},
    {"cp.async.wait_group", 0, 0, "u", nothing},
    {"cp.async.wait_all", 0, 0, "", nothing},
    {"membar", 0, PTX_HINT, "", fence},
    {"fence", 0, PTX_HINT | PTX_STRONG | PTX_ORDERING, "", fence},
    {"prefetch", 0, PTX_IN_SPACE | PTX_HINT, "a", nothing},
    {"prefetchu", 0, PTX_HINT, "a", nothing},
    {"pmevent", 0, 0, "u", nothing},
    /* A kernel starts only when the one before it has ended. */
    {"griddepcontrol.launch_dependents", 0, 0, "", nothing},
    {"griddepcontrol.wait", 0, 0, "", nothing},
    {NULL},
};
/* clang-format on */
