# A cube thrown on a table 456 times, as tracked by Pfrommer, Halm and Posa (CoRL 2020).
scene: cube.yaml
parameters:
  mu: {path: friction.0.mu, min: 0.15, max: 0.23}
  restitution: {path: friction.0.restitution, min: 0, max: 0.4}
identify:
  logs:
    - {file: ../../../../shared/data/tosses/tosses.csv, split: toss}
  columns:
    x: cube/position/x
    y: cube/position/y
    z: cube/position/z
    qw: cube/orientation/w
    qx: cube/orientation/x
    qy: cube/orientation/y
    qz: cube/orientation/z
    vx: cube/velocity/x
    vy: cube/velocity/y
    vz: cube/velocity/z
    wx: imu/angular_velocity/x
    wy: imu/angular_velocity/y
    wz: imu/angular_velocity/z
  channels: [cube/position, cube/orientation]
  offsets: {z: 2.5 mm}  # the table's height
  delays: {cube/velocity: 7 ms}  # the velocities are backward differences
  noise: {cube/position: 5 mm, cube/orientation: 0.1}
  hold_out: 0.868  # leaves 60
  search: 100
  iterations: 4
