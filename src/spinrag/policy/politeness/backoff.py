"""Decides how long to keep trying a server that gives no answer."""

MAX_BACKOFF_SECONDS = 15
OUTAGE_SECONDS = 75  # rides out a restart, or a network that drops for a minute
FIRST_CONTACT_SECONDS = 0.5  # a server that has never answered gets one more try


class Backoff:
    """Doubles the wait with each failure in an unbroken run of failures."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._failures = 0

    @property
    def has_failed(self) -> bool:
        return self._since is not None

    def reset(self) -> None:
        self._since, self._failures = None, 0

    def next_wait(self, now: float, limit: float) -> float | None:
        """Count a failure. Return the seconds to wait, or None once `limit` seconds have passed."""
        if self._since is None:
            self._since = now
        if now - self._since >= limit:
            return None
        self._failures += 1
        return float(min(2 ** (self._failures - 1), MAX_BACKOFF_SECONDS))
