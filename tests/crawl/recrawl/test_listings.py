"""Visiting FTP servers and Gopher holes again."""

import os
import shutil

import pytest

from tests.support.servers.ftp import write_tree

TREE = {"a.txt": "silk", "same.txt": "silk too", "b.zip": "PK", "c.zip": "PK"}
TREE |= {"old/deep/d.txt": "silk below", "old/e.zip": "PK"}
OLD = ("old/", "old/deep/", "old/deep/d.txt", "old/e.zip")


@pytest.mark.parametrize("checks_first", [False, True])
def test_a_listing_tells_which_files_to_fetch(any_ftp, crawl, recrawl, found, checks_first):
    server = any_ftp(TREE)
    crawl(server.url)
    assert recrawl() == {}
    write_tree(server.root, {"a.txt": "thread", "b.zip": "PK and more", "new/f.zip": "PK"})
    (server.root / "c.zip").unlink()
    shutil.rmtree(server.root / "old")
    expected = {"a.txt": "changed", "b.zip": "changed", "new/": "added", "new/f.zip": "added"}
    expected |= dict.fromkeys(("c.zip", *OLD), "gone")
    expected = {server / path: kind for path, kind in expected.items()}
    if checks_first:
        assert recrawl(check_only=True) == expected
        assert (len(found("silk")), len(found("name:*.zip"))) == (3, 3)
    assert recrawl(all=not checks_first) == expected
    assert (found("silk"), found("thread")) == ([server / "same.txt"], [server / "a.txt"])
    assert sorted(found("name:*.zip")) == [server / "b.zip", server / "new/f.zip"]
    assert server.log.count("RETR /same.txt") == 1

    assert recrawl() == {}
    write_tree(server.root, {path: TREE[path] for path in OLD[2:]})
    assert recrawl() == {server / path: "added" for path in OLD}
    assert len(found("silk")) == 2


def test_a_file_with_a_new_date_and_the_same_text_has_not_changed(pyftpdlib, crawl, recrawl):
    server = pyftpdlib({"a.txt": "silk"})
    crawl(server.url)
    os.utime(server.root / "a.txt", (10**9, 10**9))
    assert recrawl() == recrawl() == {}
    assert server.log.count("RETR /a.txt") == 2


def test_a_new_disallow_takes_names_out_too(pyftpdlib, crawl, recrawl, found):
    server = pyftpdlib({"a.zip": "PK", "b.zip": "PK", "old/c.zip": "PK"})
    crawl(server.url)
    write_tree(server.root, {"robots.txt": "User-agent: *\nDisallow: /a\nDisallow: /old"})
    recrawl()
    assert found("name:*.zip") == [server / "b.zip"]


def test_a_hole_is_read_again(serve_gopher, crawl, recrawl, found):
    hole = serve_gopher({"": ["0One\t/a", "0Two\t/b", "9Loom\t/c"], "/a": "silk", "/b": "silk too"})
    crawl(hole.url)
    assert recrawl() == {}
    hole.routes |= {"": ["0One\t/a", "9Spool\t/d"], "/a": "thread", "/b": None}
    changes = recrawl()
    changes.pop(hole.url, None)
    assert changes == {
        hole / "0/a": "changed",
        hole / "0/b": "gone",
        hole / "9/c": "gone",
        hole / "9/d": "added",
    }
    assert (found("silk"), found("loom")) == ([], [])
