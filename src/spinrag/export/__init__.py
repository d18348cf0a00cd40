"""The collection in formats for other programs. `formats.py` lists them."""

from spinrag.export.record import Record, records

__all__ = ["Record", "records"]
