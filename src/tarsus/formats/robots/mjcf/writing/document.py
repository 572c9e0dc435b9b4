"""An MJCF file for a scene's robot: a changed copy of its own, or a new one."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tarsus.errors import TarsusError
from tarsus.formats.common.files import atomic_path
from tarsus.formats.robots.mjcf.mjcf_file import MjcfFile
from tarsus.formats.robots.mjcf.nodes import Node, read_nodes
from tarsus.formats.robots.mjcf.writing.attributes import section, set_attributes
from tarsus.formats.robots.mjcf.writing.bodies import new_model
from tarsus.model.scene import Scene
from tarsus.user_paths import refuse_other_kinds, refuse_to_overwrite, starts_with

_HEADING = "Written by `tarsus export`."


class MjcfDocument:
    """The file for one robot of a complete scene, whose drives have no motors, gears or linkages."""

    def __init__(self, scene: Scene, robot: str, path: Path) -> None:
        """Check that the robot can be written to `path`, before anything slow is done.

        Raises:
            TarsusError: If that would lose a file, or if the scene holds the robot together with parts that
                its file lacks.
        """
        setup = scene.robots[robot]
        self._robot, self._path, self._source = robot, path, Path(setup.model.path)
        self.is_copy = setup.model.lists_collisions  # only an MJCF file does
        files = {node.file for node in _walk(read_nodes(self._source))} if self.is_copy else {self._source}
        refuse_to_overwrite(path, *files)
        refuse_other_kinds(path, "an MJCF file", starts_with(f"<!-- {_HEADING}".encode()))
        given: dict[str, set[str]] = {"closures": set(), "springs": set(), "beams": set()}
        if self.is_copy:
            file = MjcfFile(self._source)
            for keys in map(file.robot_keys, file.robot_names):
                given = {kind: names | set(keys.get(kind, ())) for kind, names in given.items()}
        for kind, names in given.items():
            if added := sorted(set(getattr(setup, kind)) - names):
                message = f'The export cannot write the scene\'s {kind}, such as "{added[0]}".'
                cure = "Describe them in an MJCF file of the robot, and fit that."
                raise TarsusError(f"{message} {cure}", scene.source.file)
        self._root(scene, {})

    def write(self, scene: Scene, delays: dict[str, float], remark: str) -> None:
        """Write the file, with each joint's delay [s]. The `remark` joins its heading, and has no "--"."""
        ElementTree.indent(root := self._root(scene, delays))
        with atomic_path(self._path) as temporary:
            text = f"<!-- {_HEADING} {remark} -->\n{ElementTree.tostring(root, encoding='unicode')}\n"
            temporary.write_text(text, encoding="utf-8")

    def _root(self, scene: Scene, delays: dict[str, float]) -> Element:
        root = self._copy() if self.is_copy else new_model(scene, self._robot)
        set_attributes(root, scene, self._robot, delays, self.is_copy)
        return root

    def _copy(self) -> Element:
        """Return the robot's file with its includes merged in, and its paths from the new folder."""
        nodes, folder = read_nodes(self._source), self._source.parent
        given = {key: text for node in nodes.take("compiler") for key, text in node.attributes.items()}
        folders = {
            key: folder / given.get(key, given.get("assetdir", "")) for key in ("meshdir", "texturedir")
        }

        def copied(node: Node) -> Element:
            element = Element(node.tag, dict(node.attributes))
            element.extend(map(copied, node.nodes))
            for key in (key for key in node.attributes if key.startswith("file")):
                name, start = (
                    node.attributes[key],
                    folders["texturedir" if node.tag == "texture" else "meshdir"],
                )
                if node.tag == "model":
                    element.set(key, _relative(folder / name, self._path.parent))
                elif not (start / name).exists() and (node.file.parent / name).exists():
                    element.set(key, _relative(node.file.parent / name, start))  # beside an included file
            return element

        root = copied(nodes)
        if any(key.startswith("file") for element in root.iter() for key in element.attrib):
            compiler = section(root, "compiler")
            compiler.attrib |= {key: _relative(own, self._path.parent) for key, own in folders.items()}
        return root


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.nodes:
        yield from _walk(child)


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
