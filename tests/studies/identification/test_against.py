"""Synthetic logs with a known offset, bias and noise, laid over synthetic runs."""

import json
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from support.synthetic import recording_of

from tarsus import TarsusError
from tarsus.recording.export import export
from tarsus.studies.identification.comparing.against import lay_over

KNEE, HIP, HEAT = "robot/joints/knee/position", "robot/joints/hip/position", "robot/joints/knee/temperature"
FORCE, TURN, WORK = "robot/sensors/ankle/force", "robot/sensors/imu/orientation", "robot/energy/drive_work"
UNIX = 1_900_000_000.0


def knee(time):
    """Strides that start at 2 s and end at 8 s."""
    return 0.6 + 0.4 * np.sin(6 * time) * (np.tanh(3 * (time - 2)) - np.tanh(3 * (time - 8))) / 2


def load(time):
    return 300 + 300 * np.tanh(8 * (knee(time + 0.1) - 0.6))


def run(start=0.0):
    time = np.arange(10001) / 1000
    arrays = {
        KNEE: knee(time),
        HIP: np.sin(2 * np.pi * time),
        HEAT: 25 + 0 * time,
        FORCE: np.outer(load(time), [0.1, 0, 1]),
        TURN: np.tile([0.6, 0, 0.8, 0], (len(time), 1)),
        WORK: 3 * time,
    }
    units = {KNEE: "rad", HIP: "rad", HEAT: "degC", FORCE: "N", TURN: "1", WORK: "J"}
    return recording_of(start + time, arrays, units=units)


