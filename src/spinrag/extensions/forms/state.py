"""Bounded state that is saved a chunk at a time, since a batch may end after any page."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from operator import attrgetter
from typing import Any, ClassVar
from weakref import WeakSet


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).digest())


class JournalLimits:
    """Makes the journals of one name share their size, so that many hosts take no more memory."""

    def __init__(self) -> None:
        self._journals: defaultdict[str, WeakSet[Journal]] = defaultdict(WeakSet)

    def enforce(self, journal: "Journal") -> None:
        """Count a journal that has grown, and shorten the longest ones until all of them fit."""
        journals = self._journals[journal.name]
        journals.add(journal)
        while sum(one.size for one in journals) > journal.max_size:
            if (longest := max(journals, key=attrgetter("size"))).size <= 2 * journal.chunk_size:
                break
            longest.drop_oldest_chunk()


class Journal:
    """An append-only list in which, once it is full, each new chunk replaces the oldest."""

    chunk_size: ClassVar[int]

    def __init__(
        self, name: str, saved: Mapping[str, str], max_size: int, limits: JournalLimits
    ) -> None:
        self.name = name
        self.max_size = max_size
        self._limits = limits
        self._slots = max_size // self.chunk_size
        chunks = (json.loads(text) for key, text in saved.items() if key.startswith(f"{name}/"))
        self._entries: dict[int, list[Any]] = dict(sorted(chunks))
        self.size = sum(map(len, self._entries.values()))
        self._last = max(self._entries, default=0)
        self._changed: set[int] = set()
        self._on_load()
        if self.size:
            limits.enforce(self)

    def __iter__(self) -> Iterator[Any]:
        return (entry for chunk in self._entries.values() for entry in chunk)

    def _on_load(self) -> None:
        """Build what a subclass derives from the entries."""

    def _on_drop(self, entries: list[Any]) -> None:
        """Take entries out of what a subclass has derived."""

    def _append(self, entry: object) -> None:
        is_full = len(self._entries.get(self._last, ())) >= self.chunk_size
        self._last += is_full
        self._entries.setdefault(self._last, []).append(entry)
        self._changed.add(self._last)
        self.size += 1
        if is_full:
            self._limits.enforce(self)

    def drop_oldest_chunk(self) -> None:
        dropped = self._entries.pop(next(iter(self._entries)))
        self.size -= len(dropped)
        self._on_drop(dropped)

    def checkpoint(self) -> dict[str, str]:
        changed, self._changed = self._changed & self._entries.keys(), set()
        return {
            f"{self.name}/{number % self._slots}": json.dumps([number, self._entries[number]])
            for number in changed
        }


class DigestSet(Journal):
    """A set of the texts that were added last, stored as their digests."""

    chunk_size = 500

    def _on_load(self) -> None:
        self._digests: set[int] = set(self)

    def _on_drop(self, entries: list[int]) -> None:
        self._digests.difference_update(entries)

    def __contains__(self, text: str) -> bool:
        return digest(text) in self._digests

    def add(self, text: str) -> bool:
        """Add a text, and return True if it is new."""
        if (key := digest(text)) in self._digests:
            return False
        self._digests.add(key)
        self._append(key)
        return True
