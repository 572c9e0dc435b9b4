"""`hardware: NAME` on published models and on small synthetic ones."""

import json
import sysconfig
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from support.data.corpus import G1, ROOT, needs_corpus
from support.data.measured import measured
from support.rigs.drives import bench, flywheel, hinge

import tarsus
from tarsus.control.completion import complete
from tarsus.formats.scenes.changes import vary
from tarsus.formats.stored.scene import scene_from_text, scene_to_text
from tarsus.model.resolve.catalogue import ACTUATORS
from tarsus.model.resolve.catalogue.estimates import catalogue_parts, hardware_in_use
from tarsus.model.resolve.catalogue.robots import matching_robot
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.joints import passive_laws

# Published files warn of their own flaws, but nothing may warn about the hardware.
pytestmark = pytest.mark.filterwarnings(
    "ignore::tarsus.TarsusWarning", r"error:.*robots\.robot:tarsus.TarsusWarning"
)

ZOO = Path(sysconfig.get_path("purelib")) / "mjlab/asset_zoo/robots"
LEGS = ("FL", "FR", "RL", "RR")
G1_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
H1_LEG = ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle")


def chains(limbs, root="trunk", efforts=None):
    """A synthetic URDF. Each limb maps the names of its joints to their offsets."""
    parts = [scenes.link(root, 5.0, 0.1)]
    for limb in limbs:
        parent = root
        for name, xyz in limb.items():
            effort = (efforts or {}).get(name, 1)
            extras = [scenes.element("dynamics", damping=3, friction=4)]
            extras.append(scenes.element("limit", lower=-1e3, upper=1e3, effort=effort, velocity=1))
            child = f"after {name}"
            parts += [
                scenes.link(child),
                scenes.joint(name, parent, child, *extras, kind="revolute", xyz=xyz),
            ]
            parent = child
    return scenes.urdf(*parts)


def dog(name="{}_joint", hip=0.0955, extra=()):
    offsets = {"hip": (0, 0, 0), "thigh": (0, hip, 0), "calf": (0, 0, -0.213)}
    legs = [{name.format(f"{leg}_{part}"): xyz for part, xyz in offsets.items()} for leg in LEGS]
    return chains([*legs, *({joint: (0, 0, 0)} for joint in extra)])


def biped(parts, lengths, efforts=None):
    legs = [{f"{side}_{part}": (0, 0, -lengths.get(part, 0)) for part in parts} for side in ("left", "right")]
    return chains(legs, "pelvis", efforts)


def mjcf_dog(actuator):
    inertial = '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>'
    legs = "".join(
        f'<body>{inertial}<joint name="{leg}_hip"/><body pos="0 0.08 0">{inertial}<joint name="{leg}_thigh"/>'
        f'<body pos="0 0 -0.213">{inertial}<joint name="{leg}_calf"/></body></body></body>'
        for leg in LEGS
    )
    actuators = "".join(f'<{actuator} joint="{leg}_{part}"/>' for leg in LEGS for part in ("hip", "calf"))
    return scenes.write(
        '<mujoco><default><joint damping="0.5" armature="0.1" frictionloss="1"/></default><worldbody>'
        f'<body name="trunk"><freejoint/>{inertial}<site name="chip" pos="0.1 0 0"/>{legs}</body></worldbody>'
        f'<actuator>{actuators}</actuator><sensor><gyro site="chip"/></sensor></mujoco>',
        ".xml",
    )


def go2_file(**keys):
    return scenes.scene_file(scenes.robot(dog(), **{"hardware": "unitree_go2"} | keys), ground=None)


def simulated(scene):
    return complete(scene).robots["robot"]


def actuators(setup):
    return {
        joint: drive.actuator.catalogue for joint, drive in setup.joint_drives().items() if drive.actuator
    }


