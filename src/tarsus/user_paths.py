"""The paths that users give: where they lead, and whether a result would take the place of their work."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tarsus.errors import TarsusError

_HEAD = 2**16  # bytes


def user_path(path: str | os.PathLike[str]) -> Path:
    """With "~" for the home folder, which neither Python nor `--out=~/run.h5` in a shell expands."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def refuse_to_overwrite(output: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    for source in inputs:
        with suppress(OSError, ValueError):  # either may not exist, or be no path at all
            if user_path(output).samefile(user_path(source)):
                message = "This file is an input, and would be lost. Write to another place."
                raise TarsusError(message, os.fspath(output))


def refuse_other_kinds(output: str | os.PathLike[str], kind: str, is_such: Callable[[Path], bool]) -> None:
    """A result may replace only an empty file, or an earlier result of its own kind.

    So a slip such as `--out robot_log.h5` costs nothing. `kind` reads like "a recording", and `is_such` tells
    whether Tarsus wrote a file as one. A file that it cannot read is kept too.
    """
    path = user_path(output)
    if not os.path.isfile(path):  # noqa: PTH113 (Path's can raise)
        return
    with suppress(Exception):  # the libraries that read these formats raise many types
        if path.stat().st_size == 0 or is_such(path):
            return
    message = f"This file is not {kind} that Tarsus wrote, and would be lost."
    raise TarsusError(f"{message} Write to another place, or delete it first.", os.fspath(output))


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    """A test of whether a file's first bytes match a regular expression."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD)) is not None

    return matches
