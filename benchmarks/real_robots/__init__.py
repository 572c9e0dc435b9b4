"""Tarsus and MuJoCo, fitted to the same logs of real hardware and judged on the same held-out logs.

`python -m benchmarks.real_robots` replays the held-out logs with the stored fits, and redraws the table and
the plots of docs/theory/real_robots.md. With `--refit` it fits everything again first.

Each data set has a module with a function `compare(fits)`, which yields `Row`s and `Plot`s. They share:

- `fits`, which runs a fit or reads its stored values from the folder `fits/`, and replays the held-out logs;
- `in_mujoco`, which gives a study's windows, residuals and search to MuJoCo;
- `evidence`, which has the rows and the plots.

The folder `scenes/` has the scenes and the studies.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Result
from benchmarks.real_robots.evidence import Plot, Row
from benchmarks.real_robots.fits import Fits

DATA_SETS = (
    "unitree",
    "cassie",
    "hopper",
    "pupper",
    "servo",
    "tosses",
)


def compare(data_set: str, fits: Fits) -> Iterator[Row | Plot]:
    return import_module(f"{__name__}.{data_set}").compare(fits)


def real_robots(folder: Path) -> Iterator[Result]:
    """The errors of all the stored fits, against their targets."""
    for data_set in DATA_SETS:
        yield from (found.result() for found in compare(data_set, Fits(folder)) if isinstance(found, Row))
