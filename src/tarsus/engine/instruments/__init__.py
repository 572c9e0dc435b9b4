"""Real sensors: a layer that reads true values from the row of outputs and writes measured ones into it.

Each sensor samples on its own clock and draws its noise by sample number, so neither depends on the step.
`build` makes the `tables`, with the constant errors from `calibration`; `sampling` is the kernel.
"""

from tarsus.engine.instruments.build import Readings, build_instruments, reseeded
from tarsus.engine.instruments.sampling import measure
from tarsus.engine.instruments.tables import Instruments

__all__ = ["Instruments", "Readings", "build_instruments", "measure", "reseeded"]
