"""Where results that are costly to compute are kept from one run to the next."""

import os
import stat
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder(kind: str) -> Path:
    """It may not exist yet. TARSUS_CACHE moves all of them."""
    return Path(os.environ.get("TARSUS_CACHE") or _users_folder(), kind)


def read_entry(entry: Path) -> bytes | None:
    """What `write_entry` kept. A damaged entry counts as none."""
    with suppress(OSError):
        data = entry.read_bytes()
        if len(data) > 4 and data[:4] == _checksum(data[4:]):
            return data[4:]
    return None


def write_entry(entry: Path, data: bytes) -> None:
    """Whole or not at all. A folder that is full or read-only is no error."""
    draft = entry.with_name(f"{entry.name}.{os.urandom(6).hex()}.partial")
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(data) + data)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _users_folder() -> Path:
    """One that exists is taken even if it is read-only, since it may have been filled beforehand."""
    folder = Path(platformdirs.user_cache_dir("tarsus"))
    with suppress(OSError):
        if folder.is_absolute():  # it is not for a user without a home
            folder.mkdir(parents=True, exist_ok=True)
            return folder
    return _private_temporary_folder() or folder


def _private_temporary_folder() -> Path | None:
    """The cache's files are run, so no other user may have made it or be able to write there."""
    with suppress(OSError, AttributeError):  # Windows has no numbers for users
        folder = Path(tempfile.gettempdir(), f"tarsus-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return folder
    return None
