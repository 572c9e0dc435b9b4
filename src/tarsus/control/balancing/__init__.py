"""Standing, squatting and jumping for any robot that can stand on its feet, by one whole-body controller.

Before the run, `postures` finds how the whole body moves as its centre of mass rises and sinks, `motions`
plans the height of that centre over time, `completion` fills in the scene, and `build` packs it all into the
`tables`.

At each tick, `estimator` estimates the body's motion, `phases` detects flight and touchdown and advances the
reference, `forces` chooses the ground forces, and `tick` turns them into joint commands.
`docs/guides/jumping.md` describes the method.
"""

from tarsus.control.balancing.build import build_balancing
from tarsus.control.balancing.completion import balancing_duration, complete_balancing
from tarsus.control.balancing.tick import balance

__all__ = ["balance", "balancing_duration", "build_balancing", "complete_balancing"]
