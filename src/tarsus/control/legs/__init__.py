"""What any legged robot's model says about its legs: where they are, how it stands, and how strong it is.

`standing` is the entry point. Nothing here is compiled, and no name in the model is read. In order:

- `mechanism` has the kinematics of the whole robot, with its closed loops.
- `feet` finds what a foot stands on, and `anatomy` finds the legs.
- `strength` has the drives' limits, as seen at the joints.
- `statics` finds the ground forces and the torques that hold a pose.
- `inverse_kinematics` bends the legs into a pose that stands.
- `pose` chooses the standing pose, and refuses a robot that cannot hold it.
"""

from tarsus.control.legs.anatomy import Leg
from tarsus.control.legs.feet import Foot
from tarsus.control.legs.pose import Standing, standing
from tarsus.control.legs.strength import Strength, strengths

__all__ = ["Foot", "Leg", "Standing", "Strength", "standing", "strengths"]
