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
            metavar="FILE", help="The scene to write, or - for stdout. Default: the robot's name with .yaml."
        ),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A policy to run: an ONNX file, or a deploy YAML that names one."),
    ] = None,
    deploy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The policy's deploy YAML, with its gains, pose and scales."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    json: options.Json = False,
) -> None:
    """Write a commented scene for a robot, ready to run.

    The robot runs the policy, if one is given. Otherwise it walks, trots or stands, as its legs allow.
    """
    from tarsus.simulation.scene_tools.new_scene import write_scene

    path = out or Path(Path(robot).name.split(".")[0] + ".yaml")
    if str(path) == "-":
        print(write_scene(robot, None, force, policy, deploy).text, end="")
        return
    written = write_scene(robot, path, force, policy, deploy)
    if json:
        about_policy = {"settings_from": written.source, "guesses": written.guesses} if policy else {}
        print_json({"scene": str(path), "no_gait": written.no_gait, "train": written.training} | about_policy)
        return
    if written.no_gait:
        does = "stands, and can squat and jump" if written.stands else "holds its pose"
        print(f"The robot {does}, but has no gait. {written.no_gait}")
    if written.no_gait and written.training:
        print(f"To let it learn one, run: {written.training}")
    if written.source:
        print(f"The policy's settings are from {written.source}.")
    if written.guesses:
        print("Check these against the training. The scene has a comment at each.")
        print("\n".join(f"  - {guess}" for guess in written.guesses))
    print(f"Wrote {path}. Next: tarsus run {path}")
