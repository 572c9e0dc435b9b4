"""The report in a real browser, from synthetic recordings."""

import csv
import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from support import scenes
from support.synthetic import recording_of

from tarsus import TarsusError
from tarsus.model.base.geometry import Box, Mesh, Pose, Shape
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.pads import Pad
from tarsus.model.robot.description import Inertia, Joint, Link, Robot
from tarsus.model.scene import Push, RobotSetup, Scene
from tarsus.recording import recording as recording_module
from tarsus.studies.identification.comparing.against import lay_over
from tarsus.view.html.markup import amount
from tarsus.view.report.page import write_report

HOSTILE = (
    "</script><!--<img src=x onerror=window.hacked=1><a href='https://example.invalid'>&amp;$title%{x}</a>"
)
ENERGY = (
    "kinetic",
    "potential",
    "elastic",
    "drive_work",
    "push_work",
    "joint_loss",
    "slip_loss",
    "contact_loss",
)
ALL_CARDS = [
    "Peak forces",
    "Contact force",
    "Centre of pressure",
    "Contact torque",
    "Upper-body inclination",
    "Joint tracking error",
    "Joint torque",
    "Drives against their limits",
    "Energy balance",
    "Solver health",
]


def cart(robots=("robot",), label="cart", rows=201, keep="", stopped=None):
    """A red box with an arm, which moves along x at 0.25 m/s for 2 s."""
    time = np.linspace(0, 2, rows)
    box = Shape(Box((0.4, 0.3, 0.2)), color=(1.0, 0.0, 0.0, 1.0))
    links = (Link(label, Inertia(2.0), (box,), (box,)), Link("arm", visuals=(Shape(Mesh(f"{label}.stl")),)))
    joint = Joint(f"{label} joint", "revolute", label, "arm", Pose((0.0, 0.0, 0.2)), max_torque=8)
    setup = RobotSetup(model=Robot(label, links, (joint,)), drives={"*": Drive(servo=Servo())})
    wave, ones = np.sin(np.pi * time), np.ones((rows, 1))
    arrays = {f"solver/{key}": 3 * ones[:, 0] for key in ("sweeps", "residual", "unconverged")}
    for index, robot in enumerate(robots):
        position = np.outer(time, [0.25, 0, 0]) + ones * [0, index, 0.1]
        arrays[f"{robot}/center_of_mass"] = position
        for link, force in {label: 20, "arm": 0}.items():
            arrays[f"{robot}/links/{link}/position"] = position
            arrays[f"{robot}/links/{link}/orientation"] = ones * [1, 0, 0, 0]
            arrays[f"{robot}/links/{link}/contact_force"] = np.outer(1 + 0.5 * wave, [0, 0, force])
            arrays[f"{robot}/links/{link}/contact_torque"] = ones * [0, 0, 0]
        for quantity, amplitude in {"position": 1, "target": 1.1, "velocity": 3, "torque": 6}.items():
            arrays[f"{robot}/joints/{joint.name}/{quantity}"] = amplitude * wave
        arrays |= {f"{robot}/energy/{term}": time for term in ENERGY}
    arrays = {name: values for name, values in arrays.items() if keep in name}
    return recording_of(time, arrays, Scene(robots=dict.fromkeys(robots, setup)), stopped=stopped)


@pytest.fixture
def show(page, tmp_path):
    path = tmp_path / "report.html"

    def show(recording, script="", against=None):
        write_report(recording, path, against)
        page.add_init_script(script)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    return show


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def seek(page, time):
    page.locator("#scrub").fill(str(time))
    settle(page)


def red_pixels(page):
    """The (row, column) of each pixel of the box."""
    settle(page)
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())), dtype=int)
    return np.argwhere(pixels[..., 0] > pixels[..., 1] + 60)


def titles(page):
    return page.locator("h2:visible").all_inner_texts()


def time_ranges(page):
    return page.evaluate(
        "[...document.querySelectorAll('.plot:has(.cursor)')].map(p => p.layout.xaxis.range)"
    )


def test_the_page_shows_the_run_s_figures(show):
    page = show(cart())
    assert titles(page) == [*ALL_CARDS, "Warnings about the model"]
    assert page.locator(".tile strong").all_inner_texts() == ["500mm", "30.0N", "0°", "5.73°", "8.00J", "3"]
    cells = page.locator(".verdicts td").all_inner_texts()
    assert cells[:7] == ["cart joint", "unconverged", "joint torque", "75%", "6.00", "4.23", "3.00"]
    assert page.evaluate("Math.max(...document.querySelector('.plot').data[0].y)") == 30
    assert page.locator(".plot:has(path.js-line)").count() == page.locator(".plot").count() == 8


