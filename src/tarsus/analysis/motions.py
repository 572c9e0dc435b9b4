"""Measures the squat or the jump that a robot's controller was asked for, on the true centre of mass."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tarsus.analysis import signals
from tarsus.analysis.robot_record import RobotRecord
from tarsus.model.base.geometry import Array
from tarsus.model.parts.controllers import Jump, MotionLimit, Squat
from tarsus.recording.recording import TIME, read_blocks

FEWEST_ROWS = 20  # of a flight. With fewer, the take-off is too uncertain to give a height.


@dataclass(frozen=True)
class Motion:
    """A squat's depth, or a jump's rise from take-off to apex [m]. What the recording cannot tell is None."""

    type: str
    asked: float
    planned: float
    limit: MotionLimit | None  # why less was planned than asked
    measured: float | None = None
    time: float | None = None  # of the lowest point or the apex [s]
    flight_time: float | None = None  # [s]
    why_not_measured: str | None = None

    def headlines(self) -> dict[str, Any]:
        return asdict(self) | {"limit": self.limit and self.limit.model_dump(exclude={"reach"})}


def motion_of(record: RobotRecord, fell_at: float | None = None) -> Motion | None:
    """The motion of a robot that squats or jumps, up to its fall [s]. It is None for any other robot."""
    controller = record.setup.controller
    if not isinstance(controller, Squat | Jump):
        return None
    asked = (controller.depth if isinstance(controller, Squat) else controller.height) or 0.0
    motion = Motion(controller.type, asked, controller.planned, controller.limit)
    center, force = f"{record.name}/center_of_mass", signals.total_contact_force(record)
    if force is None or not record.has(center):
        return replace(motion, why_not_measured="the centre of mass or the contact forces were not recorded")
    blocks = [
        np.column_stack([block[TIME], block[center][:, 2], force.compute(block)[:, 0]])
        for block in read_blocks(record.recording, {center, *force.channels})
    ]
    rows = np.vstack(blocks)
    rows = rows[(rows[:, 0] >= controller.start) & (fell_at is None or rows[:, 0] <= fell_at)]
    if len(rows) < 2:
        motion = replace(motion, why_not_measured="the run ended before the start of the motion")
    elif isinstance(controller, Squat):
        motion = _squat(motion, controller.time or math.inf, *rows.T)
    else:
        motion = _jump(motion, *rows.T)
    if motion.measured is None and fell_at is not None:
        return replace(motion, why_not_measured="the robot fell")
    return motion


def _squat(motion: Motion, sinking_time: float, time: Array, height: Array, support: Array) -> Motion:
    """Measure the largest descent that starts slowly and on the ground. That of a landing starts fast."""
    landed = np.flatnonzero(support == 0).max(initial=-1) + 1
    time, height = time[landed:], height[landed:]
    starts = np.flatnonzero(-np.diff(height) / np.diff(time) <= 0.5 * motion.planned / sinking_time)
    if not len(starts):
        return replace(motion, why_not_measured="the robot did not come to stand")
    depths = height - np.minimum.accumulate(height[::-1])[::-1]
    top = starts[depths[starts].argmax()]
    return replace(motion, measured=float(depths[top]), time=float(time[top + height[top:].argmin()]))


def _jump(motion: Motion, time: Array, height: Array, support: Array) -> Motion:
    """Measure the flight that rises most."""
    changes = np.diff((support == 0).astype(int))
    takeoffs, touchdowns = np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)
    flights = []
    for before, last in zip(takeoffs, touchdowns[touchdowns > takeoffs.min(initial=len(time))], strict=False):
        if last - before >= FEWEST_ROWS:
            apex = before + height[before : last + 1].argmax()
            rise = max(height[apex] - height[before : before + 2].mean(), 0.0)
            flights.append((float(rise), float(time[apex]), float(time[last] - time[before])))
    if flights:
        rise, apex_time, flight_time = max(flights)
        return replace(motion, measured=rise, time=apex_time, flight_time=flight_time)
    if support[-1] == 0:
        return replace(motion, why_not_measured="the run ended in flight")
    if len(takeoffs):
        return replace(motion, why_not_measured=f"fewer than {FEWEST_ROWS} rows were recorded in flight")
    return replace(motion, why_not_measured="the robot did not take off")
