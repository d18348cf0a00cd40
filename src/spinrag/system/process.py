"""Threads and processes of our own.

Unlike multiprocessing, this neither forks a process that has threads nor runs the user's script
a second time.
"""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def tune_interpreter() -> None:
    """For a process that is all ours."""
    gc.set_threshold(200_000)  # crawling makes many objects and few cycles


def in_thread(task: Callable[[], T]) -> Future[T]:
    """In a daemon thread, so that a second Ctrl-C ends the process. That is as safe as a kill."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="spinrag", daemon=True).start()
    return future


def start_module(
    name: str, *arguments: str, stdin: int, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """The module must end when `stdin` closes, so that it cannot outlive a killed parent."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "MALLOC_ARENA_MAX": "1"},
        # Ctrl-C is for the parent, which then winds its children down. Each system heeds one.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
