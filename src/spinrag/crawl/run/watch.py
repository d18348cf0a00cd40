"""`recrawl --watch`: one recrawl after another."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from spinrag.crawl.workers.config import StopReason
from spinrag.model.errors import CollectionBusyError
from spinrag.store import settings
from spinrag.store.location import CollectionLocation

ROUNDS = 24  # in one --interval: a page is visited at most this much more often than the average
MIN_PAUSE_SECONDS = 1


class _Result(Protocol):
    @property
    def ending(self) -> str: ...


Result = TypeVar("Result", bound=_Result)


def watch(
    location: CollectionLocation, recrawl: Callable[[], Result], visits_all: bool
) -> Iterator[Result]:
    """Yield the result of each recrawl. A round that finds the collection busy is skipped."""
    while True:
        try:
            result = recrawl()
        except CollectionBusyError:
            pass
        else:
            yield result
            if result.ending == StopReason.INTERRUPTED:
                return
        with location.open() as db:
            interval = settings.load_options(db).interval
        time.sleep(max(MIN_PAUSE_SECONDS, interval if visits_all else interval / ROUNDS))
