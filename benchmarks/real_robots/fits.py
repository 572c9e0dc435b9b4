"""Runs a fit or reads its stored values, and replays the held-out logs with them."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

import tarsus
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.formats.scenes.copy import yaml_text
from tarsus.model.base.geometry import Array
from tarsus.studies.identification import Identification
from tarsus.studies.identification.runs import channels_like
from tarsus.studies.identification.scores import signal_errors
from tarsus.studies.identification.windows import cut_windows

DATA = Path(__file__).parents[3] / "shared" / "data"
SCENES = Path(__file__).parent / "scenes"
STORED = Path(__file__).parent / "fits"


@dataclass(frozen=True)
class Trace:
    """One channel of one held-out run. An orientation's error is a rotation vector in world axes."""

    run: str
    channel: str
    time: Array
    measured: Array  # (times, components)
    error: Array  # simulated minus measured, or NaN if the replay diverged

    @property
    def simulated(self) -> Array:
        return self.measured + self.error


def select(traces: Sequence[Trace], channels: str, runs: str = "*") -> list[Trace]:
    """Return the traces whose channel ends like one glob, and whose run's name is like another."""
    names = channels_like(channels, [trace.channel for trace in traces])
    return [trace for trace in traces if trace.channel in names and fnmatchcase(trace.run, runs)]


def rms_error(traces: Sequence[Trace], channels: str = "joints/*/position", runs: str = "*") -> float:
    """Return the RMS distance or angle over all the selected rows and channels."""
    sizes = [np.linalg.norm(trace.error, axis=1) for trace in select(traces, channels, runs)]
    return float(np.sqrt(np.mean(np.concatenate(sizes) ** 2)))


def mean_error(traces: Sequence[Trace], channels: str = "joints/*/position", runs: str = "*") -> float:
    """Return the mean distance or angle of each selected trace, averaged over the traces."""
    return float(np.mean([np.linalg.norm(t.error, axis=1).mean() for t in select(traces, channels, runs)]))


@dataclass(frozen=True)
class Fitted:
    study: Identification
    point: Array  # in the study's normalised coordinates

    @property
    def values(self) -> dict[str, float]:
        """The fitted values by name, in the units of their bounds."""
        return self.study.variables.values(self.point)

    def held_out(self) -> list[Trace]:
        """Replay each held-out run whole, from its first row."""
        job = self.study.job
        windows = cut_windows(job.runs, self.study.settings.replace(window=None), job.channels)
        job = replace(job, windows=[w for w in windows if job.runs[w.run].held_out_from == -math.inf])
        return [
            Trace(job.runs[e.run].name, e.signal.channel, e.signal.time, e.signal.values, e.error)
            for e in signal_errors(job, job({"task": "errors", "point": self.point.tolist()}))
        ]


@dataclass(frozen=True)
class Fits:
    """The stored fits. A fit is run if its name is like the glob `refit`, or if it is not stored yet."""

    folder: Path  # for scratch files
    refit: str = ""

    def of(self, name: str, study: Identification) -> Fitted:
        """Return the fit of a study, which may be one that `in_mujoco` made."""
        if self._is_due(name):
            began = time.process_time()
            study.run(workers=1)
            _store(name, study, study.result(), time.process_time() - began)
        return stored(name, study)

    def automatic(self, name: str, scene: Path, **arguments: Any) -> Fitted:
        """Return the fit of `tarsus.identify(scene, logs=...)`. The study that it chose is stored too."""
        path, out = STORED / f"{name}.yaml", self.folder / name
        if self._is_due(name):
            began = time.process_time()
            result = tarsus.identify(scene, out, workers=1, **arguments)
            seconds = time.process_time() - began
            _move_study(out / "study.yaml", path)
            _store(name, Identification(path), result, seconds)
        return stored(name, Identification(path))

    def _is_due(self, name: str) -> bool:
        return fnmatchcase(name, self.refit) or not (STORED / f"{name}.json").exists()


def record(name: str) -> dict[str, Any]:
    """Return what is stored of a fit: its `parameters`, their `point`, its `fitted_error` and `cpu_time`."""
    return json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))


def stored(name: str, study: Identification) -> Fitted:
    """Return a stored fit in a study with the same parameters. Its logs may differ."""
    found = record(name)
    values = {key: own["value"] for key, own in found["parameters"].items()}
    fitted = Fitted(study, np.array(found["point"]))
    is_same = list(values) == list(study.variables.units)
    if not (is_same and np.allclose([*values.values()], [*fitted.values.values()], 1e-5, 1e-7)):
        raise SystemExit(f"The stored fit {name} has other parameters or bounds. Give --refit {name}.")
    return fitted


def _store(name: str, study: Identification, result: Mapping[str, Any], seconds: float) -> None:
    parameters = {
        key: {part: own[part] for part in ("value", "unit", "interval")}
        for key, own in result["parameters"].items()
    }
    point = study.fit.point if study.stopped else _point(study, parameters)
    lines = ",\n".join(f"  {json.dumps(key)}: {_rounded(own)}" for key, own in parameters.items())
    head = _rounded({"cpu_time": round(seconds), "fitted_error": result["overall"]["fitted"]["after"]})
    text = (
        f'{head[:-1]},\n "parameters": {{\n{lines}}},\n "point": {json.dumps(point.round(10).tolist())}}}\n'
    )
    (STORED / f"{name}.json").write_text(text, encoding="utf-8")


def _rounded(data: Any) -> str:
    return json.dumps(json.loads(json.dumps(data), parse_float=lambda text: float(f"{float(text):.7g}")))


def _point(study: Identification, parameters: Mapping[str, Any]) -> Array:
    """Return the normalised coordinates of values that all have bounds."""
    own, bounds = study.study.parameters, study.variables.bounds
    return np.array(
        [
            own[key].share_of(found["value"])
            if key in own
            else np.interp(found["value"], bounds[key], (0, 1))
            for key, found in parameters.items()
        ]
    )


def _move_study(source: Path, path: Path) -> None:
    """Copy a study, with its paths relative to its new folder."""

    def moved(file: str) -> str:
        return Path(os.path.relpath((source.parent / file).resolve(), path.parent.resolve())).as_posix()

    keys = parse_yaml(source.read_text(encoding="utf-8"), source.name)[0]
    logs = [log | {"file": moved(log["file"])} for log in keys["identify"]["logs"]]
    keys |= {"scene": moved(keys["scene"]), "identify": keys["identify"] | {"logs": logs}}
    path.write_text(f"# The study that `tarsus identify` chose.\n{yaml_text(keys)}", encoding="utf-8")
