"""`tarsus size`"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import print_fields, print_json, print_notes, print_table
from tarsus.errors import TarsusError, suggest
from tarsus.user_paths import refuse_to_overwrite

_ONE_RUN = "Give NAME=S for one of several runs; repeatable."


def size(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="A recording, or several load cases of the same robot."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The page to write. Default: beside RUN, as .size.html, or load_cases.html for several.",
        ),
    ] = None,
    start: Annotated[
        list[str] | None,
        typer.Option(metavar="S", help=f"Ignore what is before this time. {_ONE_RUN}"),
    ] = None,
    end: Annotated[
        list[str] | None,
        typer.Option(metavar="S", help=f"Ignore what is after this time. Default: a fall. {_ONE_RUN}"),
    ] = None,
    json: options.Json = False,
) -> None:
    """Check a recording's drives against their limits.

    It also shows where the energy goes. Given several runs, it finds each drive's worst case.
    """
    from tarsus.api.studies.size import named_runs
    from tarsus.studies.hardware.load_cases import study_load_cases
    from tarsus.studies.hardware.sizing import study_sizes
    from tarsus.view.pages.hardware.load_cases_page import write_load_cases_page
    from tarsus.view.pages.hardware.sizing_page import write_sizing_page

    named = named_runs(runs)
    page = out or (runs[0].with_suffix(".size.html") if len(named) == 1 else Path("load_cases.html"))
    refuse_to_overwrite(page, *runs)
    starts, ends = _times("--start", start, list(named)), _times("--end", end, list(named))
    if len(named) == 1:
        (name, recording), *_ = named.items()
        sizing = study_sizes(recording, starts[name], ends[name])
        write_sizing_page(sizing, page)
        result = sizing.result
    else:
        load_cases = study_load_cases(named, starts, ends)
        write_load_cases_page(load_cases, page)
        result = load_cases.result
    if json:
        print_json({"page": str(page)} | result)
        return
    (_print_run if len(named) == 1 else _print_load_cases)(result)
    print_notes(result["notes"])
    print(f"Wrote {page}. Open it in a browser.")


def _times(option: str, given: list[str] | None, runs: list[str]) -> dict[str, str | None]:
    """Each run's time, from values such as "2" for all runs and "walk=2" for one."""
    times = {name: time for name, _, time in (value.rpartition("=") for value in given or ())}
    for name in times.keys() - {"", *runs}:
        raise TarsusError(f'There is no run "{name}". {suggest(name, runs)}', option)
    return {name: times.get(name, times.get("")) for name in runs}


def _print_run(result: Mapping[str, Any]) -> None:
    if result["stopped"]:
        print(f"This run ended early: {result['stopped']}")
    for name, robot in result["robots"].items():
        if robot["drives"]:
            _print_robot(name, robot)


def _print_robot(name: str, robot: Mapping[str, Any]) -> None:
    from tarsus.view.html import sizing_tables

    if fall := sizing_tables.fall(robot):
        print(f"{name} {fall}")
    _print_drives(name, robot, sizing_tables.span(robot), marks={})
    if robot["battery"]:
        print(f"{name}: battery")
        print_fields(sizing_tables.battery_lines(robot["battery"]))
    if energy := list(_energy(robot["energy"])):
        print(f"{name}: energy")
        print_fields(energy)
    print_notes(text for text, _ in sizing_tables.provenance(robot))


def _print_load_cases(result: Mapping[str, Any]) -> None:
    from tarsus.view.html import sizing_tables

    marks = {case: f" [{number}]" for number, case in enumerate(result["cases"], start=1)}
    for case, sized in result["cases"].items():
        if sized["stopped"]:
            print(f"The run {case} ended early: {sized['stopped']}")
    for name, robot in result["robots"].items():
        cases = {case: sized["robots"][name] for case, sized in result["cases"].items()}
        for case in robot["fell_in"]:
            print(f"In {case}, {name} {sizing_tables.fall(cases[case])}")
        rows = [[case + marks[case], *cells] for case, cells in sizing_tables.case_rows(result, name).items()]
        print(f"{name}: load cases")
        print_table([sizing_tables.CASE_COLUMNS, *rows], left=range(4))
        _print_drives(name, robot, "the worst of each figure, and its load case", marks)
        if battery := robot["battery"]:
            print(f"{name}: battery {battery['verdict']}, {_binding_limit(battery).strip()}")
            print_fields(sizing_tables.faults({"fails by": battery}))
        print_notes(dict(note for sized in cases.values() for note in sizing_tables.provenance(sized)))


def _print_drives(name: str, robot: Mapping[str, Any], heading: str, marks: Mapping[str, str]) -> None:
    """Print the drives' tables and faults. `marks` has the text that stands for each load case."""
    from tarsus.view.html import sizing_tables

    drives = robot["drives"]
    for sheet in sizing_tables.verdict_sheets(drives):
        headings, units = zip(
            ("joint", ""), *sheet.columns, ("verdict", ""), ("binding limit", ""), strict=True
        )
        rows = []
        for joint, cells in sheet.rows.items():
            drive = drives[joint]
            origins = (drive.get("cases", {}).get(key) for key in sheet.keys)
            marked = (cell + marks.get(case, "") for cell, case in zip(cells, origins, strict=True))
            rows.append(
                [sizing_tables.joint_label(joint, drive), *marked, drive["verdict"], _binding_limit(drive)]
            )
        print(f"{name}: {sheet.title.lower()}, {heading}")
        print_table([headings, units, *rows], left=(0, len(units) - 2, len(units) - 1))
    print(f"{name}: {sizing_tables.outcome(robot)}")
    print_fields(sizing_tables.faults(drives))


def _binding_limit(part: Mapping[str, Any]) -> str:
    if not part["margins"]:
        return ""
    return f"{part['usage']:4.0%} {part['binding_limit']}" + (f" in {part['case']}" if "case" in part else "")


def _energy(energy: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    from tarsus.view.html.sizing_tables import energy_sinks, figure, percent

    if energy["net"] is not None:
        yield "net", f"{figure(energy['net'])} J, {figure(energy['mean_power'])} W on average"
    if energy["without_regeneration"] is not None:
        yield "without regeneration", f"{figure(energy['without_regeneration'])} J"
    sinks = [
        f"{label} {figure(joules)} J" + (f" ({percent(share)})" if share else "")
        for label, joules, share in energy_sinks(energy)
    ]
    if sinks:
        yield "goes to", ", ".join(sinks)
    if costs := energy["cost_of_transport"]:
        kinds = ", ".join(f"{figure(cost)} {kind.replace('_', ' ')}" for kind, cost in costs.items())
        yield "cost of transport", f"{kinds}; over {figure(energy['distance'])} m"
