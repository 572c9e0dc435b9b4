"""Fills in what a scene leaves out: the step, drives, servo gains, a controller's needs and the duration."""

from tarsus.blas import single_threaded_blas
from tarsus.control import trotting
from tarsus.control.balancing import balancing_duration, complete_balancing
from tarsus.control.policy.completion import complete_policy
from tarsus.control.trajectory import start_state
from tarsus.control.tuning import tuned_servos
from tarsus.control.walking.setup.completion import complete_walk
from tarsus.control.walking.setup.footsteps import walk_duration
from tarsus.engine.build.robot.beams import step_for_beams
from tarsus.engine.build.scene import DEFAULT_STEP
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.controllers import Balancing, Jump, Squat, Trajectory, Trot, Walk
from tarsus.model.parts.policies import Policy
from tarsus.model.resolve.actuator_masses import with_actuator_masses
from tarsus.model.resolve.assembly import assembled
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.placing import with_objects
from tarsus.model.scene import RobotSetup, Scene

_DEFAULT_DURATION = 5.0  # [s]


@single_threaded_blas()
def complete(scene: Scene) -> Scene:
    """Fill in everything that a scene leaves to be chosen.

    Args:
        scene: a loaded scene. The values that it gives are kept.

    Returns:
        A scene that the engine can compile. Completing it again changes nothing.

    Raises:
        TarsusError: if a drive cannot be resolved, a kinematic loop cannot be closed, or a robot cannot do
            the gait that its controller asks for.
    """
    scene = with_objects(scene)
    scene = scene.replace(step=scene.step or min(DEFAULT_STEP, step_for_beams(scene)))
    for fill in (_with_masses, _with_resolved_drives, _for_controller, assembled, _with_gains):
        scene = scene.replace(robots={name: fill(scene, name) for name in scene.robots})
    needed = max(_time_needed(scene, setup) for setup in scene.robots.values())
    return scene.replace(duration=scene.duration or needed or _DEFAULT_DURATION)


def _with_masses(scene: Scene, name: str) -> RobotSetup:
    setup = with_actuator_masses(scene, name)
    return setup.replace(model=setup.weighed_model()) if setup.inertias else setup


def _with_resolved_drives(scene: Scene, name: str) -> RobotSetup:
    drives = {joint: _with_servo(drive) for joint, drive in resolve_drives(scene, name).items()}
    return _with_drives(scene.robots[name], drives)


def _with_servo(drive: Drive) -> Drive:
    """Give a servo to a drive that is commanded in position or velocity.

    If the drive has cascaded loops, the servo gets the equivalent PD gains: kd is the velocity gain, and kp
    is the position gain times kd.
    """
    if drive.commanded_in not in ("position", "velocity"):
        return drive
    servo, loops = drive.servo or Servo(), drive.loops
    if loops is not None and loops.velocity.gain is not None:
        servo = servo.replace(kd=loops.velocity.gain)
    if loops is not None and loops.position.gain is not None and servo.kd is not None:
        servo = servo.replace(kp=loops.position.gain * servo.kd)
    return drive if servo == drive.servo else drive.replace(servo=servo)


def _with_drives(setup: RobotSetup, drives: dict[str, Drive]) -> RobotSetup:
    """Expand the scene's patterns into one drive for each joint, and replace some of those drives."""
    return setup.replace(drives=setup.per_joint(setup.drives) | drives)


def _for_controller(scene: Scene, name: str) -> RobotSetup:
    setup = scene.robots[name]
    if isinstance(setup.controller, Walk):
        return complete_walk(scene, name)
    if isinstance(setup.controller, Trot):
        return trotting.complete_trot(scene, name)
    if isinstance(setup.controller, Balancing):
        return complete_balancing(scene, name)
    if isinstance(setup.controller, Trajectory):
        return _starting_on(setup, setup.controller)
    if isinstance(setup.controller, Policy):
        return complete_policy(scene, name)
    return setup


def _starting_on(setup: RobotSetup, trajectory: Trajectory) -> RobotSetup:
    """Start the joints on the trajectory, within their limits, unless the scene sets their positions."""
    placed, joint = setup.per_joint(setup.joints), setup.model.joint
    positions, velocities = start_state(trajectory)
    free = [name for name in positions if name not in placed]
    starts = {name: min(max(positions[name], joint[name].lower), joint[name].upper) for name in free}
    return setup.replace(
        joints=starts | setup.joints,
        joint_velocities={name: velocities[name] for name in free} | setup.joint_velocities,
    )


def _with_gains(scene: Scene, name: str) -> RobotSetup:
    setup = scene.robots[name]
    drives = setup.joint_drives()
    if all(None not in (drive.servo.kp, drive.servo.kd) for drive in drives.values() if drive.servo):
        return setup
    tuned = tuned_servos(scene, name)
    return _with_drives(
        setup, {joint: _with_servo(drives[joint].replace(servo=tuned[joint])) for joint in tuned}
    )


def _time_needed(scene: Scene, setup: RobotSetup) -> float:
    """The time [s] that a robot's controller takes to finish, or 0 if it has no end."""
    match setup.controller:
        case Walk() as walk:
            return walk_duration(walk)
        case Trot() as trot:
            return trotting.trot_duration(trot)
        case Squat() | Jump() as motion:
            return balancing_duration(setup, motion, -scene.gravity[2])
        case Trajectory(loop=False, file=table):
            return max(float(table.time[-1]), 0.0)
        case Policy() as policy if last_change := policy.command_rows[-1].time:
            return last_change + _DEFAULT_DURATION
    return 0.0
