import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.model.errors import UsageError
from spinrag.model.url import UrlResolver, has_scheme, host_of, origin_of, parse_url, site_of, split
from tests.support.cases import load

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

PAGE = "https://a.example/forum/t/7/?page=2"
NO_DESTINATION = ("javascript:", "data:", "blob:", "about:")


# can_ada 3.0 differs from the standard on 15 cases, of three kinds.
KNOWN_DIFFERENCES = re.compile(
    r"^non-special:opaque\s+(\?hi|#hi)$"  # it leaves a space at the end of an opaque path unescaped
    r"|xn--(pokxncvks$|/)"  # it refuses a host whose Punycode is invalid
    r"|^(foo|wss)://host/ !.*\^",  # it leaves ^ in a path unescaped
    re.IGNORECASE,
)


def whatwg_cases() -> list[dict]:
    cases = [case for case in load("url/urltestdata.json") if isinstance(case, dict)]
    cases = [c for c in cases if not c.get("href", "").startswith(("gopher:", "ftps:"))]  # ours
    return [c for c in cases if c.get("failure") or not KNOWN_DIFFERENCES.search(c["input"])]


def expected(case: dict) -> str | None:
    """What the standard gives, less the fragment and the credentials."""
    if case.get("failure"):
        return None
    url = case["href"].partition("#")[0]
    return re.sub(r"//[^/]*@", "//", url, count=1) if case["username"] or case["password"] else url


def typed(text: str) -> str | None:
    try:
        return parse_url(text)
    except UsageError:
        return None


def test_links_resolve_as_the_whatwg_cases_say():
    def passes(case: dict) -> bool:
        url = expected(case)
        # Nothing can be relative to about:blank, so it stands in for no base.
        found = UrlResolver(case["base"] or "about:blank").resolve(case["input"])
        return found == (None if url is None or url.startswith(NO_DESTINATION) else url)

    assert [(case["input"], case["base"]) for case in whatwg_cases() if not passes(case)] == []


def test_typed_urls_parse_as_the_whatwg_cases_say():
    cases = [case for case in whatwg_cases() if not case["base"] and has_scheme(case["input"])]
    assert cases
    assert [case["input"] for case in cases if typed(case["input"]) != expected(case)] == []


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("../../u/3", "https://a.example/forum/u/3"),
        ("#top", PAGE),
        ("//B.example:443", "https://b.example/"),
        (" /docs\n/get/\t", "https://a.example/docs/get/"),
        ("/index.php?/topic/5/&do=x&a", "https://a.example/index.php?/topic/5/&do=x&a"),
        ("/%7ejo/é", "https://a.example/%7ejo/%C3%A9"),
        ("http://jo:secret@b.example/@jo", "http://b.example/@jo"),
        ("http://my_shop.example/", "http://my_shop.example/"),
        ("http://ab--1.example/", "http://ab--1.example/"),
        ("http://b.example:/x", "http://b.example/x"),
        ("http://bücher.example/", "http://xn--bcher-kva.example/"),
        ("mailto:jo@a.example", "mailto:jo@a.example"),
    ],
)
def test_a_link_resolves_as_in_a_browser(href, url):
    assert UrlResolver(PAGE).resolve(href) == url


@pytest.mark.parametrize(
    "href", ["http://[oops", "//" + "蛛" * 300, " JavaScript:go()", "data:,a", "about:blank"]
)
def test_a_link_that_is_broken_or_leads_nowhere_gives_none(href):
    assert UrlResolver(PAGE).resolve(href) is None


def test_a_query_is_written_in_the_encoding_of_the_page_and_a_path_in_utf8():
    url = UrlResolver(PAGE, "cp1252").resolve("/é?é=新")
    assert url == "https://a.example/%C3%A9?%E9=%26%2326032%3B"


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" A.example ", "https://a.example/"),
        ("localhost:8000/docs", "https://localhost:8000/docs"),
        ("[::1]:8000", "https://[::1]:8000/"),
        ("HTTP://jo:secret@a.example/#top", "http://a.example/"),
        ("jo:secret@a.example", "https://a.example/"),
        ("//a.example/docs", "https://a.example/docs"),
        ("http:/a.example", "http://a.example/"),
        ('"http://a.example/"', "http://a.example/"),
        ("\u201c<a.example/notes.txt>\u201d", "https://a.example/notes.txt"),
    ],
)
def test_a_typed_url_needs_no_scheme(text, url):
    assert parse_url(text) == url


@pytest.mark.parametrize("text", ["/srv/www", "./site", "~/site", "C:\\site", "seeds.txt"])
def test_the_path_of_a_file_is_not_taken_for_a_host(text):
    with pytest.raises(UsageError, match="looks like a file"):
        parse_url(text)


@pytest.mark.parametrize(
    "text", ["https://jo:secret@[oops/", "https://jo:secret/#@a.example", "two words", ""]
)
def test_a_mistyped_url_is_refused_without_showing_its_password(text):
    with pytest.raises(UsageError, match="is not a URL") as refusal:
        parse_url(text)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "origin", "site", "host"),
    [
        ("https://www.a.example/x", "https://www.a.example", "a.example", "a.example"),
        ("http://a.example:81/?b/c", "http://a.example:81", "a.example:81", "a.example"),
        ("http://www.example/", "http://www.example", "www.example", "www.example"),
        ("http://[::1]:81/", "http://[::1]:81", "[::1]:81", "[::1]"),
        ("mailto:jo@a.example", "", "", ""),
    ],
)
def test_a_site_joins_twins_and_a_host_joins_ports_too(url, origin, site, host):
    assert (origin_of(url), site_of(url), host_of(url)) == (origin, site, host)


PARTS = ["http://", "//", "b.example", "jo:pw@", "..", "%2e", "\ud800", *"/\\?#:@% \né"]
hrefs = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=10).map("".join)


@seeded
@given(hrefs, st.sampled_from(["utf-8", "cp1252", "shift_jis"]))
def test_resolving_never_raises_and_resolving_again_changes_nothing(href, encoding):
    base = UrlResolver(PAGE, encoding)
    url = base.resolve(href)
    if url is not None and url.startswith(("http:", "https:")):
        assert base.resolve(url) == parse_url(url) == "".join(split(url)) == url
        assert url.isascii()
        assert "#" not in url
        assert "@" not in origin_of(url)
