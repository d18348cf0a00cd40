"""The scope of a seed, which is the set of URLs that a crawl from it may fetch."""

import re
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import unquote

from spinrag.model.network.public_suffixes import registered_domain
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.seed import Seed
from spinrag.model.url import host_of, is_web, origin_of, rule_paths_of, scheme_of, site_of
from spinrag.policy.traps.url_pattern import FILE_EXTENSION

Place = tuple[str, str, str]
"""A key by which seeds are found: a protocol, a site and a folder, or a host, or a domain."""


def _path(url: str) -> str:
    return rule_paths_of(url)[0].partition("?")[0]


def service_of(url: str) -> tuple[str, str]:
    """Return the protocol and the site of a URL. A protocol is the same with or without TLS."""
    return scheme_of(url).removesuffix("s"), site_of(url)


def folder_of(root: str) -> str:
    """Return the folder that `root` stands for. Both /docs and /docs/a.html give /docs/."""
    path = _path(root)
    if path.endswith("/"):
        return path
    return path[: path.rfind("/") + 1] if FILE_EXTENSION.search(path) else path + "/"


def may_be_page_or_folder(root: str) -> bool:
    """Return whether `root` could be a page or a folder, like /docs/intro."""
    return folder_of(root) == _path(root) + "/"


def parent_of(root: str) -> str:
    path = _path(root)
    return origin_of(root) + scheme_for(root).folder_path(path[: path.rfind("/") + 1])


def is_under(url: str, root: str) -> bool:
    return service_of(url) == service_of(root) and _path(url).startswith(folder_of(root))


@lru_cache(maxsize=4096)
def domain_of(host: str) -> str:
    """Return the registered domain, such as example.co.uk for docs.example.co.uk."""
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        if host.endswith(".localhost"):
            return "localhost"
        return registered_domain(host) or host
    return host


def places_of(url: str, with_domain: bool) -> Iterator[Place]:
    """Yield the index keys of a URL: its host, its domain and every folder that it lies in."""
    host, site, path = host_of(url), service_of(url), unquote(_path(url)) + "/"
    yield "host", host, ""
    if with_domain:
        yield "domain", domain_of(host), ""
    yield from ((*site, path[: slash.end()]) for slash in re.finditer("/", path))


def effective_scope(seed: Seed) -> str:
    """Return the --scope in effect for a seed. --ascend widens a prefix to the host."""
    return "host" if seed.options.ascend and seed.options.scope == "prefix" else seed.options.scope


class Scope:
    """The URLs that belong to one seed: those under a prefix, on a host, in a domain, or all."""

    def __init__(self, seed: Seed) -> None:
        self._kind = effective_scope(seed)
        self.hosts = frozenset(map(host_of, seed.roots))
        self.domains = frozenset(map(domain_of, self.hosts) if self._kind == "domain" else ())
        self._folders: dict[tuple[str, str], tuple[str, ...]] = {}
        for root in seed.roots:
            site = service_of(root)
            self._folders[site] = (*self._folders.get(site, ()), unquote(folder_of(root)))
        self._root_prefixes = tuple(
            origin_of(root) + folder_of(root) for root in seed.roots if is_web(root)
        )

    def contains(self, url: str) -> bool:
        if url.startswith(self._root_prefixes):  # as most links do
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
        """Return its index keys. A URL is in scope if `places_of` yields one of them."""
        if self._kind == "prefix":
            return [(*site, path) for site, paths in self._folders.items() for path in paths]
        if self._kind == "domain":
            return [("domain", domain, "") for domain in self.domains]
        return [("host", host, "") for host in self.hosts]

    def narrowest_for(self, url: str) -> str:
        """Return the narrowest --scope that would contain `url`."""
        host = host_of(url)
        if host in self.hosts:
            return "host"
        return "domain" if domain_of(host) in map(domain_of, self.hosts) else "any"
