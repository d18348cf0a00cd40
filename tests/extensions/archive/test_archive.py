"""Tests what a crawl with --archive writes."""

import gzip
import os
from itertools import count

import pytest

from tests.support.servers.http import Gate, Reply, page, redirect, wait_until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8


def image(body=PNG, **headers):
    return Reply(200, {"Content-Type": "image/png", **headers}, body)


def css(text):
    return Reply(200, {"Content-Type": "text/css"}, text)


def test_every_answer_is_recorded_with_its_bytes_as_served(serve, crawl, warc, found):
    packed = gzip.compress(page("packed silk").encode())
    chunked = (
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"3\r\n<p>\r\n4\r\nsilk\r\n0\r\nTrailer: late\r\n\r\n"
    )
    site = serve(
        {
            "/": page("home", "/packed", "/chunked", "/moved", "/missing", "/sloppy"),
            "/robots.txt": "User-agent: *\nDisallow: /none",
            "/packed": Reply(200, {"Content-Encoding": "gzip"}, packed),
            "/chunked": chunked,
            "/moved": redirect("/", 301),
            "/missing": Reply(404, body="x" * 100_000),
            "/sloppy": b"HTTP/1.1 200 OK\nContent-Type: text/html\nno colon\n\n<p>sloppy silk",
        }
    )
    crawl(site.url, archive=True)
    paths = ("packed", "chunked", "moved", "missing", "sloppy", "robots.txt")
    answers = {path: warc(site / path)[0] for path in paths}
    assert {path: (r.head.split()[1], r.payload) for path, r in answers.items()} == {
        "packed": ("200", packed),
        "chunked": ("200", b"<p>silk"),
        "moved": ("301", b""),
        "missing": ("404", b"x" * 100_000),
        "sloppy": ("200", b"<p>sloppy silk"),
        "robots.txt": ("200", b"User-agent: *\nDisallow: /none"),
    }
    assert "\nTransfer-Encoding" not in answers["chunked"].head
    assert "Trailer" not in answers["chunked"].head
    assert warc()[0].type == "warcinfo"
    [request] = [r for r in warc() if r.type == "request" and r.url == site / "packed"]
    assert request.head.startswith("GET /packed HTTP/1.1")
    assert request.fields["WARC-Concurrent-To"] == answers["packed"].fields["WARC-Record-ID"]
    assert answers["packed"].fields["WARC-IP-Address"] == "127.0.0.1"
    assert len(found("silk")) == 3


def test_a_body_that_is_in_the_archive_is_only_referred_to(serve, crawl, warc, recrawl):
    def tagged(request):
        is_known = request.headers.get("if-none-match") == '"1"'
        return Reply(304) if is_known else Reply(200, {"ETag": '"1"'}, page("home", "/a", "/b"))

    site = serve({"/": tagged, "/a": page("twin"), "/b": page("twin")})
    crawl(site.url, archive=True, per_host=1)
    assert recrawl() == recrawl() == {}
    assert [r.type for r in warc(site.url)] == ["response"]
    original, *copies = warc(site / "a") + warc(site / "b")
    assert [(r.type, r.payload) for r in copies] == [("revisit", b"")]
    assert {r.fields["WARC-Payload-Digest"] for r in copies} == {
        original.fields["WARC-Payload-Digest"]
    }


def test_what_a_page_needs_is_copied_from_anywhere_that_may_be_asked(serve, crawl, warc, fate):
    private = serve({"/a.png": image()}, address="127.0.0.2")
    head = '<link rel=stylesheet href="/s/a.css"><script src="/s/a.js"></script>'
    markup = f'<img src="/i/1.png" srcset="/i/2.png 2x"><img src="{private / "a.png"}">'
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /i/2",
            "/docs/": page(markup + "<iframe src=/frame></iframe>", "a.zip", "/b.zip", head=head),
            "/docs/a.zip": Reply(200, {"Content-Type": "application/zip"}, b"PK\3\4" * 500),
            "/frame": page("outside <img src=/i/4.png>", "/elsewhere"),
            "/s/a.css": css('@import "b.css";'),
            "/s/b.css": css("p { background: url(../i/3.png) }"),
            "/s/a.js": Reply(200, {"Content-Type": "text/plain"}, "let silk"),
            "/i/1.png": redirect("/i/0.png"),
        },
        lambda request: image(request.path.encode()) if "png" in request.path else None,
    )
    crawl(site / "docs/", archive=True, max_depth=1)
    assert site.pages == [
        *("/docs/", "/docs/a.zip", "/frame", "/i/0.png", "/i/1.png", "/i/3.png", "/i/4.png"),
        *("/s/a.css", "/s/a.js", "/s/b.css"),
    ]
    assert warc(site / "docs/a.zip")[0].payload == b"PK\3\4" * 500
    assert {fate(site / path) for path in ("frame", "s/a.js", "docs/a.zip")} == {"fetched copied"}
    assert fate(site / "i/2.png") == "skipped robots"
    assert (fate(private / "a.png"), private.requests) == ("skipped private-address", [])


