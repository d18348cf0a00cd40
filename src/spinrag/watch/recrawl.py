"""Runs one recrawl, and then delivers what it and earlier recrawls have found."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spinrag.crawl.run.modes import RecrawlMode
from spinrag.crawl.run.progress import Progress
from spinrag.crawl.run.runner import crawl
from spinrag.crawl.workers.config import StopReason
from spinrag.extensions.registry import EXTENSIONS
from spinrag.model.errors import UsageError
from spinrag.report.recrawl import Recrawled, summarise
from spinrag.report.summary import with_harvest
from spinrag.store.location import CollectionLocation
from spinrag.watch.delivery import deliver
from spinrag.watch.destinations import ChangeDestination


@dataclass(frozen=True, slots=True)
class RecrawlRequest:
    """These are the arguments of a recrawl."""

    visits_all: bool
    check_only: bool
    accepts_all: bool
    destinations: Sequence[ChangeDestination]
    options: Mapping[str, object] = field(repr=False)


def recrawl(
    location: CollectionLocation,
    request: RecrawlRequest,
    on_progress: Callable[[Progress], None] | None,
    stop: threading.Event,
) -> Recrawled:
    """Recrawl and deliver. Setting `stop`, or Ctrl-C, ends either step cleanly."""
    if request.accepts_all and request.check_only:
        raise UsageError("--check-only changes nothing, so it does not go with --accept")
    keys = tuple(destination.key for destination in request.destinations)
    mode = RecrawlMode(request.visits_all, request.check_only, request.accepts_all, keys)
    with location.open() as db:
        report = with_harvest(location, on_progress)
        run = crawl(location, (), request.options, _RunStop(stop), report, mode, EXTENSIONS)
        result = summarise(db, run)
    if run.ending is StopReason.INTERRUPTED:
        stop.set()
    try:
        sent = deliver(location, request.destinations, stop)
    except KeyboardInterrupt:
        stop.set()
        sent = deliver(location, request.destinations, stop)  # this only counts what is left
    return replace(
        result,
        ending=StopReason.INTERRUPTED.value if stop.is_set() else result.ending,
        notes=(*result.notes, *sent.notes),
        delivered=sent.delivered,
        undelivered=sent.undelivered,
    )


class _RunStop(threading.Event):
    """A crawl sets its stop event when it ends. This one reads the caller's, and never sets it."""

    def __init__(self, callers: threading.Event) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or self._callers.is_set()
