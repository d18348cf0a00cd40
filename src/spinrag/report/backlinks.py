"""What came of --backlinks."""

from collections import Counter
from itertools import chain

from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.report.reasons import sentence
from spinrag.report.why import explain
from spinrag.store import catalog, settings, strategies
from spinrag.store.database import Database
from spinrag.store.destinations import way
from spinrag.strategy.backlinks import PAGE, REMARKS, Backlinks, Fate, saved_as


def notes(db: Database, options: Options) -> list[str]:
    """For the summary of a crawl. The counts are of all runs together."""
    if (remarks := settings.recall(db, REMARKS)) is None:
        return []
    saved = saved_as(PAGE, strategies.load(db)[Backlinks.name])
    fates = {url: _fate_of(db, url, saved) for url in saved}
    told: list[str] = remarks if options.backlinks else []
    if not fates:
        none = "Backlinks: the sources know no page that links to the seeds"
        return [none, *told] if options.backlinks else []
    totals = Counter(fates.values())
    note = f"Backlinks: {count(len(fates), 'page')} found, {totals[Fate.CONFIRMED]:,} confirmed"
    if totals[Fate.DENIED]:
        note += f", {totals[Fate.DENIED]:,} gone or without the link"
    unchecked = (catalog.by_url(db, url) for url, fate in fates.items() if fate is Fate.SAID)
    if entry := next(filter(None, unchecked), None):
        answer = explain(db, entry)
        note += f", {totals[Fate.SAID]:,} not checked, such as {entry.url}: "
        note += sentence(answer.meaning, answer.detail, answer.remedy)
    return [note, *told]


def _fate_of(db: Database, url: str, saved: dict[str, str]) -> Fate:
    """A redirect has the fate of its target, which may have been fetched under its own name."""
    hops = (entry.url for entry in way(db, catalog.by_url(db, url)))
    fates = (Fate(saved[hop]) for hop in chain([url], hops) if hop in saved)
    return next((fate for fate in fates if fate is not Fate.SAID), Fate.SAID)
