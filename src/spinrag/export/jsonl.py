"""JSON Lines: a record a line."""

import json
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from spinrag.export.record import records
from spinrag.export.request import ExportRequest
from spinrag.store.db.database import Database


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    return map(line, records(db, request))


def line(record: Any) -> str:
    """In ASCII, which is safe in any terminal and holds no line separators of Unicode's."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return json.dumps(values).replace("\x7f", "\\u007f") + "\n"
