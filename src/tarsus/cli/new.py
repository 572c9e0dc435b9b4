"""`tarsus new`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json
from tarsus.errors import TarsusError


def new(
    robot: Annotated[str, typer.Argument(metavar="ROBOT", help="A URDF, xacro or MJCF file.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Left out: the robot's name with .yaml. - for stdout.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    json: options.Json = False,
) -> None:
    """Write a commented scene for a robot, ready to run. A humanoid walks in it; any other holds its pose."""
    from tarsus.cli.template import scene_text
    from tarsus.formats import atomic_path, load

    scene, path = load(robot), out or Path(Path(robot).name.split(".")[0] + ".yaml")
    if not scene.robots:
        raise TarsusError("This scene has only objects. Give a robot's file.", robot)
    if str(path) == "-":
        print(scene_text(scene, None), end="")
        return
    options.refuse_to_overwrite(path, robot)
    if path.exists() and not force:
        raise TarsusError(
            "This file exists. Give another name with --out, or replace it with --force.", str(path)
        )
    text = scene_text(scene, path.resolve().parent)
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
    if json:
        print_json({"scene": str(path)})
    else:
        print(f"Wrote {path}. Next: tarsus run {path}")
