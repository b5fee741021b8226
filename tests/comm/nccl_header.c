/* Compiles only if what flatcu declares of NCCL agrees with NCCL's own header. */
#include <nccl.h>

#define FCU_NCCL_FUNCTION_TYPES
typedef ncclResult_t fcu_nccl_result;
typedef ncclDataType_t fcu_nccl_type;
typedef ncclRedOp_t fcu_nccl_reduction;
typedef ncclUniqueId fcu_nccl_id_argument;
typedef ncclConfig_t fcu_nccl_config_argument;

#include "comm/nccl.h"
#include "flatcu.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours " differs from " #theirs)

#define SAME_FUNCTION(result, name, ...)                                                                               \
    SAME(__builtin_types_compatible_p(result(__VA_ARGS__), __typeof__(nccl##name)), 1);
FCU_NCCL_FUNCTIONS(SAME_FUNCTION)

SAME(sizeof(int), sizeof(ncclResult_t));
SAME(sizeof(int), sizeof(ncclDataType_t));
SAME(sizeof(int), sizeof(ncclRedOp_t));
SAME(sizeof(fcu_nccl_id), sizeof(ncclUniqueId));
SAME(FCU_COMM_ID_SIZE, NCCL_UNIQUE_ID_BYTES);
SAME(FCU_COMM_NO_COLOR, NCCL_SPLIT_NOCOLOR);
SAME(FCU_NCCL_UNSET, NCCL_CONFIG_UNDEF_INT);
SAME(FCU_NCCL_INTERNAL_ERROR, ncclInternalError);
SAME(FCU_NCCL_INVALID_ARGUMENT, ncclInvalidArgument);
SAME(FCU_NCCL_IN_PROGRESS, ncclInProgress);

SAME(FCU_COMM_SUM, ncclSum);
SAME(FCU_COMM_PRODUCT, ncclProd);
SAME(FCU_COMM_MAX, ncclMax);
SAME(FCU_COMM_MIN, ncclMin);
SAME(FCU_COMM_AVERAGE, ncclAvg);

SAME(FCU_NCCL_INT8, ncclInt8);
SAME(FCU_NCCL_UINT8, ncclUint8);
SAME(FCU_NCCL_INT32, ncclInt32);
SAME(FCU_NCCL_UINT32, ncclUint32);
SAME(FCU_NCCL_INT64, ncclInt64);
SAME(FCU_NCCL_UINT64, ncclUint64);
SAME(FCU_NCCL_FLOAT16, ncclFloat16);
SAME(FCU_NCCL_FLOAT32, ncclFloat32);
SAME(FCU_NCCL_FLOAT64, ncclFloat64);
SAME(FCU_NCCL_BFLOAT16, ncclBfloat16);

#define SAME_FIELD(name)                                                                                               \
    SAME(offsetof(fcu_nccl_config, name), offsetof(ncclConfig_t, name));                                               \
    SAME(__builtin_types_compatible_p(__typeof__((fcu_nccl_config){0}.name), __typeof__((ncclConfig_t){0}.name)), 1)
SAME_FIELD(size);
SAME_FIELD(magic);
SAME_FIELD(version);
SAME_FIELD(blocking);
SAME_FIELD(cgaClusterSize);
SAME_FIELD(minCTAs);
SAME_FIELD(maxCTAs);
SAME_FIELD(netName);
SAME_FIELD(splitShare);

#if NCCL_VERSION_CODE >= 22807
SAME(FCU_NCCL_FLOAT8_E4M3, ncclFloat8e4m3);
SAME(FCU_NCCL_FLOAT8_E5M2, ncclFloat8e5m2);
SAME_FIELD(trafficClass);
SAME_FIELD(commName);
SAME_FIELD(collnetEnable);
SAME_FIELD(CTAPolicy);
SAME_FIELD(shrinkShare);
SAME_FIELD(nvlsCTAs);
SAME_FIELD(nChannelsPerNetPeer);
SAME_FIELD(nvlinkCentricSched);
#endif

int main(void)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    return config.magic != FCU_NCCL_CONFIG_MAGIC;
}
