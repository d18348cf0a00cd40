"""Bare versions of the traps and their look-alikes, which give the rules little to go on."""

import re
from datetime import date, timedelta
from itertools import count
from random import Random

import pytest

from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.urls.destructive_links import is_destructive
from tests.support.servers.http import page

pytestmark = pytest.mark.slow

BOUND = 1500


def number_in(request) -> int:
    return int(re.findall(r"-?\d+", request.path)[-1])


def prose(seed: object) -> str:
    random = Random(str(seed))
    return " ".join("".join(random.choices("abcdefghik", k=6)) for _ in range(30))


def weeks(request):
    try:
        week = date(2026, 1, 1) + timedelta(weeks=(n := number_in(request)))
    except OverflowError:
        return None
    return page(f"No events in the week of {week}", f"?offset={n - 1}", f"?offset={n + 1}")


def filler(request):
    try:
        day = date.fromisoformat(request.path.removeprefix("/cal/"))
    except ValueError:
        return None
    return page(prose(day), *(f"/cal/{day + timedelta(step)}" for step in (-1, 1)))


def numbered_folders(request):
    return page(f"You are at {request.path}", "1/", "2/")


def hashed_folders(request):
    names = [f"{Random(f'{request.path}{n}').getrandbits(32):08x}/" for n in range(3)]
    return page(f"Contents of {request.path}: {' '.join(names)}", *names)


@pytest.mark.parametrize(
    ("entrance", "trap"),
    [
        ("/cal?offset=0", weeks),
        ("/cal/2026-06-01", filler),
        ("/deep/", numbered_folders),
        *((f"/{name}/", hashed_folders) for name in ("deep", "files", "archive/folders")),
    ],
)
def test_a_bare_trap_ends(serve, crawl, entrance, trap):
    site = serve({"/": page("Home", entrance), "/robots.txt": "", "/sitemap.xml": ""}, trap)
    summary = crawl(site.url, max_pages=BOUND)
    assert summary.ending == "finished"
    assert summary.status.traps
    assert summary.pages < 500


def test_a_session_id_that_the_page_shows_makes_no_difference(serve, crawl, found):
    sessions = count(10**9)

    def show(request):
        if not (match := re.match(r"/page/(\d+)", request.path)):
            return None
        n, session = int(match[1]), f"s{next(sessions)}x"
        links = (f"/page/{other % 60}?zq={session}" for other in (n + 1, n * 7, 0))
        return page(f"marker{n} {prose(n)} Your session: {session}", *links)

    site = serve({"/": page("Home", "/page/0?zq=0000000000")}, show)
    assert crawl(site.url, max_pages=BOUND).pages < 300
    assert [n for n in range(60) if not found(f"marker{n}")] == []


def test_terse_entries_before_an_endless_tail_are_all_fetched(serve, crawl, found):
    def show(request):
        if not request.path.startswith("/list"):
            return None
        n = number_in(request)
        return page(f"Item sku{n}" if n <= 400 else f"No results on page {n}", f"?page={n + 1}")

    site = serve({"/": page("Home", "/list?page=1")}, show)
    assert crawl(site.url, max_pages=BOUND).ending == "finished"
    assert len(found("item")) == 400


def test_a_short_page_that_only_sounds_like_an_error_is_indexed(serve, crawl, fate):
    titles = {"/quiz": "Are you a robot?", "/film": "Not Found (2019 film)"}
    routes = {path: f"<title>{title}</title><a href=/>Home</a>" for path, title in titles.items()}
    site = serve({"/": page("Home", *titles), **routes})
    crawl(site.url)
    assert [fate(site.origin + path) for path in titles] == ["indexed", "indexed"]


def test_a_verb_that_is_a_whole_segment_is_harmful_under_any_name():
    harmful = ["/delete/5.html", "/index.php?action=del&id=1", "/logout-all-my-sessions"]
    harmless = ["/sql-delete.html", "/how-to-delete-a-file", "/delivery"]
    assert [path for path in harmful + harmless if is_destructive("http://a" + path)] == harmful


def test_a_manual_about_single_sign_on_is_no_login():
    assert not looks_like_login("http://a/sso/intro?lang=en")
    assert looks_like_login("http://a/sso/start?return_to=/wiki")
