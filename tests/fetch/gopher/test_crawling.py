"""Holes that do what gophernicus and pygopherd do not."""

import threading
from itertools import repeat

import pytest

from spinrag.fetch.gopher import client
from spinrag.policy.urls import blocked_ports
from tests.support.documents import pdf
from tests.support.servers.http import PATIENCE_SECONDS, page

ERRORS = {
    "item": b"3'/x' doesn't exist!\t\terror.host\t1\r\niSorry.\t\terror.host\t1\r\n.\r\n",
    "way-back": ["iMy hole", "3No such file", "1Home\t/"],
    "bare": b"3 not found\r\n",
    "words": b"Error: File or directory not found!\n",
    "plus": b"--1\r\n1 Admin <a@h>\r\nItem is not available\r\n.\r\n",
}


def menu_of(type, selectors):
    return [f"{type}Item\t{selector}" for selector in selectors]


def test_odd_selectors_are_sent_as_they_were_written(serve_gopher, serve, crawl, found):
    listed = ["/c#", "/a?b=c", "/a?", " a b ", "/100%", "/%41", "/../a", "//a", "caf\udce9", "a\\b"]
    hole = serve_gopher({"": menu_of("0", listed)}, lambda selector: f"silk {selector!a}")
    site = serve({"/": page("web", hole.url + "0/linked#1?a/../b")})
    crawl(hole.url, site.url, hole.url + "0/typed #?\udce9")
    assert sorted(hole.items) == sorted(["", "/linked#1?a/../b", "/typed #?\udce9", *listed])
    assert len(found("silk")) == len(listed) + 2


def test_errors_are_failures_whatever_was_asked_for(serve_gopher, crawl, records):
    hole = serve_gopher({"": menu_of("0", ERRORS) + menu_of("1", ERRORS), **ERRORS})
    crawl(hole.url)
    fates = {(r.state, r.reason) for url, r in records().items() if url != hole.url}
    assert fates == {("failed", "not-found")}


def test_what_only_looks_like_an_error_is_a_page(serve_gopher, crawl, found):
    texts = {
        "mice": "3 blind mice and silk",
        "table": "30\t12\t5\t7\n31\tsilk\t5\t7\n",
        "essay": "Error: file not found\nis a line on silk that we all know.",
        "poem": "Not found\nis silk. Are you a robot?",
    }
    menus = {"mixed": ["3Cannot open a file", "iOf silk", "0More\tmice"]}
    hole = serve_gopher({"": menu_of("0", texts) + menu_of("1", menus), **texts, **menus})
    crawl(hole.url)
    assert len(found("silk")) == len(texts) + len(menus)


def test_a_busy_server_is_asked_again(serve_gopher, crawl, found):
    answers = iter([["3Too many connections, try again later"], ["isilk"]])
    hole = serve_gopher({"": lambda selector: next(answers)})
    crawl(hole.url)
    assert found("silk") == [hole.url]


@pytest.mark.parametrize("size", [1, 1000])
def test_dots_are_undoubled_only_where_a_dot_closes_the_text(serve_gopher, crawl, records, size):
    texts = {
        "framed": (b"one\r\n..two\r\n..\r\nthree\r\n.\r\n", "one\n.two\n.\nthree"),
        "bare-lf": (b"uno\n..dos\n.", "uno\n.dos"),
        "unframed": (b"een\n..twee\n.\ndrie.\n", "een\n..twee\n.\ndrie."),
    }

    def in_pieces(selector):
        body = texts[selector][0] if selector in texts else b""
        return (body[at : at + size] for at in range(0, len(body), size))

    hole = serve_gopher({"": menu_of("0", texts)}, in_pieces)
    crawl(hole.url)
    assert [records()[hole / f"0{name}"].text for name in texts] == [t for _, t in texts.values()]


def test_texts_are_decoded_without_a_label(serve_gopher, crawl, records):
    texts = {
        "cp437": "╔════════╗\n║ Müller ║",
        "cp1252": "He said “silk”and it\N{RIGHT SINGLE QUOTATION MARK}s so",
        "shift_jis": "A、B、C。日本語の文章です",
    }
    hole = serve_gopher(
        {"": menu_of("0", texts), **{name: t.encode(name) for name, t in texts.items()}}
    )
    crawl(hole.url)
    assert {name: records()[hole / f"0{name}"].text for name in texts} == texts


