"""Says in plain words what is wrong with the parameters of a request."""

from collections.abc import Iterable, Mapping
from typing import Any

from spinrag.model.text import one_line

_EXPECTED = {  # by the type of pydantic's error
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "bool_parsing": "true or false",
    "greater_than_equal": "{ge:,} or more",
    "less_than_equal": "{le:,} or less",
}


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    return " ".join(map(_sentence, problems))


def _sentence(problem: Mapping[str, Any]) -> str:
    name, given = problem["loc"][-1], one_line(str(problem.get("input")), 40)
    if problem["type"] in ("missing", "string_too_short"):
        return f"The address needs a value for `{name}`."
    if expected := _EXPECTED.get(problem["type"]):
        return f'`{name}` must be {expected.format_map(problem.get("ctx", {}))}, not "{given}".'
    return f'"{given}" is not a valid value for `{name}`.'
