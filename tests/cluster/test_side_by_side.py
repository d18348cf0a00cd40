"""Two workers commit at the same time, each on a connection of its own."""

from contextlib import ExitStack, contextmanager

import pytest

from spinrag.model.document import Document, Link
from spinrag.model.job import DiscoveredLink, JobKind, Via
from spinrag.model.verdict import QUEUED, State, Verdict
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import ConnectionLostError
from spinrag.store.frontier import leases, queue
from spinrag.store.read import urls
from spinrag.store.write import inbox
from spinrag.store.write.batch import Batch
from spinrag.store.write.commit import committing
from spinrag.store.write.host_access import HostOwner

TEXT = "The orb weaver spins a web of silk between two twigs, and eats it again at dawn. " * 4


def link_to(url):
    return DiscoveredLink(url, JobKind.PAGE, Via.LINK, 1, 1, None, QUEUED, redirects=(url + "x",))


class Worker:
    """It owns one host. Waiting for a lock is an error, as the other runs in the same thread."""

    def __init__(self, db, host):
        self.db, self.host, self.url = db, host, f"http://{host}/"
        db.run("SET lock_timeout = '2s'")
        self.id = leases.register(db, db.now())
        with db.transaction():
            queue.add(db, [link_to(self.url)])
            queue.update_host_flags(db, [host])
            leases.acquire(db, self.id, 1)

    def jobs(self):
        return queue.refill(self.db, {self.host: ((), 10)}, self.db.now())[self.host].jobs

    @contextmanager
    def committing(self, text=None, *links, canonical=None):
        batch = Batch()
        if text:
            content = Content(text[-16:].encode(), b"", Document(text, "Webs"))
            named = (Link(canonical, Via.CANONICAL, ""),) if canonical else ()
            visit = Visit(1, 200, content=content, links=named)
            batch.add_outcome(Outcome(self.jobs()[0], Verdict(State.INDEXED), visit))
        for url in links:
            batch.add_link(link_to(url))
        owner = HostOwner(self.id, [self.host])
        with committing(self.db, ArchiveWriter(self.db, 1), batch, (), owner):
            self.db.value("SELECT 1")  # this sends all that the batch writes
            yield

    def commit(self, *arguments, **options):
        with self.committing(*arguments, **options):
            pass


@pytest.fixture
def workers(collection):
    with ExitStack() as stack:
        yield [Worker(stack.enter_context(collection._location.create()), h) for h in ("a", "bb")]


def drain_inbox(workers):
    for worker in workers * 5:
        worker.commit()
    assert not workers[0].db.rows("SELECT * FROM inbox")


def indexed(db):
    return [url for (url,) in db.rows("SELECT url FROM urls WHERE state = 'indexed' ORDER BY url")]


def test_links_to_each_other_and_to_a_new_host_arrive_once(workers):
    a, b = workers
    with a.committing("silk", "http://bb/1", "http://new/"):
        b.commit("dew", "http://a/1", "http://new/", "http://new/2")
    assert queue.has_work(a.db)
    drain_inbox(workers)
    assert [(job.url, job.redirects) for job in (*a.jobs(), *b.jobs())] == [
        ("http://a/1", ("http://a/1x",)),
        ("http://bb/1", ("http://bb/1x",)),
    ]
    assert a.db.rows("SELECT count FROM tallies WHERE host = 'new'") == [(2,)]


def test_a_reader_of_the_change_log_does_not_miss_a_late_commit(workers):
    a, b = workers
    with a.committing("silk"):
        b.commit("dew")
        position, first = urls.changes(b.db, 0)
    _, second = urls.changes(b.db, position)
    assert [urls.by_id(b.db, id).url for id in (*first, *second)] == [b.url, a.url]


@pytest.mark.parametrize("late", [0, 1])
def test_of_identical_pages_that_are_committed_together_the_best_is_indexed(workers, late):
    with workers[late].committing(TEXT):
        workers[1 - late].commit(TEXT)
    drain_inbox(workers)
    assert indexed(workers[0].db) == ["http://a/"]


@pytest.mark.parametrize("late", [0, 1])
def test_a_page_joins_a_canonical_page_that_is_committed_beside_it(workers, late):
    pages = [{"text": TEXT + "Share this.", "canonical": "http://bb/"}, {"text": TEXT}]
    with workers[late].committing(**pages[late]):
        workers[1 - late].commit(**pages[1 - late])
    drain_inbox(workers)
    assert indexed(workers[0].db) == ["http://bb/"]


def test_what_killed_workers_left_to_each_other_is_finished_later(workers):
    a, b = workers
    with a.committing(TEXT, "http://bb/1"):
        b.commit(TEXT)
    with a.db.transaction():
        inbox.deliver_all(a.db)
    assert (indexed(a.db), [job.url for job in b.jobs()]) == (["http://a/"], ["http://bb/1"])


@pytest.mark.cluster
def test_a_worker_that_freezes_in_a_pipeline_loses_its_transaction(workers):
    a, b = workers
    with pytest.raises(ConnectionLostError), a.committing("silk"):
        raw = a.db.session.connection.pgconn
        raw.enter_pipeline_mode()
        raw.send_query_params(b"SELECT 1", None)
        raw.send_flush_request()
        raw.flush()
        with b.db.transaction():
            assert indexed(b.db) == []
        raw.pipeline_sync()
        while raw.get_result():
            pass
    assert indexed(b.db) == []
