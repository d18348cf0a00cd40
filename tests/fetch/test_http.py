"""HTTP/1.1 as servers really speak it."""

import gzip
import zlib

import brotli
import pytest

import spinrag
from tests.fetch.client import fetch_all
from tests.support.servers.http import Gate, Reply, in_turn, page

SILK = page("silk " * 200).encode()
HTML = b"Content-Type: text/html\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n" + HTML + b"\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def test_one_connection_serves_request_after_request(serve, crawl):
    links = [f"/{n}" for n in range(10)]
    site = serve({"/": page("home", *links)} | {link: page(link) for link in links})
    crawl(site.url, per_host=1)
    assert len(site.pages) == 11
    assert {request.connection for request in site.requests} == {1}


@pytest.mark.parametrize(
    ("label", "body"),
    [
        pytest.param("gzip", gzip.compress(SILK), id="gzip"),
        pytest.param("deflate", zlib.compress(SILK), id="deflate"),
        pytest.param("deflate", zlib.compress(SILK, wbits=-15), id="bare deflate"),
        pytest.param("br", brotli.compress(SILK), id="brotli"),
        pytest.param("gzip", SILK, id="labelled but not packed"),
    ],
)
def test_a_packed_body_is_asked_for_and_unpacked(serve, crawl, records, label, body):
    site = serve({"/": Reply(200, {"Content-Encoding": label}, body)})
    crawl(site.url)
    record = records()[site.url]
    assert (record.text.split(), record.size) == (["silk"] * 200, len(SILK))
    assert label in site.requests_for("/")[0].headers["accept-encoding"].split(", ")


def test_a_cookie_goes_back_to_its_own_host_alone(serve, crawl):
    other = serve({"/": page("other", "/b")}, address="127.0.0.2")
    site = serve({"/": Reply(200, {"Set-Cookie": "s=1"}, page("home", "/a", other.url))})
    crawl(site.url, scope="any", allow_network="127.0.0.2")
    assert site.requests_for("/a")[0].headers["cookie"] == "s=1"
    assert other.pages == ["/", "/b"]
    assert not any("cookie" in request.headers for request in other.requests)


@pytest.mark.parametrize(
    "start",
    [
        pytest.param(b"HTTP/1.1 200\r\n", id="no reason phrase"),
        pytest.param(b"HTTP/1.1 200 OK\r\nno colon here\r\n", id="no colon"),
        pytest.param(b"HTTP/1.1 200 OK\r\nX-Big: " + b"x" * 70_000 + b"\r\n", id="70 kB header"),
        pytest.param(b"HTTP/1.0 200 OK\n", id="bare line feed"),
        pytest.param(b'HTTP/1.1 103 Early Hints\r\nETag: "0"\r\n\r\nHTTP/1.1 200 OK\r\n', id="103"),
    ],
)
def test_a_sloppy_head_is_read_and_its_later_headers_count(serve, crawl, records, start):
    site = serve({"/": start + HTML + b'ETag: "1"\r\n\r\n' + SILK})
    crawl(site.url)
    record = records()[site.url]
    assert (record.state, record.status, record.etag) == ("indexed", 200, '"1"')


def test_a_chunked_body_is_joined(serve, crawl, records):
    site = serve({"/": iter([CHUNKED, chunk(b"<p>si"), chunk(b"lk"), chunk(b"")])})
    crawl(site.url)
    assert records()[site.url].text == "silk"


def test_a_whole_gzip_body_is_used_although_its_length_is_too_large(serve, crawl, fate):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n" % len(SILK)
    site = serve({"/": head + HTML + b"\r\n" + gzip.compress(SILK)})
    crawl(site.url)
    assert (fate(site.url), site.pages) == ("indexed", ["/"])


def test_a_body_that_stops_short_is_fetched_again(serve, crawl, records):
    ok = b"HTTP/1.1 200 OK\r\n" + HTML
    broken = {
        "/length": ok + b"Content-Length: 999\r\n\r\n<p>half",
        "/chunks": CHUNKED + chunk(b"<p>half"),
        "/gzip": ok + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(SILK)[:-12],
    }
    routes = {path: in_turn(half, page(f"whole {path}")) for path, half in broken.items()}
    site = serve({"/": page("home", *broken), **routes})
    crawl(site.url)
    assert [records()[site / path].text for path in broken] == [f"whole {p}" for p in broken]


@pytest.mark.slow
def test_a_page_that_never_answers_times_out_and_the_rest_is_kept(serve, crawl, fate):
    mute = Gate(None)
    site = serve({"/": page("home", "/mute", "/a"), "/mute": mute, "/a": page("a")})
    crawl(site.url, timeout=1)
    mute.open()
    assert (fate(site / "mute"), fate(site / "a")) == ("failed timeout", "indexed")


def test_max_size_holds_packed_and_unpacked_and_a_higher_one_lifts_it(serve, crawl, fate):
    big = page("silk " * 5000).encode()
    routes = {
        "/declared": Reply(body=big + b"1"),
        "/undeclared": CHUNKED + chunk(big + b"2") + chunk(b""),
        "/packed": Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(big + b"3")),
    }
    site = serve({"/": page("home", *routes), **routes})
    summary = crawl(site.url, max_size="10kB")
    assert [fate(site / path) for path in routes] == ["failed too-large"] * 3
    assert "--max-size" in " ".join(summary.notes)
    crawl(max_size="1MB")
    assert [fate(site / path) for path in routes] == ["indexed"] * 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "spinrag/{}"),
        ({"contact": "me@example.org"}, "spinrag/{} (+me@example.org)"),
        ({"user_agent": "Orb/2"}, "Orb/2"),
        ({"robot_name": "orb"}, "orb spinrag/{}"),
    ],
)
def test_every_request_says_who_asks(serve, crawl, options, expected):
    site = serve({"/": page("home")})
    crawl(site.url, **options)
    agents = {request.headers["user-agent"] for request in site.requests}
    assert agents == {expected.format(spinrag.__version__)}


def test_a_server_that_hangs_up_without_saying_so_costs_no_page(serve, crawl, found):
    links = [f"/{n}" for n in range(5)]
    site = serve({"/": page("home", *links)})
    site.routes |= {link: Reply(body=page(f"silk {link}")).encode(link) for link in links}
    crawl(site.url, per_host=1)
    assert len(found("silk")) == len(links)


def test_a_low_limit_on_open_files_is_raised():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        fetch_all()
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == (1024, limits[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
