"""Collects a run's headline figures: the few numbers that `tarsus run` prints and the report leads with."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tarsus.analysis import signals
from tarsus.analysis.beams import BeamLoads, beam_loads
from tarsus.analysis.decimation import Series, decimate, sample
from tarsus.analysis.falls import fall_time
from tarsus.analysis.impacts import Impact
from tarsus.analysis.motions import Motion, motion_of
from tarsus.analysis.objects import object_figures
from tarsus.analysis.robot_record import RobotRecord, object_records, robot_records
from tarsus.analysis.water import WaterLoads, water_loads
from tarsus.errors import TarsusError
from tarsus.recording.recording import TIME, Recording, read_rows, row_count


@dataclass(frozen=True)
class RobotMetrics:
    """The decimated signals of one robot. Both its headline figures and its plots come from these."""

    record: RobotRecord
    contact: dict[str, Series]  # the total contact force, under the label "total"
    feet: dict[str, Series]  # the force on each body that had contact, the largest first
    impacts: dict[str, Impact]  # each body's largest rigid impact, which those forces leave out
    fell_at: float | None
    inclination: dict[str, Series]
    tracking: dict[str, Series]
    energy: dict[str, Series]
    water: WaterLoads | None
    beams: BeamLoads
    rise: dict[str, Series]
    motion: Motion | None  # the squat or the jump that its controller plans

    @property
    def jump(self) -> Series | None:
        """The rise of the centre of mass, if it counts as a jump.

        That needs a floating base, and a rise of more than a tenth of the robot's size. An enormous rise
        comes from a run that diverged, and does not count. A planned jump is in `motion` instead.
        """
        if self.motion:
            return None
        rise, size = self.rise.get("rise"), self.record.size
        return rise if rise and self.record.setup.floats and 0.1 * size < rise.peak < 1e6 * size else None


def summarize(recording: Recording) -> dict[str, Any]:
    """A run's headline figures, ready for JSON. `tarsus.summarize` describes the keys."""
    start, end = time_span(recording)
    objects = {record.name: object_figures(record) for record in object_records(recording)}
    return {
        "duration": end - start,
        "stopped": recording.stopped,
        "robots": {record.name: headlines(robot_metrics(record)) for record in robot_records(recording)},
        **({"objects": objects} if objects else {}),
        "solver": solver_headlines(recording, decimate(recording, signals.solver_health(recording))),
    }


def time_span(recording: Recording) -> tuple[float, float]:
    """The times of the first and the last row [s]."""
    if row_count(recording) == 0:
        raise TarsusError("The recording has no rows. Run the scene again.")
    return float(read_rows(recording, TIME, slice(1))[0]), float(
        read_rows(recording, TIME, slice(-1, None))[0]
    )


def robot_metrics(record: RobotRecord, bins: int = 1) -> RobotMetrics:
    """Decimate a robot's signals.

    `bins` sets the resolution of the curves, and affects no headline figure.
    """
    recording = record.recording
    forces = decimate(recording, signals.body_contact_forces(record))
    touched = sorted((body for body in forces if forces[body].peak > 0), key=lambda body: -forces[body].peak)
    return RobotMetrics(
        record,
        contact=decimate(recording, signals.total_contact_force(record)),
        feet={body: forces[body] for body in touched},
        impacts=signals.body_impacts(record),
        fell_at=(fell_at := fall_time(recording, record.name) if record.setup.joint_drives() else None),
        inclination=decimate(recording, signals.inclination(record), bins),
        tracking=decimate(recording, signals.tracking_error(record), -(-bins // 2)),
        energy=decimate(recording, signals.energy_balance(record), -(-bins // 2)),
        water=water_loads(record, bins),
        beams=beam_loads(record, -(-bins // 2)),
        rise=decimate(recording, signals.rise(record), -(-bins // 2)),
        motion=motion_of(record, fell_at),
    )


def headlines(metrics: RobotMetrics) -> dict[str, Any]:
    """A robot's headline figures. Tracking errors leave out prismatic joints, whose unit differs."""
    joints = metrics.record.model.joint
    turning = {name: error for name, error in metrics.tracking.items() if joints[name].type != "prismatic"}
    worst = max(turning, key=lambda name: turning[name].peak, default="")
    rms = math.hypot(*(error.rms for error in turning.values())) / len(turning) ** 0.5 if turning else None
    feet = {body: {"peak_force": one.peak, "time": one.peak_time} for body, one in metrics.feet.items()}
    terms = [series.peak for term, series in metrics.energy.items() if term != "residual"]
    return {
        "distance": _without_noise(_finite(signals.distance(metrics.record))),
        **({"jump_height": jump.peak} if (jump := metrics.jump) else {}),
        **({"motion": metrics.motion.headlines()} if metrics.motion else {}),
        "peak_contact_force": _peak(metrics.contact, "total"),
        **({"feet": feet} if feet else {}),
        **(
            {"impacts": impacts}
            if (impacts := {b: asdict(one) for b, one in metrics.impacts.items()})
            else {}
        ),
        **({} if metrics.fell_at is None else {"fell_at": metrics.fell_at}),
        "max_inclination": _without_noise(_peak(metrics.inclination, "inclination")),
        "max_tracking_error": _without_noise(_peak(turning, worst)),
        "rms_tracking_error": _without_noise(_finite(rms)),
        "worst_tracking_joint": worst or None,
        "energy_residual": _peak(metrics.energy, "residual"),
        "largest_energy_term": _finite(max(terms, default=None)),
        "energy": _energy_changes(metrics.record),
        **({"beams": metrics.beams.headlines()} if metrics.beams.stress else {}),
    } | ({"water": metrics.water.headlines()} if metrics.water else {})


def _energy_changes(record: RobotRecord) -> dict[str, float | None] | None:
    """Each term of the balance, from the first row to the last."""
    if (balance := signals.energy_balance(record)) is None:
        return None
    with np.errstate(all="ignore"):
        last = balance.compute(sample(record.recording, balance.channels, [slice(-1, None)]))[0]
    return dict(zip(balance.labels, map(_finite, last.tolist()), strict=True))


def solver_headlines(recording: Recording, health: dict[str, Series]) -> dict[str, Any]:
    sweeps, unconverged = _peak(health, "sweeps"), recording.unconverged_steps
    return {
        "max_sweeps": None if sweeps is None else round(sweeps),
        "max_residual": _peak(health, "residual"),
        "unconverged_steps": unconverged if unconverged or "unconverged" in health else None,
    }


def _peak(series: dict[str, Series], label: str) -> float | None:
    return _finite(series[label].peak) if label in series else None


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _without_noise(value: float | None) -> float | None:
    """Set a rounding error to zero. A symmetric motion or an exactly tracked joint leaves one."""
    return 0.0 if value is not None and value < 1e-12 else value
