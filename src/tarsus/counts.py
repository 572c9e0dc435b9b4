"""How many copies, threads or trials a program asks for, and how many cores it has."""

import operator
import os
from contextlib import suppress
from typing import Any

from tarsus.errors import TarsusError


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    with suppress(TypeError):
        if value is not True and least <= operator.index(value) <= most:  # `threads=True` does not mean one
            return operator.index(value)
    raise TarsusError(f"{value!r} will not do. Give a whole number from {least} to {most}.", name)


def core_count() -> int:
    """Of those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
