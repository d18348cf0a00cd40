"""Several commands on one crawl, and what they live through."""

import signal
import time

import pytest

import spinrag
from spinrag.store.frontier.leases import LEASE_SECONDS
from spinrag.store.read import urls
from tests.extensions.forms.library import Library, submissions
from tests.support import services
from tests.support.servers.http import PATIENCE_SECONDS, Gate, Reply, page, wait_until
from tests.support.stores import require_service

pytestmark = pytest.mark.cluster


@pytest.fixture
def pair(start_two):
    return start_two()


def test_the_same_command_joins_the_crawl_and_nothing_is_asked_twice(pair, web, collection):
    assert [web.summary_of(one)["pages"] for one in pair] == [len(web.urls)] * 2
    web.check(collection, most_requests=1)
    assert [len(site.requests_for("/robots.txt")) for site in web.sites] == [1] * len(web.sites)


def test_commands_that_start_together_make_one_collection(web, machine, collection):
    started = [machine(name).start("crawl", *web.arguments) for name in "abb"]
    assert [web.summary_of(one)["ending"] for one in started] == ["finished"] * 3
    web.check(collection, most_requests=1)


def test_the_hosts_of_a_killed_command_move_on(pair, web, collection):
    pair[0].kill()
    assert web.summary_of(pair[1])["ending"] == "finished"
    web.check(collection)


def test_a_command_that_wakes_after_its_lease_commits_nothing(pair, web, owners, collection):
    before = owners()
    pair[1].send_signal(signal.SIGSTOP)
    wait_until(lambda: len(owners() & before) == 1)
    web.wait_for_more()
    pair[1].send_signal(signal.SIGCONT)
    assert [web.summary_of(one)["pages"] for one in pair] == [len(web.urls)] * 2
    web.check(collection)


def test_a_writer_that_freezes_does_not_hold_the_others_up(web, machine, collection):
    web.is_held = True
    crawling = machine("a").start("crawl", *web.arguments)
    web.wait_for_more()
    is_cut_off = pytest.raises(spinrag.SpinragError, match="lost")
    with collection._location.open() as db, is_cut_off, db.transaction():
        db.run("DELETE FROM visits")
        web.summary_of(crawling)
    web.check(collection, most_requests=1)


def test_a_late_commit_holds_nobody_up_and_reaches_the_index(pair, web, owners, collection):
    with collection._location.open() as db:
        late = f"(SELECT owner FROM hosts WHERE name = host) = {min(owners())}"
        db.session.execute(
            f"""CREATE SEQUENCE naps;
                CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    IF (SELECT {late} FROM urls WHERE id = new.url) THEN
                        IF nextval('naps') = 1 THEN PERFORM pg_sleep(6); END IF;
                    END IF;
                    RETURN NULL;
                END $$;
                CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON visits INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION nap()"""
        )
        is_late = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        wait_until(lambda: db.value(is_late))
        before = urls.last_change(db)
        wait_until(lambda: urls.last_change(db) > before)
        assert db.value(is_late)
    assert [web.summary_of(one)["pages"] for one in pair] == [len(web.urls)] * 2
    web.check(collection, most_requests=1)


class TestRestart:
    @pytest.fixture
    def own_server(self):
        require_service("initdb")
        with services.postgresql() as server:
            yield server

    @pytest.fixture
    def database(self, own_server):
        return own_server.url

    @pytest.mark.parametrize("seconds", [0, LEASE_SECONDS + 1])
    def test_a_crash_of_postgresql_is_ridden_out(self, own_server, pair, web, collection, seconds):
        own_server.crash()
        time.sleep(seconds)
        own_server.start()
        web.wait_for_more()
        assert [web.summary_of(one)["ending"] for one in pair] == ["finished"] * 2
        web.check(collection)

    def test_a_pause_that_is_asked_meanwhile_is_kept(self, own_server, pair, web):
        resting, others = web.sites[::2], web.sites[1::2]
        for site in resting:
            site.fallback = Gate(Reply(429, {"Retry-After": "240"}))
        for site in resting:
            site.fallback.wait_for_request()
        own_server.crash()
        for site in resting:
            site.fallback.open()
        time.sleep(LEASE_SECONDS + 1)
        asked = [len(site.requests) for site in web.sites]
        own_server.start()
        going_on = list(zip(others, asked[1::2], strict=True))
        wait_until(lambda: all(len(site.requests) > before + 5 for site, before in going_on))
        assert [len(site.requests) for site in resting] == asked[::2]

    def test_ctrl_c_twice_gives_up_waiting(self, own_server, web, machine):
        web.is_held = True
        crawling = machine("a").start("crawl", *web.arguments)
        web.wait_for_more()
        own_server.crash()
        assert any("Ctrl-C twice" in line for line in crawling.stderr)
        for _ in range(2):
            time.sleep(1)
            crawling.send_signal(signal.SIGINT)
        assert crawling.wait(PATIENCE_SECONDS) == 130
        assert "Traceback" not in crawling.stderr.read()


def test_a_running_crawl_takes_new_seeds_and_refuses_all_else(serve, web, machine, collection):
    web.is_held = True
    first = machine("a").start("crawl", *web.arguments)
    wait_until(lambda: all(site.requests for site in web.sites))
    assert collection.status().running
    for refused, says in [
        (lambda: collection.crawl(delay=0), "has another --delay"),
        (lambda: collection.crawl(max_depth=1), "has another --max-depth"),
        (collection.recrawl, "of another kind"),
        (lambda: collection.forget(web.seeds[0]), "is busy"),
    ]:
        with pytest.raises(spinrag.CollectionBusyError, match=says):
            refused()
    late = serve({"/": page("dew")}, address="127.0.0.20")
    machine("b").start("crawl", late.url)
    wait_until(lambda: collection.search("dew").total)
    assert web.summary_of(first)["pages"] == len(web.urls) + 1


def test_forms_go_on_in_a_command_that_joins_and_after_a_kill(serve, machine, owners, collection):
    libraries = [Library(30), Library(20)]
    sites = [serve(fallback=one, address=f"127.0.0.{n + 1}") for n, one in enumerate(libraries)]
    command = ("crawl", *(site.url for site in sites), "--forms", "--ascend", "--delay", 0.1)
    first = machine("a").start(*command)
    wait_until(lambda: all(submissions(site) for site in sites))
    second = machine("b").start(*command)
    wait_until(lambda: len(owners()) == 2)
    first.kill()
    assert second.wait(2 * PATIENCE_SECONDS) == 0
    pages = {record.url for record in collection.export()}
    for library, site in zip(libraries, sites, strict=True):
        assert pages >= library.urls(site)
        assert len(site.pages) - len(set(site.pages)) < 10  # those of the last uncommitted batch
    forms = collection.status().forms
    assert [(form.state, form.records) for form in forms] == [("done", 30), ("done", 20)]
