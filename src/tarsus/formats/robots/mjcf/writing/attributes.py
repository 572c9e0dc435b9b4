"""Sets a robot's joint losses, springs, inertias and drives in the elements of an MJCF model."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from tarsus.errors import TarsusError
from tarsus.formats.robots.mjcf.defaults import ACTUATORS
from tarsus.formats.robots.mjcf.mjcf_file import MjcfFile
from tarsus.model.drives.drive import Drive, torque_limit
from tarsus.model.drives.local_control import Servo
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.robot.description import Actuator, Inertia, Joint
from tarsus.model.robot.repair import integrable_inertias
from tarsus.model.scene import RobotSetup, Scene

# With MuJoCo's default impedance of 0.9, a joint creeps under a load that its dry friction should hold.
_FRICTION_IMPEDANCE = 0.99
_NEUTRAL = {"gear": "1", "ctrllimited": "false", "forcelimited": "false"}


def numbers(*values: ArrayLike) -> str:
    return " ".join(f"{number + 0.0:.7g}" for value in values for number in np.ravel(value))


def section(root: Element, tag: str) -> Element:
    """Return the last section with this tag, since its attributes win. It is added if there is none."""
    if not root.findall(tag):
        root.insert(len(root) if tag in ("actuator", "equality") else 0, Element(tag))
    return root.findall(tag)[-1]


def set_attributes(
    root: Element, scene: Scene, robot: str, delays: Mapping[str, float], is_copy: bool
) -> None:
    """Change a model to match a robot. If it `is_copy` of the robot's file, what matches already is kept.

    Raises:
        TarsusError: If a joint or a body is not in the model under its name.
    """
    setup, step = scene.robots[robot], scene.step
    assert step is not None
    option = section(root, "option")
    option.set("timestep", numbers(step))
    if _needs_implicit_damping(setup, step):
        option.set("integrator", "implicitfast")
        for own in root.iterfind("option"):  # that integrator diverges if the solver is cut short
            own.attrib = {
                key: text for key, text in own.items() if key not in ("iterations", "ls_iterations")
            }
    elements = _joint_elements(root, setup)
    _set_losses(root, elements, setup, step)
    _set_inertias(root, setup, is_copy)
    _set_drives(root, elements, setup, {joint: _delay_keys(delay, step) for joint, delay in delays.items()})


def _needs_implicit_damping(setup: RobotSetup, step: float) -> bool:
    """Whether a servo's kv has grown too large to be safe with an integrator that takes it explicitly."""
    laws = passive_laws(setup)
    return any(
        kd > max((setup.model.joint[name].actuator or Actuator()).kd, laws[name]["armature"] / step)
        for name, drive in setup.joint_drives().items()
        if (kd := drive.servo.kd if drive.servo else None)
    )


def _named(root: Element, path: str) -> dict[str, Element]:
    return {element.get("name", "").strip(): element for element in root.iterfind(path)}


def _missing(kind: str, name: str, setup: RobotSetup) -> TarsusError:
    cure = "Name it, and if <attach> or <replicate> makes it, let MuJoCo save the expanded model."
    return TarsusError(f'The export cannot find the {kind} "{name}" in this file. {cure}', setup.model.path)


def _joint_elements(root: Element, setup: RobotSetup) -> dict[str, Element]:
    joints, tendons = _named(root, "worldbody//joint"), _named(root, "tendon/fixed")
    found = {}
    for joint in setup.model.drivable_joints:
        if (element := (tendons if joint.tendon else joints).get(joint.name)) is None:
            raise _missing("joint", joint.name, setup)
        found[joint.name] = element
    return found


def _set_losses(root: Element, elements: Mapping[str, Element], setup: RobotSetup, step: float) -> None:
    springs = setup.per_joint(setup.joint_springs)
    in_degrees = ["degree", *(c.get("angle") for c in root.iterfind("compiler[@angle]"))][-1] == "degree"
    for name, law in passive_laws(setup).items():
        joint, keys = setup.model.joint[name], elements[name].attrib
        keys["armature"], keys["frictionloss"] = numbers(law["armature"]), numbers(law["friction"])
        is_kept = law["damping"] == joint.damping  # another damping also replaces the nonlinear terms
        terms = (joint.damping_terms if is_kept else (0.0, 0.0)) * any(joint.damping_terms)
        keys["damping"] = numbers(law["damping"], terms)
        if law["friction"]:
            keys["solreffriction"] = numbers(2 * step, 1)
            keys["solimpfriction"] = numbers(_FRICTION_IMPEDANCE, _FRICTION_IMPEDANCE, 0.001)
        if spring := springs.get(name):
            old = joint.stiffness, *joint.stiffness_terms
            given = zip((spring.stiffness, spring.quadratic, spring.cubic), old, strict=True)
            new = [own if factor is None else factor for factor, own in given]
            keys["stiffness"] = numbers(new if any((*old[1:], *new[1:])) else new[0])
        if spring and spring.rest is not None:
            is_angle = in_degrees and not joint.tendon and joint.type != "prismatic"
            rest = math.degrees(spring.rest) if is_angle else spring.rest
            keys["springlength" if joint.tendon else "springref"] = numbers(rest)


