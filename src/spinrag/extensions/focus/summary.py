"""What the summary and the progress line say of a focused crawl."""

from spinrag.crawl.extension import Explain
from spinrag.crawl.run.progress import Harvest
from spinrag.extensions.focus import scheduler
from spinrag.extensions.focus.harvest_rate import STATE_NAME, HarvestStats
from spinrag.extensions.focus.rescore import examples_of
from spinrag.model.options import Options
from spinrag.model.text import count
from spinrag.model.verdict import Reason
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.write import extension_state

LISTED = 5
GOOD_SCORE = 0.2
COUNTED_LINKS = 1_000


def harvest_of(db: Database) -> Harvest:
    stats = HarvestStats.parse(extension_state.recall(db, STATE_NAME, "tally"))
    return Harvest(stats.pages, stats.finds, round(stats.finds / (stats.pages or 1), 3))


def notes(db: Database, options: Options, explain: Explain) -> list[str]:
    examples, harvest = examples_of(db, options), harvest_of(db)
    unread = {url: entry.url for url, entry in examples.items() if entry.relevance is None}
    notes = [f"The example {url} was not read: {explain(end)}" for url, end in unread.items()]
    del notes[LISTED:]
    if not options.topic and len(unread) == len(examples):
        notes.append("So there was no topic to go by: give another --like, or --topic")
    elif harvest.pages and harvest.relevant <= len(examples) - len(unread):
        notes.append("No page was found on the topic: try the site's own words, in its language")
    if given_up := sum(row.count for row in urls.tallies(db) if row.reason is Reason.OFF_TOPIC):
        resets = (f"--reset {name}" for name in ("topic", "like") if getattr(options, name))
        remedy = f"{' '.join(resets)} takes them in"
        notes.append(f"{count(given_up, 'URL')} left out as off-topic; {remedy}")
    ids = scheduler.beyond_scope(db, GOOD_SCORE, COUNTED_LINKS)
    if ids and (best := urls.by_id(db, ids[0])):
        links = count(len(ids), "promising link") + " or more" * (len(ids) == COUNTED_LINKS)
        remedy = "--scope any follows them, and still keeps to the topic"
        notes.append(f"Out of scope: {links}, such as {best.url}; {remedy}")
    return notes
