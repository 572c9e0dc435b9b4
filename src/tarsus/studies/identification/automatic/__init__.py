"""Writes the study for a scene and its logs, so that a whole robot can be fitted without a study file.

`planning` is the entry point, and uses these modules in order:

- `columns` guesses which joint and quantity each column of a log holds.
- `drafting` sets up the replays: the files, the drives that take the logged commands, and the start.
- `standing` finds the tilt of a robot on the ground from its feet, and with that the mounting of its IMU.
- `kinds` groups the joints that are built alike.
- `candidates` and `joint_terms` list the values that could be fitted, as `terms`.
- `selection` chooses among them by cross-validation on the fitted logs.
- `mirrors` finds joints whose sign disagrees with the model in a way that only a replay shows.

Before there is a log, `excitation` designs the motion to record, and `forecast` says what it will reveal.
"""

from tarsus.studies.identification.automatic.drafting import Draft, draft_study
from tarsus.studies.identification.automatic.planning import Plan, plan_study

__all__ = ["Draft", "Plan", "draft_study", "plan_study"]
