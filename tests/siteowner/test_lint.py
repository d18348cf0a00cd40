"""Each kind of problem is found on its line, and good files are left alone."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinrag.siteowner.robots import lint_groups
from spinrag.siteowner.robots.lint import MAX_PROBLEMS_PER_KIND, lint
from tests.support.cases import CASES

ALL = "User-agent: *\n"


def found(text: str | bytes) -> list[tuple[str, int | None]]:
    data = text.encode() if isinstance(text, str) else text
    return [(problem.kind, problem.line_number) for problem in lint(data)]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("Dissallow: /a", "misspelt-field"),
        ("Disalloww: /a", "misspelt-field"),
        ("Dis allow: /a", "misspelt-field"),
        ("Alow: /a", "misspelt-field"),
        ("User agent: a", "misspelt-field"),
        ("User-agents: a", "misspelt-field"),
        ("User\u2013agent: a", "misspelt-field"),
        ("\ufeffDisallow: /a", "misspelt-field"),
        ("Sitmap: https://example.org/s.xml", "misspelt-field"),
        ("Disallow /a", "syntax"),
        ("\xa0Disallow: /a", "syntax"),
        ("/a/", "syntax"),
        ("<!-- cached -->", "syntax"),
        ("User-agent: a Disallow: /", "syntax"),
        ("https://example.org/sitemap.xml", "syntax"),
        ("Crawl-delay: 5s", "bad-value"),
        ("User-agent:", "bad-value"),
        ("User-agent: *bot", "bad-value"),
        ("User-agent: a, b", "bad-value"),
        ("User-agent: GPTBot CCBot", "bad-value"),
        ("User-agent: Mozilla/5.0 (compatible; Googlebot/2.1)", "bad-value"),
        ("Disallow: /#top", "bad-value"),
        ("Disallow: drafts/", "never-applies"),
        ("Disallow: https://example.org/a", "never-applies"),
        ('Disallow: "/a"', "never-applies"),
        ("Disallow: /a/, /b/", "never-applies"),
        (r"Disallow: /*\.pdf$", "never-applies"),
        ("Disallow: /page/[0-9]+", "never-applies"),
        ("Disallow: /*.php$?x", "never-applies"),
        ("Disallow: /robots.txt", "never-applies"),
        ("User-agent: Goglebot", "misspelt-agent"),
        ("Noindex: /a", "unknown-field"),
        ("Block: /a", "unknown-field"),
        ("Sitemap: /sitemap.xml", "relative-sitemap"),
        ("Disallow: /secret-plans/", "secret-path"),
        ("Disallow: /files/dbBackup2024/", "secret-path"),
        ("Disallow: /.git/", "secret-path"),
        ("Disallow: /old/shop.sql.gz", "secret-path"),
        ("Disallow: /admin/passwords.txt", "secret-path"),
    ],
)
def test_a_faulty_line_is_named(line, kind):
    assert found(f"{ALL}{line}\n") == [(kind, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# <html> is not for us\n",
        f"\ufeff{ALL}Disallow:\r\n",
        f"Sitemap: https://example.org/s.xml\n{ALL}disallow : /a # old\nCrawl-delay: 0.5",
        f"{ALL}Disallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\nAllow: /",
        f"{ALL}Disallow: /core/\nAllow: /core/*.css$\nDisallow: *.gif$\nDisallow: /$metadata",
        f"{ALL}Disallow: /\nAllow: /$",
        f"{ALL}Disallow: /admin/\nDisallow: /private/\nDisallow: /user/password/",
        f"{ALL}Disallow: /*.sql$\nDisallow: /*/*.git\nDisallow: /secretary/\nDisallow: /a.keynote",
        f"{ALL}Disallow: /my files/café\nHost: example.org\nContent-Signal: ai-train=no",
        f"{ALL}Disallow: /a/\nUser-agent: Offline Explorer\nUser-agent: Yandex\nDisallow: /",
        f"{ALL}Disallow: /a/b\nUser-agent: a\nDisallow: /a",
        f"{ALL}Disallow: /a/\nUser-agent: a\nAllow: /a/",
        f"{ALL}Disallow: /a/\nUser-agent: Mediapartners-Google\nDisallow:",
        f"{ALL}Disallow: /\nUser-agent: Googlebot\nAllow: /",
        f"User-agent: a\n{ALL}Disallow: /a/\nUser-agent: a\nDisallow: /b/",
        "User-agent: a\nUser-agent: b\nDisallow: /x\nUser-agent: b\nAllow: /x",
    ],
)
def test_a_good_file_has_no_problems(text):
    assert found(text) == []


@pytest.mark.parametrize("name", ["astore.amazon.com-", "twitter.com-", "www.flot.com-", ""])
def test_the_files_of_real_sites_raise_no_alarm(name):
    path = CASES / "robots/crawler-commons" / (f"{name}robots.txt" if name else "wildcards.txt")
    if not path.exists():
        pytest.skip("the outside cases are absent")
    assert found(path.read_bytes()) == []


def test_a_rule_above_the_first_group_binds_nobody():
    assert found(f"Disallow: /a\nCrawl-delay: 1\n{ALL}Disallow: /b") == [
        ("outside-group", 1),
        ("outside-group", 2),
    ]


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        ("Disallow: /a", "Allow: /a"),
        ("Disallow: /café", "Allow: /caf%c3%a9"),
        ("Disallow: /", "Allow: /*"),
        ("Allow: /a/", "Disallow: /a/*"),
        ("Allow: /a.js$", "Disallow: /*a*.js$"),
    ],
)
def test_a_rule_that_always_loses_is_named_with_the_one_that_wins(loser, winner):
    [problem] = lint(f"{ALL}{loser}\n{ALL}{winner}".encode())
    assert (problem.kind, problem.line_number, problem.line) == ("never-applies", 2, loser)
    assert f'"{winner}" (line 4)' in problem.message


@pytest.mark.parametrize("own", ["Disallow: /c/", "Allow: /", "Disallow:", "Crawl-delay: 5"])
def test_a_named_group_that_drops_the_common_rules_is_told_which(own):
    [problem] = lint(f"{ALL}Disallow: /a/\nDisallow: /b/\n\nUser-agent: Bingbot\n{own}".encode())
    assert (problem.kind, problem.line_number) == ("drops-rules", 5)
    assert "/a/ (line 2), /b/ (line 3)" in problem.message


def test_a_delay_alone_does_not_end_a_group():
    text = f"{ALL}Crawl-delay: 5\n\nUser-agent: GPTBot\nDisallow: /"
    assert found(text) == [("joined-groups", 4)]


@pytest.mark.parametrize(
    "page",
    [
        "\ufeff\n<!DOCTYPE html>\n<p>Not found\n<p>Try again",
        f"<html><pre>\n{ALL}Disallow: /</pre>",
        "<br />\n<b>Fatal error</b>: no database",
    ],
)
def test_a_page_in_its_place_is_one_problem(page):
    assert found(page) == [("html", None)]


def test_what_is_not_utf_8_text_is_said_to_be_so():
    text = f"{ALL}Disallow: /café\n"
    for data in (text.encode("utf-16"), text.encode("utf-16-le"), gzip.compress(text.encode())):
        assert found(data) == [("encoding", None)]
    assert found(text.encode("latin-1")) == [("encoding", 2)]


def test_a_file_that_robots_may_cut_short_is_too_large():
    assert found(ALL + "#" * 600_000) == [("too-large", None)]


def test_a_flood_of_one_kind_is_counted():
    problems = lint(b"?\n" * (MAX_PROBLEMS_PER_KIND + 7))
    assert len(problems) == MAX_PROBLEMS_PER_KIND + 1
    assert "7 more" in problems[-1].message


def test_comparing_that_is_cut_short_is_reported(monkeypatch):
    monkeypatch.setattr(lint_groups, "MAX_COMPARISONS", 50)
    rules = "".join(f"Allow: /a*{n}\nDisallow: /b*{n}\n" for n in range(20))
    assert found(ALL + rules) == [("too-large", None)]


PARTS = [b"User-agent", b"Disallow", b"Allow", b"Sitemap", b"\xff", b"\xc2\xa0", b"\xe2\x80\xa8"]
PARTS += [bytes([byte]) for byte in b":: \n\n\r/*$#%a\0\x1b\x1c"]


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=40).map(b"".join))
def test_any_bytes_give_problems_that_are_safe_to_print(data):
    for problem in lint(data):
        assert not {"\n", "\x1b", "\udcff"} & {*problem.line, *problem.message, *problem.remedy}
