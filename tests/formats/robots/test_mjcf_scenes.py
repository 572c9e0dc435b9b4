"""MJCF files as scenes and in scenes, what is said about them, and what is refused."""

import mujoco
import numpy as np
import pytest
from support.data.mjcf_models import load

import tarsus
from tarsus.formats.robots.robot_file import read_robot
from tarsus.model.resolve.terrain import terrain_height

WORLD = """<mujoco model="hopper">
<option timestep=".004" gravity="0 0 -5"/>
<asset><material name="red" rgba="1 0 0 1"/>
  <hfield name="hill" nrow="2" ncol="3" size="1 2 .5 .1" elevation="1 2 5  1 1 3"/></asset>
<worldbody>
  <geom type="plane" size="5 5 1" friction=".4"/>
  <geom name="hill" type="hfield" hfield="hill" pos="-4 0 0"/>
  <body pos="2 0 0" euler="0 0 90"><geom name="step" type="box" size=".5 .2 .1" pos="0 0 .1"/></body>
  <geom name="egg" type="ellipsoid" size=".1 .2 .3" pos="0 3 0"/>
  <body name="ball" pos="0 1 1"><freejoint/><geom size=".1" friction=".2" priority="1"/></body>
  <body name="trunk" pos="0 0 1"><freejoint/><geom name="trunk" size=".1" friction=".3" material="red"/>
    <site name="imu"/>
    <body name="thigh"><joint name="hip" range="-90 90"/><joint name="roll" axis="1 0 0"/>
      <geom size=".05" pos="0 0 -.2" contype="2" conaffinity="5" friction=".9" group="3"/>
      <body name="shank"><joint name="knee" pos="0 0 -.3"/><geom size=".05" pos="0 0 -.5"/>
        <geom size=".07" contype="0" conaffinity="0"/></body></body></body>
</worldbody>
<contact><exclude body1="trunk" body2="shank"/></contact>
<actuator><position joint="hip" kp="50" kv="2" forcerange="-7 7"/><motor joint="knee"/></actuator>
<sensor><gyro site="imu"/></sensor>
<keyframe><key name="home" qpos="0 2 3 1 0 0 0  1 2 .7 1 0 0 0  .1 .2 .3"/></keyframe>
</mujoco>"""


@pytest.fixture
def world(tmp_path):
    (tmp_path / "world.xml").write_text(WORLD)
    return tmp_path / "world.xml"


def scene_of(world, text):
    world.with_name("scene.yaml").write_text(text)
    return load(world.with_name("scene.yaml"))


def test_bare_file_is_a_whole_scene(world):
    scene = load(world)
    assert (scene.step, scene.gravity, scene.ground.material) == (0.004, (0, 0, -5), "floor")
    assert {name: (setup.floats, setup.position) for name, setup in scene.robots.items()} == {
        "robot": (True, (0, 0, 1)),
        "ball": (True, (0, 1, 1)),
    }
    assert scene.robots["robot"].model == read_robot(world)


def test_terrain_is_where_mujocos_rays_hit_it(world):
    model = mujoco.MjModel.from_xml_path(str(world))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    places = [(2.15, 0.45), (2.25, 0), (-3.001, 1.999), (-3.001, -1.999), (-4, 1.999), (0, 3)]
    down = np.array([0, 0, -1.0])
    theirs = [
        2 - mujoco.mj_ray(model, data, np.array([*at, 2.0]), down, None, True, -1, None) for at in places
    ]
    assert terrain_height(load(world), *np.transpose(places)) == pytest.approx(theirs, abs=1e-3)


def test_friction_is_that_of_the_rougher_geom_or_of_the_higher_priority(world):
    scene = load(world)
    of_link = scene.robots["robot"].link_materials() | scene.robots["ball"].link_materials()
    on_floor = {
        link: scene.friction_between(of_link[link], "floor").mu for link in ("trunk", "thigh", "ball")
    }
    assert on_floor == {"trunk": 0.4, "thigh": 0.9, "ball": 0.2}
    assert scene.friction_between(of_link["trunk"], scene.terrain["step"].material).mu == 1


