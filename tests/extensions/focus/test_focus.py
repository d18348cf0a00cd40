"""Focused crawling: what goes first, what is learnt, and what is given up."""

import random
import re

import pytest

from spinrag.extensions.focus.tokenizer import TermExtractor
from spinrag.model.errors import UsageError
from tests.support.servers.http import Gate, page, redirect, sitemap

TOPIC = "relational database"
DATA = "sql jdbc cursor schema commit rollback column join"
GARDEN = "rose tulip compost spade hedge lawn seedling trellis mulch greenhouse orchard pruning"


def prose(words: str, name: object) -> str:
    """Text that is new on each page, so that no trap rule objects to it."""
    chance = random.Random(str(name))
    own = ["".join(chance.choices("bcdfghklmnprstvz", k=6)) for _ in range(12)]
    return " ".join(chance.sample([*words.split() * 2, *own], 2 * len(words.split()) + 12))


def link(href: str, text: str = "go", near: str = "") -> str:
    return f'<li>{near} <a href="{href}">{text}</a></li>'


def on(name: object, *links: str) -> str:
    return page(f"A relational database. {prose(DATA, name)}", *links)


def off(name: object, *links: str) -> str:
    return page(prose(GARDEN, name), *links)


def hub(*items: str) -> str:
    return page(f"Welcome.<ul>{''.join(items)}</ul>")


def chain(prefix: str, length: int, *last: str) -> dict[str, str]:
    nexts = [[f"{prefix}{n + 1}"] for n in range(1, length)] + [last]
    return {f"{prefix}{n}": off((prefix, n), *links) for n, links in enumerate(nexts, start=1)}


def order(site) -> list[str]:
    return [path for path in site.paths if path not in ("/robots.txt", "/sitemap.xml")]


@pytest.mark.parametrize(
    ("good", "because"),
    [
        (link("/x", "Relational databases"), 'its link says "Relational databases"'),
        (link("/x", "go", "All about the relational database:"), "the text around its link says"),
        (link("/x/RelationalDatabase"), 'its URL says "RelationalDatabase"'),
    ],
    ids=["anchor", "near", "url"],
)
def test_the_link_that_speaks_of_the_topic_goes_first_and_why_says_so(
    serve, crawl, collection, good, because
):
    others = [link(f"/{n}", "go", "Something for the garden:") for n in range(300)]
    site = serve({"/": hub(*others[:290], good, *others[290:])}, lambda r: on(r.path))
    crawl(site.url, topic=TOPIC, max_pages=2, per_host=8)
    assert order(site)[1].startswith("/x")
    answer = collection.why(site / order(site)[1])
    assert re.match(rf"priority 0\.\d+ because .*{because}", answer.chain[-1].note)
    assert answer.relevance > 0.6


def test_a_better_link_moves_up_a_url_that_is_queued(serve, crawl):
    site = serve(
        {
            "/": hub(link("/a", "database"), *(link(f"/{n}") for n in range(200))),
            "/a": hub(link("/190", "relational database")),
        },
        lambda r: off(r.path),
    )
    crawl(site.url, topic=TOPIC, max_pages=8)
    assert "/190" in order(site)


def test_a_folder_that_yields_is_preferred_also_after_a_stop(serve, crawl):
    folders = [f"/{name}/{n}" for n in range(40) for name in "abcd"]
    site = serve(
        {"/": page("Welcome.", *folders)},
        lambda r: on(r.path) if r.path.startswith("/c/") else off(r.path),
    )
    crawl(site.url, topic=TOPIC, max_pages=10)
    summary = crawl(max_pages=20)
    assert sum(path.startswith("/c/") for path in order(site)[10:]) >= 19
    assert summary.harvest.pages == 30
    assert summary.harvest.relevant == sum(path.startswith("/c/") for path in order(site))


def test_words_are_learnt_from_relevant_pages_but_not_from_those_that_they_find(
    serve, crawl, collection
):
    coffee = "espresso arabica roast grinder barista latte"
    site = serve({"/": page("Welcome.", "/a0", "/g1")} | chain("/g", 3))
    site.routes |= {f"/a{n}": on(n, f"/a{n + 1}" if n < 3 else "/b0") for n in range(4)}
    site.routes |= {f"/b{n}": page(prose(f"{DATA} {coffee}", n), f"/b{n + 1}") for n in range(9)}
    site.routes |= {"/b9": page(prose(coffee, 9))}
    crawl(site.url, topic=TOPIC)
    assert collection.why(site / "b8").relevance >= 0.4
    assert collection.why(site / "b9").relevance < 0.1


def test_a_short_tunnel_is_passed_and_a_long_one_given_up_until_the_topic_is_reset(
    serve, crawl, fate, collection
):
    site = serve({"/": on(0, "/s1", "/l1"), "/near": on(1), "/far": on(2)})
    site.routes |= chain("/s", 3, "/near") | chain("/l", 6, "/far")
    summary = crawl(site.url, topic=TOPIC)
    assert (summary.ending, fate(site / "near")) == ("finished", "indexed")
    assert (fate(site / "l5"), fate(site / "far")) == ("skipped off-topic", "unknown")
    assert "1 URL left out as off-topic; --reset topic crawls them anyway" in summary.notes
    assert crawl(scope="host").pages == 0

    assert crawl(topic=None).harvest is None
    assert fate(site / "far") == "indexed"
    assert collection.why(site / "near").relevance is None


