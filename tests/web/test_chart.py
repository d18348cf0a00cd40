"""The progress chart."""

import pytest

from spinrag.report.progress import TimelinePoint
from spinrag.web.chart import progress_chart

STEADY = [TimelinePoint(1000.0 + second, 1 + 5 * second) for second in range(31)]


def test_a_night_between_two_runs_takes_no_room():
    next_day = [TimelinePoint(moment.at + 86_400, moment.requests + 155) for moment in STEADY]
    chart = progress_chart([*STEADY, *next_day], now=None)
    assert (chart.seconds, chart.rate, len(chart.pauses)) == (61, 5, 1)


@pytest.mark.parametrize(("idle", "rate"), [(0, 5), (5, 2.5), (20, 0), (500, 0)])
def test_the_pace_of_a_running_crawl_falls_when_it_stalls(idle, rate):
    assert progress_chart(STEADY, now=STEADY[-1].at + idle).rate == rate


def test_the_time_left_counts_the_urls_of_dead_hosts_which_need_no_request():
    chart = progress_chart(STEADY, now=STEADY[-1].at)
    assert (chart.seconds_left(500, failed=0), chart.seconds_left(500, failed=3000)) == (100, 5)


def test_one_request_makes_no_chart():
    assert progress_chart(STEADY[:1], now=None) is None
