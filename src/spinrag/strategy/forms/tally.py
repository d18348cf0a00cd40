"""What is stored of a form for `status` to show, and the rule for when a form is done."""

from dataclasses import dataclass, field

MAX_FAILURES = 5  # in a row
MAX_DRY = 25  # requests in a row without a new record, and one more for every
RECORDS_FOR_A_TRY = 10
MAX_OPENING = 100  # requests without any result, where the site shows too few words to go by
RECENT = 80
LOW_YIELD = 0.35  # new records for a request
CHEAP = 3.5  # with so many records for each request so far, a form may go on for crumbs


@dataclass(slots=True)
class Tally:
    action: str
    page: str
    """Where it was first seen."""
    fields: list[str]
    seed: int = 0
    passed_over: str = ""
    """Why, if it was."""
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

    def reason_to_end(self, has_words: bool) -> str:
        if self.failures >= MAX_FAILURES:
            return "failed"
        if not self.has_results:
            return "no-results" if self.dry >= (MAX_DRY if has_words else MAX_OPENING) else ""
        is_poor = len(self.recent) == RECENT and sum(self.recent) < LOW_YIELD * RECENT
        is_dry = self.dry >= min(MAX_DRY + self.records // RECORDS_FOR_A_TRY, RECENT)
        return "done" if is_dry or (is_poor and self.submissions * CHEAP > self.records) else ""
