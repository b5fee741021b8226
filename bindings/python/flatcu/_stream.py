"""Streams and events."""

from __future__ import annotations

import ctypes

from . import _constants_gen as constants
from ._calls import has_finished, patiently, speedups, wait
from ._context import Context, InContext
from ._deferred import pending, sweep
from ._library import OUT, call, get
from ._lifetime import ContextHold, Hold
from ._queue import Queue, borrow_queue, current, give_out, order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any


def queue_of(context: ContextHold, stream: object) -> Queue | None:
    """What a `stream` parameter names: a Stream, another library's stream, or none."""
    if stream is None:
        return None
    if isinstance(stream, Stream):
        return stream._open()
    if isinstance(stream, int):
        raise TypeError("a stream cannot be an integer here. For the driver's pointer, use Stream.borrow.")
    return borrow_queue(context, stream)


def synchronize(queue: Queue, timeout: float | None = None) -> None:
    if timeout is None:
        patiently.fcuStreamSynchronizeFor(queue.handle)
        if pending:
            sweep()
    else:
        wait("fcuStreamSynchronizeFor", queue.handle, timeout=timeout)


class Current:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __enter__(self) -> Stream:
        self._token = current.set((self._stream._open(), *current.get()))
        return self._stream

    def __exit__(self, *exception: object) -> None:
        current.reset(self._token)


class Stream(InContext):
    """A queue of work for the GPU. Unless it is `blocking`, it and the default stream do not wait for each other."""

    __slots__ = ("_hold",)  # for the extension

    if TYPE_CHECKING:
        _hold: Queue | None

        def _open(self) -> Queue: ...

    def __init__(self, context: Context, *, blocking: bool = False, priority: int = 0) -> None:
        self._hold, self._context = None, Context._hold_of(context)
        flags = constants.FCU_STREAM_DEFAULT if blocking else constants.FCU_STREAM_NON_BLOCKING
        handle = get("fcuStreamCreateWithPriority", context.handle, OUT, flags, priority)
        self._hold = Queue(self._context, handle, "fcuStreamDestroy")
        if speedups and type(self) is Stream:  # This hides the method below, and saves its call.
            self.__dict__["synchronize"] = speedups.waiting(synchronize.__get__(self._hold), handle, pending)

    @staticmethod
    def default(context: Context) -> Stream:
        """The context's stream 0, which is also PyTorch's and CuPy's default."""
        return Stream.borrow(context, 0)

    @staticmethod
    def borrow(context: Context, stream: object) -> Stream:
        """Another library's stream in this context: an object with __cuda_stream__, or the driver's pointer."""
        borrowed = object.__new__(Stream)
        borrowed._context = Context._hold_of(context)
        borrowed._hold = stream._open() if isinstance(stream, Stream) else borrow_queue(borrowed._context, stream)
        return borrowed

    def __cuda_stream__(self) -> tuple[int, int]:
        queue = self._open()
        queue.is_shared = True
        return 0, give_out(queue)

    def current(self) -> Current:
        """In `with stream.current():`, it takes this thread's or task's work in its context that names no stream."""
        return Current(self)

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for its work, or raises TimeoutError after that many seconds."""
        synchronize(self._open(), timeout)

    def done(self) -> bool:
        return has_finished("fcuStreamSynchronizeFor", self.handle)

    def __await__(self) -> Generator[Any, None, None]:
        from ._awaiting import finish

        return finish(self._open()).__await__()

    def wait(self, other: object) -> None:
        """Has its later work wait, on the GPU, for an event or for the work that another stream has now."""
        if isinstance(other, Event):
            call("fcuStreamWaitEvent", self.handle, other.handle, 0)
        else:
            order(queue_of(self._open().context, other) or borrow_queue(self._context, other), self._open())

    def record(self, event: Event | None = None) -> Event:
        """Puts the event, or a new one, behind the work that it has now."""
        event = event or Event(self.context)
        call("fcuEventRecord", event.handle, self.handle)
        return event

    def close(self) -> None:
        super().close()
        self.__dict__.pop("synchronize", None)

    def _describe(self) -> str:
        return f"{self.handle:#x} on device {self._context.device}"


class Event(InContext):
    """A point in a stream's work, which Stream.record sets."""

    def __init__(self, context: Context, *, timing: bool = True) -> None:
        self._context = Context._hold_of(context)
        flags = constants.FCU_EVENT_DEFAULT if timing else constants.FCU_EVENT_DISABLE_TIMING
        self._hold = Hold(get("fcuEventCreate", context.handle, OUT, flags), "fcuEventDestroy", needs=self._context)

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits until the stream has reached it, or raises TimeoutError after that many seconds."""
        wait("fcuEventSynchronizeFor", self.handle, timeout=timeout)

    def done(self) -> bool:
        return has_finished("fcuEventSynchronizeFor", self.handle)

    def seconds_since(self, start: Event) -> float:
        """The GPU's time between the two. It waits for both."""
        start.synchronize()
        self.synchronize()
        milliseconds = ctypes.c_float()
        call("fcuEventElapsedTime", ctypes.byref(milliseconds), start.handle, self.handle)
        return milliseconds.value / 1000
