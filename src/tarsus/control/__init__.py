"""The built-in controllers, and the path that commands take from any controller to the drives.

A controller sees a robot only through its model and its sensors.

Before a run, read in this order:
- `completion` fills in what a scene leaves out. It uses `tuning` for servo gains, and the gaits use
  `requirements`.
- `legs` finds any robot's legs, its standing pose and the limits of its drives.
- `build` connects each robot's controller to the compiled scene. `trajectory` gives it the splines of a joint
  table.

During a run:
- `signals` defines what a controller reads and what it commands.
- `compiled` calls a compiled controller from the run loop: `walking`, `trotting`, `balancing` or
  `replaying`. The first two share `curves`, `simd` and `simd_kinematics`.
- `policy` runs a neural network between two calls of the run loop.
- `routing` turns commands into a target for every step, and `bus` delays them on their way to the drives.
"""
