"""Synthetic logs in every format, as their own libraries write them."""

import json
import pickle
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from support.data import log_files as files
from support.data.log_files import EPOCH, UNITS
from support.synthetic import recording_of
from typer.testing import CliRunner

from tarsus import TarsusError, check
from tarsus.cli import app
from tarsus.formats.logs import Trace, parse_mapping, read_log
from tarsus.recording.export import export
from tarsus.studies.identification.comparing.against import lay_over

KNEE, HIP = "robot/joints/knee/position", "robot/joints/hip/position"
WRITERS = {
    "csv": files.write_csv,
    "parquet": files.write_parquet,
    "hdf5": files.write_hdf5,
    "json": files.write_json,
    "json lz4": partial(files.write_json, compression="LZ4"),
    "protobuf": files.write_protobuf,
    "ros1": files.write_ros1,
    "ros1 bz2": partial(files.write_ros1, compression="BZ2"),
    "ros1 lz4": partial(files.write_ros1, compression="LZ4"),
    "ros2 sqlite": files.write_ros2,
    "ros2 zstd": partial(files.write_ros2, compression="MESSAGE"),
    "ros2 zstd file": partial(files.write_ros2, compression="FILE"),
    "ros2 mcap zstd file": partial(files.write_ros2, storage="MCAP", compression="FILE"),
    "ros2 mcap": partial(files.write_ros2, storage="MCAP"),
}


@pytest.fixture
def path(tmp_path):
    """A path without a suffix, so that the format must be detected from the content."""
    return tmp_path / "log"


def assert_is_measured(log, rows=60, whole=True):
    assert log.traces.keys() == UNITS.keys()
    for part, (stamps, columns) in files.measured(rows).items():
        for name, values in columns.items():
            [trace] = [trace for key, trace in log.traces.items() if key.endswith(f"/{part}/{name}")]
            count = rows if whole else len(trace.time)
            assert trace.time == pytest.approx(stamps[:count] / 1e9, abs=5e-7, rel=0)  # two roundings
            assert trace.values == pytest.approx(values[:count], rel=1e-15)


def stamped(seconds, **fields):
    return {"header": {"stamp": {"sec": int(seconds), "nanosec": round(seconds % 1 * 1e9)}}} | fields


def joint_state(topic, seconds, received, **positions):
    fields = stamped(seconds, name=list(positions), position=list(positions.values()))
    return topic, "sensor_msgs/msg/JointState", round(received * 1e9), fields


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_traces(path, form):
    WRITERS[form](path)
    [log] = read_log(path, UNITS, required=UNITS, strict=True)
    assert_is_measured(pickle.loads(pickle.dumps(log)))
    assert log.warnings == []


