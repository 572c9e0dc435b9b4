"""Finds a start state that satisfies a robot's loop closures, rods and joint equalities.

The positions come from Gauss-Newton iteration on the constraint residuals, and the velocities from linear
least squares. Joints that the scene sets keep their positions wherever possible.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tarsus.model.base.geometry import Array, Pose
from tarsus.model.robot.constraints import Closure, Spring
from tarsus.model.robot.loops import MISALIGNMENT, closure_axes, loop_joints
from tarsus.model.scene import RobotSetup, Scene

_DIFFERENCE_STEP = 1e-6  # [rad or m] for Jacobians by finite differences
_ITERATIONS = 60
_LONGEST_STEP = 0.3  # [rad or m] limits each iteration, so that a loop stays on the branch where it starts
_CLOSED = 1e-9  # largest residual of a closed loop, as a fraction of the robot's size

Frames = tuple[Array, Array]  # a frame's positions (n, 3) and rotations (n, 3, 3), in n configurations


def assembled(scene: Scene, name: str) -> RobotSetup:
    """Return a robot's setup with joint positions and velocities that satisfy its constraints.

    The base is not moved.

    Raises:
        TarsusError: if no pose near the start satisfies them within the joint limits.
    """
    setup = _on_equalities(scene, name)
    if not _rigid_constraints(setup):
        return setup
    loops, given = _Loops(setup), setup.per_joint(setup.joints)
    start = np.array([loops.start[joint] for joint in loops.joints])
    # First move only the joints that the scene does not set. If that fails, move all of them.
    for movable in ([joint not in given for joint in loops.joints], [True] * len(start)):
        q = loops.closed(start, np.array(movable, dtype=bool))
        apart = loops.gaps(q[None])
        gaps = np.linalg.norm(np.reshape(apart, (-1, 3)), axis=1)
        is_near = gaps.max(initial=0.0) <= MISALIGNMENT * loops.size
        if is_near and all((np.abs(held) <= _CLOSED * loops.size).all() for held in loops.held(apart)):
            break
    else:
        message = f"No pose near the start closes this loop: {gaps.max():.3g} m are left between its points."
        cure = "Check both positions, or start the joints nearer to a closed pose."
        raise scene.source.error(("robots", name, *list(loops.pinned)[gaps.argmax()]), f"{message} {cure}")
    moved = {joint: float(new) for joint, new, old in zip(loops.joints, q, start, strict=True) if new != old}
    setup = setup.replace(joints=_with_entries(setup.joints, moved))
    return setup.replace(joint_velocities=_with_entries(setup.joint_velocities, loops.velocities(q)))


def _rigid_constraints(setup: RobotSetup) -> dict[tuple[str, str], Closure | Spring]:
    """Return the closures and the rods, keyed by their section and name in the scene."""
    rods = {("springs", name): spring for name, spring in setup.springs.items() if spring.type == "rod"}
    return {("closures", name): closure for name, closure in setup.closures.items()} | rods


def _gap(constraint: Closure | Spring, other_from_link: Frames) -> Array:
    """Return the residuals (n, 3): a closure's offset in its link's axes, or a rod's length error in x."""
    position, rotation = other_from_link
    other = np.array(constraint.other_position)
    apart = constraint.position - np.einsum("nji,nj->ni", rotation, other - position)
    if isinstance(constraint, Closure):
        return np.asarray(apart)
    return np.outer(np.linalg.norm(apart, axis=1) - (constraint.length or 0), (1, 0, 0))


def _on_equalities(scene: Scene, name: str) -> RobotSetup:
    """Solve the joint equalities of the robot's file. Joints that the scene sets move only if they must."""
    setup = scene.robots[name]
    robot = setup.model
    if not robot.equalities:
        return setup
    joints = [joint for joint in robot.drivable_joints if not joint.tendon]
    names, given, start = (
        [joint.name for joint in joints],
        setup.per_joint(setup.joints),
        setup.start_positions(),
    )

    def errors(rows: Array) -> Array:
        moved = (robot.positions(dict(zip(names, q, strict=True))) for q in rows.tolist())
        return np.array([[equality.error(positions) for equality in robot.equalities] for positions in moved])

    limits = np.array([(joint.lower, joint.upper) for joint in joints]).T
    for movable in ([joint not in given for joint in names], [True] * len(names)):
        q = _gauss_newton(errors, np.array([start[joint] for joint in names]), np.array(movable), limits, 1.0)
        if np.abs(errors(q[None])).max() <= _CLOSED:
            moved = {joint: new for joint, new in zip(names, q.tolist(), strict=True) if new != start[joint]}
            return setup.replace(joints=_with_entries(setup.joints, moved))
    coupled = ", ".join(joint for joint, _ in robot.equalities[np.abs(errors(q[None])).argmax()].terms)
    message = f"No start within the limits meets the equality between {coupled}. Check it, and their ranges."
    raise scene.source.error(("robots", name, "joints"), message)


def _gauss_newton(
    errors: Callable[[Array], Array], q: Array, movable: NDArray[np.bool_], limits: Array, size: float
) -> Array:
    """Drive `errors` to zero with minimum-norm steps in the `movable` joints, within their limits.

    `errors` takes several sets of joint positions at once, and returns a row for each.
    """
    q, deltas = q.copy(), _DIFFERENCE_STEP * np.eye(len(q))[movable]
    for _ in range(_ITERATIONS if movable.any() else 0):
        found = errors(np.vstack([q, q + deltas]))
        if np.abs(gaps := found[0]).max(initial=0.0) < 1e-4 * _CLOSED * size:
            break
        jacobian = (found[1:] - gaps).T / _DIFFERENCE_STEP
        step = np.linalg.lstsq(jacobian, -gaps, rcond=1e-7)[0]
        q[movable] += step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
        q = np.clip(q, *limits)
    return q


