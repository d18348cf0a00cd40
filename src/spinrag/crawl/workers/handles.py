"""The two places where a worker can run: a thread of this process, or a process of its own."""

import threading
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Protocol

from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.crawl.workers.worker import work
from spinrag.store.db.database import ConnectionLostError
from spinrag.store.frontier.leases import LeaseLostError
from spinrag.system.child_process import STOP_REQUESTED, ChildLostError, ChildProcess
from spinrag.system.process import run_in_thread


class WorkerHandle(Protocol):
    ending: Future[StopReason | None]
    """This gives None if the worker died, or lost its lease or a batch, and must be replaced."""

    def stop(self) -> None:
        """Ask the worker to commit and end."""

    def kill(self) -> None: ...


def _work(
    config: WorkerConfig, worker: int, stop: threading.Event = STOP_REQUESTED
) -> StopReason | None:
    with suppress(LeaseLostError, ConnectionLostError):
        return work(config, worker, stop)
    return None


class ThreadWorker:
    def __init__(self, config: WorkerConfig, worker: int) -> None:
        self._stop = threading.Event()
        self.ending = run_in_thread(lambda: _work(config, worker, self._stop))

    def stop(self) -> None:
        self._stop.set()

    def kill(self) -> None:
        """A thread cannot be killed. It will find its lease gone when it next commits."""


class ProcessWorker:
    def __init__(self, config: WorkerConfig, worker: int) -> None:
        self._child = ChildProcess(__name__)
        self.ending = run_in_thread(lambda: self._wait(config, worker))

    def stop(self) -> None:
        self._child.stop()

    def kill(self) -> None:
        self._child.kill()

    def _wait(self, config: WorkerConfig, worker: int) -> StopReason | None:
        with closing(self._child), suppress(ChildLostError):
            return self._child.call(_work, config, worker)
        return None
