"""The `serve` command."""


def serve() -> None:
    """Serve the search page."""
