"""Carry the access that the user gave to `gold/` over to the files that a rebuild puts there."""

import os
import stat
import struct
from contextlib import suppress
from pathlib import Path

_OTHERS = stat.S_IRWXG | stat.S_IRWXO
_ACCESS_ACL, _DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
# An ACL is a version number, then entries of a tag, permissions and an id.
_ACL_HEADER_BYTES, _ACL_ENTRY = 4, struct.Struct("<HHI")
_READ_WRITE = 0o6


def give_access(draft: int, path: Path) -> None:
    """A file that was opened up stays as it was. Any other gets what its folder gives, less execution."""
    with suppress(FileNotFoundError):
        if (old := path.stat()).st_mode & _OTHERS:
            _apply(draft, old.st_gid, stat.S_IMODE(old.st_mode), _acl(path, _ACCESS_ACL))
            return
    if (folder := path.parent.stat()).st_mode & _OTHERS:
        acl = _acl(path.parent, _DEFAULT_ACL) or _acl(path.parent, _ACCESS_ACL)
        _apply(draft, folder.st_gid, folder.st_mode & 0o666, acl and _without_execution(acl))


def pass_on_access(parent: Path, new_folder: Path) -> None:
    if (status := parent.stat()).st_mode & _OTHERS:
        acl = _acl(parent, _DEFAULT_ACL) or _acl(parent, _ACCESS_ACL)
        _apply(new_folder, status.st_gid, stat.S_IMODE(status.st_mode), acl)


def _apply(target: int | Path, group: int, mode: int, acl: bytes | None) -> None:
    try:
        os.chown(target, -1, group)
    except OSError:  # Only a member may give a file to a group. Our own must not get its rights instead.
        mode &= ~stat.S_IRWXG
    with suppress(OSError):  # Some file systems have no modes.
        os.chmod(target, mode)  # noqa: PTH101 - it may be a descriptor
        if acl:
            os.setxattr(target, _ACCESS_ACL, acl)
        elif hasattr(os, "removexattr"):  # One that it inherited, but that the old file did not have.
            os.removexattr(target, _ACCESS_ACL)


def _acl(path: Path, name: str) -> bytes | None:
    try:
        return os.getxattr(path, name)
    except (OSError, AttributeError):  # It has none, or this is not Linux.
        return None


def _without_execution(acl: bytes) -> bytes:
    entries = _ACL_ENTRY.iter_unpack(acl[_ACL_HEADER_BYTES:])
    kept = (_ACL_ENTRY.pack(tag, rights & _READ_WRITE, who) for tag, rights, who in entries)
    return acl[:_ACL_HEADER_BYTES] + b"".join(kept)
