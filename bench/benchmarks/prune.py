"""Measure what recrawling adds to an archived collection, and what `prune` takes away again.

First the site stays as it is, which gives the cost of an unchanged page. Then a tenth of its pages
is edited before each recrawl, and `prune --keep-versions 1` follows every tenth recrawl.
"""

import argparse
import random
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import spinrag
from bench.harness import report
from tests.support import offline
from tests.support.programs import BenchError
from tests.support.trap_sites import prose

EDITED_SHARE = 0.1
PARAGRAPHS = 30
UNCHANGED_RECRAWLS = 5
MAX_GROWTH = 1.5
MAX_UNCHANGED_BYTES = 50  # that one unchanged page may add in one recrawl


def article(number: int, edition: int, pages: int) -> bytes:
    """Return a page that links to four others. Each edition has another last paragraph."""
    children = range(4 * number + 1, min(4 * number + 5, pages))
    links = "".join(f'<a href="/{child}">{prose.title(str(child))}</a> ' for child in children)
    text = prose.paragraphs(str(number), PARAGRAPHS) + prose.paragraphs(f"{number}/{edition}", 1)
    return f"<!doctype html><title>{prose.title(str(number))}</title>{text}<p>{links}".encode()


@contextmanager
def serving(bodies: dict[str, bytes]) -> Iterator[str]:
    """Serve `bodies` by path. Every second page has an ETag, and the others come in full."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1  # so that head and body leave in one packet

        def do_GET(self) -> None:
            body = bodies.get(self.path, b"")
            tag = f'"{zlib.crc32(body)}"'
            is_known = self.headers.get("If-None-Match") == tag
            self.send_response(304 if is_known else 200 if body else 404)
            if self.path[-1] in "02468":
                self.send_header("ETag", tag)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if is_known else body)

        def log_message(self, format: str, *arguments: object) -> None:
            """Log nothing."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def measure(folder: Path, pages: int, recrawls: int) -> Iterator[str]:
    def path_of(number: int) -> str:
        return f"/{number or ''}"

    bodies = {path_of(number): article(number, 0, pages) for number in range(pages)}
    collection, chance = spinrag.Collection(folder, database=""), random.Random(1)
    with serving(bodies) as url:
        collection.crawl(url, archive=True, delay=0)
        if (indexed := collection.status().states["indexed"]) != pages:
            raise BenchError(f"The crawl has indexed {indexed} of the {pages} pages.")
        first = size_of(folder)
        yield f"The first crawl of {pages:,} pages takes {first:,} bytes."

        for _ in range(2):  # the store needs room for the latest confirmation of each page
            collection.recrawl(all=True)
        settled = size_of(folder)
        for _ in range(UNCHANGED_RECRAWLS):
            collection.recrawl(all=True)
        cost = (size_of(folder) - settled) / pages / UNCHANGED_RECRAWLS
        yield (
            f"An unchanged page adds {(settled - first) / pages:,.0f} bytes in the first two"
            f" recrawls together, and {cost:,.1f} in each of the next {UNCHANGED_RECRAWLS}."
        )

        seconds = 0.0
        for edition in range(1, recrawls + 1):
            for number in chance.sample(range(pages), round(EDITED_SHARE * pages)):
                bodies[path_of(number)] = article(number, edition, pages)
            collection.recrawl(all=True)
            if edition % 10 == 0 or edition == recrawls:
                before, started = size_of(folder), time.monotonic()
                collection.prune(keep_versions=1)
                seconds = time.monotonic() - started
    growth = size_of(folder) / first
    yield (
        f"After {recrawls} recrawls with edits, the folder has {before / first:.2f} times its first"
        f" size before the last pruning and {growth:.2f} times after it ({seconds:.1f} s)."
    )
    if collection.status().states["indexed"] != pages:
        raise BenchError("Pages were lost.")
    if growth > MAX_GROWTH:
        raise BenchError(f"That is more than {MAX_GROWTH} times.")
    if cost > MAX_UNCHANGED_BYTES:
        raise BenchError(f"An unchanged page adds more than {MAX_UNCHANGED_BYTES} bytes.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench prune", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="100 pages and 3 recrawls, for CI")
    arguments = parser.parse_args()
    offline.enter()
    pages, recrawls = (100, 3) if arguments.tiny else (400, 50)
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as scratch:
        for finding in measure(Path(scratch, "data"), pages, recrawls):
            print(finding, flush=True)
    print(f"{report.machine()}.")
