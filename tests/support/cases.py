"""Public test data, which lies beside the repository and not in it."""

import json
from pathlib import Path
from typing import Any

import pytest

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"


def load(relative_path: str) -> Any:
    """The JSON in a file of cases. Call it inside a test, which is skipped if there are none."""
    if not CASES.is_dir():
        pytest.skip("the outside cases are absent: there is no folder ../shared/cases")
    return json.loads((CASES / relative_path).read_bytes())
