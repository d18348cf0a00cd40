"""Learns what only several pages together can show, and looks that up for an index."""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.policy.pages.index_rules import IndexRules
from spinrag.policy.pages.list_roles import ListPage
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, list_pages, variants

OLD_VERSION_WEIGHT = 0.5


class PageContext(NamedTuple):
    """What an index needs to know of a page beyond its content."""

    boilerplate: Boilerplate
    list_page: ListPage | None
    versions: tuple[str, ...]
    is_current_version: bool
    weight: float
    """Its score is multiplied by this, for --boost and for an old version."""


class PageContexts:
    """Gives an index the contexts of its pages, a batch at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._boilerplate = boilerplate.BoilerplateCache(db)
        self.load([])

    def learn(self, may_wait: bool = False) -> None:
        """Bring the derived tables up to date, and log the pages that this bears on.

        `may_wait` says that another call will follow, so that possible lists can wait for the
        pages that they link to.
        """
        if self._db.may_write():
            boilerplate.learn(self._db)
            variants.learn(self._db)
            list_pages.learn(self._db, may_wait)
        self._boilerplate = boilerplate.BoilerplateCache(self._db)

    def load(self, ids: Sequence[int]) -> None:
        """Read what is known of the next batch of pages."""
        self.rules = IndexRules(settings.load_options(self._db))
        sql = "SELECT url FROM urls WHERE id {in_list} AND {sqlite:+}content IS NOT NULL"
        self._boilerplate.load(url for (url,) in self._db.rows(sql, list(ids)))
        self._lists = list_pages.load(self._db, ids)
        self._versions = variants.versions_of(self._db, ids)

    def of(self, id: int, url: str) -> PageContext:
        versions = self._versions.get(id, {})
        is_current = any(versions.values())
        is_old = bool(versions) and not is_current
        return PageContext(
            boilerplate=self._boilerplate.for_url(url),
            list_page=self._lists.get(id),
            versions=tuple(sorted(versions)),
            is_current_version=is_current,
            weight=self.rules.boost_of(url) * (OLD_VERSION_WEIGHT if is_old else 1),
        )
