"""A new protocol is one file, `examples/finger.py`, and one line in the list of schemes."""

import socketserver
import threading
from contextlib import closing

import pytest

from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import parse_url
from tests.support.servers.http import page
from tests.support.servers.proxy import Proxy

PLANS = {"ann": b"Login: ann\r\nPlan: to study spider silk\r\n", "bob": b"Plan: silk " * 1000}


@pytest.fixture(autouse=True)
def _register_finger(monkeypatch):
    monkeypatch.setitem(SCHEMES, "finger", "tests.extending.examples.finger:FINGER")


class FingerHandler(socketserver.StreamRequestHandler):
    def handle(self):
        user = self.rfile.readline().decode().strip()
        self.server.queries.append(user)
        self.wfile.write(PLANS.get(user, b"No such user\r\n"))


@pytest.fixture
def finger():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), FingerHandler) as server:
        server.queries = []
        server.url = f"finger://127.0.0.1:{server.server_address[1]}/"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_its_pages_are_crawled_searched_and_reported(finger, crawl, collection, found, records):
    url = finger.url + "ann"
    crawl(url)
    assert finger.queries == ["ann"]
    assert found("silk") == [url]
    assert records()[url].state == "indexed"
    assert collection.why(url).state == "indexed"
    assert collection.status().states["indexed"] == 1
    assert "spider silk" in collection.markdown(url)


def test_its_pages_are_archived_and_mirrored(finger, crawl, collection, tmp_path):
    crawl(finger.url + "ann", archive=True)
    collection.mirror(tmp_path / "mirror")
    files = (path for path in (tmp_path / "mirror").rglob("*") if path.is_file())
    assert PLANS["ann"] in [path.read_bytes() for path in files]


def test_links_to_it_are_followed_unless_its_record_refuses_them(finger, serve, crawl, fate):
    site = serve({"/": page("Staff", finger.url + "ann", finger.url + "ann@127.0.0.2")})
    crawl(site.url, scope="host")
    assert fate(finger.url + "ann") == "indexed"
    assert fate(finger.url + "ann@127.0.0.2") == "skipped unsafe"
    assert "ann@127.0.0.2" not in finger.queries


def test_the_address_guard_applies_to_it(finger, serve, crawl, fate):
    site = serve({"/": page("Staff", finger.url + "ann")}, address="127.0.0.2")
    crawl(site.url, scope="any")
    assert fate(finger.url + "ann") == "skipped private-address"
    assert not finger.queries


def test_the_size_limit_applies_to_it(finger, crawl, fate):
    crawl(finger.url + "ann", finger.url + "bob", max_size="2kB")
    assert fate(finger.url + "bob") == "failed too-large"


def test_it_goes_through_a_proxy(finger, crawl, found):
    with closing(Proxy()) as proxy:
        crawl(finger.url + "ann", proxy=proxy.url)
    assert found("silk") == [finger.url + "ann"]
    assert proxy.heads[-1].startswith("CONNECT 127.0.0.1:")


def test_its_urls_are_normalised():
    assert parse_url("FINGER://Example.org:79/ann#plan") == "finger://example.org/ann"
