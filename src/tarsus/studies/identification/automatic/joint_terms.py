"""The terms of a group of joints and their links, with bounds that follow from the scene and the logs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tarsus.model.base.section import path_key
from tarsus.model.drives.drive import Drive, Gear, GearFriction, torque_limit
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.robot.description import Link, Robot
from tarsus.studies.identification.automatic.drafting import Draft
from tarsus.studies.identification.automatic.kinds import is_excited
from tarsus.studies.identification.automatic.terms import Level, Slot, Term
from tarsus.studies.identification.runs import Run
from tarsus.studies.identification.scores import root_mean_square

FIRST_SHARE = 0.05  # a loss that the scene lacks starts at this share of its range

_STIFFNESSES, _DAMPINGS = ("kp", "gear stiffness", "spring stiffness"), ("kd", "damping", "gear damping")
_UNITS = {
    "rad": {"friction": "N m", "armature": "kg m^2", "backlash": "rad"}
    | dict.fromkeys(_STIFFNESSES, "N m/rad")
    | dict.fromkeys(_DAMPINGS, "N m s/rad"),
    "m": {"friction": "N", "armature": "kg"}
    | dict.fromkeys(_STIFFNESSES, "N/m")
    | dict.fromkeys(_DAMPINGS, "N s/m"),
}
_LOGARITHMIC = (*_STIFFNESSES, "kd", "gear damping")
_ZERO = {"rad": 0.15, "m": 0.01}  # the largest error of an encoder's zero
_ROOM = 1.5  # a loss may take this many times the RMS torque of its joint
_MOST_LOAD = 0.8  # friction per unit of load; at 1 a gear is self-locking
_FIRST_LOAD = 0.1  # on the ground, if the scene has none
_FIRST_TWIST = 0.05  # rad; of an elastic gear at its joint's RMS torque
_RELAXATION = 0.01  # s; an elastic gear's first damping over its stiffness
_FIRST_BACKLASH, _MOST_BACKLASH = 0.01, 0.1  # rad
_GRAVITY = 9.81


def heaviest(model: Robot, link: str) -> Link:
    """Return the heaviest link of the rigid body that starts at a link."""
    return max(
        (own for own in model.links if model.rigid_root(own.name) == link), key=lambda own: own.inertia.mass
    )


def inertial_terms(robot: str, label: str, links: list[Link], size: float = 0.0) -> Iterator[Term]:
    """Yield one mass and one centre of mass for links that are equal or are mirror images.

    The mass may halve or double. The centre may move by half the radius of gyration, or of `size` [m].
    """
    first = links[0].inertia
    paths = {f"robots.{robot}.inertias.{path_key(link.name)}": link.inertia for link in links}
    masses = tuple((f"{path}.mass", round(own.mass / first.mass, 6)) for path, own in paths.items())
    slot = Slot(f"{label} mass", first.mass, masses)
    yield Term(slot.name, (slot,), (first.mass / 2, 2 * first.mass), "kg", ("fixed", "each"))
    reach = 0.5 * max(math.sqrt(np.trace(first.tensor) / (2 * first.mass)), size)
    changes = {f"{path}.center": list(own.center) for path, own in paths.items()}
    for axis, center in enumerate(first.center):
        if reach and all(abs(abs(own.center[axis]) - abs(center)) < 0.02 * reach for own in paths.values()):
            signs = [-1.0 if own.center[axis] * center < 0 else 1.0 for own in paths.values()]
            own_paths = tuple(zip((f"{path}.center.{axis}" for path in paths), signs, strict=True))
            slot = Slot(f"{label} center {'xyz'[axis]}", center, own_paths)
            yield Term(
                slot.name, (slot,), (center - reach, center + reach), "m", ("fixed", "each"), changes=changes
            )


class JointGroup:
    """Joints of one or more kinds that share their values at first, with their motion in the fitted logs."""

    def __init__(self, draft: Draft, runs: list[Run], label: str, kinds: Mapping[str, list[str]]) -> None:
        self._kind_of = {joint: kind for kind, own in kinds.items() for joint in own}
        joints = list(self._kind_of)
        self._draft, self._runs, self._label, self.joints = draft, runs, label, joints
        self._setup = setup = draft.scene.robots[draft.robot]
        self._drives, self._laws = setup.joint_drives(), passive_laws(setup)
        self._unit = "m" if setup.model.joint[joints[0]].type == "prismatic" else "rad"
        self._logs = [
            (run, joint, run.positions[draft.robot, joint])
            for run in runs
            for joint in joints
            if (draft.robot, joint) in run.positions
        ]
        self._logs = [log for log in self._logs if is_excited(log[0], draft.scene, draft.robot, log[1])]
        self.moving = {joint for _, joint, _ in self._logs}

    def drive_terms(self) -> Iterator[Term]:
        spread = root_mean_square([signal.values - signal.values.mean() for _, _, signal in self._logs])
        speed = root_mean_square([signal.derivative().values for _, _, signal in self._logs])
        torque = _ROOM * self._torque()
        gains = list(self._gains())
        yield from gains
        yield self._loss("friction", torque)
        if not any(term.name.endswith(" kd") for term in gains):  # which would have the same effect
            yield self._loss("damping", torque / speed)
        yield self._loss("armature", torque * spread / speed**2)
        yield from self._load_friction()
        yield from self._friction_slope()
        yield from self._springs()

    def link_terms(self) -> Iterator[Term]:
        """The links' masses and centres, and the encoders' zeros. The joints must be of one kind."""
        links = [heaviest(self._setup.model, self._setup.model.joint[joint].child) for joint in self.joints]
        if all(link.inertia.mass for link in links):
            yield from inertial_terms(self._draft.robot, f"{self._label} link", links)
        if len(self.moving) == len(self.joints):
            yield from self._encoders()

    def elastic_terms(self) -> Iterator[Term]:
        """The stiffness, the damping and the backlash of gears that the scene has as rigid.

        They stand for all that yields between the motor's encoder and the ground, such as a printed link.
        """
        drives = [self._drives.get(joint) for joint in self.joints]
        if self._unit != "rad" or not all(drive and not drive.linkage for drive in drives):
            return
        stiffness = self._torque() / _FIRST_TWIST
        damping = _RELAXATION * stiffness
        for quantity, key, first, bounds in (
            ("gear stiffness", "k.0", stiffness, (stiffness / 10, 100 * stiffness)),
            ("gear damping", "damping", damping, (damping / 30, 30 * damping)),
            ("backlash", "backlash", _FIRST_BACKLASH, (0.0, _MOST_BACKLASH)),
        ):
            paths = {joint: self._path("drives", joint, f"gear.stiffness.{key}") for joint in self.joints}
            slots = [self._slot(joint, quantity, first, path) for joint, path in paths.items()]
            yield self._term(quantity, slots, bounds, "shared")

    def _torque(self) -> float:
        """Estimate the RMS torque from the commands, or else from the weight that the joint carries."""
        robot, model, sizes = self._draft.robot, self._setup.model, [0.0]
        for run, joint, signal in self._logs:
            target, kp, torque = (
                run.command_at((robot, joint, key), signal.time) for key in ("position", "kp", "torque")
            )
            servo = (drive := self._drives.get(joint, Drive())).servo
            total = np.zeros(len(signal.time)) if torque is None else torque
            if target is not None and servo is not None:
                total = total + ((servo.kp or 0.0) if kp is None else kp) * (target - signal.values[:, 0])
            sizes.append(min(root_mean_square([total]), torque_limit(model.joint[joint], drive)))
        poses, child = model.link_poses(self._setup.start_positions()), model.joint[self.joints[0]].child
        moment = 0.0
        for link in (model.link[name] for name in model.links_beyond(child)):
            arm = math.dist(poses[link.name].apply(link.inertia.center), poses[child].position)
            moment += _GRAVITY * link.inertia.mass * (1.0 if self._unit == "m" else arm)
        return max(*sizes, 0.1 * moment) or 1.0

    def _path(self, section: str, joint: str, key: str) -> str:
        return f"robots.{self._draft.robot}.{section}.{path_key(joint)}.{key}"

    def _slot(self, joint: str, quantity: str, value: float, path: str, factor: float = 1.0) -> Slot:
        return Slot(
            f"{joint} {quantity}", value, ((path, factor),), kind=f"{self._kind_of[joint]} {quantity}"
        )

    def _term(self, quantity: str, slots: list[Slot], bounds: tuple[float, float], *levels: Level) -> Term:
        if "shared" in levels and len({slot.kind for slot in slots}) > 1:
            after = levels.index("shared") + 1
            levels = (*levels[:after], "kind", *levels[after:])
        if len(self.moving) < len(self.joints):  # the others' own values would fit nothing but chance
            levels = tuple(level for level in levels if level != "each")
        if len(slots) == 1:
            levels = tuple(dict.fromkeys("each" if level == "shared" else level for level in levels))
        unit, is_log = _UNITS[self._unit].get(quantity, ""), quantity in _LOGARITHMIC
        return Term(f"{self._label} {quantity}", tuple(slots), bounds, unit, levels, is_log)

    def _loss(self, quantity: str, most: float) -> Term:
        """Friction, damping or armature: in the drive's gear or motor if it is there, or in the joint."""
        slots, least = [], 0.0
        for joint in self.joints:
            value, path = self._laws[joint][quantity], self._path("joint_losses", joint, quantity)
            if slot := self._in_drive(joint, quantity):
                least = 0.05 * slot.value if quantity == "armature" else least
            slots.append(slot or self._slot(joint, quantity, value, path))
        most = max(most, 3 * max(slot.value for slot in slots))
        slots = [replace(slot, value=slot.value or FIRST_SHARE * most) for slot in slots]
        return self._term(quantity, slots, (least, most), "shared", "each")

    def _in_drive(self, joint: str, quantity: str) -> Slot | None:
        """Return the slot of a loss in the joint's motor or gear, or None if it belongs to the joint itself.

        On the ground, a drive gets a gear for its losses, since they lie on the motor's side of any twist.
        """
        drive, value = self._drives.get(joint), self._laws[joint][quantity]
        losses = self._setup.per_joint(self._setup.joint_losses).get(joint)
        is_new = self._draft.is_on_ground and self._draft.scene.twists_gears and self._unit == "rad"
        if drive is None or (losses and getattr(losses, quantity)):
            return None
        gear, lever = drive.gear or Gear(), 1.0  # the speed of the gear's output per speed of the joint
        if drive.linkage:
            is_new, lever = False, abs(transmissions(self._draft.scene, self._draft.robot)[joint].scale)
        if quantity == "armature":
            part = "motor" if drive.motor and drive.motor.inertia else "gear"
            inertia = drive.motor.inertia if drive.motor and part == "motor" else gear.inertia
            if value or self._unit != "rad" or not (is_new or (drive.gear and inertia)):
                return None
            path = self._path("drives", joint, f"{part}.inertia")
            return self._slot(
                joint, quantity, inertia * (lever * gear.ratio) ** 2, path, (lever * gear.ratio) ** -2
            )
        friction, key = gear.friction or GearFriction(), "coulomb" if quantity == "friction" else "viscous"
        if friction.stribeck or not (is_new or gear.friction):
            return None
        path = self._path("drives", joint, f"gear.friction.{key}")
        factor = 1 / lever if quantity == "friction" else lever**-2
        return self._slot(joint, quantity, getattr(friction, key) / factor or value, path, factor)

    def _gains(self) -> Iterator[Term]:
        """A gain that neither the scene nor the logs give is fitted. A given kp may turn out to differ."""
        given = resolve_drives(self._draft.given, self._draft.robot)
        for gain, modes in (("kp", ("position",)), ("kd", ("position", "velocity"))):
            slots, is_given = [], True
            for joint in self.joints:
                drive = given.get(joint)
                commands = {key[2] for run in self._runs for key in run.commands if key[1] == joint}
                if not drive or drive.loops or gain in commands or not commands & set(modes):
                    continue
                value = getattr(self._drives[joint].servo, gain, None)
                if value and not (drive.servo and drive.servo.voltage_gain is not None):
                    is_given &= getattr(drive.servo, gain, None) is not None
                    slots.append(self._slot(joint, gain, value, self._path("drives", joint, f"servo.{gain}")))
            values = [slot.value for slot in slots]
            if slots and not is_given:
                yield self._term(gain, slots, (min(values) / 100, 30 * max(values)), "shared", "each")
            elif slots and gain == "kp" and min(values) == max(values):
                term = self._term(gain, slots, (values[0] / 3, 3 * values[0]), "fixed", "shared")
                yield replace(term, is_last_resort=True)

    def _load_friction(self) -> Iterator[Term]:
        """On the ground the gears carry the robot, so this is always fitted there."""
        slots, is_loaded = [], self._draft.is_on_ground
        for joint in (joint for joint in self.joints if joint in self._drives):
            gear, path = self._drives[joint].gear, self._path("drives", joint, "gear.friction.load")
            value = gear.friction.load if gear and gear.friction else 0.0
            slots.append(self._slot(joint, "load friction", value or _FIRST_LOAD * is_loaded, path))
        if slots and all(slot.value < _MOST_LOAD for slot in slots):
            term = self._term("load friction", slots, (0.0, _MOST_LOAD), "fixed", "shared", "each")
            yield term.at(term.levels[is_loaded])

    def _friction_slope(self) -> Iterator[Term]:
        """Only for a joint's own friction, and in the air. It may fall to nothing where the logs reach."""
        if self._draft.is_on_ground or any(self._in_drive(joint, "friction") for joint in self.joints):
            return
        joints, slots = self._setup.model.joint, []
        for joint in self.joints:
            value = self._laws[joint].get("friction_slope", 0.0)
            path = self._path("joint_losses", joint, "friction_slope")
            slots.append(self._slot(joint, "friction slope", value, path))
        reach = max(float(abs(signal.values - joints[name].middle).max()) for _, name, signal in self._logs)
        most = max(1 / reach, *(2 * abs(slot.value) for slot in slots))
        yield self._term("friction slope", slots, (-most, most), "fixed", "shared", "each")

    def _springs(self) -> Iterator[Term]:
        springs, slots = self._setup.per_joint(self._setup.joint_springs), []
        for joint in self.joints:
            given = springs[joint].stiffness if joint in springs else None
            if value := self._setup.model.joint[joint].stiffness if given is None else given:
                path = self._path("joint_springs", joint, "stiffness")
                slots.append(self._slot(joint, "spring stiffness", value, path))
        if values := [slot.value for slot in slots]:
            bounds = min(values) / 3, 3 * max(values)
            term = self._term("spring stiffness", slots, bounds, "fixed", "shared", "each")
            yield replace(term, changes={slot.paths[0][0]: slot.value for slot in slots})

    def _encoders(self) -> Iterator[Term]:
        """An error of the zero shifts the target too. An offset is in an encoder that is only logged."""
        robot, bounds = self._draft.robot, (-_ZERO[self._unit], _ZERO[self._unit])
        label = {
            joint: joint if len(self._draft.scene.robots) == 1 else f"{robot}/{joint}"
            for joint in self.joints
        }
        zeros = [
            Slot(f"zero of {label[joint]}", 0.0, entry=("zeros", f"{robot}/{path_key(joint)}"))
            for joint in self.joints
        ]
        yield Term(
            f"{self._label} encoder zero",
            tuple(zeros),
            bounds,
            self._unit,
            ("fixed", "each"),
            is_last_resort=True,
        )
        titles = {
            signal.titles[0]: None
            for run in self._runs
            for (_, joint), signal in run.positions.items()
            if joint in self.joints and (robot, joint, "position") in run.commands
        }
        if offsets := [Slot(f"offset of {title}", 0.0, entry=("offsets", title)) for title in titles]:
            yield Term(
                f"{self._label} column offset",
                tuple(offsets),
                bounds,
                self._unit,
                ("fixed", "each"),
                is_last_resort=True,
            )
