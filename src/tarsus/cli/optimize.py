"""`tarsus optimize`"""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import counted, print_json, print_notes, print_table, progress


def optimize(
    study: options.StudyArgument,
    evaluations: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most runs. Left out: as the study says.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Of the search.")] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Search for the scene values that are best by one measure, within limits on others."""
    from tarsus.formats.study_file import load_study
    from tarsus.studies.optimization import Optimization, search_overrides
    from tarsus.studies.runner import check_place
    from tarsus.view.optimization_page import write_optimization_page

    check_place(workers, cluster)
    optimization = Optimization(load_study(study, search_overrides(evaluations=evaluations, seed=seed)))
    folder = optimization.folder(options.result_folder(out, study))
    with progress("optimising") as report:
        optimization.run(workers, report, cluster, folder.journal)
    result = optimization.result()
    files = {"scene": result["best"] and folder.scene, "table": folder.table, "page": folder.page}
    try:
        folder.write(result | {"candidates": optimization.table()})
        write_optimization_page(optimization, folder.page)
    finally:  # a full disk loses no figures
        if json:
            print_json({"files": {kind: path and str(path) for kind, path in files.items()}} | result)
        else:
            _print_result(result)
    if not json:
        print(f"Wrote {', '.join(str(path) for path in files.values() if path)}.")
    if result["stopped"] == "interrupted":
        raise typer.Exit(130)
    confirmation = result["confirmation"]
    if not result["feasible"] or (confirmation and confirmation["best"]["status"] != "feasible"):
        raise typer.Exit(1)


def _print_result(result: Mapping[str, Any]) -> None:
    from tarsus.view.optimization_page import ENDINGS, design_rows, design_titles

    counts = ", ".join(f"{result[status]} {status}" for status in ("feasible", "infeasible", "failed"))
    runs = counted(result["evaluations"], "evaluation")
    runs += f", {result['resumed']} of them from the journal," * bool(result["resumed"])
    print(f"{runs} in {result['wall_time']:.1f} s ({counts}); {ENDINGS[result['stopped']]}.")
    rows = [["", *design_titles(result), ""], *design_rows(result)]
    print_table(rows, left=(0, len(rows[0]) - 1))
    print_notes(result["notes"])
