"""`cluster crawl`, on three nodes."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

import spinrag
from tests.support.cli import skip_or_fail
from tests.support.servers.http import page, wait_until

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400), pytest.mark.xdist_group("ray")]

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000, "num_cpus": 1}


@contextmanager
def started_cluster(home, nodes, enable_token_auth=True):
    if [name for _, name in socket.if_nameindex() if name not in ("lo", "sit0", "tunl0")]:
        reason = "Ray reaches out by itself, so it runs only offline: make test-cluster"
        skip_or_fail(reason)
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # or it asks for cloud metadata
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "http://127.0.0.1:9/")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from ray.cluster_utils import Cluster

        cluster = Cluster(enable_token_auth=enable_token_auth)
        try:
            cluster.add_node(include_dashboard=False, **NODE)
            for _ in range(nodes - 1):
                cluster.add_node(**NODE)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def ray_cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("home"), 3) as cluster:
        yield cluster


@pytest.fixture
def crawling(ray_cluster, web, machine, owners):
    web.is_held = True
    process = machine("a").start(
        "cluster", "crawl", "--address", ray_cluster.address, "--workers", 3, *web.arguments
    )
    wait_until(lambda: any(site.requests for site in web.sites) or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()
    wait_until(lambda: len(owners()) == 3)
    web.wait_for_more()
    return process


def actors_on(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [
        one for one in raylet.children(recursive=True) if "ray::RayWorker" in "".join(one.cmdline())
    ]


def test_a_cluster_without_authentication_is_sent_nothing(serve, machine, tmp_path):
    site = serve({"/": page("silk")})
    with started_cluster(tmp_path, 1, enable_token_auth=False) as cluster:
        for mode in ("disabled", "token"):
            done = machine("a")(
                *("cluster", "crawl", "--address", cluster.address, site.url),
                env={"RAY_AUTH_MODE": mode, "RAY_AUTH_TOKEN": "0123456789abcdef" * 4},
            )
            assert (done.returncode, "No passwords or keys were sent" in done.stderr) == (1, True)
            assert "Traceback" not in done.stderr
        # Ray would have recorded the command line of a driver that got as far as joining.
        from ray._raylet import GcsClient

        assert not GcsClient(cluster.address).get_all_job_info(timeout=30)
    assert not site.requests


def test_a_release_of_ray_that_would_not_notice_an_open_cluster_is_refused(
    collection, dead_url, monkeypatch
):
    monkeypatch.setattr("ray.__version__", "2.60.1")
    with pytest.raises(spinrag.SpinragError, match=r"pip install 'ray>=2\.61'"):
        collection.cluster_crawl(dead_url, address=dead_url.split("/")[2])


def test_the_workers_are_spread_and_a_killed_one_is_started_again(
    ray_cluster, crawling, web, owners, collection
):
    actors = [actors_on(node) for node in ray_cluster.list_all_nodes()]
    assert list(map(len, actors)) == [1, 1, 1]
    before = owners()
    actors[1][0].kill()
    wait_until(lambda: owners() - before)
    assert web.summary_of(crawling)["pages"] == len(web.urls)
    web.check(collection)


def test_ctrl_c_has_the_actors_commit_and_any_crawl_goes_on(crawling, web, machine, collection):
    crawling.send_signal(signal.SIGINT)
    crawling.communicate(timeout=60)
    assert crawling.returncode == 130
    assert web.summary_of(machine("b").start("crawl", "--json"))["pages"]
    web.check(collection, most_requests=1)


def test_the_crawl_outlives_a_node(ray_cluster, crawling, web, collection):
    node = next(node for node in ray_cluster.worker_nodes if actors_on(node))
    for actor in actors_on(node):
        actor.kill()
    ray_cluster.remove_node(node, allow_graceful=False)
    assert web.summary_of(crawling)["pages"] == len(web.urls)
    web.check(collection)


EXTENSION_SCRIPT = """
import dataclasses, sys, spinrag

class Shout(spinrag.Extension):
    def change_page(self, page):
        return dataclasses.replace(page, title=page.title.upper())

folder, database, address, seed = sys.argv[1:]
collection = spinrag.Collection(folder, database=database)
collection.cluster_crawl(seed, address=address, workers=1, delay=0, extensions=[Shout()])
"""


def test_an_actor_gets_an_extension_from_the_main_script(ray_cluster, serve, collection, database):
    site = serve({"/": page("silk", title="Orbs")})
    arguments = [collection.path, database, ray_cluster.address, site.url]
    subprocess.run([sys.executable, "-c", EXTENSION_SCRIPT, *arguments], check=True)
    assert [record.title for record in collection.export()] == ["ORBS"]


def test_a_cluster_that_is_not_there_is_named(machine, dead_url):
    address = dead_url.split("/")[2]
    done = machine("a")("cluster", "crawl", "--address", address, dead_url)
    assert (done.returncode, f"cannot join Ray at {address}" in done.stderr) == (1, True)


def test_max_time_ends_the_run_on_every_node(ray_cluster, web, machine):
    web.is_held = True
    flags = ("--address", ray_cluster.address, "--workers", 2, "--max-time", "15s")
    done = machine("a")("cluster", "crawl", *flags, *web.arguments)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["ending"] == "max-time"
