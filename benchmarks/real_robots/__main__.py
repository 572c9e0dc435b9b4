"""Replays the held-out logs, and redraws the evidence. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import tarsus
from benchmarks.real_robots import DATA_SETS, compare
from benchmarks.real_robots.evidence import Row, write_table
from benchmarks.real_robots.fits import Fits


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.real_robots", description=__doc__)
    parser.add_argument("data_sets", nargs="*", help=f"any of {', '.join(DATA_SETS)}; by default all")
    parser.add_argument(
        "--refit", nargs="?", const="*", default="", metavar="GLOB", help="the fits to repeat; by default all"
    )
    options = parser.parse_args()
    if unknown := set(options.data_sets) - set(DATA_SETS):
        parser.error(f"There is no data set {unknown.pop()}. Choose from: {', '.join(DATA_SETS)}.")
    warnings.simplefilter("ignore", tarsus.TarsusWarning)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for data_set in options.data_sets or DATA_SETS:
            for found in compare(data_set, Fits(Path(folder), options.refit)):
                if isinstance(found, Row):
                    rows.append(found)
                    print(found.result(), flush=True)
                else:
                    found.draw()
    if not options.data_sets:
        write_table(rows)
    return 0 if all(row.result().met for row in rows) else 1


sys.exit(main())
