"""How many copies, threads or trials a program asks for, and how many cores and bytes it has."""

import math
import operator
import os
from contextlib import suppress
from pathlib import Path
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


def free_memory() -> float:
    """The bytes that this process can still take, also within a container. Infinite if that is unknown."""
    limits = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError, IndexError):
        limits.append(1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]))
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):  # control groups of version 2 and 1
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", limit).read_text()))
    return min(limit for limit in limits if limit > 0)
