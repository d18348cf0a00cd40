"""The sum of spinrag's native calls alone: the least that a crawl with its libraries can cost.

python floor.py FOLDER REGEX REQUESTS_AT_ONCE SEED...

It has no rules, throttle, boilerplate removal, identifiers, MinHash or link analysis. As in
spinrag, a duplicate page is not parsed or indexed again. It prints the CPU seconds of each kind of
call as JSON. Its start, imports and queue are not counted, nor is stemming, which can be cached.
"""

import io
import json
import os
import re
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import apsw
import can_ada
import pycurl
import tantivy
import turbohtml
import zstandard

from spinrag.search.analysis.analyzers import stemmer
from spinrag.search.index.schema import HEAP_BYTES, open_index
from spinrag.store.compression import LEVEL

BATCH_PAGES = 256  # in one transaction, as in spinrag
SCHEMA = """
PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT UNIQUE);
CREATE TABLE visits (url TEXT, status INTEGER, content BLOB, links BLOB);
CREATE TABLE contents (digest BLOB UNIQUE, title TEXT, text BLOB, source BLOB);
"""
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
LAYOUT = turbohtml.PlainText(layout="strict", bullet="")

spent: Counter[str] = Counter()


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.thread_time()
    yield
    spent[name] += time.thread_time() - started


def fetched(queue: deque[str], at_once: int) -> Iterator[tuple[str, int, bytes]]:
    """The URL, status and body for all that is in the queue, or joins it meanwhile."""
    multi, idle = pycurl.CurlMulti(), [pycurl.Curl() for _ in range(at_once)]
    for handle in idle:
        handle.setopt(pycurl.ACCEPT_ENCODING, "gzip")
        if authority := os.environ.get("SSL_CERT_FILE"):
            handle.setopt(pycurl.CAINFO, authority)
    while queue or len(idle) < at_once:
        with timed("pycurl"):
            while queue and idle:
                handle = idle.pop()
                handle.url, handle.body = queue.popleft(), io.BytesIO()
                handle.setopt(pycurl.URL, handle.url)
                handle.setopt(pycurl.WRITEDATA, handle.body)
                multi.add_handle(handle)
            multi.perform()
            _, done, failed = multi.info_read()
            if failed:
                sys.exit(f"{failed[0][0].url}: {failed[0][2]}")
            if not done:
                multi.select(0.1)
            answers = [(h.url, h.getinfo(pycurl.RESPONSE_CODE), h.body.getvalue()) for h in done]
            for handle in done:
                multi.remove_handle(handle)
            idle += done
        yield from answers


class Floor:
    def __init__(self, folder: Path) -> None:
        self._db = apsw.Connection(str(folder / "store.sqlite"))
        self._db.execute(f"{SCHEMA}; BEGIN").fetchall()
        (folder / "index").mkdir()
        self._writer = open_index(folder / "index", create=True).writer(HEAP_BYTES, num_threads=1)
        self._pack = zstandard.ZstdCompressor(level=LEVEL).compress
        self._anchors: dict[bytes, dict[str, str]] = {}
        self._seen: set[str] = set()
        self._visits = 0

    def visit(self, url: str, status: int, body: bytes) -> list[str]:
        """Return the links that are new."""
        digest, links = None, {}
        if status == 200:
            with timed("sha256"):
                digest = sha256(body).digest()
            if digest not in self._anchors:
                self._anchors[digest] = self._read(url, digest, body)
            links = _resolved(url, self._anchors[digest])
        new = [link for link in links if link not in self._seen]
        self._seen.update(new)
        lines = "\n".join(map("\t".join, links.items())).encode()
        with timed("zstandard"):
            packed = self._pack(lines)
        self._visits += 1
        with timed("SQLite"):
            self._db.executemany("INSERT INTO urls (url) VALUES (?)", zip(new))
            self._db.execute("INSERT INTO visits VALUES (?,?,?,?)", (url, status, digest, packed))
            if self._visits % BATCH_PAGES == 0:
                self._db.execute("COMMIT; BEGIN")
        return new

    def _read(self, url: str, digest: bytes, body: bytes) -> dict[str, str]:
        with timed("turbohtml: parse"):
            tree = turbohtml.parse(body, detect_encoding=not body.isascii(), positions=False)
        with timed("turbohtml: links"):
            hrefs = {(a.attr("href") or "").partition("#")[0]: a for a in tree.iter_elements("a")}
            anchors = {href: a.text for href, a in hrefs.items() if href}
        with timed("turbohtml: text"):
            main = tree.select_one("main, [role=main]") or tree.root
            text = main.to_text(LAYOUT)
            title = "".join(element.text for element in tree.iter_elements("title"))
            headings = "\n".join(element.text for element in main.iter_elements(HEADINGS))
        with timed("zstandard"):
            row = (digest, title, self._pack(text.encode()), self._pack(body))
        with timed("SQLite"):
            self._db.execute("INSERT INTO contents VALUES (?,?,?,?)", row)
        self._index(url, title, headings, text, (tree.root.attr("lang") or "")[:2].lower())
        return anchors

    def _index(self, url: str, title: str, headings: str, text: str, language: str) -> None:
        values = {"words": text, "title_words": title, "heading_words": headings, "url_words": url}
        for name, value in {"text": text, "title": title, "headings": headings, "url": url}.items():
            values[name] = " ".join(stemmer(language).analyze(value))
        with timed("tantivy"):
            fields = tantivy.Document()
            fields.add_integer("id", len(self._anchors))
            for name, value in values.items():
                fields.add_text(name, value)
            self._writer.add_document(fields)

    def close(self) -> None:
        with timed("SQLite"):
            self._db.execute("COMMIT")
            self._db.close()
        with timed("tantivy"):
            self._writer.commit()
            self._writer.wait_merging_threads()
        spent["tantivy"] += time.process_time() - time.thread_time()  # its threads


def _resolved(url: str, anchors: dict[str, str]) -> dict[str, str]:
    links = {}
    with timed("can_ada"):
        base = can_ada.parse(url)
        for href, text in anchors.items():
            try:  # noqa: SIM105 (`suppress` would cost more than the call)
                links[str(base + href)] = text
            except ValueError:
                pass
    return links


def main(folder: Path, include: re.Pattern[str], at_once: int, seeds: tuple[str, ...]) -> None:
    floor, queue = Floor(folder), deque(seeds)
    for answer in fetched(queue, at_once):
        links = (url for url in floor.visit(*answer) if url not in seeds)
        queue.extend(url for url in links if url.startswith(seeds) and include.search(url))
    floor.close()
    print(json.dumps(spent))


if __name__ == "__main__":
    folder, include, at_once, *seeds = sys.argv[1:]
    main(Path(folder), re.compile(include), int(at_once), tuple(seeds))
