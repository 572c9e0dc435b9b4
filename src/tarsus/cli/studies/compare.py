"""`tarsus compare`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json, print_notes, print_table, progress
from tarsus.user_paths import refuse_to_overwrite


def compare(
    scene: options.SceneArgument,
    types: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The types to run, such as type2,type5 or 2,5. Default: all five."),
    ] = None,
    no_effects: Annotated[
        bool, typer.Option("--no-effects", help="Compare only the types, and not each effect alone.")
    ] = False,
    duration: options.Duration = None,
    step: options.Step = None,
    settings: options.Settings = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path("compare.html"),
    json: options.Json = False,
) -> None:
    """Find out which physics matters for a scene.

    It reports the cost of each of the five levels of detail, and how far it differs from the most detailed
    one. If the robot has a controller, it also ranks the hardware's effects by how they change its behaviour.
    """
    loaded = options.load_scene(scene, settings, duration=duration, step=step, seed=seed)
    refuse_to_overwrite(out, scene, *(setup.model.path for setup in loaded.robots.values()))

    from tarsus.api.studies.compare import run_comparison
    from tarsus.view.html.embedding import check_page_path
    from tarsus.view.pages.hardware.comparison_page import write_comparison_page

    check_page_path(out)
    with progress("simulating") as report:
        comparison, result = run_comparison(loaded, types, not no_effects, workers, report)
    if json:
        print_json({"page": str(out)} | result)
    else:
        _print_result(result)
    write_comparison_page(comparison, result, out)  # last, so that a full disk cannot hide the result
    if not json:
        print(f"Wrote {out}. Open it in a browser.")
    if not result["reference"] or any(figures["error"] for figures in result["types"].values()):
        raise typer.Exit(1)


def _print_result(result: Mapping[str, Any]) -> None:
    from tarsus.view.pages.hardware import effects_tables
    from tarsus.view.pages.hardware.comparison_tables import comparison_rows

    for robot in result["weights"]:
        reference = f", with differences from {result['reference']}" if result["reference"] else ""
        print(f"{robot}: {result['duration']:g} s in steps of {result['step']:g} s{reference}")
        print_table([["", *result["types"]], *comparison_rows(result, robot)])
    for kind, figures in result["types"].items():
        if figures["error"]:
            print(f"{kind} failed: {figures['error']}")
    print_notes(result["notes"])
    if effects := result["effects"]:
        print(f"{effects['robot']}: each effect switched off or on alone, with {effects['seeds']} seeds")
        print_table([effects_tables.HEADINGS, *effects_tables.effect_rows(effects)], left=(0, 1, 4, 5))
        print("\n".join(effects_tables.effect_lines(effects)))
