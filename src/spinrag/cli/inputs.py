"""Reading seed lists and option files."""

import sys
import tomllib
from pathlib import Path
from typing import Any

from spinrag.model.errors import UsageError
from spinrag.model.options import option_named


def _text(file: str) -> str:
    try:
        return sys.stdin.read() if file == "-" else Path(file).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read {file}: {error}") from None


def read_seeds(file: str) -> list[str]:
    lines = map(str.strip, _text(file).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def read_config(file: str) -> tuple[list[str], dict[str, Any]]:
    """The seeds and the options in a TOML file."""
    try:
        table = tomllib.loads(_text(file))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: {error}") from None
    seeds = table.pop("seeds", [])
    return seeds, {option_named(key): value for key, value in table.items()}
