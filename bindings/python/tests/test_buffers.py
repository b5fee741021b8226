import array
import ctypes
import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import flatcu
import numpy as np
import pytest
from flatcu import Buffer, PinnedBuffer, _numbers
from support import MILLISECOND, driver_library, on_simulator, soon, used, used_at_rest

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"


@pytest.mark.parametrize("dtype", DTYPES.split())
def test_every_type_makes_the_round_trip(context, dtype):
    host = np.arange(6).reshape(2, 3).astype(dtype)
    buffer, pinned = Buffer.from_host(context, host), PinnedBuffer(context, (2, 3), host.dtype)
    assert (buffer.dtype, buffer.shape, buffer.nbytes, len(buffer)) == (dtype, (2, 3), host.nbytes, 2)
    assert buffer.download(pinned) is pinned
    buffer.clear()
    buffer.upload(pinned)
    for result in map(np.asarray, (buffer, pinned, np.from_dlpack(pinned), Buffer.from_host(context, pinned))):
        assert result.dtype == dtype and np.array_equal(result, host)
    assert buffer.tolist() == pinned.tolist() == host.tolist()
    buffer.fill(host[1, 2].item())
    assert buffer.view()[:1].item() == host[1, 2]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32", "float64"])
def test_short_and_long_lists_have_the_extreme_values(context, dtype):
    limits = (np.finfo if "float" in dtype else np.iinfo)(dtype)
    for length in (0, 1, 32, 33, 64, 65):
        host = np.resize(np.array([limits.min, limits.max, 1], dtype), length)
        assert Buffer.from_host(context, host).tolist() == host.tolist()


def test_host_data_of_any_layout_gives_the_right_values(context):
    grid = np.arange(24, dtype=np.int32).reshape(4, 6)
    for host in (grid.T, grid[::-1, ::2], np.broadcast_to(grid[0], (3, 6)), np.array(7), np.frombuffer(b"abcd", "u2")):
        assert Buffer.from_host(context, host).tolist() == host.tolist()
    for host in (b"\1\2", array.array("d", [1, 2]), (ctypes.c_short * 2)(1, 2)):
        assert Buffer.from_host(context, host).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (np.ones(4, ">i4"), TypeError, "byte-swapped"),
        (np.ones(4, "f4"), TypeError, "float32 elements"),
        (bytes(16), TypeError, "uint8 elements"),
        (np.ones(4, "i2,i2"), TypeError, "cannot be copied"),
        (np.ones(5, "i4"), ValueError, "shape"),
        (np.ones((4, 1), "i4"), ValueError, "shape"),
        ([1, 2, 3, 2**31], ValueError, "do not fit"),
        ([1, 2, 3, 0.5], ValueError, "do not fit"),
        ([[1, 2, 3], [4]], ValueError, "different lengths"),
        ([[1, 2], 3], ValueError, "different lengths"),
    ],
)
def test_a_wrong_upload_changes_nothing(context, data, error, words):
    buffer = Buffer.zeros(context, (2, 2), np.int32)
    with pytest.raises(error, match=words):
        buffer.upload(data)
    assert buffer.tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "complex64"])
def test_nested_sequences_give_the_array_that_numpy_makes(context, dtype):
    for data in ([[1, 0], [0, 0]], ([range(2)], [(1, 1)]), [np.arange(2), np.arange(2)], [[], []], [], 1):
        buffer, expected = Buffer.from_host(context, data, dtype), np.array(data, dtype)
        assert (buffer.shape, buffer.tolist()) == (expected.shape, expected.tolist())