def _with_entries(entries: dict[str, float], later: dict[str, float]) -> dict[str, float]:
    """Put the `later` entries last, so that they win over any glob."""
    return {key: value for key, value in entries.items() if key not in later} | later


class _Loops:
    """The residuals of a robot's closures and rods, as functions of the joints in their loops.

    `pinned` holds the constraints that give their other point or their length. The rest take it from the
    start pose, so any start satisfies them.
    """

    def __init__(self, setup: RobotSetup) -> None:
        self._setup, robot, constraints = setup, setup.model, _rigid_constraints(setup)
        self.start = setup.start_positions()
        within = [
            robot.joint[name]
            for constraint in constraints.values()
            for name in loop_joints(robot, constraint)
        ]
        spanned = {joint.mimic.leader if joint.mimic else joint.name for joint in within}
        self.joints = [joint.name for joint in robot.drivable_joints if joint.name in spanned]
        self._limits = (
            np.array([(robot.joint[j].lower, robot.joint[j].upper) for j in self.joints]).reshape(-1, 2).T
        )
        self.pinned = {
            key: constraint
            for key, constraint in constraints.items()
            if (constraint.other_position if isinstance(constraint, Closure) else constraint.length)
        }
        self._axes = {
            key: closure_axes(robot, setup.floats, constraint)
            for key, constraint in constraints.items()
            if isinstance(constraint, Closure)
        }
        given = robot.positions({})
        frames = robot.frames_at(np.array([given.get(joint.name, 0.0) for joint in robot.joints]))
        places = [position for position, _ in frames.values()]
        places += [np.array(constraint.position) for constraint in constraints.values()]
        self.size = float(np.ptp(places, axis=0).max()) or 1.0

    def _relative_poses(self, q: Array, closures: list[Closure | Spring]) -> list[Frames]:
        """Return `other_from_link` for each constraint, at n sets of joint positions q."""
        robot = self._setup.model
        moved = (robot.positions(self.start | dict(zip(self.joints, row, strict=True))) for row in q.tolist())
        frames = robot.frames_at(np.array([[own.get(j.name, 0.0) for j in robot.joints] for own in moved]))
        found = []
        for constraint in closures:
            position, rotation = frames[constraint.link]
            origin, axes = frames[constraint.other] if constraint.other else self._root_from_world()
            back = np.swapaxes(axes, -1, -2)
            found.append(((back @ (position - origin)[..., None])[..., 0], back @ rotation))
        return found

    def _root_from_world(self) -> Frames:
        x, y, z = [*(self._setup.position or (0.0, 0.0)), 0.0][:3]
        pose = Pose.from_rpy((x, y, z), self._setup.rpy).inverse()
        return np.array(pose.position), np.array(pose.rotation)

    def gaps(self, q: Array) -> list[Array]:
        """Return the residuals (n, 3) of each pinned constraint, at n sets of joint positions q."""
        closures = list(self.pinned.values())
        return list(map(_gap, closures, self._relative_poses(q, closures)))

    def held(self, gaps: list[Array]) -> list[Array]:
        """Return the constrained components of the residuals.

        A planar loop leaves out those normal to its plane.
        """
        pairs = zip(self.pinned, gaps, strict=True)
        return [gap @ self._axes[key].held.T if key in self._axes else gap for key, gap in pairs]

    def closed(self, q: Array, movable: NDArray[np.bool_]) -> Array:
        def errors(rows: Array) -> Array:
            return np.hstack([rows[:, :0], *self.held(self.gaps(rows))])

        return _gauss_newton(errors, q, movable, self._limits, self.size)

    def velocities(self, q: Array) -> dict[str, float]:
        """Solve J v = 0 for the velocities that the scene does not set, given those that it sets."""
        given = self._setup.per_joint(self._setup.joint_velocities)
        v, free = np.array([given.get(j, 0.0) for j in self.joints]), [j not in given for j in self.joints]
        if not v.any() or not any(free):
            return {}
        constraints, deltas = _rigid_constraints(self._setup), _DIFFERENCE_STEP * np.eye(len(q))
        poses = self._relative_poses(np.vstack([q, q + deltas, q - deltas]), list(constraints.values()))
        found = []
        for (key, closure), (position, rotation) in zip(constraints.items(), poses, strict=True):
            if isinstance(closure, Spring):
                found.append(_gap(closure, (position, rotation))[:, 0])
                continue
            axes, start = self._axes[key], rotation[0]
            found += [(position + rotation @ closure.position) @ (start @ held) for held in axes.held]
            found += [self.size * (rotation @ a) @ (start @ b) for a, b in axes.right_angles]
        errors = np.reshape(found, (-1, 1 + 2 * len(q)))
        jacobian = errors[:, 1 : 1 + len(q)] - errors[:, 1 + len(q) :]
        solved = np.linalg.lstsq(jacobian[:, free], -jacobian @ v, rcond=1e-7)[0]
        return dict(zip([j for j in self.joints if j not in given], solved.tolist(), strict=True))