@pytest.fixture
def log(tmp_path):
    def write(columns):
        rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
        lines = [",".join(columns), *(",".join(map(str, row)).replace("nan", "") for row in rows)]
        (tmp_path / "log.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "log.csv"

    return write


@pytest.mark.parametrize("offset", [0, 0.01234, -77.7777, UNIX + 0.4321])
@pytest.mark.parametrize("span", [(0, 10), (1, 4), (5.5, 14), (-40, 60)])
def test_offset_bias_and_noise_are_found(log, offset, span):
    random = np.random.default_rng(1)
    time = np.sort(random.uniform(*span, 200 * round(span[1] - span[0])))
    time = time[(time < 2.5) | (time > 3)]
    columns = {
        "time": time + offset,
        "knee/position [deg]": np.degrees(knee(time) + 0.02 + random.normal(0, 0.002, len(time))),
        "force/z [kN]": (load(time) + random.normal(0, 5, len(time))) / 1000,
        "drive_work": 3 * time,
    }
    overlay = lay_over(run(), log(columns))
    assert overlay.offset == pytest.approx(offset, abs=3e-4)  # the log's samples are 5 ms apart
    assert (overlay.offset_is, overlay.warnings, overlay.unmatched) == ("fitted", [], {})
    assert overlay.channels[KNEE].bias == pytest.approx(-0.02, abs=3e-4)
    assert overlay.channels[f"{FORCE}/z"].rms == pytest.approx(5, rel=0.1)


def test_a_run_that_does_not_start_at_zero(log):
    time = np.arange(0, 10, 0.01)
    overlay = lay_over(run(start=30), log({"t": time, "knee/position": knee(time)}))
    assert overlay.offset == pytest.approx(-30, abs=1e-6)


def test_its_own_export_has_no_offset_and_no_error(tmp_path):
    export(run(), tmp_path / "run.csv")
    overlay = lay_over(run(), tmp_path / "run.csv")
    assert (overlay.offset, overlay.unmatched, overlay.warnings, len(overlay.channels)) == (0, {}, [], 11)
    assert max(mismatch.peak for mismatch in overlay.channels.values()) == 0


@pytest.mark.parametrize(
    ("title", "values", "words", "offset_is"),
    [
        ("hip/position", lambda time: np.sin(2 * np.pi * time), "ambiguous", "fitted"),
        ("knee/position", lambda time: np.random.default_rng(0).normal(0, 0.2, 1000), "hardly", "fitted"),
        ("temperature", lambda time: 26 + 0 * time, "do not show", "assumed"),
        ("drive_work", lambda time: 3 * time, "do not show", "assumed"),
    ],
)
def test_a_doubtful_offset_is_warned_of(log, title, values, words, offset_is):
    time = np.arange(0, 10, 0.01)
    overlay = lay_over(run(), log({"time": time, title: values(time)}))
    assert words in overlay.warnings[0]
    assert overlay.offset_is == offset_is


def test_errors_by_hand_with_gaps_units_and_signs(log):
    columns = {
        "clock [ms]": [5000, 5250, 5500, 5750, 99000],
        "q7": [-0.1, -1, np.nan, 1.3, 0],
        "Knee Temperature (K)": [300.15, np.nan, np.nan, np.nan, np.nan],
        **{
            f"orientation.{axis}": [value] * 5 for axis, value in zip("wxyz", (-0.6, 0, -0.8, 0), strict=True)
        },
    }
    overlay = lay_over(run(), log(columns), offset=5, mapping={"clock": "time", "q7": "-hip/position"})
    hip = overlay.summary()["channels"][HIP]
    expected = {"samples": 3, "rms": (0.1 / 3) ** 0.5, "peak": 0.3, "peak_time": 0.75, "bias": 0.2 / 3}
    assert hip == pytest.approx(expected | {"column": "q7", "unit": "rad"})
    assert overlay.channels[HEAT].bias == pytest.approx(-2)
    assert overlay.channels[f"{TURN}/y"].peak == 0


def test_milliamperes_in_capitals_are_not_megaamperes(log):
    recording = recording_of([0, 1], {"robot/current": [2, 2]}, units={"robot/current": "A"})
    overlay = lay_over(recording, log({"TIME [MS]": [0, 900], "CURRENT [MA]": [1500, 1500]}), offset=0)
    assert overlay.channels["robot/current"].error == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("form", ["nanoseconds", "dates", "newest first"])
def test_other_clocks(log, form):
    time = np.arange(1000) / 100
    start = datetime.fromisoformat("2030-03-17T17:46:40")  # UNIX, in UTC
    stamps = {
        "nanoseconds": int(UNIX) * 10**9 + np.arange(1000) * 10**7,
        "dates": [(start + timedelta(seconds=t)).isoformat() for t in time],
        "newest first": UNIX + time,
    }[form]
    order = slice(None, None, -1 if form == "newest first" else 1)
    overlay = lay_over(run(), log({"%time": stamps[order], "knee_position": knee(time)[order]}))
    assert overlay.offset == pytest.approx(UNIX, abs=1e-5)
    assert bool(overlay.warnings) == (form == "nanoseconds")


def test_columns_that_are_left_out_are_named_with_the_reason(log):
    titles = ["time", "knee/position", "position", "force", "battery", "joints/knee/position"]
    overlay = lay_over(run(), log(dict.fromkeys(titles, (0, 1)) | {"force/x": [np.nan] * 2}), offset=0)
    words = {"position": "fits 2", "force": "components", "battery": "no such", "force/x": "empty"}
    for title, reason in (words | {"joints/knee/position": "already"}).items():
        assert reason in overlay.unmatched[title]
    assert list(overlay.channels) == [KNEE]


@pytest.mark.parametrize(
    ("columns", "keys", "words"),
    [
        ({"time": [0, 1], "q1": [0, 1]}, {}, "No column matches(?s:.*)--map"),
        ({"time": [500, 501], "knee/position": [0, 1]}, {"offset": 0}, "no sample within.*such as 500"),
        ({"time": [0, 1], "knee/position [N]": [0, 1]}, {}, "does not convert to rad"),
        ({"time": [0, 1], "knee/position": [0, "high"]}, {}, "log.csv:3"),
        ({"time": [0, 1, 2, 0, 1], "knee/position": [0] * 5}, {}, "log.csv:5(?s:.*)starts anew"),
        ({"time": [0, 1], "q1": [0, 1]}, {"mapping": {"q2": KNEE}}, 'no column "q2"'),
        ({"time": [0, 1], "q1": [0, 1]}, {"mapping": {"q1": "position"}}, "fits 2 channels"),
        ({"time": [0, 1], "knee/position": [0, 1]}, {"offset": np.nan}, "not a time"),
        ({"a": [0, 1], "knee/position": [0, 1]}, {}, 'no header with "time"'),
    ],
)
def test_a_log_that_cannot_be_compared_is_refused_with_the_cure(log, columns, keys, words):
    with pytest.raises(TarsusError, match=words):
        lay_over(run(), log(columns), **keys)


def test_the_command(log, tmp_path):
    run().save(tmp_path / "run.h5")
    time = np.arange(0, 10, 0.01)
    path = log({"time": time + 3, "q": knee(time) - 0.25, "battery": time})
    command = [sys.executable, "-m", "tarsus", "report", tmp_path / "run.h5", "--against", path]
    command += ["--map", "q=knee/position"]
    found = json.loads(subprocess.check_output([*command, "--json"]))["against"]
    assert (found["offset"], found["channels"][KNEE]["bias"]) == pytest.approx((3, 0.25))
    text = subprocess.check_output([*command, "--offset", "3"], text=True)
    assert f"{KNEE} 0.25 0.25 0.25 rad" in " ".join(text.split())
    assert "battery" in text
    assert subprocess.run([*command, "--out", path], capture_output=True, check=False).returncode == 2
