"""The two places where a worker can run: a thread of this process, or a process of its own."""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from spinrag.crawl.workers.config import StopReason, WorkerConfig
from spinrag.crawl.workers.worker import work
from spinrag.model.errors import SpinragError
from spinrag.store.db.database import ConnectionLostError
from spinrag.store.frontier.leases import LeaseLostError
from spinrag.system.process import in_thread, start_module, tune_interpreter

_STOP = b"."


class WorkerHandle(Protocol):
    ending: Future[StopReason | None]
    """None if it died, or lost its lease or a batch: another has to take its place."""

    def stop(self) -> None:
        """Ask it to commit and end."""

    def kill(self) -> None: ...


def _work(order: WorkerConfig, worker: int, stop: threading.Event) -> StopReason | None:
    with suppress(LeaseLostError, ConnectionLostError):
        return work(order, worker, stop)
    return None


class ThreadWorker:
    def __init__(self, order: WorkerConfig, worker: int) -> None:
        self._stop = threading.Event()
        self.ending = in_thread(lambda: _work(order, worker, self._stop))

    def stop(self) -> None:
        self._stop.set()

    def kill(self) -> None:
        """A thread cannot be killed. It will find its lease gone when it next commits."""


class ProcessWorker:
    """Its order goes through a pipe, as arguments would show the credentials to every user."""

    def __init__(self, order: WorkerConfig, worker: int) -> None:
        self._process = start_module(__name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._lock = threading.Lock()
        self._send(pickle.dumps((order, worker)))
        self.ending = in_thread(self._wait)

    def stop(self) -> None:
        self._send(_STOP)

    def kill(self) -> None:
        self._process.kill()

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        with self._lock, suppress(OSError, ValueError):  # it is gone already
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _wait(self) -> StopReason | None:
        assert self._process.stdin and self._process.stdout
        with self._process.stdout as pipe:
            answer = pipe.read()
        self._process.wait()
        with self._lock, suppress(OSError):
            self._process.stdin.close()
        result: StopReason | Exception | None = None
        if self._process.returncode == 0:
            result = pickle.loads(answer)
        if isinstance(result, Exception):
            raise result
        return result


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints is no answer
    order, worker = pickle.load(sys.stdin.buffer)
    stop = threading.Event()
    threading.Thread(target=_listen, args=(stop,), daemon=True).start()
    result: StopReason | Exception | None
    try:
        result = _work(order, worker, stop)
    except SpinragError as error:
        result = error
    except Exception:
        result = RuntimeError(f"a worker failed:\n{traceback.format_exc()}")
    pickle.dump(result, answers)
    answers.flush()
    os._exit(0)  # all is on disk, and the crawl is waiting


def _listen(stop: threading.Event) -> None:
    while sys.stdin.buffer.read(1):
        stop.set()
    os._exit(1)  # the crawl was killed: do not outlive it


if __name__ == "__main__":
    tune_interpreter()
    _serve()
