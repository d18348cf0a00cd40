"""The part of the net that belongs to a seed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import unquote, unquote_to_bytes

from spinrag.model.public_suffixes import public_suffixes
from spinrag.model.schemes.gopher import is_gopher, path_for, selector_paths
from spinrag.model.seed import Seed
from spinrag.model.url import host_of, is_web, origin_of, scheme_of, site_of, split

Place = tuple[str, str, str]

_FILE_NAME = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.IGNORECASE)  # intro.html, but not v1.2


def _path(url: str) -> str:
    """On Gopher it is the selector, whatever the type of the item."""
    return (selector_paths(url)[0] if is_gopher(url) else split(url)[1]).partition("?")[0]


def service_of(url: str) -> tuple[str, str]:
    """A site in one protocol, with or without TLS."""
    return scheme_of(url).removesuffix("s"), site_of(url)


def folder_of(root: str) -> str:
    """The path that `root` stands for: /docs means /docs/, and /docs/a.html does too."""
    path = _path(root)
    if path.endswith("/"):
        return path
    return path[: path.rfind("/") + 1] if _FILE_NAME.search(path) else path + "/"


def may_be_a_leaf(root: str) -> bool:
    """Whether only its links can tell if `root` is a folder, as with /docs/intro."""
    return folder_of(root) == _path(root) + "/"


def parent_of(root: str) -> str:
    path = _path(root)
    parent = path[: path.rfind("/") + 1]
    if is_gopher(root):
        parent = path_for(b"1" + unquote_to_bytes(parent))
    return origin_of(root) + parent


def lies_beneath(url: str, root: str) -> bool:
    return service_of(url) == service_of(root) and _path(url).startswith(folder_of(root))


@lru_cache(maxsize=4096)
def domain_of(host: str) -> str:
    """The name that somebody registered: example.co.uk for docs.example.co.uk."""
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return "localhost" if host.endswith(".localhost") else _registered(host)
    return host


def _registered(host: str) -> str:
    return str(public_suffixes().privatesuffix(host) or host)


def places_of(url: str, with_domain: bool) -> Iterator[Place]:
    """Its host, its domain, and every folder that it lies in."""
    host, site, path = host_of(url), service_of(url), unquote(_path(url)) + "/"
    yield "host", host, ""
    if with_domain:
        yield "domain", domain_of(host), ""
    yield from ((*site, path[: slash.end()]) for slash in re.finditer("/", path))


def kind_of(seed: Seed) -> str:
    return "host" if seed.options.ascend and seed.options.scope == "prefix" else seed.options.scope


class Scope:
    def __init__(self, seed: Seed) -> None:
        self._kind = kind_of(seed)
        self.hosts = frozenset(map(host_of, seed.roots))
        self.domains = frozenset(map(domain_of, self.hosts) if self._kind == "domain" else ())
        self._folders: dict[tuple[str, str], tuple[str, ...]] = {}
        for root in seed.roots:
            site = service_of(root)
            self._folders[site] = (*self._folders.get(site, ()), unquote(folder_of(root)))
        self._surely = tuple(
            origin_of(root) + folder_of(root) for root in seed.roots if is_web(root)
        )

    def contains(self, url: str) -> bool:
        if url.startswith(self._surely):  # as most links do
            return True
        match self._kind:
            case "prefix":
                folders = self._folders.get(service_of(url))
                return folders is not None and (unquote(_path(url)) + "/").startswith(folders)
            case "host":
                return host_of(url) in self.hosts
            case "domain":
                return domain_of(host_of(url)) in self.domains
        return True

    @property
    def places(self) -> list[Place]:
        """On its hosts and domains, it contains the URLs with one of these in `places_of`."""
        if self._kind == "prefix":
            return [(*site, path) for site, paths in self._folders.items() for path in paths]
        if self._kind == "domain":
            return [("domain", domain, "") for domain in self.domains]
        return [("host", host, "") for host in self.hosts]

    def narrowest_for(self, url: str) -> str:
        """The --scope that would take `url` in."""
        host = host_of(url)
        if host in self.hosts:
            return "host"
        return "domain" if domain_of(host) in map(domain_of, self.hosts) else "any"
