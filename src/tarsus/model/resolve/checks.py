"""Checks that the names in a scene refer to things that exist, and that its parts fit together."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from tarsus.errors import TarsusError, located, suggest
from tarsus.model.base.section import RESERVED_NAMES, KeyPath, matching, name_fault
from tarsus.model.parts.cameras import RaySensor
from tarsus.model.parts.controllers import Trajectory, Walk
from tarsus.model.parts.sensors import DEFAULT_RATE, Encoder, ForceTorque, Imu
from tarsus.model.resolve.catalogue.robots import find_robot
from tarsus.model.resolve.constraint_checks import check_constraints
from tarsus.model.resolve.drives import drive_warnings
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.resolve.placing import object_names, overlaid_robots
from tarsus.model.resolve.world_checks import check_world
from tarsus.model.robot.description import Joint
from tarsus.model.scene import RobotSetup, Scene
from tarsus.model.world.friction import DEFAULT_MU

_LIMIT_ROUNDING = 1e-6  # tolerance for values that were rounded to a limit
_LEAST_CAPACITY = 100.0  # [C] below this, a battery's capacity was probably meant in Ah


def check_references(scene: Scene) -> list[str]:
    """Check a scene as a whole, beyond the validation of its single keys.

    Returns:
        Warnings about input that is allowed but probably wrong, each with its location.

    Raises:
        TarsusError: if the scene cannot be simulated. The error names the file, the line and the key.
    """
    check_friction(scene)
    warnings = check_world(scene)
    _check_no_collision(scene)
    if reserved := next((name for name in object_names(scene) if name in RESERVED_NAMES), None):
        message = f'A recording keeps the name "{reserved}" for itself. Rename the object.'
        raise scene.source.error(("objects", reserved), message)
    for name in scene.robots:
        warnings += _RobotCheck(scene, name).run()
    return [*warnings, *islice(_overlay_warnings(scene), 1), *_friction_warnings(scene)]


def _check_no_collision(scene: Scene) -> None:
    names = [*scene.robots, *object_names(scene)] if scene.no_collision else []
    for row, pair in enumerate(scene.no_collision):
        for glob in pair:
            if not matching(glob, names):
                message = f'No robot or object matches "{glob}". {suggest(glob.strip("*"), names)}'
                raise scene.source.error(("no_collision", row), message)


def _overlay_warnings(scene: Scene) -> Iterator[str]:
    """Warn of robots that start at the same position, unless `no_collision` lists them."""
    for first, *others in overlaid_robots(scene):
        for other in others:
            ends = product(scene.no_collision, ((first, other), (other, first)))
            if not any(matching(a, [one]) and matching(b, [two]) for (a, b), (one, two) in ends):
                message = f'"{other}" starts at the position of "{first}", so they pass through each other.'
                cure = "Move them apart, or list them under `no_collision`."
                yield located(f"{message} {cure}", scene.source.where("robots", other, "position"))


class _RobotCheck:
    """Checks one robot. Paths in its methods are relative to that robot's section."""

    def __init__(self, scene: Scene, name: str) -> None:
        self.scene, self.name = scene, name
        self.setup = scene.robots[name]
        self.robot = self.setup.model
        self.warnings: list[str] = []

    def run(self) -> list[str]:
        self.names()
        self.globs()
        self.warnings += drive_warnings(self.scene, self.name)
        self.hardware()
        self.battery()
        self.start()
        self.sensors()
        self.pushes()
        check_constraints(self.scene, self.name)
        transmissions(self.scene, self.name)
        match self.setup.controller:
            case Walk(feet=feet) if feet is not None:
                self.feet(feet)
            case Trajectory() as trajectory:
                self.trajectory(trajectory)
        return self.warnings

    def error(self, path: KeyPath, message: str) -> TarsusError:
        return self.scene.source.error(("robots", self.name, *path), message)

    def warn(self, path: KeyPath, message: str) -> None:
        self.warnings.append(located(message, self.scene.source.where("robots", self.name, *path)))

    def names(self) -> None:
        if self.name in RESERVED_NAMES:
            raise self.error((), f'A recording keeps the name "{self.name}" for itself. Rename the robot.')
        named: list[tuple[KeyPath, str]] = [((), self.name)]
        named += [
            ((key, name), name)
            for key in ("sensors", "pads", "closures", "springs")
            for name in getattr(self.setup, key)
        ]
        for path, name in named:
            if fault := name_fault(name):
                raise self.error(path, fault)

    def globs(self) -> None:
        for key in ("joints", "joint_velocities", "joint_losses", "joint_springs", "drives"):
            for pattern in getattr(self.setup, key):
                self.drivable(pattern, (key, pattern))
        links: list[tuple[KeyPath, str]] = [
            (("materials", pattern), pattern) for pattern in self.setup.materials
        ]
        links += [(("inertias", pattern), pattern) for pattern in self.setup.inertias]
        links += [(("pads", name, "link"), pad.link) for name, pad in self.setup.pads.items()]
        links += [
            (("no_collision", row), glob) for row, pair in enumerate(self.setup.no_collision) for glob in pair
        ]
        for path, pattern in links:
            if not matching(pattern, self.robot.link):
                raise self.error(path, f'No link matches "{pattern}". {self.nearest_link(pattern)}')

    def drivable(self, pattern: str, path: KeyPath) -> None:
        names = [joint.name for joint in self.robot.drivable_joints]
        if matching(pattern, names):
            return
        if others := matching(pattern, self.robot.joint):
            raise self.error(path, why_not_drivable(self.robot.joint[others[0]]))
        if (joint := self.robot.joint_above.get(pattern)) and joint.name in names:
            raise self.error(path, f'"{pattern}" is a link. Give its joint, "{joint.name}".')
        advice = (
            suggest(pattern.strip("*"), names) if names else "This robot has no joints: remove this entry."
        )
        raise self.error(path, f'No joint matches "{pattern}". {advice}')

    def link(self, name: str, path: KeyPath) -> None:
        if name not in self.robot.link:
            raise self.error(path, f'There is no link "{name}". {self.nearest_link(name)}')

    def nearest_link(self, name: str) -> str:
        if name in self.robot.joint:
            return f'That is a joint; give its link, "{self.robot.joint[name].child}".'
        return suggest(name.strip("*"), self.robot.link)

    def hardware(self) -> None:
        if bundled := find_robot(self.setup.hardware or ""):
            for message in bundled.misfits(self.setup):
                self.warn(("hardware",), message)

    def battery(self) -> None:
        battery = self.setup.battery
        if battery and battery.capacity and battery.capacity < _LEAST_CAPACITY:
            message = f"A bare number is in coulombs, so this is {battery.capacity / 3.6:.3g} mAh."
            self.warn(("battery", "capacity"), f'{message} If Ah are meant, write "{battery.capacity:g} Ah".')

    def start(self) -> None:
        for key in ("velocity", "angular_velocity"):
            if not self.setup.floats and any(getattr(self.setup, key)):
                raise self.error((key,), "A fixed base cannot move. Remove this, or set base: floating.")
        for name, position in self.setup.per_joint(self.setup.joints).items():
            joint = self.robot.joint[name]
            if not joint.lower - _LIMIT_ROUNDING <= position <= joint.upper + _LIMIT_ROUNDING:
                pattern = next(key for key in reversed(self.setup.joints) if matching(key, [name]))
                cure = "Give a position between them."
                if joint.type == "revolute" and joint.lower <= np.radians(position) <= joint.upper:
                    cure += f' If degrees are meant, write "{position:g} deg".'
                message = f'{position:.7g} is outside the limits of "{name}", {_limits(joint)}. {cure}'
                raise self.error(("joints", pattern), message)

    def sensors(self) -> None:
        for name, sensor in self.setup.sensors.items():
            if isinstance(sensor, Imu | RaySensor):
                if sensor.link is None:
                    cure = 'Add it, or fix the sensor in the world with the scene\'s own "sensors".'
                    raise self.error(("sensors", name), f'"link" is missing. {cure}')
                self.link(sensor.link, ("sensors", name, "link"))
            elif isinstance(sensor, Encoder):
                self.encoder(sensor, ("sensors", name))
            else:
                self.force_torque(sensor, ("sensors", name))
                self.load_cell(sensor, ("sensors", name))

    def encoder(self, encoder: Encoder, path: KeyPath) -> None:
        if not encoder.joints(self.robot, self.setup.joint_drives()):
            self.drivable(encoder.joint, (*path, "joint"))
            message = f'"{encoder.joint}" has no drive, so no motor. Give it one, or set side: link.'
            raise self.error((*path, "side"), message)
        highest = (encoder.rate or DEFAULT_RATE) / 2
        if encoder.filter is not None and encoder.filter >= highest:
            message = f"The corner must be below half the rate, {highest:g} Hz. Lower it, or raise the rate."
            raise self.error((*path, "filter"), message)

    def load_cell(self, sensor: ForceTorque, path: KeyPath) -> None:
        links = self.robot.links_beyond(sensor.link or self.robot.joint[sensor.joint or ""].child)
        mass = sum(self.robot.link[name].inertia.mass for name in links)
        if sensor.extra_mass < -mass * (1 + _LIMIT_ROUNDING):
            message = f"The links beyond the sensor have only {mass:.6g} kg. Give {-mass:.6g} or more."
            raise self.error((*path, "extra_mass"), message)
        if sensor.cross_talk is not None and not np.diagonal(sensor.cross_talk).all():
            message = "An axis has 0 on the diagonal, so it would not feel its own load. Give about 1 there."
            raise self.error((*path, "cross_talk"), message)

    def force_torque(self, sensor: ForceTorque, path: KeyPath) -> None:
        if (sensor.joint is None) == (sensor.link is None):
            raise self.error(path, 'A force/torque sensor sits at one place. Give either "joint" or "link".')
        if sensor.joint is not None and sensor.joint not in self.robot.joint:
            advice = suggest(sensor.joint, self.robot.joint)
            if sensor.joint in self.robot.link:
                advice = f"That is a link: write link: {sensor.joint}."
            raise self.error((*path, "joint"), f'There is no joint "{sensor.joint}". {advice}')
        if sensor.link is not None:
            self.link(sensor.link, (*path, "link"))
            if sensor.link == self.robot.root.name:
                message = (
                    f'"{sensor.link}" is the root link, so no joint carries it. Give a link behind a joint.'
                )
                raise self.error((*path, "link"), message)

    def pushes(self) -> None:
        for index, push in enumerate(self.setup.pushes):
            self.link(push.link, ("pushes", index, "link"))
            if not self.setup.floats and self.robot.rigid_root(push.link) == self.robot.root.name:
                self.warn(
                    ("pushes", index), f'"{push.link}" is fixed to the world, so this push moves nothing.'
                )

    def feet(self, feet: tuple[str, str]) -> None:
        for index, foot in enumerate(feet):
            self.link(foot, ("controller", "feet", index))
        if feet[0] == feet[1]:
            raise self.error(
                ("controller", "feet"), "Both feet are one link. Give the left and the right one."
            )

    def trajectory(self, trajectory: Trajectory) -> None:
        path, table, drives = ("controller", "file"), trajectory.file, self.setup.joint_drives()
        for name in table.joints:
            if name not in drives:
                self.drivable(name, path)
                cure = f'Give it one, as in drives: {{"{name}": {{servo: {{}}}}}}, or remove the column.'
                raise self.error(path, f'The table has a column for "{name}", which has no drive. {cure}')
        unservoed = [name for name in table.joints if drives[name].servo is None]
        if unservoed and self.scene.fidelity != "type1":
            self.warn(path, f"Without a servo, these joints follow only in type1: {', '.join(unservoed)}.")
        beyond = [
            name
            for name, column in zip(table.joints, table.positions.T, strict=True)
            if column.min() < self.robot.joint[name].lower - _LIMIT_ROUNDING
            or column.max() > self.robot.joint[name].upper + _LIMIT_ROUNDING
        ]
        if beyond:
            advice = f'If they are in degrees, head the column "{beyond[0]} [deg]".'
            self.warn(path, f"The targets of these joints pass their limits: {', '.join(beyond)}. {advice}")


