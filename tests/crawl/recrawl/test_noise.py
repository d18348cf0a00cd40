"""Which differences a recrawl reports. The newest text is stored whatever the answer."""

import time
from itertools import count, cycle

import pytest

from tests.support.servers.http import Reply
from tests.support.sites.changing import article, articles, paths, prose, tagged

pytestmark = pytest.mark.slow

EDITS = [
    ("now only 0.99 a metre", "now only 0.49 a metre"),
    ("Call us now on 0201234567", "Call us now on 0207654321"),
    ("Updated to version 0.27.0", "Updated to version 0.28.0"),
    ("The fastest time is 02:10:45", "The fastest time is 02:03:59"),
    ("It is served in 12 ms", "It is served in 900 ms"),
    ("Your session id: 1234abcd is an example", "Your session id: 9876fedc is an example"),
    ("Nu slechts 0,99 per meter", "Nu slechts 0,49 per meter"),
    ("Aktualisiert am 01.02.2026 um 10:00:00", "Aktualisiert am 03.02.2026 um 11:30:00"),
    ("現在の価格は990円です", "現在の価格は490円です"),
    (
        'Opens <time datetime="2026-05-01">in May</time>',
        'Opens <time datetime="2026-06-01">in June',
    ),
    ("Opens <time>2026-05-01</time>", "Opens <time>2026-06-01</time>"),
]
TIMES = [
    ('<time datetime="2026-01-01T10:00Z">{}</time>', "3 hours ago", "4 hours ago"),
    ('<time datetime="2026-01-01">{}</time>', "gisteren", "vorige week"),
    ('<relative-time datetime="2026-01-01">{}</relative-time>', "3時間前", "昨日"),
    ('<span title="2026-01-01T10:00:00"><a href="/">{}</a></span>', "il y a 1 h", "il y a 2 h"),
    ("<time>{}</time>", "vor drei Stunden", "vor einem Tag"),
]
VOLATILE = [
    "Generated in 0.{n} s",
    "Bezoeker nummer {n}",
    "Seite erstellt in {n} Millisekunden auf Knoten web{n}",
    "アクセス数{n}回",
    "{quote}",
    '<a href="/p0#top">{quote}</a>',
    '<img src="/captcha.png?{n}">',
]


def test_real_edits_are_stored_and_reported(serve, crawl, recrawl, texts, collection):
    site, edited = serve(articles(30)), dict(zip(paths(len(EDITS)), EDITS, strict=True))
    site.routes |= {path: article(path, old) for path, (old, _) in edited.items()}
    crawl(site.url)
    site.routes |= {path: article(path, new) for path, (_, new) in edited.items()}
    assert recrawl() == {site / path: "changed" for path in edited}
    for path, (_, new) in list(edited.items())[:-2]:
        assert texts()[site / path].endswith(new)
    assert [hit.url for hit in collection.search("0207654321").hits] == [site / "p1"]


def test_a_time_that_the_markup_keeps_is_stored_and_not_reported(serve, crawl, recrawl, texts):
    site, timed = serve(articles(20)), dict(zip(paths(len(TIMES)), TIMES, strict=True))
    site.routes |= {path: article(path, tag.format(old)) for path, (tag, old, _) in timed.items()}
    crawl(site.url)
    site.routes |= {path: article(path, tag.format(new)) for path, (tag, _, new) in timed.items()}
    assert recrawl() == {}
    assert all(texts()[site / path].endswith(new) for path, (_, _, new) in timed.items())


def restless(path, pattern, *paragraphs):
    numbers = count(1000)
    return lambda _: article(
        path, *paragraphs, pattern.format(n=(n := next(numbers)), quote=prose((path, n), 9))
    )


def test_what_differs_between_two_requests_is_not_reported(
    serve, crawl, recrawl, collection, texts
):
    site, noisy = serve(articles(20)), dict(zip(paths(len(VOLATILE)), VOLATILE, strict=True))
    site.routes |= {path: restless(path, pattern) for path, pattern in noisy.items()}
    site.routes["/p10"] = lambda _: article("/p10", time.strftime("Il est %H:%M:%S à Paris"))
    crawl(site.url)
    time.sleep(1)
    assert recrawl() == {}
    assert collection.changes().noise == len(noisy) + 1
    assert texts()[site / "p1"].endswith("Bezoeker nummer 1002")


def test_an_edit_beside_noise_is_reported(serve, crawl, recrawl):
    numbers, price, extra = count(), ["0.99"], ["Ask for a sample."]
    site = serve(articles(8))
    site.routes |= {
        "/p0": lambda _: article("/p0", f"Price {price[0]}", f"Request {next(numbers)}"),
        "/p1": lambda _: article("/p1", f"It costs {price[0]} a metre (request {next(numbers)})"),
        "/p3": lambda _: article("/p3", f"Der Preis ist: {price[0]} 10:00:{next(numbers)}"),
        "/p2": lambda _: article("/p2", *extra, prose(next(numbers), 9)),
    }
    crawl(site.url)
    price[0], extra[:] = "0.49", []
    assert recrawl() == {site / path: "changed" for path in paths(4)}


def test_a_quotation_that_is_drawn_twice_is_known_from_other_pages(serve, crawl, recrawl):
    site, quotes = serve(articles(8)), [prose(name, 12) for name in "abc"]
    for path, order in {"/p0": (0, 1, 2), "/p1": (0, 1, 1)}.items():
        turns = cycle(order)
        site.routes[path] = lambda r, turns=turns: article(r.path, quotes[next(turns)])
    crawl(site.url)
    assert recrawl() == {}


