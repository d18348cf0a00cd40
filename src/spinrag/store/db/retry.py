"""Waiting for a server of the user's own: the database, or the search server."""

import logging
import time
from functools import lru_cache

from spinrag.model.text import duration

log = logging.getLogger("spinrag")

OUTAGE_SECONDS = 600  # that a crawl waits


def tell_of_waiting(name: str, cause: str, patience: float) -> None:
    _tell(name, cause, patience, int(time.time() / 60))


@lru_cache(maxsize=8)  # once a minute, however many connections are waiting
def _tell(name: str, cause: str, patience: float, minute: int) -> None:
    log.warning(
        f"Waiting up to {duration(patience)} for {name}: {cause}."
        " Ctrl-C twice gives up, and what was stored is safe."
    )
