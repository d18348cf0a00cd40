"""Our records in JSON."""

from dataclasses import fields, is_dataclass


def fields_of(value: object) -> dict[str, object]:
    """For the `default` of `json.dumps`. Unlike `asdict`, it copies nothing."""
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no form in JSON")
    return {field.name: getattr(value, field.name) for field in fields(value)}
