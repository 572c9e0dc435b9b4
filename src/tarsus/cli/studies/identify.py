"""`tarsus identify`"""

from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_table, progress
from tarsus.cli.studies.results import Result, finish_study, runs_and_time
from tarsus.errors import TarsusError


def identify(
    study: Annotated[
        str,
        typer.Argument(metavar="STUDY", help="A study file or a bundled study's name. With --logs, a scene."),
    ],
    unquoted: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    logs: Annotated[
        list[str] | None, options.option("GLOB", "The logs to fit a whole robot to, in quotes; repeatable.")
    ] = None,
    held_out: Annotated[
        list[str] | None,
        options.option("GLOB", "Logs that only judge the fit; repeatable. Default: a quarter of --logs."),
    ] = None,
    in_air: Annotated[
        list[str] | None,
        options.option("GLOB", "Those of the logs in which the robot was held off the ground; repeatable."),
    ] = None,
    mapping: options.ColumnMap = None,
    settings: options.Settings = None,
    search: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="Evaluations of a global search before the fit. Default: the study's."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The random seed for the search and the held-out data."),
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Fit scene values to measured logs, by replaying their commands."""
    from tarsus.api.studies.identify import Logs, run_identification
    from tarsus.formats.logs import parse_mapping
    from tarsus.formats.scenes.overrides import parse_override

    if unquoted:
        raise TarsusError(
            'This is one file too many. Put a glob in quotes, as in --logs "*.csv".', unquoted[0]
        )
    overrides = dict(map(parse_override, settings or ()))
    given = Logs(logs or (), held_out or (), parse_mapping(mapping or ()), overrides, in_air or ())
    folder = options.result_folder(out, study)
    with progress("identifying") as report:
        outcome = run_identification(
            study, given, folder, {"search": search, "seed": seed}, workers, cluster, report
        )
    finish_study(outcome, json, _print_result)
    if outcome.figures["unconverged_steps"]:
        raise typer.Exit(1)


def _print_result(result: Result) -> None:
    from tarsus.view.pages.design import identification_tables as tables

    if result["overall"]:
        print(*tables.answer(result), sep="\n", end="\n\n")
        print_table(tables.error_rows(result))
        print()
    if result["residuals"]:
        print_table(tables.pattern_rows(result), left=(0, 2))
        print()
    print_table(tables.parameter_rows(result), left=(0, 4))
    ending = tables.ENDINGS[result["stopped"]]
    print(f"\n{runs_and_time(result, 'evaluation')} ({result['failed']} failed); {ending}.")
