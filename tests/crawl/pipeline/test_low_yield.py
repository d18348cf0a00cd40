"""A crawl learns which URL patterns give no real page, and skips them without losing one."""

import json
import shlex
from urllib.parse import parse_qsl, urlencode

import pytest

import spinrag
from spinrag.cli.status import status
from tests.support.servers.http import Reply, page, redirect, sitemap
from tests.support.trap_sites import prose

NOINDEX = '<meta name="robots" content="noindex">'
JSON = Reply(headers={"Content-Type": "application/json"}, body="{}")
PAGES = 30


def article(name: object, links: dict[str, str] | None = None, head: str = "") -> str:
    """`links` maps hrefs to their anchor texts."""
    anchors = "".join(f'<a href="{href}">{text}</a> ' for href, text in (links or {}).items())
    main = f"<main>{prose.paragraphs(str(name), 3)}</main>"
    return f"<title>{prose.title(str(name))}</title>{head}{main}<nav>{anchors}</nav>"


def by_title(paths) -> dict[str, str]:
    return {path: prose.title(path) for path in paths}


def canonical(href: str) -> str:
    return f'<link rel="canonical" href="{href}">'


def wiki(view=lambda number: page("A form", head=NOINDEX)):
    """Each page links to a view of itself, which `view` gives."""
    numbers = range(10, 10 + PAGES)
    routes = {"/": article("home", by_title(f"/doc/{n}" for n in numbers))}
    for n in numbers:
        routes[f"/doc/{n}"] = article(n, {f"/view?doc={n}": "Tools"})
        routes[f"/view?doc={n}"] = view(n)
    return routes


def views(site) -> list[str]:
    return [path for path in site.paths if path.startswith("/view")]


def indexed(collection, site) -> set[str]:
    return {record.url.removeprefix(site.origin) for record in collection.export()}


def feed(number: int) -> Reply:
    body = f"<rss><channel><item><link>/doc/{number}</link></item></channel></rss>"
    return Reply(headers={"Content-Type": "application/rss+xml"}, body=body)


@pytest.mark.parametrize(
    ("view", "evidence"),
    [
        (lambda n: page("A form", head=NOINDEX), "noindex pages"),
        (lambda n: redirect(f"/login?next={n}"), "logins"),
        (lambda n: Reply(403), "logins"),
        (lambda n: article(n), "copies"),
        (lambda n: redirect(f"/doc/{n}", 301), "redirects"),
        (lambda n: JSON, "API answers"),
        (feed, "feeds"),
    ],
)
def test_a_pattern_without_real_pages_is_skipped_after_a_few_samples(
    view, evidence, serve, crawl, collection
):
    site = serve(wiki(view))
    status = crawl(site.url).status
    assert len(views(site)) <= 8
    assert status.states["indexed"] >= PAGES + 1
    [low] = status.low_yield
    assert (low.pattern, low.skipped) == ("127.0.0.1/view?doc={n}", PAGES - len(views(site)))
    assert low.evidence.startswith(f"gave only {evidence} in ")
    assert status.traps == ()


@pytest.mark.slow
def test_why_and_status_explain_the_skip_and_their_remedy_reverses_it(serve, cli):
    site = serve(wiki())
    assert "Trap" not in cli("crawl", site.url, "--delay", 0).stderr
    [low] = json.loads(cli("status", "--json").stdout)["low_yield"]
    assert low["pattern"] in cli("status").stdout
    for command in (("urls", "--pattern", low["pattern"]), ("why", low["example"])):
        result = cli(*command)
        told = " ".join((result.stdout + result.stderr).split())
        assert f"{low['pattern']} gave only noindex pages" in told
        assert site / views(site)[0] in told
        assert low["remedy"] in told
    cli("crawl", *shlex.split(low["remedy"])[:2])
    assert len(views(site)) == len(set(views(site))) == PAGES


