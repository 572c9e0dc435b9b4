"""From an elastic body to a small model of it.

`fem` assembles a pad and condenses it to its contact nodes, and `condensed` keeps the result. `equivalent`
derives the spring-damper pad that stands for it, and `press` loads either quasi-statically. `bottoming` has
the law by which both stiffen.
"""

from tarsus.elasticity.condensed import Condensed, condense
from tarsus.elasticity.equivalent import contact_model, equivalent_pad, simulated_pad
from tarsus.elasticity.nodes import contact_nodes, rigid_modes

__all__ = [
    "Condensed",
    "condense",
    "contact_model",
    "contact_nodes",
    "equivalent_pad",
    "rigid_modes",
    "simulated_pad",
]
