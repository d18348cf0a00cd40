"""Indexing WARC files, with no network."""

from spinrag.maintenance.warc_import.run import Imported, import_warc

__all__ = ["Imported", "import_warc"]
