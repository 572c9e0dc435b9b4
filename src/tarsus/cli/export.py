"""`tarsus export`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json


def export(
    run: options.RunArgument,
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .csv, .parquet or .mcap file; for frames, .npz or .zip.")
    ],
    channels: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help='Such as "*/joints/*/torque"; repeatable.')
    ] = None,
    json: options.Json = False,
) -> None:
    """Write a recording in another format."""
    from tarsus import simulation

    options.refuse_to_overwrite(out, run)
    simulation.export(simulation.Recording.load(run), out, channels or ("*",))
    if json:
        print_json({"export": str(out)})
    else:
        print(f"Wrote {out}.")
