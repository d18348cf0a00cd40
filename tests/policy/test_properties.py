"""The rules take whatever a site sends."""

import math
from itertools import count

from hypothesis import example, given, settings
from hypothesis import strategies as st

from spinrag.model.document import Link
from spinrag.model.job import Job, JobKind, Via
from spinrag.model.network.response import Headers, Response
from spinrag.model.url import UrlResolver, origin_of
from spinrag.policy.politeness import block_detection
from spinrag.policy.politeness.throttle import retry_after
from spinrag.policy.robots.meta_tags import parse_robots_meta
from spinrag.policy.traps import probe_urls, probes, url_pattern
from spinrag.policy.traps.host_rules import HostTrapRules
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.pattern_stats import HostPatternStats, PatternStats, SectionStats
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.session_params import IrrelevantParams
from spinrag.policy.traps.state import TrapState
from spinrag.policy.urls import destructive_links

ORIGIN = "http://example.org:8080"
NOW = 1_700_000_000.0

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def joined(*pieces: str) -> st.SearchStrategy[str]:
    """Text made of pieces that mean something to a rule, and of pieces that do not."""
    piece = st.sampled_from(pieces) | st.integers(0, 10**5).map(str) | st.text(max_size=3)
    return st.lists(piece, max_size=10).map("".join)


targets = joined(
    *"/ / / ? & = ; . - % %2F .html ?page= ;sid= 2024 /06/ 20240601 cal 0a1b2c3d4e5f".split(),
    "9" * 40,
)
urls = targets.map(lambda target: UrlResolver(ORIGIN).resolve(f"{ORIGIN}/{target}") or f"{ORIGIN}/")
texts = joined("silk ", "web\n", "not found ", "404 ", "\u8718\u86db", "\u0663", "\u00b2")
links = st.lists(st.builds(Link, urls | st.just("mailto:a@b"), st.sampled_from(Via)), max_size=3)
pages = st.builds(PageSample, urls, texts, texts, links.map(tuple), st.booleans())
answers = st.lists(st.none() | st.just(probes.ProbeFailedError) | pages, min_size=1, max_size=3)
dates = st.builds(
    "{}{} {} {} {}:00:00 {}".format,
    st.sampled_from(["", "Wed, "]),
    st.sampled_from([0, 1, 31, 99, 10**30]),
    st.sampled_from(["Jan", "Feb", "Dec", "Foo"]),
    st.sampled_from([0, 1, 69, 2024, 9999, 10_000, 10**30]),
    st.sampled_from([0, 23, 24, -1, 10**400]),
    st.sampled_from(["GMT", "", "+2359", "-2359", "+9999", "-" + "9" * 400]),
) | joined("0001-01-01", "9999-12-31", "T23:59", "+23:59", "-23:59", "Z", " ", ",", ":", ".")
tags = joined("noindex", "none", "max-snippet", "spinrag", "other", ":", ",", " ", "-", "\u0663")
tags |= dates.map("unavailable_after: {}".format)


def run_probe(probe, replies):
    """Run a probe against these replies. Return the URLs that it asked for, and its result."""
    asked = []
    try:
        url = next(probe)
        for turn in count():
            asked.append(url)
            assert turn < 10
            reply = replies[turn % len(replies)]
            if reply is probes.ProbeFailedError:
                url = probe.throw(reply())
            else:
                url = probe.send(reply and PageSample(url, reply.title, reply.text, reply.links))
    except StopIteration as end:
        return asked, end.value


@seeded
@given(st.lists(tags, max_size=2), st.lists(tags, max_size=2))
def test_any_robots_tags_are_read_and_never_undo_a_noindex(contents, headers):
    meta = [("robots", content) for content in contents]
    assert (parse_robots_meta("spinrag", meta, headers, NOW).snippet_limit or 0) >= 0
    assert parse_robots_meta("spinrag", [("robots", "noindex"), *meta], headers, NOW).noindex


@seeded
@given(dates, dates)
@example("9" * 5000, "")
@example("\u0663", "")
def test_any_retry_after_is_a_wait_or_nothing(value, date):
    headers = Headers({"retry-after": [value], "date": [date]})
    wait = retry_after(Response(ORIGIN, 429, headers, b"", True, "", 0, 0), NOW)
    assert wait is None or 0 <= wait < math.inf


