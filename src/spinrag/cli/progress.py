"""Show a crawl's progress: live on a terminal, and otherwise as a line every few seconds."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from spinrag.cli.output import echo_err
from spinrag.model.text import count, duration, printable

if TYPE_CHECKING:
    from spinrag.crawl.run.progress import Progress

LOG_SECONDS = 10
RATE_SAMPLES = 40  # the rate is taken over this many reports, which span about ten seconds
HINT_SECONDS = 15  # with less than this to go, a faster crawl is not worth a restart
STOPPED_EARLY = "It was stopped early, and nothing is lost: the same command goes on from here."


class _ProgressFormatter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque([(0.0, 0)], maxlen=RATE_SAMPLES)
        self._first: Progress | None = None

    def format(self, progress: "Progress") -> tuple[str, str]:
        """Return the line of figures, and a remark to show beside it."""
        self._samples.append((progress.seconds, progress.pages))
        since, pages_then = self._samples[0]
        rate = (progress.pages - pages_then) / max(progress.seconds - since, 0.001)
        seconds_left = self._seconds_left(progress, rate)
        figures = [
            f"{progress.pages:,} done",
            f"{progress.queued:,} queued",
            f"{rate:,.{0 if rate >= 10 else 1}f} pages/s",
            "waiting" if seconds_left is None else f"{duration(round(seconds_left))} left",
            count(progress.hosts, "host"),
            count(progress.failed, "error"),
        ]
        if progress.harvest and progress.harvest.pages:
            figures.insert(1, f"harvest {progress.harvest.rate:.0%}")
        remark = progress.note
        if not remark and progress.options.delay and (seconds_left or 0) > HINT_SECONDS:
            remark = "On a site of your own, --delay 0 --per-host 8 goes much faster."
        return ", ".join(figures), printable(remark)

    def _seconds_left(self, progress: "Progress", page_rate: float) -> float | None:
        """Estimate the time to the end, or return None while nothing can be said.

        URLs also leave the queue without a request, as those of dead hosts do. They go in bursts,
        so their rate is taken over the whole run.
        """
        first = self._first = self._first or progress
        dropped = max(progress.failed - first.failed, first.queued - progress.queued)
        drop_rate = dropped / max(progress.seconds - first.seconds, 1)
        rate = max(page_rate, drop_rate if dropped > progress.pages - first.pages else 0)
        if not rate or max(progress.pages, dropped) < progress.hosts:  # most have yet to answer
            return None
        estimates, options = [progress.queued / rate], progress.options
        if options.max_pages and page_rate:
            estimates.append((options.max_pages - progress.pages) / page_rate)
        if options.max_time:
            estimates.append(options.max_time - progress.seconds)
        return max(0.0, min(estimates))


def _pages_left(progress: "Progress") -> int:
    limit = progress.options.max_pages
    return min(progress.queued, limit - progress.pages) if limit else progress.queued


def display() -> AbstractContextManager[Callable[["Progress"], None]]:
    return _live_display() if sys.stderr.isatty() else _log_display()


@contextmanager
def _log_display() -> Iterator[Callable[["Progress"], None]]:
    formatter, due, last_remark = _ProgressFormatter(), LOG_SECONDS, ""

    def update(progress: "Progress") -> None:
        nonlocal due, last_remark
        figures, remark = formatter.format(progress)
        if progress.seconds >= due:
            echo_err(figures, f". {remark}" if remark and remark != last_remark else "")
            due, last_remark = due + LOG_SECONDS, remark

    yield update


@contextmanager
def _live_display() -> Iterator[Callable[["Progress"], None]]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    formatter = _ProgressFormatter()
    with Live(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    ) as live:

        def update(progress: "Progress") -> None:
            figures, remark = formatter.format(progress)
            bar = ProgressBar(progress.pages + _pages_left(progress) or 1, progress.pages, width=60)
            live.update(Group(bar, Text(), Text(figures), Text(remark, style="dim")), refresh=True)

        yield update


def stop_on_sigterm() -> None:
    """Make SIGTERM stop the command as cleanly as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
