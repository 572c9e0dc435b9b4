"""The errors that the bundled robots state, measured by replaying their held-out logs in an ordinary run.

Run it with `-s` to see them.
"""

import numpy as np
import pytest
from support.data.corpus import ROOT, needs_corpus
from support.data.measured import measured

import tarsus

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

STEP = 0.001
IDEAL = {"joint_losses": {"*": {"damping": 0, "friction": 0, "armature": 0}}}
IN_THE_AIR = {"base": "fixed", "position": [0, 0, 1], "self_collision": False}
GAINS = {
    "go2_xing": {"*": (20, 1), "*_calf_joint": (40, 2)},
    "go2_iit": {"*": (20, 1.5)},
    "aliengo": {"*": (25, 0.5)},
}


def joint_errors(model, log, keys):
    """Command a log's targets from its first row on, and return the simulated less the logged positions."""
    titles = log.read_text().partition("\n")[0].split(",")
    columns = dict(zip(titles, np.loadtxt(log, delimiter=",", skiprows=1).T, strict=True))
    time, joints = (
        columns["time"] - columns["time"][0],
        [title[:-4] for title in titles if title.endswith(".pos")],
    )
    logged, targets = (
        np.column_stack([columns[f"{joint}.{end}"] for joint in joints]) for end in ("pos", "target")
    )
    gains = next(own for name, own in GAINS.items() if log.stem.startswith(name))
    keys = keys | {
        "drives": {glob: {"servo": {"kp": kp, "kd": kd}} for glob, (kp, kd) in gains.items()},
        "joints": dict(zip(joints, logged[0].tolist(), strict=True)),
        "joint_velocities": dict(zip(joints, ((logged[2] - logged[0]) / time[2]).tolist(), strict=True)),
    }
    channels = [f"robot/joints/{joint}/position" for joint in joints]
    changes = {f"robots.robot.{key}": value for key, value in keys.items()}
    scene = tarsus.load(model, changes | {"step": STEP, "record.channels": channels})

    def controller(now, readings):
        row = np.searchsorted(time, now + STEP / 2) - 1
        return tarsus.Commands(position=dict(zip(joints, targets[row].tolist(), strict=True)))

    run = tarsus.Simulator(scene, controller=controller, control_rate=200).run(time[-1])
    return np.column_stack([np.interp(time, run.time, run[name]) for name in channels]) - logged


def rms(model, files, keys):
    logs = (measured("unitree_air") / f"{file}.csv" for file in files)
    return np.sqrt(
        np.mean(np.concatenate([joint_errors(model, log, IN_THE_AIR | keys) for log in logs]) ** 2)
    )


def stated():
    robots = {name: tarsus.hardware(name)["logs"] for name in tarsus.hardware()}
    return [
        pytest.param(name, logs["model"].partition(",")[0], error, id=error["files"][0])
        for name, logs in robots.items()
        for error in (logs["errors"] if logs else ())
    ]


@pytest.mark.parametrize(("name", "model", "error"), stated())
def test_the_hardware_has_the_error_that_it_states(name, model, error):
    found = rms(measured("unitree_air") / model, error["files"], {"hardware": name})
    print(f"{name} in {error['files']}: {1e3 * found:.3g} mrad")
    assert found == pytest.approx(error["rms"], rel=0.02)


@pytest.mark.long
@pytest.mark.parametrize(("name", "model", "error"), stated())
def test_ideal_drives_have_the_error_that_is_stated_beside_it(name, model, error):
    found = rms(measured("unitree_air") / model, error["files"], IDEAL)
    print(f"ideal drives in {error['files']}: {1e3 * found:.3g} mrad")
    assert found == pytest.approx(error["ideal"], rel=0.02)


GO2_LINKS = {
    "?L_thigh": {"mass": 1.38, "center": [-0.00374, -0.0223, -0.0425]},
    "?R_thigh": {"mass": 1.38, "center": [-0.00374, 0.0223, -0.0425]},
    "*_calf": {"mass": 0.191},
}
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
    ],
)
def test_other_links_give_the_errors_in_the_manual(name, model, links, files, expected):
    found = rms(measured("unitree_air") / model, files, {"hardware": name, "inertias": links})
    print(f"{name} on {model} with {len(links)} changed links, in {files}: {1e3 * found:.3g} mrad")
    assert found == pytest.approx(expected, rel=0.02)
