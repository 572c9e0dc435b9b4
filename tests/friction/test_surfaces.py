"""Histograms of normals and their codes."""

import math

import numpy as np
import pytest

from tarsus import TarsusError
from tarsus.friction.surfaces import (
    BINS,
    Encoder,
    Scan,
    bundled_encoder,
    histogram,
    radius_of_tilt,
    train_encoder,
)
from tarsus.friction.surfaces.histograms import CENTRES
from tarsus.friction.surfaces.textures import generate
from tarsus.friction.surfaces.training import generated_histograms


def shares_of(kind, slope, grain=0.0, seed=0):
    return histogram(generate(kind, slope, np.random.default_rng(seed), 192).scan(-grain))


@pytest.mark.parametrize(("tilt", "towards"), [(0.02, 0.0), (0.3, 2.0), (0.9, -1.0)])
def test_a_normal_lands_where_it_leans(tilt, towards):
    way = np.array([math.cos(towards), math.sin(towards)])
    shares = histogram(Scan(np.full((4, 4, 3), [*(math.sin(tilt) * way), math.cos(tilt)], np.float32)))
    assert shares.sum() == pytest.approx(1)
    centre = [shares.sum(axis=0) @ CENTRES, shares.sum(axis=1) @ CENTRES]
    assert centre == pytest.approx(radius_of_tilt(tilt) * way, abs=0.005)


@pytest.mark.parametrize("kind", ["isotropic", "pitted", "brushed", "wood"])
def test_the_first_code_rises_with_roughness(kind):
    codes = bundled_encoder().encode([shares_of(kind, slope) for slope in np.geomspace(0.02, 0.5, 12)])
    assert (np.diff(codes[:, 0]) > 0).all()
    assert np.linalg.norm(np.diff(codes, axis=0), axis=1).max() < 0.8


def test_the_other_codes_circle_once_as_the_grain_turns():
    grains = np.linspace(0, math.pi, 13)
    codes = bundled_encoder().encode([shares_of("brushed", 0.2, grain) for grain in grains])
    turned = np.unwrap(np.arctan2(codes[:, 2], codes[:, 1]))
    assert (np.diff(turned) > 0).all()
    assert turned[-1] - turned[0] == pytest.approx(math.tau, abs=0.01)


def test_two_pieces_of_one_material_get_like_codes():
    materials = [("isotropic", 0.2), ("brushed", 0.2), ("wood", 0.2), ("wood", 0.1)]
    one, other = (
        bundled_encoder().encode([shares_of(*each, seed=seed) for each in materials]) for seed in (1, 2)
    )
    assert np.linalg.norm(one[:, None] - other, axis=2).argmin(axis=1).tolist() == [0, 1, 2, 3]


def test_three_values_reconstruct_unseen_surfaces(limit):
    unseen, encoder = generated_histograms(40, seed=99), bundled_encoder()
    assert encoder.decode(encoder.encode(unseen)).sum(axis=(1, 2)) == pytest.approx(1)
    by_the_mean = np.sqrt(1 - np.sqrt(unseen * unseen.mean(axis=0)).sum(axis=(1, 2)))
    limit("error over that of the mean", np.median(encoder.error(unseen)) / np.median(by_the_mean), 0.4)


def test_training_is_repeatable_and_learns():
    histograms = generated_histograms(30, seed=5)
    one, again = (train_encoder(histograms, seed=1, iterations=40) for _ in range(2))
    assert (one.encode(histograms) == again.encode(histograms)).all()
    assert one.encode(histograms).std(axis=0, ddof=1) == pytest.approx(1, abs=0.01)
    assert np.median(one.error(histograms)) < 0.3


def test_histograms_that_are_all_alike_train_nothing():
    with pytest.raises(TarsusError, match="that differ"):
        train_encoder(np.ones((20, BINS, BINS)))


@pytest.mark.parametrize("damage", [lambda basis: basis[:3], lambda basis: basis * np.nan])
def test_damaged_arrays_are_refused(damage):
    arrays = bundled_encoder().arrays()
    with pytest.raises(TarsusError, match="damaged"):
        Encoder.from_arrays(arrays | {"basis": damage(arrays["basis"])})
