"""Checks that one row of the store is intact, without looking at any other."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import NoneType
from typing import Any

from spinrag.model.change import ChangeKind, FindingStatus
from spinrag.model.errors import DamagedStoreError
from spinrag.model.job import JobKind, Purpose, Via
from spinrag.model.verdict import Flag, Reason, State
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.compression import (
    decompress,
    decompress_links,
    decompress_source,
    decompress_text,
)
from spinrag.store.db import schema
from spinrag.store.db.database import Row
from spinrag.store.document_rows import COMPRESSED

_TYPES: Mapping[str, tuple[type, ...]] = {
    "INTEGER": (int, float),
    "REAL": (int, float),
    "BOOLEAN": (int, bool),
    "TEXT": (str,),
    "BLOB": (bytes,),
}
_NO_CONTROLS = re.compile(r"[^\x00-\x08]*")


def _check_text(text: str) -> None:
    if not _NO_CONTROLS.fullmatch(text):
        raise ValueError("it has control characters")


def _json_or_empty(text: str) -> None:
    json.loads(text or "null")


_VERDICT = {"kind": JobKind, "state": State, "reason": Reason, "flag": Flag}
_PARSERS: Mapping[str, Mapping[str, Callable[[Any], object]]] = {
    "settings": {"name": _check_text, "value": json.loads},
    "seeds": {"url": _check_text, "options": json.loads, "roots": _check_text},
    "urls": {**_VERDICT, "host": _check_text, "via": Via, "purpose": Purpose},
    "visits": {"links": decompress_links},
    "contents": {
        "headings": json.loads,
        "meta": json.loads,
        **dict.fromkeys(COMPRESSED, decompress_text),
    },
    "warcs": {"name": _check_text, "state": ("local", "open", "uploaded").index},
    "captures": {"record": _check_text},
    "findings": {
        "kind": ChangeKind,
        "status": FindingStatus,
        "edits": json.loads,
        "field_changes": json.loads,
    },
    "outbox": {"destination": bytes.fromhex, "delivery": bytes.fromhex},
    "pending": {**_VERDICT, "symptom": Symptom},
    "held_sites": {"symptom": Symptom},
    "template_edits": {"edits": json.loads},
    "checks": {"history": json.loads},
    "sitemap_entries": {"entries": decompress},
    "backlinks": {"sources": json.loads, "anchors": json.loads},
    "hosts": {"name": _check_text, "trap_state": _json_or_empty, "samples": json.loads},
    "servers": {"origin": _check_text, "reason": Reason},
}
"""These columns have a format of their own. Each parser raises for a value that breaks it."""


@cache
def allowed_types(column: schema.Column) -> tuple[type, ...]:
    return _TYPES[column.type] + (() if column.is_required else (NoneType,))


def is_intact(table: str, columns: Sequence[schema.Column], row: Row) -> bool:
    """Return whether each value has the type and the form of its column."""
    parsers = _PARSERS.get(table, {})
    try:
        for column, value in zip(columns, row, strict=True):
            if type(value) not in allowed_types(column):
                return False
            if value is not None and column.name in parsers:
                parsers[column.name](value)
        if table == "contents":
            named = {column.name: value for column, value in zip(columns, row, strict=True)}
            decompress_source(named["source"], named["digest"])
    except (ValueError, DamagedStoreError):
        return False
    return True
