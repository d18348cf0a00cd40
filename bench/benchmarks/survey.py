"""Survey 1,000 hosts on loopback, and check the census against the server's own log.

python -m bench survey [--hosts N] [--delay SECONDS]
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path

from bench.harness import measure, report
from tests.support import offline, programs
from tests.support.programs import BenchError

PORT = 8000
DEAD_PORT = 8001  # nothing listens there
DEAD_EVERY = 10
HIDDEN_EVERY = 5  # such a host is named on a page of links, and on no front page
INNER_PAGES = 30
SOFTWARE = ("nginx/1.26.3", "Apache/2.4.62 (Debian)", "Caddy", "lighttpd/1.4.79")
ABSENT = ("/robots.txt", "/sitemap.xml")
LIMIT_SECONDS = 300
SPINRAG = (sys.executable, "-m", "spinrag")


class Web:
    """Hosts that link to each other. One socket answers for all, and logs who was asked what."""

    def __init__(self, hosts: int) -> None:
        self.origins = [
            f"http://{IPv4Address('127.1.0.1') + n}:{DEAD_PORT if _is_dead(n) else PORT}"
            for n in range(hosts)
        ]
        self.dead = {origin for n, origin in enumerate(self.origins) if _is_dead(n)}
        self.software = {o: SOFTWARE[n % len(SOFTWARE)] for n, o in enumerate(self.origins)}
        self.log: list[tuple[str, str]] = []
        inner = [f"/page/{n}" for n in range(INNER_PAGES)]
        self._links = {(o, "/"): [*inner, "/about/links.html"] for o in self.origins}
        chance, living = random.Random(1993), self.origins[:1]
        for n, origin in enumerate(self.origins[1:], start=1):
            path = "/" if n % HIDDEN_EVERY else "/about/links.html"
            self._links.setdefault((chance.choice(living), path), []).append(origin + "/")
            # Links back to known hosts, which tempt a crawler to count them again.
            back = chance.choices(self.origins[:n], k=5)
            self._links[origin, "/"] += [known + chance.choice(["/", *inner]) for known in back]
            if origin not in self.dead:
                living.append(origin)

    def _answer(self, origin: str, path: str) -> bytes:
        self.log.append((origin, path))
        links = "".join(f'<a href="{u}">more</a>' for u in self._links.get((origin, path), ["/"]))
        body = "" if path in ABSENT else f"<title>{origin}{path}</title>{links}"
        return (
            f"HTTP/1.1 {200 if body else 404} -\r\nServer: {self.software[origin]}\r\n"
            f"Content-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        origin = "http://{}:{}".format(*writer.get_extra_info("sockname"))
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                writer.write(self._answer(origin, head.split()[1].decode()))
        writer.close()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Listen on every address, which in the network namespace is loopback only."""
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(
            asyncio.start_server(self._converse, "0.0.0.0", PORT, backlog=1024)
        )
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


def _is_dead(number: int) -> bool:
    return number % DEAD_EVERY == DEAD_EVERY - 1


def check(web: Web, servers: list[dict], is_whole: bool) -> None:
    def require(holds: bool, claim: str) -> None:
        if not holds:
            raise BenchError(f"It is not true that {claim}.")

    def in_state(state: str) -> set[str]:
        return {server["origin"] for server in servers if server["state"] == state}

    origins = [server["origin"] for server in servers]
    pages = Counter(origin for origin, path in web.log if path not in ABSENT)
    require(len(origins) == len(set(origins)), "no server is counted twice")
    require(len(web.log) == len(set(web.log)), "nothing was asked for twice")
    require(all(s["pages"] == pages[s["origin"]] for s in servers), "pages are as in the log")
    if is_whole:
        require(set(origins) == set(web.origins), "every host is counted")
        require(in_state("answering") == set(pages), "the answering hosts are those in the log")
        require(in_state("dead") == web.dead, "the dead hosts are known as dead")
        named = {s["origin"]: s["banner"] for s in servers if s["banner"]}
        require(named == {origin: web.software[origin] for origin in pages}, "software is named")


def run(hosts: int, options: list[str], is_whole: bool) -> list[str]:
    web = Web(hosts)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch, web.serving():
        spinrag, output = [*SPINRAG, "-C", f"{scratch}/data"], Path(scratch, "output")
        command = [*spinrag, "crawl", web.origins[0], "--allow-network", "127.0.0.0/8", *options]
        cost = measure.checked("The crawl", command, output, max_seconds=LIMIT_SECONDS)
        census = json.loads(programs.output([*spinrag, "census", "--json"]))
    check(web, census["servers"], is_whole)
    requests = Counter(origin for origin, _ in web.log)
    return [
        *(f"{census['total'][name]:,}" for name in ("servers", "answering", "dead")),
        *(f"{requests.total():,}", f"{max(requests.values())}"),
        *(f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.peak_mb:.0f}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench survey", description=__doc__.partition("\n")[0]
    )
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--delay", default="0.25")
    arguments = parser.parse_args()
    offline.enter()
    budget = f"--max-pages {arguments.hosts // 2}"
    runs = {f"--survey --max-time {LIMIT_SECONDS}": True, f"--survey {budget}": False}
    runs[f"--scope any {budget}"] = False
    rows = [
        [f"`{flags}`", *run(arguments.hosts, [*flags.split(), "--delay", arguments.delay], whole)]
        for flags, whole in runs.items()
    ]
    header = "crawl|servers|answering|dead|requests|most to a host|seconds|CPU s|MB".split("|")
    print(report.table(header, rows), report.machine(), sep="\n\n")
