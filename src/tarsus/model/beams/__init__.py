"""Slender flexible beams, and the chains of links and springs that stand for them.

`description` and `sections` hold a scene's keys; `layout` places the joints along a beam; `links` makes
links and joints of that; `mechanics` finds the chain's modes and its shape under a load; `buckling` finds
the load that it can bear along its axis, and `contact` how it gives where it is touched.
"""

from tarsus.model.beams.buckling import GUIDED_TIP, buckling_load
from tarsus.model.beams.contact import contact_law
from tarsus.model.beams.description import Beam, Fit
from tarsus.model.beams.layout import Leg, legs_of
from tarsus.model.beams.links import chain_of, joint_name
from tarsus.model.beams.mechanics import fastest_mode, natural_frequencies, static_shape, suitable_step

__all__ = [
    "GUIDED_TIP",
    "Beam",
    "Fit",
    "Leg",
    "buckling_load",
    "chain_of",
    "contact_law",
    "fastest_mode",
    "joint_name",
    "legs_of",
    "natural_frequencies",
    "static_shape",
    "suitable_step",
]
