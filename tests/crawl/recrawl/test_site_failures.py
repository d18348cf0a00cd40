"""A recrawl is judged as a whole, so that a site failure takes nothing out of search."""

import json
import shutil
from itertools import count

import pytest

from tests.support.servers.ftp import write_tree
from tests.support.servers.http import Reply, page, redirect
from tests.support.sites.changing import article, articles, paths, prose, tagged

pytestmark = pytest.mark.slow

PARKING = prose("parking", 400)
_NUMBERS = count()
FAILURES = {
    "404": None,
    "410": Reply(410),
    "403": Reply(403),
    "401": Reply(401),
    "soft-404": page("Sorry", title="Page not found"),
    "blank": Reply(200),
    "parking": page(PARKING, "/buy", "/privacy", title="Te koop"),
    "parking-with-echo": lambda r: page(
        f"{r.path} ist geparkt, Anfrage {next(_NUMBERS)}<p>{PARKING}<p>{prose(next(_NUMBERS), 6)}"
    ),
    "to-the-front-page": lambda r: page("準備中", "/x") if r.path == "/" else redirect("/", 301),
    "to-a-notice": lambda r: (
        page(PARKING) if r.path.startswith("/avis") else redirect(f"/avis?de={r.path}")
    ),
    "denied": page("Access denied", head="<meta name=robots content=noindex>"),
    "json": Reply(200, {"Content-Type": "application/json"}, '{"error": "no tenant"}'),
    "letters": lambda r: page(f"Zugriff verweigert. Ihre Referenz: {prose(next(_NUMBERS), 1)}"),
    "figures": lambda r: page(f"Fehler {next(_NUMBERS)}"),
    "template": lambda r: f"<title>On {r.path}</title><h1>{r.path}</h1><p>Erreur de chargement",
    "refresh": lambda r: (
        page(PARKING)
        if r.path == "/avis"
        else page("Un instant", head="<meta http-equiv=refresh content='0;url=/avis'>")
    ),
    "refusé": lambda r: page(
        f"Accès refusé par le pare-feu, code {next(_NUMBERS)}",
        head="<meta name=robots content=noindex>",
    ),
}


@pytest.fixture
def site(serve, crawl):
    site = serve({path: tagged(text) for path, text in articles(12).items()})
    crawl(site.url)
    return site


def break_site(site, response):
    """Returns the function that ends it."""
    routes = site.routes
    site.routes, site.fallback = {}, response

    def recover():
        site.routes, site.fallback = routes, None

    return recover


@pytest.mark.parametrize("response", FAILURES.values(), ids=FAILURES)
def test_a_site_failure_takes_nothing_out_and_is_fetched_again(response, site, collection, texts):
    before, cursor = texts(), next(collection.export()).cursor
    recover = break_site(site, response)
    for everything in (True, True, False):
        result = collection.recrawl(all=everything)
        assert (result.changed, result.gone, result.held) == (0, 0, len(before))
        assert result.notes[0].startswith("Held back:")
        assert before.items() <= texts().items()
    assert [held.origin for held in collection.status().held_sites] == [site.origin]
    assert not {record.url for record in collection.export(since=cursor)} & before.keys()

    recover()
    site.routes["/p3"] = article("/p3", "thread")
    result = collection.recrawl()
    assert (result.changed, result.held, result.held_sites) == (1, 0, ())
    assert [hit.url for hit in collection.search("thread").hits] == [site / "p3"]
    assert collection.search("silk").total == len(before)


@pytest.mark.parametrize("failure", ["parking", "to-a-notice", "refresh"])
def test_the_pages_that_a_site_failure_links_to_are_not_indexed(failure, site, recrawl, texts):
    before = texts()
    break_site(site, FAILURES[failure])
    assert (recrawl(), texts()) == ({}, before)


def test_a_redirect_to_a_parking_host_widens_no_scope(site, serve, recrawl, texts):
    before, parking = texts(), serve(fallback=page(PARKING), address="127.0.0.2")
    break_site(site, lambda r: redirect(f"{parking.url}?domain={r.path}", 301))
    assert (recrawl(), texts()) == ({}, before)
    assert parking.pages == []


