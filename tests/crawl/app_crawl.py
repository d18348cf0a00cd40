"""`python -m tests.crawl.app_crawl APP FOLDER` crawls a real application and reports in JSON.

It is a program of its own since it leaves for a network namespace: the pages link to the internet.
"""

import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import spinrag
from tests.support import apps, offline
from tests.support.trap_sites import marker, prose

RUNAWAY_PAGES = 3_000


def fill_small_repository(repository: Path) -> list[str]:
    """Every request starts Perl and git, so the benchmark's repository takes minutes."""
    names, script = [], ""

    def data(name: str) -> str:
        names.append(name)
        text = f"{prose.sentence(name)}\n\n{marker(name)}\n"
        return f"data {len(text.encode())}\n{text}\n"

    for number in range(2):
        script += (
            f"commit refs/heads/main\ncommitter Ada <ada@example.org> {10**9 + number} +0000\n"
        )
        script += f"{data(f'commit {number}')}M 644 inline a.txt\n{data(f'version {number}')}"
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", repository], check=True)
    fast_import = ["git", "-C", repository, "fast-import", "--quiet"]
    subprocess.run(fast_import, input=script.encode(), check=True)
    return names


def main(name: str, folder: str) -> None:
    offline.enter()
    collection = spinrag.Collection(folder)
    with patch.object(apps, "_fill_repository", fill_small_repository), apps.APPS[name]() as app:
        switches = dict.fromkeys(app.options, True)
        summary = collection.crawl(app.seed, delay=0, max_pages=RUNAWAY_PAGES, **switches)
        missing = app.missing(" ".join(record.text for record in collection.export()))
    json.dump({"ending": summary.ending, "missing": sorted(missing)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
