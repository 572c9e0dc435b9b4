"""Loads a scene from a scene file, a robot's file, or the name of a bundled example."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tarsus.blas import single_threaded_blas
from tarsus.errors import TarsusError, TarsusWarning, suggest
from tarsus.formats.common.file_memory import remembered
from tarsus.formats.common.files import MEGABYTE, read_text
from tarsus.formats.common.paths import Locator
from tarsus.formats.common.validation import check_version, validate
from tarsus.formats.common.xml_tree import MAX_SIZE as MAX_ROBOT_SIZE
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.formats.friction.laws import with_baked_friction
from tarsus.formats.robots.mjcf import is_mjcf
from tarsus.formats.scenes.beam_expansion import with_beams
from tarsus.formats.scenes.deferred_overrides import apply_deferred, apply_or_defer
from tarsus.formats.scenes.extends import Layer, merge_layers
from tarsus.formats.scenes.friction_paths import is_by_name, pair_count
from tarsus.formats.scenes.named_files import EXAMPLES, NamedFiles, bundled
from tarsus.formats.scenes.overrides import apply_overrides, plain
from tarsus.model.base.section import KeyPath, Source
from tarsus.model.parts.pads import Pad
from tarsus.model.resolve.checks import check_references
from tarsus.model.robot.description import Link, Robot
from tarsus.model.scene import Scene

VERSION = 1
MAX_SIZE = 1 * MEGABYTE
MAX_EXTENDED = 16  # files in a chain of `extends`

ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml", ".sdf", ".mjcf")
RECORDING_SUFFIXES = (".h5", ".hdf5")


@single_threaded_blas()
def load(source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Scene:
    """Load and check a scene.

    A URDF or xacro file gives a scene with one passive robot, named `robot`. An MJCF file gives everything in
    it, with its main robot under that name.

    Args:
        source: the path of a scene, URDF, xacro or MJCF file, or the name of a bundled example.
        overrides: values that replace the file's, by dotted path, as in `{"robots.robot.base": "fixed"}`. A
            number is in SI units, and a text may give a unit.

    Returns:
        An immutable scene in SI units, whose attributes are the keys of a scene file.

    Raises:
        TarsusError: if a file is missing or invalid. The message names the file, the line and the cure.

    Warns:
        TarsusWarning: for input that is allowed but probably wrong.
    """
    path = find_scene(os.fspath(source))
    if path.suffix.lower() in RECORDING_SUFFIXES:
        cure = "Give the scene's file. In Python, `Recording.load(path).scene` is the scene that it stores."
        raise TarsusError(f"This is a recording, not a scene. {cure}", str(path))
    scene, files = _read(path, *overridden_keys(path, overrides or {}))
    scene, about_beams = with_beams(scene)
    scene, about_friction = with_baked_friction(scene)
    for warning in (*files.warnings(), *about_beams, *about_friction, *check_references(scene)):
        warnings.warn(warning, TarsusWarning, stacklevel=3)
    return scene


def _read(path: Path, data: dict[str, Any], source: Source) -> tuple[Scene, NamedFiles]:
    """Read the files that a scene names and validate it. Beams and friction laws are not processed yet."""
    own_pairs = pair_count(data)
    files = NamedFiles(path.parent, source)
    files.read_into(data)
    source = replace(source, underlay=files.defaults(), own_pairs=own_pairs)
    return validate(Scene, data, source).with_source(source), files


def load_pad(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> Pad:
    """Load one pad without a scene, on a link called "foot". Its paths start at the working directory."""
    pad: dict[str, Any] = {"link": "foot"}
    apply_overrides(pad, keys)
    apply_overrides(pad, overrides)
    data = {"robots": {"robot": {"model": Robot("", (Link("foot"),)), "pads": {"pad": pad}}}}
    try:
        NamedFiles(Path(), Source()).read_into(data)
        return validate(Scene, data, Source()).robots["robot"].pads["pad"]
    except TarsusError as error:
        raise TarsusError(
            error.message, error.where.removeprefix("robots.robot.pads.pad").lstrip(".")
        ) from None


def example_names() -> list[str]:
    """Return the names of the bundled scenes, which `load` accepts in place of a path."""
    return bundled(".yaml")


@remembered
def find_scene(source: str) -> Path:
    """Return the path of a scene's file, which may be a bundled example's."""
    if found := Locator(Path()).file(source):
        return Path(source) if found == Path(source).absolute() else found
    if source in example_names():
        return EXAMPLES / f"{source}.yaml"
    if source.replace("-", "_").isidentifier() and not os.path.lexists(source):
        raise TarsusError(f"There is no such file or example. {suggest(source, example_names())}", source)
    return Path(source)


def overridden_keys(path: Path, overrides: Mapping[str, Any]) -> Layer:
    """Return a scene file's keys as written, merged with the files that it extends and with the overrides."""
    data, source = _extended_keys(path, ())
    paths, deferred = apply_or_defer(data, overrides)
    source = replace(source, overrides=paths)
    check_version(data, source, "scene", VERSION)
    if "extends" in data:
        raise source.error(("extends",), "Only a file can extend another. Write this key into the scene.")
    if not deferred:
        return data, source
    try:
        scene = with_beams(_read(path, plain(data), source)[0])[0]
    except TarsusError:
        if any(map(is_by_name, deferred)):
            raise
        # The scene may be invalid only because it lacks a list that these overrides build.
        # Otherwise the same error is raised again when the caller validates the keys.
        return data, replace(source, overrides=paths | apply_overrides(data, deferred))
    return data, replace(source, overrides=paths | apply_deferred(data, deferred, scene))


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
    return merge_layers(_extended_keys(base, chain), (data, source))


def _contents(path: Path) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    """Return a scene file's keys and line numbers. A robot's file gives a minimal scene."""
    suffix = path.suffix.lower()
    text = read_text(path, MAX_SIZE if suffix in (".yaml", ".yml", ".json") else MAX_ROBOT_SIZE)
    if suffix in ROBOT_SUFFIXES or text.lstrip().startswith("<"):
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
