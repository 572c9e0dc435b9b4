"""Identification: the errors and the intervals' coverage on synthetic logs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Result
from tarsus.formats.scenes.study_file import STUDIES
from tarsus.studies.identification import Identification
from tools.servo_logs import TRUTH, write_logs

SEEDS = 40


def identify_coverage(folder: Path) -> Iterator[Result]:
    """The bundled study with fresh noise. To save time, each fit starts at the last one's result."""
    (study := folder / "servo_fit.yaml").write_text((STUDIES / "servo_fit.yaml").read_text(encoding="utf-8"))
    errors, covered, starts = [], [], dict[str, Any]()
    for seed in range(1, SEEDS + 1):
        write_logs(folder / "servo_logs", seed)
        (fit := Identification(study, starts)).run(workers=1)
        found = fit.result()["parameters"]
        errors.append([abs(found[name]["value"] / truth - 1) for name, truth in TRUTH.items()])
        covered.append([found[n]["interval"][0] <= t <= found[n]["interval"][1] for n, t in TRUTH.items()])
        starts = {f"parameters.{name}.start": f"{own['value']} {own['unit']}" for name, own in found.items()}
    worst, shares = 100 * np.max(errors, axis=0), 100 * np.mean(covered, axis=0)
    detail = ", ".join(f"{name} {error:.2f}" for name, error in zip(TRUTH, worst, strict=True))
    yield Result(f"Worst error of a parameter, {SEEDS} seeds", worst.max(), "%", at_most=2, detail=detail)
    detail = ", ".join(f"{name} {share:.0f}" for name, share in zip(TRUTH, shares, strict=True))
    yield Result("95% intervals that cover the truth", shares.mean(), "%", 90, 99, detail)
