"""What an export is asked for."""

from dataclasses import dataclass

from spinrag.model.errors import UsageError

CHUNK_CHARACTERS = 2000  # some 500 tokens, which every embedding model takes
MIN_CHUNK_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class ExportRequest:
    everything: bool = False
    """Every known URL, and not just the indexed pages."""
    chunk_size: int = CHUNK_CHARACTERS
    since: int | None = None
    """Only what changed or went after this revision."""
    cursor: str = ""
    """Of the moment that the export shows."""

    def __post_init__(self) -> None:
        if self.chunk_size < MIN_CHUNK_CHARACTERS:
            raise UsageError(f"--chunk-size wants {MIN_CHUNK_CHARACTERS} characters or more")
