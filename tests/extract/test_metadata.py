"""What a page says about itself: its title, author, dates and structured data."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.extract.html.tree import parse_page
from spinrag.extract.metadata.date_formats import parse_day
from spinrag.extract.metadata.reader import Metadata, read_metadata
from spinrag.extract.metadata.structured_data import MAX_JSON_CHARACTERS
from spinrag.extract.text import TITLE_CHARACTERS


def read(markup: str) -> Metadata:
    tree = parse_page(markup.encode(), "utf-8").tree
    tags = {tag.attr("name", "").lower(): tag.attr("content") for tag in tree.select("meta[name]")}
    before = tree.html
    metadata = read_metadata(tree, tags)
    assert tree.html == before
    return metadata


def meta(name: str, content: str) -> str:
    return f'<meta name="{name}" content="{content}">'


def json_ld(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return f"<script type=application/ld+json>{text}</script>"


def article(**properties: object) -> str:
    return json_ld({"@type": "Article", **properties})


ACME = meta("og:site_name", "Acme")
POST = "<title>Silk</title><h1>Silk</h1>"
PROSE = "<p>" + "Spiders spin silk. " * 40 + "</p>"


def test_an_empty_page_has_no_metadata():
    assert read("") == Metadata()


@pytest.mark.parametrize(
    ("full_title", "markup", "title", "site_name"),
    [
        ("Silk | Acme", ACME, "Silk", "Acme"),
        ("Acme: Silk", ACME, "Silk", "Acme"),
        ("Silk | Acme Blog", ACME, "Silk", "Acme Blog"),
        ("Silk - a history - Acme", ACME, "Silk - a history", "Acme"),
        ("Acme", ACME, "Acme", "Acme"),
        ("Silk - Acme", "<link rel=canonical href=https://www.acme.example/a>", "Silk", "Acme"),
        ("Silk - Acme", json_ld({"@type": "WebSite", "name": "Acme"}), "Silk", "Acme"),
        ("Silk - Acme", meta("og:title", "Silk"), "Silk", "Acme"),
        ("Silk & co - Acme", article(headline="Silk &amp; co"), "Silk & co", "Acme"),
        ("Acme » Silk", "<h1>Silk</h1>", "Silk", "Acme"),
        ("a — b c — Docs", "<h1><code>a</code> — b c<a href=#a>¶</a></h1>", "a — b c", "Docs"),
        ("Silk - Acme", "<h1 class=site-title>Acme</h1>", "Silk", "Acme"),
        ("Silk - Acme", "<header><h1>Acme</h1></header>", "Silk", "Acme"),
        ("Acme - Silk", "<h1><a href=/>Acme</a></h1>", "Silk", "Acme"),
        ("Silk - Acme", "<h1>Acme</h1><h1>Silk</h1>", "Silk", "Acme"),
        ("Silk", "<h1><svg><text>x</text></svg>Silk <b class=badge>new</b></h1>", "Silk", ""),
        ("Silk", "<h1>Silk<span class=mw-editsection>[edit]</span></h1>", "Silk", ""),
        ("C#", "<h1>C#<a href=#c>#</a></h1>", "C#", ""),
        ("Silk - a history", "", "Silk - a history", ""),
        ("Silk: a history", "<h1>Silk: a history</h1>", "Silk: a history", ""),
        ("How to plan a web of silk", "<h1>Plan</h1>", "How to plan a web of silk", ""),
        ("Foo", "<h1>Bar</h1>", "Foo", ""),
        ("", meta("og:title", "Silk"), "Silk", ""),
        ("", "<h1>Silk</h1>", "", ""),
    ],
)
def test_the_title_is_told_from_the_name_of_the_site(full_title, markup, title, site_name):
    found = read(f"<title>{full_title}</title>{markup}")
    assert (found.full_title, found.title, found.site_name) == (full_title, title, site_name)


def test_the_title_of_an_image_is_not_that_of_the_page():
    assert read("<svg><title>icon</title></svg>").full_title == ""


GRAPH = [{"@type": "BlogPosting", "author": {"@id": "#a"}}, {"@id": "#a", "name": "Ann Lee"}]
MICRODATA = """<div itemscope itemtype=https://schema.org/Article>
<p itemprop=author itemscope><b itemprop=name>Ann Lee</b></p>
<time itemprop=datePublished datetime=2020-01-02>then</time></div>"""


@pytest.mark.parametrize(
    ("markup", "author"),
    [
        (json_ld({"@graph": GRAPH}), "Ann Lee"),
        (article(author=[{"name": "Ann Lee"}, "Bo O&#39;Day"]), "Ann Lee, Bo O'Day"),
        (MICRODATA, "Ann Lee"),
        (meta("author", "By Ann Lee"), "Ann Lee"),
        (meta("article:author", "https://social.example/ann"), ""),
        (ACME + meta("author", "Acme"), ""),
        (POST + "<p>By Ann Lee and Bo Day on May 4, 2020", "Ann Lee, Bo Day"),
        (POST + "<p>Written by <a href=/ann>Ann Lee</a>", "Ann Lee"),
        (POST + "<a rel=author href=/ann>Ann Lee</a>", "Ann Lee"),
        (POST + "<p>By default, nothing happens.", ""),
        (POST + "<div class=comments><b class=author>Bo Day</b></div>", ""),
        (POST + "<article><h2><a href=/b>Wool</a></h2><b class=author>Bo Day</b></article>", ""),
        (json_ld({"@type": "Product", "review": {"@type": "Review", "author": "Bo Day"}}), ""),
        ("<div><a class=username>ann</a></div><div><a class=username>bo</a></div>", "ann"),
    ],
)
def test_the_author_is_that_of_the_page_itself(markup, author):
    assert read(markup).author == author


PUBLISHED = meta("article:published_time", "2020-01-02T23:00:00-05:00")
FOOT = POST + PROSE


@pytest.mark.parametrize(
    ("markup", "published", "modified"),
    [
        (PUBLISHED + meta("article:modified_time", "2022-05-06"), "2020-01-02", "2022-05-06"),
        (PUBLISHED + meta("article:modified_time", "2022-02-30"), "2020-01-02", ""),
        (
            PUBLISHED + json_ld({"@graph": [{"dateModified": "2021-03-04"}]}),
            "2020-01-02",
            "2021-03-04",
        ),
        (meta("last-modified", "Wed, 15 Nov 2023 12:00:00 GMT"), "", "2023-11-15"),
        (meta("DC.Date", "March 4, 2019"), "2019-03-04", ""),
        (MICRODATA, "2020-01-02", ""),
        ("<time datetime=2018-07-08>then</time>", "2018-07-08", ""),
        (POST + "<p>4 May 2020<p>Updated: <b>6 May 2021</b>", "2020-05-04", "2021-05-06"),
        (POST + "<p>4 May 2020 (updated 6 May 2021)", "2020-05-04", "2021-05-06"),
        (FOOT + "<p>Last updated: <time datetime=2021-05-06></time>", "", "2021-05-06"),
        (PUBLISHED + FOOT + "<p>Updated <time>2021-05-06</time>", "2020-01-02", "2021-05-06"),
        (
            FOOT + "<li id=footer-info-lastmod>Last edited on 6 May 2021, at 10:00.",
            "",
            "2021-05-06",
        ),
        (
            FOOT + "<span class=git-revision-date-localized-plugin>May 6, 2021</span>",
            "",
            "2021-05-06",
        ),
        ("<link rel=canonical href=https://a.example/2020/05/04/silk>", "2020-05-04", ""),
    ],
)
def test_the_days_of_publication_and_of_the_last_change_are_found(markup, published, modified):
    generator = "mkdocs-1.6" if "git-revision" in markup else "MediaWiki 1.39"
    found = read(meta("generator", generator) + markup)
    assert (found.published, found.modified) == (published, modified)


@pytest.mark.parametrize(
    "markup",
    [
        meta("date", "0001-01-01T00:00:00Z"),
        meta("dc.created", "2020-05-04"),
        "<time>2018-07-08</time><time>2018-07-09</time>",
        "<header><time>2020-05-04</time></header>" + POST,
        POST + "<div id=comments><time>2020-05-04</time></div>",
        POST + "<p>Deadline: May 4, 2020",
        POST + "<ul><li>May 4, 2020<li>May 3, 2020</ul>",
        FOOT + "<div class=footer>Last updated on May 4, 2020.</div>",
        FOOT + "<p>Generated on <time>2020-05-04</time>",
        json_ld({"@type": "Comment", "datePublished": "2020-05-04"}),
        "".join(article(headline=name, datePublished="2020-05-04") for name in "abc"),
    ],
)
def test_the_date_of_something_else_is_not_that_of_the_page(markup):
    found = read(markup)
    assert (found.published, found.modified) == ("", "")


@pytest.mark.parametrize(
    "text",
    [
        "20200314",
        "14. März 2020",
        "14 de marzo de 2020",
        "Mar. 14th, 2020",
        "14.3.2020",
        "3/14/2020",
    ],
)
def test_a_day_is_read_in_many_forms(text):
    assert parse_day(text) == "2020-03-14"


def test_a_day_that_could_be_a_month_is_not_guessed():
    assert parse_day("3/4/2020") == ""


def test_structured_data_has_the_json_ld_as_it_is_and_then_the_microdata():
    value = {"@graph": [{"@type": ["schema:Recipe", "Thing"], "name": "é &amp; \0 \ud800"}]}
    found = read(MICRODATA + json_ld(f"//<![CDATA[\n{json.dumps(value)}\n//]]>"))
    item = {
        "@type": "https://schema.org/Article",
        "author": [{"@type": "", "name": ["Ann Lee"]}],
        "datePublished": ["2020-01-02"],
    }
    assert json.loads(found.structured_data) == [value, item]
    assert found.structured_data.isascii()
    assert found.schema_types == {"recipe", "thing", "article"}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('{"a": ', id="broken"),
        pytest.param('{"a": NaN}', id="NaN"),
        pytest.param("[1e999]", id="infinite"),
        pytest.param(f"[{'9' * 10_000}]", id="long number"),
        pytest.param("[" * 200 + "]" * 200, id="deep"),
        pytest.param("[" * 100_000, id="very deep"),
        pytest.param(f'["{"x" * MAX_JSON_CHARACTERS}"]', id="large"),
    ],
)
def test_json_that_cannot_be_stored_is_left_out(text):
    assert read(json_ld(text) + json_ld({"a": 1})).structured_data == '[{"a":1}]'


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param("<div itemscope itemprop='a b c'>" * 90 + "x" * 500_000, id="nested items"),
        pytest.param("<p itemscope>" + "<b itemprop=a>" * 90 + "x" * 500_000, id="nested values"),
        pytest.param(article(name="x" * 900) * 1000, id="many scripts"),
        pytest.param(f"<title>{'a | ' * 9000}</title>{ACME}<h1>{'<b>a</b> ' * 9000}", id="title"),
    ],
)
def test_the_metadata_of_a_hostile_page_is_bounded(markup):
    found = read(markup)
    assert len(found.structured_data) <= MAX_JSON_CHARACTERS
    assert max(len(found.title), len(found.site_name)) <= TITLE_CHARACTERS


KEYS = "@type @graph @id @value name headline author publisher mainEntity datePublished".split()
words = st.sampled_from(["Article", "WebPage", "WebSite", "Ann\0\x1b\n\ud800Lee", "2020-01-02"])
values = st.recursive(
    words | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS), values))
def test_json_ld_with_values_of_any_type_gives_safe_lines(properties):
    found = read(POST + article(**properties))
    assert (found.title + found.site_name + found.author + found.structured_data).isprintable()
    json.loads(found.structured_data or "[]", parse_constant=pytest.fail)
