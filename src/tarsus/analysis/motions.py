"""Measures the squat or the jump that a robot's controller was asked for, on the true centre of mass."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tarsus.analysis import signals
from tarsus.analysis.robot_record import RobotRecord
from tarsus.model.base.geometry import Array
from tarsus.model.parts.controllers import Jump, MotionLimit, Squat
from tarsus.recording.recording import TIME, read_blocks

_FEWEST_ROWS = 20  # of a flight. With fewer, the take-off is too uncertain to give a height.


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

    def headlines(self) -> dict[str, Any]:
        return asdict(self) | {"limit": self.limit and self.limit.model_dump(exclude={"reach"})}


def motion_of(record: RobotRecord) -> Motion | None:
    """The motion of a robot that squats or jumps, and None for any other."""
    controller = record.setup.controller
    if not isinstance(controller, Squat | Jump):
        return None
    asked = (controller.depth if isinstance(controller, Squat) else controller.height) or 0.0
    plan = controller.type, asked, controller.limit.reach if controller.limit else asked, controller.limit
    center, force = f"{record.name}/center_of_mass", signals.total_contact_force(record)
    if force is None or not record.has(center):
        return Motion(*plan)
    blocks = [
        np.column_stack([block[TIME], block[center][:, 2], force.compute(block)[:, 0]])
        for block in read_blocks(record.recording, {center, *force.channels})
    ]
    time, height, support = np.vstack(blocks).T
    rows = time >= controller.start
    measure = _squat if isinstance(controller, Squat) else _jump
    return Motion(*plan, *measure(time[rows], height[rows], support[rows]))


def _squat(time: Array, height: Array, support: Array) -> tuple[float, ...]:
    """The depth and its time, if the robot stayed on the ground."""
    if not len(time) or not support.all():
        return ()
    return float(height[0] - height.min()), float(time[height.argmin()])


def _jump(time: Array, height: Array, support: Array) -> tuple[float, ...]:
    """The rise, the time of the apex and the duration of the flight that rises most."""
    changes = np.diff((support == 0).astype(int))
    takeoffs, touchdowns = np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)
    flights = []
    for before, last in zip(takeoffs, touchdowns[touchdowns > takeoffs.min(initial=len(time))], strict=False):
        if last - before >= _FEWEST_ROWS:
            apex = before + height[before : last + 1].argmax()
            rise = max(height[apex] - height[before : before + 2].mean(), 0.0)
            flights.append((float(rise), float(time[apex]), float(time[last] - time[before])))
    return max(flights, default=())
