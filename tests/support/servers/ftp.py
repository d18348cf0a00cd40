"""FTP servers on loopback: vsftpd, pyftpdlib, and a scripted one for what those will not do."""

import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.cli import require
from tests.support.programs import free_port, starts_listening
from tests.support.servers.http import PATIENCE_SECONDS

ADDRESS = "127.0.0.1"

Tree = Mapping[str | bytes, str | bytes | Path | None]
"""By path: the content of a file, a Path for a symbolic link, or None for an empty folder."""


def write_tree(root: Path, tree: Tree) -> None:
    for name, content in tree.items():
        path = root / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


class RealFtp:
    """A server process on a tree of its own. `server / "a/b"` is a URL."""

    def __init__(self, tree: Tree) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="spinrag-ftp-"))  # one that others may enter
        self._folder.chmod(0o755)
        self.root = self._folder / "root"
        self.root.mkdir()
        write_tree(self.root, tree)
        self._log = self._folder / "log"
        self._process: subprocess.Popen[bytes] | None = None
        self.port = free_port()
        self.url = f"ftp://{ADDRESS}:{self.port}/"

    def __truediv__(self, path: str) -> str:
        return self.url + path

    @property
    def log(self) -> str:
        """Return the log of every command and reply."""
        return self._log.read_text(errors="replace")

    def start_vsftpd(self, **settings: object) -> None:
        program = require("vsftpd")
        (self._folder / "empty").mkdir()
        lines = {
            "listen": "YES",
            "listen_address": ADDRESS,
            "listen_port": self.port,
            "anonymous_enable": "YES",
            "no_anon_password": "YES",
            "ftp_username": "daemon",
            "anon_root": self.root,
            "secure_chroot_dir": self._folder / "empty",
            "xferlog_enable": "YES",
            "log_ftp_protocol": "YES",
            "vsftpd_log_file": self._log,
            "background": "NO",
            "seccomp_sandbox": "NO",
            **settings,
        }
        if os.geteuid():
            pytest.skip("vsftpd needs root to confine its sessions")
        config = self._folder / "vsftpd.conf"
        config.write_text("".join(f"{name}={value}\n" for name, value in lines.items()))
        self._start(program, config)

    def start_pyftpdlib(self, *arguments: object) -> None:
        where = ("-i", ADDRESS, "-p", self.port, "-d", self.root)
        self._start(sys.executable, "-m", "pyftpdlib", "--debug", *where, *arguments)

    def _start(self, *command: object) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                start_new_session=True,
            )  # fmt: skip
        assert starts_listening(self._process, ADDRESS, self.port), self.log

    def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self._folder)


@pytest.fixture
def real_ftp() -> Iterator[Callable[[Tree], RealFtp]]:
    """Makes servers that are not yet started."""
    servers: list[RealFtp] = []

    def make(tree: Tree) -> RealFtp:
        servers.append(RealFtp(tree))
        return servers[-1]

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def vsftpd(real_ftp: Callable[[Tree], RealFtp]) -> Callable[..., RealFtp]:
    """`vsftpd(tree, max_per_ip=1)` starts a server that has LIST but not MLSD."""

    def start(tree: Tree, **settings: object) -> RealFtp:
        server = real_ftp(tree)
        server.start_vsftpd(**settings)
        return server

    return start


@pytest.fixture
def pyftpdlib(real_ftp: Callable[[Tree], RealFtp]) -> Callable[..., RealFtp]:
    """`pyftpdlib(tree, "-u", "name", "-P", "password")` starts a server that has MLSD."""

    def start(tree: Tree, *arguments: object) -> RealFtp:
        server = real_ftp(tree)
        server.start_pyftpdlib(*arguments)
        return server

    return start


@pytest.fixture(params=["vsftpd", "pyftpdlib"])
def any_ftp(request: pytest.FixtureRequest) -> Callable[..., RealFtp]:
    """Runs the test on both vsftpd and pyftpdlib."""
    start: Callable[..., RealFtp] = request.getfixturevalue(request.param)
    return start


