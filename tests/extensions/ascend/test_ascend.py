"""--ascend tries the folders above each URL."""

import re

import pytest

from tests.support.corpus import prose
from tests.support.servers.gopher import Hole
from tests.support.servers.http import Gate, Reply, page, redirect, sitemap, wait_until
from tests.support.trap_sites import serving, traps

PROBE = "/spinrag-probe/"


def apache(folder: str, *names: str, title: str = "") -> str:
    columns = "".join(f'<th><a href="?C={c};O=A">{c}</a></th>' for c in "NMSD")
    parent = folder[:-1].rpartition("/")[0] + "/"
    rows = "".join(
        f'<tr><td><img src="/icons/text.gif" alt="[TXT]"></td><td><a href="{href}">{name}</a></td>'
        for href, name in [(parent, "Parent Directory"), *zip(names, names, strict=True)]
    )
    return f"<title>{title or f'Index of {folder[:-1]}'}</title><table><tr>{columns}{rows}</table>"


def indexed(collection) -> list[str]:
    return sorted("/" + record.url.split("/", 3)[3] for record in collection.export())


def test_the_folders_above_pages_files_and_images_are_tried_once(serve, crawl, collection, found):
    other = serve({}, address="127.0.0.2")
    seed = page(
        "start <img src=/i/j/web.png>", "/f/g/data.zip", "/p/q.html?x=/y/", other / "o/a.zip"
    )
    site = serve(
        {
            "/a/b/seed.html": seed,
            "/p/q.html?x=/y/": page("query"),
            "/i/": apache("/i/", "orphan.txt"),
            "/i/orphan.txt": "silk",
        }
    )
    crawl(site / "a/b/seed.html", ascend=True, allow_network="127.0.0.0/8")
    folders = [path for path in site.pages if path.endswith("/") and "?" not in path]
    assert folders == ["/", "/a/", "/a/b/", "/f/", "/f/g/", "/i/", "/i/j/", "/p/", PROBE]
    assert (found("silk"), other.paths) == ([site / "i/orphan.txt"], [])
    notes = [step.note for step in collection.why(site / "i/orphan.txt").chain]
    assert notes == ["", f"ascended from {site / 'i/j/web.png'}", ""]


@pytest.mark.parametrize("title", ["", "Our downloads"])
def test_a_listing_is_read_without_its_sort_links_or_its_icons(serve, crawl, fate, title):
    site = serve(
        {"/a/b/x.txt": "start", "/a/b/": apache("/a/b/", "x.txt", title=title)}, Reply(403)
    )
    summary = crawl(site / "a/b/x.txt", ascend=True)
    crawl()
    assert site.pages == ["/", "/a/", "/a/b/", "/a/b/x.txt", PROBE]
    assert fate(site / "a/b/?C=N;O=A") == "skipped sort-link"
    assert (fate(site / "a/"), summary.status.states["failed"]) == ("skipped no-listing", 0)


@pytest.mark.parametrize("status", [403, pytest.param(404, marks=pytest.mark.slow)])
def test_closed_folders_are_no_failures_and_park_no_host(serve, crawl, collection, status):
    files = [f"/{name}/x/y/file.zip" for name in "abcdefghijklmnop"]
    site = serve({"/": page("start", *files)}, Reply(status))
    site.routes["/robots.txt"] = None
    summary = crawl(site.url, ascend=True)
    assert len(site.pages) == 2 + 3 * len(files)
    assert (summary.status.states["failed"], summary.status.parked) == (0, ())
    assert collection.recrawl(all=True).gone == collection.status().states["failed"] == 0


def test_a_guess_becomes_a_broken_link_when_a_page_links_to_it(serve, crawl, collection, fate):
    def late(_):
        wait_until(lambda: fate(site / "a/") == "skipped no-listing")
        return page("late", "/a/")

    site = serve({"/": page("start", "/a/x.zip", "/late"), "/late": late})
    crawl(site.url, ascend=True)
    assert fate(site / "a/") == "failed not-found"
    assert [step.via for step in collection.why(site / "a/").chain] == ["seed", "link", "link"]


def test_a_link_that_comes_while_the_guess_is_under_way_counts_too(serve, crawl, fate):
    def slow(_):
        wait_until(lambda: fate(site / "late") == "indexed")

    site = serve(
        {"/": page("start", "/a/x.zip", "/late"), "/late": page("late", "/a/"), "/a/": slow}
    )
    crawl(site.url, ascend=True)
    assert fate(site / "a/") == "failed not-found"


STAND_INS = {
    "one page": lambda r: page("Welcome to our shop", "more.html", title="Shop"),
    "an echo": lambda r: page(f"You came for {r.path}, dear visitor", "more.html"),
    "made-up text": lambda r: page(prose(r.path), "more.html", title="Oracle"),
    "a notice": lambda r: redirect(f"/sorry?from={r.path}") if "?" not in r.path else page(r.path),
    "ever deeper": lambda r: redirect(r.path + "x/", 301),
}


@pytest.mark.parametrize("kind", STAND_INS)
def test_a_server_that_answers_any_guess_adds_no_junk(serve, crawl, collection, kind):
    real = {
        "/": page("start", "/a/b/one.zip", "/c/d/two.zip", "/e/f/three.zip"),
        "/c/": apache("/c/", "orphan.txt"),
        "/c/orphan.txt": "silk",
        "/e/": page("All about eggs and how they hatch", title="Eggs"),
    }
    site = serve(real | {"/robots.txt": None, "/sitemap.xml": None}, STAND_INS[kind])
    summary = crawl(site.url, ascend=True, per_host=1)
    assert (indexed(collection), summary.status.states["failed"]) == (sorted(real), 0)
    assert not [path for path in site.paths if "more" in path or "sorry" in path]


