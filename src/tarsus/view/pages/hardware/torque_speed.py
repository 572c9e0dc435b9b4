"""Plots a drive's operating points inside its torque-speed limits, in all four quadrants."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.model.drives.drive import Motor, torque_limit
from tarsus.model.resolve.datasheets.actuators import output_curve
from tarsus.studies.hardware.drive_margins import output_slides
from tarsus.studies.hardware.duty import Duty
from tarsus.studies.hardware.heating import continuous_current
from tarsus.studies.hardware.sizing import SizedDrive
from tarsus.view.html.figures import AXIS, PALETTE, Figure, axis_title, base_layout, xy_arrays
from tarsus.view.html.sizing_tables import RPM

PATH, LIMIT, CONTINUOUS = PALETTE[0], PALETTE[5], PALETTE[2]
LIMIT_KEYS = {"limit": LIMIT, "continuous rating": CONTINUOUS}
LINE_SECONDS = 60.0  # over a longer run, the decimated points are too far apart to join with lines

_SLIDING = ("m/s", "force", "N")
_HEIGHT = 210
_DOTS_ACROSS = 150
_MAX_ZOOM_OUT = 5.0  # without a current limit, the plot ends at this multiple of the torque in use


@dataclass(frozen=True)
class _Side:
    """The limits at one place in a drive: the motor's shaft, the gear's output or the joint. SI units."""

    name: str
    speed_unit: str
    torque_name: str
    torque_unit: str
    max_speed: float
    max_torque: float
    continuous: float = math.inf
    motor: Motor | None = None  # if set, its voltage limit cuts the corners of the envelope
    curve: Array | None = None  # an integrated actuator's torque-speed curve, shape (n, 2)


class PlottedRun(NamedTuple):
    """What one drive did in one run."""

    duty: Duty
    duration: float  # [s]
    color: str = PATH


def torque_speed_figures(sized: SizedDrive, runs: Sequence[PlottedRun]) -> Iterator[Figure]:
    """One figure for the motor, or for the joint if there is no motor, and one for the gear.

    Each shows the limits of `sized`, and the paths of the runs, with the last on top.
    """
    for side in _sides(sized):
        if shown := [run for run in runs if side.name in run.duty.paths]:
            yield _figure(side, shown)


def _sides(sized: SizedDrive) -> Iterator[_Side]:
    joint, motor, gear = sized.joint, sized.drive.motor, sized.drive.gear
    if motor and (k := motor.torque_constant):
        if sized.lowest_supply:
            motor = motor.replace(max_voltage=min(motor.max_voltage or math.inf, sized.lowest_supply))
        peak, continuous = (
            k * motor.effective_current(current) if current else math.inf
            for current in (motor.max_current, continuous_current(motor))
        )
        peak = min(peak, sized.duty.ceilings.get("motor_torque", math.inf))
        yield _Side("motor", "rpm", "torque", "N·m", motor.max_speed or math.inf, peak, continuous, motor)
    elif not sized.drive.actuator:
        words = _SLIDING if joint.type == "prismatic" else ("rad/s", "torque", "N·m")
        yield _Side("joint", *words, joint.max_velocity, torque_limit(joint, sized.drive))
    if gear:
        speed = (gear.max_input_speed or math.inf) / gear.ratio
        ratings = gear.peak_torque or math.inf, gear.rated_torque or math.inf
        words = _SLIDING if output_slides(joint, sized.drive) else ("rpm", "torque", "N·m")
        if (actuator := sized.drive.actuator) is None:
            yield _Side("gear", *words, speed, *ratings)
            return
        curve = output_curve(actuator)
        if actuator.voltage and sized.lowest_supply:
            curve = curve - [curve[-1, 0] * (1 - sized.lowest_supply / actuator.voltage), 0]
        yield _Side("gear", *words, curve[-1, 0], curve[0, 1], actuator.rated_torque or math.inf, curve=curve)


def envelope(motor: Motor | None, speed: float, torque: float) -> Array:
    """The closed outline (n, 2) of the allowed speeds and torques, with the winding at 25 °C.

    It is the box of the two limits, cut by the voltage limit: torque ≤ k (U − k ω) / R.
    """
    if motor and motor.saturation_current:
        return _saturated_envelope(motor, speed, torque)
    upper = [(-speed, torque), (speed, torque)]
    if motor and (voltage := motor.max_voltage) and (k := motor.torque_constant) and motor.resistance:
        drop = motor.resistance * torque / k  # torque = k (U − k ω) / R
        speed = min(speed, (voltage + drop) / k)
        speeds = np.clip([-speed, (voltage - drop) / k, speed], -speed, speed)
        upper = [(at, min(torque, k * (voltage - k * at) / motor.resistance)) for at in speeds]
    return np.vstack([upper, np.negative(upper), upper[:1]])


def _saturated_envelope(motor: Motor, speed: float, torque: float) -> Array:
    """The same outline for a motor that saturates, traced as the highest speed at each torque."""
    assert motor.torque_constant and motor.resistance and motor.saturation_current
    most = min(torque / motor.torque_constant, 0.99 * motor.saturation_current)
    effective = np.linspace(-most, most, 201)
    current = motor.actual_current(effective)
    speeds = ((motor.max_voltage or math.inf) - motor.resistance * current) / motor.torque_constant
    generates = np.sign(speeds) * current < 0  # the back-EMF then saturates too
    speeds[generates] *= current[generates] / effective[generates]
    right = np.column_stack([speeds.clip(max=speed), motor.torque_constant * effective])
    right = right[np.minimum(speeds, speeds[::-1]) >= -speed]
    return np.vstack([right, -right, right[:1]])


def _figure(side: _Side, runs: Sequence[PlottedRun]) -> Figure:
    scale = np.array([RPM if side.speed_unit == "rpm" else 1.0, 1.0])
    paths = [run.duty.paths[side.name] for run in runs]
    speed, torque = _ranges(side, np.abs(np.vstack(paths)).max(axis=0)) * scale
    traces = []
    if math.isfinite(min(side.max_speed, side.max_torque)) or (side.motor and side.motor.max_voltage):
        traces.append(_region(side, side.max_torque, scale, (speed, torque), LIMIT))
    if side.continuous < side.max_torque:
        traces.insert(0, _region(side, side.continuous, scale, (speed, torque), CONTINUOUS))
    traces += [_path(side, path * scale, (speed, torque), run) for path, run in zip(paths, runs, strict=True)]
    where = "gear output" if side.name == "gear" else side.name
    layout = base_layout(_HEIGHT)
    layout["margin"] = layout["margin"] | {"l": 56}
    layout["xaxis"] = _axis(f"{where} speed [{side.speed_unit}]", speed)
    layout["yaxis"] = _axis(f"{where} {side.torque_name} [{side.torque_unit}]", torque)
    return {"data": traces, "layout": layout}


def _path(side: _Side, points: Array, ranges: tuple[float, float], run: PlottedRun) -> Figure:
    """The operating points as a line, or as dots if a line would be too coarse or too small to see.

    Dots that would coincide are drawn once.
    """
    mode = "lines"
    if run.duration > LINE_SECONDS or np.ptp(points / ranges, axis=0).max() < 0.02:
        _, distinct = np.unique(np.round(_DOTS_ACROSS / 2 * points / ranges), axis=0, return_index=True)
        points, mode = points[[*distinct, *np.abs(points).argmax(axis=0)]], "markers"
    hover = f"%{{y:.3g}} {side.torque_unit} at %{{x:.4g}} {side.speed_unit}<extra></extra>"
    style = {
        "line": {"color": run.color, "width": 1},
        "marker": {"color": run.color, "size": 3},
        "opacity": 0.8,
    }
    return xy_arrays(*points.T) | style | {"mode": mode, "hovertemplate": hover}


def _ranges(side: _Side, peaks: Array) -> Array:
    """The axes' half ranges. They include the path, and the limits unless those would dwarf the path."""
    speed_limit, torque_limit = side.max_speed, side.max_torque
    if (motor := side.motor) and motor.max_voltage and motor.torque_constant and motor.resistance:
        used = max(peaks[1], side.continuous if math.isfinite(side.continuous) else 0)
        stall = motor.torque_constant * motor.max_voltage / motor.resistance
        torque_limit = torque_limit if torque_limit < stall else min(stall, _MAX_ZOOM_OUT * used or stall)
        braking = 1 + min(torque_limit / stall, 1)
        speed_limit = min(speed_limit, braking * motor.max_voltage / motor.torque_constant)
    elif math.isinf(torque_limit):
        torque_limit = side.continuous
    limits = np.nan_to_num([speed_limit, torque_limit], posinf=0)
    ranges = 1.12 * np.maximum(peaks, limits)
    return np.where(ranges > 0, ranges, 1.0)


def _region(side: _Side, torque: float, scale: Array, ranges: tuple[float, float], shade: str) -> Figure:
    """The filled envelope. A limit that the drive does not have is placed far outside the plot."""
    outline = envelope(side.motor, min(side.max_speed, 9 * ranges[0] / scale[0]), min(torque, 9 * ranges[1]))
    if side.curve is not None:
        speeds = np.union1d(side.curve[:, 0], np.linspace(-side.max_speed, side.max_speed, 101))
        upper = np.column_stack([speeds, np.interp(speeds, *side.curve.T).clip(max=torque)])
        outline = np.vstack([upper, -upper, upper[:1]])
    fill = f"{shade}16" if shade == CONTINUOUS else f"{shade}08"
    style = {"fill": "toself", "fillcolor": fill, "line": {"color": shade, "width": 1}, "hoverinfo": "skip"}
    return xy_arrays(*(outline * scale).T) | style


def _axis(title: str, reach: float) -> Figure:
    return AXIS | {"title": axis_title(title), "range": [-reach, reach], "exponentformat": "none"}
