"""flatcu::view, with NumPy over pinned memory as the other library."""

import ctypes
import random
import struct

import flatcu
import numpy as np
import pytest
from flatcu import Buffer, Graph, Module, PinnedBuffer, raw
from support import MILLISECOND, Tensor, described

SOURCE = """#include <flatcu/view.h>
struct Pair { int a, b; };
__global__ void gather(flatcu::view<const int, 3> from, int *to) {
    for (long long i = 0; i < from.size(); i++) to[i] = from[i];
}
__global__ void transpose(flatcu::view<const int, 2> from, signed char gap, flatcu::view<int, 2> to) {
    for (int i = 0; i < from.shape[0]; i++) for (int j = 0; j < from.shape[1]; j++) to(j, i) = from(i, j);
}
__global__ void sum(flatcu::view<Pair, 1> pairs) { pairs(0).a += pairs(1).b; }"""


@pytest.fixture(scope="module")
def views(context):
    return Module.compile(context, SOURCE)


@pytest.fixture
def cube(context):
    return np.asarray(PinnedBuffer.from_host(context, np.arange(60, dtype="i4").reshape(3, 4, 5)))


@pytest.mark.parametrize("offer", [Tensor, described])
def test_a_view_takes_any_strided_array(context, views, cube, offer):
    chance, gather = random.Random(1), views.kernel("gather")
    arrays = [np.broadcast_to(cube[0, 0], (2, 3, 5)), cube[1], cube[1, :, 2], cube[1, 2, 3:4].reshape(()), cube[:0]]
    for _ in range(20):
        slices = tuple(slice(chance.choice([None, 1]), None, chance.choice([1, 2, -1, -2])) for _ in range(3))
        arrays.append(cube[slices].transpose(chance.sample(range(3), 3)))
    for array in arrays:
        gather.launch(1, 1, offer(array), out := Buffer(context, array.size, "int32"))
        assert out.tolist() == array.ravel().tolist()


def test_buffers_in_views_are_ordered_also_in_a_graph(context, stream, spin, views, cube):
    transpose, x, y = views.kernel("transpose"), Buffer(context, (2, 3), "int32"), Buffer(context, (3, 2), "int32")
    assert "transpose(view<const int32, 2> from, int8 gap, view<int32, 2> to)" in repr(transpose)
    with Graph.capture(stream) as graph:
        transpose.prepare(1, 1).run(x.read_only(), 0, y)
    spin.launch(1, 1, 20 * MILLISECOND, stream=stream)
    transpose.launch(1, 1, Tensor(cube[0, :3, :2]), 0, x, stream=stream)
    graph.launch(flatcu.Stream(context))
    assert y.tolist() == cube[0, :3, :2].tolist()


def test_a_view_of_structs_takes_records(context, views):
    pairs = Buffer.from_host(context, np.array([(1, 2), (3, 4)], "i4,i4"))
    views.kernel("sum").launch(1, 1, pairs)
    assert pairs.tolist() == [(5, 2), (3, 4)]


def test_what_a_view_would_misread_is_refused(context, views, cube):
    transpose, x = views.kernel("transpose"), Buffer(context, (2, 2), "int32")
    for value, error, words in [
        (Tensor(cube), ValueError, "3 dimensions"),
        (x.view("float32"), flatcu.Error, "array of float32"),
        (x.view("int64"), TypeError, "have 8 bytes"),
        (x.read_only(), flatcu.Error, "read-only"),
        (described(cube[0], strides=(20, 6)), ValueError, "whole elements"),
    ]:
        with pytest.raises(error, match=words):
            transpose.launch(1, 1, x, 0, value)


@pytest.mark.parametrize(
    ("shape", "strides", "words"),
    [
        ((1, 2, 2), (0, -2, 1), None),
        ((1, 2, 3), (0, 2, 1), "span 20 bytes, and it has 16"),
        ((1, 3, 1), (0, -(2**63), 1), "span"),
        ((1, -1, 1), (0, 1, 1), "length -1"),
        ((2, 2), (2, 1), "takes 56 bytes"),
    ],
)
def test_the_library_keeps_a_view_within_its_buffer(context, views, shape, strides, words):
    x, out = Buffer.from_host(context, range(4), "int32"), Buffer(context, 4, "int32")
    packed = struct.pack(f"Q{2 * len(shape)}qQ", x.buffer_handle, *shape, *strides, out.buffer_handle)
    marks = (ctypes.c_uint64 * 2)(raw.FCU_ARG_BUFFER + len(shape) * raw.FCU_ARG_VIEW_AXIS, raw.FCU_ARG_BUFFER)
    status = raw.fcuLaunch(views.kernel("gather").handle, 1, 1, 1, 1, 1, 1, 0, 0, packed, marks, 2, 2**64 - 1)
    if words:
        with pytest.raises(flatcu.Error, match=words):
            flatcu.check(status)
    else:
        assert (status, out.tolist()) == (0, [2, 3, 0, 1])


def test_a_source_with_views_is_cached(context, views):
    program, cached = ctypes.c_uint64(), ctypes.c_int32()
    for _ in range(2):
        flatcu.check(raw.fcuCompile(ctypes.byref(program), 0, SOURCE.encode(), None, None, None, 0))
        flatcu.check(raw.fcuProgramWasCached(ctypes.byref(cached), program.value))
        flatcu.check(raw.fcuProgramDestroy(program.value))
    assert cached.value