def test_a_guess_is_followed_to_its_index_and_to_where_it_has_moved(serve, crawl, collection):
    routes = {"/": page("start", "/a/x.zip", "/b/x.zip"), "/a/": redirect("/a/start.html")}
    routes |= {"/a/start.html": page("first"), "/b/": redirect("/c/", 301), "/c/": page("second")}
    crawl(serve(routes).url, ascend=True)
    assert indexed(collection) == ["/", "/a/start.html", "/c/"]


def test_robots_txt_and_exclusions_hold_for_guesses(serve, crawl):
    robots = "User-agent: *\nDisallow: /a/$"
    site = serve({"/robots.txt": robots, "/": page("start", "/a/b/x.zip", "/c/x.zip")})
    crawl(site.url, ascend=True, exclude="/c/$")
    assert site.pages == ["/", "/a/b/", PROBE]


def test_a_finished_collection_ascends_from_what_it_knows(serve, crawl, collection, found):
    site = serve({"/d/e/x.html": page("start <img src=/i/web.png>")})
    site.routes["/sitemap.xml"] = sitemap(site / "m/data.zip")
    for folder in ("/d/", "/i/", "/m/"):
        site.routes |= {folder: apache(folder, "o.txt"), folder + "o.txt": f"silk {folder}"}
    crawl(site / "d/e/x.html")
    assert found("silk") == []
    crawl(ascend=True)
    assert len(found("silk")) == 3
    assert collection.why(site / "d/").chain[-1].note == f"ascended from {site / 'd/e/x.html'}"
    assert (crawl().pages, len(site.requests_for("/d/e/x.html"))) == (0, 1)


def test_a_file_that_only_a_sitemap_names_is_ascended_from(serve, crawl, found):
    site = serve({"/": page("start"), "/m/": apache("/m/", "o.txt"), "/m/o.txt": "silk"})
    site.routes["/sitemap.xml"] = sitemap(site / "m/data.zip")
    crawl(site.url, ascend=True)
    assert found("silk") == [site / "m/o.txt"]


@pytest.mark.slow
def test_the_like_branches_of_a_tree_are_all_walked_and_a_loop_is_not(serve, crawl, records):
    twigs = [f"{number}/" for number in range(15)]
    levels = [[*twigs, "loop/"], ["src/"], ["main/"], ["src/"], twigs, ["main/"], ["f.zip"]]

    def listing(request):
        if request.path.startswith("/src/loop/"):
            return apache(request.path, "a/", "b/")
        is_there = re.fullmatch(r"/src/(?:(?:\d\d?|src|main)/){0,6}", request.path)
        return is_there and apache(request.path, *levels[request.path.count("/") - 2])

    site = serve({}, listing)
    assert crawl(site / "src/", ascend=True, max_pages=3_000).ending == "finished"
    assert len([url for url in records() if url.endswith(".zip")]) == len(twigs) ** 2
    assert len([path for path in site.paths if "loop" in path]) < 500


def test_a_listing_that_goes_is_reported_as_gone(serve, crawl, collection, fate):
    site = serve({"/": page("start", "/a/x.zip"), "/a/": apache("/a/", "x.zip")})
    crawl(site.url, ascend=True)
    del site.routes["/a/"]
    assert (collection.recrawl(all=True).gone, fate(site / "a/")) == (1, "gone not-found")


@pytest.mark.slow
def test_guesses_outlast_a_kill(serve, cli, crawl, found):
    gate = Gate(apache("/a/", "orphan.txt"))
    site = serve({"/a/b/x.html": page("start"), "/a/": gate, "/a/orphan.txt": "silk"})
    process = cli.start("crawl", site / "a/b/x.html", "--ascend", "--delay", 0)
    gate.wait_for_request()
    process.kill()
    process.wait()
    gate.open()
    assert crawl().status.states["failed"] == 0
    assert found("silk") == [site / "a/orphan.txt"]


@pytest.mark.parametrize("seed", ["pub/a/b/", "pub/a/b/x.txt"])
def test_an_ftp_server_is_walked_from_its_root(pyftpdlib, crawl, collection, found, seed):
    server = pyftpdlib({"pub/a/b/x.txt": "start", "pub/y.txt": "silk y", "other/z.txt": "silk z"})
    crawl(server / seed, ascend=True)
    assert sorted(found("silk")) == [server / "other/z.txt", server / "pub/y.txt"]
    assert collection.why(server / "pub/").chain[-1].note == f"ascended from {server / seed}"


@pytest.mark.parametrize(("text", "menu"), [("/", "/"), ("", ""), ("0/", "1/")])
def test_gopher_selectors_are_climbed_as_they_are_written(crawl, found, text, menu):
    hole = Hole({f"{text}a/b/x": "start", f"{menu}a": ["0Orphan\t/o"], "/o": "silk"})
    try:
        summary = crawl(hole / f"0{text}a/b/x", ascend=True)
    finally:
        hole.close()
    assert sorted(hole.items) == sorted(["", f"{menu}a", f"{menu}a/b", f"{text}a/b/x", "/o"])
    assert (found("silk"), summary.status.states["failed"]) == ([hole / "0/o"], 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maze-words", "deepening", "branching"])
def test_a_trap_still_ends_within_its_allowance(crawl, name):
    with serving(traps.SITES[name]()) as server:
        summary = crawl(server.seed, ascend=True, max_pages=8_000)
    assert (summary.ending, server.log.wasted <= 500) == ("finished", True)