def test_a_reply_is_read_as_what_it_is(serve_gopher, crawl, fate, found):
    hole = serve_gopher(
        {
            "": ["0A\tmenu", "1B\ttext", "0C\thtml", "0D\tbinary", "dE\tpdf"],
            "menu": ["0Deeper\tdeeper"],
            "deeper": "gossamer",
            "text": "Just some prose about cobwebs.",
            "html": "<html><p>An <b>orb</b><a href='deepest'></a>",
            "binary": bytes(range(32)) * 40,
            "pdf": pdf("A dragline"),
        }
    )
    crawl(hole.url)
    for word, item in [("gossamer", "0deeper"), ("cobwebs", "1text"), ("orb", "0html")]:
        assert found(word) == [hole / item]
    assert found("dragline") == [hole / "dpdf" + "#page=1"]
    assert found("href") == []
    assert fate(hole / "0binary") == "noted binary"


def test_replies_end_even_if_their_connections_do_not(
    serve_gopher, crawl, fate, found, monkeypatch
):
    monkeypatch.setattr(client, "LINGER_SECONDS", 0.05)
    over = threading.Event()

    def lingering(body):
        yield body
        over.wait(PATIENCE_SECONDS)

    hole = serve_gopher(
        {
            "": lingering(b"0A\ttext\r\n0B\tflood\r\n1C\tlines\r\n.\r\n"),
            "text": lingering(b"silk\r\n.\r\n"),
            "flood": repeat(b"..and on\r\n" * 1000, 100_000),
            "lines": repeat(b"iand on\t\th\t1\r\n" * 1000, 100_000),
        }
    )
    crawl(hole.url, max_size=200_000)
    over.set()
    assert found("silk") == [hole / "0text"]
    assert fate(hole / "0flood") == fate(hole / "1lines") == "failed too-large"


def test_what_wants_input_or_holds_a_command_is_never_opened(serve_gopher, serve, crawl, fate):
    hole = serve_gopher({"": ["7Search\ts", "8Telnet\tt", "TMainframe\tm", "2Phone book\tp"]})
    queries = [hole.url + item for item in ("7s%09silk", "1s%09silk")]
    commands = [hole.url + item for item in ("0a%0D%0Ab", "1a%0Ab", "0a%00")]
    site = serve({"/": page("web", hole.url, *queries, *commands)})
    crawl(site.url, scope="host")
    assert hole.items == [""]
    assert {fate(hole / item) for item in ("7s", "8t", "Tm", "2p")} == {"indexed interactive"}
    assert {fate(url) for url in queries} == {"noted interactive"}
    assert {fate(url) for url in commands} == {"skipped unsafe"}


def test_the_port_of_another_service_hears_nothing_until_a_seed_names_it(
    serve_gopher, serve, crawl, fate, monkeypatch
):
    hole = serve_gopher({"": ["0Text\ttext"], "text": "silk"})
    monkeypatch.setattr(blocked_ports, "_OTHER_SERVICE_PORTS", {hole.port})
    crawl(serve({"/": page("web", hole / "0text")}).url, scope="host")
    assert (fate(hole / "0text"), hole.requests) == ("skipped unsafe", [])
    crawl(hole.url)
    assert fate(hole / "0text") == "indexed"


@pytest.mark.parametrize("selector", ["robots.txt", "/robots.txt", "0/robots.txt"])
@pytest.mark.parametrize("missing", [b"", ["iHome of an agent", "0Text\t/a"]])
def test_robots_txt_is_found_and_obeyed(serve_gopher, crawl, fate, found, selector, missing):
    robots = "User-agent: *\r\nDisallow: /private/\r\n.\r\n"
    hole = serve_gopher(
        {"": ["1No\t/private", "ISecret\t/private/a", "0Yes\t/a"], selector: robots}, missing
    )
    crawl(hole.url)
    assert hole.items == ["", "/a"]
    assert fate(hole / "1/private") == "skipped robots"
    assert hole / "I/private/a" not in found("secret")


def test_a_seed_in_a_folder_stays_there(serve_gopher, crawl):
    hole = serve_gopher(
        {"/log": ["0Entry\t/log/a", "1Home\t", "1Other\t/logbook"], "/log/a": "silk"}
    )
    crawl(hole / "1/log")
    assert hole.items == ["/log", "/log/a"]


def test_names_only_opens_menus_alone(serve_gopher, crawl, found):
    hole = serve_gopher({"": ["1Room\t/a"], "/a": ["0Gossamer\t/a/b"]})
    crawl(hole.url, names_only=True)
    assert hole.items == ["", "/a"]
    assert found("gossamer type:text") == [hole / "0/a/b"]


@pytest.mark.slow
def test_the_demo_finds_its_hole(cli):
    assert "/0/spiders/veronica.txt" in cli("demo").stdout
