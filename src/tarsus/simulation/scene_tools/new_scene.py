"""`tarsus.new_scene` and `tarsus new`: write a commented scene for a robot's file."""

import os
import shlex
import warnings
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tarsus.errors import TarsusError, TarsusWarning, located
from tarsus.formats.common.files import atomic_path
from tarsus.formats.robots.robot_file import unsupported_in
from tarsus.formats.scenes.scene_file import load
from tarsus.model.base.geometry import Pose, as_vector
from tarsus.model.parts.controllers import Stand, Trot, Walk
from tarsus.model.parts.pads import Pad
from tarsus.model.resolve.catalogue.robots import matching_robot
from tarsus.model.scene import Ground, RobotSetup, Scene
from tarsus.simulation.scene_tools.check import suspect_inertias
from tarsus.simulation.scene_tools.first_controller import Equipped, equipped
from tarsus.simulation.scene_tools.policy_scene import PolicyScene
from tarsus.simulation.scene_tools.yaml_text import comment_lines, inline_yaml, path_text, section_lines
from tarsus.user_paths import refuse_to_overwrite, user_path

_STEP = 0.001  # s, unless the robot's file has a shorter one

_HEAD = """\
# Numbers are SI, unless a text gives their unit, such as "25 deg".
# Joint and link names may be globs; later entries win. `tarsus check` on this file shows what it holds.
version: 1
step: {step}
{duration}
{leave_out}
"""
_LEAVE_OUT = """\
# The robot's file holds these, which Tarsus does not simulate. It moves differently in MuJoCo.
leave_out: [{kinds}]
"""
_ROBOT = """\
friction:
  - {{between: [rubber, floor], mu: 0.8}}

robots:
  robot:
    model: {model}
    base: {base}  # floating or fixed
    {position}
    material: rubber
"""
_WORLD = """\
# Its robots, ground, terrain and friction. The keys below overlay them.
world: {model}

robots:
  robot:
"""
_POSITION = "# position: [0, 0, 1]  # left out: set down on the ground"
_SET_DOWN = "position: [0, 0]  # without a z, it is set down on the ground"
_HARDWARE = (
    "The real robot's drives, battery and sensors, in place of ideal ones. See `tarsus hardware {name}`."
)
_OTHER_CONTROLLERS = "Other controllers are {type: squat} and {type: jump, height: 0.05}."
_FOAM = {"thickness": "10 mm", "youngs_modulus": "0.5 MPa", "poissons_ratio": 0.3, "relaxation_time": "5 ms"}
_PUSH = """\

    # pushes:
    #   - {{link: {link}, force: [0, {force:.2g}, 0], start: 2, duration: 0.1}}
"""


class NewScene(NamedTuple):
    text: str
    no_gait: str | None  # why the robot neither walks nor trots
    stands: bool = False  # whether it balances in place of a gait
    training: str | None = None  # the command that trains a gait, for a robot with legs and without a policy
    source: str | None = None  # where a policy's settings came from, if anywhere
    guesses: tuple[str, ...] = ()  # a sentence for each of its settings that is not known


def new_scene(
    robot: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    policy: str | os.PathLike[str] | None = None,
    deploy: str | os.PathLike[str] | None = None,
) -> str:
    """Write a commented scene that is ready to run for a robot's file.

    A humanoid with six joints in each leg walks in that scene, and a quadruped with three trots. Any other
    robot stands, or else holds its pose, and a comment says why it has no gait and how to train one.
    With a `policy`, the robot runs that instead, and a comment marks each setting that had to be guessed.

    Args:
        robot: The path of a URDF, xacro or MJCF file.
        out: A file to write the scene to. By default nothing is written.
        force: Whether `out` may replace an existing file.
        policy: The path of an ONNX file, or of a legged_gym deploy file (YAML) that names one. The joints,
            gains, pose and observations are taken from the deploy file, or from mjlab's metadata.
        deploy: The path of the deploy file, if `policy` is the ONNX file. The default is the only such file
            in the same folder, if the network has no metadata.

    Returns:
        The scene as YAML text.

    Raises:
        TarsusError: If the robot or the policy cannot be loaded, if they do not fit each other, or if `out`
            is one of their files, cannot be written, or exists and `force` is false.

    Warns:
        TarsusWarning: If any of a policy's settings are guesses.
    """
    new = write_scene(robot, out, force, policy, deploy)
    if new.guesses:
        warnings.warn(located(" ".join(new.guesses), str(policy)), TarsusWarning, stacklevel=2)
    return new.text


def write_scene(
    robot: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    force: bool,
    policy: str | os.PathLike[str] | None = None,
    deploy: str | os.PathLike[str] | None = None,
) -> NewScene:
    """Like `new_scene`, but also return why no gait was written, or what was guessed about the policy."""
    if deploy is not None and policy is None:
        raise TarsusError("This file describes a policy. Give its network too, with --policy.", str(deploy))
    scene = load(robot, {"leave_out": ["*"]})  # the new scene names what it leaves out
    models = [setup.model.path for setup in scene.robots.values()]
    if not models or not models[0]:
        raise TarsusError(
            "This scene names no robot's file. Give a URDF, xacro or MJCF file.", os.fspath(robot)
        )
    for warning in suspect_inertias(scene):
        warnings.warn(warning, TarsusWarning, stacklevel=3)
    planned = None if policy is None else PolicyScene(scene, policy, deploy)
    if out is None:
        return _scene_text(scene, None, planned)
    path = user_path(out)
    refuse_to_overwrite(path, robot, models[0], *(planned.inputs if planned else ()))
    if path.exists() and not force:
        raise TarsusError(
            "This file exists. Give another name with --out, or replace it with --force.", str(path)
        )
    new = _scene_text(scene, path, planned)
    with atomic_path(path) as partial:
        partial.write_text(new.text, encoding="utf-8")
    return new


