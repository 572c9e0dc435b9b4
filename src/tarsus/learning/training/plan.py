"""Turns a scene file into the problem that is trained: a robot with a policy, commands and randomisation."""

import glob
import math
import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.control.completion import complete
from tarsus.control.requirements import controller_error, rounded
from tarsus.engine.build.robot.beams import step_for_beams
from tarsus.errors import TarsusError, TarsusWarning
from tarsus.formats.scenes.scene_file import ROBOT_SUFFIXES, load
from tarsus.learning.environments.randomization import INTERVALS, Offset, Scale, Uniform
from tarsus.learning.training.body import Body
from tarsus.model.base.geometry import Array, Pose
from tarsus.model.base.section import path_key
from tarsus.model.parts.policies import Policy
from tarsus.model.parts.training import Variation
from tarsus.model.resolve.placing import real_robots
from tarsus.model.scene import Fidelity, Scene, Solver
from tarsus.simulation.arguments import robot_name
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.simulation.parameters.nominal import nominal_values

_RATE = 50  # of the policy [Hz]; a small robot gets a multiple
_TICKS_IN_A_CYCLE = 14  # the fewest
_STEPS_IN_A_TICK = 4
_ACTION_SCALE = 0.25  # [rad]
_ACTION_CLIP = 10
# Forward and sideways in units of √(g L), and turning in units of √(g / L).
_COMMANDS = ((-0.3, 0.5), (-0.2, 0.2), (-0.17, 0.17))
_BIPED_COMMANDS = ((-0.2, 0.35), (-0.1, 0.1), (-0.17, 0.17))
_PUSH, _BIPED_PUSH = 0.25, 0.12  # in units of √(g L)
_WIDENING = 2.0  # of fitted intervals, which do not allow for an error in the model


