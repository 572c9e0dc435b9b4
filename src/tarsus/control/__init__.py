"""Trajectories, gaits and servo tuning. A controller sees a robot only through its model and sensors."""

from tarsus.control.build import Control, connect, steps_between
from tarsus.control.completion import complete
from tarsus.control.steering import Steering, steer
from tarsus.control.ticks import Ticker, tick
from tarsus.control.walking import suggest_pads
from tarsus.control.wiring import Wiring

__all__ = [
    "Control",
    "Steering",
    "Ticker",
    "Wiring",
    "complete",
    "connect",
    "steer",
    "steps_between",
    "suggest_pads",
    "tick",
]
