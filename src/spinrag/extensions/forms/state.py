"""Bounded state that is saved a chunk at a time, since a batch may end after any page."""

import json
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import Any


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).digest())


class Journal:
    """An append-only list in which, once it is full, each new chunk replaces the oldest."""

    def __init__(self, name: str, saved: Mapping[str, str], chunk_size: int, chunks: int) -> None:
        self._name = name
        self._chunk_size = chunk_size
        self._chunks = chunks
        keys = (f"{name}/{slot}" for slot in range(chunks))
        self._entries: dict[int, list[Any]] = dict(
            sorted(json.loads(saved[key]) for key in keys if key in saved)
        )
        self._last = max(self._entries, default=0)
        self._changed: set[int] = set()

    def __iter__(self) -> Iterator[Any]:
        return (entry for chunk in self._entries.values() for entry in chunk)

    def append(self, entry: object) -> list[Any]:
        """Add an entry, and return the entries that were dropped to make room."""
        self._last += len(self._entries.get(self._last, ())) >= self._chunk_size
        self._entries.setdefault(self._last, []).append(entry)
        self._changed.add(self._last)
        return self._entries.pop(self._last - self._chunks, [])

    def checkpoint(self) -> dict[str, str]:
        changed, self._changed = self._changed & self._entries.keys(), set()
        return {
            f"{self._name}/{number % self._chunks}": json.dumps([number, self._entries[number]])
            for number in changed
        }


class DigestSet:
    """A set of the texts that were added last, stored as their digests."""

    CHUNK_SIZE = 500

    def __init__(self, name: str, saved: Mapping[str, str], size: int) -> None:
        self._journal = Journal(name, saved, self.CHUNK_SIZE, size // self.CHUNK_SIZE)
        self._digests: set[int] = set(self._journal)
        self.checkpoint = self._journal.checkpoint

    def __contains__(self, text: str) -> bool:
        return digest(text) in self._digests

    def add(self, text: str) -> bool:
        """Add a text, and return True if it is new."""
        if (key := digest(text)) in self._digests:
            return False
        self._digests.add(key)
        self._digests.difference_update(self._journal.append(key))
        return True
