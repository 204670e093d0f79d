"""Recent results, up to a number of bytes, shared between threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Makes each value once, even if several threads want it at the same moment. The latest is always kept."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Future[Value], int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, size: int, make: Callable[[], Value]) -> Value:
        """The value of a key, which takes about `size` bytes."""
        own: Future[Value] = Future()
        with self._lock:
            future, _ = self._entries.setdefault(key, (own, size))
            self._entries.move_to_end(key)
            if future is own:
                self._bytes += size
                while self._bytes > self._most_bytes and len(self._entries) > 1:
                    self._forget(next(iter(self._entries)))
        if future is own:
            try:
                own.set_result(make())
            except BaseException as error:
                own.set_exception(error)
                with self._lock:  # A later try may succeed.
                    self._forget(key)
        return future.result()

    def _forget(self, key: Hashable) -> None:
        _, size = self._entries.pop(key, (None, 0))
        self._bytes -= size
