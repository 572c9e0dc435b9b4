"""Reads MuJoCo's MJCF files, as robots and as the keys of a scene.

`mjcf_file` is the entry point. It runs these stages:
- `nodes` parses the XML with its includes, and `composition` expands <attach> and <replicate>.
- `settings` reads <compiler> and <option>, and `defaults` applies the default classes.
- `elements` reads bodies, tendons, actuators, equalities, sensors and keyframes.
- `robot_split` divides the bodies into robots.
- `contacts` finds the colliding pairs and their friction, and `terrain` converts the world's geoms.
- `unread` reports all that no stage has read. What could change the motion is refused.
- `loop_closure` moves the start configuration onto the equality constraints.

`writing` goes the other way, and writes a scene's robot as MJCF.
"""

from tarsus.formats.robots.mjcf.mjcf_file import MjcfFile
from tarsus.formats.robots.mjcf.nodes import is_mjcf

__all__ = ["MjcfFile", "is_mjcf"]