def test_a_page_that_is_first_met_as_a_requisite_is_still_a_page(serve, crawl, found):
    site = serve(
        {
            "/": page("<object data=/b></object>", "/a"),
            "/a": page("on", "/b"),
            "/b": page("silk", "/c"),
            "/c": page("silk too"),
        }
    )
    crawl(site.url, archive=True)
    assert sorted(found("silk")) == [site / "b", site / "c"]


def test_the_pages_within_max_pages_are_whole(serve, crawl, warc):
    def answer(request):
        name = request.path[1:] or "0"
        if name.endswith(".css"):
            return css(f"p {{ background: url({name}.png) }}")
        head = f"<link rel=stylesheet href={name}.css>"
        return page(f"page {name}", str(int(name) + 1), head=head) if name.isdigit() else image()

    site = serve({"/robots.txt": None, "/sitemap.xml": None}, answer)
    assert crawl(site.url, archive=True, max_pages=2).pages == 2
    assert site.pages == ["/", "/0.css", "/0.css.png", "/1", "/1.css", "/1.css.png"]
    assert warc(site / "1.css.png")


def test_style_sheets_that_import_without_end_end(serve, crawl):
    numbers = count()
    site = serve(
        {"/": page("home", head="<link rel=stylesheet href=a.css>")},
        lambda _: css(f'@import "{next(numbers)}.css";'),
    )
    assert crawl(site.url, archive=True).ending == "finished"
    assert 5 < len(site.pages) < 15


def test_noarchive_is_obeyed_and_the_page_is_still_found(serve, crawl, warc, fate):
    site = serve(
        {
            "/": page("home", "/meta", "/header.png"),
            "/meta": page("<img src=/a.png>secret", head="<meta name=robots content=noarchive>"),
            "/header.png": image(**{"X-Robots-Tag": "noarchive"}),
        }
    )
    crawl(site.url, archive=True)
    assert warc(site / "meta") == warc(site / "header.png") == []
    assert (fate(site / "meta"), fate(site / "header.png")) == ("indexed", "noted noarchive")
    assert "/a.png" not in site.pages


def test_no_credential_reaches_the_archive(serve, crawl, collection, warc):
    granted = Reply(200, {"Set-Cookie": "session=hunter3"}, page("home", "/a"))
    site = serve({"/": granted, "/a": page("inside")})
    crawl(site.url, archive=True, bearer="hunter1", header="X-Key: hunter2")
    assert site.requests_for("/a")[0].headers["cookie"] == "session=hunter3"
    [path] = (collection.path / "archive").glob("*.warc.gz")
    assert b"hunter" not in gzip.decompress(path.read_bytes())
    assert "X-Key: [redacted]" in warc()[-1].head


def test_a_copy_that_stops_short_says_why_and_a_higher_limit_completes_it(serve, crawl, warc, fate):
    large = os.urandom(1_500_000)
    broken = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>half"
    answers = iter([broken])
    site = serve(
        {
            "/": page("home", "/large.png", "/broken"),
            "/large.png": image(large),
            "/broken": lambda _: next(answers, page("whole")),
        }
    )
    crawl(site.url, archive=True, max_size=1000)
    assert fate(site / "large.png") == "fetched too-large"
    crawl(max_size=None)
    copies = warc(site / "large.png") + warc(site / "broken")[:1]
    assert [(r.fields.get("WARC-Truncated"), r.payload) for r in copies] == [
        ("length", large[:1000]),
        (None, large),
        ("disconnect", b"<p>half"),
    ]


@pytest.mark.slow
def test_a_file_beyond_the_limit_for_pages_is_copied_unless_it_has_no_end(serve, crawl, warc):
    def endless(_):
        yield b"HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n"
        yield from (bytes(1 << 20) for _ in range(100))

    large = image(bytes(40_000_000))
    site = serve({"/": page("home", "/a.png", "/radio"), "/a.png": large, "/radio": endless})
    crawl(site.url, archive=True)
    copies = warc(site / "a.png") + warc(site / "radio")
    sizes = [(len(r.payload), r.fields.get("WARC-Truncated")) for r in copies]
    assert sizes == [(40_000_000, None), (32_000_000, "length")]


