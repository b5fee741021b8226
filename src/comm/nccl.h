/* The little of NCCL that flatcu uses. tests/comm/nccl_header.c holds it against NCCL's own header. */
#ifndef FCU_COMM_NCCL_H
#define FCU_COMM_NCCL_H

#include <stddef.h>

/* An older one takes no abort in a group, and so frees a communicator under the thread that a timeout breaks off. */
enum { FCU_NCCL_OLDEST = 22200 };
enum { FCU_NCCL_CONFIG_VERSION = 22800 };
#define FCU_NCCL_CONFIG_MAGIC 0xcafebeefU
#define FCU_NCCL_UNSET (-2147483647 - 1)

/* Results. */
enum { FCU_NCCL_INTERNAL_ERROR = 3, FCU_NCCL_INVALID_ARGUMENT = 4, FCU_NCCL_IN_PROGRESS = 7 };

enum {
    FCU_NCCL_INT8,
    FCU_NCCL_UINT8,
    FCU_NCCL_INT32,
    FCU_NCCL_UINT32,
    FCU_NCCL_INT64,
    FCU_NCCL_UINT64,
    FCU_NCCL_FLOAT16,
    FCU_NCCL_FLOAT32,
    FCU_NCCL_FLOAT64,
    FCU_NCCL_BFLOAT16,
    FCU_NCCL_FLOAT8_E4M3,
    FCU_NCCL_FLOAT8_E5M2,
};

typedef struct {
    char bytes[128];
} fcu_nccl_id;

/* Each release reads as much of it as it knows. */
typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking, cgaClusterSize, minCTAs, maxCTAs;
    const char *netName;
    int splitShare, trafficClass;
    const char *commName;
    int collnetEnable, CTAPolicy, shrinkShare, nvlsCTAs, nChannelsPerNetPeer, nvlinkCentricSched;
} fcu_nccl_config;

/* The test gives these NCCL's own types. */
#ifndef FCU_NCCL_FUNCTION_TYPES
#define FCU_NCCL_FUNCTION_TYPES
typedef int fcu_nccl_result, fcu_nccl_type, fcu_nccl_reduction;
typedef fcu_nccl_id fcu_nccl_id_argument;
typedef fcu_nccl_config fcu_nccl_config_argument;
#endif
typedef struct ncclComm *fcu_nccl_comm;
struct CUstream_st;

/* clang-format off */
#define FCU_NCCL_FUNCTIONS(X)                                                                                          \
    X(fcu_nccl_result, GetVersion, int *)                                                                              \
    X(const char *, GetErrorString, fcu_nccl_result)                                                                   \
    X(const char *, GetLastError, fcu_nccl_comm)                                                                       \
    X(fcu_nccl_result, GetUniqueId, fcu_nccl_id_argument *)                                                            \
    X(fcu_nccl_result, CommInitRankConfig, fcu_nccl_comm *, int, fcu_nccl_id_argument, int, fcu_nccl_config_argument *) \
    X(fcu_nccl_result, CommSplit, fcu_nccl_comm, int, int, fcu_nccl_comm *, fcu_nccl_config_argument *)                \
    X(fcu_nccl_result, CommCount, fcu_nccl_comm, int *)                                                                \
    X(fcu_nccl_result, CommUserRank, fcu_nccl_comm, int *)                                                             \
    X(fcu_nccl_result, CommGetAsyncError, fcu_nccl_comm, fcu_nccl_result *)                                            \
    X(fcu_nccl_result, CommDestroy, fcu_nccl_comm)                                                                     \
    X(fcu_nccl_result, CommAbort, fcu_nccl_comm)                                                                       \
    X(fcu_nccl_result, CommRegister, fcu_nccl_comm, void *, size_t, void **)                                           \
    X(fcu_nccl_result, CommDeregister, fcu_nccl_comm, void *)                                                          \
    X(fcu_nccl_result, GroupStart, void)                                                                               \
    X(fcu_nccl_result, GroupEnd, void)                                                                                 \
    X(fcu_nccl_result, AllReduce, const void *, void *, size_t, fcu_nccl_type, fcu_nccl_reduction, fcu_nccl_comm,      \
      struct CUstream_st *)                                                                                            \
    X(fcu_nccl_result, Broadcast, const void *, void *, size_t, fcu_nccl_type, int, fcu_nccl_comm,                     \
      struct CUstream_st *)                                                                                            \
    X(fcu_nccl_result, Reduce, const void *, void *, size_t, fcu_nccl_type, fcu_nccl_reduction, int, fcu_nccl_comm,    \
      struct CUstream_st *)                                                                                            \
    X(fcu_nccl_result, AllGather, const void *, void *, size_t, fcu_nccl_type, fcu_nccl_comm, struct CUstream_st *)    \
    X(fcu_nccl_result, ReduceScatter, const void *, void *, size_t, fcu_nccl_type, fcu_nccl_reduction, fcu_nccl_comm,  \
      struct CUstream_st *)                                                                                            \
    X(fcu_nccl_result, Send, const void *, size_t, fcu_nccl_type, int, fcu_nccl_comm, struct CUstream_st *)            \
    X(fcu_nccl_result, Recv, void *, size_t, fcu_nccl_type, int, fcu_nccl_comm, struct CUstream_st *)
/* clang-format on */

typedef struct {
#define FCU_NCCL_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    FCU_NCCL_FUNCTIONS(FCU_NCCL_MEMBER)
#undef FCU_NCCL_MEMBER
} fcu_nccl_functions;

#endif
