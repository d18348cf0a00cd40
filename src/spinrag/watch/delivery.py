"""Sends what waits in the outbox to the destinations that the user has named, oldest first."""

import json
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spinrag.model.errors import CollectionBusyError
from spinrag.model.records import fields_of
from spinrag.report.changes import changes_to_deliver
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.recrawl import outbox
from spinrag.watch.destinations import ChangeDestination, DeliveryError

RETRY_SECONDS = (0.5, 1, 2)  # the pauses between the attempts of one run
RETRY_LIMIT_SECONDS = 30  # after this time, a failed attempt is not repeated in the same run


@dataclass(slots=True)
class DeliveryReport:
    """This tells what came of the deliveries of one run."""

    delivered: int = 0
    undelivered: int = 0
    notes: list[str] = field(default_factory=list)


def deliver(
    location: CollectionLocation, destinations: Sequence[ChangeDestination], stop: threading.Event
) -> DeliveryReport:
    """Send all that waits for these destinations. What they do not accept stays in the outbox."""
    report = DeliveryReport()
    with location.open() as db:
        for destination in destinations:
            cause = _send_with_retries(location, db, destination, stop, report)
            if cause and (left := outbox.counts(db).get(destination.key)):
                report.undelivered += left
                report.notes.append(f"{_waiting(left)} for {destination.name}: {cause}")
        named = {destination.key for destination in destinations}
        if others := sum(left for key, left in outbox.counts(db).items() if key not in named):
            report.notes.append(
                f"{_waiting(others)} for a recrawl with the same --on-change or --webhook as the"
                " one that found the changes"
            )
    return report


def _waiting(number: int) -> str:
    return "1 delivery waits" if number == 1 else f"{number:,} deliveries wait"


def _send_with_retries(
    location: CollectionLocation,
    db: Database,
    destination: ChangeDestination,
    stop: threading.Event,
    report: DeliveryReport,
) -> str:
    """Return why the last attempt failed, or "" if nothing is left to send."""
    pauses, started = iter(RETRY_SECONDS), time.monotonic()
    while destination.key in outbox.counts(db):
        if stop.is_set():
            return "spinrag was stopped"
        try:
            with location.lock("delivery"):  # two commands would send the same, or out of order
                report.delivered += _send_oldest(db, destination, stop)
        except (DeliveryError, CollectionBusyError) as error:
            pause = next(pauses, None)
            if (
                pause is None
                or time.monotonic() - started > RETRY_LIMIT_SECONDS
                or stop.wait(pause)
            ):
                return str(error)
        else:
            pauses, started = iter(RETRY_SECONDS), time.monotonic()
    return ""


def _send_oldest(db: Database, destination: ChangeDestination, stop: threading.Event) -> bool:
    """Return whether a delivery was sent. Its JSON is made anew, as `forget` may have run."""
    if not (delivery := outbox.next_delivery(db, destination.key)):
        return False
    found = changes_to_deliver(db, delivery)
    if found.total:
        body = json.dumps(found, default=fields_of).encode() + b"\n"
        destination.send(body, delivery.id, settings.load_options(db).ca_cert, stop)
    outbox.remove(db, delivery)
    return bool(found.total)
