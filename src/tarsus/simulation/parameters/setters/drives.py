"""Sets the joints' losses, the drives' servos, motors and gears, and the battery."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tarsus.engine.build.builder import Entry
from tarsus.engine.build.robot.drive_options import battery_fields
from tarsus.engine.build.robot.drives import drive_fields
from tarsus.engine.build.robot.joints import servo_fields
from tarsus.engine.build.robot.tree import JointLoads
from tarsus.model.base.elementwise import given_or
from tarsus.model.base.geometry import Array
from tarsus.model.drives.battery import Battery
from tarsus.model.drives.drive import Drive, Gear, GearFriction, GearStiffness, Motor, Stribeck
from tarsus.model.drives.local_control import Servo, VelocityLoop
from tarsus.model.resolve.datasheets.actuators import before_friction, output_curve
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.robot.hardware import JointLosses
from tarsus.simulation.parameters.probe import Probe, require
from tarsus.simulation.parameters.setters.inertias import varying_inertias
from tarsus.simulation.parameters.values import Indices
from tarsus.simulation.parameters.writes import Setter, Write, row_setter, writes_by_row
from tarsus.simulation.runner import Runner

KEYS: dict[type, tuple[str, ...]] = {
    JointLosses: ("damping", "friction", "friction_slope", "armature"),
    Servo: ("kp", "kd", "max_torque"),
    VelocityLoop: ("gain",),  # a complete scene repeats it as the servo's kd
    Motor: (
        *("resistance", "inductance", "torque_constant", "saturation_current", "inertia"),
        *("max_voltage", "max_current", "no_load_current", "viscous"),
    ),
    Gear: ("inertia",),
    GearFriction: ("coulomb", "load", "viscous", "load_viscous"),
    Stribeck: ("breakaway", "speed"),
    GearStiffness: ("k", "torque", "damping", "backlash"),
    Battery: ("voltage", "resistance", "start", "idle_power", "max_charge_current"),
}


def setters(probe: Probe, runner: Runner) -> Iterator[Setter]:
    scene = probe.scene
    for tree, (name, setup) in enumerate(scene.robots.items()):
        bodies, joints = runner.compiled.body_maps[name].joints, setup.model.joint
        losses = {bodies[joint][0]: own for joint, own in setup.per_joint(setup.joint_losses).items()}
        yield from row_setter("model.bodies", probe.templates(losses), lambda row, own: dict(own))
        if scene.fidelity != "type1" and probe.marks((setup.drives, setup.inertias)):
            geared, drives = transmissions(scene, name), setup.joint_drives()
            ideal = {
                bodies[joint][0]: (joints[joint], drives[joint]) for joint in drives if joint not in geared
            }
            yield from row_setter("model.bodies", probe.templates(ideal), lambda row, own: servo_fields(*own))
            if geared:
                yield _hardware_setter(probe, runner, name, tree)
                yield from _curve_setters(probe, runner, [drives[joint] for joint in geared], tree)
        if setup.battery is not None and probe.marks(setup.battery):
            yield _battery_setter(probe, runner, setup.battery, tree)


def _hardware_setter(probe: Probe, runner: Runner, name: str, tree: int) -> Setter:
    """The setter for a robot's rows of `Model.drives`. Some of their fields depend on the links' inertias."""
    setup, body_map = probe.scene.robots[name], runner.compiled.body_maps[name]
    found, drives = transmissions(probe.scene, name), setup.joint_drives()
    loads_of, inertias = JointLoads(setup.model, found), varying_inertias(probe, name, body_map)
    fixed_loads = None if probe.marks(setup.inertias) else loads_of(body_map.inertias)
    rows = [
        (row, own.joint, own.scale, probe.template(drives[joint]), probe.marks(drives[joint]))
        for row, (joint, own) in enumerate(found.items(), int(runner.compiled.model.trees.drives[tree, 0]))
    ]
    twists = probe.scene.twists_gears

    def write(numbers: Array, seeds: Indices) -> Iterator[Write]:
        loads, entries = fixed_loads or loads_of(inertias(numbers)), dict[int, Entry]()
        for row, joint, scale, template, is_marked in rows:
            drive = template(numbers)
            if is_marked:
                _require_usable(drive)
            if is_marked or isinstance(loads[joint.name], np.ndarray):
                entries[row] = drive_fields(drive, joint, scale, loads[joint.name], twists)
        return writes_by_row("model.drives", entries)

    return write


def _curve_setters(probe: Probe, runner: Runner, drives: list[Drive], tree: int) -> Iterator[Setter]:
    """The setter for the motors' torque-speed curves, which include the friction of their gears."""
    model, curves = runner.compiled.model, []
    for row, drive in enumerate(drives, int(model.trees.drives[tree, 0])):
        places = np.arange(*model.drives.curve[row])[1::2]  # the torques alternate with the speeds
        if drive.actuator and len(places) and probe.marks((drive.motor, drive.gear)):
            curves.append((places, probe.template(drive), output_curve(drive.actuator).T[..., None]))

    def write(numbers: Array, seeds: Indices) -> Iterator[Write]:
        for places, template, points in curves:
            yield Write("model.numbers", "value", places, before_friction(template(numbers), *points))

    if curves:
        yield write


def _require_usable(drive: Drive) -> None:
    """The conditions between a drive's keys that `resolve_drives` checks, and that keep its structure."""
    motor, gear = drive.motor, drive.gear or Gear.model_construct()
    if motor is not None:
        voltage = np.minimum(given_or(motor.max_voltage, math.inf), motor.nominal_voltage or math.inf)
        current = np.minimum(given_or(motor.max_current, math.inf), motor.stall_current or math.inf)
        most = np.minimum(current, voltage / motor.resistance)
        require(motor.no_load_current * (1 / most + 1 / given_or(motor.saturation_current, math.inf)) < 1)
    for inertia in (motor and motor.inertia, gear.inertia if drive.torque_loop else None):
        if isinstance(inertia, np.ndarray):  # a rotor without inertia does not replace the joint's armature
            require(inertia > 0)
    if (friction := gear.friction) is not None:
        require(friction.stribeck is None or friction.stribeck.breakaway >= friction.coulomb)
        require(not gear.self_locking or friction.load >= 1)
    if (stiffness := gear.stiffness) is not None:
        for low, high in pairwise(stiffness.k):
            require(low <= high)
        for low, high in pairwise(stiffness.torque):
            require(low < high)


def _battery_setter(probe: Probe, runner: Runner, marked: Battery, tree: int) -> Setter:
    model, template = runner.compiled.model, probe.template(marked)
    row = int(model.trees.battery[tree])
    voltages = range(*model.batteries.voltages[row])[1::2]  # they alternate with the charges
    shares, curve = marked.open_circuit_curve.T

    def write(numbers: Array, seeds: Indices) -> Iterator[Write]:
        battery = template(numbers)
        start = given_or(battery.voltage, np.interp(battery.start, shares, curve))
        require(
            (start > (battery.min_voltage or 0.0)) & (4 * battery.resistance * battery.idle_power < start**2)
        )
        yield from writes_by_row("model.batteries", {row: battery_fields(battery)})
        yield from writes_by_row("model.numbers", {place: {"value": battery.voltage} for place in voltages})

    return write
