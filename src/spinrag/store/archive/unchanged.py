"""Finds the responses that repeat the latest capture of their URL, and so need no record."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.network.exchange import Exchange
from spinrag.store.archive import chronology
from spinrag.store.db.database import Database
from spinrag.warc.surt import surt

# The same payload means something else if one of these differs. Date and the like always differ.
_SIGNIFICANT_HEADER = re.compile(
    rb"^(?:content-(?:type|encoding|disposition|language)|location|refresh|x-robots-tag):.*",
    re.IGNORECASE | re.MULTILINE,
)


class _LatestCapture(NamedTuple):
    id: int
    status: int
    digest: bytes
    head_hash: int | None
    credentialed: bool


def head_hash(exchange: Exchange) -> int:
    """Return a hash of the headers that say what the payload of a response means."""
    return zlib.crc32(b"\n".join(sorted(_SIGNIFICANT_HEADER.findall(exchange.head))))


def split(
    db: Database, exchanges: Sequence[Exchange], is_safe: str
) -> tuple[list[Exchange], list[tuple[int, float]]]:
    """Return the exchanges that need a record, and the arguments of `confirm` for the others.

    `is_safe` is the SQL condition under which the file of a capture can be relied on.
    """
    latest = _latest_captures(db, [one for one in exchanges if one.only_if_changed], is_safe)
    new, confirmed = [], []
    for exchange in exchanges:
        source = (exchange.url, exchange.page or 0)
        capture = latest.get(source)
        if exchange.only_if_changed and exchange.status == 304:
            if capture and 200 <= capture.status < 300:
                confirmed.append((capture.id, exchange.at))
            elif id := chronology.newest_success(db, exchange.url):
                confirmed.append((id, exchange.at))
        elif exchange.only_if_changed and capture and _repeats(exchange, capture):
            confirmed.append((capture.id, exchange.at))
        else:
            new.append(exchange)
            latest.pop(source, None)
    return new, confirmed


def confirm(db: Database, times: Sequence[tuple[int, float]]) -> None:
    """Record when the captures with these ids were last found to be current."""
    db.with_values(
        """WITH confirmed (id, at) AS ({values})
           UPDATE captures SET confirmed_at = confirmed.at
           FROM confirmed WHERE captures.id = confirmed.id""",
        times,
    )


def _repeats(exchange: Exchange, capture: _LatestCapture) -> bool:
    response = (exchange.status, exchange.digest, head_hash(exchange), exchange.credentialed)
    return not exchange.truncated and response == capture[1:]


def _latest_captures(
    db: Database, exchanges: Sequence[Exchange], is_safe: str
) -> dict[tuple[str, int], _LatestCapture]:
    """Return the latest capture by URL and by the page that requested it, or 0 for no page.

    A capture that could not stand for its URL is left out, so that a new record is written. That
    includes an imported one, which may be older than its id suggests.
    """
    rows = db.with_values(
        f"""WITH asked (url, key, page) AS ({{values}})
            SELECT asked.url, asked.page, id, status, digest, head_hash, credentialed
            FROM asked {{sqlite:CROSS}} JOIN captures AS latest ON latest.id = CASE asked.page
                WHEN 0 THEN (SELECT max(id) FROM captures {{sqlite:INDEXED BY captures_of_url}}
                             WHERE key = asked.key AND url = asked.url AND page IS NULL)
                ELSE (SELECT max(id) FROM captures WHERE page = asked.page AND url = asked.url) END
            WHERE NOT (is_held OR is_removed) AND truncated = '' AND {is_safe}
              AND (SELECT writer FROM warcs WHERE warcs.id = latest.warc) != 0
              AND (original IS NULL OR EXISTS (
                  SELECT 1 FROM captures
                  WHERE digest = latest.digest AND original IS NULL AND record = latest.original
                    AND {is_safe}))""",
        [(one.url, surt(one.url), one.page or 0) for one in exchanges],
    )
    return {(url, page): _LatestCapture(*rest) for url, page, *rest in rows}
