"""Counts the steps of a Collatz sequence in one launch: a while node repeats a kernel until that kernel says stop."""

import os
import struct
import sys
from ctypes import addressof, create_string_buffer

from abi import OUT, ROOT, call, constant, get, options, words

START, STEPS = 27, 111
SKIPPED = 77


def main() -> None:
    if not get("fcuIsAvailable", OUT, b"fcuGraphConditionalHandleCreate"):
        print("conditional nodes need a driver for CUDA 12.3")
        sys.exit(SKIPPED)

    ctx = get("fcuDevicePrimaryCtxRetain", OUT, 0)
    module = get("fcuModuleLoad", ctx, OUT, os.fsencode(ROOT / "tests/kernels/conditional.gen.ptx"))
    step = get("fcuModuleGetFunction", OUT, module, b"collatz_step")
    stream = get("fcuStreamCreate", ctx, OUT, constant("STREAM_NON_BLOCKING"))
    state = get("fcuMemAlloc", ctx, OUT, 8)

    # The condition starts as 1 in every launch, and the kernel sets it after each step.
    graph = get("fcuGraphCreate", OUT, 0)
    condition = get("fcuGraphConditionalHandleCreate", OUT, graph, ctx, 1, constant("GRAPH_COND_ASSIGN_DEFAULT"))
    bodies = words(0)
    loop = options(
        GRAPH_NODE_TYPE="GRAPH_NODE_TYPE_CONDITIONAL",
        CONDITIONAL_NODE_HANDLE=condition,
        CONDITIONAL_NODE_TYPE="GRAPH_COND_TYPE_WHILE",
        CONDITIONAL_NODE_SIZE=len(bodies),
        CONDITIONAL_NODE_GRAPH_OUT_ADDRESS=addressof(bodies),
        CONDITIONAL_NODE_GRAPH_OUT_SIZE=len(bodies),
    )
    call("fcuGraphAddNode", ctx, OUT, graph, None, None, 0, *loop)
    call("fcuStreamBeginCaptureToGraph", stream, bodies[0], None, None, 0, constant("STREAM_CAPTURE_MODE_GLOBAL"))
    call("fcuLaunchKernel", step, 1, 1, 1, 1, 1, 1, 0, stream, words(condition, state), words(8, 8), 2)
    call("fcuStreamEndCapture", stream, OUT)
    executable = get("fcuGraphInstantiate", ctx, OUT, graph, 0)
    call("fcuGraphDestroy", graph)

    values = create_string_buffer(struct.pack("2I", START, 0), 8)
    call("fcuUpload", state, values, len(values), stream)
    call("fcuGraphLaunch", executable, stream)
    call("fcuDownload", values, state, len(values), stream)
    last, steps = struct.unpack("2I", values.raw)
    if (last, steps) != (1, STEPS):
        sys.exit(f"the loop stopped at {last}, after {steps} steps")
    print(f"{START} reaches 1 in {steps} steps")
    call("fcuDevicePrimaryCtxRelease", 0)


if __name__ == "__main__":
    main()