def test_a_better_link_revives_what_was_given_up(serve, crawl, fate):
    site = serve({"/": on(0, "/l1"), "/later": on(1, "/l5")} | chain("/l", 5))
    crawl(site.url, topic=TOPIC)
    assert fate(site / "l5") == "skipped off-topic"
    crawl(site / "later")
    assert fate(site / "l5") == "indexed"


def test_a_new_topic_scores_the_stored_pages_again_without_fetching_them(serve, crawl, collection):
    site = serve({"/": on(0, "/l1")} | chain("/l", 9))
    crawl(site.url, topic=TOPIC)
    crawl(topic="roses and tulips")
    assert order(site) == ["/", *(f"/l{n}" for n in range(1, 10))]
    assert collection.why(site.url).relevance < 0.4 < collection.why(site / "l1").relevance


def test_a_seed_far_from_the_topic_finds_its_way(serve, crawl, fate):
    site = serve({"/": off(0, "/l1"), "/far": on(1)} | chain("/l", 8, "/far"))
    crawl(site.url, topic=TOPIC)
    assert fate(site / "far") == "indexed"


@pytest.mark.slow
def test_an_endless_web_off_the_topic_is_left_after_a_while(serve, crawl):
    def endless(request):
        return off(request.path, *(f"{request.path}{letter}" for letter in "abcdefgh"))

    other = serve({"/robots.txt": None, "/sitemap.xml": None}, endless, address="127.0.0.2")
    site = serve({"/": on(0, other.url)})
    summary = crawl(site.url, topic=TOPIC, scope="any", allow_network=["127.0.0.0/8"])
    assert summary.ending == "finished"
    assert 20 < len(other.pages) < 130


def test_a_poor_host_waits_for_a_rich_one(serve, crawl):
    many = [f"/{n}" for n in range(60)]
    rich = serve({"/": on(0, *many)}, lambda r: on(r.path))
    poor = serve({"/": off(0, *many)}, lambda r: off(r.path), address="127.0.0.2")
    crawl(poor.url, rich.url, topic=TOPIC, max_pages=40)
    assert len(poor.pages) <= 5


def test_a_seed_without_good_links_is_explored_when_another_has_run_out(serve, crawl, fate):
    misleading = [link(f"/{n}", TOPIC) for n in range(60)]
    first = serve({"/": on(0, f"<ul>{''.join(misleading)}</ul>")}, lambda r: off(r.path))
    pages = {"/": off(0, "/l1"), "/far": on(1)} | chain("/l", 5, "/far")
    second = serve(pages, address="127.0.0.2")
    crawl(first.url, second.url, topic=TOPIC, max_pages=30)
    assert fate(second / "far") == "indexed"


@pytest.mark.slow
def test_a_host_that_hangs_holds_up_no_other(serve, crawl):
    gate = Gate(on(1))

    def opens(_):
        gate.open()
        return off(1)

    rich = serve({"/": hub(link("/a", TOPIC)), "/a": gate})
    poor = serve({"/": off(0, "/b"), "/b": off(2, "/c"), "/c": opens}, address="127.0.0.2")
    assert crawl(rich.url, poor.url, topic=TOPIC, max_time=20).ending == "finished"


@pytest.mark.slow
def test_a_sitemap_floods_nothing_and_its_on_topic_urls_are_found(serve, crawl):
    site = serve({"/": on(0, "/a1")}, lambda r: off(r.path))
    site.routes |= {f"/a{n}": on(n, f"/a{n + 1}") for n in range(1, 8)}
    site.routes["/sitemap.xml"] = sitemap(
        *(site / f"n{n}" for n in range(2000)), site / "relational-database"
    )
    crawl(site.url, topic=TOPIC, max_pages=40)
    assert {"/a7", "/relational-database"} <= set(order(site))


def test_an_example_on_another_host_comes_first_and_sets_the_topic(serve, crawl, fate):
    other = serve({"/old": redirect("/new"), "/new": on(0, "/more")}, address="127.0.0.2")
    links = [link(f"/{n}", "rose and tulip") for n in range(50)]
    site = serve({"/": hub(*links, link("/x", "sql schema")), "/x": on(1)}, lambda r: off(r.path))
    crawl(site.url, like=[other / "old"], max_pages=3)
    assert other.requests_for("/new")[0].time < site.requests_for("/")[0].time
    assert order(site) == ["/", "/x"]
    assert fate(other / "more") == "skipped scope"


def test_an_example_that_was_fetched_before_counts(serve, crawl, collection):
    site = serve({"/": page("Welcome.", "/a", "/b", "/c"), "/a": on(1), "/b": on(2), "/c": off(3)})
    crawl(site.url)
    assert crawl(like=[site / "a"]).pages == 0
    assert collection.why(site / "c").relevance < 0.4 < collection.why(site / "b").relevance