def test_the_animation_draws_moves_and_follows(show):
    page = show(cart())
    page.click("[data-view=side]")
    start = red_pixels(page)
    assert len(start) > 5000
    seek(page, 0.2)
    assert red_pixels(page).mean(axis=0) == pytest.approx(start.mean(axis=0), abs=4)
    page.click("#follow")
    seek(page, 0.4)  # an eighth of the box's length further
    assert red_pixels(page)[:, 1].mean() - start[:, 1].mean() == pytest.approx(
        np.ptp(start[:, 1]) / 8, rel=0.2
    )

    page.locator("canvas").hover()
    page.mouse.wheel(0, 150)
    settle(page)
    assert len(red_pixels(page)) < 0.8 * len(start)
    page.click("#play")
    page.locator("#clock", has_text="2.000 s").wait_for()


@pytest.mark.long
def test_the_plots_share_the_clock_and_the_time_range(show):
    page = show(cart())
    area = page.locator(".plot .nsewdrag").first.bounding_box()
    left, width, y = area["x"], area["width"], area["y"] + 40
    seek(page, 0.5)
    assert page.locator(".cursor").last.bounding_box()["x"] == pytest.approx(left + width / 4, abs=1)
    page.mouse.click(left + 0.75 * width, y)
    settle(page)
    assert float(page.input_value("#scrub")) == pytest.approx(1.5, abs=0.01)

    page.wait_for_timeout(400)  # or the drag would count as a double click
    page.mouse.move(left + 0.25 * width, y)
    page.mouse.down()
    page.mouse.move(left + 0.5 * width, y, steps=3)
    page.mouse.up()
    page.wait_for_timeout(400)
    np.testing.assert_allclose(time_ranges(page), [[0.5, 1.0]] * 7, atol=0.01)
    page.mouse.dblclick(left + 0.5 * width, y)
    settle(page)
    assert time_ranges(page) == [[0, 2]] * 7


def clock(page):
    settle(page)
    return float(page.input_value("#scrub"))


@pytest.mark.long
def test_keys_clicks_and_buttons_move_the_clock_as_they_say(show):
    page = show(cart(rows=21))
    page.click("text=at 0.500 s >> nth=-1")
    assert clock(page) == 0.5
    page.keyboard.press("ArrowRight")
    assert clock(page) == pytest.approx(0.52)
    page.focus("#speed")
    page.select_option("#speed", "0.01")
    page.keyboard.press("ArrowLeft")
    assert (clock(page), page.input_value("#speed")) == (pytest.approx(0.5198), "0.01")
    page.click("#forces")
    for playing in ("true", "false"):
        page.keyboard.press("Space")
        settle(page)
        assert [page.get_attribute(one, "aria-pressed") for one in ("#play", "#forces")] == [playing, "false"]

    area = page.locator(".plot .nsewdrag").first.bounding_box()
    top = page.locator(".plot").first.evaluate("plot => plot._fullLayout.yaxis.l2p(10)")
    x, y = area["x"] + 0.75 * area["width"] + 9, area["y"] + top - 3  # beside the lowest force, at 1.5 s
    page.mouse.move(x, y)
    assert "at 1.500 s" in page.locator(".hovertext").text_content()
    page.mouse.click(x, y)
    assert clock(page) == 1.5

    page.wait_for_timeout(400)  # or the next click would count as a double click
    page.evaluate("Plotly.relayout(document.querySelector('.plot'), {'xaxis.range[0]': 0.2})")
    page.mouse.dblclick(area["x"] + 0.25 * area["width"], y)
    assert (clock(page), time_ranges(page)) == (1.5, [[0, 2]] * 7)


def canvas(page):
    settle(page)
    return np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())), dtype=int)[..., :3]


