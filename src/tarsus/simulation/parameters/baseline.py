"""A scene as it was last built, and that scene with other values."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from tarsus.blas import single_threaded_blas
from tarsus.control.completion import complete
from tarsus.engine.build.contact.forms import setback_depth
from tarsus.engine.build.contact.pads import with_simulated_pads
from tarsus.formats.scenes.changes import vary
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.controllers import Gait
from tarsus.model.resolve.checks import check_references
from tarsus.model.scene import RobotSetup, Scene
from tarsus.simulation.parameters.values import Parameters
from tarsus.simulation.runner import Runner
from tarsus.simulation.settling import robots_to_settle

Build = Callable[[Scene], Runner]  # compiles a complete scene, without settling it


class Baseline:
    """The scene from which a simulator's or a copy's tables were built. New values are laid over it.

    Attributes:
        given: The scene as it was loaded. Paths refer to this one, since completing it expands its globs.
        scene: The same scene, completed.
        room: The scene whose delays have set the lengths of the delay queues.
        plans: The plans that have been made for this baseline; see `plan_for`.
    """

    def __init__(self, given: Scene, scene: Scene, room: Scene | None = None) -> None:
        self.given, self.scene, self.room = given, scene, room or scene
        self.plans: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Baseline, (self.given, self.scene, self.room)

    @single_threaded_blas()
    def changed(self, parameters: Parameters) -> "Baseline":
        """This scene with other values, as `load` gives it, except that what was filled in is kept.

        So the step, the duration, the servos' gains, the controllers' settings, the start pose and the pads'
        setbacks do not follow the new values.

        Raises:
            TarsusError: If a path or a value is invalid.
        """
        if not parameters:
            return self
        given = vary(self.given, parameters)
        check_references(given)
        robots = {
            name: _as_filled_in(setup, self.given.robots[name], self.scene.robots[name])
            for name, setup in given.robots.items()
            if name in self.given.robots
        }
        timing = {"step": given.step or self.scene.step, "duration": given.duration or self.scene.duration}
        scene = complete(given.replace(robots=given.robots | robots, **timing))
        return Baseline(given, _with_setbacks(scene, self.scene), self.room)

    @cached_property
    def start_follows_parameters(self) -> bool:
        """Whether loading the scene with other masses or drives would tune it or settle it differently."""
        return bool(robots_to_settle(self.scene)) or any(
            isinstance(setup.controller, Gait) or _filled_servos(setup, setup, self.scene.robots[name])
            for name, setup in self.given.robots.items()
        )


def _as_filled_in(setup: RobotSetup, before: RobotSetup, completed: RobotSetup) -> RobotSetup:
    """Give a changed setup what was filled in when the setup `before` was completed."""
    kept: dict[str, Any] = {}
    if setup.controller is before.controller:
        unchanged = (
            key for key in ("joints", "joint_velocities") if getattr(setup, key) == getattr(before, key)
        )
        kept = {key: getattr(completed, key) for key in ("controller", *unchanged)}
    if servos := _filled_servos(setup, before, completed):
        kept["drives"] = setup.per_joint(setup.drives) | servos
    return setup.replace(**kept)


def _with_setbacks(scene: Scene, before: Scene) -> Scene:
    """Keep the feet's collision shapes where they were, although their default place follows the weight."""
    robots = dict(scene.robots)
    earlier = _setbacks(before)
    for (robot, name), depths in _setbacks(scene).items():
        setup, kept = robots[robot], earlier.get((robot, name), depths)
        if kept != depths and len(kept) == 1 and setup.pads[name].setback is None:
            robots[robot] = setup.replace(
                pads=setup.pads | {name: setup.pads[name].replace(setback=min(kept))}
            )
    return scene.replace(robots=robots)


def _setbacks(scene: Scene) -> dict[tuple[str, str], set[float]]:
    """The setbacks [m] of the feet that carry each pad, by the names of the robot and the pad."""
    found = defaultdict(set)
    for robot, setup in with_simulated_pads(scene).robots.items():
        for name, pad in setup.link_pads():
            found[robot, name].add(setback_depth(setup, setup.model.rigid_root(pad.link)))
    return found


def _filled_servos(setup: RobotSetup, before: RobotSetup, completed: RobotSetup) -> dict[str, Drive]:
    """The drives of `setup` that leave out a gain, each with the gain that it has in `completed`."""
    drives, earlier, filled = setup.joint_drives(), before.joint_drives(), {}
    for joint, tuned in completed.joint_drives().items():
        drive = drives.get(joint, Drive())
        was_removed = joint in earlier and earlier[joint].commanded_in != drive.commanded_in
        servo = drive.servo or Servo()
        if tuned.servo is None or was_removed:
            continue
        if lacking := {key: getattr(tuned.servo, key) for key in ("kp", "kd") if getattr(servo, key) is None}:
            filled[joint] = drive.replace(servo=servo.replace(**lacking))
    return filled
