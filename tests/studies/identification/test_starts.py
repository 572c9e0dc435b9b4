"""Where replays start and end: spans, the ground's height, delays and loops. All logs are synthetic."""

import json

import numpy as np
import pytest
from support import scenes

import tarsus
from tarsus.simulation.replay import Replayer
from tarsus.studies.identification import Identification

TIME = np.arange(0, 0.3, 0.005)
GRAVITY = {"gravity.2": {"min": -12, "max": -5}}


def study(folder, scene, columns, parameters=GRAVITY, entries=({},), **identify):
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(folder / "a.csv", rows, delimiter=",", header=",".join(columns), comments="", fmt="%.12g")
    identify = {"logs": [{"file": "a.csv"} | entry for entry in entries], "search": 0} | identify
    keys = {"scene": str(scene), "parameters": parameters, "identify": identify}
    (folder / "study.yaml").write_text(json.dumps(keys))
    return Identification(folder / "study.yaml")


def fit(identification):
    identification.run(workers=1)
    result = identification.result()
    return {name: found["value"] for name, found in result["parameters"].items()}, result


def piston(**keys):
    """A body of 2 kg on a vertical rail stands on a foot of 0.1 kg, which a driven leg pushes down."""
    model = scenes.urdf(
        scenes.frame("world"),
        scenes.link("body", 2.0),
        scenes.link("foot", 0.1, shapes=scenes.shape("sphere", radius=0.02)),
        scenes.joint("rail", "world", "body", kind="prismatic", axis=(0, 0, 1)),
        scenes.joint("leg", "body", "foot", kind="prismatic", axis=(0, 0, -1)),
    )
    return scenes.scene_file(
        scenes.robot(model, joints={"rail": 0.1}, drives={"leg": keys}), gravity=[0, 0, -9.81]
    )


@pytest.mark.parametrize("window", [None, 0.1])
def test_pushes_from_floors_of_unknown_heights_are_cut_from_one_log(tmp_path, window):
    """Between the pushes, the robot is carried to another floor. One lies below the scene's ground."""
    leg = 0.3 + (30 / 2 - 9.0) * TIME**2 / 2
    rail = np.concatenate([leg + floor for floor in (0.4, -0.2, 0.1)])
    columns = {"time": np.concatenate([TIME, TIME + 1, TIME + 2]), "leg/torque_command": 30}
    columns |= {"leg/position": np.tile(leg, 3), "rail/position": rail, "body/position/z": rail}
    entries = [
        {"spans": [[0, 0.25], [1, "1250 ms"]], "on_ground": True},
        {"spans": [[2, 2.25]], "on_ground": True, "held_out": True},
    ]
    values, result = fit(study(tmp_path, piston(), columns, entries=entries, window=window))
    assert values["gravity.2"] == pytest.approx(-9.0, rel=2e-3)
    assert {row["run"] for row in result["runs"] if row["part"] == "held_out"} == {"a.csv, 2 to 2.25 s"}
    assert max(row["after"] for row in result["runs"]) < 1e-4


def test_each_group_of_logs_gets_its_own_value(tmp_path):
    """A body is dropped twice on the Moon, then on Mars. A fourth drop has no group, and is on Earth."""
    heights = np.concatenate([9 - g * TIME**2 / 2 for g in (1.6, 1.6, 3.7, 9.81)])
    columns = {"time": np.concatenate([TIME + start for start in range(4)]), "body/position/z": heights}
    places = ({"group": "moon"}, {"group": "moon", "held_out": True}, {"group": "mars"}, {})
    entries = [{"spans": [[start, start + 0.5]]} | keys for start, keys in enumerate(places)]
    parameters = {
        name: {"path": "gravity.2", "min": -12, "max": -1, "group": name} for name in ("moon", "mars")
    }
    scene = scenes.scene_file(scenes.robot(scenes.box()), gravity=[0, 0, -9.81], ground=None)
    values, result = fit(study(tmp_path, scene, columns, parameters, entries))
    assert values == pytest.approx({"moon": -1.6, "mars": -3.7}, rel=2e-3)
    assert max(row["after"] for row in result["runs"]) < 1e-4
    assert "gravity.2" not in result["overrides"]
    with pytest.raises(tarsus.TarsusError, match='No fitted log has the group "mars"'):
        study(tmp_path, scene, columns, parameters, entries[:2])