def test_shapes_keep_their_masks_colours_and_roles(world):
    robot = read_robot(world)
    trunk, thigh, shank = (robot.link[name] for name in ("trunk", "thigh", "shank"))
    assert (trunk.visuals[0].color, thigh.collisions[0].mask, thigh.visuals) == ((1, 0, 0, 1), (2, 5), ())
    assert (len(shank.collisions), len(shank.visuals)) == (1, 2)
    assert {("trunk", "shank"), ("trunk", "thigh")} <= set(robot.exclusions)


def test_pair_lets_two_geoms_without_masks_touch(tmp_path):
    geom = '<body><joint type="slide"/><geom name="{}" size=".1" contype="0" conaffinity="0"/></body>'
    pair = '<contact><pair geom1="a" geom2="b"/></contact>'
    (tmp_path / "m.xml").write_text(
        f"<mujoco><worldbody>{''.join(map(geom.format, 'abc'))}</worldbody>{pair}</mujoco>"
    )
    a, b = (shape.mask for link in read_robot(tmp_path / "m.xml").links for shape in link.collisions)
    assert a[0] & b[1]


def test_masks_that_give_the_floor_another_bit_are_rewritten_to_mean_the_same(tmp_path):
    masks = [(1, 1), (2, 0), (0, 3), (4, 4), (0, 0)]
    geom = (
        '<body><joint type="slide"/><geom name="g{0}{1}" size=".1" contype="{0}" conaffinity="{1}"/></body>'
    )
    floor = '<geom name="floor" type="plane" size="1 1 1" contype="2" conaffinity="2"/>'
    bodies, pair = "".join(geom.format(*mask) for mask in masks), '<pair geom1="floor" geom2="g00"/>'
    (tmp_path / "m.xml").write_text(
        f"<mujoco><worldbody>{floor}{bodies}</worldbody><contact>{pair}</contact></mujoco>"
    )
    ours = [shape.mask for link in read_robot(tmp_path / "m.xml").links for shape in link.collisions]

    def meet(one, other):
        return bool(one[0] & other[1] or one[1] & other[0])

    assert [meet(mask, (1, 1)) for mask in ours] == [False, True, True, False, True]
    assert [meet(a, b) for a in ours for b in ours] == [meet(a, b) for a in masks for b in masks]


def test_keyframe_starts_all_robots_where_the_scene_does_not(world):
    scene = load(world, {"keyframe": "home", "robots.robot.joints.h*": -0.5})
    assert (scene.robots["ball"].position, scene.robots["robot"].position) == ((0, 2, 3), (1, 2, 0.7))
    assert scene.robots["robot"].start_positions() == {"hip": -0.5, "roll": 0.2, "knee": 0.3}
    with pytest.raises(tarsus.TarsusError, match=r'no keyframe "hom"\. Did you mean "home"'):
        load(world, {"keyframe": "hom"})


def test_scene_overlays_a_world(world):
    scene = scene_of(
        world,
        """
        world: world.xml
        step: 0.001
        terrain: {egg: null, step: {material: ice}}
        friction: [{between: [floor, mu_0.3], mu: 0.1}]
        robots:
          ball: null
          robot: {drives: {"*": {servo: {kd: 3}}, knee: null}, sensors: {imu: {rate: 100}}}
        """,
    )
    assert (scene.step, list(scene.robots), list(scene.terrain)) == (0.001, ["robot"], ["hill", "step"])
    assert (scene.terrain["step"].material, scene.friction_between("mu_0.3", "floor").mu) == ("ice", 0.1)
    setup = scene.robots["robot"]
    servos = {joint: (drive.servo.kp, drive.servo.kd) for joint, drive in setup.joint_drives().items()}
    assert servos == {"hip": (50, 3), "roll": (None, 3)}
    assert (setup.sensors["imu"].link, setup.sensors["imu"].rate) == ("trunk", 100)


def test_file_as_a_model_gives_only_its_robot_and_says_so(world):
    world.with_name("scene.yaml").write_text(
        "robots: {a: {model: world.xml}, b: {model: world.xml, keyframe: home}}"
    )
    with pytest.warns(tarsus.TarsusWarning) as caught:
        scene = tarsus.load(world.with_name("scene.yaml"))
    assert any("Only the robot was taken" in str(warning.message) for warning in caught)
    assert (scene.step, scene.terrain, list(scene.robots["a"].sensors)) == (None, {}, ["imu"])
    assert (scene.robots["a"].position, scene.robots["b"].position) == ((0, 0), (1, 2, 0.7))
    assert scene.robots["a"].model.joint["hip"].max_torque == 7