@pytest.mark.slow
def test_an_example_that_cannot_be_read_is_named(serve, crawl, dead_url):
    site = serve({"/": on(0)})
    first, second, third = crawl(site.url, like=[dead_url, site / "gone"]).notes[-3:]
    assert first.startswith(f"The example {dead_url} was not read: ")
    assert "404" in second
    assert "no topic to go by" in third


def test_the_summary_suggests_leaving_the_site_only_for_good_links(serve, crawl, fate):
    other = serve({"/": on(1), "/shop": off(1)}, address="127.0.0.2")
    site = serve({"/": on(0, other / "shop"), "/more": hub(link(other.url, TOPIC))})
    assert not any("promising" in note for note in crawl(site.url, topic=TOPIC).notes)
    note = crawl(site / "more").notes[-1]
    assert f"1 promising link, such as {other.url}; --scope any" in note
    crawl(scope="any", allow_network=["127.0.0.0/8"])
    assert fate(other.url) == "indexed"


def test_a_folder_that_was_ascended_to_keeps_its_note(serve, crawl, collection):
    site = serve({"/a/b": on(0), "/a/": page("Files.", "c"), "/a/c": on(1)})
    crawl(site / "a/b", topic=TOPIC, ascend=True)
    assert collection.why(site / "a/").chain[-1].note.startswith("ascended from")
    assert collection.why(site / "a/c").chain[-1].note.startswith("priority")


def test_the_redirect_of_a_guess_gets_the_note_of_its_rating(serve, crawl, collection):
    site = serve({"/a/b": on(0), "/a/": redirect("/a/start"), "/a/start": on(1)})
    crawl(site / "a/b", topic=TOPIC, ascend=True)
    guess, target = collection.why(site / "a/start").chain[-2:]
    assert guess.note.startswith("ascended from")
    assert target.note.startswith("priority")


@pytest.mark.parametrize("mode", ["archive", "links_only"])
def test_other_ways_of_keeping_pages_keep_to_the_topic(serve, crawl, fate, mode):
    site = serve({"/": on(0, "/l1") + '<img src="/a.png">'} | chain("/l", 6))
    assert crawl(site.url, topic=TOPIC, **{mode: True}).harvest.pages == 5
    assert fate(site / "l5") == "skipped off-topic"
    assert ("/a.png" in site.paths) == (mode == "archive")


def test_a_recrawl_revisits_pages_off_the_topic_and_revives_nothing(serve, crawl, collection):
    site = serve({"/": on(0, "/l1")} | chain("/l", 6))
    crawl(site.url, topic=TOPIC)
    before = site.pages
    collection.recrawl(all=True)
    assert site.pages == sorted(before * 2)


def test_a_topic_without_words_is_refused(crawl, collection, dead_url):
    with pytest.raises(UsageError, match="--topic needs words"):
        crawl(dead_url, topic="?!")
    assert not collection.path.exists()


@pytest.mark.slow
def test_a_killed_crawl_goes_on_with_what_it_had_learnt(serve, cli, crawl, collection):
    gate = Gate(page(prose(DATA, "b"), "/c"))
    site = serve({"/": page("Welcome.", "/a0"), "/b": gate, "/c": page(prose(DATA, "c"))})
    site.routes |= {f"/a{n}": on(n, f"/a{n + 1}" if n < 3 else "/b") for n in range(4)}
    process = cli.start("crawl", site.url, "--topic", TOPIC, "--delay", 0)
    gate.wait_for_request()
    process.kill()
    process.wait()
    gate.open()
    assert crawl().harvest.pages == 7
    assert collection.why(site / "c").relevance >= 0.4


@pytest.mark.slow
def test_the_command_shows_the_harvest(serve, cli):
    site = serve({"/": on(0, "/a"), "/a": off(1)})
    messages = cli("crawl", site.url, "--topic", TOPIC, "--delay", 0).stderr
    assert "Harvest 50%: the topic matches 1 of the 2 pages read." in messages


@pytest.mark.parametrize(
    ("language", "topic", "text"),
    [
        ("en", "the cryptography of queries", "CryptographicQuery"),
        ("nl", "het penseel", "Penseelgereedschappen"),
        ("de", "Bäume", "ein Baum"),
        ("fr", "les chevaux", "l\u2019élevage du cheval"),
        ("ru", "базы данных", "База данных"),
        ("pl", "programowanie", "o programowaniu"),
        ("ja", "データベース", "関係データベースの設計"),
        ("zh", "数据库", "关系数据库管理"),
        ("en", "IT", "IT jobs"),
    ],
)
def test_a_topic_is_recognised_in_other_forms_and_languages(language, topic, text):
    extractor = TermExtractor(language, topic)
    assert extractor.topic
    assert set(extractor.topic) <= extractor.terms(text)
    assert extractor.terms("tulips in a garden").isdisjoint(extractor.topic)
