"""Keeps a result from taking the place of a file that it was made from."""

import os
from contextlib import suppress
from pathlib import Path

from tarsus.errors import TarsusError


def refuse_to_overwrite(output: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    for source in inputs:
        with suppress(OSError, ValueError, RuntimeError):  # either may not exist, or be no path at all
            if Path(output).expanduser().samefile(Path(source).expanduser()):
                message = "This file is an input, and would be lost. Write to another place."
                raise TarsusError(message, os.fspath(output))
