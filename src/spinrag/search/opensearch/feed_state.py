"""Records in the store how far an index in OpenSearch has been fed."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass

from spinrag.search.index.schema import LAYOUT
from spinrag.search.opensearch.client import Checkpoint, IndexInfo
from spinrag.search.signals.static_scores import store_version
from spinrag.store import settings
from spinrag.store.db.database import Database

OWNER = "feeds_as"
"""This setting has the name under which the collection claims an index."""


@dataclass(frozen=True, slots=True)
class FeedState:
    """What the store knows of one index."""

    generation: int = 0
    announced: int = 0
    """The sequence of the latest checkpoint."""
    position: int = 0
    """All changes up to this sequence have arrived."""
    has_leftovers: bool = True
    """Whether the index may still have pages of an earlier generation."""
    layout: int = 0
    """The layout of the fields that this generation sends."""
    is_trusted: bool = False
    """Whether all pages of the index come from this store and have that layout."""
    refreshed: int = 0
    """Searches see all changes up to this sequence."""
    analysed: str = ""
    """The `analysis_stamp` of the store at the latest link analysis."""
    last_forget: str = ""
    """The latest `forget` before that analysis. After a later one, anchor text may be too old."""

    @property
    def is_searchable(self) -> bool:
        return self.is_trusted and self.layout == LAYOUT


def analysis_stamp(db: Database) -> str:
    """Return a text that changes whenever the result of link analysis may change."""
    return " ".join(map(str, (*store_version(db), settings.last_forget(db))))


def changing_state(db: Database) -> AbstractContextManager[None]:
    """Open a transaction in which feeders take turns. The workers of a crawl do not wait for it."""
    return db.shared_transaction(lock="opensearch")


def load_state(db: Database, index: IndexInfo) -> FeedState:
    return FeedState(**settings.get(db, _setting_for(index)) or {})


def save_state(db: Database, index: IndexInfo, state: FeedState) -> None:
    settings.put(db, _setting_for(index), asdict(state))


def _setting_for(index: IndexInfo) -> str:
    """Name the setting that holds the state. An index that is made anew is then fed anew."""
    return "feed " + hashlib.sha256(index.id.encode()).hexdigest()[:32]


def agree(before: FeedState, theirs: Checkpoint, after: FeedState) -> bool:
    """Return whether the index's checkpoint fits the states that were read before and after it."""
    if theirs.generation != after.generation:
        return theirs.generation < after.generation and not after.position  # it has only just begun
    arrived = before.position if before.generation == after.generation else 0
    return arrived <= theirs.sequence <= after.announced
