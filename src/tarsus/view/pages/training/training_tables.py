"""The sentences and the table of a training's result."""

from collections.abc import Iterator, Mapping
from typing import Any

from tarsus.view.html.markup import number

Result = Mapping[str, Any]

TRIAL_HEADINGS = (
    "command",
    "forward [m/s]",
    "left [m/s]",
    "turning [rad/s]",
    "electrical power [W]",
    "copper loss [W]",
)

_FIRST_GAIT = 1e6  # samples


def progress_text(row: Mapping[str, float]) -> str:
    return (
        f"{row['samples'] / 1e6:.2f} million samples, reward {row['reward']:.2f}, "
        f"speed off by {row['speed_error']:.2f} m/s, {row['falls']:.1f} falls a minute"
    )


def setup_lines(result: Result) -> Iterator[str]:
    """What was trained, with the values that were chosen for the robot."""
    feet, period, joints = len(result["feet"]), result["period"], len(result["joints"])
    gait = f"steps on {feet} feet in cycles of {period:g} s" if period else f"rolls on {feet} wheels"
    yield f"The robot {gait}. The policy commands {joints} joints at {result['rate']:g} Hz."
    ranges = (f"{low:g} to {high:g}" for low, high in result["commands"].values())
    yield "The commands ranged from {} m/s forward, {} m/s to the left, and {} rad/s turning.".format(*ranges)
    fidelity = f", in {result['fidelity']}" * bool(result["fidelity"])
    yield f"The training ran {result['copies']} copies at a step of {1000 * result['step']:.3g} ms{fidelity}."
    if gains := [servo["kp"] for servo in result["gains"].values() if servo["kp"]]:
        span = f"{min(gains):g}" + f" to {max(gains):g}" * (max(gains) > min(gains))
        yield f"The legs' servos were given softer gains (kp = {span}), and the policy needs those."


def effort_text(result: Result) -> str:
    resumed = f", {result['resumed']:,} of them from the checkpoint," * bool(result["resumed"])
    return f"It learnt from {result['samples']:,} samples{resumed} in {result['wall_time'] / 60:.3g} minutes."


def trial_rows(result: Result) -> list[list[str]]:
    """For each command of the trial, the speeds that were reached, and the commanded one."""
    return [
        [
            name,
            *(
                f"{round(reached, 2) + 0.0:.2f}" + f" of {asked:g}" * bool(asked)
                for reached, asked in zip(part["reached"], part["command"], strict=True)
            ),
            number(part["power"]),
            number(part["copper_loss"]),
        ]
        for name, part in result["trial"]["commands"].items()
    ]


def verdict_text(result: Result) -> str:
    trial, more = result["trial"], "Train for more minutes."
    if result["samples"] < _FIRST_GAIT:
        more += " A first gait takes about a million samples."
    if trial["fell_at"] is not None:
        return f"In the exported scene, the robot fell after {trial['fell_at']:.1f} s. {more}"
    if trial["stopped"]:
        return f"The run of the exported scene ended early. {trial['stopped']}"
    if missed := [name for name, part in trial["commands"].items() if not part["follows"]]:
        return f"In the exported scene, the robot is off by over 20% in: {', '.join(missed)}. {more}"
    return "In the exported scene, the robot follows each of these commands within 20%."
