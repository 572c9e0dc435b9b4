"""`tarsus margins`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_table, progress
from tarsus.cli.studies.results import Result, finish_study, runs_and_time
from tarsus.errors import TarsusError
from tarsus.user_paths import refuse_to_overwrite

_NAMES = (
    "latency, backlash, gear_friction, motor_strength, supply_voltage, floor_friction, payload, "
    "center_of_mass, sensor_noise, push, or intervals for the fitted values"
)


def margins(
    scene: options.SceneArgument,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Vary only this quantity: {_NAMES}; repeatable.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option(
            "--range",
            metavar="NAME=LOW:HIGH",
            help="The range to expect on hardware, such as latency=5ms:30ms or payload=4kg; repeatable.",
        ),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="The number of seeds with which the robot must pass at a limit.")
    ] = 3,
    samples: Annotated[
        int | None,
        typer.Option(metavar="N", help="Runs in which all vary together. Default: 100, or none with --only."),
    ] = None,
    tolerance: Annotated[
        str, typer.Option(metavar="SHARE", help="The allowed error, as a share of the largest command.")
    ] = "0.5",
    robot: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The robot to test. Default: the one with a controller."),
    ] = None,
    fidelity: options.Fidelity = None,
    duration: options.Duration = None,
    step: options.Step = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="The folder for the results. Default: SCENE_margins."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Find how far the real robot may differ before it fails.

    It searches for the latency, backlash, payload, push and so on at which the robot falls or stops following
    its command. It also estimates the chance of failure, and how long the drives and the battery last.
    For a fitted scene, it says whether the robot survives within the intervals of the fit.
    """
    loaded = options.load_scene(scene, settings, fidelity=fidelity, duration=duration, step=step, seed=seed)

    from tarsus.api.studies.margins import run_margins
    from tarsus.studies.robustness.files import REPLAY
    from tarsus.studies.robustness.margins import Settings

    folder = options.result_folder(out, scene, "margins")
    refuse_to_overwrite(folder / REPLAY, scene)
    try:
        chosen = Settings(only, dict(map(_name_and_range, ranges or ())), seeds, samples, tolerance, robot)
        with progress("searching") as report:
            outcome = run_margins(loaded, folder, chosen, workers, cluster, report)
    except TarsusError as error:
        if error.where in ("ranges", "robot"):
            raise TarsusError(error.message, f"--{error.where.removesuffix('s')}") from None
        raise
    finish_study(outcome, json, _print_result)
    if outcome.figures["verdict"] in ("fails", "inconclusive"):
        raise typer.Exit(1)


def _name_and_range(text: str) -> tuple[str, str]:
    name, _, ends = text.partition("=")
    if not ends:
        raise TarsusError(f'"{text}" is not a range. Give one such as latency=5ms:30ms.', "ranges")
    return name, ends


def _print_result(result: Result) -> None:
    from tarsus.view.pages.hardware import margins_tables as tables

    seeds = f"{result['seeds']} seed{'s' * (result['seeds'] > 1)}"
    print(f"{runs_and_time(result, 'run')}, each of up to {result['duration']:g} s, with {seeds}.")
    if rows := tables.margin_rows(result):
        print_table([tables.MARGIN_HEADINGS, *rows], left=(0, 5))
    for line in (
        *tables.missing_lines(result),
        *tables.interval_lines(result),
        *tables.chance_lines(result),
        *tables.endurance_lines(result),
    ):
        print(line)
    print(f"Verdict: {result['verdict']}. {tables.verdict_text(result)}")
