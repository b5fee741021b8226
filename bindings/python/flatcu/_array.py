"""What device and pinned buffers share: a shape and a type over a handle, views, and copies."""

from __future__ import annotations

import ctypes

from . import _constants_gen as constants
from . import _host
from ._calls import patiently, wait, with_memory
from ._context import Context, InContext
from ._core import Core
from ._dtypes import DType, count_of, dtype_of, shape_of
from ._layout import Layout
from ._library import OUT, RANGES, bind, get
from ._lifetime import ContextHold
from ._loans import Loan
from ._numbers import decode, encode
from ._queue import Queue, current, implied_queue, is_capturing
from ._sharing import Work, recordings, root_of
from ._stream import queue_of, synchronize
from ._their_streams import current_queues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, overload

    from typing_extensions import Self

    from ._dtypes import ShapeLike

    Out = TypeVar("Out")

LISTED_BY_MEMORYVIEW = frozenset("?bhiqBHIQfd")


class Array(Core, InContext):
    _FLAGS = 0  # Those with which one of this class is made.
    _readonly = False
    _offset = 0  # Its address, give or take a multiple of every alignment.
    _loan: Loan | None = None

    def _make(self, context: Context, shape: ShapeLike, dtype: object, *, shareable: bool = False) -> None:
        self._create(Context._hold_of(context), shape, dtype, constants.FCU_BUFFER_SHAREABLE * bool(shareable))

    def _create(self, context: ContextHold, shape: ShapeLike, dtype: object, flags: int) -> Self:
        lengths, element = shape_of(shape), dtype_of(dtype)
        size, handle = count_of(lengths) * element.size, ctypes.c_uint64()
        if size not in RANGES["Q"]:
            raise OverflowError(f"no buffer can have {size} bytes")
        queue = implied_queue(context) if current.get() else None
        arguments = context.handle, handle, size, element.code, flags | self._FLAGS, queue.handle if queue else 0
        with_memory(patiently.fcuBufferCreate, *arguments)
        return self._cover(context, handle.value, lengths, element)

    def _cover(self, context: ContextHold, handle: int, shape: tuple[int, ...], dtype: DType) -> Self:
        self._handle, self._context, self._shape, self._dtype = handle, context, shape, dtype
        self._nbytes = count_of(shape) * dtype.size
        self._record_size = 0 if dtype.fields is None else dtype.size
        return self

    @classmethod
    def _adopt(cls, context: ContextHold, handle: int, shape: tuple[int, ...] | None, dtype: DType) -> Self:
        if shape is None:
            shape = (get("fcuBufferGetInfo", None, OUT, None, None, handle) // dtype.size,)
        return cls.__new__(cls)._cover(context, handle, shape, dtype)

    @classmethod
    def _wrap(cls, context: ContextHold, layout: Layout, flags: int = 0) -> Self:
        loan = Loan(context, *layout.extent(), layout.dtype.code, flags, layout.owner)
        made = cls._adopt(context, loan.handle, layout.shape, layout.dtype)
        made._loan, made._offset = loan, layout.address
        return made

    @classmethod
    def _lend(cls, context: ContextHold, layout: Layout, flags: int = 0) -> Self:
        """A view of what `_wrap` gives, so that to close it does not take the loan from the other views."""
        return cls._wrap(context, layout, flags)._keep()

    def _shield_owner(self) -> None:
        if loan := root_of(self)._loan:
            loan.shield()

    @classmethod
    def zeros(cls, context: Context, shape: ShapeLike, dtype: object) -> Self:
        return cls.__new__(cls)._create(Context._hold_of(context), shape, dtype, constants.FCU_BUFFER_ZEROED)

    @classmethod
    def from_host(cls, context: Context, data: object, dtype: object = None, stream: object = None) -> Self:
        """A copy of a host array, or of numbers in nested sequences, converted to `dtype`."""
        if isinstance(data, Array):
            made = cls(context, data.shape, data.dtype if dtype is None else dtype)
            made.upload(data, stream)
            return made
        memory, shape, element = _host.source_of(data, None if dtype is None else dtype_of(dtype))
        made = cls(context, shape, element.name)
        made._submit(patiently.fcuBufferUpload, stream, (made._handle, 0, memory, made._nbytes))
        return made

    @property
    def buffer_handle(self) -> int:
        """What the fcuBuffer functions of flatcu.raw take."""
        return self._handle or self._refuse_closed()

    @property
    def address(self) -> int:
        """For work that flatcu cannot see, and does not order. See `acquire`."""
        address = ctypes.c_uint64()
        patiently.fcuBufferGetAddress(address, self.buffer_handle)
        return address.value

    @property
    def handle(self) -> int:
        """Its address, which the driver's functions in flatcu.raw take."""
        return self.address

    def _own_handle(self) -> int:
        return self.buffer_handle

    @property
    def context(self) -> Context:
        return Context._sharing(self._context) if self._handle else self._refuse_closed()

    @property
    def closed(self) -> bool:
        return not self._handle

    def close(self) -> None:
        """Never waits. Its views, graphs and queued work keep the memory."""
        handle, self._handle = self._handle, 0
        if handle:
            bind("fcuBufferDestroy")(handle)
            self._loan = self._root = None
            del self._context

    def _keep(self) -> Self:
        return self._part(self._shape, self._dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        """NumPy's name for its elements' type."""
        return self._dtype.name

    @property
    def size(self) -> int:
        return count_of(self._shape)

    @property
    def nbytes(self) -> int:
        return self._nbytes

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a buffer with no dimensions has no length")
        return self._shape[0]

    def _describe(self) -> str:
        return f"{self.dtype}{list(self._shape)} {'for' if self._FLAGS else 'on'} device {self._context.device}"

    def _part(self, shape: tuple[int, ...], dtype: DType, skip: int = 0, flags: int = 0) -> Self:
        handle = get("fcuBufferView", OUT, self.buffer_handle, skip, count_of(shape) * dtype.size, dtype.code, flags)
        part = self._adopt(self._context, handle, shape, dtype)
        part._root, part._offset = root_of(self), self._offset + skip
        part._readonly = self._readonly or bool(flags & constants.FCU_BUFFER_READ_ONLY)
        return part

    def __getitem__(self, rows: slice) -> Self:
        """Part of its first dimension, in the same memory."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("a buffer takes only a slice with no step, which gives a view. For values, use tolist().")
        start, stop, _ = rows.indices(len(self))
        row = self._shape[1:]
        return self._part((max(stop - start, 0), *row), self._dtype, start * count_of(row) * self._dtype.size)

    def view(self, dtype: object = None, shape: ShapeLike | None = None) -> Self:
        """The same bytes with another type or shape, by default of one dimension."""
        element = self._dtype if dtype is None else dtype_of(dtype)
        lengths = shape_of(self._nbytes // element.size if shape is None else shape)
        if count_of(lengths) * element.size != self._nbytes:
            raise ValueError(f"{self._nbytes} bytes cannot be viewed as {element.name}{list(lengths)}")
        if self._offset % (element.size if element.fields is None else element.fields.alignment):
            raise ValueError(f"the buffer is not aligned for {element.name}")
        return self._part(lengths, element)

    def unordered(self) -> Self:
        """A view through which work may overlap, as kernels that talk to each other or to the host must."""
        return self._part(self._shape, self._dtype, flags=constants.FCU_BUFFER_UNORDERED)

    def read_only(self) -> Self:
        """A view that refuses every write."""
        return self._part(self._shape, self._dtype, flags=constants.FCU_BUFFER_READ_ONLY)

    def _writable(self) -> int:
        if self._readonly:
            raise ValueError("the buffer is read-only")
        return self.buffer_handle

    def _require_like(self, shape: tuple[int, ...], dtype: DType) -> None:
        _host.require_dtype(dtype, self._dtype)
        if shape != self._shape and (count_of(shape) != self.size or 1 not in (len(shape), len(self._shape))):
            raise ValueError(f"the buffer has shape {self._shape}, and the other side {shape}. Slice one to fit.")

    def _submit(self, function: Callable[..., None], stream: object, arguments: tuple[object, ...]) -> None:
        if stream is None and self._root is None and not (self._sharers or recordings or current.get()):
            function(*arguments, 0)
            return
        with Work(self._context, queue_of(self._context, stream), [self]) as work:
            function(*arguments, work.queue.handle)

    def _wait_for_sharers(self, timeout: float | None = None) -> None:
        if sharers := root_of(self)._sharers:
            for queue in current_queues(self._context, sharers):
                if not is_capturing(queue):
                    synchronize(queue, timeout)

    def copy_from(self, source: Array, stream: object = None) -> None:
        """Queues a copy from a Buffer or a PinnedBuffer, which may overlap this one or be on another device."""
        if not isinstance(source, Array):
            raise TypeError(f"expected a buffer, not {type(source).__name__}. See Buffer.upload and Buffer.borrow.")
        self._require_like(source._shape, source._dtype)
        handles = self._writable(), source.buffer_handle
        # Work is placed in one context, which the host's memory does not care about.
        home = (source if self._FLAGS else self)._context
        with Work(home, queue_of(home, stream), [self, source]) as work:
            with_memory(patiently.fcuBufferCopy, *handles, work.queue.handle)

    def fill(self, value: object, stream: object = None) -> None:
        """Queues setting every element to a value."""
        pattern = encode(value, self._dtype)
        self._submit(patiently.fcuBufferFill, stream, (self._writable(), pattern, len(pattern)))

    def clear(self, stream: object = None) -> None:
        """Queues setting every byte to 0."""
        self._submit(patiently.fcuBufferFill, stream, (self._writable(), b"\0", 1))

    def upload(self, data: object, stream: object = None) -> None:
        """Copies from the host. The source may be changed on return."""
        handle = self._writable()
        if isinstance(data, Array):
            self._require_like(data._shape, data._dtype)
            memory = data._on_host(constants.FCU_BUFFER_READ)
        else:
            memory, shape, dtype = _host.source_of(data, self._dtype)
            self._require_like(shape, dtype)
        self._submit(patiently.fcuBufferUpload, stream, (handle, 0, memory, self._nbytes))

    def _on_host(self, access: int) -> object:
        raise TypeError(_host.ON_GPU)

    def _download(self, memory: object, stream: object = None) -> None:
        handle = self._handle or self._refuse_closed()
        if self._sharers or self._root is not None:
            self._wait_for_sharers()
        queue = None if stream is None else queue_of(self._context, stream)
        patiently.fcuBufferDownload(memory, handle, 0, self._nbytes, queue.handle if queue else 0)

    if TYPE_CHECKING:

        @overload
        def download(self, out: None = None, stream: object = None) -> memoryview: ...
        @overload
        def download(self, out: Out, stream: object = None) -> Out: ...

    def download(self, out: Any = None, stream: object = None) -> Any:
        """Copies into `out`, or into a new memoryview, and returns that. It also waits for a stream that is named."""
        memory: object
        if out is None:
            memory = out = _host.typed_view(bytearray(self._nbytes), self._shape, self._dtype)
        elif isinstance(out, Array):
            self._require_like(out._shape, out._dtype)
            memory = out._on_host(constants.FCU_BUFFER_WRITE)
        else:
            memory, shape, dtype = _host.target_of(out)
            self._require_like(shape, dtype)
        self._download(memory, stream)
        return out

    def _list(self) -> Any:
        data, dtype = bytearray(self._nbytes), self._dtype
        self._download(data)
        if data and dtype.letter in LISTED_BY_MEMORYVIEW:
            flat: Any = memoryview(data)
            return flat.cast(dtype.letter, self._shape).tolist()
        return decode(data, self._shape, dtype)

    def item(self) -> Any:
        """The only element."""
        if self._nbytes != self._dtype.size:
            raise ValueError(f"the buffer has {self.size} elements, and item() needs one. Slice it, or use tolist().")
        value = self.tolist()
        for _ in self._shape:
            value = value[0]
        return value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("NumPy cannot reach this buffer without a copy")
        numpy, element = __import__("numpy"), self._dtype
        if not element.kind and dtype is not None and numpy.dtype(dtype).name != element.name:
            return numpy.array(self.tolist(), dtype).reshape(self._shape)
        array = numpy.empty(self._shape, _host.numpy_dtype(element))
        self._download(array if element.letter else array.reshape(-1).view("uint8"))
        return array if dtype is None else array.astype(dtype, copy=False)

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all work on it, or raises TimeoutError after that many seconds."""
        handle = self.buffer_handle
        self._wait_for_sharers(timeout)
        wait("fcuBufferWait", handle, self._access(), timeout=timeout)

    def _access(self) -> int:
        return constants.FCU_BUFFER_READ if self._readonly else constants.FCU_BUFFER_WRITE

    def _acquire(self, queue: Queue | None, access: int) -> int:
        address, handle = ctypes.c_uint64(), self.buffer_handle
        with Work(self._context, queue, [self]) as work:
            patiently.fcuBufferAcquire(address, handle, access, work.queue.handle)
        return address.value

    def acquire(self, stream: object = None, *, write: bool = True) -> int:
        """Its address, for other code's work on this stream. That is ordered, up to flatcu's next use of the buffer."""
        if write:
            self._writable()
        access = constants.FCU_BUFFER_WRITE if write else constants.FCU_BUFFER_READ
        return self._acquire(queue_of(self.context._open(), stream), access)

    def _interface(self, address: int) -> dict[str, Any]:
        # The consumer will keep this object and nothing else, so the memory must now outlast close().
        if "_lent" not in self.__dict__:
            lent = self._keep()
            lent._root = None  # That may be this object, which would make a cycle.
            self._lent = lent
        interface = {"version": 3, "shape": self._shape, "typestr": self._dtype.typestr, "strides": None}
        fields = {} if self._dtype.fields is None else {"descr": self._dtype.fields.descr}
        return interface | fields | {"data": (address, self._readonly)}

    def _require_typestr(self) -> None:
        if not self._dtype.typestr:
            raise AttributeError(f"the array interfaces cannot describe {self.dtype}. Use DLPack.")

    def _export(
        self, address: int, device: tuple[int, int], max_version: tuple[int, int] | None, is_copy: bool
    ) -> object:
        from . import _dlpack

        layout = Layout(self._keep(), address, self._shape, None, self._dtype)
        layout.readonly = self._readonly
        return _dlpack.export(layout, device, max_version, is_copy)
