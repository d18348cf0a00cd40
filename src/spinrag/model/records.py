"""Helpers for declaring records and for writing them as JSON."""

from dataclasses import dataclass, fields, is_dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


def fields_of(value: object) -> dict[str, object]:
    """Return the fields of a dataclass for `json.dumps`. Unlike `asdict`, it copies nothing."""
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no form in JSON")
    return {field.name: getattr(value, field.name) for field in fields(value)}


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Declare a frozen dataclass that is quick to create, for records that every page needs.

    Only the type checker keeps it frozen. Python's own check would make it four times as slow to
    create.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)
