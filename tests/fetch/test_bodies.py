"""When a body is whole, and when it is wanted."""

import asyncio
import gzip
import random
import time

import pytest
import zstandard

from spinrag.extract.formats import is_worth_reading
from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.verdict import Reason
from tests.fetch.client import MAX_SIZE, fetch, fetch_all
from tests.support.servers.http import Gate, Reply, page

SILK = page("silk " * 200).encode()
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize("extent", ["bytes 0-3/9", "bytes 5-8/9", "bytes 0-3/*", ""])
def test_a_part_that_nobody_asked_for_is_no_page(serve, extent):
    site = serve({"/": Reply(206, {"Content-Range": extent}, "silk")})
    assert fetch(site.url).reason is Reason.BAD_RESPONSE


def test_a_part_that_is_the_whole_is_a_page(serve):
    response = fetch(serve({"/": Reply(206, {"Content-Range": "bytes 0-3/4"}, "silk")}).url)
    assert (response.body, response.is_complete) == (b"silk", True)


@pytest.mark.parametrize("fault", [b"", b"no colon\r\n"])
def test_a_204_has_no_body(serve, fault):
    site = serve({"/": b"HTTP/1.1 204 None\r\n" + fault + b"Content-Length: 4\r\n\r\nsilk"})
    response = fetch(site.url)
    assert (response.status, response.body) == (204, b"")


def test_a_head_that_stops_short_is_no_empty_page(serve):
    assert fetch(serve({"/": OK + b"Server: x\r\n"}).url).reason is Reason.DISCONNECTED


def test_tls_that_just_hangs_up_ends_only_a_body_of_unstated_length(serve, ca_cert):
    routes = {
        "/": OK + b"\r\nsilk",
        "/length": OK + b"Content-Length: 9\r\n\r\nsilk",
        "/chunks": OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nsilk\r\n",
    }
    site = serve(routes, tls=True)
    whole, *halves = fetch_all(*(site / path for path in routes), ca_cert=ca_cert)
    assert (whole.body, whole.is_complete) == (b"silk", True)
    assert [half.reason for half in halves] == [Reason.DISCONNECTED] * 2


@pytest.mark.parametrize("body", [SILK, SILK[:40]], ids=["long", "short"])
def test_a_first_chunk_of_one_byte_does_not_decide_what_a_body_is(serve, body):
    def answer(_):
        yield OK + b"Content-Type: application/x-odd\r\n\r\n" + body[:1]
        time.sleep(0.05)
        yield body[1:]

    url = serve({"/": answer}).url
    assert fetch(
        Request(url, MAX_SIZE, lambda _, start: start.startswith(b"<!doctype"))
    ).is_complete
    assert not fetch(Request(url, MAX_SIZE, lambda _, start: len(start) < 2)).is_complete


@pytest.mark.parametrize("layers", [1, 2])
def test_a_long_packed_start_is_sniffed_unpacked(serve, layers):
    body = html = page(random.Random(1).randbytes(9000).hex()).encode()
    for _ in range(layers):
        body = gzip.compress(body)
    site = serve({"/": Reply(200, [("Content-Encoding", "gzip")] * layers, body)})
    assert fetch(Request(site.url, MAX_SIZE, is_worth_reading)).body == html


def test_a_stream_is_dropped_by_its_type_alone(serve):
    gate = Gate(None)

    def answer(request):
        yield OK + b"Content-Type: text/event-stream\r\n\r\n:"
        gate(request)

    response = fetch(Request(serve({"/": answer}).url, MAX_SIZE, is_worth_reading), timeout=5)
    gate.open()
    assert not response.is_complete


def test_a_zstd_body_is_whole_only_with_its_end(serve):
    packed, label = zstandard.compress(SILK) * 2, {"Content-Encoding": "zstd"}
    site = serve({"/": Reply(200, label, packed), "/cut": Reply(200, label, packed[:-3])})
    whole, cut = fetch_all(site.url, site / "cut")
    assert (whole.body, cut.reason) == (SILK * 2, Reason.DISCONNECTED)


def test_unlabelled_gzip_is_unpacked_only_where_html_was_promised(serve):
    packed = gzip.compress(SILK)
    file = Reply(200, {"Content-Type": "application/gzip"}, packed)
    site = serve({"/": Reply(body=packed), "/file": file})
    assert [response.body for response in fetch_all(site.url, site / "file")] == [SILK, packed]


def test_a_cancelled_fetch_leaves_nothing_to_the_next(serve, dead_url):
    gate = Gate("late")
    site, other = serve({"/": gate}), serve({"/": "silk"})
    private = serve(address="127.0.0.2")

    async def main():
        guard, logins = AddressGuard(["127.0.0.1", "127.0.0.9"]), frozenset([site.origin])
        async with Fetcher(Options(bearer="hunter2"), guard, logins) as fetcher:
            held = asyncio.create_task(fetcher.fetch(Request(site.url, MAX_SIZE)))
            await asyncio.to_thread(gate.wait_for_request)
            held.cancel()
            await asyncio.wait([held])
            gate.open()
            urls = (other.url, private.url, dead_url)
            return [await fetcher.fetch(Request(url, MAX_SIZE)) for url in urls]

    response, refused, down = run_loop(main())
    assert response.body == b"silk" and "authorization" not in other.requests[0].headers
    assert (refused.reason, down.reason) == (Reason.PRIVATE_ADDRESS, Reason.UNREACHABLE)
