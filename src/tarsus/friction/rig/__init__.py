"""A virtual rig that pushes one rough surface over another, at the scale of their asperities.

`patches` cuts the two pieces that meet in a push, `contacts` finds their equilibrium at one place, and
`pushing` follows it along the push. `lab` turns the outcome into what a lab's sensors would log.
"""

from tarsus.friction.rig.lab import Session, record_session
from tarsus.friction.rig.pushing import Pushes, push

__all__ = ["Pushes", "Session", "push", "record_session"]
