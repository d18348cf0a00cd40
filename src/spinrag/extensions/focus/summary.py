"""What the summary and the progress line say about a focused crawl."""

import json
from collections.abc import Iterator
from itertools import islice

from spinrag.crawl.extension import Explain
from spinrag.extensions.focus import queries
from spinrag.extensions.focus.harvest_rate import STATE_NAME, HarvestStats
from spinrag.extensions.focus.link_features import LinkFeatures
from spinrag.extensions.focus.link_scorer import FeatureStats, LinkScorer
from spinrag.extensions.focus.topic_model import TopicModel
from spinrag.model.figures import Harvest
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
    stats = HarvestStats.parse(extension_state.get(db, STATE_NAME, "tally"))
    return Harvest(stats.pages, stats.relevant, round(stats.relevant / (stats.pages or 1), 3))


def notes(db: Database, options: Options, explain: Explain) -> list[str]:
    examples, harvest = queries.examples_of(db, options), harvest_of(db)
    unread = {url: entry.url for url, entry in examples.items() if entry.relevance is None}
    notes = [f"The example {url} was not read: {explain(end)}" for url, end in unread.items()]
    del notes[LISTED:]
    if not options.topic and len(unread) == len(examples):
        notes.append("So there was no topic to go by: give another --like, or --topic")
    elif harvest.pages and harvest.relevant <= len(examples) - len(unread):
        notes.append("No page was found on the topic: try the site's own words, in its language")
    if given_up := sum(
        row.count for row in urls.state_counts(db) if row.reason is Reason.OFF_TOPIC
    ):
        resets = (f"--reset {name}" for name in ("topic", "like") if getattr(options, name))
        remedy = f"{' '.join(resets)} crawls them anyway"
        notes.append(f"{count(given_up, 'URL')} left out as off-topic; {remedy}")
    if best := list(islice(_on_topic_out_of_scope(db, options), COUNTED_LINKS)):
        links = count(len(best), "promising link") + " or more" * (len(best) == COUNTED_LINKS)
        remedy = "--scope any follows them, and still keeps to the topic"
        notes.append(f"Out of scope: {links}, such as {best[0]}; {remedy}")
    return notes


def _on_topic_out_of_scope(db: Database, options: Options) -> Iterator[str]:
    """Yield the well-rated URLs out of scope whose anchor, context or path matches the topic."""
    saved = json.loads(extension_state.get(db, STATE_NAME, "topic") or "{}")
    scorer = LinkScorer(TopicModel(options.topic or "", saved), FeatureStats({}))
    for url, line in queries.out_of_scope_links(db, GOOD_SCORE):
        features = LinkFeatures.parse(line)
        if not features.is_example and scorer.feature_scores(url, features).has_topic_words:
            yield url
