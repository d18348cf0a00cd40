"""Finds the sites that a public server must hide, as they are on a private network."""

import shlex
import threading
from collections.abc import Iterable

from spinrag.fetch.dns import hostname_of, look_up_all
from spinrag.fetch.guard import has_private_name, is_public
from spinrag.model.errors import UsageError
from spinrag.model.url import host_of, site_of
from spinrag.store import settings
from spinrag.store.census import write as census_write
from spinrag.store.census.write import Network
from spinrag.store.db.database import Database
from spinrag.store.read import urls

_PRIVATE_ADDRESS = "it answered from a private address"
_PRIVATE_NAME = "its name or address belongs to a private network"
_NOT_SHOWN_PUBLIC = "its address was not recorded, and its name does not resolve to a public one"


class IntranetSites:
    """Finds the sites that may be private and that the owner has not named with --publish."""

    def __init__(self, published: Iterable[str]) -> None:
        self._published = frozenset(published)
        self._resolved_as_public: set[str] = set()
        self._hidden: frozenset[str] = frozenset()
        self._checked_at: tuple[object, int] | None = None
        self._lock = threading.Lock()

    def refuse_unpublished(self, db: Database) -> None:
        """Raise UsageError if there are such sites. This is the only method that asks DNS."""
        found = self._find(db)
        names = {hostname_of(origin) for origin, why in found.items() if why == _NOT_SHOWN_PUBLIC}
        self._resolved_as_public = {
            name
            for name, addresses in look_up_all(names).items()
            if addresses and all(map(is_public, addresses))
        }
        sites = dict(sorted((site_of(origin), why) for origin, why in self._find(db).items()))
        if sites:
            listed = ", ".join(f"{site} ({why})" for site, why in sites.items())
            flags = " ".join(f"--publish {shlex.quote(site)}" for site in sites)
            raise UsageError(
                "--public would let anybody search these sites, which may be an intranet:"
                f" {listed}. Remove their pages with `spinrag forget`. Or, if they are meant for"
                f" everybody, add: {flags}"
            )

    def hidden(self, db: Database) -> frozenset[str]:
        """Return the sites to leave out of a search now, as a crawl may have added some.

        A site stays hidden until the server stops, because the index may lag behind the store.
        """
        with self._lock:
            state = (db.identity, urls.last_change(db))
            if state != self._checked_at:
                self._hidden |= set(map(site_of, self._find(db)))
                self._checked_at = state
            return self._hidden

    def _find(self, db: Database) -> dict[str, str]:
        """Return the origins that have pages to show and may be private, each with the reason."""
        networks = census_write.not_known_as_public(db)
        if Network.UNRECORDED in networks.values():
            networks |= dict.fromkeys(_unchecked_origins(db, networks), Network.PROXIED)
        found = {}
        for origin, network in networks.items():
            why = "" if site_of(origin) in self._published else self._why_private(origin, network)
            for spelling in _spellings(origin) if why else ():
                if census_write.has_pages_without_login(db, spelling):
                    found[spelling] = why
        return found

    def _why_private(self, origin: str, network: Network) -> str:
        """Return why the server may be private, or "" if nothing suggests that."""
        name = hostname_of(origin)
        if network is Network.PRIVATE:
            return _PRIVATE_ADDRESS
        if has_private_name(name):
            return _PRIVATE_NAME
        is_unknown = network is Network.PROXIED and name not in self._resolved_as_public
        return _NOT_SHOWN_PUBLIC if is_unknown else ""


def _unchecked_origins(db: Database, networks: dict[str, Network]) -> list[str]:
    """Return the servers from format 1 that the address guard would have let have any address."""
    hosts = {
        host_of(url)
        for seed in settings.load_seeds(db)
        for url in (seed.roots if seed.private else seed.roots[:1])
    }
    allows_networks = bool(settings.load_options(db).allow_network)
    return [
        origin
        for origin, network in networks.items()
        if network is Network.UNRECORDED and (allows_networks or host_of(origin) in hosts)
    ]


def _spellings(origin: str) -> set[str]:
    """Return the origin with and without a final dot, which the census counts as one server."""
    name = hostname_of(origin)
    return {origin, origin.replace(f"//{name}", f"//{name}.", 1)}
