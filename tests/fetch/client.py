"""Using a Fetcher with no crawl around it."""

from collections.abc import Iterable
from typing import Any

from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.model.network.request import Request
from spinrag.model.options import Options

MAX_SIZE = 1_000_000


def fetch_all(
    *requests: str | Request,
    logins: Iterable[str] = (),
    guard: AddressGuard | None = None,
    **options: Any,
) -> list[Any]:
    """Fetch the requests in turn with one Fetcher. Loopback is allowed unless a guard is given."""

    async def main() -> list[Any]:
        permits = guard or AddressGuard(["127.0.0.0/8", "::1"])
        async with Fetcher(Options(**options), permits, frozenset(logins)) as fetcher:
            return [
                await fetcher.fetch(Request(each, MAX_SIZE) if isinstance(each, str) else each)
                for each in requests
            ]

    return run_loop(main())


def fetch(request: str | Request, **settings: Any) -> Any:
    return fetch_all(request, **settings)[0]