def test_content_is_fetched_before_tools(serve, crawl):
    """The wiki's pages form a chain, so that each is found after the tools of the one before."""
    routes = {"/": article("home", by_title(["/doc/10"]))}
    for n in range(10, 22):
        tools = {f"/doc/{n}/{tool}": tool for tool in ("edit", "history", "source")}
        routes[f"/doc/{n}"] = article(n, tools | by_title([f"/doc/{min(n + 1, 21)}"]))
    site = serve(routes, fallback=page("A form", head=NOINDEX))
    assert crawl(site.url, max_pages=18, per_host=1).status.states["indexed"] == 13


@pytest.mark.parametrize("real", [range(39, 40), range(16, 28)], ids=["last", "middle"])
def test_a_real_page_among_the_samples_restores_what_was_skipped(real, serve, crawl):
    site = serve(wiki(lambda n: article(-n) if n in real else page("A form", head=NOINDEX)))
    status = crawl(site.url, per_host=1).status
    assert (status.low_yield, status.states["indexed"]) == ((), 1 + PAGES + len(real))


def test_the_samples_of_several_closed_patterns_do_not_pass_for_a_block(serve, crawl):
    routes = wiki()
    for n in range(10, 10 + PAGES):
        tools = "reply quote report watch mail".split()
        routes[f"/doc/{n}"] = article(n, {f"/{tool}.php?doc={n}": tool for tool in tools})
    status = crawl(serve(routes, fallback=Reply(403)).url).status
    assert (status.parked, status.states["queued"]) == ((), 0)
    assert status.low_yield


def test_the_current_version_of_a_manual_is_fetched_before_an_old_one(serve, crawl):
    old, current = ([f"/docs/{folder}{name}" for name in "abcdef"] for folder in ("1.0/", ""))
    site = serve({path: article(path) for path in old + current})
    site.routes["/"] = article("home", by_title(old + current))
    crawl(site.url, max_pages=1 + len(current))
    assert site.pages == ["/", *current]


def test_a_link_with_another_text_than_the_samples_is_fetched(serve, crawl, collection):
    routes = wiki()
    routes["/doc/39"] = article(39, {"/view?doc=39": "The minutes"})
    routes["/view?doc=39"] = article("minutes")
    site = serve(routes)
    crawl(site.url)
    assert "/view?doc=39" in indexed(collection, site)


def test_noindex_lists_that_lead_to_real_pages_are_all_fetched(serve, crawl, collection):
    """Two levels of lists lie before each real page."""
    routes = wiki(lambda n: page("Shelves", f"/shelf/{n}", head=NOINDEX))
    for n in range(10, 10 + PAGES):
        routes[f"/shelf/{n}"] = page("Books", f"/book/{n}", head=NOINDEX)
        routes[f"/book/{n}"] = article(-n)
    site = serve(routes)
    assert crawl(site.url).status.states["indexed"] == 2 * PAGES + 1


def test_a_long_series_of_noindex_pages_is_followed_to_its_end(serve, crawl, fate):
    routes = {f"/all?page={n}": page("List", f"/all?page={n + 1}", head=NOINDEX) for n in range(30)}
    site = serve(routes | {"/": page("Home", "/all?page=0"), "/all?page=30": article("last")})
    crawl(site.url)
    assert fate(site / "all?page=30") == "indexed"


def test_an_alias_with_a_text_of_its_own_may_be_the_only_way_to_a_page(serve, crawl, fate):
    nodes, pages = [f"/node/{n}" for n in range(10, 40)], [f"/p{n}x" for n in range(10, 39)]
    routes = {path: article(path) for path in (*pages, nodes[-1])}
    routes |= {node: redirect(path, 301) for node, path in zip(nodes, pages, strict=False)}
    site = serve(routes | {"/": article("home", by_title(pages + nodes))})
    crawl(site.url)
    assert fate(site / nodes[-1]) == "indexed"


def test_untranslated_copies_do_not_hide_a_translation(serve, crawl, fate):
    routes = {"/": article("home", by_title(f"/en/{n}" for n in range(10, 40)))}
    for n in range(10, 40):
        routes[f"/en/{n}"] = article(n, {f"/de/{n}": "Deutsch"})
        routes[f"/de/{n}"] = article(n if n < 39 else "translated")
    site = serve(routes)
    crawl(site.url)
    assert fate(site / "de/39") == "indexed"


