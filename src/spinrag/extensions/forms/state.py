"""Bounded state that is saved a piece at a time, as a batch may end after any page."""

import json
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import Any


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).digest())


class Journal:
    """A list that only grows, until its newest piece takes the place of its oldest."""

    def __init__(self, name: str, saved: Mapping[str, str], piece: int, pieces: int) -> None:
        self._name = name
        self._piece = piece
        self._pieces = pieces
        keys = (f"{name}/{slot}" for slot in range(pieces))
        self._entries: dict[int, list[Any]] = dict(
            sorted(json.loads(saved[key]) for key in keys if key in saved)
        )
        self._last = max(self._entries, default=0)
        self._changed: set[int] = set()

    def __iter__(self) -> Iterator[Any]:
        return (entry for piece in self._entries.values() for entry in piece)

    def append(self, entry: object) -> list[Any]:
        """Gives the entries that had to go."""
        self._last += len(self._entries.get(self._last, ())) >= self._piece
        self._entries.setdefault(self._last, []).append(entry)
        self._changed.add(self._last)
        return self._entries.pop(self._last - self._pieces, [])

    def unsaved(self) -> dict[str, str]:
        changed, self._changed = self._changed & self._entries.keys(), set()
        return {
            f"{self._name}/{number % self._pieces}": json.dumps([number, self._entries[number]])
            for number in changed
        }


class Memory:
    """The latest texts that were added, by their digests."""

    PIECE = 500

    def __init__(self, name: str, saved: Mapping[str, str], size: int) -> None:
        self._journal = Journal(name, saved, self.PIECE, size // self.PIECE)
        self._digests: set[int] = set(self._journal)
        self.unsaved = self._journal.unsaved

    def __contains__(self, text: str) -> bool:
        return digest(text) in self._digests

    def add(self, text: str) -> bool:
        """Whether it is new."""
        if (key := digest(text)) in self._digests:
            return False
        self._digests.add(key)
        self._digests.difference_update(self._journal.append(key))
        return True
