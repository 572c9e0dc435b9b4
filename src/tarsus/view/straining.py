"""How hard a robot's beams are strained, how far they give, and whether any of them would yield."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tarsus.model import Array
from tarsus.view import signals
from tarsus.view.digest import Block, Series, Signal, digest
from tarsus.view.figures import Curve, Panel, color, fitted_panel
from tarsus.view.subject import Subject, rotate_back

_MEGA = 1e-6


@dataclass(frozen=True)
class Straining:
    """Each mapping is by beam, and has those that it is known for."""

    stress: dict[str, Series]
    energy: dict[str, Series]
    deflection: dict[str, Series]
    strength: dict[str, float]

    def shares(self) -> dict[str, float]:
        """The peak stress over the yield strength."""
        known = [name for name in self.stress if name in self.strength]
        return {name: self.stress[name].peak / self.strength[name] for name in known}

    def headlines(self) -> dict[str, Any]:
        shares, peaks = self.shares(), {name: series.peak for name, series in self.deflection.items()}
        return {
            name: {
                "peak_stress": series.peak,
                "share_of_yield": shares.get(name),
                "peak_deflection": peaks.get(name),
            }
            for name, series in self.stress.items()
        }

    def warnings(self) -> list[str]:
        return [
            f'The beam "{name}" would yield: its stress is {share:.0%} of its yield strength at '
            f"{self.stress[name].peak_time:.4g} s. It is simulated as if it stayed elastic. "
            "Lower the load, or change its section or material."
            for name, share in self.shares().items()
            if share >= 1
        ]

    def panels(self) -> list[Panel]:
        """The yield strength that is marked is that of the beam that comes nearest to its own."""
        shades = {
            name: color(index) for index, name in enumerate(self.stress | self.energy | self.deflection)
        }
        stress, energy, deflection = (
            [Curve(name, series, shades[name]) for name, series in found.items()]
            for found in (self.stress, self.energy, self.deflection)
        )
        shares = self.shares()
        worst = max(shares, key=shares.__getitem__, default=None)
        mark = None if worst is None else (f"yield of {worst}", self.strength[worst])
        return [
            Panel("stress", "MPa", stress, _MEGA, 150, mark),
            fitted_panel("deflection", "m", deflection),
            fitted_panel("strain energy", "J", energy),
        ]


def straining(subject: Subject, stretches: int) -> Straining:
    beams, recording = subject.setup.beams, subject.recording

    def digested(quantity: str) -> dict[str, Series]:
        channels = {name: f"{subject.name}/beams/{name}/{quantity}" for name in beams}
        return digest(recording, signals.plain(recording, channels), stretches)

    strengths = {name: beam.material and beam.material.yield_strength for name, beam in beams.items()}
    known = {name: strength for name, strength in strengths.items() if strength}
    found = (digest(recording, _deflection(subject, name), stretches) for name in beams)
    deflection = {name: series for one in found for name, series in one.items() if math.isfinite(series.peak)}
    return Straining(digested("stress"), digested("strain_energy"), deflection, known)


def _deflection(subject: Subject, beam: str) -> Signal | None:
    """How far its tip is from where it lies when relaxed, as seen from its root."""
    root, tip = f"{beam}/0", f"{beam}/tip"
    origin, orientation, end = channels = *subject.pose_channels(root), subject.link(tip, "position")
    if not subject.has(*channels):
        return None
    poses = subject.model.link_poses({joint.name: 0.0 for joint in subject.model.joints if joint.beam})
    relaxed = (poses[root].inverse() @ poses[tip]).position

    def compute(block: Block) -> Array:
        reach = rotate_back(block[orientation], block[end] - block[origin])
        return np.linalg.norm(reach - relaxed, axis=1, keepdims=True)

    return Signal([beam], channels, compute)
