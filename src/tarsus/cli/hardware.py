"""`tarsus hardware`"""

import textwrap
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.console import print_fields, print_json, print_notes, print_table

_WIDTH = 110
_UNITS = {
    "rad/s, N m": ("torque_speed",),
    "V": ("voltage",),
    "ohm": ("resistance",),
    "N m": ("coulomb_friction", "peak_torque"),
    "N m s/rad": ("viscous_friction", "damping"),
    "N m/rad": ("stiffness",),
    "°C": ("winding.max_temperature",),
    "K/W": ("winding.winding_to_housing", "winding.housing_to_air"),
    "s": ("winding.winding_time_constant", "winding.motor_time_constant"),
    "kg m²": ("rotor_inertia",),
    "kg": ("mass",),
    "share, V": ("discharge_curve",),
    "A s": ("capacity",),
    "W": ("idle_power",),
    "Hz": ("rate",),
    "rad": ("resolution", "backlash"),
    "m": ("position",),
    "m/s²/√Hz": ("accelerometer.noise_density",),
    "m/s²": ("accelerometer.bias_spread",),
    "rad/s/√Hz": ("gyroscope.noise_density",),
    "rad/s": ("gyroscope.bias_spread", "no_load_speed"),
}


def hardware(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A robot, such as unitree_g1. Default: list them.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the real robots that a scene can name as `hardware`, or show one's figures and their sources."""
    from tarsus.api.hardware import hardware as describe

    result = describe(name)
    if json:
        print_json(result)
    elif name is None:
        titles = (f"{title}{_best_known(describe(robot)['logs'])}" for robot, title in result.items())
        print_fields(zip(result, titles, strict=True), indent="")
        print("Give a robot in a scene `hardware: NAME`. For its figures: tarsus hardware NAME")
    else:
        _print_robot(result)


def _best_known(logs: Mapping[str, Any] | None) -> str:
    if logs is None:
        return "; not checked against logs"
    errors = " and ".join(f"{1e3 * error['rms']:.3g}" for error in logs["errors"])
    return f"; off by {errors} mrad RMS in logs of it {logs['motion']}"


def error_lines(logs: Mapping[str, Any]) -> list[str]:
    """The measured errors of a bundled robot, and the credit for its logs."""
    return [
        f"the joints' RMS error in held-out logs of the robot {logs['motion']}, with the figures as shipped:",
        *(
            f"{1e3 * error['rms']:.3g} mrad for {error['about']} (ideal drives: {1e3 * error['ideal']:.3g})"
            for error in logs["errors"]
        ),
        f"logs by {logs['credit']}",
    ]


def _print_robot(robot: Mapping[str, Any]) -> None:
    print(f"{robot['title']}. The number at the end of a line refers to the sources below.")
    sources = {robot["source"]: 1}
    print("drives [1]")
    for group in robot["drives"]:
        reduction = f" with a further reduction of {group['reduction']:g}" if group["reduction"] else ""
        version = f", if their effort limit is {group['if_effort']:g}" if group["if_effort"] else ""
        _print_wrapped(f"{group['actuator']}{reduction}: {', '.join(group['joints'])}{version}")
    parts = {f"actuator {name}": figures for name, figures in robot["actuators"].items()}
    parts |= {"battery": robot["battery"]} if robot["battery"] else {}
    parts |= {f"sensor {name}": figures for name, figures in robot["sensors"].items()}
    for title, figures in parts.items():
        print(title + ": exact" * (not figures))
        rows = [
            (
                key,
                _text(figure["value"]),
                next((unit for unit, keys in _UNITS.items() if key in keys), ""),
                "estimated" if figure["estimated"] else "",
                f"[{sources.setdefault(figure['source'], len(sources) + 1)}]",
            )
            for key, figure in figures.items()
        ]
        print_table(rows, left=range(5))
    if logs := robot["logs"]:
        print("identified, with 95% intervals; the drives' values are before any further reduction")
        identified = [
            (name, _text(own["value"]), own["unit"], "from {:g} to {:g}".format(*own["range"]))
            for name, own in robot["intervals"].items()
        ]
        print_table(identified, left=range(4))
        print(f"measured, on {logs['model']}")
        for line in error_lines(logs):
            _print_wrapped(line)
    print("sources")
    for source, number in sources.items():
        _print_wrapped(f"[{number}] {source}.")
    print_notes(robot["notes"])


def _print_wrapped(text: str) -> None:
    print(textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="      "))


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else f"{value:.5g}"
