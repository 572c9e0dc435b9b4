"""Runs a built-in gait on a robot that differs from the model that the gait was designed for.

The gaits take their model of the robot from the scene, so they would know of any payload or weak
servo that a study adds. A real controller does not.
"""

from tarsus.control.build import connect
from tarsus.model.parts.controllers import Gait
from tarsus.model.scene import Scene
from tarsus.simulation.simulator import Simulator
from tarsus.simulation.snapshots import fill


def simulator_assuming(scene: Scene, assumed: Scene) -> Simulator:
    """Return a simulator of `scene` whose gaits are built from `assumed`.

    `assumed` is a complete scene with the same links, joints and controllers.
    """
    simulator = Simulator(scene)
    if any(isinstance(setup.controller, Gait) for setup in assumed.robots.values()):
        runner = simulator._runner
        designed = connect(assumed, runner.compiled, (), 1, {})
        fill(runner.control.memory, [rows.tobytes() for rows in designed.memory])
    return simulator
