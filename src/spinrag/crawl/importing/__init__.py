"""Indexing WARC files, with no network."""

from spinrag.crawl.importing.run import Imported, import_warc

__all__ = ["Imported", "import_warc"]
