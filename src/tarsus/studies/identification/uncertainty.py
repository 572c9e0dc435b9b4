"""Confidence intervals of the fitted parameters, and the groups that the logs cannot tell apart.

The residuals of a simulation are correlated in time, so the usual covariance σ² (JᵀJ)⁻¹ is far too small.
This module uses a block jackknife instead (Künsch, 1989), with blocks that do not overlap. It leaves out one
block of the logs at a time, and finds how far the linearised fit moves.

A Gaussian prior with the variance of a uniform distribution over the bounds keeps every direction finite.
Each interval is then widened to cover the estimate extrapolated to a time step of zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.studies.identification.replays import HUBER_DELTA

_BLOCKS = 24  # the approximate number of blocks, when runs are cut up
_FEWEST_RUNS = 8  # with at least this many runs, each run is one block
_PRIOR_PRECISION = 12.0  # the inverse variance of a uniform distribution on [0, 1]
_RESOLUTION = 3e-3  # the relative accuracy of the finite-difference Jacobian
_WIDE = 0.4  # a parameter whose interval spans this fraction of its range is not identified
_NOTICEABLE = 3e-3  # an error below this fraction of a parameter's range is ignored
_STRONG_CORRELATION = 0.9  # a correlation above this groups an identified parameter with an unidentified one


@dataclass(frozen=True)
class Uncertainty:
    """The 95% intervals, from `low` to `high`, and diagnostics. Arrays follow the reported values."""

    low: Array
    high: Array
    is_identified: Any
    correlations: Array
    confounded: list[list[int]]  # groups that are not identified; a group of one has too little effect
    needs_finer_step: Any  # whether the time step's bias exceeds the statistical error


def blocks_of(runs: Any, times: Array) -> Any:
    """Return each residual's block number: its run if there are enough, or else a segment of its run."""
    labels, runs = np.unique(runs, return_inverse=True)
    if len(labels) >= _FEWEST_RUNS:
        return runs
    blocks = np.zeros(len(runs), int)
    for run in range(len(labels)):
        own = runs == run
        count = max(1, round(_BLOCKS * own.mean()))
        edges = np.quantile(times[own], np.arange(1, count) / count)
        blocks[own] = run * _BLOCKS + np.searchsorted(edges, times[own])
    return np.unique(blocks, return_inverse=True)[1]


def assess(
    point: Array,
    values: Callable[[Array], Array],
    residuals: Array,
    jacobian: Array,
    blocks: Any,
    exact: Array,
) -> Uncertainty:
    """Compute 95% intervals from the block jackknife and Student's t distribution.

    Args:
        point: The estimate in normalised coordinates, shape (n,).
        values: Maps a point to the n reported values.
        residuals: The residuals at `point`, divided by the noise, shape (m,).
        jacobian: Their Jacobian with respect to the point, shape (m, n).
        blocks: Each residual's block number, from `blocks_of`.
        exact: The residuals extrapolated to a time step of zero.

    Returns:
        The intervals in the units of `values`, and which values are identified.
    """
    jacobian = _truncated_svd(jacobian)
    jackknife, from_prior = _covariances(residuals, jacobian, blocks)
    bias = _estimate_shift(residuals, jacobian, exact - residuals)
    return _intervals(point, values, jackknife + from_prior, from_prior, bias, blocks.max() + 1)


def expect(point: Array, values: Callable[[Array], Array], jacobian: Array, step_error: Array) -> Uncertainty:
    """Predict what `assess` will give for one run whose residuals are independent, with unit variance.

    `step_error` is the change of the residuals if the time step goes to zero. The rest is as for `assess`.
    """
    jacobian, prior = _truncated_svd(jacobian), _PRIOR_PRECISION * np.eye(len(point))
    covariance = np.linalg.pinv(jacobian.T @ jacobian + prior, 1e-15, hermitian=True) + 1e-30 * prior
    bias = _estimate_shift(np.zeros(len(jacobian)), jacobian, step_error)
    return _intervals(point, values, covariance, covariance @ prior @ covariance, bias, _BLOCKS)