def test_a_rotor_gives_the_start_of_its_joint(tmp_path):
    leg = 0.3 + 0.5 * TIME + (30 / 2 - 9.81) * TIME**2 / 2
    columns = {"time": TIME, "leg/torque_command": 30, "leg/motor_position": 40 * leg, "rail/position": leg}
    found = study(tmp_path, piston(gear={"ratio": 40}), columns, entries=[{"on_ground": True}], iterations=0)
    errors = fit(found)[1]["channels"]
    assert errors["robot/joints/leg/motor_position"]["fitted"]["before"] < 40 * 1e-4


@pytest.mark.parametrize("delay", [0.012, -0.007])
def test_a_delayed_column_is_shifted_in_the_start_state_and_in_the_errors(tmp_path, delay):
    """A body falls from 9 m at 2 m/s. Its velocity is logged at another time than its height."""
    columns = {"time": TIME, "body/position/z": 9 - 2 * TIME - 4 * TIME**2}
    columns["body/velocity/z"] = -2 - 8 * (TIME - delay)
    scene = scenes.scene_file(scenes.robot(scenes.box()), gravity=[0, 0, -9.81], ground=None)
    values, _ = fit(study(tmp_path, scene, columns, delays={"velocity": "30 ms"}))
    assert values == pytest.approx({"gravity.2": -8, "delay of velocity": delay}, rel=5e-3)


def test_a_pad_that_is_logged_below_the_ground_does_not_launch_the_robot(tmp_path):
    """The height reads 1 cm too low. Compressed that far, the pad would throw the body 0.5 m high."""
    pad = {"link": "body", "position": [0, 0, -0.05], "size": [0.2, 0.2], "stiffness": 1e5, "damping": 100}
    scene = scenes.scene_file(scenes.robot(scenes.box(), pads={"sole": pad}), gravity=[0, 0, -9.81])
    result = fit(study(tmp_path, scene, {"time": TIME, "body/position/z": 0.04}, iterations=0))[1]
    assert max(row["before"] for row in result["runs"]) < 1e-3


def test_tables_that_are_reused_give_the_run_of_a_new_scene():
    """A floating linkage with a rod and a pad is dropped from several states."""
    rod = {"type": "rod", "link": "link0", "position": [0.2, 0, 0], "other": "link2", "length": 0.6}
    pad = {"link": "link2", "position": [0, 0, -0.3], "stiffness": 2e4, "damping": 50}
    keys = {"springs": {"rod": rod | {"other_position": [0, 0, -0.3]}}, "pads": {"foot": pad}}
    replayer, script = Replayer(60), {"robot": {("joint1", "torque"): np.array([2.0])}}
    for height, angle in ((0.9, 0.1), (0.6, 0.2), (0.58, 0.15)):
        state = {"position": [0, 0, height], "velocity": [0.2, 0, -1], "rpy": [0.1, angle, 0.3]}
        state |= {"joints": {"joint1": angle}, "joint_velocities": {"joint1": 1}, "drives": {"joint1": {}}}
        scene = tarsus.Simulator(
            scenes.load(scenes.robot(scenes.chain(2, fixed=False), **keys, **state))
        ).scene
        found, fresh = replayer.run(scene, script, 60)[0], tarsus.Simulator(scene)
        fresh.command(tarsus.Commands(torque=[2.0]))
        fresh = fresh.run(0.06)
        for channel in ("robot/links/link2/position", "robot/links/link2/angular_velocity"):
            assert found[channel] == pytest.approx(fresh[channel], abs=1e-7)
    assert found["robot/pads/link2/foot/force"].max() > 10


@pytest.mark.parametrize(
    ("entries", "identify", "expected"),
    [
        ([{"spans": [[0.2, 0.1]]}], {}, "does not end after its start"),
        ([{"spans": [[0, 0.1], [5, 6]]}], {}, "spans.1\n.*Its clock goes from 0 to 0.295 s"),
        ([{"spans": [[0, 0.2]]}, {"spans": [[0.1, 0.3]], "held_out": True}], {}, "do not overlap"),
        ([{"on_ground": True}], {}, "needs a ground"),
        ([{}], {"delays": {"velocity": "5 ms"}}, 'No log measures "velocity"'),
        ([{}], {"delays": {"position": "5 kg"}}, "identify.delays.position"),
        ([{}], {"delays": {"position": "5 ms", "*": "9 ms"}}, "a delay already"),
    ],
)
def test_faulty_settings_are_refused(tmp_path, entries, identify, expected):
    scene = scenes.scene_file(scenes.robot(scenes.box()), gravity=[0, 0, -9.81], ground=None)
    with pytest.raises(tarsus.TarsusError, match=expected):
        study(tmp_path, scene, {"time": TIME, "body/position/z": TIME}, entries=entries, **identify)
