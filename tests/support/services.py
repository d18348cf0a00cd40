"""PostgreSQL, PgBouncer, an S3 server and OpenSearch on loopback, for the benchmarks and the tests.

Each has a scratch folder and ports of its own. `make services` installs the last two.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import programs
from tests.support.programs import BenchError, Command, free_port, free_ports, run_main

INSTALLED = Path(os.environ.get("SERVICES") or Path(tempfile.gettempdir(), "spinrag-services"))
START_SECONDS = 240
PASSWORD = "hush-4f9c"

# PostgreSQL and OpenSearch refuse to run as root.
_UNPRIVILEGED = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def find(program: str) -> str | None:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [INSTALLED / "bin", os.environ.get("PATH", ""), "/usr/sbin", *debian]
    return shutil.which(program, path=os.pathsep.join(map(str, folders)))


def _needed(program: str) -> str:
    if path := find(program):
        return path
    raise BenchError(f"{program} is needed, but is not installed.")


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, command: Command, is_ready: Callable[[], object], **env: str) -> None:
        with (log := self.folder / "log").open("ab") as output:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"HOME": str(self.folder)} | env,
                stdout=output,
                stderr=output,
                **_UNPRIVILEGED,
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                if is_ready():
                    return
            time.sleep(0.1)
        raise BenchError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")

    def stop(self, how: int = signal.SIGKILL) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="spinrag-service-") as name:
        _hand_over(Path(name))
        yield Path(name)


def _hand_over(folder: Path) -> None:
    for path in (folder, *folder.rglob("*")) if _UNPRIVILEGED else ():
        os.lchown(path, _UNPRIVILEGED["user"], _UNPRIVILEGED["group"])


def _answers(url: str) -> bool:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
        return True


class PostgreSQL(Server):
    def __init__(self, folder: Path, settings: tuple[str, ...]) -> None:
        super().__init__(folder)
        self._settings = settings
        self.port = free_port()
        self.url = f"postgresql://spider:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(PASSWORD)
        make = ["-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", "-U", "spider"]
        make += ["-A", "password", "--pwfile", "password"]
        subprocess.run(
            [_needed("initdb"), *make], cwd=folder, check=True, capture_output=True, **_UNPRIVILEGED
        )

    def start(self) -> None:
        where = ["-h", "127.0.0.1", "-p", str(self.port)]
        ready = [_needed("pg_isready"), "-q", "-U", "spider", "-d", "postgres", *where]
        settings = (f"--{setting}" for setting in self._settings)
        command = [_needed("postgres"), "-D", "data", "-k", "", *where, *settings]
        self.launch(command, lambda: subprocess.run(ready).returncode == 0)

    def crash(self) -> None:
        """Stop without a checkpoint, so that the next start has to recover."""
        self.stop(signal.SIGQUIT)


@contextmanager
def postgresql(*settings: str) -> Iterator[PostgreSQL]:
    with _scratch() as folder:
        server = PostgreSQL(folder, settings)
        try:
            server.start()
            yield server
        finally:
            server.crash()


@contextmanager
def pgbouncer(server: PostgreSQL, pools: dict[str, str], *settings: str) -> Iterator[str]:
    """Run PgBouncer in front of `server`, and yield its URL. Add the name of a pool to that.

    `pools` has the options of each pool, such as `pool_mode=transaction pool_size=1`.
    """
    port = free_port()
    target = f"host=127.0.0.1 port={server.port} dbname=postgres"
    lines = ["[databases]", *(f"{name} = {target} {options}" for name, options in pools.items())]
    lines += ["[pgbouncer]", "listen_addr = 127.0.0.1", f"listen_port = {port}"]
    lines += ["unix_socket_dir =", "auth_type = plain", "auth_file = users", *settings]

    def is_listening() -> bool:
        with socket.create_connection(("127.0.0.1", port), 5):
            return True

    with _scratch() as folder:
        (folder / "users").write_text(f'"spider" "{PASSWORD}"\n')
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        pooler = Server(folder)
        try:
            pooler.launch([_needed("pgbouncer"), "pgbouncer.ini"], is_listening)
            yield f"postgresql://spider:{PASSWORD}@127.0.0.1:{port}/"
        finally:
            pooler.stop()


@contextmanager
def s3() -> Iterator[dict[str, str]]:
    """Run SeaweedFS, and yield the environment of a client. A bucket is made at its first use."""
    parts = [
        f"{part}.port{grpc}"
        for part in ("master", "volume", "filer", "s3")
        for grpc in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    keys = {"accessKey": "spider", "secretKey": PASSWORD}
    identity = {
        "name": "spider",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    with _scratch() as folder:
        (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        flags = """-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
            -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=50
            -s3 -s3.port.iceberg=0 -s3.config=keys.json"""
        command = [
            _needed("weed"),
            "server",
            *flags.split(),
            *(f"-{k}={v}" for k, v in ports.items()),
        ]
        server, endpoint = Server(folder), f"http://127.0.0.1:{ports['s3.port']}"
        try:
            server.launch(command, lambda: _answers(f"{endpoint}/healthz"))
            yield {
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_ACCESS_KEY_ID": keys["accessKey"],
                "AWS_SECRET_ACCESS_KEY": PASSWORD,
            }
        finally:
            server.stop()


@contextmanager
def opensearch(*extra_settings: str) -> Iterator[str]:
    """Run OpenSearch as a single node, and yield its URL."""
    program, (port, transport) = Path(_needed("opensearch")).resolve(), free_ports(2)
    installed = next(INSTALLED.glob("**/config/opensearch.yml"), program).parent.parent
    with _scratch() as folder:
        for part in installed.iterdir():  # it writes in its home, so it gets one of links
            if part.name in ("bin", "config"):
                shutil.copytree(part, folder / part.name)
            elif part.name not in ("data", "logs", "plugins"):
                (folder / part.name).symlink_to(part)
        for name in ("logs", "plugins"):
            (folder / name).mkdir()
        _hand_over(folder)
        settings = f"""discovery.type=single-node network.host=127.0.0.1 http.port={port}
            transport.port={transport} cluster.routing.allocation.disk.threshold_enabled=false"""
        java = INSTALLED / "lib/jvm"
        server, url = Server(folder), f"http://127.0.0.1:{port}"
        try:
            server.launch(
                [
                    folder / "bin/opensearch",
                    *(f"-E{s}" for s in (*settings.split(), *extra_settings)),
                ],
                lambda: _answers(f"{url}/_cluster/health?wait_for_status=yellow"),
                OPENSEARCH_JAVA_OPTS="-Xms400m -Xmx400m -XX:TieredStopAtLevel=1",
                **{"OPENSEARCH_JAVA_HOME": str(java)} if java.exists() else {},
            )
            yield url
        finally:
            server.stop()


def main() -> None:
    if not (find("weed") and find("opensearch")):
        create = ["create", "--quiet", "--yes", "--prefix", INSTALLED, "--channel", "conda-forge"]
        programs.output([programs.find("micromamba"), *create, "seaweedfs", "opensearch"])


if __name__ == "__main__":
    run_main(main)
