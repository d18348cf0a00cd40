"""Time spinrag making an FTP tree searchable by name, beside `lftp find` only walking it."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.harness import measure, report
from bench.peers.defaults import SPINRAG_PROGRAM
from tests.support import offline, programs
from tests.support.programs import BenchError, Command

ADDRESS, PORT = "127.0.0.1", 2121
URL = f"ftp://{ADDRESS}:{PORT}/"
FILES_PER_FOLDER = 100
FOLDERS_PER_GROUP = 40
MAX_RUN_SECONDS = 300

_WORDS = ("orb", "funnel", "sheet", "tangle", "trapdoor", "wolf", "crab")
_ENDINGS = ("tar.gz", "txt", "zip", "pdf", "iso")


def write_tree(root: Path, folders: int) -> set[str]:
    """Make the tree, and return the paths of its files. No two have the same name."""
    paths = set()
    for number in range(folders * FILES_PER_FOLDER):
        folder = number // FILES_PER_FOLDER
        word, ending = _WORDS[number % len(_WORDS)], _ENDINGS[number % len(_ENDINGS)]
        path = f"group{folder // FOLDERS_PER_GROUP}/folder{folder}/{word}-{number}.{ending}"
        if number % FILES_PER_FOLDER == 0:
            (root / path).parent.mkdir(parents=True)
        (root / path).touch()
        paths.add(path)
    return paths


@contextmanager
def serving(root: Path, scratch: Path) -> Iterator[None]:
    if os.geteuid():
        raise BenchError("vsftpd needs root to confine its sessions.")
    (scratch / "empty").mkdir()
    (config := scratch / "vsftpd.conf").write_text(
        f"listen=YES\nlisten_address={ADDRESS}\nlisten_port={PORT}\nbackground=NO\n"
        "anonymous_enable=YES\nno_anon_password=YES\nftp_username=daemon\nseccomp_sandbox=NO\n"
        f"anon_root={root}\nsecure_chroot_dir={scratch / 'empty'}\n"
    )
    with subprocess.Popen([programs.find("vsftpd"), config], stdin=subprocess.DEVNULL) as server:
        try:
            if not programs.starts_listening(server, ADDRESS, PORT):
                raise BenchError("vsftpd did not start.")
            yield
        finally:
            server.kill()


def timed(command: Command, output: Path) -> measure.Measurement:
    os.sync()  # It must not wait for the last one's writes.
    return measure.checked(str(command[0]), command, output, max_seconds=MAX_RUN_SECONDS)


def check_saw(name: str, seen: set[str], paths: set[str]) -> None:
    if missing := paths - seen:
        raise BenchError(f"{name} missed {len(missing):,} files, such as {min(missing)}.")


def run_spinrag(folder: Path, paths: set[str]) -> measure.Measurement:
    collection = ("-C", folder / "collection")
    crawl = (SPINRAG_PROGRAM, "crawl", URL, "--names-only", "--delay", "0", *collection)
    cost = timed(crawl, folder / "output")
    wanted = max(paths)
    query = f"name:{wanted.rpartition('/')[2]}"
    found = json.loads(programs.output([SPINRAG_PROGRAM, "search", query, "--json", *collection]))
    if [hit["url"] for hit in found["hits"]] != [URL + wanted]:
        raise BenchError(f"spinrag does not find {query}.")
    urls = programs.output([SPINRAG_PROGRAM, "export", "--format", "urls", *collection]).split()
    check_saw("spinrag", {url.removeprefix(URL) for url in urls}, paths)
    return cost


def run_lftp(folder: Path, paths: set[str]) -> measure.Measurement:
    output = folder / "output"
    cost = timed([programs.find("lftp"), "--norc", "-c", f"open {URL}; find"], output)
    check_saw("lftp", {line.removeprefix("./") for line in output.read_text().split()}, paths)
    return cost


def time_crawlers(paths: set[str], rounds: int) -> dict[str, list[measure.Measurement]]:
    """Time the crawlers in turns, so that a busy moment on the machine affects both."""
    crawlers = {"spinrag": run_spinrag, "lftp find": run_lftp}
    results: dict[str, list[measure.Measurement]] = {name: [] for name in crawlers}
    for number in range(1, rounds + 1):
        for name, run in crawlers.items():
            with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as folder:
                results[name].append(cost := run(Path(folder), paths))
            print(f"Round {number} of {rounds}, {name}: {cost.seconds:.2f} s", file=sys.stderr)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench ftp", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="10 folders, to see that this works")
    parser.add_argument("--rounds", type=int, metavar="N", help="default: 3, or 1 with --tiny")
    arguments = parser.parse_args()
    folders, rounds = (10, 1) if arguments.tiny else (1000, 3)
    rounds = max(1, arguments.rounds or rounds)
    offline.enter()
    with tempfile.TemporaryDirectory(prefix="spinrag-bench-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        paths = write_tree(scratch / "root", folders)
        with serving(scratch / "root", scratch):
            results = time_crawlers(paths, rounds)
    rows = [
        [
            name,
            f"{median(cost.seconds for cost in costs):.2f}",
            f"{median(cost.cpu_seconds for cost in costs):.2f}",
            f"{median(cost.peak_mb for cost in costs):.0f}",
        ]
        for name, costs in results.items()
    ]
    print(report.table(["program", "seconds", "CPU seconds", "peak MB"], rows), end="\n\n")
    print(f"- {len(paths):,} files in {folders:,} folders on vsftpd. Both saw every file.")
    print(f"- Medians of {rounds} interleaved rounds." if rounds > 1 else "- One round.")
    print(f"- {report.machine()}.")
