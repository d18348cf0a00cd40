"""Finds the differences that say nothing new: those of copies, of lists and of unindexed pages."""

from collections.abc import Iterable, Mapping

from spinrag.model.change import ChangeKind
from spinrag.policy.pages.index_rules import IndexRules
from spinrag.policy.pages.list_pages import wording_of
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import list_pages
from spinrag.store.derived.list_pages import ListExaminer
from spinrag.store.read import urls
from spinrag.store.recrawl import changes
from spinrag.store.recrawl.changes import UnreviewedFinding


def redundant_findings(db: Database) -> set[int]:
    """Return the ids of the accepted findings that are not worth reporting."""
    if not (found := list(changes.unreviewed(db))):
        return set()
    # A list may have been fetched before the pages that it quotes.
    list_pages.invalidate_own_lines(db)
    list_pages.learn(db)
    rules, by_url_id = IndexRules(settings.load_options(db)), {one.url_id: one for one in found}
    before = ListExaminer(db, {one.url: one.old for one in found if one.old})
    after = ListExaminer(db, {one.url: one.new for one in found if one.new})

    def is_redundant(finding: UnreviewedFinding) -> bool:
        if _is_of_copy(db, finding, by_url_id):
            return True
        if finding.kind is ChangeKind.CHANGED and finding.fields:  # the user watches these
            return False
        return bool(rules.exclusion_of(finding.url)) or _is_of_entries(db, finding, before, after)

    return {finding.id for finding in found if is_redundant(finding)}


def findings_awaiting_entries(db: Database) -> set[int]:
    """Return the ids of the findings of changed lists that link to a page that is still queued.

    Until that page is fetched, its entry cannot be told from the list's own text.
    """
    examiner = ListExaminer(db)
    return {
        one.id
        for one in changes.unreviewed(db)
        if one.kind is ChangeKind.CHANGED and one.new and not one.fields
        if list_pages.load(db, [one.url_id or 0])
        and examiner.examine(one.url, one.new, may_wait=True).waits_for
    }


def _is_of_copy(
    db: Database, finding: UnreviewedFinding, by_url_id: Mapping[int | None, UnreviewedFinding]
) -> bool:
    """A new copy is no new page, and an edit is reported for the page that stands for all."""
    shown = urls.indexed_copy(db, finding.url_id or 0)
    if finding.kind is ChangeKind.GONE or shown is None or shown.id == finding.url_id:
        return False
    if finding.kind is ChangeKind.ADDED:
        return True
    original = by_url_id.get(shown.id)
    return original is not None and finding.fields in ({}, original.fields)


def _is_of_entries(
    db: Database, finding: UnreviewedFinding, before: ListExaminer, after: ListExaminer
) -> bool:
    """Return whether the page is a list, and nothing but its entries came, changed or went."""
    id, url = finding.url_id or 0, finding.url
    known = list_pages.load(db, [id]).get(id)
    if finding.kind is ChangeKind.CHANGED and not known:
        return False
    new = finding.new and after.examine(url, finding.new).content
    if finding.kind is not ChangeKind.CHANGED:
        return not known.text if known else bool(new and not (new.own_lines or new.is_contents))
    old = finding.old and before.examine(url, finding.old).content
    if not (known and old and new):
        return False
    if known.text:
        # Its other lines come from the site's template, and may count the entries.
        template = {*map(wording_of, set(new.own_lines).difference(known.text.split("\n")))}
        return _without(template, old.own_lines) == _without(template, new.own_lines)
    return {*map(wording_of, new.own_lines)} <= {*map(wording_of, old.own_lines)}  # a template's


def _without(wordings: set[str], lines: Iterable[str]) -> list[str]:
    return [line for line in lines if wording_of(line) not in wordings]
