# The fit behind `hardware: unitree_go2`. The hips and the thighs have the same actuator, and share their values.
# All values are at an actuator's output, before the knee's linkage.
scene: ../real_robots/scenes/go2.yaml
set:
  robots.robot.hardware: unitree_go2
  robots.robot.self_collision: false
  robots.robot.battery: null   # no motor comes near its voltage limit, and the replays are faster without these
  robots.robot.sensors: {imu: null, encoders: null, knee_encoders: null}
  robots.robot.rpy: [0, 0, 0]
  robots.robot.inertias: {"?L_thigh": {center: [-0.00374, -0.0223, -0.0327]}, "?R_thigh": {center: [-0.00374, 0.0223, -0.0327]}}
parameters:
  hip and thigh friction: {path: "robots.robot.drives.*[ph]_joint.gear.friction.coulomb", min: 0, max: 2, start: 0.14}
  hip and thigh damping: {path: "robots.robot.drives.*[ph]_joint.gear.friction.viscous", min: 0, max: 1, start: 0.1}
  hip and thigh rotor inertia: {path: "robots.robot.drives.*[ph]_joint.motor.inertia", min: 1e-5, max: 3e-3, start: 2.5e-4}
  knee friction: {path: robots.robot.drives.*_calf_joint.gear.friction.coulomb, min: 0, max: 2, start: 0.29}
  knee damping: {path: robots.robot.drives.*_calf_joint.gear.friction.viscous, min: 0, max: 1, start: 0.058}
  knee rotor inertia: {path: robots.robot.drives.*_calf_joint.motor.inertia, min: 1e-5, max: 3e-3, start: 2e-4}
  load friction: {path: robots.robot.drives.*.gear.friction.load, min: 0, max: 0.8, start: 0.05}
  latency: {path: robots.robot.bus.latency, min: 0, max: 0.05, start: 0.003}
  # These are not part of the hardware. They are fitted so that the drives' values need not compensate for them.
  thigh mass: {path: robots.robot.inertias.*_thigh.mass, min: 0.6, max: 2.3, start: 1.37}
  thigh center: {paths: ["robots.robot.inertias.?L_thigh.center.2", "robots.robot.inertias.?R_thigh.center.2"], min: -0.07, max: 0, start: -0.042}
  calf mass: {path: robots.robot.inertias.*_calf.mass, min: 0.1, max: 0.5, start: 0.17}
  stand roll: {path: robots.robot.rpy.0, min: -0.25, max: 0.25, start: -0.03}
identify:
  logs:
    - ../../../shared/data/unitree_air/go2_xing_[01346].csv
    - {file: "../../../shared/data/unitree_air/go2_xing_[89].csv", held_out: true}
  columns: {"*.pos": "*/position"}
  noise: {"*": 0.004}
  rate: 100
  search: 0
