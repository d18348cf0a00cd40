"""Looking up host names. This is needed only with a proxy, as libcurl does it otherwise."""

import asyncio
import socket
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import ip_address

from spinrag.model.url import origin_of
from spinrag.system.bounded import BoundedCache

NAME_SECONDS = 60  # how long an answer is kept, as libcurl does by default
MAX_NAMES = 4096  # far more than are crawled at once
LOOKUPS_AT_ONCE = 32  # these threads only wait

_Answer = tuple[float, asyncio.Future[list[str]]]  # when it expires, and the addresses


def hostname_of(url: str) -> str:
    """Return the exact host name or address, with no port, brackets or final dot."""
    return _hostname(origin_of(url))


@lru_cache(maxsize=4096)
def _hostname(origin: str) -> str:
    authority = origin.partition("//")[2].lower()
    if authority.startswith("["):
        return authority[1:].partition("]")[0]
    return authority.partition(":")[0].removesuffix(".")


def is_address(hostname: str) -> bool:
    try:
        ip_address(hostname)
    except ValueError:
        return False
    return True


def addresses_without_lookup(hostname: str) -> list[str]:
    """Return the address that `hostname` stands for by definition, or none if DNS must tell."""
    if is_address(hostname):
        return [hostname]
    return ["127.0.0.1"] if hostname.rpartition(".")[2] == "localhost" else []  # RFC 6761, 6.3


class Resolver:
    """Looks up host names in threads, and caches the answers."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(LOOKUPS_AT_ONCE, "spinrag-dns")
        self._answers: BoundedCache[str, _Answer] = BoundedCache(MAX_NAMES)

    async def addresses_of(self, hostname: str) -> list[str]:
        """Return the addresses with IPv4 first, or none if the name does not resolve."""
        if addresses := addresses_without_lookup(hostname):
            return addresses
        if _is_onion(hostname):
            return []
        expires, answer = self._answers.get(hostname, (0.0, None))
        if answer is None or expires < time.monotonic():
            answer = asyncio.wrap_future(self._threads.submit(_look_up, hostname))
            self._answers[hostname] = time.monotonic() + NAME_SECONDS, answer
        return await asyncio.shield(answer)  # other fetches may be waiting for it

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def look_up_all(hostnames: Collection[str]) -> dict[str, list[str]]:
    """Return the addresses of each name, and none for a name that does not resolve."""
    names = [name for name in hostnames if not _is_onion(name)]
    with ThreadPoolExecutor(LOOKUPS_AT_ONCE, "spinrag-dns") as threads:
        return dict(zip(names, threads.map(_look_up, names), strict=True))


def _is_onion(hostname: str) -> bool:
    """Return whether a name is of Tor, so that even a DNS query would reveal it (RFC 7686)."""
    return hostname.rpartition(".")[2] == "onion"


def _look_up(hostname: str) -> list[str]:
    try:  # as bytes, or Python would hold the name to the rules of IDNA
        found = socket.getaddrinfo(hostname.encode(), None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return sorted((str(entry[4][0]) for entry in found), key=lambda address: ":" in address)
