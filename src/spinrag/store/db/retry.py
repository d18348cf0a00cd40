"""Warning the user while a run waits for the database or the search server."""

import logging
import time
from functools import lru_cache

from spinrag.model.text import duration

log = logging.getLogger("spinrag")

OUTAGE_SECONDS = 600  # how long a crawl waits for such a server


def warn_of_outage(name: str, cause: str, patience: float) -> None:
    """Log the warning at most once a minute, however many connections are waiting."""
    _warn_once(name, cause, patience, int(time.time() / 60))


@lru_cache(maxsize=8)
def _warn_once(name: str, cause: str, patience: float, minute: int) -> None:
    log.warning(
        f"Waiting up to {duration(patience)} for {name}: {cause}."
        " Ctrl-C twice gives up, and what was stored is safe."
    )
