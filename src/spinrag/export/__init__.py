"""Export a collection in formats for other programs. `formats.py` lists the formats."""

from spinrag.export.record import Record

__all__ = ["Record"]
