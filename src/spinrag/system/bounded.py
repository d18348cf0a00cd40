"""Remembering a great many things in bounded space."""

from collections.abc import Iterable
from typing import Generic, TypeVar

V = TypeVar("V")


class GenerationalSet:
    """A set that forgets what has not come up for two generations of `size` items."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._young: set[int] = set()
        self._old: set[int] = set()

    def add(self, hashes: Iterable[int]) -> set[int]:
        """Add them all, and return those that are new."""
        if len(self._young) > self._size:
            self._young, self._old = set(), self._young
        unseen = set(hashes) - self._young
        self._young |= unseen
        return unseen - self._old


class GenerationalMap(Generic[V]):
    """A mapping that forgets in the same way."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._young: dict[int, V] = {}
        self._old: dict[int, V] = {}

    def setdefault(self, key: object, value: V) -> V:
        if len(self._young) > self._size:
            self._young, self._old = {}, self._young
        digest = hash(key)
        return self._young.setdefault(digest, self._old.get(digest, value))
