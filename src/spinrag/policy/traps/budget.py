"""How many barren pages a pattern may cost.

A link on a page with new text is trusted. A link on any other page is a suspect, and
`Job.barren` counts the pages without new text that led to it. While a section has little debt,
all its suspects are fetched. After that it is only the narrow trails, such as an empty stretch of
dates, and the patterns that have a record of finds.
"""

from spinrag.model.job import Job
from spinrag.policy.traps.pattern_stats import PatternRef, PatternStats
from spinrag.policy.traps.probe_urls import is_dated
from spinrag.policy.traps.probes import Boundedness
from spinrag.policy.traps.url_pattern import repeats_itself

# Debts of a section. Together they keep one trap under 500 wasted requests.
FREE_DEBT = 150
NARROW_DEBT = 280
NEWCOMER_DEBT = 290

MAX_TRAIL = 200  # barren pages in a chain; real manuals have runs of 139
MAX_BARREN = 300  # in one pattern
MAX_COPIES = 2_000  # under names that the server knows: a mirror, or an untranslated manual
MAX_LET_DOWN = 45  # barren pages in a row behind trusted links: more than a month has days
NEWCOMER_PAGES = 3
RECORD_FINDS = 3  # from which on a pattern may outlast the debt of its section


def may_go_on(job: Job, place: PatternRef) -> bool:
    record, debt = place.record, place.section.debt
    if not job.barren:  # a month with one event is new text, but its thirty days are not
        return record.let_down < MAX_LET_DOWN or not _may_be_calendar(job, record)
    if record.is_known_name(job):
        return record.barren < MAX_COPIES
    if record.barren >= MAX_BARREN or (job.barren > MAX_TRAIL and not record.is_vouched_for):
        return False
    is_narrow = record.barren < 3 * job.barren + 10 and not repeats_itself(job.url)
    is_newcomer = record.barren < NEWCOMER_PAGES
    return (
        debt < FREE_DEBT
        or record.barren < _earned(record)
        or (is_narrow and debt < NARROW_DEBT)
        # Paths have few patterns. Queries have one for each set of names.
        or (is_newcomer and (debt < NEWCOMER_DEBT or "?" not in job.url))
    )


def _earned(record: PatternStats) -> int:
    by_finds = 2 * record.longest_barren + min(record.finds, MAX_TRAIL)
    return max(by_finds * (record.finds >= RECORD_FINDS), MAX_LET_DOWN * record.is_vouched_for)


def _may_be_calendar(job: Job, record: PatternStats) -> bool:
    is_suspected = record.extent is Boundedness.UNTRIED and record.barren > 0 and is_dated(job.url)
    return is_suspected or record.extent is Boundedness.CALENDAR
