"""Sizing over several runs, on synthetic recordings whose worst cases have closed forms."""

import json

import numpy as np
import pytest
from support import scenes
from support.synthetic import recording_of

from tarsus import TarsusError, size
from tarsus.control.completion import complete

R, K, RATIO = 0.5, 0.1, 50
WINDING = {"thermal_resistance": 2, "time_constant": 60, "ambient": 30, "max_temperature": 120}
TIME = np.linspace(0, 2, 2001)


def run_of(current, speed, ratio=RATIO, joint="hinge"):
    current, speed = np.broadcast_arrays(current, speed, TIME)[:2]
    channels = {
        "velocity": speed,
        "motor_velocity": ratio * speed,
        "current": current,
        "voltage": R * current + K * ratio * speed,
        "torque": K * ratio * current,
        "gear_torque": K * ratio * current,
        "temperature": 30 + 0 * TIME,
    }
    drive = {
        "motor": {"resistance": R, "torque_constant": K, "continuous_current": 10, "winding": WINDING},
        "gear": {"ratio": ratio, "peak_torque": 100, "max_input_speed": 500},
    }
    robot = scenes.robot(scenes.pendulum().replace('"hinge"', f'"{joint}"'), drives={joint: drive})
    arrays = {f"robot/joints/{joint}/{name}": values for name, values in channels.items()}
    return recording_of(TIME, arrays, complete(scenes.load(robot, ground=None, step=0.001)))


@pytest.fixture(scope="module")
def runs():
    """A steady load, a fast motion, and a blow of 10 ms at 1 s."""
    return {
        "carry": run_of(6.0, 1.0),
        "sprint": run_of(2.0, 9.0),
        "landing": run_of(np.where(abs(TIME - 1) < 0.005, 25.0, 1.0), 0.5),
    }


def hinge(result):
    json.dumps(result, allow_nan=False)
    return result["robots"]["robot"]["drives"]["hinge"]


def test_each_limit_has_its_own_worst_case(runs):
    result = size(runs)
    drive = hinge(result)
    margins = {margin["name"]: (margin["case"], margin["usage"]) for margin in drive["margins"]}
    assert margins["gear peak torque"] == ("landing", pytest.approx(25 * K * RATIO / 100))
    assert margins["gear input speed"] == ("sprint", pytest.approx(9 * RATIO / 500))
    assert margins["RMS current"] == ("carry", pytest.approx(0.6))
    assert (drive["verdict"], drive["case"]) == ("exceeded", "landing")
    assert result["robots"]["robot"]["verdict"] == "exceeded"

    assert (drive["motor"]["peak_current"], drive["cases"]["motor.peak_current"]) == (25, "landing")
    assert (drive["joint"]["peak_speed"], drive["cases"]["joint.peak_speed"]) == (9, "sprint")
    assert drive["joint"]["peak_power"] == pytest.approx(2 * K * RATIO * 9)
    assert drive["cases"]["motor.steady_temperature"] == "carry"
    assert result["cases"]["sprint"] == size(runs["sprint"])


def test_runaway_is_worse_than_any_steady_temperature_and_the_shortest_endurance_counts():
    cases = {"warm": run_of(9.5, 0.0), "burning": run_of(30.0, 0.0), "cool": run_of(1.0, 0.0)}
    drive, warm = hinge(size(cases)), hinge(size(cases["warm"]))["motor"]
    assert warm["steady_temperature"] > 120
    assert (drive["motor"]["runs_away"], drive["motor"]["steady_temperature"]) == (True, None)
    assert drive["motor"]["endurance"] < warm["endurance"]
    assert drive["cases"]["motor.steady_temperature"] == drive["cases"]["motor.endurance"] == "burning"


def test_a_window_holds_for_all_runs_or_for_one(runs):
    assert hinge(size(runs, start={"landing": 1.5}))["case"] == "sprint"
    result = size(runs, start=0.5, end={"carry": "1500 ms"})
    assert [(case["start"], case["end"]) for case in result["cases"].values()] == [
        (0.5, 1.5),
        *[(0.5, 2)] * 2,
    ]
    with pytest.raises(TarsusError, match='Did you mean "landing"'):
        size(runs, start={"landin": 1})
    with pytest.raises(TarsusError, match=r"sprint: start\s+The recording has fewer than two rows"):
        size(runs, start={"sprint": 5})


def test_other_hardware_is_noted_and_other_joints_are_refused(runs):
    notes = size([runs["carry"], run_of(6.0, 1.0, ratio=80)])["notes"]
    assert "another motor or gear ratio in run 2 than in run 1" in notes[0]
    assert not any("another motor" in note for note in size(runs)["notes"])
    with pytest.raises(TarsusError, match='run 2 has a drive at "robot/elbow", and run 1 has none'):
        size([runs["carry"], run_of(1.0, 1.0, joint="elbow")])
    with pytest.raises(TarsusError, match="There are 0 runs"):
        size([])


def test_the_command_tells_apart_files_of_one_name_and_overwrites_none(runs, command, tmp_path):
    paths = ["a/run.h5", "b/run.h5", "landing.h5"]
    for path, recording in zip(paths, runs.values(), strict=True):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        recording.save(tmp_path / path)
    text = command("size", *paths).out
    assert "gear peak torque 125 of 100 N·m in landing" in text
    assert "25.0 [3]  6.00 [1]" in text
    result = json.loads(command("size", *paths, "--start", "landing=1.5", "--start", 0.25, "--json").out)
    starts = {name: case["start"] for name, case in result["cases"].items()}
    assert starts == {"a/run.h5": 0.25, "b/run.h5": 0.25, "landing": 1.5}
    assert (tmp_path / result["page"]).exists()
    assert "is an input" in command("size", *paths, "--out", "landing.h5").err
    assert 'Did you mean "landing"' in command("size", *paths, "--end", "landin=1").err
