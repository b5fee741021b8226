"""Typed buffers in device memory and in pinned host memory."""

from __future__ import annotations

import ctypes

from . import _constants_gen as constants
from . import _host
from ._array import Array
from ._calls import address_of, has_finished, patiently, with_memory
from ._context import Context
from ._dtypes import dtype_of, shape_of
from ._layout import Layout
from ._library import OUT, RANGES, get, integer
from ._queue import borrow_queue, default_queue, implied_queue, is_capturing
from ._sharing import Work, share
from ._stream import queue_of
from ._their_arrays import library_of
from ._their_streams import current_queues, libraries_in, libraries_on, on_device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._dtypes import ShapeLike

    View = memoryview


class SharedBuffer:
    """From Buffer.share. Pickle it, as `multiprocessing` does, and open it in another process."""

    __module__ = "flatcu"  # in pickles

    def __init__(self, ticket: bytes, shape: tuple[int, ...], dtype: object) -> None:
        self._ticket, self._shape, self._dtype = ticket, shape, dtype

    def open(self, context: Context) -> Buffer:
        home = Context._hold_of(context)
        handle = get("fcuBufferOpen", home.handle, OUT, self._ticket, len(self._ticket))
        return Buffer._adopt(home, handle, self._shape, dtype_of(self._dtype))


class Buffer(Array):
    """Buffer(context, shape, dtype) is a C-contiguous array in device memory, whose contents start undefined."""

    @staticmethod
    def borrow(context: Context, array: object, stream: object = None) -> Buffer:
        """Another library's C-contiguous GPU array, with no copy."""
        from ._foreign import layout_of

        home = Context._hold_of(context)
        library = on_device(home, library_of(array))
        with Work(home, queue_of(home, stream), (), library) as work:
            layout = layout_of(array, work)
            if not layout.is_row_major():
                raise ValueError("the array is not C-contiguous. Use tensor.contiguous() or cupy.ascontiguousarray.")
            buffer = Buffer._lend(home, layout)
            # Work on any other stream must follow the producer's too.
            patiently.fcuBufferAcquire(0, buffer._handle, constants.FCU_BUFFER_WRITE, work.queue.handle)
        share(buffer, library)
        return buffer.read_only() if layout.readonly else buffer

    @staticmethod
    def from_address(context: Context, address: int, shape: ShapeLike, dtype: object, owner: object = None) -> Buffer:
        """Memory that flatcu neither checks nor frees. It keeps `owner` alive while the memory is in use."""
        if integer(address) not in RANGES["Q"]:
            raise ValueError(f"{address} is not an address")
        layout = Layout(owner, integer(address), shape_of(shape), None, dtype_of(dtype))
        return Buffer._lend(Context._hold_of(context), layout)

    def share(self) -> SharedBuffer:
        """Waits for its writers, and gives what another process opens. Keep the buffer while that one uses it."""
        ticket, handle = bytearray(constants.FCU_BUFFER_SHARE_SIZE), self.buffer_handle
        self._wait_for_sharers()
        with_memory(patiently.fcuBufferShare, ticket, len(ticket), handle)
        return SharedBuffer(
            bytes(ticket), self._shape, self.dtype if self._dtype.fields is None else self._dtype.fields
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self._require_typestr()
        context, access = self.context._open(), self._access()
        # The consumer is unknown, and PyTorch would not wait for the stream that is named.
        libraries = libraries_in(context)
        queues = [implied_queue(context), *current_queues(context, libraries)]
        capturing = next((each for each in queues if each and is_capturing(each)), None)
        is_idle = capturing or has_finished("fcuBufferWait", self._handle, access)
        share(self, libraries)
        # The default stream lasts as long as the context, which no other that the consumer might keep is sure to.
        address = self._acquire(capturing or default_queue(context), access)
        stream = None if is_idle else constants.FCU_STREAM_LEGACY
        return self._interface(address if self._nbytes else 0) | {"stream": stream}

    def __jax_array__(self) -> Any:
        """Otherwise jax.numpy.asarray would take the interface above, and keep nothing alive."""
        return __import__("jax.numpy").numpy.from_dlpack(self)

    def __dlpack_device__(self) -> tuple[int, int]:
        from ._dlpack import CUDA

        return CUDA, self.context._open().device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from ._dlpack import CPU, NO_ORDERING, consumer_is_jax

        device, copy = self.__dlpack_device__(), consumer_is_jax() or copy
        if dl_device == (CPU, 0) and copy is not False:
            on_host = PinnedBuffer(self.context, self._shape, self.dtype)
            on_host.copy_from(self)
            return on_host._export(on_host._map(), (CPU, 0), max_version, is_copy=True)
        if dl_device not in (None, device):
            raise BufferError(f"the buffer is on DLPack's device {device}, and can only be copied to the host")
        queue = None if stream == NO_ORDERING else borrow_queue(self._context, stream or 0)
        given = self
        if copy:
            given = Buffer(self.context, self._shape, self.dtype)
            given.copy_from(self)
            if queue is None:
                given.wait()
        address = given._acquire(queue, given._access()) if queue else given.address
        capsule = given._export(address, device, max_version, bool(copy))
        share(given, libraries_on(queue) if queue else libraries_in(self._context))
        return capsule


class PinnedBuffer(Array):
    """Page-locked host memory, which copies reach at full speed and kernels directly. Its contents start undefined.

    NumPy and memoryview see it with no copy. Making such a view waits for the work on it, and using one does not.
    """

    _FLAGS = constants.FCU_BUFFER_PINNED

    @staticmethod
    def register(context: Context, array: object) -> PinnedBuffer:
        """Pins a writable, C-contiguous host array where it is, for as long as the buffer lasts."""
        memory, shape, dtype = _host.target_of(array)
        layout = Layout(memory, address_of(memory), shape, None, dtype)
        return PinnedBuffer._lend(Context._hold_of(context), layout, constants.FCU_BUFFER_REGISTER)

    def _map(self, access: int | None = None) -> int:
        """Never 0, which the protocols take for no data at all."""
        address, handle = ctypes.c_uint64(), self.buffer_handle
        self._wait_for_sharers()
        patiently.fcuBufferMap(address, handle, self._access() if access is None else access)
        return address.value or address_of(b"")

    def _on_host(self, access: int) -> object:
        return _host.memory_at(self._map(access), self._nbytes, self._keep())

    def __buffer__(self, flags: int) -> View:
        view = self.memoryview()
        return view if view.shape == self._shape else _host.empty_view(self._shape, self._dtype)

    def memoryview(self) -> View:
        """What memoryview(buffer) gives from Python 3.12 on. It keeps the memory alive."""
        view = _host.typed_view(self._on_host(self._access()), self._shape, self._dtype)
        return view.toreadonly() if self._readonly else view

    @property
    def __array_interface__(self) -> dict[str, Any]:
        self._require_typestr()
        return self._interface(self._map())

    def __dlpack_device__(self) -> tuple[int, int]:
        from ._dlpack import CPU

        return CPU, 0

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from ._dlpack import consumer_is_jax

        device, copy = self.__dlpack_device__(), consumer_is_jax() or copy
        if dl_device not in (None, device):
            raise BufferError("a pinned buffer is exported only to the host")
        given = PinnedBuffer.from_host(self.context, self) if copy else self
        return given._export(given._map(), device, max_version, bool(copy))
