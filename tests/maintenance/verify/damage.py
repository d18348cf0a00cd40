"""Builds a small archived site, damages its collection, and lists what a collection holds."""

import gzip
import shutil
from random import Random

import apsw
from warcio import ArchiveIterator

import spinrag
from spinrag.store.db.sqlite.connection import PAGE_BYTES
from spinrag.store.location import CollectionLocation
from tests.support.servers.http import Reply, redirect, sitemap
from tests.support.sites.changing import article, paths, prose, tagged

IMAGE = Reply(200, {"Content-Type": "image/png"}, Random(1).randbytes(20_000))


def add_routes(site, pages):
    """Every page honours If-None-Match, so a recrawl that sends validators gets no text back."""
    listed = paths(pages)
    for path in listed:
        site.routes[path] = tagged(article(path, links=[f"http://elsewhere.invalid{path}"]))
    links = [*listed, "/long", "/twin", "/moved", "/missing", "/left-out"]
    site.routes |= {
        "/": tagged(article("front", '<img src="/a.png">', links=links)),
        "/long": tagged(article("long", prose("long", 6000))),  # it needs overflow pages
        "/twin": site.routes["/p0"],
        "/moved": redirect("/p1"),
        "/left-out": article("left out"),
        "/unlinked": tagged(article("unlinked")),
        "/sitemap.xml": sitemap(site / "unlinked"),
        "/a.png": IMAGE,
    }


def crawl_twice(collection, site):
    """The second run adds revisit records, and rows to the tables of recrawls."""
    collection.crawl(site.url, delay=0, archive=True, exclude="left-out")
    collection.recrawl(all=True)


def copy_of(collection, folder):
    shutil.rmtree(folder, ignore_errors=True)
    return spinrag.Collection(shutil.copytree(collection.path, folder), database="")


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def zero_page(collection, number):
    overwrite(collection.path / "store.sqlite", (number - 1) * PAGE_BYTES, bytes(PAGE_BYTES))


def pages_of(collection, name, type):
    """Return the numbers of the leaf, internal or overflow pages of a table or an index."""
    connection = apsw.Connection(str(collection.path / "store.sqlite"))
    try:
        sql = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY pageno"
        return [number for (number,) in connection.execute(sql, (name, type))]
    finally:
        connection.close()


def run_sql(collection, database, sql, *parameters):
    with CollectionLocation(collection.path, database).open() as db, db.transaction():
        db.run(sql, *parameters)


def files_of(folder):
    """Return the bytes of each file, without those that any reader of a store may touch."""
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.endswith((".lock", "-wal", "-shm"))
    }


def holdings(collection, mirror):
    """Return what search, an export and a mirror give. Other readers must accept the archive."""
    for path in collection.path.glob("archive/*.warc.gz"):
        gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                record.raw_stream.read()
    shutil.rmtree(mirror, ignore_errors=True)
    collection.mirror(mirror)
    return {
        "hits": sorted((h.url, h.title) for h in collection.search("silk", limit=1000).hits),
        "urls": {r.url: (r.state, r.reason, r.text) for r in collection.export(all=True)},
        "mirror": {k: v for k, v in files_of(mirror).items() if not k.name.startswith(".")},
    }
