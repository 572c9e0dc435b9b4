"""Predicts which values a log will reveal, from the Fisher information of its replay.

All the values that a whole-robot fit may choose are taken as unknown at once, one for each kind of joint. The
residuals are taken as independent at a low rate, since a model's errors are correlated in time. As in a
fit, the intervals include the error of the time step.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

from tarsus.model.resolve.joints import passive_laws
from tarsus.studies.identification.automatic.candidates import list_terms
from tarsus.studies.identification.automatic.drafting import Draft, Keys
from tarsus.studies.identification.automatic.terms import with_terms
from tarsus.studies.identification.identification import Identification
from tarsus.studies.identification.uncertainty import expect

RESIDUAL = 0.002  # rad or m; the assumed RMS error of the fitted model
RATE = 10.0  # Hz; the assumed rate of independent residuals

# Of a value's range. A wider difference crosses the kinks where a joint sticks, and its error then seems to
# tell apart values that have the same effect.
_DIFFERENCE_STEP = 1e-6
_REVEALED = 0.25  # a value is revealed if it is known to this share of itself, or else of half its range


def forecast_study(draft: Draft) -> Keys:
    """Return the keys of the study that fits all values at once, starting at their assumed sizes."""
    terms = [term for term in list_terms(draft, draft.runs)[0] if not term.is_last_resort]
    terms = [
        term for term in terms if not term.name.endswith("friction slope")
    ]  # a refinement of the friction
    armatures = dict(_likely_armatures(draft))
    terms = [term.with_values(armatures) for term in terms]
    keys = with_terms(
        draft.keys, [term.at("shared" if "shared" in term.levels else "each") for term in terms]
    )
    keys["identify"] |= {"rate": RATE, "noise": {"*": RESIDUAL}}
    return keys


def forecast(
    draft: Draft, workers: int | None, progress: Callable[[float], None] | None
) -> dict[str, dict[str, Any]]:
    """Return each value's assumed size, and how far its 95% interval is expected to reach from it."""
    study = Identification(draft.study(forecast_study(draft)), runs=draft.runs)
    variables, replays = study.variables, count(1)

    # Sampled loops may read an encoder's counts, which hide a tiny change.
    has_loops = any(drive.loops for drive in draft.scene.robots[draft.robot].joint_drives().values())

    def report(_: float) -> None:
        if progress:
            progress(min(next(replays) / ((1 + has_loops) * len(study.start) + 2), 1.0))

    with study.fitting(workers, None, None, report) as (fit, _):
        if has_loops:
            residuals, jacobian = fit.linearised(study.start, central=True)
        else:
            residuals, jacobian = fit.linearised(study.start, step=_DIFFERENCE_STEP)
        step_error = fit.without_step_error(residuals) - residuals
    expected = expect(
        study.start, lambda point: np.array([*variables.values(point).values()]), jacobian, step_error
    )
    found = {}
    for at, (name, value) in enumerate(variables.values(study.start).items()):
        low, high = variables.bounds[name]
        within = float(max(value - expected.low[at], expected.high[at] - value))
        size = value if low >= 0 and value > 0 else (high - low) / 2
        found[name] = {"value": value, "unit": variables.units[name], "within": within}
        found[name] |= {"limited_by_step": bool(expected.needs_finer_step[at])}
        found[name] |= {"revealed": bool(expected.is_identified[at] and within < _REVEALED * size)}
    return found


def _likely_armatures(draft: Draft) -> Iterator[tuple[str, float]]:
    """Yield half of the inertia that a joint carries, for each joint to which the scene gives no rotor.

    A fit starts at a share of what the logs allow. For a slow motion that is far too much to judge by.
    """
    setup = draft.scene.robots[draft.robot]
    model, drives, poses = setup.model, setup.joint_drives(), setup.model.link_poses(setup.start_positions())
    for name, law in passive_laws(setup).items():
        joint, inertia = model.joint[name], 0.0
        for link in (model.link[own] for own in model.links_beyond(joint.child)):
            arm = math.dist(poses[link.name].apply(link.inertia.center), poses[joint.child].position)
            inertia += link.inertia.mass * (1.0 if joint.type == "prismatic" else arm**2)
        if not (law["armature"] or (name in drives and drives[name].has_hardware)):
            yield f"{name} armature", inertia / 2
