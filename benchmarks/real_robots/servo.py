"""A geared servo that swings a pendulum."""

from collections.abc import Iterator
from typing import Any

from benchmarks.real_robots.evidence import Plot, Row
from benchmarks.real_robots.fits import SCENES, Fits, mean_error, record
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.studies.identification import Identification

_FRICTION = "robots.robot.drives.shaft.gear.friction"


def compare(fits: Fits) -> Iterator[Row | Plot]:
    """Fit the servo without saturation, without load-dependent friction, and with both.

    Stiction gives several local minima, so each model is fitted from two starts. The better fit is chosen on
    the fitted logs, not on the held-out ones.
    """
    path = SCENES / "servo.yaml"
    keys = parse_yaml(path.read_text(encoding="utf-8"), path.name)[0]

    def without(name: str) -> dict[str, Any]:
        return {key: parameter for key, parameter in keys["parameters"].items() if key != name}

    limit = {"path": "robots.robot.drives.shaft.motor.max_current", "min": 0.5, "max": 3, "start": 1.2}
    models: dict[str, dict[str, Any]] = {
        "current_limit": {"parameters": without("saturation_current") | {"max_current": limit}},
        "coulomb_viscous": {"parameters": without("load"), "set": keys["set"] | {f"{_FRICTION}.load": 0}},
        "both_effects": {},
    }
    for label, changes in models.items():
        found = {}
        for start in (0.005, 0.03):
            name = f"servo_{label}_{start}"
            found[name] = fits.of(name, Identification(path, changes | {"parameters.coulomb.start": start}))
        best = found[min(found, key=lambda name: record(name)["fitted_error"])]
        error, most = 1e3 * mean_error(best.held_out()), None if changes else 30
        yield Row(f"Servo, {label.replace('_', ' ')}: mean error", "mrad", error, None, at_most=most)
