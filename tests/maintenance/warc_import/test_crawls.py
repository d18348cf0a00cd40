"""Tests importing what real crawlers wrote, and crawling on from there."""

import gzip
import subprocess

import spinrag
from tests.maintenance.warc_import.warcs import response
from tests.support.cli import require
from tests.support.servers.http import Reply, page, redirect


def wget(folder, name, *arguments):
    command = [require("wget"), "--no-config", "-qr", f"--warc-file={name}", "-P", name, *arguments]
    subprocess.run(command, cwd=folder, timeout=60)
    return folder / f"{name}.warc.gz"


def test_the_archives_of_wget_are_read_with_no_request(
    serve, pyftpdlib, collection, tmp_path, found
):
    in_chunks = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
    site = serve(
        {
            "/": page("home silk", "chunks", "packed", "old", "missing", "caf%C3%A9 x"),
            "/chunks": in_chunks + b"5\r\n<p>si\r\n2\r\nlk\r\n0\r\n\r\n",
            "/packed": Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(b"packed silk")),
            "/old": redirect("/new"),
            "/new": "new silk",
            "/caf%C3%A9%20x": "odd silk",
        }
    )
    ftp = pyftpdlib({"pub/notes.txt": "ftp silk"})
    first = wget(tmp_path, "first", "--warc-cdx", site.url, ftp.url)
    again = wget(tmp_path, "again", "--warc-dedup=first.cdx", site.url)
    assert b"WARC-Type: revisit" in gzip.decompress(again.read_bytes())
    site.requests.clear()
    assert collection.import_warc(again, first).notes == ()
    paths = ("", "chunks", "packed", "new", "caf%C3%A9%20x")
    assert set(found("silk")) == {*(site / path for path in paths), ftp / "pub/notes.txt"}
    assert site.requests == []


def test_our_own_archive_gives_the_pages_of_its_crawl(
    serve, pyftpdlib, serve_gopher, collection, tmp_path
):
    site = serve({"/": page("web", "a", "twin", "old"), "/old": redirect("/a")}, "same")
    ftp, hole = (
        pyftpdlib({"pub/notes.txt": "ftp"}),
        serve_gopher({"": ["0Diary\t/d"], "/d": "gopher"}),
    )
    crawled = spinrag.Collection(tmp_path / "crawled")
    crawled.crawl(site.url, ftp.url, hole.url, archive=True, delay=0)
    crawled.export_to(tmp_path / "all.wacz", "wacz")
    collection.import_warc(tmp_path / "all.wacz")
    ours, theirs = ({(r.url, r.title, r.text) for r in c.export()} for c in (collection, crawled))
    assert ours == theirs
    assert crawled.import_warc(*crawled.path.glob("archive/*.gz"), archive=True).copied == 0


def test_a_recrawl_revisits_imported_pages_alone_and_private_ones_only_if_allowed(
    serve, warc, collection, crawl, found, fate
):
    site = serve({"/": page("now", "lacking", "new")}, "other")
    collection.import_warc(
        warc(response(site.url, page("then", "lacking")), response(site / "down", Reply(503)))
    )
    crawl()
    collection.recrawl(all=True)
    assert (site.requests, found("then")) == ([], [site.url])
    assert collection.recrawl(all=True, allow_network="127.0.0.1/32").changed == 1
    crawl()
    assert (site.pages, found("now")) == (["/", "/down"], [site.url])
    assert fate(site / "lacking") == "noted imported"


def test_a_seed_leads_through_imported_pages_to_those_that_were_lacking(
    serve, warc, collection, crawl
):
    site = serve(fallback="fetched")
    links = {"": "a", "a": "b", "b": "lacking"}
    collection.import_warc(
        warc(*(response(site / p, page(f"at {p}", to)) for p, to in links.items()))
    )
    crawl(site.url)
    assert site.pages == ["/lacking"]


def test_an_import_neither_undoes_a_crawl_nor_cuts_it_short(serve, warc, collection, crawl, found):
    site = serve({"/": page("live", "a"), "/a": page("next", "b"), "/b": "last"})
    crawl(site.url, max_pages=1)
    collection.import_warc(warc(response(site.url, "stale"), response(site / "a", "early")))
    assert (found("stale"), found("early")) == ([], [site / "a"])
    crawl(max_pages=None)
    assert found("last") == [site / "b"]
