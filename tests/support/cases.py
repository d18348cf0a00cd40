"""Public test data, which lies beside the repository and not in it."""

import json
from pathlib import Path
from typing import Any

import pytest

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"


def load(relative_path: str) -> Any:
    """Return the JSON in a file of cases, or skip the calling test if the cases are absent."""
    if not CASES.is_dir():
        pytest.skip("the outside cases are absent: there is no folder ../shared/cases")
    return json.loads((CASES / relative_path).read_bytes())
