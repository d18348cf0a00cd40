"""Run a command under limits, and measure what it and its descendants cost."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import psutil

from bench.programs import Command

# Sampling starts fast, to catch a short command, and slows down so as not to disturb a long one.
FIRST_INTERVAL_SECONDS = 0.002
LAST_INTERVAL_SECONDS = 0.1
BYTES_PER_MB = 1_000_000


class Limit(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    DISK = "disk"
    REQUESTS = "requests"


@dataclass(frozen=True, slots=True)
class Measurement:
    exit_code: int  # Negative if a signal ended the command.
    exceeded: Limit | None
    seconds: float
    cpu_seconds: float
    peak_mb: float  # The largest sampled sum of the processes' resident memory.


def run(
    command: Command,
    output: Path,
    *,
    max_seconds: float,
    max_mb: float | None = None,
    passed: Callable[[], Limit | None] = lambda: None,
) -> Measurement:
    """Run a command in a process group of its own, of which nothing outlives this call.

    Its standard output and standard error both go to the file `output`. `passed` is asked
    several times a second whether the command has passed a limit of the caller's own.
    """
    with output.open("wb") as sink:
        started = time.monotonic()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, start_new_session=True
        )
    watcher = _Watcher(process.pid, started + max_seconds, max_mb, passed)
    watcher.start()
    try:
        # Not reaping the leader yet keeps its number, and so its group's, from being reused.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.monotonic() - started
    finally:
        watcher.stop()
        os.killpg(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    # The kernel's sum is exact, but leaves out descendants that no parent waited for.
    cpu_seconds = max(usage.ru_utime + usage.ru_stime, sum(watcher.cpu_seconds.values()))
    return Measurement(process.returncode, watcher.exceeded, seconds, cpu_seconds, watcher.peak_mb)


class _Watcher(threading.Thread):
    """Samples a process tree, and kills its group when it passes a limit."""

    def __init__(
        self, leader: int, deadline: float, max_mb: float | None, passed: Callable[[], Limit | None]
    ) -> None:
        super().__init__(daemon=True)
        self.cpu_seconds: dict[psutil.Process, float] = {}
        self.peak_mb = 0.0
        self.exceeded: Limit | None = None
        self._leader = psutil.Process(leader)
        self._deadline = deadline
        self._max_mb = max_mb
        self._passed = passed
        self._finished = threading.Event()

    def run(self) -> None:
        interval = FIRST_INTERVAL_SECONDS
        while not self._finished.wait(interval):
            interval = min(2 * interval, LAST_INTERVAL_SECONDS)
            self._sample()
            self.exceeded = self._limit_passed()
            if self.exceeded:
                os.killpg(self._leader.pid, signal.SIGKILL)
                return

    def stop(self) -> None:
        self._finished.set()
        self.join()

    def _sample(self) -> None:
        resident = 0
        # Those seen before still count when they have lost their parent.
        for process in {self._leader, *self._leader.children(recursive=True), *self.cpu_seconds}:
            with suppress(psutil.NoSuchProcess):
                if process.is_running():
                    times = process.cpu_times()
                    self.cpu_seconds[process] = times.user + times.system
                    resident += process.memory_info().rss
        self.peak_mb = max(self.peak_mb, resident / BYTES_PER_MB)

    def _limit_passed(self) -> Limit | None:
        if time.monotonic() > self._deadline:
            return Limit.TIME
        if self._max_mb is not None and self.peak_mb > self._max_mb:
            return Limit.MEMORY
        return self._passed()
