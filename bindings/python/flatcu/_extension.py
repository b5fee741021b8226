"""Tells the extension, if there is one, about the rest of the package."""

from ._buffer import Buffer, PinnedBuffer
from ._calls import SIGNAL_INTERVAL_NS, intervals, speedups
from ._context import Context
from ._dtypes import spellings
from ._library import check, function_address
from ._lifetime import Hold
from ._queue import Queue, current
from ._sharing import note_in_recordings, recordings
from ._stream import Stream, queue_of
from ._their_arrays import glances
from ._their_streams import common_queue


def connect() -> None:
    if speedups:
        classes = Buffer, PinnedBuffer, Context, Stream
        functions = check, function_address, current.get, queue_of, common_queue, note_in_recordings, intervals
        slots = vars(Hold)["handle"], vars(Queue)["is_shared"], vars(Stream)["_hold"]
        speedups.connect(*classes, *functions, spellings, glances, recordings, *slots, SIGNAL_INTERVAL_NS)
