"""Memory that someone else owns. The owner is kept until the library says that no work needs the memory.

A table keeps it, since the collector runs the finalizers of a whole dead cycle at once, whatever is still queued. But
an owner that refers to its own buffer would never leave the table. So while its memory is idle, it is taken out for the
time of each full collection.
"""

from __future__ import annotations

import ctypes
import gc
import itertools
import sys
from _weakref import ref

from ._constants_gen import FCU_BUFFER_WRITE
from ._deferred import OLDEST_GENERATION, keep_until
from ._library import OUT, bind, get
from ._lifetime import ContextHold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

BATCH = 64
DEEPEST_SEARCH, WIDEST_SEARCH = 8, 256
FOREVER = 2**64 - 1

_notifiers: list[int] = []  # Only the first is used, even if two threads each make one.
_tokens = itertools.count()
_arrived: set[int] = set()
# These are by token.
_shielded: dict[int, object] = {}
_exposable: dict[int, ref[Loan]] = {}
_exposed: dict[int, ref[Loan]] = {}


def _has_arrived(token: int) -> bool:
    tokens, statuses, count = (ctypes.c_uint64 * BATCH)(), (ctypes.c_int32 * BATCH)(), ctypes.c_uint64(BATCH)
    while token not in _arrived and count.value == BATCH:
        if bind("fcuNotifierRead")(_notifiers[0], tokens, statuses, BATCH, ctypes.byref(count)):
            return True  # A forked child has no work.
        _arrived.update(tokens[: count.value])
    if token not in _arrived:
        return False
    _arrived.discard(token)
    return True


def _may_be_in_cycle(owner: object) -> bool:
    level = [owner]
    for _ in range(DEEPEST_SEARCH):
        level = [each for each in gc.get_referents(*level) if gc.is_tracked(each) and not issubclass(type(each), type)]
        if not 0 < len(level) <= WIDEST_SEARCH:
            break
    return bool(level)


def _expose_if_idle(loan: Loan) -> None:
    wait, handle = bind("fcuBufferWait"), loan.handle
    if _may_be_in_cycle(loan.owner) and not wait(handle, FCU_BUFFER_WRITE, 0):
        # Another thread may yet queue work and drop the buffer. This callback comes before any finalizer.
        _exposed[loan.token] = ref(loan, lambda _: wait(handle, FCU_BUFFER_WRITE, FOREVER))
        del _shielded[loan.token]


def _around_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "start" and info["generation"] == OLDEST_GENERATION:
        for each in _exposable.copy().values():
            if (loan := each()) and loan.token in _shielded:
                _expose_if_idle(loan)
    while phase == "stop" and _exposed:
        if loan := _exposed.popitem()[1]():
            _shielded[loan.token] = loan.owner, loan.context


class Loan:
    handle = 0

    def __init__(self, context: ContextHold, address: int, size: int, code: int, flags: int, owner: object) -> None:
        if not _notifiers:
            _notifiers.append(get("fcuNotifierCreate", OUT))
        if _around_collection not in gc.callbacks:
            gc.callbacks.append(_around_collection)
        self.token, self.owner, self.context = next(_tokens), owner, context
        self.handle = get("fcuBufferWrap", context.handle, OUT, address, size, code, flags, _notifiers[0], self.token)
        _shielded[self.token], _exposable[self.token] = (owner, context), ref(self)

    def shield(self) -> None:
        """For good: the owner cannot refer to the buffer, or the memory may be needed although it is idle."""
        _exposable.pop(self.token, None)

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.handle and not exiting():
            token, kept = self.token, (self.owner, self.context)
            _shielded.pop(token, None)
            _exposable.pop(token, None)
            if not _has_arrived(token):
                keep_until(lambda: bool(kept) and _has_arrived(token))
