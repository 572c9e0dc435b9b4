"""`tarsus.report`"""

import warnings
from os import PathLike
from typing import Any

from tarsus.analysis.summary import summarize
from tarsus.api.arguments import RecordingOrFile, as_recording
from tarsus.errors import TarsusWarning
from tarsus.formats.logs import LogMapping
from tarsus.recording.recording import Recording
from tarsus.studies.identification.comparing.against import Overlay, lay_over
from tarsus.view.html.arguments import within
from tarsus.view.report.page import write_report


def report(
    recording: RecordingOrFile,
    path: str | PathLike[str],
    *,
    against: str | PathLike[str] | None = None,
    mapping: LogMapping | None = None,
    offset: float | None = None,
) -> dict[str, Any]:
    """Write the report of a run: one HTML file with an animation, tables and plots, which works offline.

    Args:
        recording: A recording, or the path of its file.
        path: The page to write. An existing file is replaced only if it is a page that Tarsus wrote.
        against: A measured log to compare with the run, and to plot over it.
        mapping: The channel that each column of the log measures, where the column's name does not say.
        offset: The log's time at the run's time zero [s]. By default it is estimated from the signals.

    Returns:
        The figures of `summarize`. With a log, `against` has the errors of each channel.

    Raises:
        TarsusError: The recording or the log cannot be read, or the page cannot be written.
    """
    recording = as_recording(recording)
    return report_figures(recording, run_report(recording, path, against, mapping, offset))


def run_report(
    recording: Recording,
    path: str | PathLike[str],
    against: str | PathLike[str] | None,
    mapping: LogMapping | None,
    offset: float | str | None,
) -> Overlay | None:
    """Write the report. Returns the comparison with the log, if there is one."""
    seconds = None if offset is None else within("offset", offset, "s")
    overlay = lay_over(recording, against, offset=seconds, mapping=mapping) if against else None
    for warning in overlay.warnings if overlay else ():
        warnings.warn(warning, TarsusWarning, stacklevel=3)
    write_report(recording, path, overlay)
    return overlay


def report_figures(recording: Recording, overlay: Overlay | None) -> dict[str, Any]:
    return summarize(recording) | ({"against": overlay.summary()} if overlay else {})
