"""The errors that the bundled robots state, measured by replaying their held-out logs in an ordinary run.

Run it with `-s` to see them.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from support.data.corpus import ROOT, needs_corpus
from support.data.measured import measured

import tarsus

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

STEP = 0.001
IDEAL = {"joint_losses": {"*": {"damping": 0, "friction": 0, "armature": 0}}}
IN_THE_AIR = {"base": "fixed", "position": [0, 0, 1], "self_collision": False}
FLIPPED = ("rightFrontLegMotor.pos", "rightRearLegMotor.pos")  # these have the opposite sign to the URDF's


class Experiment(NamedTuple):
    """What the logs whose names start alike were recorded with."""

    gains: dict  # kp and kd
    folder: str = "unitree_air"
    robot: dict = IN_THE_AIR
    rate: float = 200  # of the commands [Hz]; the Pupper's rows are uneven


PUPPER = Experiment({"*": (6.88, 0.654)}, "pupper_ground", {}, 500)
PUPPERS_FLOOR = {"friction.*/floor.mu": 1.8}  # as fitted
EXPERIMENTS = {
    "go2_xing": Experiment({"*": (20, 1), "*_calf_joint": (40, 2)}),
    "go2_iit": Experiment({"*": (20, 1.5)}),
    "aliengo": Experiment({"*": (25, 0.5)}),
    "side": PUPPER,
    "diagonal": PUPPER,
}


def joint_errors(model, file, keys):
    """Command a log's targets from its first row on, and return the simulated less the logged positions."""
    experiment = next(own for name, own in EXPERIMENTS.items() if file.startswith(name))
    log = measured(experiment.folder) / f"{file}.csv"
    titles = log.read_text().partition("\n")[0].split(",")
    columns = dict(zip(titles, np.loadtxt(log, delimiter=",", skiprows=1).T, strict=True))
    columns |= {title: -columns[title] for title in FLIPPED if title in columns}
    time = columns["time"] - columns["time"][0]
    joints = [title.removesuffix(".pos") for title in titles if title.endswith(".pos")]
    logged, targets = (
        np.column_stack([columns[f"{joint}.{end}"] for joint in joints]) for end in ("pos", "target")
    )
    keys = (
        experiment.robot
        | keys
        | {
            "drives": {glob: {"servo": {"kp": kp, "kd": kd}} for glob, (kp, kd) in experiment.gains.items()},
            "joints": dict(zip(joints, logged[0].tolist(), strict=True)),
        }
    )
    if experiment is not PUPPER:  # which starts at rest
        keys["joint_velocities"] = dict(
            zip(joints, ((logged[2] - logged[0]) / time[2]).tolist(), strict=True)
        )
    # The Pupper's encoders are on its motors, whose ratio is 1 in the model. Other gears do not twist.
    channels = [
        f"robot/joints/{joint}/{'motor_' * (keys.get('hardware') == 'stanford_pupper')}position"
        for joint in joints
    ]
    changes = {f"robots.robot.{key}": value for key, value in keys.items()}
    changes |= PUPPERS_FLOOR if experiment is PUPPER else {}
    scene = tarsus.load(log.parent / model, changes | {"step": STEP, "record.channels": channels})

    def controller(now, readings):
        row = np.searchsorted(time, now + STEP / 2) - 1
        return tarsus.Commands(position=dict(zip(joints, targets[row].tolist(), strict=True)))

    run = tarsus.Simulator(scene, controller=controller, control_rate=experiment.rate).run(time[-1])
    return np.column_stack([np.interp(time, run.time, run[name]) for name in channels]) - logged


def assert_error(model, files, keys, expected):
    """Where the robot tips over, the error depends on the last bits of the simulation."""
    found = np.sqrt(np.mean(np.concatenate([joint_errors(model, file, keys) for file in files]) ** 2))
    print(f"{Path(model).name} with {', '.join(keys)} in {', '.join(files)}: {1e3 * found:.3g} mrad")
    assert found == pytest.approx(expected, rel=0.1 if "diagonal" in files else 0.02)


def stated():
    robots = {name: tarsus.hardware(name)["logs"] for name in tarsus.hardware()}
    return [
        pytest.param(
            name,
            logs["model"].partition(",")[0],
            error,
            id=error["files"][0],
            marks=[pytest.mark.long] * (at > 0),
        )
        for name, logs in robots.items()
        for at, error in enumerate(logs["errors"] if logs else ())
    ]


@pytest.mark.parametrize(("name", "model", "error"), stated())
def test_the_hardware_has_the_error_that_it_states(name, model, error):
    assert_error(model, error["files"], {"hardware": name}, error["rms"])


@pytest.mark.long
@pytest.mark.parametrize(("name", "model", "error"), stated())
def test_ideal_drives_have_the_error_that_is_stated_beside_it(name, model, error):
    assert_error(model, error["files"], IDEAL, error["ideal"])


GO2_LINKS = {
    "?L_thigh": {"mass": 1.38, "center": [-0.00374, -0.0223, -0.0425]},
    "?R_thigh": {"mass": 1.38, "center": [-0.00374, 0.0223, -0.0425]},
    "*_calf": {"mass": 0.191},
}
PUPPER_LINKS = {"*_chassis": {"center": [0.02, -0.06, -0.00964]}, "*LowerLeg": {"mass": 0.032}}
ALIENGO_LINKS = {"*_thigh": {"mass": 1.2}, "*_calf": {"mass": 0.22}}


@pytest.mark.long
@needs_corpus
@pytest.mark.parametrize(
    ("name", "model", "links", "files", "expected"),
    [
        ("unitree_go2", ROOT / "go2_description/urdf/go2.urdf", {}, ["go2_xing_8", "go2_xing_9"], 0.006),
        ("unitree_go2", ROOT / "go2_description/urdf/go2.urdf", {}, ["go2_iit"], 0.0129),
        ("unitree_go2", "go2.xml", GO2_LINKS, ["go2_xing_8", "go2_xing_9"], 0.0031),
        ("unitree_go2", "go2.xml", GO2_LINKS, ["go2_iit"], 0.0121),
        ("unitree_aliengo", "aliengo.xml", ALIENGO_LINKS, ["aliengo_fast"], 0.0062),
        ("stanford_pupper", "pupper.urdf", PUPPER_LINKS, ["side_a"], 0.0155),
        ("stanford_pupper", "pupper.urdf", PUPPER_LINKS, ["diagonal", "side_fast_fall"], 0.0253),
    ],
)
def test_other_links_give_the_errors_in_the_manual(name, model, links, files, expected):
    assert_error(model, files, {"hardware": name, "inertias": links}, expected)
