"""Tests what an import makes of each kind of record."""

import gzip

import pytest

from spinrag.store.archive import captures
from tests.maintenance.warc_import.warcs import SITE, digest, record, response
from tests.support.documents import pdf
from tests.support.servers.http import Reply, page, redirect, sitemap

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def chunked(body: bytes) -> bytes:
    pieces = (body[start : start + 7] for start in range(0, len(body), 7))
    return b"".join(b"%x;x=1\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def test_each_kind_of_answer_gets_the_state_that_a_crawl_would_give(
    warc, collection, records, found
):
    in_chunks, zipped = b"Transfer-Encoding: Chunked\r\n", b"Content-Encoding: gzip\r\n\r\n"
    links = '<a href="lacking">x</a><a href="packed">gossamer</a><a href="mailto:a@b.invalid">m</a>'
    file = warc(
        record("warcinfo", "", b"software: Heritrix/3.4.0\r\n"),
        record("response", "dns:old.invalid", b"20200101100000\nold.invalid. 60 IN A 192.0.2.1\n"),
        response("robots.txt", "User-agent: *\nDisallow: /silk"),
        response(f"<{SITE}>", page("silk " + links)),
        record("metadata", SITE, b"outlink: silk\r\n"),
        record("resource", "metadata://gnu.org/software/wget/warc/wget.log", b"silk"),
        response("packed", OK + in_chunks + zipped + chunked(gzip.compress(b"<p>packed silk"))),
        response("said-to-be", OK + in_chunks + b"\r\n<p>unchunked\nsilk"),
        response("late", b"HTTP/1.1 100 Continue\r\n\r\n" + OK + b"\r\n<p>late silk"),
        response("a.pdf", Reply(200, {"Content-Type": "application/pdf"}, pdf("paper silk"))),
        response("cut", OK + b"Content-Length: 999\r\n\r\n<p>cut silk", Truncated="length"),
        response("bomb", OK + zipped + gzip.compress(b"silk " * 7_000_000, 1)),
        response("garbled", OK + zipped + b"\x1f\x8b\x00\x01\x02\x03" * 9),
        response("tag", page("silk", head='<meta name="robots" content="noindex">')),
        response("header", Reply(200, {"X-Robots-Tag": "noindex"}, "silk")),
        response("a.png", Reply(200, {"Content-Type": "image/png"}, b"\x89PNG\0\0")),
        response("sitemap.xml", sitemap(SITE + "listed")),
        response("old", redirect("/packed", 301)),
        response("missing", Reply(404, body="silk")),
        response("down", Reply(500)),
        response("part", Reply(206, {"Content-Range": "bytes 5-8/99"}, "silk")),
        response("form", "posted silk", Record_ID="<urn:x:1>"),
        record("request", SITE + "form", b"POST /form HTTP/1.1\r\n\r\n", Concurrent_To="<urn:x:1>"),
    )
    collection.import_warc(file)
    assert {
        url.removeprefix(SITE): f"{r.state} {r.reason}".strip() for url, r in records().items()
    } == {
        **dict.fromkeys(["", "packed", "said-to-be", "late", "a.pdf", "cut"], "indexed"),
        **dict.fromkeys(["tag", "header"], "fetched noindex"),
        **dict.fromkeys(["lacking", "listed"], "noted imported"),
        "bomb": "failed too-large",
        "garbled": "failed bad-response",
        "a.png": "noted binary",
        "sitemap.xml": "fetched sitemap",
        "old": "redirect moved",
        "missing": "failed not-found",
        "down": "failed server-error",
        "mailto:a@b.invalid": "skipped protocol",
        "warc:imported": "fetched",
    }
    assert len(found("silk")) == 6
    assert SITE + "packed" in found("gossamer")
    assert records()[SITE].fetched_at.startswith("2020-01-01T10:00:00")
    assert collection.why(SITE + "cut").detail == "the archive held only its start"
    assert [step.url for step in collection.why(SITE + "lacking").chain][1:2] == [SITE]
    (server,) = collection.census().servers
    assert (server.origin, server.state) == (SITE[:-1], "answering")


def test_the_newest_capture_wins_in_any_order_but_an_outage_never_does(
    warc, collection, fate, found
):
    newer = warc(
        response("a", "new silk", 5),
        response("a", "old silk", 3),
        response("left", Reply(404), 5),
        response("down", Reply(503), 5),
        response("cut", "half", 5, Truncated="time"),
        response("cookie", redirect("/cookie"), 5),
        response("cookie", "cookie silk", 5),
    )
    older = warc(*(response(path, f"oldest {path} silk") for path in ("a", "left", "down", "cut")))
    collection.import_warc(newer, older)
    assert sorted(found("silk")) == [SITE + path for path in ("a", "cookie", "cut", "down")]
    assert found("new") == [SITE + "a"]
    assert collection.import_warc(older, newer).taken == 0
    collection.import_warc(warc(response("a", Reply(410), 9), response("cut", Reply(500), 9)))
    assert (fate(SITE + "a"), fate(SITE + "cut")) == ("gone not-found", "indexed")


