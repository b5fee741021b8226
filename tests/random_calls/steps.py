"""Calls as data, and making them. A step can be written down before it runs, and run again without its neighbours.

An argument is a number, None for NULL, or a list that starts with its form:
    ["room", LABEL, BYTES]          zeroed memory, which later steps find by this step's number and the label
    ["list", LABEL, TYPE, ITEMS]    the same, holding these arguments
    ["value", STEP, LABEL, INDEX]   a 64-bit number from such memory, or 0 if that step is gone
    ["bytes", STEP, LABEL]          that memory itself
    ["plus", ARGUMENT, OFFSET]
    ["native", ARGUMENT]            the driver's pointer for a handle
    ["allocated", ARGUMENT]         an address if the steps have memory there, and else ["device"]
    ["device"]                      a pool's memory, which lasts as long as the process
    ["mapped"], ["zero"]            mapped memory that does too, for memory operations; a word of it that stays 0
    ["host", AREA], ["text", TEXT], ["image"], ["callback"], ["pid"]
"""

import ctypes
import mmap
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from advice import MAKERS_OF_WORKING_MEMORY

IMAGE = Path(__file__).with_name("harmless.ptx").read_bytes()
DEVICE_BYTES = 16 << 20
MAPPED_BYTES = 2 << 20
HOST_BYTES = 256 << 20
SPARE_BYTES = 512
PINNED, ON_DEVICE, READ_WRITE, BUFFER_ID = 1, 1, 3, 7
MASK = 2**64 - 1
WIDTHS = {"uint8_t": 1, "int32_t": 4, "uint32_t": 4, "int64_t": 8, "uint64_t": 8}
SCALARS = {"int32_t": ctypes.c_int32, "uint32_t": ctypes.c_uint32, "float": ctypes.c_float, "double": ctypes.c_double}
THIS_THREAD, OTHER_THREAD, BRIEF_THREAD = range(3)


class Step(NamedTuple):
    number: int
    function: str
    arguments: list[Any]
    thread: int = THIS_THREAD


Journal = list[tuple[Step, int | None]]  # with the status of each call that returned


