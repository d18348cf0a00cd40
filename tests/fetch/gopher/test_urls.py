"""Normalising Gopher URLs, and the rules that apply to them."""

import pytest

from spinrag import Robots
from spinrag.model.errors import UsageError
from spinrag.model.options import Options
from spinrag.model.schemes.gopher import item_at, path_for
from spinrag.model.seed import Seed
from spinrag.model.url import UrlResolver, parse_url
from spinrag.policy.traps.gopher_urls import as_gopher_url, as_web_url
from spinrag.policy.urls.blocked_ports import port_refusal
from spinrag.policy.urls.scope import Scope


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("GOPHER://Hole.Example:70", "gopher://hole.example/"),
        ("gopher://jo:pw@h:070/1", "gopher://h/"),
        ("gopher://[0::1]:80/1/", "gopher://[::1]:80/1/"),
        ("gopher://h/0/a/../b/./c", "gopher://h/0/a/../b/./c"),
        ("gopher://h/0/c# or?what 100%", "gopher://h/0/c%23%20or%3Fwhat%20100%25"),
        ("gopher://h/0/%7ejo/caf%e9/é\\", "gopher://h/0/~jo/caf%E9/%C3%A9%5C"),
        ("gopher://h/h/page.html#top", "gopher://h/h/page.html"),
        ("gopher://h/hURL:https://a.example/?q", "https://a.example/?q"),
        ("ftp://jo:pw@H:21/a", "ftp://h/a"),
        ("ftps://jo:pw@H:990", "ftps://h/"),
    ],
)
def test_a_url_has_one_form_typed_or_linked(written, url):
    assert parse_url(written) == UrlResolver("https://a.example/").resolve(written) == url
    assert parse_url(url) == url


@pytest.mark.parametrize("url", ["gopher:", "gopher:///1", "gopher://h:70000/", "gopher://a b/"])
def test_a_url_without_a_sound_server_is_none(url):
    assert UrlResolver("https://a.example/").resolve(url) is None
    with pytest.raises(UsageError):
        parse_url(url)


def test_every_byte_of_a_selector_survives():
    item = b"0" + bytes(range(256))
    url = UrlResolver("gopher://h/1/menu").resolve(path_for(item))
    assert item_at(url) == item
    assert as_gopher_url(as_web_url(url)) == url


@pytest.mark.parametrize(
    ("seed", "inside", "outside"),
    [
        ("gopher://h/", "gopher://h/0anything", "http://h/"),
        ("gopher://h/1/", "gopher://h/0anything", "ftp://h/"),
        ("gopher://h/1/log", "gopher://h/0/log/a.txt", "gopher://h/1/logbook"),
        ("gopher://h/0/log/a.txt", "gopher://h/1log", "gopher://h/"),
        ("gopher://h/11/log", "gopher://h/00/log/a.txt", "gopher://h/00/a.txt"),
        ("http://h/", "https://h/a", "gopher://h/"),
        ("ftp://h/", "ftps://h/a", "https://h/"),
    ],
)
def test_prefix_keeps_to_protocol_and_selector_and_host_does_not(seed, inside, outside):
    prefix, host = (Scope(Seed(1, seed, Options(scope=s), (seed,))) for s in ("prefix", "host"))
    assert prefix.contains(inside)
    assert not prefix.contains(outside)
    assert host.contains(outside)


@pytest.mark.parametrize(
    ("rule", "closed", "open"),
    [
        ("/a/", ["1/a", "0/a/b", "1a", "00/a/b"], ["", "1/ab", "0/b/a/"]),
        ("a/", ["1/a", "0a/b"], ["0b"]),
        ("/a b?", ["0/a%20b%3Fc"], ["0/a%20b"]),
        ("/1", ["1/1"], ["1/a"]),
        ("/", ["", "0a", "1/a"], []),
    ],
)
def test_robots_rules_match_selectors(rule, closed, open):
    robots = Robots.parse(f"User-agent: *\nDisallow: {rule}".encode())
    assert [i for i in closed + open if robots.allows(f"gopher://h/{i}", "spinrag")] == open


def test_only_a_seed_may_name_the_port_of_another_service():
    for url in ("gopher://h:25/", "gopher://h:6379/0a", "gopher://h:21/", "ftp://h:70/"):
        assert port_refusal(url, "http://h/").reason == "unsafe"
        assert port_refusal(url, url) is None
    for url in ("gopher://h/", "gopher://[::1]/", "gopher://h:7070/", "ftp://h:2121/"):
        assert port_refusal(url, "http://h/") is None
