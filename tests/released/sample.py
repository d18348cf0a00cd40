"""Makes the sample collections of the current format: `python -m tests.released.sample`.

Run it once, when a format is released. The samples of earlier formats stay as they are, for ever.
"""

import json
import sys
import tarfile
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import spinrag
from spinrag.demo import sample_hole
from spinrag.model.records import fields_of
from spinrag.store.db.database import FORMAT
from tests.extensions.forms.library import Library
from tests.released import shop
from tests.support.servers.ftp import ScriptedFtp, ls
from tests.support.servers.http import Reply, Site, page, redirect, sitemap

SAMPLES = Path(__file__).with_name("samples")
ADDRESS, PORT = "127.0.0.77", 7745  # a crawl of a sample can go on only where it began
HOME = f"http://{ADDRESS}:{PORT}/"


def site() -> Site:
    links = "silk copy nl moved missing hidden private/ notes.txt old later/0 draft".split()
    silk = page(
        '<h2 id="kinds">Kinds</h2>Dragline silk is strong.<img src="web.png">', title="Silk"
    )
    routes = {
        "/robots.txt": "User-agent: *\nDisallow: /private/\n",
        "/sitemap.xml": sitemap(HOME + "unlinked"),
        "/": page("All about spiders.", *links, "http://127.0.0.78/", title="Spiders"),
        "/silk": Reply(headers={"ETag": '"1"', "Server": "sample/1.0"}, body=silk),
        "/copy": silk,
        "/web.png": Reply(headers={"Content-Type": "image/png"}, body=b"\x89PNG\r\n\x1a\n\0web"),
        "/nl": page("De kruisspin weeft in de tuin een wiel van draden.", title="Kruisspin"),
        "/moved": redirect("/silk", 301),
        "/hidden": page("Not for search.", head='<meta name="robots" content="noindex">'),
        "/notes.txt": "Spiderlings travel by ballooning.",
        "/old": page("A page about moulting."),
        "/draft": page("A draft to be forgotten."),
        "/unlinked": page("Only the sitemap knows of the tarantula."),
        "/later/0": page("The harvestman is no spider.", "1"),
        "/later/1": page("Nor is the scorpion.", "2"),
        "/later/2": page("Nor is the tick."),
    }
    return Site(routes, address=ADDRESS, port=PORT)


def fill(collection: spinrag.Collection) -> None:
    """A crawl with an archive, a recrawl with findings, a forgotten page, and a queue."""
    with closing(site()) as web, sample_hole() as hole:
        collection.crawl(hole, delay=0, archive=True)
        collection.crawl(HOME, exclude="/later/")
        web.routes["/notes.txt"] += "\nThey rise on threads."
        web.routes["/nl"] = web.routes["/nl"].replace("</body>", '<a href="new">Nieuw</a></body>')
        web.routes |= {"/old": Reply(410), "/new": page("The wolf spider hunts.")}
        collection.recrawl(all=True)
        collection.forget(HOME + "draft")
        collection.crawl(HOME, exclude=None, max_pages=1)


def library() -> Site:
    return Site(fallback=Library(), address="127.0.0.79", port=PORT)


def fill_by_strategies(collection: spinrag.Collection) -> None:
    """An FTP listing, and a crawl with all the strategies that is stopped halfway."""
    with ScriptedFtp({"/": ls("emacs.tar.gz")}.get, {}) as ftp:
        collection.crawl(ftp.url, delay=0, names_only=True)
        ftp.shutdown()
    with closing(library()) as books, closing(site()) as fan, TemporaryDirectory() as scratch:
        fan.routes["/fan"] = page("A fine library.", books.url)
        log = Path(scratch, "access.log")
        log.write_text(f'::1 - - [01/Jan/2025:00:00:00 +0000] "GET / HTTP/1.1" 200 1 "{HOME}fan"')
        strategies = {"forms": True, "ascend": True, "topic": Library().text(0), "backlinks": log}
        collection.crawl(books.url, max_pages=15, allow_network=ADDRESS, **strategies)


FILLINGS = {"collection": fill, "strategies": fill_by_strategies}
"""The sample of every format has these collections."""
CURRENT_FILLINGS = FILLINGS | {"shop": shop.fill}
"""A new sample has these. That of format 1 has no `shop`."""


def answers(collection: spinrag.Collection) -> dict[str, object]:
    """What it holds, as a program sees it. Ranking and wording may improve, and are left out."""
    records, status = list(collection.export(all=True)), collection.status()
    with TemporaryDirectory() as scratch:
        if (collection.path / "archive").exists():
            collection.mirror(scratch)
        files = {
            file.name: sha256(file.read_bytes()).hexdigest()
            for file in Path(scratch).rglob("*")
            if file.suffix in (".png", ".txt")
        }
    found = {
        "export": {record.url: record for record in records},
        "found by": {r.url: [step.url for step in collection.why(r.url).chain] for r in records},
        "versions": {r.url: _versions(collection, r.url) for r in records},
        "search": {
            query: sorted(hit.url for hit in collection.search(query, 100).hits)
            for query in ("silk", "weven OR tuin", "veronica", "spider", "moulting", "name:emacs")
        },
        "changes": {change.url: change for change in collection.changes("2000-01-01").changes},
        "census": collection.census().servers,
        "states": status.states,
        "seeds": status.seeds,
        "sections": {chunk.id: chunk.text for chunk in collection.chunks()},
        "forms": [{"submissions": f.submissions, "records": f.records} for f in status.forms],
        "mirror": files,
        "held sites": [(s.origin, s.since, s.lost, s.pages) for s in status.held_sites],
    }
    return json.loads(json.dumps(found, default=fields_of))


def _versions(collection: spinrag.Collection, url: str) -> object:
    with suppress(spinrag.SpinragError):
        return collection.show(url).versions


def unpack(
    sample: Path, folder: Path, name: str = "collection"
) -> tuple[spinrag.Collection, dict[str, object]]:
    with tarfile.open(sample) as packed:
        packed.extractall(folder, filter="data")
    expected = json.loads((folder / f"{name}.json").read_text())
    return spinrag.Collection(folder / name, database=""), expected


def main() -> None:
    sample = SAMPLES / f"format-{FORMAT}.tar.xz"
    if sample.exists():
        sys.exit(f"{sample} exists, and stands for what users have. A change needs a new format.")
    with TemporaryDirectory() as scratch:
        for name, filling in CURRENT_FILLINGS.items():
            filling(collection := spinrag.Collection(Path(scratch, name), database=""))
            Path(scratch, f"{name}.json").write_text(json.dumps(answers(collection), indent=1))
        SAMPLES.mkdir(exist_ok=True)
        with tarfile.open(sample, "w:xz") as packed:
            packed.add(scratch, ".")


if __name__ == "__main__":
    main()