@seeded
@given(urls, urls, texts)
def test_any_url_has_a_pattern_that_is_one_word(url, referrer, text):
    """A trap verdict is stored as its pattern, a space, and the evidence."""
    assert " " not in "".join(
        [*url_pattern.url_pattern_of(url), *url_pattern.url_pattern_of(url).generic]
    )
    assert not url_pattern.is_view_of(url, referrer) or "?" in url
    assert not url_pattern.is_plain_path(url, referrer) or not url_pattern.repeats_itself(url)
    assert all(url_pattern.words_from_url(url))
    assert {block_detection.looks_like_login(url), destructive_links.is_destructive(url, text)} <= {
        True,
        False,
    }


@seeded
@given(urls, st.lists(urls, max_size=2), answers, pages)
@example(f"{ORIGIN}/", [], [None], PageSample(ORIGIN))
@example(f"{ORIGIN}/{'9' * 5000}", [], [None], PageSample(ORIGIN))
def test_any_probe_ends_after_a_few_urls_on_the_same_origin(url, others, replies, real_page):
    make_url = probe_urls.sibling_maker(url, others, 2026)
    for probe in (
        probes.probe_pattern(url, others, probes.content_words(real_page), 2026),
        probes.probe_maze(make_url, real_page, lambda _: Novelty.TEXT, lambda _: True),
    ):
        asked, _ = run_probe(probe, replies)
        assert len(asked) <= 3
        assert {origin_of(probed) for probed in asked} <= {ORIGIN}


@seeded
@given(st.lists(pages, max_size=4), st.sets(st.sampled_from(["page", "sid", "(segment 1)"])))
def test_the_job_that_stands_for_a_page_is_never_redundant(read, irrelevant):
    parameters = IrrelevantParams(irrelevant, TrapState(lambda _: True, (), 2026))
    for page in read:
        parameters.learn(page)
        assert not parameters.duplicating_param(page.url, job_id=1)


@seeded
@given(st.lists(st.tuples(pages, st.sampled_from([0, 1, 500])), max_size=4), answers)
def test_any_pages_leave_statistics_that_survive_the_store(visits, replies):
    state = TrapState(is_new=lambda _: True, allowed=(), this_year=2026)
    host_stats, referrer = HostPatternStats(), ""
    rules = HostTrapRules("example.org", "example.org", host_stats, state)
    for id, (page, unproductive) in enumerate(visits * 2):
        job = Job(
            id, page.url, JobKind.PAGE, Via.LINK, 1, 1, unproductive=unproductive, referrer=referrer
        )
        run_probe(rules.check(job), replies)
        rules.on_page(job, page, (link.url for link in page.links))
        referrer = page.url
    assert HostPatternStats.parse(str(host_stats)) == host_stats


names, numbers = st.text(max_size=5), st.floats(allow_nan=False)
records = st.builds(
    PatternStats,
    unproductive=...,
    boundedness=...,
    evidence=names,
    self_linked=numbers,
    is_maze=...,
    examples=st.lists(names, max_size=2),
)
sections = st.builds(SectionStats, st.integers(), numbers, st.booleans())


@seeded
@given(
    st.builds(
        HostPatternStats,
        st.dictionaries(names, records, max_size=2),
        st.dictionaries(names, sections, max_size=2),
        st.sets(names, max_size=2),
        st.sets(names, max_size=2),
    )
)
def test_any_statistics_read_back_as_they_were_written(host_stats):
    assert HostPatternStats.parse(str(host_stats)) == host_stats


def test_statistics_of_format_1_are_read():
    stored = (
        '[{"/a": {"finds": 1, "barren": 2, "details": 3, "longest_barren": 4, "let_down": 5,'
        ' "extent": "finite", "proof": "p", "is_blank_bare": true, "denial": "no", "inbred": 6,'
        ' "maze_trials": 7}}, {"a": {"debt": 8, "inbred": 9}}, [], []]'
    )
    pattern = PatternStats(1, 2, 3, 4, 5, Boundedness.FINITE, "p", True, "no", 6, 7)
    expected = HostPatternStats({"/a": pattern}, {"a": SectionStats(8, 9)})
    assert HostPatternStats.parse(stored) == expected
