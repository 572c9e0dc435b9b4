"""Files to descriptions and back: robots, meshes, scene files, tables, and the scene inside a recording."""

from tarsus.formats.beam_file import read_beam_fit
from tarsus.formats.files import atomic_path
from tarsus.formats.meshes import read_mesh
from tarsus.formats.onset_table import read_onsets, write_onsets
from tarsus.formats.overrides import parse_override
from tarsus.formats.robot_file import read_robot
from tarsus.formats.scene_changes import with_overrides
from tarsus.formats.scene_file import example_names, load
from tarsus.formats.schema import scene_schema
from tarsus.formats.stored_scene import scene_from_text, scene_to_text

__all__ = [
    "atomic_path",
    "example_names",
    "load",
    "parse_override",
    "read_beam_fit",
    "read_mesh",
    "read_onsets",
    "read_robot",
    "scene_from_text",
    "scene_schema",
    "scene_to_text",
    "with_overrides",
    "write_onsets",
]