class Plan:
    """All that a training of one scene needs, with the defaults filled in.

    Args:
        file: The scene's file.
        overrides: Changes to it, as for `load`.

    Attributes:
        changes: The overrides that give the scene its policy, standing pose and gains.
        scene: The scene with those changes.

    Raises:
        TarsusError: If the scene is invalid, or its robot has no feet or no drives, or is too weak to stand.
    """

    def __init__(self, file: Path, overrides: Mapping[str, Any]) -> None:
        given = load(file, overrides)
        self.file, self.settings, self.changes = file, given.training, dict(overrides)
        try:
            name = robot_name(real_robots(given), self.settings.robot)
        except TarsusError as error:
            raise given.source.error(("training", "robot"), error.message) from None
        self._path, has_policy = f"robots.{name}", isinstance(given.robots[name].controller, Policy)
        self.changes |= {f"{self._path}.controller{'.file' * has_policy}": None}
        self._gains: dict[str, dict[str, float]] = {}  # of the servos that the training changes
        if file.suffix.lower() in ROBOT_SUFFIXES:
            self.changes |= self._equipment(given, name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TarsusWarning)  # the first `load` has given them
            if given.robots[name].controller and not has_policy:
                self.changes |= self._implied_servos(given, name)
            self._given = load(file, self.changes)
            _check_world(self._given)
            self._complete = complete(self._given)
            self.body = Body(self._complete, name)
            if not has_policy:
                self.changes |= self._standing() | self._servos()
                self.changes[f"{self._path}.controller"] = self._policy()
            self.scene: Scene = load(file, self.changes)
        self._check_terms()

    @property
    def policy(self) -> Policy:
        policy = self.scene.robots[self.body.name].controller
        assert isinstance(policy, Policy)
        return policy

    @cached_property
    def commands(self) -> Array:
        """The ranges (3, 2) of the forward speed, the leftward speed and the turn rate."""
        body = self.body
        ranges = np.array(_BIPED_COMMANDS if body.is_biped else _COMMANDS) * body.speed
        ranges /= [[1.0], [1.0 if body.steps else math.inf], [body.size]]  # it takes steps to go sideways
        given = (own for _, own in self.settings.commands)
        return np.array(
            [own or [rounded(end) + 0.0 for end in ends] for own, ends in zip(given, ranges, strict=True)]
        )

    @property
    def usual_command(self) -> Array:
        """A command straight ahead, well within the range."""
        low, high = self.commands[0]
        return np.array([rounded(max(low, 0.0) + 0.6 * (high - max(low, 0.0))), 0.0, 0.0])

    @property
    def push(self) -> float:
        """The largest change of speed by a push [m/s]."""
        usual = (_BIPED_PUSH if self.body.is_biped else _PUSH) * self.body.speed
        return usual if self.settings.push is None else self.settings.push

    @property
    def step(self) -> float:
        """The time step of the training [s]. A tick has a whole number of them."""
        tick = 1 / self.policy.rate
        longest = min(tick / _STEPS_IN_A_TICK, step_for_beams(self.scene))
        if any(drive.loops for drive in self.body.setup.joint_drives().values()):
            longest = self._complete.step or longest  # the engine would divide a longer one, at a cost
        longest = self.settings.step or longest
        return tick / math.ceil(tick / longest - 1e-9)

    @property
    def fidelity(self) -> Fidelity | None:
        """The fidelity of the training. Finite-element soles are so slow that the scene must ask for them."""
        has_fem = any(pad.is_fem for pad in self.body.setup.pads.values())
        return self.scene.fidelity or ("type3" if has_fem else None)

    @property
    def solver(self) -> Solver:
        """The solver of the training. Unless the scene says so, it does not subdivide soft impacts.

        Random actions strike a pad or an elastic gear in most steps, which would cost a hundred times more.
        """
        setup, solver = self.body.setup, self.scene.solver
        has_elastic_gears = any(
            drive.gear and drive.gear.stiffness for drive in setup.joint_drives().values()
        )
        is_soft = setup.pads or setup.beams or has_elastic_gears
        return solver.replace(refine=False) if is_soft and "refine" not in solver.model_fields_set else solver

    def copies(self, threads: int) -> int:
        return self.settings.copies or max(256, 64 * threads)

    @property
    def randomize(self) -> dict[str, Any]:
        """The `randomize` of an environment."""
        if self.settings.randomize is not None:
            return {path: _distribution(given) for path, given in self.settings.randomize.items()}
        trunk, shift = f"{self._path}.inertias.{path_key(self.body.trunk)}", 0.03 * self.body.size
        usual: dict[str, Any] = {
            "friction.*/*.mu": Scale(0.6, 1.25),
            f"{trunk}.mass": Scale(0.85, 1.15),
            f"{trunk}.center": Offset(-shift, shift),
            f"{self._path}.drives.*.servo.kp": Scale(0.85, 1.15),
        }
        return {
            path: distribution
            for path, distribution in usual.items()
            if any(nominal_values(self._given, self._complete, path).values())
        } | ({INTERVALS: _WIDENING} if FittedValues(Baseline(self._given, self._complete)) else {})

    @property
    def start(self) -> dict[str, Any]:
        """The `start` of an environment."""
        lift, speed = self.body.start_lift, 0.05 * self.body.speed
        return {"position.2": (lift, lift), "velocity": ([-speed, -speed, 0], [speed, speed, 0])}

    def changes_to_run(self, network: Path) -> dict[str, Any]:
        """The overrides that give a scene which runs the trained network."""
        changes: dict[str, Any] = {"file": str(network)}
        if "command" not in self.policy.model_fields_set:
            changes["command"] = self.usual_command.tolist()
        path = f"{self._path}.controller"
        if path in self.changes:
            return self.changes | {path: {"type": "policy"} | changes | self.changes[path]}
        return self.changes | {f"{path}.{key}": value for key, value in changes.items()}

    def figures(self) -> dict[str, Any]:
        """What was chosen for the robot, as plain data."""
        body = self.body
        return {
            "robot": body.name,
            "feet": [foot.link for foot in body.feet],
            "joints": list(body.joints),
            "rate": self.policy.rate,
            "period": body.period if body.steps else None,
            "step": self.step,
            "fidelity": self.fidelity,
            "commands": dict(zip(dict(self.settings.commands), self.commands.tolist(), strict=True)),
            "rewards": dict(self.settings.rewards),
            "gains": self._gains,
        }

    def _equipment(self, given: Scene, name: str) -> dict[str, Any]:
        """What a robot's file lacks to be a scene: servos, and perhaps the ground."""
        setup = given.robots[name]
        joints = setup.joint_drives() or [one.name for one in setup.model.drivable_joints if not one.tendon]
        changes: dict[str, Any] = {f"{self._path}.drives.{path_key(joint)}.servo": {} for joint in joints}
        return changes | ({} if given.ground or given.terrain else {"ground": {}})

    def _implied_servos(self, given: Scene, name: str) -> dict[str, Any]:
        """The servos that the scene leaves to its built-in controller, which the policy replaces."""
        try:
            driven = complete(given).robots[name].joint_drives()
        except TarsusError:  # the controller does not suit this robot, so it adds none
            return {}
        own = given.robots[name].joint_drives()
        return {f"{self._path}.drives.{path_key(joint)}.servo": {} for joint in driven if joint not in own}

    def _standing(self) -> dict[str, Any]:
        body, setup = self.body, self.body.setup
        pose = {glob.escape(joint): round(value, 4) + 0.0 for joint, value in body.pose.items()}
        changes = {
            f"{self._path}.joints": pose,
            f"{self._path}.position": list((setup.position or (0, 0))[:2]),
        }
        is_level = np.allclose(Pose.from_rpy(rpy=setup.rpy).rotation[2], body.axes[2])
        roll = math.atan2(*body.axes[2, 1:])
        return changes | ({} if is_level else {f"{self._path}.rpy": [roll, 0.0, setup.rpy[2]]})

    def _servos(self) -> dict[str, Any]:
        """Put the wheels in velocity mode and all other drives in position mode, and soften the legs."""
        changes: dict[str, Any] = {}
        for joint, drive in self.body.setup.joint_drives().items():
            (path,) = nominal_values(
                self._given, self._complete, f"{self._path}.drives.{path_key(joint)}.mode"
            )
            mode = "velocity" if joint in self.body.wheels else "position"
            if drive.commanded_in != mode:
                changes[path] = mode
            if joint in self.body.joints:
                path, servo, (kp, kd) = path.removesuffix("mode"), drive.servo, self.body.gains(joint)
                if servo is None or (
                    self.settings.soften and not servo.voltage_gain and (servo.kp or 0) > kp
                ):
                    changes |= {f"{path}servo.kp": kp, f"{path}servo.kd": kd}
                    self._gains[joint] = {"kp": kp, "kd": kd}
        return changes

    def _check_terms(self) -> None:
        """Refuse a scene's own policy if it does not observe what the reward depends on."""
        kinds, rewards = {term.type for term in self.policy.observations}, self.settings.rewards
        if "command" not in kinds or len(self.policy.command_rows[0].value) != 3:
            fault = "The policy needs the term {type: command}, with a command of three speeds. Add them."
        elif "phase" not in kinds and self.body.steps and (rewards.rhythm or rewards.clearance):
            fault = (
                f"The gait follows a clock. Add the term {{type: phase, period: {self.body.period:g}}}, "
                "or set rhythm and clearance to 0 under training.rewards."
            )
        else:
            return
        raise controller_error(self.scene, self.body.name, fault, "observations")

    def _policy(self) -> dict[str, Any]:
        body = self.body
        scales = [
            rounded(
                0.15 * body.speed / body.wheels[joint]
                if joint in body.wheels
                else _ACTION_SCALE * body.travel(joint)
            )
            for joint in body.joints
        ]
        placed = [joint for joint in body.joints if joint not in body.wheels]
        terms: list[dict[str, Any]] = [{"type": kind} for kind in ("angular_velocity", "gravity", "command")]
        terms += [{"type": "joint_position"} | ({"joints": placed} if body.wheels else {})] * bool(placed)
        terms += [{"type": "joint_velocity"}, {"type": "last_action"}]
        clock = {"period": body.period, "min_command": body.min_command, "rolls": body.rolls}
        terms += [{"type": "phase"} | {key: value for key, value in clock.items() if value}] * body.steps
        return {
            "type": "policy",
            "rate": _RATE * math.ceil(_TICKS_IN_A_CYCLE / (_RATE * body.period)),
            "joints": list(body.joints),
            "action": {"scale": scales if len(set(scales)) > 1 else scales[0], "clip": _ACTION_CLIP},
            "observations": terms,
        }


def _check_world(scene: Scene) -> None:
    if scene.fidelity == "type1":
        message = "In type1 the joints would jump to each action, with unlimited torque. Use type2 or higher."
        raise scene.source.error(("fidelity",), message)
    if scene.gravity[2] >= 0 or (scene.ground is None and not scene.terrain):
        message = "Walking needs the ground or terrain, and gravity with a negative z. Restore them."
        raise scene.source.error(("gravity",) if scene.gravity[2] >= 0 else ("ground",), message)


def _distribution(given: Variation | float) -> Uniform | float:
    if not isinstance(given, Variation):
        return given
    kinds = ((Uniform, given.range), (Scale, given.scale), (Offset, given.offset))
    return next(kind(*ends, given.each) for kind, ends in kinds if ends)