def test_a_brief_jump_opens_slowly_and_in_frame_with_its_push_and_without_noise(show):
    plain, push = (
        cart(),
        Push(link="cart", force=(0, 20, 0), position=(0, -0.15, 0), start=0.1, duration=0.02),
    )
    time, arrays = plain.time / 4, dict(plain)
    for name in ("center_of_mass", "links/cart/position", "links/arm/position"):
        arrays[f"robot/{name}"] = np.outer(0.1 + np.sin(2 * np.pi * time), [0, 0, 1])
    rounding = 1e-9 * np.random.default_rng(0).normal(size=len(time))
    arrays["robot/links/cart/orientation"] = np.outer(rounding, [0, 1, 0, 0]) + np.array([1, 0, 0, 0])
    arrays["robot/links/cart/contact_force"] = np.outer(rounding, [1, 1, 1]) + np.array([0, 0, 20])
    scene = plain.scene.replace(robots={"robot": plain.scene.robots["robot"].replace(pushes=(push,))})
    page = show(recording_of(time, arrays, scene))
    assert page.input_value("#speed") == "0.1"

    def purple():
        red, green, blue = canvas(page).transpose(2, 0, 1)
        return ((red > green + 30) & (blue > green + 40))[50:-30].sum()  # without the labels

    low, height = red_pixels(page)[:, 0], len(canvas(page))
    assert purple() < 10  # the blue arrow blends into the red box
    page.click(".card:has(h2:text('Pushes')) button")
    assert purple() > 30
    seek(page, 0.25)
    high = red_pixels(page)[:, 0]
    assert 0 < high.min() < high.max() < low.min() < low.max() < height - 1
    assert purple() < 10
    for title in ("Contact force", "Upper-body inclination"):
        plot = page.locator(".card", has=page.locator("h2", has_text=title)).locator(".plot")
        heights = plot.locator("path.js-line").evaluate_all("lines => lines.map(one => one.getBBox().height)")
        assert max(heights) < 1


def test_hostile_names_stay_text_and_each_robot_has_its_tab(show):
    page = show(cart(robots=("first", HOSTILE), label=HOSTILE, stopped=HOSTILE))
    page.locator("nav button").last.click()
    page.wait_for_selector("body[data-ready]")
    assert titles(page) == [*ALL_CARDS, "All robots", "Warnings about the model"]
    for place in ("h1", "nav", ".stopped", ".legend:visible", "table:visible", ".warnings"):
        assert HOSTILE in page.locator(place).first.text_content()
    plot = page.locator(".plot:visible").first
    plot.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 9}])")
    assert HOSTILE in page.locator(".hovertext").text_content()
    assert page.locator("img, a").count() == 0
    assert page.evaluate("window.hacked") is None


def curves(page, title):
    """The (name, panel, values) of each curve on a card."""
    plot = page.locator(".card", has=page.locator("h2", has_text=title)).locator(".plot").first
    return plot.evaluate("plot => plot.data.map(({name, yaxis, y}) => [name, yaxis, [...y]])")


@pytest.mark.long
def test_a_log_lies_over_the_run_with_its_errors_and_gaps(show, tmp_path):
    recording, time = cart(label=HOSTILE), np.r_[0:0.5:0.01, 1:2:0.01]
    with (tmp_path / "log.csv").open("w", newline="") as file:
        rows = [(t + 50, 6 * np.sin(np.pi * t) - 0.5, 1) for t in time.tolist()]
        csv.writer(file).writerows([("time", "torque", HOSTILE), *rows])
    page = show(recording, against=lay_over(recording, tmp_path / "log.csv", offset=50))
    assert titles(page)[:2] == ["Against log.csv", "Measured and simulated"]
    name, _, rms, peak, _, bias = page.locator("td").all_inner_texts()[:6]
    assert (name, rms, peak, bias) == (f"robot/joints/{HOSTILE} joint/torque", "0.500", "0.500", "0.500")
    (_, _, measured), (_, _, simulated) = curves(page, "Measured and simulated")
    assert (np.isnan(measured).sum(), np.nanmin(measured), min(simulated)) == (1, -6.5, -6)
    assert HOSTILE in page.locator(".warnings").first.text_content()
    assert HOSTILE in page.locator(".annotation-text").text_content()
    assert page.locator("img, a").count() == 0


@pytest.mark.parametrize("elastic", [True, pytest.param(False, marks=pytest.mark.long)])
def test_the_sole_s_picture_follows_the_clock(show, elastic):
    layers = {"layers": [{"thickness": 0.01, "youngs_modulus": 1e6, "poissons_ratio": 0.3}], "nodes": [3, 2]}
    pad = Pad(link="cart", size=(0.2, 0.1), **(layers if elastic else {"stiffness": 1e4}))
    plain = cart()
    scene = plain.scene.replace(robots={"robot": plain.scene.robots["robot"].replace(pads={"sole": pad})})
    ramp = np.maximum(plain.time - 1, 0)
    arrays = {**plain, "robot/pads/cart/sole/force": np.outer(ramp, [0, 0, 100])}
    if elastic:
        arrays["robot/pads/cart/sole/pressure"] = np.outer(ramp, [0, 0, 0, 0, 0, 5000])  # at the front left
    page = show(recording_of(plain.time, arrays, scene))
    assert page.inner_text(".soles figcaption") == "cart: unloaded"
    seek(page, 1.2)
    assert page.inner_text(".soles figcaption") == "cart: up to 1 kPa"
    page.click(".soles button")
    settle(page)
    assert page.inner_text(".soles button") == "Peak 5.00\u00a0kPa, under cart at 2.000 s"
    assert page.inner_text("#clock") == "2.000 s"
    cells = [cell.bounding_box() for cell in page.locator("polygon").all()]
    darkest = page.locator('polygon[fill="rgb(84,18,100)"]').bounding_box()
    assert len(cells) == (6 if elastic else 1)
    assert (darkest["x"], darkest["y"]) == (max(c["x"] for c in cells), min(c["y"] for c in cells))


