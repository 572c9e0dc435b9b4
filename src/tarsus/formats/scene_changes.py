"""A loaded scene with some values changed, as `load` would give it, but without reading a file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from tarsus.errors import TarsusError
from tarsus.formats.beam_expansion import with_beams
from tarsus.formats.overrides import apply_overrides, next_key
from tarsus.formats.scene_errors import explain
from tarsus.model import Scene, Source
from tarsus.model.section import KeyPath

_SHAPING_BEAMS = ("beams", "closures", "joints", "base")
_NEEDS_FILES = "Changing this needs a file to be read. Give it to tarsus.load instead."


def with_overrides(scene: Scene, overrides: Mapping[str, Any]) -> Scene:
    """`overrides` are keyed by dotted paths. The parts that they leave alone stay the same objects.

    The values are checked. Whether their names refer to anything is for `check_references` to say.
    """
    if not overrides:
        return scene
    scene, unbuilt = _before_beams(scene, overrides)
    data, paths = _opened(scene), set(scene.source.overrides)
    for dotted, value in overrides.items():
        if _needs_files(scene, _open_along(data, scene, dotted)):
            raise TarsusError(_NEEDS_FILES, f'override "{dotted}"')
        paths |= apply_overrides(data, {dotted: value})
    source = replace(scene.source, overrides=frozenset(paths))
    try:
        changed = Scene.model_validate(data).with_source(source)
    except ValidationError as error:
        raise _explained(error, data, source) from None
    new = [name for name in changed.robots if name in unbuilt or not _has_beams(scene, name)]
    return with_beams(changed, new)[0]


def _has_beams(scene: Scene, name: str) -> bool:
    return name in scene.robots and bool(scene.robots[name].beams)


def _before_beams(scene: Scene, overrides: Mapping[str, Any]) -> tuple[Scene, list[str]]:
    """Takes the beams out of those robots' models whose beams may change. Also returns their names."""
    robots, names = dict(scene.robots), []
    for name, setup in scene.robots.items():
        prefix = f"robots.{name}."
        keys = {
            dotted.removeprefix(prefix).partition(".")[0] for dotted in overrides if dotted.startswith(prefix)
        }
        if not setup.beams or keys.isdisjoint(_SHAPING_BEAMS):
            continue
        if (given := scene.source.before_beams.get(name)) is not None:
            robots[name] = setup.replace(model=given.model, beams=given.beams, closures=given.closures)
            names.append(name)
        elif "beams" in keys:
            message = "A recording's scene has its beams built in. Load the scene's file to change them."
            raise scene.source.error(("robots", name, "beams"), message)
    return scene.replace(robots=robots) if names else scene, names


def _opened(value: Any) -> Any:
    """The outermost level of a value, as a scene file would give it."""
    match value:
        case BaseModel():
            return {key: item for key, item in value if key in value.model_fields_set}
        case dict():
            return dict(value)
        case tuple() | list():
            return list(value)
    return value


def _open_along(data: Any, section: Any, dotted: str) -> KeyPath:
    """Opens all that a path passes through, and returns its keys as far as they exist.

    A list that the scene leaves out is put in with its default, so that one of its entries can be set.
    """
    parts, path = dotted.split("."), []
    while parts and isinstance(data, dict | list):
        key, parts = next_key(data, parts, f'override "{dotted}"')
        path.append(key)
        held = _part(data, key)
        section = _part(section, key)
        if not parts or (held is None and not isinstance(section, tuple)):
            break
        data[key] = _opened(section if held is None else held)
        data = data[key]
    return tuple(path)


def _part(holder: Any, key: Any) -> Any:
    if isinstance(holder, list | tuple):
        return holder[key] if isinstance(key, int) and key < len(holder) else None
    if isinstance(holder, BaseModel):
        return vars(holder).get(key)
    return holder.get(key) if isinstance(holder, dict) else None


def _needs_files(scene: Scene, path: KeyPath) -> bool:
    """Whether this key took effect while a file was read."""
    match path:
        case ("world" | "keyframe" | "extends", *_) | ("robots", _, "keyframe"):
            return True
        case ("friction", int(index), key, *rest) if (pair := _part(scene.friction, index)) and pair.model:
            return key in ("between", "quantile") or (key == "field" and not (rest and pair.field))
    return False


def _explained(error: ValidationError, data: Any, source: Source) -> TarsusError:
    fault = explain(error, data, source)
    if fault.message.endswith("the path of a file."):
        return TarsusError(_NEEDS_FILES, fault.where)
    return fault
