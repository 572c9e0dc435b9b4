"""The scene: robots, the world they are in, and what to record. Fields are the keys of a scene file."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, InstanceOf, WithJsonSchema, model_validator

from tarsus.model.base.geometry import ORIGIN
from tarsus.model.base.intervals import Interval
from tarsus.model.base.section import Document, Section, matching
from tarsus.model.base.units import (
    NOT_NEGATIVE,
    POSITIVE,
    Acceleration,
    Angle,
    AngularSpeed,
    Force,
    Frequency,
    JointPosition,
    JointSpeed,
    Length,
    Number,
    Seed,
    Speed,
    Time,
    Torque,
)
from tarsus.model.beams import Beam
from tarsus.model.drives.battery import Battery
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Bus, Servo
from tarsus.model.parts.cameras import RaySensor
from tarsus.model.parts.controllers import Controller
from tarsus.model.parts.pads import Pad
from tarsus.model.parts.sensors import Encoder, ForceTorque, Imu, Sensor
from tarsus.model.parts.training import Training
from tarsus.model.robot.constraints import Closure, JointSpring, Spring
from tarsus.model.robot.description import Actuator, Robot
from tarsus.model.robot.hardware import JointLosses
from tarsus.model.robot.inertias import LinkInertia, with_inertias
from tarsus.model.world.fluids import Air, Water
from tarsus.model.world.friction import DEFAULT_MU, FrictionPair
from tarsus.model.world.objects import LooseObject
from tarsus.model.world.terrain import Terrain

Fidelity = Literal["type1", "type2", "type3", "type4", "type5"]

T = TypeVar("T")


class Ground(Section):
    """The infinite ground plane at z = 0."""

    material: str = "floor"
    """Material name, which selects the friction pair."""


class Push(Section):
    """An external wrench on a link. It is constant in world axes while it acts."""

    link: str
    """Link that is pushed."""
    force: tuple[Force, Force, Force] = ORIGIN
    """Force, in world axes [N]."""
    torque: tuple[Torque, Torque, Torque] = ORIGIN
    """Torque, in world axes [N m]."""
    position: tuple[Length, Length, Length] | None = None
    """Point at which the force acts, in the link's frame [m]. Default: the link's centre of mass."""
    start: Annotated[Time, NOT_NEGATIVE] = 0.0
    """Time at which the push starts [s]."""
    duration: Annotated[Time, POSITIVE] | None = None
    """How long the push lasts [s]. Default: to the end of the run."""


class Record(Section):
    """What the recording keeps."""

    rate: Annotated[Frequency, POSITIVE] | None = None
    """Rows per second [Hz]. Default: one row for every step."""
    channels: tuple[str, ...] = ("*",)
    """Names or globs of the channels to keep."""


class Solver(Section):
    """The options of the constraint solver, which handles contacts, closed loops, limits and dry friction."""

    tolerance: Annotated[Number, Field(gt=0, lt=1)] = 1e-4
    """Largest residual of a converged step, relative to its impulses."""
    max_iterations: Annotated[int, Field(ge=1, le=1_000_000)] = 200
    """Largest number of iterations in one attempt at a step."""
    refine: bool = True
    """Whether a step is subdivided at an impact, and solved again if it does not converge."""


class RobotSetup(Section):
    """One robot in a scene. Joint and link names may be globs, and later entries win."""

    model: Annotated[InstanceOf[Robot], WithJsonSchema({"type": "string"})]
    """Path of a URDF, xacro or MJCF file, or the name of a bundled robot.
    A robot that consists only of beams needs none.
    """
    keyframe: str | None = None
    """Keyframe of the robot's MJCF file to start from. Other keys take precedence. Default: the scene's."""
    hardware: str | None = None
    """Name of a real robot, such as `unitree_g1`, whose drives, battery and sensors are laid over the model
    by joint name. The scene's own keys take precedence. `tarsus hardware` lists the names.
    """
    base: Literal["floating", "fixed"] | None = None
    """Whether the root link is free or fixed to the world.
    Default: fixed if the root link is named `world`.
    """
    position: tuple[Length, Length, Length] | tuple[Length, Length] | None = None
    """Start position of the root link in the world frame [m].
    Without z, the robot is set down on the ground or the terrain, or else on the water.
    """
    rpy: tuple[Angle, Angle, Angle] = ORIGIN
    """Start orientation of the root link, as roll, pitch and yaw about the world's fixed axes [rad]."""
    velocity: tuple[Speed, Speed, Speed] = ORIGIN
    """Start velocity of the root link's origin, in world axes [m/s]."""
    angular_velocity: tuple[AngularSpeed, AngularSpeed, AngularSpeed] = ORIGIN
    """Start angular velocity of the root link, in world axes [rad/s]."""
    material: str = "rubber"
    """Material name of all links, which selects the friction pair."""
    materials: dict[str, str] = Field(default_factory=dict)
    """Other material names, by link."""
    self_collision: bool = False
    """Whether the robot's links collide with each other. `tarsus check` lists the pairs that are excluded."""
    no_collision: tuple[tuple[str, str], ...] = ()
    """Further pairs of links to exclude from self-collision."""
    joints: dict[str, JointPosition] = Field(default_factory=dict)
    """Start positions, by joint [rad or m]. They are also the servos' targets until a command arrives."""
    joint_velocities: dict[str, JointSpeed] = Field(default_factory=dict)
    """Start velocities, by joint [rad/s or m/s]."""
    joint_losses: dict[str, JointLosses] = Field(default_factory=dict)
    """Damping, dry friction and armature, by joint. They replace the values in the robot's file."""
    inertias: dict[str, LinkInertia] = Field(default_factory=dict)
    """Masses and inertias, by link. They replace the values in the robot's file."""
    drives: dict[str, Drive | None] = Field(default_factory=dict)
    """Drives (actuators), by joint. A joint without one is passive, and null removes an earlier entry."""
    battery: Battery | None = None
    """Battery that all the robot's drives share. Default: each motor has a constant supply of its own."""
    bus: Bus | None = None
    """Bus that carries the commands. Default: commands reach the drives at once."""
    pads: dict[str, Pad] = Field(default_factory=dict)
    """Compliant soles, by name.
    A rigid body that has pads touches the ground and the terrain only with them.
    """
    sensors: dict[str, Sensor] = Field(default_factory=dict)
    """Sensors, cameras and scanners, by name."""
    beams: dict[str, Beam] = Field(default_factory=dict)
    """Flexible rods, by name. Loading the scene adds their links and joints to the robot's model."""
    joint_springs: dict[str, JointSpring] = Field(default_factory=dict)
    """Springs in joints, by joint."""
    closures: dict[str, Closure] = Field(default_factory=dict)
    """Constraints that close a kinematic loop or act as a latch, by name."""
    springs: dict[str, Spring] = Field(default_factory=dict)
    """Springs, tendons and rods between links, by name."""
    pushes: tuple[Push, ...] = ()
    """External forces and torques on the robot's links."""
    controller: Controller | None = None
    """Built-in controller. Default: none."""

    @property
    def floats(self) -> bool:
        """Whether the root link is free to move."""
        return self.base == "floating" or (self.base is None and self.model.root.name != "world")

    @property
    def sampled_sensors(self) -> dict[str, Imu | ForceTorque | Encoder]:
        """The IMUs, force/torque sensors and encoders, by name."""
        return {name: sensor for name, sensor in self.sensors.items() if not isinstance(sensor, RaySensor)}

    @property
    def encoders(self) -> dict[str, Encoder]:
        return {name: sensor for name, sensor in self.sensors.items() if isinstance(sensor, Encoder)}

    def per_joint(self, entries: Mapping[str, T]) -> dict[str, T]:
        """Expand a mapping from globs into one from drivable joints, in the robot's order of joints."""
        return _per_name(entries, [joint.name for joint in self.model.drivable_joints])

    def joint_drives(self) -> dict[str, Drive]:
        """Return the drives by joint: the actuators in the robot's file, merged with the scene's keys."""
        joints = self.model.drivable_joints
        own = {joint.name: _drive_of(joint.actuator) for joint in joints if joint.actuator}
        drives = _per_name(self.drives, [joint.name for joint in joints], own)
        return {name: drive for name, drive in drives.items() if drive is not None}

    def start_positions(self) -> dict[str, float]:
        """Return the start position [rad or m] of every joint that has a single axis."""
        return self.model.positions(self.per_joint(self.joints))

    def weighed_model(self) -> Robot:
        """Return the robot's model with the scene's `inertias` applied."""
        return with_inertias(self.model, _per_name(self.inertias, self.model.link))

    def link_materials(self) -> dict[str, str]:
        """Return the material name of every link."""
        return dict.fromkeys(self.model.link, self.material) | _per_name(self.materials, self.model.link)

    def link_pads(self) -> list[tuple[str, Pad]]:
        """Return (name, pad) for every link that a pad is on, with the pad's glob replaced by that link."""
        return [
            (name, pad.replace(link=link))
            for name, pad in self.pads.items()
            for link in matching(pad.link, self.model.link)
        ]


