"""Fits scene values to measured logs by replaying their commands.

`runs` reads the logs and `windows` cuts them up; `replays` is the workers' job. `fitting` moves the
`unknowns`, `uncertainty` says how well the logs fix them, and `scores` how near the replays come.
"""

from tarsus.studies.identification.files import ResultFolder
from tarsus.studies.identification.identification import Identification

__all__ = ["Identification", "ResultFolder"]