def test_dynamics_takes_the_main_robot(world):
    with pytest.warns(tarsus.TarsusWarning):
        assert tarsus.Dynamics(world).nv == 9


def test_includes_nest_and_keep_their_own_lines(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.xml").write_text(
        '<mujoco><worldbody><include file="parts/a.xml"/></worldbody></mujoco>'
    )
    (tmp_path / "parts/a.xml").write_text(
        '<mujocoinclude><body><include file="b.xml"/></body></mujocoinclude>'
    )
    (tmp_path / "parts/b.xml").write_text('<mujoco>\n<joint name="j"/>\n<geom size="1" solmix="2"/></mujoco>')
    robot = read_robot(tmp_path / "main.xml")
    assert "j" in robot.joint and "<geom solmix> (b.xml:3)" in robot.warnings[0]
    (tmp_path / "parts/b.xml").write_text('<mujoco><include file="main.xml"/></mujoco>')
    with pytest.raises(tarsus.TarsusError, match=r"cycle: main\.xml → a\.xml → b\.xml → main\.xml"):
        read_robot(tmp_path / "main.xml")


def test_anything_added_anywhere_is_reported_with_its_line(world):
    lines = WORLD.split("\n")
    for number, line in enumerate(lines[1:-1], 2):
        if line.startswith("</"):
            continue
        at = line.index(">") - (line[line.index(">") - 1] == "/")
        for changed, name in (
            (f'{line[:at]} novel="1"{line[at:]}', " novel>"),
            (f"<novel/>{line}", "<novel>"),
        ):
            world.write_text("\n".join([*lines[: number - 1], changed, *lines[number:]]))
            assert any(f"{name} (world.xml:{number})" in text for text in read_robot(world).warnings), changed


NOT_SIMULATED = {  # by the name for `leave_out`: a section of the file
    "muscle": '<actuator><muscle joint="knee" lengthrange="0 1"/></actuator>',
    "transmission": '<actuator><motor site="imu" gear="0 0 1"/></actuator>',
    "intvelocity": '<actuator><intvelocity joint="roll" actrange="-1 1"/></actuator>',
    "delay": '<actuator><motor joint="roll" delay=".01" nsample="5"/></actuator>',
    "condim": '<worldbody><body><joint type="slide"/><geom size=".1" condim="6"/></body></worldbody>',
    "viscosity": '<option viscosity=".1"/>',
    "flexcomp": '<worldbody><flexcomp name="cloth" count="2 2 1" dim="2"/></worldbody>',
    "surfacevel": '<worldbody><geom size=".1" surfacevel="1 0 0 0 0 0"/></worldbody>',
}


@pytest.mark.parametrize("kind", NOT_SIMULATED)
def test_what_changes_the_motion_and_is_not_simulated_is_refused_unless_left_out(world, kind):
    world.write_text(WORLD.replace("</mujoco>", f"{NOT_SIMULATED[kind]}</mujoco>"))
    with pytest.raises(tarsus.TarsusError, match=rf"(?s){kind}: .*world\.xml:22.*leave_out: \[{kind}\]"):
        load(world)
    with pytest.raises(tarsus.TarsusError, match=rf"leave_out: \[other, {kind}\]"):
        load(world, {"leave_out": ["other"]})
    (warning,) = load(world, {"leave_out": [kind]}).robots["robot"].model.warnings[:1]
    assert f"left out: {kind}" in warning and "world.xml:22" in warning


def test_new_scene_names_what_it_leaves_out(world):
    world.write_text(WORLD.replace("</mujoco>", NOT_SIMULATED["viscosity"] + "</mujoco>"))
    with pytest.warns(tarsus.TarsusWarning) as caught:
        tarsus.new_scene(world, world.with_name("new.yaml"))
    assert any("left out: viscosity" in str(warning.message) for warning in caught)
    assert load(world.with_name("new.yaml")).leave_out == ("viscosity",)


