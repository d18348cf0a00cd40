"""A crawled page reaches neither the network that the crawler stands in, nor its terminal."""

import json
import re

import pytest

from tests.support.servers.http import Reply, page, redirect, sitemap
from tests.support.servers.proxy import Proxy

LURES = {
    "link": lambda url: {"/lure": page("lure", url)},
    "redirect": lambda url: {"/lure": redirect(url)},
    "meta-refresh": lambda url: {
        "/lure": page("lure", head=f'<meta http-equiv=refresh content="0; url={url}">')
    },
    "refresh-header": lambda url: {"/lure": Reply(200, {"Refresh": f"0; url={url}"}, page("lure"))},
    "frame": lambda url: {"/lure": page(f'<iframe src="{url}"></iframe>')},
    "sitemap": lambda url: {"/sitemap.xml": sitemap(url)},
    "robots": lambda url: {"/robots.txt": f"Sitemap: {url}"},
}


@pytest.fixture
def inner(serve):
    return serve({"/admin": page("intranet")}, address="127.0.0.2")


@pytest.fixture
def proxy():
    started = Proxy("ann:hunter2")
    yield started
    started.close()


@pytest.mark.parametrize("lure", LURES)
def test_a_private_address_is_refused_until_allow_network_opens_it(
    lure, serve, inner, crawl, collection, fate
):
    target = inner / "admin"
    site = serve({"/": page("home", "/lure")} | LURES[lure](target))
    summary = crawl(site.url, scope="any")
    assert fate(target) == "skipped private-address"
    assert "--allow-network" in collection.why(target).remedy
    assert any("--allow-network" in note for note in summary.notes)

    crawl(allow_network="127.0.0.3/32")
    assert inner.requests == []
    crawl(allow_network="127.0.0.2/32")
    assert fate(target) == "indexed"


@pytest.mark.parametrize("host", ["2130706434", "0x7f.2", "0177.0.0.2", "[::ffff:127.0.0.2]"])
def test_another_spelling_of_a_private_address_is_refused_too(host, serve, inner, crawl):
    site = serve({"/": page("home", f"http://{host}:{inner.port}/admin")})
    reasons = [group.reason for group in crawl(site.url, scope="any").status.reasons]
    assert "private-address" in reasons
    assert inner.requests == []


def test_a_name_is_judged_by_the_address_that_it_has(serve, crawl, fate):
    inner = serve(name="intranet.localhost")
    site = serve({"/": page("home", inner.url)}, address="127.0.0.3")
    crawl(site.url, scope="any")
    assert (fate(inner.url), inner.requests) == ("skipped private-address", [])


def test_robots_txt_cannot_redirect_to_a_private_address(serve, inner, crawl, fate):
    site = serve({"/": page("home"), "/robots.txt": redirect(inner / "admin")})
    crawl(site.url)
    assert (fate(site.url), inner.requests) == ("indexed", [])


@pytest.mark.parametrize("lure", ["link", "redirect", "meta-refresh", "robots"])
@pytest.mark.parametrize("scheme", ["file", "dict"])
def test_other_protocols_are_not_followed(scheme, lure, serve, inner, tmp_path, crawl, found, fate):
    (tmp_path / "private.html").write_text(page("intranet"))
    target = {
        "file": (tmp_path / "private.html").as_uri(),
        "dict": f"dict://127.0.0.2:{inner.port}/admin",
    }[scheme]
    site = serve({"/": page("home", "/lure")} | LURES[lure](target))
    crawl(site.url, scope="any", allow_network="127.0.0.0/8")
    assert fate(target) in ("skipped protocol", "unknown")
    assert (found("intranet"), inner.requests) == ([], [])


@pytest.mark.parametrize("given_by", ["option", "environment"])
def test_a_crawl_goes_through_a_proxy_and_its_targets_are_still_vetted(
    given_by, serve, inner, proxy, crawl, collection, fate, monkeypatch
):
    site = serve({"/": page("home", "/a", inner / "admin"), "/a": page("a")})
    address = f"http://{proxy.login}@{proxy.address}"
    if given_by == "environment":
        monkeypatch.setenv("http_proxy", address)
    crawl(site.url, scope="any", proxy=address if given_by == "option" else None)

    assert fate(site / "a") == "indexed"
    assert sorted(head.split()[1] for head in proxy.heads) == sorted(site / p for p in site.paths)
    assert (fate(inner / "admin"), inner.requests) == ("skipped private-address", [])
    files = (path for path in collection.path.rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in files)


CODES = "\x1b[2J\x1b]0;title\x07\x9b31m\x08\x7f"
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@pytest.mark.slow
def test_no_command_passes_on_escape_codes(serve, cli):
    anchors = "".join(f'<a href="/{n}">go{CODES}&#27;[1m</a>' for n in ("hidden", "shut", "away"))
    headers = {"Server": CODES, "ETag": CODES}
    description = f'<meta name=description content="silk{CODES}">'
    home = page(f"silk{CODES} <h1>{CODES}</h1>{anchors}", "/type", title=CODES, head=description)
    site = serve(
        {
            "/": Reply(200, headers, home),
            "/robots.txt": f"User-agent: *\nDisallow: /shut # {CODES}\nSitemap: /map{CODES}",
            "/hidden": Reply(200, {"X-Robots-Tag": f"noindex, {CODES}"}, page("hidden")),
            "/away": redirect(f"other:{CODES}"),
            "/type": Reply(200, {"Content-Type": f"image/{CODES}"}, b"\0\1"),
        }
    )
    for command in [
        ("crawl", site.url, "--delay", 0),
        ("search", "silk"),
        ("search", "silk", "--json"),
        ("status",),
        ("export", "--all"),
        *(("why", site / path) for path in ("hidden", "shut", "away", "type")),
    ]:
        result = cli(*command)
        assert result.returncode == 0, result.stderr
        assert not CONTROL.findall(result.stdout + result.stderr), command
        if "--json" in command:  # `jq -r` would print what JSON only escapes
            [hit] = json.loads(result.stdout)["hits"]
            assert not CONTROL.findall(hit["title"] + hit["snippet"])
    refused = cli("crawl", site / "shut", "-C", "other")
    assert (refused.returncode, "Disallow" in refused.stderr) == (1, True)
    assert not CONTROL.findall(refused.stderr)
