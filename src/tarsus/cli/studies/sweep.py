"""`tarsus sweep`"""

from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_table, progress
from tarsus.cli.studies.results import Result, finish_study, runs_and_time


def sweep(
    study: options.StudyArgument,
    samples: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The number of designs to sample. Default: the study's."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The random seed for the sampling.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Run a scene over a grid or a sample of its parameters.

    It shows how each measure depends on the parameters.
    """
    from tarsus.api.studies.sweep import run_sweep

    folder = options.result_folder(out, study, "sweep")
    with progress("sweeping") as report:
        outcome = run_sweep(study, folder, {"samples": samples, "seed": seed}, workers, cluster, report)
    finish_study(outcome, json, _print_result, tables=("designs", "candidates"))
    if not outcome.figures["feasible"]:
        raise typer.Exit(1)


def _print_result(result: Result) -> None:
    from tarsus.view.pages.design.sweep_tables import design_caption, design_table, run_counts, share_table

    print(f"{runs_and_time(result, 'run')} ({run_counts(result)}).")
    if result["designs"]:
        print(design_caption(result))
        rows = design_table(result)
        print_table(rows, left=(*range(len(result["parameters"])), len(rows[0]) - 1))
    if shares := share_table(result):
        print("Shares of each measure's variance:")
        cells = [[name, *("–" if share is None else f"{share:.0%}" for share in row)] for name, row in shares]
        print_table([["", *result["sensitivity"]], *cells])
