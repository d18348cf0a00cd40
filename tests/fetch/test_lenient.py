"""Response heads that browsers accept and libcurl refuses."""

import asyncio
import gzip
import time
from itertools import chain, repeat

import pytest

from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.verdict import Reason
from tests.fetch.client import fetch, fetch_all
from tests.support.servers.http import Reply, page

SILK = page("silk " * 200).encode()
OK = b"HTTP/1.1 200 OK\r\n"
SLOPPY = OK + b"no colon\r\n"
CHUNKED = SLOPPY + b"Transfer-Encoding: chunked\r\n\r\n"

STARTS = {
    "no colon": SLOPPY,
    "a length that is no number": OK + b"Content-Length: many\r\n",
    "a negative length": OK + b"Content-Length: -1\r\n",
    "two lengths": OK + b"Content-Length: 5\r\nContent-Length: 99999999\r\n",
    "NUL": OK + b"X-Odd: a\0b\r\n",
    "CR": OK + b"X-Odd: a\rb\r\n",
    "blank lines first": b"\r\n\r\n" + OK,
    "BOM first": b"\xef\xbb\xbf" + OK,
    "two spaces": b"HTTP/1.1  200  OK\r\n",
    "HTTP/1.2": b"HTTP/1.2 200 OK\r\n",
    "no transfer encoding": OK + b"Transfer-Encoding: none\r\n",
    "200 kB header": OK + b"X-Big: " + b"x" * 200_000 + b"\r\n",
    "interim": b"HTTP/1.1 103 Hints\r\nContent-Length: 1\r\n\r\n" + SLOPPY,
}


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("fault", STARTS)
def test_a_sloppy_head_is_read_to_its_end(serve, ca_cert, fault, tls):
    site = serve({"/": STARTS[fault] + b"ETag: 1\r\n\r\n" + SILK}, tls=tls)
    response = fetch(site.url, ca_cert=ca_cert)
    assert (response.status, response.headers.get("etag")) == (200, "1")
    assert (response.body, response.is_complete, response.address) == (SILK, True, "127.0.0.1")


def test_html_with_no_head_at_all_is_a_page(serve):
    response = fetch(serve({"/": SILK}).url)
    assert (response.status, response.headers.media_type, response.body) == (200, "text/html", SILK)


@pytest.mark.parametrize(
    "greeting",
    [b"SSH-2.0-OpenSSH_9.2\r\n", b"220 mail ready\r\n" * 9, b"<stream:error/>", bytes(99)],
)
def test_another_protocol_is_no_page(serve, greeting):
    assert fetch(serve({"/": greeting}).url).reason is Reason.BAD_RESPONSE


def test_a_sloppy_redirect_keeps_its_location(serve):
    site = serve({"/": b"HTTP/1.1 302 Found\r\nno colon\r\nLocation: /a\r\n\r\n"})
    assert fetch(site.url).headers.get("location") == "/a"


def test_only_the_first_url_of_a_sloppy_origin_is_requested_twice(serve):
    site, tidy = serve({"/tidy": "silk"}, SLOPPY + b"\r\nsilk"), serve({"/": "silk"})
    results = fetch_all(site / "a", site / "b?c", site / "tidy", tidy.url)
    assert [result.body for result in results] == [b"silk"] * 4
    assert site.paths == ["/a", "/a", "/b?c", "/tidy"]
    assert "connection" not in tidy.requests[0].headers


def test_the_second_request_says_the_same_and_its_cookies_are_kept(serve):
    routes = {"/": Reply(200, {"Set-Cookie": "a=1"}), "/odd": SLOPPY + b"Set-Cookie: b=2\r\n\r\n"}
    site = serve(routes)
    fetch_all(site.url, site / "odd", site / "last", logins=[site.origin], user="ann:pw")
    _, first, second, last = site.requests
    assert second.headers == first.headers | {"connection": "close"}
    assert last.headers["cookie"] == "a=1; b=2"


def test_chunks_are_joined_and_unpacked(serve):
    packed = gzip.compress(SILK)
    chunks = [b"1;x=y\r\n%c\r\n" % byte for byte in packed]
    head = SLOPPY + b"Content-Encoding: gzip\r\n" + CHUNKED.removeprefix(SLOPPY)
    assert fetch(serve({"/": head + b"".join(chunks) + b"0\r\n\r\n"}).url).body == SILK


@pytest.mark.parametrize(
    "answer", [SLOPPY, SLOPPY + b"Content-Length: 99\r\n\r\nhalf", CHUNKED + b"4\r\nhalf\r\n"]
)
def test_a_response_that_stops_short_is_a_failure(serve, answer):
    assert fetch(serve({"/": answer}).url).reason is Reason.DISCONNECTED


@pytest.mark.parametrize(
    ("start", "filler", "reason"),
    [
        (SLOPPY + b"\r\n", b"x" * 9999, Reason.TOO_LARGE),
        (SLOPPY + b"X-Big: ", b"x" * 9999, Reason.BAD_RESPONSE),
        (b"\r\n", b"\r\n" * 9999, Reason.BAD_RESPONSE),
        (b"\r\n", b"HTTP/1.1 100 Go on\r\n\r\n" * 999, Reason.BAD_RESPONSE),
        (CHUNKED, b"1" * 9999, Reason.BAD_RESPONSE),
        (CHUNKED, b"\r\n" * 9999, Reason.BAD_RESPONSE),
    ],
    ids=["body", "header", "blank lines", "interim heads", "chunk size", "no chunk"],
)
def test_an_endless_response_meets_a_limit(serve, start, filler, reason):
    site = serve({"/": lambda _: chain([start], repeat(filler))})
    assert fetch(site.url).reason is reason


def test_a_dripping_body_meets_the_deadline(serve):
    def drip(_):
        yield SLOPPY + b"\r\n"
        while True:
            yield b"x"
            time.sleep(0.01)

    assert fetch(serve({"/": drip}).url, timeout=0.5).reason in (Reason.TOO_SLOW, Reason.TIMEOUT)


def test_many_sloppy_fetches_at_once_each_get_their_own_page(serve, ca_cert):
    site = serve(fallback=lambda request: SLOPPY + b"\r\n" + request.path.encode(), tls=True)
    paths = [f"/{n}" for n in range(20)]

    async def main():
        async with Fetcher(Options(ca_cert=ca_cert), AddressGuard(["127.0.0.1"])) as fetcher:
            return await asyncio.gather(*(fetcher.fetch(Request(site / p, 99)) for p in paths))

    assert [response.body.decode() for response in run_loop(main())] == paths
