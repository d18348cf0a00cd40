"""Report the sites whose stored pages are kept because most of them failed at once."""

from dataclasses import dataclass

from spinrag.model.dates import iso
from spinrag.model.text import count, one_line
from spinrag.policy.recrawl.site_failures import GRACE_PERIOD_SECONDS, Symptom
from spinrag.store.db.database import Database
from spinrag.store.recrawl import sites

_SYMPTOM_WORDINGS = {
    Symptom.REPLACED: "show one and the same page",
    Symptom.DEAD_END: "show one and the same page",
    Symptom.NOTICE: "show a notice, a file or nothing",
    Symptom.MISSING: "are missing",
    Symptom.LOCKED: "need a login or are withheld",
    Symptom.REFUSED: "are refused or cannot be read",
    Symptom.REDIRECT: "redirect to one place or to an error",
    Symptom.TEMPORARY_REDIRECT: "redirect to one place or to an error",
    Symptom.ERROR: "give a server error",
    Symptom.NO_ANSWER: "give no answer",
}


@dataclass(frozen=True, slots=True)
class HeldSite:
    """A site whose recrawl results are held back, with the problem and its remedy in words."""

    origin: str
    since: str
    lost: int
    """The pages that are lost. It is an estimate if the latest recrawl asked only a sample."""
    pages: int
    problem: str
    remedy: str

    @property
    def message(self) -> str:
        return f"{self.problem} {self.remedy}"


def held_sites(db: Database) -> tuple[HeldSite, ...]:
    return tuple(
        HeldSite(site.origin, iso(site.since), site.lost, site.pages, _problem(site), _remedy(site))
        for site in sites.held(db)
    )


def _problem(site: sites.HeldSiteRow) -> str:
    detail = f" ({one_line(site.detail, 200)})" if site.detail else ""
    example = f", such as {site.example}{detail}" if site.example else ""
    return (
        f"{site.lost:,} of the {count(site.pages, 'page')} of {site.origin}"
        f" {_SYMPTOM_WORDINGS[site.symptom]}{example}."
        " That looks like a site-wide failure, so the stored pages stay in search."
    )


def _remedy(site: sites.HeldSiteRow) -> str:
    day = iso(site.since + GRACE_PERIOD_SECONDS)[:10]
    proviso = " and another server answers" * (site.symptom is Symptom.NO_ANSWER)
    return (
        f"The next recrawl asks again. If this lasts until {day}{proviso}, it is accepted;"
        " `spinrag recrawl --accept` accepts it now."
    )
