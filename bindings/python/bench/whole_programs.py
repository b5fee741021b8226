"""Races the steps around a launch against CuPy and PyTorch: memory, copies, waits, their arrays, and compiling.

It needs a GPU and both libraries. Arguments choose among its parts, and it fails if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from typing import Any

import flatcu
from flatcu import Buffer, Context, PinnedBuffer, Stream
from graph_solver import race_solvers
from race import Race

try:
    cupy, numpy, torch = map(import_module, ("cupy", "numpy", "torch"))
except ImportError as error:
    print(f"whole programs are left out: {error}")
    sys.exit()

THREADS, COMPILES = 256, 5
ADD = """extern "C" __global__ void add(int n, const float *x, const float *y, float *z) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = x[i] + y[i];
}"""
ADD_VIEWS = """#include <flatcu/view.h>
__global__ void add(flatcu::view<const float, 1> x, flatcu::view<const float, 1> y, flatcu::view<float, 1> z) {
    z(threadIdx.x) = x(threadIdx.x) + y(threadIdx.x);
}"""
COMPILED = {
    "a small kernel": 'extern "C" __global__ void kernel(int *keys) { *keys = 1; }',
    "a CUB kernel": """#include <cub/block/block_radix_sort.cuh>
extern "C" __global__ void kernel(int *keys) {
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    __shared__ Sort::TempStorage storage;
    int own[4];
    for (int i = 0; i < 4; i++) own[i] = keys[4 * threadIdx.x + i];
    Sort(storage).Sort(own);
    for (int i = 0; i < 4; i++) keys[4 * threadIdx.x + i] = own[i];
}""",
}
# What a process does before the clock starts, and what is timed.
COMPILERS = {
    "flatcu": ("import flatcu; context = flatcu.Context()", "flatcu.Module.compile(context, source).kernel('kernel')"),
    "cupy": ("import cupy; cupy.empty(1)", "cupy.RawKernel(source, 'kernel', options=('--std=c++17',)).compile()"),
}


def race_memory(race: Race, context: Context) -> None:
    def make_and_drop(size: str, length: int) -> None:
        race.run(
            f"make and drop {size}",
            1,
            20,
            lambda: Buffer(context, length, "float32"),
            cupy=lambda: cupy.empty(length, "f"),
            torch=lambda: torch.empty(length, device="cuda"),
        )

    make_and_drop("4 KiB", 1 << 10)
    make_and_drop("4 MiB", 1 << 20)
    make_and_drop("256 MiB", 1 << 26)
    race.run(
        "make and drop 4 MiB pinned",
        1,
        5,
        lambda: PinnedBuffer(context, 1 << 20, "float32"),
        cupy=lambda: cupy.cuda.alloc_pinned_memory(4 << 20),
        torch=lambda: torch.empty(1 << 20, pin_memory=True),
    )


def race_kernels(race: Race, context: Context) -> None:
    kernel, raw_kernel = flatcu.Module.compile(context, ADD).kernel("add"), cupy.RawKernel(ADD, "add")
    length, small = 1 << 20, numpy.ones(THREADS, "f")
    buffer = Buffer.from_host(context, numpy.ones(length, "f"))
    array, tensor = cupy.ones(length, "f"), torch.ones(length, device="cuda")

    def add(x: Buffer, y: Buffer, n: int = length) -> Buffer:
        z = Buffer(context, n, "float32")
        kernel.launch((n + THREADS - 1) // THREADS, THREADS, n, x, y, z)
        return z

    def add_with_cupy(x: object, y: object, n: int = length) -> Any:
        z = cupy.empty(n, "f")
        raw_kernel(((n + THREADS - 1) // THREADS,), (THREADS,), (numpy.int32(n), x, y, z))
        return z

    def request() -> Any:
        x = Buffer.from_host(context, small)
        return numpy.asarray(add(x, x, THREADS))

    def request_with_cupy() -> object:
        x = cupy.asarray(small)
        return add_with_cupy(x, x, THREADS).get()

    def request_with_torch() -> object:
        x = torch.from_numpy(small).cuda()
        return (x + x).cpu().numpy()

    assert (request() == 2).all()
    race.run(
        "three kernels with temporaries",
        0.75,
        20,
        lambda: add(add(add(buffer, buffer), buffer), buffer),
        cupy=lambda: add_with_cupy(add_with_cupy(add_with_cupy(array, array), array), array),
        torch=lambda: tensor + tensor + tensor + tensor,
    )
    race.run("1 KiB up, a kernel, 1 KiB down", 0.75, 50, request, cupy=request_with_cupy, torch=request_with_torch)
    tensor_sum, array_sum = torch.empty_like(tensor), cupy.empty_like(array)
    with_views = flatcu.Module.compile(context, ADD_VIEWS).kernel("add")
    for label, launch in (
        ("launch on three PyTorch tensors", lambda: kernel.launch(1, 32, 32, tensor, tensor, tensor_sum)),
        ("the same, as views", lambda: with_views.launch(1, 32, tensor, tensor, tensor_sum)),
    ):
        race.run(
            label,
            1,
            100,
            launch,
            cupy=lambda: raw_kernel(
                (1,), (32,), (numpy.int32(32), tensor.data_ptr(), tensor.data_ptr(), tensor_sum.data_ptr())
            ),
        )
    race.run(
        "launch on three CuPy arrays",
        1,
        100,
        lambda: kernel.launch(1, 32, 32, array, array, array_sum),
        cupy=lambda: raw_kernel((1,), (32,), (numpy.int32(32), array, array, array_sum)),
    )


def race_waits(race: Race, context: Context) -> None:
    buffer, array, tensor = Buffer.zeros(context, 1, "float32"), cupy.zeros(1, "f"), torch.zeros(1, device="cuda")
    race.run("read one number", 1, 50, buffer.tolist, cupy=array.item, torch=tensor.item)
    race.run("wait for an idle device", 1.5, 50, context.synchronize, torch=torch.cuda.synchronize)
    stream, theirs = Stream(context), cupy.cuda.Stream(non_blocking=True)
    race.run("wait for an idle stream", 1, 50, stream.synchronize, cupy=theirs.synchronize)


def race_copies(race: Race, context: Context) -> None:
    length = 1 << 27
    buffer, array = Buffer.zeros(context, length, "float32"), cupy.zeros(length, "f")
    tensor = torch.zeros(length, device="cuda")
    race.run(
        "512 MiB into a new array", 1, 1, lambda: numpy.asarray(buffer), rounds=5, cupy=array.get, torch=tensor.cpu
    )


def time_compile(name: str, source: str, folder: str) -> float:
    """Milliseconds, in a new process whose caches are all in the folder."""
    before, timed = COMPILERS[name]
    code = (
        f"{before}; source = {source!r}; from time import perf_counter as now; at = now(); {timed}; print(now() - at)"
    )
    caches = {
        variable: f"{folder}/{variable}" for variable in ("FLATCU_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
    }
    return float(subprocess.check_output([sys.executable, "-c", code], env=os.environ | caches)) * 1e3


def race_compiles(race: Race, context: Context) -> None:
    for label, source in COMPILED.items():
        first: dict[str, list[float]] = {name: [] for name in COMPILERS}
        second: dict[str, list[float]] = {name: [] for name in COMPILERS}
        for name in [*COMPILERS] * COMPILES:
            with tempfile.TemporaryDirectory() as folder:
                for times in (first, second):
                    times[name].append(time_compile(name, source, folder))
        race.report(f"{label}, in a first process", 1, first, "ms")
        race.report(f"{label}, in a second process", 0.5, second, "ms")


def main() -> None:
    parts = race_memory, race_kernels, race_waits, race_copies, race_solvers, race_compiles
    by_name = {each.__name__.removeprefix("race_"): each for each in parts}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"the parts are {', '.join(by_name)}")
    context, race = Context(), Race(torch.cuda.synchronize)
    print(f"{context.device.name}, CuPy {cupy.__version__}, PyTorch {torch.__version__}")
    for name in sys.argv[1:] or by_name:
        by_name[name](race, context)
    if race.missed:
        sys.exit(f"these miss their targets: {'; '.join(race.missed)}")


if __name__ == "__main__":
    main()
