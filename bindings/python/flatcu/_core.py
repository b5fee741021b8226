"""The base of every buffer: its handle, which it destroys, and what a launch reads. The extension has its own."""

from __future__ import annotations

import sys

from ._calls import speedups
from ._library import bind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._dtypes import DType, ShapeLike
    from ._lifetime import ContextHold
    from ._loans import Loan


class Core:
    _handle = 0  # 0 once it is closed.
    _nbytes = 0
    _record_size = 0  # That of its elements, if they are records.
    _root: Core | None = None  # The buffer of which it is a view, which is no view itself.
    _sharers = 0  # In a root: the libraries that have its memory too.
    _loan: Loan | None
    _context: ContextHold
    _shape: tuple[int, ...]
    _dtype: DType
    _make: Callable[..., None]
    _list: Callable[..., Any]

    def __init__(self, context: object, shape: ShapeLike, dtype: object, *, shareable: bool = False) -> None:
        self._make(context, shape, dtype, shareable=shareable)

    def tolist(self) -> Any:
        """Its elements, in nested lists."""
        return self._list()

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        handle, self._handle = self._handle, 0
        if handle and not exiting():
            bind("fcuBufferDestroy")(handle)


if speedups and not TYPE_CHECKING:
    Core = speedups.Core
