"""Indexing behind a running crawl.

A crawl of any size hands the work to a process of its own, which has its own core and its own
interpreter lock. Should that process fail, the work comes back here, where errors can be told.
"""

import os
import subprocess
import sys
import threading

from spinrag.model.process import start_module
from spinrag.search.indexer import COMMIT_SECONDS, indexing
from spinrag.store.folder import Folder

POLL_SECONDS = 0.1
LOCK_SECONDS = 3600  # a search may be catching up
SMALL_CRAWL_PAGES = 200

_DONE = b"."


def follow(folder: Folder, until: threading.Event) -> None:
    _follow_here(folder, until, SMALL_CRAWL_PAGES)
    if not until.is_set():
        _follow_apart(folder, until)
    _follow_here(folder, until)


def _follow_here(folder: Folder, until: threading.Event, pages: float = float("inf")) -> None:
    with indexing(folder, LOCK_SECONDS) as indexer:
        while indexer.added + indexer.backlog < pages:
            is_last = until.wait(POLL_SECONDS)
            indexer.catch_up()
            indexer.commit(unless_within=COMMIT_SECONDS)
            if is_last:
                break


def _follow_apart(folder: Folder, until: threading.Event) -> None:
    with start_module(__name__, str(folder.path), stdin=subprocess.PIPE) as process:
        while process.poll() is None and not until.wait(POLL_SECONDS):
            pass
        process.communicate(_DONE)


def _listen(done: threading.Event) -> None:
    if os.read(sys.stdin.fileno(), 1) == _DONE:
        done.set()
    else:
        os._exit(1)  # the crawl was killed: do not outlive it


if __name__ == "__main__":
    crawled = threading.Event()
    threading.Thread(target=_listen, args=(crawled,), daemon=True).start()
    _follow_here(Folder(sys.argv[1]), crawled)
