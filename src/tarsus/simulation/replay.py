"""Runs commands that are known in advance, such as a log's, in one call of the compiled loop."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from tarsus.control.replaying import Playback, Script, play, rewrite
from tarsus.model.base.geometry import Array, Pose
from tarsus.model.scene import RobotSetup, Scene
from tarsus.simulation.runner import Runner
from tarsus.simulation.snapshots import SavedState


class Replayer:
    """Replays many scripts in scenes that differ only in their start state.

    Building a scene's tables takes as long as thousands of steps. So where it gives the same result, the
    tables are built once, and each replay only sets their state.

    Args:
        longest: The largest number of steps in any replay.
    """

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._built: dict[tuple[tuple[str, str], ...], tuple[Runner, SavedState]] = {}  # by the script's keys

    def run(self, scene: Scene, scripts: Mapping[str, Script], steps: int) -> tuple[dict[str, Array], int]:
        """Simulate a scene with scripted commands in place of its robots' controllers.

        Args:
            scene: A complete scene that records every step.
            scripts: The commands over time, by the robot's name.
            steps: The number of steps.

        Returns:
            The recorded channels, each of shape (steps + 1, width), and the number of unconverged steps.

        Raises:
            SimulationError: If the motion diverges.
        """
        can_reuse = _can_reuse(scene, bool(scripts))
        runner = self._reused(scene, scripts) if can_reuse else Runner(scene, scripts, 1, scripts)
        buffer = runner.output_buffer
        for program in runner.control.programs:
            if program.entry is play:
                program.entry(
                    -runner.dt, buffer.outputs, runner.control.router.joint_commands, program.tables
                )
        block = np.empty((steps + 1, len(buffer.columns)))
        block[0] = runner.current_outputs(int(buffer.head.groups[0]))[buffer.columns]
        runner.advance(steps, 0, block[1:])
        runner.require_running()
        channels = {
            channel.name: block[:, channel.column :][:, : channel.width] for channel in runner.channels
        }
        return channels, int(runner.unconverged.item())

    def _reused(self, scene: Scene, scripts: Mapping[str, Script]) -> Runner:
        ((name, setup),) = scene.robots.items()
        script = scripts.get(name, {})
        if (key := tuple(script)) not in self._built:
            room = dict.fromkeys(scripts, dict.fromkeys(script, np.zeros(self._longest + 2)))
            runner = Runner(scene, room, 1, room)
            self._built[key] = runner, runner.save()
        runner, saved = self._built[key]
        runner.load(saved)
        if script:
            rewrite(cast(Playback, runner.control.programs[0].tables), script)
        body_map = runner.compiled.body_maps[name]
        positions, velocities = setup.start_positions(), setup.per_joint(setup.joint_velocities)
        joints = sorted(positions, key=lambda joint: body_map.joints[joint][0])
        q, v = [positions[j] for j in joints], [velocities.get(j, 0.0) for j in joints]
        if setup.floats:
            q = [*(setup.position or ()), *Pose.from_rpy(rpy=setup.rpy).quaternion, *q]
            v = [*setup.velocity, *setup.angular_velocity, *v]
        elif _has_height(setup):
            runner.compiled.model.bodies.position[body_map.anchor] = setup.position
        runner.set_state(q, v, name)
        return runner


def _has_height(setup: RobotSetup) -> bool:
    return len(setup.position or ()) == 3


def _can_reuse(scene: Scene, is_scripted: bool) -> bool:
    """Whether the scene is one robot, whose tables keep no trace of the pose at their building."""
    setup, *others = scene.robots.values()
    moving = [joint for joint in setup.model.joints if joint.type != "fixed"]
    is_tree = len(moving) == len(setup.model.drivable_joints) and not any(joint.tendon for joint in moving)
    # What a closure or a spring leaves open is taken from the start pose.
    has_own_sizes = all(c.other and c.other_position and c.type == "point" for c in setup.closures.values())
    has_own_sizes &= all(spring.other and spring.length is not None for spring in setup.springs.values())
    return (is_tree and has_own_sizes) and not (
        others
        or (setup.floats and not _has_height(setup))
        or setup.beams
        or setup.self_collision  # links that overlap in the start pose are excluded
        or setup.model.equalities
        or ((setup.controller or setup.joint_drives()) and not is_scripted)
        or any(sensor.type == "force_torque" for sensor in setup.sensors.values())  # tared in the start pose
        or (setup.bus and setup.bus.jitter)  # the start pose is commanded until the first frame arrives
        or scene.fidelity == "type1"
        or any(drive.linkage for drive in setup.joint_drives().values())
    )
