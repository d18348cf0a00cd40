"""Sets file modes and owners, to close a file to other accounts or keep it open to its owner.

Everything here works on paths and opens no file. Closing a descriptor of the store would release
the POSIX locks that SQLite holds on it in this process.
"""

import os
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path

GROUP_AND_OTHERS = 0o077

# A default ACL as Linux stores it: the version, then rwx for the user and nothing for the rest.
_OWNER_ONLY_ACL = struct.pack("<I" + "HHi" * 3, 2, 0x01, 0o7, -1, 0x04, 0, -1, 0x20, 0, -1)


def is_allowed(path: Path, mode: int) -> bool:
    """Return whether `path` exists and this process may use it so. `mode` is as in os.access."""
    return os.access(path, mode, effective_ids=os.access in os.supports_effective_ids)


def restrict(path: Path) -> None:
    """Take all access to a file or folder from the group and from others.

    A symbolic link and a missing file are left alone. So is a WARC file with a second hard link:
    `copy` shares those between collections, and the other collection may be public.
    """
    with suppress(FileNotFoundError):
        status = path.lstat()
        is_shared = status.st_nlink > 1 and path.name.endswith(".warc.gz")
        if status.st_mode & GROUP_AND_OTHERS and not (is_shared or stat.S_ISLNK(status.st_mode)):
            path.chmod(stat.S_IMODE(status.st_mode) & ~GROUP_AND_OTHERS)


def restrict_with_future_files(path: Path) -> None:
    """Do as `restrict` does. On Linux, a folder also restricts every new file in it.

    That covers the files that libraries create, without a change to the umask of the process.
    """
    restrict(path)
    if sys.platform == "linux" and path.is_dir():
        with suppress(OSError):  # not every file system has ACLs
            os.setxattr(path, "system.posix_acl_default", _OWNER_ONLY_ACL, follow_symlinks=False)


def restrict_tree(path: Path) -> None:
    """Restrict `path` and everything below it, now and in future."""
    restrict_with_future_files(path)
    for parent, folders, files in os.walk(path):
        for name in folders:
            restrict_with_future_files(Path(parent, name))
        for name in files:
            restrict(Path(parent, name))


def make_folders(root: Path, below: Path, is_private: bool) -> None:
    """Create the folder `root` and its subfolder `below`, for the owner alone if `is_private`.

    A `root` that exists and is not empty keeps its mode, since it may hold the user's own files.
    """
    mode = 0o700 if is_private else 0o777
    root.mkdir(mode, parents=True, exist_ok=True)
    if is_private and is_owned(root):
        with os.scandir(root) as entries:
            if next(entries, None) is None:
                restrict(root)
    for name in below.parts:
        (root := root / name).mkdir(mode, exist_ok=True)
        if is_private and is_owned(root):
            restrict(root)


def is_owned(path: Path) -> bool:
    """Return whether `path` belongs to the account that runs this process."""
    return sys.platform == "win32" or path.stat().st_uid == os.geteuid()


def can_create_for_owner(original: Path) -> bool:
    """Return whether the owner of `original` could write to a file made with `copy_access`."""
    if sys.platform == "win32":
        return True
    import pwd

    status = original.stat()
    if os.geteuid() in (0, status.st_uid) or status.st_mode & 0o022 == 0o022:
        return True
    if not status.st_mode & stat.S_IWGRP or status.st_gid not in (os.getegid(), *os.getgroups()):
        return False
    try:
        owner = pwd.getpwuid(status.st_uid)
    except KeyError:
        return False
    return status.st_uid == 0 or status.st_gid in os.getgrouplist(owner.pw_name, owner.pw_gid)


def copy_access(original: Path, path: Path, extra_mode: int = 0) -> None:
    """Give the file `path` the owner, group and mode of `original`, as far as this account may."""
    if sys.platform == "win32":
        return
    with suppress(OSError):
        wanted, found = original.stat(), path.lstat()
        if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
            return
        owner = wanted.st_uid if os.geteuid() == 0 else found.st_uid
        if (found.st_uid, found.st_gid) != (owner, wanted.st_gid):
            with suppress(PermissionError):  # this account is not in that group
                os.chown(path, owner, wanted.st_gid, follow_symlinks=False)
        if stat.S_IMODE(found.st_mode) != (mode := wanted.st_mode & 0o666 | extra_mode):
            path.chmod(mode)
