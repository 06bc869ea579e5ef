"""The progress of long jobs, as log lines, which read as well in a batch job's file as on a terminal."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("spac_core")
_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.title, self.total, self._first = title, total, done
        self._start = self._last_line = time.monotonic()

    def reach(self, done: int) -> None:
        now = time.monotonic()
        if now - self._last_line >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - self._start) * (self.total - done) / (done - self._first)))
            log.info(f"{self.title}: {done:,} of {self.total:,}, about {left} left")
            self._last_line = now


def tracked(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    progress = Progress(title, total)
    for done, item in enumerate(items, 1):
        yield item
        progress.reach(done)