class ScriptedFtp(socketserver.ThreadingTCPServer):
    """`content(path)` gives a file, or for a path with a final slash a listing, or None.

    `script` overrules a command, by its whole line or by its verb, with a reply or with a
    function of the session. One that gives False leaves the command to the server after all.
    """

    daemon_threads = True

    def __init__(
        self, content: Callable[[str], str | None], script: Mapping[str, "str | Step"]
    ) -> None:
        super().__init__((ADDRESS, 0), Session)
        self.content, self.script = content, dict(script)
        self.commands: list[str] = []
        self.url = f"ftp://{ADDRESS}:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __truediv__(self, path: str) -> str:
        return self.url + path


class Session(socketserver.StreamRequestHandler):
    server: ScriptedFtp
    timeout = PATIENCE_SECONDS
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.folder = "/"
        with suppress(OSError), ExitStack() as self._open_sockets:
            self._obey("HELLO")
            for line in self.rfile:
                self.server.commands.append(command := line.decode("latin-1").rstrip("\r\n"))
                self._obey(command)

    def reply(self, text: str) -> None:
        self.wfile.write(text.encode("latin-1") + b"\r\n")

    def send(self, data: str, ending: str | None = "226 Done") -> None:
        self.reply("150 Here it comes")
        with self._data_listener.accept()[0] as connection:
            connection.sendall(data.encode("latin-1"))
        if ending:
            self.reply(ending)

    def listen(self) -> int:
        """Open a port for the next data connection."""
        self._open_sockets.close()
        self._data_listener = self._open_sockets.enter_context(socket.create_server((ADDRESS, 0)))
        self._data_listener.settimeout(PATIENCE_SECONDS)
        return int(self._data_listener.getsockname()[1])

    def hang_up(self) -> None:
        self.connection.shutdown(socket.SHUT_RDWR)

    def _obey(self, command: str) -> None:
        verb, _, argument = command.partition(" ")
        step = self.server.script.get(command) or self.server.script.get(verb)
        if isinstance(step, str):
            self.reply(step)
        elif step is None or step(self) is False:
            self._behave(verb, argument if argument.startswith("/") else self.folder + argument)

    def _behave(self, verb: str, path: str) -> None:
        content = self.server.content
        fixed = {
            "HELLO": "220 Hello",
            "USER": "230 Come in",
            "TYPE": "200 Fine",
            "QUIT": "221 Bye",
            "REST": "350 Fine",
            "PWD": f'257 "{self.folder}"',
        }
        if verb in fixed:
            self.reply(fixed[verb])
        elif verb == "EPSV":
            self.reply(f"229 Passive (|||{self.listen()}|)")
        elif verb == "CWD" and content(folder := path.rstrip("/") + "/") is not None:
            self.folder = folder
            self.reply("250 Fine")
        elif verb in ("LIST", "MLSD"):
            self.send(content(self.folder) or "")
        elif verb == "SIZE" and (file := content(path)) is not None:
            self.reply(f"213 {len(file)}")
        elif verb == "RETR" and (file := content(path)) is not None:
            self.send(file)
        else:
            self.reply("550 No" if verb in ("CWD", "SIZE", "RETR") else "502 Not here")


Step = Callable[[Session], bool | None]


def ls(*names: str) -> str:
    """Return a Unix listing. The names of folders end in a slash."""
    line = "{}rwxr-xr-x 1 ftp ftp 9 Mar  2  2001 {}\r\n"
    return "".join(line.format("d" if n.endswith("/") else "-", n.rstrip("/")) for n in names)


@pytest.fixture
def scripted_ftp() -> Iterator[Callable[..., ScriptedFtp]]:
    """`scripted_ftp({"/": ls("a.txt"), "/a.txt": "silk"}, {"FEAT": "500 What?"})` starts one."""
    servers: list[ScriptedFtp] = []

    def start(
        content: Mapping[str, str] | Callable[[str], str | None],
        script: Mapping[str, str | Step] | None = None,
    ) -> ScriptedFtp:
        servers.append(ScriptedFtp(content if callable(content) else content.get, script or {}))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
