"""Running other programs from a test: spinrag's own command line, and real servers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

import pytest

import spinrag
from tests.support.servers.http import PATIENCE_SECONDS

_DATABASES: dict[str, str] = {}


def shared_collection(folder: Path, database: str) -> spinrag.Collection:
    """Return a collection that tests share. `Cli` adds its database when `-C` names its folder."""
    _DATABASES[str(folder)] = database
    return spinrag.Collection(folder, database=database)


def skip_or_fail(reason: str) -> NoReturn:
    """Skip a test that lacks something. CI installs everything, so there the test fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program: str) -> str:
    """Return the path of a program that the test needs."""
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
    return shutil.which(program, path=folders) or skip_or_fail(f"{program} is not installed")


class Cli:
    """Runs `python -m spinrag` in a folder of its own and on one collection."""

    def __init__(self, folder: Path, collection: Path, database: str = "") -> None:
        self._folder = folder
        self._place = {"SPINRAG_COLLECTION": str(collection), "SPINRAG_DATABASE": database}
        self._started: list[subprocess.Popen[str]] = []

    def __call__(
        self, *arguments: object, input: str = "", env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end."""
        process = self.start(*arguments, env=env, stdin=subprocess.PIPE)
        out, err = process.communicate(input, timeout=2 * PATIENCE_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def start(
        self, *arguments: object, env: dict[str, str] | None = None, **streams: Any
    ) -> subprocess.Popen[str]:
        """Start a command. It is killed when the test ends, if it still runs."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        shared = [_DATABASES[one] for one in map(str, arguments) if one in _DATABASES]
        env = ({"SPINRAG_DATABASE": shared[0]} if shared else {}) | (env or {})
        process = subprocess.Popen(
            [sys.executable, "-m", "spinrag", *map(str, arguments)],
            cwd=self._folder,
            env={**os.environ, **self._place, **env},
            encoding="utf-8",
            **pipes | streams,
        )
        self._started.append(process)
        return process

    def close(self) -> None:
        for process in self._started:
            with process:
                process.kill()
