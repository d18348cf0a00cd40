"""Write the archive as a tree of files that can be browsed offline."""

from spinrag.export.mirror.run import Mirrored, mirror

__all__ = ["Mirrored", "mirror"]
