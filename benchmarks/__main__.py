"""Runs the groups named on the command line, or all but the trainings.

Exits with 1 if a target is missed.
"""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import mujoco

import tarsus
from benchmarks.peer import DT

# Each group is a function in one of these modules.
_MODULES = {
    "violent": "violent",
    "stepping": "standing python robots types walks start",
    "accuracy": "accuracy",
    "worlds": "worlds",
    "batch": "batch",
    "episodes": "episodes",
    "derivatives": "dynamics linearize",
    "endurance": "hour interruptions",
    "beams": "beams",
    "strider": "strider",
    "cameras": "cameras",
    "gaits": "shoves terrains trots",
    "jumping": "jumps landings",
    "policies": "policies",
    "margins": "latency_margin margins",
    "surfaces": "scans rig",
    "friction_step": "friction_step",
    "friction_learning": "friction_training friction_scatter friction_measured friction_rig",
    "excitation": "excite_forecast",
    "identification": "identify_coverage",
    "real_robots": "real_robots",
}
_PARTS_OF_VIOLENT = (
    "thrashing policy_walk mesh_walk hooks convergence growth compiling"  # each also runs alone
)
_TRAININGS = (
    "train_go1 train_bolt train_h1 train_hexapod train_go2"  # these take minutes, and run only by name
)


def main() -> int:
    whole = {group: module for module, names in _MODULES.items() for group in names.split()}
    groups = whole | dict.fromkeys(_PARTS_OF_VIOLENT.split(), "violent")
    groups |= dict.fromkeys(_TRAININGS.split(), "training")
    if unknown := set(sys.argv[1:]) - set(groups):
        raise SystemExit(f"There is no group {unknown.pop()}. Choose from: {', '.join(groups)}.")
    warnings.simplefilter("ignore", tarsus.TarsusWarning)
    print(f"Tarsus {tarsus.__version__}, MuJoCo {mujoco.__version__}, one thread, default step {DT:g} s")
    met = True
    for name in sys.argv[1:] or whole:
        with tempfile.TemporaryDirectory() as folder:
            for result in getattr(import_module(f"benchmarks.{groups[name]}"), name)(Path(folder)):
                print(result, flush=True)
                met &= result.met
    return 0 if met else 1


sys.exit(main())
