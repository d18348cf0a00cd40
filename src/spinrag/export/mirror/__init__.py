"""The archive as a tree of files that browses offline."""

from spinrag.export.mirror.run import Mirrored, mirror

__all__ = ["Mirrored", "mirror"]
