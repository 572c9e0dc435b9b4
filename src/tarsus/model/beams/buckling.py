"""The axial load at which a beam buckles."""

import numpy as np

from tarsus.model.beams.description import Beam
from tarsus.model.beams.layout import legs_of

FREE_TIP, GUIDED_TIP = 2.0, 1.0  # Euler's effective length factors, with the root clamped
_SLICES = 24  # of each leg: the load of a uniform column is then 0.04% low


def buckling_load(beam: Beam) -> float:
    """Euler's load π² EI / (K l)² in N, for the beam laid out straight and bent about its weaker axis.

    For tapers and rigid legs it is the least eigenvalue P of (EI θ′)′ + P θ = 0 with a free tip, times
    (2 / K)². A slice at the distance a from the tip bends by its compliance times P times the tip's sway.
    """
    assert beam.material is not None
    legs, places = legs_of(beam), (np.arange(_SLICES) + 0.5) / _SLICES
    length, arms, compliances = sum(leg.length for leg in legs), [], []
    for leg in (leg for leg in legs if len(leg.places)):
        arms += list(length * (1 - leg.span[0]) - leg.length * places)
        compliances += [
            leg.length / _SLICES / min(leg.cut(at).rigidities(beam.material)[1:]) for at in places
        ]
    sway = np.minimum.outer(arms, arms) * np.sqrt(np.outer(compliances, compliances))
    factor = beam.effective_length_factor or FREE_TIP
    return (FREE_TIP / factor) ** 2 / float(np.linalg.eigvalsh(sway)[-1])
