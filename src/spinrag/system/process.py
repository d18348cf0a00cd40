"""Counts the usable cores, tunes this process, and starts threads in it."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

OPEN_FILES = 1024  # this is the usual limit on Linux


def count_cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def tune_interpreter() -> None:
    """Make the garbage collector run less often. Call this only in a process of our own."""
    gc.set_threshold(200_000)  # crawling makes many objects and few cycles


def run_in_thread(task: Callable[[], T]) -> Future[T]:
    """Run `task` in a daemon thread, so that a second Ctrl-C can end the process."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="spinrag", daemon=True).start()
    return future


def raise_open_file_limit() -> None:
    """Raise the limit, since a socket that cannot be opened would count as the server's failure."""
    if sys.platform != "win32":  # which has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
