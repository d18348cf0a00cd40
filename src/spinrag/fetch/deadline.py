"""The time that one fetch may take. Size caps and idle timeouts do not end a dripping body."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from spinrag.fetch.failures import FailureError
from spinrag.fetch.transfer import Transfer
from spinrag.model.network.response import Failure
from spinrag.model.text import byte_size, duration
from spinrag.model.verdict import Reason

STEADY_BYTES_PER_SECOND = 50_000  # a body that keeps this up earns more time,
MAX_TIMEOUTS = 4  # up to this many times --timeout


@asynccontextmanager
async def deadline(transfer: Transfer, timeout: float) -> AsyncIterator[None]:
    """Raises FailureError when the time is up."""
    loop = asyncio.get_running_loop()
    started = loop.time()
    timer: asyncio.TimerHandle

    def review() -> None:
        nonlocal timer
        earned = timeout + transfer.received / STEADY_BYTES_PER_SECOND
        if transfer.is_long_copy:  # for as long as it keeps coming
            earned = min(earned, loop.time() - started + timeout - transfer.silence)
        else:
            earned = min(earned, timeout * MAX_TIMEOUTS)
        if started + earned > loop.time() + timeout / 100:
            timer = loop.call_at(started + earned, review)
        else:
            limit.reschedule(loop.time())

    timer = loop.call_later(timeout, review)
    try:
        async with asyncio.timeout(None) as limit:
            yield
    except TimeoutError:
        raise FailureError(_blame(transfer, loop.time() - started, timeout)) from None
    finally:
        timer.cancel()


def _blame(transfer: Transfer, elapsed: float, timeout: float) -> Failure:
    """A server that is still sending is at fault itself. Silence may be the network."""
    if transfer.received and transfer.silence < timeout / 3:
        detail = f"still sending after {duration(elapsed)} and {byte_size(transfer.received)}"
        return Failure(Reason.TOO_SLOW, detail)
    return Failure(Reason.TIMEOUT, f"no complete answer in {duration(elapsed)}")
