"""What the summary of a crawl says about --backlinks."""

from collections import Counter
from itertools import chain

from spinrag.crawl.extension import Explain
from spinrag.extensions.backlinks.verification import (
    PAGE,
    STATE_NAME,
    WARNINGS,
    Verification,
    with_prefix,
)
from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import redirect_chain
from spinrag.store.write import extension_state


def notes(db: Database, options: Options, explain: Explain) -> list[str]:
    """Return the notes for the summary. The counts cover all runs together."""
    if (warnings := settings.get(db, WARNINGS)) is None:
        return []
    saved = with_prefix(PAGE, extension_state.load(db)[STATE_NAME])
    statuses = {url: _status_of(db, url, saved) for url in saved}
    shown: list[str] = warnings if options.backlinks else []
    if not statuses:
        none = "Backlinks: the sources know no page that links to the seeds"
        return [none, *shown] if options.backlinks else []
    totals = Counter(statuses.values())
    confirmed = totals[Verification.CONFIRMED]
    note = f"Backlinks: {count(len(statuses), 'page')} found, {confirmed:,} confirmed"
    if totals[Verification.DENIED]:
        note += f", {totals[Verification.DENIED]:,} gone or without the link"
    unchecked = (url for url, status in statuses.items() if status is Verification.UNCHECKED)
    if entry := next(filter(None, (urls.by_url(db, url) for url in unchecked)), None):
        note += f", {totals[Verification.UNCHECKED]:,} not checked, such as {entry.url}: "
        note += explain(entry.url)
    return [note, *shown]


def _status_of(db: Database, url: str, saved: dict[str, str]) -> Verification:
    """Return a page's status. A redirect has that of its target, which may be listed itself."""
    hops = (entry.url for entry in redirect_chain(db, urls.by_url(db, url)))
    for hop in chain([url], hops):
        if saved.get(hop, Verification.UNCHECKED) != Verification.UNCHECKED:
            return Verification(saved[hop])
    return Verification.UNCHECKED
