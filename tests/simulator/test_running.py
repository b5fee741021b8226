"""Choosing the simulator, and what its kernels do besides computing."""

import struct

import device
import pytest
from abi import OUT, call, get
from support import in_child

ORDERED = r"""
extern "C" __global__ void ordered(float *sum, unsigned *tickets)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, noise = id;
    for (unsigned i = 0; i < blockIdx.x * 37 % 200; i++)
        noise = noise * 1664525 + 1013904223;
    atomicAdd(sum, 1.0f / (noise % 9999 + 1));
    tickets[1 + atomicAdd(tickets, 1)] = id;
    if (id % 999 == 0)
        printf("%u ", id);
}
"""

PRINTING = r"""
extern "C" __global__ void print(long long n)
{
    int count = printf("%d|%5u|%-4x|%+.3f|%c|%s|%.2s|%lld|%08.2e|%%|%hd|%*d|%g\n", -1, 7u, 255, 0.5f, 'z', "text",
                       "cut", n, 1234.5, (short)-3, 4, 9, 1e-5);
    printf("thread %d had %d\n", threadIdx.x, count);
}
"""


def words_at(address, count):
    return list(struct.unpack(f"{count}i", device.download(address, 4 * count)))


def run_once(source, flags=""):
    out = device.upload(bytes(8))
    device.launch(device.load(device.image_of(source, flags)), "k", (1,), (1,), (out,))
    return words_at(out, 1)[0]


def test_the_device_says_what_it_is():
    assert device.name() == "Simulated GPU 0"


def test_a_kernel_is_not_known_by_its_name():
    assert [run_once(f'extern "C" __global__ void k(int *out) {{ *out = {n}; }}') for n in (1, 2)] == [1, 2]


@pytest.mark.parametrize("flags", ["-G", "--use_fast_math", "-arch=compute_75"])
def test_it_runs_what_other_flags_make(flags):
    source = """
        struct Pair { int a; float b; };
        __device__ Pair made(int a) { return {a, exp2f(a)}; }
        extern "C" __global__ void k(int *out) { Pair pair = made(*out + 5); *out = pair.a + (int)pair.b; }
    """
    assert run_once(source, flags) == 37


@pytest.mark.parametrize("flags", ["", "-G"])
def test_a_function_gets_its_variable_arguments(flags):
    source = """
        __device__ __noinline__ int sum(int pairs, ...) {
            va_list rest;
            va_start(rest, pairs);
            int total = 0;
            while (pairs--) { total += va_arg(rest, int); total += va_arg(rest, double); }
            va_end(rest);
            return total;
        }
        __device__ __noinline__ int outer(int n) { return sum(n + 2, 1, 20.0, 300, 4000.0) + sum(n); }
        extern "C" __global__ void k(int *out) { *out = outer(*out) + sum(*out + 1, 50000, 0.0); }
    """
    assert run_once(source, flags) == 54321


def test_a_breakpoint_that_is_not_reached_and_a_profilers_trigger_change_nothing():
    assert run_once('extern "C" __global__ void k(int *out) { if (*out) __brkpt(); __prof_trigger(1); *out = 3; }') == 3


def test_variables_have_the_alignment_that_they_ask_for():
    source = """
        __device__ __align__(4096) char a[1], b[1], c[1], d[1];
        __device__ char *volatile places[] = {a, b, c, d};
        extern "C" __global__ void k(int *out) {
            *out = 0;
            for (int i = 0; i < 4; i++) *out += (unsigned long long)places[i] % 4096 == 0;
        }"""
    assert run_once(source) == 4


def test_a_cubin_is_refused_with_the_way_to_get_ptx():
    with pytest.raises(RuntimeError, match=r"only machine code.*-arch=compute_90"):
        run_once('extern "C" __global__ void k(int *out) {}', "-arch=sm_90")


def test_printf():
    line = "-1|    7|ff  |+0.500|z|text|cu|1099511627776|1.23e+03|%|-3|   9|1e-05\n"
    said = in_child(f"launch(load(image_of({PRINTING!r})), 'print', (1,), (2,), (2**40,)); synchronize()")
    assert said == 2 * line + "thread 0 had 13\nthread 1 had 13\n"


