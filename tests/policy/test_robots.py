import re
from base64 import b64decode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.policy.robots.lexer import MAX_ROBOTS_BYTES
from spinrag.policy.robots.matcher import Robots, Rule
from tests.support.cases import CASES, load

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def parse(*lines: str) -> Robots:
    return Robots.parse("\n".join(lines).encode())


def misjudged(cases: list[dict]) -> list[str]:
    assert cases
    return [
        case["id"]
        for case in cases
        if Robots.parse(b64decode(case["robots_b64"])).allows(case["url"], case["agent"])
        != case["allowed"]
    ]


def test_the_standard_cases_of_google_pass():
    disputed = {name for ids in load("robots/google-spec-disputed.json").values() for name in ids}
    cases = [case for case in load("robots/google-spec.json") if case["kind"] == "standard"]
    assert misjudged([case for case in cases if case["id"] not in disputed]) == []


def test_the_cases_of_crawler_commons_pass():
    against_the_rfc = "precedence-of-rules.txt/19"
    cases = load("robots/crawler-commons.json")
    assert misjudged([case for case in cases if case["id"] != against_the_rfc]) == []


def test_the_sitemaps_and_delays_of_crawler_commons_are_found():
    def passes(case: dict) -> bool:
        robots = Robots.parse((CASES / "robots/crawler-commons" / case["file"]).read_bytes())
        if "sitemaps" in case:
            return len(robots.sitemaps) == case["sitemaps"]
        return robots.crawl_delay(case["agent"]) == case["crawl_delay"]

    assert [case for case in load("robots/crawler-commons-extras.json") if not passes(case)] == []


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /",
        b"# Stra\xdfe\nUser-agent: *\nDisallow: /",
        b"User-agent: *\rDisallow: /\r",
        "\ufeffUser-agent: *\r\nDisallow: /".encode("utf-16-le"),
        "\ufeffUser-agent: *\r\nDisallow: /".encode("utf-16-be"),
        "User-agent: *\nDisallow: /\n#".encode("utf-16")[:-1],
        b"user agent : *\n\n\tDISSALOW /  # all of it",
        "User-agent:\xa0*\nDisallow:\xa0/".encode(),
    ],
)
def test_a_sloppy_file_is_obeyed(data):
    assert not Robots.parse(data).allows("https://a.example/page", "spinrag")


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("/a", "/ab", True),
        ("/a", "/A", False),
        ("/a", "/b/a", False),
        ("", "/", False),
        ("/$", "https://a.example", True),
        ("/?q", "https://a.example?q=1", True),
        ("/a$", "https://a.example:8080/a#part", True),
        ("/a$", "/a?", False),
        ("/b", "/a?next=https://a.example/b", False),
        ("//a", "//a/b", True),
        ("*.pdf$", "/a.pdf.pdf", True),
        ("/ab*b$", "/ab", False),
        ("/café", "/caf%c3%a9", True),
        ("/caf%C3%A9", "/café", True),
        ("/%7Ejo", "/~j%6f", True),
        ("/a%2Fb", "/a/b", False),
        ("/a b", "/a%20b", True),
        ("/?q='", "/?q=%27", True),
        ("/a%2A", "/a*", True),
        ("/a%2A", "/ab", False),
        ("/a$b", "/a$b", True),
        ("/a%24", "/a$", True),
        ("/", "/robots.txt", False),
        ("/", "/\ud800", True),
    ],
)
def test_a_pattern_matches_the_path_and_query_however_they_are_escaped(pattern, url, matches):
    assert parse("User-agent: *", f"Disallow: {pattern}").allows(url, "spinrag") != matches


def test_a_path_that_is_not_utf8_keeps_its_octets_and_can_be_quoted():
    rule = Robots.parse(b"User-agent: *\nDisallow: /caf\xe9").deciding_rule("/caf%E9", "spinrag")
    assert rule == Rule(allow=False, line_number=2, line="Disallow: /caf\ufffd")


def test_the_longest_rule_decides_and_allow_wins_a_tie():
    robots = parse("User-agent: *", "Disallow: /a # old", "Disallow: /a/b", "Allow: /a/b")
    assert robots.deciding_rule("/a/c", "spinrag") == Rule(False, 2, "Disallow: /a # old")
    assert robots.deciding_rule("/a/b", "spinrag") == Rule(True, 4, "Allow: /a/b")
    assert robots.deciding_rule("/b", "spinrag") is None


