"""Marks stored pages as due when a sitemap, robots.txt or the robot's name has changed."""

from collections.abc import Mapping

from spinrag.model.host import RobotsFile
from spinrag.model.url import is_web, origin_of
from spinrag.policy.robots.matcher import Robots
from spinrag.policy.robots.meta_tags import may_restrict
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.frontier.queue import LAST_ANSWER
from spinrag.store.read.urls import range_under
from spinrag.store.recrawl import runs

PAGE_ROWS = 1_000


def apply_sitemap_dates(db: Database, dates: Mapping[str, float]) -> None:
    """Store the dates that sitemaps give, and mark the pages that have changed as due.

    A date is compared with the previous one, so the server's clock may be wrong and a date may be
    just a day. Only the first date of a page is compared with our latest visit.
    """
    if not (rows := list(dates.items())):
        return
    changed = db.with_values(
        f"""WITH listed (url, given) AS ({{values}})
            SELECT id FROM listed JOIN urls USING (url)
            WHERE visit IS NOT NULL AND name IS NULL AND coalesce(
                given != listed_time, given > (SELECT at FROM visits WHERE id = {LAST_ANSWER}))""",
        rows,
    )
    runs.mark_due(db, (id for (id,) in changed))
    db.with_values(
        """WITH listed (url, given) AS ({values})
           UPDATE urls SET listed_time = given FROM listed
           WHERE urls.url = listed.url AND name IS NULL AND listed_time IS DISTINCT FROM given""",
        rows,
    )


def apply_robots_change(db: Database, file: RobotsFile) -> None:
    """Mark the pages that robots.txt now forbids as due, and the listings that name them."""
    robots, name = Robots.parse(file.body), settings.load_options(db).robot_name
    rows = db.rows(
        """SELECT id, url, parent, visit IS NOT NULL FROM urls
           WHERE url > ? AND url < ? AND (findable OR content IS NOT NULL)""",
        *range_under(file.origin),
    )
    forbidden = [row for row in rows if not robots.allows(row[1], name)]
    ids = {id for id, _, _, is_visited in forbidden if is_visited}
    listings = {parent for _, _, parent, _ in forbidden if parent and not is_web(file.origin)}
    runs.mark_stale(db, [(id,) for id in ids | listings])  # this recrawl may be past them
    runs.mark_due(db, ids | listings)


def requeue_robots_restricted(db: Database) -> None:
    """Queue the pages with robots directives, after --robot-name or --ignore-robots changed."""
    name = settings.load_options(db).robot_name
    bodies = db.rows("SELECT origin, body FROM robots")
    files = {origin: Robots.parse(body) for origin, body in bodies}
    sql = """SELECT urls.id, urls.url, robots_header, meta
             FROM urls {sqlite:INDEXED BY urls_visited}
             JOIN visits ON visits.id = urls.visit JOIN contents ON digest = urls.content
             WHERE urls.id > ? AND urls.visit IS NOT NULL ORDER BY urls.id"""
    for rows in db.paged(sql, size=PAGE_ROWS):
        ids = []
        for id, url, header, meta in rows:
            robots = files.get(origin_of(url), Robots())
            if header or may_restrict(meta) or not robots.allows(url, name):
                ids.append(id)
        requeue.queue_to_index(db, ids)
