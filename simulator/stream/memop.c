#include "memop.h"
#include "../memory/allocation.h"
#include "stream.h"

#include <stdatomic.h>
#include <time.h>

enum { MAX_BATCH = 255, COMPARISON = 3 };

static bool is_wait(CUstreamBatchMemOpType type)
{
    return type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

/* 0 for a step that touches no memory. Waits and writes have one layout. */
static size_t memop_width(CUstreamBatchMemOpType type)
{
    if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WRITE_VALUE_32)
        return sizeof(uint32_t);
    return type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64 ? sizeof(uint64_t) : 0;
}

static bool is_satisfied(const CUstreamBatchMemOpParams *step)
{
    /* Narrow values move to the top, where the same arithmetic serves both widths. */
    void *memory = sim_pointer(step->waitValue.address);
    bool wide = memop_width(step->operation) == sizeof(uint64_t);
    uint64_t seen = wide ? *(_Atomic uint64_t *)memory : (uint64_t) * (_Atomic uint32_t *)memory << 32;
    uint64_t wanted = wide ? step->waitValue.value64 : (uint64_t)step->waitValue.value << 32;
    switch (step->waitValue.flags & COMPARISON) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(seen - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == wanted;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & wanted;
    default:
        return ~(seen | wanted) >> (wide ? 0 : 32);
    }
}

static bool is_wide_reduction(const CUstreamBatchMemOpParams *step)
{
    return step->atomicReduction.dataType == CU_STREAM_ATOMIC_REDUCTION_UNSIGNED_64;
}

#define REDUCE(word, step)                                                                                             \
    ((step)->atomicReduction.reductionOp == CU_STREAM_ATOMIC_REDUCTION_OP_ADD                                          \
         ? atomic_fetch_add(word, (step)->atomicReduction.value)                                                       \
     : (step)->atomicReduction.reductionOp == CU_STREAM_ATOMIC_REDUCTION_OP_AND                                        \
         ? atomic_fetch_and(word, (step)->atomicReduction.value)                                                       \
         : atomic_fetch_or(word, (step)->atomicReduction.value))

static void run_reduction(const CUstreamBatchMemOpParams *step)
{
    void *memory = sim_pointer(step->atomicReduction.address);
    if (is_wide_reduction(step))
        (void)REDUCE((_Atomic uint64_t *)memory, step);
    else
        (void)REDUCE((_Atomic uint32_t *)memory, step);
}

static CUresult run_batch(SimOperation *operation, CUresult fault)
{
    const SimBatch *batch = (SimBatch *)operation;
    for (const CUstreamBatchMemOpParams *step = batch->steps; step < batch->steps + batch->count; step++) {
        while (is_wait(step->operation) && !is_satisfied(step))
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        if (step->operation == CU_STREAM_MEM_OP_ATOMIC_REDUCTION)
            run_reduction(step);
        if (step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
            *(_Atomic uint32_t *)sim_pointer(step->writeValue.address) = step->writeValue.value;
        if (step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
            *(_Atomic uint64_t *)sim_pointer(step->writeValue.address) = step->writeValue.value64;
    }
    return fault;
}

static SimRange word_of_step(const CUstreamBatchMemOpParams *step)
{
    if (step->operation != CU_STREAM_MEM_OP_ATOMIC_REDUCTION)
        return (SimRange){step->waitValue.address, memop_width(step->operation)};
    return (SimRange){step->atomicReduction.address, is_wide_reduction(step) ? sizeof(uint64_t) : sizeof(uint32_t)};
}

CUresult sim_batch_new(SimOperation **operation, unsigned count, const CUstreamBatchMemOpParams *steps, unsigned flags)
{
    static const SimOperationType type = {.node_type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .run = run_batch};
    SIM_REQUIRE(steps && count <= MAX_BATCH && !flags);
    for (unsigned i = 0; i < count; i++) {
        SimRange word = word_of_step(&steps[i]);
        if (word.size) {
            SIM_REQUIRE(word.start % word.size == 0);
            SIM_TRY(sim_check_range(word.start, word.size));
        }
    }
    SimBatch *batch = sim_operation_new(&type, sizeof *batch + count * sizeof *steps);
    batch->count = count;
    memcpy(batch->steps, steps, count * sizeof *steps);
    for (unsigned i = 0; i < count; i++)
        sim_operation_need(&batch->operation, word_of_step(&steps[i]).start, word_of_step(&steps[i]).size);
    *operation = &batch->operation;
    return CUDA_SUCCESS;
}

static CUresult queue_batch(CUstream stream, unsigned count, const CUstreamBatchMemOpParams *steps, unsigned flags)
{
    SimOperation *operation;
    SIM_TRY(sim_stream(&stream));
    SIM_TRY(sim_batch_new(&operation, count, steps, flags));
    return sim_stream_submit(stream, operation);
}

/* cuda.h renames these, which a macro's argument would obey. */
#undef cuStreamWaitValue32
#undef cuStreamWaitValue64
#undef cuStreamWriteValue32
#undef cuStreamWriteValue64

#define SINGLE_STEP(name, version, type, member, Value)                                                                \
    SIM_MODEL(name, version, CUstream stream, CUdeviceptr address, Value value, unsigned flags)                        \
    {                                                                                                                  \
        CUstreamBatchMemOpParams step = {.waitValue = {type, address, {.member = value}, flags, 0}};                   \
        return queue_batch(stream, 1, &step, 0);                                                                       \
    }

#define GENERATION(narrow_version, wide_version)                                                                       \
    SINGLE_STEP(cuStreamWaitValue32, narrow_version, CU_STREAM_MEM_OP_WAIT_VALUE_32, value, cuuint32_t)                \
    SINGLE_STEP(cuStreamWriteValue32, narrow_version, CU_STREAM_MEM_OP_WRITE_VALUE_32, value, cuuint32_t)              \
    SINGLE_STEP(cuStreamWaitValue64, wide_version, CU_STREAM_MEM_OP_WAIT_VALUE_64, value64, cuuint64_t)                \
    SINGLE_STEP(cuStreamWriteValue64, wide_version, CU_STREAM_MEM_OP_WRITE_VALUE_64, value64, cuuint64_t)              \
    SIM_MODEL(cuStreamBatchMemOp, narrow_version, CUstream stream, unsigned count, CUstreamBatchMemOpParams *steps,    \
              unsigned flags)                                                                                          \
    {                                                                                                                  \
        return queue_batch(stream, count, steps, flags);                                                               \
    }

GENERATION(8000, 9000)
GENERATION(11070, 11070)
