"""What the description does not say: which calls must be left out or kept rare, and which values get a call past its
first checks. An export that is not named here is called all the same. Patterns match whole names."""

import re
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
MEBIBYTE = 1 << 20

WEIGHTS = {
    r"fcuCheckpointProcessLock|fcuMulticastCreate": 0,  # later calls would wait for another process or device
    r"fcuComm(InitRank|GetUniqueId)": 0,  # a made-up id names a socket; fcuCommInitFromFile does the work of both
    r"fcuComm(Init.*|Split)": 0.003,
    r"fcuComm(Destroy|Abort)|fcuCheckpoint.*|fcuCoredumpSet.*": 0.1,
    r"fcuGetExportTable|fcuDeviceGetNvSciSyncAttributes|fcuToolkitAddRoot|fcuCommGetVersion|fcuCacheClear": 0.02,
    r"fcuCtxCreate|fcuDevicePrimaryCtxReset": 0.02,  # these and the next take long
    r"fcuCompile|fcuModuleCompile": 0.005,
    r"fcuDevicePrimaryCtxRelease|fcuToolkit.*|fcuGreenCtxCreate|fcuCtxSetLimit": 0.1,
    r"fcuLink(Add.*|Complete)|fcuModuleLoad.*|fcuLibraryLoad.*|fcuMem.*Host(Alloc|Register)?|fcuMemPoolCreate": 0.3,
    r"fcuGraph(AddNode|AddKernelNode|Instantiate|Launch|Clone)|fcuStreamEndCapture|fcuLaunchKernel": 3,
}

ZERO, DEVICE, MAPPED = ["zero"], ["device"], ["mapped"]

# By "function.parameter" or by key. These hold always, since anything else could keep the device busy for good, or
# would be an address that points nowhere.
RULES: dict[str, list[Any]] = {
    r"fcuMemAlloc(Managed|FromPoolAsync).bytes": [0, 1, 4, 64, 256, 4096, 65536],  # too much managed memory hangs a GPU
    r"fcuStreamWaitValue...address|.*_WAIT_VALUE_ADDRESS": [ZERO],
    r"fcuStreamWaitValue...value|.*_WAIT_VALUE_VALUE(64)?": [0],
    r"fcuStreamWaitValue...flags|.*_WAIT_VALUE_FLAGS": [0, 1],
    r".*_CONDITIONAL_NODE_TYPE": [0, 0, 2, 3],  # no while loops
    r".*_FD": [-1],
    r"fcuCheckpoint.*\.pid": [["pid"]],
    r".*_COREDUMP_ENABLE_.*": [0, 0, 0, 2],
    r"fcuCommInitFromFile.size": [1, 1, 1, 1, 0],  # no other rank would come
    r"fcuComm.*\.(count|bytes)": [0, 1, 4, 16, 64, 2**64 - 1, 2**64 - 1],
    r".*_(SHARED_DATA|WIN32_.*|NV_SCI_.*|HOST_UNIVERSAL_.*)|.*\.(attribute_list|gpu)": [0],
    r".*\.(egl_stream|sync|get_proc_address|adapter|d3d_\w+)|fcuGraphicsEGLRegisterImage.image": [0],
    r".*_ATOMIC_REDUCTION_ADDRESS": [DEVICE, MAPPED],
    r".*\.timeout_ns": [0, 1000, 1000000, 2**64 - 1],
    r"fcuBufferWrap.address": [DEVICE, ["plus", DEVICE, 1024], 0],
    r"fcuBufferWrap.bytes": [0, 64, 256, 4096],
    # With the flags for core dumps, a fault would have all of the device written to a file.
    r"fcu(CtxCreate|CtxSetFlags|DevicePrimaryCtxSetFlags).flags": [0, 0, 0, 1, 2, 3, 4, 8, 16, 128, 256],
    r"fcuCtxSetLimit.value": [0, 1, 64, 1024, 2048],
    r".*_MEM_DECOMPRESS_(SRC|DST|DST_ACT_BYTES)": [DEVICE],
    r".*_COMPILE_SOURCE_SIZE": [0],
    # An array that waits for memory points nowhere until then.
    r".*_ARRAY3D_DESCRIPTOR_FLAGS": [0, 0, 0, 1, 2, 3, 4, 8, 16, 32],
}