def test_a_revisit_finds_its_payload_in_any_file_or_in_the_store(warc, collection, records, found):
    silk, head = digest("silk"), OK + b"\r\n"
    revisits = warc(
        response("a", "between", 2),
        record("revisit", SITE + "a", head, 3, Payload_Digest=silk, Truncated="length"),
        record("revisit", SITE + "headless", b"", 3, Refers_To="<urn:x:1>"),
        record(
            "revisit", SITE + "b", Reply(304).encode(""), 4, Refers_To_Date="2020-01-01T10:00:00Z"
        ),
        record("revisit", SITE + "orphan", head, 3, Payload_Digest=digest("unknown")),
    )
    first = warc(
        response("a", "silk", Payload_Digest=silk, Record_ID="<urn:x:1>"), response("b", "web")
    )
    (note,) = collection.import_warc(revisits, first).notes
    assert note.startswith(f"1 revisit record left out, such as that of {SITE}orphan")
    assert (found("silk"), found("between")) == ([SITE + "a"], [])
    assert records()[SITE + "headless"].state == "duplicate"
    assert records()[SITE + "b"].fetched_at.startswith("2020-01-04")
    later = record(
        "revisit", SITE + "c", head, 6, Payload_Digest=silk, Refers_To_Target_URI=SITE + "a"
    )
    collection.import_warc(warc(later))
    assert records()[SITE + "c"].state == "duplicate"
    assert not list(collection.path.glob("*scratch*"))


def test_copies_are_kept_once_without_secrets_and_not_against_a_pages_will(warc, collection):
    asked = b"GET /in HTTP/1.1\r\nAuthorization: Basic\r\n SECRET\r\nCookie: SECRET\r\n\r\n"
    file = warc(
        record("request", SITE + "in", asked, Record_ID="<urn:x:1>"),
        response("in", Reply(200, {"Set-Cookie": "SECRET"}, "silk"), Concurrent_To="<urn:x:1>"),
        response("http://me:SECRET@old.invalid/also", "more silk"),
        response("a", OK + b"Transfer-Encoding: chunked\r\n\r\n" + chunked(b"<p>second silk"), 2),
        response("a", "first"),
        response("shy", page("SECRET", head='<meta name="robots" content="noarchive">')),
    )
    collection.import_warc(file)
    assert not (collection.path / "archive").exists()
    assert [collection.import_warc(file, archive=True).copied for _ in range(2)] == [4, 0]
    (ours,) = collection.path.glob("archive/*.warc.gz")
    assert b"SECRET" not in gzip.decompress(ours.read_bytes())
    assert [hit.url for hit in collection.search("silk", public=True).hits] == [SITE + "a"]
    assert len((collection.path / "archive/index.cdxj").read_bytes().splitlines()) == 4
    with collection._location.open() as db:
        for capture, body in zip(
            captures.of_url(db, SITE + "a"), (b"first", b"<p>second silk"), strict=True
        ):
            with captures.open_capture(db, capture) as copy:
                assert b"".join(copy.payload) == body


@pytest.mark.parametrize("header", ["Cookie: s=1", "authorization: Bearer x", "X-Api-Key: x"])
def test_a_page_from_a_session_is_left_out_of_public_search(warc, collection, header):
    def request(path: str, line: str, **fields: str) -> bytes:
        return record(
            "request", SITE + path, f"GET /{path} HTTP/1.1\r\n{line}\r\n\r\n".encode(), **fields
        )

    file = warc(
        request("in", header, Record_ID="<urn:x:1>"),
        response("in", "silk inside", Concurrent_To="<urn:x:1>"),
        request("open", "Accept: */*", Record_ID="<urn:x:2>"),
        response("open", "silk outside", Concurrent_To="<urn:x:2>"),
        request("unpaired", header),
        response("unpaired", "silk unpaired"),
    )
    collection.import_warc(file)
    assert collection.search("silk").total == 3
    assert [hit.url for hit in collection.search("silk", public=True).hits] == [SITE + "open"]


def test_a_recrawl_without_the_cookie_makes_an_imported_page_public(warc, collection, serve):
    site = serve({"/": page("silk")})
    asked = record("request", site.url, b"GET / HTTP/1.1\r\nCookie: s=1\r\n\r\n")
    collection.import_warc(warc(asked, response(site.url, page("silk"))))
    assert collection.search("silk", public=True).total == 0
    collection.recrawl(all=True, delay=0, allow_network="127.0.0.1")
    assert collection.search("silk", public=True).total == 1
