"""What came of --backlinks."""

from collections import Counter
from itertools import chain

from spinrag.crawl.extension import Explain
from spinrag.extensions.backlinks.verification import (
    PAGE,
    REMARKS,
    STATE_NAME,
    Verification,
    saved_as,
)
from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import redirect_chain
from spinrag.store.write import extension_state


def notes(db: Database, options: Options, explain: Explain) -> list[str]:
    """For the summary of a crawl. The counts are of all runs together."""
    if (remarks := settings.get(db, REMARKS)) is None:
        return []
    saved = saved_as(PAGE, extension_state.load(db)[STATE_NAME])
    fates = {url: _fate_of(db, url, saved) for url in saved}
    told: list[str] = remarks if options.backlinks else []
    if not fates:
        none = "Backlinks: the sources know no page that links to the seeds"
        return [none, *told] if options.backlinks else []
    totals = Counter(fates.values())
    confirmed = totals[Verification.CONFIRMED]
    note = f"Backlinks: {count(len(fates), 'page')} found, {confirmed:,} confirmed"
    if totals[Verification.DENIED]:
        note += f", {totals[Verification.DENIED]:,} gone or without the link"
    unchecked = (urls.by_url(db, url) for url, fate in fates.items() if fate is Verification.SAID)
    if entry := next(filter(None, unchecked), None):
        note += f", {totals[Verification.SAID]:,} not checked, such as {entry.url}: "
        note += explain(entry.url)
    return [note, *told]


def _fate_of(db: Database, url: str, saved: dict[str, str]) -> Verification:
    """A redirect has the fate of its target, which may have been fetched under its own name."""
    hops = (entry.url for entry in redirect_chain(db, urls.by_url(db, url)))
    fates = (Verification(saved[hop]) for hop in chain([url], hops) if hop in saved)
    return next((fate for fate in fates if fate is not Verification.SAID), Verification.SAID)
