"""Time-delay estimation: finds the offset between two clocks from signals that both have recorded.

The similarity of two signals is −log(var(a − b) / (var a + var b)), over the time in which they overlap. It
ignores a bias and the unit, and gives a clean signal more weight than a noisy one. FFT cross-correlation
evaluates it at every lag of a grid. The best few lags are then refined on the original samples by Brent's
method.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tarsus.formats.logs import longest_step
from tarsus.model.base.geometry import Array

LEAST_OVERLAP = 0.3  # the signals must overlap by this fraction of the shorter one

_LEAST_SAMPLES = 5
_CANDIDATES = 12  # the most lags that are refined
_GRID_POINTS = 2**24  # the budget of grid points, summed over all signals
_REFINED_SIGNALS, _REFINED_SAMPLES = 32, 5000
_AMBIGUOUS = 0.9  # a second offset with this fraction of the best similarity makes the result ambiguous
_POOR = math.log(2)  # the difference has half the variance that unrelated signals would give


@dataclass(frozen=True)
class Pair:
    """One quantity as simulated and as measured. Both clocks start at about zero."""

    time: Array
    simulated: Array
    log_time: Array
    measured: Array


@dataclass(frozen=True)
class Alignment:
    offset: float  # s, the log's time minus the run's
    runner_up: float | None  # another offset that fits nearly as well
    is_poor: bool  # whether no signal matches well even at the best offset


def align(pairs: Sequence[Pair]) -> Alignment | None:
    """Estimate the clock offset, or return None if the signals do not determine it."""
    pairs = [pair for pair in pairs if _varies(pair.simulated) and _varies(pair.measured)]
    if not pairs:
        return None
    run_span, log_span = pairs[0].time[-1], max(pair.log_time[-1] for pair in pairs)
    points = min(max(_GRID_POINTS // len(pairs), 2**13), 2**20)
    spacings = (run_span / (len(pairs[0].time) - 1), log_span / (max(len(p.log_time) for p in pairs) - 1))
    step = max(*spacings, (run_span + log_span) / points)
    run_grid, log_grid = (step * np.arange(int(span / step + 1e-6) + 1) for span in (run_span, log_span))
    lags = step * np.arange(1 - len(run_grid), len(log_grid))
    overlap = (np.minimum(run_span + lags, log_span) - np.maximum(lags, 0)) / (min(run_span, log_span) or 1)
    allowed = overlap >= LEAST_OVERLAP
    if not allowed.any():
        return None

    scores, peak_heights = np.zeros(len(lags)), []
    for pair in pairs:
        similarity = _similarity_by_lag(pair, run_grid, log_grid)
        similarity -= np.median(similarity[allowed])  # a ramp matches at every lag, and must favour none
        scores += similarity
        peak_heights.append(similarity[allowed].max())
    weights = np.where(allowed, overlap, 0).clip(0, 1) ** 0.25
    peaks = _peaks(scores * weights**2)
    if not len(peaks):
        return None

    best_pairs = [pairs[index] for index in np.argsort(peak_heights)[::-1][:_REFINED_SIGNALS]]
    offsets, fits = np.array([_refined(best_pairs, lags[peak], step) for peak in peaks]).T
    best = int(np.argmax(fits * weights[peaks]))
    others = np.where(np.abs(offsets - offsets[best]) > 4 * step, fits, -1.0)
    runner_up = float(offsets[others.argmax()]) if others.max() > _AMBIGUOUS * fits[best] else None
    is_poor = max(_similarity(pair, offsets[best]) for pair in best_pairs) < _POOR
    return Alignment(float(offsets[best]), runner_up, is_poor)


def _varies(values: Array) -> bool:
    return len(values) >= _LEAST_SAMPLES and bool(1e-9 * np.abs(values).max() < np.ptp(values) < 1e100)


def _similarity_by_lag(pair: Pair, run_grid: Array, log_grid: Array) -> Array:
    """Return the similarity at each lag. Its sums are cross-correlations that mask the log's gaps."""
    from scipy.fft import irfft, next_fast_len, rfft

    after = np.searchsorted(pair.log_time, log_grid).clip(1, len(pair.log_time) - 1)
    known = np.diff(pair.log_time)[after - 1] <= longest_step(pair.log_time)
    known &= (log_grid >= pair.log_time[0]) & (log_grid <= pair.log_time[-1])
    scale = math.hypot(pair.simulated.std(), pair.measured.std())
    a = np.interp(run_grid, pair.time, pair.simulated - pair.simulated.mean())[::-1] / scale
    b = np.interp(log_grid, pair.log_time, pair.measured - pair.measured.mean()) * known / scale
    length = len(a) + len(b) - 1
    size = next_fast_len(length, real=True)
    run, log = rfft([np.ones_like(a), a, a * a], size), rfft([known, b, b * b], size)
    products = [run[0] * log[0], run[1] * log[0], run[0] * log[1], run[1] * log[1]]
    count, sum_a, sum_b, cross, squares = irfft([*products, run[2] * log[0] + run[0] * log[2]], size)[
        :, :length
    ]
    enough = count > max(_LEAST_SAMPLES - 0.5, 0.5 * LEAST_OVERLAP * count.max())
    count = np.maximum(count, 1)
    variance = (squares - (sum_a**2 + sum_b**2) / count) / count
    covariance = (cross - sum_a * sum_b / count) / count
    agreement = 2 * covariance / (variance + 1e-6)  # two constant signals must not count as a match
    return -np.log(1.001 - agreement.clip(0.001, 1)) * enough


def _peaks(scores: Array) -> Array:
    """Return the indices of the highest prominent peaks, best first."""
    from scipy.signal import find_peaks

    if scores.max() < 1e-2:
        return np.zeros(0)
    places = find_peaks(np.pad(scores, 1), height=0.5 * scores.max(), prominence=0.1 * scores.max())[0] - 1
    return places[np.argsort(-scores[places], kind="stable")[:_CANDIDATES]]


def _refined(pairs: Sequence[Pair], lag: float, step: float) -> tuple[float, float]:
    """Return the best offset near a lag of the grid, and the mean similarity there."""
    from scipy.optimize import minimize_scalar

    def cost(shift: float) -> float:
        return -sum(_similarity(pair, lag + shift * step) for pair in pairs) / len(pairs)

    shift = 0.0
    for _ in range(20):  # the top of a broad peak may be several grid steps away
        found = minimize_scalar(cost, bounds=(shift - 2, shift + 2), options={"xatol": 1e-4})
        shift, moved = found.x, abs(found.x - shift)
        if moved < 1.9:
            break
    return min(((lag + s * step, -cost(s)) for s in (round(shift), shift)), key=lambda fit: -fit[1])


def _similarity(pair: Pair, offset: float) -> float:
    """Return the similarity at one offset, on the log's own samples."""
    first, end = np.searchsorted(pair.log_time, (offset, offset + pair.time[-1]))
    if end - first < _LEAST_SAMPLES:
        return 0.0
    stride = 1 + int((end - first) / _REFINED_SAMPLES)
    rows = slice(first + -first % stride, end, stride)  # the same samples at nearby offsets
    measured = pair.measured[rows]
    simulated = np.interp(pair.log_time[rows] - offset, pair.time, pair.simulated)
    total = simulated.var() + measured.var()
    return max(-math.log((simulated - measured).var() / total + 1e-12), 0.0) if total > 0 else 0.0
