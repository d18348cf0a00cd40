"""Crawl a client-rendered application with and without --render, and search for its items."""

import argparse
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import spinrag
from bench.harness import report
from tests.support import offline, programs
from tests.support.programs import BenchError
from tests.support.sites import shop


def serve(items: int, log: list[str]) -> ThreadingHTTPServer:
    files = shop.files(items)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            log.append(self.path)
            if self.path not in files:
                self.send_error(404)
                return
            media_type, body = files[self.path]
            self.send_response(200)
            self.send_header("Content-Type", media_type)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def crawl(url: str, items: int, render: bool) -> tuple[int, int, float]:
    """Return the pages fetched, the items that a search finds, and the seconds taken."""
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as folder:
        collection = spinrag.Collection(folder)
        summary = collection.crawl(url, delay=0, render=render)
        found = sum(
            [hit.url for hit in collection.search(shop.word_of(item)).hits]
            == [f"{url}items/{item}"]
            for item in range(items)
        )
    return summary.pages, found, summary.seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench render", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="5 items, to see that this works")
    items = 5 if parser.parse_args().tiny else 100
    programs.find("chromium")
    offline.enter()
    log: list[str] = []
    rows = []
    with serve(items, log) as server:
        for render in (False, True):
            log.clear()
            pages, found, seconds = crawl(f"http://127.0.0.1:{server.server_port}/", items, render)
            figures = (pages, len(log), f"{found} of {items}", f"{seconds:.1f}")
            rows.append(["--render" if render else "plain", *map(str, figures)])
        server.shutdown()
    print(report.table(["crawl", "pages", "requests", "items found", "seconds"], rows), end="\n\n")
    print(f"- {report.machine()}.")
    if found < items:
        raise BenchError(f"--render missed {items - found} items.")
