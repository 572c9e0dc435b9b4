"""The arguments and options that several commands share."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tarsus.errors import TarsusError, TarsusWarning

if TYPE_CHECKING:
    from tarsus.model.scene import Scene

PORT = 8080

SceneArgument = Annotated[
    str,
    typer.Argument(
        metavar="SCENE", help="A scene, URDF, xacro or MJCF file, a bundled example's name, or a recording."
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A recording, as `tarsus run` writes it.")]
Fidelity = Annotated[
    str | None,
    typer.Option(
        metavar="F",
        help="The level of detail: type1 (simplest) to type5, or 1 to 5. Default: as in the scene.",
    ),
]
Duration = Annotated[
    str | None, typer.Option(metavar="S", help='How long to simulate, such as 2 or "500 ms".')
]
Step = Annotated[str | None, typer.Option(metavar="S", help='The time step, such as 0.001 or "100 us".')]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The random seed.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a scene value; repeatable."),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="The number of processes. Default: one for each core.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="The address of a Dask scheduler, to run on its workers."),
]
StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study file, or a bundled study's name.")
]
ResultFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="The folder for the results. Default: STUDY_result, or STUDY_sweep for a sweep.",
    ),
]
ColumnMap = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="COLUMN=CHANNEL",
        help="The channel that a log's column measures, or a mapping file; repeatable.",
    ),
]
Port = Annotated[
    int, typer.Option(metavar="N", help="The viewer's port. If it is taken, a free one is used.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def load_scene(source: str, settings: list[str] | None, **keys: Any) -> "Scene":
    """Load the SCENE argument with the `--set` changes.

    `keys` are options such as `--step`, which set top-level keys. An error in one of them names the option.
    """
    from tarsus.formats.scenes.changes import vary
    from tarsus.formats.scenes.overrides import parse_override
    from tarsus.formats.scenes.scene_file import RECORDING_SUFFIXES, load

    given = {key: value for key, value in keys.items() if value is not None}
    if str(given.get("fidelity")).isdigit():
        given["fidelity"] = f"type{given['fidelity']}"
    try:
        overrides = dict(map(parse_override, settings or ())) | given
        if Path(source).suffix.lower() in RECORDING_SUFFIXES:
            from tarsus.recording.recording import Recording

            return vary(Recording.load(source).scene, overrides)
        return load(source, overrides)
    except TarsusError as error:
        if (key := error.where.partition("(overridden): ")[2]) in given:
            raise TarsusError(error.message, f"--{key}") from None
        raise


def result_folder(out: Path | None, study: str, ending: str = "result") -> Path:
    return out or Path(f"{Path(study).stem}_{ending}")


def warn_of_unused(why: str, **is_given: object) -> None:
    for name in filter(is_given.get, is_given):
        warnings.warn(f"--{name} has no effect: {why}.", TarsusWarning, stacklevel=2)
