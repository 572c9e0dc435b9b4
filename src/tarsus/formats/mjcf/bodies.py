"""All bodies of a file, as one tree of links and joints below the world."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tarsus.formats.mjcf.assets import Assets
from tarsus.formats.mjcf.defaults import Class, Defaults
from tarsus.formats.mjcf.geoms import Geom
from tarsus.formats.mjcf.nodes import Node, unused_name
from tarsus.formats.mjcf.settings import Settings, unit
from tarsus.formats.urdf import MAX_LINKS
from tarsus.model import Inertia, Joint, Link, Pose, Robot
from tarsus.model.geometry import ORIGIN, as_matrix, as_vector
from tarsus.model.masses import scaled

WORLD = "world"


class Place(NamedTuple):
    link: str
    link_from_place: Pose = Pose()


class Bodies:
    """A joint turns about its child's origin, and carries one link. So helper links lie between the joints
    of one body, and after a joint that is off the body's origin. What can never move is part of the world."""

    def __init__(self, root: Node) -> None:
        self.root, self.settings, self.defaults = root, Settings(root), Defaults(root)
        self.assets = Assets(root, self.settings, self.defaults)
        self.links = {WORLD: Link(WORLD)}
        self.joints: dict[str, Joint] = {}
        self.joint_nodes: dict[str, Node] = {}
        self.geoms: list[Geom] = []
        self.places = {WORLD: Place(WORLD)}  # of the bodies
        self.sites: dict[str, Place] = {}
        self._static_mass = 0.0
        self._given_names: dict[str, set[str]] = defaultdict(set)
        for world in root.take("worldbody"):
            self._reserve_names(world)
        for world in root.take("worldbody"):
            self._fill(list(self._contents(world, Pose(), self.defaults.main)), Place(WORLD))
        self._set_total_mass()

    def tree(self) -> Robot:
        return Robot("", tuple(self.links.values()), tuple(self.joints.values()))

    def change(self, joint: str, **changes: Any) -> None:
        self.joints[joint] = replace(self.joints[joint], **changes)

    def new_name(self, kind: str, wanted: str) -> str:
        name = unused_name(wanted, self._given_names[kind])
        self._given_names[kind].add(name)
        return name

    def add(self, joint: Joint, link: Link) -> None:
        if len(self.links) > MAX_LINKS:
            raise self.root.error(f"This model has more than {MAX_LINKS} bodies and joints. Merge some.")
        self.joints[joint.name], self.links[link.name] = joint, link

    def _reserve_names(self, holder: Node) -> None:
        for node in holder.nodes:
            kind = node.tag.removeprefix("free")
            if node.name and kind in ("body", "joint", "geom", "site"):
                if node.name in self._given_names[kind] or (kind, node.name) == ("body", WORLD):
                    raise node.error(f'There is already a {kind} "{node.name}". Rename one.')
                self._given_names[kind].add(node.name)
            if kind in ("body", "frame"):
                self._reserve_names(node)

    def _contents(self, holder: Node, pose: Pose, outer: Class) -> Iterator[tuple[Node, Pose, Class]]:
        """What a body holds, through its frames: each with the pose of its frame in the body."""
        own = self.defaults.for_children(holder, outer)
        for node in holder.take("body", "frame", "joint", "freejoint", "geom", "site", "inertial"):
            if node.tag == "frame":
                yield from self._contents(node, pose @ self.settings.pose(node), own)
            else:
                yield self.defaults.apply(node, own) if node.tag != "body" else node, pose, own

    def _fill(self, contents: list[tuple[Node, Pose, Class]], place: Place, body: Node | None = None) -> None:
        link, link_from_body = place
        geoms, inertia = [], None
        for node, pose, _ in contents:
            if node.tag == "geom":
                geoms.append(Geom(node, link, link_from_body @ pose, self.settings, self.assets))
            elif node.tag == "site":
                self.sites[node.name] = Place(link, link_from_body @ pose @ self.settings.span(node)[0])
            elif node.tag == "inertial" and body:
                inertia = self._inertial(node).moved(pose)
            elif node.tag != "body" and body is None:
                raise node.error(f"The world cannot have a <{node.tag}>. Move it into a <body>.")
        self.geoms += geoms
        if body and link != WORLD:
            self.links[link] = Link(link, self._inertia(inertia, geoms))
        elif body and self.settings.total_mass > 0:
            self._static_mass += self._inertia(inertia, geoms).mass
        for node, pose, own in contents:
            if node.tag == "body":
                self._add_body(node, Place(link, link_from_body @ pose @ self.settings.pose(node)), own)

    def _add_body(self, body: Node, place: Place, outer: Class) -> None:
        name = body.name or self.new_name("body", f"body{len(self.places)}")
        contents = list(self._contents(body, Pose(), outer))
        if place.link != WORLD or _has_joints(body):
            self._hang(
                name, place, [(node, pose) for node, pose, _ in contents if node.tag.endswith("joint")]
            )
            place = Place(name)
        self.places[name] = place
        self._fill(contents, place, body)

    def _hang(self, body: str, place: Place, joints: list[tuple[Node, Pose]]) -> None:
        parent, parent_from_body = place
        for number, (node, body_from_frame) in enumerate(joints, 1):
            name = node.name or self.new_name("joint", f"{body}_joint")
            joint = self._joint(node, name, body_from_frame)
            if joint.type == "floating" and (parent != WORLD or len(joints) > 1):
                raise node.error(
                    "A free joint is the only joint of a body in <worldbody>. Move or remove it."
                )
            body_from_child = joint.parent_from_child(joint.start or 0.0)
            is_body = number == len(joints) and not any(body_from_frame.apply(node.vector("pos", ORIGIN)))
            is_body |= number == len(joints) and joint.type in ("floating", "prismatic")
            child = body if is_body else self.new_name("body", f"{body}_{name}")
            pose = parent_from_body @ joint.parent_from_joint
            self.add(
                replace(joint, parent=parent, child=child, parent_from_joint=pose),
                Link(child, is_helper=True),
            )
            self.joint_nodes[name] = node
            parent, parent_from_body = child, body_from_child.inverse()
        if parent != body:
            self.add(
                Joint(self.new_name("joint", f"{body}_fixed"), "fixed", parent, body, parent_from_body),
                Link(body),
            )

    def _joint(self, node: Node, name: str, body_from_frame: Pose) -> Joint:
        """With the body, as the file draws it, in place of its parent."""
        kind = "free" if node.tag == "freejoint" else node.choice("type", "hinge", "slide", "ball", "free")
        node.accept("pos", "axis", "ref", "springref", "range", "limited", "springdamper", "align")
        node.accept("actuatorfrcrange", "actuatorfrclimited")
        joint = Joint(name, "floating", "", "", **passive_laws(node, self.settings))
        if kind == "free":
            return joint
        scale = 1.0 if kind == "slide" else self.settings.angle
        limits = node.limits("limited", "range") if self.settings.has("limit") else None
        lower, upper = (scale * end for end in limits or (-math.inf, math.inf))
        anchor = Pose(as_vector(body_from_frame.apply(node.vector("pos", ORIGIN))))
        if kind == "ball":
            return replace(joint, type="ball", parent_from_joint=anchor, upper=upper)
        axis = as_vector(body_from_frame.rotate(unit(node, "axis", node.vector("axis", (0.0, 0.0, 1.0)))))
        start, rest = (scale * node.number(key, 0.0) for key in ("ref", "springref"))
        joint = replace(joint, axis=axis, lower=lower, upper=upper, start=start or None, rest=rest)
        if kind == "slide":
            joint = replace(joint, type="prismatic")
        else:
            joint = replace(joint, type="revolute" if limits else "continuous", parent_from_joint=anchor)
        return replace(joint, parent_from_joint=joint.parent_from_child(-start))

    def _inertial(self, node: Node) -> Inertia:
        if node.has("fullinertia"):
            xx, yy, zz, xy, xz, yz = node.numbers("fullinertia", 6)
        else:
            (xx, yy, zz), xy, xz, yz = node.vector("diaginertia", ORIGIN), 0.0, 0.0, 0.0
        tensor = ((xx, xy, xz), (xy, yy, yz), (xz, yz, zz))
        return Inertia(node.amount("mass"), ORIGIN, tensor).moved(self.settings.pose(node))

    def _inertia(self, given: Inertia | None, geoms: list[Geom]) -> Inertia:
        settings, inertia = self.settings, given or Inertia()
        if settings.inertia_from_geoms == "true" or (settings.inertia_from_geoms == "auto" and given is None):
            first, last = settings.inertia_groups
            total = Inertia.total(geom.inertia() for geom in geoms if first <= geom.group <= last)
            inertia = total if total.mass > 0 else inertia
        if settings.least_inertia or settings.balances_inertia:
            moments, axes = np.linalg.eigh(np.array(inertia.tensor))
            moments = np.maximum(moments, settings.least_inertia)
            if settings.balances_inertia and moments[0] + moments[1] < moments[2]:
                moments[:] = moments.mean()
            inertia = replace(inertia, tensor=as_matrix(axes * moments @ axes.T))
        return replace(inertia, mass=max(inertia.mass, settings.least_mass))

    def _set_total_mass(self) -> None:
        mass = self._static_mass + sum(link.inertia.mass for link in self.links.values())
        if self.settings.total_mass > 0 and mass > 0:
            for name, link in self.links.items():
                self.links[name] = replace(
                    link, inertia=scaled(link.inertia, self.settings.total_mass / mass)
                )


def passive_laws(node: Node, settings: Settings) -> dict[str, Any]:
    """Of a joint or a tendon, as fields of a Joint."""
    laws = {key: node.amount(key, 0.0) for key in ("stiffness", "damping", "armature")}
    return laws | {"friction": node.amount("frictionloss", 0.0) * settings.has("frictionloss")}


def _has_joints(holder: Node) -> bool:
    inner = (node for node in holder.nodes if node.tag in ("body", "frame"))
    return any(node.tag in ("joint", "freejoint") for node in holder.nodes) or any(map(_has_joints, inner))
