"""`tarsus.export`: passes a recording or a fit to the writer that the file's suffix asks for."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tarsus.analysis.robot_record import object_records, robot_records
from tarsus.api.arguments import RecordingOrFile, as_recording
from tarsus.errors import TarsusError, TarsusWarning
from tarsus.formats.common.extras import require_extra
from tarsus.recording.export import FORMATS
from tarsus.recording.export import export as export_numbers
from tarsus.recording.export_mcap import ProtobufMessage
from tarsus.recording.recording import Recording, row_count
from tarsus.user_paths import user_path
from tarsus.view.video import SUFFIXES, write_video

MJCF = ".xml"


def export(
    recording: RecordingOrFile, path: str | os.PathLike[str], channels: Sequence[str] = ("*",), **video: Any
) -> dict[str, Any] | None:
    """Write a recording or a fit in the format that the path's suffix names.

    Args:
        recording: A recording, or the path of its file. For an MJCF file, the folder that `identify` wrote.
        path: A table (.csv, .parquet, .mcap), camera frames (.npz, .zip), a video (.mp4, .webm, .gif), or
            the fitted robot as MJCF (.xml).
        channels: Glob patterns that select the channels. A video or an MJCF file takes none.
        **video: Options of a video. `size` is (width, height) in pixels. `rate` is in frames per second.
            `speed` is a multiple of real time. `viewpoint` is "oblique", "side", "front", "back" or "top".
            `follow` names the robot or object to keep in view. `start` and `end` are times of the run [s].
            `forces=False` hides contact forces and pressure. `progress` is called with the share that is
            done.

    Returns:
        For an MJCF file, what `tarsus export --json` prints: the `errors` of the fit and of the simpler model
        in the file, and that model's `joints`. Its `notes` are also issued as warnings. Otherwise None.

    Raises:
        TarsusError: The suffix is unknown, an option does not suit the format, an optional package is
            missing, or the file cannot be written.
    """
    channels = [channels] if isinstance(channels, str) else channels
    suffix, where = Path(path).suffix.lower(), os.fspath(path)
    if suffix == MJCF:
        result = export_mjcf(recording, path, channels, **video)
        for note in result["notes"]:
            warnings.warn(note, TarsusWarning, stacklevel=2)
        return result
    recording = as_recording(recording)
    if suffix in SUFFIXES:
        if list(channels) != ["*"]:
            raise TarsusError("A video has no channels to select. Leave them out.", where)
        write_video(recording, path, **video)
    elif suffix not in FORMATS:
        known = ", ".join((*FORMATS, *SUFFIXES))
        raise TarsusError(f"The suffix chooses the format. End the name with one of {known}.", where)
    elif unused := [key for key in video if key != "progress"]:
        raise TarsusError(f'"{unused[0]}" is for a video or a GIF. Leave it out for a {suffix} file.', where)
    else:
        export_numbers(recording, path, channels, scenery=_scenery)
    return None


def export_mjcf(
    fit: RecordingOrFile, path: str | os.PathLike[str], channels: Sequence[str], **options: Any
) -> dict[str, Any]:
    from tarsus.studies.identification.export import export_fit

    progress, where = options.pop("progress", None), os.fspath(path)
    if isinstance(fit, Recording):
        raise TarsusError(
            "An MJCF file is exported from a fit. Give the folder that `identify` wrote.", where
        )
    if unused := [*options, *["channels"] * (list(channels) != ["*"])]:
        raise TarsusError(f'"{unused[0]}" is for a recording. Leave it out for an MJCF file.', where)
    return export_fit(user_path(fit), user_path(path), progress)


def _scenery(recording: Recording, names: Sequence[str]) -> Iterator[ProtobufMessage]:
    """The 3D scene for Foxglove. It is empty unless a link's pose is among the exported channels."""
    chosen, everyone = set(names), (*robot_records(recording), *object_records(recording))
    poses = (record.pose_channels(link) for record in everyone for link in record.model.link)
    if not row_count(recording) or not any(map(chosen.issuperset, poses)):
        return iter(())
    require_extra("foxglove_schemas_protobuf", "export", "The 3D scene of a .mcap file")
    from tarsus.view.video.foxglove import scene_messages

    return scene_messages(recording)
