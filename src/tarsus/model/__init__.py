"""Frozen, typed descriptions in SI units: robots, their hardware, and the scene. No Numba, no files."""

from tarsus.model.checks import check_references
from tarsus.model.controllers import Foothold, JointTable, Trajectory, Trot, Walk
from tarsus.model.drives import Drive
from tarsus.model.geometry import Array, Box, Capsule, Cylinder, Mesh, Pose, Shape, Sphere, Vector
from tarsus.model.local_control import Servo
from tarsus.model.pad_shapes import ArrayFile
from tarsus.model.pads import Pad
from tarsus.model.repair import integrable_inertias
from tarsus.model.resolution import resolve_drives
from tarsus.model.robot import Inertia, Joint, Link, Mimic, Robot
from tarsus.model.scene import Fidelity, RobotSetup, Scene
from tarsus.model.section import Source, matching
from tarsus.model.sensors import Encoder, ForceTorque, Imu
from tarsus.model.terrain import Terrain, Triangles, terrain_height

__all__ = [
    "Array",
    "ArrayFile",
    "Box",
    "Capsule",
    "Cylinder",
    "Drive",
    "Encoder",
    "Fidelity",
    "Foothold",
    "ForceTorque",
    "Imu",
    "Inertia",
    "Joint",
    "JointTable",
    "Link",
    "Mesh",
    "Mimic",
    "Pad",
    "Pose",
    "Robot",
    "RobotSetup",
    "Scene",
    "Servo",
    "Shape",
    "Source",
    "Sphere",
    "Terrain",
    "Trajectory",
    "Triangles",
    "Trot",
    "Vector",
    "Walk",
    "check_references",
    "integrable_inertias",
    "matching",
    "resolve_drives",
    "terrain_height",
]
