"""`tarsus.size`: checks the drives and the battery against one run, or against several load cases."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tarsus.api.arguments import RecordingOrFile, as_recording
from tarsus.errors import TarsusError
from tarsus.recording.recording import Recording
from tarsus.simulation.convergence import unconverged_text, warn_of_unconverged
from tarsus.studies.hardware.load_cases import Times, study_load_cases
from tarsus.studies.hardware.sizing import study_sizes

Runs = Sequence[RecordingOrFile] | Mapping[str, RecordingOrFile]

MAX_RUNS = 100


def size(recording: RecordingOrFile | Runs, start: Times = None, end: Times = None) -> dict[str, Any]:
    """Check each drive and battery against its ratings, and account for the energy.

    Args:
        recording: A run, or its file. Or several load cases of one robot, such as a walk, a jump and a
            landing, as a list or as a mapping from their names. In a list, a file is named by its stem, and
            a `Recording` by its place, as in "run 1".
        start: The time [s] from which to size. Default: the first row. For load cases it may also be a
            mapping from their names to times.
        end: The time [s] up to which to size, or such a mapping. Default: each robot's fall, or else the last
            row.

    Returns:
        What `tarsus size --json` prints: each drive's duty, margins and verdict, and each robot's energy.
        Values are in SI units and °C, or None if their channels were not recorded. If steps of the run did
        not converge, it warns, and the verdict of every rated drive is "unconverged".

        For load cases, each drive has its worst figures and the names of the runs that they come from, and
        "cases" has the result of each run.

    Raises:
        TarsusError: If a run has no drives, recorded none of their channels, or has fewer than two rows
            between `start` and `end`, or if the runs' drives are not at the same joints.
    """
    if isinstance(recording, Sequence | Mapping) and not isinstance(recording, Recording | str):
        load_cases = study_load_cases(named_runs(recording), start, end)
        result, cases = load_cases.result, list(load_cases.cases.values())
    elif isinstance(start, Mapping) or isinstance(end, Mapping):
        key = "start" if isinstance(start, Mapping) else "end"
        raise TarsusError("There is only one run, so give its time without a name.", key)
    else:
        sizing = study_sizes(as_recording(recording), start, end)
        result, cases = sizing.result, [sizing]
    for case in cases:
        if count := case.result["unconverged_steps"]:
            warn_of_unconverged(case.recording.scene, unconverged_text(count))
    return result


def named_runs(runs: Runs) -> dict[str, Recording]:
    """Open the runs, and name those of a list. Files with the same stem are named by their paths."""
    if not 1 <= len(runs) <= MAX_RUNS:
        raise TarsusError(f"There are {len(runs)} runs. Give from 1 to {MAX_RUNS}.", "recording")
    if isinstance(runs, Mapping):
        return {str(name): as_recording(run) for name, run in runs.items()}
    paths = [
        os.fspath(run) if isinstance(run, str | os.PathLike) else f"run {at + 1}"
        for at, run in enumerate(runs)
    ]
    stems = Counter(PurePath(path).stem for path in set(paths))
    names = (stem if stems[stem := PurePath(path).stem] == 1 else path for path in paths)
    return dict(zip(names, map(as_recording, runs), strict=True))