@needs_corpus
@pytest.mark.parametrize(
    ("model", "name", "count", "others"),
    [
        (G1.with_name("g1_29dof_with_hand_rev_1_0.urdf"), "unitree_g1", 29, 14),
        (ROOT / "go1_description/urdf/go1.urdf", "unitree_go1", 12, 0),
        (ROOT / "go2_description/urdf/go2.urdf", "unitree_go2", 12, 0),
    ],
    ids=["g1", "go1", "go2"],
)
def test_the_drives_agree_with_the_limits_in_unitrees_own_files(model, name, count, others):
    plain = tarsus.load(model).robots["robot"].model
    assert matching_robot(plain).name == name
    setup = simulated(tarsus.load(model, {"robots.robot.hardware": name}))
    assert len(actuators(setup)) == count
    assert len(hardware_in_use(setup)["other_joints"]) == others
    assert setup.model.mass == plain.mass
    for joint, drive in setup.joint_drives().items():
        ratio, limits = drive.linkage.own if drive.linkage else 1, plain.joint[joint]
        (_, peak), (top, _) = drive.actuator.torque_speed
        if not drive.actuator.catalogue.endswith("pair"):  # Unitree's files disagree on these
            assert 0.79 < peak * ratio / limits.max_torque < 1.001, joint
            assert 0.99 < top / ratio / limits.max_velocity < 1.14, joint


@pytest.mark.skipif(not ZOO.exists(), reason="mjlab is not installed")
def test_the_imu_of_a_file_stays_where_it_is_and_gets_the_errors():
    setup = tarsus.load(ZOO / "unitree_g1/xmls/g1.xml", {"robots.robot.hardware": "unitree_g1"}).robots[
        "robot"
    ]
    assert len(actuators(setup)) == 29
    assert setup.sensors.keys() == {"imu_in_pelvis", "torso_imu", "encoders"}
    assert setup.sensors["imu_in_pelvis"].gyroscope.bias_spread > 0


@pytest.mark.parametrize("name", ["{}", "{}_joint", "dog:{}_joint", "go2_{}_JOINT"])
def test_joints_are_found_under_their_usual_names(name):
    setup = scenes.load(scenes.robot(dog(name), hardware="Unitree Go2")).robots["robot"]
    assert setup.hardware == "unitree_go2"
    assert Counter(actuators(setup).values()) == {"unitree-go2": 8, "unitree-go2-knee": 4}
    assert setup.sensors["imu"].link == "trunk"


def test_the_effort_limits_tell_the_versions_of_the_g1_apart():
    model = biped(G1_LEG, {"ankle_pitch": 0.3}, {"left_hip_pitch": 139, "left_hip_roll": 88})
    found = actuators(scenes.load(scenes.robot(model, hardware="unitree_g1")).robots["robot"])
    assert [found[f"{side}_hip_{axis}"][-2:] for side in ("left", "right") for axis in ("pitch", "roll")] == [
        *("22", "14"),
        *("14", "22"),
    ]


def test_an_imu_is_added_only_where_the_model_has_the_part_that_carries_it():
    arm = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll")
    arms = biped(arm, {"elbow": 0.082}).replace('"pelvis"', '"torso_link"')
    legs = biped(G1_LEG, {"ankle_pitch": 0.3}).replace('"pelvis"', '"body"')
    for model, expected in ((arms, {"torso_imu": "torso_link"}), (legs, {"imu": "body"})):
        sensors = scenes.load(scenes.robot(model, hardware="unitree_g1")).robots["robot"].sensors
        assert {name: sensor.link for name, sensor in sensors.items() if sensor.type == "imu"} == expected


def test_a_model_that_does_not_fit_is_refused_with_the_cure():
    h1 = biped(H1_LEG, {"knee": 0.4, "ankle": 0.4})
    assert len(actuators(scenes.load(scenes.robot(h1, hardware="unitree_h1")).robots["robot"])) == 10
    for model, name, message in [
        (h1, "unitree_g1", 'lacks joints of a Unitree G1: left_ankle_pitch, .* fits "unitree_h1"'),
        (h1, "unitree", 'There is no hardware "unitree". This model fits "unitree_h1"'),
        (dog().replace("RR_calf", "RR_knee"), "unitree_go2", "Go2: RR_calf. Name its joints as"),
        (scenes.pendulum(), "unitre_go2", 'Did you mean "unitree_go2"'),
        (scenes.pendulum(), "../examples/biped", "There is no hardware"),
        (scenes.pendulum(), ["unitree_go2"], "Give a name"),
    ]:
        with pytest.raises(tarsus.TarsusError, match=rf"(?s)\.yaml:\d+: robots.robot.hardware.*{message}"):
            scenes.load(scenes.robot(model, hardware=name))


