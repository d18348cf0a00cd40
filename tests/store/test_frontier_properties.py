"""The invariants of the frontier, on a real store, under any order of what workers do."""

from collections import Counter
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from spinrag.model.document import Document
from spinrag.model.host import HostState
from spinrag.model.job import NEXT_RUN, WEAK, DiscoveredLink, Job, JobKind, Via
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.frontier import leases, queue, requeue
from spinrag.store.frontier.liveness import LivenessMonitor
from spinrag.store.location import CollectionLocation
from spinrag.store.write.batch import Batch
from spinrag.store.write.commit import committing

HOSTS = ("a.example", "b.example")
LATER = 5.0

hosts = st.sampled_from(HOSTS)
urls = st.builds("http://{}/{}".format, hosts, st.sampled_from(["", "a", "bb", "cc", "ddd"]))
workers = st.integers(0, 1)
refusals = st.sampled_from(
    [Verdict(State.SKIPPED, Reason.SCOPE), Verdict(State.NOTED, Reason.BINARY)]
)


@st.composite
def discovered_links(draw) -> DiscoveredLink:
    via = draw(st.sampled_from([Via.LINK, Via.REDIRECT, Via.NOFOLLOW]))
    verdict = draw(refusals if via in WEAK else st.just(QUEUED) | refusals)
    depth, unproductive, priority = (draw(st.integers(0, 3)) for _ in range(3))
    again = via is Via.REDIRECT and draw(st.booleans())
    return DiscoveredLink(
        draw(urls), JobKind.PAGE, via, depth, 1, None, verdict, (), unproductive, priority, again
    )


def outcome(job: Job, result_name: str, now: float) -> Outcome:
    visit = Visit(now)
    match result_name:
        case "silk" | "web":
            content = Content(result_name.encode(), result_name.encode(), Document(result_name))
            return Outcome(job, Verdict(State.INDEXED), Visit(now, 200, content=content))
        case "moved":
            return Outcome(job, Verdict(State.REDIRECT, Reason.MOVED), visit)
        case "missing":
            return Outcome(job, Verdict(State.FAILED, Reason.NOT_FOUND), visit)
        case "cut":
            return Outcome(job, Verdict(State.SKIPPED, Reason.TRAP))
        case "retry":
            return Outcome(job, Verdict(State.QUEUED, Reason.TIMEOUT), visit, now + LATER, 1)
    return Outcome(job, Verdict(State.FAILED, Reason.BLOCKED), visit, NEXT_RUN)


result_names = st.sampled_from(["silk", "web", "moved", "missing", "cut", "retry", "blocked"])


