"""`tarsus new`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json


def new(
    robot: Annotated[str, typer.Argument(metavar="ROBOT", help="A URDF, xacro or MJCF file.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The scene to write. Left out: the robot's name with .yaml. - for stdout."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    json: options.Json = False,
) -> None:
    """Write a commented scene for a robot, ready to run. A humanoid walks in it; any other holds its pose."""
    from tarsus.simulation.new_scene import new_scene

    path = out or Path(Path(robot).name.split(".")[0] + ".yaml")
    if str(path) == "-":
        print(new_scene(robot), end="")
        return
    new_scene(robot, path, force=force)
    if json:
        print_json({"scene": str(path)})
    else:
        print(f"Wrote {path}. Next: tarsus run {path}")
