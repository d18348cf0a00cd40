"""Reads the requests in several logs as one stream, in order of time."""

import heapq
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spinrag.logs.files import read_log_lines
from spinrag.logs.parser import LogEntry, LogParser, parse_log_time
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line
from spinrag.warc.files import READ_ERRORS

STANDARD_INPUT = "-"
MAX_EXAMPLES = 10
MAX_OPEN_FILES = 100

_OTHER_COMPRESSIONS = {b"BZh": "bzcat", b"\xfd7zXZ": "xzcat", b"\x28\xb5\x2f\xfd": "zstdcat"}

_Timed = tuple[LogEntry, int | None]


@dataclass(frozen=True, slots=True)
class UnreadLine:
    """A line of a log that could not be parsed."""

    file: str
    line_number: int
    text: str


class MergedLogs:
    """Iterates over the entries of log files, and counts the lines that it cannot parse."""

    def __init__(self, names: Sequence[str]) -> None:
        """Raise UsageError for an unusable file now, and not after the others have been read."""
        self._names = list(dict.fromkeys(names))
        self.lines = 0
        self.unread = 0
        self.examples: list[UnreadLine] = []
        self.notes: list[str] = []
        for name in self._names:
            if name != STANDARD_INPUT:
                _require_readable(Path(name))

    def __iter__(self) -> Iterator[_Timed]:
        """Merge the logs, so that a robot's rate adds up over servers that ran side by side."""
        if len(self._names) == 1:
            return self._entries(self._names[0])
        return chain.from_iterable(
            heapq.merge(
                *map(self._entries, self._names[start : start + MAX_OPEN_FILES]),
                key=lambda timed: timed[1] or 0,
            )
            for start in range(0, len(self._names), MAX_OPEN_FILES)
        )

    def _entries(self, name: str) -> Iterator[_Timed]:
        is_piped = name == STANDARD_INPUT
        label = "standard input" if is_piped else name
        parse_line, number = LogParser().parse_line, 0
        with nullcontext(sys.stdin.buffer) if is_piped else Path(name).open("rb") as file:
            try:
                for number, line in enumerate(read_log_lines(file), start=1):
                    if entry := parse_line(line):
                        yield entry, parse_log_time(entry.time[:64])
                    elif line and not line.startswith("#"):
                        self.unread += 1
                        if len(self.examples) < MAX_EXAMPLES:
                            self.examples.append(UnreadLine(label, number, one_line(line, 200)))
            except READ_ERRORS:
                self.notes.append(
                    f"{label} is damaged after line {number:,}. The lines before it were used"
                )
        self.lines += number


def _require_readable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise UsageError(f"{path} is a folder; name the logs in it, as in {path / '*.log'}")
        if not stat.S_ISREG(mode):  # a pipe can be read only once
            return
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    for magic, program in _OTHER_COMPRESSIONS.items():
        if start.startswith(magic):
            raise UsageError(f"{path} is compressed, but not by gzip; pipe it in with {program}")
