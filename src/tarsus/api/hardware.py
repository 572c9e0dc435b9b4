"""`tarsus.hardware`: lists the bundled robots, or gives every figure of one with its source."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tarsus.errors import TarsusError, suggest
from tarsus.formats.scenes.overrides import plain
from tarsus.model.base.section import Section
from tarsus.model.resolve.catalogue import ACTUATORS
from tarsus.model.resolve.catalogue.estimates import section_of
from tarsus.model.resolve.catalogue.robots import BundledRobot, Figures, find_robot, robot_names

_NOT_FIGURES = ("type", "joint", "side", "link")


def hardware(name: str | None = None) -> dict[str, Any]:
    """List the real robots that a scene can name as `hardware`, or describe one of them.

    Args:
        name: A robot's name, such as "unitree_g1". By default all are listed.

    Returns:
        What `tarsus hardware --json` prints. Without a name, that is each robot's title by its name. With a
        name, "drives" lists the joints of each actuator, and "actuators", "battery" and "sensors" hold the
        figures by scene key. Each figure has its "value" in SI units, its "source", and whether it is
        "estimated". If figures were identified from "logs", that has the credit and the measured "errors"
        [rad], and "intervals" has each such figure's "value" and 95% "range".

    Raises:
        TarsusError: If there is no robot of this name.
    """
    if name is None:
        return {robot.name: robot.title for robot in map(find_robot, robot_names()) if robot}
    if (robot := find_robot(str(name))) is None:
        raise TarsusError(f'There is no hardware "{name}". {suggest(str(name), robot_names())}')
    return {
        "name": robot.name,
        "title": robot.title,
        "source": robot.source,
        "notes": list(robot.notes),
        "drives": [plain(vars(group)) for group in robot.drives],
        "actuators": dict(_actuators(robot)),
        "battery": _bundled(robot.battery) if robot.battery else {},
        "sensors": {sensor: _bundled(figures) for sensor, figures in robot.sensors.items()},
        "logs": plain(robot.logs),
        "intervals": {
            figure: {"value": own.value, "range": list(own.range), "unit": own.unit}
            for figure, own in robot.intervals.items()
        },
    }


def _actuators(robot: BundledRobot) -> Iterator[tuple[str, dict[str, Any]]]:
    for group in robot.drives:
        entry = ACTUATORS.find(group.actuator)
        assert entry is not None
        yield entry.name, _figures(entry.part, entry.estimated, entry.basis, entry.source)


def _bundled(figures: Figures) -> dict[str, Any]:
    return _figures(section_of(figures), figures.estimated, figures.basis, "")


def _figures(
    part: Section, estimated: Collection[str], basis: Mapping[str, str], source: str
) -> dict[str, Any]:
    """A mark or a source that is given for a whole section holds for each of its keys."""
    found = {}
    for key, value in _values(part):
        section = key.partition(".")[0]
        found[key] = {
            "value": plain(value),
            "estimated": key in estimated or section in estimated,
            "source": basis.get(key) or basis.get(section) or source,
        }
    return found


def _values(part: Section) -> Iterator[tuple[str, Any]]:
    for key, value in part:
        if isinstance(value, Section) and key in part.model_fields_set:
            yield from ((f"{key}.{inner}", item) for inner, item in _values(value))
        elif key in part.model_fields_set and key not in _NOT_FIGURES:
            yield key, value
