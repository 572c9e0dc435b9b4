"""`tarsus optimize`"""

from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_table, progress
from tarsus.cli.studies.results import Result, finish_study, runs_and_time


def optimize(
    study: options.StudyArgument,
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The largest number of runs. Default: the study's.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The random seed for the search.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Search a scene's parameters for the best design.

    The study file names the measure to optimise, and the limits on other measures.
    """
    from tarsus.api.studies.optimize import run_optimization

    folder, settings = options.result_folder(out, study), {"evaluations": evaluations, "seed": seed}
    with progress("optimising") as report:
        outcome = run_optimization(study, folder, settings, workers, cluster, report)
    finish_study(outcome, json, _print_result, tables=("candidates",))
    confirmation = outcome.figures["confirmation"]
    if not outcome.figures["feasible"] or (confirmation and confirmation["best"]["status"] != "feasible"):
        raise typer.Exit(1)


def _print_result(result: Result) -> None:
    from tarsus.view.pages.design.optimization_tables import ENDINGS, counts, design_rows, design_titles

    print(f"{runs_and_time(result, 'evaluation')} ({counts(result)}); {ENDINGS[result['stopped']]}.")
    rows = [["", *design_titles(result), ""], *design_rows(result)]
    print_table(rows, left=(0, len(rows[0]) - 1))
    if result["stopped"] == "budget" and result["best"]:
        print("It has not converged. Run it again with more --evaluations to continue from here.")
