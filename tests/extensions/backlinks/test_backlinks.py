"""--backlinks queues the pages that are known to link to a seed."""

import gzip
import json
import zipfile
from contextlib import closing
from functools import partial

import apsw
import pytest

import spinrag
from spinrag.extensions.backlinks import collect
from spinrag.extensions.backlinks import summary as backlinks_summary
from spinrag.extensions.backlinks.sources import open_source
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.report.why import explain_briefly
from tests.support.servers.http import Gate, page, redirect, wait_until

LOOPBACK = "127.0.0.0/8"


def combined(referrer: str, target: str = "/docs/", status: int = 200, prefix: str = "") -> str:
    when = "[10/Oct/2024:13:55:36 +0000]"
    return (
        f'{prefix}10.0.0.1 - - {when} "GET {target} HTTP/1.1" {status} 9 "{referrer}" "A \\"b\\""'
    )


def caddy(referrer: str, target: str, host: str = "127.0.0.1:80") -> str:
    request = {"method": "GET", "host": host, "uri": target, "headers": {"Referer": [referrer]}}
    return json.dumps({"level": "info", "request": request, "status": 200})


FORMATS = {
    "combined": combined,
    "virtual host": lambda r, t: combined(r, t, prefix="127.0.0.1:80 "),
    "syslog": lambda r, t: combined(r, t, prefix="Oct 10 13:55:36 web nginx: "),
    "caddy": caddy,
    "nginx json": lambda r, t: json.dumps({"request": f"GET {t} HTTP/2.0", "http_referer": r}),
    "iis": lambda r, t: (
        "#Fields: date cs-method cs-uri-stem cs-uri-query cs(Referer) sc-status\r\n"
        f"2024-10-10 GET {t} - {r} 200\r"
    ),
}


@pytest.fixture
def home(serve):
    routes = {"/docs/": page("home", "a.html"), "/docs/a.html": page("inner")}
    return serve(routes | {"/old": redirect("/docs/", 301)})


@pytest.fixture
def blog(serve, home):
    return serve(
        {
            "/": page("front", "/fan", "/shy", "/roundabout", "/other", home / "elsewhere"),
            "/fan": page("silk fan", home / "docs/", "/onward"),
            "/shy": page(f"silk shy <a rel=nofollow href='{home / 'docs/a.html'}'>it</a>"),
            "/roundabout": page("silk roundabout", home / "old"),
            "/other": page(f"silk other <img src='{home / 'docs/x.png'}'>", "/beyond"),
            "/onward": page("onward"),
        },
        address="127.0.0.2",
    )


@pytest.fixture
def log(tmp_path):
    def write(*lines: str):
        (path := tmp_path / "access.log").write_text("\n".join(lines) + "\n")
        return path

    return write


@pytest.fixture
def follow(crawl, home, collection):
    """Crawls with these sources, and gives the notes."""

    def run(*sources, **options):
        options = {"allow_network": LOOPBACK, **options}
        crawl(home / "docs/", backlinks=list(sources), **options)
        with collection._location.open() as db:
            return backlinks_summary.notes(
                db, Options(backlinks=sources), partial(explain_briefly, db)
            )

    return run


@pytest.mark.parametrize("format", FORMATS)
def test_the_referrers_of_a_log_are_checked(format, blog, log, follow, found, fate):
    line = FORMATS[format]
    lines = [line(blog / "fan", "/docs/"), line(blog / "other", "/docs/a.html")]
    notes = follow(log(*lines, line(blog / "shy", "/elsewhere"), line("-", "/docs/")))
    assert notes == ["Backlinks: 2 pages found, 1 confirmed, 1 gone or without the link"]
    assert (blog.pages, found("silk")) == (["/fan", "/other"], [blog / "fan"])
    assert (fate(blog / "other"), fate(blog / "onward")) == ("fetched no-backlink", "skipped scope")


