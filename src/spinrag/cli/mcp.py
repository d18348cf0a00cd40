"""The `mcp` command."""


def mcp() -> None:
    """Offer the collection to a language model."""
