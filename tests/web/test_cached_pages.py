"""Cached copies, over HTTP. What a browser makes of them is in test_browser.py."""

import json
import shutil
from contextlib import closing, contextmanager
from html import unescape
from re import findall

import pytest

from spinrag import Collection
from spinrag.model.url import site_of
from spinrag.web.access import AccessPolicy
from spinrag.web.server import WebServer
from tests.support.servers.ftp import RealFtp
from tests.support.servers.gopher import Hole
from tests.support.servers.http import Reply, page, redirect
from tests.web.archived import BIG
from tests.web.client import NAME, TOKEN, Client


@contextmanager
def serving(collection, **access):
    with WebServer(collection, AccessPolicy(**access), port=0) as server:
        yield Client(server.url)


def addresses(html: str, start: str) -> list[str]:
    return [unescape(found) for found in findall(rf'(?:href|src)="({start}[^"]*)"', html)]


def raw(get, url, **parameters):
    return get(addresses(get("/copy", url=url, **parameters).text, "/raw/")[0].partition("?")[0])


@pytest.mark.slow
def test_a_hit_offers_its_copy_unless_the_page_forbids_that(shelf, archived):
    html = shelf("/", q="silk").text
    assert html.count("<article>") == 3
    [offer] = addresses(html, r"/copy\?")
    assert archived.site.url in shelf(offer).text
    for path in ("shy", "later-shy", "never-seen"):
        answer = shelf("/copy", url=archived.site / path)
        assert (answer.status, "/raw/" in answer.text) == (404, False)


def test_each_version_is_listed_once_and_opens_with_the_images_of_its_time(shelf, archived):
    site = archived.site
    new, old = shelf("/api/show", url=site.url).json["versions"]
    assert len(addresses(shelf("/page", url=site.url).text, r"/copy\?")) == 2
    for version, season, width in [(old, "spring", 11), (new, "autumn", 22)]:
        html = raw(shelf, site.url, at=version["at"]).text
        assert season in html
        assert "Café" in html
        assert f"width='{width}'" in shelf(findall(r'<img src="([^"]+)', html)[0]).text
    assert "spring" in raw(shelf, site.url, at="2001-01-01").text
    for unchanged in ("orb", "style.css", "old"):
        assert len(archived.collection.show(site / unchanged).versions) == 1


@pytest.mark.slow
def test_the_command_lists_versions_too(cli, archived):
    show = ("show", archived.site.url, "-C", archived.collection.path)
    assert "2 versions" in cli(*show).stdout
    assert [v["archived"] for v in json.loads(cli(*show, "--json").stdout)["versions"]] == [1, 1]


@pytest.mark.parametrize(
    ("path", "media_type"),
    [
        ("", "text/html"),
        ("unlabelled", "text/html"),
        ("evil.js", "text/plain"),
        ("evil.xml", "text/plain"),
        ("evil.svg", "image/svg+xml"),
    ],
)
def test_a_copy_comes_sandboxed_and_with_no_header_of_its_own(shelf, archived, path, media_type):
    headers = raw(shelf, archived.site / path).headers
    assert headers.get_content_type() == media_type
    assert headers["content-security-policy"].startswith("sandbox; default-src 'none';")
    assert headers["x-content-type-options"] == "nosniff"
    assert "theirs" not in str(headers)


def test_files_are_downloads_with_the_bytes_that_were_served(shelf, archived):
    for name, body in [("big.bin", BIG), ("packed.bin", b"\0\1" * 9)]:
        answer = raw(shelf, archived.site / name)
        assert answer.body == body
        assert answer.headers["content-type"] == "application/octet-stream"
        assert answer.headers["content-disposition"] == f"attachment; filename*=UTF-8''{name}"


def test_only_those_who_are_let_in_get_the_address_of_a_copy(shelf, archived):
    url, bearer = archived.site.url, {"Authorization": f"Bearer {TOKEN}"}
    elsewhere = addresses(shelf("/copy", url=url).text, "/raw/")[0]
    with serving(archived.collection, token=TOKEN) as get:
        [home, *_], [orb, *_] = (
            addresses(get("/copy", bearer, url=one).text, "/raw/") for one in (url, url + "orb")
        )
        assert get(home).status == 200
        swapped = f"{home.rpartition('/')[0]}/{orb.rpartition('/')[2]}"
        for forged in (elsewhere, swapped, "/raw/%C3%A9/%FF", "/raw/../api/status", "/raw/"):
            assert get(forged).status == 404
    published = (site_of(archived.site.url),)
    with serving(archived.collection, names=(NAME,), public=True, published=published) as get:
        assert "/copy" not in get("/", q="silk").text
        assert get(home).status == 404


