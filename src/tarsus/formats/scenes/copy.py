"""Writes a copy of a scene file with some values changed, keeping its comments and adjusting its paths."""

import io
import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from tarsus.errors import TarsusError
from tarsus.formats.common.files import atomic_path, read_text
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.formats.scenes.named_files import EXAMPLES, NamedFiles
from tarsus.formats.scenes.scene_file import MAX_SIZE, overridden_keys


def scene_keys(scene: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return a scene file's keys as they are written, with the overrides applied."""
    return overridden_keys(scene, overrides)[0]


def write_scene_copy(scene: Path, overrides: Mapping[str, Any], path: Path, heading: str) -> None:
    """Write a scene with overrides to `path`, with `heading` as a comment at the top.

    The files that the scene extends are merged in, and its paths are rewritten to start at the new folder.
    """
    data = scene_keys(scene, overrides)
    for (*sections, key), file in _named_files(scene, overrides).items():
        holder: Any = data
        for section in sections:
            holder = holder[section]
        holder[key] = path_from(file, path.parent)
    lines = ("".join(filter(str.isprintable, line)) for line in heading.splitlines())
    comment = "".join(f"# {line}\n" for line in lines)
    text = _with_comments(scene, data) or yaml_text(data)
    with atomic_path(path) as temporary:
        temporary.write_text(f"{comment}\n{text}", encoding="utf-8")


def yaml_text(data: Mapping[str, Any]) -> str:
    """Return keys as YAML in the style of a scene file."""
    return _dumped(_styled(data))


def _named_files(scene: Path, overrides: Mapping[str, Any]) -> dict[tuple[str | int, ...], Path]:
    data, source = overridden_keys(scene, overrides)
    files = NamedFiles(scene.parent, source)
    files.read_into(data)
    return files.found


def path_from(file: Path, folder: Path) -> str:
    """Name a bundled robot by its name, a nearby file by a relative path, and any other in full."""
    file = file.resolve()
    if file.parent == EXAMPLES.resolve() and file.suffix == ".urdf":
        return file.stem
    with suppress(ValueError):  # on Windows, there is no relative path to another drive
        relative = Path(os.path.relpath(file, folder.resolve()))
        if relative.parts.count("..") <= 3:
            return relative.as_posix()
    return file.as_posix()


def _with_comments(scene: Path, data: dict[str, Any]) -> str | None:
    """Edit the original text to hold `data`.

    Return None unless it reads back as `data`, in the same order.
    """
    with suppress(TarsusError, YAMLError, ValueError, KeyError, TypeError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        original = read_text(scene, MAX_SIZE)
        old = parse_yaml(original, "")[0]
        text = _dumped(_edited(_yaml().load(original), old, data))
        if _in_order(parse_yaml(text, "")[0]) == _in_order(data):
            return text
    return None


def _in_order(data: Any) -> Any:
    """Return keys in a form that is equal only for the same order. The numbers 0 and 0.0 are equal in it."""
    return json.loads(json.dumps(data), object_pairs_hook=tuple)


def _edited(node: Any, old: Any, new: Any) -> Any:
    """Return a YAML node with `new` in place of `old`. It is copied first, because an alias may share it."""
    if old == new:
        return node
    if isinstance(node, CommentedMap) and isinstance(new, dict) and old.keys() <= new.keys():
        copy: Any = CommentedMap()
        changes = {
            key: _edited(node[key], old[key], new[key]) if key in old else _styled(new[key]) for key in new
        }
    elif isinstance(node, CommentedSeq) and isinstance(new, list) and len(old) == len(new):
        copy = CommentedSeq(node)
        changes = dict(enumerate(map(_edited, node, old, new)))
    else:
        return _styled(new)
    for key, value in changes.items():
        copy[key] = value
    for attribute in (deepcopy(node.ca), node.fa):  # its comments and its style
        setattr(copy, attribute.attrib, attribute)
    if isinstance(copy, CommentedMap):
        _mark_stale_comments(copy, old, new)
    return copy


def _mark_stale_comments(node: CommentedMap, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Prefix the comment on a changed value with "was …", since a remark like "published" no longer holds."""
    for key, (_, _, comment, _) in node.ca.items.items():
        was = old.get(key)
        has_changed = isinstance(was, str | int | float) and was != new[key]
        if has_changed and comment and comment.value.startswith("#"):
            comment.value = f"# was {was}:{comment.value[1:]}"


def _styled(value: Any) -> Any:
    """Mark each list to be written on one line, or with a line for each of the mappings in it."""
    if isinstance(value, dict):
        return {key: _styled(item) for key, item in value.items()}
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return [_on_one_line(CommentedMap(item)) for item in value]
    return _on_one_line(CommentedSeq(value)) if isinstance(value, list) else value


def _on_one_line(node: CommentedMap | CommentedSeq) -> Any:
    node.fa.set_flow_style()
    return node


def _yaml() -> YAML:
    yaml = YAML(typ="rt", pure=True)
    yaml.preserve_quotes, yaml.width = True, 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def _dumped(data: Any) -> str:
    stream = io.StringIO()
    _yaml().dump(data, stream)
    return stream.getvalue()
