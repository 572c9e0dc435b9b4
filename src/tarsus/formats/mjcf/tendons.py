"""Tendons. A fixed one becomes a joint of its own; one between two sites becomes a spring."""

import math
from typing import Any

import numpy as np

from tarsus.formats.mjcf.bodies import WORLD, Bodies, Place, passive_laws
from tarsus.formats.mjcf.nodes import Node, unused_name
from tarsus.model import Joint, Link


class Tendons:
    def __init__(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self.fixed: dict[str, Joint] = {}  # by the tendon's name
        self.nodes: dict[str, Node] = {}
        self.springs: dict[str, dict[str, Any]] = {}
        for number, node in enumerate(bodies.root.within("tendon", "fixed", "spatial")):
            name = node.name or f"tendon{number}"
            self.nodes[name] = bodies.defaults.apply(node)
            if node.tag == "spatial":
                self._read_spatial(node, name)
            else:
                self._read_fixed(node, name)

    def joint(self, tendon: str) -> str:
        """The name of a fixed tendon's joint. It only gets one if something acts on it."""
        joint = self.fixed[tendon]
        if joint.name not in self._bodies.joints:
            self._bodies.add(joint, Link(joint.child, is_helper=True))
            self._bodies.joint_nodes[joint.name] = self.nodes[tendon]
        return joint.name

    def _read_fixed(self, node: Node, name: str) -> None:
        bodies = self._bodies
        terms = [(one_axis_joint(part, "joint", bodies), part.number("coef")) for part in node.take("joint")]
        terms = [(joint, factor) for joint, factor in terms if factor]
        if not terms:
            raise node.error('This tendon has no length. Give it a <joint> whose "coef" is not zero.')
        laws, limits = passive_laws(node, bodies.settings), self._limits(node)
        lower, upper = limits or (-math.inf, math.inf)
        slides = all(joint.type == "prismatic" for joint, _ in terms)
        rest = _rest_length(node)
        self.fixed[name] = Joint(
            bodies.new_name("joint", name),
            "prismatic" if slides else "revolute" if limits else "continuous",
            WORLD,
            bodies.new_name("body", f"{name}_tendon"),
            lower=lower,
            upper=upper,
            rest=sum(factor * joint.rest for joint, factor in terms) if rest is None else rest,
            tendon=tuple((joint.name, factor) for joint, factor in terms),
            **laws,
        )
        if limits or any(laws.values()):
            self.joint(name)

    def _limits(self, node: Node) -> tuple[float, float] | None:
        limits = node.limits("limited", "range")
        return limits if self._bodies.settings.has("limit") else None

    def _read_spatial(self, node: Node, name: str) -> None:
        if [part.tag for part in node.nodes] != ["site", "site"]:
            node.leave_out("Spatial tendons over more than two sites are not supported, and were left out")
            return
        first, second = (part.named("site", self._bodies.sites, "site") for part in node.take("site"))
        keys = tie_keys(node, first, second, self._bodies)
        if keys is None:
            return
        keys |= {key: node.amount(key, 0.0) for key in ("stiffness", "damping")}
        tree = self._bodies.tree()
        poses = tree.link_poses({joint.name: joint.rest for joint in tree.joints})
        start, end = ((poses[link] @ pose).position for link, pose in (first, second))
        rest = _rest_length(node)
        keys["length"] = float(np.linalg.norm(np.subtract(start, end))) if rest is None else rest
        if limits := self._limits(node):
            keys["max_length"] = limits[1]
            if limits[0] > 0:
                node.note("The lower limits of these spatial tendons are not supported, and were left out")
        self.springs[unused_name(name.replace("/", "_"), self.springs)] = keys


def _rest_length(node: Node) -> float | None:
    lengths = node.all_numbers("springlength")
    if len(set(lengths)) > 1:
        node.note("A spring has no dead band, so these tendons are relaxed at the middle of theirs")
    return None if set(lengths) <= {-1.0} else float(np.mean(lengths))


def one_axis_joint(node: Node, key: str, bodies: Bodies) -> Joint:
    joint = node.named(key, bodies.joints, "joint")
    if not joint.has_one_axis:
        raise node.error(f'"{joint.name}" is a {joint.type} joint. Name a hinge or a slide.')
    return joint


def tie_keys(node: Node, first: Place, second: Place, bodies: Bodies) -> dict[str, Any] | None:
    """The ends of a closure or a spring, as a scene gives them. None if they cannot move apart."""
    tree = bodies.tree()
    if tree.rigid_root(first.link) == tree.rigid_root(second.link):
        node.leave_out("These have both ends on one rigid body, and were left out")
        return None
    own, other = (second, first) if first.link == WORLD else (first, second)
    keys = {"link": own.link, "position": own[1].position, "other_position": other[1].position}
    return keys if other.link == WORLD else keys | {"other": other.link}
