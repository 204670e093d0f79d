"""How many reads from servers are under way at once: many at first, and fewer when a server says that it is busy."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from segment.base.waiting import MOST_WAITING
from segment.base.workers import Outcome
from segment.errors import InputError

_CALM_SECONDS = 10  # Each time that so long passes without a refusal, twice as many reads are let through.
_RETRY_WARNING = re.compile(r"HTTP error code: (429|50[0234])\b.*Retrying", re.DOTALL)


class _Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._taken = 0
        self.start(threads=1)

    def start(self, threads: int) -> None:
        """Forget earlier refusals, for a run on so many threads."""
        with self._changed:
            self._most = max(MOST_WAITING, threads)
            self._set_limit(self._most)

    def notice(self, message: str) -> None:
        """Let one read fewer through if GDAL's message is that it was refused, and will wait and try again."""
        if _RETRY_WARNING.search(message):
            with self._changed:
                self._set_limit(min(self._limit, self._taken or self._limit) - 1)

    def in_turn(self, read: Callable[[], Outcome]) -> Outcome:
        """Read when there is room. A read that fails among others gets one more try, alone."""
        with self._turn():
            limit = self._limit
            was_crowded = self._taken > 1
            try:
                return read()
            except InputError:
                if not was_crowded and self._taken == 1:
                    raise
        self._set_limit(1)
        try:
            with self._turn():
                outcome = read()
            limit //= 2  # So it was the crowd.
            return outcome
        finally:
            self._set_limit(limit)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._changed:
            if time.monotonic() > self._limited_at + _CALM_SECONDS:
                self._set_limit(2 * self._limit)
            self._changed.wait_for(lambda: self._taken < self._limit)
            self._taken += 1
        try:
            yield
        finally:
            with self._changed:
                self._taken -= 1
                self._changed.notify()

    def _set_limit(self, limit: int) -> None:
        with self._changed:
            self._limit = min(max(limit, 1), self._most)
            self._limited_at = time.monotonic()
            self._changed.notify_all()


turns = _Turns()
