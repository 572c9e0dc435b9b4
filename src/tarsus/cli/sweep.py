"""`tarsus sweep`"""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import counted, print_json, print_notes, print_table, progress

_LONG = ("designs", "candidates")  # the tables have them


def sweep(
    study: options.StudyArgument,
    samples: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Designs to draw. Left out: as the study says.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Of the samples.")] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: options.ResultFolder = None,
    json: options.Json = False,
) -> None:
    """Run a grid or a sample of scene values, and show how the measures depend on them."""
    from tarsus.studies.runner import check_place
    from tarsus.studies.sweep_files import SweepFolder
    from tarsus.studies.sweeping import Sweeping, load_sweep
    from tarsus.view.sweep_page import write_sweep_page

    check_place(workers, cluster)
    sweeping = Sweeping(load_sweep(study, samples=samples, seed=seed))
    folder = SweepFolder(options.result_folder(out, study, "sweep"), sweeping.study)
    with progress("sweeping") as report:
        result = sweeping.run(workers, report, cluster, folder.journal)
    scene = folder.scene if result["best"] else None
    files = {"table": folder.parquet, "csv": folder.table, "page": folder.page, "scene": scene}
    paths = {kind: str(path) if path else None for kind, path in files.items()}
    try:
        folder.write(result)
        write_sweep_page(result, folder.page)
    finally:  # a full disk loses no figures
        if json:
            print_json({"files": paths} | {key: result[key] for key in result if key not in _LONG})
        else:
            _print_result(result)
    if not json:
        print(f"Wrote {', '.join(filter(None, paths.values()))}.")
    if result["stopped"] == "interrupted":
        raise typer.Exit(130)
    if not result["feasible"]:
        raise typer.Exit(1)


def _print_result(result: Mapping[str, Any]) -> None:
    from tarsus.view.sweep_tables import counts, design_caption, design_table, share_table

    runs = counted(result["evaluations"], "run")
    runs += f", {result['resumed']} of them from the journal," * bool(result["resumed"])
    print(f"{runs} in {result['wall_time']:.1f} s ({counts(result)}).")
    if result["designs"]:
        print(design_caption(result))
        rows = design_table(result)
        print_table(rows, left=(*range(len(result["parameters"])), len(rows[0]) - 1))
    if shares := share_table(result):
        print("Shares of each measure's variance:")
        cells = [[name, *("–" if share is None else f"{share:.0%}" for share in row)] for name, row in shares]
        print_table([["", *result["sensitivity"]], *cells])
    print_notes(result["notes"])
    if result["stopped"] == "interrupted":
        print("The same command goes on from here.")
