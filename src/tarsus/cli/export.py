"""`tarsus export`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import counted, print_json, print_notes, print_table, progress
from tarsus.errors import TarsusError
from tarsus.user_paths import refuse_to_overwrite


def _video_option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=f"Video only: {meaning}")


def export(
    run: Annotated[
        Path,
        typer.Argument(metavar="RUN", help="A recording. For an MJCF file, the folder of `tarsus identify`."),
    ],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="A table (.csv, .parquet, .mcap), video (.mp4, .webm, .gif), camera frames (.npz, .zip) "
            "or MJCF file (.xml).",
        ),
    ],
    channels: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help='The channels to write, such as "*/joints/*/torque"; repeatable.'),
    ] = None,
    size: Annotated[
        str | None, _video_option("WxH", "the size in pixels. Default: 1280x720, or 640x360 for a GIF.")
    ] = None,
    rate: Annotated[
        str | None, _video_option("HZ", "frames per second. Default: 30, or 25 for a GIF.")
    ] = None,
    speed: Annotated[float | None, _video_option("X", "the playback speed. 0.1 is slow motion.")] = None,
    viewpoint: Annotated[str | None, _video_option("V", "oblique, side, front, back or top.")] = None,
    follow: Annotated[str | None, _video_option("NAME", "the robot or object to follow.")] = None,
    start: Annotated[str | None, _video_option("S", "the time of the run at which it starts.")] = None,
    end: Annotated[str | None, _video_option("S", "the time of the run at which it ends.")] = None,
    no_forces: Annotated[bool, typer.Option("--no-forces", help="Video only: hide the forces.")] = False,
    json: options.Json = False,
) -> None:
    """Write a recording in another format or as a video, or a fit as MJCF."""
    refuse_to_overwrite(out, run)
    video = {"size": size and _pixels(size), "rate": rate, "speed": speed, "viewpoint": viewpoint}
    video |= {"follow": follow, "start": start, "end": end, "forces": False if no_forces else None}

    from tarsus.api import export as exporting

    given = {key: value for key, value in video.items() if value is not None}
    if out.suffix.lower() == exporting.MJCF:
        with progress("refitting") as report:
            result = exporting.export_mjcf(run, out, channels or ("*",), progress=report, **given)
        (print_json if json else _print_fit)(result)
        return
    with progress("writing") as report:
        exporting.export(run, out, channels or ("*",), progress=report, **given)
    if json:
        print_json({"export": str(out)})
    else:
        print(f"Wrote {out}.")


def _print_fit(result: dict[str, Any]) -> None:
    from tarsus.view.pages.design.identification_tables import errors

    found, joints = result["errors"], result["joints"]
    judged = found["held_out"] or found["fitted"]
    fit, exported = errors({"before": judged["fit"], "after": judged["export"]}, found["unit"])
    where = "Held-out error" if found["held_out"] else "Error on the fitted logs"
    print(f"{where}: {exported} RMS for the exported model, and {fit} for the fit.".replace("\u00a0", " "))
    if result["absorbed"]:
        effects = (f"{effect} ({counted(len(own), 'joint')})" for effect, own in result["absorbed"].items())
        print(f"The file lacks {', '.join(effects)}. Friction, damping and delay are refitted in its place.")
    if joints:
        rows = [
            [name, *("" if v is None else f"{v:.4g}" for v in own.values())] for name, own in joints.items()
        ]
        print()
        print_table([["in SI units", *next(iter(joints.values()))], *rows])
        print()
    print_notes(result["notes"])
    print(f"Wrote {result['export']}.")


def _pixels(size: str) -> tuple[int, int]:
    try:
        width, height = map(int, size.lower().replace("×", "x").split("x"))
    except ValueError as error:
        raise TarsusError(f'"{size}" is not a size. Write it as in 1280x720.', "--size") from error
    return width, height
