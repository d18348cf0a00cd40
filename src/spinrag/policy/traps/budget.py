"""How many unproductive pages the crawl may fetch in one URL pattern.

A link on a page with new text is trusted. For any other link, `Job.unproductive` counts the pages
without new text that led to it. While a section has little debt (see `SectionStats`), all its
untrusted links are fetched. After that, the crawl follows only narrow chains of pages, such as an
empty range of dates, and patterns that have been productive before.
"""

from spinrag.model.job import Job
from spinrag.policy.traps.pattern_stats import PatternRef, PatternStats
from spinrag.policy.traps.probe_urls import is_dated
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.url_pattern import repeats_itself

# Limits on the debt of a section. Together they keep one trap under 500 wasted requests.
FREE_DEBT = 150
NARROW_CHAIN_DEBT = 280
NEW_PATTERN_DEBT = 290

MAX_CHAIN = 200  # unproductive pages in a chain; real manuals have runs of 139
MAX_UNPRODUCTIVE = 300  # pages in one pattern
MAX_COPIES = 2_000  # under names that the server knows: a mirror, or an untranslated manual
MAX_TRUSTED_UNPRODUCTIVE = 45  # in a row, behind trusted links: more than a month has days
# A chain is narrow while its pattern has under three unproductive pages a step, plus ten.
CHAIN_WIDTH, CHAIN_SLACK = 3, 10
NEW_PATTERN_PAGES = 3  # a pattern with fewer unproductive pages has not yet been sampled
MIN_PRODUCTIVE_PAGES = 3  # from this many on, a pattern may exceed its section's debt limit


def is_within_budget(job: Job, ref: PatternRef) -> bool:
    stats, debt = ref.stats, ref.section.debt
    if not job.unproductive:  # a month with one event is new text, but its thirty days are not
        is_short_run = stats.trusted_unproductive < MAX_TRUSTED_UNPRODUCTIVE
        return is_short_run or not _may_be_calendar(job, stats)
    if stats.is_known_name(job):
        return stats.unproductive < MAX_COPIES
    is_chain_too_long = job.unproductive > MAX_CHAIN and not stats.is_bounded
    if is_chain_too_long or stats.unproductive >= MAX_UNPRODUCTIVE:
        return False
    is_narrow = stats.unproductive < CHAIN_WIDTH * job.unproductive + CHAIN_SLACK
    is_narrow = is_narrow and not repeats_itself(job.url)
    is_new_pattern = stats.unproductive < NEW_PATTERN_PAGES
    return (
        debt < FREE_DEBT
        or stats.unproductive < _extra_budget(stats)
        or (is_narrow and debt < NARROW_CHAIN_DEBT)
        # Paths have few patterns. Queries have one for each set of names.
        or (is_new_pattern and (debt < NEW_PATTERN_DEBT or "?" not in job.url))
    )


def _extra_budget(stats: PatternStats) -> int:
    is_productive = stats.productive >= MIN_PRODUCTIVE_PAGES
    by_yield = 2 * stats.longest_run + min(stats.productive, MAX_CHAIN) if is_productive else 0
    return max(by_yield, MAX_TRUSTED_UNPRODUCTIVE if stats.is_bounded else 0)


def _may_be_calendar(job: Job, stats: PatternStats) -> bool:
    if stats.boundedness is Boundedness.UNTRIED:
        return stats.unproductive > 0 and is_dated(job.url)
    return stats.boundedness is Boundedness.CALENDAR
