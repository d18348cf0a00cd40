"""What is stored of a form for `status` to show, and the rule for when a form is done."""

from dataclasses import dataclass, field

MAX_FAILURES = 5  # in a row
MAX_DRY = 25  # requests to a form that has not brought a single new record
MAX_OPENING = 100  # requests without any result, where the site shows too few words to go by
MIN_RECENT = 45  # requests by which any other is judged,
RECORDS_FOR_A_TRY = 50  # and one more for so many records,
RECENT = 80  # up to this
FEW_REQUESTS = 200  # until then, any new record is worth going on for
FULL_PAGE = 20  # results: no more is expected of a request, however long its list may be
# Shares of new records among the results that the requests had room for.
POOR = 0.02  # of late
CRUMBS = 0.005  # of late: enough for a form that
CHEAP = 0.163  # has had this over all


@dataclass(slots=True)
class FormStats:
    action: str
    page: str
    """Where it was first seen."""
    fields: list[str]
    seed: int = 0
    passed_over: str = ""
    """Why, if it was."""
    page_id: int = 0
    page_depth: int = 0
    issued: int = 0
    submissions: int = 0
    """The requests that were answered, with those for further pages."""
    records: int = 0
    """Those that no link had led to."""
    outside: int = 0
    outside_example: str = ""
    """Records that lie outside the scope."""
    idle_inputs: list[str] = field(default_factory=list)
    has_results: bool = False
    recent: list[int] = field(default_factory=list)
    """The new records of the latest requests."""
    dry: int = 0
    failures: int = 0
    trouble: str = ""
    """The latest failure."""
    end: str = ""
    """done, budget, no-results or failed. Empty while it goes on."""

    def note(self, new: int) -> None:
        self.records += new
        self.recent = [*self.recent[1 - RECENT :], new]
        self.dry = 0 if new else self.dry + 1

    def reason_to_end(self, has_words: bool, page_size: int) -> str:
        if self.failures >= MAX_FAILURES:
            return "failed"
        if not self.has_results:
            return "no-results" if self.dry >= (MAX_DRY if has_words else MAX_OPENING) else ""
        span = MIN_RECENT + self.records // RECORDS_FOR_A_TRY if self.records else MAX_DRY
        recent = self.recent[-span:]
        room = min(page_size, FULL_PAGE)
        share = sum(recent) / max(1, len(recent) * room)
        if self.submissions < FEW_REQUESTS and any(recent):
            return ""
        is_cheap = self.records > CHEAP * room * self.submissions
        is_poor = share < (CRUMBS if is_cheap else POOR)
        return "done" if is_poor and len(recent) == min(span, RECENT) else ""