def test_a_seed_and_a_url_in_a_sitemap_are_never_skipped(serve, crawl, fate):
    site = serve(wiki())
    crawl(site.url)
    first, second, *_ = (
        f"/view?doc={n}" for n in range(39, 10, -1) if f"/view?doc={n}" not in site.paths
    )
    site.routes["/map.xml"] = sitemap(site / first)
    crawl(site / "map.xml", site / second)
    assert fate(site / first) == fate(site / second) == "fetched noindex"


def test_a_url_that_is_linked_first_and_then_listed_in_a_sitemap_is_not_skipped(serve, crawl):
    site = serve(wiki())
    site.routes["/doc/39"] = article(39, {"/map.xml": "Map"})
    site.routes["/map.xml"] = sitemap(*(site / f"view?doc={n}" for n in range(10, 39)))
    crawl(site.url)
    assert len(set(views(site))) == PAGES - 1


@pytest.mark.parametrize("view", [lambda n: JSON, lambda n: article(n)], ids=["api", "copy"])
def test_what_was_learnt_holds_in_the_next_run_and_in_a_recrawl(view, serve, crawl, collection):
    site = serve(wiki(view))
    crawl(site.url, max_pages=PAGES + 4)
    crawl(max_pages=1)
    crawl(max_pages=100)
    assert len(views(site)) <= 8

    site.routes["/doc/10"] = article(10, {"/view?doc=10": "Tools", "/doc/50": "News"})
    site.routes["/doc/50"] = article(50, {"/view?doc=50": "Tools"})
    sampled = set(views(site))
    collection.recrawl(all=True)
    assert "/doc/50" in indexed(collection, site)
    assert set(views(site)) == sampled
    assert collection.why(site / "view?doc=50").reason == "low-yield"


def test_status_gives_each_low_yield_pattern_one_line(serve, crawl, collection, capsys):
    crawl(serve(wiki()).url)
    (pattern,) = collection.status().low_yield

    status(collection=collection.path)

    lines = [line.split() for line in capsys.readouterr().out.splitlines() if "view?" in line]
    assert lines == [[str(pattern.skipped), pattern.pattern]]


def test_a_sample_that_a_recrawl_finds_to_be_real_restores_its_pattern(serve, crawl, collection):
    site = serve(wiki())
    crawl(site.url)
    site.routes |= wiki(lambda n: article(-n))
    collection.recrawl(all=True)
    assert len(indexed(collection, site)) == 2 * PAGES + 1


@pytest.mark.parametrize("option", ["archive", "ignore_robots"])
def test_an_option_that_wants_noindex_pages_gets_them_all(option, serve, crawl):
    site = serve(wiki(lambda n: article(-n, head=NOINDEX)))
    assert crawl(site.url).status.low_yield
    assert crawl(**{option: True}).status.low_yield == ()
    assert len(set(views(site))) == PAGES


def test_pages_that_the_user_keeps_out_of_the_index_are_all_fetched(serve, crawl):
    site = serve(wiki(lambda n: article(-n)))
    assert crawl(site.url, no_index="/view").status.states["indexed"] == PAGES + 1
    assert len(set(views(site))) == PAGES


@pytest.mark.slow
def test_each_of_several_workers_learns_its_own_hosts(serve, crawl):
    wasteful = [serve(wiki(), address=f"127.0.0.{n}") for n in (1, 2)]
    real = serve(wiki(lambda n: article(-n)), address="127.0.0.3")
    crawl(*(site.url for site in (*wasteful, real)), workers=2)
    assert max(len(views(site)) for site in wasteful) <= 8
    assert len(views(real)) == PAGES


def test_the_audit_checks_every_link(serve):
    site = serve(wiki(lambda n: None if n == 38 else page("A form", head=NOINDEX)))
    report = spinrag.audit(site.url, delay=0)
    assert [f.url for f in report.findings if f.kind == "broken-link"] == [site / "view?doc=38"]


