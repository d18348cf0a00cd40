"""Applying the options to what is stored, after they have changed or a scope has grown."""

from dataclasses import replace

from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.verdict import HELD_BY, Reason, State, Verdict
from spinrag.policy.urls.filter import UrlFilter
from spinrag.policy.urls.scope import Scope
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.write import hiding

_KEPT = (
    Reason.LINKS_ONLY,
    Reason.CHECKED,
    Reason.IMPORTED,
    Reason.SORT_LINK,
    Reason.OFF_TOPIC,
    Reason.UNLINKED,
)
"""These refusals wait for another command, or for a better link."""
_OUT_OF_SCOPE = (Reason.SCOPE, Reason.EXCLUDED, Reason.NOT_INCLUDED, Reason.DEPTH)
_MUST_REFILTER = "must_refilter"


def demand_refilter(db: Database) -> None:
    """Have the next `refilter_skipped` look at the fetched pages too, also after a kill."""
    settings.put(db, _MUST_REFILTER, True)


def refilter_skipped(db: Database, is_running: bool = False) -> bool:
    """Bring the stored verdicts in line with the seeds. Return False if they already were.

    While a crawl `is_running`, seeds are only added or widened, so only their hosts are looked at.
    """
    version, must_refilter = settings.seeds_version(db), settings.get(db, _MUST_REFILTER)
    if (judged := settings.get(db, "judged_version")) == version and not must_refilter:
        return False
    options = settings.load_options(db)
    rules = UrlFilter(settings.load_seeds(db), options.archive)
    rules.readable_suffixes = settings.readable_suffixes(db)
    if must_refilter:
        _hide_refused_pages(db, rules)
    has_only_grown = is_running and not must_refilter
    hosts = _hosts_of(settings.load_seeds(db, judged or 0)) if has_only_grown else None
    _judge_refusals(db, rules, options, hosts)
    with db.transaction():
        hiding.restore(db)
        settings.put(db, "judged_version", version)
        settings.put(db, _MUST_REFILTER, False)
    return True


def _hosts_of(seeds: list[Seed]) -> list[str] | None:
    """Return the hosts of the seeds' roots, or None if a seed stands for a whole domain."""
    scopes = [Scope(seed) for seed in seeds]
    if any(scope.domains for scope in scopes):
        return None
    return [host for scope in scopes for host in scope.hosts]


def _hide_refused_pages(db: Database, rules: UrlFilter) -> None:
    for jobs in hiding.visited(db):
        verdicts = (
            (job.id, rules.check(job.url, job.kind, job.via, job.depth, job.seed)[0])
            for job in jobs
        )
        refused = [(id, verdict) for id, verdict in verdicts if verdict.reason in _OUT_OF_SCOPE]
        with db.transaction():
            hiding.hide(db, refused)


def _judge_refusals(
    db: Database, rules: UrlFilter, options: Options, hosts: list[str] | None
) -> None:
    held = {reason for reason, option in HELD_BY.items() if getattr(options, option)}
    held.add(Reason.LOW_YIELD)  # see LIFTED_BY
    held.add(Reason.EXTENSION_REFUSED)  # only a worker can ask the extension
    for refusals in requeue.refused_urls(db, hosts):
        changed, listed = [], []
        for job, before, has_name in refusals:
            verdict, seed = rules.check(job.url, job.kind, job.via, job.depth, job.seed)
            if verdict != before and not _still_holds(before, verdict, held):
                if has_name and verdict.state is State.NOTED:  # robots.txt has yet to be asked
                    listed.append(job.id)
                changed.append((replace(job, seed=seed), verdict))
        with db.transaction():
            requeue.update_verdicts(db, changed)
            requeue.requeue_listings(db, listed)


def _still_holds(stored: Verdict, by_rules: Verdict, held: set[Reason]) -> bool:
    """Return whether a stored verdict stays, although the URL rules now give another.

    The URL rules know nothing of the reasons in `held`, so accepting the URL does not lift those.
    """
    if stored.reason in _KEPT or (stored.reason in held and by_rules.state is State.QUEUED):
        return True
    stays_unread = by_rules.state is State.NOTED or stored.reason is Reason.TOO_LARGE
    return stored.state is State.INDEXED and stays_unread and by_rules.state is not State.SKIPPED
