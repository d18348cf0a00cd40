"""A run that is about to start, as the code that reacts to its options sees it."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from spinrag.crawl.run.modes import CrawlMode
from spinrag.model.options import Options, differences
from spinrag.model.seed import Seed
from spinrag.store.db.database import Database


@dataclass(slots=True)
class RunSetup:
    mode: CrawlMode
    options: Options
    given: Collection[str]
    """The names of the options that the command itself gave."""
    urls: Sequence[str]
    """The seeds that the command names."""
    seeds: list[Seed]
    """Those seeds, or all if it names none, as they will be stored."""
    stored_options: Options
    stored_seeds: dict[str, Seed]
    """The seeds as the last run left them, by URL."""
    logins: frozenset[str]
    """The origins that the command's credentials are for."""
    writes: list[Callable[[], object]] = field(default_factory=list)
    """These run in the transaction that stores the new options, so a kill cannot skip one."""
    tasks: dict[str, Callable[[Database, threading.Event], object]] = field(default_factory=dict)
    """Work that is too long for one transaction, under the words that the progress line shows.

    It runs before the workers start. It ends early when the event is set, and has to go on from
    there in the next run.
    """

    @property
    def new_seeds(self) -> list[Seed]:
        return [seed for seed in self.seeds if seed.url not in self.stored_seeds]

    @property
    def all_seeds(self) -> list[Seed]:
        return list((self.stored_seeds | {seed.url: seed for seed in self.seeds}).values())

    @property
    def changed(self) -> frozenset[str]:
        """The names of the options that differ from the stored ones, in the run or in a seed."""
        names = differences(self.stored_options, self.options)
        for seed in self.seeds:
            if stored := self.stored_seeds.get(seed.url):
                names |= differences(stored.options, seed.options)
        return names
