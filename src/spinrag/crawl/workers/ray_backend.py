"""Workers as actors on a Ray cluster.

Ray starts them, and starts them again. All else goes through the store, so an actor gets two
calls in its life: to work, and to stop.
"""

import logging
import math
import os
import secrets
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spinrag.crawl.workers.config import StopReason, WorkerConfig, ending_of_all
from spinrag.crawl.workers.supervisor import (
    WorkerCount,
    WorkerSupervisor,
    record_end,
    room_for_workers,
    worker_count,
)
from spinrag.model.errors import SpinragError, UsageError, cluster_extra
from spinrag.model.text import one_line
from spinrag.store.db.database import Database
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.system.process import tune_interpreter

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"  # before Ray is loaded, which reads it
with cluster_extra("`spinrag cluster`"):
    import ray

log = logging.getLogger("spinrag")

POLL_SECONDS = 0.25
CONNECT_SECONDS = 10
# From this release on, a driver that has a token refuses a cluster that does not ask for one.
OLDEST_RAY = (2, 61)
START_SECONDS = 300  # for the first actor, while a cluster scales up
WIND_DOWN_SECONDS = 900  # after one has ended, for the others' last uploads
MAX_RESTARTS = 100  # of one actor
# A worker may mostly wait, so any number fit. Only a node without processors gets none.
CPU_SHARE = 0.01


class RayWorker:
    """The actor, which runs one worker under a supervisor of its own."""

    def __init__(self, environment: dict[str, str]) -> None:
        tune_interpreter()
        if "AWS_ACCESS_KEY_ID" in os.environ:  # a session token is valid only with its own keys
            environment.pop("AWS_SESSION_TOKEN", None)
        os.environ.update(environment | os.environ)  # a node's own keys prevail
        self._stop = threading.Event()

    def work(self, config: WorkerConfig, scratch: str) -> StopReason:
        """Ray calls it anew after a restart, and it then registers as a new worker."""
        location = config.location.for_crawl(Path(tempfile.gettempdir(), scratch))
        location.path.mkdir(0o700, exist_ok=True)
        with location.open() as db:
            record_end(db, None)  # for the jobs under way when it last died on this node
            ending = WorkerSupervisor(
                db, replace(config, location=location), WorkerCount(1, 1)
            ).run(self._stop)
        shutil.rmtree(location.path, ignore_errors=True)
        return ending

    def stop(self) -> None:
        self._stop.set()


