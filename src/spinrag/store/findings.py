"""Reading what recrawls found."""

from typing import NamedTuple

from spinrag.store.database import Database

_VISITS = "SELECT {} FROM visits WHERE visits.url = urls.id"
_TELLING = "(visits.id = urls.visit OR visits.content IN (findings.old, findings.new))"
# A check stores no visit, so there a login anywhere in the collection is reason enough.
_IS_PRIVATE = f"""(
    EXISTS ({_VISITS.format(1)} AND credentialed AND (urls.content IS NULL OR {_TELLING}))
    OR (name IS NOT NULL
        AND EXISTS (SELECT 1 FROM visits WHERE visits.url = urls.parent AND credentialed))
    OR (EXISTS (SELECT 1 FROM seeds WHERE credentials != '') AND (
        (urls.visit IS NULL AND name IS NULL)
        OR (new IS NOT NULL AND NOT EXISTS ({_VISITS.format(1)} AND visits.content = new)))))"""
_CHOSEN = f"""FROM findings LEFT JOIN urls ON urls.url = findings.url
              WHERE recrawl BETWEEN ?1 AND ?2 AND findings.at >= ?3
                AND NOT (?4 AND {_IS_PRIVATE})"""


class Choice(NamedTuple):
    first_recrawl: int
    last_recrawl: int
    since: float
    public: bool


class Finding(NamedTuple):
    id: int
    url: str
    at: float
    kind: str
    old: bytes | None
    new: bytes | None
    detail: str
    name: str | None
    is_withdrawn: bool
    """Its site has since asked, by noindex or robots.txt, that it be left out."""
    limits_snippets: bool


def count(db: Database, choice: Choice) -> int:
    return int(db.value(f"SELECT count(*) {_CHOSEN}", *choice))


def newest(db: Database, choice: Choice, limit: int | None, offset: int) -> list[Finding]:
    rows = db.rows(
        f"""SELECT findings.id, findings.url, findings.at, findings.kind, old, new,
                   findings.detail, name,
                   reason IN ('noindex', 'robots') OR EXISTS (
                       SELECT 1 FROM findings AS latest
                       WHERE latest.recrawl = ?2 AND latest.url = findings.url
                         AND (latest.detail GLOB 'noindex*' OR latest.detail GLOB 'robots*')),
                   EXISTS ({_VISITS.format(1)} AND snippet_limit IS NOT NULL AND {_TELLING})
            {_CHOSEN} ORDER BY findings.id DESC LIMIT ?5 OFFSET ?6""",
        *(*choice, -1 if limit is None else limit, offset),
    )
    return list(map(Finding._make, rows))