# These hold most of the time.
HINTS: dict[str, list[Any]] = {
    r".*(\.|_)(grid|block|GRID_DIM|BLOCK_DIM|CLUSTER_DIM)_[xX]": [1, 2, 4, 32],
    r".*(\.|_)(grid|block|GRID_DIM|BLOCK_DIM|CLUSTER_DIM)_[yzYZ]": [1, 1, 1, 2],
    r"fcuMem(Address.*|Create|Map|Unmap|SetAccess|GetHandleForAddressRange).bytes": [2 * MEBIBYTE],
    r"fcuStreamWriteValue...address|.*_WRITE_VALUE_ADDRESS": [MAPPED],
    r"fcuLaunch(Run|Submit).bytes": [12],
    r"fcuComm.*\.(rank|root|peer|color)": [0],
    r".*_COMM_TIMEOUT_NS": [5 * 10**9],
    r"fcuBuffer(Create|View|Wrap).type": [0],
    r"fcuBufferCreate.flags": [0, 0, 1, 2, 3, 4],
    r"fcuBufferCreate.bytes": [256, 256, 256, 4096, 0, 8 * MEBIBYTE],
    r"fcuBuffer(View|Upload|Download).bytes": [64, 256],
    r"fcuBuffer(View|Wrap).flags": [0, 0, 8, 16],
    r".*\.pattern_bytes": [1, 2, 4, 16],
    r".*\.(bytes|sizes)|.*_(BYTESIZE|SIZE_IN_BYTES|NUM_BYTES)": [4, 64, 256, 4096, 65536],
    r".*(pitch|PITCH|PITCH_IN_BYTES|strides)": [512],
    r".*(SRC|DST)_HEIGHT": [64],
    r".*(width|height|width_bytes|WIDTH|HEIGHT|WIDTH_IN_BYTES|_dims)": [1, 4, 16, 16],
    r".*(DEPTH|level_count|CONDITIONAL_NODE_SIZE|element_strides)": [1, 1, 2],
    r".*(CHANNELS|channels|ELEMENT_SIZE)": [1, 2, 4],
    r".*(_FORMAT|\.format)": [1, 3, 32],
    r".*(offset|alignment|wanted_address|index|level|ordinal|device|_starts|_id|shared_bytes)": [0],
    r".*(_ID|OFFSET.*|_[XYZ]|_X_IN_BYTES)": [0],
    r".*(location_types?|LOCATION_TYPE|ALLOC_TYPE|ALLOCATION_PROP_TYPE|DEVICE_BIT_MASK|HANDLE_TYPES)": [1],
    r".*(Shareable.*|MemPool|AddressRange)\.type|fcu(GreenCtxCreate|GreenCtxStreamCreate|UserObjectCreate).flags": [1],
    r"fcu.*UserObject.*\.count|fcuLinkAdd.*\.type|.*DevResource.type|.*\.rank": [1],
    r".*\.edges": [0, 0, 0, 0x10001, 0x10002, 2],
    r"fcuTensorMapEncode.*\.(interleave|swizzle|l2_promotion|oob_fill|data_type)": [0],
    r"fcuGraphInstantiate.flags|.*_GRAPH_INSTANTIATE_FLAGS": [0, 0, 1, 8],
    r".*\.min_count": [8, 16],
    r".*_MEMORY_TYPE": [2, 2, 2, 1, 3],
    r"fcu(Func|Kernel)SetAttribute.attribute": [8, 9, 11, 12, 13, 14, 15],
    r"fcu(Func|Kernel)SetAttribute.value": [0, 1, 2],
}

