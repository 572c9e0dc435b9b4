"""`tarsus.summarize`"""

from typing import Any

from tarsus.analysis import summary
from tarsus.api.arguments import RecordingOrFile, as_recording


def summarize(recording: RecordingOrFile) -> dict[str, Any]:
    """Compute the headline figures of a run.

    Args:
        recording: A recording, or the path of its file.

    Returns:
        Plain data in SI units, as `tarsus run --json` prints it. `duration` is the simulated time, and
        `stopped` says why the run ended early, or is None. `robots` has each robot's figures by its name,
        such as `distance`, `peak_contact_force`, `max_inclination`, `max_tracking_error` and `energy`.
        A robot that squats or jumps also has `motion`: what was asked, planned and measured, and the limit.
        `objects` is there if the scene has loose objects. `solver` has `max_sweeps`, `max_residual` and
        `unconverged_steps`. A figure whose channels were not recorded is None.

    Raises:
        TarsusError: The recording cannot be read, or has no rows.
    """
    return summary.summarize(as_recording(recording))
