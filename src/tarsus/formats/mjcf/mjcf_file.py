"""An MJCF file, as the keys of a scene."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tarsus.formats.mjcf.actuators import read_actuators
from tarsus.formats.mjcf.bodies import WORLD, Bodies
from tarsus.formats.mjcf.contacts import Contacts, friction_keys, material_name
from tarsus.formats.mjcf.equalities import Equalities
from tarsus.formats.mjcf.geoms import Surface
from tarsus.formats.mjcf.keyframes import Start, read_keyframes, start_at
from tarsus.formats.mjcf.leftovers import note_leftovers
from tarsus.formats.mjcf.loads import Loads, set_spring_dampers
from tarsus.formats.mjcf.nodes import read_nodes
from tarsus.formats.mjcf.parting import MAIN, groups_of, robot_of
from tarsus.formats.mjcf.scenery import FLOOR, scenery_keys
from tarsus.formats.mjcf.sensors import read_sensors
from tarsus.formats.mjcf.tendons import Tendons
from tarsus.model import Joint, Robot, integrable_inertias

Keys = dict[str, Any]


class MjcfFile:
    def __init__(self, path: Path) -> None:
        root = read_nodes(path)
        name = root.attributes.get("model", "").strip() or path.stem
        bodies = Bodies(root)
        loads, self._settings = Loads(bodies), bodies.settings
        set_spring_dampers(bodies, loads)
        tendons = Tendons(bodies)
        read_actuators(bodies, tendons, loads)
        equalities, contacts = Equalities(bodies, tendons), Contacts(bodies)
        self._parts = {
            "sensors": read_sensors(bodies),
            "closures": equalities.closures,
            "springs": tendons.springs,
        }
        self._surfaces = contacts.surfaces
        self._scenery, self._materials = scenery_keys(contacts.obstacles, bodies.assets)
        self.keyframes = read_keyframes(root)

        tree = replace(bodies.tree(), name=name, path=str(path.absolute()))
        self._tree = replace(tree, exclusions=contacts.exclusions, equalities=tuple(equalities.sums))
        ties = (*equalities.closures.values(), *tendons.springs.values())
        self._groups = groups_of(self._tree, [(tie["link"], tie["other"]) for tie in ties if "other" in tie])
        if not any(WORLD in group for group in self._groups.values()):
            for geom in bodies.geoms:
                if geom.link == WORLD and geom.is_shown and geom not in contacts.obstacles:
                    geom.node.note("These geoms of the world touch nothing, and are not drawn")
        note_leftovers(root)
        self._warnings = tuple(root.findings.sentences())

    @property
    def has_world(self) -> bool:
        """Whether it holds more than its main robot and a floor."""
        return len(self._groups) > 1 or bool(self._scenery["terrain"]) or self._settings.sets_physics

    def world_keys(self) -> Keys:
        """All but the robots."""
        keys = {"step": self._settings.step, "gravity": list(self._settings.gravity)}
        return keys | self._scenery | {"friction": friction_keys(self._surfaces.values(), self._materials)}

    def friction_on_floor(self) -> list[Keys]:
        """Of the main robot, on the file's ground or else on one that leaves friction to what touches it."""
        own = [surface for link, surface in self._surfaces.items() if link in self._groups[MAIN]]
        return friction_keys(own, {FLOOR: self._materials.get(FLOOR, Surface(0.0))})

    @property
    def robot_names(self) -> list[str]:
        return list(self._groups)

    def robot(self) -> Robot:
        """The main one."""
        model: Robot = self.robot_keys()["model"]
        return model

    def robot_keys(self, name: str = MAIN, keyframe: str | None = None) -> Keys:
        """The main robot's model holds the warnings about the whole file."""
        start = Start(self._tree) if keyframe is None else start_at(self.keyframes[keyframe], self._tree)
        group = self._groups[name]
        robot, base = robot_of(start.tree, group)
        warnings = (*(self._warnings if name == MAIN else ()), *integrable_inertias(robot)[1])
        keys: Keys = {"model": replace(robot, name=robot.name if name == MAIN else name, warnings=warnings)}
        for section, parts in self._parts.items():
            keys[section] = {key: dict(part) for key, part in parts.items() if part["link"] in group}
        for section, values in (("joints", start.positions), ("joint_velocities", start.velocities)):
            keys[section] = {joint: value for joint, value in values.items() if joint in robot.joint}
        keys["materials"] = {
            link: material_name(one) for link, one in self._surfaces.items() if link in group
        }
        keys["self_collision"] = len(keys["materials"]) > 1
        for closure in keys["closures"].values():
            if keyframe is not None and _spans_more_axes(start.tree, closure):
                del closure["other_position"]
        return {key: value for key, value in keys.items() if value} | (_base_keys(base) if base else {})


def _spans_more_axes(tree: Robot, closure: Keys) -> bool:
    """Only joints of one axis are moved to close a loop, so any other loop is closed as it starts."""
    first, second = (
        {joint.name for joint in tree.joints_to(closure.get(key, WORLD))} for key in ("link", "other")
    )
    return any(tree.joint[name].type in ("ball", "floating") for name in first ^ second)


def _base_keys(base: Joint) -> Keys:
    pose = base.parent_from_child()
    keys = {"position": list(pose.position), "rpy": list(pose.rpy)}
    if any(velocity := base.start_velocity):
        linear, angular = base.parent_from_joint.rotate([velocity[:3], velocity[3:]]).tolist()
        keys |= {"velocity": linear, "angular_velocity": angular}
    return keys
