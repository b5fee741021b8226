"""Gives real compilers' images to flatcu and to the bare driver. flatcu must load whatever the driver loads, and must
call none of them damaged."""

import argparse
import ctypes
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from compilers import Compiler
from files import images_under

INVALID_IMAGE = 200
OWN_REFUSALS = ("is damaged", "is cut short", "is not 64-bit")


class Loaders:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.flatcu = ctypes.CDLL(os.environ["FLATCU_LIBRARY"])
        self.context = ctypes.c_uint64()
        if status := self.flatcu.fcuDevicePrimaryCtxRetain(ctypes.byref(self.context), 0):
            sys.exit(self.message(status))
        self.flatcu.fcuCtxSetCurrent(self.context)
        self.load = self.bare_function(b"cuModuleLoadData")
        self.unload = self.bare_function(b"cuModuleUnload")

    def bare_function(self, name: bytes) -> Callable[..., int]:
        address = ctypes.c_uint64()
        flags, found = ctypes.c_uint64(0), ctypes.c_int()
        self.flatcu.fcuGetProcAddress(name, ctypes.byref(address), 2000, flags, ctypes.byref(found))
        return ctypes.CFUNCTYPE(ctypes.c_int)(address.value)

    def message(self, status: int) -> str:
        room = ctypes.create_string_buffer(4096)
        self.flatcu.fcuGetErrorMessage(status, room, ctypes.c_uint64(len(room)), None)
        return room.value.decode()

    def bare(self, image: bytes) -> int:
        module = ctypes.c_void_p()
        status = self.load(ctypes.byref(module), image)
        if status == 0:
            self.unload(module)
        return status

    def checked(self, image: bytes) -> int:
        module = ctypes.c_uint64()
        status: int = self.flatcu.fcuModuleLoadData(
            self.context, ctypes.byref(module), image, ctypes.c_uint64(len(image))
        )
        if status == 0:
            self.flatcu.fcuModuleUnload(module)
        return status

    def judge(self, name: str, image: bytes) -> str:
        if self.verbose:
            print(name, flush=True)
        status = self.checked(image)
        message = self.message(status)
        if status == INVALID_IMAGE and "Link it with the rest" in message:
            return "unlinked"  # The bare driver crashes on these.
        is_own = status == INVALID_IMAGE and any(words in message for words in OWN_REFUSALS)
        if is_own or (status and self.bare(image) == 0):
            print(f"FAILED {name}: {message}", flush=True)
            return "failed"
        return "refused by the driver too" if status else "loaded"


def compiled_by(folder: Path, architectures: list[int] | None) -> Iterator[tuple[str, bytes]]:
    compiler = Compiler(next(folder.rglob("libnvrtc.so.*")))
    for architecture in compiler.architectures():
        if not architectures or architecture in architectures:
            yield from compiler.images(architecture)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/real_images", description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, help="images and libraries, or folders of them")
    parser.add_argument("--nvrtc", type=Path, metavar="FOLDER", help="also compile, with the NVRTC in this folder")
    parser.add_argument("--sm", type=int, nargs="+", help="for these architectures only")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep what it compiles, for another machine")
    parser.add_argument("--verbose", "-v", action="store_true", help="name each image first, to find one that crashes")
    arguments = parser.parse_args()
    compiled = list(compiled_by(arguments.nvrtc, arguments.sm)) if arguments.nvrtc else []
    for name, image in compiled if arguments.save else []:
        (arguments.save / name).write_bytes(image)

    loaders = Loaders(arguments.verbose)
    sources: list[tuple[str, Iterable[tuple[str, bytes]]]] = [("NVRTC", compiled)] if compiled else []
    outcomes: Counter[str] = Counter()
    for source, images in [*sources, *((str(place), images_under(place)) for place in arguments.places)]:
        own = Counter(loaders.judge(name, image) for name, image in images)
        print(f"{source}: of {own.total()} images, {own['loaded']} loaded, {own['unlinked']} need a link", flush=True)
        outcomes += own
    tried, failed = outcomes.total(), outcomes["failed"]
    print(f"{tried - failed} passed, {failed} failed, 0 skipped")
    return int(failed > 0 or tried == 0)


if __name__ == "__main__":
    sys.exit(main())
