"""Writes each fuzz target's first inputs: corpus.py BUILD FOLDER."""

import importlib
import platform
import random
import struct
import sys
from pathlib import Path

PTX = '// \xe9\n.version 7.0\n.target sm_90a\n.file 1 "caf\xe9.cu"\n/* \u20ac */\xa0.entry k() { ret; }\n'
SOURCE = '#include "a.h" // c\n/* c */ # include <b.h>\nauto r = u8R"x(\n)x", c = \'"\', n = 1\'000; \\\n'
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")


def texts() -> list[bytes]:
    return [PTX.replace("\n", end).encode(encoding) for encoding in ENCODINGS for end in ("\n", "\r\n", "\r")]


def elf(machine: int, contents: bytes) -> bytes:
    """Its sections are: none, names, symbols, relocations, and the contents."""
    names = b"\0.nv_fatbin\0".ljust(16, b"\0")
    sections = [
        (0, 0, 0, 0, 0),
        (0, 3, 384, 16, 0),
        (0, 2, 400, 48, 1),
        (0, 4, 448, 24, 2),
        (1, 1, 472, len(contents), 0),
    ]
    header = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1A\x08", 1, machine, 1, 0, 0, 64, 90 << 8, 64, 56, 0, 64, 5, 1)
    table = b"".join(struct.pack("<II16xQQI20x", *section) for section in sections)
    return header + table + names + bytes(72) + contents


def fatbin(kind: int, code: bytes) -> bytes:
    entry = struct.pack("<HHIQIIII32xII8x", kind, 0x101, 80, len(code), 0, 64, 7 << 16, 90, 72, 0) + code
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def archive(member: bytes) -> bytes:
    index = struct.pack(">II", 1, 76)
    return b"!<arch>\n" + b"".join(
        b"%-48s%-10d`\n" % (name, len(part)) + part for name, part in ((b"/", index), (b"a.o/", member))
    )


def images(build: Path) -> list[bytes]:
    cubin = elf(190, bytes(8))
    host_object = elf(62, fatbin(2, cubin))
    compiled = [path.read_bytes() for path in (*build.glob("sim/kernels.*"), *build.glob("sim/unlinked.*"))]
    return [cubin, fatbin(1, texts()[0] + b"\0"), fatbin(2, cubin), host_object, archive(host_object), *compiled]


def library(needed: bytes) -> bytes:
    machine = 183 if platform.machine() == "aarch64" else 62
    header = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, machine, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    whole = struct.pack("<II6Q", 1, 4, 0, 0, 0, 224 + len(needed), 0, 0)
    dynamic = struct.pack("<II6Q", 2, 4, 176, 176, 0, 48, 0, 0)
    return header + whole + dynamic + struct.pack("<6Q", 5, 224, 1, 0, 0, 0) + needed


def installations() -> list[bytes]:
    listings = [
        b"cublas\n\1libcublas.so.12\n\1libcublasLt.so.12.4.5.8\n\1libcublas.so",
        b"nvrtc\n\6libnvrtc.so.13\n\6libnvrtc-builtins.so.13.0\n\x09nvidia_cuda_nvrtc-13.0.88.dist-info",
        b"cudnn\n\x08libcudnn.so.9\n\x08libcudnn_graph.so.9\n\x08libcudnn_engines_x.so.9.1\n"
        b"\x09nvidia_cudnn_cu12-9.1.0.70.dist-info",
        b"cusolver\n\1libcusolver.so.11\n\1libcusparse.so.12\n\1libnvJitLink.so.12\n\1libcublas.so.11",
        b"cuda_fp16.h\n\2cuda_fp16.h\n\1libcudart.so.11.0",
        b"nvcc\n\3nvcc\n\1libcudart.so.13",
    ]
    return [listing + b"\0" + library(b"libcublasLt.so.12\0") for listing in listings]


def option_arrays() -> list[bytes]:
    draw = random.Random(1)
    return [bytes([call]) + draw.randbytes(3 * pairs) for call in range(16) for pairs in (0, 1, 4)]


def programs() -> list[bytes]:
    """Whole modules, and a kernel for every twentieth instruction that the simulator is compared on."""
    tests = Path(__file__).resolve().parents[1]
    sys.path.append(str(tests / "simulator"))
    instructions = importlib.import_module("instruction_cases")
    kernels = [(instructions.HEADER + case.code).encode() for case in instructions.instruction_cases()]
    files = [tests / "fuzz/everything.ptx", *tests.glob("images/*.ptx"), *tests.glob("kernels/*.ptx")]
    return [path.read_bytes() for path in files] + kernels[::20]


def main() -> None:
    build, folder = map(Path, sys.argv[1:])
    corpora = {
        "image": images(build) + texts(),
        "encoding": [*texts(), SOURCE.encode()],
        "options": option_arrays(),
        "ptx": programs(),
        "toolkit": installations(),
    }
    for target, inputs in corpora.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main()