@pytest.mark.long
def test_motors_gears_and_real_sensors_have_their_cards(show):
    drive = {
        "servo": {"kp": 200, "kd": 5},
        "motor": {"resistance": 2, "torque_constant": 0.1, "inertia": 1e-5},
        "gear": {"ratio": 50, "stiffness": {"k": [1e4], "damping": 10}},
    }
    sensors = {
        "encoder": {"type": "encoder", "joint": "hinge", "offset": 0.002},
        "imu": {"type": "imu", "link": "arm", "gyroscope": {"bias": [0, 0.01, 0]}, "tilt_time_constant": 1e9},
    }
    robot = scenes.robot(scenes.pendulum(), joints={"hinge": 1}, drives={"hinge": drive}, sensors=sensors)
    run = scenes.simulate(robot, 2, ground=None)
    page, load = show(run), 0.5 * scenes.G * np.sin(run["robot/joints/hinge/position"][-1])
    current, voltage, temperature = (values[-1] for _, _, values in curves(page, "Motors"))
    assert (current, voltage, temperature) == pytest.approx((load / 5, 2 * load / 5, 25), rel=0.01)
    assert abs(curves(page, "Gear twist")[0][2][-1]) == pytest.approx(60 * np.degrees(load / 1e4), rel=0.01)
    assert curves(page, "Encoders on the link side")[-1][2][-1] == pytest.approx(2)  # mrad
    drift = [values[-1] for _, _, values in curves(page, "Sensor imu")[-3:]]
    assert drift == pytest.approx([0, np.degrees(0.02), 0], abs=0.005)


@pytest.mark.long
def test_one_row_is_enough(show):
    page = show(cart(rows=1))
    assert titles(page)[:-1] == [title for title in ALL_CARDS if not title.startswith("Drives")]
    assert len(red_pixels(page)) > 5000


@pytest.mark.long
def test_few_channels_give_few_cards(show):
    page = show(cart(keep="contact_force"))
    assert titles(page) == ["Peak forces", "Contact force"]
    assert "no animation" in page.inner_text("#message")


def test_joints_without_targets_show_their_positions(tmp_path):
    write_report(cart(keep="joint/position"), tmp_path / "report.html")
    assert "<h2>Joint position</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_no_channels_give_no_cards(tmp_path):
    write_report(cart(keep="nothing"), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "2.00\u00a0s simulated" in page
    assert 'class="card"' not in page


@pytest.mark.long
def test_a_run_that_diverged_still_has_a_report(show):
    recording = cart()
    arrays = {name: np.array(values) for name, values in recording.items()}
    for values in arrays.values():
        values[-3], values[-2], values[-1] = 1e200, np.inf, np.nan
    page = show(recording_of(recording.time, arrays, recording.scene))
    assert titles(page)[:-1] == ALL_CARDS
    assert len(red_pixels(page)) > 5000


@pytest.mark.long
def test_without_webgl_the_page_says_so_and_still_plots(show):
    page = show(cart(), script="HTMLCanvasElement.prototype.getContext = () => null")
    assert "needs WebGL" in page.inner_text("#message")
    assert page.locator(".plot:has(path.js-line)").count() == 8


def test_size_and_memory_do_not_grow_with_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(recording_module, "BLOCK_BYTES", 2**19)
    write_report(cart(), tmp_path / "report.html")  # imports what it needs
    costs = []
    for rows in (30_000, 300_000):
        recording = cart(rows=rows)
        tracemalloc.start()
        write_report(recording, tmp_path / "report.html")
        costs.append((tracemalloc.get_traced_memory()[1], (tmp_path / "report.html").stat().st_size))
        tracemalloc.stop()
    assert costs[1] == pytest.approx(costs[0], rel=0.02)


def test_a_folder_is_refused_as_the_path(tmp_path):
    with pytest.raises(TarsusError, match="folder"):
        write_report(cart(), tmp_path)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1234.0, "N", "1.23 kN"),
        (2.5e-5, "m", "25.0 µm"),
        (3600.0, "s", "3 600 s"),
        (3e-14, "J", "3.00e-14 J"),
    ],
)
def test_amounts_read_well(value, unit, text):
    assert " ".join(amount(value, unit).split()) == text
