# The fit behind `hardware: unitree_aliengo`. The hips and the thighs have the same limits, and share their values.
# All values are at an actuator's output, before the knee's reduction.
scene: ../real_robots/scenes/aliengo.yaml
set:
  robots.robot.hardware: unitree_aliengo
  robots.robot.self_collision: false
  robots.robot.rpy: [0, 0, 0]
parameters:
  hip and thigh friction: {path: "robots.robot.drives.*[ph]_joint.gear.friction.coulomb", min: 0, max: 2, start: 0.38}
  hip and thigh damping: {path: "robots.robot.drives.*[ph]_joint.gear.friction.viscous", min: 0, max: 1, start: 0.03}
  hip and thigh rotor inertia: {path: "robots.robot.drives.*[ph]_joint.gear.inertia", min: 5e-4, max: 0.1, start: 0.006}
  knee friction: {path: robots.robot.drives.*_calf_joint.gear.friction.coulomb, min: 0, max: 2, start: 0.33}
  knee damping: {path: robots.robot.drives.*_calf_joint.gear.friction.viscous, min: 0, max: 1, start: 0.03}
  knee rotor inertia: {path: robots.robot.drives.*_calf_joint.gear.inertia, min: 5e-4, max: 0.1, start: 0.006}
  load friction: {path: robots.robot.drives.*.gear.friction.load, min: 0, max: 0.8, start: 0.04}
  latency: {path: robots.robot.bus.latency, min: 0, max: 0.05, start: 0.006}
  # These are not part of the hardware. They are fitted so that the drives' values need not compensate for them.
  thigh mass: {path: robots.robot.inertias.*_thigh.mass, min: 0.3, max: 1.5, start: 1}
  calf mass: {path: robots.robot.inertias.*_calf.mass, min: 0.1, max: 0.5, start: 0.25}
  stand roll: {path: robots.robot.rpy.0, min: -0.25, max: 0.25, start: -0.03}
identify:
  logs:
    - ../../../shared/data/unitree_air/aliengo_slow.csv
    - {file: ../../../shared/data/unitree_air/aliengo_fast.csv, held_out: true}
  columns: {"*.pos": "*/position"}
  noise: {"*": 0.008}
  rate: 100
  search: 0
