"""Decides when a host may get its next request."""

from collections import deque

from spinrag.model.dates import parse_timestamp
from spinrag.model.network.response import Response

MAX_WAIT_SECONDS = 300  # a host that asks for more is left for a later run

# A host counts as overloaded when its median latency has grown by this factor and these seconds.
OVERLOAD_FACTOR = 3
OVERLOAD_SECONDS = 0.2
MAX_LATENCY_INTERVAL_SECONDS = 30
LATENCY_SAMPLES = 5  # their median, so that one heavy page slows nothing down

THROTTLED_INTERVAL_SECONDS = 0.1  # the least interval after a host has said "too many"
THROTTLE_DECAY = 0.97  # of that interval, with each good answer
MAX_THROTTLED_INTERVAL_SECONDS = 2


def retry_after(response: Response, now: float) -> float | None:
    """Return the seconds that a Retry-After header asks for. `now` is the wall-clock time."""
    value = response.headers.get("retry-after")
    whole = value.partition(".")[0]
    if whole.isdecimal():
        return float(whole[:9]) + (whole != value)
    if (date := parse_timestamp(value)) is None:
        return None
    # The server's clock may be off, but the distance between its two dates is not.
    return min(max(0.0, date - (parse_timestamp(response.headers.get("date")) or now)), 1e9)


class Throttle:
    """Spaces the requests to one host. All times come from one clock, which should be monotonic."""

    def __init__(
        self, delay: float, connections: int, last_start: float, rest_until: float
    ) -> None:
        self.crawl_delay = 0.0
        self._delay = delay
        self._connections = connections
        self.back_off_until = rest_until
        self.last_start = last_start
        self._latencies: deque[float] = deque(maxlen=LATENCY_SAMPLES)
        self._best_latency = float("inf")
        self._latency_interval = 0.0
        self._throttled_interval = 0.0

    @property
    def interval(self) -> float:
        """The minimum number of seconds between the starts of two requests."""
        return max(self._delay, self.crawl_delay, self._latency_interval, self._throttled_interval)

    @property
    def slowdown(self) -> str:
        """The learnt slowdown as text, so that the host's next worker asks no more often."""
        if not self._latency_interval and self._throttled_interval <= self._delay:
            return ""
        return f"{self._throttled_interval} {self._latency_interval} {self._best_latency}"

    def restore_slowdown(self, slowdown: str) -> None:
        if slowdown:
            learnt = map(float, slowdown.split())
            self._throttled_interval, self._latency_interval, self._best_latency = learnt

    @property
    def connections(self) -> int:
        return 1 if self.crawl_delay or self._latency_interval else self._connections

    @property
    def ready_at(self) -> float:
        return max(self.back_off_until, self.last_start + self.interval)

    def is_too_long_to_wait(self, now: float) -> bool:
        return self.ready_at - now > max(MAX_WAIT_SECONDS, self._delay)

    def on_sent(self, now: float) -> None:
        self.last_start = max(self.last_start, now)

    def on_response(self, response: Response, now: float) -> None:
        self.on_sent(now - response.duration)  # connecting delayed it: count from its arrival
        if response.status >= 400:
            return  # an error is quick to make, and must not speed the crawl up
        self._throttled_interval *= THROTTLE_DECAY
        self._latencies.append(response.latency)
        median = sorted(self._latencies)[(len(self._latencies) - 1) // 2]
        best = self._best_latency = min(self._best_latency, median)
        is_slow = median > best * OVERLOAD_FACTOR and median > best + OVERLOAD_SECONDS
        self._latency_interval = min(2 * median, MAX_LATENCY_INTERVAL_SECONDS) if is_slow else 0.0

    def back_off(self, seconds: float, now: float) -> None:
        self.back_off_until = max(self.back_off_until, now + seconds)

    def is_backing_off(self, now: float) -> bool:
        return now < self.back_off_until

    def reduce_connections(self, in_flight: int) -> None:
        """Use fewer connections from now on, as one of the requests found the server full."""
        self._connections = max(1, min(self._connections, in_flight) - 1)

    def slow_down(self) -> None:
        """Double the interval, up to a limit, after "too many requests". Good answers shrink it."""
        doubled = max(THROTTLED_INTERVAL_SECONDS, 2 * max(self._delay, self._throttled_interval))
        self._throttled_interval = min(doubled, MAX_THROTTLED_INTERVAL_SECONDS)
