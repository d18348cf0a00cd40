"""What sitemaps and robots.txt say of pages that were visited before."""

from collections.abc import Mapping

from spinrag.model.host import RobotsFile
from spinrag.model.url import is_web, origin_of
from spinrag.policy.robots.matcher import Robots
from spinrag.policy.robots.meta_tags import may_restrict
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.frontier.queue import LAST_ANSWER
from spinrag.store.recrawl import runs

PAGE_ROWS = 1_000


def write_dates(db: Database, dates: Mapping[str, float]) -> None:
    """A date counts if it differs from the last that was given or, lacking one, is after our visit.

    So a server's clock may be wrong, and a date may be just a day.
    """
    rows = list(dates.items())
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


def after_new_rules(db: Database, file: RobotsFile) -> None:
    """Have the pages judged again that robots.txt now forbids, and the listings that name any."""
    robots, name = Robots.parse(file.body), settings.load_options(db).robot_name
    rows = db.rows(
        """SELECT id, url, parent, visit IS NOT NULL FROM urls
           WHERE url > ? AND url < ? AND (findable OR content IS NOT NULL)""",
        *(file.origin + ".\x7f", file.origin + "0"),  # the neighbours of the slash
    )
    forbidden = [row for row in rows if not robots.allows(row[1], name)]
    ids = {id for id, _, _, is_visited in forbidden if is_visited}
    listings = {parent for _, _, parent, _ in forbidden if parent and not is_web(file.origin)}
    runs.mark_stale(db, [(id,) for id in ids | listings])  # this recrawl may be past them
    runs.mark_due(db, ids | listings)


def under_new_terms(db: Database) -> None:
    """Queue the pages that ask anything of robots, as another name or --ignore-robots is given."""
    name = settings.load_options(db).robot_name
    files = {
        origin: Robots.parse(body) for origin, body in db.rows("SELECT origin, body FROM robots")
    }
    sql = """SELECT urls.id, urls.url, robots_header, meta
             FROM urls {sqlite:INDEXED BY urls_visited}
             JOIN visits ON visits.id = urls.visit JOIN contents ON digest = urls.content
             WHERE urls.id > ? AND urls.visit IS NOT NULL ORDER BY urls.id"""
    for rows in db.paged(sql, size=PAGE_ROWS):
        requeue.queue_to_index(
            db,
            [
                id
                for id, url, header, meta in rows
                if header
                or may_restrict(meta)
                or not files.get(origin_of(url), Robots()).allows(url, name)
            ],
        )