def test_what_a_conversion_would_change_is_refused(context):
    endless = []
    endless.append(endless)
    for data, dtype, words in [
        (["False"], "bool", "neither true nor false"),
        ([1, np.complex64(1 + 2j)], "float32", "real number"),
        (np.datetime64("2020"), None, "not a dtype"),
        (endless, "int8", "no array"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            Buffer.from_host(context, data, dtype)


def test_a_download_needs_a_fitting_target(context):
    buffer = Buffer.zeros(context, 4, "uint16")
    for target in (np.frombuffer(bytes(8), "u2"), np.ones(8, "u2")[::2], np.ones(3, "u2"), np.ones(4, ">u2")):
        with pytest.raises((TypeError, ValueError)):
            buffer.download(target)


def test_impossible_sizes_are_refused(context):
    for shape, error in ((-1, ValueError), (2**64 + 8, OverflowError), (1.0, TypeError), (2**45, flatcu.Error)):
        with pytest.raises(error):
            Buffer(context, shape, "uint8")
    with pytest.raises(TypeError, match="not a dtype"):
        Buffer(context, 1, float)


def test_empty_arrays_do_nothing(context, saxpy):
    empty, pinned = Buffer.from_host(context, np.zeros((0, 3), "f4")), PinnedBuffer(context, (0, 3), "float32")
    saxpy.launch(0, 256, 0, 1.0, empty, empty)
    saxpy.prepare((1, 0), 256).run(0, 1.0, empty, empty)
    pinned.copy_from(empty)
    assert empty.tolist() == pinned.tolist() == [] and np.asarray(empty).shape == (0, 3)
    assert np.asarray(pinned).shape == np.asarray(pinned.__buffer__(0)).shape == (0, 3)
    assert Buffer(context, (3, 0), "int8").tolist() == [[], [], []]


def test_views_share_memory_and_keep_it(context):
    before = used_at_rest(context)
    whole = Buffer.from_host(context, range(6), "uint16").view(shape=(3, 2))
    part = whole[1:]
    part[-1:].upload([256, 1])
    assert whole.tolist() == [[0, 1], [2, 3], [256, 1]]
    whole.close()
    assert part.view("uint8").tolist() == [2, 0, 3, 0, 0, 1, 1, 0]
    with pytest.raises(ValueError, match="aligned"):
        part.view("uint64")
    with pytest.raises(ValueError, match="closed"):
        whole.tolist()
    assert used(context) > before
    del part, whole
    assert used(context) <= before


def test_closing_the_last_view_gives_the_memory_back(context):
    before = used_at_rest(context)
    with Buffer(context, 4, "uint8")[1:] as view:
        assert used(context) > before
    assert view.closed and used(context) == before


def test_pinned_memory_outlives_its_buffer_in_any_view(context):
    views = [PinnedBuffer.memoryview, np.asarray, np.from_dlpack] + [memoryview] * (sys.version_info >= (3, 12))
    before = used_at_rest(context)
    for make_view in views:
        with PinnedBuffer(context, 2, "float32") as pinned:
            pinned.memoryview()[1] = 2.5
            view = make_view(pinned)
        del pinned
        assert used(context) > before and view[1] == 2.5
        del view
        assert used(context) <= before


def test_a_dropped_buffer_lasts_until_its_stream_has_passed(context, stream, spin, saxpy):
    x, y = (Buffer.from_host(context, [1, 2], "float32", stream) for _ in range(2))
    result = PinnedBuffer(context, 2, "float32")
    spin.launch(1, 1, 30 * MILLISECOND, stream=stream)
    saxpy.launch(1, 2, 2, 2, x, y, stream=stream)
    result.copy_from(y)
    del x, y
    assert result.tolist() == [3, 6]


def test_a_download_follows_the_latest_stream(context, stream, spin, fill):
    buffer = Buffer.zeros(context, 2, "uint32")
    spin.launch(1, 1, 30 * MILLISECOND, stream=stream)
    fill.launch(1, 2, buffer, 9, 2, stream=stream)
    fill.launch(0, 2, buffer, 1, 2)  # Neither of these gives the default stream work.
    with pytest.raises(flatcu.Error):
        fill.launch(1, 2000, buffer, 1, 2)
    assert buffer[1:].tolist() == [9]


def test_a_download_follows_another_thread_s_own_stream(context, spin, fill):
    buffer = Buffer.zeros(context, 1, "uint32")

    def work():
        own = flatcu.Stream.borrow(context, flatcu.raw.FCU_STREAM_PER_THREAD)
        spin.launch(1, 1, 30 * MILLISECOND, stream=own)
        fill.launch(1, 1, buffer, 9, 1, stream=own)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
        assert buffer.item() == 9


def test_an_acquired_address_is_ordered(context, stream, spin, fill):
    buffer, other = Buffer.zeros(context, 2, "uint32"), flatcu.Stream(context)
    spin.launch(1, 1, 30 * MILLISECOND, stream=stream)
    fill.launch(1, 2, buffer, 9, 2, stream=stream)
    address = buffer.acquire(other)
    spin.launch(1, 1, 10 * MILLISECOND, stream=other)
    flatcu.check(flatcu.raw.fcuMemsetD32Async(address, 5, 1, other.handle))
    assert buffer.tolist() == [5, 9]


def test_a_copy_on_the_device_may_overlap_its_source(context):
    buffer = Buffer.from_host(context, host := np.arange(1 << 16, dtype="i4"))
    buffer[1:].copy_from(buffer[:-1])
    assert np.array_equal(np.asarray(buffer)[1:], host[:-1])


# The longer kernel outlasts one call's timeout, so the download is tried again.
@pytest.mark.parametrize("milliseconds", [20, 70])
def test_a_copy_between_contexts_follows_both_buffers(context, spin, fill, milliseconds):
    here, there = Buffer.zeros(context, 1, "uint32"), Buffer.zeros(flatcu.Context.create(), 1, "uint32")
    spin.launch(1, 1, milliseconds * MILLISECOND)
    fill.launch(1, 1, here, 9, 1)
    there.copy_from(here)
    here.fill(1)
    assert there.tolist() == [9]
    spin.launch(1, 1, milliseconds * MILLISECOND)
    fill.launch(1, 1, here, 2, 1)
    here.copy_from(there)
    there.fill(3)
    assert here.tolist() == [9]


def test_a_type_has_many_spellings(context):
    for spelling in ("f4", "<f4", "=f4", "f", "float32", np.float32, np.dtype("float32")):
        for _ in range(2):  # The second time, it is known.
            assert Buffer(context, 2, spelling).dtype == "float32"
    with pytest.raises(TypeError, match="byte-swapped"):
        Buffer(context, 2, ">f4")


def test_objects_say_what_they_are(context, stream, saxpy):
    assert repr(Buffer(context, (2, 3), "f4")) == "<flatcu.Buffer float32[2, 3] on device 0>"
    assert repr(PinnedBuffer(context, (), "i1")) == "<flatcu.PinnedBuffer int8[] for device 0>"
    assert "saxpy(int32 n, float32 a, const float32 *x, float32 *y)" in repr(saxpy) and "device 0" in repr(stream)
    assert flatcu.__version__.count(".") == 2


@pytest.mark.parametrize(
    ("dtype", "data", "values"),
    [
        ("bfloat16", "803f49c0807f", [1, -3.140625, np.inf]),
        ("float8_e4m3fn", "01be7e7f", [2**-9, -1.75, 448, np.nan]),
        ("float8_e5m2", "567bfc7d", [96, 57344, -np.inf, np.nan]),
        ("float8_e4m3fnuz", "407f80", [1, 240, np.nan]),
        ("float8_e8m0fnu", "007fff", [2**-127, 1, np.nan]),
        ("float6_e2m3fn", "1f21", [7.5, -0.125]),
        ("float4_e2m1fn", "0709", [6, -0.5]),
    ],
)
def test_narrow_floats_reach_the_host(context, dtype, data, values):
    buffer = Buffer.from_host(context, bytes.fromhex(data)).view(dtype)
    np.testing.assert_array_equal(buffer.tolist(), values)
    np.testing.assert_array_equal(np.asarray(buffer, "float64"), values)


def test_narrow_floats_agree_with_ml_dtypes(context):
    types, every_byte = pytest.importorskip("ml_dtypes"), np.arange(256, dtype="u1")
    for name in ["bfloat16", *_numbers.SMALL_FLOATS]:
        host = (every_byte % 2 ** min(types.finfo(name).bits, 7) if name[5] in "46" else every_byte).view(name)
        buffer = Buffer.from_host(context, host)
        assert buffer.dtype == np.asarray(buffer).dtype.name == name
        assert buffer.download(np.empty_like(host)).tobytes() == host.tobytes()
        np.testing.assert_array_equal(buffer.tolist(), host.astype("float32"))


def test_numbers_are_rounded_to_narrow_floats(context):
    buffer = Buffer.from_host(context, [1, 3.1415], "bfloat16")
    buffer[:1].fill(-0.5)
    assert buffer.tolist() == [-0.5, 3.140625]
    with pytest.raises(ValueError, match="needs one"):
        buffer.item()


def test_records_make_the_round_trip_and_must_fit_the_kernel(context):
    source = "struct P { char tag; double x; }; __global__ void twice(P *p) { p[threadIdx.x].x *= 2; }"
    twice, fields = flatcu.Module.compile(context, source).kernel("twice"), [("tag", "i1"), ("x", "f8")]
    buffer = Buffer.from_host(context, np.array([(1, 1.5), (2, 4)], np.dtype(fields, align=True)))
    twice.launch(1, 2, buffer)
    assert buffer.tolist() == np.asarray(buffer).tolist() == [(1, 3), (2, 8)]
    like = Buffer(context, 1, buffer.dtype)
    like.fill((7, 0.5))
    assert like.item() == (7, 0.5)
    with pytest.raises(TypeError, match=r"9 bytes.*16.*align=True"):
        twice.launch(1, 1, Buffer(context, 2, np.dtype(fields)))
    with pytest.raises(TypeError, match="Python objects"):
        Buffer(context, 1, np.dtype("i4,O"))


def test_garbage_is_collected_when_memory_runs_out(context):
    size = context.free_memory // 5 * 3
    gc.disable()
    try:
        for _ in range(3):
            cycle = [Buffer(context, size, "uint8")]
            cycle.append(cycle)
            del cycle
        with Buffer(context, size, "uint8"), pytest.raises(flatcu.Error, match=r"OUT_OF_MEMORY|out of memory"):
            Buffer(context, size, "uint8")
    finally:
        gc.enable()
    assert context.memory_statistics()["device_peak"] >= size
    context.trim()
    assert context.free_memory > size


@pytest.mark.skipif(not on_simulator(), reason="needs a driver that fails on request")
@pytest.mark.parametrize("need", ["texture", "overlapping copy", "share"])
def test_garbage_is_collected_for_what_else_needs_memory(context, need):
    has_pools, buffer = context.device.attribute("memory_pools_supported"), Buffer(context, 1024, "float32")
    allocation, attempt = {
        "texture": (b"cuArray3DCreate", lambda: flatcu.Texture(buffer)),
        "overlapping copy": (b"cuMemAllocFromPoolAsync", lambda: buffer[1:].copy_from(buffer[:-1])),
        "share": (b"cuMemAlloc", buffer.share),
    }[need]
    if not has_pools and need != "texture":
        pytest.skip("needs pools")

    def fail(times):
        status = flatcu.raw.FCU_ERROR_OUT_OF_MEMORY
        driver_library().flatcu_sim_fail(allocation, ctypes.c_uint64(0), ctypes.c_uint64(times), status)

    context.trim()
    gc.disable()
    try:
        cycle = [Buffer(context, 1, "uint8")]
        cycle.append(cycle)
        ending = weakref.finalize(cycle[0], fail, 0)
        del cycle
        fail(1000)
        attempt()
        assert not ending.alive
    finally:
        fail(0)
        gc.enable()


def test_host_memory_is_pinned_where_it_is(context, stream, spin, fill):
    host = np.zeros(1 << 16, "uint32")
    before = sys.getrefcount(host)
    with PinnedBuffer.register(context, host) as pinned:
        spin.launch(1, 1, 30 * MILLISECOND, stream=stream)
        fill.launch(1, 2, pinned, 9, 2, stream=stream)
        pinned.wait()
        assert host[:3].tolist() == [9, 9, 0] and sys.getrefcount(host) > before
    assert soon(lambda: sys.getrefcount(host) == before)
    with pytest.raises(ValueError, match="must be writable"):
        PinnedBuffer.register(context, bytes(4096))


def test_an_owner_that_has_its_buffer_is_collected(context):
    class Owner(PinnedBuffer):
        pass

    before, owner = used_at_rest(context), Owner(context, 1, "int8")
    owner.view = Buffer.from_address(context, owner.address, 1, "int8", owner)[:1]
    del owner
    assert soon(lambda: used(context) <= before)


class Lender:
    def __init__(self, context, ended):
        self.memory, self.ended = np.zeros(1, "u4"), ended
        self.pinned = PinnedBuffer.register(context, self.memory)

    def lend(self, context):
        return Buffer.from_address(context, self.pinned.address, 1, "uint32", self)

    def __del__(self):
        self.ended.append(int(self.memory[0]))


def test_an_owner_that_has_a_view_of_its_closed_buffer_is_collected(context):
    ended = []
    owner = Lender(context, ended)
    with owner.lend(context) as buffer:
        owner.view = buffer[:1]
    gc.collect()
    assert not ended
    del owner
    assert soon(lambda: ended)


@pytest.mark.parametrize("has_its_buffer", [False, True])
def test_an_owner_in_a_dead_cycle_outlasts_the_work(context, stream, gate, increment, has_its_buffer):
    ended = []
    owner = Lender(context, ended)
    cycle = [owner.lend(context)]
    cycle.append(cycle)
    owner.cycle = cycle if has_its_buffer else None
    increment.launch(1, 1, cycle[0], 1)
    context.synchronize()
    gc.collect()
    gate.hold(stream)
    increment.launch(1, 1, cycle[0], 1, stream=stream)
    del owner, cycle
    for generation in range(3):
        gc.collect(generation)
    assert not ended
    gate.open()
    assert soon(lambda: ended) and ended == [2]


@pytest.mark.parametrize("has_the_graph", [False, True])
def test_an_owner_that_has_its_buffer_outlasts_a_graph(context, stream, increment, has_the_graph):
    ended = []
    owner = Lender(context, ended)
    owner.buffer = owner.lend(context)
    with flatcu.Graph.capture(stream) as graph:
        increment.launch(1, 1, owner.buffer, 1)
    owner.graph = graph if has_the_graph else None
    del owner
    context.synchronize()
    gc.collect()
    assert not ended
    graph.launch()
    del graph
    assert soon(lambda: ended) and ended == [1]


@pytest.mark.parametrize("kind", [Buffer, PinnedBuffer])
@pytest.mark.parametrize("length", [65, 5000])
def test_a_long_record_fills_a_buffer_and_a_graph_keeps_it(context, stream, kind, length):
    dtype = np.dtype([("text", "u1", length)])
    first, second = np.frombuffer(np.random.default_rng(0).bytes(2 * length), dtype)
    buffer = kind(context, 7, dtype)
    with flatcu.Graph.capture(stream) as graph:
        buffer[2:].fill(first)
    buffer.fill(second)
    graph.launch()
    assert np.asarray(buffer).tobytes() == 2 * second.tobytes() + 5 * first.tobytes()


def test_another_process_opens_a_shared_buffer(context, run_python):
    buffer = Buffer.from_host(context, np.arange(4, dtype="i2").reshape(2, 2))
    shared = pickle.dumps(buffer.share())
    if on_simulator():  # It shares no memory between processes.
        code = f"import flatcu, pickle; print(pickle.loads({shared!r}).open(flatcu.Context()).shape)"
        assert run_python(code) == "(2, 2)"
        return
    code = f"""
        import flatcu, pickle
        buffer = pickle.loads({shared!r}).open(flatcu.Context())
        print(buffer.tolist())
        buffer.fill(7)
        buffer.wait()
    """
    assert run_python(code) == "[[0, 1], [2, 3]]" and buffer.tolist() == [[7, 7], [7, 7]]
