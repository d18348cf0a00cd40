"""The links of the visits, turned round: who links to a URL, and in what words.

The work goes a block of pages at a time, each in a transaction of its own. So it needs little
memory, goes on where a kill left it, and leaves alone the blocks in which nothing has changed.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from spinrag.model.job import WEAK, Via
from spinrag.model.url import host_of
from spinrag.store.compression import decompress
from spinrag.store.db.database import Database, Row
from spinrag.store.read.scans import VISITED
from spinrag.store.read.urls import UrlRecord

BLOCK_IDS = 1024
MAX_ANCHORS = 8  # different texts that one block gives one target
MAX_NAMESAKES = 6  # a text that leads to more pages of one host, such as "Next", names none
MAX_HOPS = 5  # of redirects, followed backwards

_SOURCES = "state IN ('indexed', 'fetched', 'redirect')"  # a copy would repeat its twin's links
_IS_PRIVATE = "(SELECT credentialed FROM visits WHERE visits.id = {}.visit) IS TRUE"
_NO_VOTE = {via.value for via in (*WEAK, Via.REDIRECT)}


class Anchor(NamedTuple):
    text: str
    pages: int
    public_pages: int
    """Those that were fetched without credentials."""


def invert(db: Database) -> None:
    """Bring the backlinks up to date with the visits."""
    stamps: dict[int, str] = dict(
        db.rows(
            f"""SELECT id / {BLOCK_IDS}, count(*) || ' ' || sum(visit) FROM {VISITED}
                WHERE {_SOURCES} AND visit IS NOT NULL GROUP BY 1"""
        )
    )
    done: dict[int, str] = dict(db.rows("SELECT id, stamp FROM blocks"))
    for block in sorted(stamps.keys() | done.keys()):
        if (stamp := stamps.get(block, "")) != done.get(block):
            rows = _inverted(db, block)
            with db.transaction():
                db.run("DELETE FROM backlinks WHERE block = ?", block)
                db.with_values("INSERT INTO backlinks {values}", rows)
                db.run(
                    """INSERT INTO blocks VALUES (?, ?)
                       ON CONFLICT (id) DO UPDATE SET stamp = excluded.stamp""",
                    *(block, stamp),
                )


def _inverted(db: Database, block: int) -> list[Row]:
    pages = db.rows(
        f"""SELECT urls.id, credentialed, links FROM urls JOIN visits ON visits.id = visit
            WHERE urls.id BETWEEN ? AND ? AND {{sqlite:+}}{_SOURCES}""",
        *(block * BLOCK_IDS, (block + 1) * BLOCK_IDS - 1),
    )
    # Most links stand on many pages, so they are gathered before they are taken apart.
    pages_with: defaultdict[bytes, list[int]] = defaultdict(list)
    for id, _, links in pages:
        for line in decompress(links).split(b"\n"):
            pages_with[line].append(id)
    pages_with.pop(b"", None)
    private = {id for id, credentialed, _ in pages if credentialed}

    sources: defaultdict[str, list[int]] = defaultdict(list)
    anchors: defaultdict[str, list[Anchor]] = defaultdict(list)
    for line, ids in pages_with.items():
        url, via, text = line.decode().split("\t")
        if via in _NO_VOTE:
            sources[url] += [-id for id in ids]
            continue
        sources[url] += ids
        if text:
            public = len(ids) - len(private.intersection(ids))
            anchors[url].append(Anchor(text, len(ids), public))
    _drop_generic(anchors)
    targets = db.with_values(
        "SELECT id, url FROM urls WHERE url IN ({values})", [(url,) for url in sources]
    )
    return [
        (id, block, json.dumps(sources[url]), json.dumps(anchors.get(url, ())))
        for id, url in sorted(targets)
    ]


def _drop_generic(anchors: dict[str, list[Anchor]]) -> None:
    uses = Counter((host_of(url), a.text) for url, some in anchors.items() for a in some)
    for url, some in anchors.items():
        host = host_of(url)
        telling = [anchor for anchor in some if uses[host, anchor.text] <= MAX_NAMESAKES]
        some[:] = sorted(telling, key=itemgetter(1), reverse=True)[:MAX_ANCHORS]


def of_targets(db: Database, targets: Iterable[int]) -> tuple[set[int], list[Anchor]]:
    """The pages whose links vouch for any of these URLs, and what they call them."""
    voters: set[int] = set()
    anchors: list[Anchor] = []
    for target in targets:
        for ids, texts in db.rows(
            "SELECT sources, anchors FROM backlinks WHERE target = ?", target
        ):
            voters.update(filter((0).__lt__, json.loads(ids)))
            anchors += map(Anchor._make, json.loads(texts))
    return voters, anchors


def aliases(db: Database) -> dict[int, list[int]]:
    """For each page, the copies and redirects that stand for it.

    A private one stands for no public page, or a public search would tell where it leads.
    """
    may_tell = f"(NOT {_IS_PRIVATE.format('alias')} OR {_IS_PRIVATE.format('shown')})"
    steps: dict[int, int] = dict(
        db.rows(
            f"""SELECT alias.id, shown.id FROM urls AS alias JOIN urls AS shown USING (content)
                WHERE alias.state = 'duplicate' AND shown.state = 'indexed' AND {may_tell}
                UNION ALL
                SELECT alias.id, shown.id FROM urls AS alias
                JOIN urls AS shown ON shown.url = alias.subject
                WHERE alias.state = 'redirect' AND alias.visit IS NOT NULL AND {may_tell}"""
        )
    )
    behind: defaultdict[int, list[int]] = defaultdict(list)
    for id, end in steps.items():
        for _ in range(MAX_HOPS):
            end = steps.get(end, end)
        behind[end].append(id)
    return behind


def pages_linking_to(
    db: Database, entry: UrlRecord, public: bool = False
) -> tuple[list[int], set[str]]:
    """The ids of the pages that link to a URL, to a copy of it or to a redirect to it.

    With them, all those URLs. With `public`, what a private URL holds or leads to is unknown.
    """
    is_hidden = _IS_PRIVATE.format("urls") if public else "FALSE"
    known = f"SELECT id, url FROM urls WHERE NOT {is_hidden}"
    digest = None if public and entry.credentialed else entry.digest
    names: dict[int, str] = {entry.id: entry.url}
    names.update(db.rows(f"{known} AND content = ?", digest))
    pages: set[int] = set()
    targets = list(names)
    for _ in range(MAX_HOPS):
        rows = db.with_values(
            "SELECT sources FROM backlinks WHERE target IN ({values})", [(id,) for id in targets]
        )
        sources = {id for (ids,) in rows for id in json.loads(ids)}
        redirects = db.with_values(
            known + " AND id IN ({values}) AND {sqlite:+}state = 'redirect'",
            [(-id,) for id in sources if id < 0 and -id not in names],
        )
        pages.update(map(abs, sources))
        names.update(redirects)
        targets = [id for id, _ in redirects]
    return sorted(pages - names.keys()), set(names.values())
