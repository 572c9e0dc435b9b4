"""A scene from a scene file, a robot's file, or the name of a bundled example."""

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tarsus.errors import TarsusError, TarsusWarning, located, suggest
from tarsus.formats.beam_expansion import fit_keys, with_beams
from tarsus.formats.beam_file import read_beam_fit
from tarsus.formats.efficiency_tables import read_efficiency_tables
from tarsus.formats.file_memory import remembered
from tarsus.formats.files import MEGABYTE, nearest_file, read_text
from tarsus.formats.friction_laws import find_friction_files, with_baked_friction
from tarsus.formats.joint_tables import read_joint_table
from tarsus.formats.mjcf import is_mjcf
from tarsus.formats.mjcf_scenes import MjcfScenes
from tarsus.formats.overrides import apply_overrides
from tarsus.formats.pad_files import PAD_FILES
from tarsus.formats.paths import Locator
from tarsus.formats.robot_file import MAX_SIZE as MAX_ROBOT_SIZE
from tarsus.formats.robot_file import RobotFile, read_urdf_file
from tarsus.formats.scene_errors import explain
from tarsus.formats.scene_layers import Layer, laid_over
from tarsus.formats.terrain_files import WORLD_FILES
from tarsus.formats.yaml_tree import parse_yaml
from tarsus.model import JointTable, Link, Pad, Pose, Robot, Scene, Source
from tarsus.model.checks import check_references
from tarsus.model.section import KeyPath

VERSION = 1
MAX_SIZE = 1 * MEGABYTE
MAX_EXTENDED = 16  # files in a chain of `extends`
EXAMPLES = Path(__file__).parents[1] / "examples"

_ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml", ".sdf", ".mjcf")


