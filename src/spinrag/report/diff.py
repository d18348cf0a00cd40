"""Compare two versions of a page in the style of a unified diff, under the page's headings."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from spinrag.model.change import FieldChange
from spinrag.model.document import Document
from spinrag.model.text import one_line, printable
from spinrag.system.diff import changed_words, edits

MAX_CHARACTERS = 8_000
FIELD_CHARACTERS = 2_000  # each field gets this many, on top of MAX_CHARACTERS
MAX_BLOCK_LINES = 20  # this many removed lines in a row are shown, to leave room for added ones
LINE_CHARACTERS = 240  # a longer line is cut down
CONTEXT_CHARACTERS = 60  # characters on each side of a changed word
MAX_EXCERPTS = 8  # a long line is shown in at most this many pieces
ELLIPSIS = "…"


class DiffLine(NamedTuple):
    """One line of a diff, split up for colouring."""

    sign: str
    """It is - or +, a space for context, @ for a heading, or … for omitted lines."""
    parts: list[tuple[str, bool]]
    """The pieces of the line, including its sign, each with whether its words changed."""


class _Version(NamedTuple):
    page: Document
    lines: list[str]
    offsets: list[int]


def diff(old: Document | None, new: Document | None, link_diff: str = "") -> str:
    """Return the diff as text. If one version is missing, it shows how the other begins.

    `link_diff` holds the lines for the links and images that changed.
    """
    links = ["@@ (links and images) @@", *link_diff.split("\n")] if link_diff else []
    return printable("\n".join(_at_most(MAX_CHARACTERS, chain(_diff_lines(old, new), links))))


def with_fields(fields: Mapping[str, FieldChange], text_diff: str) -> str:
    """Put the changed values of each field, under its name, before the diff of the text."""
    lines = []
    for name, change in fields.items():
        lines += [f"@@ (field {name}) @@", *_at_most(FIELD_CHARACTERS, _value_lines(change))]
    if lines and text_diff and not text_diff.startswith("@@"):
        lines.append("@@")
    return "\n".join(filter(None, (*lines, text_diff)))


def _value_lines(change: FieldChange) -> Iterator[str]:
    for a, b in edits(change.old, change.new):
        yield from _replacement_lines(change.old[a.start : a.stop], change.new[b.start : b.stop])


def _at_most(characters: int, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if (characters := characters - len(line) - 1) < 0:
            yield f"{ELLIPSIS} and more"
            return
        yield line


def _diff_lines(old: Document | None, new: Document | None) -> Iterator[str]:
    if old and new:
        for name, was, now in (
            ("(title)", old.title, new.title),
            ("(description)", old.description, new.description),
        ):
            if was != now:
                yield f"@@ {name} @@"
                yield from _replacement_lines(was.splitlines(), now.splitlines())
    before, after = _split_lines(old), _split_lines(new)
    shown = -1  # the first line of the old version that has not been dealt with
    section = None
    for a, b in edits(before.lines, after.lines):
        heading = _heading_at(after, b.start) if b else _heading_at(before, a.start)
        if 0 <= shown < a.start:
            yield _context_line(before.lines[shown], from_end=False)
            shown += 1
        if (shown < a.start - 1 or heading != section) and old and new:
            yield f"@@ {heading} @@" if heading else "@@"
        if max(shown, 0) < a.start:
            yield _context_line(before.lines[a.start - 1], from_end=True)
        yield from _replacement_lines(before.lines[a.start : a.stop], after.lines[b.start : b.stop])
        shown, section = a.stop, heading
    if 0 <= shown < len(before.lines):
        yield _context_line(before.lines[shown], from_end=False)


def _split_lines(page: Document | None) -> _Version:
    page = page.with_comments() if page else Document("")
    lines = page.text.split("\n")
    offsets = accumulate((len(line) + 1 for line in lines), initial=0)
    kept = [offset for offset, line in zip(offsets, lines, strict=False) if line.strip()]
    return _Version(page, [line for line in lines if line.strip()], kept)


def _heading_at(version: _Version, line: int) -> str:
    headings = version.page.headings
    count = bisect_right(headings, version.offsets[line], key=lambda heading: heading.offset)
    return one_line(headings[count - 1].text, 2 * CONTEXT_CHARACTERS) if count else ""


def _context_line(line: str, from_end: bool) -> str:
    if len(line) <= 2 * CONTEXT_CHARACTERS:
        return f" {line}"
    at = len(line) if from_end else 0
    return f" {_excerpt(line, [range(at, at)], 2 * CONTEXT_CHARACTERS)}"


def _replacement_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    shown = old[:MAX_BLOCK_LINES], new[:MAX_BLOCK_LINES]
    for sign, lines, some, marks in zip(
        "-+", (old, new), shown, _changed_ranges(*shown), strict=True
    ):
        for line, changed in zip(some, marks, strict=True):
            is_short = len(line) <= LINE_CHARACTERS
            yield sign + (line if is_short else _excerpt(line, changed or [range(len(line))]))
        if left := len(lines) - len(some):
            yield f"{ELLIPSIS} and {left:,} more {'added' if sign == '+' else 'removed'}"


def _changed_ranges(old: Sequence[str], new: Sequence[str]) -> list[list[list[range]]]:
    """Return the changed ranges of each line, for old and for new. Words may move between lines."""
    if not (old and new):
        return [[[] for _ in old], [[] for _ in new]]
    old_marks, new_marks = changed_words("\n".join(old), "\n".join(new))
    return [list(_ranges_by_line(old, old_marks)), list(_ranges_by_line(new, new_marks))]


def _ranges_by_line(lines: Sequence[str], marks: Sequence[range]) -> Iterator[list[range]]:
    start = 0
    for line in lines:
        yield [
            range(max(mark.start - start, 0), min(mark.stop - start, len(line)))
            for mark in marks
            if mark.start <= start + len(line) and (mark.stop > start or mark.start == start)
        ]
        start += len(line) + 1


def _excerpt(line: str, marks: list[range], reach: int = CONTEXT_CHARACTERS) -> str:
    kept: list[range] = []
    for mark in marks:
        start = max(mark.start - reach, 0)
        stop = min(mark.stop + reach, mark.start + LINE_CHARACTERS, len(line))
        if kept and start <= kept[-1].stop + reach // 2:
            start = kept.pop().start
        kept.append(range(start, min(stop, start + 4 * LINE_CHARACTERS)))
    kept = kept[:MAX_EXCERPTS]
    text = f" {ELLIPSIS} ".join(_trim_to_words(line, part) for part in kept)
    return (
        f"{ELLIPSIS} " * (kept[0].start > 0) + text + f" {ELLIPSIS}" * (kept[-1].stop < len(line))
    )


def _trim_to_words(line: str, part: range) -> str:
    start, stop = part.start, part.stop
    if start and (space := line.find(" ", start - 1, start + CONTEXT_CHARACTERS // 3)) >= 0:
        start = space + 1
    if (
        stop < len(line)
        and (space := line.rfind(" ", stop - CONTEXT_CHARACTERS // 3, stop + 1)) > start
    ):
        stop = space
    return line[start:stop]


def highlight_diff(text: str) -> Iterator[DiffLine]:
    """Yield the lines of a diff with the changed words marked, for showing in colour."""
    rows = text.split("\n") if text else []
    for is_edit, group in groupby(rows, key=lambda row: row[:1] in "-+"):
        block = list(group)
        if not is_edit:
            yield from (DiffLine(row[0], [(row, False)]) for row in block)
            continue
        sides = [[row[1:] for row in block if row[:1] == sign] for sign in "-+"]
        for sign, lines, marks in zip("-+", sides, _changed_ranges(*sides), strict=True):
            for line, changed in zip(lines, marks, strict=True):
                yield DiffLine(sign, [(sign, False), *_split_at_changes(line, changed)])


def _split_at_changes(line: str, marks: list[range]) -> Iterator[tuple[str, bool]]:
    done = 0
    for mark in marks:
        if words := line[mark.start : mark.stop].rstrip():
            yield line[done : mark.start], False
            yield words, True
            done = mark.start + len(words)
    yield line[done:], False
