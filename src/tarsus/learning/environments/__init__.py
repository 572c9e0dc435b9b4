"""Gymnasium environments, built on a `Batch`.

Read the modules in this order:

    task            episodes in any number of copies, independent of Gymnasium
    actions         maps actions to the drives' commands
    observations    builds the flat observation vector from readings and channels
    agent           in place of those two, observes and acts through a policy's terms
    defaults        the default rewards and terminations
    randomization   domain randomisation
    starts          random start states
    interfaces      the two Gymnasium classes; only this module imports that optional package
"""

import os
from typing import TYPE_CHECKING, Any

from tarsus.formats.common.extras import require_extra
from tarsus.model.scene import Scene

if TYPE_CHECKING:
    from tarsus.learning.environments.interfaces import SceneEnv, SceneVectorEnv

__all__ = ["make_env", "make_vector_env"]


def make_env(scene: Scene | str | os.PathLike[str], **keys: Any) -> "SceneEnv":
    """Create a `gymnasium.Env` for a scene.

    An action has one number for each of `env.joint_names`. It commands that drive in the drive's
    own mode: a position is the start position + scale × action, and anything else is scale × action. An
    observation is a flat float32 vector, whose parts `env.observed` names.

    If the robot's controller is a policy, the agent takes the place of its network. That policy then gives
    the joints, the pose, and the defaults of `control_rate`, `observations`, `command` and both action keys.

    Args:
        scene: A scene from `tarsus.load`, the path of a scene or robot file, or a bundled example's name.

    Keyword Args:
        fidelity: "type1" to "type5", in place of the scene's.
        step: The physics time step [s], in place of the scene's.
        robot: The robot that acts, if there are several. The others keep their controllers.
        control_rate: Actions per second [Hz], rounded to whole steps. The default is 50.
        time_limit: The time after which an episode is truncated [s]. The default is the scene's duration.
        max_episode_steps: The number of actions after which it is truncated, if that comes first.
        observations: A policy's observation terms, such as `{"type": "gravity"}`. Or globs of readings, which
            have noise and delay, or of true channels. The default is the driven joints' positions and
            velocities, and all sensors except cameras, scanners and an MJCF file's `value` channels.
        command: What a `command` term observes: numbers or a table over time, as for a policy.
        action_scale: The scale in SI units, as one number or a mapping from globs of joints. The default is
            0.5 rad or 0.1 m for a position, and otherwise the drive's limit.
        action_clip: Actions are clipped to plus and minus this, 1 by default. With None they are not clipped.
        reward: A function `reward(batch, actions)` that returns shape (copies,). `actions` has the shape
            (copies, joints). By default a floating robot gets 1 + its velocity along x, and a fixed one gets
            minus its joints' mean squared distance from the start.
        channels: Globs of the true channels that `reward` and `terminated` may read, by default all. Fewer
            make a step faster.
        hooks: Your own joint laws and link wrenches, from `tarsus.hooks`, as for a `Batch`.
        terminated: A function `terminated(batch)` that returns booleans of shape (copies,). By default an
            episode ends when a floating robot has fallen.
        randomize: A mapping from dotted paths of the scene to a uniform range (low, high) in SI units, to a
            `Uniform`, `Scale` or `Offset`, or to a function that draws a value from a NumPy generator. Gains
            that the scene leaves out do not follow the draws. The entry `"intervals": 1` draws the scene's
            fitted values from their confidence intervals, and a larger factor widens those.
        draws: By default every episode gets new values. With a number, the episodes choose among that many
            sets of values. Each set is then built once, which pays for keys that cannot be set in place.
        start: Draws each episode's start state. It is a mapping from "position", "rpy", "velocity",
            "angular_velocity", "joints.GLOB" and "joint_velocities.GLOB" to ranges (low, high) of offsets
            from the scene's start. Or it is a function `start(q, v, generator)` that gets the robot's state
            in the scene's start, laid out as in `get_state`, and returns a new pair (q, v).

    Returns:
        The environment. Call its `reset` before the first `step`.

    Raises:
        TarsusError: If Gymnasium is not installed, the scene or a key is invalid, or the robot has no drives.
    """
    require_extra("gymnasium", "gym", "An environment")
    from tarsus.learning.environments.interfaces import SceneEnv

    return SceneEnv(scene, **keys)


def make_vector_env(scene: Scene | str | os.PathLike[str], num_envs: int, **keys: Any) -> "SceneVectorEnv":
    """Create a `gymnasium.vector.VectorEnv` whose copies are one `Batch` and run on all cores.

    Args:
        scene: A scene from `tarsus.load`, the path of a scene or robot file, or a bundled example's name.
        num_envs: The number of copies.
        **keys: The keys of `make_env`, and two more. `threads` is the number of threads, by default one for
            each core. `autoreset_mode` is "NextStep" (the default), "SameStep" or "Disabled".

    Returns:
        The vector environment. Call its `reset` before the first `step`.

    Raises:
        TarsusError: As `make_env` does, and if the copies would not fit in memory.
    """
    require_extra("gymnasium", "gym", "An environment")
    from tarsus.learning.environments.interfaces import SceneVectorEnv

    return SceneVectorEnv(scene, num_envs, **keys)