def test_another_robot_with_the_same_joint_names_gives_a_warning():
    with pytest.warns(tarsus.TarsusWarning, match='0.080 m apart .* Did you mean "unitree_go1"'):
        scenes.load(scenes.robot(dog(hip=0.08), hardware="unitree_go2"))


def test_joints_that_stay_ideal_give_a_warning_unless_they_are_fingers():
    robot = scenes.robot(
        dog(extra=["tail", "left_thumb"]), hardware="unitree_go2", drives={"*": {"servo": {}}}
    )
    with pytest.warns(tarsus.TarsusWarning, match="stay ideal: tail\\. "):
        scenes.load(robot)


def test_nothing_of_the_file_is_counted_twice_and_its_gains_stay():
    def of(actuator, **keys):
        robot = scenes.robot(mjcf_dog(actuator), hardware="unitree_go1", **keys)
        return simulated(scenes.load(robot, ground=None))

    setup = of('position kp="35" kv="2"', joint_losses={"FL_hip": {"damping": 0.3}})
    laws, drives = passive_laws(setup), setup.joint_drives()
    assert laws.pop("FL_hip") == {"damping": 0.3, "friction": 0, "armature": 0}
    assert not any(value for law in laws.values() for value in law.values())
    assert setup.model.mass == 13
    assert (drives["RR_calf"].servo.kp, drives["RR_calf"].servo.kd) == (35, 2)
    assert drives["RR_thigh"].servo.kp > 0  # the file has no actuator there
    assert of('position kp="35"').joint_drives()["RR_calf"].servo.kd == 0.5
    assert of('position kp="35"', drives={"*": {"servo": {"kd": 1}}}).joint_drives()["RR_calf"].servo.kd == 1
    assert of("motor").joint_drives()["RR_calf"].commanded_in == "torque"
    assert setup.sensors["chip"].position == (0.1, 0, 0)
    assert "imu" not in setup.sensors
    assert of("motor", sensors={"chip": None}).sensors.keys() == {"encoders", "knee_encoders"}


def test_the_scenes_entries_win_in_their_own_order():
    friction = [{"gear": {"friction": {"coulomb": value}}} for value in (1, 2, 3)]
    given = {"*FL_hip_joint": friction[0], "F*": friction[1], "FR_hip_joint": friction[2], "RR_*": None}
    given["RL_hip*"] = {"actuator": {"catalogue": "t-motor-ak80-9"}}
    setup = simulated(tarsus.load(go2_file(drives=given)))
    drives = setup.joint_drives()
    assert [drives[f"{joint}_joint"].gear.friction.coulomb for joint in ("FL_hip", "FR_hip", "RL_calf")] == [
        *(2, 3),
        ACTUATORS.find("unitree-go2-knee").part.coulomb_friction,
    ]
    assert drives["FL_hip_joint"].gear.friction.load == drives["RL_calf_joint"].gear.friction.load > 0
    assert "RR_hip_joint" not in drives
    assert (drives["RL_hip_joint"].gear.ratio, drives["RL_hip_joint"].motor.winding) == (9, None)


def test_a_robot_without_drives_has_no_encoders():
    assert list(tarsus.load(go2_file(drives={"*": None})).robots["robot"].sensors) == ["imu"]


