"""When a page is worth another visit. Histories hold lengths of time, so nothing here waits."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.benchmarks.freshness import DAY, MOSTLY_STATIC, WEEK, WIDE, YEAR, Case, compare
from spinrag.policy.recrawl.schedule import ChangeHistory, RecrawlSchedule
from spinrag.store.recrawl.runs import DUE_FRACTION, history_of

UNKNOWN = ChangeHistory()


def seen(visits: str, apart: float = WEEK, history: ChangeHistory = UNKNOWN) -> ChangeHistory:
    """An x is a visit that found a change, and a dot is one that did not."""
    for visit in visits:
        history = history.after(apart, visit == "x")
    return history


STATIC = seen("." * 100)
MONTHLY = seen("...x" * 10)
WEEKLY = seen("......x" * 10, DAY)
HOURLY = seen("x" * 50, DAY)
SITE = [STATIC] * 70 + [MONTHLY] * 10 + [WEEKLY] * 20


def weeks(history: ChangeHistory, others: list[ChangeHistory] = SITE) -> float:
    return RecrawlSchedule(iter([*others, history]), WEEK).interval(history) / WEEK


def spent(histories: list[ChangeHistory]) -> float:
    """Visits a page a week."""
    schedule = RecrawlSchedule(iter(histories), WEEK)
    return sum(WEEK / (DUE_FRACTION * schedule.interval(h)) for h in histories) / len(histories)


@pytest.mark.parametrize("others", [[], SITE, [STATIC] * 100, [HOURLY] * 100])
@pytest.mark.parametrize("visits", ["", ".", "x", "x.x..xx"])
def test_a_page_seen_only_for_seconds_gets_the_mean_interval(visits, others):
    assert weeks(seen(visits, apart=1), others) == 1


def test_a_schedule_of_no_pages_still_answers():
    schedule = RecrawlSchedule(iter([]), WEEK)
    assert schedule.interval(WEEKLY) < schedule.interval(UNKNOWN) == WEEK


def test_pages_that_change_get_the_visits_that_static_ones_save():
    assert weeks(WEEKLY) < weeks(MONTHLY) < 1 < weeks(STATIC)


@pytest.mark.parametrize(
    "histories", [SITE, [MONTHLY], SITE + [HOURLY] * 100, SITE + [UNKNOWN] * 100]
)
def test_the_budget_is_spent_and_not_exceeded(histories):
    assert 0.97 < spent(histories) <= 1


def test_a_static_collection_is_left_mostly_alone():
    assert spent([STATIC] * 99 + [WEEKLY]) < 0.3


def test_a_page_that_never_changes_is_still_visited():
    assert weeks(seen("." * 20, YEAR)) == 8


@pytest.mark.parametrize("others", [[], [MONTHLY] * 100, [HOURLY] * 100])
def test_a_page_too_busy_to_keep_fresh_is_neither_chased_nor_given_up(others):
    assert weeks(HOURLY, others) == 1


def test_a_page_that_wakes_after_years_is_soon_followed():
    history, intervals = seen("." * 50, YEAR), []
    for _ in range(4):
        intervals.append(weeks(history))
        history = history.after(intervals[-1] * WEEK, has_changed=True)
    assert all(earlier > later for earlier, later in pairwise(intervals))
    assert intervals[-1] < 1.5


def test_how_long_a_page_was_busy_before_it_settled_is_forgotten():
    assert weeks(seen("x" * 1000 + "." * 200)) == weeks(seen("x" * 50 + "." * 200)) > 1


@pytest.mark.parametrize("history", [STATIC, MONTHLY, WEEKLY, HOURLY])
def test_visits_a_second_apart_do_not_wear_a_history_away(history):
    assert weeks(seen("." * 100, 1, history)) == weeks(history)


def test_a_pause_of_years_does_not_make_a_changing_page_seem_static():
    assert weeks(WEEKLY.after(5 * YEAR, has_changed=True)) < 1.5 * weeks(WEEKLY)


@given(
    st.lists(st.tuples(st.floats(-YEAR, 100 * YEAR), st.booleans()), max_size=30),
    st.floats(0.001, 10 * YEAR),
)
def test_any_stored_history_gives_an_interval_within_the_limits(visits, mean):
    history = UNKNOWN
    for visit in visits:
        history = history_of(json.dumps(history.after(*visit), allow_nan=False))
    for others in ([], [STATIC] * 100):
        assert 0.999 / 24 <= RecrawlSchedule([history, *others], mean).interval(history) / mean <= 8


def test_many_pages_are_counted_under_few_distinct_rates(monkeypatch):
    counts = []
    monkeypatch.setattr("spinrag.policy.recrawl.schedule._price", counts.append)
    RecrawlSchedule((ChangeHistory(1, DAY, 100 * i) for i in range(30_000)), WEEK)
    [pages_by_rate] = counts
    assert pages_by_rate.total() == 30_000 and len(pages_by_rate) < 100


def test_a_mostly_static_site_is_half_as_stale_as_at_a_fixed_interval():
    fixed, ours = compare(Case(MOSTLY_STATIC), size=100, seed=7)
    assert ours.staleness < fixed.staleness / 2
    assert ours.visits <= fixed.visits == 1


def test_little_is_lost_where_rates_run_from_hourly_to_yearly():
    fixed, ours = compare(Case(WIDE), size=150, seed=7)
    assert ours.staleness < fixed.staleness + 0.01
    assert ours.visits <= fixed.visits == 1
