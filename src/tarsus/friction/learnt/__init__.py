"""The friction of material pairs, learnt from slip onsets and scans by a Gaussian process.

`harmonics` and `kernel` are the prior. `process`, `doubt`, `estimate` and `model` predict, by NumPy alone.
`training` and `validation` fit and check a model, through `evidence`, `regression` and `scatter`.
"""

from tarsus.friction.learnt.materials import Materials
from tarsus.friction.learnt.model import FrictionModel, Score

__all__ = ["FrictionModel", "Materials", "Score"]
