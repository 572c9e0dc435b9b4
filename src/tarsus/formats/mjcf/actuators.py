"""Actuators, as the drives of the joints and fixed tendons that they move."""

import math
from dataclasses import dataclass

from tarsus.formats.mjcf.bodies import Bodies
from tarsus.formats.mjcf.defaults import ACTUATORS
from tarsus.formats.mjcf.loads import Loads
from tarsus.formats.mjcf.nodes import Node
from tarsus.formats.mjcf.tendons import Tendons
from tarsus.model.robot import Actuator, Joint

_LAW_KEYS = ("gainprm", "biasprm", "gaintype", "biastype", "kp", "kv", "dampratio")


@dataclass
class _Law:
    """force = gain × ctrl + bias[0] + bias[1] × length + bias[2] × its rate"""

    gain: float = 1.0
    bias: tuple[float, ...] = (0.0, 0.0, 0.0)
    gain_type: str = "fixed"
    bias_type: str = "none"

    def follow(self, node: Node) -> None:
        """All kinds of actuator share their defaults, so each layer changes the same few numbers."""
        if node.tag == "general":
            self.gain = (*node.all_numbers("gainprm"), self.gain)[0]
            given = node.all_numbers("biasprm")[:3]
            self.bias = given + self.bias[len(given) :]
            self.gain_type = node.attributes.get("gaintype", self.gain_type)
            self.bias_type = node.attributes.get("biastype", self.bias_type)
            return
        self.gain_type, self.bias_type = "fixed", "none" if node.tag == "motor" else "affine"
        if node.tag == "motor":
            self.gain = 1.0
        elif node.tag == "velocity":
            self.gain = node.amount("kv", self.gain)
            self.bias = (0.0, 0.0, -self.gain)
        elif node.tag == "position":  # a positive third number is a damping ratio
            self.gain = node.amount("kp", self.gain)
            damping = -node.amount("kv") if node.has("kv") else node.number("dampratio", self.bias[2])
            self.bias = (self.bias[0], -self.gain, damping)


def read_actuators(bodies: Bodies, tendons: Tendons, loads: Loads) -> None:
    for node in bodies.root.within("actuator", *ACTUATORS):
        law = _Law()
        for layer in (*bodies.defaults.layers(node), node):
            law.follow(layer)
        bodies.defaults.apply(node).accept(*_LAW_KEYS)
        _, stiffness, damping = law.bias = law.bias if law.bias_type == "affine" else (0.0, 0.0, 0.0)
        is_affine = law.gain_type == "fixed" and law.bias_type in ("none", "affine")
        if not is_affine or stiffness > 0 or (damping > 0 and stiffness != -law.gain):
            node.leave_out("These actuators are neither sources of force nor servos, and were left out")
        elif joint := _target(node, bodies, tendons):
            _add(node, law, joint, bodies, loads)
        else:
            node.leave_out("Only hinges, slides and fixed tendons can be driven, so these were left out")
    for name, node in bodies.joint_nodes.items():
        limit = _largest(node, node.limits("actuatorfrclimited", "actuatorfrcrange"))
        bodies.change(name, max_torque=min(bodies.joints[name].max_torque, limit))


def _target(node: Node, bodies: Bodies, tendons: Tendons) -> str | None:
    for key in ("joint", "jointinparent"):
        if node.has(key):
            joint = node.named(key, bodies.joints, "joint")
            return joint.name if joint.has_one_axis else None
    if node.has("tendon") and node.named("tendon", tendons.nodes, "tendon").tag == "fixed":
        return tendons.joint(node.text("tendon"))
    return None


def _add(node: Node, law: _Law, name: str, bodies: Bodies, loads: Loads) -> None:
    """Several actuators on one joint add up."""
    joint, gear = bodies.joints[name], node.some("gear", 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)[0]
    kp, kd = (-number * gear**2 + 0.0 for number in law.bias[1:])
    if kd < 0:
        inertia = loads.of_tendon(dict(joint.tendon)) if joint.tendon else loads.of_joint(name)
        kd = 2 * law.bias[2] * math.sqrt(kp * inertia)
    if not (gear and (law.gain or kp or kd)):
        node.leave_out("These actuators can give no force, and were left out")
        return
    limit = abs(gear) * _largest(node, node.limits("forcelimited", "forcerange"))
    commands = _commands(node, law, joint, gear)
    if commands and not (kp or kd):
        limit = min(limit, max(map(abs, commands)))
    if joint.actuator:
        node.note("These actuators were added to earlier ones on their joints, without ranges of commands")
        kp, kd, limit, commands = (
            kp + joint.actuator.kp,
            kd + joint.actuator.kd,
            limit + joint.max_torque,
            None,
        )
    if law.bias[0] and not (kp or kd):
        node.note("The constant forces of these actuators only act as part of a command")
    if node.attributes.get("dyntype", "none") != "none":
        node.attributes.asked.discard("dyntype")
    bodies.change(name, actuator=Actuator(kp, kd, commands), max_torque=limit)


def _commands(node: Node, law: _Law, joint: Joint, gear: float) -> tuple[float, float] | None:
    """The range of ctrl, as the positions, velocities or torques that it asks of the joint."""
    ends = node.limits("ctrllimited", "ctrlrange")
    if (share := node.amount("inheritrange", 0.0)) and math.isfinite(joint.upper - joint.lower):
        middle, half = (joint.upper + joint.lower) / 2, share * (joint.upper - joint.lower) / 2
        ends = (middle - half, middle + half)
    if ends is None:
        return None
    slope = law.bias[1] or law.bias[2]
    low, high = sorted(
        (law.gain * end + law.bias[0]) * (-1 / (slope * gear) if slope else gear) for end in ends
    )
    return low, high


def _largest(node: Node, limits: tuple[float, float] | None) -> float:
    low, high = limits or (-math.inf, math.inf)
    if low != -high:
        node.note("A drive's limit of force is the same both ways, so the larger end was taken for")
    return max(abs(low), abs(high))
