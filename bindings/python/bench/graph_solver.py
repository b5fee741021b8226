"""Conjugate gradients for Poisson's equation on a square, as graphs of flatcu and of CuPy with the same kernels."""

from importlib import import_module
from itertools import cycle
from typing import Any

import flatcu
from flatcu import Buffer, Graph, Stream
from race import Race

SIDE, THREADS, STEPS_IN_A_GRAPH, TOLERANCE = 256, 256, 10, 1e-12
CELLS = SIDE * SIDE
# Where its arrays happen to lie moves a solver's time by more than the sides differ, so each side has several.
COPIES = 8
# sums holds r·r, then p·Ap, then the next r·r.
SOURCE = (
    f"#define SIDE {SIDE}\n"
    + r"""
#define CELL int i = blockIdx.x * blockDim.x + threadIdx.x
__device__ void accumulate(double *sum, double value) {
    for (int reach = 16; reach; reach /= 2) value += __shfl_down_sync(~0u, value, reach);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, value);
}
extern "C" {
__global__ void start(double *x, double *r, double *p, double *q, double *sums) {
    CELL; x[i] = 0; r[i] = p[i] = 1;
    if (i < 3) sums[i] = i ? 0 : SIDE * SIDE;
}
__global__ void apply(double *x, double *r, const double *p, double *q, double *sums) {
    CELL, column = i % SIDE, row = i / SIDE;
    q[i] = 4 * p[i] - (column ? p[i - 1] : 0) - (column < SIDE - 1 ? p[i + 1] : 0)
                    - (row ? p[i - SIDE] : 0) - (row < SIDE - 1 ? p[i + SIDE] : 0);
    accumulate(sums + 1, p[i] * q[i]);
}
__global__ void advance(double *x, double *r, const double *p, const double *q, double *sums) {
    CELL; double alpha = sums[0] / sums[1];
    x[i] += alpha * p[i]; r[i] -= alpha * q[i];
    accumulate(sums + 2, r[i] * r[i]);
}
__global__ void turn(double *x, const double *r, double *p, double *q, const double *sums) {
    CELL; p[i] = r[i] + sums[2] / sums[0] * p[i];
}
__global__ void shift(double *x, double *r, double *p, double *q, double *sums) {
    sums[0] = sums[2]; sums[1] = sums[2] = 0;
}
}"""
)
WHOLE = CELLS // THREADS, THREADS
STEP = {"apply": WHOLE, "advance": WHOLE, "turn": WHOLE, "shift": (1, 1)}


class WithFlatcu:
    def __init__(self, context: flatcu.Context) -> None:
        module, self.stream = flatcu.Module.compile(context, SOURCE), Stream(context)
        self.kernels = {name: module.kernel(name) for name in ("start", *STEP)}
        self.arrays = [Buffer(context, length, "float64") for length in (CELLS, CELLS, CELLS, CELLS, 3)]

    def solve(self) -> int:
        """Captures the graph, and gives the number of steps."""
        with Graph.capture(self.stream) as graph:
            for _ in range(STEPS_IN_A_GRAPH):
                for name, shape in STEP.items():
                    self.kernels[name].launch(*shape, *self.arrays)
        self.kernels["start"].launch(*WHOLE, *self.arrays, stream=self.stream)
        steps = 0
        while self.arrays[-1].tolist()[0] > TOLERANCE * CELLS:
            graph.launch()
            steps += STEPS_IN_A_GRAPH
        return steps


class WithCuPy:
    def __init__(self) -> None:
        cupy: Any = import_module("cupy")
        module, self.stream = cupy.RawModule(code=SOURCE), cupy.cuda.Stream(non_blocking=True)
        self.kernels = {name: module.get_function(name) for name in ("start", *STEP)}
        self.arrays = tuple(cupy.empty(length, "float64") for length in (CELLS, CELLS, CELLS, CELLS, 3))

    def solve(self) -> int:
        with self.stream:
            self.stream.begin_capture()
            for _ in range(STEPS_IN_A_GRAPH):
                for name, (grid, block) in STEP.items():
                    self.kernels[name]((grid,), (block,), self.arrays)
            graph = self.stream.end_capture()
            self.kernels["start"](WHOLE[:1], WHOLE[1:], self.arrays)
            steps = 0
            while self.arrays[-1].get()[0] > TOLERANCE * CELLS:
                graph.launch()
                steps += STEPS_IN_A_GRAPH
        return steps


def race_solvers(race: Race, context: flatcu.Context) -> None:
    ours, theirs = [WithFlatcu(context) for _ in range(COPIES)], [WithCuPy() for _ in range(COPIES)]
    (steps,) = {each.solve() for each in ours} | {each.solve() for each in theirs}
    assert steps > 0
    our_turns, their_turns = cycle(ours), cycle(theirs)
    race.run(
        f"conjugate gradients, {steps} steps",
        1,
        1,
        lambda: next(our_turns).solve(),
        rounds=151,
        cupy=lambda: next(their_turns).solve(),
    )
