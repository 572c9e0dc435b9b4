"""Writes a scene's robot as an MJCF file.

`document` is the entry point. It starts from the robot's own MJCF file, or else from the one that `bodies`
builds for a URDF. `attributes` then sets the scene's losses, inertias and drives in it.
"""

from tarsus.formats.robots.mjcf.writing.document import MjcfDocument

__all__ = ["MjcfDocument"]
