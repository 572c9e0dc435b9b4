"""Reduces a robot to plain drives: PD servos or torque sources, on joints with constant losses."""

import math
from collections.abc import Iterator, Mapping

from tarsus.engine.build.robot.drives import drive_fields
from tarsus.errors import TarsusError
from tarsus.model.drives.drive import Drive, Gear, GearFriction, Motor
from tarsus.model.drives.linkages import Linear
from tarsus.model.drives.local_control import Bus, Servo
from tarsus.model.resolve.datasheets.actuators import peak_torque
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.robot.description import Joint
from tarsus.model.robot.hardware import JointLosses
from tarsus.model.scene import Scene

LATENCY = ("", "latency")
Extras = Mapping[tuple[str, str], float]  # amounts to add, by joint and loss, or by LATENCY


def plain_scene(scene: Scene, robot: str, extras: Extras) -> Scene:
    """Return a complete scene with joint losses and torque limits in place of a robot's motors and gears.

    A bus then sends in every step, and its latency includes the mean wait for a frame.

    Raises:
        TarsusError: If a drive is commanded in volts.
    """
    setup, step = scene.robots[robot], scene.step
    assert step is not None
    laws, drives = passive_laws(setup), setup.joint_drives()
    laws = {
        name: {key: law[key] for key in ("armature", "damping", "friction")} for name, law in laws.items()
    }
    for name, transmission in transmissions(scene, robot).items():
        if drives[name].commanded_in == "voltage":
            message = f'"{name}" is commanded in volts, and the export has only servos and torque sources.'
            raise TarsusError(f"{message} Give it a servo, and fit it again.", scene.source.file)
        drives[name], added = _plain_drive(drives[name], setup.model.joint[name], abs(transmission.scale))
        laws[name] = {loss: value + added[loss] for loss, value in laws[name].items()}
    losses = {
        name: JointLosses(
            **{key: max(value + extras.get((name, key), 0.0), 0.0) for key, value in law.items()}
        )
        for name, law in laws.items()
    }
    bus = setup.bus
    if bus:
        wait = (max(1 / bus.rate - step, 0.0) + bus.jitter) / 2
        bus = Bus(rate=1 / step, latency=max(bus.latency + wait + extras.get(LATENCY, 0.0), 0.0))
    passive = dict.fromkeys(laws.keys() - drives.keys())  # these would else get the file's actuators again
    setup = setup.replace(drives=passive | drives, joint_losses=losses, bus=bus, battery=None)
    return scene.replace(robots=scene.robots | {robot: setup})


def _plain_drive(drive: Drive, joint: Joint, scale: float) -> tuple[Drive, dict[str, float]]:
    """Return the drive and the losses at the joint. `scale` is the gear's output speed per joint speed."""
    fields = drive_fields(drive, joint, scale, load=0.0, twists=False)
    added = {"armature": scale**2 * fields["inertia"], "damping": scale**2 * fields["viscous"]}
    added["friction"] = scale * fields["coulomb"]
    limit, servo = fields["max_torque"], drive.servo or Servo()
    if motor := drive.motor:
        current = min(limit / fields["torque_constant"], fields["max_voltage"] / motor.resistance)
        limit = fields["torque_constant"] * motor.effective_current(current) if current < math.inf else limit
    elif drive.actuator:
        limit = min(limit, peak_torque(drive.actuator) * (1 + fields["load"]) + fields["coulomb"])
    kp, kd = servo.kp, servo.kd
    if fields[
        "has_voltage_gain"
    ]:  # its kd is the back-EMF, which also acts while the voltage is at its limit
        added["damping"], kd = added["damping"] + (kd or 0.0), 0.0
    most = float(scale * limit) if limit < math.inf else None
    plain = Drive(mode=drive.commanded_in, servo=Servo(kp=kp, kd=kd, max_torque=most))
    return plain, {key: float(value) for key, value in added.items()}


def load_friction(drive: Drive) -> GearFriction:
    return (drive.gear and drive.gear.friction) or GearFriction()


def lost_effects(scene: Scene, robot: str) -> dict[str, list[str]]:
    """Return the joints of each effect that `plain_scene` takes away."""
    setup, found = scene.robots[robot], dict[str, list[str]]()
    assert scene.step is not None
    if sloped := [name for name, law in passive_laws(setup).items() if law.get("friction_slope")]:
        found["friction that changes with the position"] = sloped
    for name, drive in setup.joint_drives().items():
        effects = list(_effects(drive, scene.twists_gears))
        effects += ["the battery"] * bool(setup.battery and drive.motor)
        if setup.bus and (setup.bus.jitter or round(1 / (setup.bus.rate * scene.step)) > 1):
            effects.append("the bus's frames")
        for effect in effects:
            found.setdefault(effect, []).append(name)
    return found


def _effects(drive: Drive, twists: bool) -> Iterator[str]:
    gear, motor, friction, linkage = (
        drive.gear or Gear(),
        drive.motor or Motor(),
        load_friction(drive),
        drive.linkage,
    )
    present = {
        "friction that grows with the load": friction.load or friction.load_viscous,
        "breakaway friction": friction.stribeck,
        "a gear's elasticity and backlash": gear.stiffness and twists,
        "the fall of the torque limit with speed": drive.actuator or motor.max_voltage,
        "a winding's inductance": motor.inductance,
        "a winding's heat": motor.winding,
        "magnetic saturation": motor.saturation_current,
        "sampled control loops": drive.loops or drive.torque_loop,
        "a linkage's coupling or changing ratio": linkage
        and (linkage.partner or not isinstance(linkage, Linear)),
        "a brake": drive.brake,
    }
    return (effect for effect, is_present in present.items() if is_present)
