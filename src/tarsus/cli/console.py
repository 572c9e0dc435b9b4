"""Printing for the commands. Results go to stdout, and progress goes to stderr."""

import json
import sys
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_SECONDS_BETWEEN_LINES = 5.0
_PLAIN_SPACES = str.maketrans("\u00a0\u202f", "  ")  # a search of the output should find "2 mm"


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def print_fields(fields: Iterable[tuple[str, str]], indent: str = "  ") -> None:
    fields = list(fields)
    width = max((len(label) for label, _ in fields), default=0)
    for label, text in fields:
        print(f"{indent}{label:<{width}}  {text}".translate(_PLAIN_SPACES))


def print_table(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> None:
    """Print aligned columns. Those in `left` are aligned to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{'<' if at in left else '>'}{widths[at]}}" for at, cell in enumerate(row))
        print(f"  {'  '.join(cells)}".rstrip().translate(_PLAIN_SPACES))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress(label: str) -> Iterator[Callable[..., None]]:
    """Yield a callback that takes the share that is done, and perhaps a text that says how it is going.

    On a terminal it draws a bar. Otherwise it prints a line every few seconds.
    """
    if not sys.stderr.isatty():
        yield _Lines(label)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share, detail="": bar.update(task, completed=share, description=detail or label)


class _Lines:
    def __init__(self, label: str) -> None:
        self._label, self._last = label, time.monotonic()

    def __call__(self, share: float, detail: str = "") -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            print(f"{self._label}: {share:.0%}" + f", {detail}" * bool(detail), file=sys.stderr, flush=True)
            self._last = time.monotonic()