@pytest.mark.parametrize("failure", ["404", "parking"])
def test_a_site_failure_is_seen_when_only_one_page_is_due(failure, serve, crawl, recrawl, texts):
    def sitemap(day):
        return f"<urlset><url><loc>{site / 'p1'}</loc><lastmod>{day}</lastmod></url></urlset>"

    site = serve(articles(100))
    site.routes["/sitemap.xml"] = sitemap("2020-01-01")
    crawl(site.url)
    before = texts()
    break_site(site, FAILURES[failure])
    site.routes["/sitemap.xml"] = sitemap("2020-01-02")
    site.requests.clear()
    assert (recrawl(all=False), recrawl(all=False), texts()) == ({}, {}, before)
    assert len(site.pages) < 30


def test_a_run_that_is_stopped_early_takes_nothing_out(site, collection, texts):
    before = texts()
    break_site(site, None)
    for _ in range(3):
        assert collection.recrawl(all=True, max_pages=2, per_host=1).ending == "max-pages"
        assert texts() == before


@pytest.mark.parametrize("pages", [2, 6])
def test_a_run_that_goes_on_after_the_site_failure_takes_nothing_out(
    pages, site, collection, texts
):
    before, recover = texts(), break_site(site, None)
    collection.recrawl(all=True, max_pages=pages)
    recover()
    assert (collection.recrawl(all=True).gone, texts()) == (0, before)


@pytest.mark.parametrize("is_over", [True, False])
def test_a_site_failure_in_half_of_a_run_takes_nothing_out(is_over, site, recrawl, texts):
    def half(request):
        is_early = len(site.pages) < (6 if is_over else 9)
        return (
            routes[request.path](request)
            if request.path in routes and is_early != is_over
            else None
        )

    before, routes = texts(), site.routes
    site.requests.clear()
    break_site(site, half)
    assert (recrawl(per_host=1), texts()) == ({}, before)


@pytest.mark.parametrize(
    "text",
    [
        lambda path, run: " ".join(["Readings", *(str(hash((path, run, n))) for n in range(24))]),
        lambda path, run: f"{prose((path, run), 60)}<p>{prose((run, 'disclaimer'), 80)}",
        lambda path, run: f"This is version {run} of the page with the number {path[2:]} in it",
    ],
    ids=["figures", "rewrite", "terse"],
)
def test_pages_that_all_change_in_their_own_way_are_no_site_failure(text, serve, crawl, collection):
    def build(run):
        return {path: page(text(path, run)) for path in paths(8)}

    site = serve(build("one") | {"/": page("home", *paths(8))})
    crawl(site.url)
    site.routes |= build("two")
    result = collection.recrawl(all=True)
    assert (result.changed + result.noise, result.held) == (8, 0)


def test_a_parking_host_that_keeps_the_paths_leaves_nothing_in_search(site, serve, recrawl, texts):
    before, parking = texts(), serve(fallback=page(PARKING), address="127.0.0.2")
    recover = break_site(site, lambda r: redirect(parking / r.path, 301))
    assert (recrawl(), texts()) == ({}, before)
    recover()
    parking.requests.clear()
    assert (recrawl(), texts(), parking.pages) == ({}, before, [])


def test_a_move_to_one_page_of_a_new_host_is_followed_once_accepted(site, serve, recrawl, found):
    new = serve(articles(20), address="127.0.0.2")
    break_site(site, redirect(new.url, 301))
    assert recrawl() == {}
    recrawl(all=False, accept=True)
    assert sorted(found("silk")) == sorted(new / path for path in articles(20))


def test_a_site_failure_to_one_seed_is_seen_beside_a_larger_one(serve, crawl, recrawl, found):
    site = serve(articles(12, folder="/docs/") | articles(40, folder="/blog/"))
    crawl(site / "docs/", site / "blog/")
    site.routes = {path: text for path, text in site.routes.items() if "blog" in path}
    del site.routes["/blog/p1"]
    assert recrawl() == {site / "blog/p1": "gone"}
    assert len(found("silk")) == 53


