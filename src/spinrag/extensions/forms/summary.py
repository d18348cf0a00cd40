"""What `status` and the summary of a crawl say about each form."""

import json
from heapq import nsmallest

from spinrag.crawl.extension import Explain
from spinrag.extensions.forms.stats import FormStats
from spinrag.model.figures import FormReport
from spinrag.model.text import count, one_line
from spinrag.policy.urls.scope import Scope
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.write import extension_state

LISTED = 5
MAX_REPORTED = 4_000

_END_DETAILS = {
    "": "it has more queries to submit",
    "done": "further queries found little that was new",
    "budget": "its budget is spent; a higher --max-submissions continues it",
    "no-results": "no query gave a result that could be read",
}


def forms(db: Database, explain: Explain) -> tuple[FormReport, ...]:
    """Report on each form, those with the most records first and the rejected ones last."""
    return tuple(_report(db, stats, explain) for stats in _load_stats(db))


def notes(db: Database, explain: Explain) -> list[str]:
    reports = forms(db, explain)
    if not reports:
        return ["--forms found no form. If one is on a page that was not read, give it as a seed"]
    if used := [form for form in reports if form.state != "passed-over"]:
        return [
            f"Form {form.action}: {count(form.submissions, 'submission')} gave "
            f"{count(form.records, 'new record')}; {form.detail}"
            for form in used[:LISTED]
        ]
    return [f"Form {form.action} was skipped: {form.detail}" for form in reports[:LISTED]]


def _load_stats(db: Database) -> list[FormStats]:
    """Load the statistics. A form that never had its turn is represented by one of its family."""
    by_key: dict[str, FormStats] = {}
    for key, text in extension_state.under_all_hosts(db, "forms", "form"):
        stats = FormStats(**json.loads(text))
        is_superseded = stats.is_handed_over and key in by_key
        if (stats.issued or stats.passed_over) and not is_superseded:
            by_key[key] = stats
    return nsmallest(
        MAX_REPORTED,
        by_key.values(),
        key=lambda stats: (bool(stats.passed_over), -stats.records, -stats.outside, stats.action),
    )


def _report(db: Database, stats: FormStats, explain: Explain) -> FormReport:
    return FormReport(
        action=stats.action,
        page=stats.page,
        fields=tuple(one_line(name, 60) for name in stats.fields),
        state="passed-over" if stats.passed_over else stats.end or "open",
        detail=stats.passed_over or _detail(db, stats, explain),
        submissions=stats.submissions,
        records=stats.records,
        records_per_submission=round(stats.records / max(stats.submissions, 1), 2),
        out_of_scope=stats.outside,
        idle_inputs=tuple(one_line(name, 60) for name in stats.idle_inputs),
    )


def _detail(db: Database, stats: FormStats, explain: Explain) -> str:
    if stats.end == "failed":
        return explain(stats.trouble)
    if not stats.outside:
        return _END_DETAILS[stats.end]
    seed = next(seed for seed in settings.load_seeds(db) if seed.id == stats.seed)
    wider = Scope(seed).narrowest_for(stats.outside_example)
    return (
        f"{_END_DETAILS[stats.end]}. It listed {count(stats.outside, 'page')} outside the scope, "
        f"such as {stats.outside_example}; --scope {wider} includes that"
    )
