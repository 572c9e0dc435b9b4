"""System identification: fits scene parameters to measured logs by replaying the logged commands.

`identification` is the entry point, and uses these modules in order:

- `runs` reads the logs, and `windows` cuts them into segments for multiple shooting.
- `agreement` checks their signs, units and order of joints against the model.
- `parameters` maps what is fitted to normalised coordinates. `joint_paths` relates it to joints and limbs.
- `starts` puts the scene into a window's measured state. `replays` simulates the windows at one point,
  and returns the residuals.
- `fitting` minimises them by robust least squares, with CMA-ES as a global search.
- `uncertainty` gives jackknife confidence intervals, and `scores` the errors on fitted and held-out data.
- `residuals` gives the overall error, its verdict, and the patterns in what is left.
- `files` writes the results, and `scene_intervals` gives the fitted scene its intervals.

`automatic/` writes the study for a whole robot, if there is none. `export/` writes a fit as MJCF.
`comparing/` compares a finished run with a log, and fits no parameter.
"""

from tarsus.studies.identification.files import ResultFolder
from tarsus.studies.identification.identification import Identification

__all__ = ["Identification", "ResultFolder"]
