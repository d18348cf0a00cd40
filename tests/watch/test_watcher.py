"""`Collection.watch` and `serve --watch`."""

import logging
import re
import subprocess
import threading

import pytest

from spinrag.watch import watcher as watcher_module
from spinrag.web.access import AccessPolicy
from spinrag.web.server import WebServer
from tests.manual.pages import ROOT
from tests.support.cli import require
from tests.support.servers.http import PATIENCE_SECONDS, Gate, Reply, wait_until
from tests.support.servers.webhook import SECRET
from tests.web.client import TOKEN, Client, announced


@pytest.mark.slow
def test_a_watcher_is_failing_while_the_collection_is_busy_and_then_recovers(
    site, collection, caplog, monkeypatch
):
    monkeypatch.setattr(watcher_module, "MIN_PAUSE_SECONDS", 0.01)
    caplog.set_level(logging.INFO, "spinrag.watch")
    watcher, results = collection.watch(interval=0.1), []
    thread = threading.Thread(target=lambda: results.append(next(watcher)))
    with collection._location.lock("crawl"):
        thread.start()
        wait_until(lambda: watcher.health() == "failing")
    thread.join(PATIENCE_SECONDS)
    assert (results[0].ending, watcher.health()) == ("finished", "ok")
    assert re.match("The recrawl failed: .* is busy", caplog.messages[0])
    assert re.fullmatch(r"Checked .* 0 gone\. The next run is in 0.01 s\.", caplog.messages[-1])
    watcher.close()
    assert (list(watcher), watcher.health()) == ([], "stopped")


def test_a_watcher_retries_a_delivery_without_waiting_for_the_next_recrawl(
    site, collection, receiver, monkeypatch
):
    monkeypatch.setattr(watcher_module, "FIRST_RETRY_SECONDS", 0)
    site.routes["/a.txt"], receiver.status = "thread", 500
    watcher = collection.watch(all=True, webhook=receiver.url)
    assert next(watcher).undelivered == 1
    site.requests.clear()
    thread = threading.Thread(target=list, args=(watcher,), daemon=True)
    thread.start()
    wait_until(lambda: watcher.health() == "failing")
    receiver.status = 200
    wait_until(lambda: watcher.health() == "ok")
    watcher.close()
    thread.join(PATIENCE_SECONDS)
    assert (thread.is_alive(), site.requests) == (False, [])


def test_a_run_without_progress_counts_as_stalled(site, collection, monkeypatch):
    monkeypatch.setattr(watcher_module, "STALLED_SECONDS", 0)
    gate = site.routes["/a.txt"] = Gate(Reply(304))
    watcher = collection.watch(all=True)
    thread = threading.Thread(target=next, args=(watcher,))
    thread.start()
    gate.wait_for_request()
    assert watcher.health() == "stalled"
    gate.open()
    thread.join(PATIENCE_SECONDS)
    assert watcher.health() == "ok"


def test_a_watcher_says_that_it_waits_for_a_busy_server_before_the_run_ends(
    site, collection, caplog
):
    for path in list(site.routes):
        site.routes[path] = Reply(503, headers={"Retry-After": "30"})
    watcher = collection.watch(all=True)
    thread = threading.Thread(target=list, args=(watcher,))
    thread.start()
    try:
        wait_until(lambda: caplog.messages)
    finally:
        watcher.close()
        thread.join(PATIENCE_SECONDS)
    [line] = caplog.messages
    assert re.match(r"The recrawl is waiting: 127.0.0.1 answered .*503; asking again in", line)


@pytest.mark.slow
def test_serve_keeps_current_and_exits_with_0_in_a_delivery(site, cli, collection, receiver):
    site.routes["/a.txt"], receiver.status = "thread", None
    env = {"SPINRAG_TOKEN": TOKEN, "SPINRAG_WEBHOOK": receiver.url}
    process = cli.start("serve", "--port", 0, "--watch", "--all", env=env)
    get = Client(announced(process))
    wait_until(lambda: receiver.posts)
    hits = get("/api/search", {"Authorization": f"Bearer {TOKEN}"}, q="thread").json["hits"]
    assert [hit["url"] for hit in hits] == [site / "a.txt"]
    health = get("/health", {"Host": "10.0.0.7"})
    assert (health.status, health.json) == (200, {"status": "ok"})
    process.terminate()
    [line] = process.communicate(timeout=PATIENCE_SECONDS)[1].splitlines()
    assert process.returncode == 0
    assert re.match(r"Checked .* 1 changed, 0 gone\. 1 delivery waits for the webhook", line)
    assert SECRET not in line
    receiver.status = 200
    assert collection.recrawl(webhook=receiver.url).delivered == 1


def test_a_public_server_tells_only_that_its_watcher_fails(site, collection):
    access = AccessPolicy(public=True)
    with WebServer(collection, access, port=0, health=lambda: "failing") as server:
        health = Client(server.url)("/health")
    assert (health.status, health.json) == (503, {"status": "failing"})


@pytest.mark.slow
def test_serve_exits_with_0_in_a_run(site, cli):
    gate = site.routes["/a.txt"] = Gate("thread")
    process = cli.start("serve", "--port", 0, "--watch", "--all")
    gate.wait_for_request()
    process.terminate()
    assert process.wait(PATIENCE_SECONDS) == 0


def test_the_options_of_a_recrawl_need_watch(cli):
    done = cli("serve", "--webhook", f"http://127.0.0.1/{SECRET}")
    assert done.returncode == 2
    assert done.stderr.startswith("spinrag: --webhook is for")


def test_systemd_accepts_the_unit_in_the_manual(tmp_path):
    [unit] = re.findall(r"(?s)```ini\n(.*?)```", (ROOT / "docs/guides/service.md").read_text())
    program = re.search(r"ExecStart=(\S+)", unit)[1]
    file = tmp_path / "spinrag.service"
    file.write_text(unit.replace(program, require("true")))  # systemd wants it to exist
    done = subprocess.run(
        [require("systemd-analyze"), "verify", "--man=no", file], capture_output=True, text=True
    )
    # A misspelt key or value is only a warning, with the exit code 0.
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
