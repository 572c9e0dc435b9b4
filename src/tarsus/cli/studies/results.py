"""Writes and prints the result of `margins`, `sweep`, `optimize`, `identify` or `train`."""

from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING, Any

import typer

from tarsus.cli.console import counted, print_json, print_notes

if TYPE_CHECKING:
    from tarsus.api.studies.study_outcome import StudyOutcome

Result = Mapping[str, Any]


def finish_study(
    outcome: "StudyOutcome", json: bool, print_result: Callable[[Result], None], tables: Container[str] = ()
) -> None:
    """Write a study's files and print its result. `tables` names the keys that are too long for `--json`."""
    result = outcome.result
    try:
        outcome.write()
    finally:  # print the result even if the disk is full
        if json:
            print_json({key: value for key, value in result.items() if key not in tables})
        else:
            print_result(result)
            print_notes(result["notes"])
    is_interrupted = result["stopped"] == "interrupted"
    if not json:
        written = ", ".join(filter(None, result["files"].values()))
        print(f"Wrote {written}.{' Run the same command to continue.' * is_interrupted}")
    if is_interrupted:
        raise typer.Exit(130)


def runs_and_time(result: Result, noun: str) -> str:
    """Such as "80 runs, 20 of them from the journal, in 5.6 s"."""
    resumed = f", {result['resumed']} of them from the journal," if result["resumed"] else ""
    return f"{counted(result['evaluations'], noun)}{resumed} in {result['wall_time']:.1f} s"
