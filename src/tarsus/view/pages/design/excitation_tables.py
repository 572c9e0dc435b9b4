"""The result of `tarsus excite` as plain text, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from tarsus.studies.design.result_files import titled

Result = Mapping[str, Any]

JOINT_HEADINGS = ("in SI units", "from", "to", "top speed", "top torque", "limited by")
PARAMETER_HEADINGS = ("", "assumed", "to within", "")
CAUTION = "The motion was checked on the model alone, without the stand and the cables. Try it slowly first."


def joint_rows(result: Result) -> list[list[str]]:
    return [
        [
            name,
            *(f"{figure:.3g}" for figure in (*own["range"], own["speed"], own["torque"])),
            own["limited_by"] or "",
        ]
        for name, own in result["joints"].items()
    ]


def parameter_rows(result: Result, revealed: tuple[bool, ...] = (True, False)) -> list[list[str]]:
    """The values that are revealed, then those that are not."""
    return [
        [
            titled(name, own["unit"]),
            f"{own['value']:.3g}",
            f"{own['within']:.2g}",
            "not " * (not kind) + "revealed",
        ]
        for kind in revealed
        for name, own in result["parameters"].items()
        if own["revealed"] == kind
    ]


def answer(result: Result) -> str:
    count = sum(own["revealed"] for own in result["parameters"].values())
    return f"A log of this motion should reveal {count} of {len(result['parameters'])} values."