def forum() -> tuple[dict[str, object], set[str]]:
    """This is shaped like phpBB: one script shows topics, their single posts and print views."""
    topics = {f"/viewtopic.php?f=2&t={t}": t for t in range(10, 50)}
    routes = {"/": article("home", by_title(topics))}
    for path, t in topics.items():
        login = redirect(f"/ucp.php?mode=login&redirect={t}")
        tools = {
            f"{path}&view=print": ("Print view", article(t, head=NOINDEX)),
            f"{path}&start=0": ("1", article(t, head=canonical(path))),
            f"/viewtopic.php?p={t}": ("Post", article(t, head=canonical(path))),
            f"/posting.php?mode=reply&f=2&t={t}": ("Post reply", login),
            f"/posting.php?mode=quote&f=2&p={t}": ("Quote", login),
        }
        if t > 45:
            tools[f"{path}&start=15"] = ("2", article(-t))
        routes[path] = article(
            t, {href: text for href, (text, _) in tools.items()}, canonical(path)
        )
        routes |= {href: answer for href, (_, answer) in tools.items()}
    return routes, {*topics, *(path for path in routes if path.endswith("start=15"))}


def confluence() -> tuple[dict[str, object], set[str]]:
    pages = {f"/display/DOC/{prose.slug(str(n))}": n for n in range(100, 140)}
    routes = {"/": article("home", by_title(pages))}
    for path, n in pages.items():
        form = page("Tools", head=NOINDEX)
        tools = {
            f"/pages/viewpreviousversions.action?pageId={n}": ("Page History", form),
            f"/pages/viewinfo.action?pageId={n}": ("Page Information", form),
            f"/x/{prose.slug(path)}": ("Link to this Page", redirect(path)),
            f"/rest/api/content/{n}": ("View Source", JSON),
            f"/display/~{prose.slug(f'user {n}')}": (prose.title(f"user {n}"), Reply(403)),
        }
        links = {href: text for href, (text, _) in tools.items()}
        if n > 135:  # a title with punctuation cannot stand in a path
            links |= by_title([f"/pages/viewpage.action?pageId={n}0"])
            routes[f"/pages/viewpage.action?pageId={n}0"] = article(-n)
        routes[path] = article(n, links)
        routes |= {href: answer for href, (_, answer) in tools.items()}
    return routes, {*pages, *(path for path in routes if "viewpage" in path)}


def shop() -> tuple[dict[str, object], set[str]]:
    """Each of 500 filtered lists shows some of the products, and links to further filters."""
    products = [f"/product/{prose.slug(str(n))}" for n in range(40)]
    facets = {
        "colour": ("red", "green", "blue", "black"),
        "fabric": ("wool", "silk", "linen", "felt"),
        "size": ("small", "medium", "large"),
        "sort": ("price", "name", "age", "stars"),
    }
    routes = {"/": article("home", {"/range": "Range"})}
    for n, path in enumerate(products):
        routes[path] = article(path, {f"/cart/add/{n}": "Add to cart"})
        routes[f"/cart/add/{n}"] = redirect("/cart")
    routes["/cart"] = page("Your cart", head=NOINDEX)
    waiting = ["/range"]
    while waiting:
        if (path := waiting.pop()) not in routes:
            chosen = dict(parse_qsl(path.partition("?")[2]))
            filters = {
                "/range?" + urlencode(sorted((chosen | {key: value}).items())): value
                for key, values in facets.items()
                for value in values
            }
            shown = by_title(products[len(path) % 4 :: 4] if chosen else products)
            routes[path] = article("range", filters | shown, canonical("/range"))
            waiting += filters
    return routes, set(products)


@pytest.mark.parametrize("application", [forum, confluence, shop])
@pytest.mark.slow
def test_an_application_costs_few_requests_for_each_real_page(
    application, serve, crawl, collection
):
    routes, real = application()
    site = serve(routes)
    summary = crawl(site.url)
    assert real <= indexed(collection, site)
    assert len(site.requests) <= 3.5 * len(real) < len(routes)
    assert summary.status.traps == ()
