"""Work on memory that PyTorch or CuPy also has. It counts as work on their current streams, wherever it runs."""

from __future__ import annotations

import ctypes
from _weakref import ref

from . import _constants_gen as constants
from ._calls import patiently
from ._core import Core
from ._library import bind
from ._lifetime import ContextHold
from ._queue import Queue, default_queue, implied_queue, is_capturing, order
from ._their_streams import current_queues, libraries_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from typing_extensions import Self


class Recording:
    """What a capture has used that the library cannot follow."""

    shares = 0  # Counts the times that any buffer has gained a library.

    def __init__(self, queue: Queue) -> None:
        self.queue, self.libraries = queue, 0
        self.has_host_array = False
        self.kept: list[object] = []
        # Another library may get them after the capture.
        self.roots: dict[int, ref[Core]] = {}
        self.borrowed: dict[int, Core] = {}
        self.shares_seen = Recording.shares

    def note(self, root: Core) -> None:
        self.roots[id(root)] = ref(root)
        # The memory is idle between launches, when only this shows the collector that its owner is needed.
        if root._loan:
            self.borrowed[id(root)] = root

    def sharers(self) -> int:
        if self.shares_seen != (shares := Recording.shares):
            for each in list(self.roots.values()):
                self.libraries |= getattr(each(), "_sharers", 0)
            self.shares_seen = shares
        return self.libraries


# Each Graph.capture in progress, by its id().
recordings: dict[int, Recording] = {}


def note_in_recordings(root: Core) -> bool:
    """For the extension. Finding the right one would cost more, and the others only order more than they must.

    False for borrowed memory, which they would also keep.
    """
    if root._loan:
        return False
    for recording in list(recordings.values()):
        recording.note(root)
    return True


def root_of(buffer: Core) -> Core:
    return buffer if buffer._root is None else buffer._root


def share(buffer: Core, libraries: int) -> None:
    root = root_of(buffer)
    if libraries & ~root._sharers:
        root._sharers |= libraries
        Recording.shares += 1


def _capture_id(queue: Queue) -> int:
    """That of the capture which the queue is in, or 0."""
    state, number = ctypes.c_int32(), ctypes.c_uint64()
    graph, count = ctypes.c_uint64(), ctypes.c_uint64()
    pointers = map(ctypes.byref, (state, number, graph))
    bind("fcuStreamGetCaptureInfo")(queue.handle, *pointers, None, None, 0, ctypes.byref(count))
    return number.value if state.value == constants.FCU_STREAM_CAPTURE_STATUS_ACTIVE else 0


def _recording_of(queue: Queue) -> Recording | None:
    joined = _capture_id(queue)
    return next((each for each in list(recordings.values()) if joined and _capture_id(each.queue) == joined), None)


class Work:
    """In `with Work(...) as work:`, one piece of work goes to `work.queue`. Add to `kept` what a graph must keep."""

    has_host_array = False  # The host's next use of another library's pinned array cannot be seen, so the work waits.

    def __init__(self, context: ContextHold, named: Queue | None, buffers: Iterable[Core], libraries: int = 0) -> None:
        self.roots = [root_of(each) for each in buffers]
        for root in self.roots:
            libraries |= root._sharers
        theirs = current_queues(context, libraries) if libraries else []
        here = (each for each in theirs if each.context.handle == context.handle)
        queue = named or implied_queue(context) or next(here, None) or default_queue(context)
        self.others = [each for each in theirs if each.identity != queue.identity]
        # A capture can neither wait for other work nor be waited for, so the work goes to it alone.
        if self.others and (capturing := next(filter(is_capturing, (queue, *self.others)), None)):
            queue, self.others = capturing, []
        self.queue, self.libraries = queue, libraries
        self.kept: list[object] = []
        self.recording = _recording_of(queue) if recordings else None
        if self.recording and libraries:
            self.also_follow(self.recording.queue)
        # Their graph will be launched unseen, on their current stream.
        if not self.recording and self.roots and queue.is_shared and is_capturing(queue):
            for root in self.roots:
                share(root, libraries_on(queue))
                if root._loan:
                    root._loan.shield()

    def also_follow(self, other: Queue) -> None:
        if other.identity != self.queue.identity:
            self.others.append(other)

    def __enter__(self) -> Self:
        for other in self.others:
            order(other, self.queue)
        return self

    def __exit__(self, exception_type: object, *details: object) -> None:
        for other in self.others:
            order(self.queue, other)
        if exception_type is not None:
            return
        if self.recording:
            self.recording.has_host_array |= self.has_host_array
            self.recording.libraries |= self.libraries
            self.recording.kept += self.kept
            for root in self.roots:
                self.recording.note(root)
        elif self.has_host_array and not is_capturing(self.queue):
            patiently.fcuStreamSynchronizeFor(self.queue.handle)
