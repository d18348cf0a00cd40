"""When a host may get its next request. The clock is an argument, so nothing here waits."""

import pytest

from spinrag.model.network.response import Headers, Response
from spinrag.policy.politeness.throttle import Throttle, retry_after

NOON = 1_700_049_600.0  # Wed, 15 Nov 2023 12:00:00 GMT


def response(status: int = 200, latency: float = 0.05, **headers: str) -> Response:
    fields = Headers({name.replace("_", "-"): [value] for name, value in headers.items()})
    return Response("http://a.example/", status, fields, b"", True, "", latency, latency)


def hear(throttle: Throttle, *latencies: float, status: int = 200) -> None:
    for latency in latencies:
        throttle.on_response(response(status, latency), NOON)


@pytest.fixture
def throttle() -> Throttle:
    throttle = Throttle(delay=0.25, connections=2, last_start=0, rest_until=0)
    hear(throttle, *[0.05] * 5)
    return throttle


def test_the_delay_counts_from_the_start_of_the_last_request(throttle):
    throttle.on_sent(NOON + 10)
    assert throttle.ready_at == NOON + 10.25


@pytest.mark.parametrize(("crawl_delay", "interval"), [(0.1, 0.25), (5, 5)])
def test_crawl_delay_can_only_slow_a_crawl_down(throttle, crawl_delay, interval):
    throttle.crawl_delay = crawl_delay
    assert (throttle.interval, throttle.connections) == (interval, 1)


def test_a_slowing_host_gets_fewer_requests_until_it_recovers(throttle):
    hear(throttle, 2, 2, 2)
    assert throttle.interval >= 2
    assert throttle.connections == 1
    hear(throttle, 0.05, 0.05, 0.05)
    assert (throttle.interval, throttle.connections) == (0.25, 2)


def test_one_heavy_page_slows_nothing_down(throttle):
    hear(throttle, 10)
    assert (throttle.interval, throttle.connections) == (0.25, 2)


def test_a_host_that_was_always_far_away_is_not_overloaded():
    throttle = Throttle(delay=0.25, connections=2, last_start=0, rest_until=0)
    hear(throttle, *[1.5] * 10)
    assert (throttle.interval, throttle.connections) == (0.25, 2)


def test_quick_errors_do_not_speed_a_crawl_up(throttle):
    hear(throttle, 2, 2, 2)
    slowed = throttle.interval
    hear(throttle, *[0.001] * 10, status=500)
    assert throttle.interval == slowed


def test_being_told_too_many_halves_the_rate_which_then_creeps_back(throttle):
    throttle.slow_down()
    assert throttle.interval == 0.5
    hear(throttle, 0.05)
    assert 0.25 < throttle.interval < 0.5
    hear(throttle, *[0.05] * 100)
    assert throttle.interval == 0.25


def test_a_shorter_back_off_does_not_end_a_longer_one(throttle):
    throttle.back_off(60, NOON)
    throttle.back_off(1, NOON + 1)
    assert throttle.ready_at == NOON + 60
    assert (throttle.is_backing_off(NOON + 59), throttle.is_backing_off(NOON + 60)) == (True, False)


@pytest.mark.parametrize(("seconds", "too_long"), [(300, False), (301, True)])
def test_a_wait_above_five_minutes_is_too_long(throttle, seconds, too_long):
    throttle.back_off(seconds, NOON)
    assert throttle.is_too_long_to_wait(NOON) is too_long


def test_a_long_delay_that_the_user_chose_is_not_too_long():
    assert not Throttle(600, 1, last_start=NOON, rest_until=0).is_too_long_to_wait(NOON)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        ("1.5", 2),
        ("Wed, 15 Nov 2023 12:00:30 GMT", 30),
        ("Wed, 15 Nov 2023 11:00:00 GMT", 0),
        ("-1", None),
        ("soon", None),
        ("", None),
    ],
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert retry_after(response(429, retry_after=value), NOON) == seconds


def test_a_retry_after_date_is_measured_on_the_clock_of_the_server():
    dates = {"date": "Mon, 01 Jan 2001 00:00:00 GMT", "retry_after": "1 Jan 2001 00:01:00 GMT"}
    assert retry_after(response(503, **dates), NOON) == 60


@pytest.mark.parametrize(
    "slow_down", [Throttle.slow_down, lambda throttle: hear(throttle, 2, 2, 2)]
)
def test_the_next_owner_of_a_host_asks_no_more_often(throttle, slow_down):
    assert not throttle.slowdown
    slow_down(throttle)
    heir = Throttle(delay=0.25, connections=2, last_start=0, rest_until=0)
    heir.restore_slowdown(throttle.slowdown)
    assert heir.interval == throttle.interval > 0.25
