"""Capturing a stream's work, and replaying it."""

from __future__ import annotations

import ctypes

from . import _constants_gen as constants
from ._array import Array
from ._calls import patiently, speedups
from ._conditional import Conditional
from ._context import InContext
from ._library import Error, bind, call
from ._lifetime import Hold
from ._queue import current, implied_queue
from ._sharing import Recording, Work, recordings
from ._stream import Stream, queue_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

MODE = constants.FCU_STREAM_CAPTURE_MODE_RELAXED


class Graph(InContext):
    """Captured work, ready to launch. It keeps alive the buffers and modules that the work uses."""

    _recording: Recording
    _capture: Capture | None = None
    _template: Hold | None = None  # It ends after the first launch, while the device is busy.

    def __init__(self, *_: NoReturn) -> None:
        raise TypeError("make a Graph by `with Graph.capture(stream) as graph:`")

    @staticmethod
    def capture(stream: Stream) -> Capture:
        """In `with Graph.capture(stream) as graph:`, the stream's work is recorded and does not run."""
        return Capture(stream)

    def launch(self, stream: object = None) -> None:
        """Runs the work again, by default on the current stream, or else on the one that it was captured from."""
        hold, recording = self._hold or self._open(), self._recording
        is_ours_alone = not (recording.libraries or recording.has_host_array)
        if stream is not None:
            queue = queue_of(self._context, stream) or recording.queue
        elif recordings or current.get():
            queue = implied_queue(self._context) or recording.queue
        else:
            queue = recording.queue
        if is_ours_alone and (recording.shares_seen == Recording.shares or not recording.sharers()):
            patiently.fcuGraphSubmit(hold.handle, queue.handle)
        else:
            with Work(self._context, queue, (), recording.sharers()) as work:
                work.has_host_array = recording.has_host_array
                patiently.fcuGraphSubmit(hold.handle, work.queue.handle)
        self._template = None

    def _refuse_closed(self) -> NoReturn:
        if self._capture:
            raise ValueError("this Graph is still being captured, and can be used after its `with` block")
        super()._refuse_closed()

    def only_if(self, flag: Array) -> Conditional:
        """While it is captured: the work of `with graph.only_if(flag):` runs if the flag's one integer is not 0."""
        return Conditional(self._capture, flag, constants.FCU_GRAPH_COND_TYPE_IF)

    def repeat_while(self, flag: Array) -> Conditional:
        """The same, again and again until the work sets the flag to 0."""
        return Conditional(self._capture, flag, constants.FCU_GRAPH_COND_TYPE_WHILE)

    def close(self) -> None:
        super().close()
        self.__dict__.clear()


class Capture:
    """A conditional node's body is a graph of its own, so a capture may be paused, and resumed in any graph."""

    def __init__(self, stream: Stream) -> None:
        if not isinstance(stream, Stream):
            raise TypeError(
                f"expected a Stream, not {type(stream).__name__}. For another library's, use Stream.borrow."
            )
        self.queue, self.context = stream._open(), stream._context

    def __enter__(self) -> Graph:
        graph = object.__new__(Graph)
        patiently.fcuStreamBeginCapture(self.queue.handle, MODE)
        self._graph, self._template, graph._capture = graph, 0, self
        recordings[id(self)] = Recording(self.queue)
        if speedups:
            speedups.count_capture()
        return graph

    def pause(self) -> int:
        """Gives the graph that the work has been going to."""
        graph = ctypes.c_uint64()
        patiently.fcuStreamEndCapture(self.queue.handle, graph)
        self._template = self._template or graph.value
        return graph.value

    def resume(self, graph: int, after: ctypes.Array[ctypes.c_uint64]) -> None:
        call("fcuStreamBeginCaptureToGraph", self.queue.handle, graph, after, None, len(after), MODE)

    def __exit__(self, exception_type: object, *details: object) -> None:
        graph, recording, executable = self._graph, recordings.pop(id(self)), ctypes.c_uint64()
        graph._capture = None
        del self._graph
        try:
            self.pause()
            if exception_type is None:
                patiently.fcuGraphInstantiate(self.context.handle, executable, self._template, 0)
                graph._hold = Hold(executable.value, "fcuGraphExecDestroy", needs=self.context)
                graph._context, graph._recording = self.context, recording
                graph._template, self._template = Hold(self._template, "fcuGraphDestroy", needs=self.context), 0
        except Error:
            if exception_type is None:
                raise
        finally:
            if self._template:
                bind("fcuGraphDestroy")(self._template)