def _set_inertias(root: Element, setup: RobotSetup, is_copy: bool) -> None:
    """Write each inertia that differs from the file's, or all if the compiler would replace or scale them."""
    kept: dict[str, Inertia] = {}
    if is_copy:
        file = MjcfFile(Path(setup.model.path))
        kept = {
            link.name: link.inertia for n in file.robot_names for link in file.robot_keys(n)["model"].links
        }
    for compiler in root.iterfind("compiler"):
        if compiler.attrib.pop("settotalmass", None):
            kept = {}
        if compiler.get("inertiafromgeom") == "true":
            compiler.attrib["inertiafromgeom"], kept = "auto", {}
    bodies = _named(root, "worldbody//body")
    for name, inertia in integrable_inertias(setup.model, setup.floats)[0].items():
        link = setup.model.link[name]
        if link.inertia == kept.get(name) or link.is_helper or name == "world":
            continue
        if name not in bodies:
            raise _missing("body", name, setup)
        for holder in _frames(bodies[name]):
            holder[:] = [child for child in holder if child.tag != "inertial"]
        tensor = np.array(inertia.tensor)
        # MuJoCo refuses a tensor that is singular or flat, such as a point's, a rod's or a rounded plate's.
        moments = tensor.diagonal() + 1e-6 * np.trace(tensor) + 1e-12
        keys = {"pos": numbers(inertia.center), "mass": numbers(inertia.mass)}
        keys["fullinertia"] = numbers(moments, tensor[np.triu_indices(3, 1)])
        bodies[name].insert(0, Element("inertial", keys))


def _frames(holder: Element) -> Iterator[Element]:
    yield holder
    for frame in holder.findall("frame"):
        yield from _frames(frame)


def _delay_keys(delay: float, step: float) -> dict[str, str]:
    return {"delay": numbers(delay), "nsample": str(math.ceil(delay / step) + 2), "interp": "linear"}


def _set_drives(
    root: Element, joints: Mapping[str, Element], setup: RobotSetup, delays: Mapping[str, dict[str, str]]
) -> None:
    """Replace the actuators that differ from the drives. They keep their names and their places in `ctrl`."""
    holder, drives = section(root, "actuator"), setup.joint_drives()
    for other in root.findall("actuator")[:-1][::-1]:
        holder[:0] = other[:]
        root.remove(other)
    given = {key for element in root.iter() if element.tag in ACTUATORS for key in element.attrib}
    has_defaults = any(element.tag in ACTUATORS for element in root.iterfind("default/*"))
    has_joint_limits = root.find(".//*[@actuatorfrcrange]") is not None
    for name, element in joints.items():
        joint, drive = setup.model.joint[name], drives.get(name)
        targets = ("tendon",) if joint.tendon else ("joint", "jointinparent")
        own = [old for old in holder if name in (old.get(key, "").strip() for key in targets)]
        if drive is None or not _is_as_in_file(joint, drive):
            place = list(holder).index(own[0]) if own else len(holder)
            holder[:] = [old for old in holder if old not in own]
            if (drive and drive.commanded_in) != (joint.actuator and joint.actuator.commanded_in) or len(
                own
            ) > 1:
                _drop_keyframe_commands(root)
            label = own[0].get("name", "") if own else "" if name in _named(holder, "*") else name
            own = [_actuator(joint, drive, label, has_defaults)] if drive else []
            holder[place:place] = own
            element.attrib |= {"actuatorfrclimited": "false"} if has_joint_limits else {}
        for actuator in own:  # the joint's losses include those that the file gave its actuators
            actuator.attrib |= dict.fromkeys(given & {"armature", "damping", "delay"}, "0") | delays.get(
                name, {}
            )


def _is_as_in_file(joint: Joint, drive: Drive) -> bool:
    servo, old = drive.servo or Servo(), joint.actuator
    gains = (drive.commanded_in, servo.kp or 0.0, servo.kd or 0.0, torque_limit(joint, drive))
    return old is not None and gains == (old.commanded_in, old.kp, old.kd, joint.max_torque)


def _drop_keyframe_commands(root: Element) -> None:
    for key in root.iterfind("keyframe/key"):
        key.attrib = {name: text for name, text in key.attrib.items() if name not in ("ctrl", "act")}


def _actuator(joint: Joint, drive: Drive, name: str, has_defaults: bool) -> Element:
    """Return an actuator that takes the drive's command in SI units. It cancels any default attributes."""
    mode, servo, old = drive.commanded_in, drive.servo or Servo(), joint.actuator or Actuator()
    kp, kd = (servo.kp or 0.0) * (mode == "position"), (servo.kd or 0.0) * (mode != "torque")
    keys = ({"name": name} if name else {}) | {"tendon" if joint.tendon else "joint": joint.name}
    if old.time_constant:
        tag, gain = "general", {"position": kp, "velocity": kd}.get(mode, 1.0)
        keys |= {"gaintype": "fixed", "gainprm": numbers(gain), "dyntype": "filterexact"}
        keys |= {"dynprm": numbers(old.time_constant), "biastype": "affine", "biasprm": numbers(0, -kp, -kd)}
    elif mode == "position":
        tag, keys = mode, keys | {"kp": numbers(kp), "kv": numbers(kd)}
        keys |= {"inheritrange": "0", "timeconst": "0"} if has_defaults else {}
    else:
        tag, keys = ("velocity", keys | {"kv": numbers(kd)}) if mode == "velocity" else ("motor", keys)
    keys |= _NEUTRAL if has_defaults else {}
    if old.commands and old.commanded_in == mode:
        keys |= {"ctrllimited": "true", "ctrlrange": numbers(old.commands)}
    if (limit := torque_limit(joint, drive)) < math.inf:
        ends = old.torques if old.torques and limit == joint.max_torque else (-limit, limit)
        keys |= {"forcelimited": "true", "forcerange": numbers(ends)}
    return Element(tag, keys)
