"""`tarsus friction plot`"""

import csv
from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json
from tarsus.errors import TarsusError


def plot(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="As `tarsus friction train` writes it.")],
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIRST,SECOND", help="Any two of its materials; repeatable. Left out: those pushed."
        ),
    ] = None,
    sliding: Annotated[
        bool, typer.Option("--sliding", help="Show the sliding μ, not the static one.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path("friction.html"),
    json: options.Json = False,
) -> None:
    """Draw a model: maps of μ, limit surfaces with their bands and data, and the scans' histograms."""
    from tarsus.view.friction_page import plot_friction

    options.refuse_to_overwrite(out, model)
    result = plot_friction(model, out, pairs=list(map(_pair, pair)) if pair else None, sliding=sliding)
    if json:
        print_json(result | {"page": str(out)})
    else:
        print(f"Wrote {out}. Open it in a browser.")


def _pair(text: str) -> tuple[str, str]:
    names = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    if len(names) != 2:
        raise TarsusError(
            f'"{text}" is no pair. Give two materials with a comma between: rubber,oak.', "--pair"
        )
    return names[0].strip(), names[1].strip()
