"""A scene's `intervals`: when they apply, and what `randomize` and `margins` do with them."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from support.rigs.ball_studies import Here
from support.rigs.robustness import arm, level

import tarsus
from tarsus.formats.stored.scene import scene_from_text, scene_to_text
from tarsus.studies.jobs import runner

MASS, KP = "robots.robot.inertias.arm.mass", "robots.robot.drives.hinge.servo.kp"
FRICTION = "robots.robot.joint_losses.*.friction"
BEARABLE = 0.1 / np.cos(0.1) / (0.5 * scenes.G)  # the mass per gain at which the level arm sags too far


def fitted(correlation=0.0, mass=0.3, **more):
    """An arm whose mass is 1 kg ± `mass`, and whose gain is 70 ± 21 N m/rad."""
    values = {
        "mass": {"value": 1, "range": [1 - mass, 1 + mass], "paths": [MASS], "loadings": [1]},
        "gain": {"value": 70, "range": [49, 91], "paths": [KP], "loadings": [correlation]},
    }
    keys = {"extends": str(arm(level, {"servo": {"kp": 70, "kd": 10}})), "intervals": {"fit": values | more}}
    return scenes.write(json.dumps(keys), ".yaml")


def drawn(scene, paths, count=2000, **randomize):
    envs = tarsus.make_vector_env(scene, count, randomize={"intervals": 1} | randomize)
    envs.reset(seed=0)
    assert all(envs.batch._storage.changes)  # all were set in place
    return [np.array([own[path] for own in envs.parameters]) for path in paths]


def test_an_interval_holds_while_the_scene_has_its_value():
    def applying(scene):
        found = tarsus.check(scene).get("intervals", {"values": [], "left_out": []})
        return list(found["values"]), found["left_out"]

    file = fitted()
    assert (
        applying(file)
        == applying(scene_from_text(scene_to_text(tarsus.load(file))))
        == (["mass", "gain"], [])
    )
    for changes, expected in [
        ({MASS: 1.1}, (["gain"], ["mass"])),
        ({"robots.robot.drives.*.servo.kp": 71}, (["mass"], ["gain"])),
        ({"robots.robot.controller": None, "robots.robot.drives.hinge": None}, (["mass"], ["gain"])),
        ({"intervals.fit.mass": None}, (["gain"], [])),
        ({"intervals": None}, ([], [])),
    ]:
        assert applying(tarsus.load(file, changes)) == expected
    heavier = {"extends": str(file), "robots": {"robot": {"inertias": {"*": {"mass": 2}}}}}
    with pytest.warns(tarsus.TarsusWarning, match="keep its own: mass"):
        env = tarsus.make_env(scenes.write(json.dumps(heavier), ".yaml"), randomize={"intervals": 1})
    env.reset(seed=0)
    assert list(env.parameters) == [KP]


def test_draws_have_the_fits_spread_and_correlation_and_stay_in_the_intervals():
    mass, gain = drawn(fitted(-0.9), [MASS, KP])
    assert np.corrcoef(mass, gain)[0, 1] == pytest.approx(-0.9, abs=0.02)
    assert (mass.min(), mass.max(), gain.min(), gain.max()) == pytest.approx((0.7, 1.3, 49, 91))
    assert np.mean(abs(mass - 1) < 0.3 / 1.96) == pytest.approx(0.683, abs=0.03)


def test_widened_values_keep_their_sign_and_other_entries_win():
    at_bound = {"value": 3e-11, "range": [0, 0.1], "paths": [FRICTION]}
    scene = tarsus.load(fitted(mass=0.6, friction=at_bound), {FRICTION: 3e-11})
    paths = [MASS, FRICTION.replace("*", "hinge"), "robots.robot.drives.*.servo.kp"]
    mass, friction, gain = drawn(scene, paths, 300, intervals=4, **{paths[2]: (10, 11)})
    assert (mass.min(), mass.max(), friction.min(), friction.max()) == pytest.approx((0.4**4, 3.4, 0, 0.4))
    env = tarsus.make_env(scene, randomize={paths[2]: (10, 11), "intervals": 1}, draws=2)
    env.reset(seed=0)
    assert 10 < env.batch.scene().robots["robot"].drives["hinge"].servo.kp < 11 and 10 < gain.min() < 11


def test_drawn_inertias_are_those_of_a_body():
    path = "robots.robot.inertias.arm.moments"
    moments = {
        f"i{at}": {"value": value, "range": [0.5 * value, 1.5 * value], "paths": [f"{path}.{at}"]}
        for at, value in enumerate([0.01, 0.01, 0.002])
    }
    (found,) = drawn(tarsus.load(fitted(**moments), {path: [0.01, 0.01, 0.002]}), [path], 300)
    assert (2 * found.max(axis=1) <= 1.001 * found.sum(axis=1)).all()
    assert (found.std(axis=0) > 0.1 * found.mean(axis=0)).all()


@pytest.mark.parametrize(
    ("changes", "width", "message"),
    [
        ({"intervals.fit.mass.range": [1.1, 1.2]}, 1, "below and above the value"),
        ({"intervals.fit.mass.loadings": [0.9, 0.9]}, 1, "add up to more than 1"),
        ({"intervals": None}, 1, "no fitted value with an interval"),
        ({}, (0, 1), "Give a factor"),
        ({}, float("nan"), "Give a factor"),
    ],
)
def test_faulty_input_gets_a_cure(changes, width, message):
    with pytest.raises(tarsus.TarsusError, match=message):
        tarsus.make_env(tarsus.load(fitted(), changes), randomize={"intervals": width})


def test_margins_finds_the_corner_that_fails_unless_the_fit_rules_it_out(monkeypatch, command):
    """Either value alone is harmless at its ends. The arm fails if it is heavy and weak at once."""
    monkeypatch.setattr(runner, "Workers", Here)
    outcome = command("margins", fitted(), "--only", "intervals", "--seeds", 1, "--out", "out")
    result = json.loads(Path("out/margins.json").read_text())
    corner = (70 * BEARABLE - 1) / (0.3 + 21 * BEARABLE)  # where (1 + 0.3 s) / (70 − 21 s) is bearable
    margin, failure = result["margins"]["intervals"], result["intervals"]["failure"]
    assert 0.98 * margin["limit"] < corner < 1.02 * margin["failure"]["value"] < 1.1 * margin["limit"]
    assert failure["mass"]["value"] > 1 and failure["gain"]["value"] < 70
    assert (result["intervals"]["survives"], result["verdict"]) == (False, "fragile")
    for text in (outcome.out, Path("out/report.html").read_text(encoding="utf-8")):
        assert "does not survive everywhere within the intervals of its 2 fitted values" in text

    # As from logs of the sag, which show only the ratio of the two.
    result = tarsus.margins(fitted(0.99), only="intervals", seeds=1, samples=10)
    assert result["intervals"]["survives"] and result["chance_of_failure"]["failed"] == 0