class RayBackend:
    """Starts the actors of a run, and waits until they have ended."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers

    def run(self, db: Database, config: WorkerConfig, stop: threading.Event) -> StopReason:
        processors = max(1, int(ray.cluster_resources().get("CPU", 1)))
        usual = 1 if config.prefers_single_worker else min(processors, room_for_workers(db))
        wanted = self._workers or usual
        size = worker_count(db, replace(config, options=replace(config.options, workers=wanted)))
        kind: Any = ray.remote(
            num_cpus=CPU_SHARE,
            scheduling_strategy="SPREAD",
            max_restarts=MAX_RESTARTS,
            max_task_retries=-1,
        )(RayWorker).options(max_concurrency=2)
        keys = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        actors, run = [kind.remote(keys) for _ in range(size.first)], secrets.token_hex(8)
        # Another machine has another monotonic clock, so this one enforces --max-time.
        until, config = config.until, replace(config, until=math.inf)
        try:
            calls = [
                actor.work.remote(replace(config, is_primary=not slot), f"spinrag-{run}-{slot}")
                for slot, actor in enumerate(actors)
            ]
            return _watch(db, actors, calls, stop, until)
        finally:
            for actor in actors:
                ray.kill(actor)


def _watch(
    db: Database, actors: list[Any], calls: list[Any], stop: threading.Event, until: float
) -> StopReason:
    """Wait for the actors. One that is frozen or has no node holds no lease, and is left out."""
    endings: list[StopReason] = []
    seen_at = ended_at = time.monotonic()
    liveness, are_stopping = LivenessMonitor(), False
    while calls:
        if stop.is_set() and StopReason.INTERRUPTED not in endings:
            endings.append(StopReason.INTERRUPTED)
        if not are_stopping and (stop.is_set() or time.monotonic() >= until):
            are_stopping = True
            for actor in actors:
                actor.stop.remote()
        done, calls = ray.wait(calls, timeout=POLL_SECONDS)
        for call in done:
            endings += _ending_of(call, is_last=not (calls or endings))
        now, is_anyone_there = time.monotonic(), bool(liveness.living_workers(db))
        seen_at = now if is_anyone_there else seen_at
        ended_at = ended_at if endings else now
        if endings and (not is_anyone_there or now - ended_at > WIND_DOWN_SECONDS):
            break
        if now - seen_at > START_SECONDS:
            raise SpinragError(
                f"no worker has run for {START_SECONDS} s: has the cluster a node with a free"
                " processor, from which the database can be reached? What was stored is safe"
            )
    ending = ending_of_all(endings)
    is_out_of_time = ending is StopReason.INTERRUPTED and are_stopping and not stop.is_set()
    return StopReason.MAX_TIME if is_out_of_time else ending


def _ending_of(call: Any, is_last: bool) -> list[StopReason]:
    try:
        return [ray.get(call)]
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, SpinragError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        cause = _last_line(error)
        if is_last:
            raise SpinragError(
                f"Ray lost the last worker: {cause}. Does every node have this version of spinrag?"
                " What was stored is safe"
            ) from None
        log.warning(f"Ray lost a worker, and the others continue: {cause}")
        return []


def _last_line(error: Exception) -> str:
    return one_line(str(error).strip().rpartition("\n")[2], 300)


@contextmanager
def connected(address: str, workers: int | None) -> Iterator[RayBackend]:
    """Join a cluster that has authentication. A program that has called `ray.init` stays there.

    Workers are sent the database's password, the crawl's credentials and the AWS keys, and anyone
    who can reach a cluster without authentication can read them there.
    """
    _check_own_authentication()  # first, because `ray.init` tells the cluster our command line
    if ray.is_initialized():
        _check_cluster_authentication()
        yield RayBackend(workers)
        return
    _check_address(address)
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        if isinstance(error, ray.exceptions.AuthenticationError):
            raise _unauthenticated(
                f"cannot join Ray at {address}: the cluster has no authentication, or this machine"
                " does not have its token"
            ) from None
        raise SpinragError(f"cannot join Ray at {address}: {one_line(str(error), 1500)}") from None
    if signal.getsignal(signal.SIGTERM) is not on_termination:
        signal.signal(signal.SIGTERM, on_termination)  # Ray's own would skip the last commits
    try:
        _check_cluster_authentication()
        yield RayBackend(workers)
    finally:
        ray.shutdown()


def _check_own_authentication() -> None:
    if tuple(map(int, ray.__version__.split(".")[:2])) < OLDEST_RAY:
        oldest = ".".join(map(str, OLDEST_RAY))
        raise SpinragError(
            f"Ray {ray.__version__} cannot make sure that a cluster has authentication, so no"
            f" passwords or keys are sent to it. Run pip install 'ray>={oldest}' on every machine"
        )
    if not _authentication_test()():
        raise _unauthenticated("Ray's token authentication is turned off by $RAY_AUTH_MODE")


def _check_cluster_authentication() -> None:
    """Ask a node as well, since a connection to a ray:// address does not go by the driver."""
    is_enabled = _authentication_test()
    task: Any = ray.remote(num_cpus=0)(lambda: is_enabled())
    try:
        has_authentication = ray.get(task.remote(), timeout=START_SECONDS)
    except ray.exceptions.RayError as error:
        cause = _last_line(error)
        raise SpinragError(f"cannot ask Ray whether it has authentication: {cause}") from None
    if not has_authentication:
        raise _unauthenticated("the Ray cluster has no authentication")


def _authentication_test() -> Callable[[], bool]:
    """Return Ray's own test for token authentication, which older releases do not have."""
    from ray._private.authentication.authentication_utils import is_token_auth_enabled

    return is_token_auth_enabled


def _unauthenticated(cause: str) -> SpinragError:
    return SpinragError(
        f"{cause}. No passwords or keys were sent. Set RAY_AUTH_MODE=token here and for every"
        " `ray start`, and give all machines the same ~/.ray/auth_token, which"
        " `ray get-auth-token --generate` makes"
    )


def _check_address(address: str) -> None:
    """Raise an error if nothing listens at the address. Ray itself would try for many minutes."""
    if address == "auto":
        return
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise UsageError("--address wants HOST:PORT, as `ray start --head` prints it, or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SpinragError(f"cannot join Ray at {address}: {cause}") from None
