"""Showing a running crawl: live on a terminal, and a line now and then in a log."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spinrag.cli.output import tell
from spinrag.model.text import count, duration, printable

if TYPE_CHECKING:
    from spinrag.crawl.run.progress import Progress

LOG_SECONDS = 10
RATE_SAMPLES = 40  # about ten seconds' worth
HINT_SECONDS = 15  # with less than this to go, a faster crawl is not worth a restart
STOPPED_EARLY = "It was stopped early, and nothing is lost: the same command goes on from here."


class _Meter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque([(0.0, 0)], maxlen=RATE_SAMPLES)

    def read(self, now: "Progress") -> tuple[str, str]:
        """The figures, and a remark on them."""
        self._samples.append((now.seconds, now.pages))
        since, pages_then = self._samples[0]
        rate = (now.pages - pages_then) / max(now.seconds - since, 0.001)
        left = _pages_to_go(now) / rate if rate else 0.0
        if now.options.max_time:
            left = min(left, max(0.0, now.options.max_time - now.seconds))
        figures = [
            f"{now.pages:,} done",
            f"{now.queued:,} queued",
            f"{rate:,.{0 if rate >= 10 else 1}f} pages/s",
            f"{duration(round(left))} left" if rate else "waiting",
            count(now.hosts, "host"),
            count(now.failed, "error"),
        ]
        if now.harvest and now.harvest.pages:
            figures.insert(1, f"harvest {now.harvest.rate:.0%}")
        remark = now.note
        if not remark and now.options.delay and left > HINT_SECONDS:
            remark = "On a site of your own, --delay 0 --per-host 8 goes much faster."
        return ", ".join(figures), printable(remark)


def _pages_to_go(now: "Progress") -> int:
    limit = now.options.max_pages
    return min(now.queued, limit - now.pages) if limit else now.queued


@contextmanager
def display() -> Iterator[Callable[["Progress"], None]]:
    with _live() if sys.stderr.isatty() else _log() as show:
        yield show


@contextmanager
def _log() -> Iterator[Callable[["Progress"], None]]:
    meter, due, told = _Meter(), LOG_SECONDS, ""

    def show(now: "Progress") -> None:
        nonlocal due, told
        figures, remark = meter.read(now)
        if now.seconds >= due:
            tell(figures, f". {remark}" if remark and remark != told else "")
            due, told = due + LOG_SECONDS, remark

    yield show


@contextmanager
def _live() -> Iterator[Callable[["Progress"], None]]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    meter = _Meter()
    with Live(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    ) as live:

        def show(now: "Progress") -> None:
            figures, remark = meter.read(now)
            bar = ProgressBar(now.pages + _pages_to_go(now) or 1, now.pages, width=60)
            live.update(Group(bar, Text(), Text(figures), Text(remark, style="dim")), refresh=True)

        yield show


def stop_on_sigterm() -> None:
    """As cleanly as on Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