def test_what_is_no_page_that_links_is_left_out_of_a_log(home, blog, log, follow, records):
    junk = [blog / "logout", "android-app://x/", "${jndi:ldap://x}"]
    junk += [home / "admin", "http://[", blog / "login?next=/", "file:///etc/passwd"]
    lines = [*map(combined, junk), combined(blog / "fan").replace("GET", "POST"), "\0noise"]
    path = log(*lines, combined(blog / "fan", prefix="other.example:80 "))
    none, unread, strangers = follow(path)
    assert ("no page" in none, "first line 9" in unread) == (True, True)
    assert "such as other.example" in strangers
    paths = {url.split("/", 3)[3] for url in records()}
    assert paths == {"docs/", "docs/a.html", "docs/sitemap.xml", "sitemap.xml"}


def test_search_engines_and_mail_are_no_referrers(log):
    engines = ["www.google.co.uk/", "duckduckgo.com/?q=a", "r.search.yahoo.com/x", "mail.aol.com/"]
    path = log(*(combined(f"https://{url}") for url in [*engines, "sites.google.com/view/a"]))
    seed = Seed(1, "http://a.test/docs/", Options(), ("http://a.test/docs/",))
    pages = collect.collect_candidates({str(path): open_source(path)}, [seed], set(), set()).pages
    assert list(pages.values()) == [["https://sites.google.com/view/a"]]


def test_a_gzipped_log_is_used_up_to_its_damage(blog, log, follow, collection):
    path = log(combined(blog / "roundabout", "/old", 301), combined(blog / "roundabout"))
    path.write_bytes(gzip.compress(path.read_bytes()) + gzip.compress(b"more\n" * 9)[:12])
    counts, damage = follow(path)
    assert (counts, "is damaged" in damage) == ("Backlinks: 1 page found, 1 confirmed", True)
    assert collection.why(blog / "roundabout").chain[0].note.startswith("access.log says that")


@pytest.mark.parametrize(
    "kind",
    ["folder", "warc", *(pytest.param(k, marks=pytest.mark.slow) for k in ("store", "wacz"))],
)
def test_another_crawl_tells_who_links_and_is_left_untouched(
    kind, tmp_path, home, blog, follow, found
):
    other = spinrag.Collection(tmp_path / "other")
    other.crawl(blog.url, home / "old", delay=0, archive=True)
    other.export_to(tmp_path / "package", "wacz")
    warc = next(other.path.glob("archive/*.warc.gz"))
    sources = {"folder": other.path, "store": other.path / "store.sqlite", "warc": warc}

    def files():
        return {path: path.read_bytes() for path in other.path.rglob("*") if path.is_file()}

    before = files()
    notes = follow(sources.get(kind, tmp_path / "package"))
    assert notes == ["Backlinks: 3 pages found, 3 confirmed"]
    assert sorted(found("silk")) == [blog / "fan", blog / "roundabout", blog / "shy"]
    assert files() == before


@pytest.mark.sqlite
def test_the_pages_of_this_collection_are_checked_and_stay(blog, crawl, follow, collection, fate):
    crawl(blog.url)
    blog.routes["/fan"] = page("changed")
    assert "2 pages found, 1 confirmed, 1 gone" in follow(collection.path)[0]
    follow(collection.path)
    assert (fate(blog / "fan"), len(blog.requests_for("/shy"))) == ("indexed", 2)


@pytest.mark.slow
@pytest.mark.sqlite
def test_imported_pages_are_a_source_and_lead_on(tmp_path, blog, follow, collection):
    other = spinrag.Collection(tmp_path / "other")
    other.crawl(blog / "fan", delay=0, archive=True, max_depth=0)
    collection.import_warc(*other.path.glob("archive/*.warc.gz"))
    assert "1 confirmed" in follow(collection.path, scope="any")[0]
    assert "/onward" in blog.pages


def test_only_a_confirmed_page_leads_on(blog, log, follow):
    follow(log(combined(blog / "fan"), combined(blog / "other")), scope="any")
    assert blog.pages == ["/fan", "/onward", "/other"]


def test_a_page_without_the_link_is_indexed_if_the_crawl_comes_to_it(blog, log, follow, fate):
    blog.routes["/onward"] = page("onward", "/other")
    follow(log(combined(blog / "fan"), combined(blog / "other")), scope="any", per_host=1)
    assert (fate(blog / "other"), "/beyond" in blog.pages) == ("indexed", True)


