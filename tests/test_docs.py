"""The manual says what the code does."""

import re
from pathlib import Path

from spinrag.model.options import DECLARATIONS, flag
from spinrag.model.verdict import Reason
from spinrag.report.reasons import WORDINGS

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_every_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in DECLARATIONS if not re.search(rf"{flag(name)}(?![\w-])", manual)] == []


def test_every_reason_has_a_wording_and_a_row_in_the_manual():
    rows = (ROOT / "docs/results.md").read_text().lower()
    missing = [r for r in Reason if r and f"| `{r}` | {WORDINGS[r].meaning.lower()} |" not in rows]
    assert missing == []


def test_every_link_in_the_manual_leads_to_a_file():
    targets = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([^)#]+)", page.read_text())
    ]
    assert targets
    assert [target for target in targets if not target.exists()] == []


def test_every_module_that_the_architecture_names_exists():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "ARCHITECTURE.md").read_text())
    assert named
    assert [name for name in named if not (ROOT / "src/spinrag" / name).exists()] == []