TEXTS = {
    r".*(DotPrint|DumpToFile).path": ["written", "written", "no/such/folder", ""],
    r"fcuCommInitFromFile.path": ["meeting"] * 6 + ["no/such/folder"],
    r".*\.path": ["harmless.ptx"] * 6 + ["absent", ""],
    r".*\.source": ['extern "C" __global__ void first(float *data, int count) {}'] * 4 + ["wrong"],
    r".*\.(flags|instances)": [""],
    r".*\.declaration": ["float *data, int count", "const float *data, int count", "int", ""],
    r".*(Global|Managed)\.name": ["variable", "variable", "first"],
    r"fcuToolkit.*": ["cudart", "cuda.h", "absent", ""],
    r"fcu(IsAvailable|GetConstant|TypeFromName).*": ["fcuInit", "FCU_SUCCESS", "float32", ""],
    r".*\.symbol": ["cuInit", "absent"],
    r".*": ["first", "first", "second", "variable", ""],
}

# The structs that each type of node takes.
NODE_STRUCTS = {
    0: ["KERNEL_NODE"],
    1: ["MEMCPY_NODE", "MEMCPY3D"],
    2: ["MEMSET_NODE_V2", "MEMSET_NODE"],
    3: ["HOST_NODE", "HOST_NODE_V2"],
    4: ["CHILD_GRAPH_NODE"],
    5: [],
    6: ["EVENT_WAIT_NODE"],
    7: ["EVENT_RECORD_NODE"],
    10: ["MEM_ALLOC_NODE", "MEM_POOL_PROPS", "MEM_ACCESS_DESC"],
    11: ["MEM_FREE_NODE"],
    12: ["BATCH_MEM_OP_NODE", "STREAM_MEM_OP"],
    13: ["CONDITIONAL_NODE"],
    14: ["MEMCPY_BATCH_NODE", "MEMCPY_ATTRIBUTES"],
    18: ["FABRIC_CPY_BATCH_NODE", "FABRIC_COPY_BATCH_OP"],
}

SELDOM_STRUCTS = {"JIT", "CTX_CIG", "EXEC_AFFINITY", "RESOURCE_VIEW_DESC", "COMPILE_UNIT", "TOOLKIT", "COMM"}

# Keys that the description leaves optional, and that few calls can do without.
WANTED_KEYS = (
    r".*_(FUNC|ARGS_ADDRESS|ARG_SIZES_ADDRESS|GRAPH_OUT_ADDRESS|DPTR|LOCATION_TYPE|RES_TYPE)"
    r"|.*_(SRC|DST)_(HOST|DEVICE|PITCH|HEIGHT)"
)

# By function: words in the name of the call whose results it usually wants.
MAKERS = {
    r"fcuMem(Advise|Prefetch.*|Discard.*|RangeGet.*)|fcuStreamAttachMemAsync": "Managed",
    r"fcuMem(Map|Unmap|SetAccess|GetAccess|RetainAllocationHandle)": "AddressReserve",
    r"fcuGraphAddMemFreeNode": "MemAllocNode",
    r"fcuGraph(Exec)?Kernel.*": "KernelNode",
    r"fcuGraph(Exec)?Memcpy.*": "MemcpyNode",
    r"fcuGraph(Exec)?Memset.*": "MemsetNode",
    r"fcuGraph(Exec)?Host.*": "HostNode",
    r"fcuGraph(Exec)?Child.*": "ChildGraphNode",
    r"fcuGraph(Exec)?EventRecord.*": "EventRecordNode",
    r"fcuGraph(Exec)?EventWait.*": "EventWaitNode",
    r"fcuGraph(Exec)?BatchMemOp.*": "BatchMemOpNode",
    r"fcuGraphMem(Alloc|Free).*": "GraphAddMem",
}

# Where any address may go, even a freed one, because no work reads or writes through it.
ADDRESS_GROUPS = {"memory", "pool", "virtual_memory", "pointer", "managed", "sharing"}

# Whose memory work may be given. What is allocated in a stream's order would point nowhere on any other stream.
MAKERS_OF_WORKING_MEMORY = {
    "fcuMemAlloc",
    "fcuMemAllocPitch",
    "fcuMemAllocManaged",
    "fcuMemAllocHost",
    "fcuMemHostAlloc",
    "fcuMemAddressReserve",
}


def first_match(table: dict[str, T], name: str) -> T | None:
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, name)), None)


@cache
def advice_on(name: str) -> tuple[list[Any] | None, list[Any] | None]:
    return first_match(RULES, name), first_match(HINTS, name)


@cache
def maker_for(function: str) -> str:
    return first_match(MAKERS, function) or "?"