def test_repeated_closing_tag_is_ignored_as_in_mujoco(world):
    robot = read_robot(world)
    world.write_text(f"{WORLD}\n</mujoco>\n")
    assert mujoco.MjModel.from_xml_path(str(world)).nv == 15 and read_robot(world) == robot


def test_check_lists_what_does_not_change_the_motion(tmp_path):
    (tmp_path / "m.xml").write_text("""<mujoco><default><geom solref=".1 1"/></default>
        <worldbody><light/><body><joint type="ball"/><geom size="1"/><site name="s"/></body></worldbody>
        <sensor><magnetometer site="s"/></sensor></mujoco>""")
    said = "\n".join(tarsus.check(tmp_path / "m.xml")["warnings"])
    for part in ("<geom solref> (m.xml:1)", "<light> (m.xml:2)", "<magnetometer> (m.xml:3)"):
        assert part in said


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('size=".1" friction=".2"', 'size="0" friction=".2"', "10: .*no extent"),
        ('size=".1" friction=".2"', 'size="0,1" friction=".2"', "has a comma"),
        ('size=".1" friction=".2"', 'type="mesh" mesh="foot"', 'no mesh "foot"'),
        ('size=".1" friction=".2"', 'type="plane"', "belongs to the world"),
        ('type="box"', 'type="Box"', 'Did you mean "box"'),
        ('name="roll"', 'name="hip"', 'already a joint "hip"'),
        ('name="roll" axis="1 0 0"', 'name="roll" axis="0 0 0"', "no direction"),
        ('name="roll"', 'name="roll" type="free"', "A free joint is the only"),
        ('name="roll"', 'name="roll" class="leg"', 'no class "leg"'),
        ('range="-90 90"', 'range="90 -90"', "is empty"),
        ('euler="0 0 90"', 'euler="0 0 90" quat="1 0 0 0"', "Keep one"),
        ('motor joint="knee"', 'motor joint="kne"', 'Did you mean "knee"'),
        ('.1 .2 .3"/></key', '.1 .2 .3 .4"/></key', "do not fit the joints"),
        ('timestep=".004"', 'timestep="0"', "not positive"),
        ("<contact>", '<include file="gone.xml"/><contact>', 'no file "gone.xml"'),
        ('nrow="2"', 'nrow="3"', "is not 9 numbers"),
    ],
)
def test_bad_file_is_refused_with_its_place(world, old, new, message):
    world.write_text(WORLD.replace(old, new))
    with pytest.raises(tarsus.TarsusError, match=f"(?s)world.xml.*{message}"):
        load(world, {"keyframe": "home"})


def test_flat_or_missing_mesh_is_refused_if_it_counts(tmp_path):
    def robot(mesh, geom=""):
        body = f'<body><freejoint/><geom size="1"/><geom type="mesh" mesh="m" {geom}/></body>'
        (tmp_path / "m.xml").write_text(
            f'<mujoco><asset><mesh name="m" {mesh}/></asset><worldbody>{body}</worldbody></mujoco>'
        )
        return read_robot(tmp_path / "m.xml")

    with pytest.raises(tarsus.TarsusError, match="flat"):
        robot('vertex="0 0 0 1 0 0 0 1 0 1 1 0"')
    with pytest.raises(tarsus.TarsusError, match="no file"):
        robot('file="gone.stl"')
    assert (
        "not drawn: m (m.xml:1)"
        in robot('file="gone.stl"', 'contype="0" conaffinity="0" mass="0"').warnings[0]
    )


def test_a_pair_of_the_default_material_is_said_to_miss_a_robot_whose_geoms_have_their_own(world):
    scene = world.with_name("scene.yaml")
    scene.write_text("friction: [{between: [rubber, floor], mu: 0.3}]\nrobots: {robot: {model: world.xml}}")
    assert 'Nothing is made of "rubber"' in "".join(tarsus.check(scene)["warnings"])
    scene.write_text(scene.read_text().replace("world.xml", "world.xml, material: rubber"))
    assert "Nothing is made of" not in "".join(tarsus.check(scene)["warnings"])
