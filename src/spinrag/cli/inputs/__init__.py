"""Reads seed lists and option files in the forms in which people save them."""

from spinrag.cli.inputs.config import read_config
from spinrag.cli.inputs.seeds import read_seeds

__all__ = ["read_config", "read_seeds"]
