"""The commands `size` and `compare`, and their pages in a real browser."""

import json

import numpy as np
import pytest
from support import scenes
from support.rigs.robustness import arm, level
from typer.testing import CliRunner

import tarsus
from tarsus.cli import app
from tarsus.model.drives.drive import Motor
from tarsus.view.pages.hardware.torque_speed import envelope

HOSTILE = "</script><img src=x onerror=window.hacked=1>$title%{x}[*]"
GEAR_TORQUE = "robot/joints/hinge/gear_torque"
ARM = {
    "servo": {"kp": 100, "kd": 5},
    "motor": {"catalogue": "maxon-re-40-24v"},
    "gear": {"catalogue": "harmonic-drive-csf-14-100"},
}


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def workshop():
    """An arm that is too heavy for its gear, a geared slide, and a box without drives."""
    name = HOSTILE.replace("<", "&lt;")
    heavy = scenes.pendulum(mass=8).replace('"hinge"', f'"{name}"')
    slide = scenes.urdf(
        scenes.frame("world"),
        scenes.link("sled"),
        scenes.joint("rail", "world", "sled", kind="prismatic", axis=(0, 0, 1)),
    )
    lift = {"servo": {"kp": 1000, "kd": 50}, "gear": {"ratio": 500, "inertia": 1e-6, "peak_torque": 100}}
    robots = {
        "arm": scenes.robot(heavy, drives={"*": ARM}, joints={"*": 1.5}, position=[0, 0, 1]),
        "lift": scenes.robot(slide, drives={"rail": lift}, position=[1, 0, 1]),
        "box": scenes.robot(scenes.box(), position=[2, 0, 0.1]),
    }
    return scenes.scene_file(robots, duration=0.5)


@pytest.fixture
def show(page):

    def show(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.evaluate("window.hacked") is None
        assert page.locator(".plot").count() == page.locator(".plot .plot-container").count()
        return page

    return show


def test_size(tmp_path, show):
    run = tmp_path / "run.h5"
    recording = tarsus.Simulator(workshop()).run(out=run)
    assert json.loads(command("size", run, "--json"))["robots"] == tarsus.size(recording)["robots"]
    text, peak = command("size", run), np.abs(recording[f"arm/joints/{HOSTILE}/gear_torque"]).max()
    assert f"gear peak torque {peak:.3g} of 28.0 N·m" in text
    assert "Estimated: max_speed" in text
    assert "rail (slides: N, m/s)" in text

    page = show(tmp_path / "run.size.html")
    card = page.locator(page.locator("a", has_text=HOSTILE).first.get_attribute("href"))
    assert card.locator("h2").inner_text() == f"{HOSTILE}exceeded"
    drawn = card.locator(".plot").last.evaluate("plot => Math.max(...plot.data.at(-1).y.map(Math.abs))")
    assert drawn == pytest.approx(peak, rel=1e-6)
    assert "100 N\n" in page.locator("#drive-1-0").inner_text() + "\n"


def test_size_over_load_cases(tmp_path, show):
    hostile = tmp_path / "<img src=x onerror=window.hacked=1>.h5"
    peaks = []
    for path, angle in ((tmp_path / "low.h5", 0.2), (hostile, 1.5)):
        robot = scenes.robot(scenes.pendulum(mass=8), drives={"*": ARM}, joints={"*": angle})
        recording = scenes.simulate(robot, 0.2, ground=None)
        recording.save(path)
        peaks.append(np.abs(recording[GEAR_TORQUE]).max())
    command("size", tmp_path / "low.h5", hostile, "--out", tmp_path / "cases.html")

    card = show(tmp_path / "cases.html").locator("#drive-0-0")
    assert card.locator("p").inner_text().count(f"of 28.0 N·m in {hostile.stem}") == 1
    drawn = card.locator(".plot").last.evaluate(
        "plot => plot.data.slice(-2).map(path => Math.max(...path.y.map(Math.abs)))"
    )
    assert drawn == pytest.approx(peaks, rel=1e-6)


@pytest.mark.long
def test_margins(tmp_path, show):
    scene = arm(level, {"servo": {"kp": 200, "kd": 15}})
    command("margins", scene, "--only", "motor_strength", "--samples", 2, "--workers", 1, "--out", tmp_path)
    page = show(tmp_path / "report.html")
    assert page.locator(".tile").first.inner_text().startswith("narrowest margin")
    assert page.locator("#message").is_hidden()  # which would say why there is no animation
    page.locator("[data-seek]").click()
    page.wait_for_function("document.querySelector('#clock').value.startsWith('3.0')")


@pytest.mark.long
def test_compare(tmp_path, show):
    out = tmp_path / "types.html"
    result = json.loads(command("compare", workshop(), "--types", "1,3", "--out", out, "--json"))
    assert list(result["types"]) == ["type1", "type3"]
    text = command("compare", workshop(), "--duration", "0.3", "--out", out)
    assert "box: 0.3 s in steps of 0.001 s, with differences from type5" in text

    page = show(out)
    titles = page.locator(".card:has(.plot) h2").all_inner_texts()
    assert [titles[0], *titles[-3:]] == ["Tracking error", "Contact force", "Contact torque", "Inclination"]
    assert page.locator(".card:has(.plot)").first.locator("li").all_inner_texts() == [
        "type1",
        "type2 = type4",
        "type3 = type5",
    ]


@pytest.mark.parametrize(
    ("speed", "torque"), [(1e4, 1.0), (1e4, 50.0), (200.0, 1.0), (100.0, 1.0), (200.0, 50.0)]
)
def test_the_envelope_holds_just_what_the_motor_can_do(speed, torque):
    from scipy.spatial import Delaunay

    motor = Motor(resistance=0.5, torque_constant=0.1, max_voltage=24)
    outline = envelope(motor, speed, torque)
    reach = np.abs(outline).max(axis=0)
    points = np.random.default_rng(0).uniform(-1.3, 1.3, (3000, 2)) * reach
    voltage = 0.5 * points[:, 1] / 0.1 + 0.1 * points[:, 0]
    possible = (np.abs(voltage) <= 24) & (np.abs(points) <= (speed, torque)).all(axis=1)
    assert np.array_equal(Delaunay(outline / reach).find_simplex(points / reach) >= 0, possible)