class Caller:
    def __init__(self, functions: list[dict[str, Any]]) -> None:
        self.library = ctypes.CDLL(os.environ["FLATCU_LIBRARY"])
        for function in functions:
            types = [SCALARS.get(each["type"], ctypes.c_uint64) for each in function["parameters"]]
            getattr(self.library, function["name"]).argtypes = types
        self.memory: dict[tuple[int, str], ctypes.Array[ctypes.c_char]] = {}
        # A freed address may come to hold memory of the driver or of flatcu, where it points nowhere.
        self.allocations: set[int] = set()
        self.texts: dict[str, ctypes.Array[ctypes.c_char]] = {}
        self.areas = [mmap.mmap(-1, HOST_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) for _ in range(2)]
        self.hosts = [ctypes.addressof(ctypes.c_char.from_buffer(area)) for area in self.areas]
        self.image = ctypes.create_string_buffer(IMAGE)
        self.zeros = ctypes.create_string_buffer(SPARE_BYTES)
        # It does nothing, gives 0, and needs no interpreter.
        self.callback = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0
        self.other_thread = ThreadPoolExecutor(1)
        self.context = self.output_of("fcuDevicePrimaryCtxRetain", None, 0)
        # A pool's memory outlasts every context.
        stream = self.output_of("fcuCtxGetDefaultStream", self.context, None)
        self.device = self.output_of("fcuMemAllocAsync", None, DEVICE_BYTES, stream)
        self.zero = self.map_memory()
        self.mapped = self.zero + MAPPED_BYTES // 2
        if self.library.fcuMemsetD32(self.context, self.zero, 0, 2) or self.library.fcuCtxSynchronize(self.context):
            raise RuntimeError("the device does not work")

    def output_of(self, function: str, *arguments: int | None) -> int:
        """None stands for the output, which is 0 after a failure."""
        output = ctypes.c_uint64()
        getattr(self.library, function)(*(ctypes.addressof(output) if each is None else each for each in arguments))
        return output.value

    def allocation_at(self, address: int) -> int:
        return self.output_of("fcuPointerGetAttribute", None, BUFFER_ID, address)

    def options(self, **values: int) -> ctypes.Array[ctypes.c_uint64]:
        pairs: list[int] = []
        for name, value in values.items():
            key = ctypes.create_string_buffer(f"FCU_OPT_MEM_{name}".encode())
            pairs += [self.output_of("fcuGetConstant", None, ctypes.addressof(key)), value]
        return (ctypes.c_uint64 * len(pairs))(*pairs)

    def map_memory(self) -> int:
        """The driver refuses a memory operation on a pool's memory."""
        kind = self.options(ALLOCATION_PROP_TYPE=PINNED, ALLOCATION_PROP_LOCATION_TYPE=ON_DEVICE)
        access = self.options(ACCESS_DESC_ITEM=0, ACCESS_DESC_LOCATION_TYPE=ON_DEVICE, ACCESS_DESC_FLAGS=READ_WRITE)
        address = self.output_of("fcuMemAddressReserve", None, MAPPED_BYTES, 0, 0, 0)
        allocation = self.output_of("fcuMemCreate", None, MAPPED_BYTES, ctypes.addressof(kind), len(kind) // 2, 0)
        self.library.fcuMemMap(address, MAPPED_BYTES, 0, allocation, 0)
        self.library.fcuMemSetAccess(address, MAPPED_BYTES, ctypes.addressof(access), len(access) // 2)
        self.library.fcuMemRelease(allocation)
        return address

    def keep(self, step: int, label: str, contents: bytes, size: int) -> int:
        self.memory[step, label] = room = ctypes.create_string_buffer(contents, size + SPARE_BYTES)
        return ctypes.addressof(room)

    def value(self, step: int, label: str, index: int) -> int:
        room = self.memory.get((step, label))
        return ctypes.c_uint64.from_buffer(room, 8 * index).value if room else 0

    def resolve(self, step: int, argument: Any) -> int:
        if not isinstance(argument, list):
            return (argument or 0) & MASK
        match argument:
            case ["value", source, label, index]:
                return self.value(source, label, index)
            case ["room", label, size]:
                return self.keep(step, label, b"", size)
            case ["list", label, type_, items]:
                width = WIDTHS[type_]
                contents = b"".join(self.resolve(step, item).to_bytes(8, "little")[:width] for item in items)
                return self.keep(step, label, contents, len(contents))
            case ["bytes", source, label]:
                return ctypes.addressof(self.memory.get((source, label), self.zeros))
            case ["plus", base, offset]:
                return (self.resolve(step, base) + int(offset)) & MASK
            case ["native", handle]:
                return self.output_of("fcuHandleNative", None, self.resolve(step, handle))
            case ["allocated", inner]:
                address = self.resolve(step, inner)
                return address if self.allocation_at(address) in self.allocations else self.device
            case ["host", area]:
                return self.hosts[int(area)]
            case ["text", text]:
                return ctypes.addressof(self.texts.setdefault(text, ctypes.create_string_buffer(text.encode())))
            case ["pid"]:
                return os.getpid()
        lasting = {"device": self.device, "mapped": self.mapped, "zero": self.zero, "callback": self.callback}
        return lasting.get(argument[0]) or ctypes.addressof(self.image)

    def run(self, step: Step) -> int:
        values = [self.resolve(step.number, each) for each in step.arguments]
        status = self.call(getattr(self.library, step.function), values, step.thread)
        if status == 0 and step.function in MAKERS_OF_WORKING_MEMORY | {"fcuMemMap"}:
            address = values[0] if step.function == "fcuMemMap" else self.value(step.number, "address", 0)
            self.allocations |= {self.allocation_at(address)} - {0}
        return status

    def call(self, function: Any, values: list[int], where: int) -> int:
        if where == THIS_THREAD:
            return int(function(*values))
        if where == OTHER_THREAD:
            return int(self.other_thread.submit(function, *values).result())
        statuses: list[int] = []
        thread = threading.Thread(target=lambda: statuses.append(function(*values)))
        thread.start()
        thread.join()
        return statuses[0]
