"""What a recrawl finds."""

from enum import StrEnum


class Change(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    GONE = "gone"
