"""Summarises a recrawl."""

import json
from dataclasses import dataclass

from spinrag.crawl.run.field_notes import unmatched_field_notes
from spinrag.crawl.run.runner import CrawlResult
from spinrag.model.change import ChangeKind, FindingStatus
from spinrag.model.text import count, duration
from spinrag.model.verdict import Reason
from spinrag.report.held_sites import HeldSite, held_sites
from spinrag.report.reasons import WORDINGS, sentence
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.recrawl import changes, runs

LISTED = 5  # the number of notes of each kind

# The remedies for the other reasons speak of `spinrag crawl`, and would mislead after a recrawl.
_REMEDIED_BY_AN_OPTION = (Reason.PRIVATE_ADDRESS, Reason.LOGIN, Reason.CERTIFICATE)


@dataclass(frozen=True, slots=True)
class Recrawled:
    """This sums up a recrawl. If it was interrupted, the counts include its earlier runs."""

    ending: str
    """This is "finished", "max-pages", "max-time" or "interrupted"."""
    check_only: bool
    checked: int
    added: int
    changed: int
    gone: int
    unanswered: int
    """These URLs gave a server error or no response. They stay as stored, and are due again."""
    seconds: float
    notes: tuple[str, ...]
    not_due: int
    held: int
    """These pages stay as stored, because their new response may come from a site failure."""
    noise: int
    """These pages have a new text that is stored but not reported, as only noise differs."""
    held_sites: tuple[HeldSite, ...]
    delivered: int = 0
    """The command and the webhook have accepted this many deliveries, earlier ones included."""
    undelivered: int = 0
    """This many deliveries still wait for them, and go out with the next recrawl."""


def summarise(db: Database, run: CrawlResult) -> Recrawled:
    recrawl = runs.latest(db)
    assert recrawl is not None
    found, held = changes.counts(db, recrawl.id), held_sites(db)
    noise = found.get(FindingStatus.NOISE, 0)
    notes = [f"Held back: {site.message}" for site in held[:LISTED]]
    notes += [_describe_failure(*json.loads(recrawl.trouble))] if recrawl.trouble else []
    for host, verdict in list(urls.suspended_hosts(db).items())[:LISTED]:
        notes.append(f"{host} is suspended for a later run: {verdict.detail}")
    if run.options.extension:
        from spinrag.extensions.user.queries import notes_on_errors

        notes += notes_on_errors(db)
    if recrawl.unanswered:
        notes.append(
            f"Left as they were, until the next recrawl: {count(recrawl.unanswered, 'URL')}"
        )
    if recrawl.held and not held:
        notes.append(
            f"Held back: {count(recrawl.held, 'page')} that may be lost only for a while. The"
            " stored text stays, and the next recrawl asks again; --accept does not wait for that"
        )
    if noindex := changes.count_gone(db, recrawl.id, Reason.NOINDEX):
        notes.append(f"Removed from search because of a new noindex: {count(noindex, 'page')}")
    if forbidden := changes.count_gone(db, recrawl.id, Reason.ROBOTS):
        notes.append(
            f"robots.txt now forbids {count(forbidden, 'page')}."
            " The first recrawl after it allows them brings them back"
        )
    if noise:
        notes.append(
            f"Not reported: {count(noise, 'page')} with only noise, such as a clock, an edit"
            " that most pages of the site share, or a list of other pages"
        )
    notes += unmatched_field_notes(db, run.options)
    return Recrawled(
        ending=run.ending.value,
        check_only=bool(recrawl.check_only),
        checked=recrawl.checked,
        added=found.get(ChangeKind.ADDED, 0),
        changed=found.get(ChangeKind.CHANGED, 0),
        gone=found.get(ChangeKind.GONE, 0),
        unanswered=recrawl.unanswered,
        seconds=round(run.seconds, 3),
        notes=tuple(notes),
        not_due=recrawl.not_due,
        held=recrawl.held,
        noise=noise,
        held_sites=held,
    )


def describe_findings(result: Recrawled) -> str:
    return (
        f"Checked {count(result.checked, 'URL')} in {duration(result.seconds)}:"
        f" {result.added:,} added, {result.changed:,} changed, {result.gone:,} gone"
    )


def failure_of(result: Recrawled) -> str:
    """Return why a recrawl could not bring the collection up to date, or "" if it could."""
    if result.unanswered and not result.checked:
        return "no server gave an answer; the collection is as it was"
    if result.held_sites:
        return f"{count(len(result.held_sites), 'site')} held back; the stored pages stay"
    return ""


def _describe_failure(url: str, reason: str, detail: str) -> str:
    meaning, remedy = WORDINGS[Reason(reason)]
    remedy = remedy if reason in _REMEDIED_BY_AN_OPTION else ""
    return f"No answer for {url}: {sentence(meaning, detail, remedy) if meaning else detail}"