@pytest.mark.parametrize(
    ("path", "value", "read", "expected"),
    [
        ("battery.start", 0.3, lambda it: (it.battery.start, it.battery.cells), (0.3, 8)),
        ("battery.voltage", "24 V", lambda it: it.battery.nominal_voltage, 24),
        ("battery", {"voltage": 24}, lambda it: (it.battery.voltage, it.battery.capacity), (24, 8 * 3600)),
        ("battery.discharge_curve.0.1", 2.5, lambda it: it.battery.open_circuit_voltage(0), 20),
        ("battery", None, lambda it: it.battery, None),
        (
            "sensors.imu.gyroscope.noise_density",
            1,
            lambda it: it.sensors["imu"].gyroscope.noise_density[2],
            1,
        ),
        ("sensors.imu.position.2", 0.5, lambda it: it.sensors["imu"].position, (-0.02557, 0, 0.5)),
        ("sensors.encoders", {"delay": 0.01}, lambda it: it.sensors["encoders"].side, "motor"),
        ("sensors.imu", None, lambda it: "imu" in it.sensors, False),
        ("drives.*.actuator.resistance", 0.3, lambda it: it.drives["FL_hip_joint"].motor.resistance, 0.3),
        ("drives.*.motor.winding.start", 70, lambda it: it.drives["FL_hip_joint"].motor.winding.start, 70),
        ("drives.FL_hip_joint.servo.kp", 7, lambda it: it.drives["FL_hip_joint"].servo.kp, 7),
        (
            "drives.*_calf*.linkage",
            {"type": "linear", "own": 1.5},
            lambda it: it.drives["FL_calf_joint"].linkage.own,
            1.5,
        ),
        ("drives", {"*": {"servo": {"kp": 7}}}, lambda it: it.drives["FL_hip_joint"].gear.ratio, 6.33),
        ("drives.*.gear.efficiency", 0.8, lambda it: it.drives["FL_hip_joint"].gear.friction.coulomb, 0.127),
        ("bus.jitter", 0.001, lambda it: (it.bus.latency, it.bus.jitter), (0.00327, 0.001)),
        ("bus", None, lambda it: it.bus, None),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_dotted_path_overrides_a_figure_before_and_after_loading(path, value, read, expected):
    file, change = go2_file(drives={"*": {"servo": {"kp": 20, "kd": 1}}}), {f"robots.robot.{path}": value}
    before, after = simulated(tarsus.load(file, change)), simulated(vary(tarsus.load(file), change))
    assert read(before) == expected
    assert (after.battery, after.sensors, after.drives) == (before.battery, before.sensors, before.drives)


@pytest.mark.parametrize(
    ("name", "hip", "thigh"), [("unitree_go2", 0.0955, 0.213), ("unitree_aliengo", 0.083, 0.25)]
)
def test_the_identified_figures_are_simulated_and_vary_in_place(name, hip, thigh):
    model = dog("dog.{}", hip).replace("-0.213", str(-thigh))
    robot = scenes.robot(model, hardware=name, drives={"*": {"servo": {"kp": 20, "kd": 1}}})
    envs = tarsus.make_vector_env(scenes.load(robot, ground=None), 8, randomize={"intervals": 1})
    envs.reset(seed=0)
    assert all(envs.batch._storage.changes)  # no copy was built anew
    intervals = tarsus.hardware(name)["intervals"]
    assert list(tarsus.check(scenes.load(robot, ground=None))["intervals"]["values"]) == list(intervals)
    setups = [envs.batch.scene(copy).robots["robot"] for copy in range(2)]
    knees = [setup.drives["dog.RR_calf"].gear.friction.coulomb for setup in setups]
    low, high = intervals["knee friction"]["range"]
    assert low <= min(knees) < max(knees) <= high


def test_the_puppers_elastic_drives_vary_in_place():
    scene = tarsus.load(
        measured("pupper_ground") / "pupper.urdf", {"robots.robot.hardware": "stanford_pupper"}
    )
    envs = tarsus.make_vector_env(scene, 16, randomize={"intervals": 4})
    envs.reset(seed=0)
    assert all(envs.batch._storage.changes)
    assert len(envs.parameters[0]) == 12 * 6 + 1
    assert envs.batch.scene(0).robots["robot"].drives["leftRearLegMotor"].gear.stiffness.backlash > 0.02


def test_only_loading_can_change_the_hardware():
    with pytest.raises(tarsus.TarsusError, match=r"Give it to tarsus\.load"):
        vary(tarsus.load(go2_file()), {"robots.robot.hardware": None})
    assert tarsus.load(go2_file(), {"robots.robot.hardware": None}).robots["robot"].battery is None


def test_a_stored_scene_holds_the_figures_themselves():
    scene = complete(tarsus.load(go2_file()))
    text = scene_to_text(scene)
    assert (
        json.loads(text)["scene"]["robots"]["robot"]["drives"]["FL_hip_joint"]["motor"]["resistance"] == 0.44
    )
    stored, own = scene_from_text(text.replace("unitree_go2", "withdrawn")), scene.robots["robot"]
    setup = simulated(stored)
    assert (setup.battery, setup.sensors, setup.drives) == (own.battery, own.sensors, own.drives)


def test_an_estimate_that_the_scene_replaces_is_no_longer_listed():
    def estimates(**keys):
        scene = scenes.load(scenes.robot(dog(hip=0.08), hardware="unitree_go1", **keys))
        (part,) = catalogue_parts(resolve_drives(scene, "robot"))
        return set(part["estimated"]), hardware_in_use(scene.robots["robot"])["estimated"]

    drives, others = estimates()
    assert {"discharge_curve", "resistance", "idle_power"} <= set(others["battery"])
    own = {"actuator": {"resistance": 0.3}, "gear": {"friction": {"coulomb": 1, "load": 0}}}
    own["motor"] = {"winding": {"housing_to_air": 2}}
    fewer, others = estimates(drives={"*": own}, battery={"voltage": 30, "idle_power": 10})
    assert drives - fewer == {"resistance", "coulomb_friction", "efficiency", "winding.housing_to_air"}
    assert {"discharge_curve", "resistance", "idle_power"} & set(others["battery"]) == {"resistance"}


@pytest.mark.parametrize("name", tarsus.hardware())
def test_every_figure_has_a_source(name, command):
    robot = tarsus.hardware(name)
    parts = [*robot["actuators"].values(), robot["battery"], *robot["sensors"].values()]
    assert all(figure["source"] for part in parts for figure in part.values())
    assert json.loads(command("hardware", name, "--json").out) == robot
    assert name in command("hardware").out
    lines = command("hardware", name).out.splitlines()
    marked = sum(figure["estimated"] for part in parts for figure in part.values())
    assert sum(" estimated  [" in line for line in lines) == marked


@pytest.mark.parametrize(
    ("name", "rated", "full", "watt_hours"),
    [("unitree_g1", 46.8, 54.6, 421.2), ("unitree_h1", 57.6, 67.2, 864), ("unitree_go2", 29.6, 33.6, 236.8)],
)
def test_the_batteries_hold_their_published_energy(name, rated, full, watt_hours):
    battery = {key: figure["value"] for key, figure in tarsus.hardware(name)["battery"].items()}
    share, volts = np.transpose(battery["discharge_curve"]) * [[1], [battery["cells"]]]
    assert (np.interp(0.5, share, volts), volts[-1]) == pytest.approx((rated, full))
    assert np.trapezoid(volts, share) * battery["capacity"] / 3600 == pytest.approx(watt_hours, rel=0.005)


def test_each_copy_of_a_batch_has_its_own_figures_at_the_joint():
    """The file's effort limit is 1 N m. The knee gives the actuator's peak torque times its reduction."""
    heavy = {"after *": {"mass": 1, "moments": [1e4] * 3}}
    file = go2_file(base="fixed", drives={"*": {"mode": "torque"}}, inertias=heavy)
    batch = tarsus.Batch(file, 2, parameters={"robots.robot.drives.*.actuator.peak_torque": [100, 10]})
    batch.command(tarsus.Commands(torque={"FL_calf_joint": 1e3}))
    torque = batch.run(0.01)["robot/joints/FL_calf_joint/torque"][:, -1]
    assert torque == pytest.approx(np.array([20.2, 10]) * 45.43 / 23.7, rel=0.03)


@pytest.mark.parametrize(
    ("name", "driving", "braking"),
    [("n7520-14", 71, 83.3), ("n7520-22", 111, 131), ("n5020-16", 24.8, 31.9), ("m107-24", 240, 292.5)],
)
def test_an_actuator_drives_and_brakes_with_the_torques_that_unitree_measured(name, driving, braking):
    drive, turning = {"actuator": {"catalogue": f"unitree-{name}"}}, {"joint_velocities": {"hinge": 0.1}}
    runs = (bench(flywheel(1e3), drive, 0.01, robot=turning, torque=torque) for torque in (1e3, -1e3))
    assert [hinge(run, "torque")[-1] for run in runs] == pytest.approx([driving, -braking], rel=0.003)


def test_check_size_and_the_report_name_the_estimates(command):
    file = go2_file(base="fixed")
    assert "battery: discharge_curve, resistance, idle_power" in command("check", file).out
    assert "unitree-go2: voltage, winding" in (text := command("check", file).out)
    assert "5.7 mrad for the fitted robot" in text and "logs by Roy Xing" in text
    tarsus.Simulator(file).run(0.02, out="run.h5")
    assert command("report", "run.h5", "--out", "report.html").code == 0
    for text in (command("size", "run.h5").out, Path("report.html").read_text(encoding="utf-8")):
        assert "Estimated in battery: discharge_curve, resistance, idle_power" in text
        assert "Estimated: voltage, winding" in text
