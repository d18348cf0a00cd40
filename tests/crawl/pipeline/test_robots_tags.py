"""What pages ask of robots, in meta tags, headers and links."""

import pytest

from tests.support.servers.http import Reply, page


def meta(content: str, name: str = "robots") -> Reply:
    return Reply(body=page("silk", "/next", head=f'<meta name="{name}" content="{content}">'))


def header(*values: str) -> Reply:
    return Reply(200, [("X-Robots-Tag", value) for value in values], page("silk", "/next"))


@pytest.fixture
def outcome(serve, crawl, found):
    """Whether a page is searchable, and whether its link is followed."""

    def of(reply: Reply, **options: object) -> tuple[bool, bool]:
        site = serve({"/": page("home", "/a"), "/a": reply})
        crawl(site.url, **options)
        return bool(found("silk")), "/next" in site.pages

    return of


@pytest.mark.parametrize("way", [meta, header])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("index,follow", (True, True)),
        ("noindex,follow", (False, True)),
        ("index, nofollow", (True, False)),
        ("NOINDEX, NOFOLLOW", (False, False)),
        ("none", (False, False)),
        ("max-image-preview:none", (True, True)),
        ("max-snippet:-1,noindex,nofollow", (False, False)),
    ],
)
def test_indexing_and_following_are_refused_apart(outcome, way, content, expected):
    assert outcome(way(content)) == expected


@pytest.mark.parametrize(
    ("reply", "name", "binds"),
    [
        (meta("none", "Spinrag"), "spinrag", True),
        (meta("none", "otherbot"), "spinrag", False),
        (meta("none", "orb"), "orb", True),
        (meta("none", "spinrag"), "orb", False),
        (header("spinrag: noindex, nofollow"), "spinrag", True),
        (header("otherbot: noindex, nofollow"), "spinrag", False),
        (header("otherbot: all", "noindex", "orb: nofollow"), "orb", True),
    ],
)
def test_a_tag_with_a_name_binds_that_robot_alone(outcome, reply, name, binds):
    assert outcome(reply, robot_name=name) == (not binds, not binds)


def test_restrictions_of_tag_and_header_add_up(outcome):
    both = Reply(200, {"X-Robots-Tag": "index, nofollow"}, meta("noindex, follow").body)
    assert outcome(both) == (False, False)


def test_a_page_past_its_unavailable_after_is_not_indexed(outcome):
    assert outcome(header("unavailable_after: Wed, 03 Dec 2014 13:09:53 GMT")) == (False, True)


def test_ignore_robots_overrides_the_tags(outcome):
    assert outcome(meta("none"), ignore_robots=True) == (True, True)


def test_rel_nofollow_affects_one_link_and_any_plain_link_outranks_it(serve, crawl, fate):
    links = '<a rel="ugc NoFollow" href=/never>x</a> <a rel=nofollow href=/later>y</a>'
    site = serve({"/": page(links, "/a"), "/a": page("a", "/later")})
    crawl(site.url)
    assert (site.pages, fate(site / "never")) == (["/", "/a", "/later"], "skipped nofollow")


@pytest.mark.parametrize("way", [meta, header])
def test_nosnippet_gives_a_hit_without_a_snippet(serve, crawl, collection, way):
    crawl(serve({"/": way("nosnippet")}).url)
    assert [hit.snippet for hit in collection.search("silk").hits] == [""]


def test_a_robots_tag_counts_after_hundreds_of_other_tags(outcome):
    head = '<meta name="citation_author" content="A">' * 500 + "<meta name=robots content=none>"
    assert outcome(Reply(body=page("silk", "/next", head=head))) == (False, False)


def test_another_robot_name_judges_a_nofollow_page_again(serve, crawl):
    site = serve({"/": meta("nofollow", "spinrag")})
    crawl(site.url)
    assert "/next" not in site.pages
    crawl(robot_name="orb")
    assert "/next" in site.pages
