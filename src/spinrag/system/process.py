"""Counts the cores of this process, tunes its interpreter and runs tasks in threads."""

import gc
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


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
