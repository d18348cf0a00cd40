"""Measuring the time that a page has had to render, without the delays of our own throttle."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class RenderClock:
    """A stopwatch that pauses while requests wait for the throttle and none is at a server."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._read_at = time.monotonic()
        self._waiting = self._served = 0

    def read(self) -> float:
        now = time.monotonic()
        if self._served or not self._waiting:
            self._seconds += now - self._read_at
        self._read_at = now
        return self._seconds

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self.read()
        self._waiting += 1
        try:
            yield
        finally:
            self.read()
            self._waiting -= 1

    @contextmanager
    def served(self) -> Iterator[None]:
        self.read()
        self._served += 1
        try:
            yield
        finally:
            self.read()
            self._served -= 1