def _scene_text(scene: Scene, path: Path | None, policy: PolicyScene | None) -> NewScene:
    """Compose the text from a scene as loaded from the robot's file.

    `path` is where it will be written. A model within that folder is named by a relative path.
    """
    folder = path and path.resolve().parent
    main = next(iter(scene.robots.values()))
    is_world = bool(
        scene.world and (scene.ground or scene.terrain or len(scene.robots) > 1 or not main.floats)
    )
    step = min(_STEP, scene.step or _STEP)
    scene = scene.replace(step=step)
    robot, duration, position = main.model, "duration: 5", _POSITION
    if policy is None:
        chosen = equipped(scene if is_world or not scene.world else scene.replace(ground=Ground()))
        training = f"tarsus train {shlex.quote(str(path or 'SCENE'))}" if chosen.can_train else None
        lines = [*_sections(chosen.setup), *_other_motions(chosen)]
        if isinstance(chosen.setup.controller, Walk):
            duration = "# duration: 5  # left out: as long as the walk takes"
    else:
        lines, duration = list(policy.lines(folder)), "duration: 10"
        if main.floats and (scene.ground or scene.terrain or not is_world):
            position, lines = _SET_DOWN, [f"    {_SET_DOWN}"] * is_world + lines
    if bundled := matching_robot(robot):
        lines += [
            "",
            *comment_lines(_HARDWARE.format(name=bundled.name), 4),
            f"    # hardware: {bundled.name}",
        ]
    kinds = ", ".join(map(inline_yaml, unsupported_in(robot)))
    head = (_HEAD + (_WORLD if is_world else _ROBOT)).format(
        step=repr(step),
        duration=duration,
        model=path_text(robot.path, folder),
        base="floating" if main.floats else "fixed",
        position=position,
        leave_out=_LEAVE_OUT.format(kinds=kinds) if kinds else "",
    )
    push = _PUSH.format(
        link=inline_yaml(next((link.name for link in robot.links if link.inertia.mass), robot.root.name)),
        force=0.5 * robot.mass,
    )
    text = head + "".join(f"{line}\n" for line in lines) + push
    if policy is None:
        return NewScene(text, chosen.no_gait, isinstance(chosen.setup.controller, Stand), training)
    return NewScene(text, None, source=policy.source or None, guesses=tuple(chain(*policy.guesses.values())))


def _sections(setup: RobotSetup) -> Iterator[str]:
    if setup.controller is None:
        positions, joints = setup.start_positions(), setup.model.drivable_joints
        starts = {joint.name: positions[joint.name] for joint in joints if not joint.tendon}
        yield from section_lines("joints", "Start positions, which the servos then hold.", starts)
    comment = "Gains estimated from each joint's load. A drive can also have a motor, a gear and a linkage."
    if any(joint.actuator and joint.actuator.kp for joint in setup.model.joints):
        comment = comment.replace("Gains estimated", "The file's gains, or estimates")
    yield from section_lines("drives", comment, setup.joint_drives())
    comment = (
        "Soft soles, estimated from the feet's shapes and the robot's weight: N/m and N s/m along x, y, z."
    )
    yield from section_lines("pads", comment, setup.pads)
    yield from _layered_soles(setup.pads)
    yield from section_lines("sensors", "What the controller feels.", setup.sensors)
    if isinstance(setup.controller, Walk):
        walk = setup.controller.model_dump(
            include={"type", "steps", "step_length", "step_sideways", "step_turn"}
        )
        yield from section_lines(
            "controller", "Per step: metres forward and to the left, radians to the left.", walk
        )
    if isinstance(setup.controller, Trot):
        trot = setup.controller.model_dump(include={"type", "speed", "sideways_speed", "turn_rate"})
        yield from section_lines("controller", "Forward and to the left in m/s, turning in rad/s.", trot)
    if isinstance(setup.controller, Stand):
        yield from section_lines("controller", "It balances on its feet.", {"type": "stand"})


def _other_motions(chosen: Equipped) -> Iterator[str]:
    """Comment lines that say why there is no gait, and how else the robot can move."""
    if chosen.setup.controller:
        yield from comment_lines(_OTHER_CONTROLLERS, 4)
    if chosen.no_gait:
        yield from ("", *comment_lines(f"No gait was written. {chosen.no_gait}", 4))
    if chosen.can_train:
        yield from comment_lines(
            "To learn a gait that follows velocity commands, run `tarsus train` on this file.", 4
        )


def _layered_soles(pads: Mapping[str, Pad]) -> Iterator[str]:
    """Comment lines that offer, for each foot, one layered pad in place of its estimated corner pads."""
    feet: dict[str, list[Pad]] = {}
    for name, pad in pads.items():
        feet.setdefault(name.partition("_")[0], []).append(pad)
    if feet:
        yield "      # Or, in place of those, soles of a real material. `tarsus pad` presses them."
    for side, corners in feet.items():
        center, first = np.mean([pad.position for pad in corners], axis=0), corners[0]
        own = Pose.from_rpy(as_vector(center), first.rpy).inverse().apply([pad.position for pad in corners])
        turn = {"rpy": first.rpy} if any(first.rpy) else {}
        place = {"link": first.link, "position": center.round(5).tolist(), **turn}
        sole = place | {"size": np.ptp(own, axis=0)[:2].round(4).tolist(), "layers": [_FOAM]}
        yield f"      # {side}_sole: {inline_yaml(sole)}"
