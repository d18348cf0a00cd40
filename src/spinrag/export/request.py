"""The parameters of an export. The command line imports this, so it must load quickly."""

from dataclasses import dataclass

from spinrag.model.errors import UsageError

CHUNK_CHARACTERS = 2000  # some 500 tokens, which every embedding model takes
MIN_CHUNK_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class ExportRequest:
    """Says which URLs an export covers and how large its chunks are."""

    everything: bool = False
    """If true, export every known URL and not only the indexed pages."""
    chunk_size: int = CHUNK_CHARACTERS
    since: int | None = None
    """If set, export only what changed or was removed after this revision."""
    cursor: str = ""
    """The cursor of the snapshot that is being exported."""

    def __post_init__(self) -> None:
        if self.chunk_size < MIN_CHUNK_CHARACTERS:
            raise UsageError(f"--chunk-size wants {MIN_CHUNK_CHARACTERS} characters or more")
