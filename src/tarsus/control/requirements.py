"""What every gait requires of a scene: ground to stand on, servos in the legs and an IMU."""

from collections.abc import Iterable, Mapping

from tarsus.errors import TarsusError
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.sensors import ForceTorque, Imu
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.robot.description import Joint
from tarsus.model.scene import RobotSetup, Scene

_FEWEST_TICKS = 40  # controller ticks in one footstep


def check_world(scene: Scene, name: str) -> None:
    """Raise an error unless the base floats, gravity points down, and there is ground or terrain."""
    gait = _type(scene, name)
    if not scene.robots[name].floats:
        raise controller_error(
            scene, name, f'A robot with a fixed base cannot {gait}. Give it "base: floating".'
        )
    if scene.gravity[2] >= 0 or (scene.ground is None and not scene.terrain):
        message = (
            f"To {gait}, a robot needs the ground or terrain, and gravity with a negative z. Restore them."
        )
        raise controller_error(scene, name, message)


def with_servos(scene: Scene, name: str, legs: Iterable[Joint]) -> RobotSetup:
    """Give a servo to each joint that has no entry under `drives`.

    Raises:
        TarsusError: if a leg joint is part of a beam, or is left without a position servo.
    """
    setup = scene.robots[name]
    driven = setup.per_joint(setup.drives)
    servos = {j.name: Drive(servo=Servo()) for j in setup.model.drivable_joints if j.name not in driven}
    setup = setup.replace(drives=setup.drives | servos)
    drives = setup.joint_drives()
    for joint in legs:
        if joint.beam:
            message = f'This controller needs rigid legs, and the beam "{joint.beam}" bends in one.'
            raise controller_error(
                scene, name, f"{message} Remove the beam, or command the robot another way."
            )
        servo = drives[joint.name].servo if joint.name in drives else None
        if servo is None or servo.kp == 0:
            cure = f"Under drives, give it one: {joint.name}: {{servo: {{}}}}."
            raise controller_error(scene, name, f'The leg joint "{joint.name}" has no position servo. {cure}')
    return setup


def nearest_imu(setup: RobotSetup) -> str | None:
    """The name of the IMU with the fewest moving joints between it and the root link, if there is one."""
    depths = {
        name: sum(joint.type != "fixed" for joint in setup.model.joints_to(sensor.link))
        for name, sensor in setup.sensors.items()
        if isinstance(sensor, Imu)
    }
    return min(depths, key=depths.__getitem__, default=None)


def joint_losses(scene: Scene, name: str) -> dict[str, dict[str, float]]:
    """Each joint's own viscous damping and dry friction. The losses of its gear are not included."""
    laws = passive_laws(scene.robots[name], with_hardware=scene.fidelity != "type1")
    return {joint: {key: law[key] for key in ("damping", "friction")} for joint, law in laws.items()}


def with_sensors(setup: RobotSetup, missing: Mapping[str, Imu | ForceTorque], suffix: str) -> RobotSetup:
    """Add sensors to a robot. If a name is taken, `suffix` is appended to it."""
    sensors = dict(setup.sensors)
    for name, sensor in missing.items():
        while name in sensors:
            name += suffix
        sensors[name] = sensor
    return setup.replace(sensors=sensors)


def check_rate(scene: Scene, name: str, rate: float, step_time: float, timing: str) -> None:
    """Raise an error if a footstep gets too few ticks. `timing` is the key that lengthens a footstep."""
    if max(1 / rate, scene.step or 0.0) > step_time / _FEWEST_TICKS:
        raise controller_error(
            scene,
            name,
            f"A footstep of {step_time:g} s needs a tick at least every {step_time / _FEWEST_TICKS:.2g} s. "
            f"Raise the rate or the {timing}, or shorten the scene's step.",
            "rate",
        )


def controller_error(scene: Scene, name: str, message: str, *key: str | int) -> TarsusError:
    """An error that points at a key of a robot's controller, or at its `type` if no key is given."""
    return scene.source.error(("robots", name, "controller", *(key or ("type",))), message)


def rounded(value: float) -> float:
    """Round to two significant digits, so that a chosen value reads well in a scene file."""
    return float(f"{value:.2g}")


def _type(scene: Scene, name: str) -> str:
    controller = scene.robots[name].controller
    assert controller is not None
    return controller.type
