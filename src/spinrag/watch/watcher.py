"""Runs one recrawl after another, logs a line for each, and goes on after a failed one."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum

from spinrag.crawl.run.progress import Progress
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.options import Options, read_options
from spinrag.model.text import duration, one_line
from spinrag.report.recrawl import Recrawled, describe_findings, failure_of
from spinrag.store import settings
from spinrag.store.location import CollectionLocation
from spinrag.watch.delivery import deliver
from spinrag.watch.recrawl import RecrawlRequest, recrawl

log = logging.getLogger("spinrag.watch")

RUNS_PER_INTERVAL = 24  # a page is visited at most this many times in one --interval
MIN_PAUSE_SECONDS = 1
FIRST_RETRY_SECONDS = 15  # it doubles with each failure, up to the usual pause
MAX_FAILURES = 3  # after this many failures in a row, the watcher counts as failing
STALLED_SECONDS = 3600  # a run that makes no progress for this long counts as stalled
LINE_CHARACTERS = 2000


class WatcherHealth(StrEnum):
    """This tells whether a watcher keeps its collection current."""

    OK = "ok"
    FAILING = "failing"
    STALLED = "stalled"
    STOPPED = "stopped"


class Watcher(Iterator[Recrawled]):
    """An iterator that waits until the next recrawl is due, runs it, and gives its result.

    A run that raises an error is logged and tried again. Any thread may call `health` and `close`.
    """

    def __init__(self, location: CollectionLocation, request: RecrawlRequest) -> None:
        self._location = location
        self._request = request
        self._stop = threading.Event()
        self._interval = Options(**read_options(request.options)).interval
        self._failed_runs = self._failed_deliveries = 0
        self._has_run = self._has_logged_wait = False
        self._progress: tuple[int, str] | None = None
        self._progress_at: float | None = None
        """This is when the running recrawl last made progress, and None between two recrawls."""
        self._results = self._run_until_closed()

    def __next__(self) -> Recrawled:
        return next(self._results)

    def close(self) -> None:
        """End the iteration. A recrawl or a delivery that is under way stops cleanly."""
        self._stop.set()

    def health(self) -> str:
        """Return "ok", or else "failing", "stalled" or "stopped"."""
        if self._stop.is_set():
            return WatcherHealth.STOPPED
        if max(self._failed_runs, self._failed_deliveries) >= MAX_FAILURES:
            return WatcherHealth.FAILING
        if (since := self._progress_at) and time.monotonic() - since > STALLED_SECONDS:
            return WatcherHealth.STALLED
        return WatcherHealth.OK

    def _run_until_closed(self) -> Iterator[Recrawled]:
        try:
            self._location.open().close()  # waiting would not mend a wrong folder
            while not self._stop.is_set():
                result, pause = self._recrawl()
                due = time.monotonic() + pause
                if result:
                    yield result
                else:  # the run has not got as far as its deliveries
                    self._deliver()
                while self._failed_deliveries:
                    retry = self._backoff(self._failed_deliveries)
                    if time.monotonic() + retry >= due or self._stop.wait(retry):
                        break
                    self._deliver()
                self._stop.wait(min(due - time.monotonic(), threading.TIMEOUT_MAX))
        finally:
            self._stop.set()

    def _recrawl(self) -> tuple[Recrawled | None, float]:
        """Return the result of a recrawl, if it has one, and the seconds until the next."""
        self._progress_at, self._has_logged_wait = time.monotonic(), False
        try:
            result = recrawl(self._location, self._request, self._note_progress, self._stop)
        except Exception as error:
            if isinstance(error, UsageError) and not self._has_run:
                raise
            self._failed_runs += 1
            self._read_interval()
            pause = self._backoff(self._failed_runs)
            log.warning(f"The recrawl failed: {_cause_of(error)}. {_next_run(pause)}")
            return None, pause
        finally:
            self._progress_at = None
        self._has_run = True
        self._read_interval()
        failure = failure_of(result)
        self._failed_runs = self._failed_runs + 1 if failure else 0
        self._failed_deliveries = self._failed_deliveries + 1 if result.undelivered else 0
        pause = self._backoff(self._failed_runs) if failure and not result.checked else self._pause
        sentences = [
            *[f"The recrawl failed: {failure}"] * bool(failure),
            describe_findings(result),
            *[_sent(result.delivered)] * bool(result.delivered),
            *(one_line(note, LINE_CHARACTERS) for note in result.notes),
        ]
        last = "The next start goes on from here." if self._stop.is_set() else _next_run(pause)
        log.info(". ".join([*sentences, last]))
        return result, pause

    def _deliver(self) -> None:
        """Try again to send what is waiting, without a recrawl."""
        if not self._request.destinations:
            return
        try:
            sent = deliver(self._location, self._request.destinations, self._stop)
        except Exception as error:
            self._failed_deliveries += 1
            if not self._failed_runs:  # otherwise the failed recrawl has already logged the cause
                log.warning(f"The delivery failed: {_cause_of(error)}.")
            return
        self._failed_deliveries = self._failed_deliveries + 1 if sent.undelivered else 0
        if sent.undelivered:
            log.warning(". ".join(sent.notes) + ".")
        elif sent.delivered:
            log.info(f"{_sent(sent.delivered)}.")

    def _note_progress(self, progress: Progress) -> None:
        if (progress.pages, progress.note) != self._progress:
            self._progress, self._progress_at = (progress.pages, progress.note), time.monotonic()
        # While workers hold hosts, the note tells of a back-off, which may last for minutes.
        if progress.hosts and progress.note and not self._has_logged_wait:
            self._has_logged_wait = True
            log.warning(f"The recrawl is waiting: {one_line(progress.note, LINE_CHARACTERS)}.")

    def _read_interval(self) -> None:
        """Follow the stored --interval, unless one was given. Any command may have changed it."""
        if "interval" not in self._request.options:
            with suppress(SpinragError, OSError), self._location.open() as db:
                self._interval = settings.load_options(db).interval

    @property
    def _pause(self) -> float:
        runs = 1 if self._request.visits_all else RUNS_PER_INTERVAL
        return max(MIN_PAUSE_SECONDS, self._interval / runs)

    def _backoff(self, failures: int) -> float:
        return min(self._pause, FIRST_RETRY_SECONDS << (failures - 1))


def _cause_of(error: Exception) -> str:
    is_explained = isinstance(error, SpinragError | OSError)
    text = str(error) if is_explained else f"{type(error).__name__}: {error}"
    return one_line(text, LINE_CHARACTERS).removesuffix(".")


def _sent(number: int) -> str:
    return "1 delivery was sent" if number == 1 else f"{number:,} deliveries were sent"


def _next_run(pause: float) -> str:
    return f"The next run is in {duration(pause)}."
