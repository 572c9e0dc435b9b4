"""The paths that users give: where they lead, and whether a result would take the place of an input."""

import os
from contextlib import suppress
from pathlib import Path

from tarsus.errors import TarsusError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With "~" for the home folder, which neither Python nor `--out=~/run.h5` in a shell expands."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def refuse_to_overwrite(output: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    for source in inputs:
        with suppress(OSError, ValueError):  # either may not exist, or be no path at all
            if user_path(output).samefile(user_path(source)):
                message = "This file is an input, and would be lost. Write to another place."
                raise TarsusError(message, os.fspath(output))
