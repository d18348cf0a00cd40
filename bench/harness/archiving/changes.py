"""Measure a recrawl of an unchanged site, and check that one of a changed site is exact."""

import json
import random
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.harness import nginx
from bench.harness.archiving import crawl_command, expect_same, file_at, run
from bench.harness.sites import Site
from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import programs
from tests.support.programs import BenchError
from tests.support.servers.nginx import read_log

EDITED, ADDED, REMOVED = 20, 5, 5
MAX_SHARE = 0.02

_PHRASE = re.compile(r"(?:[A-Za-z]+ ){2}[a-z]+")


def check(originals: Sequence[Site], scratch: Path) -> Iterator[str]:
    served = [replace(site, folder=scratch / site.name) for site in originals]
    for original, site in zip(originals, served, strict=True):
        shutil.copytree(original.folder, site.folder, symlinks=True)
    collection = scratch / "data"
    recrawl = [SPINRAG_PROGRAM, "recrawl", "--all", "-C", collection]

    _, first = _traffic(crawl_command(served, collection), served, scratch)
    requests, again = _traffic(recrawl, served, scratch)
    expect_same("Changes when there are none", set(), _changes(collection))
    yield (
        f"Unchanged: {requests:,} requests get {again:,} bytes with their headers, which is"
        f" {again / first:.2%} of the crawl's {first:,}. Nothing is reported."
    )
    # The pages of the tiny site are hardly larger than their headers.
    if again > MAX_SHARE * first and all(site.package for site in served):
        raise BenchError(f"That is more than {MAX_SHARE:.0%}.")

    made = _change(collection, served)
    _traffic(recrawl, served, scratch)
    expect_same("Changes", made, _changes(collection))
    yield f"With {EDITED} pages edited, {ADDED} added and {REMOVED} removed, it reports those."


def _traffic(command: programs.Command, served: Sequence[Site], scratch: Path) -> tuple[int, int]:
    """Run a command, and return the number of requests and the bytes that nginx sent."""
    log = scratch / "bytes.log"
    log.unlink(missing_ok=True)
    with nginx.serving(served, log):
        run(command, scratch)
    requests = read_log(log)
    return len(requests), sum(request.sent for request in requests)


def _changes(collection: Path) -> set[object]:
    answer = json.loads(programs.output([SPINRAG_PROGRAM, "changes", "--json", "-C", collection]))
    return {(change["kind"], change["url"]) for change in answer["changes"]}


def _change(collection: Path, served: Sequence[Site]) -> set[object]:
    """Edit the sites, and return what a recrawl must report. Edited pages link to the new ones."""
    pages = _editable(collection, served)
    chosen = [page for _, page in zip(range(EDITED + REMOVED), pages, strict=False)]
    if len(chosen) < EDITED + REMOVED:
        raise BenchError("These sites have too few pages to edit.")
    made: set[object] = set()
    for number, (url, file, phrase) in enumerate(chosen[:EDITED]):
        news = f" (revision {number})"
        if number < ADDED:
            name = f"new-{number}.html"
            file.with_name(name).write_text(f"<title>News {number}</title><p>Web {number} is spun.")
            news += f' <a href="{name}">news</a>'
            made.add(("added", f"{url.rpartition('/')[0]}/{name}"))
        file.write_bytes(file.read_bytes().replace(phrase, phrase + news.encode()))
        made.add(("changed", url))
    for url, file, _ in chosen[EDITED:]:
        file.unlink()
        made.add(("gone", url))
    return made


def _editable(collection: Path, served: Sequence[Site]) -> Iterator[tuple[str, Path, bytes]]:
    """Yield pages in random order, each with a phrase of its text that its source has once.

    Editing one changes no other page: it has one URL, and no listing of its folder was crawled.
    """
    export = programs.output([SPINRAG_PROGRAM, "export", "--all", "-C", collection])
    read = [
        record for record in map(json.loads, export.split("\n")[:-1]) if record["status"] == 200
    ]
    files = {record["url"]: file_at(record["url"], served) for record in read}
    urls_of = Counter(files.values())
    for record in random.sample(read, len(read)):
        url = record["url"]
        is_listed = files.get(url.rpartition("/")[0] + "/", url) is None
        if record["state"] == "indexed" and url.endswith(".html") and not is_listed:
            if (file := files[url]) and urls_of[file] == 1:
                source, phrases = file.read_bytes(), _PHRASE.findall(record["text"])
                if once := [p for p in map(str.encode, phrases[:50]) if source.count(p) == 1]:
                    yield url, file, once[-1]