def why_not_drivable(joint: Joint) -> str:
    """Return the error message for a joint that the scene names but cannot set or drive."""
    if joint.beam is not None:
        return f'"{joint.name}" is part of the beam "{joint.beam}". Use that beam\'s "preload" or "damping".'
    if joint.mimic is not None:
        return f'"{joint.name}" mimics "{joint.mimic.leader}" and follows it. Name that joint instead.'
    return f'"{joint.name}" is a {joint.type} joint. Name a revolute, continuous or prismatic one.'


def _limits(joint: Joint) -> str:
    return f"{joint.lower:.7g} to {joint.upper:.7g} {'m' if joint.type == 'prismatic' else 'rad'}"


def check_friction(scene: Scene) -> None:
    for index, pair in enumerate(scene.friction):
        if fault := pair.fault():
            raise scene.source.error(("friction", index, fault[0]), fault[1])


def _friction_warnings(scene: Scene) -> Iterator[str]:
    if not scene.friction or not (scene.fixed_materials or scene.objects):
        return
    touching, used = materials_of(scene)
    for index, pair in enumerate(scene.friction):
        for name in dict.fromkeys(pair.between):
            if name not in used:
                message = f'Nothing is made of "{name}", so this pair has no effect.'
                message += f" {suggest(name, sorted(used))}"
                yield located(message, scene.source.where("friction", index, "between"))
    for name, ground in product(sorted(touching), scene.fixed_materials):
        if not any({*pair.between} == {name, ground} for pair in scene.friction):
            message = (
                f"The pair [{name}, {ground}] is not listed, so it has μ = {DEFAULT_MU}. Add it to choose."
            )
            yield located(message, scene.source.where("friction"))


def materials_of(scene: Scene) -> tuple[set[str], set[str]]:
    """Return the materials with which robots and objects can touch things, and all materials in use."""
    touching = {name for setup in scene.robots.values() for name in _touching_materials(setup)}
    touching.update(loose.material for loose in scene.objects.values())
    used = {*scene.fixed_materials, *touching}
    for setup in scene.robots.values():
        materials, links = setup.link_materials(), setup.model.links
        of_shapes = {shape.material or materials[link.name] for link in links for shape in link.collisions}
        used.update(of_shapes or materials.values())
    return touching, used


def _touching_materials(setup: RobotSetup) -> set[str]:
    """A rigid body that has pads contributes the materials of its pads, and not those of its shapes."""
    materials, robot, pads = setup.link_materials(), setup.model, [pad for _, pad in setup.link_pads()]
    padded = {robot.rigid_root(pad.link) for pad in pads}
    bare = [link for link in robot.links if robot.rigid_root(link.name) not in padded]
    of_shapes = {shape.material or materials[link.name] for link in bare for shape in link.collisions}
    return of_shapes | {pad.material or materials[pad.link] for pad in pads}