def _drive_of(actuator: Actuator) -> Drive:
    """Convert an actuator from a robot's file into a drive."""
    if actuator.kp:
        return Drive(servo=Servo(kp=actuator.kp, kd=actuator.kd))
    return Drive(mode="velocity", servo=Servo(kd=actuator.kd)) if actuator.kd else Drive()


def _per_name(
    entries: Mapping[str, T], names: Iterable[str], defaults: Mapping[str, T] | None = None
) -> dict[str, T]:
    """Expand globs into names. Later entries win, and sections of the same type merge key by key."""
    found: dict[str, Any] = dict(defaults or {})
    for pattern, entry in entries.items():
        merged: dict[int, Any] = {}  # names that had the same earlier entry share the result
        for name, earlier in [(name, found.get(name)) for name in matching(pattern, names)]:
            if id(earlier) not in merged:
                both = isinstance(earlier, Section) and type(earlier) is type(entry)
                merged[id(earlier)] = earlier.overlaid(entry) if both and earlier else entry
            found[name] = merged[id(earlier)]
    return {name: found[name] for name in names if name in found}


class Scene(Document):
    """A complete description of a simulation: the robots, their surroundings, and what to record.

    A bare number is in SI units. A text may give another unit, such as "25 deg".
    """

    version: Literal[1] = 1
    """Version of the scene file format."""
    world: str | None = None
    """Path of an MJCF file. Its robots, ground, terrain and options are the defaults for the other keys."""
    keyframe: str | None = None
    """Keyframe to start from, for all robots whose MJCF files have keyframes."""
    leave_out: tuple[str, ...] = ()
    """Names or globs of MJCF features that Tarsus does not simulate, such as `muscle`.
    They are ignored instead of refused.
    """
    extends: str | None = None
    """Path of a scene file, or the name of a bundled example, on which this scene is based.
    The keys in this file take precedence.
    """
    duration: Annotated[Time, POSITIVE] | None = None
    """Simulated time [s]. Default: as long as the controllers need, or else 5 s."""
    step: Annotated[Time, POSITIVE] | None = None
    """Time step [s]. Default: 1 ms, or less if the modes of a beam need it."""
    fidelity: Fidelity | None = None
    """Level of detail. type1: joints follow their targets exactly. type2: motors and rigid gears. type3:
    also elastic gears. type4: rigid gears and finite-element soles. type5: elastic gears and
    finite-element soles. Default: every part as the scene describes it.
    """
    seed: Seed = 0
    """Seed for sensor noise and the other random effects in a run."""
    gravity: tuple[Acceleration, Acceleration, Acceleration] = (0.0, 0.0, -9.81)
    """Gravitational acceleration, in world axes [m/s²]."""
    ground: Ground | None = Ground()
    """Ground plane at z = 0, or null for none. Default: a plane, unless there is water."""
    water: Water | None = None
    """Water, with buoyancy, drag and surface tension. Default: none."""
    air: Air | None = None
    """Air, with drag. Default: a vacuum."""
    friction: tuple[FrictionPair, ...] = ()
    """Friction laws for pairs of materials. Later entries win.
    A pair that is not listed has μ = 0.8 and no restitution.
    """
    terrain: dict[str, Terrain] = Field(default_factory=dict)
    """Fixed parts besides the ground, by name."""
    objects: dict[str, LooseObject] = Field(default_factory=dict)
    """Loose rigid bodies, by name."""
    robots: dict[str, RobotSetup] = Field(default_factory=dict)
    """Robots, by name. The name starts the paths of the robot's channels."""
    sensors: dict[str, Annotated[RaySensor, Field(discriminator="type")]] = Field(default_factory=dict)
    """Cameras and scanners that are fixed in the world, by name."""
    no_collision: tuple[tuple[str, str], ...] = ()
    """Pairs of robots or objects that pass through each other. Names may be globs."""
    max_contacts: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Largest number of simultaneous contact points between bodies and with the terrain.
    Default: 24 for each shape.
    """
    solver: Solver = Solver()
    """Options of the constraint solver."""
    record: Record = Record()
    """Channels and rate of the recording."""
    intervals: dict[str, dict[str, Interval | None] | None] | None = None
    """Confidence intervals of fitted values, by fit and by name, as `tarsus identify` writes them.
    They do not change a run. `tarsus margins` and the environments' `randomize` vary the values within them.
    """
    training: Training = Training()
    """Commands, rewards and randomisation for `tarsus train`."""

    @model_validator(mode="before")
    @classmethod
    def _water_has_no_ground_by_default(cls, data: Any) -> Any:
        return {"ground": None} | data if isinstance(data, dict) and data.get("water") is not None else data

    @model_validator(mode="after")
    def _has_something_that_moves(self) -> Self:
        if not (self.robots or self.objects):
            raise ValueError('"robots" is missing or empty. Give at least one robot, or some "objects".')
        return self

    @property
    def twists_gears(self) -> bool:
        """Whether this fidelity simulates the elasticity of the gears that have a stiffness."""
        return self.fidelity in (None, "type3", "type5")

    @property
    def fixed_materials(self) -> list[str]:
        """The distinct material names of the ground and the terrain."""
        parts = [*([self.ground] if self.ground else []), *self.terrain.values()]
        return list(dict.fromkeys(part.material for part in parts))

    def friction_between(self, first: str, second: str) -> FrictionPair:
        """Return the friction law of two materials, in either order: the last listed pair, or the default."""
        listed = (pair for pair in reversed(self.friction) if {*pair.between} == {first, second})
        return next(listed, FrictionPair(between=(first, second), mu=DEFAULT_MU))
