"""What a parameter's dotted path says about joints: which it names, and which limb it can affect.

On a fixed base, the limbs of a robot move independently. One replay can then give a column of the Jacobian
for a parameter of each limb at once (Curtis, Powell and Reid, 1974).
"""

import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from tarsus.control.completion import complete
from tarsus.errors import suggest
from tarsus.formats.scenes.deferred_overrides import part_of
from tarsus.formats.scenes.friction_paths import is_by_name, value_of_pair
from tarsus.formats.scenes.scene_file import load
from tarsus.model.base.section import matching, path_key
from tarsus.model.base.units import unit_registry
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.scene import Scene
from tarsus.model.studies.amounts import Amount, known_unit
from tarsus.model.studies.identification import FittedParameter, IdentificationStudy
from tarsus.model.studies.study import Parameter

_BY_JOINT = ("joint_losses", "drives", "joint_springs")


def named_in(scene: Scene, path: str) -> tuple[list[str], list[str]]:
    """Return the joints or links that a path selects, and all that it could. Other paths have none."""
    match path.split("."):
        case ["robots", robot, section, pattern, _, *_] if robot in scene.robots:
            model = scene.robots[robot].model
            joints = [joint.name for joint in model.drivable_joints] if section in _BY_JOINT else []
            known = list(model.link) if section == "inertias" else joints
            return matching(pattern, known), known
    return [], []


def value_in(scene: Scene, parameter: Parameter, name: str) -> float | None:
    """Return the value that a complete scene gives a parameter, in its unit.

    Where the parameter stands for several joints or links, this is their mean. It is None if the scene has no
    number there.
    """
    values = [
        (value / _in_si(parameter.unit) - target.offset.to(parameter.unit)) / target.factor
        for target in parameter.targets(name)
        for value in _values_at(scene, target.path)
        if isinstance(value, float | int)
    ]
    return float(f"{sum(values) / len(values):.10g}") if values else None


def _in_si(unit: str) -> float:
    return float(unit_registry().Quantity(1.0, known_unit(unit)).to_base_units().magnitude) if unit else 1.0


def _values_at(scene: Scene, path: str) -> list[Any]:
    keys = path.split(".")
    if is_by_name(path):
        return [value_of_pair(scene, path)]
    found: list[Any] = [scene]
    if names := named_in(scene, path)[0]:
        setup, section, keys = scene.robots[keys[1]], keys[2], keys[4:]
        if section == "inertias":
            found = [vars(setup.model.link[name].inertia) for name in names]
        else:
            entries: dict[str, Any] = {"joint_losses": passive_laws(setup), "drives": setup.joint_drives()}
            found = [entries.get(section, setup.per_joint(setup.joint_springs)).get(name) for name in names]
    for key in keys:
        found = [part_of(holder, int(key) if key.isdecimal() else key) for holder in found]
    return found


def with_each_expanded(study: IdentificationStudy) -> IdentificationStudy:
    """Replace each parameter that says `each` by one for every joint or link that its glob selects."""
    if not any(parameter.each for parameter in study.parameters.values()):
        return study
    with warnings.catch_warnings(action="ignore"):  # they are given when the start values are read
        scene = complete(load(study.scene, study.set))
    parameters: dict[str, FittedParameter] = {}
    for name, parameter in study.parameters.items():
        for label, own in _expanded(study, scene, name) if parameter.each else [(name, parameter)]:
            if parameters.setdefault(label, own) is not own:
                raise study.source.error(("parameters", name), f'Two parameters are "{label}". Rename one.')
    return study.replace(parameters=parameters)


def _expanded(study: IdentificationStudy, scene: Scene, name: str) -> list[tuple[str, FittedParameter]]:
    parameter = study.parameters[name]
    path = parameter.path or name
    (names, known), keys = named_in(scene, path), path.split(".")
    if parameter.paths or not known:
        message = 'This needs one "path" with a glob, such as robots.robot.joint_losses.*.friction.'
        raise study.source.error(("parameters", name, "each"), message)
    if not names:
        message = f'Nothing matches "{keys[3]}". {suggest(keys[3].strip("*"), known)}'
        raise study.source.error(("parameters", name, "path"), message)
    found, (low, high) = [], parameter.bounds
    for item in names:
        own = parameter.replace(path=".".join([*keys[:3], path_key(item), *keys[4:]]), each=False)
        value = value_in(scene, own, name)
        if own.start is None and value is not None and low <= value <= high:
            own = own.replace(start=Amount(value, own.unit))
        found.append((f"{item} {name if parameter.path else keys[-1]}", own))
    return found


class Limbs:
    """The independent limbs of a scene. A limb is named by its first joint, and "" stands for all of them."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        """Find the limbs that are independent in all of `scenes`, which have the same robot."""
        self._scene, self._of_link = scenes[0], dict[str, str]()
        if all(map(_has_independent_limbs, scenes)):
            (self._model,) = (setup.model for setup in scenes[0].robots.values())
            for link in self._model.link:
                moving = [joint.name for joint in self._model.joints_to(link) if joint.type != "fixed"]
                self._of_link[link] = moving[0] if moving else ""

    def of_channel(self, channel: str) -> str:
        match channel.split("/"):
            case [_, "joints", joint, *_] if self._of_link and joint in self._model.joint:
                return self._of_link[self._model.joint[joint].child]
        return ""

    def of_paths(self, paths: Sequence[str]) -> str:
        limbs = set()
        for path in paths if self._of_link else ():
            names = named_in(self._scene, path)[0]
            links = names if ".inertias." in path else [self._model.joint[name].child for name in names]
            limbs |= {self._of_link[link] for link in links} or {""}
        return limbs.pop() if len(limbs) == 1 else ""


def _has_independent_limbs(scene: Scene) -> bool:
    setup, *others = scene.robots.values()
    is_tied = any(joint.mimic or joint.tendon for joint in setup.model.joints) or setup.model.equalities
    shares_a_part = setup.closures or setup.springs or setup.battery or setup.controller
    return not (others or setup.floats or setup.self_collision or is_tied or shares_a_part)


def column_groups(limbs: Sequence[str]) -> list[list[int]]:
    """Group parameters, given each one's limb, so that no two in a group affect the same limb."""
    by_limb: dict[str, list[int]] = {}
    for index, limb in enumerate(limbs):
        by_limb.setdefault(limb, []).append(index)
    alone = [[index] for index in by_limb.pop("", [])]
    return alone + [[at for at in group if at is not None] for group in zip_longest(*by_limb.values())]