def test_the_pages_that_are_left_are_kept_current(site, recrawl, found):
    site.routes |= dict.fromkeys(paths(10)) | {"/p11": article("/p11", prose("more", 50), "thread")}
    assert (recrawl(), found("thread")) == ({site / "p11": "changed"}, [site / "p11"])


@pytest.mark.parametrize(
    ("failure", "how"),
    [
        ("404", "lasts"),
        ("404", "accepted"),
        ("403", "accepted"),
        ("parking", "lasts"),
        ("to-the-front-page", "lasts"),
    ],
)
def test_a_site_failure_is_accepted_in_the_end(failure, how, site, collection, found, move_clock):
    recover = break_site(site, FAILURES[failure])
    collection.recrawl(all=True)
    move_clock(6)
    assert collection.recrawl().held_sites
    move_clock(2 if how == "lasts" else 0)
    collection.recrawl(check_only=True)
    result = collection.recrawl(accept=how == "accepted")
    assert (result.gone + result.changed, result.held_sites, found("silk")) == (13, (), [])
    recover()
    collection.recrawl(all=True)
    assert len(found("silk")) == 13


def test_pages_that_the_site_no_longer_links_to_go_by_the_second_run(site, recrawl, found):
    site.routes |= dict.fromkeys(paths(10)) | {"/": article("front /", links=["/p10", "/p11"])}
    assert recrawl() == {}
    assert recrawl(all=False) == {site / path: "gone" for path in paths(10)}
    assert len(found("silk")) == 3


def test_a_few_pages_that_are_missing_leave_at_once(site, recrawl):
    site.routes |= dict.fromkeys(paths(5))
    assert recrawl() == {site / path: "gone" for path in paths(5)}


@pytest.mark.parametrize("status", [301, 302])
@pytest.mark.parametrize("everything", [True, False])
def test_a_move_to_a_new_host_is_followed_at_once(status, everything, site, serve, recrawl, found):
    new = serve(articles(12), address="127.0.0.2")
    break_site(site, lambda r: redirect(new / r.path, status))
    recrawl(all=everything, interval=0.001 if not everything else 86400)
    assert sorted(found("silk")) == sorted(new / path for path in articles(12))


@pytest.mark.parametrize("has_redirects", [True, False])
def test_a_move_to_other_paths_is_followed_at_once(has_redirects, site, recrawl, found):
    moves = {path: f"/index.php?page={path[1:]}" for path in paths(12)}
    site.routes |= {
        old: redirect(new, 301) if has_redirects else None for old, new in moves.items()
    }
    site.routes |= {new: article(old) for old, new in moves.items()}
    site.routes["/"] = article("front /", links=moves.values())
    recrawl()
    assert sorted(found("silk")) == sorted(site / path for path in ("/", *moves.values()))


def test_a_page_that_moves_away_and_back_is_followed(site, recrawl, found):
    for old, new in [("/p0", "/new"), ("/new", "/p0")] * 3:
        site.routes |= {old: redirect(new, 301), new: article("/p0", "thread")}
        recrawl()
        assert found("thread") == [site / new]


def test_a_cookie_gate_before_a_page_is_passed_again(serve, crawl, recrawl, found):
    def gate(request):
        if "seen" not in request.headers.get("cookie", ""):
            return Reply(302, {"Location": "/p0", "Set-Cookie": "seen=1"})
        return article("/p0", *words)

    site, words = serve(articles(4) | {"/p0": gate}), []
    crawl(site.url)
    assert recrawl() == recrawl() == {}
    words.append("thread")
    assert (recrawl(), found("thread")) == ({site / "p0": "changed"}, [site / "p0"])


