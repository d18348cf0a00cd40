"""A SQLite store is refused on a network disk, which a table of mounts stands in for here."""

import sys

import pytest

import spinrag
from spinrag.store.db.sqlite import network_disks
from spinrag.store.location import CollectionLocation

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no table of mounts")


@pytest.fixture
def mount(monkeypatch, tmp_path):
    table = tmp_path / "mounts"
    table.write_text("/dev/sda1 / ext4 rw 0 0\n")
    monkeypatch.setattr(network_disks, "MOUNT_TABLE", table)

    def add(path, kind):
        path.mkdir(exist_ok=True)
        place = str(path.resolve()).replace(" ", r"\040")
        table.write_text(f"{table.read_text()}server:/export {place} {kind} rw 0 0\n")
        return path

    return add


@pytest.mark.sqlite
@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs", "fuse.rclone", "fuse"])
def test_a_network_disk_is_refused_before_any_write(mount, tmp_path, dead_url, kind):
    share = mount(tmp_path / "the share", kind)
    (tmp_path / "link").symlink_to(share)
    for path in (share / "new" / "collection", tmp_path / "link"):
        with pytest.raises(spinrag.SpinragError, match=rf"network disk \({kind}\).*--database"):
            spinrag.Collection(path, database="").crawl(dead_url)
    assert not list(share.iterdir())


@pytest.mark.sqlite
def test_the_nearest_and_latest_mount_counts(mount, tmp_path):
    share = mount(tmp_path / "share", "nfs")
    for path in (tmp_path / "shared", mount(share / "local", "fuse.gocryptfs")):
        CollectionLocation(path).create().close()
    mount(path, "nfs")
    with pytest.raises(spinrag.SpinragError, match="network disk"):
        CollectionLocation(path).open()


def test_with_a_database_the_folder_may_be_on_one(mount, tmp_path, new_schema):
    folder = CollectionLocation(mount(tmp_path / "share", "nfs") / "collection", new_schema())
    folder.create().close()
    assert folder.exists() and folder.path.is_dir()


def test_the_output_of_mount_serves_where_there_is_no_table(monkeypatch, tmp_path):
    output = "/dev/disk1 on / (apfs, local)\n//ann@nas/a on /Volumes/My Share (smbfs, nodev)\n"
    monkeypatch.setattr(network_disks, "MOUNT_TABLE", tmp_path / "missing")
    monkeypatch.setattr(network_disks, "_output_of_mount", lambda: output)
    network_disks.check_local(tmp_path)
    with pytest.raises(spinrag.SpinragError, match="smbfs"):
        CollectionLocation("/Volumes/My Share/collection").create()
