"""Simulate recrawls, to compare the revisit schedule with a fixed interval.

Pages change at random (Poisson) times, and there is one visit a page a week to spend. All copies
are fresh at the start, nothing is known of any page, and every moment from then on is counted.
Staleness is the share of the time that a copy differs from its page; freshness is the rest.
"""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from spinrag.policy.recrawl.schedule import ChangeHistory, RecrawlSchedule
from spinrag.store.recrawl.runs import DUE_FRACTION
from spinrag.watch.watcher import RUNS_PER_INTERVAL
from tests.support.programs import BenchError

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365 * DAY

MAX_LOSS = 0.01  # of freshness, where rates run from hourly to yearly
MIN_PAGES = 100


class Page(NamedTuple):
    period: float = math.inf
    """The mean seconds between its changes."""
    wakes: float = 0
    settles: float = math.inf

    def next_change(self, now: float, chance: random.Random) -> float:
        at = max(now, self.wakes) + self.period * chance.expovariate(1)
        return at if at < self.settles else math.inf


class Result(NamedTuple):
    staleness: float
    visits: float
    """For each page and week."""


Mix = Callable[[float, float], Page]
"""The page at a quantile of a collection, in a simulation of so many seconds."""
Picker = Callable[[Sequence[ChangeHistory], Sequence[float]], list[int]]
"""Which pages to visit, given their histories and the ages of their copies."""


def log_uniform(least: float, most: float) -> Mix:
    return lambda quantile, _: Page(least * (most / least) ** quantile)


def some_static(share: float, period: float) -> Mix:
    return lambda quantile, _: Page() if quantile < share else Page(period)


def taking_turns(quantile: float, end: float) -> Page:
    """Halfway through, the weekly pages stop changing and as many static pages start to."""
    if quantile < 0.6:
        return Page()
    return Page(WEEK, wakes=end / 2) if quantile < 0.8 else Page(WEEK, settles=end / 2)


MOSTLY_STATIC = "80% static, 20% weekly"
WIDE = "hourly to yearly"
MIXES: dict[str, Mix] = {
    MOSTLY_STATIC: some_static(0.8, WEEK),
    WIDE: log_uniform(HOUR, YEAR),
    "98% static, 2% weekly": some_static(0.98, WEEK),
    "50% static, 50% weekly": some_static(0.5, WEEK),
    "80% static, 20% daily": some_static(0.8, DAY),
    "80% static, 20% monthly": some_static(0.8, YEAR / 12),
    "daily to once in ten years": log_uniform(DAY, 10 * YEAR),
    "20% weekly, a different 20% from halfway": taking_turns,
    "all monthly": some_static(0, YEAR / 12),
    "all weekly": some_static(0, WEEK),
    "all hourly": some_static(0, HOUR),
}


def scheduled(histories: Sequence[ChangeHistory], ages: Sequence[float]) -> list[int]:
    """Choose the pages to revisit as spinrag's recrawl does."""
    schedule = RecrawlSchedule(iter(histories), WEEK)
    return [
        i for i, age in enumerate(ages) if age >= DUE_FRACTION * schedule.interval(histories[i])
    ]


def fixed(_: Sequence[ChangeHistory], ages: Sequence[float]) -> list[int]:
    return [i for i, age in enumerate(ages) if age >= WEEK]


def simulate(pick: Picker, mix: Mix, size: int, weeks: int, rounds: int, seed: int) -> Result:
    """Simulate `rounds` recrawls a week."""
    chance, end = random.Random(seed), weeks * WEEK
    pages = [mix((i + 0.5) / size, end) for i in range(size)]
    histories, seen_at = [ChangeHistory()] * size, [0] * size
    stale_from = [page.next_change(0, chance) for page in pages]
    stale_seconds, visits = 0.0, 0
    for number in range(1, weeks * rounds + 1):
        now = number * WEEK // rounds
        for i in pick(histories, [now - at for at in seen_at]):
            visits += 1
            has_changed = stale_from[i] <= now
            histories[i] = histories[i].after(now - seen_at[i], has_changed)
            seen_at[i] = now
            if has_changed:
                stale_seconds += now - stale_from[i]
                stale_from[i] = pages[i].next_change(now, chance)
    stale_seconds += sum(end - at for at in stale_from if at < end)
    return Result(stale_seconds / (size * end), visits / (size * weeks))


class Case(NamedTuple):
    mix: str
    weeks: int = 52
    rounds: int = RUNS_PER_INTERVAL

    def __str__(self) -> str:
        usual = Case(self.mix)
        weeks = f"; {self.weeks} weeks" if self.weeks != usual.weeks else ""
        rounds = f"; rounds a week: {self.rounds}" if self.rounds != usual.rounds else ""
        return self.mix + weeks + rounds


TARGETS = (Case(MOSTLY_STATIC), Case(WIDE))
OTHERS = (
    *(Case(mix, weeks=weeks) for mix, *_ in TARGETS for weeks in (8, 13, 26, 156)),
    *(Case(mix, rounds=rounds) for mix, *_ in TARGETS for rounds in (7, 1)),
    *(Case(mix) for mix in MIXES if Case(mix) not in TARGETS),
)


def compare(case: Case, size: int, seed: int) -> tuple[Result, Result]:
    """Return the result of a fixed interval, and that of the revisit schedule."""
    setting = (MIXES[case.mix], size, case.weeks, case.rounds, seed)
    return simulate(fixed, *setting), simulate(scheduled, *setting)


def meets_target(mix: str, plain: Result, ours: Result) -> bool:
    allowed = plain.staleness / 2 if mix == MOSTLY_STATIC else plain.staleness + MAX_LOSS
    return ours.staleness <= allowed and ours.visits <= plain.visits


def row(name: str, plain: Result, ours: Result) -> list[str]:
    return [
        name,
        *(f"{plain.staleness:.4f}", f"{ours.staleness:.4f}"),
        f"{ours.staleness / plain.staleness:.2f}",
        f"{plain.staleness - ours.staleness:+.3f}",
        *(f"{plain.visits:.2f}", f"{ours.visits:.2f}"),
    ]


def main() -> None:
    from bench.harness import report  # it needs the bench extra, and tests use the simulation

    parser = argparse.ArgumentParser(prog="python -m bench freshness", description=__doc__)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--all", action="store_true", help="add other horizons, rounds and mixes")
    args = parser.parse_args()
    if args.pages < MIN_PAGES:
        parser.error(f"--pages must be at least {MIN_PAGES}, for every mix to have some changes")
    rows, missed = [], []
    for case, seed in product(TARGETS, args.seeds):
        name, results = f"{case}; seed {seed}", compare(case, args.pages, seed)
        rows.append(row(name, *results))
        if not meets_target(case.mix, *results):
            missed.append(name)
    if args.all:
        rows += (row(str(case), *compare(case, args.pages, args.seeds[0])) for case in OTHERS)
    header = ["pages", "stale, fixed", "stale, schedule", "ratio", "freshness gained"]
    print(report.table([*header, "visits, fixed", "visits, schedule"], rows))
    print(
        f"\n- {args.pages:,} pages for {TARGETS[0].weeks} weeks, with {RUNS_PER_INTERVAL} rounds "
        "a week as under `recrawl --watch`. Visits are for each page and week."
    )
    if missed:
        raise BenchError(f"The schedule missed its target: {' / '.join(missed)}.")
