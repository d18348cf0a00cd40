"""What is wrong with a robots.txt."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Problem:
    kind: str
    line_number: int | None
    """None if it concerns the whole file."""
    line: str
    message: str
    remedy: str


def lint(data: bytes) -> list[Problem]:
    if data.lstrip().startswith(b"<"):
        return [Problem("html", None, "", "This is an HTML page.", "Serve a plain text file.")]
    return []
