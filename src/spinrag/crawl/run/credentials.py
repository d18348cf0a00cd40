"""Which origins the credentials of a command are for.

Credentials are never stored. A seed remembers only that it had some, so that a crawl which began
behind a login cannot go on outside it, and which seeds came with it, so that the credentials of
one site cannot reach another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote, urlsplit

from spinrag.model.errors import UsageError
from spinrag.model.options import CREDENTIALS, Options, flag
from spinrag.model.seed import Seed
from spinrag.model.url import has_scheme, origin_of


def login_in(seeds: Sequence[str]) -> str | None:
    """Return the NAME:PASSWORD that seeds carry, as in https://name:password@host/."""
    logins = set(map(_userinfo, seeds))
    if len(logins) > 1:
        raise UsageError("seeds with different logins, or with and without, need a command each")
    login = logins.pop() if logins else None
    if login and not login.isprintable():
        raise UsageError("the login in a seed cannot hold a control character")
    return login


def _userinfo(text: str) -> str | None:
    try:
        parts = urlsplit(text.strip() if has_scheme(text) else "//" + text.strip())
    except ValueError:
        return None
    return f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None


def with_logins(
    seeds: list[Seed], were_named: bool, options: Options, given: Mapping[str, Any]
) -> tuple[list[Seed], frozenset[str]]:
    """Return the seeds as they are to be stored, and the origins that get the credentials."""
    offered = options.credentials
    waived = {name for name in CREDENTIALS if name in given}  # given, or reset
    for seed in seeds:
        missing = set(seed.credentials) - waived
        if missing and set(offered) <= set(seed.credentials):
            flags = " and ".join(map(flag, sorted(missing)))
            raise UsageError(
                f"{seed.url} was crawled with {flags}, which is never stored: give it again,"
                f" or go on without it with --reset {min(missing)}"
            )
    if not offered:
        return [replace(seed, credentials=(), login=0) for seed in seeds], frozenset()

    behind = seeds if were_named else [seed for seed in seeds if seed.credentials] or seeds
    sites = {seed.login or origin_of(seed.url) for seed in behind}
    if not were_named and len(sites) > 1:
        raise UsageError(
            "this collection has several sites: name the seeds that the credentials are for"
        )
    _refuse_guessed_http(behind)
    changed = {seed.id: replace(seed, credentials=offered, login=behind[0].id) for seed in behind}
    origins = frozenset(origin_of(seed.url) for seed in behind)
    return [changed.get(seed.id, seed) for seed in seeds], origins


def _refuse_guessed_http(seeds: list[Seed]) -> None:
    """Raise UsageError if credentials would go to an http origin that the user never wrote."""
    written = {origin_of(seed.url) for seed in seeds if not seed.is_http_guessed}
    for seed in seeds:
        if origin_of(seed.url) not in written:
            raise UsageError(
                f"the credentials would travel unencrypted to {seed.url}, and the collection has"
                " no record that you chose http. To accept that, write http:// in the seed once:"
                f" give the credentials to `spinrag crawl {seed.url}`"
            )