def test_results_do_not_depend_on_the_number_of_threads():
    program = f"""
        out = upload(bytes(8 + 4 * 19200))
        launch(load(image_of({ORDERED!r})), "ordered", (300,), (64,), (out, out + 4))
        data = download(out, 8 + 4 * 19200)
        ctypes.CDLL(None).fflush(None)
        print(data[:4].hex(), struct.unpack("19201I", data[4:]) == (19200, *range(19200)))
    """
    alone = in_child(program, THREADS=1)
    assert alone.startswith("0 999 1998 ")
    assert alone.endswith(" True\n")
    assert in_child(program, THREADS=7) == alone


def test_a_kernel_waits_for_one_on_another_stream():
    module = device.load(
        device.image_of("""
            extern "C" __global__ void wait(volatile int *words) { while (!words[0]); words[1] = words[0] + 1; }
            extern "C" __global__ void wake(volatile int *words) { words[0] = 41; }
        """)
    )
    words = device.upload(bytes(8))
    first, second = (get("fcuStreamCreate", device.context(), OUT, 1) for _ in range(2))
    device.synchronize()
    device.launch(module, "wait", (3,), (40,), (words,), stream=first)
    device.launch(module, "wake", (1,), (1,), (words,), stream=second)
    call("fcuStreamSynchronize", first)
    assert words_at(words, 2) == [41, 42]


def test_a_function_with_no_model_is_refused():
    with pytest.raises(RuntimeError, match="does not have the function cuCheckpointProcessGetState"):
        get("fcuCheckpointProcessGetState", 1, OUT)


@pytest.mark.parametrize(
    "setting", [{"THREADS": "many"}, {"DEVICES": 99}, {"COMPUTE_CAPABILITY": 90}, {"LAG": "5us"}, {"POOLS": "no"}]
)
def test_a_bad_setting_is_an_error(setting):
    assert f"FLATCU_SIM_{next(iter(setting))} must be" in in_child("context()", **setting)


def test_the_environment_may_change_while_work_runs():
    # An unreadable list stands for one that setenv has just moved.
    program = """
        module = load(image_of('extern "C" __global__ void k(int *out) { *out = 7; }'))
        environment = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "environ")
        kept, environment.value = environment.value, 8
        out = allocate(4)
        launch(module, "k", (1,), (1,), (out,))
        data = download(out, 4)
        environment.value = kept
        print(data[0])
    """
    assert in_child(program) == "7\n"


HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("{" * 100, "limit is 64 levels of braces"),
        (".reg .b32 %r<999999>;", "limit is 262144 registers"),
        (".local .b8 big[600000];", "limit is 524288 bytes of local memory"),
        (".reg .b32 r; mov.b32 r, " + "(" * 100, "limit is 64 levels in an expression"),
        ("bra nowhere;", "line 5; fatal   : Unknown label 'nowhere'"),
        ("mov.b32 r, 1;", "Unknown symbol 'r'"),
        (".shared .b8 big[50000]; st.shared.b8 [big], 0;", "too much shared data"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_ptx_is_refused_when_it_is_loaded(body, words):
    with pytest.raises(RuntimeError, match=words):
        device.load(f"{HEAD}.entry k() {{\n{body}\n}}\n".encode())


@pytest.mark.parametrize(
    "instruction",
    [
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d,d}, {d}, {d}, {d,d}",
        "cp.async.bulk.commit_group",
        "ld.global.L2::cache_hint.b64 d, [d], d",
        "mov.u32 r, %clusterid.x",
        "barrier.cluster.arrive",
        "add.rn.unheard_of.f64 d, d, d",
    ],
    ids=lambda value: value.split()[0][:20],
)
def test_what_it_cannot_run_is_refused_before_the_kernel_starts(instruction):
    module = device.load(
        f"""{HEAD}.func helper() {{ .reg .b64 d; .reg .b32 r;
            {instruction}; }}
            .entry k(.param .u64 out) {{ .reg .b64 d; ld.param.u64 d, [out]; st.u32 [d], 1; call helper; }}
            .entry other() {{ ret; }}""".encode()
    )
    out = device.upload(bytes(4))
    with pytest.raises(RuntimeError) as refusal:
        device.launch(module, "k", (1,), (1,), (out,))
    assert f"`{instruction}` at PTX line 5" in str(refusal.value)
    device.launch(module, "other", (1,), (1,))
    assert words_at(out, 1) == [0]
