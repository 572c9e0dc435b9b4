"""`tarsus excite`"""

from pathlib import Path
from typing import Annotated

import typer

from tarsus.cli import options
from tarsus.cli.console import print_json, print_notes, print_table, progress


def excite(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help="A scene whose joints have position servos.")],
    duration: Annotated[str, options.option("S", "The length of the motion.")] = "20",
    speed: Annotated[str, options.option("SPEED", 'The highest joint speed, such as 3 or "90 deg/s".')] = "3",
    seed: Annotated[int, options.option("N", "The random seed of the motion.")] = 0,
    settings: options.Settings = None,
    workers: options.Workers = None,
    out: Annotated[
        Path, options.option("FILE", "The CSV file for the targets. A page goes beside it.")
    ] = Path("excitation.csv"),
    json: options.Json = False,
) -> None:
    """Write a motion to record in the air, and say which values its log will reveal."""
    from tarsus.api.studies.excite import excite as design
    from tarsus.formats.scenes.overrides import parse_override
    from tarsus.view.pages.design import excitation_tables as tables

    overrides = dict(map(parse_override, settings or ()))
    with progress("forecasting") as report:
        result = design(
            scene,
            out,
            duration=duration,
            speed=speed,
            seed=seed,
            overrides=overrides,
            workers=workers,
            progress=report,
        )
    if json:
        print_json(result)
        return
    print_table([tables.JOINT_HEADINGS, *tables.joint_rows(result)], left=(0, 5))
    print()
    print_table([tables.PARAMETER_HEADINGS, *tables.parameter_rows(result)], left=(0, 3))
    print(tables.answer(result))
    print_notes(result["notes"])
    print(f"Wrote {out} and {result['page']}. {tables.CAUTION}")