def test_files_roll_over_by_size(serve, crawl, collection, warc):
    names = [f"/{n}.png" for n in range(6)]
    site = serve({"/": page("home", *names)} | {name: image(os.urandom(4000)) for name in names})
    crawl(site.url, archive=True, warc_size="8kB")
    sizes = [path.stat().st_size for path in (collection.path / "archive").glob("*.warc.gz")]
    assert len(sizes) == [r.type for r in warc()].count("warcinfo") >= 3
    assert max(sizes) < 14_000


def test_switching_it_on_later_fetches_what_has_no_copy_once(serve, crawl, warc, recrawl):
    site = serve({"/": page("<img src=a.png> home", "/b.zip"), "/a.png": image(), "/b.zip": "PK"})
    crawl(site.url)
    assert site.pages == ["/"]
    crawl(archive=True)
    assert all(warc(site / path) for path in ("", "a.png", "b.zip", "robots.txt"))
    site.requests.clear()
    crawl(archive=None)
    crawl(archive=True)
    assert site.pages == []
    site.routes["/a.png"] = image(b"another")
    assert recrawl() == {}  # it is no page
    assert warc(site / "a.png")[-1].payload == b"another"


def test_switching_it_on_during_an_outage_loses_no_page(serve, crawl, recrawl, found, warc):
    site = serve({"/": page("silk", "/a"), "/a": page("silk too")})
    crawl(site.url)
    site.routes["/a"] = redirect("/")
    crawl(archive=True)
    assert len(found("silk")) == 2
    site.routes["/a"] = page("silk too")
    recrawl(all=False)
    assert b"silk too" in warc(site / "a")[-1].payload


def test_what_a_lost_file_held_is_copied_anew(serve, crawl, collection, warc, caplog):
    site = serve({"/": Reply(200, {"ETag": '"1"'}, page("silk"))})
    crawl(site.url, archive=True)
    next((collection.path / "archive").glob("*.warc.gz")).unlink()
    crawl()
    crawl()
    assert [r.type for r in warc(site.url)] == ["response"]
    assert caplog.text.count("is missing") == 1


def test_a_tail_that_a_kill_left_is_cut_off(serve, cli, crawl, collection, warc):
    stall = Gate(page("late"))
    site = serve({"/": page("home", "/a"), "/a": stall})
    process = cli.start("crawl", site.url, "--delay", 0, "--archive")
    stall.wait_for_request()
    wait_until(lambda: collection.status().states["indexed"])
    process.kill()
    process.wait()
    [path] = (collection.path / "archive").glob("*.warc.gz")
    with path.open("ab") as file:
        file.write(gzip.compress(b"WARC/1.1\r\n")[:15])
    stall.open()
    crawl()
    assert gzip.decompress(path.read_bytes()).endswith(b"\r\n\r\n")
    assert len(warc(site.url)) == len(warc(site / "a")) == 1


def test_ftp_files_become_resource_records(any_ftp, crawl, warc, found):
    server = any_ftp({"a.txt": "silk\r\n", "pub/b.tar.gz": PNG, "pub/nothing": b""})
    crawl(server.url, archive=True)
    copies = [warc(server / path)[0] for path in ("a.txt", "pub/b.tar.gz", "pub/nothing")]
    assert [(r.type, r.payload) for r in copies] == [
        ("resource", payload) for payload in (b"silk\r\n", PNG, b"")
    ]
    assert b"b.tar.gz" in warc(server / "pub/")[0].payload
    assert found("name:b.tar.gz") == [server / "pub/b.tar.gz"]


def test_gopher_items_become_resource_records(serve_gopher, crawl, warc):
    binary = PNG + b"\n.\r\n"
    menu = ["0Text\t/a", "IPicture\t/b", "7Search\t/c", "0Missing\t/d"]
    hole = serve_gopher({"": menu, "/a": "silk\r\n.\r\n", "/b": binary})
    crawl(hole.url, archive=True)
    assert warc(hole / "0/a")[0].payload == b"silk\r\n"
    assert warc(hole / "I/b")[0].payload == binary
    assert warc(hole / "0/d") == []
    assert "/c" not in hole.items