@pytest.mark.parametrize("ours", ["Allow: /", "Disallow:"])
def test_our_own_group_overrides_the_star_group(ours):
    robots = parse("User-agent: SpinRag/2", ours, "User-agent: *", "Disallow: /")
    assert robots.allows("/", "spinrag")
    assert robots.allows("/", "Spinrag/1.0 (+https://a.example/bot)")
    assert not any(robots.allows("/", other) for other in ("spin", "spinrag-news", "spinrag2", ""))


def test_groups_that_name_us_are_merged_and_rules_before_any_group_are_ignored():
    robots = parse(
        "Disallow: /0",
        *("User-agent: spinrag", "Disallow: /1"),
        *("User-agent: other", "Disallow: /2"),
        *("User-agent: spinrag", "Disallow: /3"),
    )
    assert [robots.allows(f"/{n}", "spinrag") for n in range(4)] == [True, False, True, False]


def test_a_delay_does_not_end_a_group_and_binds_only_the_agents_above_it():
    robots = parse(
        *("User-agent: a", "Crawl-delay: 5", "User-agent: b", "Crawl-delay: 0.5", "User-agent: c"),
        *("Disallow: /x", "User-agent: *", "Crawl-delay: 9"),
    )
    assert [robots.allows("/x", agent) for agent in "abcd"] == [False, False, False, True]
    assert [robots.crawl_delay(agent) for agent in "abcd"] == [5, 0.5, None, 9]


@pytest.mark.parametrize("value", ["", "soon", "-1", "nan", "inf", "1e999"])
def test_a_delay_that_is_no_length_of_time_is_ignored(value):
    assert parse("User-agent: *", f"Crawl-delay: {value}").crawl_delay("spinrag") is None


def test_sitemaps_are_listed_as_written_and_once():
    robots = parse("Sitemap: /B.xml", "Sitemap:", "sitemap: https://a.example/a", "Sitemap: /B.xml")
    assert robots.sitemaps == ("/B.xml", "https://a.example/a")


def test_a_line_cut_by_the_size_limit_is_dropped_with_all_after_it():
    start, end = b"User-agent: *\n#", b"\nDisallow: /a\nAllow: /a"
    full = start + b"x" * (MAX_ROBOTS_BYTES - len(start + end)) + end
    assert Robots.parse(full).allows("/a", "spinrag")
    cut = Robots.parse(full + b"/b\nDisallow: /c\n")
    assert not cut.allows("/a", "spinrag")
    assert cut.allows("/c", "spinrag")


def test_a_pattern_that_would_make_a_regex_backtrack_for_ever_is_matched():
    robots = parse("User-agent: *", "Disallow: /" + "*a" * 1000 + "*b*c$")
    assert robots.allows("/cb" + "a" * 5000 + "c", "spinrag")
    assert not robots.allows("/" + "a" * 5000 + "bc", "spinrag")


def test_thousands_of_agents_can_share_thousands_of_rules():
    agents = [f"User-agent: bot{n % 5000}" for n in range(12_000)]
    robots = parse(*agents, *(f"Disallow: /{n}$" for n in range(12_000)))
    assert not robots.allows("/11999", "bot7")


@seeded
@given(
    st.lists(st.tuples(st.booleans(), st.from_regex(r"[/*][ab/*]{0,5}\$?", fullmatch=True))),
    st.lists(st.text("ab/", max_size=6).map("/".__add__), min_size=5),
)
def test_the_matcher_agrees_with_a_naive_one(rules, paths):
    lines = [f"{'Allow' if allow else 'Disallow'}: {pattern}" for allow, pattern in rules]
    robots = parse("User-agent: *", *lines)
    for path in paths:
        matching = [(len(p), allow) for allow, p in rules if re.match(p.replace("*", ".*"), path)]
        assert robots.allows(path, "spinrag") == max(matching, default=(0, True))[1]


FRAGMENTS = [b"\nUser-agent: *", b"\nDisallow: /", b"\nCrawl-delay: ", b"\nSitemap: ", b"\xff\xfe"]


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary()).map(b"".join), st.text(), st.text())
def test_no_input_raises_and_what_is_quoted_can_be_printed(data, url, agent):
    robots = Robots.parse(data)
    rule = robots.deciding_rule(url, agent)
    "".join([rule.line if rule else "", *robots.sitemaps]).encode()
    assert (robots.crawl_delay(agent) or 0) >= 0