def _intervals(
    point: Array,
    values: Callable[[Array], Array],
    covariance: Array,
    from_prior: Array,
    bias: Array,
    blocks: int,
) -> Uncertainty:
    from scipy.stats import t as student

    gradients = _gradients(values, point)
    variances, prior_variances = (
        np.einsum("ij,jk,ik->i", gradients, part, gradients) for part in (covariance, from_prior)
    )
    t_quantile = student.ppf(0.975, max(blocks - 1, 1))
    shifts = t_quantile * gradients @ covariance / np.sqrt(variances)[:, None]
    ends = [
        [values((centre + sign * shift).clip(0, 1))[at] for at, shift in enumerate(shifts)]
        for centre, sign in product((point, point + bias), (-1, 1))
    ]
    is_coarse = abs(gradients @ bias) > np.maximum(t_quantile * np.sqrt(variances), _NOTICEABLE)
    rests_on_bounds = (prior_variances > 0.5 * variances) & (prior_variances > _NOTICEABLE**2)
    is_identified = ~rests_on_bounds & (2 * t_quantile * np.sqrt(variances) < _WIDE)
    correlations = gradients @ covariance @ gradients.T / np.sqrt(np.outer(variances, variances))
    groups = _confounded(correlations, is_identified)
    low, high = np.min(ends, axis=0), np.max(ends, axis=0)
    return Uncertainty(low, high, is_identified, correlations, groups, is_coarse)


def _truncated_svd(jacobian: Array) -> Array:
    """Zero the singular values of the column-scaled Jacobian that are below its own accuracy."""
    lengths = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-300)
    left, sizes, right = np.linalg.svd(jacobian / lengths, full_matrices=False)
    return np.asarray(left * np.where(sizes > _RESOLUTION, sizes, 0.0) @ right * lengths)


def _weights(residuals: Array) -> Array:
    """Return the pseudo-Huber weights w. Half the loss has the derivatives w r and w³."""
    return np.asarray(1 / np.hypot(1, residuals / HUBER_DELTA))


def _estimate_shift(residuals: Array, jacobian: Array, change: Array) -> Array:
    """Return the shift of the linearised estimate when the residuals change by `change`."""
    weighted = jacobian.T * _weights(residuals) ** 3
    curvature = weighted @ jacobian + _PRIOR_PRECISION * np.eye(jacobian.shape[1])
    return np.asarray(-np.linalg.lstsq(curvature, weighted @ change, rcond=1e-15)[0])


def _covariances(residuals: Array, jacobian: Array, blocks: Any) -> tuple[Array, Array]:
    """Return the jackknife covariance, and the covariance that comes from the prior alone."""
    weights = _weights(residuals)
    prior = _PRIOR_PRECISION * np.eye(jacobian.shape[1])
    curvature = jacobian.T * weights**3 @ jacobian + prior
    shifts = []
    for block in range(blocks.max() + 1):
        own = blocks == block
        rows = jacobian[own]
        rest = curvature - rows.T * weights[own] ** 3 @ rows
        shifts.append(np.linalg.lstsq(rest, rows.T @ (weights * residuals)[own], rcond=1e-15)[0])
    centred, inverse = shifts - np.mean(shifts, axis=0), np.linalg.pinv(curvature, 1e-15, hermitian=True)
    jackknife = (1 - 1 / len(shifts)) * centred.T @ centred
    if len(shifts) < _FEWEST_RUNS:  # too few blocks to trust alone: add the usual covariance
        jackknife += inverse
    return jackknife, inverse @ prior @ inverse + 1e-30 * prior


def _gradients(values: Callable[[Array], Array], point: Array) -> Array:
    """Return each value's gradient as a row of unit length, so variances stay in normalised units."""
    steps = 1e-4 * np.eye(len(point)) * np.where(point > 0.5, -1, 1)
    rows = np.column_stack([values(point + step) - values(point) for step in steps]) / steps.diagonal()
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.where(lengths > 0, rows / np.maximum(lengths, 1e-300), np.eye(len(point)))


def _confounded(correlations: Array, is_identified: Any) -> list[list[int]]:
    """Group each unidentified parameter with the correlated ones that can compensate for it."""
    from scipy.sparse.csgraph import connected_components

    is_open = ~is_identified
    both, either = np.outer(is_open, is_open), np.add.outer(is_open, is_open)
    linked = (both & (abs(correlations) > 0.4)) | (either & (abs(correlations) > _STRONG_CORRELATION))
    labels = connected_components(linked, directed=False)[1]
    return [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels[is_open])]
