"""Upgrading a store from an older format: the scripts, and what the user is told.

`N-to-M.sql` takes either store from one format to the next. `sqlite/migration.py` and
`postgres/migration.py` run the scripts, and both go through the same steps:

1. Refuse a store that this user may not change.
2. Begin a transaction. This waits for any other process that is upgrading the store.
3. Read the format again, and stop if that process has done the work.
4. Take the crawl lock. The format is still old, so only an older release can be holding it.
5. Run the scripts, record the new format, and commit. A kill before the commit changes nothing.
"""

import logging
from collections.abc import Iterator

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.store.db import schema
from spinrag.store.db.database import FORMAT

log = logging.getLogger("spinrag")


def statements_from(version: int) -> Iterator[str]:
    """Yield the statements that take a store from format `version` to the current format."""
    for old in range(version, FORMAT):
        yield from schema.statements(schema.script("migrations", f"{old}-to-{old + 1}.sql"))


def announce(name: str, version: int) -> None:
    log.warning(
        f"Upgrading the collection {name} from format {version} to format {FORMAT}."
        " Older releases of spinrag will no longer open it."
    )


def read_only_error(name: str, version: int, *, cause: str, remedy: str) -> SpinragError:
    return SpinragError(_refusal(name, version, cause, remedy))


def crawl_running_error(name: str, version: int) -> CollectionBusyError:
    cause = "an older release of spinrag is still crawling or changing it"
    remedy = "Let that run end or stop it, then run this command again"
    return CollectionBusyError(_refusal(name, version, cause, remedy))


def locked_error(name: str, version: int) -> CollectionBusyError:
    cause = "another program has kept it locked for too long"
    remedy = "Run this command again when that program has ended"
    return CollectionBusyError(_refusal(name, version, cause, remedy))


def _refusal(name: str, version: int, cause: str, remedy: str) -> str:
    return (
        f"{name} must be upgraded from format {version} to format {FORMAT}, but {cause}."
        f" Nothing was changed. {remedy}"
    )