@pytest.mark.parametrize(
    "form", [form for form in WRITERS if form[:4] in ("json", "ros1", "ros2") and "file" not in form]
)
def test_a_bag_that_is_cut_off_gives_what_it_holds(path, form):
    WRITERS[form](path, rows=150)
    file = next(path.glob("log*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    [log] = read_log(path, UNITS)
    assert_is_measured(log, rows=150, whole=False)
    assert 60 < len(log.traces[KNEE].time) < 150
    assert ["cut off" in warning for warning in log.warnings] == [True]


def test_a_bag_in_several_files_and_without_definitions(tmp_path):
    contents, folder = files.messages(60), tmp_path / "bag"
    folder.mkdir()
    for number, part in ((9, contents[:100]), (10, contents[100:])):
        files.write_ros2(tmp_path / f"{number}", contents=part)
        file = next((tmp_path / f"{number}").glob("*.db3")).rename(folder / f"bag_{number}.db3")
        with closing(sqlite3.connect(file)) as database:
            database.execute("DROP TABLE message_definitions")
    assert_is_measured(read_log(folder, UNITS, strict=True)[0])


@pytest.mark.parametrize("suffix", [".h5", ".csv", ".parquet", ".mcap"])
def test_a_recording_and_its_exports_are_logs(tmp_path, suffix):
    time = np.arange(50) / 100
    turn = np.column_stack([np.cos(time), 0 * time, np.sin(time), 0 * time])
    arrays = {KNEE: time**2, "robot/links/a/orientation": turn, "robot/links/a/position": turn[:, :3]}
    run, file = (
        recording_of(time, arrays, units=dict(zip(arrays, ("rad", "1", "m"), strict=True))),
        tmp_path / f"run{suffix}",
    )
    run.save(file) if suffix == ".h5" else export(run, file)
    overlay = lay_over(run, file, offset=0)
    assert (len(overlay.channels), overlay.unmatched, overlay.warnings) == (8, {}, [])
    assert max(mismatch.peak for mismatch in overlay.channels.values()) < 1e-15


def test_the_frames_of_a_recording_are_not_read_on_the_clock_of_its_rows():
    path = Path(__file__).parents[2] / "recording/data/world_and_frames_version_1.h5"
    assert list(check(path)["clocks"]["time"]["columns"]) == [f"die/links/body/position/{x}" for x in "xyz"]


def test_a_message_of_a_lab_with_poses_and_transforms(path):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("uint8 mode\nfloat32 q\nint16[2] heat\nbool on", "lab/msg/Motor"))
    store.register(get_types_from_msg("string note\nlab/Motor[2] motors\nfloat64 volts", "lab/msg/State"))
    pose = {"position": {"z": 0.7}, "orientation": {"x": 0.6, "w": 0.8}}
    frame = stamped(5, child_frame_id="foot", transform={"translation": {"y": 0.2}})
    state = {"note": "ok", "motors": [{}, {"q": 0.25, "heat": [1, -2], "on": True}], "volts": 48.0}
    contents = [
        ("/low", "lab/msg/State", 5 * 10**9, state),
        ("/mocap/torso/pose", "geometry_msgs/msg/PoseStamped", 5 * 10**9, stamped(5, pose=pose)),
        ("/tf", "tf2_msgs/msg/TFMessage", 5 * 10**9, {"transforms": [frame]}),
    ]
    files.write_ros2(path, contents=contents, store=store)
    expected = {
        "r/links/torso/position/z": 0.7,
        "r/links/torso/orientation/w": 0.8,
        "r/links/foot/position/y": 0.2,
    }
    expected |= {"q": 0.25, "heat": -2, "on": 1, "r/low/volts": 48}
    mapping = {"motors/1/q": "q", "/low/motors/1/heat/1": "heat", "motors.1.on": "on"}
    [log] = read_log(path, dict.fromkeys(expected, ""), mapping)
    assert {name: trace.values[0] for name, trace in log.traces.items()} == expected
    assert {trace.time[0] for trace in log.traces.values()} == {5}


def test_big_endian_messages_that_are_defined_in_idl(path):
    text = """module lab { module msg {
      struct Point { sequence<double> positions; };
      struct State { sequence<string> joint_names; lab::msg::Point reference; };
    }; };"""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_idl(text))
    fields = {"joint_names": ["hip", "knee"], "reference": {"positions": [0.5, 0.25]}}
    data = store.serialize_cdr(
        files.ros_message(store, "lab/msg/State", fields), "lab/msg/State", little_endian=False
    )
    schema = "lab/msg/State", "ros2idl", f"{'=' * 80}\nIDL: lab/msg/State\n{text}".encode()
    files.write_mcap(path, "cdr", {"/state": schema}, [("/state", 1, bytes(data))])
    assert read_log(path, UNITS, {"reference/*": "*"})[0].traces[KNEE].values == [0.25]


def test_topics_with_the_same_joints_must_be_told_apart(path):
    contents = [
        joint_state(topic, 1, 1, knee=value) for topic, value in (("/goal", 2.0), ("/joint_states", 3.0))
    ]
    files.write_ros1(path, contents=contents)
    wanted = {KNEE: "rad", "robot/joints/knee/target": "rad"}
    assert read_log(path, wanted)[0].traces[KNEE].values == [3]
    with pytest.raises(TarsusError, match="already gives"):
        read_log(path, wanted, strict=True)
    [log] = read_log(path, wanted, {"goal/*/position": "*/target"}, strict=True)
    assert [log.traces[name].values[0] for name in wanted] == [3, 2]


def test_topics_on_different_clocks_are_warned_of(path):
    files.write_json(path, contents=[joint_state("/a", 7, 900, knee=1), joint_state("/b", 0, 901, hip=1)])
    [log] = read_log(path, UNITS)
    assert (log.traces[KNEE].time, log.traces[HIP].time) == ([7], [901])
    assert "differ by 893 s" in log.warnings[0]
    [log] = read_log(path, UNITS, {"receive_time": "time"})
    assert (log.traces[KNEE].time, log.traces[HIP].time, log.warnings) == ([900], [901], [])


def test_only_wanted_topics_are_decoded(path):
    contents = [(topic, row, b'{"x": 1}') for row in range(100) for topic in ("/a", "/b")]
    contents[-1] = ("/b", 99, b'{"x": ?}')
    files.write_mcap(path, "json", dict.fromkeys(("/a", "/b"), ("", "", b"")), contents)
    assert read_log(path, {"a/x": "m"})[0].warnings == []
    assert 'Message 100 of "/b" cannot be decoded' in read_log(path, {"b/x": "m"})[0].warnings[0]