@pytest.mark.parametrize(
    "stamps",
    [
        lambda run, n: f"Built on {run + 1} May 2026",
        lambda run, n: f"Прочитано {100 * n + run} раз",
        lambda run, n: f"{100 * n + run}",
        lambda run, n: prose(run, 15),
        lambda run, n: f'<a href="https://example.org/blob/{run}/{n}">Edit this page</a>',
    ],
    ids=["date", "counter", "figure", "quotation", "link"],
)
def test_what_changes_in_one_place_on_most_pages_is_not_reported(
    stamps, serve, crawl, recrawl, collection
):
    def build(run, *edit):
        pages = {p: article(p, *edit * (n == 3), stamps(run, n)) for n, p in enumerate(paths(8))}
        return {path: tagged(text) for path, text in pages.items()}

    site = serve(articles(8) | build(0, "It costs 3 euro"))
    crawl(site.url)
    site.routes |= build(1, "It costs 4 euro")
    site.requests.clear()
    assert recrawl() == {site / "p3": "changed"}
    stored, stamp = collection.show(site / "p5"), stamps(1, 5)
    assert (stamp.partition(">")[2][:-4] or stamp) in stored.text + stored.furniture
    assert len(site.requests_for("/p5")) == 1


def test_the_same_edit_on_the_few_pages_that_are_due_is_reported(serve, crawl, recrawl):
    def sitemap(day):
        entries = (f"<url><loc>{site / p}</loc><lastmod>{day}</lastmod></url>" for p in paths(6))
        return f"<urlset>{''.join(entries)}</urlset>"

    site = serve(articles(40, "In stock"))
    site.routes["/sitemap.xml"] = sitemap("2020-01-01")
    crawl(site.url)
    site.routes |= {path: article(path, "Out of stock") for path in paths(6)}
    site.routes["/sitemap.xml"] = sitemap("2020-01-02")
    assert recrawl(all=False) == {site / path: "changed" for path in paths(6)}


def test_an_edit_of_the_template_is_known_when_a_later_page_shows_it(serve, crawl, recrawl):
    site = serve(articles(8, "Copyright 2025"))
    crawl(site.url)
    newer = articles(8, "Copyright 2026")
    late = {"/p0": newer.pop("/p0")}
    site.routes |= newer
    assert recrawl() == {}
    site.routes |= late
    assert recrawl() == {}


def test_an_edit_of_every_page_in_its_own_words_is_reported(serve, crawl, recrawl):
    site = serve(articles(8, "old"))
    crawl(site.url)
    site.routes |= {path: article(path, prose(("new", path), 5)) for path in paths(8)}
    assert recrawl() == {site / path: "changed" for path in paths(8)}


def test_a_static_file_is_not_asked_twice(serve, crawl, recrawl):
    def file(version):
        headers = {
            "ETag": f'"{version}"',
            "Last-Modified": f"Mon, 0{version} Jan 2024 10:00:00 GMT",
        }
        return Reply(200, headers, article("/p0", f"Version {version}"))

    site = serve(articles(4) | {"/p0": file(1)})
    crawl(site.url)
    site.routes["/p0"] = file(2)
    assert (recrawl(), len(site.requests_for("/p0"))) == ({site / "p0": "changed"}, 2)


def test_another_target_of_a_link_or_another_image_is_reported(serve, crawl, recrawl, collection):
    def build(version):
        return {
            "/p0": article("/p0", f'<a href="/loom-{version}.tar.gz">Download</a>'),
            "/p1": article("/p1", f'<img src="/web-{version}.png" alt="Web">'),
            "/p2": article("/p2", links=[f"https://example.org/{version}"]),  # in its menu
        }

    def both(line):
        return ["-" + line.format("1.0"), "+" + line.format("2.0")]

    site = serve(articles(8) | build("1.0"))
    crawl(site.url)
    site.routes |= build("2.0")
    recrawl()
    assert {change.url: change.diff.split("\n")[1:] for change in collection.changes().changes} == {
        site / "p0": both(f"Download → {site.url}loom-{{}}.tar.gz"),
        site / "p1": both(f"(image) Web → {site.url}web-{{}}.png"),
    }


def test_a_token_in_a_form_changes_no_export_and_new_markup_does(serve, crawl, recrawl, collection):
    numbers = count()
    site = serve(articles(3))
    site.routes["/p0"] = lambda _: article("/p0", f"<input type=hidden value={next(numbers)}>")
    site.routes["/p1"] = article("/p1", "Take care")
    crawl(site.url)
    cursor = next(collection.export()).cursor
    site.routes["/p1"] = article("/p1", "Take <b>care</b>")
    assert recrawl() == {}
    assert [record.url for record in collection.export(since=cursor)] == [site / "p1"]
    assert "**care**" in collection.markdown(site / "p1")


def test_checks_and_the_recrawl_after_them_report_a_change_once(serve, crawl, recrawl, collection):
    site = serve(articles(8))
    site.routes["/p0"] = restless("/p0", "Request {n}", "3 euro")
    crawl(site.url)
    site.routes |= {"/p0": restless("/p0", "Request 1{n}", "4 euro"), "/p1": None}
    site.routes |= {"/p2": article("/p2", links=["/new"]), "/new": article("/new")}
    expected = {site / "p0": "changed", site / "p1": "gone", site / "new": "added"}
    assert recrawl(check_only=True) == recrawl(check_only=True) == recrawl() == expected
    assert sorted(change.url for change in collection.changes("1d").changes) == sorted(expected)
    site.routes["/p0"] = article("/p0", "5 euro")
    recrawl(check_only=True)
    site.routes["/p0"] = article("/p0", "6 euro")
    recrawl()
    assert collection.changes("1d").total == len(expected) + 2
