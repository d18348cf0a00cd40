"""Refusing a SQLite store on a network disk.

The processes that use a write-ahead log share memory and file locks. A network file system gives
neither of them reliably, and the store can be damaged without any error.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from spinrag.model.errors import SpinragError

MOUNT_TABLE = Path("/proc/self/mounts")

# 9p and virtiofs are not among them: containers and sandboxes use those for the disk of their own
# machine, and the processes inside share their locks and memory.
_NETWORK_TYPES = frozenset(
    "afpfs afs beegfs ceph cifs coda davfs drvfs gfs2 glusterfs gpfs lustre ncpfs nfs nfs4 ocfs2"
    " orangefs panfs prl_fs pvfs2 smb3 smbfs vboxsf vmhgfs webdav wekafs".split()
)
# Most FUSE file systems reach over a network, and new ones keep coming. These are the local ones.
_LOCAL_FUSE_TYPES = frozenset(
    "fuseblk fuse.bindfs fuse.cryfs fuse.encfs fuse.ext4 fuse.fuse-overlayfs fuse.gocryptfs"
    " fuse.mergerfs fuse.ntfs-3g fuse.shfs fuse.squashfuse fuse.unionfs fuse.zfs".split()
)
_DRIVE_REMOTE = 4  # GetDriveTypeW returns this for a network share


def check_local(folder: Path) -> None:
    """Raise SpinragError if `folder` is on a network disk, or would be once it is created."""
    if kind := _network_type(Path(os.path.realpath(folder))):
        raise SpinragError(
            f"{folder} is on a network disk ({kind}), where SQLite cannot keep a store safe."
            " Nothing was written. Move the folder to a local disk or choose one there with -C,"
            " or keep the store in PostgreSQL with --database"
        )


def _network_type(path: Path) -> str | None:
    if sys.platform == "win32":
        import ctypes

        return "SMB" if ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE else None
    types = dict(_mounts())  # of two mounts in one place, the later hides the earlier
    kind = next((types[place] for place in map(str, (path, *path.parents)) if place in types), "")
    is_remote_fuse = "fuse" in kind and kind not in _LOCAL_FUSE_TYPES
    return kind if is_remote_fuse or kind in _NETWORK_TYPES else None


def _mounts() -> Iterator[tuple[str, str]]:
    """Yield each mount point with the type of its file system."""
    try:
        table = os.fsdecode(MOUNT_TABLE.read_bytes())
    except OSError:  # macOS and the BSDs have no such file
        yield from re.findall(r"(?m) on (/.*?) (?:\(|type )([\w.-]+)", _output_of_mount())
        return
    for place, kind in re.findall(r"(?m)^[^ \n]* ([^ ]+) ([^ ]+) ", table):
        yield re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place), kind


@cache
def _output_of_mount() -> str:
    import subprocess  # slow to load, and Linux does not need it

    with suppress(OSError, subprocess.SubprocessError):
        return os.fsdecode(subprocess.check_output(["/sbin/mount"], timeout=10))
    return ""
