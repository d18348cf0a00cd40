"""The manual says what the code does."""

import re

from spinrag.model.options import DECLARATIONS, flag
from spinrag.model.verdict import Reason
from spinrag.report.reasons import WORDINGS
from tests.manual import reference
from tests.manual.pages import PAGES, ROOT


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.text(), "run `make reference`"


def test_every_option_is_explained_beside_the_reference():
    manual = "".join(page.read_text() for page in PAGES if page != reference.PAGE)
    assert [name for name in DECLARATIONS if not re.search(rf"{flag(name)}(?![\w-])", manual)] == []


def test_every_command_line_in_the_manual_has_a_command_and_flags_that_exist():
    flags = {
        name: {"--help", *(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))}
        for name, command in reference.commands()
    }
    line = re.compile(rf"spinrag ({'|'.join(flags)})\b([^`|&#\n]*)")
    calls = [call for page in PAGES for call in line.findall(page.read_text())]
    assert calls
    used = {(name, flag) for name, rest in calls for flag in re.findall(r"--[a-z-]+", rest)}
    assert [(name, flag) for name, flag in used if flag not in flags[name]] == []


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    index = (docs / "README.md").read_text()
    paths = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")} - {"README.md"}
    assert [path for path in paths if f"({path})" not in index] == []


def test_every_reason_has_a_wording_and_a_row_in_the_manual():
    rows = (ROOT / "docs/reference/results.md").read_text().lower()
    missing = [r for r in Reason if r and f"| `{r}` | {WORDINGS[r].meaning.lower()} |" not in rows]
    assert missing == []


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / path if path else page, fragment)
        for page in PAGES
        for path, fragment in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, place) for file, place in links if place and place not in headings(file)] == []


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_module_that_the_manual_names_exists():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", "".join(page.read_text() for page in PAGES))
    assert named
    places = (ROOT, ROOT / "src/spinrag")
    assert [name for name in named if not any((base / name).exists() for base in places)] == []


def test_the_examples_of_extending_are_those_that_are_tested():
    text = (ROOT / "docs/internals/contributing.md").read_text()
    shown = re.findall(r"in the source -->\n```python\n(.*?)```", text, re.DOTALL)
    tested = [file.read_text() for file in ROOT.glob("tests/extending/examples/*.py")]
    assert sorted(shown) == sorted(tested) != []
