"""Two versions of a page as a diff for people: unified in style, under the page's own headings."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from spinrag.model.document import Document
from spinrag.model.text import one_line, printable
from spinrag.system.diff import changed_words, edits

MAX_CHARACTERS = 8_000
MAX_BLOCK_LINES = 20  # in a row, so that there is room left for what came in their place
LINE_CHARACTERS = 240  # a longer line is cut down
AROUND = 60  # characters on each side of a changed word
MAX_STRETCHES = 8  # of one line
CUT = "…"


class DiffLine(NamedTuple):
    sign: str
    """-, +, a space for context, @ for a heading, or … for what was left out."""
    parts: list[tuple[str, bool]]
    """Its text, sign and all, and for each part whether these are changed words."""


class _Version(NamedTuple):
    page: Document
    lines: list[str]
    offsets: list[int]


def diff(old: Document | None, new: Document | None, link_diff: str = "") -> str:
    """Without an old or a new version, it shows how the other begins.

    `link_diff` holds the lines for the links and images that changed.
    """
    lines, size = [], 0
    links = ["@@ (links and images) @@", *link_diff.split("\n")] if link_diff else []
    for line in chain(_lines(old, new), links):
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            lines.append(f"{CUT} and more")
            break
        lines.append(line)
    return printable("\n".join(lines))


def _lines(old: Document | None, new: Document | None) -> Iterator[str]:
    if old and new:
        for name, was, now in (
            ("(title)", old.title, new.title),
            ("(description)", old.description, new.description),
        ):
            if was != now:
                yield f"@@ {name} @@"
                yield from _replaced(was.splitlines(), now.splitlines())
    before, after = _version(old), _version(new)
    shown = -1  # the lines of the old version before this one are behind us
    section = None
    for a, b in edits(before.lines, after.lines):
        heading = _heading(after, b.start) if b else _heading(before, a.start)
        if 0 <= shown < a.start:
            yield _context(before.lines[shown], from_end=False)
            shown += 1
        if (shown < a.start - 1 or heading != section) and old and new:
            yield f"@@ {heading} @@" if heading else "@@"
        if max(shown, 0) < a.start:
            yield _context(before.lines[a.start - 1], from_end=True)
        yield from _replaced(before.lines[a.start : a.stop], after.lines[b.start : b.stop])
        shown, section = a.stop, heading
    if 0 <= shown < len(before.lines):
        yield _context(before.lines[shown], from_end=False)


def _version(page: Document | None) -> _Version:
    page = page or Document("")
    lines = page.text.split("\n")
    offsets = accumulate((len(line) + 1 for line in lines), initial=0)
    kept = [offset for offset, line in zip(offsets, lines, strict=False) if line.strip()]
    return _Version(page, [line for line in lines if line.strip()], kept)


def _heading(version: _Version, line: int) -> str:
    headings = version.page.headings
    count = bisect_right(headings, version.offsets[line], key=lambda heading: heading.offset)
    return one_line(headings[count - 1].text, 2 * AROUND) if count else ""


def _context(line: str, from_end: bool) -> str:
    if len(line) <= 2 * AROUND:
        return f" {line}"
    at = len(line) if from_end else 0
    return f" {_around(line, [range(at, at)], 2 * AROUND)}"


def _replaced(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    shown = old[:MAX_BLOCK_LINES], new[:MAX_BLOCK_LINES]
    for sign, lines, some, marks in zip("-+", (old, new), shown, _marks(*shown), strict=True):
        for line, changed in zip(some, marks, strict=True):
            is_short = len(line) <= LINE_CHARACTERS
            yield sign + (line if is_short else _around(line, changed or [range(len(line))]))
        if left := len(lines) - len(some):
            yield f"{CUT} and {left:,} more {'added' if sign == '+' else 'removed'}"


def _marks(old: Sequence[str], new: Sequence[str]) -> list[list[list[range]]]:
    """For each side, and each of its lines, where it changed. Words may move between lines."""
    if not (old and new):
        return [[[] for _ in old], [[] for _ in new]]
    sides = changed_words("\n".join(old), "\n".join(new))
    return [
        [
            [
                range(max(mark.start - start, 0), min(mark.stop - start, len(line)))
                for mark in marks
                if mark.start <= start + len(line) and (mark.stop > start or mark.start == start)
            ]
            for line, start in zip(
                lines, accumulate((len(line) + 1 for line in lines), initial=0), strict=False
            )
        ]
        for lines, marks in zip((old, new), sides, strict=True)
    ]


def _around(line: str, marks: list[range], reach: int = AROUND) -> str:
    kept: list[range] = []
    for mark in marks:
        start = max(mark.start - reach, 0)
        stop = min(mark.stop + reach, mark.start + LINE_CHARACTERS, len(line))
        if kept and start <= kept[-1].stop + reach // 2:
            start = kept.pop().start
        kept.append(range(start, min(stop, start + 4 * LINE_CHARACTERS)))
    kept = kept[:MAX_STRETCHES]
    text = f" {CUT} ".join(_whole_words(line, part) for part in kept)
    return f"{CUT} " * (kept[0].start > 0) + text + f" {CUT}" * (kept[-1].stop < len(line))


def _whole_words(line: str, part: range) -> str:
    start, stop = part.start, part.stop
    if start and (space := line.find(" ", start - 1, start + AROUND // 3)) >= 0:
        start = space + 1
    if stop < len(line) and (space := line.rfind(" ", stop - AROUND // 3, stop + 1)) > start:
        stop = space
    return line[start:stop]


def marked(text: str) -> Iterator[DiffLine]:
    """The lines of a diff, with the changed words told apart, for showing in colour."""
    rows = text.split("\n") if text else []
    for is_edit, group in groupby(rows, key=lambda row: row[:1] in "-+"):
        block = list(group)
        if not is_edit:
            yield from (DiffLine(row[0], [(row, False)]) for row in block)
            continue
        sides = [[row[1:] for row in block if row[:1] == sign] for sign in "-+"]
        for sign, lines, marks in zip("-+", sides, _marks(*sides), strict=True):
            for line, changed in zip(lines, marks, strict=True):
                yield DiffLine(sign, [(sign, False), *_parts(line, changed)])


def _parts(line: str, marks: list[range]) -> Iterator[tuple[str, bool]]:
    done = 0
    for mark in marks:
        if words := line[mark.start : mark.stop].rstrip():
            yield line[done : mark.start], False
            yield words, True
            done = mark.start + len(words)
    yield line[done:], False
