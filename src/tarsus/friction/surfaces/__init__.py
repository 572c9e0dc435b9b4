"""From a surface's scan to three numbers: levelled normals, their histogram, and its code.

A map is an image of a surface seen from outside: x, the grain, points right, and y up.
"""

from tarsus.friction.surfaces.encoder import Encoder, bundled_encoder
from tarsus.friction.surfaces.heights import HeightMap
from tarsus.friction.surfaces.histograms import BINS, histogram, radius_of_tilt
from tarsus.friction.surfaces.scan import Scan
from tarsus.friction.surfaces.training import train_encoder

__all__ = [
    "BINS",
    "Encoder",
    "HeightMap",
    "Scan",
    "bundled_encoder",
    "histogram",
    "radius_of_tilt",
    "train_encoder",
]
