"""`tarsus identify`"""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import counted, print_json, print_notes, print_table, progress


def identify(
    study: options.StudyArgument,
    search: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="Evaluations of a global search first. Left out: as the study says."
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Of the search, and of what is held out.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Fit scene values to measured logs, by replaying their commands."""
    from tarsus.view.identifying import identified

    folder = options.result_folder(out, study)
    with progress("identifying") as report:
        result = identified(study, folder, {"search": search, "seed": seed}, workers, cluster, report)
    if json:
        print_json(result)
    else:
        _print_result(result)
    if result["stopped"] == "interrupted":
        raise typer.Exit(130)


def _print_result(result: Mapping[str, Any]) -> None:
    from tarsus.view.identification_tables import ENDINGS, error_rows, parameter_rows

    counts = f"{result['failed']} failed" + f", {result['resumed']} from the journal" * bool(
        result["resumed"]
    )
    runs = counted(result["evaluations"], "evaluation")
    print(f"{runs} in {result['wall_time']:.1f} s ({counts}); {ENDINGS[result['stopped']]}.")
    print_table(parameter_rows(result), left=(0, 4))
    if result["runs"]:
        print()
        print_table(error_rows(result), left=(0, 1))
    print_notes(result["notes"])
    print(f"Wrote {', '.join(result['files'].values())}.")