class FrontierMachine(RuleBasedStateMachine):
    def __init__(self, database: str) -> None:
        super().__init__()
        self.folder = TemporaryDirectory()
        self.db = CollectionLocation(self.folder.name, database).create()
        self.now = 4e9  # whole seconds, and long after the server has started
        self.workers = [leases.register(self.db, self.now) for _ in range(2)]
        self.owners: dict[str, int] = {}
        self.seen: set[str] = set()
        self.settled: set[str] = set()
        """Given their last answer, and not asked for again since."""

    def teardown(self) -> None:
        self.db.close()
        self.folder.cleanup()

    def commit(self, batch: Batch, states: tuple[HostState, ...] = ()) -> None:
        with committing(self.db, ArchiveWriter(self.db, 1), batch, states):
            pass

    def handed_out(self, host: str) -> list[Job]:
        return self.next_jobs(host, (), 100)

    def next_jobs(self, host, held, limit):
        return queue.refill(self.db, {host: (held, limit)}, self.now + LATER)[host].jobs

    def urls_where(self, condition: str) -> set[str]:
        return {url for (url,) in self.db.rows(f"SELECT url FROM urls WHERE {condition}")}

    @initialize(starts=st.sets(urls, min_size=4))
    def plant(self, starts):
        self.sight(
            [
                DiscoveredLink(url, JobKind.PAGE, Via.LINK, 2, 1, None, QUEUED)
                for url in sorted(starts)
            ]
        )

    @rule(found=st.lists(discovered_links(), max_size=6))
    def sight(self, found):
        batch = Batch()
        for link in found:
            batch.add_link(link)
        self.commit(batch)
        admitted = {s.url for s in found if s.verdict is QUEUED}
        assert not admitted & self.urls_where("due IS NULL AND visit IS NULL AND crashes = 0")
        self.seen |= {s.url for s in found}
        again = {s.url for s in found if s.again}
        self.settled -= again & self.urls_where("state = 'queued'")

    @rule(host=hosts, names=st.lists(result_names, min_size=1, max_size=4))
    def fetch(self, host, names):
        batch = Batch()
        for job, result_name in zip(self.handed_out(host), names, strict=False):
            batch.add_outcome(result := outcome(job, result_name, self.now))
            if result.visit and result.due is None:
                self.settled.add(job.url)
        self.commit(batch)

    @rule(host=hosts, step=st.integers(1, 3))
    def refill_in_steps(self, host, step):
        held: list[int] = []
        while jobs := self.next_jobs(host, held, step):
            assert len(jobs) <= step
            held += [job.id for job in jobs]
        assert held == [job.id for job in self.handed_out(host)]

    @rule(host=hosts)
    def park(self, host):
        self.commit(Batch(), (HostState(host, suspension=Verdict(State.QUEUED, Reason.BLOCKED)),))

    @rule(reason=st.sampled_from([Reason.TRAP, Reason.NOT_FOUND, Reason.IDENTICAL]))
    def reopen(self, reason):
        self.settled -= self.urls_where(f"reason = '{reason}'")
        requeue.requeue_by_reason(self.db, [reason])

    @rule(url=urls)
    def name_as_seed(self, url):
        self.settled -= {url} & self.urls_where("content IS NULL")
        requeue.retry(self.db, [url], [State.REDIRECT])

    @rule(verdict=st.just(QUEUED) | refusals)
    def change_options(self, verdict):
        for refused in requeue.refused_urls(self.db):
            requeue.update_verdicts(self.db, [(job, verdict) for job, *_ in refused])

    @rule(host=hosts, crashes=st.integers(0, requeue.MAX_CRASHES))
    def begin_run(self, host, crashes):
        under_way = [job.id for job in self.handed_out(host)[:1]]
        leases.unregister_all(self.db, self.now)
        for _ in range(crashes):
            requeue.record_crashes(self.db, under_way, self.now)
        requeue.resume_deferred(self.db)
        requeue.begin_run(self.db)
        assert not self.urls_where(f"due >= {NEXT_RUN}")
        self.owners.clear()
        self.workers = [leases.register(self.db, self.now) for _ in self.workers]

    @rule(number=workers, limit=st.integers(0, 2))
    def lease(self, number, limit):
        worker = self.workers[number]
        leases.renew(self.db, worker, self.now)
        free = self.db.value("SELECT count(*) FROM hosts WHERE waiting AND owner IS NULL")
        names = [lease.state.name for lease in leases.acquire(self.db, worker, limit)]
        assert len(names) == min(limit, free)
        assert not set(names) & set(self.owners)
        self.owners |= dict.fromkeys(names, worker)

    @rule(host=hosts)
    def release(self, host):
        leases.release(self.db, [host])
        self.owners.pop(host, None)

    @rule(number=workers)
    def fall_silent(self, number):
        silent, other = self.workers[number], self.workers[1 - number]
        monitor = LivenessMonitor(lambda: self.now)
        assert monitor.living_workers(self.db) == {silent, other}
        self.now += leases.LEASE_SECONDS + 1
        leases.renew(self.db, other, self.now)
        assert monitor.silent_workers(self.db) == {silent}
        leases.unregister(self.db, silent, self.now)
        with pytest.raises(leases.LeaseLostError):
            leases.renew(self.db, silent, self.now)
        self.owners = {host: owner for host, owner in self.owners.items() if owner != silent}
        self.workers[number] = leases.register(self.db, self.now)

    @invariant()
    def every_url_is_stored_once(self):
        assert sorted(url for (url,) in self.db.rows("SELECT url FROM urls")) == sorted(self.seen)

    @invariant()
    def tallies_equal_counts(self):
        tallies = self.db.rows("SELECT state, reason, host, count FROM tallies WHERE count != 0")
        counts = Counter(self.db.rows("SELECT state, reason, host FROM urls"))
        assert {row[:-1]: row[-1] for row in tallies} == counts

    @invariant()
    def a_queued_url_is_handed_out_and_a_settled_one_is_not(self):
        handed = [job.url for host in HOSTS for job in self.handed_out(host)]
        assert len(handed) == len(set(handed))
        assert self.urls_where("state = 'queued'") <= set(handed)
        assert not self.settled & set(handed)

    @invariant()
    def a_host_waits_if_it_has_work_and_is_not_suspended(self):
        suspended = {
            name for (name,) in self.db.rows("SELECT name FROM hosts WHERE suspended_reason>''")
        }
        waiting = {name for (name,) in self.db.rows("SELECT name FROM hosts WHERE waiting")}
        assert waiting == set(filter(self.handed_out, HOSTS)) - suspended
        assert queue.has_work(self.db) == bool(waiting)

    @invariant()
    def each_content_is_indexed_under_its_shortest_url_alone(self):
        rows = self.db.rows("SELECT content, state FROM urls ORDER BY length(url), url")
        shown = set()
        for content, state in rows:
            assert (state == "indexed") == (content is not None and content not in shown)
            assert (state == "duplicate") == (content is not None and content in shown)
            shown.add(content)

    @invariant()
    def each_host_has_the_one_owner_that_leased_it(self):
        assert dict(self.db.rows("SELECT name, owner FROM hosts WHERE owner > 0")) == self.owners


def test_the_frontier_keeps_its_invariants_whatever_workers_do(new_database):
    options = settings(
        derandomize=True, deadline=None, database=None, max_examples=40, stateful_step_count=40
    )
    run_state_machine_as_test(lambda: FrontierMachine(new_database()), settings=options)
