"""`tarsus train`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_table, progress
from tarsus.cli.studies.results import Result, finish_study


def train(
    scene: Annotated[
        str, typer.Argument(metavar="SCENE", help="A scene, URDF, xacro or MJCF file, or a bundled example.")
    ],
    minutes: Annotated[
        float, typer.Option(metavar="M", help="How long to train, including the checkpoint's time.")
    ] = 10.0,
    seed: options.Seed = None,
    settings: options.Settings = None,
    threads: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The number of threads. Default: one for each core."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The folder for the results. Default: SCENE_policy.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Train a policy that follows velocity commands.

    It learns with the scene's drives, sensors and terrain, and writes policy.onnx, a scene that runs it, and
    a page. After Ctrl-C, or with more minutes, the same command goes on from its checkpoint.
    """
    from tarsus.api.studies.train import run_training
    from tarsus.formats.scenes.overrides import parse_override
    from tarsus.view.pages.training.training_tables import progress_text

    overrides = dict(map(parse_override, settings or ())) | ({} if seed is None else {"seed": seed})
    with progress("training") as report:
        outcome = run_training(
            scene, out, minutes, overrides, threads, lambda share, row: report(share, progress_text(row))
        )
    finish_study(outcome, json, _print_result)


def _print_result(result: Result) -> None:
    from tarsus.view.pages.training import training_tables as tables

    print(*tables.setup_lines(result), tables.effort_text(result), sep="\n")
    if rows := tables.trial_rows(result):
        print_table([tables.TRIAL_HEADINGS, *rows])
    print(tables.verdict_text(result))