@pytest.mark.slow
def test_without_an_archive_the_store_gives_each_version(serve, crawl, collection):
    site = serve({"/": page("First <img src=/i.png>", "/moved"), "/moved": redirect("/")})
    crawl(site.url)
    for words in ("Second", "Second", "Third"):
        site.routes["/"] = page(words)
        collection.recrawl(all=True)
    crawl(archive=True)
    versions = collection.show(site.url).versions
    assert [version.archived for version in versions] == [True, False, False]
    with serving(collection) as get:
        assert "without images" in get("/copy", url=site.url, at=versions[1].at).text
        first = raw(get, site / "moved", at=versions[2].at).text
        assert "First" in first
        assert get(findall(r'<img src="([^"]+)', first)[0]).status == 404
        collection.forget(site.url)
        assert get("/copy", url=site.url, at=versions[2].at).status == 404


def test_redirects_that_come_back_end_at_the_page_or_at_nothing(serve, crawl, collection):
    def door(request):
        has_been = "cookie" in request.headers
        return (
            page("Inside", "/a") if has_been else Reply(302, {"Location": "/", "Set-Cookie": "a=1"})
        )

    site = serve({"/": door, "/a": redirect("/b"), "/b": redirect("/a")})
    crawl(site.url, archive=True)
    with serving(collection) as get:
        assert "Inside" in raw(get, site.url, at="2001-01-01").text
        assert get("/copy", url=site / "a").status == 404


def test_gopher_versions_open_in_the_stored_view(crawl, collection):
    with closing(Hole({"": ["0Poem <b>\t/poem"], "/poem": "Silk\r\n  <b>\r\n"})) as hole:
        crawl(hole.url, archive=True)
        first = collection.show(hole.url).versions[0].at
        hole.routes["/poem"] += "A second verse about moths\r\n"
        collection.recrawl(all=True, delay=0)
    with serving(collection) as get:
        for at, is_new in ((first, False), ("", True)):
            [entry] = addresses(get("/copy", url=hole.url, at=at).text, r"/copy\?[^\"]*poem")
            assert ("moths" in get(entry).text) == is_new
        assert "Poem &lt;b&gt;</a>" in get("/copy", url=hole.url).text
        [poem] = addresses(get("/", q="silk").text, r"/copy\?")
        assert "<pre>Silk\n  &lt;b&gt;" in get(poem).text


def test_an_archived_ftp_image_is_shown_and_a_file_that_only_has_its_name_is_not(crawl, collection):
    image = b"GIF89a" + bytes(100)
    with closing(RealFtp({"web.gif": image, "false.gif": bytes(100)})) as ftp:
        ftp.start_pyftpdlib()
        crawl(ftp.url, archive=True)
    with serving(collection) as get:
        assert '<img src="/raw/' in get("/copy", url=f"{ftp.url}web.gif").text
        shown = raw(get, f"{ftp.url}web.gif")
        assert (shown.headers["content-type"], shown.body) == ("image/gif", image)
        assert "attachment" in raw(get, f"{ftp.url}false.gif").headers["content-disposition"]


@pytest.mark.parametrize(("size", "word"), [(None, "missing"), (100, "damaged")])
@pytest.mark.sqlite
def test_a_lost_warc_file_is_named(archived, tmp_path, size, word):
    shutil.copytree(
        archived.collection.path, tmp_path / "c", ignore=shutil.ignore_patterns("index")
    )
    for warc in (tmp_path / "c" / "archive").glob("*.warc.gz"):
        warc.write_bytes(warc.read_bytes()[:size]) if size else warc.unlink()
    with serving(Collection(tmp_path / "c")) as get:
        answer = get("/copy", url=archived.site.url)
    assert answer.status == 503
    assert f".warc.gz is {word}" in answer.text


@pytest.mark.parametrize("text", ["\0", "%", "http://[", "0001-01-01T00:00+23:00", "9999-12-31"])
def test_no_text_breaks_the_view(shelf, archived, text):
    assert shelf("/copy", url=text).status in (400, 404)
    assert shelf("/copy", url=archived.site.url, at=text).status in (200, 400)
