"""How a recrawl went."""

import json
from dataclasses import dataclass

from spinrag.crawl.run import Run
from spinrag.model.change import Change
from spinrag.model.text import count
from spinrag.model.verdict import Reason
from spinrag.report.reasons import WORDINGS, sentence
from spinrag.store import catalog, recrawls
from spinrag.store.database import Database

LISTED = 5


@dataclass(frozen=True, slots=True)
class Recrawled:
    """The counts include the earlier runs of a recrawl that was interrupted."""

    ending: str
    """finished, max-pages, max-time or interrupted."""
    check_only: bool
    checked: int
    added: int
    changed: int
    gone: int
    unanswered: int
    """URLs that gave no telling answer. They stay as they were, and are due again."""
    seconds: float
    notes: tuple[str, ...]


def _told(url: str, reason: str, detail: str) -> str:
    meaning, remedy = WORDINGS[Reason(reason)]
    remedy = remedy if remedy.startswith(("--", "give")) else ""  # the rest speak of `crawl`
    return f"No answer for {url}: {sentence(meaning, detail, remedy) if meaning else detail}"


def summarise(db: Database, run: Run) -> Recrawled:
    recrawl = recrawls.latest(db)
    assert recrawl is not None
    found = recrawls.found(db, recrawl.id)
    notes = [_told(*json.loads(recrawl.trouble))] if recrawl.trouble else []
    for host, verdict in list(catalog.parked_hosts(db).items())[:LISTED]:
        notes.append(f"{host} is parked for a later run: {verdict.detail}")
    if recrawl.unanswered:
        notes.append(
            f"Left as they were, until the next recrawl: {count(recrawl.unanswered, 'URL')}"
        )
    return Recrawled(
        run.ending.value,
        bool(recrawl.check_only),
        recrawl.checked,
        *(found.get(Change.ADDED, 0), found.get(Change.CHANGED, 0), found.get(Change.GONE, 0)),
        recrawl.unanswered,
        round(run.seconds, 3),
        tuple(notes),
    )
