"""The trap under real servers, visited by real robots."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.cli import require
from tests.support.servers.http import PATIENCE_SECONDS

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("server", ["gunicorn", "uvicorn"])]

TRAP = "/spider-trap/"


@contextmanager
def running(server, folder, block_for=0):
    """Its access log is complete once the block has ended."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        (folder / "access.log").open("w") as out,
        (folder / "error.log").open("w") as err,
    ):
        fd = listener.fileno()
        start = (
            "import socket, uvicorn; uvicorn.Server(uvicorn.Config('trapped_site:asgi'))"
            f".run([socket.socket(fileno={fd})])"
        )
        gunicorn = f"-m gunicorn -b fd://{fd} --access-logfile - trapped_site:wsgi".split()
        with subprocess.Popen(
            [sys.executable, *(gunicorn if server == "gunicorn" else ["-c", start])],
            cwd=folder,
            env=os.environ
            | {"BLOCK_FOR": str(block_for), "PYTHONPATH": str(Path(__file__).parent)}
            | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)},
            pass_fds=[fd],
            stdout=out,
            stderr=err,
        ) as process:
            try:
                yield f"127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.terminate()


def wget(site, folder, *options):
    command = [require("wget"), "-q", "-r", "-P", folder / "got", *options, f"http://{site}/"]
    subprocess.run(command, timeout=PATIENCE_SECONDS)


def get(site, path, source="127.0.0.1", **headers):
    with closing(http.client.HTTPConnection(site, source_address=(source, 0))) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_wget_stays_out(server, tmp_path):
    with running(server, tmp_path, block_for=60) as site:
        wget(site, tmp_path)
    log = (tmp_path / "access.log").read_text()
    assert "/about" in log
    assert TRAP not in log
    assert "/private" not in log


def test_wget_without_robots_is_caught_and_named_by_logs(server, tmp_path, cli):
    with running(server, tmp_path, block_for=60) as site:
        wget(site, tmp_path, "-l", "inf", "-e", "robots=off")  # only the block ends it
        (tmp_path / "robots.txt").write_text(get(site, "/robots.txt", source="127.0.0.2")[1])
        assert get(site, "/", source="127.0.0.2")[0] == 200
    assert " 429 " in (tmp_path / "access.log").read_text()
    assert re.search(r"127\.0\.0\.1 .* blocked .*Wget", (tmp_path / "error.log").read_text())
    worst = json.loads(cli("logs", "access.log", "--robots", "robots.txt", "--json").stdout)
    worst = worst["robots"][0]
    assert worst["name"] == ("Wget" if server == "gunicorn" else "127.0.0.1")  # uvicorn omits it
    assert worst["trap_visits"] > 2
    assert not worst["read_robots"]
    assert worst["broken_rules"][0]["rule"] == f"Disallow: {TRAP}"


def test_a_forged_header_blocks_nobody_else_even_if_the_server_believes_it(server, tmp_path):
    forged = {"X-Forwarded-For": "127.0.0.2"}
    with running(server, tmp_path, block_for=60) as site:
        get(site, re.search('href="(.*?)"', get(site, TRAP, **forged)[1])[1], **forged)
        assert get(site, "/", **forged)[0] == 429
        assert get(site, "/", source="127.0.0.2")[0] == 200


def test_spinrag_without_robots_gets_out_by_itself(server, tmp_path, crawl, fate):
    with running(server, tmp_path) as site:
        crawl(f"http://{site}/", ignore_robots=True, max_pages=1000)
    assert 3 < (tmp_path / "access.log").read_text().count(TRAP) < 500
    assert fate(f"http://{site}/about") == "indexed"
