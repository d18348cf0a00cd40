"""A network with nothing but loopback, for a browser and the servers that it visits."""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.cli import require
from tests.support.namespaces import unshare
from tests.web.client import announced

_TRIPWIRE = """
import socket, sys
listener = socket.create_server((sys.argv[1], int(sys.argv[2])))
log = open(sys.argv[3], "w")
print("set")
while connection := listener.accept()[0]:
    print("connection", file=log, flush=True)
    connection.close()
"""


class SealedNetwork(ExitStack):
    """Closing it ends the programs that it started."""

    def __init__(self) -> None:
        super().__init__()
        script = f"{require('ip')} link set lo up && echo up && exec cat"
        holder = self._start(*unshare("--net"), "sh", "-c", script)
        assert holder.stdout.readline() == "up\n"
        as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self._enter = [require("nsenter"), "--target", str(holder.pid), "--net", *as_user]

    def _start(self, *command: object) -> subprocess.Popen[str]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = {name: value for name, value in os.environ.items() if not name.startswith("SPINRAG_")}
        process = subprocess.Popen(list(map(str, command)), text=True, env=env, **pipes)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def serve(self, collection: Path, *options: str) -> str:
        """Start `spinrag serve`, and give its URL."""
        command = (sys.executable, "-m", "spinrag", "serve", "--port", 0, "-C", collection)
        return announced(self._start(*self._enter, *command, *options))

    def serve_files(self, folder: Path) -> str:
        command = (sys.executable, "-um", "http.server", "-b", "127.0.0.1", "-d", folder, 0)
        banner = self._start(*self._enter, *command).stdout.readline()
        return banner.partition("(")[2].partition(")")[0]

    def tripwire(self, origin: str, log: Path) -> None:
        """Stand in for a site, and write a line to `log` for each connection, even a silent one."""
        place = urlsplit(origin)
        command = (sys.executable, "-uc", _TRIPWIRE, place.hostname, place.port, log)
        assert self._start(*self._enter, *command).stdout.readline() == "set\n"

    def launcher(self, program: str, path: Path) -> Path:
        """Write a script that runs `program` in here."""
        path.write_text(f'#!/bin/sh\nexec {shlex.join([*self._enter, program])} "$@"\n')
        path.chmod(0o700)
        return path
