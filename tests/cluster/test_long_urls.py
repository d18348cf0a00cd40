"""An index row of PostgreSQL holds 2,704 bytes, and no text from a site may outgrow it."""

import json
import random
import string

import pytest

import spinrag
from spinrag.warc.surt import MAX_KEY_CHARACTERS, full_surt
from tests.released.stores import load
from tests.support.servers.http import page, redirect

CYRILLIC = "".join(map(chr, range(0x430, 0x450)))


def noise(length, alphabet=string.ascii_lowercase):
    """Return text that PostgreSQL cannot compress."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def test_urls_that_grow_in_their_keys_are_archived_and_indexed_in_order(serve, crawl, collection):
    stem = "/" + noise(1990, "ghijklmnopqrstuvwxyz%%%%%%")
    paths = [stem + end for end in ("b", "c", "a", "")] + ["/a", "/z"]
    site = serve({"/": page("home", *paths)}, lambda request: page(f"silk {request.path[-3:]}"))
    assert len(full_surt(site / stem)) > 2_704
    crawl(site.url, archive=True, allow_trap="all")
    collection.recrawl(all=True)
    lines = (collection.path / "archive/index.cdxj").read_text().splitlines()
    assert lines == sorted(lines)
    keys = {json.loads(line.split(" ", 2)[2])["url"]: line.split()[0] for line in lines}
    assert keys.items() >= {site / path: full_surt(site / path) for path in paths}.items()


def test_long_links_folders_and_redirects_stop_neither_a_crawl_nor_a_recrawl(
    serve, crawl, collection, found
):
    folder, wide = f"/{noise(2000)}/", noise(3000, CYRILLIC)
    links = [f"/{noise(9000)}", f"/{wide}", f"mailto:{wide}", f"gopher://127.0.0.1/1{wide}"]
    links += [f"other://{wide}/", f"http://{noise(250, CYRILLIC)}.invalid/", "/moved", "/away"]
    links += [f"{folder}{n}" for n in range(6)]
    routes = {
        "/": page("home", *links),
        "/moved": page("orb"),
        "/away": redirect(f"/{noise(7000)}"),
    }
    site = serve(routes, lambda request: page(f"<p>silk {request.path[-2:]}<p>the same footer"))
    crawl(site.url, archive=True, ascend=True, allow_trap="all", scope="host")
    site.routes["/moved"] = redirect(f"/{noise(6000)}", 301)
    collection.recrawl(all=True)
    assert set(found("silk")) >= {site / f"{folder}{n}" for n in range(6)}
    assert len(site.requests_for("/moved")) >= 2


def test_the_detail_of_a_trap_may_have_any_length(serve, crawl, collection):
    crawl(serve({"/": page("silk")}).url)
    detail = noise(5000, CYRILLIC)
    with collection._location.open() as db:
        db.run("UPDATE urls SET state = 'skipped', reason = 'trap', detail = ?", detail)
    assert {record.detail for record in collection.export(all=True)} == {detail}


def test_a_seed_that_is_too_long_is_passed_over_or_refused(serve, crawl, found, caplog):
    site = serve({"/": page("silk")})
    long = site / noise(1000, CYRILLIC)
    for seeds, options in (([long], {}), ([site.url], {"like": long})):
        with pytest.raises(spinrag.UsageError, match="is too long"):
            crawl(*seeds, **options)
    crawl(long, site.url)
    assert found("silk") == [site.url]
    assert "The crawl goes on without it" in caplog.text


def test_an_older_collection_with_a_long_key_can_be_copied(tmp_path, database, collection):
    old = load(1, tmp_path / "old")
    assert old.sql(f"UPDATE captures SET key = key || '{noise(5000)}' RETURNING id")
    old.collection.copy(database)
    with collection._location.open() as db:
        assert db.value("SELECT max(length(key)) FROM captures") == MAX_KEY_CHARACTERS