def test_a_mapping_from_flags_python_and_a_file(path, tmp_path):
    path.write_text("tick,q3,q-4 [mA]\n1000,2048,90\n3000,4096,180")
    file = tmp_path / "map.yaml"
    file.write_text(
        "version: 1\ncolumns:\n  tick: {channel: time, unit: ms, offset: -1}\n"
        "  q3: {channel: knee/position, scale: 0.001, offset: -2}\n  q-4: {channel: -hip/position, unit: deg}"
    )
    flags = ["tick [ms] - 1=time", "1e-3*q3 - 2=knee/position", "q-4 [deg]=-hip/position"]
    in_python = {
        "tick [ms] - 1": "time",
        "q3": {"channel": KNEE, "scale": 0.001, "offset": -2},
        "-1 * q-4 [deg]": HIP,
    }
    for mapping in (file, parse_mapping([str(file)]), parse_mapping(flags), in_python):
        [log] = read_log(path, UNITS, mapping)
        assert log.traces[KNEE].time.tolist() == [0, 2]
        assert log.traces[KNEE].values == pytest.approx([0.048, 2.096])
        assert log.traces[HIP].values == pytest.approx([-np.pi / 2, -np.pi])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version: 2\ncolumns: {}", "map.yaml:1(?s:.*)Update"),
        ("q: knee/position", 'under "columns'),
        ("columns:\n  q: {channel: knee/position, scal: 2}", 'map.yaml:2(?s:.*)"scale"'),
        ("columns:\n  q: {channel: knee/position, scale: .nan}", "finite"),
        ("columns:\n  p: knee/position", 'map.yaml:2(?s:.*)no column "p"'),
        ("columns:\n  q: {channel: knee/position, unit: V}", "does not convert"),
    ],
)
def test_a_bad_mapping_file_is_refused_with_its_line(path, tmp_path, text, words):
    path.write_text("time,q\n0,1")
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(TarsusError, match=words):
        read_log(path, UNITS, tmp_path / "map.yaml")


def write_columns(path, form, columns):
    if form == "csv":
        rows = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    elif form == "parquet":
        pq.write_table(pa.table(columns), path)
    elif form == "hdf5":
        with h5py.File(path, "w") as file:
            file.update(columns)
    else:
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        files.write_json(path, contents=[("/rig", "", 0, stamped(row.pop("time"), **row)) for row in rows])


@pytest.mark.parametrize("form", ["csv", "parquet", "hdf5", "mcap"])
@pytest.mark.parametrize("labels", [[7, 7, 3, 3, 3], [*"aabbb"]])
def test_a_table_is_split_into_runs(path, form, labels):
    write_columns(path, form, {"toss": labels, "time": [1, 2, 1, 2, 3], "x": [1, 2, 3, 4, 5]})
    logs = read_log(path, {"rig/x": "m"}, split="toss", strict=True)
    runs = {log.name: log.traces["rig/x"].values.tolist() for log in logs}
    assert runs == {str(labels[0]): [1, 2], str(labels[2]): [3, 4, 5]}


@pytest.mark.parametrize(
    ("form", "place"), [("csv", "log:5"), ("parquet", "row 4"), ("hdf5", "row 4"), ("mcap", "message 4")]
)
def test_a_late_row_and_a_missing_column_are_named(path, form, place):
    write_columns(path, form, {"time": [1, 2, 4, 3, 50], "x": [1, 2, 4, 3, 5]})
    with pytest.raises(TarsusError, match=f"{place}(?s:.*)backwards: 3 s follows 4 s"):
        read_log(path, {"rig/x": "m"}, strict=True)
    [log] = read_log(path, {"rig/x": "m"})
    assert log.traces["rig/x"].values.tolist() == [1, 2, 3, 4, 5]
    assert place in log.warnings[0]
    with pytest.raises(TarsusError, match='No column gives "y"'):
        read_log(path, {"rig/x": "m", "y": "m"}, required=["y"])


def test_a_gap_is_not_bridged():
    time = np.array([0, 1, 2, 3, 30, 31.0])
    trace, times = Trace("", time, 2 * time), np.array([-1, 0, 0.5, 3, 4, 30, 31, 32])
    assert trace.gaps.tolist() == [[3, 30]]
    np.testing.assert_array_equal(trace.at(times), [np.nan, 0, 1, 6, np.nan, 60, 62, np.nan])
    np.testing.assert_array_equal(trace.at(times, hold=True), [np.nan, 0, 0, 6, np.nan, 60, 62, np.nan])


def test_hdf5_tables_and_matlab_arrays_but_no_other_files(path, tmp_path):
    (tmp_path / "other").write_bytes(bytes(24))
    with h5py.File(path, "w", userblock_size=512) as file:
        file["rig"] = np.array([(0, 5), (1, 6)], dtype=[("t", "f4"), ("load", "i2")])
        for name, data in (("time", [[0, 1, 2]]), ("q", [[1, 2, 3], [4, 5, 6]])):
            file.create_dataset(name, data=data).attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("far", (3,), "f8", external=str(tmp_path / "other"))
    [log] = read_log(path, dict.fromkeys(("rig/load", "q/1", "far"), ""))
    assert {name: trace.values.tolist() for name, trace in log.traces.items()} == {
        "q/1": [4, 5, 6],
        "rig/load": [5, 6],
    }
    assert "other files" in log.warnings[0]


def test_check_lists_what_a_log_holds(path):
    files.write_ros2(path)
    contents = json.loads(CliRunner().invoke(app, ["check", str(path), "--json"]).stdout)
    assert contents == check(path)
    joints = contents["clocks"]["/joint_states/time"]
    assert (contents["format"], joints["rows"], joints["gaps"]) == ("ROS 2 bag", 60, [])
    assert (joints["start"], joints["step"]) == pytest.approx((EPOCH, 0.005), rel=0.1)
    assert "/joint_states/knee/torque" in CliRunner().invoke(app, ["check", str(path)]).stdout
