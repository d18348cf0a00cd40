"""Walking the trees of real servers."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest

from tests.support.servers.http import page, wait_until

MOMENT = 1_000_000_000  # 9 September 2001


def test_text_is_read_and_all_else_is_known_by_its_name(any_ftp, crawl, collection, found, fate):
    server = any_ftp(
        {
            "README": "spiders spin silk",
            "pub/.message": "hidden silk",
            "pub/guide.html": "<title>Guide</title>silk <a href=gone.txt>gone</a>",
            "pub/long.txt": "silk " * 1000,
            "pub/deep/web-1.0.tar.gz": b"silk" * 10,
            "pub/deep/program": bytes(range(256)),
            "pub/empty": None,
        }
    )
    os.utime(server.root / "pub/deep/web-1.0.tar.gz", (MOMENT, MOMENT))
    crawl(server.url, max_size=300)
    assert set(found("silk")) == {server / p for p in ("README", "pub/.message", "pub/guide.html")}
    for path in ("pub/long.txt", "pub/deep/program", "pub/empty/", "pub/deep/"):
        assert found(f"name:{Path(path).name}") == [server / path]
    (hit,) = collection.search("name:web-1.0.tar.gz").hits
    assert (hit.size, hit.date[:10]) == (40, "2001-09-09")
    assert fate(server / "pub/gone.txt") == "failed not-found"
    assert "RETR /pub/long.txt" not in server.log
    assert "RETR /pub/deep/web" not in server.log


def test_names_only_downloads_nothing_and_keeps_its_connection(any_ftp, crawl, found):
    server = any_ftp({f"{n}/note{n}.txt": "silk" for n in range(10)})
    crawl(server.url, names_only=True, per_host=1)
    assert len(found("name:note*.txt")) == 10
    assert "RETR" not in server.log
    assert server.log.count("USER anonymous") == 1


def test_odd_names_survive_the_round_trip(any_ftp, crawl, found):
    names = [b"a b", b" lead", b"-l", b"100%", b"%41", b"#1", b"why?", b"a;type=d", b"*", b"[a-z]"]
    names += [b"a:b", b"~root", b"back\\slash", b'q"q', "café".encode(), b"a -> b", b"{a,b}"]
    server = any_ftp({b"%s/%s" % (name, name): b"silk %d" % n for n, name in enumerate(names)})
    crawl(server.url)
    paths = {unquote_to_bytes(url.removeprefix(server.url)) for url in found("silk")}
    assert paths == {b"%s/%s" % (name, name) for name in names}


def test_a_name_in_latin_1_is_asked_for_in_latin_1(vsftpd, crawl, found):
    server = vsftpd({b"\xe9t\xe9/caf\xe9.txt": "silk"})
    crawl(server.url)
    assert found("silk") == found("name:café.txt") == [server / "%E9t%E9/caf%E9.txt"]


@pytest.mark.parametrize("folder", ["pub", "web-2.x"])
def test_a_seed_without_its_slash_finds_the_folder(any_ftp, crawl, found, folder):
    server = any_ftp({f"{folder}/a.txt": "silk", "b.txt": "more silk"})
    crawl(server / folder)
    assert found("silk") == [server / f"{folder}/a.txt"]


def test_a_link_without_its_slash_finds_the_folder(vsftpd, serve, crawl, found):
    server = vsftpd({"web-2.1/a.zip": "", "pub/b.zip": "", "c.xyz": ""})
    site = serve({"/": page("home", server / "web-2.1", server / "pub", server / "c.xyz")})
    crawl(site.url, scope="host", names_only=True)
    assert len(found("name:*.zip")) == 2
    assert found("name:c.xyz") == [server / "c.xyz"]


def test_a_forbidden_folder_is_recorded_and_stops_nothing(vsftpd, crawl, records, found):
    closed = [f"closed{n:02}" for n in range(20)]
    server = vsftpd({"blind/a": "", "own.txt": "", "open/a.txt": "silk"} | dict.fromkeys(closed))
    for name, mode in (dict.fromkeys(closed, 0o700) | {"blind": 0o711, "own.txt": 0o600}).items():
        (server.root / name).chmod(mode)
    crawl(server.url)
    for path in ("closed19/", "blind/", "own.txt"):
        record = records()[server / path]
        assert (record.state, record.reason, record.detail[:4]) == ("failed", "blocked", "FTP ")
    assert found("silk") == [server / "open/a.txt"]


def test_robots_txt_hides_names_too(any_ftp, crawl, fate, found):
    rules = "User-agent: *\nDisallow: /private/\nDisallow: /*.iso$"
    server = any_ftp({"robots.txt": rules, "private/a.zip": "", "b.iso": "", "c.zip": ""})
    crawl(server.url)
    assert fate(server / "private/") == fate(server / "b.iso") == "skipped robots"
    assert found("name:*.zip") + found("name:*.iso") == [server / "c.zip"]


def test_include_picks_files_from_all_folders(vsftpd, crawl, found):
    server = vsftpd({"a/b/one.txt": "silk", "a/two.md": "more silk", "a/three.zip": ""})
    crawl(server.url, include=[r"\.txt$"])
    assert found("silk") + found("name:three.zip") == [server / "a/b/one.txt"]


def test_max_pages_counts_requests_and_not_names(vsftpd, crawl, found):
    server = vsftpd({f"{folder}/{n}.zip": "" for folder in "abc" for n in range(20)})
    crawl(server.url, max_pages=3)
    assert len(found("name:*.zip")) == 40


def test_words_that_mean_trouble_on_the_web_are_only_words(pyftpdlib, crawl, found):
    tree = {"trash/delete": "Not found: silk", "login/a.txt": "Are you a robot? silk"}
    server = pyftpdlib(tree, "-u", "anne", "-P", "web")
    crawl(server.url, user="anne:web", allow_plain_ftp=True)
    assert len(found("silk")) == 2


@pytest.mark.slow
def test_a_killed_crawl_goes_on_where_it_was(any_ftp, cli, collection, crawl, found):
    server = any_ftp({f"{n}/{n}.{kind}": f"silk {n}" for n in range(30) for kind in ("txt", "gz")})
    process = cli.start("crawl", server.url, "--delay", 0.1)
    wait_until(lambda: collection.path.exists() and server.log.count("CWD /") > 12)
    process.kill()
    process.wait()
    crawl(server.url)
    assert len(found("silk")) == len(found("name:*.gz")) == 30
    assert server.log.count("CWD /") < 30 + 12
