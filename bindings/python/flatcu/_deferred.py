"""Releases that have to wait for something that cannot call back into Python, and so are polled for."""

from __future__ import annotations

import ctypes
import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import deque
    from collections.abc import Callable
else:
    from _collections import deque  # The public module takes a tenth of the package's time to import.

OLDEST_GENERATION = 2

pending: deque[Callable[[], bool]] = deque()
# Never freed: other libraries may use what it holds while the interpreter shuts down, and after.
ctypes.pythonapi["Py_IncRef"](ctypes.py_object(pending))


def keep_until(is_done: Callable[[], bool]) -> None:
    """Keeps the callable, and so all that it refers to, until it returns true."""
    if _sweep_after_collection not in gc.callbacks:
        gc.callbacks.append(_sweep_after_collection)
    sweep(3)
    pending.append(is_done)


def sweep(limit: int | None = 64) -> None:
    """Polls at most that many, in rotation, so that no call's cost grows with their number."""
    for _ in range(min(len(pending), limit or len(pending))):
        try:
            is_done = pending.popleft()
        except IndexError:  # Another thread took the last.
            return
        done = False
        try:
            done = is_done()
        finally:
            if not done:
                pending.append(is_done)


def _sweep_after_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "stop" and info["generation"] == OLDEST_GENERATION:
        sweep(None)
