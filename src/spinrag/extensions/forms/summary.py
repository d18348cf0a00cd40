"""What became of each form."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from spinrag.extensions.forms.stats import FormStats
from spinrag.model.text import count, one_line
from spinrag.policy.urls.scope import Scope
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.write import extension_state

LISTED = 5

_ENDS = {
    "": "it has more to ask",
    "done": "little new came",
    "budget": "its budget is spent; a higher --max-submissions goes on",
    "no-results": "no query gave a result that could be read",
}


@dataclass(frozen=True, slots=True)
class FormReport:
    action: str
    page: str
    """Where it was first seen."""
    fields: tuple[str, ...]
    state: str
    """open, done, budget, no-results, failed or passed-over."""
    detail: str
    submissions: int
    """With the further pages of their results."""
    records: int
    """Those that no link had led to."""
    records_per_submission: float
    out_of_scope: int
    """Records that were listed, and not fetched."""
    idle_inputs: tuple[str, ...]


def forms(db: Database, explain: Callable[[str], str]) -> tuple[FormReport, ...]:
    """The most fruitful first, and those that were passed over last."""
    return tuple(_report(db, tally, explain) for tally in _tallies(db))


def notes(db: Database, explain: Callable[[str], str]) -> list[str]:
    """For the summary of a crawl."""
    reports = forms(db, explain)
    if not reports:
        return ["--forms met no form. If one stands on a page that was not read, give it as a seed"]
    if used := [form for form in reports if form.state != "passed-over"]:
        return [
            f"Form {form.action}: {count(form.submissions, 'submission')} gave "
            f"{count(form.records, 'new record')}; {form.detail}"
            for form in used[:LISTED]
        ]
    return [f"Form {form.action} was passed over: {form.detail}" for form in reports[:LISTED]]


def _tallies(db: Database) -> list[FormStats]:
    """A form that never had its turn is the like of one that did, which stands for it."""
    if not (saved := extension_state.under(db, "forms", "form")):
        return []
    found = (FormStats(**json.loads(text)) for text in saved)
    return sorted(
        (tally for tally in found if tally.issued or tally.passed_over),
        key=lambda tally: (bool(tally.passed_over), -tally.records, -tally.outside, tally.action),
    )


def _report(db: Database, tally: FormStats, explain: Callable[[str], str]) -> FormReport:
    return FormReport(
        action=tally.action,
        page=tally.page,
        fields=tuple(one_line(name, 60) for name in tally.fields),
        state="passed-over" if tally.passed_over else tally.end or "open",
        detail=tally.passed_over or _detail(db, tally, explain),
        submissions=tally.submissions,
        records=tally.records,
        records_per_submission=round(tally.records / max(tally.submissions, 1), 2),
        out_of_scope=tally.outside,
        idle_inputs=tuple(one_line(name, 60) for name in tally.idle_inputs),
    )


def _detail(db: Database, tally: FormStats, explain: Callable[[str], str]) -> str:
    if tally.end == "failed":
        return explain(tally.trouble)
    if not tally.outside:
        return _ENDS[tally.end]
    seed = next(seed for seed in settings.load_seeds(db) if seed.id == tally.seed)
    wider = Scope(seed).narrowest_for(tally.outside_example)
    return (
        f"{_ENDS[tally.end]}. It listed {count(tally.outside, 'page')} outside the scope, "
        f"such as {tally.outside_example}; --scope {wider} takes that in"
    )