def test_the_sitemap_of_a_referrer_is_left_alone(blog, log, follow):
    follow(log(combined(blog / "other")), scope="any")
    assert blog.paths == ["/robots.txt", "/other"]


def test_a_link_to_where_the_seed_has_moved_counts(serve, blog, log, crawl, fate):
    def move(_):
        wait_until(lambda: fate(blog / "fan") == "fetched no-backlink")
        return redirect(new.url, 301)

    new, old = serve({"/": page("moved")}), serve({"/docs/": move})
    blog.routes["/fan"] = page("fan", new.url)
    summary = crawl(old / "docs/", backlinks=log(combined(blog / "fan")), allow_network=LOOPBACK)
    assert fate(blog / "fan") == "indexed"
    assert "Backlinks: 1 page found, 1 confirmed" in summary.notes


def test_robots_txt_and_the_address_guard_hold(blog, log, follow, fate):
    blog.routes["/robots.txt"] = "User-agent: *\nDisallow: /shy"
    path = log(combined(blog / "fan"), combined(blog / "shy"))
    [note] = follow(path, allow_network=None)
    assert ("2 not checked" in note, "--allow-network" in note, blog.paths) == (True, True, [])
    follow(path, ignore_robots=True)
    assert (blog.pages, fate(blog / "shy")) == (["/fan"], "skipped robots")


def test_credentials_go_to_no_referrer(serve, home, log, follow):
    twin = serve({"/fan": page("fan", home / "docs/")})  # the same host, on another port
    path = log(combined((twin / "fan").replace("//", "//bob:word@")))
    follow(path, user="ann:secret", header="X-Key: secret")
    assert twin.pages == ["/fan"]
    assert not [r for r in twin.requests if {"authorization", "x-key"} & r.headers.keys()]


def test_the_number_is_bounded_and_a_rerun_takes_the_next(blog, log, follow, monkeypatch):
    monkeypatch.setattr(collect, "MAX_PAGES_OF_HOST", 1)
    path = log(combined(blog / "fan"), combined(blog / "shy"))
    assert ("of 127.0.0.2 at a time" in follow(path)[1], blog.pages) == (True, ["/fan"])
    assert follow(path) == ["Backlinks: 2 pages found, 2 confirmed"]


@pytest.mark.slow
def test_a_bare_crawl_goes_on_checking_after_a_kill(home, blog, log, cli, crawl, fate):
    gate = blog.routes["/other"] = Gate(page("no link"))
    path = log(combined(blog / "other"))
    process = cli.start("crawl", home / "docs/", "--backlinks", path, "--allow-network", LOOPBACK)
    gate.wait_for_request()
    process.kill()
    process.wait()
    gate.open()
    path.unlink()
    crawl()
    assert fate(blog / "other") == "fetched no-backlink"


def test_a_bad_source_is_named_before_anything_is_made(tmp_path, home, crawl, collection):
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "prose").write_text("Dear reader,\n{}\n")
    (tmp_path / "common").write_text(combined("").partition(' ""')[0])
    with zipfile.ZipFile(tmp_path / "zip", "w") as package:
        package.writestr("a.txt", "a")
    with closing(apsw.Connection(str(tmp_path / "foreign"))) as db:
        db.execute("CREATE TABLE a (b)")
    causes = {"absent": "No such file", "folder": "holds no collection", "empty": "is empty"}
    causes |= {"prose": "is not a collection", "common": "without referrers"}
    for name, cause in (causes | {"zip": "no WARC", "foreign": "another program"}).items():
        with pytest.raises(spinrag.UsageError, match=f"--backlinks: .*{name}.*{cause}"):
            crawl(home.url, backlinks=tmp_path / name)
    assert (collection.path.exists(), home.paths) == (False, [])


@pytest.mark.slow
@pytest.mark.sqlite
def test_only_crawl_takes_sources(home, crawl, collection, cli):
    crawl(home / "docs/")
    with pytest.raises(spinrag.UsageError, match="with `crawl` alone"):
        collection.recrawl(backlinks=collection.path)
    assert cli("index", "--backlinks", collection.path).returncode == 2
