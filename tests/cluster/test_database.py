"""--database, and `copy`."""

import psycopg
import pytest

import spinrag
from spinrag.store.db.postgres.dsn import Dsn
from tests.support.servers.http import page
from tests.support.services import PASSWORD

pytestmark = pytest.mark.slow

ROUTES = {
    "/": page("home of the orb weaver", "/a", "/twin", "/gone", title="Home"),
    "/a": page("silk and dew"),
    "/twin": page("silk and dew"),
}


def test_any_machine_searches_what_another_crawled(serve, machine, tmp_path):
    site = serve(ROUTES)
    assert machine("a")("crawl", site.url, "--delay", 0).returncode == 0
    assert site / "a" in machine("b")("search", "dew").stdout
    assert not list(tmp_path.glob("*/store.sqlite"))


def test_the_flag_may_stand_before_or_after_the_command(serve, crawl, machine, database):
    crawl(serve(ROUTES).url)
    for arguments in (("--database", database, "status"), ("status", "--database", database)):
        done = machine("b")(*arguments, env={"SPINRAG_DATABASE": ""})
        assert "indexed" in done.stdout
        assert PASSWORD not in done.stdout + done.stderr


def test_a_folder_does_not_keep_the_index_of_another_store(serve, crawl, collection, found):
    crawl(serve({"/": page("silk")}).url)
    local = spinrag.Collection(collection.path, database="")
    local.crawl(serve({"/": page("dew")}).url, delay=0)
    assert (local.search("silk").total, local.search("dew").total) == (0, 1)
    assert (len(found("silk")), len(found("dew"))) == (1, 0)


def test_a_copy_there_and_back_is_whole_and_goes_on(
    serve, on_sqlite, collection, database, tmp_path
):
    site = serve(ROUTES)
    on_sqlite.crawl(site.url, delay=0, archive=True, max_pages=2)
    before = list(on_sqlite.export(all=True))
    there = on_sqlite.copy(database)
    assert there.urls == len(before)
    assert f"-C {on_sqlite.path}" in there.notes[0]
    shared = spinrag.Collection(on_sqlite.path, database=database)
    assert list(shared.export(all=True)) == before

    shared.crawl(max_pages=None)
    assert sorted(set(site.pages)) == site.pages
    copied = shared.copy(tmp_path / "back")
    back = spinrag.Collection(tmp_path / "back")
    assert (copied.files, copied.notes) == (2, ())
    assert list(back.export(all=True)) == list(shared.export(all=True))
    assert back.status().states == shared.status().states
    assert back.census() == shared.census()
    assert back.search("dew").total == 1
    assert back.mirror(tmp_path / "mirror").pages >= 2


def test_a_copy_overwrites_nothing(serve, on_sqlite, crawl, database, found):
    crawl(serve({"/": page("silk")}).url)
    on_sqlite.crawl(serve({"/": page("dew")}).url, delay=0)
    with pytest.raises(spinrag.SpinragError, match="holds a collection already"):
        on_sqlite.copy(database)
    assert len(found("silk")) == 1


def test_the_tables_of_another_program_are_left_alone(postgresql, tmp_path, dead_url):
    with psycopg.connect(postgresql.url) as db:
        db.execute("CREATE SCHEMA theirs; CREATE TABLE theirs.urls (url TEXT)")
    theirs = spinrag.Collection(tmp_path, database=f"{postgresql.url}?schema=theirs")
    with pytest.raises(spinrag.SpinragError, match="tables of another program"):
        theirs.crawl(dead_url)


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ("status --database {wrong}", 1, "password authentication failed"),
        ("crawl http://127.0.0.1/ --database postgresql://u:{secret}@{dead}/x", 1, "refused"),
        ("status --database postgresql://u@{dead}/x?password={secret}", 1, "refused"),
        ("status --database postgresql://u:{secret}%zz@{dead}/x", 1, "cannot connect"),
        ("status --database postgresql://u:a/{secret}@{dead}/x", 2, "%2F"),
        ("status --database postgresql://u:a@{secret}@{dead}/x", 2, "%40"),
        ("status --database mysql://u:{secret}@{dead}/x", 2, "wants a URL"),
        ("status -C postgresql://u:{secret}@{dead}/x", 2, "goes in --database"),
        ("status -C postgresql+psycopg://u:{secret}@{dead}/x", 2, "no other URL"),
        ("status --database postgresql://u@{dead}/x?password=a&{secret}", 2, "%26"),
        ("status postgresql://u:{secret}@{dead}/x", 2, "unexpected extra argument"),
    ],
)
def test_no_message_holds_the_password(machine, database, dead_url, arguments, code, says):
    secret = "tr0ub4dor"
    wrong, dead = database.replace(PASSWORD, secret), dead_url.split("/")[2]
    done = machine("a")(*arguments.format(secret=secret, wrong=wrong, dead=dead).split())
    assert (done.returncode, says in done.stderr) == (code, True), done.stderr
    assert secret not in done.stderr + done.stdout


def test_an_address_keeps_its_parameters_for_libpq_and_its_password_to_itself():
    address = Dsn.parse("postgresql://u:p%40ss@db:5/x?sslmode=require&schema=news")
    assert (address.url, address.schema) == ("postgresql://u:p%40ss@db:5/x?sslmode=require", "news")
    assert address.display_url == "postgresql://u@db:5/x?schema=news"
    assert "p%40ss" not in repr(address)


def test_more_workers_than_the_database_can_take_are_refused(serve, crawl):
    site = serve(ROUTES)
    with pytest.raises(spinrag.SpinragError, match="raise its max_connections"):
        crawl(site.url, workers=200)
    assert not site.requests


def test_a_nul_in_a_text_stops_nothing(collection):
    with collection._location.create() as db:
        assert db.with_values("{values}", [("a\0b",)]) == [("a\ufffdb",)]


def test_known_links_use_up_no_ids(serve, crawl, collection):
    links = [f"/{n}" for n in range(20)]
    site = serve(
        {"/": page("home", *links)} | {link: page(f"silk {link}", *links) for link in links}
    )
    crawl(site.url, max_pages=5)
    site.routes["/19"] = page("last", "/new")
    crawl(max_pages=None)
    with collection._location.open() as db:
        assert db.value("SELECT max(id) - count(*) FROM urls") == 0
