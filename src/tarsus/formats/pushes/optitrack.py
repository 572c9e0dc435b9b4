"""The CSV export of OptiTrack's Motive."""

from typing import Any

import numpy as np


def z_up_from_y_up() -> Any:
    """The rotation that takes (x, y, z) to (x, −z, y)."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec([np.pi / 2, 0, 0])
