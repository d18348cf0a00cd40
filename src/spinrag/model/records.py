"""Our records: how the commonest are declared, and their form in JSON."""

from dataclasses import dataclass, fields, is_dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


def fields_of(value: object) -> dict[str, object]:
    """For the `default` of `json.dumps`. Unlike `asdict`, it copies nothing."""
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no form in JSON")
    return {field.name: getattr(value, field.name) for field in fields(value)}


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """A frozen dataclass, for the kinds of which every page makes several.

    The type checker keeps it frozen. Python's own guard would make it four times as dear to make.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)