@pytest.mark.parametrize(
    ("response", "runs", "expected"),
    [
        (Reply(401), 1, "gone login"),
        (Reply(451), 1, "gone http-error"),
        (redirect("/login?next=/p0"), 1, "gone login"),
        (Reply(403), 2, "gone blocked"),
        (Reply(400), 2, "gone http-error"),
        (redirect("/anmelden"), 2, "redirect moved"),
        (page("<form><input type=password>Wer sind Sie?</form>"), 2, "indexed"),
    ],
)
def test_a_page_that_is_locked_leaves_and_returns(
    response, runs, expected, site, recrawl, found, fate
):
    public = site.routes["/p0"]
    site.routes |= {"/p0": response, "/anmelden": page("<input type=password>Anmelden")}
    for run in range(runs):
        assert site / "p0" in found("silk")
        recrawl(all=not run)
    assert (site / "p0" in found("silk"), fate(site / "p0")) == (False, expected)
    assert recrawl() == {}
    site.routes["/p0"] = public
    recrawl()
    assert site / "p0" in found("silk")


def test_a_refusal_that_passes_takes_nothing_out(site, collection, recrawl):
    public = site.routes["/p0"]
    for _ in range(2):
        site.routes["/p0"] = Reply(403)
        assert (recrawl(), collection.changes().held) == ({}, 1)
        site.routes["/p0"] = public
        assert (recrawl(all=False), collection.changes().held) == ({}, 0)


def test_a_page_that_keeps_failing_leaves_after_a_week(site, collection, found, move_clock):
    site.routes["/p0"] = Reply(500)
    for days, pages in ((0, 13), (1, 13), (7, 12)):
        move_clock(days)
        assert collection.recrawl(all=True).unanswered == 1
        assert len(found("silk")) == pages


def test_silence_alone_never_empties_a_collection(site, collection, found, move_clock):
    """It may be our own network that is down."""
    site.close()
    for _ in range(2):
        assert collection.recrawl(all=True).held_sites
        move_clock(30)
    assert len(found("silk")) == 13


def test_a_held_answer_is_in_no_mirror(serve, crawl, recrawl, collection, tmp_path):
    image = Reply(200, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\nweb")
    routes = {path: tagged(text) for path, text in articles(4, "<img src=/a.png>").items()}
    site = serve(routes | {"/a.png": image})
    crawl(site.url, archive=True)
    recover = break_site(site, page("parked"))
    for folder in (tmp_path / "during", tmp_path / "after"):
        assert recrawl() == {}
        collection.mirror(folder)
        files = {file.name: file.read_bytes() for file in folder.rglob("*.*") if file.is_file()}
        assert files["a.png"] == image.body
        assert b"silk" in files["p0.html"]
        assert len(collection.show(site / "p0").versions) == 1
        recover()


def test_a_disk_that_is_not_mounted_takes_no_file_out(pyftpdlib, crawl, recrawl, found):
    tree = {f"pub/{number}.zip": "PK" for number in range(9)} | {"pub/a.txt": "silk", "x.txt": "x"}
    server = pyftpdlib(tree)
    crawl(server.url)
    shutil.rmtree(server.root / "pub")
    assert "gone" not in {*recrawl().values(), *recrawl(all=False).values()}
    assert (len(found("name:*.zip")), len(found("silk"))) == (9, 1)
    write_tree(server.root, tree)
    assert "gone" not in {*recrawl(all=False).values(), *recrawl().values()}
    shutil.rmtree(server.root / "pub")
    recrawl(accept=True)
    assert found("name:*.zip") == found("silk") == []


def test_the_commands_tell_of_a_site_failure(site, cli):
    break_site(site, None)
    result = cli("recrawl", "--all", "--json")
    assert (result.returncode, json.loads(result.stdout)["held"]) == (1, 13)
    for output in (result.stderr, cli("status").stdout, cli("changes").stderr):
        assert f"Held back: 13 of the 13 pages of {site.origin} are missing" in output
    assert cli("recrawl", "--accept", "--watch").returncode == 2
    assert cli("recrawl", "--accept", "--check-only").returncode == 2
    assert "13 gone" in cli("recrawl", "--accept").stderr
    assert "Held back" not in cli("status").stdout
