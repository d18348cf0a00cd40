"""Real applications whose links multiply."""

import json
import subprocess
import sys

import pytest

from tests.support.apps import DOKUWIKI, GITWEB
from tests.support.cli import require
from tests.support.marks import with_exhaustive
from tests.support.namespaces import unshare

NEEDS = {
    "dokuwiki": ("php", str(DOKUWIKI / "bin/indexer.php")),
    "gitweb": ("git", "perl", str(GITWEB / "gitweb.cgi")),
}


@pytest.mark.parametrize("app", with_exhaustive(NEEDS, "gitweb"))
@pytest.mark.slow
@pytest.mark.sqlite
def test_a_real_application_is_crawled_to_the_end_with_all_its_content(
    app, collection, pytestconfig
):
    for program in NEEDS[app]:
        require(program)
    unshare("--net")  # skips where there are no namespaces; the program makes its own
    command = [sys.executable, "-m", "tests.crawl.app_crawl", app, collection.path]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {"ending": "finished", "missing": []}
    assert collection.status().states["queued"] == 0