def load(source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Scene:
    """The scene in a scene file, or in the bundled example of that name.

    A URDF or xacro file gives a scene with one passive robot, named `robot`. An MJCF file gives all that
    it holds, with its main robot under that name. `overrides` replace the file's values and are keyed by
    dotted paths, such as "robots.robot.base". Suspect input is reported as a TarsusWarning, bad input as
    a TarsusError.
    """
    path = _find(os.fspath(source))
    data, origin = overridden_keys(path, overrides or {})
    files = NamedFiles(path.parent, origin)
    files.read_into(data)
    try:
        scene = Scene.model_validate(data).with_source(origin)
    except ValidationError as error:
        raise explain(error, data, origin) from None
    scene, about_beams = with_beams(scene)
    scene, about_friction = with_baked_friction(scene)
    for warning in (*files.warnings(), *about_beams, *about_friction, *check_references(scene)):
        warnings.warn(warning, TarsusWarning, stacklevel=2)
    return scene


def load_pad(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> Pad:
    """One pad without a scene, on a link called "foot". Its paths start at the working directory."""
    pad: dict[str, Any] = {"link": "foot"}
    apply_overrides(pad, keys)
    apply_overrides(pad, overrides)
    data = {"robots": {"robot": {"model": Robot("", (Link("foot"),)), "pads": {"pad": pad}}}}
    try:
        NamedFiles(Path(), Source()).read_into(data)
        return Scene.model_validate(data).robots["robot"].pads["pad"]
    except (ValidationError, TarsusError) as fault:
        error = explain(fault, data, Source()) if isinstance(fault, ValidationError) else fault
        raise TarsusError(
            error.message, error.where.removeprefix("robots.robot.pads.pad").lstrip(".")
        ) from None


def example_names() -> list[str]:
    """The bundled scenes, which `load` takes by name."""
    return _bundled(".yaml")


def _bundled(suffix: str) -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob(f"*{suffix}"))


@remembered
def _find(source: str) -> Path:
    if found := Locator(Path()).file(source):
        return Path(source) if found == Path(source).absolute() else found
    if source in example_names():
        return EXAMPLES / f"{source}.yaml"
    if source.replace("-", "_").isidentifier() and not os.path.lexists(source):
        raise TarsusError(f"There is no such file or example. {suggest(source, example_names())}", source)
    return Path(source)


def overridden_keys(path: Path, overrides: Mapping[str, Any]) -> Layer:
    """A scene file's keys as they are typed, with those of the files that it extends, after the overrides."""
    data, source = _extended_keys(path, ())
    source = replace(source, overrides=apply_overrides(data, overrides))
    check_version(data, source, "scene", VERSION)
    if "extends" in data:
        raise source.error(("extends",), "Only a file can extend another. Write this key into the scene.")
    return data, source


@remembered
def _extended_keys(path: Path, extending: tuple[Path, ...]) -> Layer:
    data, lines = _contents(path)
    source, chain = Source(str(path), lines), (*extending, path.resolve())
    check_version(data, source, "scene", VERSION)
    if (reference := data.pop("extends", None)) is None:
        return data, source
    if not isinstance(reference, str):
        raise source.error(("extends",), "Give the path of one scene file, or the name of an example.")
    base = NamedFiles(path.parent, source).extended(reference)
    if base.resolve() in chain:
        message = f'"{reference}" leads back to this file. Remove one "extends" from the circle.'
        raise source.error(("extends",), message)
    if len(chain) == MAX_EXTENDED:
        raise source.error(("extends",), f"Over {MAX_EXTENDED} files extend each other. Merge some.")
    return laid_over(_extended_keys(base, chain), (data, source))


def _contents(path: Path) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    suffix = path.suffix.lower()
    text = read_text(path, MAX_SIZE if suffix in (".yaml", ".yml", ".json") else MAX_ROBOT_SIZE)
    if suffix in _ROBOT_SUFFIXES or text.lstrip().startswith("<"):
        return {"world": path} if is_mjcf(path) else {"robots": {"robot": {"model": path}}}, {}
    data, lines = parse_yaml(read_text(path, MAX_SIZE), str(path))
    if not isinstance(data, dict):
        what = "is empty" if data is None else "is neither a scene nor a robot"
        raise TarsusError(
            f"This file {what}. A scene starts: robots: {{robot: {{model: my.urdf}}}}", str(path)
        )
    if data.keys() >= {"scene", "parameters"}:
        raise TarsusError("This file is a study. Give it to tarsus sweep, optimize or identify.", str(path))
    return data, lines


def check_version(data: dict[str, Any], source: Source, kind: str, newest: int) -> None:
    version = data.get("version")
    if isinstance(version, str) and re.fullmatch(r"\d{1,9}", version):
        version = data["version"] = int(version)
    if isinstance(version, int | float) and version > newest:
        message = (
            f"This {kind} has version {version}, and this Tarsus reads version {newest}. Upgrade Tarsus."
        )
        raise source.error(("version",), message)


@remembered
def _file_in(folder: Path, reference: str) -> Path | None:
    return Locator(folder).file(reference)


class NamedFiles:
    """Reads the robots and the tables that a scene names, each once."""

    def __init__(self, folder: Path, source: Source) -> None:
        self.folder = folder
        self.source = source
        self.found: dict[KeyPath, Path] = {}
        self.robots: dict[Path, RobotFile] = {}
        self.mjcf = MjcfScenes(source)
        self.tables: dict[tuple[Path, str], JointTable] = {}
        self.pad_files: dict[tuple[Path, str], Any] = {}
        self.world_files: dict[tuple[Path, str, str], tuple[Any, list[str]]] = {}

    def read_into(self, data: dict[str, Any]) -> None:
        find_friction_files(data.get("friction"), self._locate)
        self._read_mjcf_world(data)
        robots = data.get("robots")
        for name, setup in robots.items() if isinstance(robots, dict) else ():
            if isinstance(setup, dict):
                self._read_model(data, setup, ("robots", name, "model"))
                self._read_table(setup, ("robots", name, "controller", "file"))
                read_efficiency_tables(setup, ("robots", name), self._locate)
                self._read_pads(setup.get("pads"), ("robots", name, "pads"))
                self._read_fits(setup.get("beams"), ("robots", name, "beams"))
        self._read_world(data)
        self.mjcf.check_keyframes(data)

    def extended(self, reference: str) -> Path:
        return self._locate(reference, ("extends",), ".yaml")

    def warnings(self) -> list[str]:
        found = [(robot.path, robot.warnings) for robot, _ in self.robots.values()]
        found += [(file.path, tuple(repairs)) for file, repairs in self.world_files.values()]
        return [located(text, path) for path, texts in found for text in texts] + list(self.mjcf.warnings())

    def _read_mjcf_world(self, data: dict[str, Any]) -> None:
        if isinstance(reference := data.get("world"), str | Path):
            path = reference if isinstance(reference, Path) else self._locate(reference, ("world",), ".xml")
            if not is_mjcf(path):
                raise self.source.error(("world",), "This is no MJCF file. Name a URDF as a robot's `model`.")
            self.found["world",], data["world"] = path, str(path)
            self.mjcf.add_world(path, data)

    def _read_world(self, data: dict[str, Any]) -> None:
        for (section, kind), read in WORLD_FILES.items():
            for name, part in data[section].items() if isinstance(data.get(section), dict) else ():
                if (
                    isinstance(part, dict)
                    and part.get("type") == kind
                    and isinstance(part.get("file"), str | Path)
                ):
                    path = self._locate(str(part["file"]), (section, name, "file"), ".stl")
                    if (path, section, kind) not in self.world_files:
                        self.world_files[path, section, kind] = remembered(read)(path)
                    part["file"] = self.world_files[path, section, kind][0]

    def _read_model(self, data: dict[str, Any], setup: dict[str, Any], key: KeyPath) -> None:
        reference = setup.get("model")
        if reference is None and setup.get("beams"):
            setup["model"] = Robot(
                str(key[1]), (Link("base" if setup.get("base") == "floating" else "world"),)
            )
        if not isinstance(reference, str | Path):
            return
        path = reference if isinstance(reference, Path) else self._locate(reference, key, ".urdf")
        self.found[key] = path
        if path not in self.robots and is_mjcf(path):
            self.mjcf.add_robot(path, data, setup, key[:-1])
            return
        if path not in self.robots:
            self.robots[path] = read_urdf_file(path)
        setup["model"], start = self.robots[path]
        if any(start.position):
            setup.setdefault("position", start.position)
        if start.rotation != Pose().rotation:
            setup.setdefault("rpy", start.rpy)

    def _read_table(self, setup: dict[str, Any], key: KeyPath) -> None:
        controller, robot = setup.get("controller"), setup.get("model")
        if not isinstance(controller, dict) or controller.get("type") != "trajectory":
            return
        if isinstance(controller.get("file"), str | Path) and isinstance(robot, Robot):
            path = self._locate(str(controller["file"]), key, ".csv")
            if (path, robot.path) not in self.tables:
                self.tables[path, robot.path] = remembered(read_joint_table)(path, robot)
            controller["file"] = self.tables[path, robot.path]

    def _read_pads(self, pads: Any, key: KeyPath) -> None:
        for name, pad in pads.items() if isinstance(pads, dict) else ():
            for (*sections, field), read in PAD_FILES.items():
                holder = pad.get(sections[0]) if sections and isinstance(pad, dict) else pad
                if isinstance(holder, dict) and isinstance(holder.get(field), str | Path):
                    path = self._locate(str(holder[field]), (*key, name, *sections, field), ".csv")
                    if (path, field) not in self.pad_files:
                        self.pad_files[path, field] = read(path)
                    holder[field] = self.pad_files[path, field]

    def _read_fits(self, beams: Any, key: KeyPath) -> None:
        for name, beam in beams.items() if isinstance(beams, dict) else ():
            if isinstance(beam, dict) and isinstance(beam.get("fit"), str | Path):
                beam["fit"] = fit_keys(
                    read_beam_fit(self._locate(str(beam["fit"]), (*key, name, "fit"), ".json"))
                )

    def _locate(self, reference: str, key: KeyPath, suffix: str) -> Path:
        overridden = any(key[:length] in self.source.overrides for length in range(len(key) + 1))
        base = None if overridden else self.source.inherited.get(key)
        folder = Path(base).parent if base else self.folder
        found = (overridden and _file_in(Path(), reference)) or _file_in(folder, reference)
        if found or reference in _bundled(suffix):
            return self.found.setdefault(key, found or EXAMPLES / f"{reference}{suffix}")
        if "://" in reference or "$(" in reference:
            cure = "Only local files are read; a package must be near the scene or in ROS_PACKAGE_PATH."
        else:
            folder = Locator(folder).folder
            cure = f"Paths start at {folder}. {nearest_file(folder / reference)}"
        raise self.source.error(key, f'There is no file "{reference}". {cure}')
